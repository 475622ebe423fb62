package types

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"vorodb/internal/sqlerr"
)

// isSpace reports whether c is white space to C.
func isSpace(c byte) bool { return c == ' ' || c-'\t' <= '\r'-'\t' }

func isDigit(c byte) bool { return c-'0' < 10 }

func skipSpace(s string) string {
	for s != "" && isSpace(s[0]) {
		s = s[1:]
	}
	return s
}

func trimSpace(s string) string {
	for s != "" && isSpace(s[len(s)-1]) {
		s = s[:len(s)-1]
	}
	return skipSpace(s)
}

// intCodec serves signed integers of a width in bytes. Other scalars borrow its binary form and its order.
func intCodec(width int) codec {
	unused := 64 - 8*width
	return codec{
		width: width,
		parse: func(t Type, _ Env, s string) (Value, error) {
			return parseInt(t, s, math.MinInt64>>unused, math.MaxInt64>>unused)
		},
		format: func(_ Type, _ Env, dst []byte, v Value) ([]byte, error) {
			return strconv.AppendInt(dst, v.Int(), 10), nil
		},
		receive: func(_ Type, _ Env, b []byte) (Value, error) {
			if len(b) != width {
				return Null, errLength(len(b), width)
			}
			var i int64
			for _, c := range b {
				i = i<<8 | int64(c)
			}
			return Int(i << unused >> unused), nil
		},
		send: func(_ Type, _ Env, dst []byte, v Value) ([]byte, error) {
			for shift := 8 * (width - 1); shift >= 0; shift -= 8 {
				dst = append(dst, byte(v.Int()>>shift))
			}
			return dst, nil
		},
		order: intOrder,
	}
}

func parseInt(t Type, s string, lowest, highest int64) (Value, error) {
	if i, err := strconv.Atoi(s); err == nil && int64(i) >= lowest && int64(i) <= highest { // the usual case, made fast
		return Int(int64(i)), nil
	}
	i, err := strconv.ParseInt(asGoLiteral(trimSpace(s)), 0, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return Null, errSyntax(t, s)
	}
	if err != nil || i < lowest || i > highest {
		return Null, sqlerr.New(sqlerr.NumericValueOutOfRange, `value "%s" is out of range for type %s`, s, t)
	}
	return Int(i), nil
}

// asGoLiteral drops the leading zeros that would make Go read octal. Prefixes and underscores are as in SQL.
func asGoLiteral(s string) string {
	digits := strings.TrimLeft(s, "+-")
	sign := s[:len(s)-len(digits)]
	for len(digits) > 1 && digits[0] == '0' && (isDigit(digits[1]) || digits[1] == '_' && len(digits) > 2 && isDigit(digits[2])) {
		digits = strings.TrimPrefix(digits[1:], "_")
	}
	return sign + digits
}

var boolCodec = intCodec(1).
	then(func(_ Type, v Value) (Value, error) { return Bool(v.Bool()), nil }).
	withText(parseBool, func(_ Type, _ Env, dst []byte, v Value) ([]byte, error) { return append(dst, "ft"[v.Int()]), nil })

func parseBool(t Type, _ Env, s string) (Value, error) {
	if word := strings.ToLower(trimSpace(s)); word != "" && word != "o" {
		for i, name := range [...]string{"true", "false", "yes", "no", "on", "off", "1", "0"} {
			if strings.HasPrefix(name, word) {
				return Bool(i%2 == 0), nil
			}
		}
	}
	return Null, errSyntax(t, s)
}

// unsignedCodec serves an unsigned integer, which needs a wider signed one to be stored in.
func unsignedCodec(width int) codec {
	c := intCodec(width).then(func(_ Type, v Value) (Value, error) { return Int(v.Int() & (1<<(8*width) - 1)), nil })
	c.width *= 2
	return c
}

var charCodec = unsignedCodec(1).withText(
	func(_ Type, _ Env, s string) (Value, error) {
		if len(s) == 4 && s[0] == '\\' {
			if c, err := strconv.ParseUint(s[1:], 8, 8); err == nil {
				return Int(int64(c)), nil
			}
		}
		return Int(int64((s + "\x00")[0])), nil
	},
	func(_ Type, _ Env, dst []byte, v Value) ([]byte, error) {
		switch c := v.Int(); {
		case c == 0:
			return dst, nil
		case c < 0x80:
			return append(dst, byte(c)), nil
		}
		return strconv.AppendInt(append(dst, '\\'), v.Int(), 8), nil
	})

var oidCodec = unsignedCodec(4).withText(parseOID, intCodec(4).format)

func parseOID(_ Type, _ Env, s string) (Value, error) {
	v, err := parseInt(Oid, s, math.MinInt32, math.MaxUint32)
	return Int(int64(uint32(v.Int()))), err
}

var regCodec = oidCodec.withText(parseReg, formatReg)

func parseReg(t Type, env Env, s string) (Value, error) {
	switch {
	case s == "-":
		return Int(0), nil
	case s != "" && strings.Trim(s, "0123456789") == "":
		return parseOID(t, env, s)
	case env == nil:
		return Null, sqlerr.Unsupported("looking up a name as %s here", t)
	}
	oid, err := env.ObjectOID(t, s)
	return Int(int64(oid)), err
}

func formatReg(t Type, env Env, dst []byte, v Value) ([]byte, error) {
	oid := OID(v.Int())
	if oid == 0 {
		return append(dst, '-'), nil
	}
	if named, ok := ByOID(oid); ok && t.Is(RegType) {
		return append(dst, named.String()...), nil
	}
	if env != nil {
		if name := env.ObjectName(t, oid); name != "" {
			return append(dst, name...), nil
		}
	}
	return strconv.AppendInt(dst, v.Int(), 10), nil
}
