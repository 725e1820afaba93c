package refit

import (
	"cmp"
	"math"
	"slices"

	"github.com/swapcon/swapcon/internal/learn/verdict"
	"github.com/swapcon/swapcon/table"
)

// The fresh labels of a class carry up to freshShare of its weight. With halfShareRows labels
// they carry half of that, so that one wrong label has little effect.
const freshShare, halfShareRows = 0.5, 5

// shareOf returns the share of a class's weight that n fresh labels get.
func shareOf(n int) float64 {
	return freshShare * float64(n) / (float64(n) + halfShareRows)
}

// draws returns the Draw of each row. A row that is no verdict is one flow, taken for certain.
func (f Fresh) draws() (draws []verdict.Draw) {
	// The numbers come from files that people edit. The bound keeps the weights finite.
	const limit = 1e12
	for _, fingerprint := range f.Rows.Fingerprints() {
		d := cmp.Or(f.Judged.Draws[fingerprint], verdict.Draw{Flows: 1, Chance: 1})
		draws = append(draws, verdict.Draw{Flows: min(d.Flows, limit), Chance: max(d.Chance, 1/limit)})
	}
	return draws
}

// weighted weights each row by the fourth root of its number of flows. Rows labelled by rules
// are scaled down until those labelled by people have at least [shareOf] of their class.
func (f Fresh) weighted(draws []verdict.Draw) *table.Table {
	rows := *f.Rows
	rows.Weights = make([]float32, rows.Len())
	for i, draw := range draws {
		rows.Weights[i] = f.Rows.Weight(i) * float32(math.Pow(float64(draw.Flows), 0.25))
	}
	var (
		given, ruled [2]float64
		counts       [2]int
	)
	for i, label := range f.Rows.Labels {
		if f.ByRule[i] {
			ruled[label] += float64(rows.Weights[i])
		} else {
			given[label] += float64(rows.Weights[i])
			counts[label]++
		}
	}
	for i, label := range rows.Labels {
		if f.ByRule[i] && counts[label] > 0 {
			rows.Weights[i] *= float32(min(1, given[label]*(1/shareOf(counts[label])-1)/ruled[label]))
		}
	}
	return &rows
}

// spread appends the other flows of each row's conversation, and divides the row's weight
// among them all. Examples has, for each appended flow, the row that it belongs to.
func (f Fresh) spread(weighted *table.Table) (rows *table.Table, examples []int) {
	further, places, sizes := f.Judged.Rows(weighted.Schema), map[uint64]int{}, make([]float32, weighted.Len())
	for i, fingerprint := range weighted.Fingerprints() {
		places[fingerprint] = i
	}
	for _, fingerprint := range further.Conversations {
		examples = append(examples, places[fingerprint])
		sizes[places[fingerprint]]++
	}
	rows = &table.Table{Schema: weighted.Schema, Labels: slices.Concat(weighted.Labels, further.Labels)}
	for j := range weighted.Columns {
		rows.Columns = append(rows.Columns, slices.Concat(weighted.Columns[j], further.Columns[j]))
	}
	for i, weight := range weighted.Weights {
		rows.Weights = append(rows.Weights, weight/(sizes[i]+1))
	}
	for _, i := range examples {
		rows.Weights = append(rows.Weights, rows.Weights[i])
	}
	return rows, examples
}

// blend concatenates the tables, and reweights them so that the fresh rows have their share of each
// class. The classes keep their old proportions, since selection distorts those of the fresh rows.
func blend(old, fresh *table.Table, counts table.Counts, unlabelled *table.Table, maxShare float64) *table.Table {
	rows := &table.Table{Schema: old.Schema, Labels: slices.Concat(old.Labels, fresh.Labels)}
	for j := range old.Columns {
		rows.Columns = append(rows.Columns, slices.Concat(old.Columns[j], fresh.Columns[j], unlabelled.Columns[j]))
	}
	oldWeight, freshWeight := classWeights(old), classWeights(fresh)
	var share [2]float64
	for label := range share {
		if share[label] = min(shareOf(counts[label]), maxShare); oldWeight[label] == 0 {
			share[label], oldWeight[label] = 1, oldWeight[1-label]/2
		}
	}
	for i, label := range old.Labels {
		rows.Weights = append(rows.Weights, old.Weight(i)*float32(1-share[label]))
	}
	for i, label := range fresh.Labels {
		rows.Weights = append(rows.Weights, fresh.Weight(i)*float32(share[label]*oldWeight[label]/freshWeight[label]))
	}
	for range unlabelled.Len() {
		rows.Labels, rows.Weights = append(rows.Labels, table.Unlabelled), append(rows.Weights, 1)
	}
	return rows
}

func classWeights(rows *table.Table) (weights [2]float64) {
	for i, label := range rows.Labels {
		weights[label] += float64(rows.Weight(i))
	}
	return weights
}
