package neighbour

import "math"

const (
	leafSize = 16
	// splitSample is about how many points of a node choose its split.
	splitSample = 48
	// deepest bounds the recursion on data made to split unevenly. What is left
	// there is scanned.
	deepest = 200
)

// A tree is a k-d tree whose nodes have tight boxes. Flows crowd into a few thin
// clusters, which such boxes prune far sooner than splitting planes do.
type tree struct {
	space *Space
	// points are in leaf order, and rows says where each came from.
	points points
	rows   []int32
	// nodes are in preorder, so a left child follows its parent.
	nodes []node
	boxes []span
}

type node struct {
	lo, hi int32
	// right is 0 in a leaf.
	right int32
}

// newTree takes over n points, and reorders them.
func newTree(s *Space, p points, n int) *tree {
	t := &tree{space: s, points: p, rows: make([]int32, n)}
	for i := range t.rows {
		t.rows[i] = int32(i)
	}
	t.nodes = make([]node, 0, n/4+1)
	t.grow(0, n, 0, make([]float64, 2*p.width))
	t.enclose()
	return t
}

func (t *tree) box(at int32) []span {
	return t.boxes[int(at)*t.points.width:][:t.points.width]
}

func (t *tree) grow(lo, hi, depth int, scratch []float64) {
	at := len(t.nodes)
	t.nodes = append(t.nodes, node{lo: int32(lo), hi: int32(hi)})
	if hi-lo <= leafSize || depth == deepest {
		return
	}
	middle := t.split(lo, hi, (hi-lo)/splitSample+1, scratch)
	if middle == lo || middle == hi {
		middle = (lo + hi) / 2 // the sample was all one point
	}
	t.grow(lo, middle, depth+1, scratch)
	t.nodes[at].right = int32(len(t.nodes))
	t.grow(middle, hi, depth+1, scratch)
}

// split partitions the points at the mean of the axis along which every step-th of them
// varies most, and returns where the upper part starts.
func (t *tree) split(lo, hi, step int, scratch []float64) int {
	clear(scratch)
	origin, n := t.points.at(lo), 0.0
	sums, squares := scratch[:len(origin)], scratch[len(origin):]
	for i := lo; i < hi; i += step {
		for j, x := range t.points.at(i) {
			d := x - origin[j]
			sums[j] += d
			if j >= t.space.categories {
				squares[j] += d * d
			} else if d != 0 {
				squares[j] += mismatch
			}
		}
		n++
	}
	best, most := 0, 0.0
	for j, spread := range squares {
		if j >= t.space.categories {
			spread -= sums[j] * sums[j] / n
		}
		if spread > most {
			best, most = j, spread
		}
	}
	if most == 0 {
		return lo
	}
	cut := origin[best] + sums[best]/n
	for lo < hi {
		switch a, b := t.points.at(lo), t.points.at(hi-1); {
		case a[best] <= cut:
			lo++
		case b[best] > cut:
			hi--
		default:
			for j := range a {
				a[j], b[j] = b[j], a[j]
			}
			t.rows[lo], t.rows[hi-1] = t.rows[hi-1], t.rows[lo]
		}
	}
	return lo
}

// enclose sets the boxes, from the leaves up.
func (t *tree) enclose() {
	t.boxes = make([]span, len(t.nodes)*t.points.width)
	for at := int32(len(t.nodes)) - 1; at >= 0; at-- {
		n, box := t.nodes[at], t.box(at)
		if n.right != 0 {
			left, right := t.box(at+1), t.box(n.right)
			for j := range box {
				box[j] = span{min(left[j].low, right[j].low), max(left[j].high, right[j].high)}
			}
			continue
		}
		for j := range box {
			box[j] = span{math.Inf(1), math.Inf(-1)}
		}
		for i := n.lo; i < n.hi; i++ {
			for j, x := range t.points.at(int(i)) {
				box[j] = span{min(box[j].low, x), max(box[j].high, x)}
			}
		}
	}
}
