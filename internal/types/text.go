package types

import (
	"bytes"
	"encoding/hex"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types/jsonb"
)

func appendBytes(_ Type, _ Env, dst []byte, v Value) []byte { return append(dst, v.Bytes()...) }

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
	nameCodec    = stringCodec(func(s string) (string, error) { return TruncateName(s), nil })
	varcharCodec = textCodec.withFit(fitString)
	bpcharCodec  = varcharCodec.withOrder(bpcharOrder)
	jsonCodec    = stringCodec(func(s string) (string, error) { return s, jsonb.Validate(s) }).withOrder(nil)
)

// TruncateName cuts s to the 63 bytes that a name may have.
func TruncateName(s string) string {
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

func fitString(t Type, v Value, explicit bool) (Value, error) {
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

var byteaCodec = codec{
	parse: parseBytea,
	format: func(_ Type, _ Env, dst []byte, v Value) []byte {
		return hex.AppendEncode(append(dst, `\x`...), v.Bytes())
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

func formatUUID(_ Type, _ Env, dst []byte, v Value) []byte {
	id := v.Bytes()
	for _, size := range [...]int{4, 2, 2, 2} {
		dst, id = append(hex.AppendEncode(dst, id[:size]), '-'), id[size:]
	}
	return hex.AppendEncode(dst, id)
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
	if addr, err := netip.ParseAddr(s); err == nil {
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

func formatInet(_ Type, _ Env, dst []byte, v Value) []byte {
	if v.Inet().IsSingleIP() {
		return v.Inet().Addr().AppendTo(dst)
	}
	return v.Inet().AppendTo(dst)
}

// The binary form of jsonb is a version byte and the text.
var jsonbCodec = codec{
	parse:  parseJSONB,
	format: func(_ Type, _ Env, dst []byte, v Value) []byte { return jsonb.Spaced.Append(dst, v.JSONB()) },
	send:   func(_ Type, _ Env, dst []byte, v Value) []byte { return jsonb.Spaced.Append(append(dst, 1), v.JSONB()) },
	receive: func(t Type, env Env, b []byte) (Value, error) {
		text, ok := bytes.CutPrefix(b, []byte{1})
		if !ok {
			return Null, sqlerr.New(sqlerr.InvalidBinaryRepresentation, "unsupported jsonb version number")
		}
		if err := CheckEncoding(Bytes(text).Text()); err != nil {
			return Null, err
		}
		return parseJSONB(t, env, Bytes(text).Text())
	},
	order: func(Type) order {
		return keyOrder(func(dst []byte, v Value) []byte { return v.JSONB().AppendKey(dst) })
	},
}

func parseJSONB(_ Type, _ Env, s string) (Value, error) {
	doc, err := jsonb.Parse(s)
	if err != nil {
		return Null, err
	}
	return FromJSONB(doc), CheckSize(int64(len(doc)))
}

// JSONB reads v as a jsonb.
func (v Value) JSONB() jsonb.Value { return jsonb.Value(v.Text()) }

// FromJSONB holds a jsonb. One that is absent is NULL.
func FromJSONB(doc jsonb.Value) Value {
	if doc == "" {
		return Null
	}
	return String(string(doc))
}

// QuoteIdent quotes an identifier if SQL needs that to read it back.
func QuoteIdent(name string) string {
	_, reserved := slices.BinarySearch(keywords, name)
	if name == "" || isDigit(name[0]) || reserved || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
		return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return name
}

// QuoteLiteral writes s as a SQL string.
func QuoteLiteral(s string) string {
	quoted := "'" + strings.ReplaceAll(s, "'", "''") + "'"
	if strings.Contains(s, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

// keywords lists, in order, the words that are not identifiers everywhere.
var keywords = strings.Fields(`
	all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both case cast
	char character check coalesce collate collation column concurrently constraint create cross current_catalog
	current_date current_role current_schema current_time current_timestamp current_user dec decimal default deferrable
	desc distinct do else end except exists extract false fetch float for foreign freeze from full grant greatest group
	grouping having ilike in initially inner inout int integer intersect interval into is isnull join json json_array
	json_arrayagg json_exists json_object json_objectagg json_query json_scalar json_serialize json_table json_value
	lateral leading least left like limit localtime localtimestamp merge_action national natural nchar none normalize
	not notnull null nullif numeric offset on only or order out outer overlaps overlay placing position precision
	primary real references returning right row select session_user setof similar smallint some substring symmetric
	system_user table tablesample then time timestamp to trailing treat trim true union unique user using values
	varchar variadic verbose when where window with xmlattributes xmlconcat xmlelement xmlexists xmlforest
	xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable`)
