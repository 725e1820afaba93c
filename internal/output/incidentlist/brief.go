package incidentlist

import (
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/detect/event"
	"github.com/swapcon/swapcon/table"
)

// A Terminal is an output that knows its size in characters, which is zero if it does not.
type Terminal interface {
	Size() (width, height int)
}

// Print writes a table for a person, wrapped if out is a Terminal. With oneScreen it stops before
// the first incident would scroll off. It returns how many it wrote.
func Print(out io.Writer, events []event.Event, oneScreen bool) int {
	const (
		row, indent = "%5s  %-8s  %s\n", 17
		// The header, notes, the summary and the prompt need lines too.
		otherLines = 9
		narrowest  = 20
	)
	width, room := math.MaxInt, math.MaxInt
	if t, ok := out.(Terminal); ok {
		if columns, lines := t.Size(); columns > 0 && lines > 0 {
			width, room = max(columns-indent, narrowest), lines-otherLines
		}
	}
	fmt.Fprintf(out, row, "risk", "severity", "incident")
	for i, e := range events {
		in, message := e.Incident, text.Safe(e.Message)
		if in.Start != table.NoTime {
			message += time.Unix(0, in.Start).UTC().Format("; from 2006-01-02 15:04 UTC")
		}
		lines := wrap(message, width)
		if room -= len(lines); oneScreen && room < 0 && i > 0 {
			return i
		}
		fmt.Fprintf(out, row, text.Decimal(in.Risk, 1), event.SeverityOf(in.Risk), strings.Join(lines, "\n"+strings.Repeat(" ", indent)))
	}
	return len(events)
}

// wrap breaks a text between words. A word that is too long stays whole, so that it can be copied.
func wrap(s string, width int) (lines []string) {
	for word := range strings.SplitSeq(s, " ") {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(word) < width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
