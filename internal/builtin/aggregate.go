package builtin

import (
	"slices"
	"strings"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/internal/types/limit"
)

// aggregate defines a strict aggregate under each of some names, and returns the first.
func (r *Registry) aggregate(names string, args []types.Type, result types.Type, bind func(Call) func() State) (first *Aggregate) {
	for _, name := range slices.Backward(strings.Fields(names)) {
		first = &Aggregate{Signature: Signature{Name: name, Args: args, Result: result}, Bind: bind}
		r.add(Overload{Aggregate: first})
	}
	return first
}

// collector defines an aggregate that keeps all its arguments, NULLs too, and makes its result from them.
func (r *Registry) collector(name string, args []types.Type, result types.Type, finish func(c Call, values []value) (value, error)) {
	a := r.aggregate(name, args, result, func(c Call) func() State {
		finish := func(values []value) (value, error) { return finish(c, values) }
		return func() State { return &collection{finish: finish} }
	})
	a.CallsOnNull, a.Collects = true, true
}

func defineAggregates(r *Registry) {
	counting := func(Call) func() State { return func() State { return new(counter) } }
	r.aggregate("count", nil, types.Int8, counting)
	r.aggregate("count", takes(types.Any), types.Int8, counting)
	r.aggregate("any_value", takes(types.AnyElement), types.AnyElement, folding(func(a, _ value) (value, error) { return a, nil }))
	r.aggregate("bool_and every", takes(types.Boolean), types.Boolean, folding(bitAnd))
	r.aggregate("bool_or", takes(types.Boolean), types.Boolean, folding(bitOr))
	for _, t := range integerTypes {
		r.aggregate("bit_and", takes(t), t, folding(bitAnd))
		r.aggregate("bit_or", takes(t), t, folding(bitOr))
		r.aggregate("bit_xor", takes(t), t, folding(bitXor))
	}
	for _, t := range slices.Concat(integerTypes, floatTypes, timestampTypes, takes(types.Numeric, types.Text, types.Bpchar, types.Bytea,
		types.Oid, types.TID, types.Inet, types.Date, types.Time, types.Interval, types.AnyArray, types.Record)) {
		r.aggregate("min", takes(t), t, extreme(-1))
		r.aggregate("max", takes(t), t, extreme(1))
	}
	for _, t := range takes(types.Text, types.Bytea) {
		a := r.aggregate("string_agg", takes(t, t), t, func(Call) func() State { return func() State { return new(joined) } })
		a.CallsOnNull, a.Collects = true, true
	}
	r.collector("array_agg", takes(types.AnyNonArray), types.AnyArray, func(c Call, values []value) (value, error) {
		return types.BuildArray(c.Env, values)
	})
	r.collector("array_agg", takes(types.AnyArray), types.AnyArray, func(c Call, arrays []value) (value, error) {
		switch {
		case slices.ContainsFunc(arrays, value.IsNull):
			return null, sqlerr.New(sqlerr.NullValueNotAllowed, "cannot accumulate null arrays")
		case arrays[0].Array().Len() == 0:
			return null, sqlerr.New(sqlerr.ArraySubscriptError, "cannot accumulate empty arrays")
		}
		return types.StackArrays(c.Env, arrays)
	})
}

type counter int64

func (c *counter) Add([]value) error {
	*c++
	return nil
}

func (c *counter) Result() (value, error) { return types.Int(int64(*c)), nil }

// fold is the state of an aggregate that combines each value with the result so far.
type fold struct {
	result value
	step   Binary
}

func folding(step Binary) func(Call) func() State {
	return func(Call) func() State { return func() State { return &fold{step: step} } }
}

func (f *fold) Add(args []value) (err error) {
	if f.result.IsNull() {
		f.result = args[0].Clone() // so that a group does not keep a whole page alive
	} else {
		f.result, err = f.step(f.result, args[0])
	}
	return err
}

func (f *fold) Result() (value, error) { return f.result, nil }

// extreme keeps the value that lies furthest in the direction of a sign.
func extreme(sign int) func(Call) func() State {
	return func(c Call) func() State {
		compare, err := comparer(c.Args[0])
		return folding(func(best, v value) (value, error) {
			if err != nil || compare(best, v)*sign > 0 {
				return best, err
			}
			return v.Clone(), nil
		})(c)
	}
}

// joined is the state of string_agg. Results share its bytes, which is safe since it only appends.
type joined struct{ bytes []byte }

func (j *joined) Add(args []value) error {
	switch {
	case args[0].IsNull():
	case j.bytes == nil:
		j.bytes = append([]byte{}, args[0].Bytes()...)
	default:
		j.bytes = append(append(j.bytes, args[1].Bytes()...), args[0].Bytes()...)
	}
	return limit.Check(nil, len(j.bytes))
}

func (j *joined) Result() (value, error) {
	if j.bytes == nil {
		return null, nil
	}
	return types.Bytes(j.bytes), nil
}

type collection struct {
	values []value
	finish Nary
}

func (c *collection) Add(args []value) error {
	c.values = append(c.values, args...)
	return nil
}

func (c *collection) Result() (value, error) {
	if c.values == nil {
		return null, nil
	}
	return c.finish(c.values)
}
