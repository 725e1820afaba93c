package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const histogramSize = 260 * 16

func length(name string) reg.Register { return Load(Param(name).Len(), GP64()) }

// eachListedRow runs body with the bins and the pair of each row in the list. It
// fetches ahead, since the rows of a deep node lie far apart.
func eachListedRow(body func(bins reg.Register, pair vector)) {
	const ahead = 12
	rows, last := slice("rows"), length("pairs")
	DECQ(last)
	count := length("rows")
	locate := func(r reg.Register) (row reg.Register, pair Mem) {
		row = duplicate(r)
		IMULQ(integer("width"), row)
		ADDQ(slice("bins"), row)
		ADDQ(r, r)
		return row, Mem{Base: slice("pairs"), Index: r, Scale: 8}
	}
	repeat("row", count, func() {
		r, sum := GP64(), XMM()
		CMPQ(count, U8(ahead))
		JLE(target("fetched"))
		MOVL(Mem{Base: rows, Disp: 4 * ahead}, r.As32())
		row, pair := locate(r)
		PREFETCHT0(Mem{Base: row})
		PREFETCHT0(pair)
		mark("fetched")
		MOVL(Mem{Base: rows}, r.As32())
		CMPQ(r, last)
		CMOVQHI(last, r)
		row, pair = locate(r)
		VMOVUPD(pair, sum)
		body(row, sum)
		ADDQ(U8(4), rows)
	})
}

// addToBins adds a pair to a bin for each of so many features, as many at a time as registers allow. Locate returns the bin of the
// k-th feature from here, and advance moves on. A group's loads all come before its stores, since a
// processor with speculative store bypass disabled, as in many clouds, holds each load until the
// addresses of all earlier stores are known.
func addToBins(pair vector, features reg.Register, locate func(k int) Mem, advance func(n int)) {
	const widest = 7
	for n := widest; n > 0; n-- {
		label := fmt.Sprint("group", n)
		CMPQ(features, U8(n))
		JLT(target(label + "Done"))
		mark(label)
		bins, sums := make([]Mem, n), make([]vector, n)
		for k := range n {
			bins[k], sums[k] = locate(k), XMM()
			VADDPD(bins[k], pair, sums[k])
		}
		for k := range n {
			VMOVUPD(sums[k], bins[k])
		}
		SUBQ(U8(n), features)
		if n == widest {
			advance(n)
			CMPQ(features, U8(n))
			JGE(target(label))
		}
		mark(label + "Done")
	}
}

const tallyParameters = "histograms *float64, width int, bins []uint8, pairs []struct{G, H float64}, rows []uint32"

func tally() {
	function("tallyAVX2", tallyParameters+", features []uint32")
	eachListedRow(func(row reg.Register, pair vector) {
		histograms, features := integer("histograms"), slice("features")
		addToBins(pair, length("features"), func(k int) Mem {
			j, bin := GP64(), GP64()
			MOVL(Mem{Base: features, Disp: 4 * k}, j.As32())
			MOVBLZX(Mem{Base: row, Index: j, Scale: 1}, bin.As32())
			IMUL3Q(U32(histogramSize/8), j, j)
			LEAQ(Mem{Base: j, Index: bin, Scale: 2}, j)
			return Mem{Base: histograms, Index: j, Scale: 8}
		}, func(n int) { ADDQ(U8(4*n), features) })
	})
	finish()
}

// tallyRun is tally for neighbouring features.
func tallyRun() {
	function("tallyRunAVX2", tallyParameters+", features int")
	eachListedRow(func(row reg.Register, pair vector) {
		histograms := integer("histograms")
		addToBins(pair, integer("features"), func(k int) Mem {
			bin := GP64()
			MOVBLZX(Mem{Base: row, Disp: k}, bin.As32())
			ADDL(bin.As32(), bin.As32())
			return Mem{Base: histograms, Index: bin, Scale: 8, Disp: k * histogramSize}
		}, func(n int) {
			ADDQ(U32(n*histogramSize), histograms)
			ADDQ(U8(n), row)
		})
	})
	finish()
}

// partition takes eight rows at a time. It writes whole vectors, whose tails
// cover only rows that have been read.
func partition() {
	function("partitionAVX2", "rows, right []uint32, column []uint8, sides *uint8, fronts *uint64) (moved int")
	from, right, column, sides, fronts := slice("rows"), slice("right"), slice("column"), integer("sides"), integer("fronts")
	left, last, groups, moved := duplicate(from), length("column"), length("rows"), GP64()
	DECQ(last)
	SHRQ(U8(3), groups)
	XORQ(moved, moved)
	repeat("group", groups, func() {
		mask := GP64()
		XORQ(mask, mask)
		for k := 7; k >= 0; k-- {
			r := GP64()
			MOVL(Mem{Base: from, Disp: 4 * k}, r.As32())
			CMPQ(r, last)
			CMOVQHI(last, r)
			MOVBLZX(Mem{Base: column, Index: r, Scale: 1}, r.As32())
			MOVBLZX(Mem{Base: sides, Index: r, Scale: 1}, r.As32())
			LEAQ(Mem{Base: r, Index: mask, Scale: 2}, mask)
		}
		MOVBLZX(mask.As8(), mask.As32())
		rows := load(Mem{Base: from})
		pack := func(to Mem) reg.Register {
			order, count := YMM(), GP64()
			VPMOVZXBD(Mem{Base: fronts, Index: mask, Scale: 8}, order)
			VPERMD(rows, order, order)
			VMOVDQU(order, to)
			POPCNTQ(mask, count)
			return count
		}
		ADDQ(pack(Mem{Base: right, Index: moved, Scale: 4}), moved)
		XORQ(U32(255), mask)
		LEAQ(Mem{Base: left, Index: pack(Mem{Base: left}), Scale: 4}, left)
		ADDQ(U8(32), from)
	})
	Store(moved, Return("moved"))
	finish()
}

// merits gives each of four histograms a lane.
func merits() {
	function("meritsAVX2", "best, bins *float64, count int, totalG, totalH, lambda, minH float64")
	const greaterOrEqual = 0x1d
	double := func(name string) vector {
		v := YMM()
		VBROADCASTSD(Load(Param(name), XMM()), v)
		return v
	}
	bins, totalG, totalH, lambda, minH := integer("bins"), double("totalG"), double("totalH"), double("lambda"), double("minH")
	leftG, leftH, best := zero(), zero(), zero()
	repeat("bin", integer("count"), func() {
		at := func(k int) Mem { return Mem{Base: bins, Disp: k * histogramSize} }
		g, h := unzip(at(0), at(1), at(2), at(3))
		VADDPD(g, leftG, leftG)
		VADDPD(h, leftH, leftH)
		l, r, allowed, merit := YMM(), YMM(), YMM(), YMM()
		VSUBPD(leftG, totalG, g)
		VSUBPD(leftH, totalH, h)
		VMINPD(leftH, h, allowed)
		VCMPPD(U8(greaterOrEqual), minH, allowed, allowed)
		VADDPD(lambda, leftH, l)
		VADDPD(lambda, h, r)
		VMULPD(leftG, leftG, merit)
		VMULPD(r, merit, merit)
		VMULPD(g, g, g)
		VFMADD231PD(l, g, merit)
		VMULPD(l, r, r)
		VDIVPD(r, merit, merit)
		VANDPD(allowed, merit, merit)
		VMAXPD(best, merit, best) // keeps best if merit is NaN
		ADDQ(U8(16), bins)
	})
	VMOVUPD(best, Mem{Base: integer("best")})
	finish()
}

func subtractPairs() {
	function("subtractPairsAVX2", "dst, x []struct{G, H float64}")
	dst, x, size := slice("dst"), slice("x"), length("dst")
	ANDQ(I8(-2), size)
	SHLQ(U8(4), size)
	eachVector(size, func(at address) {
		v := load(at(dst))
		VSUBPD(at(x), v, v)
		VMOVUPD(v, at(dst))
	})
	finish()
}
