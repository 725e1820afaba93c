package ensemble

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/learn/member"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/table"
)

// Fit implements model.Trainer. Unlabelled rows take part in pretraining.
func (o Options) Fit(ctx context.Context, rows *table.Table, run model.Run) (model.Model, error) {
	fits, err := o.fit(ctx, rows, nil, run)
	if err != nil {
		return nil, err
	}
	return fits[0], nil
}

// FitFolds implements model.FoldTrainer.
func (o Options) FitFolds(ctx context.Context, rows *table.Table, folds [][]int, run model.Run) (model.Model, []float64, error) {
	fits, err := o.fit(ctx, rows, folds, run)
	if err != nil {
		return nil, nil, err
	}
	scores := slices.Repeat([]float64{math.NaN()}, rows.Len())
	parallel.For(run.Threads, len(folds), func(_, k int) {
		for i, score := range model.ScoreAll(fits[1+k], rows.Take(folds[k]), max(parallel.Threads(run.Threads)/len(folds), 1)) {
			scores[folds[k][i]] = score
		}
	})
	return fits[0], scores, nil
}

// fit returns the ensemble of all rows, and then one without each fold.
func (o Options) fit(ctx context.Context, rows *table.Table, folds [][]int, run model.Run) ([]ensemble, error) {
	if err := cmp.Or(o.Validate(), model.CheckClasses(rows)); err != nil {
		return nil, err
	}
	entries := o.entries(rows)
	// Members train side by side, which wastes less than sharing each among few cores.
	jobs := len(entries) * (1 + len(folds))
	workers := min(parallel.Threads(run.Threads), jobs)
	shared := model.Run{Seed: run.Seed, Threads: max(parallel.Threads(run.Threads)/workers, 1)}
	trainings := []*member.Training{member.NewTraining(rows, shared)}
	trainings[0].NoPretraining, trainings[0].NoCorruption = !o.has(Pretraining), !o.has(Corruption)
	for _, held := range folds {
		trainings = append(trainings, trainings[0].Without(held, shared))
	}
	terms, errs := make(ensemble, jobs), make([]error, jobs)
	var progress sync.Mutex
	done := 0
	run.Report("training members", done, jobs)
	parallel.For(workers, jobs, func(_, i int) {
		e := entries[i%len(entries)]
		own := model.Run{Seed: member.Seed(run.Seed, e.Name), Threads: shared.Threads}
		// Boosting on all rows may outlast the rest, so it takes the cores that they leave idle.
		if i < len(entries) && Part(e.Part) == Boost && parallel.Threads(run.Threads) == parallel.Threads(0) {
			own.Threads = 0
		}
		m, err := e.Spec.Fit(ctx, trainings[i/len(entries)], own)
		if errs[i] = err; err == nil {
			terms[i] = term{Kind: m.Kind(), Weight: e.Near, Shift: e.Far - e.Near, Margin: member.Margin(m), model: m}
		}
		progress.Lock()
		defer progress.Unlock()
		done++
		run.Report("training members", done, jobs)
	})
	return slices.Collect(slices.Chunk(terms, len(entries))), cmp.Or(ctx.Err(), cmp.Or(errs...))
}

// entries returns the gate and the members to train on some rows, with weights of at most one in all.
func (o Options) entries(rows *table.Table) []member.Entry {
	entries := slices.DeleteFunc(slices.Clone(member.Recipe), func(e member.Entry) bool { return !o.has(Part(e.Part)) })
	others := slices.DeleteFunc(slices.Clone(entries), func(e member.Entry) bool { return Part(e.Part) == Networks })
	if len(rows.Columns) > member.WideColumns && len(others) > 0 {
		entries = others
	}
	var near, far float64
	for _, e := range entries {
		near, far = near+e.Near, far+e.Far
	}
	// Where one side has lost all its members, a gate would silence the rest there.
	gated := o.has(Gate) && near > 0 && far > 0
	for i, e := range entries {
		if gated {
			entries[i].Near, entries[i].Far = e.Near/max(near, far), e.Far/max(near, far)
		} else {
			mean := (e.Near + e.Far) / (near + far)
			entries[i].Near, entries[i].Far = mean, mean
		}
	}
	if gated {
		return slices.Insert(entries, 0, member.RecipeGate)
	}
	return entries
}
