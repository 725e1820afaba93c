package kernel

// A Mode changes what Mul computes. Modes are combined with |.
type Mode uint8

// The modes.
const (
	// Overwrite is the plain product c = a·b.
	Overwrite Mode = 0
	// Accumulate adds the product to c.
	Accumulate Mode = 1
	// TransposeA multiplies by the transpose of a.
	TransposeA Mode = 2
)

// The blocks keep a panel of b in the first-level cache, and the rows of a that
// pass over it in the second.
const (
	panelCols     = 16
	widePanelCols = 64 // with AVX-512
	blockRows     = 192
	blockDepth    = 128
)

// edgeMask, read from index panelCols-n on, selects n columns.
var edgeMask = [2 * panelCols]int32{-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1}

// A factor is the left operand of a product: (i, p) is data[i*row+p*step].
type factor struct {
	data      []float32
	row, step int
	depth     int
}

// Mul computes c[i][j] = Σ a[i][p] * b[p][j], where c overlaps neither operand.
// An element depends on its row of a and its column of b alone, so a product may
// be cut up in any way. It is fastest on matrices from NewMatrix.
func Mul(c, a, b Matrix, mode Mode) {
	c.mustBe(c.Rows, b.Cols)
	b.mustBe(b.Rows, c.Cols)
	left := factor{a.Data, a.Stride, 1, b.Rows}
	if mode&TransposeA != 0 {
		a.mustBe(b.Rows, c.Rows)
		left.row, left.step = 1, a.Stride
	} else {
		a.mustBe(c.Rows, b.Rows)
	}
	switch keep := mode&Accumulate != 0; {
	case c.Cols == 0:
	case (accelerated || neon) && left.depth > 0:
		mulBlocks(c, left, b, keep)
	default:
		mulPortable(c, left, b, keep)
	}
}

func mulBlocks(c Matrix, a factor, b Matrix, keep bool) {
	for i := 0; i < c.Rows; i += blockRows {
		rows := min(blockRows, c.Rows-i)
		for p := 0; p < a.depth; p += blockDepth {
			depth, kept := min(blockDepth, a.depth-p), Bit(keep || p > 0)
			ap := &a.data[i*a.row+p*a.step]
			for j := 0; j < c.Cols; {
				cp, bp := &c.Data[i*c.Stride+j], &b.Data[p*b.Stride+j]
				width := min(panelCols, c.Cols-j)
				switch {
				case avx512:
					width = min(widePanelCols, c.Cols-j)
					vectors, last := (width-1)/wideLanes+1, (width-1)%wideLanes+1
					mulPanelAVX512(cp, c.Stride, ap, a.row, a.step, bp, b.Stride, rows, depth, kept, vectors, 1<<last-1)
				case accelerated && width == panelCols:
					mulPanelAVX2(cp, c.Stride, ap, a.row, a.step, bp, b.Stride, rows, depth, kept, nil)
				case accelerated:
					mulEdgeAVX2(cp, c.Stride, ap, a.row, a.step, bp, b.Stride, rows, depth, kept, &edgeMask[panelCols-width])
				case width == panelCols:
					mul16NEON(cp, c.Stride, ap, a.row, a.step, bp, b.Stride, rows, depth, kept)
				case width >= 4: // NEON has no masks, so it takes the edge in narrower panels.
					mul4NEON(cp, c.Stride, ap, a.row, a.step, bp, b.Stride, rows, depth, kept)
					width = 4
				default:
					mul1NEON(cp, c.Stride, ap, a.row, a.step, bp, b.Stride, rows, depth, kept)
					width = 1
				}
				j += width
			}
		}
	}
}

func mulPortable(c Matrix, a factor, b Matrix, keep bool) {
	for i := range c.Rows {
		sums := c.Row(i)
		if !keep {
			clear(sums)
		}
		p, n := 0, len(sums)
		for ; p+4 <= a.depth; p += 4 {
			from := a.data[i*a.row+p*a.step:]
			a0, a1, a2, a3 := from[0], from[a.step], from[2*a.step], from[3*a.step]
			b0, b1, b2, b3 := b.Row(p)[:n], b.Row(p + 1)[:n], b.Row(p + 2)[:n], b.Row(p + 3)[:n]
			for j := range sums {
				sums[j] += a0*b0[j] + a1*b1[j] + a2*b2[j] + a3*b3[j]
			}
		}
		for ; p < a.depth; p++ {
			ap := a.data[i*a.row+p*a.step]
			for j, bp := range b.Row(p) {
				sums[j] += ap * bp
			}
		}
	}
}

// Transpose sets dst[j][i] = src[i][j].
func Transpose(dst, src Matrix) {
	dst.mustBe(src.Cols, src.Rows)
	done, whole := sameShape(src), src.Rows&^(lanes-1)
	for i := 0; done > 0 && i < whole; i += lanes {
		transposeAVX2(dst.Columns(i, i+lanes), src.Slice(i, i+lanes))
	}
	for i := range src.Rows {
		if i == whole {
			done = 0
		}
		for j := done; j < src.Cols; j++ {
			dst.Data[j*dst.Stride+i] = src.Data[i*src.Stride+j]
		}
	}
}
