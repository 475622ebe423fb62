package decimal

import (
	"math"
	"math/big"

	"vorodb/internal/sqlerr"
)

// maxPowerDigits bounds the digits that a power is approximated to, which keeps a call to some milliseconds.
const maxPowerDigits = 4000

var one = Decimal{small: 1}

// Sqrt returns the square root.
func (d Decimal) Sqrt() (Decimal, error) {
	weight, _ := d.leadingGroup()
	return d.SqrtScale(resultScale(2*weight+1, d, d))
}

// SqrtScale returns the square root, rounded to a given scale.
func (d Decimal) SqrtScale(scale int) (Decimal, error) {
	if d.Sign() < 0 {
		return NaN, sqlerr.New(sqlerr.InvalidArgumentForPowerFunction, "cannot take square root of a negative number")
	}
	if d.class != finite {
		return d, nil
	}
	root := new(big.Int).Sqrt(d.Round(2*(scale+1), Down).big())
	return fromBig(root, scale+1).Round(scale, HalfUp), nil
}

// Exp returns e to the power of d.
func (d Decimal) Exp() (Decimal, error) {
	x := d.Float(64)
	exponent := int(min(max(x*math.Log10E, -2700), 2700))
	switch {
	case d.class == negativeInfinity:
		return Decimal{}, nil
	case d.class != finite:
		return d, nil
	case x >= 6000:
		return NaN, errOverflow()
	case exponent < -maxResultScale-1:
		return Decimal{scale: maxResultScale}, nil
	}
	return approximate(exponent, resultScale(exponent, d, d), func(bits uint) *big.Float { return exp(d.bigFloat(bits)) })
}

// Ln returns the natural logarithm.
func (d Decimal) Ln() (Decimal, error) {
	if err := d.checkLogarithm(); err != nil || d.class != finite {
		return d, err
	}
	exponent := d.lnExponent()
	return approximate(max(exponent, 0), resultScale(exponent, d, d), d.ln)
}

// Log returns the logarithm of x to the base d.
func (d Decimal) Log(x Decimal) (Decimal, error) {
	if d.IsNaN() || x.IsNaN() {
		return NaN, nil
	}
	for _, operand := range []Decimal{d, x} {
		if err := operand.checkLogarithm(); err != nil {
			return NaN, err
		}
	}
	if d.class != finite || x.class != finite {
		return x.divide(d, 0, Down)
	}
	if d.Cmp(one) == 0 {
		return NaN, errDivision()
	}
	exponent := x.lnExponent() - d.lnExponent()
	lost := max(0, -d.lnExponent()) // to cancellation, when the base is near 1
	return approximate(max(exponent, 0)+lost, resultScale(exponent, d, x), func(bits uint) *big.Float {
		return new(big.Float).Quo(x.ln(bits), d.ln(bits))
	})
}

func (d Decimal) checkLogarithm() error {
	switch {
	case d.Sign() < 0:
		return sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of a negative number")
	case d.IsZero():
		return sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of zero")
	}
	return nil
}

// lnExponent estimates the power of ten that ln(d) is near.
func (d Decimal) lnExponent() int {
	switch offset := d.Sub(one); {
	case offset.IsZero():
		return 0
	case offset.Abs().Cmp(New(1, 1)) <= 0:
		return offset.IntegerDigits() - 1
	}
	return int(math.Log10(math.Abs(d.log10() / math.Log10E)))
}

// log10 estimates the logarithm of |d|, which may be beyond the range of floats.
func (d Decimal) log10() float64 {
	digits := d.IntegerDigits()
	return math.Log10(math.Abs(fromBig(d.big(), d.scale+digits-1).Float(64))) + float64(digits-1)
}

// Pow returns d to the power of e.
func (d Decimal) Pow(e Decimal) (Decimal, error) {
	switch {
	case d.IsZero() && e.Sign() < 0:
		return NaN, sqlerr.New(sqlerr.InvalidArgumentForPowerFunction, "zero raised to a negative power is undefined")
	case d.Sign() < 0 && !e.IsInteger():
		return NaN, sqlerr.New(sqlerr.InvalidArgumentForPowerFunction, "a negative number raised to a non-integer power yields a complex result")
	case d.class != finite || e.class != finite:
		return FromFloat(math.Pow(d.Float(64), e.Float(64))+0, 1), nil
	}
	n, fits := e.Int64()
	small := fits && e.IsInteger() && n == int64(int32(n))
	switch {
	case e.IsZero() || d.Cmp(one) == 0:
		return one.widen(resultScale(0, d, e)), nil
	case d.IsZero() && small:
		return Decimal{scale: resultScale(0, d, e)}, nil
	case d.IsZero():
		return Decimal{scale: minDigits}, nil
	}
	size := e.Float(64) * d.log10()
	if offset := d.Abs().Sub(one); offset.IsZero() || offset.IntegerDigits() < -8 { // a float cannot tell such a base from 1
		size = offset.Mul(e).Float(64) * math.Log10E
	}
	switch {
	case size > maxIntegerDigits || !small && size*math.Ln10 > 6000:
		return NaN, errOverflow()
	case size+1 < -maxResultScale:
		return Decimal{scale: maxResultScale}, nil
	}
	scale := resultScale(int(size), d, e)
	if small && int(magnitude(n))*d.big().BitLen() < 8*maxIntegerDigits {
		power := fromBig(new(big.Int).Exp(d.big(), big.NewInt(int64(magnitude(n))), nil), d.scale*int(magnitude(n)))
		if n < 0 {
			return one.quo(power, scale, HalfUp), nil
		}
		return power.Round(scale, HalfUp), nil
	}
	result, err := approximate(max(int(size), 0)+max(e.IntegerDigits(), 0), scale, func(bits uint) *big.Float {
		return exp(new(big.Float).Mul(d.Abs().ln(bits), e.bigFloat(bits)))
	})
	if half, _ := e.Mod(New(2, 0)); d.Sign() < 0 && !half.IsZero() {
		result = result.Neg()
	}
	return result, err
}

// approximate runs f with enough bits for a result near 10^exponent to be right at the given scale.
func approximate(exponent, scale int, f func(bits uint) *big.Float) (Decimal, error) {
	const spareBits = 160 // exp and ln each lose about 50, and exponent is an estimate
	digits := max(exponent+scale, 0)
	if digits > maxPowerDigits {
		return NaN, errOverflow()
	}
	bits := uint(digits*10/3 + spareBits)
	result := f(bits)
	coefficient, _ := result.Mul(result, powerOfTen(scale+1).bigFloat(bits)).Int(nil)
	return fromBig(coefficient, scale+1).Round(scale, HalfUp), nil
}

func (d Decimal) bigFloat(bits uint) *big.Float {
	return new(big.Float).SetPrec(bits).Quo(new(big.Float).SetInt(d.big()), new(big.Float).SetInt(bigPow10(d.scale)))
}

// negligible reports whether adding a term would leave a sum as it is.
func negligible(term, sum *big.Float) bool {
	return term.Sign() == 0 || term.MantExp(nil) < sum.MantExp(nil)-int(sum.Prec())
}

// exp halves x until Taylor's series is short, and squares the sum as often.
func exp(x *big.Float) *big.Float {
	halvings := max(x.MantExp(nil)+32, 0)
	x.SetMantExp(x, -halvings)
	sum := big.NewFloat(1).SetPrec(x.Prec())
	for n, term := 2.0, new(big.Float).Set(x); !negligible(term, sum); n++ {
		sum.Add(sum, term)
		term.Quo(term.Mul(term, x), big.NewFloat(n))
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}

// ln takes square roots until x is near 1, where the series of ln x = 2 atanh((x-1) / (x+1)) is short.
func (d Decimal) ln(bits uint) *big.Float {
	x, z, unit := d.bigFloat(bits), new(big.Float), big.NewFloat(1)
	roots := 0
	for ; z.Sub(x, unit).Sign() != 0 && z.MantExp(nil) > -16; roots++ {
		x.Sqrt(x)
	}
	z.Quo(z, x.Add(x, unit))
	sum, square, term := new(big.Float).Set(z), new(big.Float).Mul(z, z), new(big.Float)
	for n := 3.0; !negligible(term.Quo(z.Mul(z, square), big.NewFloat(n)), sum); n += 2 {
		sum.Add(sum, term)
	}
	return sum.SetMantExp(sum, roots+1)
}
