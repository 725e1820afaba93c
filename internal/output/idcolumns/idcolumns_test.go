package idcolumns

import (
	"strings"
	"testing"

	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

func TestHeaderHasNoNameTwice(t *testing.T) {
	var l Layout
	l.Add(&source.Batch{IDs: []table.Text{{Name: "score"}, {Name: "input_score"}, {Name: "Time"}}})
	if l.Add(&source.Batch{IDs: []table.Text{{Name: "SCORE"}}}) {
		t.Error("another spelling counts as a new column")
	}
	if got := strings.Join(l.Header([]string{"score"}), " "); got != "file row input_input_score input_score input_Time score" {
		t.Errorf("got %s", got)
	}
}
