package builtin

import (
	"bytes"
	"strconv"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/internal/types/jsonb"
)

// Every builder writes JSON text, spaced as PostgreSQL spaces it. Its jsonb twin parses that.
func defineJSONBuilders(r *Registry) {
	for _, t := range takes(types.JSON, types.JSONB) {
		finish := func(out []byte, err error) (value, error) {
			switch {
			case err != nil:
				return null, err
			case t.Is(types.JSON):
				return types.Bytes(out), nil
			}
			return t.Parse(nil, types.Bytes(out).Text())
		}
		convert := func(c Call, args []value) (value, error) {
			return finish(appendJSON(c.Env, nil, c.Args[0], args[0]), nil)
		}
		listing := func(l jsonLayout) func(Call, []value) (value, error) {
			return func(c Call, values []value) (value, error) { return finish(l.write(c, values)) }
		}
		prefix := t.Name()
		r.contextual("to_"+prefix, takes(types.AnyElement), t, convert).stable()
		for _, args := range [][]types.Type{nil, {types.Any}} {
			r.contextual(prefix+"_build_array", args, t, listing(jsonLayout{"[", "]", false})).stable().onNull()[0].Variadic = args != nil
			r.contextual(prefix+"_build_object", args, t, listing(jsonLayout{"{", "}", true})).stable().onNull()[0].Variadic = args != nil
		}
		r.collector(prefix+"_agg", takes(types.AnyElement), t, listing(jsonLayout{"[", "]", false}))
		r.collector(prefix+"_object_agg", takes(types.Any, types.Any), t, listing(jsonLayout{"{ ", " }", true}))
		fromArrays := func(_ Call, arrays []value) (value, error) {
			pairs, err := interleave(arrays)
			if err != nil {
				return null, err
			}
			return listing(jsonLayout{"{", "}", true})(Call{Args: takes(types.Text), Result: types.JSON}, pairs)
		}
		r.contextual(prefix+"_object", takes(types.Text.Array()), t, fromArrays)
		r.contextual(prefix+"_object", takes(types.Text.Array(), types.Text.Array()), t, fromArrays)
		if t.Is(types.JSON) {
			r.contextual("row_to_json", takes(types.Record), t, convert).stable()
			r.contextual("array_to_json", takes(types.AnyArray), t, convert).stable()
		}
	}
}

// interleave lists keys and values in turn, from one array that has them so or from an array of each.
func interleave(arrays []value) (pairs []value, err error) {
	keys, values := arrays[0].Array(), arrays[len(arrays)-1].Array()
	if len(arrays) == 1 {
		if keys.Len()%2 != 0 || keys.Rank() > 2 || keys.Rank() == 2 && keys.Dim(1).Len != 2 {
			return nil, errSubscripts()
		}
		return keys.Values(), nil
	}
	if keys.Len() != values.Len() || max(keys.Rank(), values.Rank()) > 1 {
		return nil, errSubscripts()
	}
	for i := range keys.Len() {
		pairs = append(pairs, keys.At(i), values.At(i))
	}
	return pairs, nil
}

// jsonLayout writes a list of values as an array, or as an object's keys and values in turn.
type jsonLayout struct {
	open, close string
	pairs       bool
}

// write takes the values of one call, or those of all the rows of an aggregate.
func (l jsonLayout) write(c Call, values []value) (out []byte, err error) {
	if l.pairs && len(values)%2 != 0 {
		return nil, errParameter("argument list must have even number of elements")
	}
	out = append(out, l.open...)
	for i, v := range values {
		t := c.Args[i%len(c.Args)]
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
			out = appendJSON(c.Env, out, t, v)
			err = types.CheckSize(int64(len(out)))
		}
		if err != nil {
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
	}
	key := appendJSON(c.Env, nil, t, v)
	if key[0] != '"' {
		return jsonb.AppendQuoted(dst, string(key)), nil
	}
	return append(dst, key...), nil
}

// appendJSON appends any SQL value as JSON text.
func appendJSON(env Env, dst []byte, t types.Type, v value) []byte {
	switch {
	case v.IsNull():
		return append(dst, "null"...)
	case t.Is(types.Boolean):
		return strconv.AppendBool(dst, v.Bool())
	case t.Is(types.JSON) || t.Is(types.JSONB) || t.IsInteger():
		return t.AppendText(env, dst, v)
	case t.IsArray():
		return v.Array().AppendNested(dst, "[]", func(dst []byte, e value) []byte { return appendJSON(env, dst, t.Elem(), e) })
	case t.Is(types.Record):
		fields, values := v.Record()
		dst = append(dst, '{')
		for i, f := range fields {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendJSON(env, append(jsonb.AppendQuoted(dst, f.Name), ':'), f.Type, values[i])
		}
		return append(dst, '}')
	case t.Is(types.Timestamp) || t.Is(types.TimestampTZ):
		return jsonb.AppendQuoted(dst, isoTimestamp(env, t, v))
	}
	s := t.AppendText(env, nil, v)
	if (t.IsFloat() || t.Is(types.Numeric)) && s[len(s)-1] <= '9' { // not NaN or Infinity
		return append(dst, s...)
	}
	return jsonb.AppendQuoted(dst, types.Bytes(s).Text())
}

// isoTimestamp has a T before the time, and the minutes of the offset.
func isoTimestamp(env Env, t types.Type, v value) string {
	s, bc := bytes.CutSuffix(bytes.Replace(t.AppendText(env, nil, v), []byte(" "), []byte("T"), 1), []byte(" BC"))
	if t.Is(types.TimestampTZ) && bytes.LastIndexAny(s, "+-") == len(s)-3 {
		s = append(s, ":00"...)
	}
	if bc {
		s = append(s, " BC"...)
	}
	return string(s)
}
