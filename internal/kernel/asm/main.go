// Command asm generates package kernel's assembly for amd64. Each kernel is one template, emitted once for each width.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	ConstraintExpr("!purego")
	for _, w := range []width{avx2, avx512} {
		w.distances()
		w.multiply("mulTile", 6, 1, "float32")
		w.multiply("mulRow", 1, 4, "float32")
		w.multiply("mulShort", 1, 4, "int16")
		w.lower()
		w.raise()
		w.scanL2()
		w.scanL1()
	}
	weigh()
	quantize()
	cellSums()
	prefetch()
	marks()
	Generate()
}

// width is a set of vector instructions. The templates number their registers, and use only the first 16.
type width struct {
	suffix string
	lanes  int
}

var (
	avx2   = width{"AVX2", 8}
	avx512 = width{"AVX512", 16}
)

func (w width) bytes() int { return 4 * w.lanes }

func (w width) text(name, signature string) {
	TEXT(name+w.suffix, NOSPLIT, signature)
	Pragma("noescape")
}

// v returns vector register i.
func (w width) v(i int) reg.Physical {
	if w == avx512 {
		return reg.Vector.Lookup(reg.Index(i), reg.S512)
	}
	return reg.Vector.Lookup(reg.Index(i), reg.S256)
}

// x returns the low 128 bits of vector register i. Writing them clears the rest.
func x(i int) reg.Physical { return reg.Vector.Lookup(reg.Index(i), reg.S128) }

func zero(i int) { VXORPS(x(i), x(i), x(i)) }

// splat fills register i with a 32-bit constant.
func (w width) splat(i int, bits uint32) {
	r := GP32()
	MOVL(U32(bits), r)
	VMOVD(r, x(i))
	VPBROADCASTD(x(i), w.v(i))
}

// fold combines the lanes of register i into its lowest with op, and overwrites register scratch.
func (w width) fold(op func(...Op), i, scratch int) {
	if w == avx512 {
		VEXTRACTF64X4(U8(1), w.v(i), avx2.v(scratch))
		op(avx2.v(scratch), avx2.v(i), avx2.v(i))
	}
	VEXTRACTF128(U8(1), avx2.v(i), x(scratch))
	op(x(scratch), x(i), x(i))
	VMOVHLPS(x(i), x(i), x(scratch))
	op(x(scratch), x(i), x(i))
	VMOVSHDUP(x(i), x(scratch))
	op(x(scratch), x(i), x(i))
}

// loop emits body for as long as n is at least step, and lowers n by step each time.
func loop(name string, n reg.Register, step int, body func()) {
	CMPQ(n, U32(step))
	JL(LabelRef(name + "_end"))
	Label(name)
	body()
	SUBQ(U32(step), n)
	CMPQ(n, U32(step))
	JGE(LabelRef(name))
	Label(name + "_end")
}

// base returns the memory of a slice parameter.
func base(name string) Mem { return Mem{Base: Load(Param(name).Base(), GP64())} }

// pointer returns the memory of a pointer parameter.
func pointer(name string) Mem { return Mem{Base: Load(Param(name), GP64())} }

func advance(bytes int, all ...Mem) {
	for _, m := range all {
		ADDQ(U32(bytes), m.Base)
	}
}

// broadcast fills register i with a float32 parameter.
func (w width) broadcast(name string, i int) {
	param, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	VBROADCASTSS(param.Addr, w.v(i))
}

// finish returns the lowest lanes of the given registers.
func finish(results ...int) {
	VZEROUPPER()
	for i, r := range results {
		Store(x(r), ReturnIndex(i))
	}
	RET()
}

func prefetch() {
	TEXT("prefetchLines", NOSPLIT, "func(b []byte)")
	Pragma("noescape")
	b, n := base("b"), Load(Param("b").Len(), GP64())
	offset := GP64() // in the first line
	MOVQ(b.Base, offset)
	ANDQ(U32(63), offset)
	LEAQ(Mem{Base: n, Disp: 63}.Idx(offset, 1), n)
	loop("line", n, 64, func() {
		PREFETCHT0(b)
		advance(64, b)
	})
	RET()
}
