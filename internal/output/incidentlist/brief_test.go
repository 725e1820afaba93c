package incidentlist

import (
	"slices"
	"strings"
	"testing"

	"github.com/swapcon/swapcon/internal/detect/event"
)

type screen struct{ strings.Builder }

func (*screen) Size() (width, height int) { return 80, 24 }

func TestWorstIncidentsFitTheTerminal(t *testing.T) {
	message := "10.0.0.5 called 8 servers" + strings.Repeat("; no other host does", 9)
	events := slices.Repeat([]event.Event{{Message: message, Incident: &event.Incident{Risk: 100}}}, 30)
	for oneScreen, want := range map[bool]int{true: 3, false: 30} {
		var out screen
		shown := Print(&out, events, oneScreen)
		lines := strings.Split(out.String(), "\n")
		if shown != want || oneScreen && len(lines) > 20 || slices.ContainsFunc(lines, func(line string) bool { return len(line) > 80 }) ||
			strings.Count(strings.Join(strings.Fields(out.String()), " "), "100.0 critical "+message+"; from 1970-01-01 00:00 UTC") != want {
			t.Errorf("shows %d:\n%s", shown, out.String())
		}
	}
}
