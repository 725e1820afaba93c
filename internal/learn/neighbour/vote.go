package neighbour

import "github.com/swapcon/swapcon/table"

// A Vote is a weighted majority vote on the levels of a category. A missing cell counts as a
// level. Its zero value is empty.
type Vote struct {
	// votes is indexed by slot, and cast lists the cells in order of first vote.
	votes []float64
	cast  []float32
}

func slot(cell float32) int {
	if table.IsMissing(cell) {
		return 0
	}
	return int(cell) - missingLevel
}

// Add casts a vote of positive weight.
func (v *Vote) Add(cell float32, weight float64) {
	at := slot(cell)
	if at >= len(v.votes) {
		v.votes = append(v.votes, make([]float64, at+1-len(v.votes))...)
	}
	if v.votes[at] == 0 {
		v.cast = append(v.cast, cell)
	}
	v.votes[at] += weight
}

// Winner returns the level with the most weight, the first voted for on a tie, and resets the Vote.
func (v *Vote) Winner() (winner float32) {
	most := 0.0
	for _, cell := range v.cast {
		at := slot(cell)
		if v.votes[at] > most {
			winner, most = cell, v.votes[at]
		}
		v.votes[at] = 0
	}
	v.cast = v.cast[:0]
	return winner
}
