package refit

import (
	"math"
	"slices"

	"github.com/swapcon/swapcon/internal/learn/calibrate"
	"github.com/swapcon/swapcon/internal/learn/evidence"
	"github.com/swapcon/swapcon/metrics"
	"github.com/swapcon/swapcon/table"
)

// FewBenign is the fewest fresh benign labels that give a usable estimate of the false-positive rate.
const FewBenign = 20

// cut returns the raw score above which the held benign rows stay within the budget.
func (h Held) cut(budget float64) float64 {
	return metrics.Threshold(h.Rows.Labels, h.Scores, h.Rows.Weights, budget)
}

// inverseWeighted returns the rows with inverse-probability weights of mean 1, so that they represent
// the flows without a verdict: a row selected with probability p stands for 1/p − 1 others.
// With few rows such weights have too much variance, so their square root is taken.
func (h Held) inverseWeighted() *table.Table {
	rows := h.Rows.Reweighted(1)
	for i, draw := range h.Draws {
		rows.Weights[i] *= float32(math.Sqrt(max(float64(draw.Flows)*(1/float64(draw.Chance)-1), 1)))
	}
	return rows.Reweighted(float64(rows.Len()))
}

// trusted returns the fresh rows that set calibration and threshold: those that people
// labelled, if they are enough. A broad rule labels unknown attacks benign, which would
// raise the threshold above them.
func (f *Fitting) trusted() Held {
	rows, given := []int{}, Held{}
	for i, byRule := range f.byRule {
		if !byRule {
			rows, given.Scores, given.Draws = append(rows, i), append(given.Scores, f.Fresh.Scores[i]), append(given.Draws, f.Fresh.Draws[i])
		}
	}
	if given.Rows = f.Fresh.Rows.Take(rows); given.Rows.Count()[table.Benign] < FewBenign && given.Rows.Count()[table.Attack] < halfShareRows {
		return f.Fresh
	}
	return given
}

// Anchor returns a calibration under which a given threshold has the budgeted false-positive rate on the old rows.
func (f *Fitting) Anchor(threshold, budget float64) calibrate.Curve {
	return f.calibration(float64(f.Old.Rows.Len())).Through(f.Old.cut(budget), threshold)
}

// Calibration returns the calibration for current traffic. Rows are selected by their features
// and never by their labels, so P(attack | score) is unbiased although P(attack) is not. The old
// rows act as a weak prior, which determines the curve when the fresh labels are of one class.
func (f *Fitting) Calibration() calibrate.Curve {
	const oldRows = 4
	return f.calibration(oldRows)
}

func (f *Fitting) calibration(oldWeight float64) calibrate.Curve {
	trusted := f.trusted()
	old, fresh := f.Old.Rows.Reweighted(oldWeight), trusted.inverseWeighted()
	labels := slices.Concat(old.Labels, fresh.Labels)
	rows := &table.Table{Columns: [][]float32{make([]float32, len(labels))}, Labels: labels, Weights: slices.Concat(old.Weights, fresh.Weights)}
	return calibrate.Fit(rows, slices.Concat(f.Old.Scores, trusted.Scores))
}

// Cut returns the raw score above which the benign part of the traffic stays within the budget.
//
// A record without a verdict counts as benign by its calibrated probability. Where most records
// are attacks, their small probabilities add up to more than the benign records and would put the
// cut above every alert. So the fresh labels set an upper bound.
//
// Without a curve every record counts as benign, and attacks would use up the budget. The upper
// bound is then the cut of the old rows.
func (f *Fitting) Cut(traffic *table.Table, raw []float64, curve *calibrate.Curve, budget float64) float64 {
	raw, labels := f.outOfFold(traffic, raw)
	ceiling := f.Old.cut(budget)
	if curve != nil {
		ceiling = f.ceiling(budget)
	}
	return min(metrics.Threshold(make([]table.Label, len(raw)), raw, f.benign(traffic, labels, raw, curve), budget), ceiling)
}

// benign returns the weight with which each record counts as benign. A curve fitted to few labels
// is often overconfident, so its probability of attack is capped at the raw score.
func (f *Fitting) benign(traffic *table.Table, labels []table.Label, raw []float64, curve *calibrate.Curve) []float32 {
	benign := traffic.Reweighted(1).Weights
	if curve == nil {
		return benign
	}
	for i, p := range curve.Of(raw) {
		switch labels[i] {
		case table.Unlabelled:
			benign[i] *= float32(1 - min(p, raw[i]))
		case table.Attack:
			benign[i] = 0
		case table.Benign:
		}
	}
	return benign
}

// Range returns a 95% interval for the false-positive rate on the traffic above a raw score.
// The benign share of the alerts without a verdict is estimated from the fresh rows that alert out of fold.
func (f *Fitting) Range(traffic *table.Table, raw []float64, curve calibrate.Curve, cut float64) metrics.Interval {
	raw, labels := f.outOfFold(traffic, raw)
	total := traffic.TotalWeight()
	var falsePositives, unjudgedAlerts, trueNegatives float64
	for i, weight := range f.benign(traffic, labels, raw, &curve) {
		switch {
		case raw[i] <= cut:
			trueNegatives += float64(weight) * total
		case labels[i] == table.Benign:
			falsePositives += float64(traffic.Weight(i))
		case labels[i] == table.Unlabelled:
			unjudgedAlerts += float64(traffic.Weight(i))
		}
	}
	fresh, share := f.trusted(), metrics.Interval{High: 1}
	var benign []float64
	var weights []float32
	for i, weight := range fresh.inverseWeighted().Weights {
		if fresh.Scores[i] > cut {
			benign, weights = append(benign, float64(table.Attack-fresh.Rows.Labels[i])), append(weights, weight)
		}
	}
	if benign != nil {
		share = metrics.FPRRange(make([]table.Label, len(benign)), benign, weights, 0.5)
	}
	rate := func(share metrics.Rate) metrics.Rate {
		wrong := falsePositives + unjudgedAlerts*float64(share)
		return metrics.Rate(wrong / max(wrong+trueNegatives, math.SmallestNonzeroFloat64))
	}
	return metrics.Interval{Low: rate(share.Low), High: rate(share.High)}
}

// outOfFold returns the scores that decide the alerts, and the verdicts. The model is overconfident
// on the fresh rows, and later traffic brings new conversations. So for each fresh row, one record
// with its features gets its out-of-fold score and counts as having no verdict.
func (f *Fitting) outOfFold(traffic *table.Table, raw []float64) ([]float64, []table.Label) {
	held := map[uint64][]float64{}
	for i, fingerprint := range f.Fresh.Rows.Fingerprints() {
		held[fingerprint] = append(held[fingerprint], f.Fresh.Scores[i])
	}
	raw, labels := evidence.Peaks(traffic, raw), make([]table.Label, len(raw))
	for i, fingerprint := range traffic.Fingerprints() {
		if labels[i] = traffic.Label(i); len(held[fingerprint]) > 0 {
			raw[i], labels[i], held[fingerprint] = held[fingerprint][0], table.Unlabelled, held[fingerprint][1:]
		}
	}
	return raw, labels
}

// ceiling returns the upper bound that the labels put on the cut. It is the cut of the fresh benign
// rows, plus a margin that shrinks with their number and costs at most 5% of the fresh attacks.
func (f *Fitting) ceiling(budget float64) float64 {
	// The final model scores an attack a little differently from that of its fold.
	const clearance = 0.005
	fresh, old, cut, ceiling := f.trusted(), f.Old.cut(budget), 0.0, 1.0
	if n := float64(fresh.Rows.Count()[table.Benign]); n > 0 {
		// One more benign row is as likely as any of the n to be the highest.
		cut = fresh.cut(max(budget-1/n, 0))
		factor := math.Sqrt(1 + 2/(budget*n)) // on the odds
		ceiling = cut * factor / (cut*factor + 1 - cut)
	}
	var above []float64
	attacks := fresh.Rows.Rows(table.Attack)
	for _, i := range attacks {
		if score := fresh.Scores[i]; score > max(cut, old) {
			above = append(above, score)
		}
	}
	if slices.Sort(above); len(above) > 0 {
		ceiling = min(ceiling, max(cut, above[min(len(attacks)/20, len(above)-1)]-clearance))
	}
	return max(ceiling, old)
}
