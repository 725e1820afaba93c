package nn

import (
	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/table"
)

// A classifier is the output layer in training, with its loss: the mean over the
// batch of each row's weight times its cross-entropy.
type classifier struct {
	*stage
	stack   *stack
	sampler *sampler
	labels  []table.Label
	weights []float32
	decay   float32

	output    *parameter
	residuals []float32     // the gradient of each logit
	parts     kernel.Matrix // each chunk's part of the output layer's gradient
	pass      loop
}

func newClassifier(s *stage, k *stack, d *loader) *classifier {
	rows := k.output.Rows
	c := &classifier{
		stage: s, stack: k, sampler: d.sampler, output: newParameter(s.net.Output), decay: float32(d.training.Decay),
		residuals: make([]float32, rows), parts: kernel.NewMatrix(chunks(rows), s.net.Width+1),
	}
	c.labels, c.weights = balance(d.table, d.training.Rows)
	c.pass = loop{s.team, chunks(rows), c.passChunk}
	return c
}

// balance returns the rows' labels, and their weights scaled so that the mean is
// one and each class has half of the total.
func balance(t *table.Table, rows []int) ([]table.Label, []float32) {
	labels, weights := make([]table.Label, len(rows)), make([]float32, len(rows))
	var totals [2]float64
	for i, row := range rows {
		labels[i] = t.Label(row)
		totals[labels[i]] += float64(t.Weight(row))
	}
	for i, row := range rows {
		weights[i] = float32(float64(t.Weight(row)) * float64(len(rows)) / (2 * totals[labels[i]]))
	}
	return labels, weights
}

// learn updates the output layer and hands the stack its gradient.
func (c *classifier) learn() {
	c.pass.run()
	gradient := sumRows(c.parts)
	if c.decay > 0 {
		for j, weight := range c.output.values[:c.net.Width] {
			gradient[j] += c.decay * weight
		}
	}
	c.optimiser.update(c.output, 0, gradient)
}

func (c *classifier) passChunk(_, i int) {
	n, width := len(c.residuals), c.net.Width
	lo, hi := chunkRange(i, n)
	h, residuals, part := c.stack.output.Slice(lo, hi), c.residuals[lo:hi], c.parts.Row(i)
	weights, bias := c.output.values[:width], c.output.values[width]
	kernel.RowDots(residuals, h, kernel.Repeat(weights, h.Rows))
	part[width] = 0
	for row, index := range c.sampler.batch[lo:hi] {
		// Beyond this logit the error would be a denormal number, which is slow.
		const maxLogit = 25
		chance := sigmoid(min(max(residuals[row]+bias, -maxLogit), maxLogit))
		if c.labels[index] == table.Attack {
			chance--
		}
		residuals[row] = float32(chance) * c.weights[index] / float32(n)
		part[width] += residuals[row]
	}
	kernel.Mul(kernel.Dense(part[:width], width), kernel.Dense(residuals, h.Rows), h, kernel.Overwrite)
	if c.stack.gradient.Rows > 0 {
		kernel.Mul(c.stack.gradient.Slice(lo, hi), kernel.Dense(residuals, 1), kernel.Dense(weights, width), kernel.Overwrite)
	}
}
