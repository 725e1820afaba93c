package nn

import (
	"math"

	"github.com/swapcon/swapcon/internal/base/kernel"
)

// A linear is the linear map of a block in training.
type linear interface {
	// forward writes the output for rows lo up to hi of the batch.
	forward(dst kernel.Matrix, lo, hi int)
	// backward takes the gradient of some rows from the output to the input.
	backward(dst, gradient kernel.Matrix)
	// learn updates the weights, given the whole batch's gradient at the output.
	learn(gradient kernel.Matrix)
}

// A denseLayer is the linear map of any block but the first.
type denseLayer struct {
	*stage
	input, gradient    kernel.Matrix
	weights            *parameter
	padded, transposed kernel.Matrix // copies of the weights, laid out for Mul
	weightGradient     kernel.Matrix
	learnParts         loop
}

func newDenseLayer(s *stage, weights []float32, input kernel.Matrix) *denseLayer {
	width := s.net.Width
	d := &denseLayer{
		stage: s, input: input, weights: newParameter(weights),
		padded: kernel.NewMatrix(width, width), transposed: kernel.NewMatrix(width, width),
		weightGradient: kernel.Dense(make([]float32, width*width), width),
	}
	// Each weight's gradient is one sum over the batch however the rows are split among workers.
	d.learnParts = loop{s.team, min(s.team.Size(), (width+7)/8), d.learnPart}
	d.copyWeights(0, width)
	return d
}

func (d *denseLayer) forward(dst kernel.Matrix, lo, hi int) {
	kernel.Mul(dst, d.input.Slice(lo, hi), d.padded, kernel.Overwrite)
}

func (d *denseLayer) backward(dst, gradient kernel.Matrix) {
	kernel.Mul(dst, gradient, d.transposed, kernel.Overwrite)
}

func (d *denseLayer) learn(gradient kernel.Matrix) {
	d.gradient = gradient
	d.learnParts.run()
}

// learnPart takes whole groups of eight rows, so that the same weights go through
// Adam's vector code whatever the number of parts.
func (d *denseLayer) learnPart(_, part int) {
	width, parts := d.net.Width, d.learnParts.n
	groups := (width + 7) / 8
	lo, hi := 8*(groups*part/parts), min(8*(groups*(part+1)/parts), width)
	kernel.Mul(d.weightGradient.Slice(lo, hi), d.input.Columns(lo, hi), d.gradient, kernel.TransposeA)
	d.optimiser.update(d.weights, lo*width, d.weightGradient.Data[lo*width:hi*width])
	d.copyWeights(lo, hi)
}

func (d *denseLayer) copyWeights(lo, hi int) {
	rows := kernel.Dense(d.weights.values, d.net.Width).Slice(lo, hi)
	kernel.Copy(d.padded.Slice(lo, hi), rows)
	kernel.Transpose(d.transposed.Columns(lo, hi), rows)
}

// A trainedBlock is a Block in training: y = f(norm(x)), with x from the linear map.
type trainedBlock struct {
	*stage
	linear     linear
	activation kernel.Activation
	state      *Block
	gain, bias *parameter
	batches    int

	x, y kernel.Matrix
	// gradient is given for y, and turned into that for x.
	gradient kernel.Matrix
	// inputGradient is the gradient of the block before, if that is trained.
	inputGradient kernel.Matrix
	// first and second hold two column sums for each chunk.
	first, second               kernel.Matrix
	mean, inverse, scale, shift []float32
	slope, offset               []float32

	project, activate, differentiate, propagate loop
}

func newTrainedBlock(s *stage, index int, l linear, rows int) *trainedBlock {
	width, state, n := s.net.Width, &s.net.Blocks[index], chunks(rows)
	b := &trainedBlock{
		stage: s, linear: l, activation: activation(index), state: state,
		gain: newParameter(state.Gain), bias: newParameter(state.Bias),
		x: kernel.NewMatrix(rows, width), y: kernel.NewMatrix(rows, width), gradient: kernel.NewMatrix(rows, width),
		first: kernel.NewMatrix(n, width), second: kernel.NewMatrix(n, width),
		mean: filled(width, 0), inverse: filled(width, 0), scale: filled(width, 0), shift: filled(width, 0),
		slope: filled(width, 0), offset: filled(width, 0),
	}
	b.project, b.activate = loop{s.team, n, b.projectChunk}, loop{s.team, n, b.activateChunk}
	b.differentiate, b.propagate = loop{s.team, n, b.differentiateChunk}, loop{s.team, n, b.propagateChunk}
	return b
}

func inverseDeviation(variance float32) float32 {
	const epsilon = 1e-5
	return float32(1 / math.Sqrt(float64(variance)+epsilon))
}

func (b *trainedBlock) forward() {
	b.project.run()
	b.measure()
	b.activate.run()
}

// projectChunk takes moments about the chunk's first row: about zero, they would
// lose a small variance to rounding.
func (b *trainedBlock) projectChunk(_, i int) {
	lo, hi := chunkRange(i, b.x.Rows)
	x := b.x.Slice(lo, hi)
	b.linear.forward(x, lo, hi)
	kernel.Moments(x, x.Row(0), b.first.Row(i), b.second.Row(i))
}

// measure joins the chunks' moments, and moves the stored statistics towards
// them: as a plain mean at first, and later as a moving one.
func (b *trainedBlock) measure() {
	const momentum = 0.1
	b.batches++
	rows, rate := b.x.Rows, max(momentum, 1/float32(b.batches))
	n := float64(rows)
	for j := range b.mean {
		var sum, squares float64
		for i := range b.first.Rows {
			lo, hi := chunkRange(i, rows)
			centre, count := float64(b.x.Data[lo*b.x.Stride+j]), float64(hi-lo)
			at := i*b.first.Stride + j
			d := float64(b.first.Data[at])
			sum += d + count*centre
			squares += float64(b.second.Data[at]) + centre*(2*d+count*centre)
		}
		mean, variance := float32(sum/n), float32(max(squares-sum*sum/n, 0)/n)
		b.mean[j], b.inverse[j] = mean, inverseDeviation(variance)
		b.scale[j] = b.state.Gain[j] * b.inverse[j]
		b.shift[j] = b.state.Bias[j] - b.scale[j]*mean
		b.state.Mean[j] += rate * (mean - b.state.Mean[j])
		b.state.Variance[j] += rate * (variance - b.state.Variance[j])
	}
}

func (b *trainedBlock) activateChunk(_, i int) {
	lo, hi := chunkRange(i, b.x.Rows)
	b.activation.Apply(b.y.Slice(lo, hi), b.x.Slice(lo, hi), b.scale, b.shift)
}

// backward passes the gradient on and updates the block. With g the gradient
// after the activation and z = (x - mean) * inverse, that of x is
//
//	scale * (g - Σg/n - z * Σ(g*z)/n)
func (b *trainedBlock) backward() {
	b.differentiate.run()
	sums, dots, n := sumRows(b.first), sumRows(b.second), float32(b.x.Rows)
	for j := range dots {
		dots[j] *= b.inverse[j]
		b.slope[j] = -b.scale[j] * b.inverse[j] * dots[j] / n
		b.offset[j] = -b.scale[j]*sums[j]/n - b.slope[j]*b.mean[j]
	}
	b.optimiser.update(b.gain, 0, dots)
	b.optimiser.update(b.bias, 0, sums)
	b.propagate.run()
	b.linear.learn(b.gradient)
}

func (b *trainedBlock) differentiateChunk(_, i int) {
	lo, hi := chunkRange(i, b.x.Rows)
	b.activation.Gradient(b.gradient.Slice(lo, hi), b.y.Slice(lo, hi), b.x.Slice(lo, hi), b.mean, b.first.Row(i), b.second.Row(i))
}

func (b *trainedBlock) propagateChunk(_, i int) {
	lo, hi := chunkRange(i, b.x.Rows)
	g := b.gradient.Slice(lo, hi)
	kernel.MixColumns(g, b.x.Slice(lo, hi), b.scale, b.slope, b.offset)
	if b.inputGradient.Rows > 0 {
		b.linear.backward(b.inputGradient.Slice(lo, hi), g)
	}
}

// A stack is a run of blocks in training, which may be empty.
type stack struct {
	blocks []*trainedBlock
	// output is that of the last block, and gradient is where a loss puts its
	// gradient. It has no rows if there is no block to take it.
	output, gradient kernel.Matrix
}

// newStack trains the blocks from up to to. The network's first block reads the
// cells; a later one that starts the stack reads input.
func newStack(s *stage, from, to int, cells Cells, input kernel.Matrix, learnMaps bool) *stack {
	k := &stack{output: input}
	for i := from; i < to; i++ {
		var l linear
		if i == 0 {
			l = newLookupLayer(s, cells, learnMaps)
		} else {
			l = newDenseLayer(s, s.net.Blocks[i].Weights, k.output)
		}
		b := newTrainedBlock(s, i, l, cells.Len())
		b.inputGradient = k.gradient
		k.blocks, k.output, k.gradient = append(k.blocks, b), b.y, b.gradient
	}
	return k
}

func (k *stack) forward() {
	for _, b := range k.blocks {
		b.forward()
	}
}

func (k *stack) backward() {
	for i := len(k.blocks) - 1; i >= 0; i-- {
		k.blocks[i].backward()
	}
}
