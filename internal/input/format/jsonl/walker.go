package jsonl

import (
	"bytes"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/swapcon/swapcon/internal/input/format"
)

// A walker visits the values of objects under their dotted keys.
type walker struct {
	parser *fastjson.Parser
	visit  func(key []byte, value *fastjson.Value)
	prefix []byte
	// shipped, if set, unwraps the records that parse returns.
	shipped *unwrapper
}

// sensorWalker returns a walker that unwraps records.
func sensorWalker() *walker { return &walker{shipped: new(unwrapper)} }

// parse returns the object on a line, or nil for a line without a record.
func (w *walker) parse(line []byte) (*fastjson.Object, error) {
	if len(line) > format.MaxLine {
		return nil, format.ErrLongLine
	}
	if !bytes.HasPrefix(line, []byte("{")) || !bytes.HasSuffix(line, []byte("}\n")) {
		if line = bytes.Trim(line, format.BOM+"[], \t\r\n\x1a\x00"); len(line) == 0 || line[0] == '#' || bytes.HasPrefix(line, []byte("//")) {
			return nil, nil
		}
		if line[0] != '{' {
			if record := afterPrefix(line); record != nil {
				line = record
			} else if syslogLine.Match(line) {
				return nil, nil
			}
		}
	}
	if w.parser == nil {
		w.parser = new(fastjson.Parser)
	}
	value, err := w.parser.ParseBytes(line)
	if err != nil && infinity.Match(line) {
		value, err = w.parser.ParseBytes(infinity.ReplaceAll(line, []byte(`":null`)))
	}
	if err != nil && strings.Contains(err.Error(), "too big depth") { // fastjson has no error values
		return nil, errDepth
	}
	if err != nil || value.Type() != fastjson.TypeObject {
		return nil, errSyntax
	}
	if w.shipped != nil {
		return w.shipped.unwrap(value.GetObject()), nil
	}
	return value.GetObject(), nil
}

func (w *walker) walk(object *fastjson.Object) {
	object.Visit(func(key []byte, value *fastjson.Value) {
		n := len(w.prefix)
		switch {
		case value.Type() == fastjson.TypeObject && n+len(key) <= maxPath:
			w.prefix = append(append(w.prefix, key...), '.')
			w.walk(value.GetObject())
		case n == 0:
			w.visit(key, value)
		default:
			w.prefix = append(w.prefix, key...)
			w.visit(w.prefix, value)
		}
		w.prefix = w.prefix[:n]
	})
}
