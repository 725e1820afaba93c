// Package tree grows and scores the decision trees of boosting and of forests.
//
// Each feature is cut into at most 256 bins, and rows that agree in every bin are
// merged. A split is found from a histogram of two sums G and H, by the gain in
// G²/(H+λ). With gradients and Hessians that is XGBoost's criterion; with attack
// weight, total weight and λ = 0 it is Gini impurity. All terms are rounded so
// that their sums are exact, which makes a tree independent of the order of
// addition, and so of the number of threads.
package tree

import "github.com/swapcon/swapcon/internal/base/kernel"

// The limits of the engine.
const (
	MaxBins  = 256
	MaxTrees = 10_000
)

// A tree has its root first, and every node before its children.
type tree struct {
	nodes []node
	sets  []kernel.ByteSet
}

type node struct {
	// left is the first of two neighbouring children, or zero in a leaf.
	left    uint32
	feature uint16
	// test is, for a category, the index of the set of bins that go right. For a
	// number it is the last bin that goes left, plus missingRight if that applies.
	test uint32
	// value is what the node would predict as a leaf, and share is its part of
	// the root's H.
	value, share float32
}

const missingRight = 1 << 8

// fork gives a node two children, and returns the first.
func (t *tree) fork(at uint32, s *split) uint32 {
	n := &t.nodes[at]
	n.left, n.feature, n.test = uint32(len(t.nodes)), uint16(s.feature), s.test
	if s.category {
		n.test = uint32(len(t.sets))
		t.sets = append(t.sets, s.set)
	}
	t.nodes = append(t.nodes, node{}, node{})
	return uint32(len(t.nodes) - 2)
}
