package nn

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/table"
)

// Training holds what both stages need to know. No field has a default.
type Training struct {
	// Run gives the seed, the threads and where progress goes.
	Run model.Run
	// Table holds the data, of which the stage learns from Rows: at least one.
	Table *table.Table
	Rows  []int
	// Augment makes each row's partner in pretraining. In fine-tuning it may be
	// nil; if not, the network learns from the views in place of the rows.
	Augment Augment
	// Partner, if set, chooses the row that a view is made from in pretraining.
	Partner Partner
	// An epoch has Steps steps, each of Batch rows or as many as there are.
	Epochs, Steps, Batch int
	// Rate is Adam's learning rate.
	Rate float64
	// Anneal lowers the rate in even steps, to zero at the end.
	Anneal bool
	// Decay is the L2 penalty on the output layer's weights in fine-tuning.
	Decay float64
}

func (t *Training) newAdam() *adam {
	a := &adam{rate: t.Rate}
	if t.Anneal {
		a.decay = 1 / float64(t.Epochs*t.Steps)
	}
	return a
}

// A sampler cuts batches from a shuffled order, which it owns, and reshuffles when too few
// rows are left for another.
type sampler struct {
	rng         *rand.Rand
	order, left []int
	batch       []int
}

func newSampler(order []int, size int, seed uint64) *sampler {
	return &sampler{rng: random.New(seed, forBatches), order: order, batch: order[:min(size, len(order))]}
}

func (s *sampler) next() {
	size := len(s.batch)
	if len(s.left) < size {
		random.Shuffle(s.rng, s.order)
		s.left = s.order
	}
	s.batch, s.left = s.left[:size], s.left[size:]
}

// Pretrain trains all blocks, and LE's maps, to give a row and its view similar
// outputs, at the given temperature. It uses no labels.
func (n *Network) Pretrain(ctx context.Context, t Training, temperature float64) error {
	team := parallel.NewTeam(t.Run.Threads)
	defer team.Close()
	p := newPretrainer(&stage{n, team, t.newAdam()}, t, temperature)
	for total := t.Epochs * t.Steps; p.steps < total; {
		if err := ctx.Err(); err != nil {
			return err
		}
		p.step()
		t.Run.Report("pretraining", p.steps, total)
	}
	return nil
}

type pretrainer struct {
	*stage
	Training
	sampler *sampler
	cells   Cells // the batch, and then its views
	sources Cells // what the views are made from: the batch, or its partners
	stack   *stack
	loss    *contrastiveLoss
	steps   int

	encode, augment loop
}

func newPretrainer(s *stage, t Training, temperature float64) *pretrainer {
	p := &pretrainer{stage: s, Training: t, sampler: newSampler(slices.Clone(t.Rows), t.Batch, t.Run.Seed)}
	size := len(p.sampler.batch)
	p.cells = newCells(2*size, len(t.Table.Columns))
	p.stack = newStack(s, 0, len(s.net.Blocks), p.cells, kernel.Matrix{}, true)
	p.loss = newContrastiveLoss(s.team, p.stack, temperature)
	p.sources = p.cells.slice(0, size)
	if t.Partner != nil {
		p.sources = newCells(size, p.cells.Slots)
	}
	p.encode = loop{s.team, chunks(size), func(_, i int) {
		lo, hi := chunkRange(i, size)
		s.net.Encoder.encodeRows(p.cells.slice(lo, hi), t.Table, p.sampler.batch[lo:hi])
		if t.Partner != nil {
			p.encodePartners(lo, hi)
		}
	}}
	p.augment = loop{s.team, chunks(size), func(_, i int) {
		t.views(p.cells.slice(size, 2*size), p.sources, i, p.steps)
	}}
	return p
}

func (p *pretrainer) encodePartners(lo, hi int) {
	var rows [chunk]int
	key := random.Key(p.Run.Seed, forPartners, uint64(p.steps))
	for k, row := range p.sampler.batch[lo:hi] {
		rows[k] = p.Partner(row, random.Key(key+uint64(lo+k)))
	}
	p.net.Encoder.encodeRows(p.sources.slice(lo, hi), p.Table, rows[:hi-lo])
}

// views writes the views of one chunk of a batch.
func (t *Training) views(dst, batch Cells, chunk, step int) {
	lo, hi := chunkRange(chunk, batch.Len())
	key := random.Key(t.Run.Seed, forViews, uint64(step))
	for row := lo; row < hi; row++ {
		t.Augment(dst.Row(row), batch, row, random.Key(key+uint64(row)))
	}
}

func (p *pretrainer) step() {
	p.steps++
	p.sampler.next()
	p.encode.run()
	p.augment.run()
	p.stack.forward()
	p.loss.differentiate(p.cells)
	p.optimiser.advance()
	p.stack.backward()
}
