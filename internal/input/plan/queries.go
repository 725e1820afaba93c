package plan

import (
	"math"
	"slices"
	"time"

	"github.com/swapcon/swapcon/conn"
)

// A query waits for its answer for queryTimeout of log time, and among at most maxWaiting others.
const (
	queryTimeout = int64(10 * time.Second)
	maxWaiting   = 2048
)

// Queries are the DNS queries that wait for their answers, the oldest first. Suricata logs the
// two apart, and together they make one name. A copy is independent of the original.
type Queries []*Query

// A Query is stored with the state of a feed.
type Query struct {
	Name conn.Name
	ID   int
}

// Pair joins queries and answers into names, each in the place of its answer. It takes chunks in input order.
func (out *Parsed) Pair(waiting *Queries) {
	if len(*waiting) == 0 && len(out.messages) == 0 {
		return
	}
	b, messages, record := out.Batch, out.messages, 0
	queue, names := slices.Clone(*waiting), make([]conn.Name, 0, len(b.Names))
	expire := func(now int64) {
		for ; len(queue) > maxWaiting || len(queue) > 0 && now > min(queue[0].Name.Time, math.MaxInt64-queryTimeout)+queryTimeout; queue = queue[1:] {
			names = append(names, queue[0].Name)
			names[len(names)-1].Before = record
		}
	}
	passRecords := func(end int) {
		for ; record < end; record++ {
			expire(b.Time(record))
		}
	}
	for i, n := range b.Names {
		passRecords(n.Before)
		if expire(n.Time); len(messages) == 0 || messages[0].Name != i {
			names = append(names, n)
			continue
		}
		m := messages[0]
		if messages = messages[1:]; !m.Response {
			queue = append(queue, &Query{n, m.ID})
			expire(n.Time)
			continue
		}
		for k, q := range slices.Backward(queue) {
			if q.ID == m.ID && q.Name.Source == n.Source && q.Name.Host == n.Host && q.Name.Sensor == n.Sensor {
				n.Time = q.Name.Time
				queue = slices.Delete(queue, k, k+1)
				break
			}
		}
		names = append(names, n)
	}
	passRecords(b.Len())
	b.Names, *waiting = names, queue
}

// Release returns the queries as unanswered, for the end of an input, and forgets them.
func (q *Queries) Release() (names []conn.Name) {
	for _, query := range *q {
		names = append(names, query.Name)
		names[len(names)-1].Before = 0
	}
	*q = nil
	return names
}
