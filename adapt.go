package swapcon

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/swapcon/swapcon/internal/base/problem"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/learn/attacktype"
	"github.com/swapcon/swapcon/internal/learn/refit"
	"github.com/swapcon/swapcon/internal/learn/verdict"
	"github.com/swapcon/swapcon/metrics"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/resample"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// MinAttacks is the number of fresh attack labels at which adapting replaces a novelty
// model by the ensemble.
const MinAttacks = 5

// AdaptOptions says how to adapt. Its zero value works.
type AdaptOptions struct {
	// MaxFPR is the false-positive budget. The default is the Detector's own, and
	// another one needs traffic to set the threshold on.
	MaxFPR float64
	// Draws, for [Detector.Adapt], is nil or has an element for each fresh row.
	Draws []Draw
	// Judged, for [Detector.Adapt], has the flows that labels are spread over in place of
	// the traffic, which may be too thin a sample to have them.
	Judged *table.Table
	// Run holds the seed, the number of threads and the progress callback.
	model.Run
}

// A Draw says how many Flows a labelled row stands for, and the Chance with which it was selected.
type Draw = verdict.Draw

// Validate reports a setting that is out of range.
func (o AdaptOptions) Validate() error { return Options{MaxFPR: o.MaxFPR}.Validate() }

// An Adaptation is a new Detector, and what the fresh labels changed.
type Adaptation struct {
	Detector *Detector `json:"-"`
	// Input and Traffic say what [Detector.AdaptFiles] read.
	Input   source.Summary `json:"-"`
	Traffic source.Summary `json:"-"`
	// Fresh is measured on the fresh labels that the old Detector had not seen.
	Fresh Change `json:"fresh"`
	// Remembered is measured on the old traffic: Before is the old Detector's held-back
	// result, and After is on the training rows in the model file.
	Remembered Change `json:"remembered"`
	// Renewal is nil if threshold and drift reference were kept.
	Renewal *Renewal `json:"traffic"`
	// Notes are sentences on what was done, and on what limits trust in it.
	Notes []string `json:"notes"`
}

// A Change sets two Detectors side by side, each at its own threshold. No row is
// scored by a model that trained on it.
type Change struct {
	Before metrics.Result `json:"before"`
	After  metrics.Result `json:"after"`
}

// AdaptFiles is [Detector.Adapt] for files, folders or "-", which it reads in bounded
// memory. Each file of labels replaces what earlier ones say of the same feature rows,
// except that labels from rules never replace those from a column.
// Labels are read as [Detector.Evaluate] reads them. Traffic may be empty.
func (d *Detector) AdaptFiles(ctx context.Context, paths, traffic []string, in source.Options, o AdaptOptions) (*Adaptation, error) {
	if err := d.checkAdapt(o, len(traffic) > 0); err != nil {
		return nil, err
	}
	in.Threads = cmp.Or(in.Threads, o.Threads)
	fresh := d.newLabelSet(o.Seed)
	input, err := d.readLabels(ctx, paths, in, fresh)
	if err != nil {
		return nil, err
	}
	if input.Positives+input.Negatives == 0 {
		return nil, errNoFreshLabel
	}
	current := &Dataset{}
	if len(traffic) > 0 {
		if current, err = d.readTraffic(ctx, traffic, in, o, fresh.spreader); err != nil {
			return nil, err
		}
	}
	a, err := d.adapt(ctx, fresh, current.Rows, o)
	if err == nil {
		a.Input, a.Traffic = input, current.Summary
	}
	return a, err
}

// Adapt returns a Detector that has learnt from the labelled rows of fresh, as well as
// from the training rows and the earlier fresh labels that d remembers. A new label
// for the same features replaces an earlier fresh one. Attack types are kept, and new ones learnt.
//
// The result is an ensemble, whatever d is, except that a novelty model stays one
// until it has MinAttacks attacks.
//
// Traffic is a fair sample of current records, whose labels are not read.
// Each of up to MaxSelected labels is spread over the flows of its conversation there, and
// calibration, threshold and drift reference are renewed from it. If it is nil,
// threshold and reference are kept.
func (d *Detector) Adapt(ctx context.Context, fresh, traffic *table.Table, o AdaptOptions) (*Adaptation, error) {
	if err := d.checkAdapt(o, traffic != nil); err != nil {
		return nil, err
	}
	fresh, err := d.arrange(fresh)
	if err != nil {
		return nil, err
	}
	if fresh.Labelled().Len() == 0 {
		return nil, errNoFreshLabel
	}
	if o.Draws != nil && len(o.Draws) != fresh.Len() {
		return nil, problem.Errorf(ErrOption, "there are %s for %s", text.Count(len(o.Draws), "draw"), text.Count(fresh.Len(), "row"))
	}
	all, sheet := d.newLabelSet(o.Seed), tableSheet(fresh, o.Draws)
	sheet.flush(all.spreader)
	if traffic != nil {
		if traffic, err = d.arrange(traffic); err != nil {
			return nil, fmt.Errorf("the traffic: %w", err)
		}
		traffic.Labels = nil
	}
	if judged := cmp.Or(o.Judged, traffic); judged != nil {
		if judged, err = d.arrange(judged); err != nil {
			return nil, fmt.Errorf("the judged flows: %w", err)
		}
		if err := all.spreader.Offer(judged); err != nil {
			return nil, err
		}
	}
	if err := all.add(fresh, false); err != nil {
		return nil, err
	}
	return d.adapt(ctx, all, traffic, o)
}

var errNoFreshLabel = fmt.Errorf("%w to learn from", ErrNoLabels)

func (d *Detector) checkAdapt(o AdaptOptions, traffic bool) error {
	if d.memory.Count()[table.Benign] < 2 {
		return problem.Errorf(ErrTooFewRows, "the model file remembers too few training rows to adapt\nhint: train it again")
	}
	if !traffic && o.MaxFPR != 0 && o.MaxFPR != d.training.MaxFPR {
		return ErrNeedsTraffic
	}
	return o.Validate()
}

// arrange returns rows with the Detector's features in its order. They keep their own categories.
func (d *Detector) arrange(rows *table.Table) (*table.Table, error) {
	if err := rows.Validate(); err != nil {
		return nil, err
	}
	schema := d.schema.Clone()
	for j, field := range schema {
		if k := slices.IndexFunc(rows.Schema, func(f table.Field) bool { return table.Key(f.Name) == table.Key(field.Name) }); k >= 0 {
			schema[j].Levels = rows.Schema[k].Levels
		}
	}
	arranged, _, err := table.NewRecoder(schema).Recode(rows)
	return arranged, err
}

// adapt retrains on the fresh labels of all rounds, and sets the new threshold.
func (d *Detector) adapt(ctx context.Context, labels *labelSet, traffic *table.Table, o AdaptOptions) (*Adaptation, error) {
	fresh, overruled, err := labels.merge(ctx, d.memory, o.Threads)
	if err != nil {
		return nil, err
	}
	if fresh.Judged, err = d.judged.Update(labels.spreader.Judged(), fresh.Rows, labels.limit/2); err != nil {
		return nil, err
	}
	next, err := d.successor(fresh, o)
	if err != nil {
		return nil, err
	}
	unlabelled, err := next.pretrainingRows(traffic, o.Seed)
	if err != nil {
		return nil, err
	}
	plan, err := next.planRefit(ctx, d, unlabelled, o.Run)
	if err != nil {
		return nil, err
	}
	fresh.Rows, fresh.Judged, fresh.MaxShare = next.fresh, next.judged, plan.maxShare
	fitted, err := refit.Fit(ctx, plan.trainer, next.memory, fresh, unlabelled, o.Run)
	if err != nil {
		return nil, err
	}
	next.model = fitted.Model
	typeNotes, err := next.relearnTypes(o.Seed)
	if err != nil {
		return nil, err
	}
	a := &Adaptation{Detector: next}
	if traffic == nil {
		err = next.keepThreshold(d, fitted, o.Threads)
	} else {
		judged := *traffic
		judged.Labels = next.judged.Recognise(next.fresh, traffic)
		labels.spreader.Label(traffic, judged.Labels)
		a.Renewal, err = next.renew(d, fitted, &judged, plan.keepAlertRate, o.Threads)
	}
	if err != nil {
		return nil, err
	}
	if err := a.measure(d, fitted, o.Threads); err != nil {
		return nil, err
	}
	next.training.Notes = append(next.adaptCaveats(traffic), typeNotes...)
	a.Notes = append(next.adaptNotes(d, traffic != nil), next.training.Notes...)
	if _, unchanged := plan.trainer.(sameModel); unchanged {
		a.Remembered.After = a.Remembered.Before
		a.Notes = append(a.Notes, "the labels show no clear overrun of the false-positive budget, so the scores stay as they are: the labels are kept for later rounds")
	} else {
		next.training.HeldBack, next.training.Validation = a.Remembered.After, fitted.Validation
	}
	if overruled > 0 {
		a.Notes = append(a.Notes, fmt.Sprintf("left out %s from rules, since a person labelled the same or similar records otherwise", text.Count(overruled, "label")))
	}
	return a, ctx.Err()
}

// successor returns a Detector that lacks only its model, calibration and threshold.
func (d *Detector) successor(fresh refit.Fresh, o AdaptOptions) (next *Detector, err error) {
	next = &Detector{
		schema: withLevels(withLevels(d.schema, fresh.Rows), fresh.Judged.Rows(d.schema)), byRule: fresh.ByRule, judged: fresh.Judged,
		training: d.Training(), pools: true, lazy: new(lazyExplainer), known: new(lazySupport),
	}
	next.recoder = table.NewRecoder(next.schema)
	if next.memory, _, err = next.recoder.Recode(d.memory); err != nil {
		return nil, err
	}
	if next.fresh, _, err = next.recoder.Recode(fresh.Rows); err != nil {
		return nil, err
	}
	if next.judged.Spread, _, err = next.recoder.Recode(fresh.Judged.Rows(d.schema)); err != nil {
		return nil, err
	}
	next.fresh.AttackTypes = attacktype.Of(next.fresh).Coded // bounds those of all rounds together
	t := &next.training
	t.FPRRange = metrics.Interval{}
	t.FreshLabels, t.Seed, t.Resample, t.MaxFPR = fresh.Rows.Len(), o.Seed, resample.None, cmp.Or(o.MaxFPR, t.MaxFPR)
	return next, nil
}

// pretrainingRows samples the traffic, if there is any, in the Detector's schema.
func (d *Detector) pretrainingRows(traffic *table.Table, seed uint64) (*table.Table, error) {
	if traffic == nil {
		return table.New(d.schema, 0), nil
	}
	n := min(traffic.Len(), d.memory.Len()/2)
	rows, _, err := d.recoder.Recode(traffic.Take(traffic.Draw(traffic.Rows(table.Unlabelled), n, nil, seed)))
	return rows, err
}

// measure compares the new Detector, out of fold, with the old one.
func (a *Adaptation) measure(old *Detector, fitted *refit.Fitting, threads int) error {
	next := a.Detector
	after := func(rows *table.Table, raw []float64) metrics.Result {
		return metrics.Evaluate(rows.Labels, next.calibration.Of(raw), rows.Weights, next.threshold)
	}
	a.Remembered = Change{old.training.HeldBack, after(next.memory, fitted.Old.Scores)}

	unseen, raw := refit.Unmatched(next.fresh, old.freshRows()), []float64{}
	for _, i := range unseen {
		raw = append(raw, fitted.Fresh.Scores[i])
	}
	rows := next.fresh.Take(unseen)
	before, err := old.scoreOn(threads, rows)
	if err == nil {
		a.Fresh = Change{metrics.Evaluate(rows.Labels, before, rows.Weights, old.threshold), after(rows, raw)}
	}
	return err
}

// adaptNotes says what became of the old Detector.
func (d *Detector) adaptNotes(old *Detector, renewed bool) (notes []string) {
	switch {
	case d.oneClass():
		notes = append(notes, fmt.Sprintf("the model stays novelty: it has %s, and grows into the ensemble at %d",
			text.Count(d.fresh.Count()[table.Attack], "fresh attack label"), MinAttacks))
	case old.oneClass():
		notes = append(notes, "with attacks to learn from, the novelty model has grown into the ensemble")
	case old.Kind() != d.Kind():
		notes = append(notes, fmt.Sprintf("the new model is an ensemble, trained on the rows that the %s model remembers and on the fresh labels", old.Kind()))
	}
	if !renewed {
		notes = append(notes, "the threshold and the drift reference are still those of the old traffic, since chosen records are no fair sample: current traffic may overrun the false-positive budget")
	}
	return notes
}

// adaptCaveats warns where there is too little data to rely on the threshold.
func (d *Detector) adaptCaveats(traffic *table.Table) (notes []string) {
	if traffic == nil {
		return nil
	}
	if budget := d.training.MaxFPR; float64(traffic.Len())*budget < 1 {
		notes = append(notes, fmt.Sprintf("%s of traffic cannot resolve a false-positive budget of %.3g%%, which takes %.0f",
			text.Count(traffic.Len(), "record"), 100*budget, 1/budget))
	}
	if benign := d.fresh.Count()[table.Benign]; benign < refit.FewBenign {
		notes = append(notes, fmt.Sprintf("with %s, the false-positive rate on current traffic is a guess: label more records", text.Count(benign, "fresh benign label")))
	}
	return notes
}
