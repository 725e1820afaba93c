// Package resample balances the two classes of a table, by shrinking the commoner
// or growing the rarer.
//
// Distances use standardised values, while the rows returned are in the table's own
// units. Categories, ports, codes and flags are never interpolated, any cell may be
// missing, and totals come out exact. Resample training rows only: a test row that has a copy
// or a child in training is no test.
package resample

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/base/setting"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/table"
)

// A Method is a way to balance classes.
type Method string

// The methods.
const (
	// None leaves the table as it is.
	None Method = "none"
	// Under keeps a random part of the majority.
	Under Method = "under"
	// Cluster replaces the majority by its k-means centroids.
	Cluster Method = "cluster"
	// Over repeats random rows of the minority.
	Over Method = "over"
	// SMOTE adds rows on the lines between minority rows and their neighbours.
	SMOTE Method = "smote"
	// ADASYN is SMOTE with more children for the rows that lie among the majority.
	ADASYN Method = "adasyn"
)

// Methods lists every method.
var Methods = []Method{None, Under, Cluster, Over, SMOTE, ADASYN}

// Options says how to resample. The zero value changes nothing.
type Options struct {
	// Method is None by default.
	Method Method
	// Ratio is the number of minority rows for each majority row afterwards: above
	// 0 and at most 1, the default. A table that is there already keeps its rows.
	Ratio float64
	// Neighbours is the k of SMOTE and ADASYN, 5 by default. Where the minority has
	// fewer other rows, all of them are neighbours.
	Neighbours int
}

func (o Options) withDefaults() Options {
	return Options{cmp.Or(o.Method, None), cmp.Or(o.Ratio, 1), cmp.Or(o.Neighbours, 5)}
}

// Validate reports the first setting that is out of range.
func (o Options) Validate() error {
	o = o.withDefaults()
	if !slices.Contains(Methods, o.Method) {
		return fmt.Errorf("there is no resampling method %q\nhint: the methods are %v", o.Method, Methods)
	}
	return cmp.Or(
		setting.Within("the ratio of minority to majority", o.Ratio, 0, 1),
		setting.Within("the number of neighbours", o.Neighbours, 1, 1000),
	)
}

// Apply returns a balanced table, and leaves rows unchanged. The minority is the
// class with fewer rows. The rows that stay, unlabelled ones among them, come first
// and in order. A new row has the label text, time and source of a row it was made from.
//
// Weights keep their proportions within a class, and are scaled to a mean of 1 in
// each, so that the ratio holds by weight as it does by rows.
func (o Options) Apply(ctx context.Context, rows *table.Table, run model.Run) (*table.Table, error) {
	if err := cmp.Or(o.Validate(), rows.Validate(), ctx.Err()); err != nil {
		return nil, err
	}
	if o = o.withDefaults(); o.Method == None {
		return rows, nil
	}
	if err := model.CheckClasses(rows); err != nil {
		return nil, err
	}
	j := job{Options: o, run: run, rows: rows, minority: rows.Rows(table.Attack), majority: rows.Rows(table.Benign)}
	if len(j.minority) > len(j.majority) {
		j.minority, j.majority = j.majority, j.minority
	}
	balanced, err := j.balance(ctx)
	if err != nil {
		return nil, err
	}
	normaliseWeights(balanced)
	return balanced, nil
}

// A job is one table to balance, and the rows of its classes.
type job struct {
	Options
	run                model.Run
	rows               *table.Table
	minority, majority []int
}

// stream keeps the random numbers apart from those of a model with the same seed.
const stream = 0x726573616d706c65

func (j job) balance(ctx context.Context) (*table.Table, error) {
	few, many := float64(len(j.minority)), float64(len(j.majority))
	keep, add := int(min(many, math.Round(few/j.Ratio))), int(math.Round(many*j.Ratio)-few)
	switch {
	case j.Method == Under:
		return j.take(j.sample(len(j.majority)-keep), nil), nil
	case j.Method == Cluster && keep < len(j.majority):
		return j.centroids(ctx, keep)
	case j.Method == Cluster || add <= 0:
		return j.take(nil, nil), nil
	case j.Method == Over:
		rng, copies := random.New(j.run.Seed, stream), make([]int, add)
		for i := range copies {
			copies[i] = j.minority[rng.IntN(len(j.minority))]
		}
		return j.take(nil, copies), nil
	}
	return j.synthesise(ctx, add)
}

// sample draws n different rows of the majority.
func (j job) sample(n int) []int {
	rows := slices.Clone(j.majority)
	random.Shuffle(random.New(j.run.Seed, stream), rows)
	return rows[:n]
}

// take copies the table without the dropped rows, and with the added ones at its end.
func (j job) take(dropped, added []int) *table.Table {
	gone := make([]bool, j.rows.Len())
	for _, i := range dropped {
		gone[i] = true
	}
	rows := make([]int, 0, len(gone)-len(dropped)+len(added))
	for i := range gone {
		if !gone[i] {
			rows = append(rows, i)
		}
	}
	return j.rows.Take(append(rows, added...))
}

// normaliseWeights scales the weights of each class to a mean of 1.
func normaliseWeights(t *table.Table) {
	var totals [3]float64
	for i, w := range t.Weights {
		totals[t.Labels[i]] += float64(w)
	}
	counts := t.Count()
	for i, w := range t.Weights {
		if label := t.Labels[i]; label != table.Unlabelled {
			t.Weights[i] = max(float32(float64(w)*float64(counts[label])/totals[label]), math.SmallestNonzeroFloat32)
		}
	}
}
