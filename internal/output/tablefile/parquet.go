package tablefile

import (
	"bytes"
	"cmp"
	"io"
	"strconv"

	"github.com/parquet-go/parquet-go"

	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/records"
	"github.com/swapcon/swapcon/table"
)

// Parquet is the format of a [ParquetWriter].
const Parquet records.Format = "parquet"

// rowGroupCells bounds the memory of a ParquetWriter, which holds a row group until it is full.
const rowGroupCells = 1 << 22

// A Type is that of a Parquet column.
type Type int

// The types. A Number has 32 bits, and a Time is in nanoseconds and UTC.
const (
	Text Type = iota
	Int
	Number
	Bool
	Time
	// A Coordinate is a Number that is never missing. Only FlushWith writes one.
	Coordinate
)

// A Column may have missing cells, unless it is of Coordinates.
type Column struct {
	Name string
	Type Type
}

func (t Type) node() parquet.Node {
	switch t {
	case Int:
		return parquet.Int(64)
	case Number, Coordinate:
		return parquet.Leaf(parquet.FloatType)
	case Bool:
		return parquet.Leaf(parquet.BooleanType)
	case Time:
		return parquet.Timestamp(parquet.Nanosecond)
	default:
		return parquet.String()
	}
}

// An orderedGroup keeps its columns in the order given, where a parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

// A ParquetWriter has the methods of a [records.Writer]: it takes the cells of each row in
// column order, each of its column's type, and then End. The file is whole only after Close.
type ParquetWriter struct {
	file    *parquet.GenericWriter[any]
	columns []Column
	// cells has those of each column since the last flush, and column is that of the next.
	cells  [][]parquet.Value
	column int
	// grouped counts the rows of the current row group.
	grouped int
	err     error
}

// NewParquetWriter writes columns, whose names must differ, to out.
func NewParquetWriter(out io.Writer, columns []Column) *ParquetWriter {
	root := orderedGroup{Group: parquet.Group{}}
	for _, c := range columns {
		if root.Group[c.Name] = c.Type.node(); c.Type != Coordinate {
			root.Group[c.Name] = parquet.Optional(c.Type.node())
		}
		root.fields = append(root.fields, parquet.Group{c.Name: root.Group[c.Name]}.Fields()...)
	}
	file := parquet.NewGenericWriter[any](out, parquet.NewSchema("records", root), parquet.Compression(&parquet.Snappy))
	return &ParquetWriter{file: file, columns: columns, cells: make([][]parquet.Value, len(columns))}
}

// inColumn marks a value as one of an optional column.
func inColumn(value parquet.Value, column int) parquet.Value {
	if value.IsNull() {
		return value.Level(0, 0, column)
	}
	return value.Level(0, 1, column)
}

func numberValue(x float32) parquet.Value {
	if table.IsMissing(x) {
		return parquet.NullValue()
	}
	return parquet.FloatValue(x)
}

func (w *ParquetWriter) add(value parquet.Value) {
	w.cells[w.column] = append(w.cells[w.column], inColumn(value, w.column))
	w.column++
}

// Escape prepares a text for Cell.
func (w *ParquetWriter) Escape(value string) records.Cell { return records.Cell(value) }

// Cell writes a text that Escape prepared or, in a Number column, the digits of a number.
func (w *ParquetWriter) Cell(c records.Cell) {
	if w.columns[w.column].Type != Number {
		w.Text(c)
		return
	}
	value, err := strconv.ParseFloat(string(c), 32)
	w.err = cmp.Or(w.err, err)
	w.Number(float32(value))
}

// Text writes a string. It keeps a copy, with the bytes that are not UTF-8 replaced, as readers refuse them.
func (w *ParquetWriter) Text(value []byte) {
	w.add(parquet.ByteArrayValue(bytes.ToValidUTF8(value, []byte("\ufffd"))))
}

// Int writes a whole number.
func (w *ParquetWriter) Int(value int64) { w.add(parquet.Int64Value(value)) }

// Bool writes true or false.
func (w *ParquetWriter) Bool(value bool) { w.add(parquet.BooleanValue(value)) }

// Number writes a number, or a null for a missing one.
func (w *ParquetWriter) Number(value float32) { w.add(numberValue(value)) }

// Time writes Unix nanoseconds, or a null for NoTime.
func (w *ParquetWriter) Time(t int64) {
	if t == table.NoTime {
		w.Empty()
	} else {
		w.Int(t)
	}
}

// Empty writes a null.
func (w *ParquetWriter) Empty() { w.add(parquet.NullValue()) }

// End ends the row.
func (w *ParquetWriter) End() { w.column = 0 }

// Flush passes the rows so far on to the current row group.
func (w *ParquetWriter) Flush() error { return w.FlushWith(nil, 1) }

// FlushWith is Flush for rows that ended early: numbers has their Coordinates, which come last.
// That is many times faster than cell by cell. Columns are encoded on the given number of cores.
func (w *ParquetWriter) FlushWith(numbers [][]float32, threads int) error {
	// A page ends only between writes, so they are kept short.
	const stride = 512
	rows, groupRows := len(w.cells[0]), max(rowGroupCells/len(w.columns), 1)
	writers, first := w.file.ColumnWriters(), len(w.columns)-len(numbers)
	errs, scratch := make([]error, len(writers)), make([][stride]parquet.Value, parallel.Threads(threads))
	for lo := 0; lo < rows && w.err == nil; {
		hi := min(rows, lo+groupRows-w.grouped)
		parallel.For(threads, len(writers), func(worker, j int) {
			for at := lo; at < hi && errs[j] == nil; at += stride {
				var values []parquet.Value
				if end := min(at+stride, hi); j < first {
					values = w.cells[j][at:end]
				} else {
					values = scratch[worker][:end-at]
					for i, x := range numbers[j-first][at:end] {
						values[i] = parquet.FloatValue(x)
					}
				}
				_, errs[j] = writers[j].WriteRowValues(values)
			}
		})
		w.grouped, w.err, lo = w.grouped+hi-lo, cmp.Or(errs...), hi
		if w.grouped == groupRows && w.err == nil {
			w.grouped, w.err = 0, w.file.Flush()
		}
	}
	for j := range w.cells {
		w.cells[j] = w.cells[j][:0]
	}
	return w.err
}

// Close writes the last rows and the footer.
func (w *ParquetWriter) Close() error {
	if err := w.Flush(); err != nil {
		return err
	}
	return w.file.Close()
}
