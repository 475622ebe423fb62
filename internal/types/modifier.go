package types

import (
	"fmt"
	"slices"
	"strings"

	"vorodb/internal/sqlerr"
)

const (
	lengthBias      = 4 // PostgreSQL adds the size of its header to the modifiers of strings and numerics
	maxStringLength = 10 << 20
	maxPrecision    = 1000 // of a numeric
	maxTimeDigits   = 6
)

// WithModifiers returns t with the modifiers that follow its name in SQL, such as the 10 and 2 of numeric(10,2).
func (t Type) WithModifiers(mods []int32) (Type, error) {
	invalid := func(format string, args ...any) (Type, error) {
		return t, sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
	}
	if len(mods) == 0 {
		return t.Base(), nil
	}
	if t.Info().Input == "array_in" {
		elem, err := t.Elem().WithModifiers(mods)
		return elem.Array(), err
	}
	n, limit, noun, name := mods[0], int32(maxStringLength), "length", t.Name()
	switch t.Base() {
	case Numeric:
		mods = append(slices.Clip(mods), 0)
		switch {
		case len(mods) > 3:
			return invalid("invalid NUMERIC type modifier")
		case n < 1 || n > maxPrecision:
			return invalid("NUMERIC precision %d must be between 1 and %d", n, maxPrecision)
		case max(mods[1], -mods[1]) > maxPrecision:
			return invalid("NUMERIC scale %d must be between %d and %d", mods[1], -maxPrecision, maxPrecision)
		}
		return Type{t.OID, (n<<16 | mods[1]&0x7ff) + lengthBias}, nil
	case Interval:
		return intervalWithModifiers(mods)
	case Time, Timestamp, TimestampTZ:
		if n < 0 || len(mods) > 1 {
			return invalid("invalid type modifier")
		}
		return Type{t.OID, min(n, maxTimeDigits)}, nil
	case Bpchar:
		name = "char"
	case Varchar, Bit, VarBit:
	case Vector, HalfVec:
		limit, noun = MaxDimensions, "dimensions"
	case SparseVec:
		limit, noun = 1e9, "dimensions"
	default:
		return t, sqlerr.New(sqlerr.SyntaxError, `type modifier is not allowed for type "%s"`, name)
	}
	switch {
	case len(mods) > 1:
		return invalid("invalid type modifier")
	case n < 1:
		return invalid("%s for type %s must be at least 1", noun, name)
	case n > limit:
		return invalid("%s for type %s cannot exceed %d", noun, name, limit)
	case t.Category() == CategoryString:
		n += lengthBias
	}
	return Type{t.OID, n}, nil
}

// Length returns the n of a varchar(n) or a char(n) that has one.
func (t Type) Length() int { return int(t.Mod - lengthBias) }

// precisionScale returns the modifiers of a numeric that has them.
func (t Type) precisionScale() (precision, scale int) {
	mod := t.Mod - lengthBias
	return int(mod >> 16), int(mod << 21 >> 21)
}

// String prints t as format_type does, such as "character varying(10)[]". Messages want t.Base().
func (t Type) String() string {
	name := t.Info().SQLName
	switch {
	case t.Mod < 0:
		return name
	case t.IsArray():
		return t.Elem().String() + "[]"
	case t.Is(Numeric):
		precision, scale := t.precisionScale()
		return fmt.Sprintf("%s(%d,%d)", name, precision, scale)
	case t.Is(Interval):
		return name + intervalModifierText(t.Mod)
	case t.Category() == CategoryDateTime:
		return strings.Replace(name, " ", fmt.Sprintf("(%d) ", t.Mod), 1)
	case t.Category() == CategoryString:
		return fmt.Sprintf("%s(%d)", name, t.Length())
	}
	return fmt.Sprintf("%s(%d)", name, t.Mod)
}
