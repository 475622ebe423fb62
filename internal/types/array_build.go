package types

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types/limit"
)

// ArrayBuilder gathers elements in the layout that they will have, and refuses an array that is too large.
// It keeps its first error, after which it does nothing.
type ArrayBuilder struct {
	env                limit.Env
	len                int
	flags              byte
	table, data, nulls []byte
	err                error
}

// NewArrayBuilder makes room for the elements that are expected, which saves the garbage of growing.
func NewArrayBuilder(env limit.Env, expected int) ArrayBuilder {
	return ArrayBuilder{env: env, table: make([]byte, 0, 8*min(expected, maxArrayLen))}
}

// Add adds the next element in row-major order, and reports whether more may follow.
func (b *ArrayBuilder) Add(e Value) bool {
	switch {
	case b.err != nil:
	case b.len == maxArrayLen:
		b.err = errArrayLen()
	default:
		if b.err = limit.Check(b.env, len(b.table)+len(b.data)+e.Len()); b.err == nil {
			b.push(e)
		}
	}
	return b.err == nil
}

// AddRange adds the elements of a that At counts from one number up to another.
func (b *ArrayBuilder) AddRange(a Array, from, to int) {
	for i := from; i < to && b.Add(a.At(i)); i++ {
	}
}

// AddCopies adds e n times.
func (b *ArrayBuilder) AddCopies(e Value, n int) {
	for i := 0; i < n && b.Add(e); i++ {
	}
}

func (b *ArrayBuilder) push(e Value) {
	if e.IsNull() {
		b.flags |= arrayHasNulls
		b.padNulls(b.len + 1)
		b.nulls[b.len/8] |= 1 << (b.len % 8)
	} else if !e.IsScalar() && b.flags&arrayOfBytes == 0 {
		b.flags |= arrayOfBytes
		b.data = make([]byte, 0, 64)
		b.table = b.table[:4*b.len] // all before were NULL, which is zero in either layout
	}
	if b.len++; b.flags&arrayOfBytes == 0 {
		b.table = binary.LittleEndian.AppendUint64(b.table, e.n)
		return
	}
	b.data = append(b.data, e.Bytes()...)
	b.table = binary.LittleEndian.AppendUint32(b.table, uint32(len(b.data)))
}

func (b *ArrayBuilder) padNulls(bits int) {
	b.nulls = append(b.nulls, make([]byte, (bits+7)/8-len(b.nulls))...)
}

// Finish returns the array. A lone dimension is as long as the elements are many, and none stands for one that starts at 1.
func (b *ArrayBuilder) Finish(dims ...Dim) (Value, error) {
	switch len(dims) {
	case 0:
		dims = []Dim{{b.len, 1}}
	case 1:
		dims = []Dim{{b.len, dims[0].Lower}}
	}
	if _, err := CountElements(dims); b.err != nil || err != nil {
		return Null, cmp.Or(b.err, err)
	}
	return b.value(dims), nil
}

func (b *ArrayBuilder) value(dims []Dim) Value {
	if b.len == 0 {
		dims = nil
	}
	if b.flags&arrayHasNulls != 0 {
		b.padNulls(b.len)
	}
	le := binary.LittleEndian
	header := le.AppendUint32(append(make([]byte, 0, 8+8*maxArrayDims), byte(len(dims)), b.flags, 0, 0), uint32(b.len))
	for _, d := range dims {
		header = le.AppendUint32(le.AppendUint32(header, uint32(d.Len)), uint32(d.Lower))
	}
	return Bytes(slices.Concat(header, b.table, b.data, b.nulls))
}

// NewArray builds an array of one dimension whose subscripts start at 1.
func NewArray(elems []Value) Value { return NewArrayDims([]Dim{{len(elems), 1}}, elems) }

// NewArrayDims builds an array from its elements in row-major order. An int2vector has one Dim{len(elems), 0}.
func NewArrayDims(dims []Dim, elems []Value) Value {
	b := NewArrayBuilder(nil, len(elems))
	for _, e := range elems {
		b.push(e)
	}
	return b.value(dims)
}

// BuildArray is NewArray for elements that a user controls.
func BuildArray(env limit.Env, elems []Value) (Value, error) {
	b := NewArrayBuilder(env, len(elems))
	for _, e := range elems {
		b.Add(e)
	}
	return b.Finish()
}

// CountElements returns how many elements an array of these dimensions has, or why there can be no such array.
func CountElements(dims []Dim) (int, error) {
	if len(dims) > maxArrayDims {
		return 0, errTooManyDims()
	}
	n := min(len(dims), 1)
	for _, d := range dims {
		if d.Len < 0 || d.Len > maxArrayLen || n*d.Len > maxArrayLen {
			return 0, errArrayLen()
		}
		if d.Lower < math.MinInt32 || d.Lower+d.Len > math.MaxInt32 {
			return 0, sqlerr.New(sqlerr.ProgramLimitExceeded, "array lower bound is too large: %d", d.Lower)
		}
		n *= d.Len
	}
	return n, nil
}

func errArrayLen() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d)", maxArrayLen)
}

func errTooManyDims() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "number of array dimensions exceeds the maximum allowed (%d)", maxArrayDims)
}

// StackArrays builds an array of one more dimension, as ARRAY[a, b] does when a and b are arrays.
func StackArrays(env limit.Env, arrays []Value) (Value, error) {
	var inner []Dim
	b := NewArrayBuilder(env, 0)
	for i, v := range arrays {
		if v.IsNull() {
			v = NewArray(nil)
		}
		if i == 0 {
			inner = v.Array().Dims()
		} else if !slices.Equal(inner, v.Array().Dims()) {
			return Null, sqlerr.New(sqlerr.ArraySubscriptError, "multidimensional arrays must have array expressions with matching dimensions")
		}
		b.AddRange(v.Array(), 0, v.Array().Len())
	}
	return b.Finish(append([]Dim{{len(arrays), 1}}, inner...)...)
}

// Map returns the array of the same dimensions whose elements are f of a's. NULLs stay NULL.
func (a Array) Map(env limit.Env, f func(Value) (Value, error)) (_ Value, err error) {
	b := NewArrayBuilder(env, a.Len())
	for e := range a.All() {
		if !e.IsNull() {
			e, err = f(e)
		}
		if err != nil || !b.Add(e) {
			return Null, cmp.Or(err, b.err)
		}
	}
	return b.value(a.Dims()), nil
}

// Slice returns a[lower[0]:upper[0]]..., clipped to the array: math.MinInt and math.MaxInt stand for omitted bounds.
func (a Array) Slice(lower, upper []int) Value {
	if len(lower) > a.Rank() || a.Len() == 0 {
		return NewArray(nil)
	}
	dims, skipped := a.Dims(), make([]int, a.Rank())
	for i, d := range dims {
		from, to := d.Lower, d.Upper()
		if i < len(lower) {
			from, to = max(from, lower[i]), min(to, upper[i])
		}
		if from > to {
			return NewArray(nil)
		}
		dims[i], skipped[i] = Dim{to - from + 1, 1}, from-d.Lower
	}
	count, _ := CountElements(dims)
	b := NewArrayBuilder(nil, count)
	var visit func(level, offset int)
	visit = func(level, offset int) {
		if level == len(dims) {
			b.push(a.At(offset))
			return
		}
		for i := range dims[level].Len {
			visit(level+1, offset*a.Dim(level).Len+skipped[level]+i)
		}
	}
	visit(0, 0)
	return b.value(dims)
}

// With returns the array with one element replaced, as SET a[i] = v does. One of one dimension grows as needed.
func (a Array) With(env limit.Env, v Value, subscripts ...int) (Value, error) {
	dims, b := a.Dims(), NewArrayBuilder(env, a.Len()+1)
	switch offset := a.offset(subscripts); {
	case a.Len() == 0:
		for _, subscript := range subscripts {
			dims = append(dims, Dim{1, subscript})
		}
		b.Add(v)
	case len(subscripts) != len(dims):
		return Null, sqlerr.New(sqlerr.ArraySubscriptError, "wrong number of array subscripts")
	case offset >= 0:
		b.AddRange(a, 0, offset)
		b.Add(v)
		b.AddRange(a, offset+1, a.Len())
	case len(dims) > 1:
		return Null, sqlerr.New(sqlerr.ArraySubscriptError, "array subscript out of range")
	case max(dims[0].Upper(), subscripts[0])-min(dims[0].Lower, subscripts[0]) >= maxArrayLen:
		return Null, errArrayLen()
	case subscripts[0] < dims[0].Lower:
		b.Add(v)
		b.AddCopies(Null, dims[0].Lower-subscripts[0]-1)
		b.AddRange(a, 0, a.Len())
		dims[0].Lower = subscripts[0]
	default:
		b.AddRange(a, 0, a.Len())
		b.AddCopies(Null, subscripts[0]-dims[0].Upper()-1)
		b.Add(v)
	}
	return b.Finish(dims...)
}
