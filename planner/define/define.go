// Package define works out what a DDL statement changes.
//
// Resolve applies a statement to a private draft of the catalog, and returns the locks that it needs and the steps
// that bring the database to that draft. It has no other effect, so the caller can take the locks and, if the
// catalog has moved on meanwhile, simply resolve again.
//
// Nearly every line here can refuse the statement. As in a recursive parser, a refusal unwinds by a panic of a
// private type, which the exported functions turn back into an error.
package define

import (
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/bind"
	"vorodb/planner/parse"
	"vorodb/planner/plan"
)

// Statement is a DDL statement whose names are not resolved yet. It may be resolved many times.
type Statement struct {
	Tag    string
	Source *parse.Statement // nil for a statement that the server makes itself
	// OutsideTransaction is the statement's name in the error for running it in a transaction block, or "" if it may.
	OutsideTransaction string
	// ReadOnly marks the statements that a read-only transaction may run.
	ReadOnly bool

	resolve func(*resolver)
}

// Env is what resolving needs besides a binder.
type Env struct {
	SessionUser catalog.OID
	NewOID      func() catalog.OID
	// Evaluate computes an expression that reads no column.
	Evaluate func(*plan.Columns, *plan.Expr) (types.Value, error)
	// CheckSetting returns the text that SET name = args would store, if that is valid.
	CheckSetting func(name string, args []string) (string, error)
}

// Change is what a statement does.
type Change struct {
	Locks []Lock
	// Vacate is a database that no other session may be using, or nil. With Force, those that do are ended.
	Vacate  *catalog.Database
	Force   bool
	Steps   []Step
	Notices []*sqlerr.Error
}

// Lock is a lock on an object, to be held until the transaction ends.
type Lock struct {
	OID  catalog.OID
	Mode LockMode
}

// LockMode is one of PostgreSQL's table lock modes.
type LockMode uint8

// The lock modes, numbered as the parser numbers them.
const (
	AccessShare LockMode = iota + 1
	RowShare
	RowExclusive
	ShareUpdateExclusive
	Share
	ShareRowExclusive
	Exclusive
	AccessExclusive
)

// Step is one of the types below.
type Step any

type (
	// Put adds an object or replaces it. A new index is built, beside writers if Concurrently is set.
	Put struct {
		Object       catalog.Object
		Concurrently bool
	}
	// Delete removes an object.
	Delete struct{ Object catalog.Object }
	// Rewrite replaces the definitions of a table and of its indexes, and recomputes one column of every row.
	// Value reads the old row from Old.
	Rewrite struct {
		Table   *catalog.Table
		Indexes []*catalog.Index
		Column  int
		Columns *plan.Columns
		Old     []plan.Col
		Value   *plan.Expr
	}
	// Validate checks a table's rows against a constraint.
	Validate struct{ Constraint *catalog.Constraint }
	// Fill runs the INSERT of a CREATE TABLE AS.
	Fill struct{ Insert *plan.Statement }
	// Truncate removes a table's rows.
	Truncate struct{ Table *catalog.Table }
	// Vacuum drops a table's dead rows and brings its indexes into shape.
	Vacuum struct{ Table *catalog.Table }
	// Reindex builds an index afresh.
	Reindex struct {
		Index        *catalog.Index
		Concurrently bool
	}
	// Restart makes Next the next value of a sequence.
	Restart struct {
		Sequence *catalog.Sequence
		Next     int64
	}
)

// Parse returns the statement, or nil if node is not DDL.
func Parse(b *bind.Binder, node *ast.Node) (s *Statement, err error) {
	defer rescue(&err)
	if s = classify(b, node); s != nil {
		s.Source = b.Source
	}
	return s, nil
}

func classify(b *bind.Binder, node *ast.Node) *Statement {
	switch n := node.Node.(type) {
	case *ast.Node_CreateStmt:
		return statement("CREATE TABLE", (*resolver).createTable, n.CreateStmt)
	case *ast.Node_CreateTableAsStmt:
		return tableFromQuery(b, n.CreateTableAsStmt)
	case *ast.Node_SelectStmt:
		return selectInto(b, n.SelectStmt)
	case *ast.Node_ViewStmt:
		return statement("CREATE VIEW", (*resolver).createView, n.ViewStmt)
	case *ast.Node_IndexStmt:
		return statement("CREATE INDEX", (*resolver).createIndex, n.IndexStmt).outside(n.IndexStmt.Concurrent, " CONCURRENTLY")
	case *ast.Node_CreateSeqStmt:
		return statement("CREATE SEQUENCE", (*resolver).createSequence, n.CreateSeqStmt)
	case *ast.Node_CreateSchemaStmt:
		return statement("CREATE SCHEMA", (*resolver).createSchema, n.CreateSchemaStmt)
	case *ast.Node_CreateExtensionStmt:
		return statement("CREATE EXTENSION", (*resolver).createExtension, n.CreateExtensionStmt)
	case *ast.Node_CreatedbStmt:
		return statement("CREATE DATABASE", (*resolver).createDatabase, n.CreatedbStmt).outside(true, "")
	case *ast.Node_CreateRoleStmt:
		return statement("CREATE ROLE", (*resolver).createRole, n.CreateRoleStmt)

	case *ast.Node_AlterTableStmt:
		return statement("ALTER "+keyword(n.AlterTableStmt.Objtype), (*resolver).alterRelation, n.AlterTableStmt)
	case *ast.Node_AlterSeqStmt:
		return statement("ALTER SEQUENCE", (*resolver).alterSequence, n.AlterSeqStmt)
	case *ast.Node_AlterExtensionStmt:
		return statement("ALTER EXTENSION", (*resolver).updateExtension, n.AlterExtensionStmt)
	case *ast.Node_AlterDatabaseStmt:
		return statement("ALTER DATABASE", (*resolver).alterDatabase, n.AlterDatabaseStmt)
	case *ast.Node_AlterDatabaseSetStmt:
		return statement("ALTER DATABASE", (*resolver).setForDatabase, n.AlterDatabaseSetStmt)
	case *ast.Node_AlterRoleStmt:
		return statement("ALTER ROLE", (*resolver).alterRole, n.AlterRoleStmt)
	case *ast.Node_AlterRoleSetStmt:
		return statement("ALTER ROLE", (*resolver).setForRole, n.AlterRoleSetStmt)
	case *ast.Node_RenameStmt:
		return statement("ALTER "+keyword(renamedIn(n.RenameStmt)), (*resolver).rename, n.RenameStmt)
	case *ast.Node_AlterObjectSchemaStmt:
		return statement("ALTER "+keyword(n.AlterObjectSchemaStmt.ObjectType), (*resolver).setSchema, n.AlterObjectSchemaStmt)
	case *ast.Node_AlterOwnerStmt:
		return statement("ALTER "+keyword(n.AlterOwnerStmt.ObjectType), (*resolver).alterOwner, n.AlterOwnerStmt)
	case *ast.Node_CommentStmt:
		return statement("COMMENT", (*resolver).comment, n.CommentStmt)

	case *ast.Node_DropStmt:
		return statement("DROP "+keyword(n.DropStmt.RemoveType), (*resolver).dropObjects, n.DropStmt).
			outside(n.DropStmt.Concurrent, " CONCURRENTLY")
	case *ast.Node_DropdbStmt:
		return statement("DROP DATABASE", (*resolver).dropDatabase, n.DropdbStmt).outside(true, "")
	case *ast.Node_DropRoleStmt:
		return statement("DROP ROLE", (*resolver).dropRoles, n.DropRoleStmt)
	case *ast.Node_DropOwnedStmt:
		return statement("DROP OWNED", (*resolver).dropOwned, n.DropOwnedStmt)
	case *ast.Node_ReassignOwnedStmt:
		return statement("REASSIGN OWNED", (*resolver).reassignOwned, n.ReassignOwnedStmt)

	case *ast.Node_GrantStmt:
		return statement(grantVerb(n.GrantStmt.IsGrant), (*resolver).grant, n.GrantStmt)
	case *ast.Node_GrantRoleStmt:
		return statement(grantVerb(n.GrantRoleStmt.IsGrant)+" ROLE", (*resolver).grantRoles, n.GrantRoleStmt)
	case *ast.Node_AlterDefaultPrivilegesStmt:
		return statement("ALTER DEFAULT PRIVILEGES", (*resolver).grantByDefault, n.AlterDefaultPrivilegesStmt)

	case *ast.Node_TruncateStmt:
		return statement("TRUNCATE TABLE", (*resolver).truncate, n.TruncateStmt)
	case *ast.Node_VacuumStmt:
		s := statement("ANALYZE", (*resolver).vacuum, n.VacuumStmt)
		if s.ReadOnly = true; n.VacuumStmt.IsVacuumcmd {
			s.Tag, s.OutsideTransaction = "VACUUM", "VACUUM"
		}
		return s
	case *ast.Node_ReindexStmt:
		return statement("REINDEX", (*resolver).reindex, n.ReindexStmt).outside(concurrently(n.ReindexStmt), " CONCURRENTLY")
	}
	return nil
}

func statement[T any](tag string, resolve func(*resolver, T), node T) *Statement {
	return &Statement{Tag: tag, resolve: func(r *resolver) { resolve(r, node) }}
}

func (s *Statement) outside(transaction bool, suffix string) *Statement {
	if transaction {
		s.OutsideTransaction = s.Tag + suffix
	}
	return s
}

// keyword spells a kind of object as SQL does.
func keyword(kind ast.ObjectType) string {
	if kind == ast.ObjectType_OBJECT_MATVIEW {
		return "MATERIALIZED VIEW"
	}
	return strings.ReplaceAll(strings.TrimPrefix(kind.String(), "OBJECT_"), "_", " ")
}

// Resolve works out the statement's change to the catalog of b, which must be a new binder for s.Source.
func (s *Statement) Resolve(b *bind.Binder, env Env) (change *Change, err error) {
	defer func() {
		if s.Source != nil {
			err = s.Source.Locate(err)
		}
	}()
	defer rescue(&err)
	r := &resolver{Binder: b, env: env, before: b.Catalog}
	if r.me = catalog.Get[*catalog.Role](b.Catalog, b.User); r.me == nil && s.Source != nil {
		fail(sqlerr.UndefinedObject, "role %d was concurrently dropped", b.User)
	}
	s.resolve(r)
	return &r.Change, nil
}
