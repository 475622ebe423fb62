package syscat

import (
	"cmp"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"vorodb/internal/catalog"
	"vorodb/internal/types"
	"vorodb/planner/define"
)

var sources = map[string]source{
	"nothing":        func(*reader) []thing { return nil },
	"relations":      allRelations,
	"tables":         where(allRelations, func(_ *reader, x *thing) bool { return kindOf(x.object) == 'r' }),
	"storedTables":   where(allRelations, func(_ *reader, x *thing) bool { return kindOf(x.object) == 'r' && x.table.Kind == catalog.Stored }),
	"views":          allViews,
	"sequences":      allSequences,
	"dependencies":   dependencies,
	"indexes":        parts(func(r *reader, table catalog.OID) []*catalog.Index { return r.Indexes(table) }),
	"constraints":    allConstraints,
	"attributes":     remembered(expand(allRelations, attributes)),
	"defaults":       remembered(expand(allTables, defaults)),
	"comments":       remembered(expand(commented, comments)),
	"sharedComments": expand(shared, comments),
	"schemas":        ofClass(catalog.Schemas),
	"extensions":     ofClass(catalog.Extensions),
	"databases":      allDatabases,
	"roles":          allRoles,
	"users":          where(allRoles, func(_ *reader, x *thing) bool { return role(x).Login }),
	"memberships":    expand(allRoles, memberships),
	"storedSettings": expand(shared, storedSettings),
	"defaultGrants":  defaultGrants,
	"types":          allTypes,
	"functions":      allFunctions,
	"methods":        methods,
	"opClasses":      opClasses,
	"builds":         builds,
	"session":        func(r *reader) []thing { return rows(r.session.StateRows(r.relation)...) },
	"tablespaces": func(*reader) []thing {
		return rows(Fields{"oid": 1663, "spcname": "pg_default"})
	},
	"languages": func(*reader) []thing { return rows(Fields{"oid": 12, "lanname": "internal"}) },
	"collations": func(*reader) []thing {
		return rows(
			Fields{"oid": types.DefaultCollation, "collname": "default", "collprovider": "d"},
			Fields{"oid": collations["C"], "collname": "C", "collprovider": "c", "collcollate": "C", "collctype": "C"},
			Fields{"oid": collations["POSIX"], "collname": "POSIX", "collprovider": "c", "collcollate": "POSIX", "collctype": "POSIX"},
			Fields{"oid": collations["ucs_basic"], "collname": "ucs_basic", "collprovider": "b", "colllocale": "C"},
		)
	},
	"availableExtensions": availableExtensions,

	"allowedTables":      allowed(allTables),
	"allowedViews":       allowed(allViews),
	"allowedSequences":   allowed(where(allSequences, func(r *reader, x *thing) bool { return !r.IsIdentity(x.sequence) })),
	"allowedColumns":     where(expand(allowedBy(columnPrivileges, allTables), attributes), func(_ *reader, x *thing) bool { return !x.column.Dropped }),
	"allowedConstraints": allowed(allConstraints),
	"allowedChecks":      allowedConstraints(catalog.Check, catalog.NotNull),
	"allowedForeignKeys": allowedConstraints(catalog.ForeignKey),
	"keyColumns":         expand(allowedConstraints(catalog.PrimaryKey, catalog.Unique, catalog.ForeignKey), keyColumns),
	"usedColumns":        expand(allowed(allConstraints), usedColumns),
	"privileges":         expand(allowed(allTables), privileges),
}

const columnPrivileges = catalog.Select | catalog.Insert | catalog.Update | catalog.References

var collations = map[string]catalog.OID{"C": types.CCollation, "POSIX": 951, "ucs_basic": 962}

var (
	allRelations   = ofClass(catalog.Relations)
	allTables      = where(allRelations, func(_ *reader, x *thing) bool { return x.index == nil && x.sequence == nil })
	allViews       = where(allTables, func(_ *reader, x *thing) bool { return x.table.Kind == catalog.View })
	allSequences   = where(allRelations, func(_ *reader, x *thing) bool { return x.sequence != nil })
	allConstraints = parts(func(r *reader, table catalog.OID) []*catalog.Constraint { return r.Constraints(table) })
)

// remembered keeps a source's whole list, and its list for each oid, until the catalog or the database asked about
// is another one. The lists must depend on nothing else.
func remembered(from source) source {
	type memory struct {
		catalog *catalog.Catalog
		db      catalog.OID
		lists   sync.Map // by oid, or by wholeList
	}
	const wholeList = int64(-1)
	var last atomic.Pointer[memory]
	return func(r *reader) []thing {
		key := choose(r.key.IsNull(), wholeList, r.key.Int())
		if !r.key.IsNull() && (!r.key.IsScalar() || key < 0) {
			return from(r)
		}
		m := last.Load()
		if m == nil || m.catalog != r.Catalog || m.db != r.DB {
			m = &memory{catalog: r.Catalog, db: r.DB}
			last.Store(m)
		}
		if list, known := m.lists.Load(key); known {
			return list.([]thing)
		}
		list := slices.Clip(from(r))
		if key == wholeList || r.Object(catalog.OID(key)) != nil && key == int64(catalog.OID(key)) {
			m.lists.Store(key, list)
		}
		return list
	}
}

func where(from source, keep func(*reader, *thing) bool) source {
	return func(r *reader) (kept []thing) {
		all := from(r)
		for i := range all {
			if keep(r, &all[i]) {
				kept = append(kept, all[i])
			}
		}
		return kept
	}
}

// expand turns each thing into those that more appends to a list.
func expand(from source, more func(r *reader, x thing, list []thing) []thing) source {
	return func(r *reader) (list []thing) {
		for _, x := range from(r) {
			list = more(r, x, list)
		}
		return list
	}
}

func rows(all ...Fields) (list []thing) {
	for _, fields := range all {
		list = append(list, thing{fields: fields})
	}
	return list
}

func (r *reader) local(oid types.Value) catalog.Object { return r.Local(catalog.OID(oid.Int())) }

// candidates yields the object with the key's oid, the relations with the key's name, or all the database's objects.
func (r *reader) candidates(yield func(catalog.Object) bool) {
	switch {
	case r.key.IsNull():
		r.Objects(yield)
	case r.key.IsScalar():
		if o := r.local(r.key); o != nil {
			yield(o)
		}
	default:
		for schema := range r.Children(catalog.Schemas, r.DB) {
			if o := r.Named(catalog.Relations, schema.Head().OID, r.key.Text()); o != nil && !yield(o) {
				return
			}
		}
	}
}

func (r *reader) thing(o catalog.Object) thing {
	x := thing{object: o}
	switch o := o.(type) {
	case *catalog.Table:
		x.table = o
	case *catalog.Index:
		x.index, x.table = o, r.Table(o.Table)
	case *catalog.Constraint:
		x.constraint, x.table = o, r.Table(o.Parent)
	case *catalog.Sequence:
		x.sequence, x.typ = o, o.Type
	}
	return x
}

func (r *reader) things(objects iter.Seq[catalog.Object]) (list []thing) {
	for o := range objects {
		list = append(list, r.thing(o))
	}
	return list
}

func ofClass(class catalog.Class) source {
	return remembered(where(allObjects, func(_ *reader, x *thing) bool { return x.object.Class() == class }))
}

func allObjects(r *reader) []thing   { return r.things(r.candidates) }
func allRoles(r *reader) []thing     { return r.things(r.Children(catalog.Roles, 0)) }
func allDatabases(r *reader) []thing { return r.things(r.Children(catalog.Databases, 0)) }
func shared(r *reader) []thing       { return append(allDatabases(r), allRoles(r)...) }

// parts lists the indexes or the constraints of tables. The key may name the table or the part.
func parts[T catalog.Object](of func(*reader, catalog.OID) []T) source {
	return remembered(func(r *reader) (list []thing) {
		for o := range r.candidates {
			if _, isPart := o.(T); isPart && !r.key.IsNull() {
				list = append(list, r.thing(o))
			} else if t, ok := o.(*catalog.Table); ok {
				for _, part := range of(r, t.OID) {
					list = append(list, r.thing(part))
				}
			}
		}
		return list
	})
}

// allowed keeps what the user has some privilege on, as the information schema does.
func allowed(from source) source { return allowedBy(^catalog.Privilege(0), from) }

func allowedBy(sufficient catalog.Privilege, from source) source {
	return where(from, func(r *reader, x *thing) bool {
		o := x.object
		if x.table != nil {
			o = x.table
		}
		if schema := catalog.Get[*catalog.Schema](r.Catalog, o.Head().Parent); schema.Temporary && schema.Name != r.TempSchema {
			return false
		}
		return r.Allowed(r.User, o, sufficient)
	})
}

func allowedConstraints(kinds ...catalog.ConstraintKind) source {
	return allowed(where(allConstraints, func(_ *reader, x *thing) bool { return slices.Contains(kinds, x.constraint.Kind) }))
}

// columnsOf returns the columns of a relation of any kind.
func columnsOf(x *thing) (columns []catalog.Column) {
	switch {
	case x.sequence != nil:
		return x.sequence.AsTable().Columns
	case x.index == nil:
		return x.table.Columns
	}
	for i, name := range define.IndexColumnNames(x.table, x.index) {
		if keys := x.index.Keys; i < len(keys) {
			columns = append(columns, catalog.Column{Name: name, Type: keys[i].Type})
		} else {
			columns = append(columns, catalog.Column{Name: name, Type: x.table.Columns[x.index.Include[i-len(keys)]].Type})
		}
	}
	return columns
}

func (x thing) at(columns []catalog.Column, position int) thing {
	x.column, x.position, x.typ = &columns[position], position, columns[position].Type
	return x
}

func attributes(_ *reader, x thing, list []thing) []thing {
	columns := columnsOf(&x)
	for position := range columns {
		list = append(list, x.at(columns, position))
	}
	return list
}

// expressionOf returns a column's default or generation expression, as pg_attrdef counts them.
func expressionOf(c *catalog.Column) string {
	return choose(c.Identity == 0, c.Default+c.Generated, "")
}

func defaults(_ *reader, x thing, list []thing) []thing {
	for position, c := range x.table.Live() {
		if expressionOf(c) != "" {
			list = append(list, x.at(x.table.Columns, position))
		}
	}
	return list
}

func keyColumns(_ *reader, x thing, list []thing) []thing {
	for _, position := range x.constraint.Columns {
		list = append(list, x.at(x.table.Columns, position))
	}
	return list
}

// usedColumns lists a constraint's columns, which for a foreign key are those that it points at.
func usedColumns(r *reader, x thing, list []thing) []thing {
	if x.constraint.Kind != catalog.ForeignKey {
		return keyColumns(r, x, list)
	}
	x.table = r.Table(x.constraint.References.Table)
	for _, position := range x.constraint.References.Columns {
		list = append(list, x.at(x.table.Columns, position))
	}
	return list
}

func commented(r *reader) []thing {
	if r.key.IsNull() {
		return append(allObjects(r), allConstraints(r)...)
	}
	return allObjects(r)
}

// catalogOIDs gives the system relation that lists each class of object.
var catalogOIDs = map[catalog.Class]catalog.OID{
	catalog.Databases: 1262, catalog.Roles: 1260, catalog.Schemas: 2615,
	catalog.Extensions: 3079, catalog.Relations: 1259, catalog.Constraints: 2606,
}

func comments(_ *reader, x thing, list []thing) []thing {
	add := func(number int, text string) {
		if text != "" {
			list = append(list, thing{fields: Fields{
				"objoid": x.object.Head().OID, "classoid": catalogOIDs[x.object.Class()], "objsubid": number, "description": text,
			}})
		}
	}
	add(0, x.object.Head().Comment)
	if t, ok := x.object.(*catalog.Table); ok {
		for position, c := range t.Live() {
			add(position+1, c.Comment)
		}
	}
	return list
}

func memberships(_ *reader, x thing, list []thing) []thing {
	member := role(&x)
	for _, group := range member.MemberOf {
		list = append(list, rows(Fields{"oid": member.OID, "roleid": group, "member": member.OID, "inherit_option": member.Inherit})...)
	}
	return list
}

func storedSettings(_ *reader, x thing, list []thing) []thing {
	if db, ok := x.object.(*catalog.Database); ok && len(db.Settings) > 0 {
		return append(list, rows(Fields{"setdatabase": db.OID, "setrole": 0, "setconfig": db.Settings.Strings()})...)
	}
	if role, ok := x.object.(*catalog.Role); ok && len(role.Settings) > 0 {
		return append(list, rows(Fields{"setdatabase": 0, "setrole": role.OID, "setconfig": role.Settings.Strings()})...)
	}
	return list
}

func defaultGrants(r *reader) (list []thing) {
	for i, d := range catalog.Get[*catalog.Database](r.Catalog, r.DB).Defaults {
		if len(d.Grants) > 0 {
			list = append(list, rows(Fields{
				"oid": i + 1, "defaclrole": d.Creator, "defaclnamespace": d.Schema,
				"defaclobjtype": choose(d.Sequences, "S", "r"), "defaclacl": r.aclItems(d.Creator, d.Grants),
			})...)
		}
	}
	return list
}

func privileges(r *reader, x thing, list []thing) []thing {
	for _, g := range withOwner(x.table) {
		for bit, name := range catalog.PrivilegeNames {
			if p := catalog.Privilege(1) << bit; g.Privileges&p != 0 && p != catalog.Maintain {
				x.fields = Fields{
					"grantor": r.NameOf(x.table.Owner), "grantee": cmp.Or(r.NameOf(g.Role), "PUBLIC"), "privilege_type": name,
					"is_grantable": yesNo(g.Role == x.table.Owner), "with_hierarchy": yesNo(p == catalog.Select),
				}
				list = append(list, x)
			}
		}
	}
	return list
}

func allTypes(r *reader) (list []thing) {
	if r.key.IsNull() {
		for t := range types.All() {
			list = append(list, thing{typ: t})
		}
		return list
	}
	t, found := types.ByName(r.key.Text())
	if r.key.IsScalar() {
		t, found = types.ByOID(catalog.OID(r.key.Int()))
	}
	return choose(found, []thing{{typ: t}}, nil)
}

const heapMethod catalog.OID = 2

func methods(*reader) []thing {
	list := rows(Fields{"oid": heapMethod, "amname": "heap", "amtype": "t"})
	for _, m := range catalog.Methods {
		list = append(list, rows(Fields{"oid": m.OID, "amname": m.Name, "amtype": "i"})...)
	}
	return list
}

func opClasses(r *reader) (list []thing) {
	for _, c := range catalog.OpClasses {
		if r.key.IsNull() || r.key.Int() == int64(c.OID) {
			list = append(list, rows(Fields{
				"oid": c.OID, "opcmethod": catalog.MethodNamed(c.Method).OID, "opcname": c.Name, "opcfamily": c.OID,
				"opcnamespace": r.schemaOf(c.Input), "opcintype": c.Input.OID, "opcdefault": c.Default,
			})...)
		}
	}
	return list
}

func builds(r *reader) (list []thing) {
	for _, b := range r.session.Transaction().Engine().Builds() {
		db := r.DatabaseOf(r.Object(b.Table))
		list = append(list, rows(Fields{
			"pid": b.Session, "datid": db, "datname": r.NameOf(db), "relid": b.Table, "index_relid": b.Index,
			"command": choose(b.Concurrent, "CREATE INDEX CONCURRENTLY", "CREATE INDEX"), "phase": b.Phase,
			"tuples_total": b.Total, "tuples_done": b.Done, "blocks_total": b.Total, "blocks_done": b.Done,
		})...)
	}
	return list
}
