// Package model defines what every kind of detector model has in common. The
// kinds themselves are in the packages below it.
//
// Models see tables and nothing else: files, thresholds and calibration belong
// to package swapcon.
package model

import (
	"context"
	"errors"

	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/learn/repeats"
	"github.com/swapcon/swapcon/table"
)

// A Model is the immutable result of training, safe for concurrent use.
type Model interface {
	// Kind is the name under which the model is stored, such as "swapcon".
	Kind() string
	// Score writes, for each row, a number from 0 to 1 that grows with the
	// chance of an attack. The rows have the schema that the model was fitted
	// on; any cell may be missing and any category table.Unseen. A row's score
	// depends on no other row. Score uses one core.
	Score(rows *table.Table, scores []float64)
	// MarshalBinary returns what the Load function of the model's package reads.
	MarshalBinary() ([]byte, error)
}

// A Trainer fits one kind of model. The Options type of each kind is one.
type Trainer interface {
	// Fit learns from rows, which it leaves unchanged and which may include
	// unlabelled ones. The same rows and seed give the same model whatever the
	// number of threads.
	Fit(ctx context.Context, rows *table.Table, run Run) (Model, error)
}

// An OutOfBagTrainer can score its own training rows as if it had not seen them,
// so that none need be held back.
type OutOfBagTrainer interface {
	Trainer
	// FitOutOfBag returns the model that Fit would, and for each labelled row
	// the score of those parts of it that did not train on that row. The score is
	// NaN for an unlabelled row, and where there is no such part.
	FitOutOfBag(ctx context.Context, rows *table.Table, run Run) (Model, []float64, error)
}

// A FoldTrainer cross-validates itself, for less than a whole fit a fold.
type FoldTrainer interface {
	Trainer
	// FitFolds returns the model that Fit would, and for each row of a fold the score of
	// a model that saw none of that fold's labels. Other rows get NaN. The folds
	// are disjoint, and the rows outside each have both classes.
	FitFolds(ctx context.Context, rows *table.Table, folds [][]int, run Run) (Model, []float64, error)
}

// A Pretrainer begins with work that reads no label, which the folds of a cross-validation can share.
type Pretrainer interface {
	Trainer
	// Pretrained does that work. What it returns fits the model that Fit would on all the rows.
	Pretrained(ctx context.Context, rows *table.Table, run Run) (Trainer, error)
}

// A OneClassTrainer learns from benign rows alone, and fits a [OneClassModel].
type OneClassTrainer interface {
	Trainer
	// OneClass does nothing but mark the type.
	OneClass()
}

// A OneClassModel scores the distance from benign traffic. That is no probability,
// so it is not calibrated.
type OneClassModel interface {
	Model
	// Trainer returns what fits such a model again.
	Trainer() OneClassTrainer
}

// A VaryingScale model ranks rows much as another fit on similar rows does, but on a scale
// of its own, as a briefly trained network does. It must score the rows that it trained on
// much as it scores new ones, since cross-validation compares scales through them.
type VaryingScale interface {
	Model
	// VaryingScale does nothing but mark the type.
	VaryingScale()
}

// Run holds the settings that all training shares. Its zero value works.
type Run struct {
	// Seed determines every random choice.
	Seed uint64
	// Threads is the number of cores to use. Zero means all.
	Threads int
	// Progress, if set, is told how far each stage of long work has come. It is
	// called often, and from one goroutine at a time.
	Progress func(stage string, done, total int)
}

// Report passes progress on, if anyone listens.
func (r Run) Report(stage string, done, total int) {
	if r.Progress != nil {
		r.Progress(stage, done, total)
	}
}

// ErrOneClass is returned by a Trainer that needs both benign rows and attacks.
var ErrOneClass = errors.New("training needs both benign rows and attacks")

// CheckClasses returns ErrOneClass unless rows has both classes.
func CheckClasses(rows *table.Table) error {
	if n := rows.Count(); n[table.Benign] == 0 || n[table.Attack] == 0 {
		return ErrOneClass
	}
	return nil
}

// ScoreAll scores a table on the given number of cores, zero meaning all.
func ScoreAll(m Model, rows *table.Table, threads int) []float64 {
	const chunk = 2048
	scores := make([]float64, rows.Len())
	parallel.Chunks(threads, rows.Len(), chunk, func(_, lo, hi int) {
		distinct, places := repeats.Without(rows.Slice(lo, hi))
		own := scores[lo : lo+distinct.Len()]
		m.Score(distinct, own)
		copy(scores[lo:hi], repeats.Expand(own, places))
	})
	return scores
}
