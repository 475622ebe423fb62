package builtin

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"

	"vorodb/internal/types"
	"vorodb/internal/types/jsonb"
	"vorodb/internal/types/limit"
)

// dialect reads documents of type json, which stay text, or of type jsonb. The functions on both are written once over it.
// A child that is absent is NULL.
type dialect interface {
	kind(v value) jsonb.Kind
	length(array value) (int, error)
	// members returns the function that gives each in turn, and then a NULL child.
	members(v value) func() (key string, child value, err error)
	field(v value, key string) (value, error)
	index(v value, i int) (value, error)
	// asText gives a child as ->> does: a string's content, NULL for null, and otherwise JSON text.
	asText(env Env, child value) (value, error)
}

type jsonbDialect struct{}

func (jsonbDialect) kind(v value) jsonb.Kind         { return v.JSONB().Kind() }
func (jsonbDialect) length(array value) (int, error) { return array.JSONB().Len(), nil }

func (jsonbDialect) members(v value) func() (string, value, error) {
	next := 0
	return func() (string, value, error) {
		if next == v.JSONB().Len() {
			return "", null, nil
		}
		key, child := v.JSONB().Member(next)
		next++
		return key, types.FromJSONB(child), nil
	}
}

func (jsonbDialect) field(v value, key string) (value, error) {
	return types.FromJSONB(v.JSONB().Field(key)), nil
}

func (jsonbDialect) index(v value, i int) (value, error) {
	if v.JSONB().Kind() < jsonb.Array && (i == 0 || i == -1) {
		return v, nil // PostgreSQL keeps a scalar as an array of one, and it shows here
	}
	return types.FromJSONB(v.JSONB().Index(i)), nil
}

func (jsonbDialect) asText(env Env, child value) (value, error) {
	switch d := child.JSONB(); d.Kind() {
	case jsonb.Null:
		return null, nil
	case jsonb.String:
		return types.String(d.Text()), nil
	case jsonb.Number:
		return types.String(d.Number().String()), nil
	default:
		return bytesUnless(d.AppendText(env, nil))
	}
}

type jsonDialect struct{}

func (jsonDialect) kind(v value) jsonb.Kind { return jsonb.KindOfText(v.Text()) }

func (d jsonDialect) length(array value) (int, error) {
	for n, next := 0, d.members(array); ; n++ {
		if _, child, err := next(); child.IsNull() || err != nil {
			return n, err
		}
	}
}

func (jsonDialect) members(v value) func() (string, value, error) {
	splitter := jsonb.Split(v.Text())
	return func() (string, value, error) {
		key, child, err := splitter.Next()
		if child == "" {
			return "", null, err
		}
		return key, types.String(child), err
	}
}

func (d jsonDialect) field(v value, wanted string) (found value, _ error) {
	if d.kind(v) != jsonb.Object {
		return null, nil
	}
	for next := d.members(v); ; {
		key, child, err := next()
		if child.IsNull() || err != nil {
			return found, err
		}
		if key == wanted { // of pairs with one key, the last counts
			found = child
		}
	}
}

func (d jsonDialect) index(v value, i int) (value, error) {
	if d.kind(v) != jsonb.Array {
		return null, nil
	}
	if i < 0 {
		n, _ := d.length(v) // only a key can fail
		i += n
	}
	for next := d.members(v); i >= 0; i-- {
		if _, child, err := next(); i == 0 || child.IsNull() {
			return child, err
		}
	}
	return null, nil
}

func (d jsonDialect) asText(_ Env, child value) (value, error) {
	switch d.kind(child) {
	case jsonb.Null:
		return null, nil
	case jsonb.String:
		return text.makeUnless(jsonb.Unquote(child.Text()))
	}
	return child, nil
}

// follow walks a path of keys and subscripts.
func follow(env Env, d dialect, v value, path iter.Seq[value]) (_ value, err error) {
	if d == (jsonDialect{}) {
		v = types.String(strings.TrimSpace(v.Text()))
	}
	for step := range path {
		if err := cmp.Or(err, limit.Err(env)); err != nil || v.IsNull() || step.IsNull() {
			return null, err
		}
		if i, notNumber := strconv.Atoi(step.Text()); notNumber == nil && d.kind(v) == jsonb.Array {
			v, err = d.index(v, i)
		} else {
			v, err = d.field(v, step.Text())
		}
	}
	return v, err
}

func checkKind(function string, got, want jsonb.Kind) error {
	if got != want {
		return errParameter("cannot call %s on a non-%s", function, want)
	}
	return nil
}

func defineJSON(r *Registry) {
	defineDialect(r, types.JSON, jsonDialect{})
	defineDialect(r, types.JSONB, jsonbDialect{})
}

func defineDialect(r *Registry, t types.Type, d dialect) {
	prefix := t.Name()
	pure1(r, prefix+"_typeof", raw(t), text, func(v value) string { return d.kind(v).String() })
	try1(r, prefix+"_array_length", raw(t), integer, func(v value) (int, error) {
		if err := checkKind(prefix+"_array_length", d.kind(v), jsonb.Array); err != nil {
			return 0, err
		}
		return d.length(v)
	})
	r.set(prefix+"_object_keys", takes(t), types.Text, func(_ Call, args []value) (Rows, error) {
		next := d.members(args[0])
		return func(row []value) (bool, error) {
			key, child, err := next()
			row[0] = types.String(key)
			return !child.IsNull(), err
		}, checkKind(prefix+"_object_keys", d.kind(args[0]), jsonb.Object)
	})
	defineReaders(r, t, d, "", "", t)
	defineReaders(r, t, d, ">", "_text", types.Text)
}

// defineReaders defines the operators and functions that give children, either as documents or as text.
func defineReaders(r *Registry, t types.Type, d dialect, operatorSuffix, suffix string, result types.Type) {
	finish := func(env Env, child value, err error) (value, error) {
		if err != nil || child.IsNull() || result == t {
			return child, err
		}
		return d.asText(env, child)
	}
	r.bound("->"+operatorSuffix, takes(t, types.Text), result, func(c Call) Impl {
		return Impl{Binary: func(v, key value) (value, error) {
			child, err := d.field(v, key.Text())
			return finish(c.Env, child, err)
		}}
	})
	r.contextual("->"+operatorSuffix, takes(t, types.Int4), result, func(c Call, args []value) (value, error) {
		child, err := d.index(args[0], integer.read(args[1]))
		return finish(c.Env, child, err)
	})
	r.contextual("#>"+operatorSuffix, takes(t, types.Text.Array()), result, func(c Call, args []value) (value, error) {
		child, err := follow(c.Env, d, args[0], args[1].Array().All())
		return finish(c.Env, child, err)
	})
	r.contextual(t.Name()+"_extract_path"+suffix, takes(t, types.Text), result, func(c Call, args []value) (value, error) {
		child, err := follow(c.Env, d, args[0], slices.Values(args[1:]))
		return finish(c.Env, child, err)
	}).variadic()

	expand := func(name string, kind jsonb.Kind, result types.Type, columns ...types.Field) {
		name = t.Name() + name + suffix
		r.set(name, takes(t), result, func(c Call, args []value) (Rows, error) {
			next := d.members(args[0])
			return func(row []value) (bool, error) {
				key, child, err := next()
				row[0] = types.String(key)
				row[len(columns)-1], err = finish(c.Env, child, err)
				return !child.IsNull(), err
			}, checkKind(name, d.kind(args[0]), kind)
		}).columns(columns...)
	}
	child := types.Field{Name: "value", Type: result}
	expand("_array_elements", jsonb.Array, result, child)
	expand("_each", jsonb.Object, types.Record, types.Field{Name: "key", Type: types.Text}, child)
}
