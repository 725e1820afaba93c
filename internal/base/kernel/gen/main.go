// Command gen writes the x86 assembly of package kernel. It is a module of its
// own so that avo is no dependency of the product.
//
// Each function has the signature that kernel_amd64.go declares, and computes
// what its portable twin does. Apart from the matrix product, they cover whole
// vectors of eight columns and leave the rest to that twin. One whose name
// ends in AVX has a body for AVX2 and one for AVX-512, and chooses on entry.
package main

import (
	"math"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	ConstraintExpr("!purego")
	mulPanel("mulPanelAVX2", false)
	mulPanel("mulEdgeAVX2", true)
	mulWidePanel()
	transpose()
	gather("gather128AVX512", 128)
	gather("gather64AVX", 64)
	gather("gather32AVX", 32)
	gather("gather8AVX2", 8)
	scatter()
	activate("tanhAVX", tanh)
	activate("reluAVX", relu)
	activationGradient("tanhGradientAVX", tanhSlope)
	activationGradient("reluGradientAVX", reluSlope)
	moments()
	mixColumns()
	mixRows()
	rowDots()
	expSums()
	scaleByOuterSum()
	add()
	adam()
	tally()
	tallyRun()
	partition()
	rank()
	rankWide()
	route()
	merits()
	subtractPairs()
	least()
	addSquares()
	addUnequal()
	signedLogs()
	Generate()
}

type vector = reg.VecVirtual

// function starts a function, spelling out the types that avo cannot look up.
func function(name, parameters string) {
	width, scope = narrow, ""
	if strings.HasSuffix(name, "AVX512") {
		width = wide
	}
	TEXT(name, NOSPLIT, "func("+strings.NewReplacer(
		"Matrix", "struct{Data []float32; Rows, Cols, Stride int}",
		"Cell", "struct{Row uint32; Low, High float32}",
		"AdamStep", "struct{Rate, Beta1, Beta2, Epsilon float32}",
	).Replace(parameters)+")")
}

func finish() {
	VZEROUPPER()
	RET()
}

func integer(name string) reg.Register { return Load(Param(name), GP64()) }

func slice(name string) reg.Register { return Load(Param(name).Base(), GP64()) }

func field(name, field string) reg.Register { return Load(Param(name).Field(field), GP64()) }

// inBytes turns a number of floats into bytes.
func inBytes(r reg.Register) reg.Register {
	SHLQ(U8(2), r)
	return r
}

// wholeVectors turns a number of floats into the bytes of its whole vectors.
func wholeVectors(r reg.Register) reg.Register {
	ANDQ(I8(-8), r)
	return inBytes(r)
}

func duplicate(r reg.Register) reg.Register {
	c := GP64()
	MOVQ(r, c)
	return c
}

// A cursor points at a row of a matrix.
type cursor struct{ row, stride reg.Register }

func matrix(name string) cursor {
	return cursor{Load(Param(name).Field("Data").Base(), GP64()), inBytes(field(name, "Stride"))}
}

// perRow is a cursor over a slice that has one number for each row.
func perRow(name string) cursor { return cursor{row: slice(name)} }

// repeat runs body count times, which is at least once, and uses count up.
func repeat(label string, count reg.Register, body func()) {
	mark(label)
	body()
	DECQ(count)
	JNZ(target(label))
}

// eachRow runs body for each row of the named matrix, moving the cursors on.
func eachRow(name string, cursors []cursor, body func()) {
	repeat("row", field(name, "Rows"), func() {
		body()
		for _, c := range cursors {
			if c.stride == nil {
				ADDQ(U8(4), c.row)
			} else {
				ADDQ(c.stride, c.row)
			}
		}
	})
}

// An address gives the current vector of the row that starts at a register.
type address func(row reg.Register) Mem

// eachVector runs body for each vector in a row of the given size in bytes.
func eachVector(size reg.Register, body func(at address)) {
	offset := GP64()
	XORQ(offset, offset)
	mark("vector")
	body(func(row reg.Register) Mem { return Mem{Base: row, Index: offset, Scale: 1} })
	ADDQ(U8(width), offset)
	CMPQ(offset, size)
	JLT(target("vector"))
}

// eachElement runs body for each vector of the named matrix.
func eachElement(name string, cursors []cursor, body func(at address)) {
	size := wholeVectors(field(name, "Cols"))
	eachRow(name, cursors, func() { eachVector(size, body) })
}

func load(m Mem) vector {
	v := newVector()
	VMOVUPS(m, v)
	return v
}

// unzip loads four pairs of float64, and returns their first and second halves.
func unzip(a, b, c, d Mem) (firsts, seconds vector) {
	even, odd := newVector(), newVector()
	firsts, seconds = newVector(), newVector()
	VMOVUPD(a, even.AsX())
	VMOVUPD(b, odd.AsX())
	VINSERTF128(U8(1), c, even, even)
	VINSERTF128(U8(1), d, odd, odd)
	VUNPCKLPD(odd, even, firsts)
	VUNPCKHPD(odd, even, seconds)
	return firsts, seconds
}

func broadcast(m Mem) vector {
	v := newVector()
	VBROADCASTSS(m, v)
	return v
}

func zero() vector {
	v := newVector()
	VXORPS(v, v, v)
	return v
}

// scalar broadcasts a float32 parameter, or a field of a parameter.
func scalar(name string, fields ...string) vector {
	component := Param(name)
	for _, f := range fields {
		component = component.Field(f)
	}
	v := newVector()
	VBROADCASTSS(Load(component, XMM()), v)
	return v
}

// addTo is *m += v.
func addTo(m Mem, v vector) {
	sum := newVector()
	VADDPS(m, v, sum)
	VMOVUPS(sum, m)
}

// addProductTo is *m += a * b.
func addProductTo(m Mem, a, b vector) {
	sum := load(m)
	VFMADD231PS(a, b, sum)
	VMOVUPS(sum, m)
}

// storeSum writes the sum of the lanes of v, which it destroys.
func storeSum(m Mem, v vector) {
	sum, half := v.AsX(), XMM()
	if width == wide {
		upper := YMM()
		VEXTRACTF64X4(U8(1), v, upper)
		VADDPS(upper, v.AsY(), v.AsY())
	}
	VEXTRACTF128(U8(1), v.AsY(), half)
	VADDPS(half, sum, sum)
	VMOVHLPS(sum, sum, half)
	VADDPS(half, sum, sum)
	VMOVSHDUP(sum, half)
	VADDSS(half, sum, sum)
	VMOVSS(sum, m)
}

var constants = map[string]Mem{}

// constantBits returns a read-only vector with the same bits in every lane.
func constantBits(name string, bits uint32) Mem {
	return constantBits64(name, uint64(bits)<<32|uint64(bits))
}

// constantBits64 is constantBits for lanes of 64 bits.
func constantBits64(name string, bits uint64) Mem {
	if _, ok := constants[name]; !ok {
		constants[name] = GLOBL(name, RODATA|NOPTR)
		for i := range wide / 8 {
			DATA(8*i, U64(bits))
		}
	}
	return constants[name]
}

func constant(name string, value float64) Mem {
	return constantBits(name, math.Float32bits(float32(value)))
}
