package choose

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/learn/exemplar"
	"github.com/swapcon/swapcon/table"
)

// A Mix gives the share of each sampling strategy. The shares add up to 1.
type Mix struct {
	// Typical draws without regard to the score, which a stale model gets wrong.
	Typical float64
	// Doubtful is uncertainty sampling: it draws where the score is near 0.5.
	Doubtful float64
	// Suspect draws among the highest scores. In a draw of n, the top n records have
	// half of its weight, and the top 9n nine tenths.
	Suspect float64
	// Trusted says that the model has had labels of this traffic.
	Trusted bool
}

// Draw returns the chosen records, the most useful first, and their features in the order of
// schema. They are fewer than asked for only if the stream had no more.
func (p *Pool) Draw(ctx context.Context, schema table.Schema, mix Mix) ([]*Record, *table.Table, error) {
	all := p.candidates()
	slices.SortStableFunc(all, func(a, b *Record) int { return cmp.Compare(b.score(), a.score()) })
	gaps, err := p.gaps(tabulate(schema, all))
	if err != nil {
		return nil, nil, err
	}
	var (
		weights, n = strategyWeights(all, p.n), min(p.n, len(all))
		chosen     []*Record
		rng        = random.New(p.seed)
		chances    = make([]float64, len(all))
	)
	take := func(i int, chance float64) {
		for _, w := range weights {
			w[i] = 0
		}
		gaps.Add(i)
		all[i].Chance, chosen = min(chance, 1)*all[i].inclusion, append(chosen, all[i])
	}
	for _, i := range largest(all, n, mix.Trusted) {
		take(i, 1)
	}
	for draws := n - len(chosen); len(chosen) < n; {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		mix.chances(chances, weights, gaps.Squared)
		i := pick(rng, chances)
		// With the weights of Des Raj's estimator, sums over draws without replacement are unbiased.
		take(i, float64(draws)/(1/chances[i]+float64(n-len(chosen)-1)))
	}
	slices.SortStableFunc(chosen, func(a, b *Record) int { return cmp.Compare(b.benefit(mix.Trusted), a.benefit(mix.Trusted)) })
	return chosen, tabulate(schema, chosen), nil
}

// largest returns the records that a draw of n takes for certain: at most half, each with a
// benefit of several flows and at least a sixteenth of the remaining benefit per remaining draw.
func largest(records []*Record, n int, trusted bool) []int {
	const fewest, part = 3, 0.0625
	order, rest := make([]int, len(records)), 0.0
	for i, r := range records {
		order[i], rest = i, rest+r.benefit(trusted)/r.inclusion
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(records[b].benefit(trusted), records[a].benefit(trusted)) })
	for k, i := range order {
		benefit := records[i].benefit(trusted)
		if 2*k >= n || benefit < max(fewest, part*rest/float64(n-k)) {
			return order[:k]
		}
		rest -= benefit
	}
	return order
}

// gaps measures the distance of each candidate from the known rows.
func (p *Pool) gaps(candidates *table.Table) (*exemplar.Gaps, error) {
	var joined table.Builder
	if err := joined.Append(candidates); err != nil {
		return nil, err
	}
	if known := p.known.Table(); known.Len() > 0 {
		if err := joined.Append(known); err != nil {
			return nil, err
		}
	}
	gaps := exemplar.NewGaps(joined.Table())
	for i := candidates.Len(); i < len(gaps.Squared); i++ {
		gaps.Add(i)
	}
	return gaps, nil
}

// strategyWeights returns the weights of each strategy of a Mix, for records in falling order of
// score. A record counts by the square root of its flows.
func strategyWeights(records []*Record, n int) (weights [3][]float64) {
	const sharpness, least = 6, 1e-100
	above := float64(n)
	for _, r := range records {
		size, score := math.Sqrt(float64(r.Flows))/r.inclusion, r.score()
		above += size
		weights[0] = append(weights[0], size)
		weights[1] = append(weights[1], size*max(math.Pow(4*score*(1-score), sharpness), least))
		weights[2] = append(weights[2], size/(above*above))
	}
	return weights
}

// chances sets each record's probability in the next draw. Within a strategy it is proportional
// to the record's weight times its distance from the known rows.
func (m Mix) chances(chances []float64, weights [3][]float64, squared []float32) {
	// A row this near to a known one may be that row, rounded by a spreadsheet. It
	// comes last of all.
	const near, last = 1e-3, 1e-150
	var totals [len(weights)]float64
	for i, d := range squared[:len(chances)] {
		if chances[i] = math.Sqrt(float64(d)); d < near {
			chances[i] = last
		}
		for strategy := range totals {
			totals[strategy] += chances[i] * weights[strategy][i]
		}
	}
	typical, doubtful, suspect := m.Typical/totals[0], m.Doubtful/totals[1], m.Suspect/totals[2]
	for i, distance := range chances {
		chances[i] = distance*weights[0][i]*typical + distance*weights[1][i]*doubtful + distance*weights[2][i]*suspect
	}
}

// pick draws a record by chances that add up to 1.
func pick(rng *rand.Rand, chances []float64) (picked int) {
	left := rng.Float64()
	for i := 0; i < len(chances) && left >= 0; i++ {
		if chances[i] > 0 {
			picked, left = i, left-chances[i]
		}
	}
	return picked
}
