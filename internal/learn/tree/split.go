package tree

import (
	"cmp"
	"slices"

	"github.com/swapcon/swapcon/internal/base/kernel"
)

// A criterion judges splits.
type criterion struct {
	lambda float64
	// Each side needs at least this much H, and this many records.
	minH, minCount float64
}

func (c *criterion) merit(sum kernel.Pair) float64 { return sum.G * sum.G / (sum.H + c.lambda) }

// A bucket is a bin that has rows in the node at hand.
type bucket struct {
	sum kernel.Pair
	// count is the number of records, if the criterion needs it.
	count float64
	bin   uint8
}

// A split is the best way found so far to divide a node.
type split struct {
	// merit is that of both sides together, and starts as what must be beaten.
	merit    float64
	found    bool
	feature  int
	category bool
	test     uint32
	set      kernel.ByteSet
	left     kernel.Pair
}

// improve tries the splits of one feature. The buckets come in the order of their
// bins, and are left in any order.
func (s *split) improve(c *criterion, feature int, b *binning, buckets []bucket, total kernel.Pair) {
	if len(buckets) < 2 {
		return
	}
	if b.category {
		s.improveCategory(c, feature, buckets, total)
		return
	}
	missing := buckets[0].bin == missingBin
	if k := s.scan(c, buckets, total); k > 0 {
		s.feature, s.category, s.test = feature, false, missingBin
		if buckets[k-1].bin != missingBin {
			s.test = uint32(b.cutBetween(buckets[k-1].bin, buckets[k].bin))
		}
		if !missing && s.heavierRight(total) {
			s.test += missingRight
		}
	}
	if missing {
		buckets = append(buckets[1:], buckets[0])
		if k := s.scan(c, buckets, total); k > 0 && k < len(buckets)-1 {
			s.feature, s.category = feature, false
			s.test = uint32(b.cutBetween(buckets[k-1].bin, buckets[k].bin)) + missingRight
		} else if k > 0 {
			s.feature, s.category, s.test, s.left = feature, false, missingBin, buckets[k].sum
		}
	}
}

// improveCategory orders the categories by G/H, where the best subset is a prefix
// (Fisher, 1958). Those that the node lacks follow the heavier side.
func (s *split) improveCategory(c *criterion, feature int, buckets []bucket, total kernel.Pair) {
	slices.SortFunc(buckets, func(x, y bucket) int {
		return cmp.Or(cmp.Compare(x.sum.G*(y.sum.H+c.lambda), y.sum.G*(x.sum.H+c.lambda)), int(x.bin)-int(y.bin))
	})
	k := s.scan(c, buckets, total)
	if k == 0 {
		return
	}
	s.feature, s.category, s.set = feature, true, kernel.ByteSet{}
	lighter := buckets[k:]
	if s.heavierRight(total) {
		lighter, s.left = buckets[:k], minus(total, s.left)
	}
	for _, bucket := range lighter {
		s.set.Add(bucket.bin)
	}
}

func (s *split) heavierRight(total kernel.Pair) bool { return 2*s.left.H < total.H }

// scan returns how many buckets go left in the best split, or zero if none beats s.
func (s *split) scan(c *criterion, buckets []bucket, total kernel.Pair) (best int) {
	var left kernel.Pair
	var count, all float64
	if c.minCount > 0 {
		for i := range buckets {
			all += buckets[i].count
		}
	}
	for i := range buckets[:len(buckets)-1] {
		left, count = plus(left, buckets[i].sum), count+buckets[i].count
		right := minus(total, left)
		l, r := left.H+c.lambda, right.H+c.lambda
		merit := (left.G*left.G*r + right.G*right.G*l) / (l * r)
		if merit > s.merit && left.H >= c.minH && right.H >= c.minH && count >= c.minCount && all-count >= c.minCount {
			s.merit, s.left, s.found, best = merit, left, true, i+1
		}
	}
	return best
}

// ramp[255-cut:] are the sides of a number whose last bin on the left is cut.
var ramp = append(make([]uint8, MaxBins), slices.Repeat([]uint8{1}, MaxBins)...)

func (s *split) sides(dst *kernel.Sides, b *binning) {
	if s.category {
		for bin := range b.size() {
			dst[bin] = uint8(kernel.Bit(s.set.Has(uint8(bin))))
		}
		return
	}
	copy(dst[:], ramp[255-uint8(s.test):])
	dst[missingBin] = uint8(s.test / missingRight)
}
