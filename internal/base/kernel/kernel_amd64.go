//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

var (
	accelerated = cpu.X86.HasAVX2 && cpu.X86.HasFMA
	// The functions whose names end in AVX read avx512 to choose their vectors.
	avx512 = accelerated && cpu.X86.HasBMI2 &&
		cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL
)

// The assembly checks nothing, and needs at least one row and one whole vector.

//go:noescape
func mulPanelAVX2(c *float32, cStride int, a *float32, aRow, aStep int, b *float32, bStride, m, k, keep int, mask *int32)

//go:noescape
func mulEdgeAVX2(c *float32, cStride int, a *float32, aRow, aStep int, b *float32, bStride, m, k, keep int, mask *int32)

//go:noescape
func mulPanelAVX512(c *float32, cStride int, a *float32, aRow, aStep int, b *float32, bStride, m, k, keep, vectors, mask int)

//go:noescape
func transposeAVX2(dst, src Matrix)

//go:noescape
func gather128AVX512(dst, table Matrix, cells []Cell, slots, slotRows, first, count int)

//go:noescape
func gather64AVX(dst, table Matrix, cells []Cell, slots, slotRows, first, count int)

//go:noescape
func gather32AVX(dst, table Matrix, cells []Cell, slots, slotRows, first, count int)

//go:noescape
func gather8AVX2(dst, table Matrix, cells []Cell, slots, slotRows, first, count int)

//go:noescape
func scatterAVX(table, src Matrix, cells []Cell, slots int)

//go:noescape
func tanhAVX(dst, x Matrix, scale, shift []float32)

//go:noescape
func reluAVX(dst, x Matrix, scale, shift []float32)

//go:noescape
func tanhGradientAVX(g, y, x Matrix, centre, sums, dots []float32)

//go:noescape
func reluGradientAVX(g, y, x Matrix, centre, sums, dots []float32)

//go:noescape
func momentsAVX(x Matrix, centre, sums, squares []float32)

//go:noescape
func mixColumnsAVX(g, x Matrix, u, v, w []float32)

//go:noescape
func mixRowsAVX(dst, a, b Matrix, u, v []float32)

//go:noescape
func rowDotsAVX(dst []float32, a, b Matrix)

//go:noescape
func expSumsAVX(x Matrix, scale, shift float32, u, v, rowSums, colSums []float32)

//go:noescape
func scaleByOuterSumAVX(dst, x Matrix, u, v []float32)

//go:noescape
func addAVX(dst, a, b []float32)

//go:noescape
func adamAVX(w, g, mean, square []float32, s AdamStep)

//go:noescape
func tallyAVX2(histograms *float64, width int, bins []uint8, pairs []Pair, rows, features []uint32)

//go:noescape
func tallyRunAVX2(histograms *float64, width int, bins []uint8, pairs []Pair, rows []uint32, features int)

//go:noescape
func rankAVX2(dst []uint8, x, cuts []float32)

//go:noescape
func rankAVX512(dst []uint8, x, cuts []float32)

//go:noescape
func routeAVX(at, lanes *uint8, last int, forks []Fork)

//go:noescape
func partitionAVX2(rows, right []uint32, column []uint8, sides *uint8, fronts *uint64) (moved int)

//go:noescape
func meritsAVX2(best, bins *float64, count int, totalG, totalH, lambda, minH float64)

//go:noescape
func subtractPairsAVX2(dst, x []Pair)

//go:noescape
func leastAVX2(values []float32) (least float32)

//go:noescape
func addSquaresAVX2(dst, x []float32, centre float32)

//go:noescape
func addUnequalAVX2(dst, x []float32, value, amount float32)

//go:noescape
func signedLogsAVX2(dst []float64, x []float32, logs *float64)
