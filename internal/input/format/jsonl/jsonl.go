// Package jsonl reads JSON Lines, the JSON logs of Zeek and Suricata among them.
package jsonl

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/valyala/fastjson"

	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/internal/input/sensor"
	"github.com/swapcon/swapcon/table"
)

// maxPath bounds the start that the keys of a nested object share. One that lies
// deeper is a single cell.
const maxPath = 1 << 10

var (
	parsers fastjson.ParserPool
	// Python writes Infinity, which JSON does not have.
	infinity  = regexp.MustCompile(`": ?-?Infinity`)
	errDepth  = fmt.Errorf("the record is nested deeper than the limit of %d levels", fastjson.MaxDepth)
	errSyntax = errors.New("the line is not one whole JSON object\nhint: give JSON Lines, as jq -c writes them")
)

// Detect reports whether a text starts with an object, an array of them, or a sensor's
// record after a prefix.
func Detect(start []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(start, "[ \t\r\n\x00"), []byte{'{'}) || afterPrefix(start[:format.LineEnd(start, 0)]) != nil
}

// IsRecord reports whether a line is a whole object and, if ofSensor is set, a sensor's.
func IsRecord(line []byte, ofSensor bool) bool {
	if !Detect(line) {
		return false
	}
	object, _ := sensorWalker().parse(line)
	return object != nil && (!ofSensor || object.Get("ts") != nil || object.Get("event_type") != nil)
}

// IsConnectionLog reports whether the first lines have one of Zeek's connections or Suricata's events.
func IsConnectionLog(start []byte) bool {
	w := sensorWalker()
	for line := range bytes.Lines(start) {
		if object, _ := w.parse(line); object != nil && (object.Get("conn_state") != nil && isOriginal(object) || isEvent(object)) {
			return true
		}
	}
	return false
}

// Fault says what is wrong with a line that starts as an object.
func Fault(line []byte) (err error) {
	if Detect(line) {
		_, err = new(walker).parse(line)
	}
	return err
}

// A Dialect says which keys of JSON Lines are which columns. The keys of
// nested objects are joined with dots, and arrays become lists with commas.
type Dialect struct {
	names []string
	// bySpelling finds a column by its name, and index by that name's table.Key.
	bySpelling map[string]int
	index      format.Index
	// assumed are the columns that no record has had.
	assumed format.Index
	// lateLabels are the keys that must not turn up if they are no column.
	lateLabels []string
	// marks, if set, are columns of which a connection has at least one. Zeek's other
	// logs have none, and nothing else tells them apart once they are joined.
	marks []int
	// findsNames says that names are asked for, which only the log of a sensor has.
	findsNames bool
	// plain says that the records are no sensor's, and so are not unwrapped.
	plain bool
	// flat says that a flatScanner is worth a try: the records are Zeek's, or no sensor's.
	flat bool
}

func (d *Dialect) unwrapper() *unwrapper {
	if d.plain {
		return nil
	}
	return new(unwrapper)
}

func (d *Dialect) add(name string) {
	if _, known := d.bySpelling[name]; known {
		return
	}
	j := d.index.Find(name)
	if j < 0 {
		j, d.names = len(d.names), append(d.names, name)
		d.index[table.Key(name)] = j
	}
	d.bySpelling[name] = j
}

// Open finds the columns in the first lines, which start on the given one. It returns
// no table if none of them is a record.
func Open(lines []byte, line int64, o format.Options) (*format.Table, *Dialect, error) {
	if isWrapper(lines) {
		return nil, nil, errors.New("the file is one JSON object with the records inside it\nhint: give one record a line, as jq -c '.KEY[]' or pandas' to_json(orient=\"records\", lines=True) writes them")
	}
	// A model that has learnt from a plain table wants the keys as they are.
	return open(lines, line, o, o.Kind == "table")
}

func open(lines []byte, line int64, o format.Options, plain bool) (*format.Table, *Dialect, error) {
	d := &Dialect{bySpelling: map[string]int{}, index: format.Index{}, findsNames: o.Names, plain: plain}
	shipped := d.unwrapper()
	from, end, err := d.addKeys(lines, o.Partial, shipped)
	if err != nil {
		return nil, nil, err
	}
	t := &format.Table{Format: "jsonl"}
	if o.Partial {
		t.Assumed = d.assume(o)
	}
	from = cmp.Or(sensor.Recognise(d.names), from)
	if d.plain = plain || from == nil; !plain && d.plain && shipped.changed {
		return open(lines, line, o, true)
	} else if !d.plain && shipped.estimated {
		t.Notes = []string{sensor.PayloadNote}
	}
	if from != nil {
		// A sensor leaves out what is unset, so the sample need not show every key.
		for _, name := range append(from.Columns(), from.IDs[0]) {
			d.add(name)
		}
	}
	if d.findsNames = d.findsNames && from != nil; from == sensor.Zeek {
		d.marks = []int{d.bySpelling["conn_state"], d.bySpelling["orig_pkts"], d.bySpelling["orig_bytes"]}
	} else if from == sensor.Suricata && !plain && shipped.changed { // a shipper's stream has other programs' logs too
		d.marks = []int{d.bySpelling["flow.start"], d.bySpelling["flow.pkts_toserver"]}
	}
	if d.flat = from == nil || from == sensor.Zeek; o.Labels {
		d.lateLabels = []string{"label", table.Key(o.LabelColumn)}
	}
	if d.names == nil {
		return nil, nil, nil
	}
	t.Names, t.Sample, t.Split, t.MayBeEmpty = d.names, &format.Cells{Width: len(d.names)}, d.split, from != nil
	d.split(t.Sample, d.FirstLines(lines[:end], 2*format.MaxCells), line)
	return t, d, nil
}

// addKeys makes columns of the keys in lines. It returns the sensor whose other events
// it met, and how much it read: a sensor's log is known by its start, unless all is set.
func (d *Dialect) addKeys(lines []byte, all bool, shipped *unwrapper) (from *sensor.Sensor, end int, err error) {
	const sensorSample = 32 << 10
	w := walker{shipped: shipped, visit: func(key []byte, _ *fastjson.Value) { d.add(string(key)) }}
	names := d.nameFinder()
	for record := range bytes.Lines(lines) {
		end += len(record)
		if object, _ := w.parse(record); object != nil && isConnection(object) && !names.isZeek(object) {
			if w.walk(object); len(d.names) > table.MaxColumns {
				return nil, 0, fmt.Errorf("the records have more keys than the limit of %d", table.MaxColumns)
			}
		} else if object != nil {
			if from = sensor.Zeek; object.Get("event_type") != nil {
				from = sensor.Suricata
			}
		}
		if !all && end >= sensorSample && end-len(record) < sensorSample && sensor.Recognise(d.names) != nil {
			break
		}
	}
	return from, end, nil
}

// assume adds the columns that a model needs, if the records have at least half of
// them. A later record may bring the others, as it may in a file.
func (d *Dialect) assume(o format.Options) []string {
	needed := o.Features
	if s := sensor.OfKind(o.Kind); s != nil {
		needed = s.Features
	}
	lacking := d.index.Lacks(needed)
	if 2*len(lacking) > len(needed) || sensor.Recognise(d.names) != nil {
		return nil
	}
	for _, name := range lacking {
		d.add(name)
	}
	d.assumed = format.NewIndex(lacking)
	return lacking
}

// Compare returns the lines that bring a key which the sample lacks, and counts the
// columns that the lines have.
func (d *Dialect) Compare(lines []byte) (novel []byte, known int) {
	seen, isNovel := map[string]bool{}, false
	w := walker{parser: parsers.Get(), shipped: d.unwrapper(), visit: func(key []byte, _ *fastjson.Value) {
		if seen[string(key)] {
			return
		}
		seen[string(key)] = true
		if _, found := d.bySpelling[string(key)]; !found || len(d.assumed) > 0 && d.assumed.Find(string(key)) >= 0 {
			isNovel = true
		} else {
			known++
		}
	}}
	defer parsers.Put(w.parser)
	names := d.nameFinder()
	for record := range bytes.Lines(lines) {
		if object, _ := w.parse(record); object != nil && isConnection(object) && !names.isZeek(object) {
			if w.walk(object); isNovel {
				novel, isNovel = append(novel, record...), false
			}
		}
	}
	return novel, known
}

// FirstLines returns the lines that make up to about so many cells. A record has a
// cell for every key, also for those that it leaves out, so {} may stand for thousands.
func (d *Dialect) FirstLines(lines []byte, cells int) []byte {
	most := cells/max(len(d.names), 1) + 1
	if bytes.Count(lines, []byte{'\n'}) <= most {
		return lines
	}
	end := 0
	for ; most > 0 && end < len(lines); end = format.LineEnd(lines, end) {
		if bytes.IndexByte(lines[end:format.LineEnd(lines, end)], '{') >= 0 {
			most--
		}
	}
	return lines[:end]
}

// isConnection is false for the other events in Suricata's log, and in Zeek's
// when all its logs are one stream. Objects of any other origin count.
func isConnection(object *fastjson.Object) bool {
	if isEvent(object) {
		return bytes.EqualFold(object.Get("event_type").GetStringBytes(), []byte("flow"))
	}
	// A filter gives its log any name. Corelight's conn_long repeats connections while they last.
	path := object.Get("_path")
	return path == nil || string(path.GetStringBytes()) == "conn" || object.Get("conn_state") != nil && !bytes.HasSuffix(path.GetStringBytes(), []byte("long"))
}

// isEvent reports whether an object is Suricata's, which has its details under the name of its type.
func isEvent(object *fastjson.Object) bool {
	kind := object.Get("event_type")
	if kind == nil {
		return false
	}
	return object.Get("timestamp") != nil && (object.Get("flow_id") != nil || object.Get("src_ip") != nil) || object.Get(string(kind.GetStringBytes())).GetObject() != nil
}

// split fills g with the records of text.
func (d *Dialect) split(g *format.Cells, text []byte, line int64) {
	var (
		walker = walker{parser: parsers.Get(), shipped: d.unwrapper()}
		values = make([]*fastjson.Value, g.Width)
		others = map[string]int{} // keys that the sample did not have
		late   error
		next   int // the column that the next key most likely is
	)
	defer parsers.Put(walker.parser)
	walker.visit = func(key []byte, value *fastjson.Value) {
		j, known := next, next < len(d.names) && d.names[next] == string(key)
		if !known {
			j, known = d.bySpelling[string(key)]
		}
		if !known {
			if j, known = others[string(key)]; !known {
				j = d.index.Find(string(key))
				others[string(key)] = j
			}
			if j < 0 && !known && len(key) > 0 && slices.Contains(d.lateLabels, table.Key(string(key))) {
				late = fmt.Errorf("the key %s is in none of the first records\nhint: give it in every record, as null where there is no label", cell.Quote(key))
			}
		}
		if j >= 0 {
			values[j], next = value, j+1
		}
	}
	names, flat := d.nameFinder(), d.flatScanner()
	line--
	for record := range bytes.Lines(text) {
		if line++; flat != nil && flat.scan(record) {
			flat.addRow(g, record, line)
			continue
		}
		object, err := walker.parse(record)
		if err != nil {
			g.Faults = append(g.Faults, format.Fault{Position: g.NextPosition(line), Err: err, Fatal: errors.Is(err, format.ErrLongLine)})
		}
		if object == nil || names != nil && names.add(g, object, line) || !isConnection(object) {
			continue
		}
		clear(values)
		next = 0
		if walker.walk(object); late != nil {
			g.Faults, late = append(g.Faults, format.Fault{Position: g.NextPosition(line), Err: late, Fatal: true}), nil
			continue
		}
		if d.marks != nil && !slices.ContainsFunc(d.marks, func(j int) bool { return values[j] != nil }) {
			continue
		}
		g.Rows = append(g.Rows, g.NextPosition(line))
		for _, value := range values {
			g.Starts = append(g.Starts, uint32(len(g.Text)))
			g.Text = append(appendCell(g.Text, value), 0)
		}
		g.Starts = append(g.Starts, uint32(len(g.Text)))
	}
}

func appendCell(cell []byte, value *fastjson.Value) []byte {
	if value == nil {
		return cell
	}
	switch value.Type() {
	case fastjson.TypeNull:
		return cell
	case fastjson.TypeString:
		return append(cell, value.GetStringBytes()...)
	case fastjson.TypeArray:
		for i, element := range value.GetArray() {
			if i > 0 {
				cell = append(cell, ',')
			}
			cell = appendCell(cell, element)
		}
		return cell
	default:
		return value.MarshalTo(cell)
	}
}
