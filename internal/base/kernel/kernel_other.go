//go:build !amd64 || purego

package kernel

var accelerated, avx512 = false, false

// These stand in for the assembly so that its callers compile. None is called.
var (
	mulPanelAVX2, mulEdgeAVX2             func(*float32, int, *float32, int, int, *float32, int, int, int, int, *int32)
	mulPanelAVX512                        func(*float32, int, *float32, int, int, *float32, int, int, int, int, int, int)
	gather128AVX512                       func(dst, table Matrix, cells []Cell, slots, slotRows, first, count int)
	transposeAVX2                         func(dst, src Matrix)
	gather64AVX, gather32AVX, gather8AVX2 func(dst, table Matrix, cells []Cell, slots, slotRows, first, count int)
	scatterAVX                            func(table, src Matrix, cells []Cell, slots int)
	tanhAVX, reluAVX                      func(dst, x Matrix, scale, shift []float32)
	tanhGradientAVX, reluGradientAVX      func(g, y, x Matrix, centre, sums, dots []float32)
	momentsAVX                            func(x Matrix, centre, sums, squares []float32)
	mixColumnsAVX                         func(g, x Matrix, u, v, w []float32)
	mixRowsAVX                            func(dst, a, b Matrix, u, v []float32)
	rowDotsAVX                            func(dst []float32, a, b Matrix)
	expSumsAVX                            func(x Matrix, scale, shift float32, u, v, rowSums, colSums []float32)
	scaleByOuterSumAVX                    func(dst, x Matrix, u, v []float32)
	addAVX                                func(dst, a, b []float32)
	adamAVX                               func(w, g, mean, square []float32, s AdamStep)
	tallyAVX2                             func(histograms *float64, width int, bins []uint8, pairs []Pair, rows, features []uint32)
	tallyRunAVX2                          func(histograms *float64, width int, bins []uint8, pairs []Pair, rows []uint32, features int)
	rankAVX2, rankAVX512                  func(dst []uint8, x, cuts []float32)
	routeAVX                              func(at, lanes *uint8, last int, forks []Fork)
	partitionAVX2                         func(rows, right []uint32, column []uint8, sides *uint8, fronts *uint64) int
	meritsAVX2                            func(best, bins *float64, count int, totalG, totalH, lambda, minH float64)
	subtractPairsAVX2                     func(dst, x []Pair)
	leastAVX2                             func(values []float32) float32
	addSquaresAVX2                        func(dst, x []float32, centre float32)
	addUnequalAVX2                        func(dst, x []float32, value, amount float32)
)

// This one is a function, since a variable would move its callers' buffers to the heap.
func signedLogsAVX2([]float64, []float32, *float64) {}
