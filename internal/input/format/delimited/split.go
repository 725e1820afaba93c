package delimited

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/format"
)

// slack is the spare capacity that lets text be read in whole words.
const slack = 64

var errQuote = errors.New("a quoted cell is not closed before the next separator\nhint: double any quote inside a cell")

// A Dialect says how one file of delimited text is written.
type Dialect struct {
	Separator byte
	Width     int
	// header is kept to know it again in files that were joined.
	header [][]byte
	// lists are the columns whose cells may hold a bare separator.
	lists []int
	// footers says that summaries and totals are left out. The others say what the
	// first column holds: no words, or words of which "Total" is one.
	footers, startsWithValue, totalIsCategory bool
	// Unquoted says that quotes mean nothing, as in a sensor's log.
	Unquoted bool
	// ChunkBytes is what about format.BatchRows records take.
	ChunkBytes int
	// names are those in the header, and mark is the one that a later header is found by.
	names format.Index
	mark  []byte
}

// A splitter walks through the records of a text, which it rewrites in place.
type splitter struct {
	*Dialect
	text []byte
	at   int
	line int64
	// quote is where the next quote is, once it is no less than at.
	quote int
}

// newSplitter starts on a copy of whole lines, which it makes in buffer. The first
// has the given number.
func newSplitter(buffer, text []byte, d *Dialect, line int64) *splitter {
	return &splitter{Dialect: d, text: append(slices.Grow(buffer[:0], len(text)+slack), text...), line: line, quote: -1}
}

// record appends the next record's offsets to starts, in the form of Cells.Starts.
func (s *splitter) record(starts []uint32) ([]uint32, error) {
	if s.text[s.at] == format.BOM[0] && bytes.HasPrefix(s.text[s.at:], []byte(format.BOM)) {
		s.at += len(format.BOM)
	}
	if s.quote < s.at {
		s.quote = format.Find(s.text, s.at, '"')
	}
	start, end := s.at, format.Find(s.text, s.at, '\n')
	s.line++
	if s.quote < end || s.Separator == ' ' {
		return s.quoted(starts)
	}
	s.at = end + 1
	if end > start && s.text[end-1] == '\r' {
		end--
	}
	starts = append(starts, uint32(start))
	for at := start; at < end; at += 64 {
		for found := matches(s.text[at:at+64], end-at, s.Separator); found != 0; found &= found - 1 {
			starts = append(starts, uint32(at+bits.TrailingZeros64(found)+1))
		}
	}
	return append(starts, uint32(end+1)), nil
}

// matches sets bit i where block[i] is c, for i below n and 64.
func matches(block []byte, n int, c byte) (found uint64) {
	const ones, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	pattern, words := ones*uint64(c), (*[64]byte)(block)
	for i := 0; i <= 56; i += 8 {
		x := binary.LittleEndian.Uint64(words[i:]) ^ pattern
		zero := ^((x&low + low) | x | low)                    // the top bit of each zero byte
		found = found>>8 | zero*0x0002040810204081&(0xff<<56) // gathered into the top byte
	}
	return found & (1<<uint(n) - 1)
}

// quoted is record for one with quotes or runs of spaces, which it takes out.
func (s *splitter) quoted(starts []uint32) ([]uint32, error) {
	text, write := s.text, s.at
	for s.skipSpaces(); ; {
		starts = append(starts, uint32(write))
		end := s.at
		if open := skipPadding(text, s.at, s.Separator); open < len(text) && text[open] == '"' && !s.Unquoted {
			var closing int
			if closing, end = s.closeQuote(text, open); end < 0 {
				s.at = format.Find(text, open, '\n') + 1
				return starts, errQuote
			}
			write = s.unquote(write, open+1, closing)
		} else {
			for end < len(text) && text[end] != s.Separator && text[end] != '\n' {
				end++
			}
			write += copy(text[write:], text[s.at:end])
		}
		if s.at = end + 1; end == len(text) || text[end] == '\n' {
			return append(starts, uint32(write+1)), nil
		}
		if s.skipSpaces() {
			s.at++
			return append(starts, uint32(write+1)), nil
		}
		text[write] = s.Separator
		write++
	}
}

// unquote moves the inside of a quoted cell to write, and returns where it ends.
func (s *splitter) unquote(write, from, to int) int {
	for i := from; i < to; i++ {
		switch s.text[i] {
		case '"':
			i++
		case '\r':
			continue
		case '\n':
			s.line++
		}
		s.text[write] = s.text[i]
		write++
	}
	return write
}

func isPadding(c, separator byte) bool {
	return c != separator && (c == ' ' || c == '\t' || c == '\r')
}

func skipPadding(text []byte, at int, separator byte) int {
	for at < len(text) && isPadding(text[at], separator) {
		at++
	}
	return at
}

// Split fills g with up to limit records of text.
func (d *Dialect) Split(g *format.Cells, text []byte, line int64, limit int) {
	s := newSplitter(g.Text, text, d, line)
	if g.Text = s.text; d.Unquoted {
		s.quote = len(text)
	}
	// A cell takes a byte at the least, which bounds what short lines can ask for.
	g.Starts = slices.Grow(g.Starts, min((min(bytes.Count(text, []byte{'\n'}), limit)+1)*(d.Width+1), len(text)))
	for s.at < len(text) && len(g.Rows) < limit {
		line, start, mark := s.line, s.at, len(g.Starts)
		starts, err := s.record(g.Starts)
		g.Starts = starts[:mark]
		row := starts[mark:]
		switch {
		case s.at-start > format.MaxLine:
			g.Faults = append(g.Faults, format.Fault{Position: g.NextPosition(line), Err: format.ErrLongLine, Fatal: true})
		case err != nil:
			g.Reject(line, err)
		case d.footers && d.mayBeSummary(g.Text, row) && s.skipSummary(text, start, line):
			g.Note(summaryNote)
		case d.footers && d.isTotals(g.Text, row):
			g.Note(totalsNote)
		case d.isBlankOrHeader(g.Text, row):
		case len(row)-1 != d.Width && !d.repair(g.Text, row):
			for ; line < s.line; line++ { // two stray quotes may have joined several rows
				g.Reject(line, fmt.Errorf("the row has %d cells where %d are expected\nhint: correct the row", len(row)-1, d.Width))
			}
		default:
			g.Rows = append(g.Rows, g.NextPosition(line))
			g.Starts = starts[:mark+d.Width+1]
		}
	}
}

func cellAt(text []byte, row []uint32, j int) []byte { return cell.Trim(text[row[j] : row[j+1]-1]) }

// isBlankOrHeader reports whether a row is no record: blank, or the header again.
func (d *Dialect) isBlankOrHeader(text []byte, row []uint32) bool {
	if row[1]-row[0] > 1 && text[row[0]]-'0' <= 9 {
		return false
	}
	if isBlank(text, row) {
		return true
	}
	if d.header == nil || len(row) <= len(d.header) {
		return false
	}
	for j, name := range d.header {
		if !bytes.EqualFold(cellAt(text, row, j), name) {
			return false
		}
	}
	return true
}

func isBlank(text []byte, row []uint32) bool {
	for j := range len(row) - 1 {
		// Control-Z ends a DOS file.
		if c := cellAt(text, row, j); len(c) > 0 && string(c) != "\x1a" {
			return false
		}
	}
	return true
}

// repair reports whether a row of the wrong width has only trailing separators or
// split cells, which it joins again.
func (d *Dialect) repair(text []byte, row []uint32) bool {
	isWord := func(j int) bool {
		_, err := cell.Number(cellAt(text, row, j), cell.Point)
		return err != nil
	}
	if d.Separator == ' ' {
		row = d.joinSpaced(text, row)
	}
	for _, j := range d.lists {
		for len(row)-1 > d.Width && isWord(j) && isWord(j+1) {
			row = slices.Delete(row, j+1, j+2)
		}
	}
	return len(row)-1 >= d.Width && isBlank(text, row[d.Width:])
}
