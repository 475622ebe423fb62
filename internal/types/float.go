package types

import (
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	"vorodb/internal/sqlerr"
)

// floatCodec serves floats of 32 or 64 bits.
func floatCodec(size int) codec {
	word := intCodec(size / 8)
	c := word.then(func(_ Type, v Value) (Value, error) {
		if size == 32 {
			return Float(float64(math.Float32frombits(uint32(v.Int())))), nil
		}
		return v, nil
	})
	c.width, c.order = 8, floatOrder
	c.parse = func(t Type, _ Env, s string) (Value, error) { return parseFloat(t, s, size) }
	c.format = func(_ Type, _ Env, dst []byte, v Value) []byte { return appendFloat(dst, v.Float(), size) }
	if size == 32 {
		c.format = func(_ Type, _ Env, dst []byte, v Value) []byte { return appendFloat32(dst, float32(v.Float())) }
		c.send = func(t Type, env Env, dst []byte, v Value) []byte {
			return word.send(t, env, dst, Int(int64(math.Float32bits(float32(v.Float())))))
		}
	}
	return c
}

func parseFloat(t Type, s string, size int) (Value, error) {
	number := trimSpace(s)
	f, err := strtod(number, size)
	if errors.Is(err, strconv.ErrSyntax) {
		return Null, errSyntax(t, s)
	}
	if err != nil || f == 0 && underflowed(number) {
		return Null, sqlerr.New(sqlerr.NumericValueOutOfRange, `"%s" is out of range for type %s`, number, t)
	}
	return Float(f), nil
}

// strtod reads what C's does: unlike Go, no underscores, but a signed NaN and hexadecimal with no exponent.
func strtod(s string, size int) (float64, error) {
	f, err := strconv.ParseFloat(s, size)
	switch {
	case strings.Contains(s, "_"):
		return 0, strconv.ErrSyntax
	case !errors.Is(err, strconv.ErrSyntax):
		return f, err
	case strings.EqualFold(s, "-nan") || strings.EqualFold(s, "+nan"):
		return math.NaN(), nil
	}
	return strconv.ParseFloat(s+"p0", size)
}

// underflowed reports whether a number that was read as zero has another digit.
func underflowed(s string) bool {
	rest := strings.TrimLeft(s, "+-0.xX")
	return rest != "" && isDigit(rest[0])
}

// appendFloat appends the shortest text that reads back as f, laid out as PostgreSQL does.
func appendFloat(dst []byte, f float64, size int) []byte {
	fixedBelow, exactBelow := 1e15, float64(1<<53)
	if size == 32 {
		fixedBelow, exactBelow = 1e6, 1<<24
	}
	switch abs := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case abs >= exactBelow:
		return appendLargeFloat(dst, f, size)
	case abs >= fixedBelow:
		return strconv.AppendFloat(dst, f, 'e', -1, size)
	case abs >= 1:
		return strconv.AppendFloat(dst, f, 'f', -1, size)
	}
	return strconv.AppendFloat(dst, f, 'g', -1, size)
}

// appendLargeFloat avoids the texts that lie exactly between two floats, such as 1e+23, as PostgreSQL does.
func appendLargeFloat(dst []byte, f float64, size int) []byte {
	mantissaBits := uint(53)
	if size == 32 {
		mantissaBits = 24
	}
	text := strconv.FormatFloat(f, 'e', -1, size)
	for decimals := max(strings.IndexByte(strings.TrimPrefix(text, "-"), 'e')-1, 1); math.Abs(f) < 1e45; decimals++ {
		if exact, _, _ := big.ParseFloat(text, 10, 256, big.ToZero); exact.MinPrec() != mantissaBits+1 {
			break
		}
		text = strconv.FormatFloat(f, 'e', decimals, size)
	}
	return append(dst, text...)
}

// appendFloat32 is appendFloat made fast for the components of vectors.
//
// Between 1e-4 and 1e6, the float and the two ends of the interval that rounds to it are scaled to nine or ten
// digits. That is exact in float64: they have 25 bits, and 10^12 needs 28. Digits are then dropped while the
// interval still holds an integer.
func appendFloat32(dst []byte, f float32) []byte {
	bits := math.Float32bits(f) &^ (1 << 31)
	x := float64(math.Float32frombits(bits))
	if !(x < 1e6) || x < 1e-4 && x != 0 {
		return appendFloat(dst, float64(f), 32)
	}
	if math.Float32bits(f) != bits {
		dst = append(dst, '-')
	}
	if whole := uint64(x); float64(whole) == x {
		return appendFixed(dst, whole, 0)
	}
	decimals := min(8-(int(bits>>23)-127)*1233>>12, 12) // 1233/4096 is the logarithm of 2
	scale := exactPow10[decimals]
	low := uint64((x + float64(math.Float32frombits(bits-1))) / 2 * scale)
	high := uint64(math.Ceil((x+float64(math.Float32frombits(bits+1)))/2*scale)) - 1
	for low/10 < high/10 {
		low, high, decimals = low/10, high/10, decimals-1
	}
	return appendFixed(dst, min(max(uint64(math.RoundToEven(x*exactPow10[decimals])), low+1), high), decimals)
}

var exactPow10 = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12}

// appendFixed appends n / 10^decimals, where n has at most ten digits.
func appendFixed(dst []byte, n uint64, decimals int) []byte {
	if n < 10 && decimals == 0 {
		return append(dst, '0'+byte(n))
	}
	var buf [16]byte
	i := len(buf)
	for ; decimals > 0; decimals-- {
		i--
		buf[i], n = '0'+byte(n%10), n/10
	}
	if i < len(buf) {
		i--
		buf[i] = '.'
	}
	for ; n >= 10; n /= 10 {
		i--
		buf[i] = '0' + byte(n%10)
	}
	buf[i-1] = '0' + byte(n)
	return append(dst, buf[i-1:]...)
}

// scanFloat32 reads the plain decimal number at s[i:] and returns where it ends. It gives up, returning i, on any
// other form and on the rare number whose nearest float32 it cannot be sure of.
//
// The digits times a power of ten are computed in float64, a few units of its last place off at most. Rounding
// that again is right unless it is as near as that to the middle of two float32s.
func scanFloat32(s string, i int) (f float32, end int) {
	start, sign := i, uint32(0)
	if i < len(s) && s[i] == '-' {
		i, sign = i+1, 1<<31
	}
	var mantissa uint64
	first := i
	for ; i < len(s) && isDigit(s[i]); i++ {
		mantissa = 10*mantissa + uint64(s[i]-'0')
	}
	digits, exponent := i-first, 0
	if i < len(s) && s[i] == '.' {
		point := i + 1
		for i++; mantissa == 0 && i < len(s) && s[i] == '0'; i++ {
			digits-- // leading zeros cannot overflow
		}
		for ; i+8 <= len(s); i += 8 {
			eight, ok := eightDigits(s[i : i+8])
			if !ok {
				break
			}
			mantissa = 1e8*mantissa + eight
		}
		for ; i < len(s) && isDigit(s[i]); i++ {
			mantissa = 10*mantissa + uint64(s[i]-'0')
		}
		digits, exponent = digits+i-point, point-i
	}
	if i == first || digits > 18 || !isDigit(s[first]) {
		return 0, start
	}
	if i+4 <= len(s) && s[i]|0x20 == 'e' && (s[i+1] == '-' || s[i+1] == '+') && isDigit(s[i+2]) {
		e := int(s[i+2] - '0')
		direction := int(',') - int(s[i+1]) // '+' and '-' stand on either side of ','
		if i += 3; isDigit(s[i]) {
			e, i = 10*e+int(s[i]-'0'), i+1
		}
		exponent += direction * e
	}
	x := float64(int64(mantissa))
	if exponent != 0 {
		if exponent < -len(nearPow10)+20 || exponent >= 20 {
			return 0, start
		}
		x *= nearPow10[19-exponent]
	}
	const half = 1 << 28
	if math.Float64bits(x)&(2*half-1)-(half-4) <= 8 {
		return 0, start
	}
	return math.Float32frombits(math.Float32bits(float32(x)) | sign), i
}

// nearPow10 runs from 1e19 down to 1e-37, which keeps 18 digits within the normal float32s.
var nearPow10 = func() (powers [57]float64) {
	for i := range powers {
		powers[i], _ = strconv.ParseFloat("1e"+strconv.Itoa(19-i), 64)
	}
	return powers
}()

// eightDigits converts eight digits at once, by adding neighbouring bytes, then pairs, then fours.
func eightDigits(s string) (uint64, bool) {
	const ones = 0x0101010101010101
	w := binary.LittleEndian.Uint64([]byte(s)) - '0'*ones
	ok := (w|(w+0x76*ones))&(0x80*ones) == 0
	w = (w*10 + w>>8) & 0x00ff00ff00ff00ff
	w = (w*100 + w>>16) & 0x0000ffff0000ffff
	return (w*10000 + w>>32) & 0xffffffff, ok
}
