package kernel

import "math"

// An Activation is the non-linear function that ends a layer.
type Activation uint8

// The activations.
const (
	ReLU Activation = iota
	Tanh
)

// Apply sets dst[i][j] = f(scale[j]*x[i][j] + shift[j]). It may work in place.
func (f Activation) Apply(dst, x Matrix, scale, shift []float32) {
	mustHold(x.Cols, scale, shift)
	done := sameShape(dst, x)
	if done > 0 && f == Tanh {
		tanhAVX(dst, x, scale, shift)
	} else if done > 0 {
		reluAVX(dst, x, scale, shift)
	}
	for i := 0; done < x.Cols && i < x.Rows; i++ {
		to, from := dst.Row(i), x.Row(i)
		for j := done; j < len(from); j++ {
			if v := scale[j]*from[j] + shift[j]; f == Tanh {
				e := exp2(2 * math.Log2E * v)
				to[j] = (e - 1) / (e + 1)
			} else {
				to[j] = max(v, 0)
			}
		}
	}
}

// Gradient takes g back through the activation whose output was y, and gathers
// the column sums that batch norm needs to go on:
//
//	g[i][j] *= slope of f where it gave y[i][j]
//	sums[j] = Σ g[i][j]
//	dots[j] = Σ g[i][j] * (x[i][j] - centre[j])
func (f Activation) Gradient(g, y, x Matrix, centre, sums, dots []float32) {
	mustHold(g.Cols, centre, sums, dots)
	clear(sums[:g.Cols])
	clear(dots[:g.Cols])
	done := sameShape(g, y, x)
	if done > 0 && f == Tanh {
		tanhGradientAVX(g, y, x, centre, sums, dots)
	} else if done > 0 {
		reluGradientAVX(g, y, x, centre, sums, dots)
	}
	for i := 0; done < g.Cols && i < g.Rows; i++ {
		gi, yi, xi := g.Row(i), y.Row(i), x.Row(i)
		for j := done; j < len(gi); j++ {
			if f == Tanh {
				gi[j] *= 1 - yi[j]*yi[j]
			} else if yi[j] <= 0 {
				gi[j] = 0
			}
			sums[j] += gi[j]
			dots[j] += gi[j] * (xi[j] - centre[j])
		}
	}
}

// ExpSums replaces x[i][j] by e = exp(scale*x[i][j] + shift), and sets
// rowSums[i] = Σ e*v[j] and colSums[j] = Σ e*u[i]. Each e is held between 2^-115
// and 2^115, so none is zero, denormal or infinite.
func ExpSums(x Matrix, scale, shift float32, u, v, rowSums, colSums []float32) {
	mustHold(x.Rows, u, rowSums)
	mustHold(x.Cols, v, colSums)
	clear(rowSums[:x.Rows])
	clear(colSums[:x.Cols])
	scale, shift = scale*math.Log2E, shift*math.Log2E
	done := sameShape(x)
	if done > 0 {
		expSumsAVX(x, scale, shift, u, v, rowSums, colSums)
	}
	for i := 0; done < x.Cols && i < x.Rows; i++ {
		row := x.Row(i)
		for j := done; j < len(row); j++ {
			e := exp2(scale*row[j] + shift)
			row[j] = e
			rowSums[i] += e * v[j]
			colSums[j] += e * u[i]
		}
	}
}

// exp2 returns 2^t: the nearest whole number goes into the exponent bits, and the
// rest through the Taylor series.
func exp2(t float32) float32 {
	const limit, bias = 115, 127
	t = min(max(t, -limit), limit)
	exponent := int32(t + (bias + 0.5))
	r := (t - float32(exponent-bias)) * math.Ln2
	series := 1 + r*(1+r*(1./2+r*(1./6+r*(1./24+r*(1./120+r*(1./720))))))
	return series * math.Float32frombits(uint32(exponent)<<23)
}
