//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

// simdForms honours GODEBUG=cpu.avx512f=off and cpu.avx2=off.
func simdForms() []forms {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil
	}
	all := []forms{{
		"AVX2", squaredL2AVX2, dotAVX2, l1AVX2, dotNormsAVX2, mulTileAVX2, mulRowAVX2, mulShortAVX2,
		lowerAVX2, raiseAVX2, weighAVX2, quantizeAVX2, scanL2AVX2, scanL1AVX2, prefetchLines, markRangeAVX2, cellSumsAVX2,
	}}
	if x := &cpu.X86; x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VL && x.HasAVX512VNNI {
		all = append(all, forms{
			"AVX-512", squaredL2AVX512, dotAVX512, l1AVX512, dotNormsAVX512, mulTileAVX512, mulRowAVX512, mulShortAVX512,
			lowerAVX512, raiseAVX512, weighAVX2, quantizeAVX2, scanL2AVX512, scanL1AVX512, prefetchLines, markRangeAVX2, cellSumsAVX2,
		})
	}
	return all
}

var markers = [...]func([]uint64, []byte, uint64, uint64){1: mark8AVX2, 2: mark16AVX2, 4: mark32AVX2, 8: mark64AVX2}

// markRangeAVX2 flips the sign bits, since AVX2 compares only signed integers.
func markRangeAVX2(bits []uint64, data []byte, width int, low, span uint64) {
	sign := uint64(1) << (8*width - 1)
	markers[width](bits, data, low^sign, span^sign)
}
