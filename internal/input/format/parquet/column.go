package parquet

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding"
	meta "github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"

	"github.com/swapcon/swapcon/internal/input/format"
)

// A formatter appends a value as a cell of text.
type formatter func(text []byte, v parquet.Value) []byte

// A column reads the pages of one column of a row group.
type column struct {
	index int
	// defined is the definition level of a value that is not null.
	defined byte
	format  formatter
	codec   compress.Codec
	// fixedWidth is the length of a FIXED_LEN_BYTE_ARRAY, and 0 for another type.
	fixedWidth int64
	// plain is set if the type isPlainNumber.
	plain bool
	// timeOfDay is the unit of a time of day, and 0 for another type.
	timeOfDay time.Duration

	pages parquet.Pages
	page  parquet.Page
	// at counts the rows of page that are taken, and values those that are not null.
	at, values int64
	// entries is the row group's dictionary, formatted once.
	entries [][]byte
	numbers *dictionaryNumbers
}

func newColumn(leaf *parquet.Column) column {
	t := leaf.Type()
	c := column{index: leaf.Index(), defined: byte(leaf.MaxDefinitionLevel()), format: formatterOf(t), codec: leaf.Compression(), plain: isPlainNumber(t), timeOfDay: timeOfDayUnit(t)}
	if t.Kind() == parquet.FixedLenByteArray {
		c.fixedWidth = int64(t.Length())
	}
	return c
}

// A pageRun is some rows of one page. It has either indexes into entries, or values to format.
type pageRun struct {
	rows int
	// page is to be released once the rows are read.
	page    parquet.Page
	entries [][]byte
	numbers *dictionaryNumbers
	plain   bool
	indexes []int32
	// data has the values of a page of plain numbers without a dictionary, the run's own from first on.
	data  encoding.Values
	first int
	// levels are the rows' definition levels, if any is null.
	levels  []byte
	defined byte
	values  parquet.ValueReader
	format  formatter
}

// nextRuns returns the next rows.
func (c *column) nextRuns(rows int) (runs []pageRun, err error) {
	for rows > 0 {
		for c.page == nil || c.at >= c.page.NumRows() {
			parquet.Release(c.page)
			if c.page, err = c.pages.ReadPage(); errors.Is(err, io.EOF) {
				return nil, errors.New("a column has too few rows")
			} else if err != nil {
				return nil, err
			}
			c.at, c.values = 0, 0
		}
		end := min(c.at+int64(rows), c.page.NumRows())
		runs = append(runs, c.run(end))
		rows, c.at = rows-int(end-c.at), end
	}
	return runs, nil
}

// run returns the rows of the page from c.at to end.
func (c *column) run(end int64) pageRun {
	run := pageRun{rows: int(end - c.at), defined: c.defined, format: c.format, plain: c.plain, first: int(c.values)}
	present := run.rows
	if c.defined > 0 {
		levels := c.page.DefinitionLevels()[c.at:end]
		if present = bytes.Count(levels, []byte{c.defined}); present < run.rows {
			run.levels = levels
		}
	}
	c.values += int64(present)
	dictionary := c.page.Dictionary()
	// Numbers that seldom repeat are not worth formatting ahead.
	formatted := dictionary != nil && (!c.plain || dictionary.Len() <= format.BatchRows)
	if dictionary != nil {
		if c.numbers == nil {
			c.readDictionary(dictionary, formatted)
		}
		data := c.page.Data()
		run.entries, run.numbers, run.indexes = c.entries, c.numbers, data.Int32()[run.first:]
	} else if c.plain {
		run.data = c.page.Data()
	}
	if formatted {
		run.page = c.page
		parquet.Retain(run.page)
	} else {
		run.page = c.page.Slice(c.at, end)
		run.values = run.page.Values()
	}
	return run
}

// readDictionary takes that of the row group, which has no other.
func (c *column) readDictionary(dictionary parquet.Dictionary, formatted bool) {
	if c.numbers = new(dictionaryNumbers); c.plain {
		c.numbers.values = make([]float32, dictionary.Len())
		convertNumbers(c.numbers.values, dictionary.Page().Data(), 0)
	}
	var text []byte
	for i := 0; formatted && i < dictionary.Len(); i++ {
		if cap(text)-len(text) < 64 {
			text = make([]byte, 0, 4<<10)
		}
		start := len(text)
		text = c.format(text, dictionary.Index(int32(i)))
		c.entries = append(c.entries, text[start:])
	}
}

// A buffers is the memory in which values become cells.
type buffers struct {
	values []parquet.Value
	text   []byte
}

// read fills cells from the next rows. A null is an empty cell.
func (r *pageRun) read(cells [][]byte, scratch *buffers) error {
	r.rows -= len(cells)
	if r.values == nil {
		used := 0
		for i := range cells {
			if cells[i] = nil; r.levels == nil || r.levels[i] == r.defined {
				cells[i] = r.entries[r.indexes[used]]
				used++
			}
		}
		if r.indexes = r.indexes[used:]; r.levels != nil {
			r.levels = r.levels[len(cells):]
		}
		return nil
	}
	for len(cells) > 0 {
		values, err := r.readValues(scratch.values[:len(cells)])
		if err != nil {
			return err
		}
		for i, v := range values {
			start := len(scratch.text)
			if !v.IsNull() {
				scratch.text = r.format(scratch.text, v)
			}
			cells[i] = scratch.text[start:]
		}
		cells = cells[len(values):]
	}
	return nil
}

// readValues fills some of dst, and returns that part.
func (r *pageRun) readValues(dst []parquet.Value) ([]parquet.Value, error) {
	n, err := r.values.ReadValues(dst)
	if n == 0 || err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.New("a page has too few values")
	}
	return dst[:n], nil
}

// formatterOf returns the formatter that writes a type as a CSV file would have it.
func formatterOf(t parquet.Type) formatter {
	logical := t.LogicalType()
	if logical == nil {
		return formatPhysical
	}
	switch l := logical.Value.(type) {
	case *meta.TimestampType:
		return timeUnit{l.Unit.Value.Duration(), true}.format
	case *meta.DateType:
		return func(text []byte, v parquet.Value) []byte {
			return time.Unix(integer(v)*secondsADay, 0).UTC().AppendFormat(text, time.DateOnly)
		}
	case *meta.TimeType:
		return func(text []byte, v parquet.Value) []byte {
			return time.Unix(0, integer(v)*int64(l.Unit.Value.Duration())).UTC().AppendFormat(text, "15:04:05.999999999")
		}
	case *meta.DecimalType:
		return func(text []byte, v parquet.Value) []byte { return appendDecimal(text, v, int(l.Scale)) }
	case *meta.Float16Type:
		return formatHalf
	case *meta.UUIDType:
		return func(text []byte, v parquet.Value) []byte { return hex.AppendEncode(text, v.ByteArray()) }
	case *meta.IntType:
		if !l.IsSigned {
			return formatUnsigned
		}
	}
	return formatPhysical
}

func timeOfDayUnit(t parquet.Type) time.Duration {
	if logical := t.LogicalType(); logical != nil {
		if l, ok := logical.Value.(*meta.TimeType); ok {
			return l.Unit.Value.Duration()
		}
	}
	return 0
}

const secondsADay = 24 * 60 * 60

func formatPhysical(text []byte, v parquet.Value) []byte {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(text, v.Boolean())
	case parquet.Int32, parquet.Int64:
		return strconv.AppendInt(text, integer(v), 10)
	case parquet.Float:
		return appendFloat(text, float64(v.Float()), 32)
	case parquet.Double:
		return appendFloat(text, v.Double(), 64)
	case parquet.Int96:
		// Spark's time stamp: nanoseconds of the day, and then the Julian day.
		const julianEpoch = 2440588
		parts := v.Int96()
		return appendTime(text, time.Unix((int64(parts[2])-julianEpoch)*secondsADay, int64(parts[1])<<32|int64(parts[0])))
	default:
		return append(text, v.ByteArray()...)
	}
}

func formatHalf(text []byte, v parquet.Value) []byte {
	return appendFloat(text, float64(float16.Frombits(binary.LittleEndian.Uint16(v.ByteArray())).Float32()), 32)
}

func formatUnsigned(text []byte, v parquet.Value) []byte {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(text, uint64(v.Uint32()), 10)
	}
	return strconv.AppendUint(text, v.Uint64(), 10)
}

func integer(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func appendTime(text []byte, t time.Time) []byte { return t.UTC().AppendFormat(text, time.RFC3339Nano) }

func appendFloat(text []byte, value float64, bits int) []byte {
	if size := math.Abs(value); size > 1e20 || size < 1e-10 {
		return strconv.AppendFloat(text, value, 'g', -1, bits)
	}
	return strconv.AppendFloat(text, value, 'f', -1, bits)
}

// appendDecimal writes v × 10^−scale. As bytes, v is big-endian two's complement.
func appendDecimal(text []byte, v parquet.Value, scale int) []byte {
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		return appendFloat(text, float64(integer(v))/math.Pow10(scale), 64)
	}
	digits := v.ByteArray()
	whole := new(big.Int).SetBytes(digits)
	if len(digits) > 0 && digits[0] >= 0x80 {
		whole.Sub(whole, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	value, _ := whole.Float64()
	return appendFloat(text, value/math.Pow10(scale), 64)
}
