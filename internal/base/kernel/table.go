package kernel

// A Cell stands for Low * table[Row] + High * table[Row+1]. A Row past the end
// is read as the last pair of rows.
type Cell struct {
	Row       uint32
	Low, High float32
}

func (c Cell) rows(table Matrix, first, count int) (low, high []float32) {
	row := first + int(min(c.Row, uint32(count-2)))
	return table.Row(row), table.Row(row + 1)
}

// tableColumns is sameShape for the table sums, which NEON takes too.
func tableColumns(m Matrix) int {
	if done := sameShape(m); !neon || m.Rows == 0 {
		return done
	}
	return m.Cols &^ (lanes - 1)
}

// Gather sets each row of dst to the sum of its cells, of which it has one for
// each slot. The table has slotRows rows for each slot, one slot after another.
func Gather(dst, table Matrix, cells []Cell, slotRows int) {
	slots := table.Rows / slotRows
	table.mustBe(slots*slotRows, dst.Cols)
	if slots == 0 || slotRows < 2 || len(cells) < dst.Rows*slots {
		panic("kernel: cells do not fit the table")
	}
	done := tableColumns(dst)
	if done > 0 {
		gatherBlocks(dst.Columns(0, done), table, cells, slotRows)
	}
	for i := 0; done < dst.Cols && i < dst.Rows; i++ {
		sums := dst.Row(i)
		clear(sums[done:])
		for slot, cell := range cells[i*slots:][:slots] {
			low, high := cell.rows(table, slot*slotRows, slotRows)
			for j := done; j < len(sums); j++ {
				sums[j] += cell.Low*low[j] + cell.High*high[j]
			}
		}
	}
}

// gatherBlocks takes all rows through a few slots at a time, so that those slots
// stay in the cache even if the whole table does not.
func gatherBlocks(dst, table Matrix, cells []Cell, slotRows int) {
	const blockSlots = 16
	slots := table.Rows / slotRows
	for first := 0; first < slots; first += blockSlots {
		count := min(blockSlots, slots-first)
		block := table.Slice(first*slotRows, (first+count)*slotRows)
		for j := 0; j < dst.Cols; {
			to, from := dst.Columns(j, dst.Cols), block.Columns(j, dst.Cols)
			switch {
			case neon && to.Cols >= 32:
				gather32NEON(to, from, cells[first:], slots, slotRows, first, count)
				j += 32
			case neon:
				gather8NEON(to, from, cells[first:], slots, slotRows, first, count)
				j += 8
			case avx512 && to.Cols >= 128:
				gather128AVX512(to, from, cells[first:], slots, slotRows, first, count)
				j += 128
			case to.Cols >= 64:
				gather64AVX(to, from, cells[first:], slots, slotRows, first, count)
				j += 64
			case to.Cols >= 32:
				gather32AVX(to, from, cells[first:], slots, slotRows, first, count)
				j += 32
			default:
				gather8AVX2(to, from, cells[first:], slots, slotRows, first, count)
				j += 8
			}
		}
	}
}

// Scatter is the gradient of Gather for the table of one slot. With c as
// cells[i*slots], it adds c.Low * src[i] to table[c.Row] and c.High * src[i] to
// the row after.
func Scatter(table, src Matrix, cells []Cell, slots int) {
	table.mustBe(table.Rows, src.Cols)
	if slots < 1 || table.Rows < 2 || len(cells) <= (src.Rows-1)*slots {
		panic("kernel: cells do not fit the table")
	}
	done := tableColumns(src)
	if done > 0 && neon {
		scatterNEON(table, src, cells, slots)
	} else if done > 0 {
		scatterAVX(table, src, cells, slots)
	}
	for i := 0; done < src.Cols && i < src.Rows; i++ {
		cell, row := cells[i*slots], src.Row(i)
		low, high := cell.rows(table, 0, table.Rows)
		for j := done; j < len(row); j++ {
			low[j] += cell.Low * row[j]
			high[j] += cell.High * row[j]
		}
	}
}
