package define

import (
	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/planner/parse"
)

func (r *resolver) createExtension(n *ast.CreateExtensionStmt) {
	if !r.mayName(ast.ObjectType_OBJECT_EXTENSION, n.Extname, n.IfNotExists) {
		return
	}
	available := catalog.FindExtension(n.Extname)
	if available == nil {
		refuse(sqlerr.New(sqlerr.FeatureNotSupported, `extension "%s" is not available`, n.Extname).
			WithHint("The view pg_available_extensions lists those that are."))
	}
	if !r.Allowed(r.User, r.Object(r.DB), catalog.Create) {
		fail(sqlerr.InsufficientPrivilege, `permission denied to create extension "%s"`, n.Extname)
	}
	options := byName(n.Options)
	e := &catalog.Extension{Header: r.header(r.DB, n.Extname), Version: available.Version}
	e.Comment = available.Comment
	checkVersion(e, options["new_version"])
	switch d := options["schema"]; {
	case e.Name == "plpgsql":
		e.Schema = catalog.PgCatalog
	case d != nil:
		e.Schema = r.extensionHome(r.schema(parse.Word(d.Arg)))
	default:
		e.Schema = r.extensionHome(r.firstSchema(-1))
	}
	r.put(e)
	if available.Limit != "" {
		r.notice(`extension "%s" is served in part: %s`, e.Name, available.Limit)
	}
}

// extensionHome checks that a schema can hold an extension, and keeps it from being dropped meanwhile.
func (r *resolver) extensionHome(s *catalog.Schema) catalog.OID {
	unsupported(s.Temporary || catalog.IsSystem(s), "an extension in schema %s", s.Name)
	r.lock(s.OID, AccessShare)
	return s.OID
}

func checkVersion(e *catalog.Extension, d *ast.DefElem) {
	if d != nil && parse.Word(d.Arg) != e.Version {
		fail(sqlerr.InvalidParameterValue, `extension "%s" has no version "%s"`, e.Name, parse.Word(d.Arg))
	}
}

func (r *resolver) ownExtension(name string) *catalog.Extension {
	e := r.named(ast.ObjectType_OBJECT_EXTENSION, name, false, "ALTER").(*catalog.Extension)
	r.requireOwner(e)
	return e
}

func (r *resolver) updateExtension(n *ast.AlterExtensionStmt) {
	e := r.ownExtension(n.Extname)
	checkVersion(e, byName(n.Options)["new_version"])
	r.notice(`version "%s" of extension "%s" is already installed`, e.Version, e.Name)
}

func (r *resolver) moveExtension(name, schema string) {
	edit(r, r.ownExtension(name), func(e *catalog.Extension) { e.Schema = r.extensionHome(r.schema(schema)) })
}
