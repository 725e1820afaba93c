package delimited

import (
	"bytes"
	"slices"

	"github.com/swapcon/swapcon/internal/input/cell"
)

// minValues is how many values a line needs to pass for a record with no other to compare.
const minValues = 4

func countValues(cells [][]byte) (n int) {
	for _, c := range cells {
		if cell.IsValue(c) || cell.IsMissing(c) {
			n++
		}
	}
	return n
}

// isSpaced reports whether rows that were split at spaces are a table, and not prose
// or titles: half of them reach the usual width, with values in a third of their cells.
func isSpaced(rows []rawRow) bool {
	width, records := usualWidth(rows), 0
	for _, row := range rows {
		if n := countValues(row.cells); len(row.cells) >= width && 3*n >= len(row.cells) && slices.ContainsFunc(row.cells, cell.IsNumber) &&
			(n >= minValues || len(rows) > 2 || len(rows) == 2 && len(rows[0].cells) == len(rows[1].cells)) {
			records++
		}
	}
	return width > 0 && records > 0 && 2*records >= len(rows)
}

// isSeparated reports whether at least half of the rows have the usual width.
func isSeparated(rows []rawRow) bool {
	width, n := usualWidth(rows), 0
	for _, row := range rows {
		if len(row.cells) == width {
			n++
		}
	}
	return width > 0 && 2*n >= len(rows)
}

// skipSpaces moves past a run of spaces where they separate, and reports whether the line ends there.
func (s *splitter) skipSpaces() bool {
	if s.Separator != ' ' {
		return false
	}
	for s.at < len(s.text) && (s.text[s.at] == ' ' || s.text[s.at] == '\r') {
		s.at++
	}
	return s.at == len(s.text) || s.text[s.at] == '\n'
}

// joinSpaced makes one cell again of "1.2 M", and then of a date and its time of day,
// for as long as the row is too wide.
func (d *Dialect) joinSpaced(text []byte, row []uint32) []uint32 {
	for _, isOne := range [...]func([]byte) bool{cell.IsScaled, isDate} {
		for j := 0; j+2 < len(row) && len(row)-1 > d.Width; j++ {
			for j+2 < len(row) && len(row)-1 > d.Width && isOne(bytes.TrimSpace(text[row[j]:row[j+2]-1])) {
				row = slices.Delete(row, j+1, j+2)
			}
		}
	}
	return row
}

func isDate(text []byte) bool {
	return bytes.IndexByte(text, ':') > 0 && cell.ShapeOf(text) == cell.ShapeDate
}
