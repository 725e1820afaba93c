package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/base/setting"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/metrics"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/model/boost"
	"github.com/swapcon/swapcon/model/contrastive"
	"github.com/swapcon/swapcon/model/knn"
	"github.com/swapcon/swapcon/table"
)

// The defaults of [ShiftOptions]. The first two are the paper's.
const (
	DefaultRuns     = 3
	DefaultPerClass = 5000
	DefaultMaxRows  = 500_000
)

// ShiftOptions are the settings of the shift study. The zero value works.
type ShiftOptions struct {
	// Runs is how often each variant is trained and tested.
	Runs int
	// PerClass is the most benign rows, and the most attacks, in a test set.
	PerClass int
	// MaxRows is the most training rows that are kept; see [table.Sampler].
	MaxRows int
	// Network holds the settings that the study does not vary, such as the width.
	Network contrastive.Options
	// Models are trained on all the labels, and on each of LabelCounts.
	Models []Candidate
	// LabelCounts are the numbers of labels on the curve. Without any there is none.
	LabelCounts []int
	// NoPaper leaves out the paper's tables.
	NoPaper bool
	model.Run
}

func (o ShiftOptions) withDefaults() ShiftOptions {
	o.Runs, o.PerClass, o.MaxRows = cmp.Or(o.Runs, DefaultRuns), cmp.Or(o.PerClass, DefaultPerClass), cmp.Or(o.MaxRows, DefaultMaxRows)
	return o
}

// Validate reports the first setting that is out of range.
func (o ShiftOptions) Validate() error {
	o = o.withDefaults()
	if o.NoPaper && len(o.Models)+len(o.LabelCounts) == 0 {
		return errors.New("there is nothing to measure without the paper's tables, a model or a number of labels")
	}
	for _, n := range o.LabelCounts {
		if err := setting.Within("a number of labels", n, 2*fewestOfAClass, 1_000_000_000); err != nil {
			return err
		}
	}
	for _, c := range o.Models {
		if err := validate(c.Trainer); err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
	}
	return cmp.Or(
		setting.Within("the number of runs", o.Runs, 1, maxRepeats),
		setting.Within("the test rows of each class", o.PerClass, 1, 1_000_000),
		setting.Within("the row limit", o.MaxRows, 100, 1_000_000_000),
		o.Network.Validate(),
	)
}

// fitting returns the settings of run n, which all its models share.
func (o ShiftOptions) fitting(n, threads int) model.Run {
	return model.Run{Seed: random.Key(o.Seed, forFitting, uint64(n)), Threads: threads}
}

// A ShiftResult is the paper's tables, other models and a curve over the number of labels,
// measured on the data at hand.
type ShiftResult struct {
	Seed uint64 `json:"seed"`
	Runs int    `json:"runs"`
	// Kyoto says that the data has the columns of Kyoto 2006+.
	Kyoto  bool         `json:"kyoto"`
	Train  Split        `json:"train"`
	Tests  []Split      `json:"tests"`
	Tables []ShiftTable `json:"tables"`
	// Models has a row for each of the options' Models.
	Models     []ShiftRow   `json:"models,omitempty"`
	LabelCurve []CurvePoint `json:"label_curve,omitempty"`
	// Periods are the years of the data or, where those are few, its splits.
	Periods []Period `json:"periods"`
	Notes   []string `json:"notes,omitempty"`
}

// A Split describes the training set or a test set.
type Split struct {
	Name string `json:"name"`
	// From and To are the first and last day, if the rows have dates.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Read counts the rows of the input, and Used those of one run.
	Read Classes `json:"read"`
	Used Classes `json:"used"`
}

// A ShiftTable is one of the paper's, under its Roman number.
type ShiftTable struct {
	Number string     `json:"number"`
	Title  string     `json:"title"`
	Rows   []ShiftRow `json:"rows"`
}

// A ShiftRow holds the ROC-AUC of one variant, from 0 to 1, by name of test set.
type ShiftRow struct {
	Variant string              `json:"variant"`
	ROCAUC  map[string]Estimate `json:"roc_auc"`
	// Paper is set on Kyoto data, for the variants that the paper has.
	Paper map[string]float64 `json:"paper,omitempty"`
}

// Shift trains the paper's variants and the other models, and tests each on each test set.
func Shift(ctx context.Context, data *ShiftData, o ShiftOptions) (*ShiftResult, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	o = o.withDefaults()
	r := &ShiftResult{
		Seed: o.Seed, Runs: o.Runs, Kyoto: data.Summary.Kind == kyoto,
		Train: data.train.Split, Tables: []ShiftTable{}, Periods: data.periods, Notes: slices.Clone(data.notes),
	}
	r.Train.Used = classes(data.train.rows)
	for _, test := range data.tests {
		n := test.perClass(o.PerClass)
		if test.Used = (Classes{n, n}); n < o.PerClass {
			r.Notes = append(r.Notes, fmt.Sprintf("%s is tested on %s rows of each class, which is all that its rarer class has", test.Name, text.Int(n)))
		}
		r.Tests = append(r.Tests, test.Split)
	}
	for _, measure := range []func(context.Context, *ShiftData, ShiftOptions) error{r.rerunPaper, r.compareModels, r.measureCurve} {
		if err := measure(ctx, data, o); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *ShiftResult) rerunPaper(ctx context.Context, data *ShiftData, o ShiftOptions) error {
	if o.NoPaper {
		return nil
	}
	tables := paperTables()
	aucs, err := data.measure(ctx, families(tables), o)
	if err != nil {
		return err
	}
	for _, t := range tables {
		out := ShiftTable{Number: t.number, Title: t.title}
		for _, e := range t.entries {
			out.Rows = append(out.Rows, r.row(e, aucs[e.variant]))
		}
		r.Tables = append(r.Tables, out)
	}
	return nil
}

func (r *ShiftResult) row(e entry, aucs [][]metrics.Rate) ShiftRow {
	row := ShiftRow{Variant: e.name, ROCAUC: map[string]Estimate{}}
	for i, test := range r.Tests {
		row.ROCAUC[test.Name] = estimate(aucs[i])
	}
	if r.Kyoto && e.paper != nil {
		row.Paper = map[string]float64{}
		for i, split := range paperSplits {
			row.Paper[split.name] = float64(int(e.paper[i]*100+0.5)) / 1e4
		}
	}
	return row
}

// families lists each variant once, together with those that share its body.
// A baseline stands alone.
func families(tables []paperTable) (groups [][]variant) {
	for _, t := range tables {
		for _, e := range t.entries {
			i := slices.IndexFunc(groups, func(g []variant) bool { return g[0].body == e.body && g[0].baseline == e.baseline })
			if i < 0 {
				groups = append(groups, []variant{e.variant})
			} else if !slices.Contains(groups[i], e.variant) {
				groups[i] = append(groups[i], e.variant)
			}
		}
	}
	return groups
}

// measure returns each variant's ROC-AUC, by test set and then by run. Within a
// run, all variants have the same seed and the same test rows.
func (d *ShiftData) measure(ctx context.Context, groups [][]variant, o ShiftOptions) (map[variant][][]metrics.Rate, error) {
	aucs := map[variant][][]metrics.Rate{}
	for _, v := range slices.Concat(groups...) {
		aucs[v] = d.newAUCs(1, o.Runs)[0]
	}
	return aucs, each(ctx, o.Run, "training", len(groups)*o.Runs, func(i, threads int) error {
		family, n := groups[i/o.Runs], i%o.Runs
		models, err := fitFamily(ctx, family, d.train.rows, o.Network, o.fitting(n, threads))
		if err != nil {
			return err
		}
		for k, v := range family {
			d.test(models[k], o, n, threads, aucs[v])
		}
		return nil
	})
}

// test fills in a model's ROC-AUC for run n on each test set.
func (d *ShiftData) test(m model.Model, o ShiftOptions, n, threads int, aucs [][]metrics.Rate) {
	for t, test := range d.tests {
		rows := test.balanced(o.PerClass, random.Key(o.Seed, forSplitting, uint64(n)))
		aucs[t][n] = metrics.Rate(metrics.ROCAUC(rows.Labels, model.ScoreAll(m, rows, threads), nil))
	}
}

var baselines = map[string]model.Trainer{boost.Kind: boost.Options{}, knn.Kind: knn.Options{}}

// fitFamily pretrains once, and returns the models that separate fits would.
func fitFamily(ctx context.Context, family []variant, rows *table.Table, network contrastive.Options, run model.Run) ([]model.Model, error) {
	if trainer := baselines[family[0].baseline]; trainer != nil {
		m, err := trainer.Fit(ctx, rows, run)
		return []model.Model{m}, err
	}
	shared, err := family[0].options(network).Pretrain(ctx, rows, run)
	if err != nil {
		return nil, err
	}
	models := make([]model.Model, len(family))
	for k, v := range family {
		if models[k], err = shared.Finetune(ctx, rows, v.options(network), run); err != nil {
			return nil, err
		}
	}
	return models, nil
}

// A set is a split with its rows.
type set struct {
	Split
	rows *table.Table
}

func (s set) perClass(limit int) int {
	n := classes(s.rows)
	return min(limit, n.Negatives, n.Positives)
}

// balanced draws equally many rows of each class.
func (s set) balanced(limit int, seed uint64) *table.Table {
	benign, attacks := shuffled(s.rows, seed)
	n := s.perClass(limit)
	return take(s.rows, benign[:n], attacks[:n])
}
