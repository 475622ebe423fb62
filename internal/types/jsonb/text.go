package jsonb

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types/decimal"
	"vorodb/internal/types/limit"
)

// maxDepth bounds how deeply arrays and objects nest.
const maxDepth = 1000

// maxExpansion bounds the digits that exponents add to a document: 1e100000 is short only as text.
const maxExpansion = 1 << 22

func errDepth() error {
	return sqlerr.New(sqlerr.StatementTooComplex, "JSON is nested more than %d levels deep", maxDepth)
}

func errSyntax(detail string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type json").WithDetail(detail, args...)
}

// Validate checks the syntax of JSON text.
func Validate(text string) error {
	if b := unsafe.Slice(unsafe.StringData(text), len(text)); !json.Valid(b) {
		cause := json.Unmarshal(b, new(json.RawMessage))
		if strings.Contains(cause.Error(), "exceeded max depth") {
			return errDepth()
		}
		return errSyntax("Found %v.", cause)
	}
	return nil
}

// Parse converts JSON text to the flat form.
func Parse(env limit.Env, text string) (Value, error) {
	if err := Validate(text); err != nil {
		return "", err
	}
	p := parser{scanner: scanner{text}, Builder: Builder{Env: env}}
	p.Expect(estimate(text))
	p.value()
	return p.Value()
}

// estimate guesses the size of the flat form and the number of elements, from the bytes that may be separators.
func estimate(text string) (size, elements int) {
	members, pairs := strings.Count(text, ",")+1, strings.Count(text, ":")
	return min(len(text)+6*members+4*pairs+16, limit.MaxValueSize), min(max(members-pairs, 1), limit.MaxValueSize/8)
}

// scanner reads text that is known to be valid.
type scanner struct{ rest string }

// peek skips space and separators, and returns the next byte.
func (p *scanner) peek() byte {
	for p.rest[0] <= ' ' || p.rest[0] == ',' || p.rest[0] == ':' {
		p.rest = p.rest[1:]
	}
	return p.rest[0]
}

// token takes a string, a number, a word or a bracket.
func (p *scanner) token() string {
	n := 1
	switch p.peek() {
	case '"':
		for ; p.rest[n] != '"'; n++ {
			if p.rest[n] == '\\' {
				n++
			}
		}
		n++
	case '[', ']', '{', '}':
	default:
		for n < len(p.rest) && p.rest[n] > ' ' && p.rest[n] != ',' && p.rest[n] != ']' && p.rest[n] != '}' {
			n++
		}
	}
	token := p.rest[:n]
	p.rest = p.rest[n:]
	return token
}

func (p *scanner) closes() bool { return p.peek() == ']' || p.peek() == '}' }

// KindOfText returns the kind of the value that valid JSON text holds.
func KindOfText(text string) Kind {
	switch (&scanner{text}).peek() {
	case 'n':
		return Null
	case '"':
		return String
	case 'f':
		return False
	case 't':
		return True
	case '[':
		return Array
	case '{':
		return Object
	}
	return Number
}

type parser struct {
	scanner
	Builder
	expansion int
}

func (p *parser) value() {
	token := p.token()
	kind := KindOfText(token)
	if kind >= Array {
		p.container(kind, p.members)
		return
	}
	p.out = append(p.out, byte(kind))
	switch kind {
	case String:
		p.out = append(p.out, p.unquote(token)...)
	case Number:
		d, _, err := decimal.Parse(token)
		if p.Fail(err); strings.ContainsAny(token, "eE") {
			if p.expansion += max(d.IntegerDigits()+d.Scale()-400, 0); p.expansion > maxExpansion {
				p.Fail(sqlerr.New(sqlerr.ProgramLimitExceeded, "the numbers in this JSON value have too many digits"))
			}
		}
		p.out = d.Encode(p.out)
	}
}

func (p *parser) members() {
	for p.err == nil && !p.closes() {
		key := ""
		if p.kind == Object {
			key = p.unquote(p.token())
		}
		p.member(key, p.value)
		p.check(0)
	}
	p.token()
}

func (p *parser) unquote(token string) string {
	s, err := Unquote(token)
	p.Fail(err)
	return s
}

// Splitter reads the members of an array or an object in valid JSON text. Their values stay text, as written.
type Splitter struct {
	scanner
	kind Kind
}

// Split starts before the first member. A scalar has none.
func Split(text string) Splitter {
	s := scanner{text}
	kind := KindOfText(s.token())
	return Splitter{s, kind}
}

// Next returns the next member, whose value is empty after the last.
func (s *Splitter) Next() (key, value string, err error) {
	if s.kind < Array || s.closes() {
		return "", "", nil
	}
	if s.kind == Object {
		key, err = Unquote(s.token())
	}
	s.peek()
	value = s.rest
	for depth := 0; depth > 0 || len(value) == len(s.rest); {
		switch s.token()[0] {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
	}
	return key, value[:len(value)-len(s.rest)], err
}

// Each letter of an escape, and the byte that it stands for.
const escapeLetters, escapedBytes = `"\bfnrt/`, "\"\\\b\f\n\r\t/"

// Unquote returns the content of a valid JSON string.
func Unquote(quoted string) (string, error) {
	s := quoted[1 : len(quoted)-1]
	if !strings.Contains(s, `\`) {
		return s, nil
	}
	dst := make([]byte, 0, len(s))
	codeUnit := func() rune {
		unit, _ := strconv.ParseUint(s[1:5], 16, 16)
		s = s[5:]
		return rune(unit)
	}
	for {
		plain, rest, escaped := strings.Cut(s, `\`)
		if dst, s = append(dst, plain...), rest; !escaped {
			return string(dst), nil
		}
		if s[0] != 'u' {
			dst, s = append(dst, escapedBytes[strings.IndexByte(escapeLetters, s[0])]), s[1:]
			continue
		}
		r := codeUnit()
		if r == 0 {
			return "", sqlerr.New(sqlerr.UntranslatableCharacter, "unsupported Unicode escape sequence").
				WithDetail(`\u0000 cannot be converted to text.`)
		}
		if utf16.IsSurrogate(r) {
			var low rune
			if strings.HasPrefix(s, `\u`) {
				s = s[1:]
				low = codeUnit()
			}
			if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
				return "", errSyntax("Unicode surrogates must come in pairs, the high one first.")
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
}

// AppendQuoted appends s as a JSON string, escaping only what must be.
func AppendQuoted(env limit.Env, dst []byte, s string) ([]byte, error) {
	start := len(dst)
	dst = append(dst, '"')
	for {
		n := 0
		for n < len(s) && s[n] >= ' ' && s[n] != '"' && s[n] != '\\' {
			n++
		}
		if err := limit.Check(env, len(dst)-start+len(s)); err != nil {
			return nil, err
		}
		if dst = append(dst, s[:n]...); n == len(s) {
			return append(dst, '"'), nil
		}
		if i := strings.IndexByte(escapedBytes, s[n]); i >= 0 {
			dst = append(dst, '\\', escapeLetters[i])
		} else {
			dst = hex.AppendEncode(append(dst, `\u00`...), []byte{s[n]})
		}
		s = s[n+1:]
	}
}

// AppendText appends v in jsonb's text form.
func (v Value) AppendText(env limit.Env, dst []byte) ([]byte, error) {
	return (&printer{env, len(dst), ", ", ""}).append(dst, v, 0)
}

// Pretty returns v with a line for each member.
func (v Value) Pretty(env limit.Env) ([]byte, error) {
	return (&printer{env, 0, ",", "    "}).append(nil, v, 0)
}

type printer struct {
	env           limit.Env
	start         int // of the text, in the buffer
	comma, indent string
}

func (p *printer) append(dst []byte, v Value, depth int) (_ []byte, err error) {
	brackets := "[]"
	switch v.Kind() {
	case Null:
		return append(dst, "null"...), nil
	case String:
		return AppendQuoted(p.env, dst, v.Text())
	case Number:
		return v.Number().AppendText(dst), nil
	case False, True:
		return strconv.AppendBool(dst, v.Kind() == True), nil
	case Object:
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	comma := ""
	for key, child := range v.Members() {
		dst, comma = p.newline(append(dst, comma...), depth+1), p.comma
		if v.Kind() == Object {
			if dst, err = AppendQuoted(p.env, dst, key); err != nil {
				return nil, err
			}
			dst = append(dst, ": "...)
		}
		dst, err = p.append(dst, child, depth+1)
		if err := cmp.Or(err, limit.Check(p.env, len(dst)-p.start)); err != nil {
			return nil, err
		}
	}
	return append(p.newline(dst, depth), brackets[1]), nil
}

func (p *printer) newline(dst []byte, depth int) []byte {
	if p.indent == "" {
		return dst
	}
	return append(append(dst, '\n'), strings.Repeat(p.indent, depth)...)
}
