package resample

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/learn/neighbour"
	"github.com/swapcon/swapcon/table"
)

// synthesise adds n minority rows, by SMOTE or ADASYN.
func (j job) synthesise(ctx context.Context, n int) (*table.Table, error) {
	labelled, minority := j.rows.Labelled(), j.rows.Take(j.minority)
	space := neighbour.Standardised(labelled)
	near, err := neighbour.Among(ctx, space, minority, nil, j.Neighbours, j.run.Threads)
	if err != nil {
		return nil, err
	}
	shares := slices.Repeat([]int{1}, minority.Len())
	if j.Method == ADASYN {
		hardness, err := j.majorityNeighbours(ctx, space, labelled)
		if err != nil {
			return nil, err
		}
		// Where the classes lie apart no row is harder than another, which is SMOTE.
		if slices.Max(hardness) > 0 {
			shares = hardness
		}
	}

	rng := random.New(j.run.Seed, stream)
	children, parents := make([]child, n), make([]int, n)
	for i, parent := range apportion(rng, shares, n) {
		children[i], parents[i] = child{parent, parent, rng.Float64()}, j.minority[parent]
		if partners := near[parent]; len(partners) > 0 {
			children[i].partner = partners[rng.IntN(len(partners))].Row
		}
	}
	balanced := j.take(nil, parents)
	parallel.For(j.run.Threads, len(balanced.Columns), func(_, c int) {
		if cells := balanced.Columns[c][j.rows.Len():]; balanced.Schema[c].Type == table.Category {
			vote(cells, minority.Columns[c], children, near)
		} else if !isDiscrete(j.rows, c) { // which keeps the parent's value
			interpolate(cells, minority.Columns[c], children)
		}
	})
	return balanced, nil
}

// majorityNeighbours counts the majority rows among the neighbours of each minority row.
func (j job) majorityNeighbours(ctx context.Context, space *neighbour.Space, labelled *table.Table) ([]int, error) {
	rare := j.rows.Labels[j.minority[0]]
	near, err := neighbour.Among(ctx, space, labelled, labelled.Rows(rare), j.Neighbours, j.run.Threads)
	counts := make([]int, len(near))
	for i, list := range near {
		for _, n := range list {
			if labelled.Labels[n.Row] != rare {
				counts[i]++
			}
		}
	}
	return counts, err
}

// apportion lists exactly n indices of shares, in order. Each occurs in proportion
// to its share, rounded up or down at random (systematic sampling).
func apportion(rng *rand.Rand, shares []int, n int) []int {
	var total int64
	for _, share := range shares {
		total += int64(share)
	}
	picks, credit := make([]int, 0, n), rng.Int64N(total)
	for i, share := range shares {
		for credit += int64(share) * int64(n); credit >= total; credit -= total {
			picks = append(picks, i)
		}
	}
	return picks
}

// A child lies a step of the way from one minority row to another.
type child struct {
	parent, partner int
	step            float64
}

// interpolate sets a number of each child. Where an end is missing, the child is
// like the nearer end, so missing cells stay as common as they were.
func interpolate(cells, column []float32, children []child) {
	for i, c := range children {
		switch from, to := column[c.parent], column[c.partner]; {
		case !table.IsMissing(from) && !table.IsMissing(to):
			cells[i] = float32(float64(from) + c.step*(float64(to)-float64(from)))
		case c.step < 0.5:
			cells[i] = from
		default:
			cells[i] = to
		}
	}
}

// vote sets a category of each child to the commonest among its parent and the
// parent's neighbours. A tie goes to the nearest.
func vote(cells, column []float32, children []child, near [][]neighbour.Neighbour) {
	var votes neighbour.Vote
	for i, c := range children {
		if i > 0 && c.parent == children[i-1].parent {
			cells[i] = cells[i-1]
			continue
		}
		votes.Add(column[c.parent], 1)
		for _, n := range near[c.parent] {
			votes.Add(column[n.Row], 1)
		}
		cells[i] = votes.Winner()
	}
}
