package tree

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/internal/base/wire"
	"github.com/swapcon/swapcon/table"
)

// state is the stored form of an Ensemble.
type state struct {
	Base     float64
	Features []featureState
	Trees    []treeState
}

type featureState struct {
	Cuts   wire.Packed[float32]
	Levels wire.Packed[uint16]
}

type treeState struct {
	// Lefts, Values and Shares have an element for each node, and Features and
	// Tests for each that is no leaf.
	Lefts, Tests   wire.Packed[uint32]
	Features       wire.Packed[uint16]
	Values, Shares wire.Packed[float32]
	Sets           []byte
}

const setSize = len(kernel.ByteSet{})

// MarshalBinary returns what Load reads.
func (e *Ensemble) MarshalBinary() ([]byte, error) {
	s := state{Base: e.base}
	for _, b := range e.binnings {
		s.Features = append(s.Features, featureState{b.cuts, b.levels})
	}
	for _, t := range e.trees {
		s.Trees = append(s.Trees, t.state())
	}
	return wire.Marshal(s)
}

func (t *tree) state() (s treeState) {
	for _, n := range t.nodes {
		s.Lefts, s.Values, s.Shares = append(s.Lefts, n.left), append(s.Values, n.value), append(s.Shares, n.share)
		if n.left != 0 {
			s.Features, s.Tests = append(s.Features, n.feature), append(s.Tests, n.test)
		}
	}
	for _, set := range t.sets {
		s.Sets = append(s.Sets, set[:]...)
	}
	return s
}

// Load reads an Ensemble from bytes that need not be trusted. It allocates in
// proportion to their number, and what it returns scores any row in finite time.
func Load(data []byte, schema table.Schema) (*Ensemble, error) {
	var s state
	if err := wire.Unmarshal(data, &s); err != nil {
		return nil, err
	}
	switch {
	case len(s.Features) != len(schema):
		return nil, fmt.Errorf("the trees are for %d features, and there are %d", len(s.Features), len(schema))
	case len(s.Trees) == 0 || len(s.Trees) > MaxTrees:
		return nil, fmt.Errorf("there are %d trees, and there must be 1 to %d", len(s.Trees), MaxTrees)
	case !finite(s.Base):
		return nil, errors.New("the base score is not finite")
	}
	binnings, trees := make([]binning, len(schema)), make([]tree, len(s.Trees))
	for j, f := range s.Features {
		if !f.fits(schema[j]) {
			return nil, fmt.Errorf("the bins of feature %q do not fit it", schema[j].Name)
		}
		binnings[j] = binning{category: schema[j].Type == table.Category, cuts: f.Cuts, levels: f.Levels}
	}
	for i := range trees {
		var err error
		if trees[i], err = s.Trees[i].tree(binnings); err != nil {
			return nil, fmt.Errorf("tree %d: %w", i+1, err)
		}
	}
	return newEnsemble(schema, binnings, trees, s.Base), nil
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat32 }

func (f featureState) fits(field table.Field) bool {
	if field.Type == table.Category {
		unknown := func(level uint16) bool { return int(level) >= len(field.Levels) }
		return len(f.Cuts) == 0 && otherBin+len(f.Levels) < MaxBins && !slices.ContainsFunc(f.Levels, unknown)
	}
	// NaN sorts before -Inf, so this rules it out too.
	ordered := len(f.Cuts) == 0 || math.IsInf(float64(f.Cuts[0]), -1) && slices.IsSorted(f.Cuts)
	return len(f.Levels) == 0 && len(f.Cuts) < MaxBins && ordered
}

func (s *treeState) tree(binnings []binning) (tree, error) {
	size, splits := len(s.Lefts), len(s.Tests)
	if size != 2*splits+1 || len(s.Values) != size || len(s.Shares) != size || len(s.Features) != splits || len(s.Sets)%setSize != 0 {
		return tree{}, errors.New("its parts differ in length")
	}
	t, claimed, k := tree{nodes: make([]node, size)}, make([]bool, size), 0
	for set := range slices.Chunk(s.Sets, setSize) {
		t.sets = append(t.sets, kernel.ByteSet(set))
	}
	for i, left := range s.Lefts {
		n := &t.nodes[i]
		*n = node{left: left, value: s.Values[i], share: s.Shares[i]}
		if !finite(float64(n.value)) {
			return tree{}, fmt.Errorf("the value of node %d is not finite", i)
		}
		if left == 0 {
			continue
		}
		// Pairs of children start at odd places, so at most splits nodes pass.
		if uint64(left) <= uint64(i) || uint64(left) >= uint64(size) || left%2 == 0 || claimed[left] {
			return tree{}, fmt.Errorf("the children of node %d are out of place", i)
		}
		n.feature, n.test, claimed[left] = s.Features[k], s.Tests[k], true
		k++
		if int(n.feature) >= len(binnings) || !t.canTest(&binnings[n.feature], n.test) {
			return tree{}, fmt.Errorf("node %d has an impossible test", i)
		}
	}
	return t, nil
}

func (t *tree) canTest(b *binning, test uint32) bool {
	if b.category {
		return uint64(test) < uint64(len(t.sets))
	}
	return test < 2*missingRight && test != missingRight+missingBin && int(uint8(test)) < len(b.cuts)
}
