package cell

import (
	"bytes"
	"slices"

	"github.com/swapcon/swapcon/table"
)

// A Profile says what a sample shows of one column.
type Profile struct {
	// Cells are those that are not missing.
	Cells [][]byte
	// numbers counts the cells that are numbers in some style.
	numbers int
	// durations counts those that state a unit of time.
	durations int
	// Point and Comma say that some cell is a number with only that decimal mark.
	Point, Comma bool
}

// NewProfile studies the cells, and takes the slice over.
func NewProfile(cells [][]byte) *Profile {
	p := &Profile{Cells: slices.DeleteFunc(cells, IsMissing)}
	for _, c := range p.Cells {
		mark := Either.Mark()
		if p.Point {
			mark = '.'
		}
		switch _, plain := Plain(c, mark); {
		case plain:
			p.numbers++
		case IsNumber(c):
			p.numbers++
			style := Evidence(c)
			p.Point, p.Comma = p.Point || style == Point, p.Comma || style == Comma
		case IsScaled(c):
			p.numbers++
		case isDuration(c):
			p.durations++
		}
	}
	return p
}

// IsNumeric reports whether at least half of the cells are numbers. Text among
// them is then a fault, and does not turn the column into categories.
func (p *Profile) IsNumeric() bool {
	if p.numbers*2 >= len(p.Cells) || p.hasDurations() {
		return true
	}
	none := 0
	for _, c := range p.Cells {
		if bytes.EqualFold(c, []byte("none")) {
			none++
		}
	}
	return p.numbers > 0 && p.numbers*2 >= len(p.Cells)-none
}

// hasDurations reports whether most cells state a unit of time. A few among bare numbers
// are faults, since the unit of the others is unknown.
func (p *Profile) hasDurations() bool { return p.durations*2 > len(p.Cells) }

// Style returns the decimal mark that the column shows, or else the fallback.
func (p *Profile) Style(fallback Style) Style {
	switch {
	case p.hasDurations():
		return Seconds
	case p.Point && p.Comma:
		return Either
	case p.Point:
		return Point
	case p.Comma:
		return Comma
	}
	return fallback
}

// Share returns that of a spread of the cells which pass a test.
func (p *Profile) Share(test func([]byte) bool) float64 {
	passed, tried := 0, 0
	for i := 0; i < len(p.Cells); i += len(p.Cells)/SniffRows + 1 {
		if tried++; test(p.Cells[i]) {
			passed++
		}
	}
	return float64(passed) / float64(max(tried, 1))
}

// Mostly reports whether that share is over a half.
func (p *Profile) Mostly(test func([]byte) bool) bool { return p.Share(test) > 0.5 }

// HasShape reports whether most cells have a shape.
func (p *Profile) HasShape(s Shape) bool {
	return p.Mostly(func(c []byte) bool { return ShapeOf(c) == s })
}

// Distinct returns the values as categories.
func (p *Profile) Distinct() map[string]bool {
	values := map[string]bool{}
	for _, c := range p.Cells {
		values[table.LevelKey(string(c))] = true
	}
	return values
}

// EnoughRows is the fewest cells from which a pattern is believed.
const EnoughRows = 20

// CountsRows reports whether nearly every cell is one more than the last. The count may
// start again where files were joined, but one that keeps wrapping identifies no row.
func (p *Profile) CountsRows() bool {
	if len(p.Cells) < EnoughRows {
		return false
	}
	breaks, last := 0, 0.0
	for i, c := range p.Cells {
		value, _ := Float(c, p.Style(Point))
		if i > 0 && value != last+1 {
			if breaks++; breaks*20 > len(p.Cells) {
				return false
			}
		}
		last = value
	}
	return 2*len(p.Distinct()) > len(p.Cells)
}

// DateOrder returns whether the dates start with the day or the month, and false if
// some of them could be either.
func (p *Profile) DateOrder() (order Order, known bool) {
	var dayOnly, monthOnly, ambiguous bool
	for _, c := range p.Cells {
		day, dayErr := Time(c, DayFirst)
		month, monthErr := Time(c, MonthFirst)
		dayOnly = dayOnly || dayErr == nil && monthErr != nil
		monthOnly = monthOnly || monthErr == nil && dayErr != nil
		ambiguous = ambiguous || dayErr == nil && monthErr == nil && day != month
	}
	switch {
	case dayOnly && !monthOnly:
		return DayFirst, true
	case monthOnly && !dayOnly:
		return MonthFirst, true
	}
	return UnknownOrder, !ambiguous
}

// SniffRows is how many rows settle a separator, a header or the shape of a column.
const SniffRows = 100
