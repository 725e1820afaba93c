package verdict

import (
	"cmp"
	"maps"
	"slices"

	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/table"
)

// maxSpread is the most flows that one verdict labels beside its example.
const maxSpread = 60

// A Spreader samples the flows of judged conversations from a stream.
type Spreader struct {
	limit         int
	seed, offered uint64
	byKey         map[uint64]*reservoir
	// flows holds every flow that ever entered a reservoir, which is not many more than stay there.
	flows table.Builder
	rows  int
}

// A reservoir samples the flows of one verdict.
type reservoir struct {
	Verdict
	// example is the fingerprint of its example row.
	example uint64
	// kept are the flows of lowest priority, in that order, and seen counts all.
	kept []keptFlow
	seen int
}

type keptFlow struct {
	priority uint64
	row      int
}

// NewSpreader keeps about limit flows in all.
func NewSpreader(limit int, seed uint64) *Spreader {
	return &Spreader{limit: limit, seed: seed, byKey: map[uint64]*reservoir{}}
}

// Add enters the verdicts of one sheet, whose subjects have these keys and whose examples
// these fingerprints. They replace earlier ones. A subject with both labels is not spread.
func (s *Spreader) Add(verdicts []Verdict, keys, fingerprints []uint64) {
	labels := map[uint64]table.Label{}
	for i, v := range verdicts {
		if v.Label == table.Unlabelled {
			continue
		}
		if earlier, found := labels[keys[i]]; found && earlier != v.Label {
			v.Label = table.Unlabelled
		}
		labels[keys[i]], s.byKey[keys[i]] = v.Label, &reservoir{Verdict: v, example: fingerprints[i]}
	}
}

// Offer takes the next rows of the stream. It comes after Add.
func (s *Spreader) Offer(rows *table.Table) error {
	if len(s.byKey) == 0 {
		return nil
	}
	each, taken := min(max(s.limit/len(s.byKey), 1), maxSpread), []int{}
	for i, key := range Keys(rows) {
		s.offered++
		v := s.byKey[key]
		if v == nil || v.Behaviour.Departure(rows, i) >= 0 {
			continue
		}
		if v.seen++; rows.Conversation(i) == 0 { // copies of the example add no information
			continue
		}
		flow := keptFlow{random.Key(s.seed, s.offered), s.rows}
		if at, _ := slices.BinarySearchFunc(v.kept, flow, func(a, b keptFlow) int { return cmp.Compare(a.priority, b.priority) }); at < each {
			v.kept = slices.Insert(v.kept[:min(len(v.kept), each-1)], at, flow)
			taken, s.rows = append(taken, i), s.rows+1
		}
	}
	return s.flows.Append((&table.Table{Schema: rows.Schema, Columns: rows.Columns}).Take(taken))
}

// Judged returns the verdicts with the flows that were kept.
func (s *Spreader) Judged() Judged {
	var (
		j        = Judged{Draws: map[uint64]Draw{}}
		rows     []int
		labels   []table.Label
		examples []uint64
	)
	for _, key := range slices.Sorted(maps.Keys(s.byKey)) {
		v := s.byKey[key]
		if v.Label == table.Unlabelled {
			continue
		}
		j.Draws[v.example] = Draw{float32(max(v.Flows, float64(v.seen))), float32(v.Chance)}
		if v.seen == 1 {
			continue // that is the example itself
		}
		for _, flow := range v.kept {
			rows, labels, examples = append(rows, flow.row), append(labels, v.Label), append(examples, v.example)
		}
	}
	if rows != nil {
		j.Spread = s.flows.Table().Take(rows)
		j.Spread.Labels, j.Spread.Conversations = labels, examples
	}
	return j
}

// Label sets the label of each row that a verdict covers.
func (s *Spreader) Label(rows *table.Table, labels []table.Label) {
	for i, key := range Keys(rows) {
		if v := s.byKey[key]; v != nil && v.Label != table.Unlabelled && v.Behaviour.Departure(rows, i) < 0 {
			labels[i] = v.Label
		}
	}
}
