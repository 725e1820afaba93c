package kernel

import "math"

// Moments sets sums[j] = Σ d and squares[j] = Σ d², for d = x[i][j] - centre[j].
func Moments(x Matrix, centre, sums, squares []float32) {
	mustHold(x.Cols, centre, sums, squares)
	clear(sums[:x.Cols])
	clear(squares[:x.Cols])
	done := sameShape(x)
	if done > 0 {
		momentsAVX(x, centre, sums, squares)
	}
	for i := 0; done < x.Cols && i < x.Rows; i++ {
		row := x.Row(i)
		for j := done; j < len(row); j++ {
			d := row[j] - centre[j]
			sums[j] += d
			squares[j] += d * d
		}
	}
}

// MixColumns sets g[i][j] = u[j]*g[i][j] + v[j]*x[i][j] + w[j].
func MixColumns(g, x Matrix, u, v, w []float32) {
	mustHold(g.Cols, u, v, w)
	done := sameShape(g, x)
	if done > 0 {
		mixColumnsAVX(g, x, u, v, w)
	}
	for i := 0; done < g.Cols && i < g.Rows; i++ {
		gi, xi := g.Row(i), x.Row(i)
		for j := done; j < len(gi); j++ {
			gi[j] = u[j]*gi[j] + v[j]*xi[j] + w[j]
		}
	}
}

// MixRows sets dst[i][j] = u[i]*a[i][j] + v[i]*b[i][j]. It may work in place.
func MixRows(dst, a, b Matrix, u, v []float32) {
	mustHold(dst.Rows, u, v)
	done := sameShape(dst, a, b)
	if done > 0 {
		mixRowsAVX(dst, a, b, u, v)
	}
	for i := 0; done < dst.Cols && i < dst.Rows; i++ {
		to, ai, bi := dst.Row(i), a.Row(i), b.Row(i)
		for j := done; j < len(to); j++ {
			to[j] = u[i]*ai[j] + v[i]*bi[j]
		}
	}
}

// RowDots sets dst[i] = Σ a[i][j] * b[i][j].
func RowDots(dst []float32, a, b Matrix) {
	mustHold(a.Rows, dst)
	done := sameShape(a, b)
	if done > 0 {
		rowDotsAVX(dst, a, b)
	} else {
		clear(dst[:a.Rows])
	}
	for i := 0; done < a.Cols && i < a.Rows; i++ {
		sum, ai, bi := dst[i], a.Row(i), b.Row(i)
		for j := done; j < len(ai); j++ {
			sum += ai[j] * bi[j]
		}
		dst[i] = sum
	}
}

// ScaleByOuterSum sets dst[i][j] = x[i][j] * (u[i] + v[j]).
func ScaleByOuterSum(dst, x Matrix, u, v []float32) {
	mustHold(x.Rows, u)
	mustHold(x.Cols, v)
	done := sameShape(dst, x)
	if done > 0 {
		scaleByOuterSumAVX(dst, x, u, v)
	}
	for i := 0; done < x.Cols && i < x.Rows; i++ {
		to, from := dst.Row(i), x.Row(i)
		for j := done; j < len(to); j++ {
			to[j] = from[j] * (u[i] + v[j])
		}
	}
}

// Add sets dst[j] = a[j] + b[j]. It may work in place.
func Add(dst, a, b []float32) {
	a, b = a[:len(dst)], b[:len(dst)]
	done := vectorised(1, len(dst))
	if done > 0 {
		addAVX(dst, a, b)
	}
	for j := done; j < len(dst); j++ {
		dst[j] = a[j] + b[j]
	}
}

// AdamStep holds the constants of one step of Adam. Rate and Epsilon include the
// correction for the moments' start at zero.
type AdamStep struct{ Rate, Beta1, Beta2, Epsilon float32 }

// Adam moves the weights w against their gradient g:
//
//	mean   = Beta1*mean + (1-Beta1)*g
//	square = Beta2*square + (1-Beta2)*g²
//	w     -= Rate * mean / (√square + Epsilon)
//
// The moments of a weight that gets no gradient would decay into denormal
// numbers, which are slow. A tiny mean becomes zero, and the square has a floor.
func Adam(w, g, mean, square []float32, s AdamStep) {
	const tiny = 1e-30
	mustHold(len(w), g, mean, square)
	done := vectorised(1, len(w))
	if done > 0 {
		adamAVX(w, g, mean, square, s)
	}
	for j := done; j < len(w); j++ {
		m := g[j] + s.Beta1*(mean[j]-g[j])
		if math.Abs(float64(m)) <= tiny {
			m = 0
		}
		g2 := g[j]*g[j] + tiny
		mean[j], square[j] = m, g2+s.Beta2*(square[j]-g2)
		w[j] -= s.Rate * m / (float32(math.Sqrt(float64(square[j]))) + s.Epsilon)
	}
}
