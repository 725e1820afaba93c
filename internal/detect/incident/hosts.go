package incident

import (
	"net/netip"
	"slices"
)

// maxHosts is how many sources are remembered.
const maxHosts = 1 << 14

// A host is a source that has raised an alert lately.
type host struct {
	address netip.Addr
	// own is the incident of which it is the only source.
	own *incident
	// History holds its familiar alerts while it is minor. A major source has none.
	History []pastAlert
	// Lapsed counts the lapsed verdicts among those that other incidents took.
	Lapsed int
	Run    run
	// Flows counts its records from the first alert on.
	Flows int
	Seen  int64
}

// A pastAlert is an alert of a minor source, with the incident that took it.
type pastAlert struct {
	Hit    observation
	Serial uint32
	Type   string `cbor:",omitempty"`
}

// A hostTable keeps hosts side by side and reuses their memory, so that a flood allocates
// nothing. Adding or removing a host may move the others.
type hostTable struct {
	all    []host
	places map[netip.Addr]int
}

func newHostTable() hostTable { return hostTable{places: map[netip.Addr]int{}} }

// find returns nil for an unknown address.
func (t *hostTable) find(address netip.Addr) *host {
	if place, ok := t.places[address]; ok {
		return &t.all[place]
	}
	return nil
}

func (t *hostTable) add(address netip.Addr) *host {
	place := len(t.all)
	t.all, t.places[address] = slices.Grow(t.all, 1)[:place+1], place
	h := &t.all[place]
	*h = host{address: address, History: h.History[:0], Run: run{Latest: h.Run.Latest[:0]}}
	return h
}

func (t *hostTable) remove(address netip.Addr) {
	if place, ok := t.places[address]; ok {
		last := len(t.all) - 1
		t.all[place], t.all[last] = t.all[last], t.all[place]
		t.all, t.places[t.all[place].address] = t.all[:last], place
		delete(t.places, address)
	}
}

func (t *hostTable) keepIf(stays func(*host) bool) {
	clear(t.places)
	for i := range t.all {
		if place := len(t.places); stays(&t.all[i]) {
			t.all[place], t.all[i] = t.all[i], t.all[place]
			t.places[t.all[place].address] = place
		}
	}
	t.all = t.all[:len(t.places)]
}

// expired reports whether a source has had no incident of its own and no alert for a window.
func (g *Grouper) expired(h *host) bool { return h.own == nil && g.clock.Now-h.Seen > g.clock.window }

// host returns what is known of a source, or nil.
func (g *Grouper) host(source netip.Addr) *host {
	h := g.hosts.find(source)
	if h != nil && g.expired(h) {
		g.hosts.remove(source)
		return nil
	}
	return h
}

// track notes where a source's alert went.
func (g *Grouper) track(h *host, in *incident, r *record) {
	if h.Seen = g.clock.Now; in == h.own {
		in.Flows = h.Flows - in.FlowsBefore
	}
	if !r.inDoubt() && !in.Major && len(h.History) < major-1 {
		h.History = append(h.History, pastAlert{r.Hit, in.Serial, r.Type})
		if r.lapsed() && in != h.own {
			h.Lapsed++
		}
	}
}

// remember adds a source.
func (g *Grouper) remember(source netip.Addr) *host {
	if len(g.hosts.all) >= maxHosts {
		// The sources with the fewest alerts go, so that spoofed ones cannot push out one that is on its way to an incident.
		for few := 1; len(g.hosts.all) > maxHosts/4; few *= 2 {
			g.forget(few)
		}
	}
	h := g.hosts.add(source)
	h.Flows = 1
	return h
}

// forget drops the sources that have expired, and those with at most a few alerts and no incident.
func (g *Grouper) forget(few int) {
	g.hosts.keepIf(func(h *host) bool {
		return h.own != nil || !g.expired(h) && len(h.History)+min(len(h.Run.Latest)+h.Run.Earlier, major) > few
	})
}
