package novelty

import (
	"math"
	"slices"

	"github.com/swapcon/swapcon/internal/base/kernel"
	"github.com/swapcon/swapcon/internal/base/wire"
	"github.com/swapcon/swapcon/table"
)

const (
	// quantiles is the number of steps between a number's least and greatest value.
	quantiles = 126
	// rarest bounds what one cell can add. Benign traffic moves in a feature or two
	// all the time, and an attack differs in many.
	rarest = 0.01
	// Ranks run from -reach to reach. A missing number stands at 0, and as far off
	// along an axis of its own.
	reach = 2
)

// A marginal is the benign distribution of one feature. The exported fields are the
// stored format.
type marginal struct {
	// Cuts divide a number into bins, and Ranks places each bin.
	Cuts, Ranks wire.Packed[float32]
	// Rarities has one value for each bin or level.
	Rarities wire.Packed[float32]
	// Missing is the rarity of a missing cell.
	Missing float32
	// Gaps is set for a number that has an axis for its missing cells.
	Gaps bool
	// Low and High are the range of a number.
	Low, High float32
}

// rarity is the negative log of a smoothed p-value: the share of benign cells that are
// at least as extreme.
func rarity(share float64) float32 {
	return float32(math.Log((1 + rarest) / (min(share, 1) + rarest)))
}

// fitLevels takes as a level's p-value the share of all levels that are no more frequent,
// so that one of many equally frequent levels is not rare.
func fitLevels(sample []float32, levels int) marginal {
	counts := make([]int, levels+1) // the last is for missing cells
	for _, cell := range sample {
		if table.IsMissing(cell) {
			counts[levels]++
		} else if cell != table.Unseen {
			counts[int(cell)]++
		}
	}
	noCommoner, total := map[int]int{}, 0
	for _, count := range slices.Sorted(slices.Values(counts)) {
		total += count
		noCommoner[count] = total
	}
	rarities := make([]float32, len(counts))
	for level, count := range counts {
		rarities[level] = rarity(float64(noCommoner[count]) / float64(len(sample)))
	}
	return marginal{Rarities: rarities[:levels], Missing: rarities[levels]}
}

// fitNumbers takes as a value's p-value twice its smaller tail probability. Each
// quantile is a bin of its own, because flows repeat some values exactly.
func fitNumbers(sample []float32) marginal {
	sorted := slices.DeleteFunc(slices.Clone(sample), table.IsMissing)
	slices.Sort(sorted)
	n := len(sorted)
	m := marginal{Missing: rarity(1 - float64(n)/float64(len(sample))), Gaps: n < len(sample)}
	if n == 0 {
		m.Ranks, m.Rarities = []float32{0}, []float32{rarity(0)}
		return m
	}
	m.Low, m.High = sorted[0], sorted[n-1]
	for q := range quantiles + 1 {
		value := sorted[q*(n-1)/quantiles]
		m.Cuts = append(m.Cuts, value, math.Nextafter32(value, math.MaxFloat32))
	}
	slices.Sort(m.Cuts)
	m.Cuts = slices.Compact(m.Cuts)
	below := 0.0
	for bin := range len(m.Cuts) + 1 {
		end := n
		if bin < len(m.Cuts) {
			end, _ = slices.BinarySearch(sorted, m.Cuts[bin])
		}
		through := float64(end) / float64(n)
		m.Ranks = append(m.Ranks, reach*float32(below+through-1))
		m.Rarities = append(m.Rarities, rarity(2*min(through, 1-below)))
		below = through
	}
	return m
}

func (m *marginal) measureLevels(column, rarities []float32) {
	unseen := rarity(0)
	for i, cell := range column {
		switch {
		case table.IsMissing(cell):
			rarities[i] += m.Missing
		case cell == table.Unseen:
			rarities[i] += unseen
		default:
			rarities[i] += m.Rarities[int(cell)]
		}
	}
}

// measureNumbers writes the ranks, and adds to b the rarities and the doublings by
// which cells lie outside the range.
func (m *marginal) measureNumbers(column, ranks []float32, b *block) {
	bins, low, high := b.bins[:len(column)], kernel.SignedLog(float64(m.Low)), kernel.SignedLog(float64(m.High))
	kernel.Rank(bins, column, m.Cuts)
	for i, cell := range column {
		if table.IsMissing(cell) {
			ranks[i] = 0
			b.rarity[i] += m.Missing
			continue
		}
		ranks[i] = m.Ranks[bins[i]]
		b.rarity[i] += m.Rarities[bins[i]]
		if cell < m.Low || cell > m.High {
			x := kernel.SignedLog(float64(cell))
			b.outside[i] += float32(max(low-x, x-high))
		}
	}
}

func markMissing(marks, column []float32) {
	for i, cell := range column {
		marks[i] = reach * float32(kernel.Bit(table.IsMissing(cell)))
	}
}

// fits reports whether a stored marginal can measure the field.
func (m *marginal) fits(field table.Field) bool {
	within := func(low, high float32, values ...float32) bool {
		return !slices.ContainsFunc(values, func(x float32) bool { return !(x >= low && x <= high) })
	}
	const mostRarity, most = 100, math.MaxFloat32
	if !within(0, mostRarity, m.Rarities...) || !within(0, mostRarity, m.Missing) {
		return false
	}
	if field.Type == table.Category {
		return len(m.Rarities) == len(field.Levels) && !m.Gaps
	}
	bins := len(m.Cuts) + 1
	return bins <= math.MaxUint8+1 && len(m.Ranks) == bins && len(m.Rarities) == bins && slices.IsSorted(m.Cuts) &&
		within(-most, most, m.Cuts...) && within(-reach, reach, m.Ranks...) && within(-most, m.High, m.Low) && m.High <= most
}
