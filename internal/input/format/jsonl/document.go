package jsonl

import (
	"bytes"
	"io"
	"regexp"

	"github.com/valyala/fastjson"
	"golang.org/x/text/transform"

	"github.com/swapcon/swapcon/internal/input/format"
)

// documentStart starts an array of objects, or an object that is spread over lines.
var documentStart = regexp.MustCompile(`^\s*(\[\s*(\{|\]\s*$)|\{\s*\n)`)

// IsDocument reports whether a text is JSON that [AsLines] must turn into JSON Lines.
func IsDocument(start []byte) bool {
	return !bytes.HasPrefix(start, []byte(`{"`)) && documentStart.Match(start[:min(len(start), format.DetectBytes)])
}

// AsLines returns a JSON document as JSON Lines.
func AsLines(document io.Reader) io.Reader { return transform.NewReader(document, new(objectLines)) }

// objectLines turns an array of objects, or objects that are spread over lines,
// into JSON Lines. The line ends inside an object move to behind it, so that each
// keeps the number of its first line.
type objectLines struct {
	depth           int
	quoted, escaped bool
	// held counts the line ends not yet written, and owed says that the line
	// under way already has an object.
	held int
	owed bool
}

func (o *objectLines) Reset() { *o = objectLines{} }

func (o *objectLines) Transform(dst, src []byte, _ bool) (nDst, nSrc int, err error) {
	for ; nSrc < len(src) && nDst < len(dst); nDst++ {
		if c := src[nSrc]; c == '{' && o.depth == 0 && (o.held > 0 || o.owed) {
			dst[nDst], o.held, o.owed = '\n', max(o.held-1, 0), false
		} else {
			dst[nDst] = o.take(c)
			nSrc++
		}
	}
	if nSrc < len(src) {
		err = transform.ErrShortDst
	}
	return nDst, nSrc, err
}

// take returns what stands for c in the output.
func (o *objectLines) take(c byte) byte {
	switch {
	case o.escaped:
		o.escaped = false
	case o.quoted:
		o.escaped, o.quoted = c == '\\', c != '"'
	case c == '"':
		o.quoted = true
	case c == '{':
		o.depth++
	case c == '}' && o.depth > 0:
		o.depth, o.owed = o.depth-1, true
	case o.depth == 0 && (c == '[' || c == ']' || c == ','):
		return ' '
	case c == '\n':
		o.held++
		return ' '
	}
	return c
}

// isWrapper reports whether text is a single object that holds a table: an array
// of objects, or nothing but columns.
func isWrapper(text []byte) bool {
	if text = bytes.TrimSpace(text); bytes.IndexByte(text, '\n') >= 0 {
		return false
	}
	object, _ := sensorWalker().parse(text)
	if object == nil || object.Get("event_type") != nil || isOriginal(object) {
		return false
	}
	records, plain := false, false
	object.Visit(func(_ []byte, value *fastjson.Value) {
		list := value.GetArray()
		records = records || len(list) > 0 && list[0].Type() == fastjson.TypeObject
		plain = plain || value.Type() != fastjson.TypeArray && value.Type() != fastjson.TypeObject
	})
	return records || !plain && object.Len() > 0
}
