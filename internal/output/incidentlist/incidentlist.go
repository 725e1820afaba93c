// Package incidentlist writes a list of incidents as CSV, as JSON Lines or as a table.
package incidentlist

import (
	"bytes"
	"context"
	"io"
	"net/netip"
	"slices"
	"strings"

	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/records"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/detect/event"
	"github.com/swapcon/swapcon/internal/learn/verdict"
	"github.com/swapcon/swapcon/internal/output/ecs"
)

// The behaviour's column is called rule, as in ECS, since a file of verdicts means something else by behaviour.
var columns = strings.Fields(`risk summary start end scope source target alerts flows sources targets ports
	top_sources top_targets top_ports max_score explanation example_file example_row example_uid id unfamiliar lapsed conversation
	severity rule domain`)

// Brief is the format of a list for a person at a terminal.
const Brief records.Format = "brief"

// Write writes one line for each event, all of which are of incidents.
func Write(out io.Writer, events []event.Event, format records.Format, threads int) error {
	if format == Brief {
		Print(out, events, false)
		return nil
	}
	lines := jsonLines
	if format != records.JSONL {
		header := columns
		if slices.ContainsFunc(events, func(e event.Event) bool { return e.Incident.AttackTypes != nil }) {
			header = append(slices.Clip(columns), "attack_types")
		}
		if err := records.NewWriter(out, records.CSV, header).Flush(); err != nil {
			return err
		}
		lines = func(events []event.Event) ([]byte, error) { return csvLines(header, events) }
	}
	const chunk = 256
	chunks := parallel.Each(slices.Collect(slices.Chunk(events, chunk)), io.EOF)
	next, stop := parallel.Map(context.Background(), threads, len(events) > chunk, chunks, lines)
	defer stop()
	return parallel.Drain(next, func(text []byte) error {
		_, err := out.Write(text)
		return err
	})
}

func jsonLines(events []event.Event) (text []byte, _ error) {
	for _, e := range events {
		text = append(ecs.Encoder{}.Append(text, e), '\n')
	}
	return text, nil
}

// csvLines returns the lines under a header.
func csvLines(header []string, events []event.Event) ([]byte, error) {
	var text bytes.Buffer
	w := records.NewWriter(&text, records.CSV, header)
	for _, e := range events {
		if writeCSV(w, e.Message, e.Incident); len(header) > len(columns) {
			w.Text([]byte(strings.Join(e.Incident.AttackTypes, verdict.Separator)))
		}
		w.End()
	}
	err := w.Flush()
	_, lines, _ := bytes.Cut(text.Bytes(), []byte{'\n'})
	return lines, err
}

// Summary counts ranked incidents, as in "3 incidents (1 high, 2 low)".
func Summary(ranked []event.Event) string {
	summary, parts, above := text.Count(len(ranked), "incident"), []string{}, 0
	for _, s := range event.Severities {
		if n := len(event.AtLeast(ranked, s)); n > above {
			parts, above = append(parts, text.Int(n-above)+" "+s.String()), n
		}
	}
	if len(parts) > 0 {
		summary += " (" + strings.Join(parts, ", ") + ")"
	}
	return summary
}

func writeCSV(w *records.Writer, message string, e *event.Incident) {
	words := func(cells ...string) {
		for _, cell := range cells {
			w.Text([]byte(cell))
		}
	}
	counts := func(cells ...int) {
		for _, n := range cells {
			if n == 0 {
				w.Empty()
			} else {
				w.Int(int64(n))
			}
		}
	}
	target, finding := only(e.TopTargets), event.Finding{}
	if e.Finding != nil {
		target, finding = spaced(e.TopTargets[:min(len(e.TopTargets), 1)]), *e.Finding
	}
	w.Number(float32(e.Risk))
	words(message, event.Timestamp(e.Start), event.Timestamp(e.End), string(e.Scope), only(e.TopSources), target)
	counts(e.Alerts, e.Flows, e.Sources, e.Targets, e.Ports)
	words(spaced(e.TopSources), spaced(e.TopTargets), strings.Join(e.TopPorts, " "))
	w.Number(e.MaxScore)
	latest := e.LastExample()
	words(latest.Explanation, latest.File)
	w.Int(latest.Row)
	words(latest.UID, e.ID)
	counts(e.Unfamiliar, e.Lapsed)
	words(strings.Join(e.Subjects(), verdict.Separator), event.SeverityOf(e.Risk).String(), finding.Behaviour, finding.Domain)
}

// only returns the one value of a list, or "".
func only(values []netip.Addr) string {
	if len(values) != 1 {
		return ""
	}
	return spaced(values)
}

func spaced(addresses []netip.Addr) string {
	var list []byte
	for _, a := range addresses {
		list = a.AppendTo(append(list, ' '))
	}
	return strings.TrimPrefix(string(list), " ")
}
