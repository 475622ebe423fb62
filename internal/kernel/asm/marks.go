package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// marks emits the range test for integers of each size. It sets the bits of those for which x - bias, signed,
// is at most limit. AVX2 keeps up with memory here, so there is no wider form.
func marks() {
	for _, size := range []struct {
		bytes                        int
		broadcast, subtract, greater func(...Op)
		mask                         func(vector, to Op)
	}{
		{1, VPBROADCASTB, VPSUBB, VPCMPGTB, VPMOVMSKB},
		{2, VPBROADCASTW, VPSUBW, VPCMPGTW, VPMOVMSKB},
		{4, VPBROADCASTD, VPSUBD, VPCMPGTD, VMOVMSKPS},
		{8, VPBROADCASTQ, VPSUBQ, VPCMPGTQ, VMOVMSKPD},
	} {
		avx2.text(fmt.Sprint("mark", 8*size.bytes), "func(bits []uint64, data []byte, bias, limit uint64)")
		bits, data, n := base("bits"), base("data"), Load(Param("bits").Len(), GP64())
		v := avx2.v
		for i, name := range []string{"bias", "limit"} {
			VMOVQ(Load(Param(name), GP64()), x(i))
			size.broadcast(x(i), v(i))
		}
		outside := func(first, i int) {
			VMOVDQU(data.Offset(first*size.bytes), v(i))
			size.subtract(v(0), v(i), v(i))
			size.greater(v(1), v(i), v(i))
		}
		loop("word", n, 1, func() {
			word, mask, step := GP64(), GP64(), 32/size.bytes
			XORQ(word, word)
			for first := 0; first < 64; first += step {
				outside(first, 2)
				shift := first
				if size.bytes == 2 { // there is no mask of 16-bit lanes, so two registers are packed into bytes
					first += step
					outside(first, 3)
					VPACKSSWB(v(3), v(2), v(2))
					VPERMQ(U8(0b11_01_10_00), v(2), v(2))
				}
				size.mask(v(2), mask.As32())
				SHLQ(U8(shift), mask)
				ORQ(mask, word)
			}
			NOTQ(word)
			ORQ(word, bits)
			advance(8, bits)
			advance(64*size.bytes, data)
		})
		finish()
	}
}
