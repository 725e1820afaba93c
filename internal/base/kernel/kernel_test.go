package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/swapcon/swapcon/internal/base/random"
)

const guard = 12345

// An arena hands out random operands with guard cells around every row.
type arena struct {
	*rand.Rand
	blocks [][]float32
}

func (a *arena) matrix(rows, cols int) Matrix {
	const margin = 17
	stride := cols + 3
	block := slices.Repeat([]float32{guard}, rows*stride+2*margin)
	a.blocks = append(a.blocks, block)
	m := Matrix{block[margin:], rows, cols, stride}
	for i := range rows {
		for j := range cols {
			m.Row(i)[j] = 2*a.Float32() - 1
		}
	}
	return m
}

func (a *arena) vector(n int) []float32 { return a.matrix(1, n).Row(0) }

func (a *arena) cells(n, slotRows int) []Cell {
	cells := make([]Cell, n)
	for i := range cells {
		cells[i] = Cell{uint32(a.IntN(slotRows + 2)), a.Float32(), a.Float32()}
	}
	return cells
}

// A way is a choice of instructions.
type way struct {
	name                      string
	accelerated, avx512, neon bool
}

func (w way) use() { accelerated, avx512, neon = w.accelerated, w.avx512, w.neon }

// ways are those that this processor has, from portable code to the default.
var ways = slices.DeleteFunc([]way{
	{name: "portable"},
	{name: "NEON", neon: true},
	{name: "AVX2", accelerated: true},
	{name: "AVX-512", accelerated: true, avx512: true},
}, func(w way) bool { return w.accelerated && !accelerated || w.avx512 && !avx512 || w.neon && !neon })

func eachWay(t *testing.T, test func(*testing.T)) {
	for _, w := range ways {
		w.use()
		t.Run(w.name, test)
	}
}

// compareWays runs a kernel in each way, and compares every operand and guard cell
// with what portable code leaves.
func compareWays(t *testing.T, name string, run func(*arena)) {
	t.Helper()
	defer ways[len(ways)-1].use()
	var portable []float32
	for k, w := range ways {
		w.use()
		a := &arena{Rand: random.New(1)}
		run(a)
		cells := slices.Concat(a.blocks...)
		if k == 0 {
			portable = cells
			continue
		}
		for i, want := range portable {
			if got := cells[i]; want == guard && got != guard || !near(got, float64(want), 2e-5) {
				t.Fatalf("%s: cell %d is %v with %s, and %v in portable code", name, i, got, w.name, want)
			}
		}
	}
}

func near(got float32, want, tolerance float64) bool {
	return math.Abs(float64(got)-want) <= tolerance*max(1, math.Abs(want))
}

var passes = map[string]func(a *arena, m, n int){
	"Transpose":     func(a *arena, m, n int) { Transpose(a.matrix(n, m), a.matrix(m, n)) },
	"Gather":        func(a *arena, m, n int) { Gather(a.matrix(m, n), a.matrix((1+2*m)*3, n), a.cells((1+2*m)*m, 3), 3) },
	"Scatter":       func(a *arena, m, n int) { Scatter(a.matrix(5, n), a.matrix(m, n), a.cells(3*m, 5), 3) },
	"Tanh":          func(a *arena, m, n int) { Tanh.Apply(a.matrix(m, n), a.matrix(m, n), a.vector(n), a.vector(n)) },
	"ReLU":          func(a *arena, m, n int) { ReLU.Apply(a.matrix(m, n), a.matrix(m, n), a.vector(n), a.vector(n)) },
	"Tanh.Gradient": gradientOf(Tanh),
	"ReLU.Gradient": gradientOf(ReLU),
	"Moments":       func(a *arena, m, n int) { Moments(a.matrix(m, n), a.vector(n), a.vector(n), a.vector(n)) },
	"RowDots":       func(a *arena, m, n int) { RowDots(a.vector(m), a.matrix(m, n), Repeat(a.vector(n), m)) },
	"Add":           func(a *arena, _, n int) { Add(a.vector(n), a.vector(n), a.vector(n)) },
	"MixColumns": func(a *arena, m, n int) {
		MixColumns(a.matrix(m, n), a.matrix(m, n), a.vector(n), a.vector(n), a.vector(n))
	},
	"MixRows": func(a *arena, m, n int) {
		MixRows(a.matrix(m, n), a.matrix(m, n), a.matrix(m, n), a.vector(m), a.vector(m))
	},
	"ExpSums": func(a *arena, m, n int) {
		ExpSums(a.matrix(m, n), 2, -1, a.vector(m), a.vector(n), a.vector(m), a.vector(n))
	},
	"ScaleByOuterSum": func(a *arena, m, n int) {
		ScaleByOuterSum(a.matrix(m, n), a.matrix(m, n), a.vector(m), a.vector(n))
	},
	"Adam": func(a *arena, steps, n int) {
		w, mean, square := a.vector(n), a.vector(n), a.vector(n)
		clear(square)
		clear(mean)
		for range steps {
			Adam(w, a.vector(n), mean, square, AdamStep{0.01, 0.9, 0.99, 1e-3})
		}
	},
}

func gradientOf(f Activation) func(a *arena, m, n int) {
	return func(a *arena, m, n int) {
		f.Gradient(a.matrix(m, n), a.matrix(m, n), a.matrix(m, n), a.vector(n), a.vector(n), a.vector(n))
	}
}

func TestAssemblyEqualsPortableCode(t *testing.T) {
	for name, pass := range passes {
		for _, m := range []int{0, 1, 7, 8, 9, 17} {
			for n := range 146 {
				compareWays(t, fmt.Sprintf("%s %d×%d", name, m, n), func(a *arena) { pass(a, m, n) })
			}
		}
	}
}

func checkProduct(t *testing.T, a *arena, m, n, k int, mode Mode) {
	c, left, b := a.matrix(m, n), a.matrix(m, k), a.matrix(k, n)
	before, operand := NewMatrix(m, n), left
	if mode&Accumulate != 0 {
		Copy(before, c)
	}
	if mode&TransposeA != 0 {
		operand = a.matrix(k, m)
		Transpose(operand, left)
	}
	Mul(c, operand, b, mode)
	for i := range m {
		for j, got := range c.Row(i) {
			want := float64(before.Row(i)[j])
			for p, x := range left.Row(i) {
				want += float64(x) * float64(b.Row(p)[j])
			}
			if !near(got, want, 2e-5) {
				t.Fatalf("%d×%d×%d in mode %d: (%d, %d) is %v, want %v", m, n, k, mode, i, j, got, want)
			}
		}
	}
}

func TestMul(t *testing.T) {
	shapes := [][3]int{{191, 17, 127}, {192, 16, 128}, {193, 15, 129}, {7, 33, 257}, {7, 127, 3}, {7, 128, 3}, {7, 129, 3}}
	for m := range 14 {
		for n := range 67 {
			shapes = append(shapes, [3]int{m, n, (m + n) % 10})
		}
	}
	for _, s := range shapes {
		for mode := range Mode(4) {
			compareWays(t, fmt.Sprint(s, mode), func(a *arena) { checkProduct(t, a, s[0], s[1], s[2], mode) })
		}
	}
}

func TestProductDoesNotDependOnHowItIsCut(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		a := &arena{Rand: random.New(2)}
		whole, left, b, one := a.matrix(23, 101), a.matrix(23, 150), a.matrix(150, 101), a.matrix(1, 1)
		Mul(whole, left, b, Overwrite)
		for i := range whole.Rows {
			for j, want := range whole.Row(i) {
				if Mul(one, left.Slice(i, i+1), b.Columns(j, j+1), Overwrite); one.Data[0] != want {
					t.Fatalf("(%d, %d) is %v alone and %v in the whole product", i, j, one.Data[0], want)
				}
			}
		}
	})
}

func TestGatherDoesNotDependOnHowItIsCut(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		const rows, cols, slots, slotRows = 7, 235, 35, 4
		a := &arena{Rand: random.New(3)}
		whole, one := a.matrix(rows, cols), a.matrix(1, cols)
		table, cells := a.matrix(slots*slotRows, cols), a.cells(rows*slots, slotRows)
		cells[0].Row = math.MaxUint32
		Gather(whole, table, cells, slotRows)
		for i := range rows {
			if Gather(one, table, cells[i*slots:], slotRows); !slices.Equal(one.Row(0), whole.Row(i)) {
				t.Fatalf("row %d is %v alone and %v among the others", i, one.Row(0), whole.Row(i))
			}
		}
	})
}

func TestExpAndTanhMatchPackageMath(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		const n = wideLanes + 1 // The last column is portable code.
		ones, zeros := slices.Repeat([]float32{1}, n), make([]float32, n)
		for x := float32(-200); x < 200; x += 0.0137 {
			e, h := Dense(slices.Repeat([]float32{x}, n), n), NewMatrix(1, n)
			Tanh.Apply(h, e, ones, zeros)
			ExpSums(e, 1, 0, ones, ones, make([]float32, 1), make([]float32, n))
			want := min(max(math.Exp(float64(x)), 0x1p-115), 0x1p115)
			for j := range n {
				if !near(e.Data[j]/float32(want), 1, 1e-5) || !near(h.Data[j], math.Tanh(float64(x)), 5e-7) {
					t.Fatalf("at %v, column %d has exp %v and tanh %v", x, j, e.Data[j], h.Data[j])
				}
			}
		}
	})
}

func TestAdamMomentsNeverTurnDenormal(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		const n = wideLanes + 1
		w, g := make([]float32, n), make([]float32, n)
		mean, square := slices.Repeat([]float32{-1}, n), slices.Repeat([]float32{1}, n)
		for range 2000 {
			Adam(w, g, mean, square, AdamStep{0.01, 0.9, 0.9, 1e-8})
			for _, v := range slices.Concat(mean, square) {
				if v != 0 && math.Abs(float64(v)) < 0x1p-126 {
					t.Fatalf("a moment is %v", v)
				}
			}
		}
	})
}

func TestShortOperandPanics(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("Mul read past the end of b")
		}
	}()
	Mul(NewMatrix(6, 16), NewMatrix(6, 4), Matrix{make([]float32, 63), 4, 16, 16}, Overwrite)
}

func BenchmarkMul(b *testing.B) {
	for _, s := range [][3]int{{96, 96, 128}, {48, 128, 96}, {1024, 128, 128}} {
		b.Run(fmt.Sprintf("%dx%dx%d", s[0], s[1], s[2]), func(b *testing.B) {
			c, left, right := NewMatrix(s[0], s[1]), NewMatrix(s[0], s[2]), NewMatrix(s[2], s[1])
			for b.Loop() {
				Mul(c, left, right, Overwrite)
			}
			b.ReportMetric(2*float64(b.N*s[0]*s[1]*s[2])/float64(b.Elapsed().Nanoseconds()), "GFLOPS")
		})
	}
}
