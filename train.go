package swapcon

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/problem"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/learn/calibrate"
	"github.com/swapcon/swapcon/internal/learn/evidence"
	"github.com/swapcon/swapcon/internal/learn/holdout"
	"github.com/swapcon/swapcon/metrics"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/resample"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// The defaults of [Options].
const (
	DefaultMaxFPR  = 0.01
	DefaultMaxRows = 2_000_000
)

// Options says how to train. Its zero value works.
type Options struct {
	// Model is the kind of model and its settings, such as a contrastive.Options.
	// The default is the ensemble, or novelty when all labels are benign.
	Model model.Trainer
	// Encoder, if set, is fine-tuned and settles the features. Model must then be nil or a
	// contrastive.Options, whose settings of the body are not read.
	Encoder *Encoder
	// Resample balances the classes of the rows that the model trains on. Held-back
	// rows keep their natural shares, to which the scores are calibrated.
	Resample resample.Options
	// MaxFPR is the share of benign records that may raise an alert. The default
	// is DefaultMaxFPR.
	MaxFPR float64
	// MaxRows is the most rows that are kept of the files read; see
	// [table.Sampler]. The default is DefaultMaxRows.
	MaxRows int
	// Verdicts names files such as [Detector.WithVerdicts] takes. When files are read, the
	// flows of a judged conversation get its label, whatever a column or a rule says.
	Verdicts []string
	// Run holds the seed, the number of threads and the progress callback.
	model.Run
}

// Validate reports a setting that is out of range.
func (o Options) Validate() error {
	if err := o.check(); err != nil {
		return problem.Errorf(ErrOption, "%w", err)
	}
	return nil
}

func (o Options) check() error {
	const fewestRows = 100
	if !(o.MaxFPR >= 0 && o.MaxFPR < 1) {
		return fmt.Errorf("the false-positive budget is %v, and must be a share between 0 and 1, such as 0.01", o.MaxFPR)
	}
	if o.MaxRows != 0 && o.MaxRows < fewestRows {
		return fmt.Errorf("the row limit is %d, and must be at least %d", o.MaxRows, fewestRows)
	}
	if err := o.Resample.Validate(); err != nil {
		return err
	}
	if o.Encoder != nil {
		var err error
		if o.Model, err = o.Encoder.trainer(o.Model); err != nil {
			return err
		}
	}
	if settings, ok := o.Model.(interface{ Validate() error }); ok {
		return settings.Validate()
	}
	return nil
}

// TrainFiles is [ReadFiles] with default reading options, and then [Train].
func TrainFiles(ctx context.Context, paths []string, o Options) (*Detector, error) {
	data, err := ReadFiles(ctx, paths, source.Options{}, o)
	if err != nil {
		return nil, err
	}
	return Train(ctx, data, o)
}

// Train fits a model, and then its calibration and threshold on rows that the
// model did not see. For a table of your own, pass &Dataset{Rows: rows}.
func Train(ctx context.Context, data *Dataset, o Options) (*Detector, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	o.MaxFPR = cmp.Or(o.MaxFPR, DefaultMaxFPR)
	if err := data.Rows.Validate(); err != nil {
		return nil, err
	}
	data, err := o.startFromEncoder(data)
	if err != nil {
		return nil, err
	}
	given := data.Rows
	data, presumed, err := o.presumeBenign(ctx, data)
	if err != nil {
		return nil, err
	}
	data, notes, err := o.chooseModel(data)
	if err != nil {
		return nil, err
	}
	counts := data.Rows.Count()
	if presumed != nil {
		counts = given.Count()
	}
	// The sample is drawn and the types are learnt beside the fit, which for a quick model takes no longer.
	memory := sync.OnceValue(func() *table.Table { return remember(data.Rows, o.Seed) })
	types := func() (none learntTypes) { return none }
	if _, oneClass := o.Model.(model.OneClassTrainer); !oneClass {
		types = sync.OnceValue(func() learntTypes { return learnTypes(data.Rows, o.Seed) })
	}
	var drawing sync.WaitGroup
	defer drawing.Wait()
	if parallel.Threads(o.Threads) > 1 {
		drawing.Go(func() { memory(); types() })
	}
	plan := holdout.New(data.Rows, o.MaxFPR, o.Seed)
	if o.Resample.Method != "" && o.Resample.Method != resample.None {
		o.Model = resampling{o.Resample, o.Model}
	}
	fitted, err := plan.Fit(ctx, o.Model, data.Rows, o.Run)
	if err != nil {
		return nil, err
	}

	held, scores := fitted.Held, fitted.Scores
	d := &Detector{schema: data.Rows.Schema.Clone(), model: fitted.Model, calibration: calibrate.Identity(), pools: true, lazy: new(lazyExplainer), known: new(lazySupport)}
	// A curve fitted to the known attacks would flatten the distances of all others.
	if !d.oneClass() {
		d.calibration = calibrate.Fit(held, scores)
	}
	d.recoder = table.NewRecoder(d.schema)
	d.memory = memory()
	d.calibration.Apply(scores)
	// A flow can be an alert if its own score or its conversation's is above the threshold.
	peaks := evidence.Peaks(held, scores)
	// A block stands for its conversations too, which it holds whole.
	groups := [][]uint64{fitted.Blocks, held.Fingerprints()}
	d.threshold = d.chooseThreshold(held, peaks, groups, o.MaxFPR)
	if d.reference, err = d.newReference(data.Rows, held, scores, o.Threads); err != nil {
		return nil, err
	}
	d.training = Training{
		Source:     data.Summary.Kind,
		Labels:     data.Summary.Labelling,
		Positives:  counts[table.Attack],
		Negatives:  counts[table.Benign],
		Unlabelled: counts[table.Unlabelled],
		Resample:   cmp.Or(o.Resample.Method, resample.None),
		Seed:       o.Seed,
		MaxFPR:     o.MaxFPR,
		HeldBack:   metrics.Evaluate(held.Labels, peaks, held.Weights, d.threshold),
		FPRRange:   metrics.FPRRange(held.Labels, peaks, held.Weights, d.threshold, groups...),
		Validation: fitted.Validation,
	}
	d.training.Labels.Rules, d.training.Labels.Alerts = nil, false
	if d.types, d.training.AttackTypes = types().model, types().counts; d.types == nil {
		d.memory.AttackTypes = table.Coded{} // a model that names no type holds no name
	}
	d.training.Notes = slices.Concat(presumed, notes, d.caveats(plan), types().notes)
	return d, nil
}

// chooseThreshold keeps the false-positive budget on the held-back rows, with a margin for new traffic.
func (d *Detector) chooseThreshold(held *table.Table, peaks []float64, groups [][]uint64, maxFPR float64) float64 {
	threshold := metrics.ThresholdWithMargin(held.Labels, peaks, held.Weights, maxFPR, groups...)
	if d.oneClass() {
		return threshold
	}
	threshold = min(threshold, metrics.MarginLimit(held.Labels, peaks, held.Weights, maxFPR))
	// Where the highest score alone overruns the budget a little, keeping it would find nothing at all.
	const mostOverrun = 3
	if threshold == slices.Max(peaks) && metrics.Threshold(held.Labels, peaks, held.Weights, mostOverrun*maxFPR) < threshold {
		return math.Nextafter(threshold, 0)
	}
	return threshold
}

// chooseModel settles o.Model and checks that it can learn from the data. It returns
// the data as that model reads it, and sentences on what it assumes.
func (o *Options) chooseModel(data *Dataset) (*Dataset, []string, error) {
	counts := data.Rows.Count()
	asked := *o
	if o.Model == nil {
		o.Model = defaultTrainer(counts)
	}
	if _, ok := o.Model.(model.OneClassTrainer); ok {
		rows, notes, err := oneClassRows(data.Rows, asked)
		return &Dataset{Rows: rows, Summary: data.Summary}, notes, err
	}
	return data, nil, checkCounts(counts)
}

// resampling balances rows within Fit, where no held-back row can take part.
type resampling struct {
	sampler resample.Options
	trainer model.Trainer
}

func (r resampling) Fit(ctx context.Context, rows *table.Table, run model.Run) (model.Model, error) {
	balanced, err := r.sampler.Apply(ctx, rows, run)
	if err != nil {
		return nil, err
	}
	return r.trainer.Fit(ctx, balanced, run)
}

func checkCounts(n table.Counts) error {
	benign, attacks := n[table.Benign], n[table.Attack]
	switch {
	case benign == 0 && attacks == 0:
		return problem.Errorf(ErrNoLabels, "no row has a label, and %w", model.ErrOneClass)
	case benign == 0:
		return fmt.Errorf("all %s labelled rows are attacks: %w", text.Int(attacks), model.ErrOneClass)
	case attacks == 0:
		return fmt.Errorf("all %s labelled rows are benign: %w", text.Int(benign), model.ErrOneClass)
	case min(benign, attacks) < 2:
		return problem.Errorf(ErrTooFewRows, "there are %s and %s, and it takes two of each to learn from one and check against another",
			text.Count(benign, "benign row"), text.Count(attacks, "attack"))
	}
	return nil
}

// caveats says where the held-back figures promise more than the data can back.
func (d *Detector) caveats(plan holdout.Plan) (notes []string) {
	t := d.training
	if benign := t.HeldBack.FP + t.HeldBack.TN; float64(benign)*t.MaxFPR < 1 {
		notes = append(notes, fmt.Sprintf(
			"%s cannot resolve a false-positive budget of %.3g%%, which takes %.0f: the threshold is their highest score, and new traffic may overrun the budget",
			text.Count(benign, "benign row"), 100*t.MaxFPR, 1/t.MaxFPR))
	}
	if !d.oneClass() && plan.Sources > 0 && plan.Sources < holdout.MinSources {
		notes = append(notes, fmt.Sprintf(
			"the attacks come from only %s, too few to hold any back whole: the held-back figures say little about other attackers",
			text.Count(plan.Sources, "source")))
	}
	if float64(t.HeldBack.FPR) > t.MaxFPR {
		notes = append(notes, fmt.Sprintf("%s of the held-back benign rows share the model's highest score: it overruns the budget, since it could otherwise raise no alert", text.Percent(t.HeldBack.FPR)))
	}
	if t.HeldBack.TP == 0 && t.HeldBack.FN > 0 {
		notes = append(notes, "no held-back attack scores above the threshold: within this false-positive budget the model finds nothing")
	}
	return notes
}
