package builtin

import (
	"math"
	"math/bits"
	"strconv"

	"vorodb/internal/types"
)

func errIntRange(t types.Type) error { return errRange("%s out of range", t) }

// fitInt makes a value of the integer type t.
func fitInt(t types.Type, i int64) (value, error) {
	if t.Is(types.Int4) && i != int64(int32(i)) || t.Is(types.Int2) && i != int64(int16(i)) {
		return null, errIntRange(t)
	}
	return types.Int(i), nil
}

// intType is an integer type, with the bits that it leaves unused in an int64.
type intType struct {
	types.Type
	unused uint
}

func (t intType) wrap(i int64) int64 { return i << (t.unused & 63) >> (t.unused & 63) }

func (t intType) add(a, b value) (value, error) {
	if sum := a.Int() + b.Int(); (sum > a.Int()) == (b.Int() > 0) && t.wrap(sum) == sum {
		return types.Int(sum), nil
	}
	return null, errIntRange(t.Type)
}

func (t intType) subtract(a, b value) (value, error) {
	if difference := a.Int() - b.Int(); (difference < a.Int()) == (b.Int() > 0) && t.wrap(difference) == difference {
		return types.Int(difference), nil
	}
	return null, errIntRange(t.Type)
}

func (t intType) multiply(a, b value) (value, error) {
	x, y := a.Int(), b.Int()
	high, _ := bits.Mul64(uint64(x), uint64(y))
	if product := x * y; int64(high)-(x>>63&y)-(y>>63&x) == product>>63 && t.wrap(product) == product {
		return types.Int(product), nil
	}
	return null, errIntRange(t.Type)
}

func (t intType) divide(a, b value) (value, error) {
	switch b.Int() {
	case 0:
		return null, errDivision()
	case -1:
		return t.negate(a)
	}
	return types.Int(a.Int() / b.Int()), nil
}

func (t intType) negate(a value) (value, error) { return t.subtract(types.Int(0), a) }

func (t intType) abs(a value) (value, error) {
	if a.Int() < 0 {
		return t.negate(a)
	}
	return a, nil
}

func (t intType) gcd(a, b value) (value, error) {
	x, y := a.Int(), b.Int()
	for y != 0 {
		x, y = y, x%y
	}
	return t.abs(types.Int(x))
}

func (t intType) lcm(a, b value) (value, error) {
	if a.Int() == 0 || b.Int() == 0 {
		return types.Int(0), nil
	}
	divisor, err := t.gcd(a, b)
	if err != nil {
		return null, err
	}
	product, err := t.multiply(types.Int(a.Int()/divisor.Int()), b)
	if err != nil {
		return null, err
	}
	return t.abs(product)
}

func modulo(a, b value) (value, error) {
	if b.Int() == 0 {
		return null, errDivision()
	}
	return types.Int(a.Int() % b.Int()), nil
}

func bitAnd(a, b value) (value, error) { return types.Int(a.Int() & b.Int()), nil }
func bitOr(a, b value) (value, error)  { return types.Int(a.Int() | b.Int()), nil }
func bitXor(a, b value) (value, error) { return types.Int(a.Int() ^ b.Int()), nil }

var intTypes = [...]intType{{types.Int2, 48}, {types.Int4, 32}, {types.Int8, 0}}

func defineIntegers(r *Registry) {
	for i, t := range intTypes {
		for j, other := range intTypes {
			wider := intTypes[max(i, j)]
			r.binary("+", t.Type, other.Type, wider.Type, wider.add)
			r.binary("-", t.Type, other.Type, wider.Type, wider.subtract)
			r.binary("*", t.Type, other.Type, wider.Type, wider.multiply)
			r.binary("/", t.Type, other.Type, wider.Type, wider.divide)
		}
		same := bigint.as(t.Type)
		r.binary("% mod", t.Type, t.Type, t.Type, modulo)
		r.binary("&", t.Type, t.Type, t.Type, bitAnd)
		r.binary("|", t.Type, t.Type, t.Type, bitOr)
		r.binary("#", t.Type, t.Type, t.Type, bitXor)
		r.unary("+", t.Type, t.Type, identity)
		r.unary("-", t.Type, t.Type, t.negate)
		r.unary("@ abs", t.Type, t.Type, t.abs)
		pure1(r, "~", same, same, func(a int64) int64 { return ^a })

		mask := max(31, 63-int(t.unused)) // a count wraps around as the processor's does
		pure2(r, "<<", same, integer, same, func(a int64, n int) int64 { return t.wrap(a << (n & mask)) })
		pure2(r, ">>", same, integer, same, func(a int64, n int) int64 { return a >> (n & mask) })
		if t.Is(types.Int2) {
			continue
		}
		r.binary("gcd", t.Type, t.Type, t.Type, t.gcd)
		r.binary("lcm", t.Type, t.Type, t.Type, t.lcm)
		for name, base := range map[string]int{"to_bin": 2, "to_oct": 8, "to_hex": 16} {
			pure1(r, name, same, text, func(a int64) string { return strconv.FormatUint(uint64(a)&(math.MaxUint64>>t.unused), base) })
		}
	}
}
