package types

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"unsafe"
)

// An array is laid out so that any element is found in constant time, without knowing its type:
//
//	header    the number of dimensions, the flags below, two zero bytes, and the number of elements as a uint32
//	dims      an int32 length and an int32 lower bound for each dimension
//	elements  8 bytes for each scalar; or a uint32 for where each one's bytes end, and then those bytes
//	nulls     a bit for each element, if any is NULL
//
// All numbers are little-endian.
const (
	arrayOfBytes = 1 << iota
	arrayHasNulls
)

// The limits of an array.
const (
	maxArrayDims = 6
	maxArrayLen  = 1 << 24
)

// Dim is one dimension of an array.
type Dim struct{ Len, Lower int }

// Upper returns the last subscript.
func (d Dim) Upper() int { return d.Lower + d.Len - 1 }

// Array reads an array value in place.
type Array struct{ b []byte }

// Array reads v, which must not be NULL, as an array.
func (v Value) Array() Array { return Array{v.Bytes()} }

func (a Array) word(offset int) int { return int(int32(binary.LittleEndian.Uint32(a.b[offset:]))) }

// Len returns the number of elements in all dimensions.
func (a Array) Len() int { return a.word(4) }

// Rank returns the number of dimensions.
func (a Array) Rank() int { return int(a.b[0]) }

// HasNulls reports whether any element is NULL.
func (a Array) HasNulls() bool { return a.b[1]&arrayHasNulls != 0 }

// Dim returns dimension i, counted from 0.
func (a Array) Dim(i int) Dim { return Dim{a.word(8 + 8*i), a.word(12 + 8*i)} }

// Dims returns the dimensions. An empty array has none.
func (a Array) Dims() []Dim {
	dims := make([]Dim, a.Rank())
	for i := range dims {
		dims[i] = a.Dim(i)
	}
	return dims
}

// At returns element i, counted from 0 in row-major order.
func (a Array) At(i int) Value {
	if a.HasNulls() && a.b[len(a.b)-(a.Len()+7)/8+i/8]>>(i%8)&1 != 0 {
		return Null
	}
	table := 8 + 8*a.Rank()
	if a.b[1]&arrayOfBytes == 0 {
		return Int(int64(binary.LittleEndian.Uint64(a.b[table+8*i:])))
	}
	start := 0
	if i > 0 {
		start = a.word(table + 4*i - 4)
	}
	return Bytes(a.b[table+4*a.Len():][start:a.word(table+4*i)])
}

// All lists the elements in row-major order.
func (a Array) All() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for i, n := 0, a.Len(); i < n && yield(a.At(i)); i++ {
		}
	}
}

// Values returns all elements in row-major order.
func (a Array) Values() []Value { return slices.AppendSeq(make([]Value, 0, a.Len()), a.All()) }

// Float64s returns the elements of an array of floats without copying them, or false if one is NULL.
func (a Array) Float64s() ([]float64, bool) {
	if a.HasNulls() || a.Len() == 0 {
		return nil, !a.HasNulls()
	}
	return unsafe.Slice((*float64)(unsafe.Pointer(&a.b[8+8*a.Rank()])), a.Len()), true
}

// offset returns the position of an element in row-major order, or -1 if it is outside the array.
func (a Array) offset(subscripts []int) int {
	if len(subscripts) != a.Rank() || a.Rank() == 0 {
		return -1
	}
	offset := 0
	for i, subscript := range subscripts {
		d := a.Dim(i)
		if subscript < d.Lower || subscript > d.Upper() {
			return -1
		}
		offset = offset*d.Len + subscript - d.Lower
	}
	return offset
}

// Subscript returns a[i][j]..., which is NULL outside the array.
func (a Array) Subscript(subscripts ...int) Value {
	if offset := a.offset(subscripts); offset >= 0 {
		return a.At(offset)
	}
	return Null
}

// arrayOrder compares the elements, NULLs last, and then the shapes.
func arrayOrder(t Type) order {
	compare, key := t.Elem().Comparer(), t.Elem().KeyEncoder()
	if compare == nil {
		return order{}
	}
	appendShape := func(dst []byte, a Array) []byte {
		dst = append(dst, byte(a.Rank()))
		for i := range a.Rank() {
			dst = appendIntKey(dst, int64(a.Dim(i).Len))
		}
		for i := range a.Rank() {
			dst = appendIntKey(dst, int64(a.Dim(i).Lower))
		}
		return dst
	}
	return order{
		func(v, w Value) int {
			a, b := v.Array(), w.Array()
			for i := range min(a.Len(), b.Len()) {
				if c := CompareNullsLast(compare, a.At(i), b.At(i)); c != 0 {
					return c
				}
			}
			var bufA, bufB [32]byte
			return cmp.Or(cmp.Compare(a.Len(), b.Len()), slices.Compare(appendShape(bufA[:0], a), appendShape(bufB[:0], b)))
		},
		func(dst []byte, v Value) []byte {
			a := v.Array()
			for i := range a.Len() {
				dst = key(dst, a.At(i))
			}
			return appendShape(append(dst, 0), a)
		},
	}
}

// CompareNullsLast extends a comparer to NULL, which equals itself and is the greatest.
func CompareNullsLast(compare func(a, b Value) int, a, b Value) int {
	if a.IsNull() || b.IsNull() {
		return int(Bool(a.IsNull()).Int() - Bool(b.IsNull()).Int())
	}
	return compare(a, b)
}
