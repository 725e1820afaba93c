//go:build !purego

#include "textflag.h"

// A row of a tile is 16, 4 or 1 columns wide. Each width has a way to load, to
// store and to add a product; the narrow ones use the first of the four registers.
// All add with VFMLA in the order of depth, so an element comes out the same in any tile.

#define LOAD16(at, w, x, y, z) VLD1 (at), [w.S4, x.S4, y.S4, z.S4]
#define LOAD4(at, w, x, y, z) VLD1 (at), [w.S4]
#define LOAD1(at, w, x, y, z) VLD1R (at), [w.S4]

#define STORE16(at, w, x, y, z) VST1 [w.S4, x.S4, y.S4, z.S4], (at)
#define STORE4(at, w, x, y, z) VST1 [w.S4], (at)
#define STORE1(at, w, x, y, z) VST1 w.S[0], (at)

// (w, x, y, z) += by * (V16, V17, V18, V19)
#define FMA16(by, w, x, y, z) \
	VFMLA by.S4, V16.S4, w.S4; \
	VFMLA by.S4, V17.S4, x.S4; \
	VFMLA by.S4, V18.S4, y.S4; \
	VFMLA by.S4, V19.S4, z.S4
#define FMA4(by, w, x, y, z) VFMLA by.S4, V16.S4, w.S4

#define CLEAR(w, x, y, z) \
	VMOVI $0, w.B16; \
	VMOVI $0, x.B16; \
	VMOVI $0, y.B16; \
	VMOVI $0, z.B16

// PRODUCT takes a panel of c four rows at a time, and the last rows singly.
//
//	R0, R1      row of c, and the bytes to the next
//	R2, R3, R4  row of a, the bytes to the next, and to the next in depth
//	R5, R6      b, and the bytes to its next row
//	R7, R8, R9  rows left, depth, whether to add to c
//	R10-R13     places in four rows of a
//	R14, R15    place in b, depth left
//	R19-R21     the three rows of c after R0
#define PRODUCT(LOAD, STORE, FMA) \
	MOVD    c+0(FP), R0; \
	MOVD    cStride+8(FP), R1; \
	MOVD    a+16(FP), R2; \
	MOVD    aRow+24(FP), R3; \
	MOVD    aStep+32(FP), R4; \
	MOVD    b+40(FP), R5; \
	MOVD    bStride+48(FP), R6; \
	MOVD    m+56(FP), R7; \
	MOVD    k+64(FP), R8; \
	MOVD    keep+72(FP), R9; \
	LSL     $2, R1; \
	LSL     $2, R3; \
	LSL     $2, R4; \
	LSL     $2, R6; \
tile: \
	MOVD    R2, R10; \
	MOVD    R5, R14; \
	MOVD    R8, R15; \
	CLEAR(V0, V1, V2, V3); \
	CMP     $4, R7; \
	BLT     single; \
	ADD     R3, R10, R11; \
	ADD     R3, R11, R12; \
	ADD     R3, R12, R13; \
	ADD     R1, R0, R19; \
	ADD     R1, R19, R20; \
	ADD     R1, R20, R21; \
	CLEAR(V4, V5, V6, V7); \
	CLEAR(V8, V9, V10, V11); \
	CLEAR(V12, V13, V14, V15); \
	CBZ     R9, four; \
	LOAD(R0, V0, V1, V2, V3); \
	LOAD(R19, V4, V5, V6, V7); \
	LOAD(R20, V8, V9, V10, V11); \
	LOAD(R21, V12, V13, V14, V15); \
four: \
	LOAD(R14, V16, V17, V18, V19); \
	VLD1R.P (R10)(R4), [V20.S4]; \
	VLD1R.P (R11)(R4), [V21.S4]; \
	VLD1R.P (R12)(R4), [V22.S4]; \
	VLD1R.P (R13)(R4), [V23.S4]; \
	ADD     R6, R14; \
	FMA(V20, V0, V1, V2, V3); \
	FMA(V21, V4, V5, V6, V7); \
	FMA(V22, V8, V9, V10, V11); \
	FMA(V23, V12, V13, V14, V15); \
	SUB     $1, R15; \
	CBNZ    R15, four; \
	STORE(R0, V0, V1, V2, V3); \
	STORE(R19, V4, V5, V6, V7); \
	STORE(R20, V8, V9, V10, V11); \
	STORE(R21, V12, V13, V14, V15); \
	ADD     R1<<2, R0; \
	ADD     R3<<2, R2; \
	SUB     $4, R7; \
	CBNZ    R7, tile; \
	RET; \
single: \
	CBZ     R9, one; \
	LOAD(R0, V0, V1, V2, V3); \
one: \
	LOAD(R14, V16, V17, V18, V19); \
	VLD1R.P (R10)(R4), [V20.S4]; \
	ADD     R6, R14; \
	FMA(V20, V0, V1, V2, V3); \
	SUB     $1, R15; \
	CBNZ    R15, one; \
	STORE(R0, V0, V1, V2, V3); \
	ADD     R1, R0; \
	ADD     R3, R2; \
	SUB     $1, R7; \
	CBNZ    R7, tile; \
	RET

// CELL reads the cell at R10 for the table at R11, whose rows lie R3 bytes apart
// and whose last pair starts at row R6. It leaves the two rows in R12 and R13,
// and their factors in V20 and V21.
#define CELL \
	MOVWU (R10), R12; \
	ADD   $4, R10, R13; \
	VLD2R (R13), [V20.S4, V21.S4]; \
	CMP   R6, R12; \
	CSEL  HI, R6, R12, R12; \
	MADD  R3, R11, R12, R12; \
	ADD   R3, R12, R13

#define CELL_SIZE 12

// The table sums take 32 or 8 columns of a row, in V0 and up.

#define GET32(at) \
	VLD1.P 64(at), [V0.S4, V1.S4, V2.S4, V3.S4]; \
	VLD1   (at), [V4.S4, V5.S4, V6.S4, V7.S4]
#define GET8(at) VLD1 (at), [V0.S4, V1.S4]

#define PUT32(at) \
	VST1.P [V0.S4, V1.S4, V2.S4, V3.S4], 64(at); \
	VST1   [V4.S4, V5.S4, V6.S4, V7.S4], (at)
#define PUT8(at) VST1 [V0.S4, V1.S4], (at)

#define ADD32(by, at) \
	VLD1.P 64(at), [V16.S4, V17.S4, V18.S4, V19.S4]; \
	FMA16(by, V0, V1, V2, V3); \
	LOAD16(at, V16, V17, V18, V19); \
	FMA16(by, V4, V5, V6, V7)
#define ADD8(by, at) \
	VLD1  (at), [V16.S4, V17.S4]; \
	VFMLA by.S4, V16.S4, V0.S4; \
	VFMLA by.S4, V17.S4, V1.S4

// GATHER sums count slots for each row. The table and the cells start at slot
// first; after slot 0, it adds to dst.
//
//	R0, R1  row of dst, and the bytes to the next
//	R2, R3  table, and the bytes to its next row
//	R4, R5  cells of the row, and the bytes to those of the next
//	R6, R7  last pair of rows in a slot, and the bytes in a slot
//	R8, R9  first, count
//	R14     slots left
//	R15     rows left
#define GATHER(GET, PUT, ADDROW) \
	MOVD dst_Data_base+0(FP), R0; \
	MOVD dst_Rows+24(FP), R15; \
	MOVD dst_Stride+40(FP), R1; \
	MOVD table_Data_base+48(FP), R2; \
	MOVD table_Stride+88(FP), R3; \
	MOVD cells_base+96(FP), R4; \
	MOVD slots+120(FP), R5; \
	MOVD slotRows+128(FP), R6; \
	MOVD first+136(FP), R8; \
	MOVD count+144(FP), R9; \
	LSL  $2, R1; \
	LSL  $2, R3; \
	MOVD $CELL_SIZE, R7; \
	MUL  R7, R5; \
	MUL  R3, R6, R7; \
	SUB  $2, R6; \
row: \
	MOVD R4, R10; \
	MOVD R2, R11; \
	MOVD R9, R14; \
	CLEAR(V0, V1, V2, V3); \
	CLEAR(V4, V5, V6, V7); \
	CBZ  R8, slot; \
	MOVD R0, R12; \
	GET(R12); \
slot: \
	CELL; \
	ADDROW(V20, R12); \
	ADDROW(V21, R13); \
	ADD  $CELL_SIZE, R10; \
	ADD  R7, R11; \
	SUB  $1, R14; \
	CBNZ R14, slot; \
	MOVD R0, R12; \
	PUT(R12); \
	ADD  R1, R0; \
	ADD  R5, R4; \
	SUB  $1, R15; \
	CBNZ R15, row; \
	RET

// func mul16NEON(c *float32, cStride int, a *float32, aRow, aStep int, b *float32, bStride, m, k, keep int)
TEXT ·mul16NEON(SB), NOSPLIT, $0-80
	PRODUCT(LOAD16, STORE16, FMA16)

// func mul4NEON(c *float32, cStride int, a *float32, aRow, aStep int, b *float32, bStride, m, k, keep int)
TEXT ·mul4NEON(SB), NOSPLIT, $0-80
	PRODUCT(LOAD4, STORE4, FMA4)

// func mul1NEON(c *float32, cStride int, a *float32, aRow, aStep int, b *float32, bStride, m, k, keep int)
TEXT ·mul1NEON(SB), NOSPLIT, $0-80
	PRODUCT(LOAD1, STORE1, FMA4)

// func gather32NEON(dst, table Matrix, cells []Cell, slots, slotRows, first, count int)
TEXT ·gather32NEON(SB), NOSPLIT, $0-152
	GATHER(GET32, PUT32, ADD32)

// func gather8NEON(dst, table Matrix, cells []Cell, slots, slotRows, first, count int)
TEXT ·gather8NEON(SB), NOSPLIT, $0-152
	GATHER(GET8, PUT8, ADD8)

// func scatterNEON(table, src Matrix, cells []Cell, slots int)
TEXT ·scatterNEON(SB), NOSPLIT, $0-128
	MOVD table_Data_base+0(FP), R11
	MOVD table_Rows+24(FP), R6
	MOVD table_Stride+40(FP), R3
	MOVD src_Data_base+48(FP), R0
	MOVD src_Rows+72(FP), R15
	MOVD src_Cols+80(FP), R9
	MOVD src_Stride+88(FP), R1
	MOVD cells_base+96(FP), R10
	MOVD slots+120(FP), R5
	SUB  $2, R6
	LSL  $2, R3
	LSL  $2, R1
	MOVD $CELL_SIZE, R7
	MUL  R7, R5

row:
	CELL
	MOVD R0, R2
	LSR  $3, R9, R14

eight:
	VLD1.P 32(R2), [V16.S4, V17.S4]
	VLD1   (R12), [V0.S4, V1.S4]
	VFMLA  V20.S4, V16.S4, V0.S4
	VFMLA  V20.S4, V17.S4, V1.S4
	VST1.P [V0.S4, V1.S4], 32(R12)
	VLD1   (R13), [V2.S4, V3.S4]
	VFMLA  V21.S4, V16.S4, V2.S4
	VFMLA  V21.S4, V17.S4, V3.S4
	VST1.P [V2.S4, V3.S4], 32(R13)
	SUB    $1, R14
	CBNZ   R14, eight

	ADD  R1, R0
	ADD  R5, R10
	SUB  $1, R15
	CBNZ R15, row
	RET
