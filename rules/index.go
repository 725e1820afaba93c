package rules

import (
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"net/netip"
	"slices"
	"strings"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/parallel"
)

// An axis is a part of a connection by which rules are looked up.
type axis int

const (
	sourceAxis axis = iota
	destinationAxis
	hostAxis
	sourcePortAxis
	portAxis
	timeAxis
	protocolAxis
	serviceAxis
	axes
)

// A point is a value on an axis, and an interval includes both its ends.
type (
	point    struct{ high, low uint64 }
	interval struct{ first, last point }
)

func (p point) compare(q point) int {
	if p.high != q.high {
		return cmp.Compare(p.high, q.high)
	}
	return cmp.Compare(p.low, q.low)
}

func addressPoint(a netip.Addr) point {
	bytes := a.As16()
	return point{binary.BigEndian.Uint64(bytes[:8]), binary.BigEndian.Uint64(bytes[8:])}
}

func numberPoint(n int64) point { return point{low: uint64(n) ^ 1<<63} }

var wordSeed = maphash.MakeSeed()

func wordPoint(word string) point { return point{low: maphash.String(wordSeed, word)} }

// A projection holds at least the values on an axis that a rule matches.
type projection struct {
	axis      axis
	intervals []interval
}

func project[T any](a axis, values []T, span func(T) interval) projection {
	r := projection{axis: a}
	for _, value := range values {
		r.intervals = append(r.intervals, span(value))
	}
	return r
}

func networkInterval(p netip.Prefix) interval {
	first, free := addressPoint(p.Addr()), p.Addr().BitLen()-p.Bits()
	return interval{first, point{first.high | (1<<max(free-64, 0) - 1), first.low | (1<<free - 1)}}
}

func portInterval(p portRange) interval {
	return interval{numberPoint(int64(p.first)), numberPoint(int64(p.last))}
}

func wordInterval(word string) interval { return interval{wordPoint(word), wordPoint(word)} }

// An Index matches as its Set does, in a time that hardly grows with the rules. It is safe for concurrent use.
type Index struct {
	set   Set
	trees [axes]segmentTree
	// always are the rules that lie on no axis.
	always []int32
}

// Index returns one for the rules as they now are.
func (s Set) Index() *Index {
	// Each rule is indexed on the axis on which it overlaps the fewest others.
	var firsts, lasts [axes][]point
	for i := range s {
		for _, r := range s[i].projections {
			for _, span := range r.intervals {
				firsts[r.axis], lasts[r.axis] = append(firsts[r.axis], span.first), append(lasts[r.axis], span.last)
			}
		}
	}
	unsorted := slices.Concat(firsts[:], lasts[:])
	parallel.For(0, len(unsorted), func(_, i int) { slices.SortFunc(unsorted[i], point.compare) })
	overlaps := func(r projection) (most int) {
		for _, span := range r.intervals {
			most = max(most, countUpTo(firsts[r.axis], span.last)-countBelow(lasts[r.axis], span.first))
		}
		return most
	}
	x := &Index{set: s}
	var entries [axes][]entry
	for i := range s {
		if len(s[i].projections) == 0 {
			x.always = append(x.always, int32(i))
			continue
		}
		r, least := s[i].projections[0], math.MaxInt
		for _, other := range s[i].projections {
			if n := overlaps(other); n < least {
				r, least = other, n
			}
		}
		for _, span := range r.intervals {
			entries[r.axis] = append(entries[r.axis], entry{span, int32(i)})
		}
	}
	parallel.For(0, int(axes), func(_, a int) { x.trees[a] = newSegmentTree(entries[a]) })
	return x
}

// Match returns the index of the first rule that matches, or -1.
func (x *Index) Match(r *conn.Record) int {
	best := int32(len(x.set))
	try := func(rules []int32) {
		for _, i := range rules {
			if i >= best || x.set[i].matches(r) {
				best = min(best, i)
				return
			}
		}
	}
	try(x.always)
	source, destination := addressPoint(r.Source.Addr()), addressPoint(r.Destination.Addr())
	x.trees[sourceAxis].stab(source, try)
	x.trees[destinationAxis].stab(destination, try)
	x.trees[hostAxis].stab(source, try)
	x.trees[hostAxis].stab(destination, try)
	x.trees[sourcePortAxis].stab(numberPoint(int64(r.Source.Port())), try)
	x.trees[portAxis].stab(numberPoint(int64(r.Destination.Port())), try)
	x.trees[timeAxis].stab(numberPoint(r.Time), try)
	if tree := &x.trees[protocolAxis]; tree.ends != nil {
		tree.stab(wordPoint(usualProtocol(r.Protocol)), try)
	}
	if tree := &x.trees[serviceAxis]; tree.ends != nil {
		for service := range strings.SplitSeq(r.Service, ",") {
			tree.stab(wordPoint(service), try)
		}
	}
	if int(best) == len(x.set) {
		return -1
	}
	return int(best)
}

type entry struct {
	interval
	rule int32
}

// A segmentTree finds the intervals that hold a point. Leaf 2i is ends[i], and leaf 2i+1 what lies between it and the next.
type segmentTree struct {
	ends []point
	// nodes has the rules of each in order. The parent of node n is n/2, and the leaves are the second half.
	nodes [][]int32
}

func newSegmentTree(entries []entry) (t segmentTree) {
	for _, e := range entries {
		t.ends = append(t.ends, e.first, e.last)
	}
	slices.SortFunc(t.ends, point.compare)
	t.ends = slices.Compact(t.ends)
	leaves := 2 * len(t.ends)
	t.nodes = make([][]int32, 2*leaves)
	for _, e := range entries {
		for lo, hi := leaves+2*countBelow(t.ends, e.first), leaves+2*countBelow(t.ends, e.last)+1; lo < hi; lo, hi = (lo+1)/2, hi/2 {
			if lo%2 == 1 {
				t.nodes[lo] = append(t.nodes[lo], e.rule)
			}
			if hi%2 == 1 {
				t.nodes[hi-1] = append(t.nodes[hi-1], e.rule)
			}
		}
	}
	return t
}

func (t *segmentTree) stab(p point, visit func(rules []int32)) {
	i := countUpTo(t.ends, p) - 1
	if i < 0 {
		return
	}
	n := len(t.nodes)/2 + 2*i
	if t.ends[i] != p {
		n++
	}
	for ; n > 0; n /= 2 {
		if rules := t.nodes[n]; rules != nil {
			visit(rules)
		}
	}
}

// countBelow is written out, since a comparison by callback takes three times as long.
func countBelow(sorted []point, p point) (n int) {
	for left := len(sorted); left > 0; left /= 2 {
		q := sorted[n+left/2]
		_, below := bits.Sub64(q.low, p.low, 0)
		_, below = bits.Sub64(q.high, p.high, below)
		n += int(below) * (left - left/2)
	}
	return n
}

func countUpTo(sorted []point, p point) int {
	low, carry := bits.Add64(p.low, 1, 0)
	high, carry := bits.Add64(p.high, 0, carry)
	if carry > 0 {
		return len(sorted)
	}
	return countBelow(sorted, point{high, low})
}
