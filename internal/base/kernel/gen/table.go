package main

import (
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const cellSize = 12

func cellRows() cursor {
	cells := cursor{slice("cells"), integer("slots")}
	IMUL3Q(U8(cellSize), cells.stride, cells.stride)
	return cells
}

// readCell returns the two table rows that a cell names, and their factors.
func readCell(cell, last reg.Register, table cursor) (rows [2]reg.Register, factors [2]vector) {
	low, high := GP64(), GP64()
	MOVL(Mem{Base: cell}, low.As32())
	CMPQ(low, last)
	CMOVQHI(last, low)
	IMULQ(table.stride, low)
	ADDQ(table.row, low)
	LEAQ(Mem{Base: low, Index: table.stride, Scale: 1}, high)
	return [2]reg.Register{low, high},
		[2]vector{broadcast(Mem{Base: cell, Disp: 4}), broadcast(Mem{Base: cell, Disp: 8})}
}

// gather sums count slots, in registers, for the first so many columns of each
// row. The table and the cells start at slot first; after slot 0, it adds to dst.
func gather(name string, columns int) {
	function(name, "dst, table Matrix, cells []Cell, slots, slotRows, first, count int")
	if strings.HasSuffix(name, "AVX") {
		bothWidths(nil, func() { gatherRows(columns) })
		return
	}
	gatherRows(columns)
	finish()
}

func gatherRows(columns int) {
	dst, table, cells := matrix("dst"), matrix("table"), cellRows()
	last := integer("slotRows")
	slotSize := duplicate(last)
	IMULQ(table.stride, slotSize)
	SUBQ(U8(2), last)
	eachRow("dst", []cursor{dst, cells}, func() {
		sums := make([]vector, 4*columns/width)
		for j := range sums {
			sums[j] = zero()
		}
		CMPQ(integer("first"), U8(0))
		JEQ(target("start"))
		for j, sum := range sums {
			VMOVUPS(Mem{Base: dst.row, Disp: width * j}, sum)
		}
		mark("start")
		slot, cell := cursor{duplicate(table.row), table.stride}, duplicate(cells.row)
		repeat("slot", integer("count"), func() {
			rows, factors := readCell(cell, last, slot)
			for side, row := range rows {
				for j, sum := range sums {
					VFMADD231PS(Mem{Base: row, Disp: width * j}, factors[side], sum)
				}
			}
			ADDQ(U8(cellSize), cell)
			ADDQ(slotSize, slot.row)
		})
		for j, sum := range sums {
			VMOVUPS(sum, Mem{Base: dst.row, Disp: width * j})
		}
	})
}

func scatter() {
	function("scatterAVX", "table, src Matrix, cells []Cell, slots int")
	bothWidths(field("src", "Cols"), func() {
		table, src, cells := matrix("table"), matrix("src"), cellRows()
		last := field("table", "Rows")
		SUBQ(U8(2), last)
		size := wholeVectors(field("src", "Cols"))
		eachRow("src", []cursor{src, cells}, func() {
			rows, factors := readCell(cells.row, last, table)
			eachVector(size, func(at address) {
				v := load(at(src.row))
				addProductTo(at(rows[0]), factors[0], v)
				addProductTo(at(rows[1]), factors[1], v)
			})
		})
	})
}
