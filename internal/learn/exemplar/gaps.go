package exemplar

import (
	"math"
	"slices"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/table"
)

// Gaps tracks how far each row of a table is from the nearest of a growing set of
// its rows, for a caller that picks them itself.
type Gaps struct {
	// Squared holds each row's squared distance, which is huge until a row is added.
	Squared []float32

	schema  table.Schema
	points  [][]float32
	scratch []float32
}

// NewGaps starts with an empty set. The rows set each number's scale.
func NewGaps(rows *table.Table) *Gaps { return standardised(rows).newGaps(rows) }

func (s state) newGaps(rows *table.Table) *Gaps {
	g := &Gaps{Squared: slices.Repeat([]float32{math.MaxFloat32}, rows.Len()), schema: rows.Schema, scratch: make([]float32, rows.Len())}
	for j, column := range rows.Columns {
		if column = slices.Clone(column); rows.Schema[j].Type == table.Number {
			s.coordinates(column, j, column)
		} else {
			for i, cell := range column {
				column[i] = float32(slot(cell))
			}
		}
		g.points = append(g.points, column)
	}
	return g
}

// Add puts a row into the set.
func (g *Gaps) Add(row int) {
	clear(g.scratch)
	for j, column := range g.points {
		if g.schema[j].Type == table.Number {
			kernel.AddSquares(g.scratch, column, column[row])
		} else {
			kernel.AddUnequal(g.scratch, column, column[row], 2)
		}
	}
	for i, d := range g.scratch {
		g.Squared[i] = min(g.Squared[i], d)
	}
}
