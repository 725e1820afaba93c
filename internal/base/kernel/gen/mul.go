package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A tile of 6 rows by 16 columns takes twelve registers, which leaves two for a
// row of b and two for elements of a. With AVX-512, 64 columns take 24 of 32.
const tileRows = 6

// A panel is a product whose rows are so many vectors or, if masked, a part of them.
type panel struct {
	c, cStride, a, aRow, aStep, bStride reg.Register
	vectors                             int
	mask                                reg.Register // the address of the masks for AVX2, or the opmask of the last vector
}

const panelParameters = "c *float32, cStride int, a *float32, aRow, aStep int, b *float32, bStride, m, k, keep int"

func newPanel() panel {
	return panel{
		c: integer("c"), cStride: inBytes(integer("cStride")),
		a: integer("a"), aRow: inBytes(integer("aRow")), aStep: inBytes(integer("aStep")),
		bStride: inBytes(integer("bStride")),
	}
}

func mulPanel(name string, masked bool) {
	function(name, panelParameters+", mask *int32")
	p := newPanel()
	if p.vectors = 2; masked {
		p.mask = integer("mask")
	}
	p.multiply()
}

func mulWidePanel() {
	function("mulPanelAVX512", panelParameters+", vectors, mask int")
	p := newPanel()
	p.mask = K()
	KMOVQ(integer("mask"), p.mask)
	for p.vectors = 4; p.vectors > 0; p.vectors-- {
		scope = fmt.Sprint("vectors", p.vectors)
		if p.vectors > 1 {
			CMPQ(integer("vectors"), U8(p.vectors))
			JLT(target("done"))
		}
		p.multiply()
		if p.vectors > 1 {
			mark("done")
		}
	}
}

func (p panel) multiply() {
	left := integer("m")
	for rows := tileRows; rows > 0; rows-- {
		label := fmt.Sprint("rows", rows)
		mark(label)
		CMPQ(left, U8(rows))
		JLT(target(fmt.Sprint("rows", rows-1)))
		p.tile(label, rows)
		SUBQ(U8(rows), left)
		JMP(target(label))
	}
	mark("rows0")
	finish()
}

// tile computes the next rows of the panel. Every sum is one chain of fused
// multiply-adds in the order of k, whatever the number of rows.
func (p panel) tile(label string, rows int) {
	sums := make([][]vector, rows)
	for i := range sums {
		for range p.vectors {
			sums[i] = append(sums[i], zero())
		}
	}
	CMPQ(integer("keep"), U8(0))
	JEQ(target(label + "start"))
	c := duplicate(p.c)
	for _, sum := range sums {
		p.load(c, sum)
		ADDQ(p.cStride, c)
	}
	mark(label + "start")
	p.accumulate(label, sums)
	for _, sum := range sums {
		p.store(p.c, sum)
		ADDQ(p.cStride, p.c)
		ADDQ(p.aRow, p.a)
	}
}

func (p panel) accumulate(label string, sums [][]vector) {
	// An address reaches three rows of a, so there is a pointer for each three.
	a := []reg.Register{duplicate(p.a)}
	if len(sums) > 3 {
		a = append(a, GP64())
		LEAQ(Mem{Base: p.a, Index: p.aRow, Scale: 2}, a[1])
		ADDQ(p.aRow, a[1])
	}
	b, k := integer("b"), integer("k")
	unrolling := []int{4, 1}
	if width == wide {
		unrolling = []int{1} // Its steps are long enough.
	}
	for _, steps := range unrolling {
		loop := fmt.Sprint(label, "by", steps)
		CMPQ(k, U8(steps))
		JLT(target(loop + "done"))
		mark(loop)
		for range steps {
			p.step(sums, a, b)
		}
		SUBQ(U8(steps), k)
		CMPQ(k, U8(steps))
		JGE(target(loop))
		mark(loop + "done")
	}
}

func (p panel) step(sums [][]vector, a []reg.Register, b reg.Register) {
	row := make([]vector, p.vectors)
	for j := range row {
		row[j] = newVector()
	}
	p.load(b, row)
	for i, sum := range sums {
		at := Mem{Base: a[i/3]}
		if i%3 > 0 {
			at = at.Idx(p.aRow, uint8(i%3))
		}
		factor := broadcast(at)
		for j := range row {
			VFMADD231PS(row[j], factor, sum[j])
		}
	}
	for _, pointer := range a {
		ADDQ(p.aStep, pointer)
	}
	ADDQ(p.bStride, b)
}

func (p panel) load(from reg.Register, row []vector) {
	for j, v := range row {
		p.move(j, Mem{Base: from, Disp: width * j}, v)
	}
}

func (p panel) store(to reg.Register, row []vector) {
	for j, v := range row {
		p.move(j, v, Mem{Base: to, Disp: width * j})
	}
}

// move loads or stores the given vector of a panel's row.
func (p panel) move(j int, from, to Op) {
	switch {
	case p.mask == nil || width == wide && j < p.vectors-1:
		VMOVUPS(from, to)
	case width == narrow:
		VMASKMOVPS(from, load(Mem{Base: p.mask, Disp: width * j}), to)
	case IsMem(from):
		VMOVUPS_Z(from, p.mask, to)
	default:
		VMOVUPS(from, p.mask, to)
	}
}

// transpose turns the first eight rows of src into columns of dst.
func transpose() {
	function("transposeAVX2", "dst, src Matrix")
	dst, src := matrix("dst"), matrix("src")
	eachVector(wholeVectors(field("src", "Cols")), func(at address) {
		var rows, pairs, quads [8]vector
		row := duplicate(src.row)
		for i := range rows {
			rows[i], pairs[i], quads[i] = load(at(row)), newVector(), newVector()
			ADDQ(src.stride, row)
		}
		for i := 0; i < 8; i += 2 {
			VUNPCKLPS(rows[i+1], rows[i], pairs[i])
			VUNPCKHPS(rows[i+1], rows[i], pairs[i+1])
		}
		for i := 0; i < 8; i += 4 {
			for j := range 2 {
				VUNPCKLPD(pairs[i+j+2], pairs[i+j], quads[i+2*j])
				VUNPCKHPD(pairs[i+j+2], pairs[i+j], quads[i+2*j+1])
			}
		}
		for _, halves := range []U8{0x20, 0x31} {
			for i := range 4 {
				column := newVector()
				VPERM2F128(halves, quads[i+4], quads[i], column)
				VMOVUPS(column, Mem{Base: dst.row})
				ADDQ(dst.stride, dst.row)
			}
		}
	})
	finish()
}
