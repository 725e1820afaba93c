package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// exp2 replaces t by 2^t: the nearest whole number goes into the exponent bits,
// and the rest through the Taylor series.
func exp2(t vector) {
	const degree, limit = 6, 115
	VMINPS(constant("highest", limit), t, t)
	VMAXPS(constant("lowest", -limit), t, t)
	whole, rest := newVector(), newVector()
	VCVTPS2DQ(t, whole)
	VCVTDQ2PS(whole, rest)
	VSUBPS(rest, t, rest)
	term := func(n int) Mem {
		return constant(fmt.Sprint("term", n), math.Pow(math.Ln2, float64(n))/math.Gamma(float64(n+1)))
	}
	VMOVUPS(term(degree), t)
	for n := degree - 1; n >= 0; n-- {
		VFMADD213PS(term(n), rest, t)
	}
	VPSLLD(U8(23), whole, whole)
	VPADDD(whole, t, t)
}

// tanh is (e^2x - 1) / (e^2x + 1).
func tanh(x vector) {
	VMULPS(constant("twoLog2E", 2*math.Log2E), x, x)
	exp2(x)
	above := newVector()
	VADDPS(constant("one", 1), x, above)
	VSUBPS(constant("one", 1), x, x)
	VDIVPS(above, x, x)
}

func relu(x vector) { VMAXPS(constant("zero", 0), x, x) }

// tanhSlope multiplies g by 1 - y².
func tanhSlope(g, y vector) {
	VFNMADD213PS(constant("one", 1), y, y)
	VMULPS(y, g, g)
}

// reluSlope keeps g where y > 0.
func reluSlope(g, y vector) { keepAbove(g, y, constant("zero", 0)) }

func activate(name string, f func(vector)) {
	function(name, "dst, x Matrix, scale, shift []float32")
	bothWidths(field("x", "Cols"), func() {
		dst, x, scale, shift := matrix("dst"), matrix("x"), slice("scale"), slice("shift")
		eachElement("x", []cursor{dst, x}, func(at address) {
			v := load(at(x.row))
			VFMADD213PS(at(shift), load(at(scale)), v)
			f(v)
			VMOVUPS(v, at(dst.row))
		})
	})
}

func activationGradient(name string, slope func(g, y vector)) {
	function(name, "g, y, x Matrix, centre, sums, dots []float32")
	bothWidths(field("g", "Cols"), func() {
		g, y, x := matrix("g"), matrix("y"), matrix("x")
		centre, sums, dots := slice("centre"), slice("sums"), slice("dots")
		eachElement("g", []cursor{g, y, x}, func(at address) {
			v := load(at(g.row))
			slope(v, load(at(y.row)))
			VMOVUPS(v, at(g.row))
			addTo(at(sums), v)
			centred := load(at(x.row))
			VSUBPS(at(centre), centred, centred)
			addProductTo(at(dots), v, centred)
		})
	})
}

func moments() {
	function("momentsAVX", "x Matrix, centre, sums, squares []float32")
	bothWidths(field("x", "Cols"), func() {
		x, centre, sums, squares := matrix("x"), slice("centre"), slice("sums"), slice("squares")
		eachElement("x", []cursor{x}, func(at address) {
			v := load(at(x.row))
			VSUBPS(at(centre), v, v)
			addTo(at(sums), v)
			addProductTo(at(squares), v, v)
		})
	})
}

func mixColumns() {
	function("mixColumnsAVX", "g, x Matrix, u, v, w []float32")
	bothWidths(field("g", "Cols"), func() {
		g, x, u, v, w := matrix("g"), matrix("x"), slice("u"), slice("v"), slice("w")
		eachElement("g", []cursor{g, x}, func(at address) {
			sum := load(at(w))
			VFMADD231PS(at(v), load(at(x.row)), sum)
			VFMADD231PS(at(u), load(at(g.row)), sum)
			VMOVUPS(sum, at(g.row))
		})
	})
}

func mixRows() {
	function("mixRowsAVX", "dst, a, b Matrix, u, v []float32")
	bothWidths(field("dst", "Cols"), func() {
		dst, a, b, u, v := matrix("dst"), matrix("a"), matrix("b"), perRow("u"), perRow("v")
		size := wholeVectors(field("dst", "Cols"))
		eachRow("dst", []cursor{dst, a, b, u, v}, func() {
			ui, vi := broadcast(Mem{Base: u.row}), broadcast(Mem{Base: v.row})
			eachVector(size, func(at address) {
				sum := newVector()
				VMULPS(at(a.row), ui, sum)
				VFMADD231PS(at(b.row), vi, sum)
				VMOVUPS(sum, at(dst.row))
			})
		})
	})
}

func rowDots() {
	function("rowDotsAVX", "dst []float32, a, b Matrix")
	bothWidths(field("a", "Cols"), func() {
		dst, a, b := perRow("dst"), matrix("a"), matrix("b")
		size := wholeVectors(field("a", "Cols"))
		eachRow("a", []cursor{dst, a, b}, func() {
			sum := zero()
			eachVector(size, func(at address) { VFMADD231PS(at(a.row), load(at(b.row)), sum) })
			storeSum(Mem{Base: dst.row}, sum)
		})
	})
}

func expSums() {
	function("expSumsAVX", "x Matrix, scale, shift float32, u, v, rowSums, colSums []float32")
	bothWidths(field("x", "Cols"), func() {
		x, u, rowSums := matrix("x"), perRow("u"), perRow("rowSums")
		v, colSums := slice("v"), slice("colSums")
		scale, shift := scalar("scale"), scalar("shift")
		size := wholeVectors(field("x", "Cols"))
		eachRow("x", []cursor{x, u, rowSums}, func() {
			sum, ui := zero(), broadcast(Mem{Base: u.row})
			eachVector(size, func(at address) {
				e := load(at(x.row))
				VFMADD213PS(shift, scale, e)
				exp2(e)
				VMOVUPS(e, at(x.row))
				VFMADD231PS(at(v), e, sum)
				addProductTo(at(colSums), ui, e)
			})
			storeSum(Mem{Base: rowSums.row}, sum)
		})
	})
}

func scaleByOuterSum() {
	function("scaleByOuterSumAVX", "dst, x Matrix, u, v []float32")
	bothWidths(field("x", "Cols"), func() {
		dst, x, u, v := matrix("dst"), matrix("x"), perRow("u"), slice("v")
		size := wholeVectors(field("x", "Cols"))
		eachRow("x", []cursor{dst, x, u}, func() {
			ui := broadcast(Mem{Base: u.row})
			eachVector(size, func(at address) {
				product := newVector()
				VADDPS(at(v), ui, product)
				VMULPS(at(x.row), product, product)
				VMOVUPS(product, at(dst.row))
			})
		})
	})
}

func add() {
	function("addAVX", "dst, a, b []float32")
	bothWidths(length("dst"), func() {
		dst, a, b := slice("dst"), slice("a"), slice("b")
		eachVector(wholeVectors(length("dst")), func(at address) {
			sum := load(at(a))
			VADDPS(at(b), sum, sum)
			VMOVUPS(sum, at(dst))
		})
	})
}

func adam() {
	function("adamAVX", "w, g, mean, square []float32, s AdamStep")
	bothWidths(length("w"), func() {
		w, g, mean, square := slice("w"), slice("g"), slice("mean"), slice("square")
		rate, epsilon := scalar("s", "Rate"), scalar("s", "Epsilon")
		beta1, beta2, tiny := scalar("s", "Beta1"), scalar("s", "Beta2"), load(constant("tiny", 1e-30))
		// decay returns x + beta * (*old - x).
		decay := func(old Mem, x, beta vector) vector {
			v := load(old)
			VSUBPS(x, v, v)
			VFMADD213PS(x, beta, v)
			return v
		}
		eachVector(wholeVectors(length("w")), func(at address) {
			x, large := load(at(g)), newVector()
			m := decay(at(mean), x, beta1)
			VANDPS(constantBits("magnitude", 1<<31-1), m, large)
			keepAbove(m, large, tiny)
			VMOVUPS(m, at(mean))
			VFMADD213PS(tiny, x, x)
			v := decay(at(square), x, beta2)
			VMOVUPS(v, at(square))
			VSQRTPS(v, v)
			VADDPS(epsilon, v, v)
			VDIVPS(v, m, m)
			VFNMADD213PS(at(w), rate, m)
			VMOVUPS(m, at(w))
		})
	})
}
