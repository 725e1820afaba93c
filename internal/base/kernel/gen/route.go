package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	laneSize = 256
	// The size of a Fork, and the offsets of its fields after the set.
	forkSize, forkLane, forkLeast, forkFrom, forkTo = 40, 32, 36, 37, 38
)

// rank compares 32 numbers at a time with every cut. Up to 255 cuts that beats a
// binary search for each.
func rank() {
	function("rankAVX2", "dst []uint8, x, cuts []float32")
	const greaterOrEqual = 0x1d
	dst, x, groups := slice("dst"), slice("x"), length("x")
	SHRQ(U8(5), groups)
	// Packing works within halves, and leaves the groups of four in this order.
	order := GLOBL("packOrder", RODATA|NOPTR)
	for i, group := range []uint32{0, 4, 1, 5, 2, 6, 3, 7} {
		DATA(4*i, U32(group))
	}
	repeat("group", groups, func() {
		var values, ranks [4]vector
		for k := range values {
			values[k], ranks[k] = load(Mem{Base: x, Disp: 32 * k}), zero()
		}
		cuts := slice("cuts")
		repeat("cut", length("cuts"), func() {
			cut := broadcast(Mem{Base: cuts})
			for k, v := range values {
				reached := YMM()
				VCMPPS(U8(greaterOrEqual), cut, v, reached)
				VPSUBD(reached, ranks[k], ranks[k])
			}
			ADDQ(U8(4), cuts)
		})
		VPACKUSDW(ranks[1], ranks[0], ranks[0])
		VPACKUSDW(ranks[3], ranks[2], ranks[2])
		VPACKUSWB(ranks[2], ranks[0], ranks[0])
		VPERMD(ranks[0], load(order), ranks[0])
		VMOVDQU(ranks[0], Mem{Base: dst})
		ADDQ(U8(32), dst)
		ADDQ(U32(128), x)
	})
	finish()
}

// rankWide takes 64 numbers at a time through a binary search in each run of 31
// cuts, which two registers hold, and adds up the ranks.
func rankWide() {
	function("rankAVX512", "dst []uint8, x, cuts []float32")
	const greaterOrEqual, run = 0x1d, 31
	dst, x, groups := slice("dst"), slice("x"), length("x")
	SHRQ(U8(6), groups)
	number := func(n int) Mem { return constantBits(fmt.Sprint("number", n), uint32(n)) }
	repeat("group", groups, func() {
		var values, ranks [4]vector
		for k := range values {
			values[k], ranks[k] = load(Mem{Base: x, Disp: wide * k}), zero()
		}
		cuts, left := slice("cuts"), length("cuts")
		mark("run")
		// No number reaches the NaNs that stand after the last cut.
		low, high, bits, present := load(constantBits("nan", 0x7fc00000)), ZMM(), GP64(), K()
		VMOVAPS(low, high)
		MOVQ(U32(1<<run-1), bits)
		BZHIQ(left, bits, bits)
		KMOVQ(bits, present)
		VMOVUPS(Mem{Base: cuts}, present, low)
		KSHIFTRQ(U8(16), present, present)
		VMOVUPS(Mem{Base: cuts, Disp: wide}, present, high)
		var found [4]vector
		for k := range found {
			found[k] = zero()
		}
		for step := (run + 1) / 2; step > 0; step /= 2 {
			for k, v := range values {
				cut, reached := ZMM(), K()
				VPORD(number(step-1), found[k], cut)
				VPERMI2PS(high, low, cut)
				VCMPPS(U8(greaterOrEqual), cut, v, reached)
				VPORD(number(step), found[k], reached, found[k])
			}
		}
		for k, rank := range ranks {
			VPADDD(found[k], rank, rank)
		}
		ADDQ(U8(4*run), cuts)
		SUBQ(U8(run), left)
		JGT(target("run"))
		for k, rank := range ranks {
			VPMOVDB(rank, Mem{Base: dst, Disp: 16 * k})
		}
		ADDQ(U8(64), dst)
		ADDQ(U32(256), x)
	})
	finish()
}

func broadcastByte(m Mem) vector {
	v := newVector()
	VPBROADCASTB(m, v)
	return v
}

// A mover writes the steps of one fork, whose tests leave a mask with AVX-512
// and bytes of all ones with AVX2.
type mover struct{ from, to vector }

func newMover(fork reg.Register) mover {
	m := mover{broadcastByte(Mem{Base: fork, Disp: forkFrom}), broadcastByte(Mem{Base: fork, Disp: forkTo})}
	if width == narrow {
		VPXOR(m.from, m.to, m.to) // AVX2 moves a row by flipping the bits that differ.
	}
	return m
}

// move moves the rows at From that have passed.
func (m mover) move(place vector, passed Op) {
	if width == wide {
		VPCMPEQB(m.from, place, passed, passed)
		VMOVDQU8(m.to, passed, place)
		return
	}
	here := YMM()
	VPAND(m.to, passed, passed)
	VPCMPEQB(m.from, place, here)
	VPAND(here, passed, passed)
	VPXOR(passed, place, place)
}

func atLeast(bytes Mem, least vector) Op {
	if width == wide {
		const lessOrEqual = 2
		passed := K()
		VPCMPUB(U8(lessOrEqual), bytes, least, passed)
		return passed
	}
	passed := YMM()
	VPMINUB(bytes, least, passed)
	VPCMPEQB(least, passed, passed)
	return passed
}

// inSet looks bytes up in the halves of a ByteSet.
func inSet(bytes Mem, low, high vector) Op {
	// A shuffle gives zero where the top bit is set.
	b, found, mask := load(bytes), newVector(), load(bytes.Offset(laneSize))
	VPSHUFB(b, low, found)
	VXORPS(constantBits("topBits", 0x80808080), b, b)
	VPSHUFB(b, high, b)
	VORPS(b, found, found)
	if width == wide {
		passed := K()
		VPTESTMB(mask, found, passed)
		return passed
	}
	VPAND(mask, found, found)
	VPCMPEQB(mask, found, found)
	return found
}

// route keeps the places of a whole block in registers.
func route() {
	function("routeAVX", "at, lanes *uint8, last int, forks []struct{Set [32]uint8; Lane uint32; Least, From, To uint8}")
	bothWidths(nil, func() {
		lanes, last, fork := integer("lanes"), integer("last"), slice("forks")
		places := make([]vector, laneSize/width)
		for k := range places {
			places[k] = zero()
		}
		repeat("fork", length("forks"), func() {
			lane := GP64()
			MOVL(Mem{Base: fork, Disp: forkLane}, lane.As32())
			CMPQ(lane, last)
			CMOVQHI(last, lane)
			SHLQ(U8(8), lane)
			ADDQ(lanes, lane)
			m := newMover(fork)
			CMPB(Mem{Base: fork, Disp: forkLeast}, U8(0))
			JEQ(target("set"))
			least := broadcastByte(Mem{Base: fork, Disp: forkLeast})
			for k, place := range places {
				m.move(place, atLeast(Mem{Base: lane, Disp: width * k}, least))
			}
			JMP(target("next"))
			mark("set")
			low, high, spread := newVector(), newVector(), VBROADCASTI128
			if width == wide {
				spread = func(m, v Op) { VBROADCASTI32X4(m, v) }
			}
			spread(Mem{Base: fork}, low)
			spread(Mem{Base: fork, Disp: 16}, high)
			for k, place := range places {
				m.move(place, inSet(Mem{Base: lane, Disp: width * k}, low, high))
			}
			mark("next")
			ADDQ(U8(forkSize), fork)
		})
		at := integer("at")
		for k, place := range places {
			VMOVUPS(place, Mem{Base: at, Disp: width * k})
		}
	})
}
