package novelty

import (
	"context"
	"errors"
	"slices"

	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/learn/exemplar"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/table"
)

// ErrNoBenign is returned for rows of which too few are benign.
var ErrNoBenign = errors.New("the novelty model needs benign rows")

// Options are the settings of the novelty model. Its one recipe needs none.
type Options struct{}

// OneClass implements [model.OneClassTrainer].
func (Options) OneClass() {}

const (
	// These cap the work, whatever the size of the input.
	sampleRows, sampleCells  = 8192, 1 << 20
	candidateRows, exemplars = 3000, 128
	// edgeShare of the training rows score 0.5 or less.
	edgeShare = 0.99
)

// Fit implements model.Trainer. It learns from the benign rows alone.
func (Options) Fit(ctx context.Context, rows *table.Table, run model.Run) (model.Model, error) {
	benign := rows.Rows(table.Benign)
	drawn := rows.Draw(benign, min(2*len(benign), sampleRows, sampleCells/len(rows.Columns)), nil, run.Seed)
	if len(drawn) == 0 {
		return nil, ErrNoBenign
	}
	sample := (&table.Table{Schema: rows.Schema, Columns: rows.Columns}).Take(drawn)
	n := newNovelty(state{Margins: fitMarginals(sample, run.Threads)}, rows.Schema)
	if err := ctx.Err(); err != nil {
		return nil, err
	}

	// Exemplars are to cover the kinds of rows, however often each repeats.
	first, group := sample.Distinct()
	distinct := sample.Take(first)
	random.Shuffle(random.New(run.Seed), first)
	candidates := sample.Take(first[:min(len(first), candidateRows)])
	n.exemplars = exemplar.FitPlaced(n.measure(newBlock(n.axes, candidates.Len()), candidates), exemplars, run.Seed)

	odds, all := make([]float64, len(first)), make([]float64, len(group))
	n.odds(distinct, odds)
	for i, g := range group {
		all[i] = odds[g]
	}
	slices.Sort(all)
	n.Edge = all[int(edgeShare*float64(len(all)))]
	return n, ctx.Err()
}

func fitMarginals(sample *table.Table, threads int) []marginal {
	marginals := make([]marginal, len(sample.Schema))
	parallel.For(threads, len(marginals), func(_, j int) {
		if field := sample.Schema[j]; field.Type == table.Category {
			marginals[j] = fitLevels(sample.Columns[j], len(field.Levels))
		} else {
			marginals[j] = fitNumbers(sample.Columns[j])
		}
	})
	// The axes must fit in a table.
	spare := table.MaxColumns - len(marginals)
	for j := range marginals {
		if marginals[j].Gaps = marginals[j].Gaps && spare > 0; marginals[j].Gaps {
			spare--
		}
	}
	return marginals
}
