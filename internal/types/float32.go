package types

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

// This file prints and reads the components of vectors, eight digits at a time, with few branches that depend on them.
// Each routine serves the usual numbers and leaves the rest to strconv.

const (
	eachByte = 0x0101010101010101
	zeros    = '0' * eachByte
)

var pow10 = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12}

// appendFloat32 is appendFloat made fast between 1e-4 and 1e6.
//
// The numbers that round to f are scaled by the power of ten that makes their interval between 1 and 10 wide.
// That is exact in float64: its ends have 25 bits, and 10^12 needs 28. Neither end is then an integer.
// If a multiple of ten lies inside, that is the shortest text; if not, the nearest integer is.
func appendFloat32(dst []byte, f float32) []byte {
	raw := math.Float32bits(f)
	magnitude := raw &^ (1 << 31)
	x := float64(math.Float32frombits(magnitude))
	if !(x < 1e6) || x < 1e-4 && x != 0 {
		return appendFloat(dst, float64(f), 32)
	}
	dst = slices.Grow(dst, 32)
	out := dst[len(dst) : len(dst)+32]
	out[0] = '-'
	whole, n := int64(x), int(raw>>31)
	if x < 1 && x != 0 { // as an embedding's components are
		out[n], n = '0', n+1
	} else {
		digits := spreadDigits(uint64(whole))
		leading := bits.TrailingZeros64(digits|1<<56) / 8
		binary.LittleEndian.PutUint64(out[n:], digits>>(8*leading&63)+zeros)
		n += 8 - leading
	}
	if float64(whole) == x {
		return dst[:len(dst)+n]
	}

	decimals := -((int(magnitude>>23) - 150) * 1233 >> 12) // 1233/4096 is the logarithm of 2
	scale := float64(pow10[decimals])
	low := int64((x + float64(math.Float32frombits(magnitude-1))) / 2 * scale)
	high := int64((x + float64(math.Float32frombits(magnitude+1))) / 2 * scale)
	shortest := max(int64(uint32(math.Float64bits(x*scale+0x1p52))), low+1) // the sum rounds to an integer, halves to even
	if tens := high / 10 * 10; tens > low {
		shortest = tens
	}
	fraction := uint64((shortest - whole*pow10[decimals]) * pow10[12-decimals])
	first, last := spreadDigits(fraction/1e4), spreadDigits(fraction%1e4)>>32
	out[n] = '.'
	binary.LittleEndian.PutUint64(out[n+1:], first+zeros)
	binary.LittleEndian.PutUint64(out[n+9:], last+zeros)
	used := bits.Len64(first)
	if last != 0 {
		used = 64 + bits.Len64(last)
	}
	return dst[:len(dst)+n+1+(used+7)/8]
}

// spreadDigits puts the eight digits of n in a byte each, the first lowest, by halving all groups at once.
func spreadDigits(n uint64) uint64 {
	w := n/1e4 | n%1e4<<32
	hundreds := w * 10486 >> 20 & 0x0000007f0000007f
	w = hundreds | (w-100*hundreds)<<16
	tens := w * 103 >> 10 & 0x000f000f000f000f
	return tens | (w-10*tens)<<8
}

// gatherDigits is the inverse of spreadDigits.
func gatherDigits(w uint64) uint64 {
	w = (w*10 + w>>8) & 0x00ff00ff00ff00ff
	w = (w*100 + w>>16) & 0x0000ffff0000ffff
	return (w*10000 + w>>32) & 0xffffffff
}

// scanFloat32 reads the plain decimal number at s[i:] and returns where it ends. It gives up, returning i, on any other
// form, near the end of s, and on the rare number whose nearest float32 it cannot be sure of.
//
// The digits times a power of ten are computed in float64, a few units of its last place off at most. Rounding
// that again is right unless it is as near as that to the middle of two float32s.
func scanFloat32(s string, i int) (f float32, end int) {
	start := i
	if i+16 > len(s) {
		return 0, start
	}
	var sign uint32
	if s[i] == '-' {
		sign = 1
	}
	if i += int(sign); !isDigit(s[i]) {
		return 0, start
	}
	var mantissa uint64
	point := 0
	if s[i+1] == '.' { // the usual case, which the loop would also handle
		mantissa, i, point = uint64(s[i]-'0'), i+2, i+2
	}
	for {
		if i+12 > len(s) {
			return 0, start
		}
		w := binary.LittleEndian.Uint64([]byte(s[i:i+8])) ^ zeros
		n := bits.TrailingZeros64((w|(w+0x76*eachByte))&(0x80*eachByte)) / 8
		overflow, shifted := bits.Mul64(mantissa, uint64(pow10[n]))
		if overflow != 0 || shifted >= 1e18 {
			return 0, start
		}
		if mantissa, i = shifted+gatherDigits(w<<(64-8*uint(n))), i+n; s[i] == '.' && point == 0 {
			i, point = i+1, i+1
		} else if !isDigit(s[i]) {
			break
		}
	}
	exponent := 0
	if point != 0 {
		exponent = point - i
	}
	if s[i]|0x20 == 'e' && (s[i+1] == '-' || s[i+1] == '+') && isDigit(s[i+2]) {
		e, direction := int(s[i+2]-'0'), ','-int(s[i+1]) // '+' and '-' stand on either side of ','
		if i += 3; isDigit(s[i]) {
			e, i = 10*e+int(s[i]-'0'), i+1
		}
		exponent += direction * e
	}
	if uint(19-exponent) >= uint(len(nearPow10)) {
		return 0, start
	}
	const half = 1 << 28
	x := float64(int64(mantissa)) * nearPow10[19-exponent]
	if math.Float64bits(x)&(2*half-1)-(half-4) <= 8 {
		return 0, start
	}
	return math.Float32frombits(math.Float32bits(float32(x)) | sign<<31), i
}

// nearPow10 runs from 1e19 down to 1e-37, which keeps 18 digits within the normal float32s.
var nearPow10 = func() (powers [57]float64) {
	for i := range powers {
		powers[i], _ = strconv.ParseFloat("1e"+strconv.Itoa(19-i), 64)
	}
	return powers
}()
