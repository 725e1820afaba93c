package parquet

import (
	"bytes"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/table"
)

// isPlainNumber reports whether the values of a type are numbers with no unit, scale or conversion.
func isPlainNumber(t parquet.Type) bool {
	if logical := t.LogicalType(); logical != nil {
		whole, ok := logical.Value.(*meta.IntType)
		if !ok || !whole.IsSigned {
			return false
		}
	}
	return slices.Contains([]parquet.Kind{parquet.Int32, parquet.Int64, parquet.Float, parquet.Double}, t.Kind())
}

// fillTyped gives g the columns that need not pass through text, and returns those that must.
func fillTyped(g *format.Cells, runs [][]pageRun, rows int) (textColumns []int) {
	g.Numbers, g.Coded = make([][]float32, len(runs)), make([]format.Coded, len(runs))
	g.Spare, g.SpareIndexes = slices.Grow(g.Spare[:0], rows*len(g.Numeric)), g.SpareIndexes[:0]
	for j, column := range runs {
		style, wanted := g.Numeric[j]
		switch {
		case wanted && !slices.ContainsFunc(column, func(r pageRun) bool { return !r.isNumbers(style) }):
			start := len(g.Spare)
			for i := range column {
				at := len(g.Spare)
				g.Spare = g.Spare[:at+column[i].rows]
				column[i].readNumbers(g.Spare[at:])
			}
			g.Numbers[j] = g.Spare[start:]
		case j < len(g.Codable) && g.Codable[j] && !slices.ContainsFunc(column, func(r pageRun) bool { return r.values != nil || len(r.entries) > rows }):
			start := len(g.SpareIndexes)
			for i := range column {
				g.SpareIndexes = column[i].appendIndexes(g.SpareIndexes)
			}
			g.Coded[j] = format.Coded{Entries: column[0].entries, Indexes: g.SpareIndexes[start:]}
		default:
			textColumns = append(textColumns, j)
		}
	}
	return textColumns
}

// appendIndexes appends those of the run's rows, with -1 for a null.
func (r *pageRun) appendIndexes(dst []int32) []int32 {
	start, present := len(dst), r.present()
	dst = append(slices.Grow(dst, r.rows), r.indexes[:present]...)[:start+r.rows]
	spread(dst[start:], r, present, -1)
	return dst
}

// present counts the rows that are not null.
func (r *pageRun) present() int {
	if r.levels == nil {
		return r.rows
	}
	return bytes.Count(r.levels, []byte{r.defined})
}

// spread moves the first values of dst, of which there are so many present, to the rows that are not null.
func spread[T any](dst []T, r *pageRun, present int, null T) {
	for i, level := range slices.Backward(r.levels) {
		if level == r.defined {
			present--
			dst[i] = dst[present]
		} else {
			dst[i] = null
		}
	}
}

// dictionaryNumbers is a dictionary read as numbers. One of text is read by the first chunk that asks.
type dictionaryNumbers struct {
	once sync.Once
	// values is nil if an entry is not a number. Its text then says which.
	values []float32
}

func (r *pageRun) isNumbers(style cell.Style) bool {
	if r.plain || r.values != nil {
		return r.plain
	}
	r.numbers.once.Do(func() {
		values := make([]float32, len(r.entries))
		for i, entry := range r.entries {
			var err error
			if values[i], err = cell.Number(cell.Trim(entry), style); err != nil {
				return
			}
		}
		r.numbers.values = values
	})
	return r.numbers.values != nil
}

// readNumbers is read for a whole run that isNumbers.
func (r *pageRun) readNumbers(dst []float32) {
	present := dst[:r.present()]
	if r.numbers != nil {
		numbers := r.numbers.values
		for i, index := range r.indexes[:len(present)] {
			present[i] = numbers[index]
		}
	} else {
		convertNumbers(present, r.data, r.first)
	}
	spread(dst, r, len(present), table.Missing())
}

// convertNumbers fills dst with what the text of plain numbers would be read as, from the first of src on.
func convertNumbers(dst []float32, src encoding.Values, first int) {
	if len(dst) == 0 {
		return
	}
	switch src.Kind() {
	case encoding.Float:
		convert(dst, src.Float()[first:])
	case encoding.Double:
		convert(dst, src.Double()[first:])
	case encoding.Int32:
		convert(dst, src.Int32()[first:])
	default:
		convert(dst, src.Int64()[first:])
	}
}

func convert[T int32 | int64 | float32 | float64](dst []float32, src []T) {
	_ = src[len(dst)-1] // a page that is short of values is damaged, whatever its capacity
	for i := range dst {
		x := float32(float64(src[i]))
		if x*0 != 0 {
			x = table.Missing()
		}
		dst[i] = x
	}
}
