package types

import (
	"encoding/hex"
	"net/netip"
	"strconv"
	"strings"

	"vorodb/internal/sqlerr"
)

var byteaCodec = codec{
	parse: parseBytea,
	format: func(_ Type, _ Env, dst []byte, v Value) ([]byte, error) {
		return hex.AppendEncode(append(dst, `\x`...), v.Bytes()), nil
	},
	receive: func(_ Type, _ Env, b []byte) (Value, error) { return Bytes(b).Clone(), nil },
	send:    appendBytes,
	order:   bytesOrder,
}

func parseBytea(_ Type, _ Env, s string) (Value, error) {
	if digits, ok := strings.CutPrefix(s, `\x`); ok {
		return ParseHex(digits)
	}
	return ParseEscaped(s)
}

// ParseHex reads pairs of hexadecimal digits, between which there may be space.
func ParseHex(s string) (Value, error) {
	b := make([]byte, 0, len(s)/2)
	for word := range strings.FieldsSeq(s) {
		if i := strings.IndexFunc(word, func(r rune) bool { return r > 'f' || !isDigit(byte(r)) && byte(r)|0x20-'a' > 5 }); i >= 0 {
			return Null, sqlerr.New(sqlerr.InvalidParameterValue, `invalid hexadecimal digit: "%s"`, word[i:][:RuneOffset(word[i:], 1)])
		}
		var err error
		if b, err = hex.AppendDecode(b, String(word).Bytes()); err != nil {
			return Null, sqlerr.New(sqlerr.InvalidParameterValue, "invalid hexadecimal data: odd number of digits")
		}
	}
	return Bytes(b), nil
}

// ParseEscaped reads bytes in which a backslash is doubled or begins three octal digits.
func ParseEscaped(s string) (Value, error) {
	b := make([]byte, 0, len(s))
	for {
		plain, rest, escaped := strings.Cut(s, `\`)
		if b = append(b, plain...); !escaped {
			return Bytes(b), nil
		}
		if strings.HasPrefix(rest, `\`) {
			b, s = append(b, '\\'), rest[1:]
			continue
		}
		c, err := strconv.ParseUint(rest[:min(3, len(rest))], 8, 8)
		if err != nil || len(rest) < 3 {
			return Null, sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type bytea")
		}
		b, s = append(b, byte(c)), rest[3:]
	}
}

var uuidCodec = byteaCodec.withText(parseUUID, formatUUID).then(checkLength)

// checkLength checks the binary form of a type whose length is fixed.
func checkLength(t Type, v Value) (Value, error) {
	if want := int(t.Info().Len); v.Len() != want {
		return Null, errLength(v.Len(), want)
	}
	return v, nil
}

// parseUUID allows braces, and a hyphen after any group of four digits.
func parseUUID(t Type, _ Env, text string) (Value, error) {
	s := text
	if len(s) > 2 && s[0] == '{' && s[len(s)-1] == '}' {
		s = s[1 : len(s)-1]
	}
	id := make([]byte, 16)
	for i := 0; i < len(id); i += 2 {
		if i > 0 {
			s = strings.TrimPrefix(s, "-")
		}
		if n, _ := hex.Decode(id[i:], String(s[:min(4, len(s))]).Bytes()); n < 2 {
			return Null, errSyntax(t, text)
		}
		s = s[4:]
	}
	if s != "" {
		return Null, errSyntax(t, text)
	}
	return Bytes(id), nil
}

func formatUUID(_ Type, _ Env, dst []byte, v Value) ([]byte, error) {
	id := v.Bytes()
	for _, size := range [...]int{4, 2, 2, 2} {
		dst, id = append(hex.AppendEncode(dst, id[:size]), '-'), id[size:]
	}
	return hex.AppendEncode(dst, id), nil
}

// An inet is its binary form: the family (2 or 3), the prefix's bits, a zero, the address's length and the address.
var inetCodec = byteaCodec.withText(parseInet, formatInet).
	withOrder(func(Type) order {
		return keyOrder(func(dst []byte, v Value) []byte {
			b := v.Bytes()
			return append(append(append(dst, b[0]), b[4:]...), b[1])
		})
	}).
	then(func(_ Type, v Value) (Value, error) {
		if b := v.Bytes(); len(b) > 4 {
			if addr, ok := netip.AddrFromSlice(b[4:]); ok && int(b[1]) <= addr.BitLen() {
				return fromPrefix(addr, int(b[1])), nil
			}
		}
		return Null, sqlerr.New(sqlerr.InvalidBinaryRepresentation, `invalid external "inet" value`)
	})

func fromPrefix(addr netip.Addr, bits int) Value {
	return Bytes(append([]byte{byte(2 + addr.BitLen()/128), byte(bits), 0, byte(addr.BitLen() / 8)}, addr.AsSlice()...))
}

func parseInet(t Type, _ Env, s string) (Value, error) {
	if addr, err := netip.ParseAddr(s); err == nil && addr.Zone() == "" {
		return fromPrefix(addr, addr.BitLen()), nil
	}
	prefix, err := netip.ParsePrefix(s)
	if err != nil {
		return Null, errSyntax(t, s)
	}
	return fromPrefix(prefix.Addr(), prefix.Bits()), nil
}

// Inet reads v as an inet.
func (v Value) Inet() netip.Prefix {
	addr, _ := netip.AddrFromSlice(v.Bytes()[4:])
	return netip.PrefixFrom(addr, int(v.Bytes()[1]))
}

func formatInet(_ Type, _ Env, dst []byte, v Value) ([]byte, error) {
	if v.Inet().IsSingleIP() {
		return v.Inet().Addr().AppendTo(dst), nil
	}
	return v.Inet().AppendTo(dst), nil
}
