package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/base/setting"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/lab/tsne"
	"github.com/swapcon/swapcon/internal/learn/holdout"
	"github.com/swapcon/swapcon/metrics"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/model/forest"
	"github.com/swapcon/swapcon/resample"
	"github.com/swapcon/swapcon/table"
)

// DefaultRepeats is the default number of splits in the imbalance study.
const DefaultRepeats = 10

const (
	// testEvery says that one row in so many of each class is for testing.
	testEvery = 5
	// handful is the number of test rows below which a class's figures are mostly noise.
	handful = 10
	// cutOff is the score above which a row is an alert, unless a threshold is tuned.
	cutOff = 0.5
	// mapRows is the most rows in the t-SNE plot.
	mapRows = 3000
)

// ImbalanceOptions are the settings of the imbalance study. The zero value works.
type ImbalanceOptions struct {
	// Model is a forest by default.
	Model model.Trainer
	// Positives is how many positives each repeat draws. The default is all of them.
	Positives int
	// Repeats is the number of splits.
	Repeats int
	// Ratio is the resamplers' [resample.Options.Ratio].
	Ratio float64
	// Tutorial makes TutorialPositives the default, and gives a forest the
	// tutorial's leaf size for each method.
	Tutorial bool
	// Map asks for the t-SNE plot, which only the report shows.
	Map bool
	model.Run
}

func (o ImbalanceOptions) withDefaults() ImbalanceOptions {
	if o.Model == nil {
		o.Model = forest.Options{}
	}
	if o.Tutorial {
		o.Positives = cmp.Or(o.Positives, TutorialPositives)
	}
	o.Repeats = cmp.Or(o.Repeats, DefaultRepeats)
	return o
}

// Validate reports the first setting that is out of range.
func (o ImbalanceOptions) Validate() error {
	o = o.withDefaults()
	if o.Positives != 0 && o.Positives < testEvery {
		return fmt.Errorf("with %s, a test set of one row in %d would have none\nhint: keep at least %[2]d", text.Count(o.Positives, "positive"), testEvery)
	}
	if f, ok := o.Model.(forest.Options); ok && o.Tutorial && f.MinLeaf != 0 {
		return fmt.Errorf("the tutorial has its own leaf sizes\nhint: for another, pass --positives %d in place of --tutorial", TutorialPositives)
	}
	return cmp.Or(setting.Within("the number of repeats", o.Repeats, 1, maxRepeats), resample.Options{Ratio: o.Ratio}.Validate(), validate(o.Model))
}

// An ImbalanceResult compares the ways to learn from few positives.
type ImbalanceResult struct {
	Model    string `json:"model"`
	Seed     uint64 `json:"seed"`
	Repeats  int    `json:"repeats"`
	Tutorial bool   `json:"tutorial"`
	// Read counts the labelled rows given; Train and Test are those of one split.
	Read    Classes        `json:"read"`
	Train   Classes        `json:"train"`
	Test    Classes        `json:"test"`
	Methods []MethodResult `json:"methods"`
	Notes   []string       `json:"notes,omitempty"`

	// places is the t-SNE map of rows with the given labels.
	places tsne.Map
	labels []table.Label
}

// A MethodResult holds one method's figures over all splits.
type MethodResult struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	// MinLeaf is set where the tutorial's leaf sizes apply.
	MinLeaf int `json:"min_leaf,omitempty"`
	// Train counts the rows that the model learnt from, in the first split.
	Train            Classes  `json:"train"`
	Threshold        Estimate `json:"threshold"`
	Accuracy         Estimate `json:"accuracy"`
	Precision        Estimate `json:"precision"`
	Recall           Estimate `json:"recall"`
	F1               Estimate `json:"f1"`
	ROCAUC           Estimate `json:"roc_auc"`
	AveragePrecision Estimate `json:"average_precision"`
	// Confusion is summed over the splits.
	Confusion metrics.Confusion `json:"confusion"`
	// TutorialF1 is set when the data, model and protocol are the tutorial's.
	TutorialF1 *float64 `json:"tutorial_f1,omitempty"`
}

// Imbalance compares the methods over repeated stratified splits. Resampling, the
// model and a tuned threshold see the training rows of a split alone.
func Imbalance(ctx context.Context, rows *table.Table, o ImbalanceOptions) (*ImbalanceResult, error) {
	if err := cmp.Or(o.Validate(), rows.Validate()); err != nil {
		return nil, err
	}
	c := comparison{o.withDefaults(), thinToShares(rows.Labelled(), o.Seed)}
	r := &ImbalanceResult{Seed: c.Seed, Repeats: c.Repeats, Tutorial: c.Tutorial, Read: classes(c.rows)}
	c.Positives = cmp.Or(c.Positives, r.Read.Positives)
	if err := c.check(r.Read); err != nil {
		return nil, err
	}
	train, test := c.split(0, c.Positives)
	r.Train, r.Test = classes(train), classes(test)

	chosen := methods
	if c.Positives == r.Read.Positives { // The full data is then what every method has.
		chosen = slices.DeleteFunc(slices.Clone(methods), func(m method) bool { return m.name == full || m.name == fullRare })
	}
	trials := make([]trial, len(chosen)*c.Repeats)
	err := each(ctx, c.Run, "training", len(trials), func(i, threads int) error {
		m := chosen[i%len(chosen)]
		outcomes, err := c.try(ctx, m, i/len(chosen), threads)
		if err != nil {
			return fmt.Errorf("%s: %w", m.title, err)
		}
		copy(trials[i:], outcomes)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for k, m := range chosen {
		var own []trial
		for repeat := range slices.Chunk(trials, len(chosen)) {
			own = append(own, repeat[k])
		}
		r.Model = cmp.Or(r.Model, own[0].kind)
		r.Methods = append(r.Methods, c.summarise(m, own))
	}
	r.Notes = c.caveats(r, rows)
	if c.Map {
		return r, c.embed(ctx, r)
	}
	return r, nil
}

// thinToShares thins a weighted sample until its classes have their shares by count,
// which is what a resampler goes by.
func thinToShares(t *table.Table, seed uint64) *table.Table {
	if t.Weights == nil || t.Len() == 0 {
		return t
	}
	heaviest, rng := slices.Max(t.Weights), random.New(seed, forSampling)
	var kept []int
	for i, w := range t.Weights {
		if rng.Float32() < w/heaviest {
			kept = append(kept, i)
		}
	}
	return take(t, kept, nil)
}

// A comparison is the study's settings and its labelled rows.
type comparison struct {
	ImbalanceOptions
	rows *table.Table
}

func (c comparison) check(n Classes) error {
	if min(n.Negatives, n.Positives) < testEvery {
		return fmt.Errorf("there are %s and %s, and a test set of one row in %d takes at least %[3]d of each\nhint: swapcon inspect shows how each label is read",
			text.Count(n.Negatives, "negative"), text.Count(n.Positives, "positive"), testEvery)
	}
	if c.Positives > n.Positives {
		return fmt.Errorf("cannot keep %s positives: there are only %s\nhint: ask for fewer with --positives", text.Int(c.Positives), text.Int(n.Positives))
	}
	return nil
}

func (c comparison) caveats(r *ImbalanceResult, given *table.Table) (notes []string) {
	if r.Test.Positives < handful {
		notes = append(notes, fmt.Sprintf("each test set has only %s, so the figures are noisy", text.Count(r.Test.Positives, "positive")))
	}
	if c.Positives >= r.Read.Negatives {
		notes = append(notes, "the positives are not the rarer class, which is the one that resampling favours; --positives makes them rare")
	}
	if n := given.Count()[table.Unlabelled]; n > 0 {
		notes = append(notes, "left out "+text.Count(n, "unlabelled row"))
	}
	if given.Weights != nil {
		notes = append(notes, fmt.Sprintf("the study uses %s of the sampled rows, with the classes in their natural shares", text.Int(c.rows.Len())))
	}
	if c.Tutorial && !c.hasLeaves() {
		notes = append(notes, "the tutorial's leaf sizes are for forests, and do not apply to "+r.Model)
	}
	return notes
}

// hasLeaves reports whether the tutorial's leaf sizes apply.
func (c comparison) hasLeaves() bool {
	_, ok := c.Model.(forest.Options)
	return ok && c.Tutorial
}

// split draws positives, and divides them and all negatives into training and test rows.
// Test rows come from the head of one order, so those of a smaller draw are test rows of a larger one too.
func (c comparison) split(repeat, positives int) (train, test *table.Table) {
	benign, attacks := shuffled(c.rows, random.Key(c.Seed, forSplitting, uint64(repeat)))
	held := func(n int) int { return (n + testEvery/2) / testEvery }
	b, a := held(len(benign)), held(positives)
	return take(c.rows, benign[b:], attacks[a:positives]), take(c.rows, benign[:b], attacks[:a])
}

// A trial is the outcome of one method on one split.
type trial struct {
	metrics.Result
	kind      string
	train     Classes
	threshold float64
}

// try returns a method's trial on one split. As fullRare and full, which follows
// it, have one model, the first returns both trials and the second none.
func (c comparison) try(ctx context.Context, m method, repeat, threads int) ([]trial, error) {
	train, test := c.split(repeat, c.Positives)
	tests := []*table.Table{test}
	switch m.name {
	case allBenign:
		return []trial{{Result: metrics.Evaluate(test.Labels, make([]float64, test.Len()), nil, cutOff), threshold: math.NaN()}}, nil
	case fullRare:
		train, test = c.split(repeat, classes(c.rows).Positives)
		tests = append(tests, test)
	case full:
		return nil, nil
	}
	run := model.Run{Seed: random.Key(c.Seed, forFitting, uint64(repeat)), Threads: threads}
	train, err := resample.Options{Method: m.resampler, Ratio: c.Ratio}.Apply(ctx, train, run)
	if err != nil {
		return nil, err
	}
	fitted, threshold, err := c.fit(ctx, m, train, run)
	if err != nil {
		return nil, err
	}
	var trials []trial
	for _, test := range tests {
		result := metrics.Evaluate(test.Labels, model.ScoreAll(fitted, test, threads), nil, threshold)
		trials = append(trials, trial{result, fitted.Kind(), classes(train), threshold})
	}
	return trials, nil
}

// fit returns a method's model and threshold.
func (c comparison) fit(ctx context.Context, m method, rows *table.Table, run model.Run) (model.Model, float64, error) {
	trainer := c.Model
	if f, ok := trainer.(forest.Options); ok && c.Tutorial {
		f.MinLeaf = m.leaf
		trainer = f
	}
	if m.name == tuned {
		return tune(ctx, trainer, rows, run)
	}
	fitted, err := trainer.Fit(ctx, rows, run)
	return fitted, cutOff, err
}

// tune fits a model, and finds the threshold with the best F1 on training rows that
// their scorer did not learn from: out of bag if it can be, else out of fold.
func tune(ctx context.Context, trainer model.Trainer, rows *table.Table, run model.Run) (model.Model, float64, error) {
	f, err := holdout.ByRow(rows, run.Seed).Fit(ctx, trainer, rows, run)
	if err != nil {
		return nil, 0, err
	}
	return f.Model, metrics.BestF1Threshold(f.Held.Labels, f.Scores, nil), nil
}

func (c comparison) summarise(m method, trials []trial) MethodResult {
	over := func(metric func(trial) metrics.Rate) Estimate {
		runs := make([]metrics.Rate, len(trials))
		for i, t := range trials {
			runs[i] = metric(t)
		}
		return estimate(runs)
	}
	r := MethodResult{
		Name: m.name, Title: m.title, Train: trials[0].train,
		Threshold:        over(func(t trial) metrics.Rate { return metrics.Rate(t.threshold) }),
		Accuracy:         over(func(t trial) metrics.Rate { return t.Accuracy }),
		Precision:        over(func(t trial) metrics.Rate { return t.Precision }),
		Recall:           over(func(t trial) metrics.Rate { return t.Recall }),
		F1:               over(func(t trial) metrics.Rate { return t.F1 }),
		ROCAUC:           over(func(t trial) metrics.Rate { return t.ROCAUC }),
		AveragePrecision: over(func(t trial) metrics.Rate { return t.AveragePrecision }),
	}
	for _, t := range trials {
		sum := r.Confusion
		r.Confusion = metrics.Confusion{TP: sum.TP + t.TP, FP: sum.FP + t.FP, TN: sum.TN + t.TN, FN: sum.FN + t.FN}
	}
	if c.hasLeaves() {
		r.MinLeaf = m.leaf
		if c.Positives == TutorialPositives && cmp.Or(c.Ratio, 1) == 1 && isSpambase(c.rows) {
			r.TutorialF1 = m.f1
		}
	}
	return r
}

// embed maps the rows of the first repeat, or a sample that favours the rarer class.
func (c comparison) embed(ctx context.Context, r *ImbalanceResult) (err error) {
	run := c.Run
	run.Seed = random.Key(c.Seed, forMapping)
	sampler := table.NewSampler(mapRows, run.Seed)
	train, test := c.split(0, c.Positives)
	if err := errors.Join(sampler.Append(train), sampler.Append(test)); err != nil {
		return err
	}
	rows := sampler.Table()
	rows.Weights, r.labels = nil, rows.Labels
	r.places, err = tsne.Embed(ctx, rows, run)
	return err
}
