// Package refit trains a model on remembered rows and a few fresh labels, and finds
// its score scale and threshold although those labels are no fair sample.
package refit

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/learn/holdout"
	"github.com/swapcon/swapcon/internal/learn/verdict"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/table"
)

const (
	folds = 5
	// The fresh labels of a class carry up to freshShare of its weight, and half of
	// that when they are halfShareRows, so that one wrong label has little effect.
	freshShare, halfShareRows = 0.5, 5
)

// Held is labelled rows, each with the raw score of a model that did not train on it.
type Held struct {
	Rows   *table.Table
	Scores []float64
	// Draws is nil, or says what each row stands for.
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
	// Validation says how the scores came about.
	Validation string
}

// Fit trains on old and fresh rows, which are labelled and have one schema with the
// unlabelled ones, which are there for pretraining.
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

// shareOf returns the share of a class's weight that n labels are due.
func shareOf(n int) float64 {
	return freshShare * float64(n) / (float64(n) + halfShareRows)
}

// draws returns what each row stands for.
func (f Fresh) draws() (draws []verdict.Draw) {
	for _, name := range f.Rows.Fingerprints() {
		draws = append(draws, cmp.Or(f.Judged.Draws[name], verdict.Draw{Flows: 1, Chance: 1}))
	}
	return draws
}

// spread returns the weighted rows followed by the further flows, which share the weight
// of their example, and the example of each of those.
func (f Fresh) spread(weighted *table.Table) (rows *table.Table, examples []int) {
	further, places, sizes := f.Judged.Rows(weighted.Schema), map[uint64]int{}, make([]float32, weighted.Len())
	for i, name := range weighted.Fingerprints() {
		places[name] = i
	}
	for _, name := range further.Conversations {
		examples = append(examples, places[name])
		sizes[places[name]]++
	}
	rows = &table.Table{Schema: weighted.Schema, Labels: slices.Concat(weighted.Labels, further.Labels)}
	for j := range weighted.Columns {
		rows.Columns = append(rows.Columns, slices.Concat(weighted.Columns[j], further.Columns[j]))
	}
	for i, weight := range weighted.Weights {
		rows.Weights = append(rows.Weights, weight/(sizes[i]+1))
	}
	for _, i := range examples {
		rows.Weights = append(rows.Weights, rows.Weights[i])
	}
	return rows, examples
}

// weighted returns the rows, each weighted by the fourth root of the flows that it stands for. Those that rules
// labelled are scaled down where they would leave the others less than their share of a class.
func (f Fresh) weighted(draws []verdict.Draw) *table.Table {
	rows := *f.Rows
	rows.Weights = make([]float32, rows.Len())
	for i, draw := range draws {
		rows.Weights[i] = f.Rows.Weight(i) * float32(math.Pow(float64(draw.Flows), 0.25))
	}
	var (
		given, ruled [2]float64
		counts       [2]int
	)
	for i, label := range f.Rows.Labels {
		if f.ByRule[i] {
			ruled[label] += float64(rows.Weights[i])
		} else {
			given[label] += float64(rows.Weights[i])
			counts[label]++
		}
	}
	for i, label := range rows.Labels {
		if f.ByRule[i] && counts[label] > 0 {
			rows.Weights[i] *= float32(min(1, given[label]*(1/shareOf(counts[label])-1)/ruled[label]))
		}
	}
	return &rows
}

// blend stacks the rows, with the fresh ones given their share of each class. The
// classes keep their old proportions, since those of chosen rows mean nothing.
func blend(old, fresh *table.Table, counts table.Counts, unlabelled *table.Table, maxShare float64) *table.Table {
	rows := &table.Table{Schema: old.Schema, Labels: slices.Concat(old.Labels, fresh.Labels)}
	for j := range old.Columns {
		rows.Columns = append(rows.Columns, slices.Concat(old.Columns[j], fresh.Columns[j], unlabelled.Columns[j]))
	}
	oldWeight, freshWeight := classWeights(old), classWeights(fresh)
	var share [2]float64
	for label := range share {
		if share[label] = min(shareOf(counts[label]), maxShare); oldWeight[label] == 0 {
			share[label], oldWeight[label] = 1, oldWeight[1-label]/2
		}
	}
	for i, label := range old.Labels {
		rows.Weights = append(rows.Weights, old.Weight(i)*float32(1-share[label]))
	}
	for i, label := range fresh.Labels {
		rows.Weights = append(rows.Weights, fresh.Weight(i)*float32(share[label]*oldWeight[label]/freshWeight[label]))
	}
	for range unlabelled.Len() {
		rows.Labels, rows.Weights = append(rows.Labels, table.Unlabelled), append(rows.Weights, 1)
	}
	return rows
}

func classWeights(rows *table.Table) (weights [2]float64) {
	for i, label := range rows.Labels {
		weights[label] += float64(rows.Weight(i))
	}
	return weights
}

// assignFolds returns each row's fold. The old rows, which come
// first, and the fresh ones of each class are spread evenly.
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
