package types

import (
	"math"
	"unsafe"
)

// Value is one SQL value: NULL, a 64-bit scalar, or a string of bytes. It does not know its own type.
//
// Every type is laid out as one of the two, so storing, copying and measuring a value needs no code per type.
// A Value and the bytes behind it never change, so it may be kept and shared between goroutines.
// The zero Value is NULL.
type Value struct {
	ptr *byte  // nil for NULL, &scalarTag for a scalar, else the first byte
	n   uint64 // the scalar, or the number of bytes
}

// The tags' addresses mark the values that have no bytes to point at.
var scalarTag, emptyTag byte

// Null is the SQL NULL of every type.
var Null Value

// Int holds an integer of any width, or a type counted in integers, such as a date or an oid.
func Int(i int64) Value { return Value{&scalarTag, uint64(i)} }

// Float holds a float8, or a float4 widened to one.
func Float(f float64) Value { return Value{&scalarTag, math.Float64bits(f)} }

// Bool holds a boolean, as the integer 0 or 1.
func Bool(b bool) Value {
	if b {
		return Int(1)
	}
	return Int(0)
}

// String holds the bytes of s.
func String(s string) Value {
	if s == "" {
		return Value{ptr: &emptyTag}
	}
	return Value{unsafe.StringData(s), uint64(len(s))}
}

// Bytes holds b without copying it. The caller must not change b afterwards.
func Bytes(b []byte) Value { return String(unsafe.String(unsafe.SliceData(b), len(b))) }

// Floats holds a vector's components without copying them. The caller must not change f afterwards.
func Floats(f []float32) Value {
	return Bytes(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(f))), 4*len(f)))
}

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return v.ptr == nil }

// IsScalar reports whether v is a 64-bit scalar, whose bits Int returns.
func (v Value) IsScalar() bool { return v.ptr == &scalarTag }

// Int returns what Int holds.
func (v Value) Int() int64 { return int64(v.n) }

// Float returns what Float holds.
func (v Value) Float() float64 { return math.Float64frombits(v.n) }

// Bool returns what Bool holds, and false for NULL.
func (v Value) Bool() bool { return v.n != 0 }

// Len returns the number of bytes behind v: none for a scalar or NULL.
func (v Value) Len() int {
	if v.IsScalar() {
		return 0
	}
	return int(v.n)
}

// Text returns v's bytes as a string.
func (v Value) Text() string { return unsafe.String(v.ptr, v.Len()) }

// Bytes returns v's bytes, which must not be changed.
func (v Value) Bytes() []byte { return unsafe.Slice(v.ptr, v.Len()) }

// Floats returns a vector's components, which must not be changed.
func (v Value) Floats() []float32 { return unsafe.Slice((*float32)(unsafe.Pointer(v.ptr)), v.Len()/4) }

// Identical reports whether v and w have the same representation. That is stricter than SQL's equality,
// except that two NULLs are identical.
func (v Value) Identical(w Value) bool {
	return v.n == w.n && (v.ptr == w.ptr || v.Len() > 0 && v.Text() == w.Text())
}

// Clone returns v with bytes of its own, so that keeping it does not keep a page or a message alive.
func (v Value) Clone() Value {
	if v.Len() == 0 {
		return v
	}
	return Bytes(append([]byte(nil), v.Bytes()...))
}
