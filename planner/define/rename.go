package define

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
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
