package nn

import (
	"math"
	"slices"
	"sync"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/table"
)

// Frozen is a network in the form that scores. It is safe for concurrent use.
type Frozen struct {
	encoder *Encoder
	width   int
	lookup  lookup
	blocks  []frozenBlock
	output  []float32
	scratch sync.Pool
}

// A frozenBlock has batch norm folded into the scale and shift that the
// activation applies as it reads, which costs no more than adding a bias.
type frozenBlock struct {
	weights      kernel.Matrix
	scale, shift []float32
}

// scratch is the space for one chunk of rows.
type scratch struct {
	cells  Cells
	a, b   kernel.Matrix
	logits [chunk]float32
}

func newScratch(slots, width int) *scratch {
	return &scratch{cells: newCells(chunk, slots), a: kernel.NewMatrix(chunk, width), b: kernel.NewMatrix(chunk, width)}
}

// Freeze returns the network as it stands, ready to score.
func (n *Network) Freeze() *Frozen { return n.freeze(0, len(n.Blocks)) }

// freeze prepares only blocks from up to to.
func (n *Network) freeze(from, to int) *Frozen {
	f := &Frozen{encoder: n.Encoder, width: n.Width, blocks: make([]frozenBlock, to), output: slices.Clone(n.Output)}
	f.scratch.New = func() any { return newScratch(len(f.encoder.Features), f.width) }
	for i := from; i < to; i++ {
		b, frozen := n.Blocks[i], &f.blocks[i]
		if i == 0 {
			f.lookup = newLookup(n, 1)
		} else {
			frozen.weights = kernel.NewMatrix(n.Width, n.Width)
			kernel.Copy(frozen.weights, kernel.Dense(b.Weights, n.Width))
		}
		frozen.scale, frozen.shift = make([]float32, n.Width), make([]float32, n.Width)
		for j, gain := range b.Gain {
			frozen.scale[j] = gain * inverseDeviation(b.Variance[j])
			frozen.shift[j] = b.Bias[j] - frozen.scale[j]*b.Mean[j]
		}
	}
	return f
}

// Score writes each row's chance of being an attack, on one core.
func (f *Frozen) Score(t *table.Table, scores []float64) {
	f.forward(t, func(s *scratch, h kernel.Matrix, lo int) { f.classify(s, h, scores[lo:lo+h.Rows]) })
}

// Dimensions returns the number of values that Embed gives for a row.
func (f *Frozen) Dimensions() int { return f.width }

// Embed writes the last block's output for each row into columns, on one core.
func (f *Frozen) Embed(t *table.Table, columns [][]float32) {
	f.forward(t, func(_ *scratch, h kernel.Matrix, lo int) {
		for j, column := range columns[:f.width] {
			for i := range h.Rows {
				// Huge weights overflow, and a table holds no infinities.
				if column[lo+i] = h.Data[i*h.Stride+j]; column[lo+i]*0 != 0 {
					column[lo+i] = 0
				}
			}
		}
	})
}

// forward calls each with the last block's output for every chunk, which starts at row lo.
func (f *Frozen) forward(t *table.Table, each func(s *scratch, h kernel.Matrix, lo int)) {
	s := f.scratch.Get().(*scratch)
	defer f.scratch.Put(s)
	for i := range chunks(t.Len()) {
		lo, hi := chunkRange(i, t.Len())
		cells := s.cells.slice(0, hi-lo)
		f.encoder.encodeRange(cells, t, lo)
		each(s, f.embed(s, cells), lo)
	}
}

// embed returns the last block's output for a chunk of rows. It lies in s.
func (f *Frozen) embed(s *scratch, cells Cells) kernel.Matrix {
	h := s.a.Slice(0, cells.Len())
	f.lookup.read(h, cells)
	activation(0).Apply(h, h, f.blocks[0].scale, f.blocks[0].shift)
	return f.resume(s, h, 1)
}

// resume is embed from a later block on, given that block's input.
func (f *Frozen) resume(s *scratch, h kernel.Matrix, from int) kernel.Matrix {
	for i := from; i < len(f.blocks); i++ {
		b, x := &f.blocks[i], s.b.Slice(0, h.Rows)
		kernel.Mul(x, h, b.weights, kernel.Overwrite)
		h = s.a.Slice(0, h.Rows)
		activation(i).Apply(h, x, b.scale, b.shift)
	}
	return h
}

func (f *Frozen) classify(s *scratch, h kernel.Matrix, scores []float64) {
	kernel.RowDots(s.logits[:], h, kernel.Repeat(f.output[:f.width], h.Rows))
	for i := range scores {
		scores[i] = sigmoid(s.logits[i] + f.output[f.width])
	}
}

// sigmoid returns a number from 0 to 1 even if huge weights have overflowed.
func sigmoid(logit float32) float64 {
	return clamp(1/(1+math.Exp(-float64(logit))), 0, 1)
}
