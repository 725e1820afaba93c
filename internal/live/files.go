package live

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/swapcon/swapcon"
	"github.com/swapcon/swapcon/drift"
	"github.com/swapcon/swapcon/internal/base/records"
	"github.com/swapcon/swapcon/internal/detect/event"
	"github.com/swapcon/swapcon/internal/detect/incident"
	"github.com/swapcon/swapcon/internal/output/incidentlist"
	"github.com/swapcon/swapcon/internal/output/scorefile"
	"github.com/swapcon/swapcon/source"
)

// A FileResult sums up the scoring of files.
type FileResult struct {
	Totals
	Tally swapcon.Tally
	// Hidden counts the alerts that each suppress rule hid.
	Hidden []int
	// Unfamiliar counts the alerts on traffic unlike that of training.
	Unfamiliar int
	// Drift is the finding on a sample of the whole input.
	Drift drift.Result
}

// ScoreFiles writes a line for each record of files, folders or "-".
func (w *Watch) ScoreFiles(ctx context.Context, out io.Writer, paths []string, in source.Options, o scorefile.Options) (FileResult, error) {
	o.Suppress, o.Threads = len(w.Suppress) > 0, in.Threads
	lines := scorefile.NewWriter(out, o)
	if err := lines.Preview(ctx, w.Model.Detector(), paths); err != nil {
		return FileResult{}, err
	}
	result, err := w.ReadFiles(ctx, paths, in, Sink{Records: lines.Write})
	if err != nil {
		return result, err
	}
	return result, lines.Close()
}

// ListIncidents writes the incidents in files, the most serious first.
func (w *Watch) ListIncidents(ctx context.Context, out io.Writer, paths []string, in source.Options, format records.Format) (FileResult, error) {
	events, result, err := w.rank(ctx, paths, in, format != records.JSONL)
	if err != nil {
		return result, err
	}
	return result, incidentlist.Write(out, events, format, in.Threads)
}

// RankIncidents returns the closing events of the incidents in files, the most serious first.
func (w *Watch) RankIncidents(ctx context.Context, paths []string, in source.Options) ([]event.Event, FileResult, error) {
	return w.rank(ctx, paths, in, false)
}

func (w *Watch) rank(ctx context.Context, paths []string, in source.Options, noFeatures bool) ([]event.Event, FileResult, error) {
	var list incident.List
	result, err := w.ReadFiles(ctx, paths, in, Sink{list: &list, noFeatures: noFeatures, Events: func(events []event.Event) error {
		list.Add(events)
		return nil
	}})
	return list.Ranked(), result, err
}

// ReadFiles runs files through a Session, and judges them for drift as one stretch.
func (w *Watch) ReadFiles(ctx context.Context, paths []string, in source.Options, sink Sink) (FileResult, error) {
	unfamiliar, write := 0, sink.Records
	sink.Records = func(b scorefile.Batch) error {
		for i, kind := range b.NewKinds {
			if kind != 0 && b.Alerts[i] {
				unfamiliar++
			}
		}
		if write == nil {
			return nil
		}
		return write(b)
	}
	s := w.NewSession(SessionOptions{Sensor: w.Incidents.Sensor, Sink: sink, Detached: true})
	in.IDs, in.OwnIDs, in.Names, s.Drift = true, write == nil, s.hunts(), nil
	if s.model.Detector == nil {
		return s.huntFiles(ctx, paths, in)
	}
	sample := driftSample{counts: s.model.Reference().NewCounts()}
	tally, err := s.model.ScoreFiles(ctx, paths, in, func(scored swapcon.Scored) error {
		if scored.Len() == 0 {
			return cmp.Or(s.take(scored), s.emit())
		} else if s.hunts() && (scored.Connections == nil || scored.Times == nil) {
			return fmt.Errorf("%s: %w", scored.File, source.ErrNoConnections)
		}
		return cmp.Or(s.take(scored), s.emit(), sample.add(scored))
	})
	if err == nil {
		err = s.Flush()
	}
	return FileResult{s.totals, tally, s.filter.Hidden(), unfamiliar, sample.counts.Judge()}, err
}

// huntFiles is ReadFiles without a model.
func (s *Session) huntFiles(ctx context.Context, paths []string, in source.Options) (FileResult, error) {
	in.Groups = s.model.input.Groups
	summary, err := s.model.unbound.ReadFiles(ctx, paths, in, func(b *source.Batch, standings []swapcon.Standing) error {
		return cmp.Or(s.take(swapcon.Scored{Batch: b, Verdicts: standings}), s.emit())
	})
	if err == nil {
		err = s.Flush()
	}
	return FileResult{Totals: s.totals, Tally: swapcon.Tally{Input: summary}}, err
}
