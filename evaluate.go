package swapcon

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/swapcon/swapcon/metrics"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// An Evaluation sets a Detector's scores against known labels.
type Evaluation struct {
	// Result holds the metrics at Threshold.
	Result metrics.Result
	// Intervals are those of Result. The flows of a conversation, and identical rows, do not count as independent.
	Intervals metrics.Intervals
	Breakdown
	Threshold float64
	Tally     Tally
	// Labels, Scores and Times are those of the labelled records.
	Labels []table.Label
	Scores []float64
	Times  []int64
	// AttackTypes is the recall of each attack that the input names, the
	// commonest first.
	AttackTypes []AttackType
	// TypeMatrix is nil unless both the Detector and the labels name attack types.
	TypeMatrix *TypeMatrix

	// These are as Scores. Verdicts is nil unless the Detector has any.
	flowScores, familiarScores []float64
	verdicts                   []Standing
	// conversations and fingerprints group the records, until Intervals is set.
	conversations, fingerprints []uint64
}

// A Breakdown holds other measures of the records of a result, which is of pooled scores.
type Breakdown struct {
	// ByFlow judges each record by itself, with no pooling and no verdicts.
	ByFlow metrics.Result `json:"by_flow"`
	// Familiar counts only the familiar alerts as alerts. The others rank at the threshold.
	Familiar metrics.Result `json:"familiar"`
	// WithVerdict is of the records that have a verdict, lapsed or not, and WithoutVerdict
	// of the others. Both are nil unless the Detector was given verdicts.
	WithVerdict    *metrics.Result `json:"with_verdict,omitempty"`
	WithoutVerdict *metrics.Result `json:"without_verdict,omitempty"`
}

// measure returns the metrics of the labelled records, or of the given ones.
func (e *Evaluation) measure(rows []int) (result metrics.Result, b Breakdown) {
	labels, pooled := pick(e.Labels, rows), pick(e.Scores, rows)
	result = metrics.Evaluate(labels, pooled, nil, e.Threshold)
	other := func(scores []float64) metrics.Result {
		if scores = pick(scores, rows); scores == nil || slices.Equal(scores, pooled) {
			return result
		}
		return metrics.Evaluate(labels, scores, nil, e.Threshold)
	}
	if b.ByFlow, b.Familiar = other(e.flowScores), other(e.familiarScores); e.verdicts == nil {
		return result, b
	}
	with, without := slices.Clone(labels), slices.Clone(labels)
	for i, standing := range pick(e.verdicts, rows) {
		if standing == NoVerdict {
			with[i] = table.Unlabelled
		} else {
			without[i] = table.Unlabelled
		}
	}
	b.WithVerdict, b.WithoutVerdict = new(metrics.Evaluate(with, pooled, nil, e.Threshold)), new(metrics.Evaluate(without, pooled, nil, e.Threshold))
	return result, b
}

// pick returns the values of the rows, or all if rows is nil.
func pick[T any](values []T, rows []int) []T {
	if values == nil || rows == nil {
		return values
	}
	picked := make([]T, len(rows))
	for i, row := range rows {
		picked[i] = values[row]
	}
	return picked
}

// An AttackType says how much of one named attack was found.
type AttackType struct {
	Name   string  `json:"name"`
	Rows   int     `json:"rows"`
	Alerts int     `json:"alerts"`
	Recall float64 `json:"recall"`
}

// Evaluate scores labelled files, folders or "-" as one test set. Where in.Labels
// says nothing, labels are read as they were in training.
func (d *Detector) Evaluate(ctx context.Context, paths []string, in source.Options) (*Evaluation, error) {
	in = d.withLabels(in)
	e := &Evaluation{Threshold: d.threshold}
	types, named := map[string]*AttackType{}, d.newTypeCounter()
	var err error
	e.Tally, err = d.stream(ctx, paths, in, func(s Scored) error {
		e.add(d, s, types)
		return named.add(s, in.Threads)
	})
	if err != nil {
		return nil, err
	}
	if len(e.Labels) == 0 {
		return nil, fmt.Errorf("%s: %w to measure against", strings.Join(paths, ", "), ErrNoLabels)
	}
	e.Result, e.Breakdown = e.measure(nil)
	e.Intervals = metrics.Confidence(e.Labels, e.Scores, e.Threshold, e.conversations, e.fingerprints)
	e.conversations, e.fingerprints = nil, nil
	e.TypeMatrix = named.result()
	for _, t := range types {
		t.Recall = float64(t.Alerts) / float64(t.Rows)
		e.AttackTypes = append(e.AttackTypes, *t)
	}
	slices.SortFunc(e.AttackTypes, func(a, b AttackType) int { return cmp.Or(b.Rows-a.Rows, cmp.Compare(a.Name, b.Name)) })
	return e, nil
}

// withLabels has labels read, and as in training where in says nothing.
func (d *Detector) withLabels(in source.Options) source.Options {
	in.NoLabels = false
	in.Labels.Column = cmp.Or(in.Labels.Column, d.training.Labels.Column)
	if len(in.Labels.Positive)+len(in.Labels.Benign) == 0 {
		in.Labels.Positive, in.Labels.Benign = d.training.Labels.Positive, d.training.Labels.Benign
	}
	return in
}

func (e *Evaluation) add(d *Detector, s Scored, types map[string]*AttackType) {
	fingerprints := s.Fingerprints()
	for _, i := range s.Rows(table.Benign, table.Attack) {
		e.conversations, e.fingerprints = append(e.conversations, s.Conversation(i)), append(e.fingerprints, fingerprints[i])
		score, alert := s.Scores[i], d.alerts(s, i)
		if alert { // the metrics know an alert only by its score
			score = max(score, math.Nextafter(e.Threshold, 2))
		}
		e.Labels, e.Scores, e.Times = append(e.Labels, s.Labels[i]), append(e.Scores, score), append(e.Times, s.Time(i))
		familiar := score
		if !s.Familiar(i) {
			familiar = min(familiar, e.Threshold)
		}
		if e.flowScores, e.familiarScores = append(e.flowScores, s.FlowScores[i]), append(e.familiarScores, familiar); s.Verdicts != nil {
			e.verdicts = append(e.verdicts, s.Verdicts[i])
		}
		if name := s.AttackTypes.At(i); name != "" && s.Labels[i] == table.Attack {
			if types[name] == nil {
				types[name] = &AttackType{Name: name}
			}
			types[name].Rows++
			if alert {
				types[name].Alerts++
			}
		}
	}
}

// A PeriodResult holds the metrics of one period.
type PeriodResult struct {
	// Name is the period's date, such as "2015-01", or "undated".
	Name string `json:"name"`
	// Start is zero for the undated records.
	Start time.Time `json:"-"`
	metrics.Result
	Breakdown
}

// By returns the metrics of each period that has records, in order.
func (e *Evaluation) By(period table.Period) ([]PeriodResult, error) {
	groups := period.Group(e.Times)
	if len(groups[table.NoTime]) == len(e.Times) {
		return nil, ErrUndated
	}
	var results []PeriodResult
	for _, start := range slices.Sorted(maps.Keys(groups)) {
		result := PeriodResult{Name: period.Name(start)}
		result.Result, result.Breakdown = e.measure(groups[start])
		if start != table.NoTime {
			result.Start = time.Unix(0, start).UTC()
		}
		results = append(results, result)
	}
	return results, nil
}
