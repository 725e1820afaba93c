package refit

import (
	"context"
	"slices"

	"github.com/swapcon/swapcon/internal/learn/neighbour"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/table"
)

// Undisputed returns the rows labelled by rules that no label given by a person contradicts.
//
// A given label contradicts a rule if its row and a ruled row of the other class are mutual nearest
// neighbours. All ruled rows of that class whose nearest given or old row it is are then dropped,
// since they are many and would outweigh it.
func Undisputed(ctx context.Context, ruled, given, old *table.Table, threads int) ([]int, error) {
	kept := ruled.Rows(table.Benign, table.Attack)
	if ruled.Len() == 0 || given.Len() == 0 {
		return append([]int{}, kept...), nil
	}
	all, err := table.Join(given, old, ruled)
	if err != nil {
		return nil, err
	}
	space, firstRuled := neighbour.Logarithmic(all), given.Len()+old.Len()
	disputes, err := disputing(ctx, space, all, given.Len(), firstRuled, threads)
	if err != nil {
		return nil, err
	}
	near := nearest(space, all.Slice(0, firstRuled), all.Slice(firstRuled, all.Len()))
	return slices.DeleteFunc(kept, func(i int) bool {
		return near[i] < given.Len() && disputes[near[i]] && given.Labels[near[i]] != ruled.Labels[i]
	}), nil
}

// EstimateFPR estimates the false-positive rate on traffic of a model trained on the old rows alone.
// An alert counts as false if its nearest labelled row is fresh and benign. The tables have the
// same schema. The estimate is above 0, and 1 without traffic.
func EstimateFPR(ctx context.Context, trainer model.Trainer, old, fresh, traffic *table.Table, budget float64, run model.Run) (float64, error) {
	m, err := trainer.Fit(ctx, old, run)
	if err != nil {
		return 0, err
	}
	cut, alerts := Held{Rows: old, Scores: model.ScoreAll(m, old, run.Threads)}.cut(budget), []int{}
	for i, score := range model.ScoreAll(m, traffic, run.Threads) {
		if score > cut {
			alerts = append(alerts, i)
		}
	}
	known, err := table.Join(old, fresh)
	if err != nil {
		return 0, err
	}
	falseAlerts := 1.0
	for _, i := range nearest(neighbour.Logarithmic(known), known, traffic.Take(alerts)) {
		if i >= old.Len() && known.Labels[i] == table.Benign {
			falseAlerts++
		}
	}
	return falseAlerts / (falseAlerts + float64(traffic.Len()-len(alerts))), nil
}

// nearest returns the nearest known row to each query, and the first of equals.
func nearest(space *neighbour.Space, known, queries *table.Table) []int {
	first, _ := known.Distinct()
	near := make([]int, queries.Len())
	batch := neighbour.NewIndex(space, known.Take(first), nil).NewBatch(1, func(i int, found []neighbour.Neighbour) {
		near[i] = first[found[0].Row]
	})
	var point []float64
	for i := range near {
		point = space.Point(point, queries, i)
		batch.Query(i, point)
	}
	batch.Finish()
	return near
}

// disputing reports, for each of the first given rows, whether it contradicts a row from firstRuled on.
func disputing(ctx context.Context, space *neighbour.Space, all *table.Table, given, firstRuled, threads int) ([]bool, error) {
	const k = 5
	near, err := neighbour.Among(ctx, space, all, nil, k, threads)
	if err != nil {
		return nil, err
	}
	disputes := make([]bool, given)
	for i := range disputes {
		for _, n := range near[i] {
			mutual := n.Squared <= near[n.Row][len(near[n.Row])-1].Squared
			disputes[i] = disputes[i] || mutual && n.Row >= firstRuled && all.Labels[n.Row] != all.Labels[i]
		}
	}
	return disputes, nil
}
