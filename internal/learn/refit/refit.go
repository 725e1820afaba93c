// Package refit retrains a model on the old rows, which a model file keeps from training, and on
// a few fresh labels of current traffic. It then finds a calibration and a threshold, allowing
// for the bias of labels that were selected and not drawn at random.
package refit

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/learn/holdout"
	"github.com/swapcon/swapcon/internal/learn/verdict"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/table"
)

const folds = 5

// Held is labelled rows with their uncalibrated out-of-fold scores.
type Held struct {
	Rows   *table.Table
	Scores []float64
	// Draws is nil, or has each row's number of flows and probability of selection.
	Draws []verdict.Draw
}

// Fresh is the labels that a model is adapted with.
type Fresh struct {
	Rows *table.Table
	// ByRule tells, for each row, whether a rule and not a person gave its label.
	ByRule []bool
	// Judged has further flows of the rows' conversations, in the same schema.
	Judged verdict.Judged
	// MaxShare, unless it is 0, limits the rows' share of the weight of a class.
	MaxShare float64
}

// A Fitting is a model that trained on all rows, and their out-of-fold scores.
type Fitting struct {
	Model      model.Model
	Old, Fresh Held
	// byRule is that of the fresh rows.
	byRule []bool
	// Validation describes the cross-validation, for reports.
	Validation string
}

// Fit trains on the old and the fresh rows. The unlabelled ones serve pretraining.
// All have the same schema.
func Fit(ctx context.Context, trainer model.Trainer, old *table.Table, fresh Fresh, unlabelled *table.Table, run model.Run) (*Fitting, error) {
	draws := fresh.draws()
	labelled, examples := fresh.spread(fresh.weighted(draws))
	rows := blend(old, labelled, fresh.Rows.Count(), unlabelled, cmp.Or(fresh.MaxShare, 1))
	fold := assignFolds(rows.Slice(0, old.Len()+fresh.Rows.Len()), old.Len(), run.Seed)
	for _, example := range examples { // a conversation is held back whole
		fold = append(fold, fold[old.Len()+example])
	}
	fold = append(fold, slices.Repeat([]int8{-1}, unlabelled.Len())...)
	m, scores, err := holdout.CrossValidate(ctx, trainer, rows, fold, folds, run)
	if err != nil {
		return nil, err
	}
	return &Fitting{
		Model: m, Old: Held{Rows: old, Scores: scores[:old.Len()]}, Fresh: Held{fresh.Rows, scores[old.Len():][:fresh.Rows.Len()], draws},
		byRule: fresh.ByRule, Validation: fmt.Sprintf("%d-fold cross-validation on the remembered training rows", folds),
	}, nil
}

// assignFolds returns each row's fold, stratified by class and by whether the row
// is old. The old rows come first.
func assignFolds(rows *table.Table, old int, seed uint64) []int8 {
	fold, rng := make([]int8, rows.Len()), random.New(seed)
	for _, label := range []table.Label{table.Benign, table.Attack} {
		class := rows.Rows(label)
		split, _ := slices.BinarySearch(class, old)
		random.Shuffle(rng, class[:split])
		random.Shuffle(rng, class[split:])
		for k, row := range class {
			fold[row] = int8(k % folds)
		}
	}
	return fold
}
