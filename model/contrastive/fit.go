package contrastive

import (
	"context"
	"errors"
	"fmt"

	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/learn/nn"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/table"
)

// The fewest steps in an epoch.
const (
	minPretrainSteps = 100
	minFinetuneSteps = 20
)

// The purposes for which random streams are drawn.
const (
	forSplit = iota
	forWeights
	forPretraining
	forFinetuning
)

// Fit is Pretrain followed by Finetune.
func (o Options) Fit(ctx context.Context, rows *table.Table, run model.Run) (model.Model, error) {
	if err := model.CheckClasses(rows); err != nil {
		return nil, err
	}
	trainer, err := o.Pretrained(ctx, rows, run)
	if err != nil {
		return nil, err
	}
	return trainer.Fit(ctx, rows, run)
}

// Pretrained implements [model.Pretrainer].
func (o Options) Pretrained(ctx context.Context, rows *table.Table, run model.Run) (model.Trainer, error) {
	body, err := o.Pretrain(ctx, rows, run)
	return pretrained{body, o}, err
}

type pretrained struct {
	body    *Body
	options Options
}

func (p pretrained) Fit(ctx context.Context, rows *table.Table, run model.Run) (model.Model, error) {
	return p.body.Finetune(ctx, rows, p.options, run)
}

// Pretrain fits the embedding to the rows, which need no labels, and trains the
// body on those that Finetune, given the same seed, does not learn from. If that
// leaves few, it trains on all. With NoPretraining, the weights stay random.
func (o Options) Pretrain(ctx context.Context, rows *table.Table, run model.Run) (*Body, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	if rows.Len() == 0 {
		return nil, errors.New("there are no rows to train on")
	}
	o = o.WithDefaults()
	encoder := nn.Encoding{Embedding: string(o.Embedding), Binning: string(o.Binning), Bins: o.Bins}.Fit(rows, run.Threads)
	network, err := nn.New(encoder, o.Width, o.PretrainedLayers, random.Key(run.Seed, forWeights))
	if err != nil {
		return nil, err
	}
	if !o.NoPretraining {
		t := o.training(rows, split(rows, o.FinetuneShare, run.Seed).pretraining, run, forPretraining, minPretrainSteps)
		t.Epochs, t.Rate, t.Augment = o.PretrainEpochs, o.LearningRate, o.augment(encoder)
		if o.Views&Conversation != 0 {
			t.Partner = nn.SameConversation(rows, t.Rows)
		}
		if err := network.Pretrain(ctx, t, o.Temperature); err != nil {
			return nil, err
		}
	}
	return &Body{network, o.NoPretraining}, nil
}

// Finetune returns the model that results from putting classifying layers on a
// copy of the body. The rows must have the schema that the body was made with.
//
// Of o, it reads ClassifyingLayers, FixedLayers, BatchSize, Patience, WeightDecay and the
// Finetune settings. The rest were settled by Pretrain.
func (b *Body) Finetune(ctx context.Context, rows *table.Table, o Options, run model.Run) (model.Model, error) {
	o.PretrainedLayers = b.Layers()
	if err := o.Validate(); err != nil {
		return nil, err
	}
	if err := b.network.Check(rows.Schema); err != nil {
		return nil, err
	}
	o = o.WithDefaults()
	parts := split(rows, o.FinetuneShare, run.Seed)
	if !parts.bothClasses {
		return nil, model.ErrOneClass
	}
	network := b.network.Extend(o.ClassifyingLayers-1, random.Key(run.Seed, forWeights))
	t := o.training(rows, parts.finetuning, run, forFinetuning, minFinetuneSteps)
	t.Epochs, t.Rate = o.FinetuneEpochs, o.FinetuneRate

	trained, fixed := o.PretrainedLayers, *o.FixedLayers
	if b.random {
		trained = 0
	}
	if upTo := min(fixed, len(network.Blocks)); trained < upTo {
		if err := network.Measure(ctx, t, trained, upTo); err != nil {
			return nil, err
		}
	}
	if t.Decay = *o.WeightDecay; *o.FinetuneCorruption > 0 {
		t.Augment = nn.Corrupt(*o.FinetuneCorruption)
	}
	if fixed <= len(network.Blocks) {
		if err := network.Finetune(ctx, t, fixed, nn.Stopping{Rows: parts.validation, Patience: o.Patience}); err != nil {
			return nil, err
		}
	}
	m, err := finish(network, rows.Schema)
	if err != nil {
		return nil, diverged(err)
	}
	return m, ctx.Err()
}

func diverged(err error) error {
	return fmt.Errorf("training diverged: %w\nhint: lower the learning rates", err)
}

func (o Options) augment(encoder *nn.Encoder) nn.Augment {
	switch o.Views &^ Conversation {
	case Swap:
		return encoder.Swap
	case Swap | Corrupt:
		return encoder.Swapped(nn.Corrupt(o.Corruption))
	}
	return nn.Corrupt(o.Corruption)
}

func (o Options) training(t *table.Table, rows []int, run model.Run, purpose uint64, minSteps int) nn.Training {
	run.Seed = random.Key(run.Seed, purpose)
	steps := max(minSteps, (len(rows)+o.BatchSize-1)/o.BatchSize)
	return nn.Training{Run: run, Table: t, Rows: rows, Batch: o.BatchSize, Steps: steps}
}
