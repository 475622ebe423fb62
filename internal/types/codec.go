package types

import (
	"strings"
	"unicode/utf8"

	"vorodb/internal/sqlerr"
)

// codec is the code behind a type. None of its functions is given a NULL.
type codec struct {
	width   int // see Type.Width; 0 for bytes
	parse   func(t Type, env Env, s string) (Value, error)
	format  formatter
	receive func(t Type, env Env, b []byte) (Value, error)
	send    formatter
	order   func(t Type) order                                           // nil if the type has no equality
	fit     func(t Type, env Env, v Value, explicit bool) (Value, error) // nil if the type has no modifier
}

// then returns c with check applied to what it reads in binary.
func (c codec) then(check func(Type, Value) (Value, error)) codec {
	receive := c.receive
	c.receive = func(t Type, env Env, b []byte) (Value, error) {
		v, err := receive(t, env, b)
		if err != nil {
			return Null, err
		}
		return check(t, v)
	}
	return c
}

// withText returns c with another text form.
func (c codec) withText(parse func(Type, Env, string) (Value, error), format formatter) codec {
	c.parse, c.format = parse, format
	return c
}

func (c codec) withOrder(of func(Type) order) codec {
	c.order = of
	return c
}

func (c codec) withFit(fit func(Type, Env, Value, bool) (Value, error)) codec {
	c.fit = fit
	return c
}

// formatter appends the text or binary form of v, a value of type t that is not NULL.
// Only those of arrays, records and jsonb can fail, since these may be far longer than the value.
type formatter func(t Type, env Env, dst []byte, v Value) ([]byte, error)

// Parse reads a value from its text form and fits it to t's modifier, as an assignment does.
// The text must be valid UTF-8: see CheckEncoding.
func (t Type) Parse(env Env, s string) (Value, error) {
	v, err := t.Info().parse(t, env, s)
	if err != nil {
		return Null, err
	}
	return t.Fit(env, v, false)
}

// ParseBinary reads a value from its binary form and fits it to t's modifier, as an assignment does.
func (t Type) ParseBinary(env Env, b []byte) (Value, error) {
	v, err := t.Info().receive(t, env, b)
	if err != nil {
		return Null, err
	}
	return t.Fit(env, v, false)
}

// AppendText appends the text form of v, which must not be NULL.
func (t Type) AppendText(env Env, dst []byte, v Value) ([]byte, error) {
	return t.Info().format(t, env, dst, v)
}

// AppendBinary appends the binary form of v, which must not be NULL.
func (t Type) AppendBinary(env Env, dst []byte, v Value) ([]byte, error) {
	return t.Info().send(t, env, dst, v)
}

// Format is AppendText for a message or a plan, which shows the error in place of a value that cannot be printed.
func (t Type) Format(env Env, v Value) string {
	text, err := t.AppendText(env, nil, v)
	if err != nil {
		return "<" + err.Error() + ">"
	}
	return Bytes(text).Text()
}

// Fit rounds, pads or checks v as t's modifier demands. Only an explicit cast may cut a string short.
func (t Type) Fit(env Env, v Value, explicit bool) (Value, error) {
	if t.Mod < 0 || v.IsNull() {
		return v, nil
	}
	if fit := t.Info().fit; fit != nil {
		return fit(t, env, v, explicit)
	}
	return v, nil
}

// CheckEncoding refuses text that is not UTF-8 or that holds a zero byte.
func CheckEncoding(s string) error {
	if utf8.ValidString(s) && strings.IndexByte(s, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRuneInString(s)
		if r == 0 || r == utf8.RuneError && size == 1 {
			return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, s[0])
		}
		s = s[size:]
	}
}

func errSyntax(t Type, s string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type %s: "%s"`, t.Base(), s)
}

// errLength is the error of a binary form of got bytes where want were due.
func errLength(got, want int) error {
	if got < want {
		return sqlerr.New(sqlerr.ProtocolViolation, "insufficient data left in message")
	}
	return sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format")
}

// refusedCodec serves the types that clients may look up, but that have no values here.
var refusedCodec = codec{
	parse:   func(t Type, _ Env, _ string) (Value, error) { return Null, t.Refuse() },
	receive: func(t Type, _ Env, _ []byte) (Value, error) { return Null, t.Refuse() },
}

// Refuse returns an error if t is known by name only, as sparsevec and bit are.
func (t Type) Refuse() error {
	if t.IsArray() {
		return t.Elem().Refuse()
	}
	if t.Info().format == nil {
		return sqlerr.Unsupported("type %s", t.Base())
	}
	return nil
}
