package choose

import (
	"net/netip"

	"github.com/swapcon/swapcon/conn"
)

// Suspects matches the flows that may belong to a high-severity incident, which lists only its largest
// conversations: the host's other flows to the same ports, and any flow with the same public servers.
// The host's remaining traffic is not matched, since a small network may have no other benign sample.
type Suspects struct {
	hostPorts map[netip.AddrPort]bool
	servers   map[netip.Addr]bool
}

// NewSuspects returns empty Suspects.
func NewSuspects() Suspects { return Suspects{map[netip.AddrPort]bool{}, map[netip.Addr]bool{}} }

// Add takes a conversation of such an incident.
func (s Suspects) Add(c conn.Conversation) {
	s.hostPorts[netip.AddrPortFrom(c.Source, c.Destination.Port())] = true
	s.servers[c.Destination.Addr()] = !c.Destination.Addr().IsPrivate()
}

// Cover reports whether a flow may belong to one.
func (s Suspects) Cover(r *conn.Record) bool {
	return s.hostPorts[netip.AddrPortFrom(r.Source.Addr(), r.Destination.Port())] || s.servers[r.Source.Addr()] || s.servers[r.Destination.Addr()]
}
