package holdout

import (
	"slices"
	"sort"
)

// scaleRows is the most rows through which two scales are compared.
const scaleRows = 20_000

// A quantileMap takes a score of one model to the score of another that has the same rank
// among the same rows. Both slices rise, and run from 0 to 1.
type quantileMap struct{ from, to []float64 }

// newQuantileMap takes the scores of two models on the same rows.
func newQuantileMap(from, to []float64) quantileMap {
	q := quantileMap{append([]float64{0, 1}, from...), append([]float64{0, 1}, to...)}
	slices.Sort(q.from)
	slices.Sort(q.to)
	return q
}

// apply takes the middle rank of equal scores, and interpolates between others.
func (q quantileMap) apply(score float64) float64 {
	above, tied := slices.BinarySearch(q.from, score)
	if tied {
		ties := sort.Search(len(q.from)-above, func(k int) bool { return q.from[above+k] > score })
		return q.to[above+ties/2]
	}
	below := above - 1
	return q.to[below] + (q.to[above]-q.to[below])*(score-q.from[below])/(q.from[above]-q.from[below])
}
