package types

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types/limit"
)

// Field is a field of a record, or a column of a function's result.
type Field struct {
	Name string
	Type Type
}

// Shape is a record's list of fields, encoded. Each record carries its own, so all have the one type Record.
//
// A shape is the number of fields, then each one's oid, modifier, name's length and name. A record is its shape,
// then for each field 0 for NULL, 1 and a scalar, or 2 more than the length of the bytes that follow. All numbers are varints.
type Shape string

// NewShape encodes the fields of the records to be built.
func NewShape(fields []Field) Shape {
	b := binary.AppendVarint(nil, int64(len(fields)))
	for _, f := range fields {
		for _, n := range [...]int64{int64(f.Type.OID), int64(f.Type.Mod), int64(len(f.Name))} {
			b = binary.AppendVarint(b, n)
		}
		b = append(b, f.Name...)
	}
	return Shape(b)
}

// Record builds a record with a value for each field.
func (s Shape) Record(env limit.Env, values []Value) (Value, error) {
	size := len(s)
	for _, v := range values {
		size += 8 + v.Len()
	}
	if err := limit.Check(env, size); err != nil {
		return Null, err
	}
	b := append(make([]byte, 0, size), s...)
	for _, v := range values {
		switch {
		case v.IsNull():
			b = binary.AppendVarint(b, 0)
		case v.IsScalar():
			b = binary.AppendVarint(binary.AppendVarint(b, 1), v.Int())
		default:
			b = append(binary.AppendVarint(b, int64(v.Len()+2)), v.Bytes()...)
		}
	}
	return Bytes(b), nil
}

// Record reads v, which must not be NULL, as a record.
func (v Value) Record() ([]Field, []Value) {
	b := v.Bytes()
	number := func() int64 {
		n, size := binary.Varint(b)
		b = b[size:]
		return n
	}
	take := func(n int64) (v Value) {
		v, b = Bytes(b[:n]), b[n:]
		return v
	}
	fields := make([]Field, number())
	for i := range fields {
		fields[i].Type = Type{OID(number()), int32(number())}
		fields[i].Name = take(number()).Text()
	}
	values := make([]Value, len(fields))
	for i := range values {
		if tag := number(); tag == 1 {
			values[i] = Int(number())
		} else if tag > 1 {
			values[i] = take(tag - 2)
		}
	}
	return fields, values
}

func errRecordInput() error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "input of anonymous composite types is not implemented")
}

var recordCodec = codec{
	parse:   func(Type, Env, string) (Value, error) { return Null, errRecordInput() },
	receive: func(Type, Env, []byte) (Value, error) { return Null, errRecordInput() },
	format:  formatRecord,
	send: func(_ Type, env Env, dst []byte, v Value) (_ []byte, err error) {
		fields, values := v.Record()
		start := len(dst)
		dst = appendWords(dst, len(fields))
		for i := 0; i < len(fields) && err == nil; i++ {
			dst, err = appendSized(fields[i].Type, env, appendWords(dst, int(fields[i].Type.OID)), start, values[i])
		}
		return dst, err
	},
	order: func(Type) order { return keyOrder(appendRecordKey) },
}

func formatRecord(_ Type, env Env, dst []byte, v Value) (_ []byte, err error) {
	fields, values := v.Record()
	outer := len(dst)
	dst = append(dst, '(')
	for i, f := range fields {
		if i > 0 {
			dst = append(dst, ',')
		}
		if values[i].IsNull() {
			continue
		}
		start := len(dst)
		if dst, err = f.Type.AppendText(env, dst, values[i]); err != nil {
			return nil, err
		}
		if len(dst) == start || bytes.ContainsAny(dst[start:], "(),\"\\ \t\n\r\v\f") {
			dst, err = quoteTail(env, dst, start, true)
		}
		if err := cmp.Or(err, limit.Check(env, len(dst)-outer)); err != nil {
			return nil, err
		}
	}
	return append(dst, ')'), nil
}

// appendRecordKey orders records field by field. A field whose type has no order counts as its bytes.
// The records of one column may differ in their fields' types, so each field's key is given an end of its own.
func appendRecordKey(dst []byte, v Value) []byte {
	fields, values := v.Record()
	for i, f := range fields {
		key := f.Type.KeyEncoder()
		if key == nil {
			key = Bytea.KeyEncoder()
		}
		dst = appendBytesKey(dst, string(key(nil, values[i])))
	}
	return append(dst, 0)
}
