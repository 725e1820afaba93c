package choose

import (
	"context"
	"slices"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/learn/verdict"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// A List selects without a model: the conversations of incidents in a given order,
// and then a sample of the others, which are likely to be benign.
type List struct {
	ordinary      int
	seed, offered uint64
	listed        []*Record
	byKey         map[uint64]*Record
	// pool and schema are set by the first batch.
	pool   *Pool
	schema table.Schema
}

// NewList returns a List that ends with so many ordinary conversations.
func NewList(ordinary int, seed uint64) *List {
	return &List{ordinary: ordinary, seed: seed, byKey: map[uint64]*Record{}}
}

// Len returns the number of conversations that Add has taken.
func (l *List) Len() int { return len(l.listed) }

// Add lists a conversation with the first incident that names it. It comes before Offer.
func (l *List) Add(c conn.Conversation, incident string) {
	subject := verdict.Subject{Conversation: c}
	if key := subject.Key(); l.byKey[key] == nil {
		r := &Record{Subject: subject, Incident: incident, Chance: 1, key: key}
		l.listed, l.byKey[key] = append(l.listed, r), r
	}
}

// Offer takes the next batch. A row can enter the sample only if ordinary reports it.
func (l *List) Offer(batch *source.Batch, ordinary func(row int) bool) {
	if l.pool == nil {
		l.pool, l.schema = NewPool(l.ordinary, len(batch.Schema), l.seed), batch.Schema.Clone()
	}
	keys := verdict.Keys(&batch.Table)
	for i, key := range keys {
		if l.offered++; l.byKey[key] != nil {
			l.byKey[key].add(batch, i, random.Key(l.seed, l.offered), 1, true)
		}
	}
	skip := func(i int) bool { return l.byKey[keys[i]] != nil || !ordinary(i) }
	l.pool.offer(batch, slices.Repeat([]float64{0.5}, batch.Len()), func(int) bool { return false }, skip)
}

// Draw returns the listed conversations that had a flow, then the sample, and the features of both.
func (l *List) Draw(ctx context.Context) (records []*Record, rows *table.Table, err error) {
	if l.pool != nil && len(l.pool.records) > 0 {
		if records, _, err = l.pool.Draw(ctx, l.schema, Mix{Typical: 1}); err != nil {
			return nil, nil, err
		}
	}
	records = slices.DeleteFunc(slices.Concat(l.listed, records), func(r *Record) bool { return r.Flows == 0 })
	return records, tabulate(l.schema, records), nil
}
