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
	numbers []int
	// weights has a column for each exemplar c: -2c for its numbers, and then |c|².
	weights    kernel.Matrix
	categories []category
	scratch    sync.Pool
}

// A category stays out of the product, in which its one-hot vector would be mostly zeros.
type category struct {
	feature int
	// products has, by slot, -2 for each exemplar in that slot. It is nil where there is none.
	products [][]float32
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
	set, exemplars := &Set{state: s}, s.rows(schema)
	k := exemplars.Len()
	for j, field := range schema {
		if field.Type == table.Number {
			set.numbers = append(set.numbers, j)
			continue
		}
		products := make([][]float32, len(field.Levels)+2)
		for i, cell := range s.Columns[j] {
			if products[slot(cell)] == nil {
				products[slot(cell)] = make([]float32, k)
			}
			products[slot(cell)][i] = -2
		}
		set.categories = append(set.categories, category{j, products})
	}
	width := len(set.numbers)
	set.weights = kernel.NewMatrix(width+1, k)
	set.place(set.weights, set.weights.Row(width), exemplars, 0)
	for j := range width {
		for i := range k {
			set.weights.Row(j)[i] *= -2
		}
	}
	set.scratch.New = func() any {
		points := kernel.NewMatrix(width+1, blockRows)
		copy(points.Row(width), slices.Repeat([]float32{1}, blockRows))
		return &[2]kernel.Matrix{points, kernel.NewMatrix(blockRows, k)}
	}
	return set
}

// place writes the numbers of the rows from lo on, a column for each row, and their squared lengths.
func (s *Set) place(points kernel.Matrix, norms []float32, rows *table.Table, lo int) {
	for i := range norms {
		norms[i] = float32(len(s.categories))
	}
	for axis, j := range s.numbers {
		s.coordinates(points.Row(axis), j, rows.Columns[j][lo:lo+len(norms)])
		kernel.AddSquares(norms, points.Row(axis), 0)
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
			sums := products.Row(i)
			for _, c := range s.categories {
				if at := uint(slot(rows.Columns[c.feature][lo+i])); at < uint(len(c.products)) && c.products[at] != nil {
					kernel.Add(sums, sums, c.products[at])
				}
			}
			squared[lo+i] = max(float64(norm+kernel.Least(sums)), 0)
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
