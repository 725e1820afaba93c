package resample

import (
	"context"
	"slices"

	"github.com/swapcon/swapcon/internal/learn/neighbour"
	"github.com/swapcon/swapcon/table"
)

// centroids replaces the majority by exactly k rows.
func (j job) centroids(ctx context.Context, k int) (*table.Table, error) {
	majority := j.rows.Take(j.majority)
	clusters, err := neighbour.KMeans(ctx, neighbour.Standardised(j.rows.Labelled()), majority, k, j.run)
	if err != nil {
		return nil, err
	}
	var votes neighbour.Vote
	added := make([]int, len(clusters), k)
	for i, members := range clusters {
		added[i] = j.majority[typical(&votes, majority, members)]
	}
	// Flows repeat, so there may be fewer distinct rows than centroids wanted.
	added = append(added, j.sample(k-len(clusters))...)

	balanced := j.take(j.majority, added)
	start := balanced.Len() - k
	for c, column := range majority.Columns {
		discrete := isDiscrete(j.rows, c)
		for i, members := range clusters {
			if !discrete {
				balanced.Columns[c][start+i] = mean(majority, column, members)
				continue
			}
			for _, row := range members {
				votes.Add(column[row], float64(majority.Weight(row)))
			}
			balanced.Columns[c][start+i] = votes.Winner()
		}
	}
	// The weights are already reflected in the positions of the centroids.
	for i := start; i < len(balanced.Weights); i++ {
		balanced.Weights[i] = 1
	}
	return balanced, nil
}

// typical returns the first of the members that has their commonest label text.
func typical(votes *neighbour.Vote, t *table.Table, members []int) int {
	codes := t.LabelText.Codes
	if codes == nil {
		return members[0]
	}
	for _, row := range members {
		votes.Add(float32(codes[row]), float64(t.Weight(row)))
	}
	winner := votes.Winner()
	return members[slices.IndexFunc(members, func(row int) bool { return float32(codes[row]) == winner })]
}

// mean averages the cells that are there, and is missing if most are not.
func mean(t *table.Table, column []float32, members []int) float32 {
	var sum, present, absent float64
	for _, row := range members {
		if w := float64(t.Weight(row)); table.IsMissing(column[row]) {
			absent += w
		} else {
			sum, present = sum+w*float64(column[row]), present+w
		}
	}
	if absent > present {
		return table.Missing()
	}
	return float32(sum / present)
}
