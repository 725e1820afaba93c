package holdout

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/table"
)

// A Fitting is a model, and raw scores for rows that their scorer did not train on.
type Fitting struct {
	Model model.Model
	// Held has the rows in input order.
	Held   *table.Table
	Scores []float64
	// Blocks numbers the block of each held row from 1, and is 0 for a row in none.
	Blocks []uint64
	// Validation says how Held was chosen.
	Validation string
}

// Fit carries out the plan, on the rows that it was made for.
func (p Plan) Fit(ctx context.Context, trainer model.Trainer, rows *table.Table, run model.Run) (Fitting, error) {
	if !p.Cross {
		return p.holdBack(ctx, trainer, rows, run)
	}
	// A bag is drawn row by row, so it cannot leave whole attackers out.
	if bagger, ok := trainer.(model.OutOfBagTrainer); ok && p.Sources < MinSources {
		m, scores, err := bagger.FitOutOfBag(ctx, rows, run)
		if f := p.scored(m, rows, scores, "out-of-bag scores"); err != nil || model.CheckClasses(f.Held) == nil {
			return f, err
		}
	}
	m, scores, err := CrossValidate(ctx, trainer, rows, p.fold, p.Folds, run)
	return p.scored(m, rows, scores, fmt.Sprintf("%d-fold cross-validation", p.Folds)), err
}

func (p Plan) holdBack(ctx context.Context, trainer model.Trainer, rows *table.Table, run model.Run) (f Fitting, err error) {
	train, held := p.Split(0)
	if own, ok := trainer.(model.FoldTrainer); ok && p.LearnsAll() {
		// The model loses nothing by a second fold, and its threshold varies far less.
		_, more := p.Split(1)
		m, scores, err := own.FitFolds(ctx, rows, [][]int{slices.Sorted(slices.Values(append(held, more...)))}, run)
		return p.scored(m, rows, scores, fmt.Sprintf("two rows in %d held back, then learnt", p.Folds)), err
	}
	f = p.fitting(rows, held, fmt.Sprintf("one row in %d held back", p.Folds))
	if f.Model, err = trainer.Fit(ctx, rows.Take(train), run); err == nil {
		f.Scores = model.ScoreAll(f.Model, f.Held, run.Threads)
	}
	return f, err
}

// scored returns the Fitting that holds the rows whose score is not NaN.
func (p Plan) scored(m model.Model, rows *table.Table, scores []float64, validation string) Fitting {
	held := []int{}
	for i, score := range scores {
		if !math.IsNaN(score) {
			held = append(held, i)
		}
	}
	f := p.fitting(rows, held, validation)
	f.Model, f.Scores = m, slices.DeleteFunc(scores, math.IsNaN)
	return f
}

// fitting returns a Fitting of the held rows that has no model or scores yet.
func (p Plan) fitting(rows *table.Table, held []int, validation string) Fitting {
	blocks := make([]uint64, len(held))
	for k, row := range held {
		blocks[k] = p.block[row]
	}
	return Fitting{Held: rows.Take(held), Blocks: blocks, Validation: validation}
}
