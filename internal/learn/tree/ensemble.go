package tree

import (
	"slices"
	"sync"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/table"
)

// An Ensemble is a sum of trees, laid out for scoring. It is safe for concurrent
// use.
//
// Each feature of a row becomes a byte, and has two lanes. A number's second lane
// is the first less one, which wraps a missing cell round to the top, so that one
// comparison serves both ways of sending it.
type Ensemble struct {
	binnings []binning
	trees    []tree
	base     float64

	coders []coder
	// steps are the nodes of all trees, and lookup has the sides of their tests.
	steps    []step
	lookup   []uint8
	prefixes []prefix
	roots    []uint32
	blocks   sync.Pool
}

// A coder turns the cells of a feature into bytes.
type coder struct {
	feature  int
	category bool
	// cuts are those that the trees use.
	cuts []float32
	// bins has the bin of each level.
	bins []uint8
}

// A step leads to left + lookup[sides + the row's byte in lane]. In a leaf,
// sides is zero and left is the leaf itself.
type step struct {
	left, sides, lane uint32
	value             float32
}

// A prefix is the top of a tree: the splits that so many rows reach that it is cheaper
// to test all rows of a block. Its exits are numbered from left to right,
// and a row is always at the first exit below the node that it has reached.
type prefix struct {
	root  uint32
	forks []kernel.Fork
	// For each exit: the step there, its value if that is a leaf, and 1 if it is not.
	onward []uint32
	values [maxForks + 1]float32
	open   [maxForks + 1]uint8
	whole  bool
}

const (
	// A tree of up to wholePrefix nodes is all prefix. In a larger one, a split needs
	// a share of prefixShare, and there are at most maxForks.
	wholePrefix = 255
	prefixShare = 1.0 / 200
	maxForks    = 255
)

// A layout says where a feature's bytes are, and which byte each cut has become.
type layout struct {
	used bool
	lane uint32
	rank [MaxBins]uint8
}

func newEnsemble(schema table.Schema, binnings []binning, trees []tree, base float64) *Ensemble {
	e := &Ensemble{binnings: binnings, trees: trees, base: base, lookup: slices.Clone(ramp), prefixes: make([]prefix, len(trees))}
	layouts, nodes := e.layOut(schema), 0
	for _, t := range trees {
		nodes += len(t.nodes)
	}
	e.steps = make([]step, 0, nodes)
	sidesOf := map[featureSet]uint32{}
	for i := range trees {
		t, c := &trees[i], &e.prefixes[i]
		c.root, c.whole = uint32(len(e.steps)), true
		e.roots = append(e.roots, c.root)
		for _, n := range t.nodes {
			e.steps = append(e.steps, e.newStep(t, n, c.root, layouts, sidesOf))
		}
		e.extend(c, t, 0, t.leastShare())
	}
	return e
}

// layOut makes a coder for each feature that some tree tests.
func (e *Ensemble) layOut(schema table.Schema) []layout {
	layouts := make([]layout, len(schema))
	for _, t := range e.trees {
		for _, n := range t.nodes {
			if n.left != 0 {
				layouts[n.feature].used, layouts[n.feature].rank[uint8(n.test)] = true, 1
			}
		}
	}
	for j, b := range e.binnings {
		l, c := &layouts[j], coder{feature: j, category: b.category}
		if !l.used {
			continue
		}
		for bin, cut := range b.cuts {
			if bin == missingBin || l.rank[bin] != 0 {
				l.rank[bin], c.cuts = uint8(len(c.cuts)), append(c.cuts, cut)
			}
		}
		c.bins = slices.Repeat([]uint8{otherBin}, len(schema[j].Levels))
		for k, level := range b.levels {
			c.bins[level] = uint8(otherBin + 1 + k)
		}
		l.lane, e.coders = uint32(2*len(e.coders)), append(e.coders, c)
	}
	return layouts
}

// newStep returns the step that comes next in e.steps.
func (e *Ensemble) newStep(t *tree, n node, root uint32, layouts []layout, sidesOf map[featureSet]uint32) step {
	if n.left == 0 {
		return step{left: uint32(len(e.steps)), value: n.value}
	}
	l := &layouts[n.feature]
	s := step{left: root + n.left, lane: l.lane}
	if !e.binnings[n.feature].category {
		wrapped := n.test / missingRight
		s.lane, s.sides = s.lane+wrapped, 255-uint32(l.rank[uint8(n.test)])+wrapped
		return s
	}
	key := featureSet{n.feature, t.sets[n.test]}
	if s.sides = sidesOf[key]; s.sides == 0 {
		s.sides = uint32(len(e.lookup))
		sidesOf[key] = s.sides
		for bin := range e.binnings[n.feature].size() {
			e.lookup = append(e.lookup, uint8(kernel.Bit(key.set.Has(uint8(bin)))))
		}
	}
	return s
}

type featureSet struct {
	feature uint16
	set     kernel.ByteSet
}

// leastShare returns the share that a split needs to be in the prefix.
func (t *tree) leastShare() float32 {
	if len(t.nodes) <= wholePrefix {
		return 0
	}
	shares := []float32{prefixShare}
	for _, n := range t.nodes {
		if n.left != 0 && n.share > prefixShare {
			shares = append(shares, n.share)
		}
	}
	slices.Sort(shares)
	return shares[max(0, len(shares)-maxForks)]
}

// extend adds a node to a prefix, as a fork with all below it or as an exit.
func (e *Ensemble) extend(c *prefix, t *tree, at uint32, least float32) {
	n, s, exit := t.nodes[at], e.steps[c.root+at], len(c.onward)
	if n.left == 0 || len(c.forks) == maxForks || n.share < least {
		c.onward, c.values[exit] = append(c.onward, c.root+at), s.value
		if n.left != 0 {
			c.open[exit], c.whole = 1, false
		}
		return
	}
	fork, k := kernel.Fork{Lane: s.lane, From: uint8(exit)}, len(c.forks)
	if e.binnings[n.feature].category {
		fork.Set = t.sets[n.test]
	} else {
		fork.Least = uint8(MaxBins - s.sides)
	}
	c.forks = append(c.forks, fork)
	e.extend(c, t, n.left, least)
	c.forks[k].To = uint8(len(c.onward))
	e.extend(c, t, n.left+1, least)
}

// Len returns the number of trees.
func (e *Ensemble) Len() int { return len(e.trees) }

// HoldsShares reports whether the sums start at zero, and each tree adds 0 to 1.
func (e *Ensemble) HoldsShares() bool {
	return e.base == 0 && !slices.ContainsFunc(e.steps, func(s step) bool { return s.value < 0 || s.value > 1 })
}
