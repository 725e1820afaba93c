// Package knn scores a row by the share of attacks among the k training rows
// nearest to it.
//
// The search is exact. Numbers are standardised on a logarithmic scale, categories
// are as far apart as their one-hot vectors, and a missing number stands at its
// column's mean. Identical training rows are stored once, and share their vote. Of
// two rows with the same vote, the one whose neighbours are nearer has the more extreme score.
package knn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/swapcon/swapcon/internal/base/setting"
	"github.com/swapcon/swapcon/internal/base/wire"
	"github.com/swapcon/swapcon/internal/learn/neighbour"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/table"
)

// Kind is the name under which these models are stored.
const Kind = "knn"

const maxK = 1000

// Options are the settings of the model. The zero value works.
type Options struct {
	// K is the number of rows that vote, 5 by default. A row's weight is the weight
	// of its vote.
	K int
}

func (o Options) k() int { return cmp.Or(o.K, 5) }

// Validate reports a setting that is out of range.
func (o Options) Validate() error { return setting.Within("the number of neighbours", o.k(), 1, maxK) }

// state is what is stored: the distinct training rows.
type state struct {
	K       int
	Columns []wire.Packed[float32]
	// Counts says how many rows each stands for, Weights what those weigh together,
	// and Shares how much of that weight is attacks.
	Counts          wire.Packed[int32]
	Weights, Shares wire.Packed[float32]
}

type classifier struct {
	state
	space *neighbour.Space
	index *neighbour.Index
}

// Fit implements [model.Trainer]. It passes over unlabelled rows.
func (o Options) Fit(ctx context.Context, rows *table.Table, _ model.Run) (model.Model, error) {
	if err := cmp.Or(o.Validate(), rows.Validate(), ctx.Err()); err != nil {
		return nil, err
	}
	if err := model.CheckClasses(rows); err != nil {
		return nil, err
	}
	rows = rows.Labelled()
	distinct, counts, group := neighbour.Merge(rows)
	classes := make([][2]float64, len(counts))
	for i, g := range group {
		classes[g][rows.Labels[i]] += float64(rows.Weight(i))
	}
	s := state{K: o.k(), Counts: counts}
	for _, class := range classes {
		weight := class[table.Benign] + class[table.Attack]
		s.Weights = append(s.Weights, float32(min(weight, math.MaxFloat32)))
		s.Shares = append(s.Shares, float32(class[table.Attack]/weight))
	}
	for _, column := range distinct.Columns {
		s.Columns = append(s.Columns, column)
	}
	return s.open(rows.Schema)
}

// Load reads what MarshalBinary wrote, for rows of the given schema.
func Load(data []byte, schema table.Schema) (model.Model, error) {
	var s state
	if err := wire.Unmarshal(data, &s); err != nil {
		return nil, fmt.Errorf("reading the stored rows: %w", err)
	}
	return s.open(schema)
}

// open checks a state and indexes its rows.
func (s state) open(schema table.Schema) (model.Model, error) {
	rows := &table.Table{Schema: schema, Weights: s.Weights}
	for _, column := range s.Columns {
		rows.Columns = append(rows.Columns, column)
	}
	if err := cmp.Or(setting.Within("the number of neighbours", s.K, 1, maxK), rows.Validate()); err != nil {
		return nil, err
	}
	if n := rows.Len(); n == 0 || len(s.Counts) != n || len(s.Weights) != n || len(s.Shares) != n || slices.Min(s.Counts) < 1 ||
		!(slices.Min(s.Shares) >= 0 && slices.Max(s.Shares) <= 1) {
		return nil, errors.New("the votes do not fit the stored rows")
	}
	space := neighbour.Logarithmic(rows)
	return &classifier{s, space, neighbour.NewIndex(space, rows, s.Counts)}, nil
}

func (*classifier) Kind() string { return Kind }

func (v *classifier) MarshalBinary() ([]byte, error) { return wire.Marshal(v.state) }

func (v *classifier) Score(rows *table.Table, scores []float64) {
	first, group := rows.Distinct()
	batch := v.index.NewBatch(v.K, func(i int, found []neighbour.Neighbour) { scores[i] = v.vote(found) })
	var point []float64
	for _, i := range first {
		point = v.space.Point(point, rows, i)
		batch.Query(i, point)
	}
	batch.Finish()
	for i, g := range group {
		scores[i] = scores[first[g]]
	}
}

// vote gives the last places to identical rows in equal parts, so that their order
// in training does not matter.
func (v *classifier) vote(found []neighbour.Neighbour) float64 {
	var attacks, total, squared float64
	rows := 0
	for _, n := range found {
		count := int(v.Counts[n.Row])
		places := float64(min(count, v.K-rows))
		weight := float64(v.Weights[n.Row]) * places / float64(count)
		attacks, total = attacks+weight*float64(v.Shares[n.Row]), total+weight
		squared, rows = squared+places*n.Squared, rows+count
	}
	share := attacks / total
	return share + (0.5-share)*tieBreak(math.Sqrt(squared/float64(min(rows, v.K))), rows)/float64(v.K)
}

// tieBreak is below 1/2, and grows as the neighbours are farther and fewer. It moves a score
// towards 1/2 by less than a quarter of a vote. Plain votes have only k+1 values: once more benign
// rows than the false-positive budget allows have the top one, no threshold can raise an alert.
func tieBreak(distance float64, rows int) float64 {
	return (distance/(1+distance) + 1/float64(rows+1)) / 3
}
