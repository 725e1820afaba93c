package swapcon

import (
	"cmp"
	"context"
	"io"

	"github.com/swapcon/swapcon/internal/base/problem"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/learn/choose"
	"github.com/swapcon/swapcon/internal/learn/verdict"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// The default and the limit of [SelectOptions.N].
const (
	DefaultSelected = 50
	MaxSelected     = 5000
)

// SelectOptions says what to choose. Its zero value works.
type SelectOptions struct {
	// N is the number of conversations. The default is DefaultSelected.
	N int
	// Exclude names files, such as earlier selections, whose conversations are not
	// chosen again. Nor are those that the Detector was adapted with.
	Exclude []string
	// Seed determines every random choice.
	Seed uint64
}

// Validate reports a setting that is out of range.
func (o SelectOptions) Validate() error {
	if o.N < 0 || o.N > MaxSelected {
		return problem.Errorf(ErrOption, "cannot choose %s records: a round takes from 1 to %s", text.Int(o.N), text.Int(MaxSelected))
	}
	return nil
}

// A Selection is the conversations that are most worth a verdict, each with one record as
// its example. Without addresses, the repeats of a row take the place of a conversation.
type Selection struct {
	// Rows holds the examples. With Labels set, it is what [Detector.Adapt] takes.
	Rows *table.Table
	// Flows and Alerts count the records that they stand for.
	Flows, Alerts int
	// Tally sums up the records that they were chosen from.
	Tally Tally

	records []*choose.Record
}

// Origin returns the file of row i, and the record's number in it, from 1.
func (s *Selection) Origin(i int) (file string, row int64) {
	return s.records[i].File, s.records[i].Row
}

// Chance returns the probability with which row i was drawn.
func (s *Selection) Chance(i int) float64 { return s.records[i].Chance }

// WriteCSV writes the file in which people fill in the labels: file, row, time, what
// the row stands for, identifiers, features and an empty label.
func (s *Selection) WriteCSV(w io.Writer) error { return choose.Write(w, s.records, s.Rows) }

// Select reads files, folders or "-" in bounded memory, and chooses the conversations
// whose verdicts would settle and teach most. It reads no labels. They are fewer than
// o.N if the input has no more.
func (d *Detector) Select(ctx context.Context, paths []string, in source.Options, o SelectOptions) (*Selection, error) {
	in.NoLabels, in.IDs = true, true
	return d.choose(ctx, in, o, func(raw *Detector, each func(Scored) error) (Tally, error) { return raw.stream(ctx, paths, in, each) })
}

// SelectBatch is [Detector.Select] for records in memory, which have the Detector's features in its
// order. A row stands for as many flows as its weight. The Tally has only the alerts.
func (d *Detector) SelectBatch(ctx context.Context, b *source.Batch, o SelectOptions) (*Selection, error) {
	return d.choose(ctx, source.Options{NoLabels: true, IDs: true}, o, func(raw *Detector, each func(Scored) error) (Tally, error) {
		scored, err := raw.ScoreBatch(b)
		if err != nil {
			return Tally{}, err
		}
		return Tally{}, each(scored)
	})
}

// choose draws from the records of stream, which scores them with the Detector that it is given.
func (d *Detector) choose(ctx context.Context, in source.Options, o SelectOptions, stream func(*Detector, func(Scored) error) (Tally, error)) (*Selection, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	pool := choose.NewPool(cmp.Or(o.N, DefaultSelected), len(d.schema), o.Seed)
	if err := cmp.Or(pool.Know(d.freshRows()), pool.Know(d.judged.Rows(d.schema))); err != nil {
		return nil, err
	}
	if len(o.Exclude) > 0 {
		if _, err := d.read(ctx, o.Exclude, in, func(b *source.Batch) error { return exclude(pool, b) }); err != nil {
			return nil, err
		}
	}
	// Raw scores weigh the classes alike, so a half means doubt however rare attacks are.
	history, alerts := new(History), 0
	tally, err := stream(d.uncalibrated(), func(s Scored) error {
		scores := d.calibration.Of(s.Scores)
		d.pool(history, &s.Table, scores, nil)
		for _, score := range scores {
			if d.Alert(score) {
				alerts++
			}
		}
		pool.Offer(s.Batch, s.Scores, func(i int) bool { return d.Alert(scores[i]) })
		return nil
	})
	if err != nil {
		return nil, err
	}
	tally.Alerts = alerts
	s := &Selection{Tally: tally}
	if s.records, s.Rows, err = pool.Draw(ctx, d.schema, d.mix()); err != nil {
		return nil, err
	}
	if len(s.records) == 0 {
		return nil, ErrNothingToSelect
	}
	for _, r := range s.records {
		key, _ := r.Subject.Conversation.Keys()
		s.Rows.Conversations = append(s.Rows.Conversations, key)
		s.Flows, s.Alerts = s.Flows+r.Flows, s.Alerts+r.Alerts
	}
	return s, nil
}

// exclude keeps the conversations and the feature rows of a batch from being chosen.
func exclude(pool *choose.Pool, b *source.Batch) error {
	verdict.Unescape(b)
	verdicts, err := verdict.OfSheet(b)
	for _, v := range verdicts {
		pool.Bar(v.Subject)
	}
	return cmp.Or(err, pool.Know(&b.Table))
}

// mix favours uncertain scores only once the model has seen labels of the new traffic.
// A one-class model has no such scores: the first attacks are among its highest, as
// they are wherever the labels so far have found few.
func (d *Detector) mix() choose.Mix {
	const fewAttacks = 0.1
	switch {
	case d.oneClass():
		return choose.Mix{Typical: 0.3, Suspect: 0.7}
	case d.fresh == nil:
		return choose.Mix{Typical: 0.7, Doubtful: 0.15, Suspect: 0.15}
	case float64(d.fresh.Count()[table.Attack]) < fewAttacks*float64(d.fresh.Len()):
		return choose.Mix{Typical: 0.1, Doubtful: 0.3, Suspect: 0.6, Trusted: true}
	}
	return choose.Mix{Typical: 0.1, Doubtful: 0.8, Suspect: 0.1, Trusted: true}
}

// read calls each with every batch of the Detector's features, in levels of its own.
func (d *Detector) read(ctx context.Context, paths []string, in source.Options, each func(*source.Batch) error) (source.Summary, error) {
	in.Features, in.Kind = d.schema, d.training.Source
	return readBatches(ctx, paths, in, each)
}
