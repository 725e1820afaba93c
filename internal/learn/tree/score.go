package tree

import (
	"slices"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/table"
)

const (
	// fewRows is the size below which a block is not worth routing through prefixes.
	fewRows = 16
	// More than cachedSteps do not stay in the cache, so each tree that is fetched
	// then serves sweepBlocks blocks.
	cachedSteps = 1 << 15
	sweepBlocks = 16
)

// A block is the scratch space for scoring up to kernel.BlockRows rows.
type block struct {
	lanes   []kernel.Lane
	exits   kernel.Lane
	walkers []walker
	leaves  []float32
}

// A walker is a row on its way down a tree, to leaves[slot].
type walker struct {
	step uint32
	slot uint16
	row  uint8
}

func (e *Ensemble) newBlock() *block {
	if b, ok := e.blocks.Get().(*block); ok {
		return b
	}
	n := max(kernel.BlockRows, len(e.trees))
	return &block{lanes: make([]kernel.Lane, 2*len(e.coders)+1), walkers: make([]walker, n), leaves: make([]float32, n)}
}

// Sum writes, for each row, the sum of its leaves. They are always added in the
// order of the trees, so that a sum does not depend on the other rows.
func (e *Ensemble) Sum(rows *table.Table, sums []float64) {
	span := kernel.BlockRows
	if len(e.steps) > cachedSteps {
		span *= sweepBlocks
	}
	for lo := 0; lo < rows.Len(); lo += span {
		e.sweep(rows, lo, sums[lo:min(lo+span, rows.Len())])
	}
}

// sweep takes a few blocks through one tree after another.
func (e *Ensemble) sweep(rows *table.Table, lo int, sums []float64) {
	blocks := make([]*block, 0, sweepBlocks)
	for part := range slices.Chunk(sums, kernel.BlockRows) {
		b := e.newBlock()
		e.encode(b, rows, lo, len(part))
		lo += len(part)
		if len(part) < fewRows || !kernel.FastRoute() {
			for i := range part {
				part[i] = e.sumRow(b, uint8(i))
			}
			e.blocks.Put(b)
			continue
		}
		for i := range part {
			part[i] = e.base
		}
		blocks = append(blocks, b)
	}
	for t := 0; t < len(e.prefixes) && len(blocks) > 0; t++ {
		for k, b := range blocks {
			e.addTree(b, &e.prefixes[t], sums[k*kernel.BlockRows:min((k+1)*kernel.BlockRows, len(sums))])
		}
	}
	for _, b := range blocks {
		e.blocks.Put(b)
	}
}

// OutOfBag returns, for each training row, the mean of its leaves in the trees
// that did not draw it, or NaN if all did.
func (e *Ensemble) OutOfBag(rows *table.Table, bags []Bag, threads int) []float64 {
	means := make([]float64, rows.Len())
	parallel.Chunks(threads, len(means), kernel.BlockRows, func(_, lo, hi int) {
		b := e.newBlock()
		defer e.blocks.Put(b)
		e.encode(b, rows, lo, hi-lo)
		var votes [kernel.BlockRows]float64
		for t, bag := range bags {
			var leaves [kernel.BlockRows]float64
			e.addTree(b, &e.prefixes[t], leaves[:hi-lo])
			for i, leaf := range leaves[:hi-lo] {
				out := float64(kernel.Bit(!bag.has(lo + i)))
				means[lo+i] += out * leaf
				votes[i] += out
			}
		}
		for i, n := range votes[:hi-lo] {
			means[lo+i] /= n
		}
	})
	return means
}

// encode fills the lanes with n rows.
func (e *Ensemble) encode(b *block, rows *table.Table, lo, n int) {
	for k := range e.coders {
		c := &e.coders[k]
		cells, first, second := rows.Columns[c.feature][lo:lo+n], b.lanes[2*k][:n], b.lanes[2*k+1][:n]
		if !c.category {
			kernel.Rank(first, cells, c.cuts)
			for i, bin := range first {
				second[i] = bin - 1
			}
			continue
		}
		for i, cell := range cells {
			bin := uint8(otherBin)
			if table.IsMissing(cell) {
				bin = missingBin
			} else if level := uint(int(cell)); level < uint(len(c.bins)) {
				bin = c.bins[level]
			}
			first[i], second[i] = bin, kernel.SetMask(bin)
		}
	}
}

// sumRow takes one row down all trees at once.
func (e *Ensemble) sumRow(b *block, row uint8) float64 {
	walkers := b.walkers[:len(e.roots)]
	for t, root := range e.roots {
		walkers[t] = walker{root, uint16(t), row}
	}
	e.walk(b, walkers)
	sum := e.base
	for _, leaf := range b.leaves[:len(e.prefixes)] {
		sum += float64(leaf)
	}
	return sum
}

// addTree adds each row's leaf in one tree.
func (e *Ensemble) addTree(b *block, c *prefix, sums []float64) {
	kernel.Route(&b.exits, b.lanes, c.forks)
	exits := b.exits[:len(sums)]
	if c.whole {
		for i, exit := range exits {
			sums[i] += float64(c.values[exit])
		}
		return
	}
	var stragglers kernel.Lane
	var n uint
	for i, exit := range exits {
		sums[i] += float64(c.values[exit])
		stragglers[uint8(n)] = uint8(i)
		n += uint(c.open[exit])
	}
	walkers := b.walkers[:n]
	for k, i := range stragglers[:n] {
		walkers[k] = walker{c.onward[exits[i]], uint16(k), i}
	}
	e.walk(b, walkers)
	for k, i := range stragglers[:n] {
		sums[i] += float64(b.leaves[k])
	}
}

// walk takes all walkers a step at a time, and now and then drops those that have
// arrived. No branch depends on the data, and the loads of different walkers
// overlap. Its two loops are not inlined, so that each has the registers to itself.
func (e *Ensemble) walk(b *block, walkers []walker) {
	const stride = 3
	for len(walkers) > 0 {
		for range stride {
			descend(walkers, e.steps, e.lookup, b.lanes)
		}
		walkers = walkers[:settle(walkers, e.steps, b.leaves)]
	}
}

//go:noinline
func descend(walkers []walker, steps []step, lookup []uint8, lanes []kernel.Lane) {
	for i := range walkers {
		w := &walkers[i]
		s := &steps[w.step]
		w.step = s.left + uint32(lookup[s.sides+uint32(lanes[s.lane][w.row])])
	}
}

//go:noinline
func settle(walkers []walker, steps []step, leaves []float32) (left int) {
	for _, w := range walkers {
		s := &steps[w.step]
		walkers[left], leaves[w.slot] = w, s.value
		left += kernel.Bit(s.sides != 0)
	}
	return left
}
