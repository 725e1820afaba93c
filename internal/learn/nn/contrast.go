package nn

import (
	"math"
	"math/bits"
	"slices"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/internal/base/parallel"
)

const (
	// tile is the side of a square of similarities. It suits Mul's 6×16 registers.
	tile = 96
	// strip is the number of rows whose gradient is one piece of work.
	strip = tile / 2
)

// A contrastiveLoss computes the gradient of the contrastive loss, for a batch of n rows
// whose second half are the partners of the first. With z the outputs scaled to
// length one, e[i][j] = exp(z[i]·z[j] / τ) and s[i] = Σ e[i][j] over j ≠ i:
//
//	loss      = Σ (log s[i] - z[i]·z[partner] / τ) / n
//	∂loss/∂z[i] = (Σ e[i][j] * (1/s[i] + 1/s[j]) * z[j] - 2 z[partner]) / nτ
//
// Only the tiles of e on and above the diagonal are computed. Flows repeat, so
// equal rows of the batch also share one row of e, which counts for them all.
type contrastiveLoss struct {
	team             *parallel.Team
	output, gradient kernel.Matrix
	scale, shift     float32
	distinct

	// These have a row or an element for each distinct row, and then zeros up to
	// a whole number of Mul's panels.
	padded         int
	z, counted     kernel.Matrix // z, and z times its count
	weightedSum    kernel.Matrix // the sum over j above
	inverseLengths []float32
	inverseSums    []float32

	transposed []kernel.Matrix // z, for each tile's rows
	squares    []square        // column by column, so a smaller batch is a prefix
	sums       kernel.Matrix   // the part of s that each column of tiles adds
	scratch    []lossScratch
	zeros      [tile]float32

	normalise, compare, accumulate, finish func(worker, i int)
}

type square struct {
	kernel.Matrix
	row, column int
}

type lossScratch struct {
	square, rows kernel.Matrix
	u, v         [tile]float32
}

func newContrastiveLoss(team *parallel.Team, k *stack, temperature float64) *contrastiveLoss {
	// Cosines are at most 1, so a constant shift, which cancels, prevents overflow.
	const highestExponent = 70
	tiles, width := (k.output.Rows+tile-1)/tile, k.output.Cols
	rows := tiles * tile
	c := &contrastiveLoss{
		team: team, output: k.output, gradient: k.gradient,
		scale: float32(1 / temperature), shift: float32(min(0, highestExponent-1/temperature)),
		distinct: newDistinct(k.output.Rows, rows),
		z:        kernel.NewMatrix(rows, width), counted: kernel.NewMatrix(rows, width), weightedSum: kernel.NewMatrix(rows, width),
		inverseLengths: make([]float32, rows), inverseSums: make([]float32, rows),
		sums: kernel.NewMatrix(tiles, rows), scratch: make([]lossScratch, team.Size()),
	}
	for column := range tiles {
		c.transposed = append(c.transposed, kernel.NewMatrix(width, tile))
		for row := range column + 1 {
			c.squares = append(c.squares, square{kernel.NewMatrix(tile, tile), row, column})
		}
	}
	for i := range c.scratch {
		c.scratch[i] = lossScratch{square: kernel.NewMatrix(tile, tile), rows: kernel.NewMatrix(chunk, width)}
	}
	c.normalise, c.compare, c.accumulate, c.finish = c.normaliseTile, c.compareSquare, c.accumulateStrip, c.finishChunk
	return c
}

// differentiate writes the gradient for the outputs of the given cells.
func (c *contrastiveLoss) differentiate(cells Cells) {
	c.find(cells)
	c.padded = (len(c.firsts) + 15) &^ 15
	tiles := (c.padded + tile - 1) / tile
	c.team.For(tiles, c.normalise)
	c.team.For(tiles*(tiles+1)/2, c.compare)

	sums, self := sumRows(c.sums.Slice(0, tiles).Columns(0, c.padded)), float32(math.Exp(float64(c.scale+c.shift)))
	clear(c.inverseSums)
	for i, count := range c.counts[:len(c.firsts)] {
		if c.inverseLengths[i] > 0 {
			sums[i] += (count - 1) * self
		} else {
			sums[i] += (count - 1) * float32(math.Exp(float64(c.shift)))
		}
		c.inverseSums[i] = 1 / sums[i]
	}
	c.team.For((c.padded+strip-1)/strip, c.accumulate)
	c.team.For(chunks(c.output.Rows), c.finish)
}

func (c *contrastiveLoss) tileRange(i int) (lo, hi int) { return i * tile, min((i+1)*tile, c.padded) }

func (c *contrastiveLoss) normaliseTile(_, i int) {
	const shortest = 1e-6 // An output shorter than this has no direction.
	lo, hi := c.tileRange(i)
	for row := lo; row < hi; row++ {
		if row < len(c.firsts) {
			copy(c.z.Row(row), c.output.Row(c.firsts[row]))
		} else {
			clear(c.z.Row(row))
		}
	}
	z, inverses := c.z.Slice(lo, hi), c.inverseLengths[lo:hi]
	kernel.RowDots(inverses, z, z)
	for row, squared := range inverses {
		inverses[row] = 0
		if squared > shortest*shortest {
			inverses[row] = 1 / float32(math.Sqrt(float64(squared)))
		}
	}
	kernel.MixRows(z, z, z, inverses, c.zeros[:])
	kernel.MixRows(c.counted.Slice(lo, hi), z, z, c.counts[lo:], c.zeros[:])
	kernel.Transpose(c.transposed[i].Columns(0, hi-lo), z)
}

func (c *contrastiveLoss) compareSquare(worker, i int) {
	const never = -1e6 // a cosine whose exponential vanishes at any temperature
	s := c.squares[i]
	top, bottom := c.tileRange(s.row)
	left, right := c.tileRange(s.column)
	e := s.Slice(0, bottom-top).Columns(0, right-left)
	kernel.Mul(e, c.z.Slice(top, bottom), c.transposed[s.column].Columns(0, e.Cols), kernel.Overwrite)
	columnSums := c.sums.Row(s.row)[left:right]
	if s.row == s.column {
		for j := range e.Rows {
			e.Row(j)[j] = never
		}
		columnSums = c.scratch[worker].u[:] // They repeat the row sums.
	}
	kernel.ExpSums(e, c.scale, c.shift, c.counts[top:], c.counts[left:], c.sums.Row(s.column)[top:bottom], columnSums)
}

// accumulateStrip leaves out what a row's copies add to its weightedSum. That lies along z,
// and a change along z does not change a cosine.
func (c *contrastiveLoss) accumulateStrip(worker, i int) {
	lo, hi := i*strip, min((i+1)*strip, c.padded)
	own, within, weights := lo/tile, lo%tile, c.scratch[worker].square
	mode := kernel.Overwrite
	for other := 0; other*tile < c.padded; other++ {
		from, to := c.tileRange(other)
		var e kernel.Matrix
		u, v := c.inverseSums[lo:], c.inverseSums[from:]
		if other >= own {
			e = c.squares[other*(other+1)/2+own].Slice(within, within+hi-lo).Columns(0, to-from)
		} else {
			e = c.squares[own*(own+1)/2+other].Slice(0, to-from).Columns(within, within+hi-lo)
			u, v, mode = v, u, mode|kernel.TransposeA
		}
		w := weights.Slice(0, e.Rows).Columns(0, e.Cols)
		kernel.ScaleByOuterSum(w, e, u, v)
		kernel.Mul(c.weightedSum.Slice(lo, hi), w, c.counted.Slice(from, to), mode)
		mode = kernel.Accumulate
	}
}

// finishChunk adds the partners' term, and goes back through the scaling to
// length one: the gradient g of z gives (g - (g·z) z) / length.
func (c *contrastiveLoss) finishChunk(worker, i int) {
	n, s := c.output.Rows, &c.scratch[worker]
	lo, hi := chunkRange(i, n)
	g, z := c.gradient.Slice(lo, hi), s.rows.Slice(0, hi-lo)
	for row := range g.Rows {
		own := c.index[lo+row]
		copy(g.Row(row), c.weightedSum.Row(own))
		copy(z.Row(row), c.z.Row(c.index[(lo+row+n/2)%n]))
		s.u[row] = c.inverseLengths[own] * c.scale / float32(n)
		s.v[row] = -2 * s.u[row]
	}
	kernel.MixRows(g, g, z, s.u[:], s.v[:])
	h := c.output.Slice(lo, hi)
	kernel.RowDots(s.v[:], g, h)
	for row := range g.Rows {
		inverse := c.inverseLengths[c.index[lo+row]]
		s.u[row], s.v[row] = 1, -s.v[row]*inverse*inverse
	}
	kernel.MixRows(g, g, h, s.u[:], s.v[:])
}

// distinct groups the equal rows of a batch.
type distinct struct {
	firsts  []int     // the first row of each group
	counts  []float32 // the size of each group, and then zeros
	index   []int     // the group of each row
	buckets []int32   // an open hash table of groups, counted from 1
}

func newDistinct(rows, padded int) distinct {
	return distinct{
		firsts: make([]int, 0, rows), counts: make([]float32, padded),
		index: make([]int, rows), buckets: make([]int32, 2<<bits.Len(uint(rows))),
	}
}

func (d *distinct) find(cells Cells) {
	d.firsts = d.firsts[:0]
	clear(d.counts)
	clear(d.buckets)
	mask := len(d.buckets) - 1
	for i := range d.index {
		row := cells.Row(i)
		at := hash(row) & mask
		for d.buckets[at] != 0 && !slices.Equal(row, cells.Row(d.firsts[d.buckets[at]-1])) {
			at = (at + 1) & mask
		}
		if d.buckets[at] == 0 {
			d.firsts = append(d.firsts, i)
			d.buckets[at] = int32(len(d.firsts))
		}
		d.index[i] = int(d.buckets[at]) - 1
		d.counts[d.index[i]]++
	}
}

func hash(row []kernel.Cell) int {
	const odd = 0x9e3779b97f4a7c15
	var h uint64
	for _, cell := range row {
		h = (bits.RotateLeft64(h, 23) ^ uint64(cell.Row)<<32 ^ uint64(math.Float32bits(cell.Low))) * odd
	}
	return int(h >> 40)
}
