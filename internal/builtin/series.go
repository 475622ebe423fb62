package builtin

import (
	"cmp"

	"vorodb/internal/types"
	"vorodb/internal/types/decimal"
)

func errZeroStep() error { return errParameter("step size cannot equal zero") }

func defineSeries(r *Registry) {
	for _, t := range integerTypes[1:] {
		r.set("generate_series", takes(t, t, t), t, func(_ Call, args []value) (Rows, error) {
			if args[2].Int() == 0 {
				return nil, errZeroStep()
			}
			return intSeries(args[0].Int(), args[1].Int(), args[2].Int()), nil
		}).defaults(types.Int(1))
	}
	one, _ := types.FromDecimal(decimal.New(1, 0))
	r.set("generate_series", takes(types.Numeric, types.Numeric, types.Numeric), types.Numeric, func(c Call, args []value) (Rows, error) {
		for i, name := range []string{"start value", "stop value", "step size"} {
			if !args[i].Decimal().IsFinite() {
				return nil, errParameter("%s must be finite", name)
			}
		}
		step := args[2].Decimal()
		return series(c.Result, args, step.Sign(), func(v value) (value, error) { return types.FromDecimal(v.Decimal().Add(step)) })
	}).defaults(one)
	for _, t := range timestampTypes {
		r.set("generate_series", takes(t, t, types.Interval), t, func(c Call, args []value) (Rows, error) {
			step := args[2].Span()
			days, micros := step.Flatten()
			return series(t, args, cmp.Compare(cmp.Or(days, micros), 0), func(v value) (value, error) { return addSpan(t, t.Zone(c.Env), v, step) })
		}).stableIf(t.Is(types.TimestampTZ))
	}
}

func intSeries(next, last, step int64) Rows {
	done := cmp.Compare(next, last) == cmp.Compare(step, 0)
	return func(row []value) (bool, error) {
		if done {
			return false, nil
		}
		row[0] = types.Int(next)
		if step > 0 { // the distance left is unsigned, so that nothing overflows
			done = uint64(last-next) < uint64(step)
		} else {
			done = uint64(next-last) < uint64(-step)
		}
		next += step
		return true, nil
	}
}

// series runs from the first of args to the second, in the direction of a sign.
func series(t types.Type, args []value, sign int, advance Unary) (Rows, error) {
	if sign == 0 {
		return nil, errZeroStep()
	}
	next, last, compare := args[0], args[1], t.Comparer()
	return func(row []value) (_ bool, err error) {
		if compare(next, last) == sign {
			return false, nil
		}
		row[0] = next
		next, err = advance(next)
		return true, err
	}, nil
}
