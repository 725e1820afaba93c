package simulate

import (
	"math"
	"math/rand/v2"
	"net/netip"
	"time"
)

// A period is the network's traffic at one time in its life.
type period struct {
	start           time.Time
	benign, attacks []profile
}

// A profile is one kind of traffic. It comes in bursts, each from one source.
type profile struct {
	attack   string // empty if benign
	share    int    // of flows, relative to the other profiles in its list
	from, to hosts
	ports    []uint16
	burst    int       // the most flows in a burst
	gap      logNormal // seconds from one flow of a burst to the next
	walk     walk
	exchange exchange
}

// A walk says what changes from one flow of a burst to the next.
type walk int

const (
	overHosts walk = iota + 1
	overPorts
)

// hosts is a run of addresses in one /24.
type hosts struct {
	network     [3]byte
	first, last byte
}

func (h hosts) at(host byte) netip.Addr {
	return netip.AddrFrom4([4]byte{h.network[0], h.network[1], h.network[2], host})
}

func (h hosts) draw(rng *rand.Rand) netip.Addr {
	return h.at(h.first + byte(rng.IntN(int(h.last-h.first)+1)))
}

// after returns the next address, and the first after the last.
func (h hosts) after(addr netip.Addr) netip.Addr {
	if addr == h.at(h.last) {
		return h.at(h.first)
	}
	return addr.Next()
}

// logNormal is the distribution of median × exp(sigma × N(0, 1)).
type logNormal struct{ median, sigma float64 }

func (d logNormal) draw(rng *rand.Rand) float64 {
	return d.median * math.Exp(d.sigma*rng.NormFloat64())
}

// An exchange says what passes between the two ends of a flow.
type exchange struct {
	protocol, service string
	states            states
	// The rest holds for connections that get an answer.
	duration, sent, received logNormal
}

// states gives the percentage of flows that fail in each way. The others end
// normally, as SF.
type states struct {
	unanswered int // S0
	rejected   int // REJ
	reset      int // RSTO
}

func (s states) draw(rng *rand.Rand) string {
	switch n := rng.IntN(100); {
	case n < s.unanswered:
		return "S0"
	case n < s.unanswered+s.rejected:
		return "REJ"
	case n < s.unanswered+s.rejected+s.reset:
		return "RSTO"
	}
	return "SF"
}

// fill sets the outcome of f, so that state, bytes and packets agree.
func (e *exchange) fill(rng *rand.Rand, f *Flow) {
	f.Protocol, f.State = e.protocol, e.states.draw(rng)
	switch {
	case f.State == "REJ":
		f.SrcPackets, f.DstPackets = 1, 1
		f.Duration = seconds(logNormal{0.002, 1.2}.draw(rng))
	case f.State == "S0" && e.protocol == "tcp":
		retries := max(rng.IntN(6)-3, 0) // after 1 s, and after 2 s more
		f.SrcPackets = int64(1 + retries)
		f.Duration = time.Duration(1<<retries-1) * time.Second
	case f.State == "S0":
		f.Service, f.SrcPackets = e.service, 1
		f.SrcBytes = min(int64(math.Ceil(e.sent.draw(rng))), segment)
	default:
		e.fillAnswered(rng, f)
	}
}

// segment is the most payload that one packet carries.
const segment = 1400

func (e *exchange) fillAnswered(rng *rand.Rand, f *Flow) {
	f.Duration = seconds(e.duration.draw(rng))
	f.SrcBytes = int64(math.Ceil(e.sent.draw(rng)))
	f.DstBytes = int64(math.Ceil(e.received.draw(rng)))
	if f.SrcBytes > 0 {
		f.Service = e.service
	}
	up, down := (f.SrcBytes+segment-1)/segment, (f.DstBytes+segment-1)/segment
	f.SrcPackets, f.DstPackets = up, down
	if e.protocol == "tcp" {
		// Opening and closing, and an acknowledgement for every other segment.
		f.SrcPackets += 3 + down/2 + rng.Int64N(3)
		f.DstPackets += 2 + up/2 + rng.Int64N(3)
	}
}
