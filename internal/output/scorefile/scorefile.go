// Package scorefile writes scored records, each with what it takes to find it again.
package scorefile

import (
	"context"
	"io"

	"github.com/swapcon/swapcon"
	"github.com/swapcon/swapcon/internal/base/records"
	"github.com/swapcon/swapcon/internal/output/idcolumns"
	"github.com/swapcon/swapcon/rules"
)

// Options says what to write.
type Options struct {
	Format     records.Format
	AlertsOnly bool
	// Explain adds the reasons for each alert.
	Explain bool
	// Suppress adds a column for the rule that hid an alert.
	Suppress bool
	// Threads is how many cores explain and name attack types. The default is all.
	Threads int
}

// A Batch is scored records, and which of them are alerts.
type Batch struct {
	swapcon.Scored
	// Detector gave the scores.
	Detector *swapcon.Detector
	// Alerts marks the rows that are above its threshold, unless HiddenBy has a rule
	// for them. HiddenBy is nil without rules.
	Alerts   []bool
	HiddenBy []*rules.Rule
}

// A Writer writes each batch in one write. If a batch brings a column that the earlier
// ones lacked, CSV gets a new header.
type Writer struct {
	Options
	out     io.Writer
	scratch []byte

	layout  idcolumns.Layout
	judged  bool
	typed   bool
	records rowWriter
}

// NewWriter writes to out.
func NewWriter(out io.Writer, o Options) *Writer { return &Writer{Options: o, out: out} }

// Preview lets one header serve files with different identifiers, and makes a wrong
// one fail before any line is written.
func (w *Writer) Preview(ctx context.Context, d *swapcon.Detector, paths []string) error {
	return w.layout.Preview(ctx, paths, d.Input(), w.Threads)
}

// addColumns reports whether a batch has any that are new.
func (w *Writer) addColumns(batch Batch) (added bool) {
	if batch.Detector.KnowsTypes() && !w.typed {
		w.typed, added = true, true
	}
	if batch.Verdicts != nil && !w.judged {
		w.judged, added = true, true
	}
	return w.layout.Add(batch.Batch) || added
}

func (w *Writer) header() []string {
	results := append(make([]string, 0, 7), "score", "alert")
	if w.Suppress {
		results = append(results, "suppressed")
	}
	if w.Explain {
		results = append(results, "explanation")
	}
	// These come last, since programs may find the others by their position.
	if results = append(results, "flow_score", "familiar"); w.judged {
		results = append(results, "verdict")
	}
	if w.typed {
		results = append(results, "attack_type")
	}
	return w.layout.Header(results)
}

// Write writes a line for each record.
func (w *Writer) Write(s Batch) (err error) {
	var explanations []swapcon.Explanation
	if w.Explain {
		if explanations, err = s.Detector.ExplainAlerts(s.Scored, w.Threads); err != nil {
			return err
		}
	}
	types, err := s.Detector.AlertTypes(s.Scored, w.Threads)
	if err != nil {
		return err
	}
	if w.addColumns(s) || w.records == nil {
		if err := w.start(); err != nil {
			return err
		}
	}
	ids := w.layout.IDs(s.Batch)
	line, name, file := w.records, s.File, w.records.Escape(s.File)
	typeCells := make([]records.Cell, len(types.Levels))
	var digits [32]byte
	for i, score := range s.Scores {
		if w.AlertsOnly && !s.Alerts[i] {
			continue
		}
		if s.FileOf(i) != name {
			name, file = s.FileOf(i), line.Escape(s.FileOf(i))
		}
		line.Cell(file)
		line.Int(s.Positions[i])
		if w.layout.Timed {
			line.Time(s.Time(i))
		}
		for _, id := range ids {
			if id == nil {
				line.Empty()
			} else {
				line.Text(id.At(i))
			}
		}
		number := records.AppendNumber(digits[:0], float32(score))
		line.Cell(number)
		line.Bool(s.Alerts[i])
		if w.Suppress && s.HiddenBy != nil && s.HiddenBy[i] != nil {
			line.Text([]byte(s.HiddenBy[i].Name))
		} else if w.Suppress {
			line.Empty()
		}
		if w.Explain {
			w.explanation(explanations[i])
		}
		if own := float32(s.FlowScores[i]); own == float32(score) {
			line.Cell(number)
		} else {
			line.Number(own)
		}
		if line.Bool(s.Familiar(i)); w.judged {
			w.verdict(s.Scored, i)
		}
		if types.Codes != nil && s.Alerts[i] {
			code := types.Codes[i]
			if typeCells[code] == nil {
				typeCells[code] = line.Escape(types.Levels[code])
			}
			line.Cell(typeCells[code])
		} else if w.typed {
			line.Empty()
		}
		line.End()
	}
	return line.Flush()
}

// explanation writes a sentence in CSV, and an array of objects in JSON.
func (w *Writer) explanation(e swapcon.Explanation) {
	if w.Format == records.JSONL {
		w.scratch = e.AppendJSON(w.scratch[:0])
		w.records.Cell(w.scratch)
		return
	}
	w.scratch = e.Append(w.scratch[:0])
	w.records.Text(w.scratch)
}

func (w *Writer) verdict(s swapcon.Scored, i int) {
	if s.Verdicts == nil || s.Verdicts[i] == swapcon.NoVerdict {
		w.records.Empty()
		return
	}
	w.scratch = append(w.scratch[:0], s.Verdicts[i].String()...)
	w.records.Text(w.scratch)
}
