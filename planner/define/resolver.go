package define

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/planner/bind"
	"vorodb/planner/parse"
)

// resolver works out one statement. Its binder's catalog is the draft, so each part of a statement sees the earlier ones.
type resolver struct {
	*bind.Binder
	Change
	env    Env
	before *catalog.Catalog
	me     *catalog.Role
}

type refusal struct{ error }

// refuse ends the statement with err, unless that is nil.
func refuse(err error) {
	if err != nil {
		panic(refusal{err})
	}
}

func fail(code sqlerr.Code, format string, args ...any) { refuse(sqlerr.New(code, format, args...)) }

func must[T any](value T, err error) T {
	refuse(err)
	return value
}

// unsupported refuses a feature if it is used.
func unsupported(used bool, format string, args ...any) {
	if used {
		refuse(sqlerr.Unsupported(format, args...))
	}
}

func rescue(err *error) {
	switch p := recover().(type) {
	case nil:
	case refusal:
		*err = p.error
	default:
		panic(p)
	}
}

func (r *resolver) tell(notice *sqlerr.Error) { r.Notices = append(r.Notices, notice) }

func (r *resolver) notice(format string, args ...any) {
	r.tell(sqlerr.New(sqlerr.SuccessfulCompletion, format, args...))
}

// skip refuses the statement, or only gives notice if IF EXISTS or IF NOT EXISTS allows that.
func (r *resolver) skip(allowed bool, code sqlerr.Code, format string, args ...any) {
	if !allowed {
		fail(code, format, args...)
	}
	if strings.HasSuffix(format, "does not exist") {
		code = sqlerr.SuccessfulCompletion
	}
	r.tell(sqlerr.New(code, format+", skipping", args...))
}

func (r *resolver) do(step Step) { r.Steps = append(r.Steps, step) }

// isNew reports whether this statement made the object, so that it has no rows and nobody else can see it.
func (r *resolver) isNew(oid catalog.OID) bool { return r.before.Object(oid) == nil }

func (r *resolver) lock(oid catalog.OID, mode LockMode) {
	if o := r.before.Object(oid); o != nil && !catalog.IsSystem(o) {
		r.Locks = append(r.Locks, Lock{OID: oid, Mode: mode})
	}
}

// put adds or replaces an object. Its locks keep out others who would change it, or drop what it refers to.
func (r *resolver) put(o catalog.Object) {
	h := o.Head()
	r.lock(h.OID, ShareUpdateExclusive)
	r.lock(h.Parent, AccessShare)
	r.lock(h.Owner, AccessShare)
	// A regclass literal may hold any number, and must not tie down what another database has under that oid.
	h.Uses = slices.DeleteFunc(slices.Clone(h.Uses), func(use catalog.Use) bool { return r.Local(use.OID) == nil })
	for _, use := range h.Uses {
		r.lock(use.OID, AccessShare)
	}
	r.Catalog = r.Put(o)
	if len(r.Steps) > 0 {
		if last, ok := r.Steps[len(r.Steps)-1].(Put); ok && last.Object.Head().OID == h.OID {
			r.Steps = r.Steps[:len(r.Steps)-1]
		}
	}
	r.do(Put{Object: o})
}

// edit puts a changed copy of an object's newest draft.
func edit[T catalog.Object](r *resolver, o T, change func(T)) {
	o = catalog.Copy(catalog.Get[T](r.Catalog, o.Head().OID))
	change(o)
	r.put(o)
}

func (r *resolver) remove(o catalog.Object) {
	r.lock(o.Head().OID, AccessExclusive)
	r.Catalog = r.Delete(o.Head().OID)
	r.do(Delete{o})
}

// header starts a new object that the user owns.
func (r *resolver) header(parent catalog.OID, name string) catalog.Header {
	return catalog.Header{OID: r.env.NewOID(), Parent: parent, Name: name, Owner: r.User}
}

// table returns the newest draft of a table.
func (r *resolver) table(oid catalog.OID) *catalog.Table { return r.Catalog.Table(oid) }

func (r *resolver) requireOwner(o catalog.Object) {
	if !r.Owns(r.User, o) {
		fail(sqlerr.InsufficientPrivilege, "must be owner of %s %s", o.Noun(), o.Head().Name)
	}
	if catalog.IsSystem(o) {
		fail(sqlerr.InsufficientPrivilege, `permission denied: "%s" is a system catalog`, o.Head().Name)
	}
}

func requireKind(o catalog.Object, nouns ...string) {
	if !slices.Contains(nouns, o.Noun()) {
		article := "a"
		if nouns[0] == "index" {
			article = "an"
		}
		fail(sqlerr.WrongObjectType, `"%s" is not %s %s`, o.Head().Name, article, nouns[0])
	}
}

// relation finds a relation. If it is missing and that is allowed, the result is nil.
func (r *resolver) relation(written *ast.RangeVar, missingOK bool) catalog.Object {
	name := must(r.Name(written))
	o := must(r.Lookup(name))
	switch {
	case o != nil:
	case missingOK:
		r.skip(true, sqlerr.UndefinedTable, `relation "%s" does not exist`, name.Name)
	default:
		if name.Schema != "" && name.Schema != "pg_temp" {
			r.schema(name.Schema)
		}
		fail(sqlerr.UndefinedTable, `relation "%s" does not exist`, name)
	}
	return o
}

// storedTable finds and locks a table that holds rows.
func (r *resolver) storedTable(written *ast.RangeVar, mode LockMode) *catalog.Table {
	o := r.relation(written, false)
	requireKind(o, "table")
	if catalog.IsSystem(o) {
		r.requireOwner(o)
	}
	r.lock(o.Head().OID, mode)
	return o.(*catalog.Table)
}

// rangeVar reads a dotted name as that of a relation.
func rangeVar(names []string) *ast.RangeVar {
	if len(names) > 3 {
		fail(sqlerr.SyntaxError, "improper relation name (too many dotted names): %s", strings.Join(names, "."))
	}
	parts := append(make([]string, 3-len(names)), names...)
	return &ast.RangeVar{Catalogname: parts[0], Schemaname: parts[1], Relname: parts[2], Location: -1}
}

func dotted(list *ast.Node) []string { return parse.Names(list.GetList().GetItems()) }

func (r *resolver) schema(name string) *catalog.Schema { return must(r.FindSchema(name)) }

// column returns the position of a column that must exist.
func column(t *catalog.Table, name string) int {
	position := t.Column(name)
	if position < 0 {
		fail(sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, t.Name)
	}
	return position
}

// home returns the schema for a new relation, and the relation's persistence.
func (r *resolver) home(written *ast.RangeVar) (*catalog.Schema, catalog.Persistence) {
	name, persistence := must(r.Name(written)), catalog.Persistence(written.Relpersistence[0])
	var s *catalog.Schema
	switch {
	case name.Schema == "pg_temp", name.Schema == "" && persistence == catalog.Temporary:
		s = r.tempSchema()
	case name.Schema != "":
		s = r.schema(name.Schema)
	default:
		s = r.firstSchema(written.Location)
	}
	switch {
	case s.Temporary && s.Name == r.TempSchema:
		return s, catalog.Temporary
	case s.Temporary:
		fail(sqlerr.InvalidTableDefinition, "cannot create relations in temporary schemas of other sessions")
	case persistence == catalog.Temporary:
		fail(sqlerr.InvalidTableDefinition, "cannot create temporary relation in non-temporary schema")
	}
	r.requireCreate(s, name.Name)
	return s, persistence
}

// firstSchema returns where an object with a bare name is created.
func (r *resolver) firstSchema(location int32) *catalog.Schema {
	path := r.Path(false)
	if len(path) == 0 {
		refuse(sqlerr.New(sqlerr.InvalidSchemaName, "no schema has been selected to create in").At(int(location)))
	}
	return path[0]
}

func (r *resolver) requireCreate(s *catalog.Schema, name string) {
	refuse(r.Require(r.User, s, catalog.Create))
	if catalog.IsSystem(s) {
		fail(sqlerr.InsufficientPrivilege, `permission denied to create "%s.%s"`, s.Name, name)
	}
}

func (r *resolver) tempSchema() *catalog.Schema {
	if db := r.Object(r.DB); !r.Allowed(r.User, db, catalog.CreateTemp) {
		fail(sqlerr.InsufficientPrivilege, `permission denied to create temporary tables in database "%s"`, db.Head().Name)
	}
	s := r.Schema(r.TempSchema)
	if s == nil {
		s = &catalog.Schema{Header: r.header(r.DB, r.TempSchema), Temporary: true}
		s.Owner = catalog.PostgresRole
		r.put(s)
	}
	return s
}

// nameIsFree reports whether a relation may take the name. If not, it refuses the statement unless skipping is allowed.
func (r *resolver) nameIsFree(schema catalog.OID, name string, ifNotExists bool) bool {
	if r.Named(catalog.Relations, schema, name) == nil {
		return true
	}
	r.skip(ifNotExists, sqlerr.DuplicateTable, `relation "%s" already exists`, name)
	return false
}

// maxName is the length in bytes to which the parser cuts identifiers.
const maxName = 63

// chooseName makes up a name such as items_tag_key1 for a relation or a constraint of table t.
func (r *resolver) chooseName(t *catalog.Table, columns []string, label string) string {
	for n := 0; ; n++ {
		suffix := "_" + label
		if n > 0 {
			suffix += strconv.Itoa(n)
		}
		first, second := t.Name, strings.Join(append([]string{""}, columns...), "_")
		for len(first)+len(second)+len(suffix) > maxName {
			if len(first) >= len(second) {
				first = first[:len(first)-1]
			} else {
				second = second[:len(second)-1]
			}
		}
		name := strings.ToValidUTF8(first, "") + strings.ToValidUTF8(second, "") + suffix
		if r.Named(catalog.Relations, t.Parent, name) == nil && r.Named(catalog.Constraints, t.OID, name) == nil {
			return name
		}
	}
}

// describe names an object in a message about dependencies.
func (r *resolver) describe(o catalog.Object) string {
	h := o.Head()
	switch o.Class() {
	case catalog.Constraints:
		return fmt.Sprintf("constraint %s on %s", h.Name, r.describe(r.Object(h.Parent)))
	case catalog.Relations:
		return o.Noun() + " " + r.Shortest(o)
	}
	return o.Noun() + " " + h.Name
}
