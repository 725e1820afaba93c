package attacktype

import (
	"math"
	"math/rand/v2"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/table"
)

const (
	// The number of trees and maxDepth are part of the stored format.
	trees, maxDepth = 32, 32
	// A tree has treeRows, which the classes share equally.
	treeRows = 6000
	// A node tries so many splits, each on at most judgedRows rows of a class.
	candidates, judgedRows = 16, 128
)

// A forest has the root of each tree first, and every node before its children.
type forest []node

// A node sends a row to left+1 if its coordinate is from low to low+span, and otherwise to left.
// That one test serves numbers, categories and missing cells. A leaf is its own left, has a low
// that no row reaches, and holds its class in span.
type node struct {
	feature, left uint32
	low           int32
	span          uint32
}

func leaf(at, class uint32) node { return node{left: at, low: math.MaxInt32, span: class} }

func (n *node) side(x int32) uint32 { return uint32(kernel.Bit(uint32(x-n.low) <= n.span)) }

// vote adds each tree's class to the tally. Four trees are walked at once, so that their
// loads overlap. Most rows are clear, and stop when the first four agree.
func (f forest) vote(row []int32, tally *[MaxTypes + 1]uint8) {
	step := func(at uint32) uint32 {
		n := &f[at]
		return n.left + n.side(row[n.feature])
	}
	for root := uint32(0); root < trees; root += 4 {
		a, b, c, d := root, root+1, root+2, root+3
		for moved := true; moved; {
			before := a + b + c + d
			a, b, c, d = step(a), step(b), step(c), step(d)
			moved = a+b+c+d != before
		}
		tally[f[a].span]++
		tally[f[b].span]++
		tally[f[c].span]++
		if tally[f[d].span]++; root == 0 && tally[f[d].span] == 4 {
			return
		}
	}
}

// A grower grows trees until their leaves are pure.
type grower struct {
	*sample
	rng    *rand.Rand
	forest forest
	// weights has that of a row of each class, which is more in a rare one.
	weights []float64
}

func growForest(s *sample, rng *rand.Rand) forest {
	g := &grower{sample: s, rng: rng, forest: make(forest, trees)}
	quota := fairShare(s.members, treeRows)
	for _, members := range s.members {
		g.weights = append(g.weights, 1/math.Sqrt(float64(max(min(len(members), quota), 1))))
	}
	var rows []int
	for root := range uint32(trees) {
		rows = rows[:0]
		for _, members := range s.members {
			rows = append(rows, draw(rng, members, quota)...)
		}
		g.grow(root, 0, rows, make([]int, len(rows)))
	}
	return g.forest
}

// grow takes rows in the order of their classes, and keeps each side in that order.
func (g *grower) grow(at uint32, depth int, rows, scratch []int) {
	// runs has where each class starts, and then the end.
	runs := append(make([]int, 0, 8), 0)
	for k := 1; k <= len(rows); k++ {
		if k == len(rows) || g.classes[rows[k]] != g.classes[rows[k-1]] {
			runs = append(runs, k)
		}
	}
	masses, heaviest := make([]float64, len(runs)-1), 0
	for r := range masses {
		if masses[r] = g.weights[g.classes[rows[runs[r]]]] * float64(runs[r+1]-runs[r]); masses[r] > masses[heaviest] {
			heaviest = r
		}
	}
	g.forest[at] = leaf(at, uint32(g.classes[rows[runs[heaviest]]]))
	if len(masses) == 1 || depth == maxDepth {
		return
	}
	n, found := g.bestSplit(rows, runs, masses)
	if !found {
		return
	}
	column, left, right := g.columns[n.feature], 0, 0
	for _, i := range rows {
		side := int(n.side(column[i]))
		rows[left], scratch[right] = i, i
		left, right = left+1-side, right+side
	}
	copy(rows[left:], scratch[:right])
	n.left = uint32(len(g.forest))
	g.forest = append(g.forest, node{}, node{})
	g.forest[at] = n
	g.grow(n.left, depth+1, rows[:left], scratch)
	g.grow(n.left+1, depth+1, rows[left:], scratch)
}

// bestSplit tries cuts between random rows of different classes, and returns the best by Gini impurity.
func (g *grower) bestSplit(rows, runs []int, masses []float64) (best node, found bool) {
	most := 0.0
	for range candidates {
		r := g.rng.IntN(len(masses))
		other := (r + 1 + g.rng.IntN(len(masses)-1)) % len(masses)
		n, ok := g.cutBetween(rows[runs[r]+g.rng.IntN(runs[r+1]-runs[r])], rows[runs[other]+g.rng.IntN(runs[other+1]-runs[other])])
		if !ok {
			continue
		}
		var sums, squares [2]float64
		column := g.columns[n.feature]
		for r, mass := range masses {
			stride, right, all := 1+(runs[r+1]-runs[r])/judgedRows, uint32(0), 0
			for k := runs[r]; k < runs[r+1]; k += stride {
				right, all = right+n.side(column[rows[k]]), all+1
			}
			share := mass * float64(right) / float64(all)
			for side, w := range [2]float64{mass - share, share} {
				sums[side], squares[side] = sums[side]+w, squares[side]+float64(w*w)
			}
		}
		const tiny = 1e-12
		if purity := squares[0]/(sums[0]+tiny) + squares[1]/(sums[1]+tiny); purity > most {
			best, most, found = n, purity, true
		}
	}
	return best, found
}

// cutBetween returns a random test that parts two rows, unless they are the same.
func (g *grower) cutBetween(a, b int) (node, bool) {
	const draws = 8
	width, j := len(g.columns), 0
	for try := range draws + width {
		if j = (j + 1) % width; try < draws {
			j = g.rng.IntN(width)
		}
		x, y := g.columns[j][a], g.columns[j][b]
		low, high := min(x, y), max(x, y)
		switch {
		case x == y:
			continue
		case g.schema[j].Type == table.Category:
			return node{feature: uint32(j), low: x}, true
		case low == missing:
			return node{feature: uint32(j), low: missing}, true
		}
		cut := low + 1 + g.rng.Int32N(high-low)
		return node{feature: uint32(j), low: cut, span: uint32(-missing - cut)}, true
	}
	return node{}, false
}
