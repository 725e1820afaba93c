// Package nn holds the parts of the neural detectors: the encoding of rows, the
// layers, both losses, the optimiser, and the two stages of training.
//
// A Network is plain data. Pretrain and Finetune change it in place, and Freeze
// turns it into the form that scores. Work is cut into chunks of a fixed size and
// summed in a fixed order, so the number of threads never changes a result.
package nn

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/base/wire"
	"github.com/swapcon/swapcon/table"
)

type floats = wire.Packed[float32]

// chunk is the number of rows in a piece of work. Their activations stay in the
// nearest caches from one pass to the next.
const chunk = 64

func chunks(rows int) int { return (rows + chunk - 1) / chunk }

func chunkRange(i, rows int) (lo, hi int) { return i * chunk, min((i+1)*chunk, rows) }

// The purposes for which random streams are drawn.
const (
	forWeights = iota
	forMaps
	forOutput
	forBatches
	forViews
	forPartners
)

// A Network is an encoder, one or more blocks and a linear output. Its fields
// are the stored format.
type Network struct {
	Encoder *Encoder
	Width   int
	// Maps holds LE's slope and intercept for each feature, Bins values each.
	Maps   floats
	Blocks []Block
	// Output holds the weights of the last layer, and then its bias.
	Output floats
}

// A Block is a linear map, batch norm and an activation: tanh in the first block
// and ReLU after it. The map needs no bias, which batch norm would remove.
type Block struct {
	// Weights has a row of Width values for each input.
	Weights        floats
	Gain, Bias     floats
	Mean, Variance floats
}

func activation(block int) kernel.Activation {
	if block == 0 {
		return kernel.Tanh
	}
	return kernel.ReLU
}

// New returns a network with random weights, or an error if it would be too
// large to train.
func New(encoder *Encoder, width, blocks int, seed uint64) (*Network, error) {
	const maxTable = 1 << 27
	slots := len(encoder.Features)
	size := float64(slots) * float64(encoder.totalRows()) * float64(width)
	if encoder.Embedding == LE {
		size += 2 * float64(slots*slots) * float64(width+encoder.Bins)
	}
	if size > maxTable {
		return nil, fmt.Errorf("%d features are too many for the %s embedding with %d bins and width %d\n"+
			"hint: use fewer features, fewer bins or a smaller width", slots, encoder.Embedding, encoder.Bins, width)
	}
	n := &Network{Encoder: encoder, Width: width}
	if encoder.Embedding == LE {
		n.Maps = uniform(random.New(seed, forMaps), 2*slots*encoder.Bins, 1)
	}
	return n.Extend(blocks, seed), nil
}

// Extend returns a copy of n with so many more blocks and a new output layer.
func (n *Network) Extend(blocks int, seed uint64) *Network {
	extended := n.clone()
	for range blocks {
		extended.addBlock(random.New(seed, forWeights, uint64(len(extended.Blocks))))
	}
	extended.Output = uniform(random.New(seed, forOutput), n.Width+1, n.Width)
	return extended
}

func (n *Network) addBlock(rng *rand.Rand) {
	inputs := n.inputs(len(n.Blocks))
	b := Block{
		Weights: uniform(rng, inputs*n.Width, inputs),
		Gain:    filled(n.Width, 1), Bias: filled(n.Width, 0),
		Mean: filled(n.Width, 0), Variance: filled(n.Width, 1),
	}
	n.Blocks = append(n.Blocks, b)
	if len(n.Blocks) == 1 {
		// Where training sees no missing value, one should add nothing later.
		for slot := range n.Encoder.Features {
			clear(n.slotWeights(slot).Row(n.Encoder.Bins))
		}
	}
}

func (n *Network) inputs(block int) int {
	if block == 0 {
		return len(n.Encoder.Features) * n.Encoder.inputs()
	}
	return n.Width
}

func (n *Network) slotWeights(slot int) kernel.Matrix {
	rows := n.Encoder.inputs()
	return kernel.Dense(n.Blocks[0].Weights, n.Width).Slice(slot*rows, (slot+1)*rows)
}

func (n *Network) clone() *Network {
	c := &Network{Encoder: n.Encoder, Width: n.Width, Maps: slices.Clone(n.Maps), Output: slices.Clone(n.Output)}
	for _, b := range n.Blocks {
		c.Blocks = append(c.Blocks, Block{
			slices.Clone(b.Weights), slices.Clone(b.Gain), slices.Clone(b.Bias), slices.Clone(b.Mean), slices.Clone(b.Variance),
		})
	}
	return c
}

// uniform draws n weights between ±1/√inputs.
func uniform(rng *rand.Rand, n, inputs int) []float32 {
	bound := float32(1 / math.Sqrt(float64(inputs)))
	weights := make([]float32, n)
	for i := range weights {
		weights[i] = bound * (2*rng.Float32() - 1)
	}
	return weights
}

func filled(n int, value float32) []float32 { return slices.Repeat([]float32{value}, n) }

// Check reports whether n, which may come from any bytes, is a whole network for
// the schema. One that passes is safe to freeze and to score with.
func (n *Network) Check(schema table.Schema) error {
	const maxWidth, maxBlocks = 1 << 12, 1 << 8
	if n.Encoder == nil || n.Width < 1 || n.Width > maxWidth || len(n.Blocks) < 1 || len(n.Blocks) > maxBlocks {
		return errors.New("the network's size is out of range")
	}
	if err := n.Encoder.check(schema); err != nil {
		return err
	}
	maps := 0
	if n.Encoder.Embedding == LE {
		maps = 2 * len(schema) * n.Encoder.Bins
	}
	whole := finite(maps, n.Maps) && finite(n.Width+1, n.Output)
	for i, b := range n.Blocks {
		whole = whole && len(b.Weights)/n.Width == n.inputs(i) && finite(n.inputs(i)*n.Width, b.Weights) &&
			finite(n.Width, b.Gain, b.Bias, b.Mean, b.Variance) && slices.Min(b.Variance) >= 0
	}
	if !whole {
		return errors.New("the network has missing or impossible weights")
	}
	return nil
}

func (e *Encoder) check(schema table.Schema) error {
	const maxBins = 1 << 12
	if !slices.Contains([]string{PLE, EB, LE}, e.Embedding) ||
		!slices.Contains([]string{LogBins, EqualBins, QuantileBins}, e.Binning) || e.Bins < 2 || e.Bins > maxBins {
		return errors.New("the network has an unknown encoding")
	}
	if len(e.Features) != len(schema) || len(schema) == 0 {
		return fmt.Errorf("the network has %d features, not %d", len(e.Features), len(schema))
	}
	for j, f := range e.Features {
		if !f.fits(schema[j], e.Bins) {
			return fmt.Errorf("the network's encoding does not fit feature %q", schema[j].Name)
		}
	}
	return nil
}

func (f *Feature) fits(field table.Field, bins int) bool {
	if field.Type == table.Category {
		return f.Category && len(f.Places) == len(field.Levels) &&
			!slices.ContainsFunc(f.Places, func(place uint16) bool { return int(place) > bins })
	}
	return !f.Category && f.Origin*0 == 0 && f.Scale*0 == 0 &&
		len(f.Edges) <= bins && finite(len(f.Edges), f.Edges) && slices.IsSorted(f.Edges)
}

// finite reports whether each vector holds exactly n finite numbers.
func finite(n int, vectors ...floats) bool {
	for _, v := range vectors {
		if len(v) != n || slices.ContainsFunc(v, func(x float32) bool { return x*0 != 0 }) {
			return false
		}
	}
	return true
}
