// Package embedfile writes the vector of each record, with what it takes to find the record again.
package embedfile

import (
	"context"
	"fmt"
	"io"

	"github.com/swapcon/swapcon"
	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/records"
	"github.com/swapcon/swapcon/internal/output/idcolumns"
	"github.com/swapcon/swapcon/internal/output/tablefile"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// A rowWriter is a records.Writer or a tablefile.ParquetWriter.
type rowWriter interface {
	Cell(c records.Cell)
	Text(value []byte)
	Int(value int64)
	Time(t int64)
	Empty()
	End()
	Flush() error
}

type writer struct {
	layout  idcolumns.Layout
	rows    rowWriter
	threads int
	// digits has the vectors of a batch as CSV, and is reused.
	digits []records.Cell
}

// Write embeds the records of files, folders or "-" in bounded memory. The format is
// [tablefile.Parquet] or else CSV.
func Write(ctx context.Context, out io.Writer, format records.Format, e *swapcon.Embedder, paths []string, in source.Options) (source.Summary, error) {
	w := &writer{threads: in.Threads}
	if err := w.layout.Preview(ctx, paths, e.Input(), in.Threads); err != nil {
		return source.Summary{}, err
	}
	in.IDs, in.MixFiles = true, true
	read, err := e.EmbedFiles(ctx, paths, in, func(b swapcon.Embedded) error {
		switch added := w.layout.Add(b.Batch); {
		case w.rows == nil:
			w.start(out, format, b.Vectors.Schema)
		case added:
			return fmt.Errorf("%s has identifiers or times that the records before it lack\nhint: embed it by itself", b.File)
		}
		return w.write(b)
	})
	if file, ok := w.rows.(io.Closer); ok && err == nil {
		err = file.Close()
	}
	return read, err
}

func (w *writer) start(out io.Writer, format records.Format, vector table.Schema) {
	names := w.layout.Header(vector.Names())
	if format != tablefile.Parquet {
		w.rows = records.NewWriter(out, records.CSV, names)
		return
	}
	columns := make([]tablefile.Column, len(names))
	for j, name := range names {
		switch columns[j].Name = name; {
		case name == "row":
			columns[j].Type = tablefile.Int
		case name == "time":
			columns[j].Type = tablefile.Time
		case j >= len(names)-len(vector):
			columns[j].Type = tablefile.Coordinate
		}
	}
	w.rows = tablefile.NewParquetWriter(out, columns)
}

func (w *writer) write(b swapcon.Embedded) error {
	var group []int32
	file, isParquet := w.rows.(*tablefile.ParquetWriter)
	if !isParquet {
		group = w.formatVectors(b)
	}
	ids := w.layout.IDs(b.Batch)
	for i := range b.Len() {
		w.rows.Text([]byte(b.FileOf(i)))
		if w.rows.Int(b.Positions[i]); w.layout.Timed {
			w.rows.Time(b.Time(i))
		}
		for _, id := range ids {
			if id == nil {
				w.rows.Empty()
			} else {
				w.rows.Text(id.At(i))
			}
		}
		if !isParquet {
			w.rows.Cell(w.digits[group[i]])
		}
		w.rows.End()
	}
	if isParquet {
		return file.FlushWith(b.Vectors.Columns, w.threads)
	}
	return w.rows.Flush()
}

// formatVectors fills w.digits, and returns each record's place there. That is most of
// the work, so it is done once for equal records, and on all cores.
func (w *writer) formatVectors(b swapcon.Embedded) []int32 {
	const chunk = 64
	first, group := b.Distinct()
	w.digits = append(w.digits, make([]records.Cell, max(0, len(first)-len(w.digits)))...)
	parallel.Chunks(w.threads, len(first), chunk, func(_, lo, hi int) {
		for g := lo; g < hi; g++ {
			cells := w.digits[g][:0]
			for _, column := range b.Vectors.Columns {
				cells = append(records.AppendNumber(cells, column[first[g]]), ',')
			}
			w.digits[g] = cells[:len(cells)-1]
		}
	})
	return group
}
