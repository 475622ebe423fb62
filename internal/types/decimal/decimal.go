// Package decimal is the arithmetic of SQL's numeric: exact, with the result scales that PostgreSQL chooses.
//
// A coefficient that fits 64 bits is always held inline, so ordinary sums and products do not allocate.
package decimal

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"strconv"

	"vorodb/internal/sqlerr"
)

// Decimal is coefficient × 10^-scale, an infinity or NaN. It never changes. The zero Decimal is 0.
type Decimal struct {
	small int64    // the coefficient, never math.MinInt64; the sign of an infinity
	large *big.Int // the coefficient, only if small cannot hold it
	scale int      // digits shown after the point, never negative
	class class
}

// class is ordered as the values are.
type class int8

const (
	negativeInfinity class = iota - 1
	finite
	positiveInfinity
	notANumber
)

// PostgreSQL's limits.
const (
	maxIntegerDigits = 131072
	maxScale         = 16383
	maxResultScale   = 1000 // of an inexact result
	minDigits        = 16   // an inexact result is at least as precise as a float8
)

// NaN equals itself and is greater than every other Decimal.
var NaN = Decimal{class: notANumber}

// Inf returns the infinity with this sign, or NaN for zero.
func Inf(sign int) Decimal {
	if sign == 0 {
		return NaN
	}
	return Decimal{small: int64(sign), class: class(sign)}
}

// New returns coefficient × 10^-scale.
func New(coefficient int64, scale int) Decimal {
	if coefficient == math.MinInt64 || scale < 0 {
		return fromBig(big.NewInt(coefficient), scale)
	}
	return Decimal{small: coefficient, scale: scale}
}

func fromBig(coefficient *big.Int, scale int) Decimal {
	if scale < 0 {
		coefficient, scale = new(big.Int).Mul(coefficient, bigPow10(-scale)), 0
	}
	if coefficient.BitLen() < 64 {
		return Decimal{small: coefficient.Int64(), scale: scale}
	}
	return Decimal{large: coefficient, scale: scale}
}

func (d Decimal) big() *big.Int {
	if d.large != nil {
		return d.large
	}
	return big.NewInt(d.small)
}

var pow10 = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

func bigPow10(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func magnitude(i int64) uint64 { return uint64(max(i, -i)) }

func errOverflow() error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "value overflows numeric format")
}

func errDivision() error { return sqlerr.New(sqlerr.DivisionByZero, "division by zero") }

// Check refuses a result with too many digits to be stored.
func (d Decimal) Check() error {
	if d.large != nil && d.large.BitLen() > 3*maxIntegerDigits && d.IntegerDigits() > maxIntegerDigits {
		return errOverflow()
	}
	return nil
}

// IsFinite reports whether d is neither infinite nor NaN.
func (d Decimal) IsFinite() bool { return d.class == finite }

// IsNaN reports whether d is NaN.
func (d Decimal) IsNaN() bool { return d.class == notANumber }

// IsZero reports whether d is zero, at any scale.
func (d Decimal) IsZero() bool { return d.class == finite && d.Sign() == 0 }

// IsInteger reports whether d has no fraction.
func (d Decimal) IsInteger() bool { return d.Cmp(d.Round(0, Down)) == 0 }

// Scale returns the number of digits shown after the point.
func (d Decimal) Scale() int { return d.scale }

// Sign returns -1, 0 or 1. That of NaN is 0.
func (d Decimal) Sign() int {
	if d.large != nil {
		return d.large.Sign()
	}
	return cmp.Compare(d.small, 0)
}

// appendDigits appends the coefficient without its sign.
func (d Decimal) appendDigits(dst []byte) []byte {
	if d.large != nil {
		return append(dst, new(big.Int).Abs(d.large).String()...)
	}
	return strconv.AppendUint(dst, magnitude(d.small), 10)
}

// IntegerDigits returns the n for which 10^(n-1) <= |d| < 10^n, where d is not zero.
func (d Decimal) IntegerDigits() int {
	var buf [20]byte
	return len(d.appendDigits(buf[:0])) - d.scale
}

// Cmp orders d and e.
func (d Decimal) Cmp(e Decimal) int {
	if d.class != finite || e.class != finite {
		return cmp.Compare(d.class, e.class)
	}
	if max(d.scale-e.scale, e.scale-d.scale) >= len(pow10) { // aligning the points is slow, and seldom needed
		if d.Sign() != e.Sign() || d.Sign() == 0 {
			return cmp.Compare(d.Sign(), e.Sign())
		}
		if gap := d.roughLog2() - e.roughLog2(); math.Abs(gap) > 2 {
			return d.Sign() * cmp.Compare(gap, 0)
		}
	}
	return d.Sub(e).Sign()
}

// roughLog2 exceeds the logarithm of |d| by at most 1.
func (d Decimal) roughLog2() float64 {
	return float64(d.big().BitLen()) - float64(d.scale)*math.Ln10/math.Ln2
}

// Neg returns -d.
func (d Decimal) Neg() Decimal {
	switch {
	case d.class != finite:
		return Inf(-d.Sign())
	case d.large != nil:
		d.large = new(big.Int).Neg(d.large)
	}
	d.small = -d.small
	return d
}

// Abs returns |d|.
func (d Decimal) Abs() Decimal {
	if d.Sign() < 0 {
		return d.Neg()
	}
	return d
}

// Add returns d + e, at the larger scale.
func (d Decimal) Add(e Decimal) Decimal {
	switch {
	case d.class != finite && e.class != finite && d.class != e.class:
		return NaN
	case d.class != finite:
		return d
	case e.class != finite:
		return e
	case d.scale < e.scale:
		d = d.widen(e.scale)
	case e.scale < d.scale:
		e = e.widen(d.scale)
	}
	if sum := d.small + e.small; d.large == nil && e.large == nil && (sum > d.small) == (e.small > 0) {
		return New(sum, d.scale)
	}
	return fromBig(new(big.Int).Add(d.big(), e.big()), d.scale)
}

// Sub returns d - e.
func (d Decimal) Sub(e Decimal) Decimal { return d.Add(e.Neg()) }

// Mul returns d × e, at the sum of their scales.
func (d Decimal) Mul(e Decimal) Decimal {
	if d.class != finite || e.class != finite {
		return Inf(d.Sign() * e.Sign())
	}
	product := d.times(e, d.scale+e.scale)
	if product.scale > maxScale {
		return product.Round(maxScale, HalfUp)
	}
	return product
}

// times gives the product of the coefficients a scale.
func (d Decimal) times(e Decimal, scale int) Decimal {
	high, low := bits.Mul64(magnitude(d.small), magnitude(e.small))
	if d.large == nil && e.large == nil && high == 0 && low <= math.MaxInt64 {
		return New(d.small*e.small, scale)
	}
	return fromBig(new(big.Int).Mul(d.big(), e.big()), scale)
}

// widen appends zeros to reach a scale that is no smaller.
func (d Decimal) widen(scale int) Decimal { return d.times(powerOfTen(scale-d.scale), scale) }

func powerOfTen(n int) Decimal {
	if n < len(pow10) {
		return Decimal{small: pow10[n]}
	}
	return Decimal{large: bigPow10(n)}
}

// Rounding says where the dropped digits send a number.
type Rounding uint8

// The roundings.
const (
	HalfUp Rounding = iota // to the nearest, and halves away from zero
	Down                   // toward zero
	Floor
	Ceiling
)

// away reports whether a truncated quotient of this sign moves away from zero.
func (r Rounding) away(sign int, inexact, atLeastHalf bool) bool {
	return r == HalfUp && atLeastHalf || inexact && (r == Floor && sign < 0 || r == Ceiling && sign > 0)
}

// Round returns d with scale digits after the point. A negative scale rounds to tens, hundreds and so on.
func (d Decimal) Round(scale int, rounding Rounding) Decimal {
	if d.class != finite {
		return d
	}
	return d.quo(Decimal{small: 1}, min(max(scale, -maxIntegerDigits-1), maxScale), rounding)
}

// quo divides finite numbers to a given scale. e is not zero.
func (d Decimal) quo(e Decimal, scale int, rounding Rounding) Decimal {
	if shift := scale + e.scale - d.scale; shift > 0 {
		d = d.times(powerOfTen(shift), 0)
	} else {
		e = e.times(powerOfTen(-shift), 0)
	}
	sign := d.Sign() * e.Sign()
	if d.large == nil && e.large == nil {
		q, r := d.small/e.small, magnitude(d.small%e.small)
		if rounding.away(sign, r != 0, 2*r >= magnitude(e.small)) {
			q += int64(sign)
		}
		return New(q, scale)
	}
	q, r := new(big.Int).QuoRem(d.big(), e.big(), new(big.Int))
	if rounding.away(sign, r.Sign() != 0, r.Lsh(r, 1).CmpAbs(e.big()) >= 0) {
		q.Add(q, big.NewInt(int64(sign)))
	}
	return fromBig(q, scale)
}

// Div returns d / e, to at least 16 significant digits.
func (d Decimal) Div(e Decimal) (Decimal, error) { return d.divide(e, divScale(d, e), HalfUp) }

// DivTrunc returns the whole part of d / e.
func (d Decimal) DivTrunc(e Decimal) (Decimal, error) { return d.divide(e, 0, Down) }

func (d Decimal) divide(e Decimal, scale int, rounding Rounding) (Decimal, error) {
	switch {
	case d.IsNaN() || e.IsNaN() || d.class != finite && e.class != finite:
		return NaN, nil
	case e.IsZero():
		return NaN, errDivision()
	case d.class != finite:
		return Inf(d.Sign() * e.Sign()), nil
	case e.class != finite:
		return Decimal{}, nil
	}
	return d.quo(e, scale, rounding), nil
}

// divScale returns the scale of d / e. PostgreSQL estimates the quotient from the leading base-10000 digits.
func divScale(d, e Decimal) int {
	dWeight, dLead := d.leadingGroup()
	eWeight, eLead := e.leadingGroup()
	weight := dWeight - eWeight
	if dLead <= eLead {
		weight--
	}
	return resultScale(4*weight, d, e)
}

// resultScale is the scale of an inexact result near 10^exponent, computed from d and e.
func resultScale(exponent int, d, e Decimal) int {
	return min(max(minDigits-exponent, d.scale, e.scale), maxResultScale)
}

// leadingGroup returns d's first digit in base 10000, and the power of 10000 that it counts.
func (d Decimal) leadingGroup() (weight, lead int) {
	if d.class != finite || d.IsZero() {
		return 0, 0
	}
	var buf [24]byte
	digits := d.appendDigits(buf[:0])
	exponent := len(digits) - d.scale - 1
	for _, digit := range append(digits, "000"...)[:exponent&3+1] {
		lead = 10*lead + int(digit-'0')
	}
	return exponent >> 2, lead
}

// Mod returns the remainder of d / e, which has d's sign.
func (d Decimal) Mod(e Decimal) (Decimal, error) {
	q, err := d.DivTrunc(e)
	if q.class != finite {
		return NaN, err
	}
	if e.class != finite {
		return d, nil
	}
	return d.Sub(q.Mul(e)), nil
}

// Trim drops the zeros that end the fraction.
func (d Decimal) Trim() Decimal {
	if d.IsZero() {
		return Decimal{}
	}
	digits, zeros := d.appendDigits(nil), 0
	for zeros < d.scale && digits[len(digits)-1-zeros] == '0' {
		zeros++
	}
	return d.Round(d.scale-zeros, Down)
}

// Int64 rounds d to an integer, and reports whether that fits.
func (d Decimal) Int64() (int64, bool) {
	if d = d.Round(0, HalfUp); d.large != nil {
		return d.large.Int64(), d.large.IsInt64()
	}
	return d.small, d.class == finite
}

// Float returns the nearest float of 32 or 64 bits, which is infinite or zero if d is out of their range.
func (d Decimal) Float(size int) float64 {
	if size == 64 && d.class == finite && d.large == nil && magnitude(d.small) < 1<<53 && d.scale < len(pow10) {
		return float64(d.small) / float64(pow10[d.scale]) // both are exact, so the quotient is rounded once
	}
	f, _ := strconv.ParseFloat(d.String(), size)
	return f
}

// FromFloat rounds f to a number of significant digits.
func FromFloat(f float64, digits int) Decimal {
	d, _, _ := Parse(strconv.FormatFloat(f, 'g', digits, 64))
	return d
}
