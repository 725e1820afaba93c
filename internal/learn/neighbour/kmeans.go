package neighbour

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/table"
)

const maxRounds = 300

// KMeans splits the rows of t into at most k clusters, by k-means++ and Lloyd's
// iterations until no row moves, and returns the rows of each. There are fewer if t has
// fewer distinct points or, rarely, a cluster runs empty. Weights count. A centre's
// categories are the commonest of its rows, which minimises the same distance.
func KMeans(ctx context.Context, s *Space, t *table.Table, k int, run model.Run) ([][]int, error) {
	if t.Len() == 0 || k < 1 {
		return nil, ctx.Err()
	}
	distinct, _, group := Merge(t)
	n := distinct.Len()
	c := clustering{
		tree:    newTree(s, s.points(distinct), n),
		weights: make([]float64, n), squared: slices.Repeat([]float64{math.Inf(1)}, n), assignments: make([]int32, n),
	}
	places := make([]int32, n)
	for place, row := range c.rows {
		places[row] = int32(place)
	}
	for i, g := range group {
		c.weights[places[g]] += float64(t.Weight(i))
	}
	c.seed(ctx, min(k, n), random.New(run.Seed, 'k'))
	for round := 0; round < maxRounds && ctx.Err() == nil; round++ {
		run.Report("clustering", round, maxRounds)
		moved := c.recentre()
		if !slices.Contains(moved, true) {
			break
		}
		c.assign(ctx, moved, run.Threads)
	}
	run.Report("clustering", maxRounds, maxRounds)
	clusters := make([][]int, c.k)
	for i, g := range group {
		cluster := c.assignments[places[g]]
		clusters[cluster] = append(clusters[cluster], i)
	}
	return slices.DeleteFunc(clusters, func(rows []int) bool { return rows == nil }), ctx.Err()
}

// A clustering has, for each point of its tree, a weight, the centre that owns it,
// and its squared distance from that centre.
type clustering struct {
	*tree
	weights, squared []float64
	assignments      []int32
	k                int
	centres          points
	// While seeding, each node has the largest squared of its points, and their
	// weighted sum.
	farthest, mass []float64
}

// seed is k-means++. The sums in the tree make a draw one walk from the root, and
// the maxima keep a new centre away from the nodes in which it can win no point.
func (c *clustering) seed(ctx context.Context, k int, rng *rand.Rand) {
	c.centres = newPoints(k, c.points.width)
	c.farthest, c.mass = slices.Repeat([]float64{math.Inf(1)}, len(c.nodes)), make([]float64, len(c.nodes))
	for next := rng.IntN(len(c.rows)); ; next = c.draw(rng) {
		copy(c.centres.at(c.k), c.points.at(next))
		c.claim(0, c.centres.at(c.k))
		if c.k++; c.k == k || c.mass[0] == 0 || ctx.Err() != nil {
			return
		}
	}
}

// claim gives the newest centre the points under a node that are nearest to it.
func (c *clustering) claim(at int32, centre []float64) {
	if c.space.boxSquared(centre, c.box(at), c.farthest[at]) >= c.farthest[at] {
		return
	}
	n := c.nodes[at]
	if n.right != 0 {
		c.claim(at+1, centre)
		c.claim(n.right, centre)
		c.farthest[at], c.mass[at] = max(c.farthest[at+1], c.farthest[n.right]), c.mass[at+1]+c.mass[n.right]
		return
	}
	var farthest, mass float64
	for i := n.lo; i < n.hi; i++ {
		if d := c.space.squared(centre, c.points.at(int(i)), c.squared[i]); d < c.squared[i] {
			c.squared[i], c.assignments[i] = d, int32(c.k)
		}
		farthest, mass = max(farthest, c.squared[i]), mass+c.weights[i]*c.squared[i]
	}
	c.farthest[at], c.mass[at] = farthest, mass
}

// draw picks a point with a chance in proportion to weight × squared.
func (c *clustering) draw(rng *rand.Rand) (point int) {
	at, u := int32(0), rng.Float64()*c.mass[0]
	for right := c.nodes[at].right; right != 0; right = c.nodes[at].right {
		if at++; u >= c.mass[at] && c.mass[right] > 0 {
			at, u = right, u-c.mass[at]
		}
	}
	for i := c.nodes[at].lo; i < c.nodes[at].hi && u >= 0; i++ {
		if c.squared[i] > 0 {
			point, u = int(i), u-c.weights[i]*c.squared[i]
		}
	}
	return point
}

// recentre puts each centre in the middle of its points, and says which moved.
func (c *clustering) recentre() (moved []bool) {
	moved = make([]bool, c.k)
	members := chain(c.k, len(c.assignments), func(i int) int32 { return c.assignments[i] })
	middle, categories := make([]float64, c.points.width), c.space.categories
	var votes Vote
	for cluster, first := range members.first {
		if first < 0 {
			continue
		}
		clear(middle)
		total := 0.0
		for i := first; i >= 0; i = members.next[i] {
			total += c.weights[i]
			for j, x := range c.points.at(int(i)) {
				middle[j] += c.weights[i] * x
			}
		}
		for j := range middle {
			middle[j] /= total
		}
		for j := range categories {
			for i := first; i >= 0; i = members.next[i] {
				votes.Add(float32(c.points.at(int(i))[j]), c.weights[i])
			}
			middle[j] = float64(votes.Winner())
		}
		moved[cluster] = !slices.Equal(middle, c.centres.at(cluster))
		copy(c.centres.at(cluster), middle)
	}
	return moved
}

// assign gives each point to its nearest centre. Unless its own centre has moved
// away, only a centre that moved can be nearer, and after a few iterations those are few.
func (c *clustering) assign(ctx context.Context, moved []bool, threads int) {
	all, movers := c.indexCentres(nil), c.indexCentres(moved)
	parallel.Chunks(threads, len(c.assignments), 1024, func(_, lo, hi int) {
		move := func(i int, found []Neighbour) {
			if len(found) > 0 && found[0].Squared < c.squared[i] {
				c.assignments[i], c.squared[i] = int32(found[0].Row), found[0].Squared
			}
		}
		all, movers := all.NewBatch(1, move), movers.NewBatch(1, move)
		for i := lo; i < hi && ctx.Err() == nil; i++ {
			point, candidates := c.points.at(i), movers
			if cluster := int(c.assignments[i]); moved[cluster] {
				before := c.squared[i]
				if c.squared[i] = c.space.Squared(point, c.centres.at(cluster)); c.squared[i] > before {
					candidates = all
				}
			}
			candidates.queryWithin(i, point, c.squared[i])
		}
		all.Finish()
		movers.Finish()
	})
}

// indexCentres indexes the chosen centres, or all for nil, under their own numbers.
func (c *clustering) indexCentres(chosen []bool) *Index {
	var numbers []int32
	p := points{width: c.points.width}
	for cluster := range c.k {
		if chosen == nil || chosen[cluster] {
			numbers, p.data = append(numbers, int32(cluster)), append(p.data, c.centres.at(cluster)...)
		}
	}
	t := newTree(c.space, p, len(numbers))
	for place, row := range t.rows {
		t.rows[place] = numbers[row]
	}
	return newIndex(t, nil)
}
