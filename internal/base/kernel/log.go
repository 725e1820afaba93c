package kernel

import "math"

const logBits = 8

var logs = func() (logs [1<<logBits + 1]float64) {
	for i := range logs {
		logs[i] = math.Log2(1 + float64(i)/(1<<logBits))
	}
	return logs
}()

// SignedLog returns log₂(1 + |x|) with the sign of x, to within 3e-6, by
// interpolating in a table of mantissas. It never falls as x rises.
func SignedLog(x float64) float64 {
	const restBits = 52 - logBits
	b := math.Float64bits(1 + math.Abs(x))
	i := int(uint8(b >> restBits))
	share := float64(int64(b&(1<<restBits-1))) / (1 << restBits)
	return math.Copysign(float64(int(b>>52)-1023)+(logs[i]+share*(logs[i+1]-logs[i])), x)
}

// SignedLogs sets dst[i] to the SignedLog of x[i].
func SignedLogs(dst []float64, x []float32) {
	dst, done := dst[:len(x)], 0
	if accelerated && len(x) >= 4 {
		done = len(x) &^ 3
		signedLogsAVX2(dst, x, &logs[0])
	}
	for i := done; i < len(x); i++ {
		dst[i] = SignedLog(float64(x[i]))
	}
}
