package familiar

import (
	"math"
	"slices"

	"github.com/swapcon/swapcon/table"
)

const (
	// octave is the number of bins in which 1 + |x| doubles, and maxBin is above any bin.
	octave, maxBin = 16, 128 * octave
	// missRate is the share of a group's rows that may be unfamiliar if left out, over all features.
	missRate = 0.01
	// rateTolerance is the least tolerance of a feature that stays within 0 to 1. Rates crowd
	// at round values such as 1, and it is chance whether a sample has the 0.9 beside them.
	rateTolerance = 2
	// missingDistance is that of a missing number where the group has none, and the reverse.
	missingDistance = octave
)

// bin places a number on a logarithmic scale, by the exponent and the first four bits
// of the mantissa of 1 + |x|.
func bin(cell float32) int32 {
	const signBit, one, shift = 1 << 31, 127 << 23, 23 - 4
	bits := math.Float32bits(cell)
	b, sign := int32(math.Float32bits(math.Float32frombits(bits&^signBit)+1)-one)>>shift, int32(bits)>>31
	return b ^ sign - sign
}

func abs(x int32) int32 { return max(x, -x) }

// An extent holds the values of one number that are familiar in one group.
type extent struct {
	// distances says how far each bin from low to high is from a familiar one.
	distances []uint8
	low, high int32
	// missing is the distance of a missing cell.
	missing int32
}

// updateWorst includes one feature's cells in each row's largest distance; see comparison.worst.
func updateWorst(worst []uint32, cells []float32, groups []int32, extents []extent, feature uint32) {
	worst, groups = worst[:len(cells)], groups[:len(cells)]
	for i, cell := range cells {
		e := &extents[groups[i]]
		b := bin(cell)
		within := min(max(b, e.low), e.high)
		distance := int32(e.distances[within-e.low]) + abs(b-within)
		if table.IsMissing(cell) {
			distance = e.missing
		}
		worst[i] = max(worst[i], uint32(distance)*table.MaxColumns|feature)
	}
}

// A histogram counts rows by their bin plus maxBin. It is all zeros between uses.
type histogram [2*maxBin + 1]int32

// extents returns those of one of so many features. That of noGroup gives a number's
// distance from zero.
func (h *histogram) extents(cells []float32, members [][]int32, features int) []extent {
	var low, high int32 = maxBin, -maxBin
	for _, cell := range cells {
		if !table.IsMissing(cell) {
			low, high = min(low, bin(cell)), max(high, bin(cell))
		}
	}
	extents := make([]extent, len(members))
	extents[noGroup].distances = []uint8{0}
	var used []int32
	for g := 1; g < len(members); g++ {
		e, present := &extents[g], 0
		used, e.missing = used[:0], missingDistance
		for _, i := range members[g] {
			if table.IsMissing(cells[i]) {
				e.missing = 0
				continue
			}
			b := bin(cells[i])
			if h[b+maxBin] == 0 {
				used = append(used, b)
			}
			h[b+maxBin]++
			present++
		}
		if present == 0 {
			e.distances = []uint8{missingDistance}
			continue
		}
		slices.Sort(used)
		e.cover(used, h.tolerance(used, present, features, high-low))
		for _, b := range used {
			h[b+maxBin] = 0
		}
	}
	return extents
}

// tolerance returns how many bins a value may lie from the used ones, which hold n rows.
// It is a high quantile of the leave-one-out distances, which only rows alone in their bin have.
// A small group underestimates those, so a share of the feature's span over all groups is added.
// That share grows with the number of features, since each can make a row unfamiliar.
func (h *histogram) tolerance(used []int32, n, features int, span int32) int32 {
	var gaps []int32
	for k, b := range used {
		if h[b+maxBin] > 1 {
			continue
		}
		gap := span
		if k > 0 {
			gap = b - used[k-1]
		}
		if k+1 < len(used) {
			gap = min(gap, used[k+1]-b)
		}
		gaps = append(gaps, gap)
	}
	slices.Sort(gaps)
	tolerance := int32((2 + features/8) * int(span) / n)
	if at := len(gaps) - 1 - int(missRate*float64(n)/float64(features)); at >= 0 {
		tolerance += gaps[at]
	}
	if span <= octave {
		tolerance = max(tolerance, rateTolerance)
	}
	return min(tolerance, (span+3)/4)
}

// cover makes familiar the bins that are within a tolerance of the used ones.
func (e *extent) cover(used []int32, tolerance int32) {
	e.low, e.high = used[0]-tolerance, used[len(used)-1]+tolerance
	e.distances = make([]uint8, e.high-e.low+1)
	for k := 1; k < len(used); k++ {
		from, to := used[k-1]+tolerance, used[k]-tolerance
		for b := from + 1; b < to; b++ {
			e.distances[b-e.low] = uint8(min(b-from, to-b, math.MaxUint8))
		}
	}
}
