package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// cellSums follows ../cells.go. A group of cells fills one 256-bit register, so it has no wider form.
func cellSums() {
	const sum, d, scratch, bytes, shifts, masks, magnitude, nought, linear, quadratic = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
	w := avx2
	w.text("cellSums", "func(dst []float32, packed []byte, stride int, p *struct{bytes, shifts, masks [8]uint32; bits int},"+
		"groups []struct{Step, Offset, Slack [8]float32}, linear float32)")
	place := pointer("p")
	for i := range 3 {
		VMOVUPS(place.Offset(32*i), w.v(bytes+i))
	}
	bits, stride := GP64(), Load(Param("stride"), GP64())
	MOVQ(place.Offset(96), bits)
	w.splat(magnitude, allButSign)
	zero(nought)
	w.broadcast("linear", linear)
	w.splatFloat(quadratic, 1)
	VSUBPS(w.v(linear), w.v(quadratic), w.v(quadratic))
	dst, row := base("dst"), base("packed")
	loop("row", Load(Param("dst").Len(), GP64()), 1, func() {
		terms, cells := base("groups"), Mem{Base: GP64()}
		MOVQ(row.Base, cells.Base)
		zero(sum)
		loop("group", Load(Param("groups").Len(), GP64()), 1, func() {
			VPBROADCASTQ(cells, w.v(d))
			VPSHUFB(w.v(bytes), w.v(d), w.v(d))
			VPSRLVD(w.v(shifts), w.v(d), w.v(d))
			VPAND(w.v(masks), w.v(d), w.v(d))
			VCVTDQ2PS(w.v(d), w.v(d))
			VMOVUPS(terms.Offset(32), w.v(scratch))
			VFMSUB132PS(terms, w.v(scratch), w.v(d))
			VANDPS(w.v(magnitude), w.v(d), w.v(d))
			VSUBPS(terms.Offset(64), w.v(d), w.v(d))
			VMAXPS(w.v(nought), w.v(d), w.v(d))
			VMOVAPS(w.v(linear), w.v(scratch))
			VFMADD231PS(w.v(quadratic), w.v(d), w.v(scratch))
			VFMADD231PS(w.v(scratch), w.v(d), w.v(sum))
			ADDQ(bits, cells.Base)
			advance(96, terms)
		})
		w.fold(VADDPS, sum, scratch)
		VMOVSS(x(sum), dst)
		advance(4, dst)
		ADDQ(stride, row.Base)
	})
	finish()
}
