// Package layout describes the columns of the public data sets, as plain data.
package layout

import (
	"slices"
	"strings"
	"time"

	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/table"
)

// A Layout describes the columns of a known data set. Columns that it does not
// list as features are left out; their names say what they are.
type Layout struct {
	Name string
	// Kind says what the features mean. Layouts of one kind can share a model.
	Kind string
	// Features are in the order of the published files.
	Features []string
	// extras are features that only some forms have.
	extras []string
	// Aliases maps the table.Key of another spelling to the column's name.
	Aliases map[string]string
	// leftOut says why a column that could pass for a feature is none.
	leftOut map[string]string
	// categories are the features that are not numbers.
	categories []string
	// Trailers lists, for each form without a header, the columns after the features.
	Trailers [][]string
	// headerless is a form without a header whose features do not come first.
	headerless []string
	// marker is a feature that in a file without a header mostly has one of
	// markerValues.
	marker       string
	markerValues []string
	// lists are columns whose cells may hold commas without quotes.
	lists []string
	// Labels gives the meaning of label values that differ from the plain ones.
	// With it, other numbers are refused.
	Labels map[string]table.Label
	// NamesAttacks says that any label that is not a plain word names an attack.
	NamesAttacks bool
	// RewriteLabel, if set, turns a label into a plain word or an attack's name.
	RewriteLabel func(string) string
	// DateInName says that a time of day belongs to the date in the file's name.
	DateInName bool
	// WorkingDays are the spans of dates that were captured only by day, and published
	// with a 12-hour clock and no AM or PM.
	WorkingDays [][2]time.Time
	// InSeconds says that durations are in seconds, where the names stand for microseconds.
	InSeconds bool
	// CountsPayload says that the byte counts are those of payloads, and not of IP packets.
	CountsPayload bool
}

// IsWorkingDay reports whether a time lies in one of the WorkingDays.
func (l *Layout) IsWorkingDay(at time.Time) bool {
	return slices.ContainsFunc(l.WorkingDays, func(span [2]time.Time) bool { return !at.Before(span[0]) && at.Before(span[1]) })
}

// Recognise returns the layout of a table, or nil. Names is nil without a header.
// A header may lack a fifth of the features, as people drop columns from their copies.
func Recognise(names []string, sample *format.Cells) (best *Layout) {
	most := 0
	for _, l := range Known {
		if names == nil {
			if l.Fits(sample) {
				return l
			}
			continue
		}
		lacking := len(format.NewIndex(l.Canonical(names)).Lacks(l.Features))
		if score := len(l.Features) - 2*lacking; lacking*5 <= len(l.Features) && score > most {
			best, most = l, score
		}
	}
	if best == cic && sample != nil && hasSeconds(names, sample) {
		return cicPython
	}
	return best
}

// Resemble returns the layout that a headerless table would have with one more
// feature, or nil.
func Resemble(sample *format.Cells) *Layout {
	for _, l := range Known {
		form := l.HeaderlessNames(sample.Width + 1)
		for j, name := range form {
			if name != l.marker && slices.Contains(l.Features, name) && l.fitsForm(sample, slices.Delete(slices.Clone(form), j, j+1)) {
				return l
			}
		}
	}
	return nil
}

// Canonical returns names as the layout spells them.
func (l *Layout) Canonical(names []string) []string {
	names = slices.Clone(names)
	for j, name := range names {
		if usual, ok := l.Aliases[table.Key(name)]; ok {
			names[j] = usual
		}
	}
	return names
}

// HeaderlessNames returns the columns of the headerless form of that width, or nil.
func (l *Layout) HeaderlessNames(width int) []string {
	if len(l.headerless) == width {
		return l.headerless
	}
	for _, tail := range l.Trailers {
		if len(l.Features)+len(tail) == width {
			return slices.Concat(l.Features, tail)
		}
	}
	return nil
}

// Fits reports whether most of the first rows of a headerless table agree with l.
func (l *Layout) Fits(sample *format.Cells) bool {
	form := l.HeaderlessNames(sample.Width)
	return form != nil && l.fitsForm(sample, form)
}

func (l *Layout) fitsForm(sample *format.Cells, form []string) bool {
	rows, agree := min(len(sample.Rows), cell.SniffRows), 0
	for i := range rows {
		if l.fitsRow(sample, i, form) {
			agree++
		}
	}
	return agree > 0 && agree*2 >= rows
}

func (l *Layout) fitsRow(sample *format.Cells, i int, form []string) bool {
	for j, name := range form {
		c := sample.Cell(i, j)
		if name == l.marker && !slices.Contains(l.markerValues, strings.ToUpper(string(c))) {
			return false
		}
		if !cell.IsMissing(c) && cell.IsNumber(c) == slices.Contains(l.categories, name) && slices.Contains(l.Features, name) {
			return false
		}
	}
	return true
}

// ReasonToOmit says why the layout leaves a column out, or returns "".
func (l *Layout) ReasonToOmit(column string) string {
	for name, reason := range l.leftOut {
		if table.Key(name) == table.Key(column) {
			return reason
		}
	}
	return ""
}

// ListColumns returns the places of l.Lists in a table, in order.
func (l *Layout) ListColumns(names []string) (places []int) {
	for j, name := range names {
		if slices.ContainsFunc(l.lists, func(list string) bool { return table.Key(list) == table.Key(name) }) {
			places = append(places, j)
		}
	}
	return places
}

// Schema returns the layout's features, extras included.
func (l *Layout) Schema() table.Schema {
	schema := make(table.Schema, len(l.Features)+len(l.extras))
	for k, name := range slices.Concat(l.Features, l.extras) {
		if schema[k].Name = name; slices.Contains(l.categories, name) {
			schema[k].Type = table.Category
		}
	}
	return schema
}
