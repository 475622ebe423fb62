package define

import (
	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/planner/parse"
)

// This file moves objects to another schema or another owner.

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
