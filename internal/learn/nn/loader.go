package nn

import (
	"context"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/table"
)

// A fixedPart runs rows through the blocks that a stage leaves as they are.
type fixedPart struct {
	*stage
	table   *table.Table
	blocks  int
	frozen  *Frozen
	scratch []*scratch // for each worker
}

func newFixedPart(s *stage, t *table.Table, blocks int) *fixedPart {
	f := &fixedPart{stage: s, table: t, blocks: blocks, frozen: s.net.freeze(0, blocks)}
	for range s.team.Size() {
		f.scratch = append(f.scratch, newScratch(len(t.Columns), s.net.Width))
	}
	return f
}

// encode returns the cells of a chunk of rows, in the worker's scratch space.
func (f *fixedPart) encode(worker int, rows []int) Cells {
	cells := f.scratch[worker].cells.slice(0, len(rows))
	f.net.Encoder.encodeRows(cells, f.table, rows)
	return cells
}

// precompute returns the fixed blocks' output for the rows, to be used in every
// epoch. It has no rows if nothing is fixed or it would take too much memory.
func (f *fixedPart) precompute(ctx context.Context, rows []int) kernel.Matrix {
	const maxFloats = 1 << 24
	if f.blocks == 0 || len(rows) > maxFloats/f.net.Width {
		return kernel.Matrix{}
	}
	outputs := kernel.Dense(make([]float32, len(rows)*f.net.Width), f.net.Width)
	f.team.For(chunks(len(rows)), func(worker, i int) {
		if lo, hi := chunkRange(i, len(rows)); ctx.Err() == nil {
			kernel.Copy(outputs.Slice(lo, hi), f.frozen.embed(f.scratch[worker], f.encode(worker, rows[lo:hi])))
		}
	})
	return outputs
}

// A loader supplies the blocks after the fixed ones with batches.
type loader struct {
	*fixedPart
	training Training
	// sampler draws indices into training.Rows.
	sampler *sampler
	steps   int
	// cells are the batch as the network sees it, and plain as it was before any
	// augmentation.
	plain, cells Cells
	// input is the fixed blocks' output for the batch, and cached is that for all rows.
	input, cached kernel.Matrix

	loadCached, encode, prepare loop
}

func newLoader(f *fixedPart, t Training) *loader {
	order := make([]int, len(t.Rows))
	for i := range order {
		order[i] = i
	}
	d := &loader{fixedPart: f, training: t, sampler: newSampler(order, t.Batch, t.Run.Seed)}
	size := len(d.sampler.batch)
	d.plain, d.input = newCells(size, len(t.Table.Columns)), kernel.NewMatrix(size, f.net.Width)
	d.cells = d.plain
	if t.Augment != nil {
		d.cells = newCells(size, d.plain.Slots)
	}
	n := chunks(size)
	d.loadCached, d.encode, d.prepare = loop{f.team, n, d.loadCachedChunk}, loop{f.team, n, d.encodeChunk}, loop{f.team, n, d.prepareChunk}
	return d
}

func (d *loader) next() {
	d.steps++
	d.sampler.next()
	if d.cached.Rows > 0 {
		d.loadCached.run()
		return
	}
	d.encode.run()
	d.prepare.run()
}

func (d *loader) loadCachedChunk(_, i int) {
	lo, hi := chunkRange(i, d.input.Rows)
	for row := lo; row < hi; row++ {
		copy(d.input.Row(row), d.cached.Row(d.sampler.batch[row]))
	}
}

func (d *loader) encodeChunk(_, i int) {
	var rows [chunk]int
	lo, hi := chunkRange(i, d.input.Rows)
	for k, index := range d.sampler.batch[lo:hi] {
		rows[k] = d.training.Rows[index]
	}
	d.net.Encoder.encodeRows(d.plain.slice(lo, hi), d.table, rows[:hi-lo])
}

func (d *loader) prepareChunk(worker, i int) {
	if d.training.Augment != nil {
		d.training.views(d.cells, d.plain, i, d.steps)
	}
	if lo, hi := chunkRange(i, d.input.Rows); d.blocks > 0 {
		kernel.Copy(d.input.Slice(lo, hi), d.frozen.embed(d.scratch[worker], d.cells.slice(lo, hi)))
	}
}
