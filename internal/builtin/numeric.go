package builtin

import (
	"vorodb/internal/types"
	"vorodb/internal/types/decimal"
)

func defineNumerics(r *Registry) {
	type number = decimal.Decimal
	pure2(r, "+", numeric, numeric, numeric, number.Add)
	pure2(r, "-", numeric, numeric, numeric, number.Sub)
	pure2(r, "*", numeric, numeric, numeric, number.Mul)
	try2(r, "/", numeric, numeric, numeric, number.Div)
	try2(r, "div", numeric, numeric, numeric, number.DivTrunc)
	try2(r, "% mod", numeric, numeric, numeric, number.Mod)
	try2(r, "^ power pow", numeric, numeric, numeric, number.Pow)
	try2(r, "log", numeric, numeric, numeric, number.Log)
	try1(r, "log log10", numeric, numeric, decimal.New(10, 0).Log)
	try1(r, "ln", numeric, numeric, number.Ln)
	try1(r, "exp", numeric, numeric, number.Exp)
	try1(r, "sqrt", numeric, numeric, number.Sqrt)
	r.unary("+", types.Numeric, types.Numeric, identity)
	pure1(r, "-", numeric, numeric, number.Neg)
	pure1(r, "@ abs", numeric, numeric, number.Abs)
	pure1(r, "trim_scale", numeric, numeric, number.Trim)
	pure1(r, "ceil ceiling", numeric, numeric, func(d number) number { return d.Round(0, decimal.Ceiling) })
	pure1(r, "floor", numeric, numeric, func(d number) number { return d.Round(0, decimal.Floor) })
	pure2(r, "round", numeric, integer, numeric, func(d number, scale int) number { return d.Round(scale, decimal.HalfUp) }).defaults(types.Int(0))
	pure2(r, "trunc", numeric, integer, numeric, func(d number, scale int) number { return d.Round(scale, decimal.Down) }).defaults(types.Int(0))
	pure1(r, "sign", numeric, numeric, func(d number) number {
		if d.IsNaN() {
			return d
		}
		return decimal.New(int64(d.Sign()), 0)
	})
	scale := func(d number) value {
		if !d.IsFinite() {
			return null
		}
		return types.Int(int64(d.Scale()))
	}
	pure1(r, "scale", numeric, raw(types.Int4), scale)
	pure1(r, "min_scale", numeric, raw(types.Int4), func(d number) value { return scale(d.Trim()) })
}
