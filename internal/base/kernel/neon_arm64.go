//go:build !purego

package kernel

// Every arm64 processor that Go runs on has NEON.
var neon = true

// The assembly checks nothing, and needs at least one row and as many columns as
// its name says, or eight.

//go:noescape
func mul16NEON(c *float32, cStride int, a *float32, aRow, aStep int, b *float32, bStride, m, k, keep int)

//go:noescape
func mul4NEON(c *float32, cStride int, a *float32, aRow, aStep int, b *float32, bStride, m, k, keep int)

//go:noescape
func mul1NEON(c *float32, cStride int, a *float32, aRow, aStep int, b *float32, bStride, m, k, keep int)

//go:noescape
func gather32NEON(dst, table Matrix, cells []Cell, slots, slotRows, first, count int)

//go:noescape
func gather8NEON(dst, table Matrix, cells []Cell, slots, slotRows, first, count int)

//go:noescape
func scatterNEON(table, src Matrix, cells []Cell, slots int)
