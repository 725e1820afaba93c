// Package incident groups alerts into a short list of incidents.
//
// An alert opens an incident for its source, which takes that source's further
// alerts. Minor outside sources at one target share an incident, until one of them has
// raised enough alerts for its own. Unfamiliar alerts are grouped by their kind of
// traffic instead, unless their source scans or floods. Time is that of the records, so
// a file gives the incidents that it would have given live, however it is cut into batches.
package incident

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/swapcon/swapcon/internal/detect/event"
	"github.com/swapcon/swapcon/internal/learn/familiar"
	"github.com/swapcon/swapcon/internal/learn/verdict"
	"github.com/swapcon/swapcon/table"
)

// DefaultWindow is the default of Options.Window.
const DefaultWindow = time.Hour

const (
	// major is the number of alerts at which a source gets an incident of its own.
	major = 20
	// An incident closes after maxAge windows, even if its alerts go on.
	maxAge = 24
	// Past crowded open incidents, only a major source opens another, and past
	// maxOpen none does. Their alerts go to the overflow incident.
	crowded, maxOpen = 1000, 2000
	// Past busy open incidents, minor inside sources share them as outside ones do, so
	// that a flood with spoofed inside addresses leaves room for others.
	busy = crowded / 2
	// expiryChecks is how often in a window incidents are checked for their end.
	expiryChecks = 60
)

// Options says how to group. Its zero value works.
type Options struct {
	// Sensor names the feed. It is part of every id.
	Sensor string
	// Window is how long an incident stays open without an alert. The default is
	// DefaultWindow, and the least is a second.
	Window time.Duration
	// Home lists the network's addresses beside the private ranges and those that the sensor marks.
	Home []netip.Prefix
	// List, if set, is where the caller will put the events. Those that it would not keep are not made.
	List *List
	// NoFeatures leaves those out of the examples, which are then a fifth of the size.
	NoFeatures bool
}

// A Grouper groups the alerts of one sensor in bounded memory. It is for one goroutine.
type Grouper struct {
	options Options
	clock   clock
	// held is a record whose time jumps, until the next one confirms or refutes the jump.
	held *heldRecord
	// due is the clock's reading at the next check for expiry.
	due int64
	// changeDue is a reading before which no pending change is due.
	changeDue int64

	open []*incident // oldest first
	// joinable holds the incidents that a new source can join.
	joinable map[groupKey]*incident
	hosts    hostTable
	serial   uint32
	// kinds counts the open incidents of new kinds of traffic, which have a limit of their own.
	kinds int
	// records counts those so far.
	records int64

	alerts, incidents int
	events            []event.Event
	// worsened are the incidents whose worst alert has no example yet.
	worsened []*incident
}

// A groupKey is what minor sources are grouped by: a target, or else a service. Unfamiliar
// alerts are grouped by their kind. Both have a key for the overflow.
type groupKey struct {
	Target     netip.Addr
	Kind       familiar.Kind `cbor:",omitempty"`
	Overflow   bool
	Unfamiliar bool   `cbor:",omitempty"`
	Service    string // last, so that the others are hashed as one
}

// New returns a Grouper without incidents.
func New(o Options) *Grouper {
	return &Grouper{
		options:  o,
		clock:    clock{window: max(cmp.Or(o.Window, DefaultWindow), time.Second).Milliseconds()},
		joinable: map[groupKey]*incident{}, hosts: newHostTable(),
	}
}

// Add groups the alerts of a batch, and returns the events that this causes.
func (g *Grouper) Add(scored Batch) ([]event.Event, error) {
	b := newBatch(&g.options, scored)
	b.before, g.records = g.records, g.records+int64(len(b.Scores))
	var r record
	for i := range b.Scores {
		b.read(&r, i)
		if g.held != nil {
			g.release(g.clock.confirms(g.held.Record.Hit.Time, r.Hit.Time))
		}
		if g.clock.jumps(r.Hit.Time) {
			g.held = r.hold()
		} else {
			g.take(&r, r.Hit.Time)
		}
	}
	events := g.drain() // which may make examples
	return events, cmp.Or(g.explain(b, events), b.err)
}

// Idle says that the feed gave no record for a further stretch of wall-clock time.
func (g *Grouper) Idle(elapsed time.Duration) []event.Event {
	g.release(false)
	g.clock.Quiet += elapsed.Milliseconds()
	// A shorter pause must not make the events depend on when the records arrive.
	if now := g.clock.Now + g.clock.Quiet; g.clock.Quiet >= min(minute, g.clock.window) {
		g.closeIf(func(in *incident) bool { return now-in.Seen > g.clock.window })
		g.reportChanges(now)
	}
	return g.drain()
}

// Update reports the open incidents that have grown since their last event, for a
// feed that stops and will be resumed.
func (g *Grouper) Update() []event.Event {
	g.release(false)
	for _, in := range g.open {
		if in.Alerts > in.Reported {
			g.events = append(g.events, in.event(g.options.Sensor, event.IncidentGrown))
		}
	}
	return g.drain()
}

// Flush closes every incident.
func (g *Grouper) Flush() []event.Event {
	g.release(g.held != nil && g.clock.isWithin(g.held.Record.Hit.Time, longAgo))
	g.closeAll()
	return g.drain()
}

// Counts says what a Grouper has met since New.
type Counts struct{ Alerts, Incidents, Open int }

// Counts says what the Grouper has met.
func (g *Grouper) Counts() Counts {
	return Counts{g.alerts, g.incidents, len(g.open)}
}

func (g *Grouper) drain() (events []event.Event) {
	for _, in := range g.worsened {
		in.resolveWorst()
	}
	g.worsened = nil
	events, g.events = g.events, nil
	return events
}

// release takes the held record, whose timestamp moves the clock only if the jump is real.
// An outlier does not extend its incident either.
func (g *Grouper) release(isReal bool) {
	held := g.held
	if held == nil {
		return
	}
	g.held = nil
	r := held.Record
	r.evidence = held
	if isReal {
		if g.clock.jump(r.Hit.Time) {
			g.closeAll()
		}
		g.take(&r, r.Hit.Time)
		return
	}
	if !g.clock.isWithin(r.Hit.Time, maxAge*g.clock.window) {
		r.Hit.Time = g.clock.time()
	}
	g.take(&r, table.NoTime)
}

// take advances the clock to a timestamp, and groups the record.
func (g *Grouper) take(r *record, timestamp int64) {
	g.clock.observe(timestamp)
	if g.reportChanges(g.clock.Now); g.clock.Now >= g.due {
		g.expire()
	}
	h := g.host(r.Source)
	if h != nil {
		h.Flows++
	}
	if !r.Alert {
		return
	}
	g.alerts++
	if h == nil && r.Source.IsValid() {
		h = g.remember(r.Source)
	}
	var in *incident
	if r.inDoubt() {
		in = g.routeUnfamiliar(r, h)
	} else {
		in = g.route(r, h)
	}
	if r.Kind != 0 {
		in.Unfamiliar++
	}
	if r.lapsed() {
		in.Lapsed++
	}
	if r.Probe {
		in.Probes++
	}
	in.Confirmed = in.Confirmed || r.Verdict == verdict.Attack
	in.addType(r.Type)
	in.advance(g.clock.Now)
	if in.add(r.Source, r.Hit); r.Conversation != nil && !in.ofKind() {
		in.Conversations.add(*r.Conversation)
	}
	if in.Seen, in.Model = g.clock.Now, r.Model; h != nil {
		g.track(h, in, r)
	}
	if g.wanted(in) {
		g.noteWorst(in, r)
		g.review(in, r)
	}
}

// wanted reports whether an incident is worth examples and events, as it stands. With a List
// that is full, its first example is the alert that lifts it above the least serious there.
func (g *Grouper) wanted(in *incident) bool {
	list := g.options.List
	return list == nil || list.last == nil || list.mayKeep(entry{risk: in.risk(), alerts: in.Alerts, start: in.Start})
}

// route returns the incident that takes an alert. Without a source, h is nil.
func (g *Grouper) route(r *record, h *host) *incident {
	var own *incident
	if h != nil {
		if own = h.own; own != nil && own.Major {
			return own
		}
		if len(h.History) >= major-1 && (own != nil || len(g.open)-g.kinds < maxOpen) {
			return g.promote(h, r)
		}
	}
	if r.Inside && own != nil {
		return own
	} else if r.Inside && len(g.open)-g.kinds < busy {
		return g.start(r, h)
	}
	at := groupKey{Target: r.Hit.Target, Service: r.Service}
	switch shared := g.joinable[at]; {
	case shared != nil:
		if shared != own {
			g.share(shared)
		}
		return shared
	case own != nil:
		g.stopJoining(own) // it has a second target now
		return own
	case len(g.open)-g.kinds >= crowded:
		at, h = groupKey{Overflow: true}, nil
		if overflow := g.joinable[at]; overflow != nil {
			return overflow
		}
	}
	in := g.start(r, h)
	in.Key, g.joinable[at] = new(at), in
	return in
}

// start opens an incident, which is h's own unless h is nil.
func (g *Grouper) start(r *record, h *host) *incident {
	g.serial++
	g.incidents++
	in := &incident{ID: r.evidence.id(r.row), Serial: g.serial, Opened: g.clock.Now, Next: 1, Start: table.NoTime, End: table.NoTime}
	if h != nil {
		in.Owner, in.FlowsBefore, h.own = r.Source, h.Flows-1, in
	}
	g.open = append(g.open, in)
	return in
}

// promote gives a source an incident that no other can join, with all its alerts so far.
func (g *Grouper) promote(h *host, r *record) *incident {
	in := h.own
	if in == nil {
		in = g.start(r, h)
	}
	g.stopJoining(in)
	for _, s := range h.History {
		if s.Serial != in.Serial {
			in.add(r.Source, s.Hit)
			in.addType(s.Type)
			in.Folded++
		}
	}
	in.Lapsed += h.Lapsed
	in.Major, in.FlowsBefore, h.History, h.Lapsed = true, 0, nil, 0
	return in
}

// share makes an incident its target's, if it was a source's.
func (g *Grouper) share(in *incident) {
	if in.Owner.IsValid() {
		g.hosts.find(in.Owner).own, in.Owner = nil, netip.Addr{}
	}
}

// stopJoining stops new sources from joining an incident.
func (g *Grouper) stopJoining(in *incident) {
	if in.Key != nil {
		delete(g.joinable, *in.Key)
		in.Key = nil
	}
}

func (g *Grouper) expire() {
	now, window := g.clock.Now, g.clock.window
	newWindow := now/window != (g.due-window/expiryChecks)/window
	g.due = now + window/expiryChecks
	g.closeIf(func(in *incident) bool { return now-in.Seen > window || now-in.Opened >= maxAge*window })
	if newWindow {
		g.forget(-1)
	}
}

func (g *Grouper) closeAll() {
	g.closeIf(func(*incident) bool { return true })
	g.hosts = newHostTable()
}

func (g *Grouper) closeIf(over func(*incident) bool) {
	g.open = slices.DeleteFunc(g.open, func(in *incident) bool {
		if !over(in) {
			return false
		}
		if g.wanted(in) {
			g.events = append(g.events, in.event(g.options.Sensor, event.IncidentClosed))
		}
		if in.ofKind() {
			g.kinds--
		}
		g.stopJoining(in)
		g.hosts.remove(in.Owner)
		return true
	})
}
