package incident

import (
	"cmp"
	"slices"
	"strings"

	"github.com/swapcon/swapcon/internal/detect/event"
)

// MaxListed is the most incidents that a List keeps.
const MaxListed = 50_000

// slack is how many more it gathers before it sorts them.
const slack = 1000

// A List keeps the most serious of the incidents that have closed. Its zero value is empty.
type List struct {
	closed []entry
	// last is the least serious that was kept when the List was last cut.
	last *entry
}

// An entry has beside an event what it is ranked by, so that sorting follows no pointer.
type entry struct {
	risk   float64
	alerts int
	start  int64
	event  *event.Event
}

// compare puts the more serious first.
func (a entry) compare(b entry) int {
	return cmp.Or(cmp.Compare(b.risk, a.risk), cmp.Compare(b.alerts, a.alerts), cmp.Compare(a.start, b.start))
}

func (l *List) mayKeep(e entry) bool { return l.last == nil || e.compare(*l.last) <= 0 }

// Add takes events of any action. It leaves out a finding that later traffic explained.
func (l *List) Add(events []event.Event) {
	for _, e := range events {
		if in := e.Incident; e.Action == event.IncidentClosed && (in.Finding == nil || in.Risk > 0) {
			if next := (entry{in.Risk, in.Alerts, in.Start, &e}); l.mayKeep(next) {
				l.closed = append(l.closed, next)
			}
		}
	}
	if len(l.closed) > MaxListed+slack {
		l.cut()
	}
}

func (l *List) cut() {
	slices.SortFunc(l.closed, func(a, b entry) int {
		if order := a.compare(b); order != 0 {
			return order
		}
		return strings.Compare(a.event.ID, b.event.ID)
	})
	if len(l.closed) > MaxListed {
		l.closed, l.last = slices.Delete(l.closed, MaxListed, len(l.closed)), new(l.closed[MaxListed-1])
	}
}

// Ranked returns the incidents, the most serious first.
func (l *List) Ranked() []event.Event {
	l.cut()
	events := make([]event.Event, len(l.closed))
	for i, e := range l.closed {
		events[i] = *e.event
	}
	return events
}
