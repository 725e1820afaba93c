// Package ensemble is the default model: a weighted sum of the log odds of members that
// fail in different places. The weights depend on how far a row is from the training rows.
//
// Near them, boosted trees order rows best. Far from them boosting is no better than a coin,
// and the weight goes to members that hold up longer: randomised trees, which cannot lean
// on one feature that later moves, and contrastively pretrained networks.
package ensemble

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/wire"
	"github.com/swapcon/swapcon/internal/learn/calibrate"
	"github.com/swapcon/swapcon/internal/learn/member"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/model/boost"
	"github.com/swapcon/swapcon/model/contrastive"
	"github.com/swapcon/swapcon/model/forest"
	"github.com/swapcon/swapcon/table"
)

// Kind is the name under which these models are stored.
const Kind = "ensemble"

// A term is a member with its weight. The exported fields are the stored format.
type term struct {
	Kind   string
	Weight float64
	// Shift is added to the weight in proportion to the score of the gate, which is
	// then the first term. Format 1 has neither.
	Shift float64 `cbor:",omitempty"`
	// Margin keeps the log odds of 0 and 1 finite.
	Margin float64
	State  wire.Nested

	model model.Model
}

type ensemble []term

func (ensemble) Kind() string { return Kind }

func (e ensemble) Score(rows *table.Table, scores []float64) {
	scores = scores[:rows.Len()]
	clear(scores)
	own, far := make([]float64, len(scores)), make([]float64, len(scores))
	for _, m := range e {
		if m.Kind == member.GateKind {
			m.model.Score(rows, far)
			continue
		}
		m.model.Score(rows, own)
		for i, p := range own {
			scores[i] += (m.Weight + m.Shift*far[i]) * calibrate.LogOdds(p, m.Margin)
		}
	}
	for i, logOdds := range scores {
		scores[i] = calibrate.Sigmoid(logOdds)
	}
}

func (e ensemble) MarshalBinary() (data []byte, err error) {
	stored := append(ensemble(nil), e...)
	for i, m := range e {
		if stored[i].State, err = m.model.MarshalBinary(); err != nil {
			return nil, err
		}
	}
	return wire.Marshal([]term(stored))
}

var loaders = map[string]func([]byte, table.Schema) (model.Model, error){
	forest.Kind: forest.Load, boost.Kind: boost.Load, contrastive.Kind: contrastive.Load,
	member.DistanceKind: member.LoadDistance, member.GateKind: member.LoadGate,
}

// Load reads a stored model.
func Load(data []byte, schema table.Schema) (model.Model, error) {
	const mostMembers = 64
	var members []term
	if err := wire.Unmarshal(data, &members); err != nil {
		return nil, err
	}
	if len(members) == 0 || len(members) > mostMembers {
		return nil, errors.New("the number of members is out of range")
	}
	errs := make([]error, len(members))
	parallel.For(0, len(members), func(_, i int) {
		if err := members[i].load(schema); err != nil {
			errs[i] = fmt.Errorf("member %d: %w", i+1, err)
		}
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return ensemble(members), nil
}

func (m *term) load(schema table.Schema) (err error) {
	load := loaders[m.Kind]
	if load == nil || !(m.Weight >= 0 && m.Weight <= 1 && math.Abs(m.Shift) <= 1 && m.Margin >= 1e-15 && m.Margin <= 1) {
		return errors.New("it is of no known kind or weight")
	}
	m.model, err = load(m.State, schema)
	m.State = nil
	return err
}
