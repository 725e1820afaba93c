// Package swapcon detects attacks in network flows, with models that hold up
// when traffic changes and when attacks are rare.
//
// [TrainFiles] and [Train] return a [Detector], which scores files, streams and
// tables, is evaluated against labels, and is kept with [Detector.Save] and [Load].
// Package source reads the inputs, and the packages under model hold the settings
// of each kind of model.
package swapcon

import (
	"slices"

	"github.com/swapcon/swapcon/drift"
	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/learn/attacktype"
	"github.com/swapcon/swapcon/internal/learn/calibrate"
	"github.com/swapcon/swapcon/internal/learn/verdict"
	"github.com/swapcon/swapcon/metrics"
	"github.com/swapcon/swapcon/model"
	"github.com/swapcon/swapcon/resample"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// A Detector is a trained model with all that it needs to judge a record: the
// features and their categories, the calibration and the threshold. It is
// immutable and safe for concurrent use.
type Detector struct {
	schema      table.Schema
	recoder     *table.Recoder
	model       model.Model
	calibration calibrate.Curve
	threshold   float64
	training    Training
	// types is nil unless the labels named two or more.
	types *attacktype.Model
	// memory is a sample of the labelled training rows.
	memory *table.Table
	// fresh holds the labels that it was adapted with, and is nil before the first.
	fresh *table.Table
	// byRule tells which of them rules gave.
	byRule []bool
	// judged has the flows that they were spread over.
	judged verdict.Judged
	// reference sums up the traffic that the threshold was set for; see newReference.
	reference *drift.Reference
	// pools says that scores take in earlier flows.
	pools bool
	// verdicts is nil unless WithVerdicts gave some.
	verdicts *verdict.Set
	lazy     *lazyExplainer
	known    *lazySupport
}

// Training records how a Detector came about. It is part of the model file, under
// its JSON names.
type Training struct {
	// Source says what the features mean, as [source.Summary.Kind] does. It is ""
	// for a Detector that was trained on a table in memory.
	Source string `json:"source"`
	// Labels is how labels were read, and is again unless the caller says otherwise.
	Labels source.Labelling `json:"labels"`
	// Positives, Negatives and Unlabelled count the rows, held-back ones included.
	Positives  int `json:"positives"`
	Negatives  int `json:"negatives"`
	Unlabelled int `json:"unlabelled"`
	// AttackTypes are those that the Detector names, the commonest first.
	AttackTypes []TypeCount `json:"attack_types,omitempty"`
	// Resample is how the classes were balanced.
	Resample resample.Method `json:"resample"`
	// Seed is the seed of every random choice.
	Seed uint64 `json:"seed"`
	// MaxFPR is the false-positive budget that the threshold keeps.
	MaxFPR float64 `json:"max_fpr"`
	// HeldBack measures the model on rows that it did not train on. Those rows
	// also set its threshold, so the false-positive rate is within MaxFPR by design.
	HeldBack metrics.Result `json:"held_back"`
	// FPRRange is the 95% interval of the false-positive rate on traffic like those
	// rows. It is zero where it is unknown, as in a model file of format 1.
	FPRRange metrics.Interval `json:"fpr_range,omitzero"`
	// Validation says how those rows were chosen, such as "5-fold cross-validation".
	Validation string `json:"validation"`
	// FreshLabels counts the labelled rows that [Detector.Adapt] has added and keeps.
	// Once there are any, HeldBack is measured on remembered training rows.
	FreshLabels int `json:"fresh_labels,omitempty"`
	// Renewed says that the threshold was last set on unlabelled traffic.
	Renewed bool `json:"renewed,omitempty"`
	// Notes are sentences on what limits the trust that the Detector deserves.
	Notes []string `json:"notes,omitempty"`
}

// uncalibrated returns a Detector that gives the model's own scores, and is good for nothing else.
func (d *Detector) uncalibrated() *Detector {
	return &Detector{
		schema: d.schema, recoder: d.recoder, model: d.model, calibration: calibrate.Identity(), training: d.training,
		memory: d.memory, fresh: d.fresh, judged: d.judged, known: d.known,
	}
}

// scoreOn is [Detector.ScoreFlows] for a valid table on the given number of cores, zero meaning all.
func (d *Detector) scoreOn(threads int, rows *table.Table) ([]float64, error) {
	recoded, _, err := d.recoder.Recode(rows)
	if err != nil {
		return nil, err
	}
	scores := model.ScoreAll(d.model, recoded, threads)
	parallel.Chunks(threads, len(scores), 1<<14, func(_, lo, hi int) { d.calibration.Apply(scores[lo:hi]) })
	return scores, nil
}

// Kind returns the kind of model, such as "swapcon".
func (d *Detector) Kind() string { return d.model.Kind() }

// Threshold returns the score above which a record is an alert.
func (d *Detector) Threshold() float64 { return d.threshold }

// Features returns the columns that the Detector needs, with the categories that
// it knows.
func (d *Detector) Features() table.Schema { return d.schema.Clone() }

// Training returns the record of how the Detector was trained.
func (d *Detector) Training() Training {
	t := d.training
	t.Notes, t.AttackTypes = slices.Clone(t.Notes), slices.Clone(t.AttackTypes)
	t.Labels.Positive, t.Labels.Benign = slices.Clone(t.Labels.Positive), slices.Clone(t.Labels.Benign)
	return t
}
