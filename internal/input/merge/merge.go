// Package merge puts the names of Zeek's dns, ssl and http logs among the records of its
// conn log, by time. The order depends on the logs alone, and not on how they are cut.
package merge

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/input/plan"
	"github.com/swapcon/swapcon/table"
)

const (
	// Lead is how far names run ahead of the connections, so that the name in a handshake
	// or a request comes before the record of its connection.
	Lead = int64(10 * time.Second)
	// window is how many names of a log are sorted by time. Zeek writes each when its
	// exchange ends, and one with a wrong time must not hold up the others.
	window = 1024
	// mostNames bounds the names of a batch.
	mostNames = 16 << 10
)

// A Log returns its next names, or none if it has no more for now.
type Log func() []conn.Name

// A Clock says which names are due. Its fields are stored.
type Clock struct {
	// Latest is the greatest time of a record so far, if Started is set, and Idle how long there has been no record.
	Latest, Idle int64
	Started      bool
}

func (c *Clock) see(at int64) {
	if c.Idle = 0; at != table.NoTime && (!c.Started || at > c.Latest) {
		c.Latest, c.Started = at, true
	}
}

func (c *Clock) isDue(n *conn.Name) bool {
	return n.Time == table.NoTime || c.Started && n.Time <= min(c.Latest, math.MaxInt64-Lead-c.Idle)+Lead+c.Idle
}

// A Merger adds the names of some logs to batches. A name comes before the first record at
// which the greatest time so far, plus Lead, has reached it.
type Merger struct {
	Clock  Clock
	queues []*queue
}

// New returns a Merger of logs.
func New(logs []Log) *Merger {
	m := new(Merger)
	for _, l := range logs {
		m.queues = append(m.queues, &queue{log: l})
	}
	return m
}

// A queue has the next names of a log, in order of time.
type queue struct {
	log Log
	// exhausted says that the log had no more when it was last asked.
	exhausted bool
	unread    []conn.Name
	sorted    []*conn.Name
}

func (q *queue) fill() {
	for len(q.sorted) < window && !q.exhausted {
		if len(q.unread) == 0 {
			q.unread = q.log()
			q.exhausted = len(q.unread) == 0
			continue
		}
		n, at := &q.unread[0], len(q.sorted)
		if at > 0 && q.sorted[at-1].Time > n.Time {
			at = sort.Search(at, func(i int) bool { return q.sorted[i].Time > n.Time })
		}
		q.unread, q.sorted = q.unread[1:], slices.Insert(q.sorted, at, n)
	}
}

// first returns the queue with the earliest name, or nil.
func (m *Merger) first() (first *queue) {
	for _, q := range m.queues {
		if q.fill(); len(q.sorted) > 0 && (first == nil || q.sorted[0].Time < first.sorted[0].Time) {
			first = q
		}
	}
	return first
}

// look is first, after asking every log again.
func (m *Merger) look() *queue {
	for _, q := range m.queues {
		q.exhausted = false
	}
	return m.first()
}

func (q *queue) pop(before int) conn.Name {
	n := *q.sorted[0]
	q.sorted, n.Before = q.sorted[1:], before
	return n
}

// Add returns b with the names that are due among its records. If they are too many for one
// batch it returns only the first part, and the rest of b, which is to be added next.
func (m *Merger) Add(b *plan.Batch) (merged, rest *plan.Batch) {
	if len(b.Connections) == 0 {
		return b, nil
	}
	own, q := b.Names, m.look()
	var names []conn.Name
	for i := range b.Connections {
		for m.Clock.see(b.Connections[i].Time); q != nil && m.Clock.isDue(q.sorted[0]); q = m.first() {
			for ; len(own) > 0 && own[0].Before <= i; own = own[1:] {
				names = append(names, own[0])
			}
			if len(names) >= mostNames {
				merged, rest = plan.Part(b, 0, i), plan.Part(b, i, b.Len())
				merged.Names, rest.Names = names, own
				for k := range own {
					own[k].Before -= i
				}
				return merged, rest
			}
			if len(names) == cap(names) {
				names = slices.Grow(names, max(len(names), b.Len()/4))
			}
			names = append(names, q.pop(i))
		}
	}
	names = append(names, own...)
	b.Names = names
	return b, nil
}

// Rest returns the next of the names that follow the last record, or none at their end.
func (m *Merger) Rest() (names []conn.Name) {
	for q := m.look(); q != nil && len(names) < mostNames; q = m.first() {
		names = append(names, q.pop(0))
	}
	return names
}

// Idle moves the clock on by a time in which a live conn log has had no record, and returns the
// next of the names that are then due. Before the first record, the clock starts at the first name.
func (m *Merger) Idle(d time.Duration) (names []conn.Name) {
	m.Clock.Idle += int64(d)
	for q := m.look(); q != nil && len(names) < mostNames; q = m.first() {
		if !m.Clock.Started {
			m.Clock.see(q.sorted[0].Time)
		}
		if !m.Clock.isDue(q.sorted[0]) {
			break
		}
		names = append(names, q.pop(0))
	}
	return names
}

// Held returns the names that were taken from one of the logs and are not yet due.
func (m *Merger) Held(log int) (names []conn.Name) {
	for _, n := range m.queues[log].sorted {
		names = append(names, *n)
	}
	return append(names, m.queues[log].unread...)
}
