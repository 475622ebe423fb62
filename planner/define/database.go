package define

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/planner/command"
	"vorodb/planner/parse"
)

func (r *resolver) createSchema(n *ast.CreateSchemaStmt) {
	unsupported(len(n.SchemaElts) > 0, "a statement within CREATE SCHEMA")
	refuse(r.Require(r.User, r.Object(r.DB), catalog.Create))
	owner := r.me
	if n.Authrole != nil {
		owner = r.role(n.Authrole)
		r.requireMember(owner)
	}
	if name := cmp.Or(n.Schemaname, owner.Name); r.mayName(ast.ObjectType_OBJECT_SCHEMA, name, n.IfNotExists) {
		s := &catalog.Schema{Header: r.header(r.DB, name)}
		s.Owner = owner.OID
		r.put(s)
	}
}

func (r *resolver) requireCreateDB() {
	if !r.me.Superuser && !r.me.CreateDB {
		fail(sqlerr.InsufficientPrivilege, "permission denied to create database")
	}
}

func (r *resolver) database(name string, missingOK bool) *catalog.Database {
	db, _ := r.named(ast.ObjectType_OBJECT_DATABASE, name, missingOK, "").(*catalog.Database)
	if db != nil {
		r.requireOwner(db)
	}
	return db
}

func (r *resolver) createDatabase(n *ast.CreatedbStmt) {
	r.requireCreateDB()
	r.mayName(ast.ObjectType_OBJECT_DATABASE, n.Dbname, false)
	options, owner := byName(n.Options), r.User
	if d := options["owner"]; d.GetArg() != nil {
		role := r.roleNamed(parse.Word(d.Arg))
		r.requireMember(role)
		unsupported(catalog.IsSystem(role), "giving a database to %s", role.Name)
		owner = role.OID
	}
	delete(options, "owner")
	objects := catalog.NewDatabase(r.env.NewOID(), r.env.NewOID(), n.Dbname, owner)
	configure(objects[0].(*catalog.Database), options)
	for _, o := range objects {
		r.put(o)
	}
}

func (r *resolver) alterDatabase(n *ast.AlterDatabaseStmt) {
	edit(r, r.database(n.Dbname, false), func(db *catalog.Database) { configure(db, byName(n.Options)) })
}

// given lists, for each fixed property of a database, the ways to ask for what every database has.
var given = map[string][]string{
	"template": {"template0", "template1"}, "encoding": {"utf8", "utf-8", "unicode", "6"},
	"locale": byteLocales, "lc_collate": byteLocales, "lc_ctype": byteLocales, "locale_provider": {"libc"},
	"tablespace": {"pg_default"}, "strategy": {"wal_log", "file_copy"},
	"allow_connections": {"true", "on"}, "is_template": {"false", "off"},
}

var byteLocales = []string{"c", "posix", "c.utf8", "c.utf-8"}

func configure(db *catalog.Database, options map[string]*ast.DefElem) {
	for name, d := range options {
		switch {
		case d.Arg == nil:
		case name == "connection_limit":
			db.ConnectionLimit = connectionLimit(d)
		default:
			unsupported(!slices.Contains(given[name], strings.ToLower(parse.Word(d.Arg))), "database option %s = %s", name, parse.Word(d.Arg))
		}
	}
}

func connectionLimit(d *ast.DefElem) int {
	if integer(d) < -1 {
		fail(sqlerr.InvalidParameterValue, "invalid connection limit: %d", integer(d))
	}
	return int(integer(d))
}

func (r *resolver) setForDatabase(n *ast.AlterDatabaseSetStmt) {
	edit(r, r.database(n.Dbname, false), func(db *catalog.Database) { db.Settings = r.set(db.Settings, n.Setstmt) })
}

// set applies a SET or a RESET to stored settings.
func (r *resolver) set(settings catalog.Options, n *ast.VariableSetStmt) catalog.Options {
	name := strings.ToLower(n.Name)
	unsupported(name == "role" || name == "session_authorization", "a stored setting of %s", name)
	switch n.Kind {
	case ast.VariableSetKind_VAR_RESET_ALL:
		return nil
	case ast.VariableSetKind_VAR_RESET, ast.VariableSetKind_VAR_SET_DEFAULT:
		return settings.Without(name)
	}
	unsupported(n.Kind != ast.VariableSetKind_VAR_SET_VALUE, "this form of SET %s", name)
	args := must(command.SetArguments(r.Binder, n))
	return append(settings.Without(name), catalog.Option{Name: name, Value: must(r.env.CheckSetting(name, args))})
}

func (r *resolver) dropDatabase(n *ast.DropdbStmt) {
	db := r.database(n.Dbname, n.MissingOk)
	if db == nil {
		return
	}
	if db.OID == r.DB {
		fail(sqlerr.ObjectInUse, "cannot drop the currently open database")
	}
	r.Vacate, r.Force = db, byName(n.Options)["force"] != nil
	var schemas []catalog.OID
	for s := range r.Children(catalog.Schemas, db.OID) {
		if !catalog.IsSystem(s) {
			schemas = append(schemas, s.Head().OID)
		}
	}
	for e := range r.Children(catalog.Extensions, db.OID) {
		r.remove(e)
	}
	Discard(schemas...).resolve(r)
	// Once the database is vacant nobody holds its objects, and waiting for them would come before vacating it.
	r.Locks = nil
	r.remove(db)
}
