package delimited

import (
	"bytes"
	"strings"

	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/format"
)

// Fields returns the cells of a line under any separator, without quotes and padding.
func Fields(line []byte) [][]byte {
	if !bytes.ContainsAny(line, Separators) {
		if words := bytes.Fields(line); countValues(words) >= minValues {
			return words
		}
	}
	return fieldsAt(line, Separators)
}

func fieldsAt(line []byte, separators string) [][]byte {
	fields := bytes.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(separators, r) })
	for j, field := range fields {
		fields[j] = bytes.Trim(field, "\" \r\n"+format.BOM)
	}
	return fields
}

// noteHeader picks the name by which a later header is found: the longest, and a
// feature's if there is one, since no later table can do without that.
func (d *Dialect) noteHeader(names, features []string) {
	d.names = format.NewIndex(names)
	wanted, best := format.NewIndex(features), 0
	for _, name := range names {
		rank := len(name)
		if wanted.Find(name) >= 0 {
			rank += format.MaxLine
		}
		if rank > best && !cell.IsNumber([]byte(name)) {
			d.mark, best = []byte(name), rank
		}
	}
}

// NextHeader returns where the first line is that has most of the table's names, or the length of lines.
func (d *Dialect) NextHeader(lines []byte) int {
	for at := 0; len(d.mark) > 0; {
		i := bytes.Index(lines[at:], d.mark)
		if i < 0 {
			break
		}
		if at += i + len(d.mark); at < len(lines) && !bytes.ContainsAny(lines[at:at+1], Separators+"\" \r\n") {
			continue
		}
		start, known := bytes.LastIndexByte(lines[:at], '\n')+1, 0
		at = format.LineEnd(lines, at)
		for _, name := range fieldsAt(lines[start:at], Separators+string(d.Separator)) {
			if !cell.IsNumber(name) && d.names.Find(string(name)) >= 0 {
				known++
			}
		}
		if 2*known > len(d.names) && !isSummaryHeader(lines[start:at]) {
			return start
		}
	}
	return len(lines)
}

// OtherHeader is NextHeader for one that differs from the table's own.
func (d *Dialect) OtherHeader(lines []byte) int {
	at := d.NextHeader(lines)
	for at < len(lines) {
		var g format.Cells
		end := format.LineEnd(lines, at)
		if d.Split(&g, lines[at:end], 1, 1); len(g.Rows)+len(g.Faults) > 0 {
			break
		}
		at = end + d.NextHeader(lines[end:])
	}
	return at
}

// RecordsEnd moves the end of a line in lines to the end of its record, since a quoted
// cell may hold line ends. Unless these lines are the last, it stops ahead of a record
// whose quote may yet be closed.
func (d *Dialect) RecordsEnd(lines []byte, end int, last bool) int {
	// The row of nfdump's summary is known only by the line above it.
	if start := bytes.LastIndexByte(lines[:max(end-1, 0)], '\n') + 1; isSummaryHeader(lines[start:end]) {
		if next := format.LineEnd(lines, end); end == len(lines) && !last {
			end = start
		} else if summaryRow.Match(lines[end:next]) {
			end = next
		}
	}
	// The record under way begins at start, and all before at has been seen.
	for start, at := 0, 0; ; {
		open := format.Find(lines[:end], at, '"')
		if open == end {
			return end
		}
		if i := bytes.LastIndexByte(lines[at:open], '\n'); i >= 0 {
			start = at + i + 1
		}
		if at = open + 1; !startsCell(lines[start:open], d.Separator) {
			continue
		}
		closing, cellEnd := d.closeQuote(lines, open)
		if closing == len(lines) && closing-open <= format.MaxLine && !last {
			return start
		}
		if at = cellEnd; cellEnd < 0 {
			at = format.Find(lines, open, '\n')
		}
		if at >= end {
			end = format.LineEnd(lines, at)
		}
	}
}

// startsCell reports whether a cell begins after this much of a record.
func startsCell(before []byte, separator byte) bool {
	n := len(before)
	for n > 0 && isPadding(before[n-1], separator) {
		n--
	}
	return n == 0 || before[n-1] == separator || string(before[:n]) == format.BOM
}

// closeQuote finds the quote that closes the one at open, and the end of that cell.
// The end is -1 if there is no such quote, text follows it, or the first is a stray one.
func (d *Dialect) closeQuote(text []byte, open int) (closing, end int) {
	closing = format.Find(text, open+1, '"')
	for closing+1 < len(text) && text[closing+1] == '"' {
		closing = format.Find(text, closing+2, '"')
	}
	if d.holdsRecord(text[open:min(closing+1, len(text))]) {
		return open, -1
	}
	if closing == len(text) || closing-open > format.MaxLine {
		return closing, -1
	}
	end = skipPadding(text, closing+1, d.Separator)
	if end < len(text) && text[end] != d.Separator && text[end] != '\n' {
		return closing, -1
	}
	return closing, end
}

// holdsRecord reports whether a quoted cell would swallow a record: it has a line
// with just the separators of one, or it closes one row further down in the same column.
func (d *Dialect) holdsRecord(quoted []byte) bool {
	_, below, spansLines := bytes.Cut(quoted, []byte{'\n'})
	isRow := func(text []byte) bool { return bytes.Count(text, []byte{d.Separator}) == d.Width-1 }
	if !spansLines || d.Width < 3 {
		return false
	}
	for line := range bytes.Lines(below) {
		if line[len(line)-1] == '\n' && isRow(line) {
			return true
		}
	}
	return d.Width > 3 && bytes.HasSuffix(below, []byte{'"'}) && isRow(quoted)
}
