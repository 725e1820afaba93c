package jsonl

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/swapcon/swapcon/internal/input/format"
)

// A flatScanner is the fast path for the usual record: an object of known keys and single
// values, without escapes. It builds no tree, and expects each key to be followed by the
// same one as last time. Any other line is left to the parser.
type flatScanner struct {
	dialect *Dialect
	// keys finds one by its lead, and start comes before the first of a record.
	keys  map[string]*flatKey
	start flatKey
	// needed has the bits of the zeekKeys that a record must have.
	needed uint8
	// cells locates the value of each column in the record that was scanned.
	cells []struct{ from, to int32 }
}

type flatKey struct {
	// lead is the text before the value, such as `,"uid":`.
	lead   string
	column int
	bit    uint8
	isPath bool
	// next is the key that followed last time, and other the one that did before.
	next, other *flatKey
}

var (
	keyLead = regexp.MustCompile(`^[{,] ?"([^"]*)": ?$`)
	// zeekKeys show a record to be a connection that no shipper has changed.
	zeekKeys = []string{"ts", "id.orig_h", "conn_state"}
)

// flatScanner returns nil if the records are not likely to be flat.
func (d *Dialect) flatScanner() *flatScanner {
	if !d.flat {
		return nil
	}
	s := &flatScanner{dialect: d, keys: map[string]*flatKey{}, cells: make([]struct{ from, to int32 }, len(d.names))}
	if d.marks != nil {
		s.needed = 1<<len(zeekKeys) - 1
	}
	return s
}

// scan reports whether a line is a flat record, and locates its cells.
func (s *flatScanner) scan(line []byte) bool {
	if len(line) > format.MaxLine || bytes.IndexByte(line, '\\') >= 0 {
		return false
	}
	line, closed := bytes.CutSuffix(line, []byte("}\n"))
	if !closed || len(line) == 0 {
		return false
	}
	clear(s.cells)
	key, found := &s.start, uint8(0)
	for at := 0; at < len(line); {
		if !key.next.leads(line[at:]) {
			if key.next, key.other = key.other, key.next; !key.next.leads(line[at:]) {
				if key.next = s.findKey(line[at:], at == 0); key.next == nil {
					return false
				}
			}
		}
		key = key.next
		var from, to int
		if from, to, at = scanValue(line, at+len(key.lead)); at < 0 || key.isPath && string(line[from:to]) != "conn" {
			return false
		}
		s.cells[key.column].from, s.cells[key.column].to = int32(from), int32(to)
		found |= key.bit
	}
	return found&s.needed == s.needed
}

// leads reports whether text starts with the key, which may be nil.
func (k *flatKey) leads(text []byte) bool {
	return k != nil && len(text) > len(k.lead) && string(text[:len(k.lead)]) == k.lead
}

// findKey returns the key that text starts with, or nil if it is none of a flat record.
func (s *flatScanner) findKey(text []byte, first bool) *flatKey {
	end := bytes.Index(text, []byte(`":`)) + len(`":`)
	if end < len(text) && text[end] == ' ' {
		end++
	}
	if end >= len(text) || first != (text[0] == '{') {
		return nil
	}
	key, met := s.keys[string(text[:end])]
	if met || len(s.keys) > 4*len(s.cells) {
		return key
	}
	lead := string(text[:end])
	if match := keyLead.FindStringSubmatch(lead); match != nil && match[1] != "event_type" {
		if j, known := s.dialect.bySpelling[match[1]]; known {
			key = &flatKey{lead: lead, column: j, isPath: match[1] == "_path"}
			if k := slices.Index(zeekKeys, match[1]); k >= 0 {
				key.bit = 1 << k
			}
		}
	}
	s.keys[lead] = key
	return key
}

// inNumber marks the bytes of a number.
var inNumber = func() (set [256]bool) {
	for _, c := range "0123456789.-+eE" {
		set[c] = true
	}
	return set
}()

// scanValue returns where the cell of the value at line[at] lies, and where the value
// ends. That is -1 unless it is a string, a number, true, false or null.
func scanValue(line []byte, at int) (from, to, end int) {
	rest := line[at:]
	switch {
	case rest[0] == '"':
		if n := bytes.IndexByte(rest[1:], '"'); n >= 0 {
			return at + 1, at + 1 + n, at + n + 2
		}
	case inNumber[rest[0]]:
		for end = at + 1; end < len(line) && inNumber[line[end]]; {
			end++
		}
		if line[end-1]-'0' <= 9 {
			return at, end, end
		}
	case len(rest) >= 4 && string(rest[:4]) == "true":
		return at, at + 4, at + 4
	case len(rest) >= 5 && string(rest[:5]) == "false":
		return at, at + 5, at + 5
	case len(rest) >= 4 && string(rest[:4]) == "null":
		return at, at, at + 4
	}
	return 0, 0, -1
}

// addRow appends the record that was scanned to g.
func (s *flatScanner) addRow(g *format.Cells, record []byte, line int64) {
	const word = 16
	g.Rows = append(g.Rows, g.NextPosition(line))
	at, first := len(g.Text), len(g.Starts)
	text := slices.Grow(g.Text, len(record)+len(s.cells)+word)
	g.Starts = slices.Grow(g.Starts, len(s.cells)+1)[:first+len(s.cells)+1]
	text, starts := text[:cap(text)], g.Starts[first:]
	for j, c := range s.cells {
		starts[j] = uint32(at)
		// A copy of fixed size takes one instruction, where any other makes a call.
		if value := record[c.from:]; c.to-c.from <= word && len(value) >= word {
			*(*[word]byte)(text[at:]) = [word]byte(value)
		} else {
			copy(text[at:], record[c.from:c.to])
		}
		at += int(c.to - c.from)
		text[at] = 0
		at++
	}
	g.Text, starts[len(s.cells)] = text[:at], uint32(at)
}
