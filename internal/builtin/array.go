package builtin

import (
	"slices"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

func arrayUnless(elems []value, err error) (value, error) {
	if err != nil {
		return null, err
	}
	return types.BuildArray(nil, elems)
}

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

// relist builds an array of one dimension with a's lower bound.
func relist(a types.Array, elems []value) (value, error) {
	return types.BuildArray([]types.Dim{{Len: len(elems), Lower: lowerBound(a)}}, elems)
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
	insert := func(array, elem value, atEnd bool) (value, error) {
		a := arrayOrEmpty(array)
		if a.Rank() > 1 {
			return null, sqlerr.New(sqlerr.DataException, "argument must be empty or one-dimensional array")
		}
		return relist(a, slices.Insert(a.Values(), a.Len()*int(types.Bool(atEnd).Int()), elem))
	}
	r.binary("|| array_append", list, item, list, func(a, e value) (value, error) { return insert(a, e, true) }).onNull()
	r.binary("|| array_prepend", item, list, list, func(e, a value) (value, error) { return insert(a, e, false) }).onNull()
	r.binary("|| array_cat", list, list, list, concatArrays).onNull()
	for _, args := range [][]types.Type{{types.AnyArray, types.Text}, {types.AnyArray, types.Text, types.Text}} {
		r.contextual("array_to_string", args, types.Text, func(c Call, args []value) (value, error) {
			if args[0].IsNull() || args[1].IsNull() {
				return null, nil
			}
			elem, nullText := c.Args[0].Elem(), null
			if len(args) > 2 {
				nullText = args[2]
			}
			return join(c.Env, args[0].Array().Values(), func(int) types.Type { return elem }, args[1].Text(), nullText)
		}).onNull().stable()
	}
	ints := types.Int4.Array()
	r.nary("array_fill", takes(types.AnyElement, ints), types.AnyArray, fillArray).onNull()
	r.nary("array_fill", takes(types.AnyElement, ints, ints), types.AnyArray, fillArray).onNull()
	try2(r, "trim_array", anyArray, integer, raw(types.AnyArray), func(a types.Array, n int) (value, error) {
		d := append(a.Dims(), types.Dim{})[0]
		if n < 0 || n > d.Len {
			return null, sqlerr.New(sqlerr.ArraySubscriptError, "number of elements to trim must be between 0 and %d", d.Len)
		}
		return a.Slice([]int{d.Lower}, []int{d.Upper() - n}), nil
	})
	r.unary("array_reverse", types.AnyArray, types.AnyArray, func(v value) (value, error) { return reorder(v.Array(), slices.Reverse), nil })
	r.contextual("array_sort", takes(types.AnyArray), types.AnyArray, func(c Call, args []value) (value, error) {
		compare, err := comparer(c.Args[0].Elem())
		if err != nil {
			return null, err
		}
		return reorder(args[0].Array(), func(rows [][]value) {
			slices.SortStableFunc(rows, func(a, b []value) int {
				return slices.CompareFunc(a, b, func(x, y value) int { return types.CompareNullsLast(compare, x, y) })
			})
		}), nil
	})
	r.set("unnest", takes(types.AnyArray), types.AnyElement, func(_ Call, args []value) (Rows, error) {
		a := args[0].Array()
		return countedRows(a.Len(), func(i int, row []value) error {
			row[0] = a.At(i)
			return nil
		}), nil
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
	for name, test := range map[string]func(a, b types.Array, count func(wanted, among types.Array) int) bool{
		"@>": func(a, b types.Array, count func(_, _ types.Array) int) bool { return count(b, a) == b.Len() },
		"<@": func(a, b types.Array, count func(_, _ types.Array) int) bool { return count(a, b) == a.Len() },
		"&&": func(a, b types.Array, count func(_, _ types.Array) int) bool { return count(a, b) > 0 },
	} {
		r.bound(name, takes(types.AnyArray, types.AnyArray), types.Boolean, func(c Call) Impl {
			compare, err := comparer(c.Args[0].Elem())
			if err != nil {
				return failing(err)
			}
			count := func(wanted, among types.Array) int { return countPresent(wanted, among, compare) }
			return Impl{Binary: func(a, b value) (value, error) { return types.Bool(test(a.Array(), b.Array(), count)), nil }}
		})
	}

	// searching defines a function of an array and an element, where a NULL element matches NULLs.
	searching := func(name string, args []types.Type, result types.Type, f func(a types.Array, matches func(value) bool, args []value) (value, error)) aliases {
		return r.contextual(name, args, result, func(c Call, args []value) (value, error) {
			compare, err := comparer(c.Args[1])
			if err != nil || args[0].IsNull() {
				return null, err
			}
			if args[0].Array().Rank() > 1 && name != "array_replace" {
				return null, sqlerr.Unsupported("%s on a multidimensional array", name)
			}
			return f(args[0].Array(), func(e value) bool { return types.CompareNullsLast(compare, e, args[1]) == 0 }, args)
		}).onNull()
	}
	positions := func(a types.Array, matches func(value) bool) (found []value) {
		for i := range a.Len() {
			if matches(a.At(i)) {
				found = append(found, types.Int(int64(i+lowerBound(a))))
			}
		}
		return found
	}
	searching("array_positions", takes(list, item), types.Int4.Array(), func(a types.Array, matches func(value) bool, _ []value) (value, error) {
		return types.NewArray(positions(a, matches)), nil
	})
	searching("array_position", takes(list, item, types.Int4), types.Int4, func(a types.Array, matches func(value) bool, args []value) (value, error) {
		if args[2].IsNull() && a.Len() > 0 {
			return null, sqlerr.New(sqlerr.NullValueNotAllowed, "initial position must not be null")
		}
		later := slices.DeleteFunc(positions(a, matches), func(position value) bool { return position.Int() < args[2].Int() })
		return append(later, null)[0], nil
	}).defaults(types.Int(-1 << 31))
	searching("array_remove", takes(list, item), list, func(a types.Array, matches func(value) bool, _ []value) (value, error) {
		return relist(a, slices.DeleteFunc(a.Values(), matches))
	})
	searching("array_replace", takes(list, item, item), list, func(a types.Array, matches func(value) bool, args []value) (value, error) {
		elems := a.Values()
		for i, e := range elems {
			if matches(e) {
				elems[i] = args[2]
			}
		}
		return types.BuildArray(a.Dims(), elems)
	})
}

// countPresent counts the elements of wanted that equal one of among. Long arrays are sorted, to stay near linear.
func countPresent(wanted, among types.Array, compare func(a, b value) int) (count int) {
	var sorted []value
	if min(wanted.Len(), among.Len()) > 16 {
		sorted = slices.DeleteFunc(among.Values(), value.IsNull)
		slices.SortFunc(sorted, compare)
	}
	for i := range wanted.Len() {
		e := wanted.At(i)
		if e.IsNull() {
			continue
		}
		_, found := slices.BinarySearchFunc(sorted, e, compare)
		for j := 0; sorted == nil && !found && j < among.Len(); j++ {
			found = types.CompareNullsLast(compare, e, among.At(j)) == 0
		}
		if found {
			count++
		}
	}
	return count
}

// concatArrays joins along the first dimension. One array may have a dimension fewer, and is then one row.
func concatArrays(left, right value) (value, error) {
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
	return types.BuildArray(dims, append(a.Values(), b.Values()...))
}

// fillArray takes an element, the lengths, and perhaps the lower bounds.
func fillArray(args []value) (value, error) {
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
	if err != nil {
		return null, err
	}
	return types.BuildArray(dims, slices.Repeat(args[:1], n))
}

// reorder lets f permute the slices of a's first dimension.
func reorder(a types.Array, f func(rows [][]value)) value {
	if a.Len() == 0 {
		return types.NewArray(nil)
	}
	rows := slices.Collect(slices.Chunk(a.Values(), a.Len()/a.Dim(0).Len))
	f(rows)
	return types.NewArrayDims(a.Dims(), slices.Concat(rows...))
}
