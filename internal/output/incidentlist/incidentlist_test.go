package incidentlist

import (
	"fmt"
	"strings"
	"testing"

	"github.com/swapcon/swapcon/internal/base/records"
	"github.com/swapcon/swapcon/internal/detect/event"
)

func TestLongListKeepsItsOrder(t *testing.T) {
	events := make([]event.Event, 1000)
	for i := range events {
		events[i] = event.Event{Message: fmt.Sprintf("number %d.", i), Incident: &event.Incident{Examples: []event.Example{{}}}}
	}
	for format, header := range map[records.Format]int{records.CSV: 1, records.JSONL: 0} {
		var out strings.Builder
		err := Write(&out, events, format, 2)
		lines := strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")[header:]
		if err != nil || len(lines) != len(events) {
			t.Fatalf("%s: %d lines, %v", format, len(lines), err)
		}
		for i, line := range lines {
			if !strings.Contains(line, events[i].Message) {
				t.Fatalf("%s: line %d is %s", format, i, line)
			}
		}
	}
}
