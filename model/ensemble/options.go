package ensemble

import (
	"errors"
	"fmt"
	"slices"

	"github.com/swapcon/swapcon/internal/learn/member"
)

// A Part is something that the ensemble can be trained without, to see what it adds.
type Part string

// The members, and then the ways in which they are trained and joined.
const (
	// Forest is the extremely randomised trees.
	Forest   Part = "forest"
	Boost    Part = "boost"
	Networks Part = "networks"
	Distance Part = "distance"

	// Pretraining is that of the networks, whose bodies are random without it.
	Pretraining Part = "pretraining"
	// Corruption is all swapping out of cells in labelled rows.
	Corruption Part = "corruption"
	// Gate is what makes the weights depend on a row's distance from the training rows.
	Gate Part = "gate"
)

// These were members in the first release. The ensemble is now always without them.
const (
	CorruptedForest Part = "corrupted-forest"
	MaskedBoost     Part = "masked-boost"
)

// Parts lists every Part that the ensemble has.
var Parts = []Part{Forest, Boost, Networks, Distance, Pretraining, Corruption, Gate}

// Options are the settings of the ensemble. Its one recipe needs none.
type Options struct {
	// Without lists the parts to leave out.
	Without []Part
}

func (o Options) has(p Part) bool { return !slices.Contains(o.Without, p) }

// Validate reports a part that is unknown, or that no member is left.
func (o Options) Validate() error {
	for _, p := range o.Without {
		if !slices.Contains(Parts, p) && p != CorruptedForest && p != MaskedBoost {
			return fmt.Errorf("the ensemble has no part %q", p)
		}
	}
	if !slices.ContainsFunc(member.Recipe, func(e member.Entry) bool { return o.has(Part(e.Part)) }) {
		return errors.New("the ensemble needs at least one member")
	}
	return nil
}
