package kernel

import "slices"

// A Pair is two numbers that are summed together, such as a gradient and its
// Hessian.
type Pair struct{ G, H float64 }

// A Histogram has a Pair for each value of a byte. The four to spare keep the
// same bin of neighbouring histograms out of the same cache set.
type Histogram [256 + 4]Pair

// Tally adds pairs[r] to histograms[j][bins[r*len(histograms)+j]], for each r of
// rows and each j of features, which are distinct. A row past the end is read as
// the last.
func Tally(histograms []Histogram, bins []uint8, pairs []Pair, rows, features []uint32) {
	width := len(histograms)
	switch {
	case len(rows) == 0 || len(features) == 0:
	case int(slices.Max(features)) >= width || len(pairs) == 0 || len(bins) < len(pairs)*width:
		panic("kernel: bins do not fit the histograms")
	case accelerated && int(slices.Max(features)-slices.Min(features)) == len(features)-1:
		first := slices.Min(features)
		tallyRunAVX2(&histograms[first][0].G, width, bins[first:], pairs, rows, len(features))
	case accelerated:
		tallyAVX2(&histograms[0][0].G, width, bins, pairs, rows, features)
	default:
		tally(histograms, bins, pairs, rows, features)
	}
}

func tally(histograms []Histogram, bins []uint8, pairs []Pair, rows, features []uint32) {
	for _, r := range rows {
		r := min(int(r), len(pairs)-1)
		pair, row := pairs[r], bins[r*len(histograms):]
		for _, j := range features {
			sum := &histograms[j][row[j]]
			sum.G += pair.G
			sum.H += pair.H
		}
	}
}

// SubtractPairs is dst[i] -= x[i].
func SubtractPairs(dst, x []Pair) {
	x, done := x[:len(dst)], 0
	if accelerated && len(dst) >= 2 {
		done = len(dst) &^ 1
		subtractPairsAVX2(dst, x)
	}
	for i := done; i < len(dst); i++ {
		dst[i] = Pair{dst[i].G - x[i].G, dst[i].H - x[i].H}
	}
}

// Merits returns, for each of four histograms, the highest G²/(H+lambda) summed
// over two sides: the bins from lo up to any before hi, and the rest of total.
// Each side needs an H of minH. Where no sides have, the merit is zero.
func Merits(histograms *[4]Histogram, lo, hi int, total Pair, lambda, minH float64) (best [4]float64) {
	if bins := histograms[0][lo:hi]; accelerated && len(bins) > 0 {
		meritsAVX2(&best[0], &bins[0].G, len(bins), total.G, total.H, lambda, minH)
		return best
	}
	for k := range histograms {
		var left Pair
		for _, sum := range histograms[k][lo:hi] {
			if sum == (Pair{}) {
				continue
			}
			left = Pair{left.G + sum.G, left.H + sum.H}
			right := Pair{total.G - left.G, total.H - left.H}
			l, r := left.H+lambda, right.H+lambda
			if merit := (left.G*left.G*r + right.G*right.G*l) / (l * r); merit > best[k] && left.H >= minH && right.H >= minH {
				best[k] = merit
			}
		}
	}
	return best
}

// Sides has 0 for each byte that goes left, and 1 for each that goes right.
type Sides [256]uint8

// fronts lists, a byte each, the bits that are set in its index.
var fronts = func() (fronts [256]uint64) {
	for mask := range fronts {
		for bit := 7; bit >= 0; bit-- {
			if mask>>bit&1 != 0 {
				fronts[mask] = fronts[mask]<<8 | uint64(bit)
			}
		}
	}
	return fronts
}()

// Partition divides rows in place by sides[column[row]], and keeps each side in
// order. The scratch is at least as long as the rows. A row past the end is read
// as the last.
func Partition(rows, scratch []uint32, column []uint8, sides *Sides) (left, right []uint32) {
	scratch = scratch[:len(rows)]
	done, moved := 0, 0
	if accelerated && len(rows) >= lanes && len(column) > 0 {
		done, moved = len(rows)&^(lanes-1), partitionAVX2(rows, scratch, column, &sides[0], &fronts[0])
	}
	for i := done; i < len(rows); i++ {
		row := rows[i]
		rows[i-moved], scratch[moved] = row, row
		moved += int(sides[column[min(int(row), len(column)-1)]])
	}
	left, right = rows[:len(rows)-moved], rows[len(rows)-moved:]
	copy(right, scratch)
	return left, right
}

// Rank sets dst[i] to the number of cuts that are at most x[i], which is zero for
// NaN. There are at most 255 cuts, in ascending order.
func Rank(dst []uint8, x, cuts []float32) {
	dst = dst[:len(x)]
	done := 0
	const searched = 12 // Fewer cuts are faster to compare one by one.
	if avx512 && len(x) >= 64 && len(cuts) >= searched {
		done = len(x) &^ 63
		rankAVX512(dst, x, cuts)
	}
	if accelerated && len(x)-done >= 32 && len(cuts) > 0 {
		rankAVX2(dst[done:], x[done:], cuts)
		done = len(x) &^ 31
	}
	for i := done; i < len(x); i++ {
		dst[i] = rankOne(x[i], cuts)
	}
}

// rankOne is a binary search without branches.
func rankOne(x float32, cuts []float32) uint8 {
	rank := 0
	for n := len(cuts); n > 0; n /= 2 {
		half := (n + 1) / 2
		rank += half & -Bit(cuts[rank+half-1] <= x)
	}
	return uint8(rank)
}

// Bit is 1 for true and 0 for false. It compiles to no branch.
func Bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// A ByteSet is a set of bytes, laid out for lookup by byte shuffles.
type ByteSet [32]uint8

// SetMask returns the bit that stands for b in its byte of a ByteSet.
func SetMask(b uint8) uint8 { return 1 << (b >> 4 & 7) }

// Add puts b in the set.
func (s *ByteSet) Add(b uint8) { s[b&15|b>>7<<4] |= SetMask(b) }

// Has reports whether b is in the set.
func (s *ByteSet) Has(b uint8) bool { return s[b&15|b>>7<<4]&SetMask(b) != 0 }

// BlockRows is the number of rows that Route takes at once.
const BlockRows = 256

// A Lane has a byte for each row of a block.
type Lane [BlockRows]uint8

// A Fork moves some of the rows that are at From to To: those whose byte in Lane
// is at least Least or, if Least is zero, in Set. In that case the next lane
// holds the SetMask of each byte.
type Fork struct {
	Set             ByteSet
	Lane            uint32
	Least, From, To uint8
}

// FastRoute reports whether Route has vector code here. Without it, taking each
// row down a tree on its own is faster.
func FastRoute() bool { return accelerated }

// Route starts each row at zero, takes it through the forks in order, and writes
// where it ends. No fork names the last lane: a Lane past the one before it is
// read as that one.
func Route(at *Lane, lanes []Lane, forks []Fork) {
	last := len(lanes) - 2
	if accelerated && len(forks) > 0 && last >= 0 {
		routeAVX(&at[0], &lanes[0][0], last, forks)
		return
	}
	*at = Lane{}
	for k := range forks {
		f := &forks[k]
		for i, b := range &lanes[min(int(f.Lane), last)] {
			if at[i] == f.From && b >= f.Least && (f.Least > 0 || f.Set.Has(b)) {
				at[i] = f.To
			}
		}
	}
}
