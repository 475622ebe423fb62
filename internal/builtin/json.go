package builtin

import (
	"slices"
	"strconv"
	"strings"

	"vorodb/internal/types"
	"vorodb/internal/types/jsonb"
)

// dialect reads documents of type json, which stay text, or of type jsonb. The functions on both are written once over it.
// A child that is absent is NULL.
type dialect struct {
	types.Type
	kind    func(v value) jsonb.Kind
	members func(v value) (keys []string, children []value, err error)
	field   func(v value, key string) (value, error)
	index   func(v value, i int) (value, error)
	unquote func(v value) (value, error) // of a string
}

var jsonbDialect = dialect{
	Type: types.JSONB,
	kind: func(v value) jsonb.Kind { return v.JSONB().Kind() },
	members: func(v value) (keys []string, children []value, err error) {
		for key, child := range v.JSONB().Members() {
			keys, children = append(keys, key), append(children, types.FromJSONB(child))
		}
		return keys, children, nil
	},
	field: func(v value, key string) (value, error) { return types.FromJSONB(v.JSONB().Field(key)), nil },
	index: func(v value, i int) (value, error) {
		if v.JSONB().Kind() < jsonb.Array && (i == 0 || i == -1) {
			return v, nil // PostgreSQL keeps a scalar as an array of one, and it shows here
		}
		return types.FromJSONB(v.JSONB().Index(i)), nil
	},
	unquote: func(v value) (value, error) { return types.String(v.JSONB().Text()), nil },
}

var jsonDialect = dialect{
	Type:    types.JSON,
	kind:    func(v value) jsonb.Kind { return jsonb.KindOfText(v.Text()) },
	members: splitJSON,
	field: func(v value, key string) (value, error) {
		keys, children, err := splitJSON(v)
		for i := range slices.Backward(keys) {
			if keys[i] == key && jsonb.KindOfText(v.Text()) == jsonb.Object {
				return children[i], nil
			}
		}
		return null, err
	},
	index: func(v value, i int) (value, error) {
		_, children, err := splitJSON(v)
		if i < 0 {
			i += len(children)
		}
		if i < 0 || i >= len(children) || jsonb.KindOfText(v.Text()) != jsonb.Array {
			return null, err
		}
		return children[i], nil
	},
	unquote: func(v value) (value, error) {
		content, err := jsonb.AppendUnquoted(nil, strings.TrimSpace(v.Text()))
		return types.Bytes(content), err
	},
}

func splitJSON(v value) ([]string, []value, error) {
	keys, children, err := jsonb.SplitText(v.Text())
	return keys, stringValues(children), err
}

func stringValues(list []string) []value {
	values := make([]value, len(list))
	for i, s := range list {
		values[i] = types.String(s)
	}
	return values
}

// asText gives a child as ->> does: a string's content, NULL for null, and otherwise JSON text.
func (d dialect) asText(v value, err error) (value, error) {
	switch {
	case err != nil || v.IsNull() || d.kind(v) == jsonb.Null:
		return null, err
	case d.kind(v) == jsonb.String:
		return d.unquote(v)
	case d.Is(types.JSONB) && d.kind(v) == jsonb.Number:
		var digits [32]byte
		return types.String(string(v.JSONB().Number().AppendText(digits[:0]))), nil
	}
	return types.Bytes(d.AppendText(nil, nil, v)), nil
}

// follow walks a path of keys and subscripts.
func (d dialect) follow(v value, path []value) (_ value, err error) {
	if d.Is(types.JSON) {
		v = types.String(strings.TrimSpace(v.Text()))
	}
	for _, step := range path {
		if v.IsNull() || step.IsNull() {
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

// membersOf is members for a function that needs one kind of container.
func (d dialect) membersOf(function string, want jsonb.Kind, v value) ([]string, []value, error) {
	if d.kind(v) != want {
		return nil, nil, errParameter("cannot call %s on a non-%s", function, want)
	}
	return d.members(v)
}

func defineJSON(r *Registry) {
	for _, d := range []dialect{jsonDialect, jsonbDialect} {
		d.defineReaders(r, "", "", d.Type, func(v value, err error) (value, error) { return v, err })
		d.defineReaders(r, ">", "_text", types.Text, d.asText)
		prefix := d.Name()
		pure1(r, prefix+"_typeof", raw(d.Type), text, func(v value) string { return d.kind(v).String() })
		try1(r, prefix+"_array_length", raw(d.Type), integer, func(v value) (int, error) {
			if d.Is(types.JSONB) && d.kind(v) == jsonb.Array {
				return v.JSONB().Len(), nil
			}
			_, children, err := d.membersOf(prefix+"_array_length", jsonb.Array, v)
			return len(children), err
		})
		r.set(prefix+"_object_keys", takes(d.Type), types.Text, func(_ Call, args []value) (Rows, error) {
			keys, _, err := d.membersOf(prefix+"_object_keys", jsonb.Object, args[0])
			return rowsOf(stringValues(keys)), err
		})
	}
}

// defineReaders defines the operators and functions that give children, either as documents or as text.
func (d dialect) defineReaders(r *Registry, operatorSuffix, suffix string, result types.Type, finish func(value, error) (value, error)) {
	r.binary("->"+operatorSuffix, d.Type, types.Text, result, func(v, key value) (value, error) { return finish(d.field(v, key.Text())) })
	r.binary("->"+operatorSuffix, d.Type, types.Int4, result, func(v, i value) (value, error) { return finish(d.index(v, integer.read(i))) })
	r.binary("#>"+operatorSuffix, d.Type, types.Text.Array(), result, func(v, path value) (value, error) {
		return finish(d.follow(v, path.Array().Values()))
	})
	r.nary(d.Name()+"_extract_path"+suffix, takes(d.Type, types.Text), result, func(args []value) (value, error) {
		return finish(d.follow(args[0], args[1:]))
	}).variadic()

	expand := func(name string, kind jsonb.Kind, result types.Type, columns ...types.Field) {
		name = d.Name() + name + suffix
		r.set(name, takes(d.Type), result, func(_ Call, args []value) (Rows, error) {
			keys, children, err := d.membersOf(name, kind, args[0])
			return countedRows(len(children), func(i int, row []value) (err error) {
				row[0] = types.String(keys[i])
				row[len(columns)-1], err = finish(children[i], nil)
				return err
			}), err
		}).columns(columns...)
	}
	child := types.Field{Name: "value", Type: result}
	expand("_array_elements", jsonb.Array, result, child)
	expand("_each", jsonb.Object, types.Record, types.Field{Name: "key", Type: types.Text}, child)
}
