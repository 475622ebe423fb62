package types

import (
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
	c.format = func(_ Type, _ Env, dst []byte, v Value) ([]byte, error) {
		return appendFloat(dst, v.Float(), size), nil
	}
	if size == 32 {
		c.format = func(_ Type, _ Env, dst []byte, v Value) ([]byte, error) {
			return appendFloat32(dst, float32(v.Float())), nil
		}
		c.send = func(t Type, env Env, dst []byte, v Value) ([]byte, error) {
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
