package verdict

import (
	"cmp"

	"github.com/swapcon/swapcon/table"
)

// A Draw is the number of flows that a labelled row represents, and the probability with which it was selected.
type Draw struct{ Flows, Chance float32 }

// Judged is what a model keeps of its verdicts besides their example rows. It identifies a
// verdict by the fingerprint of that row, and so holds no address. Its zero value is empty.
type Judged struct {
	// Spread has other flows of the judged conversations, or is nil. Each has its verdict's label,
	// and the example's fingerprint in place of a conversation key.
	Spread *table.Table
	Draws  map[uint64]Draw
}

// Rows returns Spread, or an empty table.
func (j Judged) Rows(schema table.Schema) *table.Table {
	if j.Spread == nil {
		return table.New(schema, 0)
	}
	return j.Spread
}

// Update merges j with newer, which takes precedence, and drops the verdicts whose example
// the model no longer has. It keeps the latest limit flows.
func (j Judged) Update(newer Judged, examples *table.Table, limit int) (Judged, error) {
	type labelled struct {
		example uint64
		label   table.Label
	}
	next, current := Judged{Draws: map[uint64]Draw{}}, map[labelled]bool{}
	for i, example := range examples.Fingerprints() {
		current[labelled{example, examples.Label(i)}] = true
		if draw := cmp.Or(newer.Draws[example], j.Draws[example]); draw != (Draw{}) {
			next.Draws[example] = draw
		}
	}
	keep := func(rows *table.Table) *table.Table {
		kept := []int{}
		for i, example := range rows.Conversations {
			if current[labelled{example, rows.Labels[i]}] {
				kept = append(kept, i)
			}
		}
		return rows.Take(kept)
	}
	fresh := keep(newer.Rows(examples.Schema))
	for i, example := range fresh.Conversations {
		delete(current, labelled{example, fresh.Labels[i]})
	}
	all, err := table.Join(keep(j.Rows(examples.Schema)), fresh)
	if err == nil && all.Len() > 0 {
		next.Spread = all.Slice(max(all.Len()-limit, 0), all.Len())
	}
	return next, err
}

// Recognise returns the label of each row of traffic whose conversation was judged before,
// and table.Unlabelled for the others.
func (j Judged) Recognise(examples, traffic *table.Table) []table.Label {
	known := map[uint64]table.Label{}
	for _, rows := range []*table.Table{j.Rows(examples.Schema), examples} {
		for i, fingerprint := range rows.Fingerprints() {
			known[fingerprint] = rows.Label(i)
		}
	}
	keys, counts := Keys(traffic), map[uint64]table.Counts{}
	for i, fingerprint := range traffic.Fingerprints() {
		label, found := known[fingerprint]
		if !found {
			label = table.Unlabelled
		}
		n := counts[keys[i]]
		n[label]++
		counts[keys[i]] = n
	}
	labels := make([]table.Label, len(keys))
	for i, key := range keys {
		n := counts[key]
		if labels[i] = table.Benign; n[table.Attack] > n[table.Benign] {
			labels[i] = table.Attack
		}
		if !Recognised(n[labels[i]], n[table.Benign]+n[table.Attack]+n[table.Unlabelled]) {
			labels[i] = table.Unlabelled
		}
	}
	return labels
}
