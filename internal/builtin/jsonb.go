package builtin

import (
	"slices"
	"strconv"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/internal/types/jsonb"
)

func defineJSONB(r *Registry) {
	keys := anyArray.as(types.Text.Array())
	pure2(r, "@> jsonb_contains", doc, doc, boolean, jsonb.Value.Contains)
	pure2(r, "<@ jsonb_contained", doc, doc, boolean, func(part, whole jsonb.Value) bool { return whole.Contains(part) })
	pure2(r, "? jsonb_exists", doc, text, boolean, jsonb.Value.Has)
	someKey := func(d jsonb.Value, keys types.Array, present bool) bool {
		for i := range keys.Len() {
			if key := keys.At(i); !key.IsNull() && d.Has(key.Text()) == present {
				return true
			}
		}
		return false
	}
	pure2(r, "?| jsonb_exists_any", doc, keys, boolean, func(d jsonb.Value, keys types.Array) bool { return someKey(d, keys, true) })
	pure2(r, "?& jsonb_exists_all", doc, keys, boolean, func(d jsonb.Value, keys types.Array) bool { return !someKey(d, keys, false) })
	pure1(r, "jsonb_pretty", doc, text, func(d jsonb.Value) string { return string(jsonb.Pretty.Append(nil, d)) })
	pure1(r, "jsonb_strip_nulls", doc, doc, stripNulls)
	try2(r, "|| jsonb_concat", doc, doc, doc, concatDocuments)
	try2(r, "-", doc, text, doc, func(d jsonb.Value, key string) (jsonb.Value, error) { return deleteKeys(d, []value{types.String(key)}) })
	try2(r, "-", doc, keys, doc, func(d jsonb.Value, keys types.Array) (jsonb.Value, error) {
		if keys.Rank() > 1 {
			return "", errSubscripts()
		}
		return deleteKeys(d, keys.Values())
	})
	try2(r, "-", doc, integer, doc, func(d jsonb.Value, i int) (jsonb.Value, error) {
		if d.Kind() != jsonb.Array {
			return "", errParameter("cannot delete from %s using integer index", d.Kind())
		}
		return edit{}.apply(d, []value{types.String(strconv.Itoa(i))}, 0)
	})
	r.binary("#-", types.JSONB, keys.Type, types.JSONB, func(d, path value) (value, error) { return edit{}.run(d, path) })
	editing := takes(types.JSONB, keys.Type, types.JSONB, types.Boolean)
	r.nary("jsonb_set", editing, types.JSONB, func(args []value) (value, error) {
		return edit{child: args[2].JSONB(), create: args[3].Bool()}.run(args[0], args[1])
	}).named("jsonb_in path replacement create_if_missing").defaults(types.Bool(true))
	r.nary("jsonb_insert", editing, types.JSONB, func(args []value) (value, error) {
		return edit{child: args[2].JSONB(), create: true, insert: true, after: args[3].Bool()}.run(args[0], args[1])
	}).named("jsonb_in path replacement insert_after").defaults(types.Bool(false))
}

func membersOf(d jsonb.Value) (members []jsonb.Member) {
	for key, child := range d.Members() {
		members = append(members, jsonb.Member{Key: key, Value: child})
	}
	return members
}

// concatDocuments merges two objects. Anything else that is no array counts as an array of one.
func concatDocuments(a, b jsonb.Value) (jsonb.Value, error) {
	kind := min(max(a.Kind(), jsonb.Array), max(b.Kind(), jsonb.Array))
	var members []jsonb.Member
	for _, d := range []jsonb.Value{a, b} {
		if d.Kind() == kind {
			members = append(members, membersOf(d)...)
		} else {
			members = append(members, jsonb.Member{Value: d})
		}
	}
	joined := jsonb.Build(kind, members)
	return joined, joined.CheckDepth()
}

// deleteKeys drops an object's pairs, or an array's strings.
func deleteKeys(d jsonb.Value, keys []value) (jsonb.Value, error) {
	if d.Kind() < jsonb.Array {
		return "", errParameter("cannot delete from scalar")
	}
	unwanted := map[string]bool{}
	for _, key := range slices.DeleteFunc(keys, value.IsNull) {
		unwanted[key.Text()] = true
	}
	return jsonb.Build(d.Kind(), slices.DeleteFunc(membersOf(d), func(m jsonb.Member) bool {
		if d.Kind() == jsonb.Object {
			return unwanted[m.Key]
		}
		return m.Value.Kind() == jsonb.String && unwanted[m.Value.Text()]
	})), nil
}

func stripNulls(d jsonb.Value) jsonb.Value {
	if d.Kind() < jsonb.Array {
		return d
	}
	var kept []jsonb.Member
	for key, child := range d.Members() {
		if d.Kind() == jsonb.Array || child.Kind() != jsonb.Null {
			kept = append(kept, jsonb.Member{Key: key, Value: stripNulls(child)})
		}
	}
	return jsonb.Build(d.Kind(), kept)
}

// edit is a change at the end of a path. With no child, it deletes.
type edit struct {
	child                 jsonb.Value
	create, insert, after bool
}

func (e edit) run(d, path value) (value, error) {
	switch {
	case path.Array().Rank() > 1:
		return null, errSubscripts()
	case d.JSONB().Kind() < jsonb.Array:
		return null, errParameter("cannot change a path in a scalar")
	case path.Array().Len() == 0 || d.JSONB().Len() == 0 && !e.create:
		return d, nil
	}
	changed, err := e.apply(d.JSONB(), path.Array().Values(), 0)
	if err != nil {
		return null, err
	}
	return doc.makeUnless(changed, changed.CheckDepth())
}

func (e edit) apply(d jsonb.Value, path []value, level int) (_ jsonb.Value, err error) {
	if path[level].IsNull() {
		return "", sqlerr.New(sqlerr.NullValueNotAllowed, "path element at position %d is null", level+1)
	}
	if d.Kind() < jsonb.Array {
		return d, nil
	}
	members, step, last := membersOf(d), path[level].Text(), level == len(path)-1
	added := jsonb.Member{Key: step, Value: e.child}
	at := slices.IndexFunc(members, func(m jsonb.Member) bool { return m.Key == step })
	if d.Kind() == jsonb.Array {
		i, err := strconv.ParseInt(step, 10, 32)
		if err != nil {
			return "", sqlerr.New(sqlerr.InvalidTextRepresentation, `path element at position %d is not an integer: "%s"`, level+1, step)
		}
		if at, added.Key = int(i), ""; at < 0 {
			at += len(members)
		}
	}
	switch found := at >= 0 && at < len(members); {
	case !found && last && e.create:
		members = slices.Insert(members, min(max(at, 0), len(members)), added)
	case !found:
		return d, nil
	case !last:
		members[at].Value, err = e.apply(members[at].Value, path, level+1)
	case e.child == "":
		members = slices.Delete(members, at, at+1)
	case !e.insert:
		members[at] = added
	case d.Kind() == jsonb.Object:
		return "", errParameter("cannot replace existing key")
	default:
		members = slices.Insert(members, at+int(types.Bool(e.after).Int()), added)
	}
	return jsonb.Build(d.Kind(), members), err
}
