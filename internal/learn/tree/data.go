package tree

import (
	"math"
	"slices"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/table"
)

// Data is a labelled table in bins. Its rows are groups of the table's records
// that no split can tell apart. Several models may grow on it at once.
type Data struct {
	schema   table.Schema
	binnings []binning
	// columns has the bins by feature, and bins has them by row.
	columns [][]uint8
	bins    []uint8
	rows    int
	// For each record: its row, and its weight as an attack (G) and in all (H).
	rowOf   []int32
	weights []kernel.Pair
	grid    grid
}

// A grid rounds numbers so that their sums are exact in float64.
type grid float64

// newGrid returns the grid for sums whose size stays within limit.
func newGrid(limit float64) grid {
	_, exponent := math.Frexp(limit)
	return grid(math.Ldexp(3, exponent))
}

func (g grid) round(x float64) float64 { return float64(x) + float64(g) - float64(g) }

// step returns the least positive number on the grid.
func (g grid) step() float64 { return float64(g) / (3 << 51) }

// A grouping is table.Table.Distinct, but for tests.
type grouping func(*table.Table) (first []int, group []int32)

// Bin cuts each feature of some labelled records into at most maxBins bins.
func Bin(records *table.Table, maxBins, threads int) *Data {
	return newData(records, maxBins, threads, (*table.Table).Distinct)
}

func newData(records *table.Table, maxBins, threads int, group grouping) *Data {
	n, width := records.Len(), len(records.Schema)
	d := &Data{schema: records.Schema, binnings: make([]binning, width), columns: make([][]uint8, width)}
	weights := d.weigh(records)
	binned := table.New(records.Schema, n)
	ids := make([][]uint32, parallel.Threads(threads))
	parallel.For(threads, width, func(worker, j int) {
		ids[worker] = slices.Grow(ids[worker][:0], n)[:n]
		d.binnings[j] = binColumn(binned.Columns[j], records.Columns[j], weights, records.Schema[j].Type, maxBins, ids[worker])
	})
	var first []int
	first, d.rowOf = group(binned)
	d.rows, d.bins = len(first), make([]uint8, len(first)*width)
	for j := range d.columns {
		d.columns[j] = make([]uint8, d.rows)
	}
	parallel.Chunks(threads, d.rows, 512, func(_, lo, hi int) {
		for j, column := range binned.Columns {
			for r := lo; r < hi; r++ {
				bin := uint8(column[first[r]])
				d.columns[j][r], d.bins[r*width+j] = bin, bin
			}
		}
	})
	return d
}

// weigh sets the weights, on a grid that has room for any bootstrap sample.
func (d *Data) weigh(records *table.Table) []float64 {
	weights, heaviest := make([]float64, records.Len()), 1.0
	if records.Weights != nil {
		heaviest = float64(slices.Max(records.Weights))
	}
	d.grid, d.weights = newGrid(heaviest*float64(len(weights))), make([]kernel.Pair, len(weights))
	for i := range weights {
		w := max(d.grid.round(float64(records.Weight(i))), d.grid.step())
		weights[i], d.weights[i] = w, kernel.Pair{G: w * float64(records.Labels[i]), H: w}
	}
	return weights
}

func plus(a, b kernel.Pair) kernel.Pair  { return kernel.Pair{G: a.G + b.G, H: a.H + b.H} }
func minus(a, b kernel.Pair) kernel.Pair { return kernel.Pair{G: a.G - b.G, H: a.H - b.H} }

// sequence returns the numbers from lo up to hi.
func sequence(lo, hi int) []uint32 {
	numbers := make([]uint32, hi-lo)
	for i := range numbers {
		numbers[i] = uint32(lo + i)
	}
	return numbers
}
