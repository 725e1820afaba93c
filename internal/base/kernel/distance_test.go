package kernel

import (
	"math"
	"slices"
	"testing"

	"github.com/swapcon/swapcon/internal/base/random"
)

func TestLeast(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		for n := 1; n < 4*lanes; n++ {
			for at := range n {
				guarded := slices.Concat([]float32{-9}, slices.Repeat([]float32{3}, n), []float32{-9})
				guarded[1+at] = -2
				if got := Least(guarded[1 : n+1]); got != -2 {
					t.Fatalf("place %d of %d: got %v", at, n, got)
				}
			}
		}
	})
}

func TestAddSquaresAndUnequal(t *testing.T) {
	eachWay(t, func(t *testing.T) {
		for n := range 4 * lanes {
			x, got, want := make([]float32, n+1), make([]float32, n+1), make([]float32, n+1)
			for i := range n {
				x[i], want[i] = float32(i%3), []float32{11, 0, 11}[i%3]
			}
			AddSquares(got[:n], x, 1)
			AddUnequal(got[:n], x, 1, 10)
			if !slices.Equal(got, want) {
				t.Fatalf("%d values: got %v", n, got)
			}
		}
	})
}

func TestSignedLogsEqualSignedLog(t *testing.T) {
	x, rng := []float32{0, -1, math.MaxFloat32, math.SmallestNonzeroFloat32}, random.New(1)
	for range 1000 {
		x = append(x, float32(math.Sinh(8*rng.NormFloat64())))
	}
	eachWay(t, func(t *testing.T) {
		for _, n := range []int{0, 3, 4, 7, len(x)} {
			got := make([]float64, n+1)
			SignedLogs(got, x[:n])
			for i, x := range x[:n] {
				// A compiler may fuse the product in SignedLog.
				if want := SignedLog(float64(x)); math.Abs(got[i]-want) > 1e-13 || got[n] != 0 {
					t.Fatalf("%v: got %v, want %v", x, got[i], want)
				}
			}
		}
	})
}
