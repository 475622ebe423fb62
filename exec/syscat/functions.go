package syscat

import (
	"fmt"
	"slices"
	"strings"

	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/parse"
)

type arguments = []types.Value

// function is a function's body, which returns a field or an error.
type function = func(r *reader, args arguments) any

// setFunction is the body of a function that returns rows. It gives their number, and a way to get the fields of each.
type setFunction = func(r *reader, args arguments) (int, func(row int) []any, error)

// registrar declares functions by their signatures, such as "format_type(oid, int4) text".
// Arguments that are followed by "?" may be left out.
type registrar struct{ *builtin.Registry }

func parseSignature(signature string) (name string, args []types.Type, required int, result string) {
	name, rest, _ := strings.Cut(signature, "(")
	list, result, _ := strings.Cut(rest, ") ")
	for word := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		word, optional := strings.CutSuffix(word, "?")
		t, _ := types.ByName(word)
		if args = append(args, t); !optional {
			required++
		}
	}
	return name, args, required, result
}

// scalar registers a strict function. An argument that was left out reaches body as NULL.
func (g registrar) scalar(signature string, body function) (last *builtin.Function) {
	name, args, required, resultName := parseSignature(signature)
	result, _ := types.ByName(resultName)
	for count := required; count <= len(args); count++ {
		last = g.Define(name, args[:count], result, builtin.Stable, func(env builtin.Env, given arguments) (types.Value, error) {
			all := make(arguments, len(args))
			copy(all, given)
			return valueOf(result, body(newReader(env), all))
		})
	}
	return last
}

// set registers a function that returns rows. Its result lists their columns, as in "id:int4 name:text".
func (g registrar) set(signature string, body setFunction) {
	name, args, _, result := parseSignature(signature)
	f := &builtin.Function{Signature: builtin.Signature{Name: name, Args: args}, Volatility: builtin.Stable, ReturnsSet: true}
	for word := range strings.FieldsSeq(result) {
		name, typeName, _ := strings.Cut(word, ":")
		t, _ := types.ByName(typeName)
		f.Columns, f.Result = append(f.Columns, types.Field{Name: name, Type: t}), choose(f.Columns == nil, t, types.Record)
	}
	f.Bind = func(call builtin.Call) builtin.Impl {
		return builtin.Impl{Set: func(args arguments) (builtin.Rows, error) {
			count, fields, err := body(newReader(call.Env), args)
			next := 0
			return func(row []types.Value) (_ bool, err error) {
				if next == count {
					return false, nil
				}
				for i, field := range fields(next) {
					if row[i], err = valueOf(f.Columns[i].Type, field); err != nil {
						return false, err
					}
				}
				next++
				return true, nil
			}, err
		}}
	}
	g.Add(f)
}

// of makes a function of an object's oid, which gives NULL unless that is a T in this database.
func of[T catalog.Object](body func(r *reader, o T, args arguments) any) function {
	return func(r *reader, args arguments) any {
		if o, ok := r.local(args[0]).(T); ok {
			return body(r, o, args)
		}
		return nil
	}
}

func always(field any) function { return func(*reader, arguments) any { return field } }

// Register adds the functions that read the catalog.
func Register(registry *builtin.Registry) {
	g := registrar{registry}
	g.definitions()
	g.procedures()
	g.names()
	g.privileges()
	g.sizes()
	g.clusters()

	// No object exists that these could be asked about.
	for _, signature := range []string{
		"pg_get_statisticsobjdef_columns(oid) text", "pg_get_statisticsobjdef(oid) text", "pg_get_triggerdef(oid, bool?) text",
		"pg_get_ruledef(oid, bool?) text", "pg_get_partkeydef(oid) text", "pg_get_partition_constraintdef(oid) text",
	} {
		g.scalar(signature, always(nil))
	}
	g.set("pg_partition_ancestors(regclass) relid:regclass", func(*reader, arguments) (int, func(int) []any, error) { return 0, nil, nil })
	g.set("_pg_expandarray(anyarray) x:anyelement n:int4", func(_ *reader, args arguments) (int, func(int) []any, error) {
		array := args[0].Array()
		return array.Len(), func(i int) []any { return []any{array.At(i), i + 1} }, nil
	})
	g.scalar("pg_relation_is_publishable(regclass) bool", always(false))
	g.scalar("pg_tablespace_location(oid) text", always(""))
	g.scalar("pg_encoding_to_char(int4) name", func(_ *reader, args arguments) any { return choose(args[0].Int() == 6, "UTF8", "") })
	g.set("pg_available_extensions() name:name default_version:text comment:text", func(*reader, arguments) (int, func(int) []any, error) {
		all := catalog.AvailableExtensions
		return len(all), func(i int) []any { return []any{all[i].Name, all[i].Version, all[i].Comment} }, nil
	})
	g.set("pg_get_keywords() word:text catcode:char catdesc:text", func(*reader, arguments) (int, func(int) []any, error) {
		all, err := parse.Keywords()
		return len(all), func(i int) []any { return []any{all[i].Word, all[i].Code, all[i].Description} }, err
	})
}

func (g registrar) definitions() {
	g.scalar("format_type(oid, int4) text", func(r *reader, args arguments) any {
		t, known := types.ByOID(catalog.OID(args[0].Int()))
		switch {
		case !known:
			return when(!args[0].IsNull(), choose(t.OID == 0, "-", "???"))
		case args[1].IsNull():
			return typeName(r.Scope, t, t.Info().SQLName)
		}
		t.Mod = int32(args[1].Int())
		return typeName(r.Scope, t, choose(t == types.Bpchar, "bpchar", t.String()))
	}).CallsOnNull = true
	g.scalar("pg_get_expr(pg_node_tree, oid, bool?) text", func(r *reader, args arguments) any {
		t, _ := r.local(args[1]).(*catalog.Table)
		return r.printTree(args[0].Text(), t, args[2].Bool())
	})
	g.scalar("pg_get_indexdef(oid, int4?, bool?) text", of(func(r *reader, ix *catalog.Index, args arguments) any {
		return r.indexDefinition(ix, int(args[1].Int()), args[2].Bool())
	}))
	g.scalar("pg_get_constraintdef(oid, bool?) text", of(func(r *reader, k *catalog.Constraint, args arguments) any {
		return r.constraintDefinition(k, args[1].Bool())
	}))
	viewDefinition := of(func(r *reader, t *catalog.Table, _ arguments) any {
		if t.Kind != catalog.View {
			return nil
		}
		return viewText(r, &thing{table: t})
	})
	g.scalar("pg_get_viewdef(oid, bool?) text", viewDefinition)
	g.scalar("pg_get_viewdef(text, bool?) text", byName(0, catalog.Relations, viewDefinition))
	g.scalar("pg_get_serial_sequence(text, text) text", byName(0, catalog.Relations, of(func(r *reader, t *catalog.Table, args arguments) any {
		position := t.Column(args[1].Text())
		if position < 0 {
			return sqlerr.New(sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, args[1].Text(), t.Name)
		}
		if s := r.serialSequence(t.OID, position); s != nil {
			return r.Qualified(s)
		}
		return nil
	})))

	comment := of(func(r *reader, o catalog.Object, args arguments) any {
		list := r.Named(catalog.Relations, catalog.PgCatalog, args[1].Text())
		return when(list == nil || list.Head().OID == catalogOIDs[o.Class()], nonEmpty(o.Head().Comment))
	})
	g.scalar("obj_description(oid, name?) text", comment)
	g.scalar("shobj_description(oid, name) text", comment)
	g.scalar("col_description(oid, int4) text", of(func(_ *reader, t *catalog.Table, args arguments) any {
		if number := int(args[1].Int()); number >= 1 && number <= len(t.Columns) {
			return nonEmpty(t.Columns[number-1].Comment)
		}
		return nil
	}))
}

// byName makes a function take, at one place, the name of the object whose oid body expects there.
func byName(place int, class catalog.Class, body function) function {
	return func(r *reader, args arguments) any {
		oid, err := find(r.Scope, class, args[place].Text())
		if err != nil {
			return err
		}
		args[place] = types.Int(int64(oid))
		return body(r, args)
	}
}

func (g registrar) names() {
	g.scalar("current_database() name", func(r *reader, _ arguments) any { return r.NameOf(r.DB) })
	g.scalar("current_schema() name", func(r *reader, _ arguments) any {
		if path := r.Path(false); len(path) > 0 {
			return path[0].Name
		}
		return nil
	})
	g.scalar("current_schemas(bool) _name", func(r *reader, args arguments) any {
		names := []string{}
		for _, schema := range r.Path(args[0].Bool()) {
			names = append(names, schema.Name)
		}
		return names
	})
	g.scalar("pg_my_temp_schema() oid", func(r *reader, _ arguments) any {
		if schema := r.Schema("pg_temp"); schema != nil {
			return schema.OID
		}
		return 0
	})
	g.scalar("pg_is_other_temp_schema(oid) bool", func(r *reader, args arguments) any {
		schema, _ := r.local(args[0]).(*catalog.Schema)
		return schema != nil && schema.Temporary && schema.Name != r.TempSchema
	})
	g.scalar("pg_get_userbyid(oid) name", func(r *reader, args arguments) any {
		if role, ok := r.local(args[0]).(*catalog.Role); ok {
			return role.Name
		}
		return fmt.Sprintf("unknown (OID=%d)", args[0].Int())
	})
	g.scalar("pg_table_is_visible(oid) bool", of(func(r *reader, o catalog.Object, _ arguments) any { return r.Visible(o) }))
	g.scalar("pg_type_is_visible(oid) bool", func(r *reader, args arguments) any {
		t, known := types.ByOID(catalog.OID(args[0].Int()))
		return when(known, typeIsVisible(r.Scope, t))
	})
	for _, kind := range []string{"collation", "function", "opclass", "operator"} {
		g.scalar("pg_"+kind+"_is_visible(oid) bool", always(true))
	}
	missing := []sqlerr.Code{sqlerr.UndefinedObject, sqlerr.UndefinedTable, sqlerr.UndefinedFunction, sqlerr.InvalidSchemaName, sqlerr.InvalidName}
	for _, t := range []types.Type{types.RegClass, types.RegType, types.RegNamespace, types.RegRole, types.RegProc} {
		g.scalar("to_"+t.Name()+"(text) "+t.Name(), func(r *reader, args arguments) any {
			oid, err := ObjectOID(r.Env, t, args[0].Text())
			if err != nil {
				return when(!slices.Contains(missing, sqlerr.From(err).Code), err)
			}
			return oid
		})
	}
}

func (g registrar) privileges() {
	// withUser registers the forms of a function whose first argument is a role's oid, its name, or left out.
	withUser := func(name, rest string, body function) {
		g.scalar(name+"(oid, "+rest, body)
		g.scalar(name+"(name, "+rest, func(r *reader, args arguments) any {
			if args[0].Text() == "public" {
				args[0] = types.Int(int64(catalog.Everyone))
				return body(r, args)
			}
			return byName(0, catalog.Roles, body)(r, args)
		})
		g.scalar(name+"("+rest, func(r *reader, args arguments) any { return body(r, slices.Insert(args, 0, types.Int(int64(r.User)))) })
	}
	// onObject registers those forms for an object given by oid and by name.
	onObject := func(name, more string, class catalog.Class, body function) {
		withUser(name, "oid, "+more+"text) bool", body)
		withUser(name, "text, "+more+"text) bool", byName(1, class, body))
	}
	for _, kind := range []string{"table", "sequence", "any_column"} {
		onObject("has_"+kind+"_privilege", "", catalog.Relations, hasPrivilege)
	}
	onObject("has_column_privilege", "text, ", catalog.Relations, hasPrivilege)
	onObject("has_column_privilege", "int2, ", catalog.Relations, hasPrivilege)
	onObject("has_schema_privilege", "", catalog.Schemas, hasPrivilege)
	onObject("has_database_privilege", "", catalog.Databases, hasPrivilege)
	onObject("pg_has_role", "", catalog.Roles, func(r *reader, args arguments) any {
		user, group := catalog.OID(args[0].Int()), catalog.OID(args[1].Int())
		return r.ActsAs(user, group) || !strings.EqualFold(args[2].Text(), "usage") && r.MemberOf(user, group)
	})
}

// hasPrivilege reports whether a role has, on an object, any of the privileges that the last argument lists.
func hasPrivilege(r *reader, args arguments) any {
	o := r.local(args[1])
	if o == nil {
		return nil
	}
	user, allowed := catalog.OID(args[0].Int()), false
	for word := range strings.SplitSeq(strings.ToUpper(args[len(args)-1].Text()), ",") {
		name, toGrant := strings.CutSuffix(strings.TrimSpace(word), " WITH GRANT OPTION")
		p := catalog.PrivilegeNamed(name)
		if p == 0 {
			return sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized privilege type: "%s"`, name)
		}
		allowed = allowed || r.Owns(user, o) || !toGrant && r.Allowed(user, o, p)
	}
	return allowed
}
