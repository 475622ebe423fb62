package builtin

import (
	"cmp"
	"strconv"
	"strings"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/internal/types/jsonb"
	"vorodb/internal/types/limit"
)

// Every builder writes JSON text, spaced as PostgreSQL spaces it. Its jsonb twin parses that.
func defineJSONBuilders(r *Registry) {
	for _, t := range takes(types.JSON, types.JSONB) {
		finish := func(env Env, out []byte, err error) (value, error) {
			if err != nil || t.Is(types.JSON) {
				return bytesUnless(out, err)
			}
			return t.Parse(env, types.Bytes(out).Text())
		}
		convert := func(c Call, args []value) (value, error) {
			out, err := appendJSON(c.Env, nil, c.Args[0], args[0])
			return finish(c.Env, out, err)
		}
		listing := func(l jsonLayout) func(Call, []value) (value, error) {
			return func(c Call, values []value) (value, error) {
				out, err := l.write(c, len(values), func(i int) value { return values[i] })
				return finish(c.Env, out, err)
			}
		}
		prefix := t.Name()
		r.contextual("to_"+prefix, takes(types.AnyElement), t, convert).stable()
		for _, args := range [][]types.Type{nil, {types.Any}} {
			r.contextual(prefix+"_build_array", args, t, listing(jsonLayout{"[", "]", false})).stable().onNull()[0].Variadic = args != nil
			r.contextual(prefix+"_build_object", args, t, listing(jsonLayout{"{", "}", true})).stable().onNull()[0].Variadic = args != nil
		}
		r.collector(prefix+"_agg", takes(types.AnyElement), t, listing(jsonLayout{"[", "]", false}))
		r.collector(prefix+"_object_agg", takes(types.Any, types.Any), t, listing(jsonLayout{"{ ", " }", true}))
		fromArrays := func(c Call, arrays []value) (value, error) {
			out, err := objectOfArrays(c.Env, arrays)
			return finish(c.Env, out, err)
		}
		r.contextual(prefix+"_object", takes(types.Text.Array()), t, fromArrays)
		r.contextual(prefix+"_object", takes(types.Text.Array(), types.Text.Array()), t, fromArrays)
		if t.Is(types.JSON) {
			r.contextual("row_to_json", takes(types.Record), t, convert).stable()
			r.contextual("array_to_json", takes(types.AnyArray), t, convert).stable()
		}
	}
}

// objectOfArrays takes one array that has keys and values in turn, or an array of each.
func objectOfArrays(env Env, arrays []value) ([]byte, error) {
	keys, values := arrays[0].Array(), arrays[len(arrays)-1].Array()
	if len(arrays) == 1 && (keys.Len()%2 != 0 || keys.Rank() > 2 || keys.Rank() == 2 && keys.Dim(1).Len != 2) ||
		len(arrays) == 2 && (keys.Len() != values.Len() || max(keys.Rank(), values.Rank()) > 1) {
		return nil, errSubscripts()
	}
	call, n := Call{Env: env, Args: takes(types.Text), Result: types.JSON}, len(arrays)
	return jsonLayout{"{", "}", true}.write(call, n*keys.Len(), func(i int) value { return arrays[i%n].Array().At(i / n) })
}

// jsonLayout writes a list of values as an array, or as an object's keys and values in turn.
type jsonLayout struct {
	open, close string
	pairs       bool
}

// write takes the n values of one call, or those of all the rows of an aggregate.
func (l jsonLayout) write(c Call, n int, at func(i int) value) (out []byte, err error) {
	if l.pairs && n%2 != 0 {
		return nil, errParameter("argument list must have even number of elements")
	}
	out = append(make([]byte, 0, 64), l.open...)
	for i := range n {
		t, v := c.Args[i%len(c.Args)], at(i)
		switch {
		case l.pairs && i%2 == 1:
			out = append(out, " : "...)
		case i >= len(c.Args) && !l.pairs && !v.IsNull() && (t.IsArray() || t.Is(types.Record)):
			out = append(out, ", \n "...)
		case i > 0:
			out = append(out, ", "...)
		}
		if l.pairs && i%2 == 0 {
			out, err = appendJSONKey(c, out, t, v)
		} else {
			out, err = appendJSON(c.Env, out, t, v)
		}
		if err := cmp.Or(err, limit.Check(c.Env, len(out))); err != nil {
			return nil, err
		}
	}
	return append(out, l.close...), nil
}

func appendJSONKey(c Call, dst []byte, t types.Type, v value) ([]byte, error) {
	switch {
	case v.IsNull() && c.Result.Is(types.JSON):
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "null value not allowed for object key")
	case v.IsNull():
		return nil, errParameter("key must not be null")
	case t.IsArray() || t.Is(types.Record) || t.Is(types.JSON) || t.Is(types.JSONB):
		return nil, errParameter("key value must be scalar, not array, composite, or json")
	case t.Category() == types.CategoryString:
		return appendJSON(c.Env, dst, t, v)
	}
	key, err := appendJSON(c.Env, nil, t, v)
	if err == nil && key[0] != '"' {
		return jsonb.AppendQuoted(c.Env, dst, string(key))
	}
	return append(dst, key...), err
}

// appendJSON appends any SQL value as JSON text.
func appendJSON(env Env, dst []byte, t types.Type, v value) ([]byte, error) {
	switch {
	case v.IsNull():
		return append(dst, "null"...), nil
	case t.Is(types.Boolean):
		return strconv.AppendBool(dst, v.Bool()), nil
	case t.Is(types.JSON) || t.Is(types.JSONB) || t.IsInteger():
		return t.AppendText(env, dst, v)
	case t.IsArray():
		return v.Array().AppendNested(env, dst, "[]", func(dst []byte, e value) ([]byte, error) { return appendJSON(env, dst, t.Elem(), e) })
	case t.Is(types.Record):
		return appendJSONRecord(env, dst, v)
	case t.Is(types.Timestamp) || t.Is(types.TimestampTZ):
		return jsonb.AppendQuoted(env, dst, isoTimestamp(env, t, v))
	case t.Category() == types.CategoryString:
		return jsonb.AppendQuoted(env, dst, v.Text())
	}
	s, err := t.AppendText(env, nil, v)
	if err != nil || (t.IsFloat() || t.Is(types.Numeric)) && s[len(s)-1] <= '9' { // not NaN or Infinity
		return append(dst, s...), err
	}
	return jsonb.AppendQuoted(env, dst, types.Bytes(s).Text())
}

func appendJSONRecord(env Env, dst []byte, v value) (_ []byte, err error) {
	fields, values := v.Record()
	dst = append(dst, '{')
	for i, f := range fields {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = jsonb.AppendQuoted(env, dst, f.Name); err == nil {
			dst, err = appendJSON(env, append(dst, ':'), f.Type, values[i])
		}
		if err := cmp.Or(err, limit.Check(env, len(dst))); err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}

// isoTimestamp has a T before the time, and the minutes of the offset.
func isoTimestamp(env Env, t types.Type, v value) string {
	s, bc := strings.CutSuffix(strings.Replace(t.Format(env, v), " ", "T", 1), " BC")
	if t.Is(types.TimestampTZ) && strings.LastIndexAny(s, "+-") == len(s)-3 {
		s += ":00"
	}
	if bc {
		s += " BC"
	}
	return s
}
