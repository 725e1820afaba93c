package parquet

import (
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding"

	"github.com/swapcon/swapcon/internal/input/format"
)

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

// buffers are the memory in which values become cells.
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
