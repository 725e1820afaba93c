// Package member trains the members of the ensemble. It is apart from that package so that
// bench/recipe can try candidates with the code that the default model runs.
package member

import (
	"context"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/learn/tree"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/table"
)

// A Spec says how one member is made.
type Spec interface {
	Fit(ctx context.Context, t *Training, run model.Run) (model.Model, error)
}

// Margin keeps the log odds of a member's 0 and 1 finite: a forest's votes are no surer
// than its number of trees allows.
func Margin(m model.Model) float64 {
	if m.Kind() == tree.ForestKind {
		return 0.01
	}
	return 1e-7
}

// These cap the work, whatever the size of the input.
const (
	plainRows  = 200_000
	drawnCells = 3 << 20
	// A labelled row is drawn at most so often on average, each time corrupted anew.
	mostCopies = 4
	// With under smallRows rows, the search for splits costs more than the histograms do,
	// and smallBins bins lose nothing.
	smallRows, smallBins = 10_000, 64
	// WideColumns is the most features for which the networks have enough steps.
	WideColumns = 256
)

// Training holds the rows, and the work on them that members share. It is safe for concurrent use.
type Training struct {
	// NoPretraining leaves the networks' bodies random, and NoCorruption all cells as they are.
	NoPretraining, NoCorruption bool

	rows *table.Table
	// classes are the benign rows and the attacks.
	classes [2][]int
	// Binned returns the labelled rows in bins, or a sample of them.
	Binned func() *tree.Data
	// sample returns the rows from which exemplars are picked.
	sample func() *table.Table
	// whole is the Training of which this one is a fold, or nil.
	whole *Training
	// bodies has, for each bodyKey, a function that pretrains once.
	bodies sync.Map
}

// NewTraining takes rows of both classes.
func NewTraining(rows *table.Table, run model.Run) *Training {
	bare := &table.Table{Schema: rows.Schema, Columns: rows.Columns, Labels: rows.Labels, Weights: rows.Weights}
	t := &Training{rows: bare, classes: [2][]int{rows.Rows(table.Benign), rows.Rows(table.Attack)}}
	t.Binned = sync.OnceValue(func() *tree.Data {
		return tree.Bin(bare.Labelled().Sample(plainRows, run.Seed), t.bins(), run.Threads)
	})
	t.sample = sync.OnceValue(func() *table.Table { return t.exemplarSample(run.Seed) })
	return t
}

// Without returns the Training of a fold, which lacks some rows. Its members only have to score those
// rows about as the whole's would, so they take fewer trees and steps, and share the whole's pretraining.
func (t *Training) Without(held []int, run model.Run) *Training {
	isHeld := make([]bool, t.rows.Len())
	for _, row := range held {
		isHeld[row] = true
	}
	kept := slices.DeleteFunc(t.rows.Rows(table.Benign, table.Attack), func(row int) bool { return isHeld[row] })
	fold := NewTraining(thinned(t.rows, kept), run)
	fold.NoPretraining, fold.NoCorruption, fold.whole = t.NoPretraining, t.NoCorruption, t
	return fold
}

// thinned takes some rows. Of a class with very many it takes them at even steps, with a weight to make up for it.
func thinned(rows *table.Table, chosen []int) *table.Table {
	const most = 30_000
	var counts, met table.Counts
	for _, row := range chosen {
		counts[rows.Labels[row]]++
	}
	step := func(label table.Label) int { return (counts[label] + most - 1) / most }
	some := rows.Take(slices.DeleteFunc(slices.Clone(chosen), func(row int) bool {
		label := rows.Labels[row]
		met[label]++
		return met[label]%step(label) != 0
	}))
	if some.Len() < len(chosen) {
		weights := make([]float32, some.Len())
		for i, label := range some.Labels {
			weights[i] = some.Weight(i) * float32(step(label))
		}
		some.Weights = weights
	}
	return some
}

// effort returns how many of a member's trees or steps to take. A fold takes a third of
// a forest, which is as many trees as score a row out of bag.
func (t *Training) effort(full int) int {
	if t.whole != nil {
		return (full + 2) / 3
	}
	return full
}

func (t *Training) labelled() int { return len(t.classes[table.Benign]) + len(t.classes[table.Attack]) }

func (t *Training) bins() int {
	if t.labelled() < smallRows || len(t.rows.Columns) > WideColumns {
		return smallBins
	}
	return tree.MaxBins
}

// unweighted returns the rows for a draw, which has spent their weights.
func (t *Training) unweighted() *table.Table {
	return &table.Table{Schema: t.rows.Schema, Columns: t.rows.Columns, Labels: t.rows.Labels}
}

// balanced draws at most n rows, half of each class.
func (t *Training) balanced(n int, weight func(row int) float64, seed uint64) []int {
	n = min(n, mostCopies*t.labelled(), drawnCells/len(t.rows.Columns))
	return slices.Concat(t.rows.Draw(t.classes[table.Benign], n/2, weight, seed), t.rows.Draw(t.classes[table.Attack], n/2, weight, seed))
}

// A Draw is a balanced sample for trees to grow on. Its zero value is the labelled rows as they are.
type Draw struct {
	Rows int
	// Corrupt is the chance that a cell is replaced by that of a random row or, with Blank, emptied.
	Corrupt float64
	Blank   bool
}

func (d Draw) bin(t *Training, run model.Run) *tree.Data {
	if d.Rows == 0 {
		return t.Binned()
	}
	rows := t.balanced(d.Rows, nil, run.Seed)
	sample := t.unweighted().Take(rows)
	for j := 0; j < len(sample.Columns) && d.Corrupt > 0 && !t.NoCorruption; j++ {
		column, rng := sample.Columns[j], random.New(run.Seed, uint64(j))
		for i := range column {
			switch {
			case rng.Float64() >= d.Corrupt:
			case d.Blank:
				column[i] = table.Missing()
			default:
				column[i] = t.rows.Columns[j][rows[rng.IntN(len(rows))]]
			}
		}
	}
	return tree.Bin(sample, t.bins(), run.Threads)
}

// Seed returns a member's own seed. It comes from the name, so that the member is the same in any recipe.
func Seed(seed uint64, name string) uint64 {
	return random.Key(seed, uint64(crc32.ChecksumIEEE([]byte(name))))
}
