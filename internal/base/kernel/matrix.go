// Package kernel holds the vector arithmetic: matrix products, table sums, the
// passes that a network makes over its activations, and the inner loops of trees.
//
// Every kernel has a portable version, which is always built. On processors with
// AVX2 and FMA, assembly takes over, with AVX-512 for the hottest loops where that
// is present; on arm64, NEON takes the products and the table sums. The build tag
// purego turns all of it off. All agree within rounding, and in each the result
// for a row depends neither on the other rows nor on its place among them.
//
// Shapes that do not fit are a mistake in the caller, and panic.
package kernel

//go:generate go run -C gen . -out ../kernel_amd64.s -pkg kernel

import "unsafe"

const (
	lanes     = 8  // floats in a vector
	wideLanes = 16 // and in one of AVX-512
	line      = 16 // floats in a cache line
)

// A Matrix is a view of Data in which row i starts at i*Stride.
type Matrix struct {
	Data               []float32
	Rows, Cols, Stride int
}

// NewMatrix returns a matrix of zeros, laid out for speed. Its rows start on a
// cache line and lie an odd number of lines apart, which spreads a column over
// all cache sets and so spares Mul from packing its operands.
func NewMatrix(rows, cols int) Matrix {
	stride := ((cols+line-1)/line | 1) * line
	data := make([]float32, rows*stride+line)
	skip := -(uintptr(unsafe.Pointer(&data[0])) / 4) % line
	return Matrix{data[skip:][:rows*stride], rows, cols, stride}
}

// Dense views data as rows of cols numbers, end to end.
func Dense(data []float32, cols int) Matrix {
	return Matrix{data, len(data) / cols, cols, cols}
}

// Repeat views one row as a matrix that has it in every row.
func Repeat(row []float32, rows int) Matrix {
	return Matrix{row, rows, len(row), 0}
}

// Row returns row i.
func (m Matrix) Row(i int) []float32 {
	return m.Data[i*m.Stride:][:m.Cols:m.Cols]
}

// Slice returns a view of rows lo up to hi.
func (m Matrix) Slice(lo, hi int) Matrix {
	return Matrix{m.Data[min(lo*m.Stride, len(m.Data)):], hi - lo, m.Cols, m.Stride}
}

// Columns returns a view of columns lo up to hi.
func (m Matrix) Columns(lo, hi int) Matrix {
	return Matrix{m.Data[min(lo, len(m.Data)):], m.Rows, hi - lo, m.Stride}
}

// Copy copies src to dst, which has the same shape.
func Copy(dst, src Matrix) {
	dst.mustBe(src.Rows, src.Cols)
	for i := range src.Rows {
		copy(dst.Row(i), src.Row(i))
	}
}

// mustBe stands in for the bounds checks that assembly lacks.
func (m Matrix) mustBe(rows, cols int) {
	if m.Rows != rows || m.Cols != cols || rows|cols|m.Stride < 0 ||
		rows > 0 && cols > 0 && len(m.Data) < (rows-1)*m.Stride+cols {
		panic("kernel: a matrix has the wrong shape")
	}
}

func mustHold(n int, vectors ...[]float32) {
	for _, v := range vectors {
		if len(v) < n {
			panic("kernel: a vector is too short")
		}
	}
}

// vectorised returns how many leading columns the assembly takes. The portable
// code does the rest.
func vectorised(rows, cols int) int {
	if !accelerated || rows == 0 {
		return 0
	}
	return cols &^ (lanes - 1)
}

// sameShape checks that all the matrices have one shape, and returns how many of
// their columns are vectorised.
func sameShape(all ...Matrix) int {
	for _, m := range all {
		m.mustBe(all[0].Rows, all[0].Cols)
	}
	return vectorised(all[0].Rows, all[0].Cols)
}
