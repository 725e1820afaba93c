// Package simulate makes up the traffic of a small office network, for the
// demo and for tests. It has enough of real traffic's shape to exercise the
// product, but supports no claim about accuracy.
//
// A [Network] gives days of Zeek's logs, with threats that show only over time.
// [Flows] gives labelled rows to train on. In those, inside hosts are in 10.0.0.0/16
// and outside hosts in the ranges reserved for documentation. The far end of every
// attack is in 203.0.113.0/24, which no benign flow uses.
package simulate

import (
	"cmp"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/swapcon/swapcon/internal/base/random"
)

// A Flow is one connection, as a sensor would log it.
type Flow struct {
	Time             time.Time // of the first packet
	UID              string
	SrcIP, DstIP     netip.Addr
	SrcPort, DstPort uint16
	Protocol         string // tcp or udp
	Service          string // empty when not recognised
	State            string // Zeek's conn_state
	Duration         time.Duration
	// Bytes are those of the payload.
	SrcBytes, DstBytes     int64
	SrcPackets, DstPackets int64
	// Attack names the attack. It is empty for a benign flow.
	Attack string
}

// Label returns "benign" or the name of the attack.
func (f *Flow) Label() string { return cmp.Or(f.Attack, "benign") }

// Options describe a stretch of traffic. The zero value works.
type Options struct {
	// Seed determines every random choice.
	Seed uint64
	// Rows is the number of flows, which come at about two a second. The
	// default is 10,000.
	Rows int
	// Start is when the traffic begins. The default is a Monday morning in
	// 2020, or in 2026 if Shifted.
	Start time.Time
	// AttackShare is the share of flows that are attacks. The default is 0.05,
	// and a negative share means none.
	AttackShare float64
	// Shifted gives the same network years later, with other services, larger
	// transfers and quieter attacks.
	Shifted bool
}

const meanGap = 500 * time.Millisecond

// Flows returns the traffic in order of time.
func Flows(o Options) []Flow {
	period := early
	if o.Shifted {
		period = late
	}
	rows := max(cmp.Or(o.Rows, 10_000), 0)
	attacks := int(math.Round(float64(rows) * min(max(cmp.Or(o.AttackShare, 0.05), 0), 1)))
	start := cmp.Or(o.Start, period.start)

	g := generator{
		rng:   random.New(o.Seed, uint64(start.Unix())),
		start: start,
		span:  time.Duration(rows) * meanGap,
		flows: make([]Flow, 0, rows),
	}
	g.mix(period.benign, rows-attacks)
	g.mix(period.attacks, attacks)
	slices.SortStableFunc(g.flows, func(a, b Flow) int { return a.Time.Compare(b.Time) })
	return g.flows
}

type generator struct {
	rng   *rand.Rand
	start time.Time
	span  time.Duration
	flows []Flow
}

// mix adds exactly n flows, divided among the profiles by their shares.
func (g *generator) mix(profiles []profile, n int) {
	var total, sum int
	for i := range profiles {
		total += profiles[i].share
	}
	base := len(g.flows)
	for i := range profiles {
		sum += profiles[i].share
		end := base + n*sum/total
		// Short bursts keep one source from making up a whole attack in a small sample.
		longest := max((end-len(g.flows))/6, 1)
		for len(g.flows) < end {
			g.burst(&profiles[i], min(longest, end-len(g.flows)))
		}
	}
}

// burst adds from 1 to limit flows that one source opens in a row.
func (g *generator) burst(p *profile, limit int) {
	src, dst := p.from.draw(g.rng), p.to.draw(g.rng)
	port := p.ports[g.rng.IntN(len(p.ports))]
	srcPort := g.rng.IntN(ephemeralPorts)
	at := time.Duration(g.rng.Int64N(int64(g.span)))
	for i := range min(1+g.rng.IntN(p.burst), limit) {
		f := Flow{
			Time: g.start.Add(at.Truncate(time.Microsecond)), UID: newUID(g.rng),
			SrcIP: src, SrcPort: uint16(firstEphemeralPort + (srcPort+i)%ephemeralPorts),
			DstIP: dst, DstPort: port, Attack: p.attack,
		}
		p.exchange.fill(g.rng, &f)
		g.flows = append(g.flows, f)

		if at += seconds(p.gap.draw(g.rng)); at >= g.span {
			return
		}
		switch p.walk {
		case overHosts:
			dst = p.to.after(dst)
		case overPorts:
			port = p.ports[g.rng.IntN(len(p.ports))]
		}
	}
}

// Linux takes source ports from 32768 to 60999.
const firstEphemeralPort, ephemeralPorts = 32768, 28232

// newUID returns an identifier in the form of Zeek's.
func newUID(rng *rand.Rand) string { return randomText(rng, "C", base62, 17) }

func seconds(s float64) time.Duration { return time.Duration(s*1e6) * time.Microsecond }
