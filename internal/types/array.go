package types

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"vorodb/internal/sqlerr"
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
	MaxArrayDims = 6
	MaxArrayLen  = MaxValueSize / 16
)

// Dim is one dimension of an array.
type Dim struct{ Len, Lower int }

// Upper returns the last subscript.
func (d Dim) Upper() int { return d.Lower + d.Len - 1 }

// Array reads an array value in place.
type Array struct{ b []byte }

// NewArray builds an array of one dimension whose subscripts start at 1.
func NewArray(elems []Value) Value { return NewArrayDims([]Dim{{len(elems), 1}}, elems) }

// NewArrayDims builds an array from its elements in row-major order. An int2vector has one Dim{len(elems), 0}.
func NewArrayDims(dims []Dim, elems []Value) Value {
	if len(elems) == 0 {
		dims = nil
	}
	var flags byte
	for _, e := range elems {
		if e.IsNull() {
			flags |= arrayHasNulls
		} else if !e.IsScalar() {
			flags |= arrayOfBytes
		}
	}
	le := binary.LittleEndian
	b := append(make([]byte, 0, 8+8*len(dims)+int(arraySize(elems))), byte(len(dims)), flags, 0, 0)
	b = le.AppendUint32(b, uint32(len(elems)))
	for _, d := range dims {
		b = le.AppendUint32(le.AppendUint32(b, uint32(d.Len)), uint32(d.Lower))
	}
	end := 0
	for _, e := range elems {
		if end += e.Len(); flags&arrayOfBytes != 0 {
			b = le.AppendUint32(b, uint32(end))
		} else {
			b = le.AppendUint64(b, e.n)
		}
	}
	for i := 0; end > 0 && i < len(elems); i++ {
		b = append(b, elems[i].Bytes()...)
	}
	for i := 0; flags&arrayHasNulls != 0 && i < len(elems); i++ {
		if i%8 == 0 {
			b = append(b, 0)
		}
		if elems[i].IsNull() {
			b[len(b)-1] |= 1 << (i % 8)
		}
	}
	return Bytes(b)
}

func arraySize(elems []Value) int64 {
	size := 8 * int64(len(elems))
	for _, e := range elems {
		size += int64(e.Len())
	}
	return size
}

// BuildArray is NewArrayDims for elements that a user controls: it refuses an array that is too large.
// Nil dims stand for one dimension that starts at 1.
func BuildArray(dims []Dim, elems []Value) (Value, error) {
	if dims == nil {
		dims = []Dim{{len(elems), 1}}
	}
	if _, err := CountElements(dims); err != nil {
		return Null, err
	}
	if err := CheckSize(arraySize(elems)); err != nil {
		return Null, err
	}
	return NewArrayDims(dims, elems), nil
}

// CountElements returns how many elements an array of these dimensions has, or why there can be no such array.
func CountElements(dims []Dim) (int, error) {
	if len(dims) > MaxArrayDims {
		return 0, errTooManyDims()
	}
	n := min(len(dims), 1)
	for _, d := range dims {
		if d.Len < 0 || d.Len > MaxArrayLen || n*d.Len > MaxArrayLen {
			return 0, sqlerr.New(sqlerr.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d)", MaxArrayLen)
		}
		if d.Lower < math.MinInt32 || d.Lower+d.Len > math.MaxInt32 {
			return 0, sqlerr.New(sqlerr.ProgramLimitExceeded, "array lower bound is too large: %d", d.Lower)
		}
		n *= d.Len
	}
	return n, nil
}

func errTooManyDims() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "number of array dimensions exceeds the maximum allowed (%d)", MaxArrayDims)
}

// StackArrays builds an array of one more dimension, as ARRAY[a, b] does when a and b are arrays.
func StackArrays(arrays []Value) (Value, error) {
	var inner []Dim
	var elems []Value
	for i, v := range arrays {
		if v.IsNull() {
			v = NewArray(nil)
		}
		if i > 0 && !slices.Equal(inner, v.Array().Dims()) {
			return Null, sqlerr.New(sqlerr.ArraySubscriptError, "multidimensional arrays must have array expressions with matching dimensions")
		}
		inner = v.Array().Dims()
		if _, err := CountElements([]Dim{{len(arrays), 1}, {v.Array().Len(), 1}}); err != nil {
			return Null, err
		}
		elems = append(elems, v.Array().Values()...)
	}
	return BuildArray(append([]Dim{{len(arrays), 1}}, inner...), elems)
}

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

// Values returns all elements in row-major order.
func (a Array) Values() []Value {
	elems := make([]Value, a.Len())
	for i := range elems {
		elems[i] = a.At(i)
	}
	return elems
}

// Float64s returns the elements of an array of floats without copying them, or false if one is NULL.
func (a Array) Float64s() ([]float64, bool) {
	if a.HasNulls() || a.Len() == 0 {
		return nil, !a.HasNulls()
	}
	return unsafe.Slice((*float64)(unsafe.Pointer(&a.b[8+8*a.Rank()])), a.Len()), true
}

// Map returns the array of the same dimensions whose elements are f of a's. NULLs stay NULL.
func (a Array) Map(f func(Value) (Value, error)) (Value, error) {
	elems, size := a.Values(), int64(0)
	for i, e := range elems {
		if e.IsNull() {
			continue
		}
		e, err := f(e)
		size += int64(e.Len())
		if err := cmp.Or(err, CheckSize(size)); err != nil {
			return Null, err
		}
		elems[i] = e
	}
	return NewArrayDims(a.Dims(), elems), nil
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

// Slice returns a[lower[0]:upper[0]]..., clipped to the array: math.MinInt and math.MaxInt stand for omitted bounds.
func (a Array) Slice(lower, upper []int) Value {
	if len(lower) > a.Rank() {
		return NewArray(nil)
	}
	dims, offsets := a.Dims(), []int{0}
	for i, d := range dims {
		from, to := d.Lower, d.Upper()
		if i < len(lower) {
			from, to = max(from, lower[i]), min(to, upper[i])
		}
		var next []int
		for _, offset := range offsets {
			for subscript := from; subscript <= to; subscript++ {
				next = append(next, offset*d.Len+subscript-d.Lower)
			}
		}
		dims[i], offsets = Dim{to - from + 1, 1}, next
	}
	elems := make([]Value, len(offsets))
	for i, offset := range offsets {
		elems[i] = a.At(offset)
	}
	return NewArrayDims(dims, elems)
}

// With returns the array with one element replaced, as SET a[i] = v does. One of one dimension grows as needed.
func (a Array) With(v Value, subscripts ...int) (Value, error) {
	dims, elems := a.Dims(), a.Values()
	switch offset := a.offset(subscripts); {
	case len(elems) == 0:
		for _, subscript := range subscripts {
			dims = append(dims, Dim{1, subscript})
		}
		return BuildArray(dims, []Value{v})
	case len(subscripts) != len(dims):
		return Null, sqlerr.New(sqlerr.ArraySubscriptError, "wrong number of array subscripts")
	case offset >= 0:
		elems[offset] = v
		return BuildArray(dims, elems)
	case len(dims) > 1:
		return Null, sqlerr.New(sqlerr.ArraySubscriptError, "array subscript out of range")
	}
	lower := min(dims[0].Lower, subscripts[0])
	grown := []Dim{{max(dims[0].Upper(), subscripts[0]) - lower + 1, lower}}
	n, err := CountElements(grown)
	if err != nil {
		return Null, err
	}
	padded := make([]Value, n)
	copy(padded[dims[0].Lower-lower:], elems)
	padded[subscripts[0]-lower] = v
	return BuildArray(grown, padded)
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
