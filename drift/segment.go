package drift

import (
	"math"
	"slices"

	"github.com/swapcon/swapcon/internal/base/wire"
	"github.com/swapcon/swapcon/table"
)

// Known traffic is cut into at most 32 segments, and again into 16 and 8. One of
// fewer than 100 rows is too noisy to keep.
const mostSegments, fewestSegments, segmentRows = 32, 8, 100

// A segment is one or more ranges of rows.
type segment [][2]int

// A segmentation holds the segments by which known traffic's own variation is measured.
type segmentation struct {
	// segments begin with those of even, the coarsest cut into equal numbers of rows.
	segments, even  []segment
	weights         []float64 // of each row
	records, sample float64
}

// newSegmentation takes rows in order of time. It cuts them into equal numbers, and into
// equal spans of time too, or a few floods would fill most segments.
func newSegmentation(rows *table.Table) *segmentation {
	c, squares := &segmentation{weights: make([]float64, rows.Len())}, 0.0
	for i := range c.weights {
		c.weights[i] = float64(rows.Weight(i))
		c.records += c.weights[i]
		squares += c.weights[i] * c.weights[i]
	}
	c.sample = max(c.records*c.records/squares, 1) // Kish's effective size
	ranges, most := runs(rows), rows.Len()/segmentRows
	c.even = byRows(ranges, min(fewestSegments, most))
	c.segments = slices.Clone(c.even)
	for k := fewestSegments; k <= mostSegments; k *= 2 {
		if k > fewestSegments && k <= most {
			c.segments = append(c.segments, byRows(ranges, k)...)
		}
		c.segments = append(c.segments, byTime(rows.Times, k)...)
	}
	return c
}

func byRows(ranges [][2]int, k int) []segment {
	segments := make([]segment, k)
	for i := range segments {
		for _, r := range ranges {
			n := r[1] - r[0]
			segments[i] = append(segments[i], [2]int{r[0] + i*n/k, r[0] + (i+1)*n/k})
		}
	}
	return segments
}

func byTime(times []int64, k int) (segments []segment) {
	lo, _ := slices.BinarySearch(times, table.NoTime+1)
	if lo == len(times) {
		return nil
	}
	first, step := times[lo], uint64(times[len(times)-1]-times[lo])/uint64(k)
	for i := 1; i <= k; i++ {
		hi := len(times)
		if i < k {
			hi, _ = slices.BinarySearch(times, first+int64(uint64(i)*step))
		}
		if hi-lo >= segmentRows {
			segments = append(segments, segment{{lo, hi}})
		}
		lo = hi
	}
	return segments
}

// runs returns the ranges of rows that are cut separately. That is all rows at
// once, unless they have no times and are sorted by label: such an order says
// nothing of how traffic varies, so each segment takes its part of each label.
func runs(rows *table.Table) (ranges [][2]int) {
	whole := [][2]int{{0, rows.Len()}}
	if rows.Time(rows.Len()-1) != table.NoTime {
		return whole
	}
	lo := 0
	for i := 1; i <= rows.Len(); i++ {
		if i == rows.Len() || rows.Label(i) != rows.Label(lo) {
			ranges, lo = append(ranges, [2]int{lo, i}), i
		}
		if len(ranges) > len(table.Counts{}) {
			return whole
		}
	}
	return ranges
}

// lengths returns the number of records in each segment.
func (c *segmentation) lengths() []float64 {
	lengths := make([]float64, len(c.segments))
	for k, s := range c.segments {
		for _, r := range s {
			lengths[k] += sum(c.weights[r[0]:r[1]])
		}
	}
	return lengths
}

// A profile is a histogram of the known traffic, and of each of its segments.
type profile struct {
	Shares []float64
	// Segments holds the shares of one segment after another, in 65,535ths.
	Segments wire.Packed[uint16] `cbor:"Stretches"`
}

func (c *segmentation) profile(bins []uint8, size int) profile {
	shares := func(s segment) []float64 {
		counts := make([]float64, size)
		for _, r := range s {
			for i := r[0]; i < r[1]; i++ {
				counts[bins[i]] += c.weights[i]
			}
		}
		return normalise(counts)
	}
	p := profile{Shares: shares(segment{{0, len(bins)}})}
	for _, s := range c.segments {
		for _, share := range shares(s) {
			p.Segments = append(p.Segments, uint16(math.Round(share*math.MaxUint16)))
		}
	}
	return p
}

// reach returns the most that any of the given segments measures, or 0.
func (p profile) reach(segments []int, measure func(shares []float64) float64) (most float64) {
	shares := make([]float64, len(p.Shares))
	for _, k := range segments {
		for bin := range shares {
			shares[bin] = float64(p.Segments[k*len(shares)+bin]) / math.MaxUint16
		}
		most = max(most, measure(shares))
	}
	return most
}

// unseen measures each segment by its share of categories that no other has, and
// returns the upper quartile: one scan of all ports would hide any later new category.
func (c *segmentation) unseen(cells []float32, categories int) float64 {
	if len(c.even) < 2 {
		return 0
	}
	each := func(visit func(k, row int)) {
		for k, s := range c.even {
			for _, r := range s {
				for row := r[0]; row < r[1]; row++ {
					visit(k, row)
				}
			}
		}
	}
	met := make([]uint32, categories) // a bit for each segment
	each(func(k, row int) {
		if cells[row] >= 0 {
			met[int(cells[row])] |= 1 << k
		}
	})
	shares, totals := make([]float64, len(c.even)), make([]float64, len(c.even))
	each(func(k, row int) {
		totals[k] += c.weights[row]
		if cell := cells[row]; cell == table.Unseen || cell >= 0 && met[int(cell)] == 1<<k {
			shares[k] += c.weights[row]
		}
	})
	for k, total := range totals {
		shares[k] /= total
	}
	slices.Sort(shares)
	return shares[(len(shares)-1)*3/4]
}

// normalise turns counts into shares, in place.
func normalise(counts []float64) []float64 {
	if total := sum(counts); total > 0 {
		for bin := range counts {
			counts[bin] /= total
		}
	}
	return counts
}
