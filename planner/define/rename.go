package define

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/planner/parse"
)

// renamedIn returns the kind of object that a RENAME statement alters.
func renamedIn(n *ast.RenameStmt) ast.ObjectType {
	switch n.RenameType {
	case ast.ObjectType_OBJECT_COLUMN:
		return n.RelationType
	case ast.ObjectType_OBJECT_TABCONSTRAINT:
		return ast.ObjectType_OBJECT_TABLE
	}
	return n.RenameType
}

func isRelation(kind ast.ObjectType) bool {
	return slices.Contains([]string{"TABLE", "VIEW", "INDEX", "SEQUENCE"}, keyword(kind))
}

func (r *resolver) rename(n *ast.RenameStmt) {
	kind := renamedIn(n)
	if !isRelation(kind) {
		r.renameShared(r.named(kind, n.Subname, false, "ALTER"), n.Newname)
		return
	}
	if kind == ast.ObjectType_OBJECT_INDEX {
		kind = ast.ObjectType_OBJECT_TABLE // PostgreSQL lets ALTER INDEX rename any relation
	}
	switch o := r.altered(n.Relation, kind, n.MissingOk); {
	case o == nil:
	case n.RenameType == ast.ObjectType_OBJECT_COLUMN:
		requireKind(o, "table", "view")
		r.renameColumn(o.(*catalog.Table), n.Subname, n.Newname)
	case n.RenameType == ast.ObjectType_OBJECT_TABCONSTRAINT:
		requireKind(o, "table")
		if k := r.constraint(o.(*catalog.Table), n.Subname, false); k.Kind == catalog.PrimaryKey || k.Kind == catalog.Unique {
			r.renameRelation(r.Index(k.Index), n.Newname)
		} else {
			r.renameConstraint(k, n.Newname)
		}
	default:
		r.renameRelation(o, n.Newname)
	}
}

func (r *resolver) setName(o catalog.Object, name string) {
	edit(r, o, func(o catalog.Object) { o.Head().Name = name })
}

func (r *resolver) renameRelation(o catalog.Object, name string) {
	r.nameIsFree(o.Head().Parent, name, false)
	r.setName(o, name)
	if k := r.ConstraintOf(o.Head().OID); k != nil {
		r.renameConstraint(k, name)
	}
}

func (r *resolver) renameConstraint(k *catalog.Constraint, name string) {
	r.requireConstraintName(r.table(k.Parent), name)
	r.setName(k, name)
}

// renameColumn renames a column in its table and in the table's expressions. Views go by position, and need nothing.
func (r *resolver) renameColumn(t *catalog.Table, from, to string) {
	position := positions(t, []string{from}, `column "%s" does not exist`)[0]
	if t.Column(to) >= 0 {
		fail(sqlerr.DuplicateColumn, `column "%s" of relation "%s" already exists`, to, t.Name)
	}
	checkColumnName(to)
	t = t.Clone()
	t.Columns[position].Name = to
	for _, c := range t.Live() {
		c.Generated = renameIn(c.Generated, from, to)
	}
	r.put(t)
	for _, k := range r.Constraints(t.OID) {
		if k.Kind == catalog.Check {
			edit(r, k, func(k *catalog.Constraint) { k.Check = renameIn(k.Check, from, to) })
		}
	}
	for _, ix := range r.Indexes(t.OID) {
		edit(r, ix, func(ix *catalog.Index) {
			ix.Predicate, ix.Keys = renameIn(ix.Predicate, from, to), slices.Clone(ix.Keys)
			for i := range ix.Keys {
				ix.Keys[i].Expr = renameIn(ix.Keys[i].Expr, from, to)
			}
		})
	}
}

// namespaces gives, for the objects that have a bare name, their class and the error for a name that is taken.
var namespaces = map[ast.ObjectType]struct {
	class catalog.Class
	taken sqlerr.Code
}{
	ast.ObjectType_OBJECT_DATABASE:  {catalog.Databases, sqlerr.DuplicateDatabase},
	ast.ObjectType_OBJECT_ROLE:      {catalog.Roles, sqlerr.DuplicateObject},
	ast.ObjectType_OBJECT_SCHEMA:    {catalog.Schemas, sqlerr.DuplicateSchema},
	ast.ObjectType_OBJECT_EXTENSION: {catalog.Extensions, sqlerr.DuplicateObject},
}

// named finds a database, a role, a schema or an extension. If it is missing and that is allowed, the result is nil.
func (r *resolver) named(kind ast.ObjectType, name string, missingOK bool, verb string) catalog.Object {
	space, known := namespaces[kind]
	unsupported(!known, "%s %s", verb, keyword(kind))
	o, err := r.Find(space.class, name)
	if err != nil && missingOK {
		r.notice("%s, skipping", err)
		return nil
	}
	refuse(err)
	return o
}

// mayName is nameIsFree for a database, a role, a schema or an extension.
func (r *resolver) mayName(kind ast.ObjectType, name string, ifNotExists bool) bool {
	if strings.HasPrefix(name, "pg_") && kind == ast.ObjectType_OBJECT_SCHEMA {
		fail(sqlerr.ReservedName, `unacceptable schema name "%s"`, name)
	}
	if strings.HasPrefix(name, "pg_") && kind == ast.ObjectType_OBJECT_ROLE {
		fail(sqlerr.ReservedName, `role name "%s" is reserved`, name)
	}
	if _, err := r.Find(namespaces[kind].class, name); err != nil {
		return true
	}
	r.skip(ifNotExists, namespaces[kind].taken, `%s "%s" already exists`, strings.ToLower(keyword(kind)), name)
	return false
}

func (r *resolver) renameShared(o catalog.Object, name string) {
	switch o := o.(type) {
	case *catalog.Role:
		if o.OID == r.User || o.OID == r.env.SessionUser {
			fail(sqlerr.FeatureNotSupported, "session user cannot be renamed")
		}
		r.requireAdmin(o, "rename")
		r.mayName(ast.ObjectType_OBJECT_ROLE, name, false)
	case *catalog.Database:
		if r.requireOwner(o); o.OID == r.DB {
			fail(sqlerr.FeatureNotSupported, "current database cannot be renamed")
		}
		r.requireCreateDB()
		r.mayName(ast.ObjectType_OBJECT_DATABASE, name, false)
		r.lock(o.OID, AccessExclusive)
		r.Vacate = o
	default:
		r.requireOwner(o)
		refuse(r.Require(r.User, r.Object(r.DB), catalog.Create))
		r.mayName(ast.ObjectType_OBJECT_SCHEMA, name, false)
	}
	r.setName(o, name)
}

// withParts returns a relation, and the indexes and sequences that follow it to another schema or owner.
func (r *resolver) withParts(o catalog.Object) []catalog.Object {
	if s, ok := o.(*catalog.Sequence); ok && s.OwnedBy.OID != 0 {
		fail(sqlerr.FeatureNotSupported, `sequence "%s" follows table "%s"`, s.Name, r.NameOf(s.OwnedBy.OID))
	}
	all := []catalog.Object{o}
	for d := range r.Dependents(o.Head().OID) {
		if d.Class() == catalog.Relations && whole(d).container().OID == o.Head().OID {
			all = append(all, d)
		}
	}
	return all
}

func (r *resolver) setSchema(n *ast.AlterObjectSchemaStmt) {
	if n.ObjectType == ast.ObjectType_OBJECT_EXTENSION {
		r.moveExtension(parse.Word(n.Object), n.Newschema)
		return
	}
	unsupported(!isRelation(n.ObjectType), "ALTER %s SET SCHEMA", keyword(n.ObjectType))
	o := r.altered(n.Relation, n.ObjectType, n.MissingOk)
	if o == nil {
		return
	}
	requireKind(o, "table", "view", "sequence")
	to, from := r.schema(n.Newschema), catalog.Get[*catalog.Schema](r.Catalog, o.Head().Parent)
	if to.Temporary || from.Temporary {
		fail(sqlerr.FeatureNotSupported, "cannot move objects into or out of temporary schemas")
	}
	if r.requireCreate(to, o.Head().Name); to == from {
		return
	}
	for _, moved := range r.withParts(o) {
		r.nameIsFree(to.OID, moved.Head().Name, false)
		edit(r, moved, func(o catalog.Object) { o.Head().Parent = to.OID })
	}
}

func (r *resolver) alterOwner(n *ast.AlterOwnerStmt) {
	o := r.named(n.ObjectType, parse.Word(n.Object), false, "ALTER")
	r.requireOwner(o)
	r.giveTo(o, r.role(n.Newowner))
}

func (r *resolver) giveTo(o catalog.Object, owner *catalog.Role) {
	if o.Head().Owner == owner.OID {
		return
	}
	r.requireMember(owner)
	unsupported(catalog.IsSystem(owner) && o.Class() != catalog.Schemas, "giving a %s to %s", o.Noun(), owner.Name)
	requireKind(o, "table", "view", "sequence", "schema", "database", "extension")
	for _, given := range r.withParts(o) {
		edit(r, given, func(o catalog.Object) { o.Head().Owner = owner.OID })
	}
}

func (r *resolver) comment(n *ast.CommentStmt) {
	var o catalog.Object
	switch names := dotted(n.Object); {
	case n.Objtype == ast.ObjectType_OBJECT_COLUMN, n.Objtype == ast.ObjectType_OBJECT_TABCONSTRAINT:
		last := len(names) - 1
		if last == 0 {
			fail(sqlerr.SyntaxError, "column name must be qualified")
		}
		o = r.relation(rangeVar(names[:last]), false)
		r.requireOwner(o)
		requireKind(o, "table", "view")
		t := o.(*catalog.Table)
		if n.Objtype == ast.ObjectType_OBJECT_COLUMN {
			r.editColumn(t.OID, column(t, names[last]), func(c *catalog.Column) { c.Comment = n.Comment })
			return
		}
		o = r.constraint(t, names[last], false)
	case isRelation(n.Objtype):
		o = r.relation(rangeVar(names), false)
		requireKind(o, strings.ToLower(keyword(n.Objtype)))
		r.requireOwner(o)
	default:
		o = r.named(n.Objtype, parse.Word(n.Object), false, "COMMENT ON")
		r.requireOwner(o)
	}
	edit(r, o, func(o catalog.Object) { o.Head().Comment = n.Comment })
}
