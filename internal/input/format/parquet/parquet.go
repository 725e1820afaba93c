// Package parquet reads Parquet files, and passes their numbers on without text.
package parquet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/table"
)

const (
	magic = "PAR1"
	// maxInMemory bounds a file that has to be held in memory.
	maxInMemory = 256 << 20
	// maxChunkText bounds the text of one chunk.
	maxChunkText = 256 << 20
)

// Detect reports whether an input starts as Parquet does.
func Detect(start []byte) bool {
	// The magic is followed by a page header or the footer, and in a CSV by a name.
	return len(start) > 4 && bytes.HasPrefix(start, []byte(magic)) && start[4] < ' ' && start[4] != '\t'
}

// An unsupportedError refuses a file that is valid.
type unsupportedError struct{ error }

// guard turns an error or a panic of the library into an error for the user.
func guard(decode func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil && !errors.As(err, new(unsupportedError)) {
			err = fmt.Errorf("the Parquet file is damaged or cut short (%s)\nhint: copy or download it again", err.Error())
		}
	}()
	return decode()
}

// A reader cuts a file into chunks, holding only the current pages.
type reader struct {
	file    *parquet.File
	data    *io.SectionReader
	columns []column
	threads int
	// group is the next row group, and left counts the unread rows of the one before.
	group int
	left  int64
	// row is the number of the next row, which errors give as its line.
	row int64
	// checked marks the row groups whose pages are within the limits. Copies of the reader share it.
	checked []bool
}

// Open reads the footer, and returns the records.
func Open(in *format.Stream, o format.Options) (format.Source, error) {
	file, data, err := openFile(in)
	if err != nil {
		return nil, err
	}
	s := &format.Table{Format: "parquet"}
	var columns []column
	if err := guard(func() error {
		columns = leaves(s, file.Root(), nil)
		applyMetadata(file, s, columns)
		return nil
	}); err != nil {
		return nil, err
	}
	if len(columns) == 0 || len(columns) > table.MaxColumns {
		return nil, fmt.Errorf("the table has %d plain columns, and must have from 1 to %d", len(columns), table.MaxColumns)
	}
	r := reader{file: file, data: data, columns: columns, threads: o.Threads, row: 1, checked: make([]bool, len(file.RowGroups()))}
	if s.Sample, err = sample(r); err == nil && detectAnoShift(s, columns) {
		s.Sample, err = sample(r)
	}
	if err != nil {
		return nil, err
	}
	if len(s.Sample.Rows)+len(s.Sample.Faults) == 0 {
		return nil, format.ErrNoRecords
	}
	return func() (format.Chunk, error) {
		fill, err := r.next()
		return format.Chunk{Table: s, Fill: fill}, err
	}, nil
}

// openFile reads the footer. That lies at the end, so a stream is read whole.
func openFile(in *format.Stream) (file *parquet.File, data *io.SectionReader, err error) {
	if data = in.File; data == nil {
		held, err := io.ReadAll(io.LimitReader(in, maxInMemory+1))
		if err != nil {
			return nil, nil, err
		}
		if len(held) > maxInMemory {
			return nil, nil, fmt.Errorf("piped or compressed Parquet is limited to %d MiB\nhint: save it as a plain .parquet file, which has no limit", maxInMemory>>20)
		}
		data = io.NewSectionReader(bytes.NewReader(held), 0, int64(len(held)))
	}
	err = guard(func() (err error) {
		if err := checkFooter(data); err != nil {
			return err
		}
		file, err = parquet.OpenFile(data, data.Size(), codecs, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(32<<10))
		return err
	})
	return file, data, err
}

// leaves appends the columns under parent that have one value a row, and names them in s.
func leaves(s *format.Table, parent *parquet.Column, columns []column) []column {
	for _, c := range parent.Columns() {
		switch name := strings.Join(c.Path(), "."); {
		case c.Repeated():
			s.Notes = append(s.Notes, "the column "+cell.Quote(c.Path()[0])+" is left out, as it holds lists")
		case c.Leaf():
			s.Names = append(s.Names, name)
			columns = append(columns, newColumn(c))
		default:
			columns = leaves(s, c, columns)
		}
	}
	return columns
}

// sample reads the first rows with a copy of the reader.
func sample(r reader) (*format.Cells, error) {
	r.columns = slices.Clone(r.columns)
	g := &format.Cells{Width: len(r.columns)}
	for len(g.Rows) < format.SampleRows && len(g.Text) < format.SampleBytes && len(g.Faults) == 0 {
		c, err := r.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		c(g)
	}
	return g, nil
}

func (r *reader) next() (func(*format.Cells), error) {
	for ; r.left <= 0; r.group++ {
		if r.group == len(r.file.RowGroups()) {
			return nil, io.EOF
		}
		if err := guard(r.openGroup); err != nil {
			return nil, err
		}
	}
	rows, first := int(min(r.left, r.batchRows())), r.row
	r.left, r.row = r.left-int64(rows), r.row+int64(rows)
	runs, errs := make([][]pageRun, len(r.columns)), make([]error, len(r.columns))
	parallel.For(r.threads, len(runs), func(_, j int) {
		errs[j] = guard(func() (err error) { runs[j], err = r.columns[j].nextRuns(rows); return err })
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return func(g *format.Cells) {
		if err := guard(func() error { return fillRows(g, slices.Clone(runs), rows, first) }); err != nil {
			g.Starts = g.Starts[:len(g.Rows)*(g.Width+1)]
			g.Faults = append(g.Faults, format.Fault{Position: g.NextPosition(first), Err: err, Fatal: true})
		}
		for _, column := range runs {
			for i := range column {
				parquet.Release(column[i].page)
			}
		}
	}, nil
}

func (r *reader) batchRows() int64 {
	return int64(min(format.BatchRows, format.MaxCells/len(r.columns)))
}

// openGroup starts on the next row group.
func (r *reader) openGroup() error {
	group := r.file.RowGroups()[r.group]
	r.left = group.NumRows()
	checker := pageChecker{file: r.data, rows: r.left, batch: r.batchRows(), budget: baseBudget + budgetPerByte*r.data.Size()}
	for j := range r.columns {
		c := &r.columns[j]
		if !r.checked[r.group] {
			if err := checker.check(c, &r.file.Metadata().RowGroups[r.group].Columns[c.index].MetaData); err != nil {
				return err
			}
		}
		c.pages, c.page, c.entries, c.numbers = group.ColumnChunks()[c.index].Pages(), nil, nil, nil
	}
	r.checked[r.group] = true
	return nil
}

// fillRows appends rows to g, a tile at a time so that their cells stay in the cache.
func fillRows(g *format.Cells, runs [][]pageRun, rows int, first int64) error {
	g.Starts, g.Rows = slices.Grow(g.Starts, rows*(g.Width+1)), slices.Grow(g.Rows, rows)
	textColumns := fillTyped(g, runs, rows)
	if len(textColumns) == 0 {
		for i := range rows {
			g.Rows = append(g.Rows, g.NextPosition(first+int64(i)))
		}
		g.Starts = g.Starts[:len(g.Rows)*(g.Width+1)]
		return nil
	}
	scratch := buffers{values: make([]parquet.Value, format.TileRows)}
	cells := make([][]byte, format.TileRows*len(textColumns))
	for lo := 0; lo < rows; lo += format.TileRows {
		n := min(format.TileRows, rows-lo)
		scratch.text = scratch.text[:0]
		for k, j := range textColumns {
			for rest := cells[k*format.TileRows:][:n]; len(rest) > 0; {
				run := &runs[j][0]
				part := min(len(rest), run.rows)
				if err := run.read(rest[:part], &scratch); err != nil {
					return err
				}
				if rest = rest[part:]; run.rows == 0 {
					runs[j] = runs[j][1:]
				}
			}
		}
		for i := range n {
			if !appendRow(g, textColumns, cells[i:]) {
				return errors.New("its cells are too long")
			}
			g.Rows = append(g.Rows, g.NextPosition(first+int64(lo+i)))
		}
	}
	return nil
}

// appendRow appends the row whose cells, of the given columns, lie TileRows apart,
// unless the text overflows.
func appendRow(g *format.Cells, columns []int, cells [][]byte) bool {
	const word = 16
	text, end := g.Text, len(g.Starts)+g.Width+1
	starts := g.Starts[len(g.Starts):end]
	for k, j := range columns {
		starts[j] = uint32(len(text))
		// A copy of fixed size takes one instruction, where append makes a call.
		if c, end := cells[k*format.TileRows], len(text); len(c) < word && cap(c) >= word && cap(text)-end >= word {
			*(*[word]byte)(text[end : end+word]) = [word]byte(c[:word])
			text = text[:end+len(c)+1]
		} else if text = append(append(text, c...), ','); len(text) > maxChunkText {
			return false
		}
		starts[j+1] = uint32(len(text))
	}
	g.Text, g.Starts = text, g.Starts[:end]
	return true
}
