package metrics

import (
	"math"

	"github.com/swapcon/swapcon/table"
)

// Threshold returns the lowest cut at which at most maxFPR of the benign rows
// raise an alert. Rows that tie do so together or not at all, so the budget is
// never overspent. Attacks are ignored: a cut fitted to the known ones misses
// others.
//
// It is NaN without benign rows, and -Inf when the budget covers them all.
func Threshold(labels []table.Label, scores []float64, weights []float32, maxFPR float64) float64 {
	ranked := sweep(labels, scores, weights)
	_, benign := ranked.totals()
	if benign == 0 || math.IsNaN(maxFPR) {
		return math.NaN()
	}
	for _, s := range ranked {
		if s.fp/benign > maxFPR {
			return s.score
		}
	}
	return math.Inf(-1)
}

// BestF1Threshold returns the cut with the highest F1, and of several the one
// with the fewest alerts. It lies midway between two scores, to leave new rows
// a margin on both sides. It is NaN without attacks.
func BestF1Threshold(labels []table.Label, scores []float64, weights []float32) float64 {
	ranked := sweep(labels, scores, weights)
	best, bestF1 := -1, 0.0
	for i := range ranked {
		if f1 := ranked.at(i).f1(); f1 > bestF1 {
			best, bestF1 = i, f1
		}
	}
	if best < 0 {
		return math.NaN()
	}
	lowestAlert := ranked[best].score
	if best+1 < len(ranked) {
		// Neighbouring floats and infinite scores have nothing midway.
		next := ranked[best+1].score
		if midway := (lowestAlert + next) / 2; next < midway && midway < lowestAlert {
			return midway
		}
	}
	return justBelow(lowestAlert)
}
