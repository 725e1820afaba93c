package tree

import (
	"context"
	"math"
	"slices"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/model"
)

// Boosting holds the settings of gradient boosting. Only MaxFeatures may be left out.
type Boosting struct {
	Trees, Depth                         int
	LearningRate, Lambda, MinChildWeight float64
	// MaxFeatures is how many features are drawn for each tree. Zero means all.
	MaxFeatures int
}

const (
	// minGain is the least that a split must gain, as in XGBoost.
	minGain = 1e-6
	// These keep products of odds finite. Gradients vanish long before either.
	maxOdds, maxStep = 1e100, 200
	// teamRows is the size from which a node is worth sharing among cores.
	teamRows = 2048
	// chanceGrid has steps of 2⁻²⁸. A chance times a whole weight is then on the
	// grid of gradients, up to a total of 2²³, and merging does not even round.
	chanceGrid grid = 3 << 23
)

// Grow boosts the logistic loss on rows of both classes. The Ensemble's sums are log odds.
func (o Boosting) Grow(ctx context.Context, d *Data, run model.Run) (*Ensemble, error) {
	team := parallel.NewTeam(run.Threads)
	defer team.Close()
	b := newBooster(o, d, team)
	base, trees := math.Log(b.odds[0]), make([]tree, o.Trees)
	for i := range trees {
		run.Report("boosting", i, o.Trees)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		b.drawFeatures(random.Key(run.Seed, uint64(i)))
		trees[i] = b.round()
	}
	run.Report("boosting", o.Trees, o.Trees)
	return newEnsemble(d.schema, d.binnings, trees, base), nil
}

// A booster grows one tree after another, depth first. Each core owns a shard of
// the rows throughout.
type booster struct {
	Boosting
	*Data
	criterion criterion
	team      *parallel.Team
	features  []uint32
	shards    []shard
	// For each row: its weights, the odds of an attack so far, and its gradient.
	// Odds take a product a round where log odds would take an exponential.
	merged    []kernel.Pair
	odds      []float64
	gradients []kernel.Pair
	gradGrid  grid

	tree    tree
	hessian float64
	spare   [][]kernel.Histogram
	merits  []float64
	listed  []uint32
	buckets [MaxBins + 1]bucket
}

type shard struct {
	lo            int
	rows, scratch []uint32
	histograms    []kernel.Histogram
	// leaves are those of the last tree, which the odds do not yet include.
	leaves []leaf
}

type leaf struct {
	rows   []uint32
	factor float64
}

// A region is the rows of a node, in each shard.
type region [][]uint32

func (r region) len() (n int) {
	for _, rows := range r {
		n += len(rows)
	}
	return n
}

func newBooster(o Boosting, d *Data, team *parallel.Team) *booster {
	b := &booster{
		Boosting: o, Data: d, team: team, features: sequence(0, len(d.binnings)), merits: make([]float64, len(d.binnings)),
		criterion: criterion{lambda: o.Lambda, minH: o.MinChildWeight},
		merged:    make([]kernel.Pair, d.rows), odds: make([]float64, d.rows), gradients: make([]kernel.Pair, d.rows),
		shards: make([]shard, min(team.Size(), 1+d.rows/teamRows)),
	}
	var total kernel.Pair
	for i, r := range d.rowOf {
		b.merged[r], total = plus(b.merged[r], d.weights[i]), plus(total, d.weights[i])
	}
	b.gradGrid = newGrid(total.H)
	for r := range b.odds {
		b.odds[r] = total.G / (total.H - total.G)
	}
	for k := range b.shards {
		lo, hi := d.rows*k/len(b.shards), d.rows*(k+1)/len(b.shards)
		b.shards[k] = shard{lo: lo, rows: sequence(lo, hi), scratch: make([]uint32, hi-lo), histograms: b.newHistograms()}
	}
	return b
}

// drawFeatures chooses the features of the next tree.
func (b *booster) drawFeatures(key uint64) {
	if b.MaxFeatures > 0 && b.MaxFeatures < len(b.binnings) {
		all := sequence(0, len(b.binnings))
		random.Shuffle(random.New(key), all)
		b.features = all[:b.MaxFeatures]
		slices.Sort(b.features)
	}
}

func (b *booster) round() tree {
	root := make(region, len(b.shards))
	b.eachShard(b.rows, func(k int, s *shard) {
		b.advance(s)
		root[k] = s.rows
	})
	histograms := b.tally(root)
	var total kernel.Pair
	for _, sum := range b.used(histograms, b.features[0]) {
		total = plus(total, sum)
	}
	b.tree, b.hessian = tree{nodes: make([]node, 1)}, max(total.H, b.gradGrid.step())
	b.grow(0, 0, root, total, histograms)
	return b.tree
}

func (b *booster) eachShard(rows int, work func(k int, s *shard)) {
	if rows >= teamRows {
		b.team.For(len(b.shards), func(_, k int) { work(k, &b.shards[k]) })
		return
	}
	for k := range b.shards {
		work(k, &b.shards[k])
	}
}

// advance applies the last tree to a shard, and renews its gradients.
func (b *booster) advance(s *shard) {
	odds := b.odds
	for _, leaf := range s.leaves {
		for _, r := range leaf.rows {
			odds[r] *= leaf.factor
		}
	}
	s.leaves = s.leaves[:0]
	rows, grid := s.rows, b.gradGrid
	odds = odds[s.lo:][:len(rows)]
	weights, gradients := b.merged[s.lo:][:len(rows)], b.gradients[s.lo:][:len(rows)]
	for i, w := range weights {
		if odds[i] > maxOdds || odds[i] < 1/maxOdds {
			odds[i] = min(max(odds[i], 1/maxOdds), maxOdds)
		}
		benign := 1 / (1 + odds[i])
		p := chanceGrid.round(1 - benign)
		gradients[i] = kernel.Pair{G: grid.round(p*w.H - w.G), H: grid.round(chanceGrid.round(p*benign) * w.H)}
		rows[i] = uint32(s.lo + i)
	}
}

// grow completes the subtree at a node. It takes over the histograms, which are
// nil at full depth.
func (b *booster) grow(at uint32, depth int, rows region, total kernel.Pair, histograms []kernel.Histogram) {
	n := &b.tree.nodes[at]
	n.value = float32(min(max(-b.LearningRate*total.G/(total.H+b.Lambda), -maxStep), maxStep))
	n.share = float32(total.H / b.hessian)
	s := b.bestSplit(histograms, total)
	if !s.found {
		factor := math.Exp(float64(n.value))
		for k := range b.shards {
			b.shards[k].leaves = append(b.shards[k].leaves, leaf{rows[k], factor})
		}
		b.release(histograms)
		return
	}
	left, right := b.divide(rows, &s)
	var leftSums, rightSums []kernel.Histogram
	switch {
	case depth+1 == b.Depth:
		b.release(histograms)
	case left.len() < right.len():
		leftSums = b.tally(left)
		rightSums = b.subtract(histograms, leftSums)
	default:
		rightSums = b.tally(right)
		leftSums = b.subtract(histograms, rightSums)
	}
	child := b.tree.fork(at, &s)
	b.grow(child, depth+1, left, s.left, leftSums)
	b.grow(child+1, depth+1, right, minus(total, s.left), rightSums)
}

func (b *booster) bestSplit(histograms []kernel.Histogram, total kernel.Pair) split {
	s := split{merit: b.criterion.merit(total) + minGain}
	if histograms == nil || total.H < 2*b.MinChildWeight {
		return s
	}
	for _, j := range b.shortlist(histograms, total) {
		n := 0
		for bin, sum := range b.used(histograms, j) {
			b.buckets[n].sum, b.buckets[n].bin = sum, uint8(bin)
			n += kernel.Bit(math.Float64bits(sum.G)|math.Float64bits(sum.H) != 0)
		}
		s.improve(&b.criterion, int(j), &b.binnings[j], b.buckets[:n], total)
	}
	return s
}

// shortlist returns the features that may have the best split, in order. Vector
// code finds the merit of each number, and rules out all but those within rounding
// of the highest.
func (b *booster) shortlist(histograms []kernel.Histogram, total kernel.Pair) []uint32 {
	const group, rounding = 4, 1e-9
	if len(histograms) < group {
		return b.features
	}
	lo := -group
	for _, j := range b.features {
		if int(j) < lo+group {
			continue
		}
		// The merits of neighbours that were not drawn are stale, and go unread.
		lo = min(int(j), len(histograms)-group)
		four, size, missing := (*[group]kernel.Histogram)(histograms[lo:]), 0, false
		for k := range four {
			size, missing = max(size, b.binnings[lo+k].size()), missing || four[k][missingBin] != kernel.Pair{}
		}
		merits := kernel.Merits(four, missingBin, size, total, b.Lambda, b.MinChildWeight)
		if missing {
			for k, merit := range kernel.Merits(four, missingBin+1, size, total, b.Lambda, b.MinChildWeight) {
				merits[k] = max(merits[k], merit)
			}
		}
		copy(b.merits[lo:], merits[:])
	}
	highest := 0.0
	for _, j := range b.features {
		if !b.binnings[j].category {
			highest = max(highest, b.merits[j])
		}
	}
	b.listed = b.listed[:0]
	for _, j := range b.features {
		if merit := b.merits[j]; b.binnings[j].category || merit >= highest*(1-rounding) && merit > 0 {
			b.listed = append(b.listed, j)
		}
	}
	return b.listed
}

func (b *booster) divide(rows region, s *split) (left, right region) {
	var side kernel.Sides
	s.sides(&side, &b.binnings[s.feature])
	left, right = make(region, len(rows)), make(region, len(rows))
	column := b.columns[s.feature]
	b.eachShard(rows.len(), func(k int, s *shard) {
		left[k], right[k] = kernel.Partition(rows[k], s.scratch, column, &side)
	})
	return left, right
}

// tally returns the histograms of some rows.
func (b *booster) tally(rows region) []kernel.Histogram {
	sums := b.newHistograms()
	if rows.len() < teamRows {
		b.tallyInto(sums, rows...)
		return sums
	}
	b.eachShard(teamRows, func(k int, s *shard) {
		into := sums
		if k > 0 {
			into = s.histograms
		}
		b.tallyInto(into, rows[k])
	})
	for _, s := range b.shards[1:] {
		for _, j := range b.features {
			for bin, sum := range b.used(s.histograms, j) {
				sums[j][bin] = plus(sums[j][bin], sum)
			}
		}
	}
	return sums
}

// tallyInto overwrites histograms. Those of a wide table overflow the cache, so it
// takes them a band at a time.
func (b *booster) tallyInto(histograms []kernel.Histogram, rows ...[]uint32) {
	const widest, narrowBand = 128, 64
	band := len(b.features)
	if band > widest {
		band = narrowBand
	}
	for features := range slices.Chunk(b.features, band) {
		for _, j := range features {
			clear(b.used(histograms, j))
		}
		for _, part := range rows {
			kernel.Tally(histograms, b.bins, b.gradients, part, features)
		}
	}
}

// subtract turns the histograms of a parent into those of a child's sibling.
func (b *booster) subtract(parent, child []kernel.Histogram) []kernel.Histogram {
	for _, j := range b.features {
		kernel.SubtractPairs(b.used(parent, j), child[j][:])
	}
	return parent
}

func (b *booster) used(histograms []kernel.Histogram, j uint32) []kernel.Pair {
	return histograms[j][:b.binnings[j].size()]
}

func (b *booster) newHistograms() []kernel.Histogram {
	if len(b.spare) == 0 {
		return make([]kernel.Histogram, len(b.binnings))
	}
	histograms := b.spare[len(b.spare)-1]
	b.spare = b.spare[:len(b.spare)-1]
	return histograms
}

func (b *booster) release(histograms []kernel.Histogram) {
	if histograms != nil {
		b.spare = append(b.spare, histograms)
	}
}
