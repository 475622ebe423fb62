// Package precise has elementary functions whose results are all but always the nearest float64.
//
// Those of package math are often one unit off in the last place, and Pow several. SQL prints every digit, so
// power(1.1, 10) would differ from what PostgreSQL, through the C library, prints. Each function here works in
// pairs of floats, to about 65 bits, and leaves extreme arguments and special cases to package math.
package precise

import "math"

// pair is the unevaluated sum of a float and a much smaller one.
type pair struct{ hi, lo float64 }

// sum adds two floats exactly.
func sum(a, b float64) pair {
	s := a + b
	fromB := s - a
	return pair{s, (a - (s - fromB)) + (b - fromB)}
}

func (a pair) plus(b pair) pair {
	s := sum(a.hi, b.hi)
	return sum(s.hi, s.lo+a.lo+b.lo)
}

func (a pair) times(b pair) pair {
	p := float64(a.hi * b.hi) // the conversion forbids fusing
	return pair{p, math.FMA(a.hi, b.hi, -p) + a.hi*b.lo + a.lo*b.hi}
}

func (a pair) scaled(x float64) pair { return a.times(pair{x, 0}) }

func (a pair) over(b pair) pair {
	q := a.hi / b.hi
	return sum(q, a.plus(b.scaled(-q)).hi/b.hi)
}

func (a pair) neg() pair { return pair{-a.hi, -a.lo} }

// Go's constants are exact, so the second float of each is what the first leaves out.
var (
	ln2    = pair{0x1.62e42fefa39efp-1, math.Ln2 - 0x1.62e42fefa39efp-1}
	ln10   = pair{0x1.26bb1bbb55516p+1, math.Ln10 - 0x1.26bb1bbb55516p+1}
	halfPi = pair{0x1.921fb54442d18p+0, math.Pi/2 - 0x1.921fb54442d18p+0}
)

// The tables hold each function at the multiples of 1/steps from -1 to 1. Short polynomials cover the gaps.
const steps = 256

var table [2*steps + 1]struct{ exp, sin, cos pair }

func init() {
	for i := range table {
		var quarters [4]pair // the terms of Taylor's series, summed by their degree modulo 4
		term := pair{1, 0}
		for degree := range 26 {
			quarters[degree%4] = quarters[degree%4].plus(term)
			term = term.scaled(float64(i-steps) / steps).over(pair{float64(degree + 1), 0})
		}
		table[i].exp = quarters[0].plus(quarters[1]).plus(quarters[2]).plus(quarters[3])
		table[i].sin, table[i].cos = quarters[1].plus(quarters[3].neg()), quarters[0].plus(quarters[2].neg())
	}
}

// reduce splits x into whole periods, an entry of the table, and a rest of at most half a step.
func reduce(x, period pair) (periods, entry int, rest pair) {
	n := math.RoundToEven(x.hi / period.hi)
	rest = x.plus(pair{period.hi, 0}.scaled(-n)).plus(pair{-n * period.lo, 0})
	step := math.RoundToEven(rest.hi * steps)
	return int(n), int(step) + steps, sum(rest.hi-step/steps, rest.lo)
}

// exp returns e^x as a pair near 1, and a power of two.
func exp(x pair) (pair, int) {
	exponent, entry, rest := reduce(x, ln2)
	r, e := rest.hi, table[entry].exp
	rest.lo += r * r * (1./2 + r*(1./6+r*(1./24+r*(1./120+r/720))))
	return e.plus(e.times(sum(r, rest.lo))), exponent
}

// log improves on math.Log by one step of Newton's method.
func log(x float64) pair {
	fraction, exponent := math.Frexp(x)
	if fraction < math.Sqrt2/2 {
		fraction, exponent = 2*fraction, exponent-1
	}
	guess := math.Log(fraction)
	inverse, shift := exp(pair{-guess, 0})
	residual := inverse.scaled(math.Ldexp(fraction, shift)).plus(pair{-1, 0})
	return ln2.scaled(float64(exponent)).plus(sum(guess, residual.hi))
}

func isPositive(x float64) bool { return x > 0 && x <= math.MaxFloat64 }

// Exp returns e^x.
func Exp(x float64) float64 {
	if !(math.Abs(x) < 750) {
		return math.Exp(x)
	}
	y, exponent := exp(pair{x, 0})
	return math.Ldexp(y.hi, exponent)
}

// Log returns the natural logarithm of x.
func Log(x float64) float64 {
	if !isPositive(x) {
		return math.Log(x)
	}
	return log(x).hi
}

// Log10 returns the decimal logarithm of x.
func Log10(x float64) float64 {
	if !isPositive(x) {
		return math.Log(x)
	}
	return log(x).over(ln10).hi
}

// Pow returns x^y.
func Pow(x, y float64) float64 {
	rough := math.Pow(x, y)
	if !isPositive(math.Abs(x)) || !isPositive(math.Abs(rough)) || math.IsInf(y, 0) || y == 2 {
		return rough
	}
	product := log(math.Abs(x)).scaled(y)
	power, exponent := exp(sum(product.hi, product.lo))
	return math.Copysign(math.Ldexp(power.hi, exponent), rough)
}

// reducible reports whether x is an angle that halfPi has enough digits for.
func reducible(x float64) bool { return x != 0 && math.Abs(x) < 1e9 }

func sinCos(x float64) (sin, cos pair) {
	quadrant, entry, rest := reduce(pair{x, 0}, halfPi)
	r, square, at := rest.hi, rest.hi*rest.hi, table[entry]
	sinRest := sum(r, rest.lo-r*square*(1./6-square/120))
	cosRest := sum(1, -square*(1./2-square*(1./24-square/720)))
	sin = at.sin.times(cosRest).plus(at.cos.times(sinRest))
	cos = at.cos.times(cosRest).plus(at.sin.times(sinRest).neg())
	for range quadrant & 3 {
		sin, cos = cos, sin.neg()
	}
	return sin, cos
}

// Sin returns the sine of x.
func Sin(x float64) float64 {
	if !reducible(x) {
		return math.Sin(x)
	}
	sin, _ := sinCos(x)
	return sin.hi
}

// Cos returns the cosine of x.
func Cos(x float64) float64 {
	if !reducible(x) {
		return math.Cos(x)
	}
	_, cos := sinCos(x)
	return cos.hi
}

// Tan returns the tangent of x.
func Tan(x float64) float64 {
	if !reducible(x) {
		return math.Tan(x)
	}
	sin, cos := sinCos(x)
	return sin.over(cos).hi
}

// angle improves on math.Atan2 by turning the point back by that much, and adding the angle that is left.
func angle(y, x pair) float64 {
	guess := math.Atan2(y.hi, x.hi)
	if size := math.Abs(x.hi) + math.Abs(y.hi); !reducible(guess) || size < 1e-200 || size > 1e200 {
		return guess
	}
	sin, cos := sinCos(guess)
	return guess + y.times(cos).plus(x.times(sin).neg()).hi/(x.hi*cos.hi+y.hi*sin.hi)
}

// Atan2 returns the angle of the point (x, y).
func Atan2(y, x float64) float64 { return angle(pair{y, 0}, pair{x, 0}) }

// leg returns the square root of 1 - x².
func leg(x float64) pair {
	square := sum(1, -x).times(sum(1, x))
	root := math.Sqrt(square.hi)
	if root == 0 {
		return pair{}
	}
	return square.over(pair{root, 0}).plus(pair{root, 0}).scaled(0.5)
}

// Asin returns the arcsine of x.
func Asin(x float64) float64 { return angle(pair{x, 0}, leg(x)) }

// Acos returns the arccosine of x.
func Acos(x float64) float64 { return angle(leg(x), pair{x, 0}) }
