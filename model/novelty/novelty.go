// Package novelty learns what benign traffic looks like, and scores the distance
// from it. It needs no attacks.
//
// Each number is replaced by its rank among benign values, so no unit or scale
// matters. Three measures are then joined: how rare the row's cells are one by
// one, how far the row is from the nearest benign exemplar, which catches an odd
// mix of common values, and how far its numbers lie outside the benign range, which
// ranks alone cannot tell.
package novelty

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/swapcon/swapcon/internal/base/wire"
	"github.com/swapcon/swapcon/internal/learn/exemplar"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/table"
)

// Kind is the name under which these models are stored.
const Kind = "novelty"

// The odds of a row are
//
//	(leastRarity + rarity + distanceWeight·distance²) · (1 + outsideWeight·outside) / Edge
//
// The distance adds and does not multiply, or one stray training row would give
// all its neighbours a low score, however rare they are.
const leastRarity, distanceWeight, outsideWeight = 0.1, 0.4, 0.15

const blockRows = 512

// state is what is stored.
type state struct {
	Margins   []marginal
	Exemplars []byte
	// Edge is the edgeShare quantile of the unscaled odds of the training rows.
	Edge float64
}

type novelty struct {
	state
	// axes are the features of the space in which distances are measured.
	axes      table.Schema
	exemplars *exemplar.Set
	blocks    sync.Pool
}

// A block holds the measures of some rows.
type block struct {
	points          *table.Table
	bins            []uint8
	rarity, outside []float32
}

func newBlock(axes table.Schema, n int) *block {
	return &block{table.New(axes, n), make([]uint8, n), make([]float32, n), make([]float32, n)}
}

// newNovelty returns a model that lacks its exemplars.
func newNovelty(s state, schema table.Schema) *novelty {
	n := &novelty{state: s, axes: append(table.Schema(nil), schema...)}
	for j, m := range s.Margins {
		if m.Gaps {
			n.axes = append(n.axes, table.Field{Name: fmt.Sprint("\x00missing ", j)})
		}
	}
	n.blocks.New = func() any { return newBlock(n.axes, blockRows) }
	return n
}

func (*novelty) Kind() string { return Kind }

func (*novelty) Trainer() model.OneClassTrainer { return Options{} }

func (n *novelty) Score(rows *table.Table, scores []float64) {
	n.odds(rows, scores)
	for i, odds := range scores[:rows.Len()] {
		scores[i] = odds / (odds + n.Edge)
	}
}

func (n *novelty) odds(rows *table.Table, odds []float64) {
	b := n.blocks.Get().(*block)
	defer n.blocks.Put(b)
	for lo := 0; lo < rows.Len(); lo += blockRows {
		part := odds[lo:min(lo+blockRows, rows.Len())]
		n.exemplars.Squared(n.measure(b, rows.Slice(lo, lo+len(part))), part)
		for i, squared := range part {
			part[i] = (leastRarity + float64(b.rarity[i]) + distanceWeight*squared) * (1 + outsideWeight*float64(b.outside[i]))
		}
	}
}

// measure fills b, and returns the rows as points.
func (n *novelty) measure(b *block, rows *table.Table) *table.Table {
	clear(b.rarity)
	clear(b.outside)
	points, spare := b.points.Slice(0, rows.Len()), len(rows.Columns)
	for j, column := range rows.Columns {
		m := &n.Margins[j]
		if rows.Schema[j].Type == table.Category {
			copy(points.Columns[j], column)
			m.measureLevels(column, b.rarity)
			continue
		}
		m.measureNumbers(column, points.Columns[j], b)
		if m.Gaps {
			markMissing(points.Columns[spare], column)
			spare++
		}
	}
	return points
}

func (n *novelty) MarshalBinary() (data []byte, err error) {
	s := n.state
	if s.Exemplars, err = n.exemplars.MarshalBinary(); err != nil {
		return nil, err
	}
	return wire.Marshal(s)
}

// Load reads a stored model.
func Load(data []byte, schema table.Schema) (model.Model, error) {
	var s state
	err := wire.Unmarshal(data, &s)
	if err != nil {
		return nil, err
	}
	if len(s.Margins) != len(schema) || !(s.Edge > 0 && s.Edge < math.MaxFloat32) {
		return nil, errors.New("the benign profile does not fit the features")
	}
	for j, field := range schema {
		if !s.Margins[j].fits(field) {
			return nil, fmt.Errorf("the benign profile of %q is out of range", field.Name)
		}
	}
	n := newNovelty(s, schema)
	if n.exemplars, err = exemplar.Load(s.Exemplars, n.axes); err != nil {
		return nil, err
	}
	n.Exemplars = nil
	return n, nil
}
