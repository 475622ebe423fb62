package builtin

import (
	"math"
	"strconv"
	"strings"
	"time"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/internal/types/decimal"
	"vorodb/internal/types/jsonb"
)

// Context says how freely a value may be converted. Each allows what those before it do.
type Context uint8

// The contexts.
const (
	Implicit   Context = iota // in an expression
	Assignment                // into a column
	Explicit                  // by CAST or ::
)

// converter turns a value of one type into one of another, whose modifier it ignores.
type converter func(env Env, from, to types.Type, v value) (value, error)

// cast is a conversion. It has no converter if both types hold the value alike.
type cast struct {
	context Context
	convert converter
}

// Cast finds the conversion between two types, fitting to the modifier of to included.
// Bind it with Call{Args: {from}, Result: to}. The function is nil if the value stays as it is, as from integer to bigint.
// types.Unknown converts to every type.
func Cast(from, to types.Type, context Context) (f *Function, ok bool) {
	c, ok := findCast(from, to)
	if !ok || c.context > context {
		return nil, false
	}
	if c.convert == nil && (to.Mod < 0 || from == to) {
		return nil, true
	}
	cuts := context == Explicit && to.Mod >= 0 && innermost(to).Category() == types.CategoryString
	return castFunctions[types.Bool(needsSession(innermost(from), innermost(to))).Int()][types.Bool(cuts).Int()], true
}

// Convert casts one value, which may be NULL. The error is 42846 if there is no such cast.
func Convert(env Env, v types.Value, from, to types.Type, context Context) (types.Value, error) {
	c, ok := findCast(from, to)
	if !ok || c.context > context {
		return null, sqlerr.New(sqlerr.CannotCoerce, "cannot cast type %s to %s", from.Base(), to.Base())
	}
	if v.IsNull() || from == to {
		return v, nil
	}
	return c.apply(env, from, to, v, context == Explicit)
}

// apply converts v, and fits it to the modifier of to. With cuts, a string that is too long is cut short.
func (c cast) apply(env Env, from, to types.Type, v value, cuts bool) (_ value, err error) {
	if c.convert != nil {
		if v, err = c.convert(env, from, to, v); err != nil {
			return null, err
		}
	}
	return to.Fit(env, v, cuts)
}

func coercible(from, to types.Type) bool {
	c, ok := findCast(from, to)
	return ok && c.context == Implicit
}

func innermost(t types.Type) types.Type {
	if t.IsArray() {
		return t.Elem()
	}
	return t
}

func isString(t types.Type) bool { return t.Category() == types.CategoryString || t.Is(types.Unknown) }

// needsSession reports whether a cast depends on the time zone, the clock or the catalog.
func needsSession(from, to types.Type) bool {
	textDepends := func(t types.Type) bool {
		return t.Category() == types.CategoryDateTime || t.IsReg() || t.Is(types.Record)
	}
	return from.Is(types.TimestampTZ) != to.Is(types.TimestampTZ) || isString(from) && textDepends(to) || isString(to) && textDepends(from)
}

// castFunctions is indexed by whether the cast is stable, and whether it may cut a string short.
// A few functions serve all casts, since the call tells them its types.
var castFunctions = [2][2]*Function{
	{castFunction(Immutable, false), castFunction(Immutable, true)},
	{castFunction(Stable, false), castFunction(Stable, true)},
}

func castFunction(volatility Volatility, cuts bool) *Function {
	bind := func(call Call) Impl {
		from, to := call.Args[0], call.Result
		if from.Is(types.Text) && to.IsInteger() { // as for a field of JSON in a filter, which every layer slows
			return Impl{Unary: func(v value) (value, error) { return to.Parse(nil, v.Text()) }}
		}
		c, _ := findCast(from, to)
		return Impl{Unary: func(v value) (value, error) { return c.apply(call.Env, from, to, v, cuts) }}
	}
	return &Function{Signature: Signature{Name: "cast", Args: takes(types.Any), Result: types.Any}, Volatility: volatility, Cast: true, Bind: bind}
}

func findCast(from, to types.Type) (cast, bool) {
	if c, ok := casts[[2]types.OID{from.OID, to.OID}]; ok || from.Is(to) {
		return c, true
	}
	switch {
	case from.Is(types.Unknown):
		return cast{Implicit, fromText}, true
	case from.IsArray() && to.IsArray() && to.Base() == to.Elem().Array().Base():
		c, ok := findCast(from.Elem(), to.Elem())
		if convert := c.convert; convert != nil {
			c.convert = func(env Env, from, to types.Type, v value) (value, error) {
				from, to = from.Elem(), to.Elem()
				return v.Array().Map(env, func(e value) (value, error) { return convert(env, from, to, e) })
			}
		}
		return c, ok
	case to.Category() == types.CategoryString:
		return cast{Assignment, viaText}, true
	case from.Category() == types.CategoryString:
		return cast{Explicit, fromText}, true
	}
	return cast{}, false
}

func fromText(env Env, from, to types.Type, v value) (value, error) {
	if !from.Is(types.Unknown) || !to.Is(types.Interval) { // the modifier of an interval literal says what a bare number counts
		to = to.Base()
	}
	return to.Parse(env, v.Text())
}

func viaText(env Env, from, to types.Type, v value) (value, error) {
	s, err := bytesUnless(from.AppendText(env, nil, v))
	if err != nil || to.Is(types.Text) {
		return s, err
	}
	return fromText(env, from, to, s)
}

var casts = map[[2]types.OID]cast{}

// addCasts enters a cast from each of some types to each of others. Later entries replace earlier ones.
func addCasts(from, to []types.Type, context Context, convert converter) {
	for _, f := range from {
		for _, t := range to {
			if !f.Is(t) {
				casts[[2]types.OID{f.OID, t.OID}] = cast{context, convert}
			}
		}
	}
}

var (
	integerTypes = takes(types.Int2, types.Int4, types.Int8)
	floatTypes   = takes(types.Float4, types.Float8)
	vectorTypes  = takes(types.Vector, types.HalfVec)
)

func init() {
	addNumberCasts()
	addStringCasts()
	addTimeCasts()

	arrays := takes(types.Int4.Array(), types.Float4.Array(), types.Float8.Array(), types.Numeric.Array())
	addCasts(arrays, vectorTypes, Assignment, arrayToVector)
	addCasts(vectorTypes, vectorTypes, Assignment, convertVector)
	addCasts(takes(types.Vector), vectorTypes, Implicit, convertVector)
	addCasts(takes(types.HalfVec), takes(types.Float4.Array()), Assignment, vectorToArray)
	addCasts(takes(types.Vector), takes(types.Float4.Array()), Implicit, vectorToArray)
	refuse := func(_ Env, _, to types.Type, _ value) (value, error) { return null, to.Refuse() }
	addCasts(append(arrays, vectorTypes...), takes(types.SparseVec), Assignment, refuse)
	addCasts(takes(types.Int4, types.Int8), takes(types.Bit), Explicit, refuse)

	addCasts(takes(types.JSON, types.JSONB), takes(types.JSON, types.JSONB), Assignment, viaText)
	addCasts(takes(types.JSONB), append(takes(types.Boolean, types.Numeric, types.Float4, types.Float8), integerTypes...), Explicit, fromJSONScalar)
}

func addNumberCasts() {
	narrow := func(_ Env, _, to types.Type, v value) (value, error) { return fitInt(to, v.Int()) }
	for i, t := range integerTypes {
		addCasts(integerTypes[:i], takes(t), Implicit, nil)
		addCasts(integerTypes[i:], takes(t), Assignment, narrow)
	}
	decimals := takes(types.Numeric)
	addCasts(integerTypes, floatTypes, Implicit, func(_ Env, _, to types.Type, v value) (value, error) {
		if to.Is(types.Float4) {
			return types.Float(float64(float32(v.Int()))), nil
		}
		return types.Float(float64(v.Int())), nil
	})
	addCasts(integerTypes, decimals, Implicit, func(_ Env, _, _ types.Type, v value) (value, error) {
		return types.FromDecimal(decimal.New(v.Int(), 0))
	})
	addCasts(floatTypes, integerTypes, Assignment, func(_ Env, _, to types.Type, v value) (value, error) {
		if f := math.RoundToEven(v.Float()); f >= math.MinInt64 && f < math.MaxInt64 {
			return fitInt(to, int64(f))
		}
		return null, errIntRange(to)
	})
	addCasts(floatTypes, floatTypes, Implicit, nil)
	addCasts(takes(types.Float8), floatTypes, Assignment, func(_ Env, _, _ types.Type, v value) (value, error) {
		return checkFloat(float64(float32(v.Float())), math.IsInf(v.Float(), 0), v.Float() == 0)
	})
	addCasts(floatTypes, decimals, Assignment, func(_ Env, from, _ types.Type, v value) (value, error) {
		if from.Is(types.Float4) {
			return types.FromDecimal(decimal.FromFloat(v.Float(), 6))
		}
		return types.FromDecimal(decimal.FromFloat(v.Float(), 15))
	})
	addCasts(decimals, integerTypes, Assignment, numericToInt)
	addCasts(decimals, floatTypes, Implicit, numericToFloat)
	addCasts(takes(types.Boolean), takes(types.Int4), Explicit, nil)
	addCasts(takes(types.Int4), takes(types.Boolean), Explicit, func(_ Env, _, _ types.Type, v value) (value, error) {
		return types.Bool(v.Int() != 0), nil
	})

	oids := takes(types.Oid, types.RegClass, types.RegType, types.RegProc, types.RegProcedure, types.RegNamespace, types.RegRole)
	addCasts(oids[:1], oids, Implicit, nil)
	addCasts(oids, oids[:1], Implicit, nil)
	addCasts(oids, takes(types.Int8), Assignment, nil)
	addCasts(oids, takes(types.Int4), Assignment, func(_ Env, _, _ types.Type, v value) (value, error) {
		return types.Int(int64(int32(v.Int()))), nil
	})
	addCasts(integerTypes, oids, Implicit, func(_ Env, from, _ types.Type, v value) (value, error) {
		if from.Is(types.Int8) && uint64(v.Int()) > math.MaxUint32 {
			return null, errRange("OID out of range")
		}
		return types.Int(int64(uint32(v.Int()))), nil
	})
}

func numericToFloat(env Env, from, to types.Type, v value) (value, error) {
	if f := v.Decimal().Float(8 * int(to.Info().Len)); f != 0 && !isInf(f) {
		return types.Float(f), nil
	}
	return viaText(env, from, to, v) // which tells true zeros and infinities from what is out of range
}

func numericToInt(_ Env, _, to types.Type, v value) (value, error) {
	d := v.Decimal()
	if !d.IsFinite() {
		what := strings.Replace(d.Abs().String(), "I", "i", 1)
		return null, sqlerr.New(sqlerr.FeatureNotSupported, "cannot convert %s to %s", what, to)
	}
	if i, ok := d.Int64(); ok {
		return fitInt(to, i)
	}
	return null, errIntRange(to)
}

func addStringCasts() {
	padded, names, char := takes(types.Bpchar), takes(types.Name), takes(types.Char)
	all := takes(types.Text, types.Varchar, types.Bpchar)
	addCasts(append(all, types.Unknown), all, Implicit, nil)
	addCasts(all, names, Implicit, fromText)
	addCasts(padded, takes(types.Text, types.Varchar, types.Name), Implicit, func(env Env, from, to types.Type, v value) (value, error) {
		return fromText(env, from, to, types.String(strings.TrimRight(v.Text(), " ")))
	})
	addCasts(names, all, Assignment, nil)
	addCasts(takes(types.Name, types.NodeTree), all[:1], Implicit, nil)
	addCasts(all[:2], takes(types.RegClass), Implicit, fromText)
	addCasts(all, char, Assignment, fromText)
	addCasts(char, all[:1], Implicit, viaText)
	addCasts(char, takes(types.Int4), Explicit, func(_ Env, _, _ types.Type, v value) (value, error) {
		return types.Int(int64(int8(v.Int()))), nil
	})
	addCasts(takes(types.Int4), char, Explicit, func(_ Env, _, to types.Type, v value) (value, error) {
		if v.Int() != int64(int8(v.Int())) {
			return null, errIntRange(to)
		}
		return types.Int(v.Int() & 0xff), nil
	})
	addCasts(takes(types.Boolean), all, Assignment, func(_ Env, _, _ types.Type, v value) (value, error) {
		return types.String(strconv.FormatBool(v.Bool())), nil
	})
	addCasts(takes(types.Inet), all, Assignment, func(_ Env, _, _ types.Type, v value) (value, error) {
		return types.String(v.Inet().String()), nil
	})
	addCasts(integerTypes, takes(types.Bytea), Explicit, func(env Env, from, _ types.Type, v value) (value, error) {
		return bytesUnless(from.AppendBinary(env, nil, v))
	})
	addCasts(takes(types.Bytea), integerTypes, Explicit, func(env Env, _, to types.Type, v value) (value, error) {
		if v.Len() > to.Width() {
			return null, errIntRange(to)
		}
		return to.ParseBinary(env, append(make([]byte, to.Width()-v.Len()), v.Bytes()...))
	})
}

func addTimeCasts() {
	moments := takes(types.Date, types.Timestamp, types.TimestampTZ)
	for i, t := range moments {
		addCasts(moments[:i], takes(t), Implicit, convertMoment)
		addCasts(moments[i:], takes(t), Assignment, convertMoment)
	}
	addCasts(moments[1:], takes(types.Time), Assignment, func(env Env, from, _ types.Type, v value) (value, error) {
		if from.InfiniteSign(v) != 0 {
			return null, nil
		}
		return types.Int(types.TimeOfDay(from.Moment(v, from.Zone(env)))), nil
	})
	addCasts(takes(types.Time), takes(types.Interval), Implicit, func(_ Env, _, _ types.Type, v value) (value, error) {
		return types.Span{Micros: v.Int()}.Value()
	})
	addCasts(takes(types.Interval), takes(types.Time), Assignment, func(_ Env, _, _ types.Type, v value) (value, error) {
		_, micros := v.Span().Flatten()
		return types.Int(micros), nil
	})
}

func convertMoment(env Env, from, to types.Type, v value) (value, error) {
	return rezone(v, from, from.Zone(env), to, to.Zone(env))
}

// rezone reads v on the clocks of one zone, and finds when those of another show the same.
func rezone(v value, from types.Type, fromZone *time.Location, to types.Type, toZone *time.Location) (value, error) {
	if sign := from.InfiniteSign(v); sign != 0 {
		return to.Infinity(sign), nil
	}
	return to.FromClock(from.Moment(v, fromZone), toZone)
}

func fromJSONScalar(env Env, _, to types.Type, v value) (value, error) {
	switch kind := v.JSONB().Kind(); {
	case kind == jsonb.Null:
		return null, nil
	case to.Is(types.Boolean) && (kind == jsonb.True || kind == jsonb.False):
		return types.Bool(kind == jsonb.True), nil
	case to.Is(types.Boolean) || kind != jsonb.Number:
		return null, errParameter("cannot cast jsonb %s to type %s", strings.Replace(kind.String(), "number", "numeric", 1), to.Base())
	}
	number, err := types.FromDecimal(v.JSONB().Number())
	if c, _ := findCast(types.Numeric, to); c.convert != nil && err == nil {
		return c.convert(env, types.Numeric, to, number)
	}
	return number, err
}
