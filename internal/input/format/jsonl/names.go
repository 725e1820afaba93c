package jsonl

import (
	"bytes"
	"slices"

	"github.com/valyala/fastjson"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/internal/input/sensor"
)

var nameIndex = format.NewIndex(sensor.NameColumns[:])

// A nameFinder reads the objects that have a name, as rows of sensor.NameColumns.
type nameFinder struct {
	walker walker
	// places has the column of each key that was met, or -1.
	places map[string]int
	values [sensor.NameWidth]*fastjson.Value
	row    format.Cells
	reader *sensor.NameReader
	arena  fastjson.Arena
}

// nameFinder returns nil unless names are asked for.
func (d *Dialect) nameFinder() *nameFinder {
	if !d.findsNames {
		return nil
	}
	return newNameFinder()
}

func newNameFinder() *nameFinder {
	f := &nameFinder{places: map[string]int{}, row: format.Cells{Width: sensor.NameWidth}}
	f.reader = sensor.NewNameReader(&f.row, nameIndex.Find)
	f.walker.visit = func(key []byte, value *fastjson.Value) {
		k, known := f.places[string(key)]
		if !known {
			k = nameIndex.Find(string(key))
			f.places[string(key)] = k
		}
		if k >= 0 {
			f.values[k] = value
		}
	}
	return f
}

// Carrier says which kind of name one of Zeek's JSON logs has, by its first lines, or 0 for none.
func Carrier(start []byte) conn.Carrier {
	f, w := newNameFinder(), sensorWalker()
	for line := range bytes.Lines(start) {
		if object, _ := w.parse(line); object != nil {
			if carrier := f.findZeek(object); carrier != 0 {
				return carrier
			}
		}
	}
	return 0
}

// findZeek takes the values of a line of Zeek's, and returns 0 unless it is from a log of names.
func (f *nameFinder) findZeek(object *fastjson.Object) conn.Carrier {
	if object.Get("conn_state") != nil || object.Get("ts") == nil || object.Get("orig_pkts") != nil {
		return 0
	}
	clear(f.values[:])
	f.walker.walk(object)
	return sensor.NameCarrier(string(object.Get("_path").GetStringBytes()), func(k int) bool { return f.values[k] != nil })
}

// isZeek reports whether an object is from one of Zeek's logs of names. It is false if f is nil.
func (f *nameFinder) isZeek(object *fastjson.Object) bool { return f != nil && f.findZeek(object) != 0 }

// add appends the names of an object to g, and reports whether it is of a kind that has names.
func (f *nameFinder) add(g *format.Cells, object *fastjson.Object, line int64) bool {
	if kind := object.Get("event_type"); kind != nil {
		return f.addEvent(g, object, string(kind.GetStringBytes()), line)
	}
	carrier := f.findZeek(object)
	if carrier != 0 {
		f.addRow(g, carrier, line)
	}
	return carrier != 0
}

func (f *nameFinder) addRow(g *format.Cells, carrier conn.Carrier, line int64) bool {
	row := &f.row
	row.Reset(sensor.NameWidth)
	row.Rows, row.Starts = append(row.Rows, format.Position{Line: line}), append(slices.Grow(row.Starts, sensor.NameWidth+1), 0)
	for _, value := range f.values {
		row.Text = appendCell(row.Text, value)
		row.EndCell()
	}
	return f.reader.Add(g, 0, carrier)
}
