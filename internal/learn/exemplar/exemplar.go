// Package exemplar stands a few rows in for many, and measures how far any row is
// from the nearest of them. One matrix product does that for a block of rows.
//
// Numbers are standardised on a logarithmic scale and capped, so that one wild
// cell cannot outweigh the rest. Two different categories are as far apart as
// their one-hot vectors, and a missing number stands at its column's mean.
package exemplar

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/base/wire"
	"github.com/swapcon/swapcon/table"
)

const (
	// Most is the largest number of exemplars.
	Most = 1 << 10
	// farthest caps a number, in deviations, and leastDeviation keeps a column that
	// hardly varies from deciding everything. It is in units of log₂.
	farthest, leastDeviation = 5, 0.07
	blockRows                = 64
)

// state is what is stored.
type state struct {
	// Mean and Scale standardise the logarithm of each number.
	Mean, Scale wire.Packed[float32]
	// Placed is set when numbers are coordinates already, and take no logarithm.
	Placed bool `cbor:",omitempty"`
	// Columns hold the exemplars' cells.
	Columns []wire.Packed[float32]
}

// A Set is some exemplars. It is safe for concurrent use.
type Set struct {
	state
	schema table.Schema
	// axes holds each feature's first coordinate, and then their number. For a
	// category, places has the coordinate of each level's code plus two, or -1.
	axes   []int
	places [][]int32
	// weights has a column for each exemplar c: -2c, and then |c|².
	weights kernel.Matrix
	scratch sync.Pool
}

// Fit picks at most k of the rows, each with a chance that grows with its squared
// distance from those picked before, so that rare kinds of rows get one too. The
// reference rows set each number's scale.
func Fit(rows, reference *table.Table, k int, seed uint64) *Set {
	return standardised(reference).fit(rows, k, seed)
}

// standardised returns the state that scales numbers as in the given rows.
func standardised(rows *table.Table) state {
	s := state{Mean: make([]float32, len(rows.Schema)), Scale: make([]float32, len(rows.Schema))}
	for j, column := range rows.Columns {
		s.Mean[j], s.Scale[j] = standardise(column)
	}
	return s
}

// FitPlaced is Fit for rows whose numbers are coordinates already.
func FitPlaced(rows *table.Table, k int, seed uint64) *Set {
	width := len(rows.Schema)
	return state{Mean: make([]float32, width), Scale: slices.Repeat([]float32{1}, width), Placed: true}.fit(rows, k, seed)
}

func (s state) fit(rows *table.Table, k int, seed uint64) *Set {
	for _, column := range rows.Take(spread(s.newGaps(rows), min(k, Most), seed)).Columns {
		s.Columns = append(s.Columns, column)
	}
	return s.open(rows.Schema)
}

func standardise(column []float32) (mean, scale float32) {
	var n, sum, squares float64
	for _, cell := range column {
		if !table.IsMissing(cell) {
			x := kernel.SignedLog(float64(cell))
			n, sum, squares = n+1, sum+x, squares+x*x
		}
	}
	n = max(n, 1)
	return float32(sum / n), float32(1 / (math.Sqrt(max(squares-sum*sum/n, 0)/n) + leastDeviation))
}

// coordinates places the cells of number j. Dst may be the cells.
func (s *state) coordinates(dst []float32, j int, cells []float32) {
	var logs [blockRows]float64
	mean, scale := s.Mean[j], s.Scale[j]
	for part := range slices.Chunk(cells, blockRows) {
		if !s.Placed {
			kernel.SignedLogs(logs[:], part)
		}
		for i, cell := range part {
			x := cell
			if !s.Placed {
				x = float32(logs[i])
			}
			switch z := (x - mean) * scale; {
			case table.IsMissing(cell):
				dst[i] = 0
			case z > farthest:
				dst[i] = farthest
			case z < -farthest:
				dst[i] = -farthest
			default:
				dst[i] = z
			}
		}
		dst = dst[len(part):]
	}
}

// spread is the seeding of k-means++.
func spread(gaps *Gaps, k int, seed uint64) (picked []int) {
	rng, n := random.New(seed), len(gaps.Squared)
	for next := rng.IntN(n); ; {
		picked = append(picked, next)
		gaps.Add(next)
		total := 0.0
		for _, d := range gaps.Squared {
			total += float64(d)
		}
		if len(picked) == k || total == 0 {
			return picked
		}
		left := (1 - rng.Float64()) * total
		next = slices.IndexFunc(gaps.Squared, func(d float32) bool { left -= float64(d); return left <= 0 })
		if next < 0 {
			next = n - 1
		}
	}
}

// slot numbers the cells of a category from zero: missing, unseen, and then the levels.
func slot(cell float32) int {
	if table.IsMissing(cell) {
		return 0
	}
	return int(cell) + 2
}

// rows returns the exemplars as a table.
func (s state) rows(schema table.Schema) *table.Table {
	rows := &table.Table{Schema: schema}
	for _, column := range s.Columns {
		rows.Columns = append(rows.Columns, column)
	}
	return rows
}

func (s state) open(schema table.Schema) *Set {
	set := &Set{state: s, schema: schema, places: make([][]int32, len(schema))}
	width := 0
	for j, field := range schema {
		if set.axes = append(set.axes, width); field.Type == table.Number {
			width++
			continue
		}
		set.places[j] = slices.Repeat([]int32{-1}, len(field.Levels)+2)
		for _, cell := range s.Columns[j] {
			if place := &set.places[j][slot(cell)]; *place < 0 {
				*place = int32(width)
				width++
			}
		}
	}
	exemplars := s.rows(schema)
	k := exemplars.Len()
	set.weights = kernel.NewMatrix(width+1, k)
	norms := make([]float32, k)
	set.place(set.weights, norms, exemplars, 0)
	for i := range set.weights.Data {
		set.weights.Data[i] *= -2
	}
	copy(set.weights.Row(width), norms)
	set.scratch.New = func() any {
		return &[2]kernel.Matrix{kernel.NewMatrix(width+1, blockRows), kernel.NewMatrix(blockRows, k)}
	}
	return set
}

// place writes the coordinates of the rows from lo on, a column for each row with a one
// at its end, and their squared lengths.
func (s *Set) place(points kernel.Matrix, norms []float32, rows *table.Table, lo int) {
	clear(norms)
	clear(points.Data)
	for j, column := range rows.Columns {
		cells, places := column[lo:lo+len(norms)], s.places[j]
		if places == nil {
			s.coordinates(points.Row(s.axes[j]), j, cells)
			kernel.AddSquares(norms, points.Row(s.axes[j]), 0)
			continue
		}
		for i, cell := range cells {
			if norms[i]++; uint(slot(cell)) < uint(len(places)) && places[slot(cell)] >= 0 {
				points.Row(int(places[slot(cell)]))[i] = 1
			}
		}
	}
	ones := points.Row(points.Rows - 1)
	for i := range ones {
		ones[i] = 1
	}
}

// Squared writes each row's squared distance from the nearest exemplar.
func (s *Set) Squared(rows *table.Table, squared []float64) {
	scratch := s.scratch.Get().(*[2]kernel.Matrix)
	defer s.scratch.Put(scratch)
	var norms [blockRows]float32
	for lo := 0; lo < rows.Len(); lo += blockRows {
		n := min(blockRows, rows.Len()-lo)
		points, products := scratch[0], scratch[1].Slice(0, n)
		points.Cols = n
		s.place(points, norms[:n], rows, lo)
		kernel.Mul(products, points, s.weights, kernel.TransposeA)
		for i, norm := range norms[:n] {
			squared[lo+i] = max(float64(norm+kernel.Least(products.Row(i))), 0)
		}
	}
}

// MarshalBinary returns what Load reads.
func (s *Set) MarshalBinary() ([]byte, error) { return wire.Marshal(s.state) }

// Load reads a Set from bytes that need not be trusted.
func Load(data []byte, schema table.Schema) (*Set, error) {
	const mostWeights = 1 << 24
	var s state
	if err := wire.Unmarshal(data, &s); err != nil {
		return nil, err
	}
	rows := s.rows(schema)
	if err := rows.Validate(); err != nil {
		return nil, err
	}
	k, width := rows.Len(), 0
	for _, field := range schema {
		width += min(k, len(field.Levels)+2)
	}
	wild := func(x float32) bool { return x*0 != 0 }
	if k == 0 || k > Most || k*width > mostWeights || len(s.Mean) != len(schema) || len(s.Scale) != len(schema) ||
		slices.ContainsFunc(s.Mean, wild) || slices.ContainsFunc(s.Scale, wild) {
		return nil, errors.New("the exemplars do not fit the features")
	}
	return s.open(schema), nil
}
