package types

import (
	"strings"
	"unicode/utf8"

	"vorodb/internal/sqlerr"
)

func appendBytes(_ Type, _ Env, dst []byte, v Value) ([]byte, error) {
	return append(dst, v.Bytes()...), nil
}

// stringCodec serves a type whose value is its text, as parse has checked or changed it.
func stringCodec(parse func(s string) (string, error)) codec {
	own := func(_ Type, _ Env, s string) (Value, error) {
		s, err := parse(s)
		return String(strings.Clone(s)), err
	}
	return codec{
		parse: own, format: appendBytes, send: appendBytes, order: bytesOrder,
		receive: func(t Type, env Env, b []byte) (Value, error) {
			if err := CheckEncoding(Bytes(b).Text()); err != nil {
				return Null, err
			}
			return own(t, env, Bytes(b).Text())
		},
	}
}

var (
	textCodec    = stringCodec(func(s string) (string, error) { return s, nil })
	nameCodec    = stringCodec(func(s string) (string, error) { return truncateName(s), nil })
	varcharCodec = textCodec.withFit(fitString)
	bpcharCodec  = varcharCodec.withOrder(bpcharOrder)
)

// truncateName cuts s to the 63 bytes that a name may have.
func truncateName(s string) string {
	n := min(len(s), 63)
	for n < len(s) && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

// RuneOffset returns where the first n characters of s end.
func RuneOffset(s string, n int) int {
	if n >= len(s) {
		return len(s)
	}
	for i := range s {
		if n--; n < 0 {
			return i
		}
	}
	return len(s)
}

func fitString(t Type, _ Env, v Value, explicit bool) (Value, error) {
	s := v.Text()
	end := RuneOffset(s, t.Length())
	if !explicit && strings.TrimLeft(s[end:], " ") != "" {
		return Null, sqlerr.New(sqlerr.StringDataRightTruncation, "value too long for type %s", t)
	}
	if s = s[:end]; t.Is(Bpchar) {
		s += strings.Repeat(" ", t.Length()-utf8.RuneCountInString(s))
	}
	return String(s), nil
}

// bpcharOrder ignores the spaces that pad a char(n).
func bpcharOrder(Type) order {
	unpadded := func(v Value) string { return strings.TrimRight(v.Text(), " ") }
	return order{
		func(a, b Value) int { return strings.Compare(unpadded(a), unpadded(b)) },
		func(dst []byte, v Value) []byte { return appendBytesKey(dst, unpadded(v)) },
	}
}
