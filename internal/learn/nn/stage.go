package nn

import (
	"math"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/internal/base/parallel"
)

// A stage is what the layers share while they are trained together.
type stage struct {
	net       *Network
	team      *parallel.Team
	optimiser optimiser
}

// A parameter is a slice of a network's weights, with Adam's moments.
type parameter struct{ values, mean, square []float32 }

func newParameter(values []float32) *parameter {
	return &parameter{values, make([]float32, len(values)), make([]float32, len(values))}
}

// An optimiser gets each piece of the gradient as soon as it is known.
type optimiser interface {
	// advance starts a step.
	advance()
	// update moves p.values[lo:lo+len(gradient)]. Other pieces may be updated at
	// the same time.
	update(p *parameter, lo int, gradient []float32)
}

type adam struct {
	// decay is the share of the rate that each step takes away.
	rate, decay float64
	steps       float64
	step        kernel.AdamStep
}

func (a *adam) advance() {
	const beta1, beta2, epsilon = 0.9, 0.999, 1e-8
	rate := a.rate * (1 - a.decay*a.steps)
	a.steps++
	first, second := 1-math.Pow(beta1, a.steps), math.Sqrt(1-math.Pow(beta2, a.steps))
	a.step = kernel.AdamStep{Rate: float32(rate * second / first), Beta1: beta1, Beta2: beta2, Epsilon: float32(epsilon * second)}
}

func (a *adam) update(p *parameter, lo int, gradient []float32) {
	kernel.Adam(p.values[lo:lo+len(gradient)], gradient, p.mean[lo:], p.square[lo:], a.step)
}

// sumRows adds the other rows of m to the first, and returns it.
func sumRows(m kernel.Matrix) []float32 {
	sum := m.Row(0)
	for i := 1; i < m.Rows; i++ {
		kernel.Add(sum, sum, m.Row(i))
	}
	return sum
}

func denseMatrices(count, rows, cols int) []kernel.Matrix {
	all := make([]kernel.Matrix, count)
	for i := range all {
		all[i] = kernel.Dense(make([]float32, rows*cols), cols)
	}
	return all
}

// A loop is a parallel loop that is set up once, so that a step allocates no
// closures.
type loop struct {
	team *parallel.Team
	n    int
	work func(worker, i int)
}

func (l loop) run() { l.team.For(l.n, l.work) }
