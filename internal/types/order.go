package types

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"strings"
)

// order says how a type's values, none of them NULL, compare. The zero order says that they do not.
type order struct {
	compare func(a, b Value) int
	key     func(dst []byte, v Value) []byte
}

// The first bytes of keys. Zero is left free for those who want NULLs first.
const (
	KeyValue = 1
	KeyNull  = 2
)

func (t Type) order() order {
	if of := t.Info().order; of != nil {
		return of(t)
	}
	return order{}
}

// Comparer returns the function that orders values of t, neither of them NULL. It is nil if t has no order, as json has none.
func (t Type) Comparer() func(a, b Value) int { return t.order().compare }

// KeyEncoder returns the function that appends a value's key, or nil if t has no order.
// Keys compare bytewise as their values do, and none is a prefix of another. A key's first byte is KeyValue,
// or KeyNull for a NULL, which so sorts last. Invert the bytes for descending order.
// Integers of all widths share their keys, as do both floats, and text, varchar and name.
func (t Type) KeyEncoder() func(dst []byte, v Value) []byte {
	key := t.order().key
	if key == nil {
		return nil
	}
	return func(dst []byte, v Value) []byte {
		if v.IsNull() {
			return append(dst, KeyNull)
		}
		return key(append(dst, KeyValue), v)
	}
}

func intOrder(Type) order {
	return order{
		func(a, b Value) int { return cmp.Compare(a.Int(), b.Int()) },
		func(dst []byte, v Value) []byte { return appendIntKey(dst, v.Int()) },
	}
}

func appendIntKey(dst []byte, i int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(i)^1<<63)
}

func floatOrder(Type) order {
	return order{
		func(a, b Value) int { return cmp.Compare(FloatRank(a.Float()), FloatRank(b.Float())) },
		func(dst []byte, v Value) []byte { return appendIntKey(dst, FloatRank(v.Float())) },
	}
}

// FloatRank maps floats to integers in SQL's order: the two zeros are equal, and NaN equals itself and is the greatest.
func FloatRank(f float64) int64 {
	if math.IsNaN(f) {
		return math.MaxInt64
	}
	bits := int64(math.Float64bits(f))
	if bits < 0 {
		return math.MinInt64 - bits
	}
	return bits
}

func bytesOrder(Type) order {
	return order{
		func(a, b Value) int { return strings.Compare(a.Text(), b.Text()) },
		func(dst []byte, v Value) []byte { return appendBytesKey(dst, v.Text()) },
	}
}

// appendBytesKey writes a zero byte as 0 255, and ends with 0 0.
func appendBytesKey(dst []byte, s string) []byte {
	for {
		i := strings.IndexByte(s, 0)
		if i < 0 {
			return append(append(dst, s...), 0, 0)
		}
		dst, s = append(append(dst, s[:i]...), 0, 0xff), s[i+1:]
	}
}

// keyOrder compares values through their keys, which serves the types that are seldom compared.
func keyOrder(key func(dst []byte, v Value) []byte) order {
	return order{func(a, b Value) int { return bytes.Compare(key(nil, a), key(nil, b)) }, key}
}
