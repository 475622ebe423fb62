//go:build !purego

#include "textflag.h"

// Go's assembler lacks these instructions. Their operands are register numbers.
#define FADD4S(m, n, d) WORD $(0x4e20d400 | (m)<<16 | (n)<<5 | (d))
#define FADDP4S(m, n, d) WORD $(0x6e20d400 | (m)<<16 | (n)<<5 | (d))
#define FABD4S(m, n, d) WORD $(0x6ea0d400 | (m)<<16 | (n)<<5 | (d))
#define SMLAL4H(m, n, d) WORD $(0x0e608000 | (m)<<16 | (n)<<5 | (d))
#define SMLAL28H(m, n, d) WORD $(0x4e608000 | (m)<<16 | (n)<<5 | (d))
#define SSHR8H4(n, d) WORD $(0x4f1c0400 | (n)<<5 | (d))
#define FMLA4S(m, n, d) WORD $(0x4e20cc00 | (m)<<16 | (n)<<5 | (d))

#define ZERO4(a, b, c, d) \
	VEOR a.B16, a.B16, a.B16; \
	VEOR b.B16, b.B16, b.B16; \
	VEOR c.B16, c.B16, c.B16; \
	VEOR d.B16, d.B16, d.B16

// SUM leaves in F0 a sum over the R2 elements at R0 and R1, to which ADD4(a, b, sum) contributes.
// The last elements are loaded one at a time, with zeros above them.
#define SUM(ADD4) \
	ZERO4(V0, V1, V2, V3); \
wide: \
	CMP $16, R2; \
	BLT single; \
	VLD1.P 64(R0), [V4.S4, V5.S4, V6.S4, V7.S4]; \
	VLD1.P 64(R1), [V8.S4, V9.S4, V10.S4, V11.S4]; \
	ADD4(4, 8, 0); \
	ADD4(5, 9, 1); \
	ADD4(6, 10, 2); \
	ADD4(7, 11, 3); \
	SUB $16, R2; \
	B wide; \
single: \
	CBZ R2, fold; \
	FMOVS.P 4(R0), F4; \
	FMOVS.P 4(R1), F8; \
	ADD4(4, 8, 0); \
	SUB $1, R2; \
	B single; \
fold: \
	FADD4S(1, 0, 0); \
	FADD4S(3, 2, 2); \
	FADD4S(2, 0, 0); \
	FADDP4S(0, 0, 0); \
	FADDP4S(0, 0, 0)

#define SQUARE(a, b, sum) FABD4S(a, b, a); FMLA4S(a, a, sum)
#define ABSOLUTE(a, b, sum) FABD4S(a, b, a); FADD4S(a, sum, sum)

// func squaredL2NEON(a, b []float32) float32
TEXT ·squaredL2NEON(SB), NOSPLIT, $0-52
	MOVD a_base+0(FP), R0
	MOVD b_base+24(FP), R1
	MOVD a_len+8(FP), R2
	SUM(SQUARE)
	FMOVS F0, ret+48(FP)
	RET

// func dotNEON(a, b []float32) float32
TEXT ·dotNEON(SB), NOSPLIT, $0-52
	MOVD a_base+0(FP), R0
	MOVD b_base+24(FP), R1
	MOVD a_len+8(FP), R2
	SUM(FMLA4S)
	FMOVS F0, ret+48(FP)
	RET

// func l1NEON(a, b []float32) float32
TEXT ·l1NEON(SB), NOSPLIT, $0-52
	MOVD a_base+0(FP), R0
	MOVD b_base+24(FP), R1
	MOVD a_len+8(FP), R2
	SUM(ABSOLUTE)
	FMOVS F0, ret+48(FP)
	RET

// INPUT adds one input times its coefficients to four registers from sum on.
#define INPUT(sum) \
	VLD1.P 64(R2), [V8.S4, V9.S4, V10.S4, V11.S4]; \
	VLD1R.P 4(R1), [V12.S4]; \
	FMLA4S(8, 12, sum); \
	FMLA4S(9, 12, sum+1); \
	FMLA4S(10, 12, sum+2); \
	FMLA4S(11, 12, sum+3)

// func mulRowNEON(dst []float32, dstStride int, src []float32, srcStride int, panel []float32)
TEXT ·mulRowNEON(SB), NOSPLIT, $0-88
	MOVD dst_base+0(FP), R0
	MOVD src_base+32(FP), R1
	MOVD panel_base+64(FP), R2
	MOVD panel_len+72(FP), R3
	VLD1.P 64(R2), [V0.S4, V1.S4, V2.S4, V3.S4]
	ZERO4(V4, V5, V6, V7)

pair:
	CMP $48, R3
	BLT last
	INPUT(0)
	INPUT(4)
	SUB $32, R3
	B pair

last:
	CMP $32, R3
	BLT store
	INPUT(0)

store:
	FADD4S(4, 0, 0)
	FADD4S(5, 1, 1)
	FADD4S(6, 2, 2)
	FADD4S(7, 3, 3)
	VST1 [V0.S4, V1.S4, V2.S4, V3.S4], (R0)
	RET

// ROWS adds four rows' words times the weights in V12 to two registers, and shifts the next plane down.
#define ROWS(words, sum) SMLAL4H(12, words, sum); SMLAL28H(12, words, sum+1); SSHR8H4(words, words)
#define PLANE(weights) VLD1R.P 4(weights), [V12.S4]; ROWS(8, 0); ROWS(9, 2); ROWS(10, 4); ROWS(11, 6)
#define WORDS VLD1.P 64(R4), [V8.H8, V9.H8, V10.H8, V11.H8]; PLANE(R0); PLANE(R1); PLANE(R2); PLANE(R3)

// func blockDotsNEON(weights *[32]int16, block *[384]byte) [16]int32
TEXT ·blockDotsNEON(SB), NOSPLIT, $0-80
	MOVD weights+0(FP), R0
	MOVD block+8(FP), R4
	ADD $16, R0, R1
	ADD $32, R0, R2
	ADD $48, R0, R3
	ZERO4(V0, V1, V2, V3)
	ZERO4(V4, V5, V6, V7)
	WORDS
	WORDS
	WORDS
	WORDS
	VADDP V1.S4, V0.S4, V0.S4
	VADDP V3.S4, V2.S4, V1.S4
	VADDP V5.S4, V4.S4, V2.S4
	VADDP V7.S4, V6.S4, V3.S4
	MOVD $ret+16(FP), R0
	VST1 [V0.S4, V1.S4, V2.S4, V3.S4], (R0)
	RET
