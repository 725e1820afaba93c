package neighbour

import (
	"math"
	"slices"

	"github.com/swapcon/swapcon/internal/base/kernel"
)

const (
	// A point costs about treeCost times as much in the tree as in a scan.
	treeCost = 16
	// leastBudget lets a search reach a few leaves, which give a scan its first limit.
	leastBudget = 96
	// Every so many queries get the full budget, even if the last ones overran it.
	probeEvery = 32
	// A scan takes scanQueries through tiles of tilePoints.
	scanQueries, tilePoints = 64, 256
	// A point with a greater squared length could overflow float32.
	longest = 1e30
)

// A Batch answers many queries, on one core and in no set order.
//
// In many dimensions a k-d tree prunes little. A search that runs over its budget is therefore
// deferred, and joins others in a brute-force scan: a matrix product bounds each distance from
// below, and only the points that might be near enough are measured. The answers are the same.
type Batch struct {
	index  *Index
	k      int
	answer func(id int, found []Neighbour)

	queried, budget int
	found           []Neighbour
	waiting         []query
	// queries and bounds are a scan's left factor and its product.
	queries, bounds kernel.Matrix
}

// A query is a search that waits for a scan.
type query struct {
	search
	id int
	// norm is the squared length of the point's numbers, less the allowance for rounding.
	norm float64
}

// NewBatch returns a Batch that answers each query with the fewest nearest rows
// whose counts reach k, which is at least one, or all if there are too few. The
// nearest comes first, and of equals the earlier row. The list is valid only during the call.
func (x *Index) NewBatch(k int, answer func(id int, found []Neighbour)) *Batch {
	return &Batch{index: x, k: k, answer: answer}
}

// Query asks for the neighbours of a point of the index's Space. The answer comes by the end of
// Finish. The point is not retained.
func (b *Batch) Query(id int, point []float64) { b.queryWithin(id, point, math.Inf(1)) }

// queryWithin is Query among the rows whose squared distance is at most limit.
func (b *Batch) queryWithin(id int, point []float64, limit float64) {
	full := len(b.index.rows)/treeCost + 2*leastBudget
	if b.queried%probeEvery == 0 {
		b.budget = full
	}
	b.queried++
	s := search{Index: b.index, point: point, lacking: b.k, limit: limit, found: b.found[:0], budget: b.budget}
	s.visit(0)
	if s.budget < 0 {
		s.lacking, s.found, s.budget = b.k, s.found[:0], math.MaxInt
		if norm := s.space.lowNorm(point); norm < longest && s.tiles() != nil {
			b.found, b.budget = s.found, max(b.budget/2, leastBudget)
			s.point, s.found = slices.Clone(point), nil
			if b.waiting = append(b.waiting, query{s, id, norm}); len(b.waiting) == scanQueries {
				b.Finish()
			}
			return
		}
		s.visit(0)
	}
	b.found, b.budget = s.found, full
	b.answer(id, s.found)
}

// Finish answers the queries that wait.
func (b *Batch) Finish() {
	if len(b.waiting) == 0 {
		return
	}
	categories := b.index.space.categories
	if b.queries.Rows < len(b.waiting) {
		b.queries = kernel.NewMatrix(len(b.waiting), b.index.points.width-categories+1)
		b.bounds = kernel.NewMatrix(len(b.waiting), tilePoints)
	}
	queries, bounds := b.queries.Slice(0, len(b.waiting)), b.bounds.Slice(0, len(b.waiting))
	for i := range b.waiting {
		row := queries.Row(i)
		for j, x := range b.waiting[i].point[categories:] {
			row[j] = float32(x)
		}
		row[len(row)-1] = 1
	}
	for _, t := range b.index.tiles() {
		bounds.Cols = t.numbers.Cols
		kernel.Mul(bounds, queries, t.numbers, kernel.Overwrite)
		for i := range b.waiting {
			b.waiting[i].scan(&t, bounds.Row(i))
		}
	}
	for i := range b.waiting {
		b.answer(b.waiting[i].id, b.waiting[i].found)
	}
	b.waiting = b.waiting[:0]
}

// scan measures the points of a tile that their bounds do not rule out.
func (q *query) scan(t *tile, bounds []float32) {
	penalty := float32(mismatch * q.space.shrink())
	for j, level := range q.point[:q.space.categories] {
		kernel.AddUnequal(bounds, t.levels.Row(j), float32(level), penalty)
	}
	if float64(kernel.Least(bounds))+q.norm > q.limit {
		return
	}
	for i, bound := range bounds {
		if float64(bound)+q.norm <= q.limit {
			q.try(t.first + i)
		}
	}
}

// A tile has a column for each of some points, from the place first on.
type tile struct {
	first int
	// numbers holds -2x, and then |x|² as lowNorm gives it.
	numbers, levels kernel.Matrix
}

// tile returns nil if some point is too long.
func (t *tree) tile() (tiles []tile) {
	categories := t.space.categories
	for first := 0; first < len(t.rows); first += tilePoints {
		n, numbers := min(tilePoints, len(t.rows)-first), t.points.width-categories
		next := tile{first, kernel.NewMatrix(numbers+1, n), kernel.NewMatrix(categories, n)}
		for i := range n {
			point := t.points.at(first + i)
			norm := t.space.lowNorm(point)
			if !(norm < longest) {
				return nil
			}
			for j, level := range point[:categories] {
				next.levels.Row(j)[i] = float32(level)
			}
			for j, x := range point[categories:] {
				next.numbers.Row(j)[i] = float32(-2 * x)
			}
			next.numbers.Row(numbers)[i] = float32(norm)
		}
		tiles = append(tiles, next)
	}
	return tiles
}

// shrink is the factor that keeps |a|² + |b|² - 2a·b, summed in float32, below the
// true distance. Each term adds an error of at most 2⁻²³ (|a|² + |b|²).
func (s *Space) shrink() float64 { return 1 - float64(len(s.axes)+8)/(1<<22) }

// lowNorm returns a little less than the squared length of a point's numbers.
func (s *Space) lowNorm(point []float64) (norm float64) {
	const underflow = 1e-30
	for _, x := range point[s.categories:] {
		norm += x * x
	}
	return norm*s.shrink() - underflow
}
