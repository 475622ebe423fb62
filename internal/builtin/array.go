package builtin

import (
	"cmp"
	"slices"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/internal/types/limit"
)

func errSubscripts() error {
	return sqlerr.New(sqlerr.ArraySubscriptError, "wrong number of array subscripts")
}

// arrayOrEmpty reads NULL as an empty array.
func arrayOrEmpty(v value) types.Array {
	if v.IsNull() {
		v = types.NewArray(nil)
	}
	return v.Array()
}

// splice puts an element at a place in an array of one dimension.
func splice(env limit.Env, a types.Array, at int, e value) (value, error) {
	if a.Rank() > 1 {
		return null, sqlerr.New(sqlerr.DataException, "argument must be empty or one-dimensional array")
	}
	b := types.NewArrayBuilder(env, a.Len()+1)
	b.AddRange(a, 0, at)
	b.Add(e)
	b.AddRange(a, at, a.Len())
	return b.Finish(types.Dim{Lower: lowerBound(a)})
}

func lowerBound(a types.Array) int {
	if a.Rank() == 0 {
		return 1
	}
	return a.Dim(0).Lower
}

var (
	anyArray = kind[types.Array]{Type: types.AnyArray, read: value.Array}

	list, item = types.AnyCompatibleArray, types.AnyCompatible
)

func defineArrays(r *Registry) {
	defineArrayShapes(r)
	defineArraySearches(r)
	arrays, elem := raw(list), raw(item)
	orEmpty := kind[types.Array]{Type: list, read: arrayOrEmpty}
	long2(r, "|| array_append", orEmpty, elem, arrays, func(env limit.Env, a types.Array, e value) (value, error) {
		return splice(env, a, a.Len(), e)
	}).onNull()
	long2(r, "|| array_prepend", elem, orEmpty, arrays, func(env limit.Env, e value, a types.Array) (value, error) {
		return splice(env, a, 0, e)
	}).onNull()
	long2(r, "|| array_cat", arrays, arrays, arrays, concatArrays).onNull()
	for _, args := range [][]types.Type{{types.AnyArray, types.Text}, {types.AnyArray, types.Text, types.Text}} {
		r.contextual("array_to_string", args, types.Text, func(c Call, args []value) (value, error) {
			if args[0].IsNull() || args[1].IsNull() {
				return null, nil
			}
			elem, nullText := c.Args[0].Elem(), null
			if len(args) > 2 {
				nullText = args[2]
			}
			return join(c.Env, args[0].Array().All(), func(int) types.Type { return elem }, args[1].Text(), nullText)
		}).onNull().stable()
	}
	ints := types.Int4.Array()
	r.contextual("array_fill", takes(types.AnyElement, ints), types.AnyArray, fillArray).onNull()
	r.contextual("array_fill", takes(types.AnyElement, ints, ints), types.AnyArray, fillArray).onNull()
	try2(r, "trim_array", anyArray, integer, raw(types.AnyArray), func(a types.Array, n int) (value, error) {
		d := append(a.Dims(), types.Dim{})[0]
		if n < 0 || n > d.Len {
			return null, sqlerr.New(sqlerr.ArraySubscriptError, "number of elements to trim must be between 0 and %d", d.Len)
		}
		return a.Slice([]int{d.Lower}, []int{d.Upper() - n}), nil
	})
	long1(r, "array_reverse", anyArray, raw(types.AnyArray), func(env limit.Env, a types.Array) (value, error) {
		return reorder(env, a, func(i int) int { return a.Dim(0).Len - 1 - i })
	})
	r.contextual("array_sort", takes(types.AnyArray), types.AnyArray, func(c Call, args []value) (value, error) {
		a := args[0].Array()
		compare, err := comparer(c.Args[0].Elem())
		if err != nil || a.Len() == 0 {
			return args[0], err
		}
		order, err := sortRows(c.Env, a, a.Len()/a.Dim(0).Len, compare)
		if err != nil {
			return null, err
		}
		return reorder(c.Env, a, func(i int) int { return int(order[i]) })
	})
	r.set("unnest", takes(types.AnyArray), types.AnyElement, func(_ Call, args []value) (Rows, error) {
		return countedRows(args[0].Array().Len(), args[0].Array().At), nil
	})
}

func defineArrayShapes(r *Registry) {
	pure1(r, "cardinality", anyArray, integer, types.Array.Len)
	unlessEmpty := func(a types.Array, v value) value {
		if a.Rank() == 0 {
			return null
		}
		return v
	}
	pure1(r, "array_ndims", anyArray, raw(types.Int4), func(a types.Array) value { return unlessEmpty(a, types.Int(int64(a.Rank()))) })
	pure1(r, "array_dims", anyArray, raw(types.Text), func(a types.Array) value { return unlessEmpty(a, types.Bytes(a.AppendBounds(nil))) })
	for name, f := range map[string]func(types.Dim) int{
		"array_length": func(d types.Dim) int { return d.Len },
		"array_lower":  func(d types.Dim) int { return d.Lower },
		"array_upper":  types.Dim.Upper,
	} {
		pure2(r, name, anyArray, integer, raw(types.Int4), func(a types.Array, dim int) value {
			if dim < 1 || dim > a.Rank() {
				return null
			}
			return types.Int(int64(f(a.Dim(dim - 1))))
		})
	}
	r.set("generate_subscripts", takes(types.AnyArray, types.Int4, types.Boolean), types.Int4, func(_ Call, args []value) (Rows, error) {
		var d types.Dim
		if a, dim := args[0].Array(), integer.read(args[1]); dim >= 1 && dim <= a.Rank() {
			d = a.Dim(dim - 1)
		}
		if args[2].Bool() {
			return intSeries(int64(d.Upper()), int64(d.Lower), -1), nil
		}
		return intSeries(int64(d.Lower), int64(d.Upper()), 1), nil
	}).defaults(types.Bool(false))
}

func defineArraySearches(r *Registry) {
	for _, name := range []string{"@>", "<@", "&&"} {
		r.bound(name, takes(types.AnyArray, types.AnyArray), types.Boolean, func(c Call) Impl {
			compare, err := comparer(c.Args[0].Elem())
			if err != nil {
				return failing(err)
			}
			env, overlaps := limit.Env(c.Env), name == "&&"
			return Impl{Binary: func(wanted, among value) (value, error) {
				if name == "@>" {
					wanted, among = among, wanted
				}
				found, err := someElement(env, wanted.Array(), among.Array(), overlaps, compare)
				return types.Bool(found == overlaps), err
			}}
		})
	}

	// searching defines a function of an array and an element, where a NULL element matches NULLs.
	searching := func(name string, args []types.Type, result types.Type, f func(env Env, a types.Array, matches func(value) bool, args []value) (value, error)) aliases {
		return r.contextual(name, args, result, func(c Call, args []value) (value, error) {
			compare, err := comparer(c.Args[1])
			if err != nil || args[0].IsNull() {
				return null, err
			}
			if args[0].Array().Rank() > 1 && name != "array_replace" {
				return null, sqlerr.Unsupported("%s on a multidimensional array", name)
			}
			return f(c.Env, args[0].Array(), func(e value) bool { return types.CompareNullsLast(compare, e, args[1]) == 0 }, args)
		}).onNull()
	}
	searching("array_positions", takes(list, item), types.Int4.Array(), func(env Env, a types.Array, matches func(value) bool, _ []value) (value, error) {
		b := types.NewArrayBuilder(env, 0)
		for i := range a.Len() {
			if matches(a.At(i)) {
				b.Add(types.Int(int64(i + lowerBound(a))))
			}
		}
		return b.Finish()
	})
	searching("array_position", takes(list, item, types.Int4), types.Int4, func(_ Env, a types.Array, matches func(value) bool, args []value) (value, error) {
		if args[2].IsNull() && a.Len() > 0 {
			return null, sqlerr.New(sqlerr.NullValueNotAllowed, "initial position must not be null")
		}
		for i := max(integer.read(args[2])-lowerBound(a), 0); i < a.Len(); i++ {
			if matches(a.At(i)) {
				return types.Int(int64(i + lowerBound(a))), nil
			}
		}
		return null, nil
	}).defaults(types.Int(-1 << 31))
	searching("array_remove", takes(list, item), list, func(env Env, a types.Array, matches func(value) bool, _ []value) (value, error) {
		b := types.NewArrayBuilder(env, a.Len())
		for e := range a.All() {
			if !matches(e) {
				b.Add(e)
			}
		}
		return b.Finish(a.Dims()...)
	})
	searching("array_replace", takes(list, item, item), list, func(env Env, a types.Array, matches func(value) bool, args []value) (value, error) {
		b := types.NewArrayBuilder(env, a.Len())
		for e := range a.All() {
			if matches(e) {
				e = args[2]
			}
			b.Add(e)
		}
		return b.Finish(a.Dims()...)
	})
}

// someElement reports whether any element of wanted is present, or else absent, among others. A NULL is always absent.
// Long arrays are sorted, to stay near linear.
func someElement(env limit.Env, wanted, among types.Array, present bool, compare func(a, b value) int) (_ bool, err error) {
	var order []int32
	if min(wanted.Len(), among.Len()) > 16 {
		if order, err = sortRows(env, among, 1, compare); err != nil {
			return false, err
		}
	}
	for e := range wanted.All() {
		_, found := slices.BinarySearchFunc(order, e, func(i int32, e value) int { return types.CompareNullsLast(compare, among.At(int(i)), e) })
		for j := 0; order == nil && !found && j < among.Len(); j++ {
			found = types.CompareNullsLast(compare, e, among.At(j)) == 0
		}
		if err := limit.Err(env); err != nil || (found && !e.IsNull()) == present {
			return true, err
		}
	}
	return false, nil
}

// sortRows sees a as rows of some width, and returns their numbers in ascending order. Equal rows keep theirs.
func sortRows(env limit.Env, a types.Array, width int, compare func(a, b value) int) ([]int32, error) {
	if err := limit.Hold(env, 4*a.Len()/width); err != nil {
		return nil, err
	}
	order := make([]int32, a.Len()/width)
	for i := range order {
		order[i] = int32(i)
	}
	return order, limit.Sort(env, order, func(x, y int32) int {
		for i := range width {
			if c := types.CompareNullsLast(compare, a.At(int(x)*width+i), a.At(int(y)*width+i)); c != 0 {
				return c
			}
		}
		return int(x - y)
	})
}

// concatArrays joins along the first dimension. One array may have a dimension fewer, and is then one row.
func concatArrays(env limit.Env, left, right value) (value, error) {
	a, b := arrayOrEmpty(left), arrayOrEmpty(right)
	switch {
	case right.IsNull() || b.Len() == 0 && !left.IsNull():
		return left, nil
	case a.Len() == 0:
		return right, nil
	}
	dims, other := a.Dims(), b.Dims()
	if len(dims) < len(other) {
		dims, other = other, dims
	}
	if len(other) < len(dims) {
		other = slices.Insert(other, 0, types.Dim{Len: 1})
	}
	if !slices.Equal(dims[1:], other[1:]) {
		return null, sqlerr.New(sqlerr.ArraySubscriptError, "cannot concatenate incompatible arrays")
	}
	dims[0].Len += other[0].Len
	joined := types.NewArrayBuilder(env, a.Len()+b.Len())
	joined.AddRange(a, 0, a.Len())
	joined.AddRange(b, 0, b.Len())
	return joined.Finish(dims...)
}

// fillArray takes an element, the lengths, and perhaps the lower bounds.
func fillArray(c Call, args []value) (value, error) {
	if slices.ContainsFunc(args[1:], func(v value) bool { return v.IsNull() || v.Array().HasNulls() }) {
		return null, sqlerr.New(sqlerr.NullValueNotAllowed, "dimension values cannot be null")
	}
	lengths, bounds := args[1].Array(), args[len(args)-1].Array()
	if lengths.Rank() > 1 || bounds.Rank() > 1 || bounds.Len() != lengths.Len() {
		return null, errSubscripts()
	}
	dims := make([]types.Dim, lengths.Len())
	for i := range dims {
		if dims[i] = (types.Dim{Len: integer.read(lengths.At(i)), Lower: 1}); len(args) > 2 {
			dims[i].Lower = integer.read(bounds.At(i))
		}
	}
	n, err := types.CountElements(dims)
	if err := cmp.Or(err, limit.Check(c.Env, n*args[0].Len())); err != nil {
		return null, err
	}
	b := types.NewArrayBuilder(c.Env, n)
	b.AddCopies(args[0], n)
	return b.Finish(dims...)
}

// reorder permutes the slices of a's first dimension: the result's slice i is a's slice source(i).
func reorder(env limit.Env, a types.Array, source func(i int) int) (value, error) {
	b := types.NewArrayBuilder(env, a.Len())
	for i := 0; a.Rank() > 0 && i < a.Dim(0).Len; i++ {
		width := a.Len() / a.Dim(0).Len
		b.AddRange(a, source(i)*width, (source(i)+1)*width)
	}
	return b.Finish(a.Dims()...)
}
