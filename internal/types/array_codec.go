package types

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types/limit"
)

var arrayCodec = codec{
	parse: parseArray, format: formatArray, receive: receiveArray, send: sendArray, order: arrayOrder,
	fit: func(t Type, env Env, v Value, explicit bool) (Value, error) {
		return v.Array().Map(env, func(e Value) (Value, error) { return t.Elem().Fit(env, e, explicit) })
	},
}

// spacedArrayCodec serves int2vector and oidvector, whose text is their elements between spaces.
var spacedArrayCodec = arrayCodec.withText(
	func(t Type, env Env, s string) (Value, error) {
		b := NewArrayBuilder(env, 0)
		for word := range strings.FieldsSeq(s) {
			e, err := t.Elem().Parse(env, word)
			if err != nil || !b.Add(e) {
				return Null, cmp.Or(err, b.err)
			}
		}
		return b.Finish(Dim{Lower: 0})
	},
	func(_ Type, _ Env, dst []byte, v Value) ([]byte, error) {
		separator := ""
		for e := range v.Array().All() {
			dst, separator = strconv.AppendInt(append(dst, separator...), e.Int(), 10), " "
		}
		return dst, nil
	})

// arrayParser reads text such as [0:1]={{1,"a b"},{NULL,c}}.
type arrayParser struct {
	elem       Type
	env        Env
	text, rest string
	lens       []int // of each level, once a list at that level has closed; else -1
	rank       int   // the level of the elements, once known
	elems      ArrayBuilder
}

func parseArray(t Type, env Env, s string) (Value, error) {
	p := arrayParser{elem: t.Elem().Base(), env: env, text: s, rest: s, elems: NewArrayBuilder(env, strings.Count(s, ",")+1)}
	declared, err := p.bounds()
	if err != nil {
		return Null, err
	}
	if !p.take('{') {
		return Null, p.malformed(`Array value must start with "{" or dimension information.`)
	}
	if err := p.list(1); err != nil {
		return Null, err
	}
	if skipSpace(p.rest) != "" {
		return Null, p.malformed("Junk after closing right brace.")
	}
	dims := make([]Dim, len(p.lens))
	for i, n := range p.lens {
		dims[i] = Dim{n, 1}
	}
	if declared == nil {
		return p.elems.Finish(dims...)
	}
	if !slices.EqualFunc(declared, dims, func(a, b Dim) bool { return a.Len == b.Len }) {
		return Null, p.malformed("Specified array dimensions do not match array contents.")
	}
	return p.elems.Finish(declared...)
}

func (p *arrayParser) malformed(detail string) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `malformed array literal: "%s"`, p.text).WithDetail("%s", detail)
}

func (p *arrayParser) take(c byte) bool {
	if p.rest = skipSpace(p.rest); p.rest == "" || p.rest[0] != c {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

func (p *arrayParser) bounds() (dims []Dim, err error) {
	for p.take('[') {
		inside, rest, closed := strings.Cut(p.rest, "]")
		from, to, both := strings.Cut(inside, ":")
		if !both {
			from, to = "1", from
		}
		lower, lowerErr := strconv.Atoi(from)
		upper, upperErr := strconv.Atoi(to)
		switch {
		case !closed || lowerErr != nil || upperErr != nil:
			return nil, p.malformed(`"[" must introduce explicitly-specified array dimensions.`)
		case upper < lower:
			return nil, sqlerr.New(sqlerr.ArraySubscriptError, "upper bound cannot be less than lower bound")
		case len(dims) == maxArrayDims:
			return nil, errTooManyDims()
		}
		dims, p.rest = append(dims, Dim{upper - lower + 1, lower}), rest
	}
	if dims != nil && !p.take('=') {
		return nil, p.malformed(`Missing "=" after array dimensions.`)
	}
	return dims, nil
}

// list reads what follows an opening brace.
func (p *arrayParser) list(level int) error {
	const ragged = "Multidimensional arrays must have sub-arrays with matching dimensions."
	if level > maxArrayDims {
		return errTooManyDims()
	}
	if level > len(p.lens) {
		p.lens = append(p.lens, -1)
	}
	n := 0
	for ; !p.take('}'); n++ {
		var err error
		switch {
		case n > 0 && !p.take(','):
			err = p.unexpected()
		case p.take('{'):
			if level == p.rank {
				return p.malformed(ragged)
			}
			err = p.list(level + 1)
		case level != len(p.lens):
			err = p.malformed(ragged)
		default:
			p.rank, err = level, p.element()
		}
		if err != nil {
			return err
		}
	}
	if known := p.lens[level-1]; known >= 0 && known != n {
		return p.malformed(ragged)
	}
	p.lens[level-1] = n
	return limit.Err(p.env) // empty lists add no element
}

func (p *arrayParser) unexpected() error {
	if p.rest == "" {
		return p.malformed("Unexpected end of input.")
	}
	return p.malformed(fmt.Sprintf(`Unexpected "%s" character.`, p.rest[:RuneOffset(p.rest, 1)]))
}

func (p *arrayParser) element() error {
	quoted := p.take('"')
	s, end, kept := p.rest, 0, 0 // kept leaves out the spaces that end a bare element
	escaped := false
	for ; end < len(s) && s[end] != '"' && (quoted || s[end] != ',' && s[end] != '}' && s[end] != '{'); end++ {
		if s[end] == '\\' {
			escaped, end, kept = true, end+1, end+2
		} else if quoted || !isSpace(s[end]) {
			kept = end + 1
		}
	}
	if p.rest = s[min(end, len(s)):]; p.rest == "" || kept == 0 && !quoted || quoted != p.take('"') {
		return p.unexpected()
	}
	if s = s[:kept]; escaped {
		s = unescape(s)
	} else if !quoted && strings.EqualFold(s, "null") {
		p.elems.Add(Null)
		return p.elems.err
	}
	e, err := p.elem.Parse(p.env, s)
	p.elems.Add(e)
	return cmp.Or(err, p.elems.err)
}

func unescape(s string) string {
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' {
			i++
		}
		out = append(out, s[i])
	}
	return string(out)
}

func formatArray(t Type, env Env, dst []byte, v Value) ([]byte, error) {
	a, elem := v.Array(), t.Elem()
	if slices.ContainsFunc(a.Dims(), func(d Dim) bool { return d.Lower != 1 }) {
		dst = append(a.AppendBounds(dst), '=')
	}
	format, plain := elem.Info().format, elem.IsInteger() || elem.IsFloat()
	return a.AppendNested(env, dst, "{}", func(dst []byte, e Value) (_ []byte, err error) {
		if e.IsNull() {
			return append(dst, "NULL"...), nil
		}
		start := len(dst)
		if dst, err = format(elem, env, dst, e); plain || err != nil {
			return dst, err
		}
		if text := Bytes(dst[start:]).Text(); text == "" || strings.EqualFold(text, "null") || strings.ContainsAny(text, "{},\"\\ \t\n\r\v\f") {
			return quoteTail(env, dst, start, false)
		}
		return dst, nil
	})
}

// quoteTail puts dst[start:] in double quotes. A quote or a backslash in it is doubled, or else follows a backslash.
func quoteTail(env Env, dst []byte, start int, doubled bool) ([]byte, error) {
	end, added := len(dst), 2+bytes.Count(dst[start:], []byte(`"`))+bytes.Count(dst[start:], []byte(`\`))
	if err := limit.Check(env, end-start+added); err != nil {
		return nil, err
	}
	dst = append(dst, make([]byte, added)...)
	to := len(dst) - 1
	for _, c := range slices.Backward(dst[start:end]) {
		to--
		if dst[to] = c; c == '"' || c == '\\' {
			to--
			if dst[to] = '\\'; doubled {
				dst[to] = c
			}
		}
	}
	dst[start], dst[len(dst)-1] = '"', '"'
	return dst, nil
}

// AppendBounds appends the dimensions in the form [1:2][0:5].
func (a Array) AppendBounds(dst []byte) []byte {
	for _, d := range a.Dims() {
		dst = fmt.Appendf(dst, "[%d:%d]", d.Lower, d.Upper())
	}
	return dst
}

// AppendNested appends the elements between commas, with a pair of brackets around each dimension.
func (a Array) AppendNested(env Env, dst []byte, brackets string, element func(dst []byte, e Value) ([]byte, error)) ([]byte, error) {
	if a.Len() == 0 {
		return append(dst, brackets...), nil
	}
	start, next := len(dst), 0
	var list func(level int) error
	list = func(level int) (err error) {
		dst = append(dst, brackets[0])
		for range a.Dim(level).Len {
			if level+1 < a.Rank() {
				err = list(level + 1)
			} else if dst, err = element(dst, a.At(next)); err == nil {
				next, err = next+1, limit.Check(env, len(dst)-start)
			}
			if err != nil {
				return err
			}
			dst = append(dst, ',')
		}
		dst[len(dst)-1] = brackets[1]
		return nil
	}
	err := list(0)
	return dst, err
}

// The binary form is the rank, whether there are NULLs, the element type, each dimension's length and lower bound,
// and each element after its length, which is -1 for NULL. All those numbers are big-endian int32s.
func receiveArray(t Type, env Env, b []byte) (Value, error) {
	word := func() int {
		w := int(int32(binary.BigEndian.Uint32(b)))
		b = b[4:]
		return w
	}
	if len(b) < 12 {
		return Null, errLength(len(b), 12)
	}
	rank, flags, oid, elem := word(), word(), OID(word()), t.Elem().Base()
	switch {
	case rank < 0 || flags>>1 != 0:
		return Null, sqlerr.New(sqlerr.InvalidBinaryRepresentation, "invalid array header")
	case rank > maxArrayDims:
		return Null, errTooManyDims()
	case oid != elem.OID && oid < Vector.OID && elem.OID < Vector.OID: // an extension's oids differ between servers
		return Null, sqlerr.New(sqlerr.DatatypeMismatch, "binary data has array element type %d (%s) instead of expected %d (%s)",
			oid, Type{oid, NoMod}, elem.OID, elem)
	case len(b) < 8*rank:
		return Null, errLength(len(b), 8*rank)
	}
	dims := make([]Dim, rank)
	for i := range dims {
		dims[i] = Dim{word(), word()}
	}
	n, err := CountElements(dims)
	if err != nil {
		return Null, err
	}
	elems := NewArrayBuilder(env, min(n, len(b)/4))
	for range n {
		if len(b) < 4 {
			return Null, errLength(len(b), 4)
		}
		e, size := Null, word()
		if size < -1 || size > len(b) {
			return Null, sqlerr.New(sqlerr.InvalidBinaryRepresentation, "insufficient data left in message")
		}
		if size >= 0 {
			if e, err = elem.ParseBinary(env, b[:size]); err != nil {
				return Null, err
			}
			b = b[size:]
		}
		if !elems.Add(e) {
			return Null, elems.err
		}
	}
	if len(b) > 0 {
		return Null, errLength(len(b), 0)
	}
	return elems.Finish(dims...)
}

func sendArray(t Type, env Env, dst []byte, v Value) (_ []byte, err error) {
	a, start := v.Array(), len(dst)
	dst = appendWords(dst, a.Rank(), int(Bool(a.HasNulls()).Int()), int(t.Elem().OID))
	for _, d := range a.Dims() {
		dst = appendWords(dst, d.Len, d.Lower)
	}
	for i := 0; i < a.Len() && err == nil; i++ {
		dst, err = appendSized(t.Elem(), env, dst, start, a.At(i))
	}
	return dst, err
}

func appendWords(dst []byte, words ...int) []byte {
	for _, w := range words {
		dst = binary.BigEndian.AppendUint32(dst, uint32(w))
	}
	return dst
}

// appendSized appends a value's binary form after its length, to that of the array or record that begins at dst[outer].
func appendSized(t Type, env Env, dst []byte, outer int, v Value) (_ []byte, err error) {
	dst = appendWords(dst, -1)
	if start := len(dst); !v.IsNull() {
		if dst, err = t.AppendBinary(env, dst, v); err != nil {
			return nil, err
		}
		binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	}
	return dst, limit.Check(env, len(dst)-outer)
}
