package types

import (
	"cmp"
	"encoding/binary"
	"iter"
	"math"
	"slices"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types/limit"
)

// arrayBuilder gathers elements in the layout that they will have, so it takes no more memory than the array.
type arrayBuilder struct {
	env                limit.Env
	len                int
	flags              byte
	table, data, nulls []byte
}

// add is push for elements that a user controls.
func (b *arrayBuilder) add(e Value) error {
	if b.len == MaxArrayLen {
		return errArrayLen()
	}
	if err := limit.Check(b.env, len(b.table)+len(b.data)+e.Len()); err != nil {
		return err
	}
	b.push(e)
	return nil
}

func (b *arrayBuilder) push(e Value) {
	if b.len%8 == 0 {
		b.nulls = append(b.nulls, 0)
	}
	if e.IsNull() {
		b.flags |= arrayHasNulls
		b.nulls[b.len/8] |= 1 << (b.len % 8)
	} else if !e.IsScalar() && b.flags&arrayOfBytes == 0 {
		b.flags |= arrayOfBytes
		b.table = b.table[:4*b.len] // all before were NULL, which is zero in either layout
	}
	if b.len++; b.flags&arrayOfBytes == 0 {
		b.table = binary.LittleEndian.AppendUint64(b.table, e.n)
		return
	}
	b.data = append(b.data, e.Bytes()...)
	b.table = binary.LittleEndian.AppendUint32(b.table, uint32(len(b.data)))
}

// finish is value for dimensions that a user controls, as BuildArray takes them.
func (b *arrayBuilder) finish(dims []Dim) (Value, error) {
	switch len(dims) {
	case 0:
		dims = []Dim{{b.len, 1}}
	case 1:
		dims = []Dim{{b.len, dims[0].Lower}}
	}
	if _, err := CountElements(dims); err != nil {
		return Null, err
	}
	return b.value(dims), nil
}

func (b *arrayBuilder) value(dims []Dim) Value {
	if b.len == 0 {
		dims = nil
	}
	if b.flags&arrayHasNulls == 0 {
		b.nulls = nil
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
	b := arrayBuilder{table: make([]byte, 0, 8*len(elems))}
	for _, e := range elems {
		b.push(e)
	}
	return b.value(dims)
}

// BuildArray is NewArrayDims for elements that a user controls, which come in one or more lists.
// A lone dimension is as long as the elements are many, and nil stands for one that starts at 1.
func BuildArray(env limit.Env, dims []Dim, lists ...iter.Seq[Value]) (Value, error) {
	b := arrayBuilder{env: env}
	for _, list := range lists {
		for e := range list {
			if err := b.add(e); err != nil {
				return Null, err
			}
		}
	}
	return b.finish(dims)
}

// Repeat lists v n times.
func Repeat(v Value, n int) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for i := 0; i < n && yield(v); i++ {
		}
	}
}

// CountElements returns how many elements an array of these dimensions has, or why there can be no such array.
func CountElements(dims []Dim) (int, error) {
	if len(dims) > maxArrayDims {
		return 0, errTooManyDims()
	}
	n := min(len(dims), 1)
	for _, d := range dims {
		if d.Len < 0 || d.Len > MaxArrayLen || n*d.Len > MaxArrayLen {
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
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d)", MaxArrayLen)
}

func errTooManyDims() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "number of array dimensions exceeds the maximum allowed (%d)", maxArrayDims)
}

// StackArrays builds an array of one more dimension, as ARRAY[a, b] does when a and b are arrays.
func StackArrays(env limit.Env, arrays []Value) (Value, error) {
	var inner []Dim
	b := arrayBuilder{env: env}
	for i, v := range arrays {
		if v.IsNull() {
			v = NewArray(nil)
		}
		if i == 0 {
			inner = v.Array().Dims()
		} else if !slices.Equal(inner, v.Array().Dims()) {
			return Null, sqlerr.New(sqlerr.ArraySubscriptError, "multidimensional arrays must have array expressions with matching dimensions")
		}
		for e := range v.Array().All() {
			if err := b.add(e); err != nil {
				return Null, err
			}
		}
	}
	return b.finish(append([]Dim{{len(arrays), 1}}, inner...))
}

// Map returns the array of the same dimensions whose elements are f of a's. NULLs stay NULL.
func (a Array) Map(env limit.Env, f func(Value) (Value, error)) (_ Value, err error) {
	b := arrayBuilder{env: env}
	for e := range a.All() {
		if !e.IsNull() {
			e, err = f(e)
		}
		if err := cmp.Or(err, b.add(e)); err != nil {
			return Null, err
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
	var b arrayBuilder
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
	dims, added := a.Dims(), Repeat(v, 1)
	switch offset := a.offset(subscripts); {
	case a.Len() == 0:
		for _, subscript := range subscripts {
			dims = append(dims, Dim{1, subscript})
		}
		return BuildArray(env, dims, added)
	case len(subscripts) != len(dims):
		return Null, sqlerr.New(sqlerr.ArraySubscriptError, "wrong number of array subscripts")
	case offset >= 0:
		return BuildArray(env, dims, a.Range(0, offset), added, a.Range(offset+1, a.Len()))
	case len(dims) > 1:
		return Null, sqlerr.New(sqlerr.ArraySubscriptError, "array subscript out of range")
	}
	d, at := dims[0], subscripts[0]
	if max(d.Upper(), at)-min(d.Lower, at) >= MaxArrayLen {
		return Null, errArrayLen()
	}
	if at < d.Lower {
		return BuildArray(env, []Dim{{Lower: at}}, added, Repeat(Null, d.Lower-at-1), a.All())
	}
	return BuildArray(env, dims, a.All(), Repeat(Null, at-d.Upper()-1), added)
}
