package hunt

import (
	"encoding/binary"
	"math"
	"math/bits"
	"net/netip"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/bounded"
	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/base/wire"
	"github.com/swapcon/swapcon/internal/detect/event"
)

// A network holds what is known across hosts.
type network struct {
	// Now is the latest time, Start the first plus any long gaps, and Swept that of the last look for idle incidents.
	Begun             bool
	Start, Now, Swept float64
	// Unconfirmed is how many records short of a quorum the clock is, and Outliers counts the latest in a row.
	Unconfirmed, Outliers int `cbor:",omitempty"`
	// Members counts the hosts that have called outside more than a few times.
	Members int
	// Recognised counts the web flows whose protocol the sensor recognised.
	Recognised int
	// Users tells who calls each server, domain and port.
	Users bounded.Map[uint64, users]
	// Domains has the name of each address that a look-up gave, and Servers that of
	// each connection that named another domain. Asked has the names that each host has looked up.
	Domains, Servers bounded.Map[uint64, hostName]
	Asked            bounded.Map[uint64, bool]
	// Verdicts has the ids of those that have been applied to the tracks, in order.
	Verdicts wire.Packed[uint64] `cbor:",omitempty"`
}

// seenBefore returns for how long the network had been seen at a time.
func (n *network) seenBefore(at float64) float64 { return min(at, n.Now) - n.Start }

// users tells how many hosts use something, and since when.
type users struct {
	_     struct{} `cbor:",toarray"`
	Hosts uint64
	Since float64
}

// count estimates the hosts from the bits that they have set.
func (u users) count() float64 {
	set := float64(min(bits.OnesCount64(u.Hosts), 63))
	return math.Round(-64 * math.Log(1-set/64))
}

func (n *network) use(key uint64, by *host, at float64) users {
	u, known := n.Users.Use(key, generation)
	if !known {
		u.Since = at
	}
	if bit := uint64(1) << (by.key % 64); u.Hosts&bit == 0 {
		u.Hosts |= bit
		n.Users.Put(key, u, generation)
	}
	return u
}

// usersOf returns those of a key, who are at least the host that asks.
func (n *network) usersOf(key uint64) (hosts, since float64) {
	u := n.Users.Get(key)
	// A time that the clock has not reached does not show that anything is new.
	if u.Since > n.Now+maxLag {
		u.Since = n.Start
	}
	return max(u.count(), 1), u.Since
}

// generation is the limit of the network's bounded maps.
const generation = 120_000

func (h *Hunter) inside(a netip.Addr, mark conn.Side) bool { return event.Inside(a, mark, h.o.Home) }

// toMany reports whether an address is that of a group or, most likely, of a subnet's broadcast.
func toMany(a netip.Addr, protocol string, inside bool) bool {
	return a.IsMulticast() || protocol == "udp" && inside && a.Is4() && a.As4()[3] == math.MaxUint8
}

// The keys are stored, so the hashes never change.

func hashAddress(a netip.Addr) uint64 {
	b := a.As16()
	return random.Key(binary.BigEndian.Uint64(b[:8]), binary.BigEndian.Uint64(b[8:]))
}

func hashText(text string) (hash uint64) {
	for i := range len(text) {
		hash = (hash ^ uint64(text[i])) * 0x100000001b3
	}
	return hash
}

func hostKey(a netip.Addr, sensor string) uint64 { return hashAddress(a) ^ hashText(sensor) }

func portKey(port uint16, protocol string) uint64 { return hashText(protocol)<<16 | uint64(port) }

// serverKey names a server by its domain, if it has one.
func serverKey(a netip.Addr, domain string) uint64 {
	if domain != "" {
		return hashText(domain)
	}
	return hashAddress(a)
}

func serviceKey(end netip.AddrPort) uint64 { return hashAddress(end.Addr()) + uint64(end.Port()) }

// serves reports whether a host has answered others on the port of DNS or of mail.
func (n *network) serves(h *host, port uint16) bool {
	return n.Users.Get(serviceKey(netip.AddrPortFrom(h.Address, port))).Hosts&^(1<<(h.key%64)) != 0
}

// lookupKey counts those who look a domain up apart from those who call it.
func lookupKey(domain string) uint64 { return ^hashText(domain) }

func connectionKey(source, destination netip.AddrPort) uint64 {
	return random.Key(hashAddress(source.Addr())+uint64(source.Port())<<16+uint64(destination.Port()), hashAddress(destination.Addr()))
}
