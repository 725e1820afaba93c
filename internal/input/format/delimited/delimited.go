// Package delimited reads CSV and its relatives, as programs and spreadsheets save them.
package delimited

import (
	"bytes"
	"errors"
	"math"
	"regexp"
	"slices"

	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/internal/input/layout"
)

const (
	// Separators are in order of preference: a comma is the likeliest inside a cell.
	Separators = "\t;|,"
	// shortSample is how much of a file shows whether it has a known layout.
	shortSample = 48 << 10
)

// Open describes a table by its first lines, which start on the given one. It also
// returns the offset of the first record.
func Open(sample []byte, line int64, o format.Options) (t *format.Table, d *Dialect, top int, err error) {
	if end := format.LineEnd(sample, shortSample); end < len(sample) {
		if t, d, top, err = open(sample[:end], line, o); err == nil && isConclusive(t) {
			return t, d, top, nil
		}
	}
	return open(sample, line, o)
}

// isConclusive reports whether a longer sample could not change how a table is read:
// its layout is known, it shows decimal points, and no column is empty or has dates
// that could start with the day.
func isConclusive(t *format.Table) bool {
	if t.DecimalComma || layout.Recognise(t.Names, t.Sample) == nil {
		return false
	}
	point := false
	for j := range t.Sample.Width {
		p := cell.NewProfile(t.Sample.Column(j))
		if len(p.Cells) == 0 || p.Comma || !p.IsNumeric() && cell.ShapeOf(p.Cells[0]) == cell.ShapeDate && !yearFirst.Match(p.Cells[0]) {
			return false
		}
		point = point || p.Point
	}
	return point
}

var yearFirst = regexp.MustCompile(`^\d{4}`)

func open(sample []byte, line int64, o format.Options) (t *format.Table, d *Dialect, top int, err error) {
	separator, rows, err := sniff(sample, line)
	if err != nil {
		return nil, nil, 0, err
	}
	t, d = &format.Table{Format: "csv", DecimalComma: separator == ';'}, &Dialect{Separator: separator}
	if separator == '\t' {
		t.Format = "tsv"
	}
	first, err := d.measure(t, rows, o)
	if errors.Is(err, format.ErrNoRecords) && endsInLongLine(sample) {
		err = &format.ParseError{Line: rows[len(rows)-1].line, Err: format.ErrLongLine}
	}
	if err != nil {
		return nil, nil, 0, err
	}
	records := sample[first.offset:]
	if separator == ',' {
		d.allowLists(t.Names, records)
	}
	t.Sample, t.Split = &format.Cells{Width: d.Width}, func(g *format.Cells, text []byte, line int64) { d.Split(g, text, line, math.MaxInt) }
	if d.Split(t.Sample, records, first.line, format.SampleRows); len(t.Sample.Rows) > 0 {
		d.ChunkBytes = int(t.Sample.Starts[len(t.Sample.Starts)-1]) / len(t.Sample.Rows) * format.BatchRows
	}
	d.ChunkBytes = min(max(d.ChunkBytes, 16<<10), 1<<20)
	d.noteHeader(t.Names, o.Features)
	return t, d, first.offset, nil
}

func endsInLongLine(sample []byte) bool {
	return len(sample)-bytes.LastIndexByte(bytes.TrimSuffix(sample, []byte{'\n'}), '\n') > format.MaxLine
}

// allowLists lets bare commas stand in the columns where a layout has lists.
// Without a header they may have made the table seem wider than it is.
func (d *Dialect) allowLists(names []string, records []byte) {
	if names != nil {
		if l := layout.Recognise(names, nil); l != nil {
			d.lists = l.ListColumns(names)
		}
		return
	}
	records = records[:min(len(records), 16<<10)]
	for _, l := range layout.Known {
		for _, tail := range l.Trailers {
			form := slices.Concat(l.Features, tail)
			trial := Dialect{Separator: ',', Width: len(form), lists: l.ListColumns(form), footers: true, startsWithValue: d.startsWithValue}
			if trial.lists == nil || trial.Width > d.Width {
				continue
			}
			g := &format.Cells{Width: trial.Width}
			if trial.Split(g, records, 1, cell.SniffRows); len(g.Rows) > len(g.Faults) && l.Fits(g) {
				*d = trial
				return
			}
		}
	}
}
