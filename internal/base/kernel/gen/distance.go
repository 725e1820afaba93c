package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// least ends on a vector that may overlap the one before it.
func least() {
	function("leastAVX2", "values []float32) (least float32")
	values, n := slice("values"), length("values")
	lowest := load(Mem{Base: values, Index: n, Scale: 4, Disp: -32})
	eachVector(wholeVectors(n), func(at address) { VMINPS(at(values), lowest, lowest) })
	low, half := lowest.AsX(), XMM()
	VEXTRACTF128(U8(1), lowest, half)
	VMINPS(half, low, low)
	VMOVHLPS(low, low, half)
	VMINPS(half, low, low)
	VMOVSHDUP(low, half)
	VMINSS(half, low, low)
	VZEROUPPER()
	Store(low, Return("least"))
	RET()
}

func addUnequal() {
	function("addUnequalAVX2", "dst, x []float32, value, amount float32")
	const notEqual = 4
	dst, x, value, amount := slice("dst"), slice("x"), scalar("value"), scalar("amount")
	eachVector(wholeVectors(length("dst")), func(at address) {
		v := YMM()
		VCMPPS(U8(notEqual), at(x), value, v)
		VANDPS(amount, v, v)
		addTo(at(dst), v)
	})
	finish()
}

func addSquares() {
	function("addSquaresAVX2", "dst, x []float32, centre float32")
	dst, x, centre := slice("dst"), slice("x"), scalar("centre")
	eachVector(wholeVectors(length("dst")), func(at address) {
		v := YMM()
		VSUBPS(at(x), centre, v)
		VMULPS(v, v, v)
		addTo(at(dst), v)
	})
	finish()
}

// signedLogs fuses no product, so that it rounds just as SignedLog does.
func signedLogs() {
	function("signedLogsAVX2", "dst []float64, x []float32, logs *float64")
	const logBits, twoTo52 = 8, 1 << 52
	dst, x, logs, groups := slice("dst"), slice("x"), integer("logs"), length("x")
	SHRQ(U8(2), groups)
	sign, one := load(constantBits64("wideSign", 1<<63)), load(constantBits64("wideOne", math.Float64bits(1)))
	mantissa := load(constantBits64("mantissa", twoTo52-1))
	repeat("group", groups, func() {
		v, b, index, share := YMM(), YMM(), YMM(), YMM()
		VCVTPS2PD(Mem{Base: x}, v)
		VANDNPD(v, sign, b)
		VADDPD(one, b, b)
		VPAND(mantissa, b, index)
		VPSRLQ(U8(52-logBits), index, index)
		VPSLLQ(U8(logBits), b, share)
		VPAND(mantissa, share, share)
		VPOR(one, share, share)
		VSUBPD(one, share, share)
		// A small whole number in the mantissa of 2⁵² adds itself to it.
		VPSRLQ(U8(52), b, b)
		VPOR(constantBits64("twoTo52", math.Float64bits(twoTo52)), b, b)
		VSUBPD(constantBits64("exponentBias", math.Float64bits(twoTo52+1023)), b, b)
		// Each load brings an entry and the next. Four of them beat two gathers.
		entries := func(indices vector) (first, second Mem) {
			i, j := GP64(), GP64()
			VMOVQ(indices.AsX(), i)
			VPEXTRQ(U8(1), indices.AsX(), j)
			return Mem{Base: logs, Index: i, Scale: 8}, Mem{Base: logs, Index: j, Scale: 8}
		}
		first, second := entries(index)
		VEXTRACTI128(U8(1), index, index.AsX())
		third, fourth := entries(index)
		low, high := unzip(first, second, third, fourth)
		VSUBPD(low, high, high)
		VMULPD(share, high, high)
		VADDPD(high, low, low)
		VADDPD(low, b, b)
		VANDPD(sign, v, v)
		VORPD(v, b, b)
		VMOVUPD(b, Mem{Base: dst})
		ADDQ(U8(16), x)
		ADDQ(U8(32), dst)
	})
	finish()
}
