package builtin

import (
	"strconv"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/internal/types/jsonb"
	"vorodb/internal/types/limit"
)

func defineJSONB(r *Registry) {
	keys := anyArray.as(types.Text.Array())
	long2(r, "@> jsonb_contains", doc, doc, boolean, func(env limit.Env, whole, part jsonb.Value) (bool, error) { return whole.Contains(env, part) })
	long2(r, "<@ jsonb_contained", doc, doc, boolean, func(env limit.Env, part, whole jsonb.Value) (bool, error) { return whole.Contains(env, part) })
	pure2(r, "? jsonb_exists", doc, text, boolean, jsonb.Value.Has)
	// One key that is present, or one that is absent, settles each of these.
	for names, decisive := range map[string]bool{"?| jsonb_exists_any": true, "?& jsonb_exists_all": false} {
		long2(r, names, doc, keys, boolean, func(env limit.Env, d jsonb.Value, keys types.Array) (bool, error) {
			for key := range keys.All() {
				if err := limit.Err(env); err != nil || !key.IsNull() && d.Has(key.Text()) == decisive {
					return decisive, err
				}
			}
			return !decisive, nil
		})
	}
	long1(r, "jsonb_pretty", doc, raw(types.Text), func(env limit.Env, d jsonb.Value) (value, error) { return bytesUnless(d.Pretty(env)) })
	long1(r, "jsonb_strip_nulls", doc, doc, func(env limit.Env, d jsonb.Value) (jsonb.Value, error) {
		b := builderFor(env, d, "")
		addWithoutNulls(b, "", d)
		return b.Value()
	})
	long2(r, "|| jsonb_concat", doc, doc, doc, concatDocuments)
	long2(r, "-", doc, text, doc, func(env limit.Env, d jsonb.Value, key string) (jsonb.Value, error) {
		return deleteKeys(env, d, func(s string) bool { return s == key })
	})
	long2(r, "-", doc, keys, doc, func(env limit.Env, d jsonb.Value, keys types.Array) (jsonb.Value, error) {
		if keys.Rank() > 1 {
			return "", errSubscripts()
		}
		unwanted := map[string]bool{}
		for key := range keys.All() {
			if err := limit.Hold(env, 48*len(unwanted)); err != nil {
				return "", err
			}
			if !key.IsNull() {
				unwanted[key.Text()] = true
			}
		}
		return deleteKeys(env, d, func(s string) bool { return unwanted[s] })
	})
	long2(r, "-", doc, integer, doc, func(env limit.Env, d jsonb.Value, i int) (jsonb.Value, error) {
		if d.Kind() != jsonb.Array {
			return "", errParameter("cannot delete from %s using integer index", d.Kind())
		}
		return edit{path: types.NewArray([]value{types.String(strconv.Itoa(i))}).Array()}.apply(env, d)
	})
	long2(r, "#-", doc, keys, doc, func(env limit.Env, d jsonb.Value, path types.Array) (jsonb.Value, error) {
		return edit{path: path}.apply(env, d)
	})
	editing := takes(types.JSONB, keys.Type, types.JSONB, types.Boolean)
	r.contextual("jsonb_set", editing, types.JSONB, func(c Call, args []value) (value, error) {
		return doc.makeUnless(edit{path: args[1].Array(), child: args[2].JSONB(), create: args[3].Bool()}.apply(c.Env, args[0].JSONB()))
	}).named("jsonb_in path replacement create_if_missing").defaults(types.Bool(true))
	r.contextual("jsonb_insert", editing, types.JSONB, func(c Call, args []value) (value, error) {
		e := edit{path: args[1].Array(), child: args[2].JSONB(), create: true, insert: true, after: args[3].Bool()}
		return doc.makeUnless(e.apply(c.Env, args[0].JSONB()))
	}).named("jsonb_in path replacement insert_after").defaults(types.Bool(false))
}

// builderFor has room for a document that is made from one or two others.
func builderFor(env limit.Env, d, other jsonb.Value) *jsonb.Builder {
	b := &jsonb.Builder{Env: env}
	b.Expect(len(d)+len(other)+32, d.Len()+other.Len()+1)
	return b
}

// concatDocuments merges two objects. Anything else that is no array counts as an array of one.
func concatDocuments(env limit.Env, left, right jsonb.Value) (jsonb.Value, error) {
	kind := min(max(left.Kind(), jsonb.Array), max(right.Kind(), jsonb.Array))
	b := builderFor(env, left, right)
	b.Nest("", kind, func() {
		for _, d := range [...]jsonb.Value{left, right} {
			if d.Kind() != kind {
				b.Add("", d)
				continue
			}
			for key, child := range d.Members() {
				b.Add(key, child)
			}
		}
	})
	return b.Value()
}

// deleteKeys drops an object's pairs, or an array's strings.
func deleteKeys(env limit.Env, d jsonb.Value, unwanted func(string) bool) (jsonb.Value, error) {
	if d.Kind() < jsonb.Array {
		return "", errParameter("cannot delete from scalar")
	}
	b := builderFor(env, d, "")
	b.Nest("", d.Kind(), func() {
		for key, child := range d.Members() {
			if d.Kind() == jsonb.Object && unwanted(key) || d.Kind() == jsonb.Array && child.Kind() == jsonb.String && unwanted(child.Text()) {
				continue
			}
			b.Add(key, child)
		}
	})
	return b.Value()
}

func addWithoutNulls(b *jsonb.Builder, key string, d jsonb.Value) {
	if d.Kind() < jsonb.Array {
		b.Add(key, d)
		return
	}
	b.Nest(key, d.Kind(), func() {
		for key, child := range d.Members() {
			if d.Kind() == jsonb.Array || child.Kind() != jsonb.Null {
				addWithoutNulls(b, key, child)
			}
		}
	})
}

// edit is a change at the end of a path. With no child, it deletes.
type edit struct {
	path                  types.Array
	child                 jsonb.Value
	create, insert, after bool
}

func (e edit) apply(env limit.Env, d jsonb.Value) (jsonb.Value, error) {
	switch {
	case e.path.Rank() > 1:
		return "", errSubscripts()
	case d.Kind() < jsonb.Array:
		return "", errParameter("cannot change a path in a scalar")
	case e.path.Len() == 0 || d.Len() == 0 && !e.create:
		return d, nil
	}
	b := builderFor(env, d, e.child)
	e.add(b, "", d, 0)
	return b.Value()
}

// add adds d, which so many steps of the path lead to, as the edit changes it.
func (e edit) add(b *jsonb.Builder, key string, d jsonb.Value, level int) {
	switch {
	case level == e.path.Len():
		e.addTarget(b, key, d)
	case e.path.At(level).IsNull():
		b.Fail(sqlerr.New(sqlerr.NullValueNotAllowed, "path element at position %d is null", level+1))
	case d.Kind() < jsonb.Array:
		b.Add(key, d)
	default:
		b.Nest(key, d.Kind(), func() { e.addMembers(b, d, level) })
	}
}

func (e edit) addMembers(b *jsonb.Builder, d jsonb.Value, level int) {
	step, n := e.path.At(level).Text(), d.Len()
	at := 0
	if d.Kind() == jsonb.Array {
		i, err := strconv.ParseInt(step, 10, 32)
		if at = int(i); err != nil {
			b.Fail(sqlerr.New(sqlerr.InvalidTextRepresentation, `path element at position %d is not an integer: "%s"`, level+1, step))
		} else if at < 0 {
			at += n
		}
	} else {
		for key := range d.Members() {
			if key == step {
				break
			}
			at++
		}
	}
	last := level == e.path.Len()-1
	if last && e.insert && d.Kind() == jsonb.Object && at < n {
		b.Fail(errParameter("cannot replace existing key"))
	}
	if last && e.create && at < 0 {
		b.Add(step, e.child)
	}
	for i := range n {
		if key, child := d.Member(i); i == at {
			e.add(b, key, child, level+1)
		} else {
			b.Add(key, child)
		}
	}
	if last && e.create && at >= n {
		b.Add(step, e.child)
	}
}

// addTarget adds what takes the place of the member that the path ends at.
func (e edit) addTarget(b *jsonb.Builder, key string, old jsonb.Value) {
	if e.insert && e.after {
		b.Add(key, old)
	}
	if e.child != "" {
		b.Add(key, e.child)
	}
	if e.insert && !e.after {
		b.Add(key, old)
	}
}
