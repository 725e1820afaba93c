package drift

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/table"
)

// Few bins keep a histogram of few records steady.
const (
	quantiles = 10
	maxEdges  = 31
	maxBins   = 64
	// A category has a bin to itself from this share on, and this many at most.
	commonShare, maxCommon = 0.002, 24
)

// A binner puts a feature's cells in bins. A number has one bin up to each edge
// and one above. A category has one for each common level, one for the rare
// levels and one for the unseen. The last bin of both holds the missing cells.
type binner struct {
	bins int
	// starts has the least number of each bin but the first.
	starts []float32
	byCode []uint8 // of a category, from table.Unseen on
}

func newBinner(field table.Field, h histogram) (b binner) {
	if field.Type == table.Category {
		rare := uint8(len(h.Common))
		b.bins, b.byCode = len(h.Common)+3, slices.Repeat([]uint8{rare}, 1+len(field.Levels))
		b.byCode[0] = rare + 1
		for bin, code := range h.Common {
			b.byCode[code-table.Unseen] = uint8(bin)
		}
		return b
	}
	edges := h.edges()
	b.bins = len(edges) + 2
	for _, edge := range edges {
		b.starts = append(b.starts, math.Nextafter32(edge, float32(math.Inf(1))))
	}
	return b
}

// assign writes the bin of each cell.
func (b *binner) assign(cells []float32, bins []uint8) {
	if b.byCode == nil {
		kernel.Rank(bins, cells, b.starts)
	}
	for i, cell := range cells {
		if table.IsMissing(cell) {
			bins[i] = uint8(b.bins - 1)
		} else if b.byCode != nil {
			bins[i] = b.byCode[int(cell)-table.Unseen]
		}
	}
}

// quantileRanges cuts the values at their deciles. One that fills half a decile
// there, as zero often does, gets a range to itself.
func quantileRanges(cells []float32) (lows, highs []float32) {
	values := slices.DeleteFunc(slices.Clone(cells), table.IsMissing)
	n := len(values)
	if n == 0 {
		return nil, nil
	}
	slices.Sort(values)
	cuts := []int{0, n}
	for q := 1; q < quantiles; q++ {
		decile := values[q*n/quantiles]
		lo := sort.Search(n, func(i int) bool { return values[i] >= decile })
		hi := sort.Search(n, func(i int) bool { return values[i] > decile })
		if cuts = append(cuts, hi); (hi-lo)*2*quantiles >= n {
			cuts = append(cuts, lo)
		}
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	for i, hi := range cuts[1:] {
		lows, highs = append(lows, values[cuts[i]]), append(highs, values[hi-1])
	}
	return lows, highs
}

// edges returns the upper ends, included, of a number's bins. They lie halfway
// between the known ranges, so that a change of rounding moves no value to another
// bin, and at both ends, so that values beyond all known ones stand out.
func (h histogram) edges() []float32 {
	if len(h.Lows) == 0 {
		return nil
	}
	edges := []float32{math.Nextafter32(h.Lows[0], -math.MaxFloat32)}
	for i, edge := range h.Highs {
		if i+1 < len(h.Lows) {
			if half := edge/2 + h.Lows[i+1]/2; half > edge && half < h.Lows[i+1] {
				edge = half
			}
		}
		edges = append(edges, edge)
	}
	return edges
}

// commonLevels returns the codes of the commonest categories, commonest first.
func commonLevels(cells []float32, levels int, weights []float64) (codes []int32) {
	byCode, total := make([]float64, levels), 0.0
	for i, cell := range cells {
		total += weights[i]
		if cell >= 0 {
			byCode[int(cell)] += weights[i]
		}
	}
	for code, weight := range byCode {
		if weight >= commonShare*total {
			codes = append(codes, int32(code))
		}
	}
	slices.SortStableFunc(codes, func(a, b int32) int { return cmp.Compare(byCode[b], byCode[a]) })
	return codes[:min(len(codes), maxCommon)]
}

// Scores are probabilities, so their bands are fixed: where deciles of them fall
// is an accident of the model, and a move from 0.001 to 0.002 means nothing.
var scoreEdges = [...]float64{0.1, 0.5, 0.9}

// Each band has a bin for the records that pass, and one for the alerts.
const scoreBands, scoreBins = len(scoreEdges) + 1, 2 * (len(scoreEdges) + 1)

func scoreBin(score, threshold float64) (bin uint8) {
	for _, edge := range scoreEdges {
		if score > edge {
			bin++
		}
	}
	if score > threshold {
		bin += uint8(scoreBands)
	}
	return bin
}

// bands returns the share of each band, from those of the score bins.
func bands(shares []float64) []float64 {
	merged := make([]float64, scoreBands)
	for bin, share := range shares {
		merged[bin%scoreBands] += share
	}
	return merged
}

func alertRate(shares []float64) float64 { return min(sum(shares[scoreBands:]), 1) }
