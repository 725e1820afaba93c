package swapcon

import (
	"context"
	"io"

	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/learn/repeats"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// Score returns, for each row, the probability that it is an attack in traffic
// like that of training. Columns are matched by name and categories by their
// text. If the rows have Conversations, each takes in the earlier ones of the table.
// Large tables are scored on all cores.
func (d *Detector) Score(rows *table.Table) ([]float64, error) {
	scores, err := d.ScoreFlows(rows)
	if err == nil {
		d.pool(new(History), rows, scores, nil)
	}
	return scores, err
}

// ScoreFlows is [Detector.Score] for each row by itself.
func (d *Detector) ScoreFlows(rows *table.Table) ([]float64, error) {
	if err := rows.Validate(); err != nil {
		return nil, err
	}
	return d.scoreOn(0, rows)
}

// Alert reports whether a score is above the threshold.
func (d *Detector) Alert(score float64) bool { return score > d.threshold }

func (d *Detector) scoreEach(rows *table.Table) []float64 {
	scores := make([]float64, rows.Len())
	d.model.Score(rows, scores)
	d.calibration.Apply(scores)
	return scores
}

// Scored is a batch of records with the score of each.
type Scored struct {
	*source.Batch
	// Scores take in verdicts and the earlier flows of each conversation. FlowScores
	// are the records' own. The two may share their memory.
	Scores, FlowScores []float64
	// NewKinds is nil if all records are familiar; see [Scored.Familiar].
	NewKinds []TrafficKind
	// Verdicts is nil unless the Detector has any.
	Verdicts []Standing

	missing, unseen []int
	repeats         repeats.Places
	// domains has that of each record, if a verdict needs them.
	domains []string
}

// A Tally sums up a run of scoring.
type Tally struct {
	// Input says what was read.
	Input source.Summary
	// Alerts counts the records above the threshold.
	Alerts int
	// Missing and Unseen count, for each of the Detector's features, the cells
	// that were empty or infinite, and the categories that training never met.
	Missing, Unseen []int
	// Verdicts is zero unless the Detector has any.
	Verdicts VerdictTally
}

// ScoreFiles scores files, folders or "-" in bounded memory, and calls each with
// every batch in input order. The Detector sets in.Features; labels are not read.
// Like window features, pooling starts afresh for each path.
func (d *Detector) ScoreFiles(ctx context.Context, paths []string, in source.Options, each func(Scored) error) (Tally, error) {
	in.NoLabels = true
	return d.stream(ctx, paths, in, each)
}

// ScoreReader is [Detector.ScoreFiles] for a stream, which it calls "-".
func (d *Detector) ScoreReader(ctx context.Context, r io.Reader, in source.Options, each func(Scored) error) (Tally, error) {
	in.Stdin = r
	return d.ScoreFiles(ctx, []string{"-"}, in, each)
}

func (d *Detector) stream(ctx context.Context, paths []string, in source.Options, each func(Scored) error) (Tally, error) {
	in.Features, in.Kind = d.schema, d.training.Source
	wantsNames := in.Names
	in.Names = wantsNames || d.verdicts.HasDomains()
	if parallel.Threads(in.Threads) > 1 {
		go d.support() // ready by the time that the first batch is
	}
	reader, err := source.Open(ctx, paths, in)
	if err != nil {
		return Tally{}, err
	}
	defer reader.Close()
	batches := parallel.Ordered(ctx, in.Threads, reader.Read, d.ScoreBatch)
	defer batches.Stop()
	history, path := new(History), 0
	// Pooling takes the batches in order, on a core of its own if there is one to spare.
	pooled := parallel.Ordered(ctx, 1, batches.Next, func(scored Scored) (Scored, error) {
		if scored.Path != path {
			history, path = new(History), scored.Path
		}
		d.Pool(history, &scored)
		return scored, nil
	})
	defer pooled.Stop()

	tally := Tally{Missing: make([]int, len(d.schema)), Unseen: make([]int, len(d.schema))}
	err = parallel.Drain(pooled.Next, func(scored Scored) error {
		if scored.Len() == 0 && !wantsNames {
			return nil
		}
		tally.Verdicts.Add(d, scored)
		for i := range scored.Scores {
			if d.alerts(scored, i) {
				tally.Alerts++
			}
		}
		for j := range d.schema {
			tally.Missing[j] += scored.missing[j]
			tally.Unseen[j] += scored.unseen[j]
		}
		return each(scored)
	})
	if err != nil {
		return Tally{}, err
	}
	tally.Input = reader.Summary()
	return tally, nil
}

// Input returns the options with which records are read for this Detector.
func (d *Detector) Input() source.Options {
	return source.Options{Features: d.Features(), Kind: d.training.Source, NoLabels: true}
}

// ScoreBatch scores one batch, such as a [source.Decoder] gives, on the calling goroutine.
// Each record is judged by itself until [Detector.Pool] is called.
func (d *Detector) ScoreBatch(batch *source.Batch) (Scored, error) {
	rows, unseen, err := d.recoder.Recode(&batch.Table)
	if err != nil {
		return Scored{}, err
	}
	s := Scored{Batch: batch, missing: make([]int, len(d.schema)), unseen: unseen}
	for j, column := range rows.Columns {
		for _, cell := range column {
			if table.IsMissing(cell) {
				s.missing[j]++
			}
		}
	}
	// The batch's own cells tell unseen categories apart, which recoded ones do not.
	distinct := &batch.Table
	if distinct, s.repeats = repeats.Without(distinct); s.repeats != nil {
		if rows, _, err = d.recoder.Recode(distinct); err != nil {
			return Scored{}, err
		}
	}
	s.Scores, s.NewKinds = repeats.Expand(d.scoreEach(rows), s.repeats), repeats.Expand(d.newKinds(rows, distinct), s.repeats)
	s.FlowScores = s.Scores
	d.applyVerdicts(&s)
	return s, nil
}
