package kernel

// Least returns the smallest of values, of which there is at least one and none is NaN.
func Least(values []float32) float32 {
	if accelerated && len(values) >= lanes {
		return leastAVX2(values)
	}
	least := values[0]
	for _, x := range values {
		if x < least {
			least = x
		}
	}
	return least
}

// AddSquares is dst[i] += (x[i] - centre)².
func AddSquares(dst, x []float32, centre float32) {
	x, done := x[:len(dst)], vectorised(1, len(dst))
	if done > 0 {
		addSquaresAVX2(dst, x, centre)
	}
	for i := done; i < len(dst); i++ {
		dst[i] += (x[i] - centre) * (x[i] - centre)
	}
}

// AddUnequal adds amount to each dst[i] whose x[i] is not value.
func AddUnequal(dst, x []float32, value, amount float32) {
	x, done := x[:len(dst)], vectorised(1, len(dst))
	if done > 0 {
		addUnequalAVX2(dst, x, value, amount)
	}
	for i := done; i < len(dst); i++ {
		if x[i] != value {
			dst[i] += amount
		}
	}
}
