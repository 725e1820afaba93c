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
	// sorted is how many of them, from the first, are in order.
	sorted int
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

// order is compare with ties broken by id.
func (a entry) order(b entry) int {
	if order := a.compare(b); order != 0 {
		return order
	}
	return strings.Compare(a.event.ID, b.event.ID)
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

// cut sorts the new entries, merges them in from the back, and drops what is too much.
func (l *List) cut() {
	end := l.sorted
	for k, e := range slices.Backward(slices.SortedFunc(slices.Values(l.closed[end:]), entry.order)) {
		at, _ := slices.BinarySearchFunc(l.closed[:end], e, entry.order)
		copy(l.closed[at+k+1:], l.closed[at:end])
		l.closed[at+k], end = e, at
	}
	if len(l.closed) > MaxListed {
		l.closed, l.last = slices.Delete(l.closed, MaxListed, len(l.closed)), new(l.closed[MaxListed-1])
	}
	l.sorted = len(l.closed)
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
