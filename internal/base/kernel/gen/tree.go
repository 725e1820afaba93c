package main

import (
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
	rows, bins, pairs, width, last := slice("rows"), slice("bins"), slice("pairs"), integer("width"), length("pairs")
	DECQ(last)
	count := length("rows")
	locate := func(r reg.Register) (row reg.Register, pair Mem) {
		row = duplicate(r)
		IMULQ(width, row)
		ADDQ(bins, row)
		ADDQ(r, r)
		return row, Mem{Base: pairs, Index: r, Scale: 8}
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

// addToBin adds a pair to a histogram, at the bin that is in memory.
func addToBin(histogram reg.Register, offset int, bin Mem, pair vector) {
	b, sum := GP64(), XMM()
	MOVBLZX(bin, b.As32())
	ADDL(b.As32(), b.As32())
	at := Mem{Base: histogram, Index: b, Scale: 8, Disp: offset}
	VADDPD(at, pair, sum)
	VMOVUPD(sum, at)
}

const tallyParameters = "histograms *float64, width int, bins []uint8, pairs []struct{G, H float64}, rows []uint32"

func tally() {
	function("tallyAVX2", tallyParameters+", features []uint32")
	histograms, end, count := integer("histograms"), slice("features"), length("features")
	LEAQ(Mem{Base: end, Index: count, Scale: 4}, end)
	NEGQ(count)
	eachListedRow(func(row reg.Register, pair vector) {
		k, j, histogram := duplicate(count), GP64(), GP64()
		mark("feature")
		MOVL(Mem{Base: end, Index: k, Scale: 4}, j.As32())
		IMUL3Q(U32(histogramSize), j, histogram)
		ADDQ(histograms, histogram)
		addToBin(histogram, 0, Mem{Base: row, Index: j, Scale: 1}, pair)
		INCQ(k)
		JNZ(target("feature"))
	})
	finish()
}

// tallyRun is tally for neighbouring features.
func tallyRun() {
	function("tallyRunAVX2", tallyParameters+", features int")
	eachListedRow(func(row reg.Register, pair vector) {
		histogram, left := integer("histograms"), integer("features")
		for _, stage := range []struct {
			name     string
			features int
		}{{"eight", 8}, {"four", 4}, {"two", 2}, {"one", 1}} {
			mark(stage.name)
			CMPQ(left, U8(stage.features))
			JLT(target(stage.name + "Done"))
			for j := range stage.features {
				addToBin(histogram, j*histogramSize, Mem{Base: row, Disp: j}, pair)
			}
			ADDQ(U32(stage.features*histogramSize), histogram)
			ADDQ(U8(stage.features), row)
			SUBQ(U8(stage.features), left)
			if stage.features == 8 {
				JMP(target(stage.name))
			}
			mark(stage.name + "Done")
		}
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
