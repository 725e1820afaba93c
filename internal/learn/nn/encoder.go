package nn

import (
	"slices"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/internal/base/wire"
	"github.com/swapcon/swapcon/table"
)

// The embeddings and binnings, under the names that model files hold.
const (
	PLE = "ple"
	EB  = "eb"
	LE  = "le"

	LogBins      = "log"
	EqualBins    = "equal"
	QuantileBins = "quantile"
)

// An Encoding says how features fill their slots of Bins values each.
type Encoding struct {
	Embedding, Binning string
	Bins               int
}

// An Encoder turns rows into cells, which stand for the contents of the slots.
//
// A slot has Bins inputs and one more for a missing value. The first layer keeps
// running totals of their weights W, total[b] = W[0] + ... + W[b-1], so that two
// neighbouring rows give any slot's part of its output:
//
//	PLE, with share f of bin b:  (1-f) * total[b] + f * total[b+1]
//	a single one at b:           total[b+1] - total[b]
//	LE, with standard score z:   z * (slope·W) + (intercept·W)
//
// LE's pair of rows follows the totals.
type Encoder struct {
	Encoding
	Features []Feature
}

// A Feature holds what was learnt about one column.
type Feature struct {
	Category bool
	// Places holds each level's place in the slot plus one, and 0 if it is unseen.
	Places wire.Packed[uint16]
	// A number x, or its logarithm, becomes (x - Origin) * Scale: a place among
	// the bins or, for LE, a standard score.
	Origin, Scale float64
	// Edges are where the quantile bins start, in rising order.
	Edges floats
}

// Cells holds encoded rows, one after another.
type Cells struct {
	Data  []kernel.Cell
	Slots int
}

func newCells(rows, slots int) Cells { return Cells{make([]kernel.Cell, rows*slots), slots} }

// Len returns the number of rows.
func (c Cells) Len() int { return len(c.Data) / c.Slots }

// Row returns the cells of row i.
func (c Cells) Row(i int) []kernel.Cell { return c.Data[i*c.Slots:][:c.Slots] }

func (c Cells) slice(lo, hi int) Cells { return Cells{c.Data[lo*c.Slots : hi*c.Slots], c.Slots} }

// inputs returns the number of weight rows in a slot.
func (e *Encoder) inputs() int { return e.Bins + 1 }

// totalRows returns the number of running totals in a slot.
func (e *Encoder) totalRows() int { return e.Bins + 2 }

// encodeRange encodes as many rows as dst holds, at most chunk, from row lo on.
func (e *Encoder) encodeRange(dst Cells, t *table.Table, lo int) {
	for j, column := range t.Columns {
		e.encodeColumn(dst, j, column[lo:lo+dst.Len()])
	}
}

// encodeRows encodes at most chunk scattered rows. Fetching a column's values in
// a loop of their own lets their cache misses overlap.
func (e *Encoder) encodeRows(dst Cells, t *table.Table, rows []int) {
	var values [chunk]float32
	for j, column := range t.Columns {
		for i, row := range rows {
			values[i] = column[row]
		}
		e.encodeColumn(dst, j, values[:len(rows)])
	}
}

// encodeColumn encodes at most chunk values of feature j. Each case has a short
// loop of its own, in which the processor can overlap many values.
func (e *Encoder) encodeColumn(dst Cells, j int, values []float32) {
	f, cells := &e.Features[j], dst.Data[j:]
	switch {
	case f.Category:
		for i, code := range values {
			cells[i*dst.Slots] = f.level(code)
		}
	case e.Embedding == LE:
		const farthest = 1e3 // standard deviations
		for i, x := range values {
			z := clamp((float64(x)-f.Origin)*f.Scale, -farthest, farthest)
			cells[i*dst.Slots] = kernel.Cell{Row: uint32(e.totalRows()), Low: float32(z), High: 1}
		}
	default:
		var places [chunk]float64
		e.locate(places[:len(values)], f, values)
		e.fillBins(cells, dst.Slots, places[:len(values)])
	}
	for i, value := range values {
		if table.IsMissing(value) {
			cells[i*dst.Slots] = single(e.Bins)
		}
	}
}

// locate finds where values lie among the bins: 2.5 is half-way through bin 2.
func (e *Encoder) locate(places []float64, f *Feature, values []float32) {
	origin, scale := f.Origin, f.Scale
	switch e.Binning {
	case LogBins:
		kernel.SignedLogs(places, values)
		for i, log := range places {
			places[i] = (log - origin) * scale
		}
	case EqualBins:
		for i, x := range values {
			places[i] = (float64(x) - origin) * scale
		}
	default:
		for i, x := range values {
			places[i] = f.rank(x)
		}
	}
}

func (e *Encoder) fillBins(cells []kernel.Cell, stride int, places []float64) {
	bins, oneHot := e.Bins, e.Embedding == EB
	// Just below the end, the share rounds to one and the bin is still the last.
	end := float64(bins) - 1e-9
	for i, place := range places {
		place = clamp(place, 0, end)
		bin := int(place)
		if share := float32(place - float64(bin)); oneHot {
			cells[i*stride] = single(bin)
		} else {
			cells[i*stride] = kernel.Cell{Row: uint32(bin), Low: 1 - share, High: share}
		}
	}
}

// single returns the cell of a slot that holds a single one.
func single(place int) kernel.Cell { return kernel.Cell{Row: uint32(place), Low: -1, High: 1} }

func (f *Feature) level(code float32) kernel.Cell {
	if code >= 0 && code < float32(len(f.Places)) && f.Places[int(code)] > 0 {
		return single(int(f.Places[int(code)]) - 1)
	}
	return kernel.Cell{}
}

// rank returns the place of x among the edges, with a fraction between two.
func (f *Feature) rank(x float32) float64 {
	i, found := slices.BinarySearch(f.Edges, x)
	if found || i == 0 {
		return float64(i)
	}
	if i == len(f.Edges) {
		return float64(i - 1)
	}
	below, above := float64(f.Edges[i-1]), float64(f.Edges[i])
	return float64(i-1) + (float64(x)-below)/(above-below)
}

// clamp sends NaN to lowest, which the built-in min and max would not.
func clamp(x, lowest, highest float64) float64 {
	if x > highest {
		return highest
	}
	if x >= lowest {
		return x
	}
	return lowest
}
