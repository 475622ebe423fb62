package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These follow ../codes.go, which draws a block and defines the arithmetic.
const (
	blockRows   = 16
	blockBytes  = 384
	scaleAt     = 256
	normAt      = 320
	lookahead   = 6
	maxWeight   = 1900
	tailSpread  = 1 + 1.0/128
	stageFields = "weights [32]int16; query, steps [32]float32; scale, bias, base, tailLow, tailHigh, limit float32; lead int"
)

// Registers of a scan. Those below regSum are scratch.
const (
	regSum = 6 + iota // one for each vector of a block's rows
	_
	regScale
	regBias
	regBase
	regTailLow
	regTailHigh
	regLimit
	regSpread
	regZero

	regHigh = regScale // in the second pass
)

func field(name string) Mem {
	f, err := Param("s").Dereference(stage.Base).Field(name).Index(0).Resolve()
	if err != nil {
		f, err = Param("s").Dereference(stage.Base).Field(name).Resolve()
	}
	if err != nil {
		panic(err)
	}
	return f.Addr
}

// stage is the memory of the parameter s of the function being emitted.
var stage Mem

func (w width) splatFloat(i int, f float32) { w.splat(i, math.Float32bits(f)) }

// low loads the low bfloat16 of each word.
func (w width) low(from Mem, i int) {
	VMOVUPS(from, w.v(i))
	VPSLLD(U8(16), w.v(i), w.v(i))
}

func (w width) scanL2() {
	w.scan("scanL2", true, func(block Mem) {
		for slab := range 4 {
			for part := range blockRows / w.lanes {
				VMOVUPS(block.Offset(64*slab+part*w.bytes()), w.v(part))
			}
			for plane := range 4 {
				VBROADCASTSS(field("weights").Offset(16*plane+4*slab), w.v(2))
				for part := range blockRows / w.lanes {
					codes, sum := w.v(part), w.v(regSum+part)
					if plane > 0 {
						VPSRAW(U8(4), codes, codes)
					}
					switch {
					case slab+plane == 0:
						VPMADDWD(w.v(2), codes, sum)
					case w == avx512:
						VPDPWSSD(w.v(2), codes, sum)
					default:
						VPMADDWD(w.v(2), codes, w.v(3))
						VPADDD(w.v(3), sum, sum)
					}
				}
			}
		}
		for part := range blockRows / w.lanes {
			sum := w.v(regSum + part)
			VCVTDQ2PS(sum, sum)
			VFMADD213PS(w.v(regBias), w.v(regScale), sum)
			w.low(block.Offset(scaleAt+part*w.bytes()), 0)
			VFMADD213PS(w.v(regBase), w.v(0), sum)
		}
	})
}

func (w width) scanL1() {
	const codes, scale, half, step, value, mask = 0, 1, 2, 3, 4, 5
	w.scan("scanL1", false, func(block Mem) {
		w.splat(mask, allButSign)
		for part := range blockRows / w.lanes {
			sum := w.v(regSum + part)
			VMOVAPS(w.v(regBase), sum)
			w.low(block.Offset(scaleAt+part*w.bytes()), scale)
			w.splatFloat(half, 0.5)
			VMULPS(w.v(scale), w.v(half), w.v(half))
			for slab := range 4 {
				w.splat(codes, 0x08880888) // so that every nibble is signed
				VXORPS(block.Offset(64*slab+part*w.bytes()), w.v(codes), w.v(codes))
				for nibble := range 8 {
					column := 8*(nibble%4) + 2*slab + nibble/4
					VPSLLD(U8(28-4*nibble), w.v(codes), w.v(value))
					VPSRAD(U8(28), w.v(value), w.v(value))
					VCVTDQ2PS(w.v(value), w.v(value))
					VFMADD213PS(w.v(half), w.v(scale), w.v(value))
					VBROADCASTSS(field("steps").Offset(4*column), w.v(step))
					VMULPS(w.v(step), w.v(value), w.v(value))
					VBROADCASTSS(field("query").Offset(4*column), w.v(step))
					VSUBPS(w.v(step), w.v(value), w.v(value))
					VANDPS(w.v(mask), w.v(value), w.v(value))
					VADDPS(w.v(value), sum, sum)
				}
			}
		}
	})
}

// scan emits two passes over the live blocks, since one would be too long a chain for the CPU to overlap blocks.
// gain leaves in the sum registers what a block's codes add to its rows' sums.
func (w width) scan(name string, euclidean bool, gain func(block Mem)) {
	w.text(name, "func(s *struct{"+stageFields+"}, blocks []byte, live []uint32, sums, bounds []float32) int")
	stage = pointer("s")
	for i, name := range []string{"scale", "bias", "base", "tailLow", "tailHigh", "limit"} {
		VBROADCASTSS(field(name), w.v(regScale+i))
	}
	blocks, sums := base("blocks"), base("sums")
	eachBlock := func(pass string, body func(next Mem, left, index, rows reg.GPVirtual, block Mem)) {
		next, left := base("live"), GP64()
		Load(Param("live").Len(), left)
		loop(pass, left, 1, func() {
			index, rows, block := GP64(), GP64(), Mem{Base: GP64()}
			MOVL(next, index.As32())
			IMUL3Q(U32(4*blockRows), index, rows)
			IMUL3Q(U32(blockBytes), index, block.Base)
			ADDQ(blocks.Base, block.Base)
			body(next, left, index, rows, block)
			advance(4, next)
		})
	}

	eachBlock("sum", func(next Mem, left, _, rows reg.GPVirtual, block Mem) {
		CMPQ(left, field("lead"))
		JLE(LabelRef("near"))
		ahead := GP64()
		MOVL(next.Offset(4*lookahead), ahead.As32())
		IMUL3Q(U32(blockBytes), ahead, ahead)
		prefetchBlock(blocks.Idx(ahead, 1))
		Label("near")
		gain(block)
		for part := range blockRows / w.lanes {
			total := sums.Idx(rows, 1).Offset(part * w.bytes())
			w.low(block.Offset(normAt+part*w.bytes()), 0)
			VADDPS(total, w.v(0), w.v(0))
			VADDPS(w.v(regSum+part), w.v(0), w.v(0))
			VMOVUPS(w.v(0), total)
		}
	})

	w.splat(regHigh, 0xffff0000)
	w.splatFloat(regSpread, tailSpread)
	zero(regZero)
	bounds, kept, stride, count := base("bounds"), base("live"), Load(Param("blocks").Len(), GP64()), GP64()
	XORQ(count, count)
	eachBlock("bound", func(_ Mem, _, index, rows reg.GPVirtual, block Mem) {
		hits := GP32()
		XORL(hits, hits)
		for part := range blockRows / w.lanes {
			at := part * w.bytes()
			w.bound(euclidean, w.v(regSum+part), block.Offset(at), sums.Idx(rows, 1).Offset(at))
			VMOVUPS(w.v(regSum+part), bounds.Idx(rows, 1).Offset(at))
			ORL(w.below(w.v(regSum+part), w.v(regLimit)), hits)
		}
		// Which blocks stay is unpredictable, so nothing branches on it. One that goes prefetches itself, for nothing.
		MOVL(index.As32(), kept.Idx(count, 4))
		NEGL(hits)
		SBBQ(index, index)
		SUBQ(index, count)
		ANDQ(stride, index)
		prefetchBlock(block.Idx(index, 1))
	})
	Store(count, ReturnIndex(0))
	finish()
}

func prefetchBlock(block Mem) {
	for at := 0; at < blockBytes; at += 64 {
		PREFETCHT0(block.Offset(at))
	}
}

// bound computes the bounds of some rows of a block from their sums.
func (w width) bound(euclidean bool, result Op, block, sums Mem) {
	a, b := w.v(0), w.v(1)
	VMAXPS(sums, w.v(regZero), result)
	if euclidean {
		VSQRTPS(result, result)
	}
	VANDPS(block.Offset(scaleAt), w.v(regHigh), a)
	VSUBPS(a, result, result)
	VMAXPS(w.v(regZero), result, result)

	VANDPS(block.Offset(normAt), w.v(regHigh), a)
	VSUBPS(w.v(regTailHigh), a, b)
	VFNMADD213PS(w.v(regTailLow), w.v(regSpread), a)
	VMAXPS(b, a, a)
	VMAXPS(w.v(regZero), a, a)
	if euclidean {
		VMULPS(a, a, a)
		VFMADD213PS(a, result, result)
	} else {
		VADDPS(a, result, result)
	}
}

// below returns a register with a bit for each lane in which a is less than b.
func (w width) below(a, b Op) Op {
	const less = 0x11
	bits := GP32()
	if w == avx512 {
		k := K()
		VCMPPS(U8(less), b, a, k)
		KMOVW(k, bits)
	} else {
		VCMPPS(U8(less), b, a, w.v(0))
		VMOVMSKPS(w.v(0), bits)
	}
	return bits
}

// weigh works on one register for each plane of eight columns, so it has no wider form.
func weigh() {
	const norm, unit, mask, inverse, bias, whole, previous, scratch, constant = 4, 5, 6, 7, 8, 9, 10, 11, 12
	w := avx2
	w.text("weigh", "func(weights *[32]int16, query, centre, steps *[32]float32) (unit, bias, norm float32)")
	weights, query, centre, steps := pointer("weights"), pointer("query"), pointer("centre"), pointer("steps")
	zero(norm)
	w.splat(mask, allButSign)
	w.splatFloat(unit, 0x1p-100)
	for plane := range 4 {
		p := w.v(plane)
		VMOVUPS(query.Offset(32*plane), p)
		VSUBPS(centre.Offset(32*plane), p, p)
		VFMADD231PS(p, p, w.v(norm))
		VMULPS(steps.Offset(32*plane), p, p)
		VANDPS(w.v(mask), p, w.v(scratch))
		VMAXPS(w.v(scratch), w.v(unit), w.v(unit))
	}
	w.fold(VMAXPS, unit, scratch)
	w.splatFloat(constant, 1.0/maxWeight)
	VMULSS(x(constant), x(unit), x(unit))
	VBROADCASTSS(x(unit), w.v(inverse))

	zero(bias)
	zero(previous)
	for plane := range 4 {
		p := w.v(plane)
		VDIVPS(w.v(inverse), p, p)
		VCVTPS2DQ(p, w.v(whole))
		VCVTDQ2PS(w.v(whole), w.v(scratch))
		VSUBPS(w.v(scratch), p, p)
		VANDPS(w.v(mask), p, p)
		w.splatFloat(constant, 7.5)
		VFMADD231PS(w.v(constant), p, w.v(bias))
		if plane == 3 {
			w.splatFloat(constant, -0.5)
		}
		VFNMADD231PS(w.v(constant), w.v(scratch), w.v(bias))
		VPSUBD(w.v(previous), w.v(whole), p)
		VPSLLD(U8(4), w.v(whole), w.v(previous))
	}
	for pair := range 2 {
		VPACKSSDW(w.v(2*pair+1), w.v(2*pair), w.v(scratch))
		VPERMQ(U8(0xd8), w.v(scratch), w.v(scratch))
		VMOVDQU(w.v(scratch), weights.Offset(32*pair))
	}
	w.fold(VADDPS, bias, scratch)
	w.fold(VADDPS, norm, scratch)
	finish(unit, bias, norm)
}

// quantize has a register for each plane too.
func quantize() {
	const scale, mask, inverse, nibbles, scratch, eight, fifteen, middle = 4, 5, 6, 7, 8, 9, 10, 11
	w := avx2
	w.text("quantize", "func(code *[6]uint32, decoded, exact, steps *[32]float32)")
	code, decoded, exact, steps := pointer("code"), pointer("decoded"), pointer("exact"), pointer("steps")
	w.splat(mask, allButSign)
	w.splatFloat(scale, 0x1p-60)
	for plane := range 4 {
		p := w.v(plane)
		VMOVUPS(exact.Offset(32*plane), p)
		VSUBPS(decoded.Offset(32*plane), p, p)
		VDIVPS(steps.Offset(32*plane), p, p)
		VANDPS(w.v(mask), p, w.v(scratch))
		VMAXPS(w.v(scratch), w.v(scale), w.v(scale))
	}
	w.fold(VMAXPS, scale, scratch)
	bits := GP32()
	VMOVD(x(scale), bits)
	SUBL(U32(3<<23-0xffff), bits) // an eighth, rounded up to a bfloat16
	SHRL(U8(16), bits)
	MOVQ(bits.As64(), code.Offset(16))
	SHLL(U8(16), bits)
	VMOVD(bits, x(scale))
	VBROADCASTSS(x(scale), w.v(scale))
	w.splatFloat(inverse, 1)
	VDIVPS(w.v(scale), w.v(inverse), w.v(inverse))

	w.splatFloat(eight, 8)
	w.splatFloat(middle, 7.5)
	w.splat(fifteen, 15)
	w.splat(nibbles, 0x8000)
	for plane := range 4 {
		p := w.v(plane)
		VFMADD213PS(w.v(eight), w.v(inverse), p)
		VCVTTPS2DQ(p, p)
		VPMINUD(w.v(fifteen), p, p)
		VPSLLD(U8(4*plane), p, w.v(scratch))
		VPXOR(w.v(scratch), w.v(nibbles), w.v(nibbles))
		VCVTDQ2PS(p, p)
		VSUBPS(w.v(middle), p, p)
		VMULPS(w.v(scale), p, p)
		VMULPS(steps.Offset(32*plane), p, p)
		VADDPS(decoded.Offset(32*plane), p, p)
		VMOVUPS(p, decoded.Offset(32*plane))
	}
	VEXTRACTI128(U8(1), w.v(nibbles), x(scratch))
	VPACKUSDW(x(scratch), x(nibbles), x(nibbles))
	VMOVDQU(x(nibbles), code)
	finish()
}
