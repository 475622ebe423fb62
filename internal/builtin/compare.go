package builtin

import (
	"slices"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

var comparisonNames = [...]string{Equal: "=", NotEqual: "<>", Less: "<", LessOrEqual: "<=", Greater: ">", GreaterOrEqual: ">="}

// holds says whether each comparison is true when its left side is less than, equal to, or greater than its right.
var holds = [...][3]bool{
	Equal: {false, true, false}, NotEqual: {true, false, true},
	Less: {true, false, false}, LessOrEqual: {true, true, false},
	Greater: {false, false, true}, GreaterOrEqual: {false, true, true},
}

func defineComparisons(r *Registry) {
	// Within a family, any two types compare without a cast.
	families := [][]types.Type{integerTypes, floatTypes, {types.Text, types.Name}}
	for _, t := range takes(types.Boolean, types.Numeric, types.Bpchar, types.Char, types.Bytea, types.Oid, types.XID, types.TID, types.UUID,
		types.Inet, types.Date, types.Time, types.Timestamp, types.TimestampTZ, types.Interval, types.JSONB,
		types.Vector, types.HalfVec, types.AnyArray, types.Record) {
		families = append(families, takes(t))
	}
	for comparison := Equal; comparison <= GreaterOrEqual; comparison++ {
		for _, family := range families {
			for _, left := range family {
				for _, right := range family {
					r.bound(comparisonNames[comparison], takes(left, right), types.Boolean, comparison.bind)[0].Comparison = comparison
				}
			}
		}
	}
	for name, nulls := range map[string]bool{"num_nulls": true, "num_nonnulls": false} {
		r.nary(name, takes(types.Any), types.Int4, func(args []value) (value, error) {
			return integer.make(len(slices.DeleteFunc(slices.Clone(args), func(v value) bool { return v.IsNull() != nulls })))
		}).variadic().onNull()
	}
	r.contextual("pg_typeof", takes(types.Any), types.RegType, func(c Call, _ []value) (value, error) {
		return types.Int(int64(c.Args[0].OID)), nil
	}).stable().onNull()
}

func (c Comparison) bind(call Call) Impl {
	t := call.Args[0]
	less, equal, greater := types.Bool(holds[c][0]), types.Bool(holds[c][1]), types.Bool(holds[c][2])
	pick := func(a, b int64) (value, error) {
		switch {
		case a < b:
			return less, nil
		case a > b:
			return greater, nil
		}
		return equal, nil
	}
	switch {
	case t.IsFloat():
		return Impl{Binary: func(a, b value) (value, error) { return pick(types.FloatRank(a.Float()), types.FloatRank(b.Float())) }}
	case t.Width() > 0:
		return Impl{Binary: func(a, b value) (value, error) { return pick(a.Int(), b.Int()) }}
	}
	compare, err := comparer(t)
	if err != nil {
		return failing(err)
	}
	return Impl{Binary: func(a, b value) (value, error) { return pick(int64(compare(a, b)), 0) }}
}

func comparer(t types.Type) (func(a, b value) int, error) {
	if compare := t.Comparer(); compare != nil {
		return compare, nil
	}
	return nil, sqlerr.New(sqlerr.UndefinedFunction, "could not identify an equality operator for type %s", innermost(t).Base())
}
