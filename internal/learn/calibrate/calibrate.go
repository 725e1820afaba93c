// Package calibrate maps a model's raw scores to probabilities, by Platt's
// method on their log-odds. The map always rises, so it changes no ranking.
package calibrate

import (
	"math"

	"github.com/swapcon/swapcon/table"
)

// A Curve is p ↦ σ(Slope · log((p + Margin) / (1 − p + Margin)) + Offset).
type Curve struct {
	Slope, Offset float64
	// Margin keeps the log-odds of 0 and 1 finite.
	Margin float64
}

const (
	minMargin = 1e-15
	// The slope is bounded so that scores neither collapse into one value, when
	// the model knows nothing, nor into 0 and 1, when it separates the rows.
	minSlope, maxSlope = 0.05, 8
)

// Identity returns the curve that leaves scores as they are, within rounding.
func Identity() Curve { return Curve{Slope: 1, Margin: minMargin} }

// Valid reports whether c is a curve that Fit could have returned.
func (c Curve) Valid() bool {
	return c.Slope > 0 && c.Slope <= maxSlope && math.Abs(c.Offset) < math.MaxFloat32 && c.Margin > 0 && c.Margin <= 1
}

// Apply replaces each raw score by its probability.
func (c Curve) Apply(scores []float64) {
	for i, p := range scores {
		scores[i] = Sigmoid(c.Slope*c.logOdds(p) + c.Offset)
	}
}

// Of returns the probabilities of raw scores, which it leaves as they are.
func (c Curve) Of(raw []float64) []float64 {
	scores := append([]float64(nil), raw...)
	c.Apply(scores)
	return scores
}

// Through returns the curve, shifted so that a raw score gets just under the probability p.
func (c Curve) Through(raw, p float64) Curve {
	const under = 1e-6
	c.Offset = Identity().logOdds(p) - c.Slope*c.logOdds(raw) - under
	return c
}

func (c Curve) logOdds(p float64) float64 { return LogOdds(p, c.Margin) }

// LogOdds returns log(p / (1 − p)), with a margin that keeps it finite at 0 and 1.
func LogOdds(p, margin float64) float64 { return math.Log((p + margin) / (1 - p + margin)) }

// Sigmoid turns log odds into a probability.
func Sigmoid(z float64) float64 { return 1 / (1 + math.Exp(-z)) }

// Fit returns the curve under which the labels of rows, which the model must not
// have trained on, are most likely.
func Fit(rows *table.Table, scores []float64) Curve {
	c := Curve{Slope: 1, Margin: margin(scores)}
	// Platt's targets are 0 and 1, smoothed by the class counts.
	counts := rows.Count()
	targets := [2]float64{1 / float64(counts[table.Benign]+2), 1 - 1/float64(counts[table.Attack]+2)}
	var points []point
	for _, i := range rows.Rows(table.Benign, table.Attack) {
		points = append(points, point{c.logOdds(scores[i]), targets[rows.Labels[i]], float64(rows.Weight(i))})
	}
	// Newton's method, each step halved until it lowers the loss.
	current := measure(points, c)
	for range 50 {
		slope, offset := current.step(c)
		next, improved := c, false
		for size := 1.0; size > 1e-6 && !improved; size /= 2 {
			next.Slope, next.Offset = min(max(c.Slope+size*slope, minSlope), maxSlope), c.Offset+size*offset
			if trial := measure(points, next); trial.loss < current.loss {
				improved = true
				c, current = next, trial
			}
		}
		if !improved || math.Abs(slope)+math.Abs(offset) < 1e-4 {
			break
		}
	}
	return c
}

// margin suits models that vote, whose scores are often exactly 0 or 1: it puts
// those half a step beyond the nearest other score, and not far out on their own.
func margin(scores []float64) float64 {
	nearest, votes := 0.5, false
	for _, p := range scores {
		if distance := min(p, 1-p); distance > 0 {
			nearest = min(nearest, distance)
		} else {
			votes = true
		}
	}
	if !votes {
		return minMargin
	}
	return max(nearest/2, minMargin)
}

type point struct{ logOdds, target, weight float64 }

// likelihood is the cross-entropy of a curve, with its first (g) and second (h)
// derivatives by slope (s) and offset (o).
type likelihood struct{ loss, gSlope, gOffset, hss, hso, hoo float64 }

func measure(points []point, c Curve) (l likelihood) {
	for _, pt := range points {
		z := c.Slope*pt.logOdds + c.Offset
		p := Sigmoid(z)
		l.loss += pt.weight * (max(z, 0) - math.Log(max(p, 1-p)) - pt.target*z)
		g, h := pt.weight*(p-pt.target), pt.weight*p*(1-p)
		l.gSlope, l.gOffset = l.gSlope+g*pt.logOdds, l.gOffset+g
		l.hss, l.hso, l.hoo = l.hss+h*pt.logOdds*pt.logOdds, l.hso+h*pt.logOdds, l.hoo+h
	}
	return l
}

// step returns Newton's step: for the offset alone if the slope is at a bound and
// would pass it.
func (l likelihood) step(c Curve) (slope, offset float64) {
	const ridge = 1e-6
	hss, hoo := l.hss*(1+ridge)+ridge, l.hoo*(1+ridge)+ridge
	det := hss*hoo - l.hso*l.hso
	slope, offset = (l.hso*l.gOffset-hoo*l.gSlope)/det, (l.hso*l.gSlope-hss*l.gOffset)/det
	if c.Slope == minSlope && slope < 0 || c.Slope == maxSlope && slope > 0 {
		return 0, -l.gOffset / hoo
	}
	return slope, offset
}
