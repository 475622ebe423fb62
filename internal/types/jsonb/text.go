package jsonb

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types/decimal"
)

// MaxDepth bounds how deeply arrays and objects nest.
const MaxDepth = 1000

// maxExpansion bounds the digits that exponents add to a document: 1e100000 is short only as text.
const maxExpansion = 1 << 22

func errDepth() error {
	return sqlerr.New(sqlerr.StatementTooComplex, "JSON is nested more than %d levels deep", MaxDepth)
}

func errSyntax(detail string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type json").WithDetail(detail, args...)
}

// Validate checks the syntax of JSON text.
func Validate(text string) error {
	if b := []byte(text); !json.Valid(b) {
		cause := json.Unmarshal(b, new(json.RawMessage))
		if strings.Contains(cause.Error(), "exceeded max depth") {
			return errDepth()
		}
		return errSyntax("Found %v.", cause)
	}
	return nil
}

// Parse converts JSON text to the flat form.
func Parse(text string) (Value, error) {
	if err := Validate(text); err != nil {
		return "", err
	}
	p := parser{rest: text, out: make([]byte, 0, 2*len(text))}
	err := p.value(0)
	return Value(p.out), err
}

// parser reads text that is known to be valid.
type parser struct {
	rest      string
	out       []byte
	spans     []span // of the members of all open containers
	expansion int
}

// peek skips space and separators, and returns the next byte.
func (p *parser) peek() byte {
	for p.rest[0] <= ' ' || p.rest[0] == ',' || p.rest[0] == ':' {
		p.rest = p.rest[1:]
	}
	return p.rest[0]
}

// token takes a string, a number, a word or a bracket.
func (p *parser) token() string {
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

func (p *parser) closes() bool { return p.peek() == ']' || p.peek() == '}' }

// KindOfText returns the kind of the value that valid JSON text holds.
func KindOfText(text string) Kind {
	switch (&parser{rest: text}).peek() {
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

func (p *parser) value(depth int) (err error) {
	token := p.token()
	kind := KindOfText(token)
	p.out = append(p.out, byte(kind))
	switch kind {
	case String:
		p.out, err = AppendUnquoted(p.out, token)
	case Number:
		var d decimal.Decimal
		if d, _, err = decimal.Parse(token); err == nil && strings.ContainsAny(token, "eE") {
			if p.expansion += max(d.IntegerDigits()+d.Scale()-400, 0); p.expansion > maxExpansion {
				return sqlerr.New(sqlerr.ProgramLimitExceeded, "the numbers in this JSON value have too many digits")
			}
		}
		p.out = d.Encode(p.out)
	case Array, Object:
		return p.container(kind, depth)
	}
	return err
}

func (p *parser) container(kind Kind, depth int) (err error) {
	if depth == MaxDepth {
		return errDepth()
	}
	start, first := len(p.out)-1, len(p.spans)
	for !p.closes() {
		s := span{key: len(p.out)}
		if kind == Object {
			if p.out, err = AppendUnquoted(p.out, p.token()); err != nil {
				return err
			}
		}
		s.value = len(p.out)
		if err := p.value(depth + 1); err != nil {
			return err
		}
		s.end = len(p.out)
		p.spans = append(p.spans, s)
	}
	p.token()
	p.out, p.spans = appendTable(p.out, start, p.spans[first:]), p.spans[:first]
	return nil
}

// SplitText returns the members of an array or an object in valid JSON text. Their values stay text, as written.
func SplitText(text string) (keys, values []string, err error) {
	p := parser{rest: text}
	kind := KindOfText(p.token())
	for kind >= Array && !p.closes() {
		var key []byte
		if kind == Object {
			if key, err = AppendUnquoted(nil, p.token()); err != nil {
				return nil, nil, err
			}
		}
		p.peek()
		value := p.rest
		for depth := 0; depth > 0 || len(value) == len(p.rest); {
			switch p.token()[0] {
			case '[', '{':
				depth++
			case ']', '}':
				depth--
			}
		}
		keys, values = append(keys, string(key)), append(values, value[:len(value)-len(p.rest)])
	}
	return keys, values, nil
}

// Each letter of an escape, and the byte that it stands for.
const escapeLetters, escapedBytes = `"\bfnrt/`, "\"\\\b\f\n\r\t/"

// AppendUnquoted appends the content of a valid JSON string.
func AppendUnquoted(dst []byte, quoted string) ([]byte, error) {
	s := quoted[1 : len(quoted)-1]
	codeUnit := func() rune {
		unit, _ := strconv.ParseUint(s[1:5], 16, 16)
		s = s[5:]
		return rune(unit)
	}
	for {
		plain, rest, escaped := strings.Cut(s, `\`)
		if dst, s = append(dst, plain...), rest; !escaped {
			return dst, nil
		}
		if s[0] != 'u' {
			dst, s = append(dst, escapedBytes[strings.IndexByte(escapeLetters, s[0])]), s[1:]
			continue
		}
		r := codeUnit()
		if r == 0 {
			return nil, sqlerr.New(sqlerr.UntranslatableCharacter, "unsupported Unicode escape sequence").
				WithDetail(`\u0000 cannot be converted to text.`)
		}
		if utf16.IsSurrogate(r) {
			var low rune
			if strings.HasPrefix(s, `\u`) {
				s = s[1:]
				low = codeUnit()
			}
			if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
				return nil, errSyntax("Unicode surrogates must come in pairs, the high one first.")
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
}

// AppendQuoted appends s as a JSON string, escaping only what must be.
func AppendQuoted(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for i := range len(s) {
		c := s[i]
		if c >= ' ' && c != '"' && c != '\\' {
			dst = append(dst, c)
		} else if j := strings.IndexByte(escapedBytes, c); j >= 0 {
			dst = append(dst, '\\', escapeLetters[j])
		} else {
			dst = fmt.Appendf(dst, `\u%04x`, c)
		}
	}
	return append(dst, '"')
}

// Style is a way to lay out JSON text.
type Style struct{ comma, colon, indent string }

// The styles.
var (
	Spaced = Style{", ", ": ", ""} // jsonb's text form
	Pretty = Style{",", ": ", "    "}
)

// Append appends v as JSON text.
func (s Style) Append(dst []byte, v Value) []byte { return s.append(dst, v, 0) }

func (s Style) append(dst []byte, v Value, depth int) []byte {
	brackets := "[]"
	switch v.Kind() {
	case Null:
		return append(dst, "null"...)
	case String:
		return AppendQuoted(dst, v.Text())
	case Number:
		return v.Number().AppendText(dst)
	case False, True:
		return strconv.AppendBool(dst, v.Kind() == True)
	case Object:
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	comma := ""
	for key, child := range v.Members() {
		dst, comma = s.newline(append(dst, comma...), depth+1), s.comma
		if v.Kind() == Object {
			dst = append(AppendQuoted(dst, key), s.colon...)
		}
		dst = s.append(dst, child, depth+1)
	}
	return append(s.newline(dst, depth), brackets[1])
}

func (s Style) newline(dst []byte, depth int) []byte {
	if s.indent == "" {
		return dst
	}
	return append(append(dst, '\n'), strings.Repeat(s.indent, depth)...)
}
