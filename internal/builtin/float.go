package builtin

import (
	"cmp"
	"math"

	"vorodb/internal/builtin/precise"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

// checkFloat refuses a result that is infinite or zero, unless its operands account for that.
func checkFloat(f float64, mayBeInfinite, mayBeZero bool) (value, error) {
	switch {
	case isInf(f) && !mayBeInfinite:
		return null, errRange("value out of range: overflow")
	case f == 0 && !mayBeZero:
		return null, errRange("value out of range: underflow")
	}
	return types.Float(f), nil
}

func isInf(f float64) bool { return math.Abs(f) > math.MaxFloat64 }

func addFloats[F float32 | float64](a, b value) (value, error) {
	x, y := a.Float(), b.Float()
	return checkFloat(float64(F(x)+F(y)), isInf(x) || isInf(y), true)
}

func subtractFloats[F float32 | float64](a, b value) (value, error) {
	return addFloats[F](a, types.Float(-b.Float()))
}

func multiplyFloats[F float32 | float64](a, b value) (value, error) {
	x, y := a.Float(), b.Float()
	return checkFloat(float64(F(x)*F(y)), isInf(x) || isInf(y), x == 0 || y == 0)
}

func divideFloats[F float32 | float64](a, b value) (value, error) {
	x, y := a.Float(), b.Float()
	if y == 0 && !math.IsNaN(x) {
		return null, errDivision()
	}
	return checkFloat(float64(F(x)/F(y)), isInf(x), x == 0 || isInf(y))
}

func defineFloatArithmetic[F float32 | float64](r *Registry, a, b, result types.Type) {
	r.binary("+", a, b, result, addFloats[F])
	r.binary("-", a, b, result, subtractFloats[F])
	r.binary("*", a, b, result, multiplyFloats[F])
	r.binary("/", a, b, result, divideFloats[F])
}

const degree = math.Pi / 180

func defineFloats(r *Registry) {
	defineFloatArithmetic[float32](r, types.Float4, types.Float4, types.Float4)
	defineFloatArithmetic[float64](r, types.Float4, types.Float8, types.Float8)
	defineFloatArithmetic[float64](r, types.Float8, types.Float4, types.Float8)
	defineFloatArithmetic[float64](r, types.Float8, types.Float8, types.Float8)
	for _, t := range floatTypes {
		r.unary("+", t, t, identity)
		pure1(r, "-", double.as(t), double.as(t), func(x float64) float64 { return -x })
		pure1(r, "@ abs", double.as(t), double.as(t), math.Abs)
	}
	for names, f := range map[string]func(float64) float64{
		"ceil ceiling": math.Ceil, "floor": math.Floor, "round": math.RoundToEven, "trunc": math.Trunc, "||/ cbrt": math.Cbrt,
		"atan": func(x float64) float64 { return precise.Atan2(x, 1) },
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh, "asinh": math.Asinh, "erf": math.Erf, "erfc": math.Erfc,
		"sign": func(x float64) float64 { return float64(types.Bool(x > 0).Int() - types.Bool(x < 0).Int()) },
	} {
		pure1(r, names, double, double, f)
	}
	// These give NaN outside their domains.
	for name, f := range map[string]func(float64) float64{
		"sin": precise.Sin, "cos": precise.Cos, "tan": precise.Tan, "asin": precise.Asin, "acos": precise.Acos,
		"acosh": math.Acosh, "atanh": math.Atanh,
		"cot": func(x float64) float64 { return 1 / precise.Tan(x) },
	} {
		try1(r, name, double, double, func(x float64) (float64, error) {
			if y := f(x); !math.IsNaN(y) || math.IsNaN(x) {
				return y, nil
			}
			return 0, errRange("input is out of range")
		})
	}
	try1(r, "ln", double, double, func(x float64) (float64, error) { return precise.Log(x), checkLogarithm(x) })
	try1(r, "log log10", double, double, func(x float64) (float64, error) { return precise.Log10(x), checkLogarithm(x) })
	try1(r, "|/ sqrt", double, double, func(x float64) (float64, error) {
		if x < 0 {
			return 0, sqlerr.New(sqlerr.InvalidArgumentForPowerFunction, "cannot take square root of a negative number")
		}
		return math.Sqrt(x), nil
	})
	try1(r, "exp", double, raw(types.Float8), func(x float64) (value, error) { return checkFloat(precise.Exp(x), isInf(x), isInf(x)) })
	try2(r, "^ power pow", double, double, raw(types.Float8), power)
	pure2(r, "atan2", double, double, double, precise.Atan2)
	r.unary("degrees", types.Float8, types.Float8, func(x value) (value, error) { return divideFloats[float64](x, types.Float(degree)) })
	r.unary("radians", types.Float8, types.Float8, func(x value) (value, error) { return multiplyFloats[float64](x, types.Float(degree)) })
	r.nary("pi", nil, types.Float8, func([]value) (value, error) { return types.Float(math.Pi), nil })
	r.nary("width_bucket", takes(types.Float8, types.Float8, types.Float8, types.Int4), types.Int4, widthBucket)
}

func checkLogarithm(x float64) error {
	switch {
	case x == 0:
		return sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of zero")
	case x < 0:
		return sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of a negative number")
	}
	return nil
}

func power(x, y float64) (value, error) {
	switch {
	case x == 0 && y < 0:
		return null, sqlerr.New(sqlerr.InvalidArgumentForPowerFunction, "zero raised to a negative power is undefined")
	case x < 0 && math.Floor(y) < y:
		return null, sqlerr.New(sqlerr.InvalidArgumentForPowerFunction, "a negative number raised to a non-integer power yields a complex result")
	}
	infinite := isInf(x) || isInf(y)
	return checkFloat(precise.Pow(x, y), infinite, infinite || x == 0)
}

func widthBucket(args []value) (value, error) {
	x, low, high, count := args[0].Float(), args[1].Float(), args[2].Float(), args[3].Int()
	var problem string
	switch {
	case count <= 0:
		problem = "count must be greater than zero"
	case math.IsNaN(x) || math.IsNaN(low) || math.IsNaN(high):
		problem = "operand, lower bound, and upper bound cannot be NaN"
	case isInf(low) || isInf(high):
		problem = "lower and upper bounds must be finite"
	case low == high:
		problem = "lower bound cannot equal upper bound"
	case cmp.Compare(x, low) == cmp.Compare(low, high):
		return types.Int(0), nil
	case cmp.Compare(x, high) != cmp.Compare(low, high):
		return fitInt(types.Int4, count+1)
	default:
		return types.Int(min(int64(float64(count)*((x/2-low/2)/(high/2-low/2))), count-1) + 1), nil
	}
	return null, sqlerr.New(sqlerr.InvalidArgumentForWidthBucketFunction, "%s", problem)
}
