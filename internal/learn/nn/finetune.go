package nn

import (
	"context"
	"math"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/metrics"
	"github.com/swapcon/swapcon/table"
)

// Stopping says when fine-tuning ends early. Its zero value means never.
type Stopping struct {
	// Rows are labelled rows of both classes that are not learnt from.
	Rows []int
	// Patience is how many epochs may pass without a better AUC on Rows.
	Patience int
}

// Measure sets the batch-norm statistics of blocks from up to to, which have not
// been trained, from a few batches of the rows. It changes no weight.
func (n *Network) Measure(ctx context.Context, t Training, from, to int) error {
	const batches = 10 // Up to here, the statistics are plain means.
	team := parallel.NewTeam(t.Run.Threads)
	defer team.Close()
	s := &stage{net: n, team: team}
	d := newLoader(newFixedPart(s, t.Table, from), t)
	k := newStack(s, from, to, d.cells, d.input, false)
	for i := 0; i < batches && ctx.Err() == nil; i++ {
		d.next()
		k.forward()
	}
	return ctx.Err()
}

// Finetune trains the output layer, and the blocks after the fixed ones, to
// tell attacks from benign rows. The rows must have both classes, positive
// weights and no unlabelled ones. The network ends as it was after its best epoch.
func (n *Network) Finetune(ctx context.Context, t Training, fixed int, stop Stopping) error {
	team := parallel.NewTeam(t.Run.Threads)
	defer team.Close()
	f := newFinetuner(ctx, &stage{n, team, t.newAdam()}, t, fixed)
	validation := newValidator(ctx, f.loader.fixedPart, stop.Rows)
	best, bestAUC, stale, total := n, math.Inf(-1), 0, t.Epochs*t.Steps
	for range t.Epochs {
		for range t.Steps {
			if err := ctx.Err(); err != nil {
				return err
			}
			f.step()
			t.Run.Report("fine-tuning", f.loader.steps, total)
		}
		if len(stop.Rows) == 0 {
			continue
		}
		auc := validation.auc()
		if stale++; auc > bestAUC {
			stale = 0
		}
		// Of two epochs that rank equally well, the later has the more confident scores.
		if auc >= bestAUC {
			best, bestAUC = n.clone(), auc
		}
		if stale >= stop.Patience {
			t.Run.Report("fine-tuning", total, total)
			break
		}
	}
	*n = *best
	return nil
}

type finetuner struct {
	*stage
	loader *loader
	stack  *stack
	loss   *classifier
}

func newFinetuner(ctx context.Context, s *stage, t Training, fixed int) *finetuner {
	d := newLoader(newFixedPart(s, t.Table, fixed), t)
	if t.Augment == nil {
		d.cached = d.precompute(ctx, t.Rows)
	}
	k := newStack(s, fixed, len(s.net.Blocks), d.cells, d.input, false)
	return &finetuner{s, d, k, newClassifier(s, k, d)}
}

func (f *finetuner) step() {
	f.loader.next()
	f.stack.forward()
	f.optimiser.advance()
	f.loss.learn()
	f.stack.backward()
}

// A validator measures a network in training on held-back rows.
type validator struct {
	*fixedPart
	rows    []int
	cached  kernel.Matrix
	labels  []table.Label
	weights []float32
	scores  []float64
}

func newValidator(ctx context.Context, f *fixedPart, rows []int) *validator {
	v := &validator{fixedPart: f, rows: rows, cached: f.precompute(ctx, rows), scores: make([]float64, len(rows))}
	v.labels, v.weights = balance(f.table, rows)
	return v
}

func (v *validator) auc() float64 {
	from := 0
	if v.cached.Rows > 0 {
		from = v.blocks
	}
	now := v.net.freeze(from, len(v.net.Blocks))
	v.team.For(chunks(len(v.rows)), func(worker, i int) {
		s := v.scratch[worker]
		if lo, hi := chunkRange(i, len(v.rows)); from > 0 {
			now.classify(s, now.resume(s, v.cached.Slice(lo, hi), from), v.scores[lo:hi])
		} else {
			now.classify(s, now.embed(s, v.encode(worker, v.rows[lo:hi])), v.scores[lo:hi])
		}
	})
	return metrics.ROCAUC(v.labels, v.scores, v.weights)
}
