package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

const allButSign = 0x7fffffff

func (w width) distances() {
	const one = "func(a, b []float32) float32"
	w.text("squaredL2", one)
	w.sums(1, func(sum []Op, a, b Op) {
		VSUBPS(b, a, a)
		VFMADD231PS(a, a, sum[0])
	})
	w.text("dot", one)
	w.sums(1, func(sum []Op, a, b Op) { VFMADD231PS(a, b, sum[0]) })
	w.text("l1", one)
	w.splat(14, allButSign)
	w.sums(1, func(sum []Op, a, b Op) {
		VSUBPS(b, a, a)
		VANDPS(w.v(14), a, a)
		VADDPS(a, sum[0], sum[0])
	})
	w.text("dotNorms", "func(a, b []float32) (ab, aa, bb float32)")
	w.sums(3, func(sum []Op, a, b Op) {
		VFMADD231PS(a, b, sum[0])
		VFMADD231PS(a, a, sum[1])
		VFMADD231PS(b, b, sum[2])
	})
}

// sums emits a function that returns count sums over the elements of a and b, to which add contributes.
// Each sum has four registers, to hide latency. The last elements are loaded with zeros above them.
func (w width) sums(count int, add func(sum []Op, a, b Op)) {
	const chains, left, right = 4, 12, 13
	a, b, n := base("a"), base("b"), Load(Param("a").Len(), GP64())
	var sums [chains][]Op
	for i := range chains * count {
		zero(i)
		sums[i/count] = append(sums[i/count], w.v(i))
	}
	for _, step := range []int{chains * w.lanes, w.lanes, 4, 1} {
		loop(fmt.Sprint("by", step), n, step, func() {
			for c := range max(1, step/w.lanes) {
				for i, from := range []Mem{a, b} {
					switch step {
					case 1:
						VMOVSS(from, x(left+i))
					case 4:
						VMOVUPS(from, x(left+i))
					default:
						VMOVUPS(from.Offset(c*w.bytes()), w.v(left+i))
					}
				}
				add(sums[c], w.v(left), w.v(right))
			}
			advance(4*step, a, b)
		})
	}
	for i := range count {
		VADDPS(sums[1][i], sums[0][i], sums[0][i])
		VADDPS(sums[3][i], sums[2][i], sums[2][i])
		VADDPS(sums[2][i], sums[0][i], sums[0][i])
		w.fold(VADDPS, i, left)
	}
	finish([]int{0, 1, 2}[:count]...)
}

// multiply emits the product of rows inputs with one panel of a Matrix, summed in the given number of chains.
func (w width) multiply(name string, rows, chains int, element string) {
	const column, input = 12, 14
	w.text(name, "func(dst []float32, dstStride int, src []float32, srcStride int, panel []"+element+")")
	vectors := 16 / w.lanes
	sum := func(chain, row, i int) Op { return w.v((chain*rows+row)*vectors + i) }
	panel, n := base("panel"), Load(Param("panel").Len(), GP64())
	size, load := 4, func(from, to Op) { VMOVUPS(from, to) }
	if element == "int16" {
		size, load = 2, func(from, to Op) {
			VPMOVSXWD(from, to)
			VCVTDQ2PS(to, to)
		}
	}
	stride, at := Load(Param("srcStride"), GP64()), GP64()
	XORQ(at, at)
	src := []Mem{base("src").Idx(at, 4)}
	for range rows - 1 {
		next := GP64()
		LEAQ(Mem{Base: src[len(src)-1].Base}.Idx(stride, 4), next)
		src = append(src, Mem{Base: next}.Idx(at, 4))
	}
	for i := range chains * rows * vectors {
		if i < rows*vectors {
			load(panel.Offset(i%vectors*w.lanes*size), w.v(i))
		} else {
			zero(i)
		}
	}
	advance(16*size, panel)
	SUBQ(U32(16), n)
	for _, step := range []int{4, 1} {
		loop(fmt.Sprint("by", step), n, 16*step, func() {
			for k := range step {
				for i := range vectors {
					load(panel.Offset((16*k+i*w.lanes)*size), w.v(column+i))
				}
				for row := range rows {
					VBROADCASTSS(src[row].Offset(4*k), w.v(input))
					for i := range vectors {
						VFMADD231PS(w.v(input), w.v(column+i), sum(k%chains, row, i))
					}
				}
			}
			advance(16*size*step, panel)
			ADDQ(U32(step), at)
		})
	}
	dst, stride := base("dst"), Load(Param("dstStride"), GP64())
	for row := range rows {
		for i := range vectors {
			for chain := 1; chain < chains; chain++ {
				VADDPS(sum(chain, row, i), sum(0, row, i), sum(0, row, i))
			}
			VMOVUPS(sum(0, row, i), dst.Offset(i*w.bytes()))
		}
		LEAQ(dst.Idx(stride, 4), dst.Base)
	}
	finish()
}

func (w width) lower() {
	w.text("lower", "func(dst, src []float32, shift float32)")
	dst, src, n := base("dst"), base("src"), Load(Param("dst").Len(), GP64())
	w.broadcast("shift", 1)
	loop("next", n, w.lanes, func() {
		VADDPS(src, w.v(1), w.v(0))
		VMINPS(dst, w.v(0), w.v(0))
		VMOVUPS(w.v(0), dst)
		advance(w.bytes(), dst, src)
	})
	finish()
}

func (w width) raise() {
	w.text("raise", "func(dst, a, b, scale []float32, shift float32)")
	dst, a, b, scale, n := base("dst"), base("a"), base("b"), base("scale"), Load(Param("dst").Len(), GP64())
	w.broadcast("shift", 1)
	loop("next", n, w.lanes, func() {
		VADDPS(a, w.v(1), w.v(0))
		VADDPS(b, w.v(0), w.v(0))
		VMULPS(scale, w.v(0), w.v(0))
		VMAXPS(dst, w.v(0), w.v(0))
		VMOVUPS(w.v(0), dst)
		advance(w.bytes(), dst, a, b, scale)
	})
	finish()
}
