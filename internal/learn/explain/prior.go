package explain

import (
	"math"
	"slices"

	"github.com/swapcon/swapcon/table"
)

const (
	// A number's prior is measured at this many quantiles of each class.
	gridQuantiles = 24
	// It is a mean over this many rows of each class, besides the usual row.
	backgroundRows = 4
	// Wide tables and long lists of categories get fewer, to stay within this many cells.
	priorCells = 1 << 25
	// Of a category, this many levels are measured: the others count as unseen.
	mostLevels = 256
)

// A prior says how far each value of a feature raises the log odds of rows in
// general, over the usual value. That is informative even for an alert whose own
// score is saturated, or is kept high by redundant features.
type prior struct {
	// grid holds the values in order. Gains has one more element, for a missing cell.
	grid     []float32
	gains    []float32
	category bool
}

// grid returns the values at which feature j is measured.
func grid(rows *table.Table, j, quantiles int, classes [2][]int) (values []float32) {
	column := rows.Columns[j]
	if field := rows.Schema[j]; field.Type == table.Category {
		values = []float32{table.Unseen}
		for _, class := range classes {
			for _, i := range rows.Draw(class, mostLevels/2, nil, 0) {
				values = append(values, column[i])
			}
		}
		for level := range min(len(field.Levels), mostLevels) {
			values = append(values, float32(level))
		}
		return ordered(values)
	}
	for _, class := range classes {
		cells := make([]float32, 0, len(class))
		for _, i := range class {
			if !table.IsMissing(column[i]) {
				cells = append(cells, column[i])
			}
		}
		slices.Sort(cells)
		for q := 0; q <= quantiles && len(cells) > 0; q++ {
			values = append(values, cells[q*(len(cells)-1)/quantiles])
		}
	}
	if len(values) == 0 {
		return []float32{0}
	}
	// Some models tell values beyond those of training apart.
	low, high := float64(slices.Min(values)), float64(slices.Max(values))
	for _, factor := range []float64{0.01, 1, 30, 1000} {
		values = append(values,
			float32(max(low-factor*(1+math.Abs(low)), -math.MaxFloat32)), float32(min(high+factor*(1+math.Abs(high)), math.MaxFloat32)))
	}
	return ordered(values)
}

func ordered(values []float32) []float32 {
	values = slices.DeleteFunc(values, table.IsMissing)
	slices.Sort(values)
	return slices.Compact(values)
}

// measurePriors is the only work that grows with the square of the features.
func (e *Explainer) measurePriors(rows *table.Table, classes [2][]int) {
	width := len(rows.Columns)
	room := priorCells / (width * width * 2 * gridQuantiles)
	quantiles, each := gridQuantiles, min(backgroundRows, room/2)
	if room == 0 {
		quantiles = 1
	}
	drawn := slices.Concat([]int{0}, rows.Draw(classes[0], each, nil, 0), rows.Draw(classes[1], each, nil, 0))
	background := (&table.Table{Schema: rows.Schema, Columns: rows.Columns}).Take(drawn)
	for j, column := range background.Columns {
		column[0] = e.Usual[j].Cell
	}
	for j := range rows.Columns {
		e.priors = append(e.priors, e.measurePrior(background, j, grid(rows, j, quantiles, classes)))
	}
}

func (e *Explainer) measurePrior(background *table.Table, j int, grid []float32) prior {
	values, n := append(slices.Clone(grid), table.Missing(), e.Usual[j].Cell), background.Len()
	copies := make([]int, n*len(values))
	for i := range copies {
		copies[i] = i % n
	}
	probes := background.Take(copies)
	for i := range copies {
		probes.Columns[j][i] = values[i/n]
	}
	scores := e.logOdds(probes)
	p := prior{grid: grid, gains: make([]float32, len(grid)+1), category: background.Schema[j].Type == table.Category}
	usual := scores[n*len(p.gains):]
	for i, score := range scores[:n*len(p.gains)] {
		p.gains[i/n] += float32(score-usual[i%n]) / float32(n)
	}
	return p
}

// gain interpolates between the values of the grid.
func (p *prior) gain(cell float32) float64 {
	if table.IsMissing(cell) {
		return float64(p.gains[len(p.grid)])
	}
	k, found := slices.BinarySearch(p.grid, cell)
	switch {
	case found || k == 0:
		return float64(p.gains[k])
	case p.category:
		return float64(p.gains[0])
	case k == len(p.grid):
		return float64(p.gains[k-1])
	}
	share := (float64(cell) - float64(p.grid[k-1])) / (float64(p.grid[k]) - float64(p.grid[k-1]))
	return float64(p.gains[k-1]) + share*float64(p.gains[k]-p.gains[k-1])
}
