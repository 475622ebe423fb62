//go:build !purego

package kernel

func simdForms() []forms {
	neon := portable
	neon.name = "NEON"
	neon.squaredL2, neon.dot, neon.l1 = squaredL2NEON, dotNEON, l1NEON
	neon.dotNorms = func(a, b []float32) (ab, aa, bb float32) { return dotNEON(a, b), dotNEON(a, a), dotNEON(b, b) }
	neon.mulTile, neon.mulRow, neon.mulShort = tileOf(mulRowNEON), mulRowNEON, nil
	neon.scanL2 = scanL2Of(blockDotsNEON)
	return []forms{neon}
}

//go:noescape
func squaredL2NEON(a, b []float32) float32

//go:noescape
func dotNEON(a, b []float32) float32

//go:noescape
func l1NEON(a, b []float32) float32

//go:noescape
func mulRowNEON(dst []float32, dstStride int, src []float32, srcStride int, panel []float32)

//go:noescape
func blockDotsNEON(weights *[Columns]int16, block *[BlockBytes]byte) [BlockRows]int32
