package nn

import (
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/table"
)

var encodings = []Encoding{
	{PLE, LogBins, 6}, {PLE, EqualBins, 6}, {PLE, QuantileBins, 6},
	{EB, LogBins, 6}, {EB, QuantileBins, 6}, {LE, LogBins, 6},
}

var inOrder = []int{0, 1, 2, 3}

// mixedTable has every kind of cell, row weights, and rows that repeat.
func mixedTable(n int, seed uint64) *table.Table {
	t := table.New(table.Schema{
		{Name: "bytes"}, {Name: "service", Type: table.Category, Levels: make([]string, 10)}, {Name: "skew"}, {Name: "count"},
	}, n)
	for i := range n {
		rng := random.New(seed, uint64(i%(n-n/5)))
		row := []float64{math.Exp(5 * rng.Float64()), float64(rng.IntN(10) - 1), rng.NormFloat64(), float64(rng.IntN(3))}
		for j, value := range row {
			if t.Columns[j][i] = float32(value); rng.IntN(10) == 0 {
				t.Columns[j][i] = table.Missing()
			}
		}
		t.Labels = append(t.Labels, table.Label(min(i%3, 1)))
		t.Weights = append(t.Weights, 0.5+rng.Float32())
	}
	return t
}

// roughNetwork has three blocks, and no weight or statistic at its neutral value.
func roughNetwork(t testing.TB, e Encoding, rows *table.Table, width int) *Network {
	n, err := New(e.Fit(rows, 0), width, 3, 1)
	if err != nil {
		t.Fatal(err)
	}
	rng := random.New(2)
	for _, values := range weightsOf(n) {
		for i := range values {
			values[i] += 0.2 * rng.Float32()
		}
	}
	for _, b := range n.Blocks {
		copy(b.Mean, uniform(rng, width, 9))
		copy(b.Variance, b.Gain)
	}
	return n
}

func weightsOf(n *Network) [][]float32 {
	all := [][]float32{n.Maps, n.Output}
	for _, b := range n.Blocks {
		all = append(all, b.Weights, b.Gain, b.Bias)
	}
	return all
}

// A recorder is an optimiser that keeps the gradients and moves nothing.
type recorder struct {
	sync.Mutex
	gradients map[*parameter][]float32
}

func (*recorder) advance() {}

func (r *recorder) update(p *parameter, lo int, gradient []float32) {
	r.Lock()
	defer r.Unlock()
	if r.gradients[p] == nil {
		r.gradients[p] = make([]float32, len(p.values))
	}
	copy(r.gradients[p][lo:], gradient)
}

func recording(t *testing.T, n *Network) (*stage, *recorder) {
	team, r := parallel.NewTeam(0), &recorder{gradients: map[*parameter][]float32{}}
	t.Cleanup(team.Close)
	return &stage{n, team, r}, r
}

// check compares about so many elements of each gradient with finite differences.
func (r *recorder) check(t *testing.T, parameters, elements int, loss func() float64) {
	t.Helper()
	if len(r.gradients) != parameters {
		t.Fatalf("%d parameters got a gradient, want %d", len(r.gradients), parameters)
	}
	for p, gradient := range r.gradients {
		largest := float64(max(slices.Max(gradient), -slices.Min(gradient)))
		for _, i := range random.New(3).Perm(len(gradient))[:min(elements, len(gradient))] {
			value := p.values[i]
			above, below := value+1e-6, value-1e-6
			p.values[i] = above
			rise := loss()
			p.values[i] = below
			rise -= loss()
			p.values[i] = value
			if want := rise / float64(above-below); !(math.Abs(float64(gradient[i])-want) <= 1e-3*largest) {
				t.Fatalf("element %d of %d has gradient %v, want %v", i, len(gradient), gradient[i], want)
			}
		}
	}
}

func checkOutput(t *testing.T, got kernel.Matrix, want [][]float64) {
	t.Helper()
	for i, row := range want {
		for j, v := range row {
			if !(math.Abs(float64(got.Row(i)[j])-v) <= 1e-4) {
				t.Fatalf("output (%d, %d) is %v, and %v in dense form", i, j, got.Row(i)[j], v)
			}
		}
	}
}

func everyRow(rows *table.Table) Training {
	return Training{Table: rows, Rows: rows.Rows(table.Benign, table.Attack), Batch: rows.Len()}
}

// swapping returns Swap, which notes the order that it gave each row of a batch.
func swapping(n *Network, orders [][]int) Augment {
	return func(view []kernel.Cell, batch Cells, i int, key uint64) {
		orders[i] = swapOrder(batch.Slots, key)
		n.Encoder.Swap(view, batch, i, key)
	}
}

func checkPretraining(t *testing.T, e Encoding, size, elements int, temperature float64) {
	rows, orders := mixedTable(size, 1), make([][]int, size)
	n := roughNetwork(t, e, rows, 11)
	s, r := recording(t, n)
	training := everyRow(rows)
	training.Augment = swapping(n, orders)
	p := newPretrainer(s, training, temperature)
	p.step()
	p.step() // Nothing may be left over from the step before.
	forward := func() [][]float64 {
		inputs := make([][]float64, 2*size)
		for i, row := range p.sampler.batch {
			inputs[i], inputs[size+i] = denseInput(n, rows, row, inOrder), denseInput(n, rows, row, orders[i])
		}
		return denseForward(n, inputs, 0)
	}
	checkOutput(t, p.stack.output, forward())
	r.check(t, 9+min(len(n.Maps), 1), elements, func() float64 { return referenceLoss(forward(), temperature) })
}

func TestPretrainingGradients(t *testing.T) {
	for _, e := range encodings {
		t.Run(fmt.Sprint(e), func(t *testing.T) { checkPretraining(t, e, 15, 400, 1) })
	}
	t.Run("several tiles", func(t *testing.T) { checkPretraining(t, encodings[0], 130, 8, 0.5) })
	t.Run("lowest temperature", func(t *testing.T) { checkPretraining(t, encodings[0], 15, 400, 0.01) })
}

func TestFinetuningGradients(t *testing.T) {
	rows := mixedTable(70, 1)
	for _, e := range encodings {
		for fixed := range 4 {
			t.Run(fmt.Sprint(e, fixed), func(t *testing.T) {
				n, orders := roughNetwork(t, e, rows, 11), slices.Repeat([][]int{inOrder}, rows.Len())
				s, r := recording(t, n)
				training := everyRow(rows)
				if e.Embedding == EB {
					training.Augment = swapping(n, orders)
				}
				f := newFinetuner(t.Context(), s, training, fixed)
				f.step()
				f.step()
				forward := func() [][]float64 {
					var inputs [][]float64
					for i, row := range f.loader.sampler.batch {
						inputs = append(inputs, denseInput(n, rows, row, orders[i]))
					}
					return denseForward(n, inputs, fixed)
				}
				checkOutput(t, f.stack.output, forward())
				r.check(t, 1+3*(3-fixed), 30, func() float64 { return balancedLoss(n, rows, f.loader.sampler.batch, forward()) })
			})
		}
	}
}

func TestScoresEqualTheDenseForm(t *testing.T) {
	rows := mixedTable(150, 2) // Some lie beyond the range of the few that are fitted.
	for _, e := range encodings {
		n, scores := roughNetwork(t, e, mixedTable(20, 1), 43), make([]float64, rows.Len())
		n.Freeze().Score(rows, scores)
		for i, got := range scores {
			h := denseForward(n, [][]float64{denseInput(n, rows, i, inOrder)}, len(n.Blocks))
			if want := denseChance(n, h[0]); !(math.Abs(math.Log(got/want)) <= 1e-4) {
				t.Fatalf("%v: row %d scores %v, and %v in dense form", e, i, got, want)
			}
		}
	}
}

// Wide tables go through the first layer in groups of slots.
func TestWideTableDoesNotDependOnThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	rows := mixedTable(70, 1)
	for seed := range uint64(8) {
		more := mixedTable(70, seed+2)
		rows.Schema, rows.Columns = append(rows.Schema, more.Schema...), append(rows.Columns, more.Columns...)
	}
	for _, e := range encodings {
		var networks []*Network
		for _, threads := range []int{1, 5} { // groups of nine slots, and of one
			n, training := roughNetwork(t, e, rows, 43), everyRow(rows)
			training.Run.Threads, training.Augment = threads, n.Encoder.Swap
			training.Epochs, training.Steps, training.Rate = 1, 3, 0.01
			if err := n.Pretrain(t.Context(), training, 1); err != nil {
				t.Fatal(err)
			}
			networks = append(networks, n)
		}
		if !reflect.DeepEqual(networks[0], networks[1]) {
			t.Errorf("%v: the networks differ", e)
		}
	}
}

func TestMeasureFindsTheStatistics(t *testing.T) {
	rows := mixedTable(150, 1)
	n := roughNetwork(t, encodings[0], rows, 11)
	if err := n.Measure(t.Context(), everyRow(rows), 1, 3); err != nil {
		t.Fatal(err)
	}
	var inputs [][]float64
	for i := range rows.Len() {
		inputs = append(inputs, denseInput(n, rows, i, inOrder))
	}
	stored, fresh := slices.Concat(denseForward(n, inputs, 3)...), slices.Concat(denseForward(n, inputs, 1)...)
	if !slices.EqualFunc(stored, fresh, func(a, b float64) bool { return math.Abs(a-b) < 1e-4 }) {
		t.Error("the stored statistics are not those of the rows")
	}
}

func TestFinetuneStopsEarlyAndKeepsTheBestEpoch(t *testing.T) {
	rows := mixedTable(300, 1) // Its labels are noise, so the AUC wanders.
	start, training := roughNetwork(t, encodings[0], rows, 16), everyRow(rows)
	held := training.Rows[100:240]
	training.Rows, training.Steps, training.Rate = training.Rows[:100], 3, 0.01
	auc := func(epochs int, stop Stopping) float64 {
		n := start.clone()
		training.Epochs = epochs
		if err := n.Finetune(t.Context(), training, 1, stop); err != nil {
			t.Fatal(err)
		}
		s, _ := recording(t, n)
		return newValidator(t.Context(), newFixedPart(s, rows, 0), held).auc()
	}
	steps := 0
	training.Run.Progress = func(string, int, int) { steps++ }
	got := auc(100, Stopping{held, 2})
	epochs := steps / training.Steps
	if want := auc(epochs-2, Stopping{}); epochs == 100 || got != want || auc(epochs, Stopping{}) >= got {
		t.Errorf("stopped after %d epochs with AUC %v; two epochs earlier it was %v", epochs, got, want)
	}
}

func TestSwapGivesEveryOrderEquallyOften(t *testing.T) {
	counts := map[string]int{}
	for i := range uint64(24_000) {
		counts[fmt.Sprint(swapOrder(4, random.Key(i)))]++
	}
	for order, count := range counts {
		if len(counts) != 24 || count < 880 || count > 1120 {
			t.Errorf("order %s, one of %d, came %d times", order, len(counts), count)
		}
	}
}

func TestRareLevelsShareAPlaceAndAbsentOnesHaveNone(t *testing.T) {
	got := Encoding{Bins: 3}.placeLevels([]float32{4, 4, 4, 0, 0, 1, 3, table.Unseen, table.Missing()}, 5, nil).Places
	if want := []uint16{2, 3, 0, 3, 1}; !slices.Equal(got, want) {
		t.Errorf("places are %v, want %v", got, want)
	}
}

func TestSignedLog(t *testing.T) {
	before := 0.0
	for x := 1e-12; x < math.MaxFloat32; x *= 1.003 {
		got := kernel.SignedLog(x)
		if math.Abs(got-math.Log1p(x)/math.Ln2) > 3e-6 || got < before || kernel.SignedLog(-x) != -got {
			t.Fatalf("kernel.SignedLog(%v) is %v, after %v", x, got, before)
		}
		before = got
	}
}

func TestAdamFollowsItsDefinition(t *testing.T) {
	a, p := &adam{rate: 0.01}, newParameter(filled(9, 1))
	want, mean, square := 1.0, 0.0, 0.0
	for step := 1.0; step <= 20; step++ {
		g := math.Sin(step)
		a.advance()
		a.update(p, 0, filled(9, float32(g)))
		mean, square = 0.9*mean+0.1*g, 0.999*square+0.001*g*g
		want -= 0.01 * mean / (1 - math.Pow(0.9, step)) / (math.Sqrt(square/(1-math.Pow(0.999, step))) + 1e-8)
	}
	for _, got := range p.values {
		if math.Abs(float64(got)-want) > 1e-5 {
			t.Fatalf("a weight is %v, want %v", got, want)
		}
	}
}

func TestStepsDoNotAllocate(t *testing.T) {
	rows := mixedTable(100, 1)
	for _, e := range encodings {
		s, _ := recording(t, roughNetwork(t, e, rows, 16))
		s.optimiser = &adam{rate: 0.001}
		training := everyRow(rows)
		f := newFinetuner(t.Context(), s, training, 1)
		training.Augment = s.net.Encoder.Swap
		p := newPretrainer(s, training, 1)
		if n := testing.AllocsPerRun(20, func() { p.step(); f.step() }); n > 0 {
			t.Errorf("%v: a step allocates %v times", e, n)
		}
	}
}

// BenchmarkPretrainStep has no repeated rows, which is the slowest case.
func BenchmarkPretrainStep(b *testing.B) {
	for _, shape := range [][2]int{{14, 128}, {80, 128}, {500, 16}} {
		b.Run(fmt.Sprintf("%d features, %d bins", shape[0], shape[1]), func(b *testing.B) {
			rows, rng := table.New(make(table.Schema, shape[0]), 8192), random.New(1)
			for _, column := range rows.Columns {
				copy(column, uniform(rng, len(column), 1))
			}
			n, err := New(Encoding{PLE, LogBins, shape[1]}.Fit(rows, 0), 128, 2, 1)
			if err != nil {
				b.Fatal(err)
			}
			team := parallel.NewTeam(0)
			defer team.Close()
			training := Training{Run: model.Run{Seed: 1}, Table: rows, Rows: rows.Rows(table.Unlabelled), Batch: 512, Augment: n.Encoder.Swap}
			p := newPretrainer(&stage{n, team, &adam{rate: 0.001}}, training, 1)
			for b.Loop() {
				p.step()
			}
		})
	}
}
