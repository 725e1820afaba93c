package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/table"
)

// A rawRow is one of the first rows, before the table's shape is known.
type rawRow struct {
	cells  [][]byte
	offset int
	line   int64
	// filled counts the cells that are not empty, and reach is just past the last.
	filled, reach int
}

// sniff finds the separator, and the first rows that are not blank.
func sniff(start []byte, line int64) (separator byte, rows []rawRow, err error) {
	if len(bytes.Trim(start, Separators+" \r\n")) == 0 {
		return 0, nil, format.ErrEmpty
	}
	// Most files show their shape in far less than the whole sample.
	if n := 64 << 10; len(start) > n && bytes.Count(start[:n], []byte{'\n'}) > cell.SniffRows {
		start = start[:format.LineEnd(start, n)]
	}
	candidates := Separators
	if named, ok := bytes.CutPrefix(bytes.ToLower(bytes.TrimLeft(start[:min(len(start), 6)], `"`)), []byte("sep=")); ok && len(named) > 0 && bytes.ContainsAny(named[:1], Separators) {
		candidates = string(named[:1])
	}
	best := 0.0
	for _, candidate := range []byte(candidates) {
		found := firstRows(start, candidate, line)
		if score := fit(found); score > best {
			best, separator, rows = score, candidate, found
		}
	}
	// Spaces also stand inside cells, so they separate only where nothing else does.
	if !isSeparated(rows) && len(candidates) > 1 {
		if spaced := firstRows(start, ' ', line); isSpaced(spaced) {
			return ' ', spaced, nil
		} else if len(spaced) == 0 {
			return 0, nil, format.ErrNoRecords
		}
	}
	switch {
	case best > 0:
		return separator, rows, nil
	case endsInLongLine(start):
		return 0, nil, format.ErrLongLine
	}
	return 0, nil, errors.New("found no columns\nhint: separate the cells with commas, semicolons, tabs, pipes or spaces")
}

func firstRows(text []byte, separator byte, line int64) (rows []rawRow) {
	for s := newSplitter(nil, text, &Dialect{Separator: separator}, line); s.at < len(text) && len(rows) < cell.SniffRows; {
		row := rawRow{offset: s.at, line: s.line}
		if s.skipSummary(text, s.at, s.line) {
			continue
		}
		starts, err := s.record(nil)
		if err != nil {
			// The row stays, so that it is refused in its turn.
			rows = append(rows, row)
			continue
		}
		for j := range min(len(starts)-1, table.MaxColumns+1) {
			if row.cells = append(row.cells, cellAt(s.text, starts, j)); len(row.cells[j]) > 0 {
				row.filled, row.reach = row.filled+1, j+1
			}
		}
		if row.filled > 0 {
			rows = append(rows, row)
		}
	}
	return rows
}

// usualWidth returns the commonest width above 1, the wider of equals, or 0.
func usualWidth(rows []rawRow) (width int) {
	counts := map[int]int{}
	for _, row := range rows {
		if n := len(row.cells); n > 1 {
			if counts[n]++; counts[n] > counts[width] || counts[n] == counts[width] && n > width {
				width = n
			}
		}
	}
	return width
}

// fit scores a separator: a point for each row of the usual width, and up to one
// more as its cells are free of other separators.
func fit(rows []rawRow) (score float64) {
	width := usualWidth(rows)
	for _, row := range rows {
		if width == 0 || len(row.cells) != width {
			continue
		}
		clean := 0
		for _, c := range row.cells {
			if !bytes.ContainsAny(c, Separators) || cell.IsNumber(c) {
				clean++
			}
		}
		score += 1 + float64(clean)/float64(width)
	}
	return score
}

// measure settles the header and the width, and returns the first record.
func (d *Dialect) measure(s *format.Table, rows []rawRow, o format.Options) (first rawRow, err error) {
	d.Width = usualWidth(rows)
	if titles := countTitles(rows, d.Width, o); titles > 0 {
		rows = rows[titles:]
		s.Notes = append(s.Notes, fmt.Sprintf("the table starts on line %d: what is above it is taken as a title", rows[0].line))
	}
	least := max(len(o.Features), 1)
	if isHeader(rows[0], rows[1:], o) {
		d.header, d.Width, least = rows[0].cells, len(rows[0].cells), rows[0].reach
		if rows = rows[1:]; len(rows) > 1 && isUnits(rows[0], rows[1]) {
			s.Notes = append(s.Notes, fmt.Sprintf("line %d is taken as a row of units", rows[0].line))
			rows = rows[1:]
		}
	}
	// Columns at the end with neither name nor content are trailing separators.
	for _, row := range rows {
		least = max(least, row.reach)
	}
	d.Width = min(d.Width, least)
	if err := format.CheckWidth(d.Width); err != nil {
		return first, err
	}
	if rows = slices.DeleteFunc(rows, func(row rawRow) bool { return slices.EqualFunc(row.cells, d.header, bytes.Equal) && row.filled > 0 }); len(rows) == 0 {
		return first, format.ErrNoRecords
	}
	d.findTotals(rows)
	if d.header != nil {
		d.header = d.header[:d.Width]
		for _, name := range d.header {
			s.Names = append(s.Names, string(name))
		}
	}
	return rows[0], nil
}

// countTitles returns how many rows lie above the table.
func countTitles(rows []rawRow, width int, o format.Options) int {
	reach := 0
	for _, row := range rows {
		if len(row.cells) == width {
			reach = max(reach, row.reach)
		}
	}
	// A title is short, or is padded with separators by a spreadsheet.
	top := slices.IndexFunc(rows, func(row rawRow) bool {
		return row.reach >= reach || len(row.cells) >= reach && row.filled > max(reach/2, 2)
	})
	for top >= 0 && top+2 < len(rows) && isComment(rows[top]) && isHeader(rows[top+1], rows[top+2:], o) {
		top++
	}
	if top <= 0 || isHeader(rows[top], rows[top+1:], o) {
		return max(top, 0)
	}
	// Above a record, what could be a damaged record or header is not passed over.
	for i, row := range rows[:top] {
		if row.filled == 0 || !isComment(row) && (row.filled > reach/2 || cell.IsNumber(row.cells[0]) || len(row.cells[0]) == 0 || slices.ContainsFunc(row.cells[1:], cell.IsNumber)) {
			return i
		}
	}
	return top
}

// isUnits reports whether a row under the header has only dashes and units. Those are
// in brackets, or else are words above numbers in a row that has dashes too.
func isUnits(row, below rawRow) bool {
	dashes := slices.ContainsFunc(row.cells, func(c []byte) bool { return string(c) == "-" })
	for j, c := range row.cells {
		switch {
		case len(bytes.Trim(c, "-:+")) == 0:
		case c[0] == '[' || c[0] == '(' && !cell.IsNumber(c):
		case !dashes || cell.IsValue(c) || cell.IsMissing(c) || j >= len(below.cells) || !cell.IsNumber(below.cells[j]):
			return false
		}
	}
	return row.filled > 0
}

func isComment(row rawRow) bool {
	return row.filled > 0 && (bytes.HasPrefix(row.cells[0], []byte("# ")) || bytes.HasPrefix(row.cells[0], []byte("sep=")))
}

// isHeader reports whether a row names the columns of the rows below it.
func isHeader(row rawRow, below []rawRow, o format.Options) bool {
	// A word over a column of values is a name. So is a known name, or pandas'
	// 0, 1, 2; a value or a word that recurs in its column is not.
	if !slices.ContainsFunc(row.cells, cell.IsValue) { // joined files repeat their header
		below = slices.DeleteFunc(slices.Clone(below), func(other rawRow) bool { return slices.EqualFunc(other.cells, row.cells, bytes.Equal) })
	}
	names, values, recurring, counted := 0, 0, 0, 0
	for j, c := range row.cells {
		if cell.IsMissing(c) {
			continue
		}
		typed, filled, recurs := survey(below, j, c)
		key := table.Key(string(c))
		switch {
		case cell.IsValue(c):
			values++
			if string(c) == strconv.Itoa(counted) {
				counted++
			}
		case recurs*2 <= filled && (slices.Contains(format.LabelNames, key) || key == table.Key(o.LabelColumn)):
			return true
		case typed*2 > filled:
			names++
		case recurs > 0:
			recurring++
		}
	}
	if names > 0 {
		return names >= values
	}
	return counted >= 4 && counted == row.filled || row.filled > 0 && values == 0 && recurring == 0
}

// survey counts the cells of column j that are values, are filled, and equal text.
func survey(rows []rawRow, j int, text []byte) (typed, filled, equal int) {
	for _, row := range rows {
		if j >= len(row.cells) || cell.IsMissing(row.cells[j]) {
			continue
		}
		if filled++; cell.IsValue(row.cells[j]) {
			typed++
		} else if bytes.EqualFold(row.cells[j], text) {
			equal++
		}
	}
	return typed, filled, equal
}
