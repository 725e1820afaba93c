// Package arff reads Weka's files, dense or sparse.
package arff

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/table"
)

var (
	// headerStart takes two lines of remarks for ARFF, as they can fill all that is seen.
	headerStart = regexp.MustCompile(`(?i)^\s*((%[^\r\n]*[\r\n]\s*)*@(relation|attribute)\s|(%[^\r\n]*[\r\n]\s*){2,}(%[^\r\n]*|@\w*)?$)`)
	errRow      = errors.New("the row is not valid ARFF\nhint: check its quotes and braces")
	escapes     = map[byte]byte{'n': '\n', 'r': '\r', 't': '\t'}
)

// Detect reports whether an input starts as ARFF does.
func Detect(start []byte) bool { return headerStart.Match(start) }

// A header holds what the header of a file in Weka's format declares.
type header struct {
	names   []string
	nominal map[int]bool
	// zeros are the values that a sparse row leaves out: 0, or the first level.
	zeros [][]byte
	// zeroBytes is their length in all, with that of the names.
	zeroBytes int
}

// Open reads the header, and returns the records.
func Open(in *format.Stream, _ format.Options) (format.Source, error) {
	a, lines := &header{nominal: map[int]bool{}}, &lineReader{lines: format.NewLines(in), line: 1}
	if err := a.readHeader(lines); err != nil {
		return nil, err
	}
	t := &format.Table{Format: "arff", Names: a.names, Nominal: a.nominal, Sample: &format.Cells{Width: len(a.names)}}
	if err := lines.fill(); errors.Is(err, io.EOF) {
		return nil, format.ErrNoRecords
	}
	a.split(t.Sample, lines.text, lines.line, min(format.SampleRows, a.chunkRows()))
	return func() (format.Chunk, error) {
		text, line, err := lines.take(min(a.chunkRows(), format.BatchRows))
		return format.Chunk{Table: t, Fill: func(g *format.Cells) { a.split(g, text, line, math.MaxInt) }}, err
	}, nil
}

// A lineReader hands out a few lines at a time.
type lineReader struct {
	lines *format.Lines
	// text is read and not yet taken, and starts on line. The error follows it.
	text []byte
	line int64
	err  error
}

// fill returns an error only if there is no text.
func (r *lineReader) fill() error {
	if len(r.text) == 0 && r.err == nil {
		r.text, r.err = r.lines.Read(nil, format.SampleBytes, true)
		r.text = format.LineFeeds(r.text)
	}
	if len(r.text) > 0 {
		return nil
	}
	return r.err
}

// take returns up to n lines, and the number of the first.
func (r *lineReader) take(n int) (text []byte, line int64, err error) {
	err, line = r.fill(), r.line
	end := 0
	for ; n > 0 && end < len(r.text); n, r.line = n-1, r.line+1 {
		end = format.LineEnd(r.text, end)
	}
	text, r.text = r.text[:end], r.text[end:]
	return text, line, err
}

// chunkRows bounds the rows of a chunk, since a short sparse row stands for many cells.
func (a *header) chunkRows() int {
	return min(format.MaxCells/len(a.names), 16*format.MaxLine/max(a.zeroBytes, 1))
}

// readHeader takes the lines up to and including @data.
func (a *header) readHeader(lines *lineReader) error {
	for {
		text, line, err := lines.take(1)
		if errors.Is(err, io.EOF) {
			return errors.New("the ARFF file has no @data line")
		} else if err != nil {
			return err
		}
		keyword, rest, _ := cutValue(nil, text, " \t%")
		switch word := strings.ToLower(string(keyword)); {
		case word == "@data" && len(a.names) > 0:
			return nil
		case word == "@attribute":
			err = a.declare(rest)
		case word != "" && word != "@relation":
			err = fmt.Errorf("found %s where an ARFF header has @attribute", cell.Quote(keyword))
		}
		if err != nil {
			return &format.ParseError{Line: line, Err: err}
		}
	}
}

// declare adds a column, given what follows @attribute.
func (a *header) declare(text []byte) error {
	name, kind, ok := cutValue(nil, text, " \t{")
	zero := []byte("0")
	switch {
	case !ok || len(kind) == 0:
		return errors.New("an attribute needs a name and a type")
	case len(a.names) == table.MaxColumns:
		return format.CheckWidth(len(a.names) + 1)
	case bytes.HasPrefix(bytes.ToLower(kind), []byte("relational")):
		return fmt.Errorf("the attribute %s is relational, which a flat table cannot hold", cell.Quote(name))
	case kind[0] == '{':
		a.nominal[len(a.names)] = true
		zero, _, _ = cutValue(nil, kind[1:], ",}")
	}
	if a.zeroBytes += len(name) + len(zero); a.zeroBytes > format.MaxLine {
		return fmt.Errorf("the attributes' names and first values are over the limit of %d MiB", format.MaxLine>>20)
	}
	a.names, a.zeros = append(a.names, string(name)), append(a.zeros, zero)
	return nil
}

// cutValue appends the first value of text, which is quoted or ends at one of
// stops. It returns what follows without padding, and false for an open quote.
func cutValue(to, text []byte, stops string) (value, rest []byte, ok bool) {
	if text = bytes.TrimSpace(text); len(text) == 0 || text[0] != '\'' && text[0] != '"' {
		end := 0
		for end < len(text) && strings.IndexByte(stops, text[end]) < 0 {
			end++
		}
		return append(to, bytes.TrimSpace(text[:end])...), bytes.TrimSpace(text[end:]), true
	}
	for i := 1; i < len(text); i++ {
		c := text[i]
		if c == text[0] {
			return to, bytes.TrimSpace(text[i+1:]), true
		}
		if c == '\\' && i+1 < len(text) {
			i++
			if c = text[i]; escapes[c] != 0 {
				c = escapes[c]
			}
		}
		to = append(to, c)
	}
	return to, nil, false
}

// split fills g with up to limit records of text.
func (a *header) split(g *format.Cells, text []byte, line int64, limit int) {
	for row := range bytes.Lines(text) {
		if len(g.Rows) == limit {
			return
		}
		if row = bytes.TrimSpace(row); len(row) > 0 && row[0] != '%' {
			read, size, cells := a.dense, len(g.Text), len(g.Starts)
			if row[0] == '{' {
				read = a.sparse
			}
			g.Starts = append(g.Starts, uint32(size))
			if err := read(g, row); err != nil {
				g.Text, g.Starts = g.Text[:size], g.Starts[:cells]
				g.Reject(line, err)
			} else {
				g.Rows = append(g.Rows, g.NextPosition(line))
			}
		}
		line++
	}
}

// rowEnd matches what may follow a row's values: a weight and a remark.
var rowEnd = regexp.MustCompile(`^,?\s*(\{[^{}]*\})?\s*(%.*)?$`)

func (a *header) dense(g *format.Cells, row []byte) error {
	for j := range a.names {
		if j > 0 {
			if len(row) == 0 || row[0] == '%' {
				return fmt.Errorf("the row has %d cells where %d are expected\nhint: correct the row", j, g.Width)
			}
			row = bytes.TrimPrefix(row, []byte(",")) // or else a tab, which has gone as padding
		}
		var ok bool
		if g.Text, row, ok = cutValue(g.Text, row, ",\t%"); !ok {
			return errRow
		}
		g.EndCell()
	}
	if len(row) > 0 && !rowEnd.Match(row) {
		return fmt.Errorf("the row has more than the %d cells that are expected\nhint: correct the row", g.Width)
	}
	return nil
}

// sparse reads a row such as {1 tcp, 4 7.5}, whose places count from 0 and rise.
func (a *header) sparse(g *format.Cells, row []byte) error {
	next := 0
	fill := func(end int) {
		for ; next < end; next++ {
			g.Text = append(g.Text, a.zeros[next]...)
			g.EndCell()
		}
	}
	for row = bytes.TrimSpace(row[1:]); !bytes.HasPrefix(row, []byte("}")); next++ {
		place, rest, ok := cutValue(nil, bytes.TrimPrefix(row, []byte(",")), " \t")
		j, err := strconv.Atoi(string(place))
		if !ok || err != nil || j < next || j >= g.Width {
			return errRow
		}
		fill(j)
		if g.Text, row, ok = cutValue(g.Text, rest, ",}"); !ok {
			return errRow
		}
		g.EndCell()
	}
	if fill(g.Width); !rowEnd.Match(row[1:]) {
		return errRow
	}
	return nil
}
