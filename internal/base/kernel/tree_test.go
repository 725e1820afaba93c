package kernel

import (
	"math"
	"slices"
	"testing"
	"unsafe"

	"github.com/swapcon/swapcon/internal/base/random"
)

func randomBytes(dst []uint8, seed int) {
	rng := random.New(uint64(seed))
	for i := range dst {
		dst[i] = uint8(rng.Uint32())
	}
}

func TestTally(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		const n = 50
		for width := 1; width < 26; width++ {
			rng := random.New(uint64(width))
			bins, pairs := make([]uint8, n*width), make([]Pair, n)
			randomBytes(bins, width)
			var rows, features []uint32
			for r := range pairs {
				pairs[r], rows = Pair{rng.Float64(), rng.Float64()}, append(rows, rng.Uint32N(n+3))
			}
			for _, j := range rng.Perm(width) {
				features = append(features, uint32(j))
				got, want := make([]Histogram, width+1), make([]Histogram, width+1)
				Tally(got[:width], bins, pairs, rows, features)
				for _, r := range rows {
					r := min(int(r), n-1)
					for _, j := range features {
						sum := &want[j][bins[r*width+int(j)]]
						*sum = Pair{sum.G + pairs[r].G, sum.H + pairs[r].H}
					}
				}
				if !slices.Equal(got, want) {
					t.Fatalf("wrong sums for features %v of %d", features, width)
				}
			}
		}
	})
}

func TestSubtractPairs(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		for n := range 8 {
			got := slices.Repeat([]Pair{{5, 7}}, n+1)
			SubtractPairs(got[:n], slices.Repeat([]Pair{{1, 2}}, n+1))
			if !slices.Equal(got, append(slices.Repeat([]Pair{{4, 5}}, n), Pair{5, 7})) {
				t.Errorf("%d pairs: got %v", n, got)
			}
		}
	})
}

func TestMerits(t *testing.T) {
	histograms := [4]Histogram{
		{{-2, 1}, {}, {2, 3}},
		{{0, 4}},
		{{1, 0.5}, {-1, 3.5}},
		{{1, 1}, {-2, 2}, {1, 1}},
	}
	eachWay(t, func(t *testing.T) {
		for _, c := range []struct {
			lo           int
			lambda, minH float64
			want         [4]float64
		}{
			{0, 1, 1, [4]float64{3, 0, 0, 0.75}},
			{1, 1, 1, [4]float64{3, 0, 0, 8.0 / 3}},
			{0, 0, 0, [4]float64{16.0 / 3, 0, 16.0 / 7, 4.0 / 3}},
		} {
			got := Merits(&histograms, c.lo, 3, Pair{0, 4}, c.lambda, c.minH)
			if !slices.EqualFunc(got[:], c.want[:], func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }) {
				t.Errorf("%+v: got %v", c, got)
			}
		}
	})
}

func TestPartition(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		for n := range 70 {
			rng, column := random.New(uint64(n)), make([]uint8, 40)
			randomBytes(column, n)
			var sides Sides
			for b := range sides {
				sides[b] = uint8(Bit(rng.IntN(7) < n%8))
			}
			rows, scratch := slices.Repeat([]uint32{guard}, n+lanes), slices.Repeat([]uint32{guard}, n+lanes)
			var want [2][]uint32
			for i := range n {
				rows[i] = rng.Uint32N(43)
				side := sides[column[min(rows[i], 39)]]
				want[side] = append(want[side], rows[i])
			}
			left, right := Partition(rows[:n], scratch, column, &sides)
			if !slices.Equal(left, want[0]) || !slices.Equal(right, want[1]) || rows[n] != guard || scratch[n] != guard {
				t.Fatalf("got %v and %v, want %v", left, right, want)
			}
		}
	})
}

func TestRank(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		rng := random.New(1)
		var cuts []float32
		for n := range 256 {
			for _, size := range []int{n, 256 - n} {
				x, got := make([]float32, size), slices.Repeat([]uint8{7}, size+1)
				for i := range x {
					x[i] = float32(rng.IntN(2*n+4))/2 - 1
					if i%9 == 0 {
						x[i] = float32(math.NaN())
					}
				}
				Rank(got, x, cuts)
				for i, v := range x {
					if want := min(n, int(v+1)); v == v && int(got[i]) != want || v != v && got[i] != 0 || got[size] != 7 {
						t.Fatalf("%v has rank %d among 0 up to %d", v, got[i], n)
					}
				}
			}
			cuts = append(cuts, float32(n))
		}
	})
}

func TestRoute(t *testing.T) {
	if size := unsafe.Sizeof(Fork{}); size != 40 {
		t.Fatalf("a Fork has %d bytes, and the assembly expects 40", size)
	}
	eachWay(t, func(t *testing.T) {
		rng, lanes := random.New(1), make([]Lane, 6)
		for k := 0; k < len(lanes); k += 2 {
			randomBytes(lanes[k][:], k)
			for i, b := range lanes[k] {
				lanes[k+1][i] = SetMask(b)
			}
		}
		var forks []Fork
		var got, want Lane
		for k := range 300 {
			f := Fork{Lane: 2 * rng.Uint32N(3), From: want[k%BlockRows], To: uint8(rng.Uint32()), Least: uint8(k % 2 * k)}
			var passes [256]bool
			for b := range passes {
				if passes[b] = b >= int(f.Least) && (f.Least > 0 || rng.IntN(2) == 0); passes[b] && f.Least == 0 {
					f.Set.Add(uint8(b))
				}
			}
			for i, b := range lanes[f.Lane] {
				if want[i] == f.From && passes[b] {
					want[i] = f.To
				}
			}
			forks = append(forks, f)
			if Route(&got, lanes, forks); got != want {
				t.Fatalf("wrong places after fork %d", k)
			}
		}
	})
}
