package types

import (
	"strings"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types/jsonb"
	"vorodb/internal/types/jsonpath"
)

var (
	jsonCodec  = stringCodec(func(s string) (string, error) { return s, jsonb.Validate(s) }).withOrder(nil)
	jsonbCodec = versioned(codec{
		parse:  parseJSONB,
		format: func(_ Type, env Env, dst []byte, v Value) ([]byte, error) { return v.JSONB().AppendText(env, dst) },
		order: func(Type) order {
			return keyOrder(func(dst []byte, v Value) []byte { return v.JSONB().AppendKey(dst) })
		},
	})
	jsonPathCodec = versioned(stringCodec(func(s string) (string, error) {
		_, err := jsonpath.Compile(s)
		return s, err
	}).withOrder(nil))
)

// versioned gives c the binary form that is a version byte and the text.
func versioned(c codec) codec {
	c.send = func(t Type, env Env, dst []byte, v Value) ([]byte, error) { return c.format(t, env, append(dst, 1), v) }
	c.receive = func(t Type, env Env, b []byte) (Value, error) {
		text, ok := strings.CutPrefix(Bytes(b).Text(), "\x01")
		if !ok {
			return Null, sqlerr.New(sqlerr.InvalidBinaryRepresentation, "unsupported %s version number", t)
		}
		if err := CheckEncoding(text); err != nil {
			return Null, err
		}
		return c.parse(t, env, text)
	}
	return c
}

func parseJSONB(_ Type, env Env, s string) (Value, error) {
	doc, err := jsonb.Parse(env, s)
	return FromJSONB(doc), err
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
