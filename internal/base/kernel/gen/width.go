package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The bytes in a vector of AVX2 and of AVX-512.
const narrow, wide = 32, 64

var (
	// width is the size of a vector in the code being written.
	width int
	// scope keeps the labels of a function's bodies apart.
	scope string
)

func mark(label string) { Label(scope + label) }

func target(label string) LabelRef { return LabelRef(scope + label) }

func newVector() vector {
	if width == wide {
		return ZMM()
	}
	return YMM()
}

// bothWidths writes body for AVX-512 and for AVX2. The first runs if the
// processor has it and the number of floats, if any, leaves no half vector.
func bothWidths(floats reg.Register, body func()) {
	CMPB(NewDataAddr(Symbol{Name: "·avx512"}, 0), U8(0))
	JEQ(LabelRef("avx2"))
	if floats != nil {
		TESTQ(U32(narrow/4), floats)
		JNZ(LabelRef("avx2"))
	}
	width, scope = wide, "avx512_"
	body()
	finish()
	width, scope = narrow, ""
	Label("avx2")
	body()
	finish()
}

// keepAbove sets the lanes of v to zero in which x is not above limit. It may destroy x.
func keepAbove(v, x vector, limit Op) {
	const greater = 0x1e
	if width == wide {
		above := K()
		VCMPPS(U8(greater), limit, x, above)
		VMOVAPS_Z(v, above, v)
		return
	}
	VCMPPS(U8(greater), limit, x, x)
	VANDPS(x, v, v)
}
