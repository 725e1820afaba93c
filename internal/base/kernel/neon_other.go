//go:build !arm64 || purego

package kernel

var neon = false

// These stand in for the assembly so that its callers compile. None is called.

func mul16NEON(*float32, int, *float32, int, int, *float32, int, int, int, int) {}
func mul4NEON(*float32, int, *float32, int, int, *float32, int, int, int, int)  {}
func mul1NEON(*float32, int, *float32, int, int, *float32, int, int, int, int)  {}
func gather32NEON(Matrix, Matrix, []Cell, int, int, int, int)                   {}
func gather8NEON(Matrix, Matrix, []Cell, int, int, int, int)                    {}
func scatterNEON(Matrix, Matrix, []Cell, int)                                   {}
