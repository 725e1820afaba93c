package nn

import (
	"math/bits"
	"math/rand/v2"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/table"
)

// An Augment writes to view a random variant of row i of a batch. It draws all
// its randomness from key, and may be called for several rows at once.
type Augment func(view []kernel.Cell, batch Cells, i int, key uint64)

// Swap is the Augment that puts a row's features into random slots. With LE, it
// is for pretraining only.
func (e *Encoder) Swap(view []kernel.Cell, batch Cells, i int, key uint64) {
	var source rand.PCG
	source.Seed(key, ^key)
	first := uint32(e.totalRows())
	for j, cell := range batch.Row(i) {
		if cell.Row == first {
			cell.Row += uint32(2 * j)
		}
		k, _ := bits.Mul64(source.Uint64(), uint64(j+1))
		view[j] = view[k]
		view[k] = cell
	}
	if e.Embedding != LE {
		return
	}
	// A slot lists the features' pairs starting from its own, and wrapping round.
	for slot, cell := range view {
		if cell.Row >= first {
			feature := int(cell.Row-first) / 2
			view[slot].Row = first + uint32(2*((feature-slot+len(view))%len(view)))
		}
	}
}

// Corrupt returns the Augment that replaces each cell, with the given chance, by
// that of a random row of the batch.
func Corrupt(chance float64) Augment {
	limit := uint32(chance * (1 << 32))
	return func(view []kernel.Cell, batch Cells, i int, key uint64) {
		var source rand.PCG
		source.Seed(key, ^key)
		rows := uint64(batch.Len())
		for j := range view {
			// A branch on the draw could not be predicted.
			draw := source.Uint64()
			donor := i + (int(draw>>32*rows>>32)-i)*kernel.Bit(uint32(draw) < limit)
			view[j] = batch.Data[donor*batch.Slots+j]
		}
	}
}

// Swapped returns the Augment that applies a and then Swap.
func (e *Encoder) Swapped(a Augment) Augment {
	return func(view []kernel.Cell, batch Cells, i int, key uint64) {
		a(view, batch, i, key)
		// Swap reads each cell before it writes there, so it works in place.
		e.Swap(view, Cells{view, len(view)}, 0, random.Key(key))
	}
}

// A Partner returns the row of the table whose view is paired with the given row. It
// draws all its randomness from key, and may be called for several rows at once.
type Partner func(row int, key uint64) int

// SameConversation returns the Partner that draws another of the given rows from the
// same conversation. A row that has no such other is its own partner. The result is nil
// if that holds for all.
func SameConversation(t *table.Table, rows []int) Partner {
	members, shared := map[uint64][]int32{}, false
	for _, row := range rows {
		if id := t.Conversation(row); id != 0 {
			members[id] = append(members[id], int32(row))
			shared = shared || len(members[id]) > 1
		}
	}
	if !shared {
		return nil
	}
	return func(row int, key uint64) int {
		group := members[t.Conversation(row)]
		if len(group) < 2 {
			return row
		}
		last := len(group) - 1
		if other := int(group[key%uint64(last)]); other != row {
			return other
		}
		return int(group[last])
	}
}
