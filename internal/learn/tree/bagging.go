package tree

import (
	"context"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/model"
)

// Bagging holds the settings of a random forest. Only Extra may be left out.
type Bagging struct {
	Trees, MinLeaf, MaxDepth, MaxFeatures int
	// Extra grows extremely randomised trees: all rows take part, and a number has one random cut to offer.
	Extra bool
}

// A Bag has a bit for each training row, set if a tree drew it.
type Bag []uint64

func (b Bag) has(i int) bool { return b[i/64]>>(i%64)&1 != 0 }

// Grow grows a forest. Each tree adds the share of attacks in a leaf to the Ensemble's sums.
func (o Bagging) Grow(ctx context.Context, d *Data, run model.Run) (*Ensemble, []Bag, error) {
	trees, bags := make([]tree, o.Trees), make([]Bag, o.Trees)
	baggers := make([]*bagger, parallel.Threads(run.Threads))
	var progress sync.Mutex
	done := 0
	parallel.For(run.Threads, o.Trees, func(worker, i int) {
		if ctx.Err() != nil {
			return
		}
		if baggers[worker] == nil {
			baggers[worker] = newBagger(o, d)
		}
		trees[i], bags[i] = baggers[worker].plant(random.Key(run.Seed, forestStream, uint64(i)))
		progress.Lock()
		defer progress.Unlock()
		done++
		run.Report("growing trees", done, o.Trees)
	})
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	return newEnsemble(d.schema, d.binnings, trees, 0), bags, nil
}

// forestStream sets a forest's random numbers apart from others of the same seed.
const forestStream = 0x666f72657374

// A bagger grows whole trees on one core.
type bagger struct {
	Bagging
	*Data
	criterion criterion
	source    rand.PCG
	rng       *rand.Rand
	draws     []uint16
	// For each row: its weights in the bag and, in H, its distinct records there.
	// Those are counted only if MinLeaf is above one.
	sums, counts   []kernel.Pair
	inBag, scratch []uint32
	// The histograms are all zero between nodes.
	sumsByBin, countsByBin []kernel.Histogram
	// features is in the order of the last draw. Those in flat are known to be
	// constant in the node at hand, and flatList has them in the order found.
	features, tried, flatList []uint32
	flat                      []bool

	tree    tree
	weight  float64
	side    kernel.Sides
	buckets [MaxBins + 1]bucket
}

func newBagger(o Bagging, d *Data) *bagger {
	width := len(d.binnings)
	b := &bagger{
		Bagging: o, Data: d, draws: make([]uint16, len(d.rowOf)), sums: make([]kernel.Pair, d.rows),
		inBag: make([]uint32, d.rows), scratch: make([]uint32, d.rows),
		sumsByBin: make([]kernel.Histogram, width), flat: make([]bool, width),
	}
	b.rng = rand.New(&b.source)
	if o.MinLeaf > 1 {
		b.criterion.minCount = float64(o.MinLeaf)
		b.counts, b.countsByBin = make([]kernel.Pair, d.rows), make([]kernel.Histogram, width)
	}
	return b
}

func (b *bagger) plant(key uint64) (tree, Bag) {
	b.source.Seed(key, random.Key(key))
	b.features = sequence(0, len(b.binnings))
	bag := b.bootstrap()
	var total kernel.Pair
	n := 0
	for r, sum := range b.sums {
		b.inBag[n], total = uint32(r), plus(total, sum)
		n += kernel.Bit(sum.H > 0)
	}
	b.tree, b.weight = tree{nodes: append(b.tree.nodes[:0], node{})}, total.H
	b.grow(0, 0, b.inBag[:n], total)
	return tree{slices.Clone(b.tree.nodes), b.tree.sets}, bag
}

// bootstrap draws as many records as there are, with replacement.
func (b *bagger) bootstrap() Bag {
	draws := b.draws
	clear(draws)
	for i := range uint64(len(draws)) {
		if !b.Extra {
			i, _ = bits.Mul64(b.source.Uint64(), uint64(len(draws)))
		}
		draws[i]++
	}
	clear(b.sums)
	clear(b.counts)
	bag, sums, weights := make(Bag, (len(draws)+63)/64), b.sums, b.weights[:len(draws)]
	for i, r := range b.rowOf[:len(draws)] {
		times, drawn := float64(draws[i]), kernel.Bit(draws[i] > 0)
		sums[r] = plus(sums[r], kernel.Pair{G: times * weights[i].G, H: times * weights[i].H})
		bag[uint(i)/64] |= uint64(drawn) << (uint(i) % 64)
		if b.counts != nil {
			b.counts[r].H += float64(drawn)
		}
	}
	return bag
}

func (b *bagger) grow(at uint32, depth int, rows []uint32, total kernel.Pair) {
	b.tree.nodes[at] = node{value: float32(total.G / total.H), share: float32(total.H / b.weight)}
	if total.G == 0 || total.G == total.H || depth == b.MaxDepth {
		return
	}
	known := len(b.flatList)
	if s := b.bestSplit(rows, total); s.found {
		s.sides(&b.side, &b.binnings[s.feature])
		left, right := kernel.Partition(rows, b.scratch, b.columns[s.feature], &b.side)
		child := b.tree.fork(at, &s)
		b.grow(child, depth+1, left, s.left)
		b.grow(child+1, depth+1, right, minus(total, s.left))
	}
	for _, j := range b.flatList[known:] {
		b.flat[j] = false
	}
	b.flatList = b.flatList[:known]
}

// bestSplit draws MaxFeatures features and, as scikit-learn does, goes on drawing
// while all have been constant.
func (b *bagger) bestSplit(rows []uint32, total kernel.Pair) split {
	s, varied := split{merit: -1}, false
	for drawn := 0; drawn < len(b.features) && !varied; {
		b.tried = b.tried[:0]
		for ; drawn < len(b.features) && (drawn < b.MaxFeatures || len(b.tried) == 0); drawn++ {
			k := drawn + b.rng.IntN(len(b.features)-drawn)
			b.features[drawn], b.features[k] = b.features[k], b.features[drawn]
			if j := b.features[drawn]; !b.flat[j] && len(rows) > 1 {
				b.tried = append(b.tried, j)
			}
		}
		kernel.Tally(b.sumsByBin, b.bins, b.sums, rows, b.tried)
		if b.counts != nil {
			kernel.Tally(b.countsByBin, b.bins, b.counts, rows, b.tried)
		}
		for _, j := range b.tried {
			if buckets := b.drain(j, rows); len(buckets) > 1 {
				varied = true
				if b.Extra && !b.binnings[j].category {
					buckets = b.cutAtRandom(buckets)
				}
				s.improve(&b.criterion, int(j), &b.binnings[j], buckets, total)
			} else {
				b.flat[j], b.flatList = true, append(b.flatList, j)
			}
		}
	}
	return s
}

// cutAtRandom merges the buckets on each side of a random bin. Missing cells keep their own.
func (b *bagger) cutAtRandom(buckets []bucket) []bucket {
	first := kernel.Bit(buckets[0].bin == missingBin)
	numbers := buckets[first:]
	if len(numbers) < 2 {
		return buckets
	}
	low, high := numbers[0].bin, numbers[len(numbers)-1].bin
	cut := low + uint8(b.rng.IntN(int(high-low)))
	sides := [2]bucket{{bin: cut}, {bin: cut + 1}}
	for _, number := range numbers {
		side := &sides[kernel.Bit(number.bin > cut)]
		side.sum, side.count = plus(side.sum, number.sum), side.count+number.count
	}
	return append(buckets[:first], sides[:]...)
}

// drain empties the histograms of a feature into buckets.
func (b *bagger) drain(j uint32, rows []uint32) []bucket {
	sums, n := &b.sumsByBin[j], 0
	if size := b.binnings[j].size(); len(rows) >= size {
		for bin, sum := range sums[:size] {
			b.buckets[n].bin = uint8(bin)
			n += kernel.Bit(sum.H > 0)
		}
	} else {
		var occupied [MaxBins / 64]uint64
		for _, r := range rows {
			bin := b.bins[int(r)*len(b.binnings)+int(j)]
			occupied[bin/64] |= 1 << (bin % 64)
		}
		for k, word := range occupied {
			for ; word != 0; word &= word - 1 {
				b.buckets[n].bin = uint8(64*k + bits.TrailingZeros64(word))
				n++
			}
		}
	}
	buckets := b.buckets[:n]
	for i := range buckets {
		bucket := &buckets[i]
		bucket.sum, sums[bucket.bin] = sums[bucket.bin], kernel.Pair{}
		if b.counts != nil {
			bucket.count, b.countsByBin[j][bucket.bin].H = b.countsByBin[j][bucket.bin].H, 0
		}
	}
	return buckets
}
