package types

import (
	"strconv"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types/decimal"
)

// Decimal reads v as a numeric.
func (v Value) Decimal() decimal.Decimal { return decimal.Decode(v.Text()) }

// FromDecimal holds d as a numeric, unless it has too many digits.
func FromDecimal(d decimal.Decimal) (Value, error) {
	if err := d.Check(); err != nil {
		return Null, err
	}
	return Bytes(d.Encode(make([]byte, 0, 10))), nil
}

var numericCodec = codec{
	parse: func(t Type, _ Env, s string) (Value, error) {
		d, ok, err := decimal.Parse(trimSpace(s))
		if !ok {
			return Null, errSyntax(t, s)
		}
		if err != nil {
			return Null, err
		}
		return FromDecimal(d)
	},
	format: func(_ Type, _ Env, dst []byte, v Value) ([]byte, error) { return v.Decimal().AppendText(dst), nil },
	receive: func(_ Type, _ Env, b []byte) (Value, error) {
		d, err := decimal.ParseWire(b)
		if err != nil {
			return Null, err
		}
		return FromDecimal(d)
	},
	send: func(_ Type, _ Env, dst []byte, v Value) ([]byte, error) { return v.Decimal().AppendWire(dst), nil },
	order: func(Type) order {
		return order{
			func(a, b Value) int { return a.Decimal().Cmp(b.Decimal()) },
			func(dst []byte, v Value) []byte { return v.Decimal().AppendKey(dst) },
		}
	},
	fit: fitNumeric,
}

func fitNumeric(t Type, _ Env, v Value, _ bool) (Value, error) {
	precision, scale := t.precisionScale()
	d := v.Decimal().Round(scale, decimal.HalfUp)
	if d.IsNaN() || d.IsZero() || d.IsFinite() && d.IntegerDigits() <= precision-scale {
		return FromDecimal(d)
	}
	problem := "must round to an absolute value less than 10^" + strconv.Itoa(precision-scale)
	if !d.IsFinite() {
		problem = "cannot hold an infinite value"
	} else if precision == scale {
		problem = "must round to an absolute value less than 1"
	}
	return Null, sqlerr.New(sqlerr.NumericValueOutOfRange, "numeric field overflow").
		WithDetail("A field with precision %d, scale %d %s.", precision, scale, problem)
}
