package atomicfile

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// keepLabels refuses a path that is a file of select with a label filled in, which is
// a person's work that no run can repeat.
func keepLabels(path string) error {
	// The head is tried first, so that other files are not read through.
	const head, whole = 256 << 10, 256 << 20
	start := readASCII(path, head)
	for _, separator := range ",;\t" {
		if r, _ := openSelection(start, separator); r == nil {
			continue
		}
		for r, label := openSelection(readASCII(path, whole), separator); r != nil; {
			record, err := r.Read()
			if err != nil {
				break
			}
			if label < len(record) && strings.TrimSpace(record[label]) != "" {
				return fmt.Errorf("cannot write %s: it has labels filled in\nhint: choose another name for the output, or remove the file", path)
			}
		}
	}
	return nil
}

// readASCII returns at most limit bytes of a file that a spreadsheet may have saved, or nil.
func readASCII(path string, limit int64) []byte {
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, limit)) // what could be read is judged
	// Without its NULs and byte order mark, UTF-16 has the ASCII that matters here.
	data = slices.DeleteFunc(data, func(b byte) bool { return b == 0 })
	return bytes.TrimLeft(bytes.ReplaceAll(data, []byte{'\r'}, []byte{'\n'}), "\ufeff\xfe\xff")
}

// openSelection returns the records that follow a header of select, and the index of their label, or else nil.
func openSelection(data []byte, separator rune) (r *csv.Reader, label int) {
	r = csv.NewReader(bytes.NewReader(data))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes = separator, -1, true
	const titleLines = 5
	for range titleLines + 1 {
		header, _ := r.Read()
		for j, name := range header {
			header[j] = strings.ToLower(strings.TrimSpace(name))
		}
		if label = slices.Index(header, "label"); label >= 0 && slices.Contains(header, "file") && slices.Contains(header, "row") {
			return r, label
		}
	}
	return nil, 0
}
