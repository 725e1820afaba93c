package holdout

import (
	"context"
	"math"
	"slices"

	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/table"
)

// CrossValidate returns a model of all rows, and each row's out-of-fold score. FoldOf has each row's
// fold, from 0 to folds-1. A row with -1 is always trained on, and its score is NaN.
func CrossValidate(ctx context.Context, trainer model.Trainer, rows *table.Table, foldOf []int8, folds int, run model.Run) (model.Model, []float64, error) {
	train, held := make([][]int, folds), make([][]int, folds)
	for k := range folds {
		train[k], held[k] = split(foldOf, k)
	}
	if own, ok := trainer.(model.FoldTrainer); ok {
		if slices.ContainsFunc(train, func(some []int) bool { return !hasBothClasses(rows, some) }) {
			return nil, nil, model.ErrOneClass
		}
		return own.FitFolds(ctx, rows, held, run)
	}
	if own, ok := trainer.(model.Pretrainer); ok {
		var err error
		if trainer, err = own.Pretrained(ctx, rows, run); err != nil {
			return nil, nil, err
		}
	}
	quiet := run
	quiet.Progress = nil
	scores := slices.Repeat([]float64{math.NaN()}, rows.Len())
	varying := map[int]model.Model{}
	for k := range folds {
		run.Report("cross-validating", k, folds)
		m, err := trainer.Fit(ctx, rows.Take(train[k]), quiet)
		if err != nil {
			return nil, nil, err
		}
		for i, score := range model.ScoreAll(m, rows.Take(held[k]), run.Threads) {
			scores[held[k][i]] = score
		}
		if _, ok := m.(model.VaryingScale); ok {
			varying[k] = m
		}
	}
	run.Report("cross-validating", folds, folds)
	m, err := trainer.Fit(ctx, rows, run)
	if err != nil {
		return nil, nil, err
	}
	// The threshold is for the final model, so the scores that set it must be on its scale.
	for k, from := range varying {
		shared := rows.Take(train[k]).Sample(scaleRows, run.Seed)
		scale := newQuantileMap(model.ScoreAll(from, shared, run.Threads), model.ScoreAll(m, shared, run.Threads))
		for _, row := range held[k] {
			scores[row] = scale.apply(scores[row])
		}
	}
	return m, scores, nil
}

func split(foldOf []int8, fold int) (train, held []int) {
	train = make([]int, 0, len(foldOf))
	for i, f := range foldOf {
		if int(f) == fold {
			held = append(held, i)
		} else {
			train = append(train, i)
		}
	}
	return train, held
}

func hasBothClasses(rows *table.Table, some []int) bool {
	var n table.Counts
	for _, i := range some {
		n[rows.Label(i)]++
	}
	return n[table.Benign] > 0 && n[table.Attack] > 0
}
