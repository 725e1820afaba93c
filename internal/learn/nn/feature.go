package nn

import (
	"cmp"
	"math"
	"slices"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/table"
)

// Fit learns the range of each number and the frequent levels of each category.
func (e Encoding) Fit(t *table.Table, threads int) *Encoder {
	features := make([]Feature, len(t.Columns))
	parallel.For(threads, len(features), func(_, j int) {
		switch field, column := t.Schema[j], t.Columns[j]; {
		case field.Type == table.Category:
			features[j] = e.placeLevels(column, len(field.Levels), nil)
		case e.Embedding == LE:
			features[j] = standardise(column)
		case e.Binning == QuantileBins:
			features[j] = e.quantiles(column)
		default:
			features[j] = e.divideRange(column)
		}
	})
	return &Encoder{e, features}
}

// WithLevels returns a copy of e that has places for the levels that it first meets in t.
// Each category of t must begin with the levels that e was fitted to.
func (e *Encoder) WithLevels(t *table.Table) *Encoder {
	features := slices.Clone(e.Features)
	for j, f := range features {
		if f.Category {
			features[j] = e.placeLevels(t.Columns[j], len(t.Schema[j].Levels), f.Places)
		}
	}
	return &Encoder{e.Encoding, features}
}

// placeLevels keeps the known places, and gives those after them in order of frequency.
// The last place is shared by the levels that remain.
func (e Encoding) placeLevels(column []float32, levels int, known []uint16) Feature {
	counts := make([]int, levels)
	for _, code := range column {
		if code >= 0 && code < float32(levels) {
			counts[int(code)]++
		}
	}
	places, taken := make([]uint16, levels), 0
	copy(places, known)
	var seen []int
	for level, count := range counts {
		taken = max(taken, int(places[level]))
		if count > 0 && places[level] == 0 {
			seen = append(seen, level)
		}
	}
	slices.SortStableFunc(seen, func(a, b int) int { return cmp.Compare(counts[b], counts[a]) })
	for rank, level := range seen {
		places[level] = uint16(min(taken+rank+1, e.Bins))
	}
	return Feature{Category: true, Places: places}
}

func standardise(column []float32) Feature {
	var n, mean, squares float64
	for _, value := range column {
		if !table.IsMissing(value) {
			n++
			d := float64(value) - mean
			mean += d / n
			squares += d * (float64(value) - mean)
		}
	}
	if squares == 0 {
		return Feature{}
	}
	return Feature{Origin: mean, Scale: math.Sqrt(n / squares)}
}

func (e Encoding) divideRange(column []float32) Feature {
	lowest, highest := extremes(column)
	lo, hi := float64(lowest), float64(highest)
	if e.Binning == LogBins {
		lo, hi = kernel.SignedLog(lo), kernel.SignedLog(hi)
	}
	if hi <= lo {
		return Feature{}
	}
	return Feature{Origin: lo, Scale: float64(e.Bins) / (hi - lo)}
}

// quantiles takes edges from a sample of the column. Equal edges are merged, and
// the highest value starts a bin of its own, so that EB can tell 1 from 0 in a
// feature that has no other values.
func (e Encoding) quantiles(column []float32) Feature {
	const sampleSize = 1 << 15
	lowest, highest := extremes(column)
	if highest <= lowest {
		return Feature{}
	}
	sample := append(make([]float32, 0, min(len(column), sampleSize)+2), lowest, highest)
	for i := range min(len(column), sampleSize) {
		value := column[i]
		if len(column) > sampleSize {
			value = column[random.Key(uint64(i))%uint64(len(column))]
		}
		if !table.IsMissing(value) {
			sample = append(sample, value)
		}
	}
	slices.Sort(sample)
	edges := make([]float32, e.Bins)
	for b := range edges {
		edges[b] = sample[b*(len(sample)-1)/(e.Bins-1)]
	}
	return Feature{Edges: slices.Compact(edges)}
}

// extremes returns a lowest above the highest if all values are missing.
func extremes(column []float32) (lowest, highest float32) {
	lowest, highest = math.MaxFloat32, -math.MaxFloat32
	for _, value := range column {
		if value < lowest {
			lowest = value
		}
		if value > highest {
			highest = value
		}
	}
	return lowest, highest
}
