// Package hunt finds what infected hosts do, with no labels and no model.
//
// Each flow and each name is added to a few tracks of its source: its conversation, and
// groups such as the failed calls to one port. A behaviour judges one track at a time and
// gives points, which the network's own traffic raises or lowers. A host has at most one
// incident for each behaviour. Everything goes by record time, so the same records give
// the same events however they arrive.
package hunt

import (
	"net/netip"

	"github.com/swapcon/swapcon/internal/detect/event"
	"github.com/swapcon/swapcon/internal/learn/verdict"
	"github.com/swapcon/swapcon/source"
)

// Times are Unix seconds.
const minute, hour, day = 60.0, 3600.0, 86400.0

// Options describe one sensor's network.
type Options struct {
	// Home lists its addresses beside the private ranges and those that the sensor marks.
	Home []netip.Prefix
	// Sensor goes into events and their ids.
	Sensor string
}

// A Batch is records in order of arrival, with the names among them.
type Batch struct {
	*source.Batch
	// Alerts marks a model's alerts, and is nil without one.
	Alerts []bool
	// Settled marks the records that a benign verdict or a suppress rule covers, or is nil.
	// They count as traffic of the network, and are evidence of nothing.
	Settled []bool
	// Verdicts are those in force, or nil. The Hunter applies the ones on domains and brings Settled
	// up to date with them, which must then not be nil. A new benign one removes earlier evidence.
	Verdicts *verdict.Set
}

// CountSettled counts the records that Settled marks.
func (b Batch) CountSettled() (n int) {
	for _, settled := range b.Settled {
		n += int(count(settled))
	}
	return n
}

// A Hunter holds the state of one sensor. It is for one goroutine.
type Hunter struct {
	o Options
	network
	// hosts are in order of arrival, which keeps events in one order.
	hosts     []*host
	hostByKey map[uint64]*host
	tracks    map[uint64]*track
	// size is the memory in use, in tracks without detail.
	size, maxSize int
	events        []event.Event
	// verdicts are those of the latest batch. Names are kept only while they have domains.
	verdicts   *verdict.Set
	digest     uint64
	hasDomains bool
	names      verdict.Names
	// registered spares working out the domain of a common name each time.
	registered [1 << 12]struct {
		hash uint64
		name hostName
	}
}

// A behaviour is a pattern that a track may show.
type behaviour interface {
	name() string
	// judge returns nil if the track, which has detail, shows nothing of it.
	judge(h *Hunter, t *track) *finding
}

// behaviours lists those that each kind of track can show.
var behaviours = [...][]behaviour{
	ofConversation: {beacon{}, longSession{}, upload{}, guessing{}, tunnel{}},
	ofLikeCalls:    {beacon{}},
	ofFailedPort:   {scan{}},
	ofFailedTarget: {scan{}},
	ofPeers:        {fanOut{}},
	ofAdmin:        {admin{}},
	ofSubdomains:   {tunnel{}},
	ofDomains:      {generated{}},
}

// New returns a Hunter that has seen nothing.
func New(o Options) *Hunter {
	return &Hunter{o: o, hostByKey: map[uint64]*host{}, tracks: map[uint64]*track{}, maxSize: maxSize}
}

// Add takes the next batch, and returns the events of incidents that open, grow or close.
// Records without addresses or a time are passed over.
func (h *Hunter) Add(b Batch) []event.Event {
	h.takeVerdicts(b.Verdicts)
	names := b.Names
	for i := 0; i <= len(b.Connections); i++ {
		for ; len(names) > 0 && (names[0].Before <= i || i == len(b.Connections)); names = names[1:] {
			if n := &names[0]; h.advance(n.Time, 0, n.Source, n.Destination) {
				h.addName(n)
			}
		}
		if i < len(b.Connections) {
			if r := &b.Connections[i]; h.advance(r.Time, r.Duration, r.Source, r.Destination) {
				h.addFlow(&b, i)
			}
		}
	}
	return h.takeEvents()
}

// Flush ends the input: it closes every incident, judged against all the traffic.
func (h *Hunter) Flush() []event.Event {
	for _, host := range h.hosts {
		h.review(host)
		h.close(host, func(*incident) bool { return true })
	}
	return h.takeEvents()
}

func (h *Hunter) takeEvents() []event.Event {
	events := h.events
	h.events = nil
	return events
}

func seconds(nanoseconds int64) float64 { return float64(nanoseconds) / 1e9 }
