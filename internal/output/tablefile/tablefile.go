// Package tablefile writes the features and labels of a table as CSV, which package
// source reads back with the same meaning, and any rows as Parquet.
package tablefile

import (
	"context"
	"io"
	"sync"

	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/records"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// chunkCells is how many cells a core formats at a time.
const chunkCells = 1 << 14

// Write writes a header and the rows of a table, which were read as the summary says.
// The last column has the labels, in the form that [source.Summary.CopyLabels] gives. If
// exact is set and returns the digits of a number, they are written in its place.
func Write(ctx context.Context, out io.Writer, t *table.Table, in source.Summary, exact func(row, column int) []byte, threads int) error {
	label, keepSpelling := in.CopyLabels()
	names := append(t.Schema.Names(), label)
	header := records.NewWriter(out, records.CSV, names)
	texts := t.LabelText
	if !keepSpelling || texts.Codes == nil {
		texts = plainWords(t)
	}
	f := formatter{rows: t, exact: exact, labels: escape(header, texts.Levels), codes: texts.Codes}
	for _, field := range t.Schema {
		f.levels = append(f.levels, escape(header, field.Levels))
	}
	if err := header.Flush(); err != nil {
		return err
	}
	writers := sync.Pool{New: func() any {
		to := &struct{ io.Writer }{io.Discard}
		w := records.NewWriter(to, records.CSV, names)
		_ = w.Flush() // drops the header
		to.Writer = out
		return w
	}}
	size, next := chunkCells/len(names), 0
	chunks := parallel.Ordered(ctx, threads, func() (int, error) {
		if next >= t.Len() {
			return 0, io.EOF
		}
		next += size
		return next - size, nil
	}, func(lo int) (*records.Writer, error) {
		w, _ := writers.Get().(*records.Writer)
		f.format(w, lo, min(lo+size, t.Len()))
		return w, nil
	})
	defer chunks.Stop()
	return parallel.Drain(chunks.Next, func(w *records.Writer) error {
		defer writers.Put(w)
		return w.Flush()
	})
}

func plainWords(t *table.Table) table.Coded {
	words := table.Coded{
		Levels: []string{table.Benign: "benign", table.Attack: "attack", table.Unlabelled: ""},
		Codes:  make([]int32, t.Len()),
	}
	for i := range words.Codes {
		words.Codes[i] = int32(t.Label(i))
	}
	return words
}

func escape(w *records.Writer, texts []string) []records.Cell {
	cells := make([]records.Cell, len(texts))
	for i, text := range texts {
		cells[i] = w.Escape(text)
	}
	return cells
}

// A formatter is a table with its texts escaped.
type formatter struct {
	rows   *table.Table
	levels [][]records.Cell
	labels []records.Cell
	codes  []int32
	exact  func(row, column int) []byte
}

func (f formatter) format(w *records.Writer, lo, hi int) {
	for i := lo; i < hi; i++ {
		for j, column := range f.rows.Columns {
			var digits []byte
			if f.exact != nil {
				digits = f.exact(i, j)
			}
			switch cell := column[i]; {
			case len(digits) > 0:
				w.Cell(records.Cell(digits))
			case f.rows.Schema[j].Type == table.Number:
				w.Number(cell)
			case cell >= 0:
				w.Cell(f.levels[j][int(cell)])
			default:
				w.Empty()
			}
		}
		w.Cell(f.labels[f.codes[i]])
		w.End()
	}
}
