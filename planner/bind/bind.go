// Package bind turns the parse tree of a query or a data change into a typed plan, by PostgreSQL's rules.
package bind

import (
	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/types"
	"vorodb/planner/parse"
	"vorodb/planner/plan"
)

// Env is what names are resolved in.
type Env struct {
	catalog.Scope
	Functions *builtin.Registry
	Session   builtin.Env // reads literals, such as times and regclass names; may be nil
}

// Binder binds one statement. After an error it is of no further use.
type Binder struct {
	Env
	Source  *parse.Statement
	Columns *plan.Columns
	// Route plans a statement of any kind, and Optimize finishes one from Statement. Package planner sets both.
	Route    func(*Binder, *ast.Node) (*plan.Statement, error)
	Optimize func(*plan.Statement) error
}

// New returns a binder for a statement, which may be nil if only Stored is called. The statement may not have parameters.
func New(env Env, source *parse.Statement) *Binder {
	return &Binder{Env: env, Source: source, Columns: new(plan.Columns)}
}

// AllowParams lets the statement have parameters. Those past the declared ones, or declared as
// the zero Type or types.Unknown, get their types from where they are used.
func (b *Binder) AllowParams(declared []types.Type) {}

// Params returns the types of the parameters, or 42P18 if one has none.
func (b *Binder) Params() ([]types.Type, error) { panic("unwritten") }

// Plan routes and optimizes a statement that another holds, such as that of EXPLAIN, DECLARE, COPY or CREATE TABLE AS.
// The two share their parameters.
func (b *Binder) Plan(node *ast.Node) (*plan.Statement, error) { return b.Route(b, node) }

// Statement binds a SELECT, INSERT, UPDATE or DELETE without optimizing it, as CREATE VIEW needs.
func (b *Binder) Statement(node *ast.Node) (*plan.Statement, error) { panic("unwritten") }

// Uses lists the relations and columns that the text bound so far names. Call RecordUses first.
func (b *Binder) Uses() []catalog.Use { panic("unwritten") }

// Pins lists what the names of relations in the text bound so far mean. Call RecordUses first.
func (b *Binder) Pins() []catalog.Pin { panic("unwritten") }

// RecordUses starts Uses and Pins afresh. Privileges are not checked from then on: the text is to be stored, not run.
func (b *Binder) RecordUses() {}

// Type resolves a type's name, with its modifiers and array bounds.
func (b *Binder) Type(name *ast.TypeName) (types.Type, error) { panic("unwritten") }

// Name returns a relation's name as written. It refuses one in another database.
func (b *Binder) Name(relation *ast.RangeVar) (catalog.Name, error) { panic("unwritten") }

// Table finds the table or view that a statement names.
func (b *Binder) Table(relation *ast.RangeVar) (*catalog.Table, error) { panic("unwritten") }

// CopyFrom plans COPY table (columns) FROM: an Insert, with defaults, over a plan.Feed that has a Col for each column.
// No names mean all columns that are not generated. The Results describe the fed columns, and Query has no Columns.
func (b *Binder) CopyFrom(relation *ast.RangeVar, columns []string, where *ast.Node) (*plan.Statement, error) {
	panic("unwritten")
}

// CopyTo plans COPY table (columns) TO as a SELECT.
func (b *Binder) CopyTo(relation *ast.RangeVar, columns []string) (*plan.Statement, error) {
	panic("unwritten")
}

// Arguments plans the arguments of EXECUTE as a SELECT of one row, with a column of each wanted type.
func (b *Binder) Arguments(args []*ast.Node, want []types.Type) (*plan.Statement, error) {
	panic("unwritten")
}

// Clause is the place where an expression stands, as messages name it.
type Clause string

// The places for expressions over one row. None allows aggregates, subqueries or sets.
const (
	InDefault         Clause = "DEFAULT expressions"
	InCheck           Clause = "check constraints"
	InGenerated       Clause = "column generation expressions"
	InIndexExpression Clause = "index expressions"
	InIndexPredicate  Clause = "index predicates"
	InTransform       Clause = "transform expressions"
)

// Row is a row of a table, for expressions to read.
type Row struct {
	Table *catalog.Table
	Cols  []plan.Col // by position; zero for a dropped column
}

// NewRow makes Cols for a table's columns.
func (b *Binder) NewRow(table *catalog.Table) Row { panic("unwritten") }

// Reads returns the positions of the columns that e reads, in order.
func (r Row) Reads(e *plan.Expr) []int { panic("unwritten") }

// Expr binds an expression over a row, which is the zero Row for a default. A check or a predicate must be boolean.
// A generation expression, an index expression or a predicate must be immutable. If column is not nil, the value is
// converted as for storing in it; else a literal of unknown type is text.
func (b *Binder) Expr(node *ast.Node, clause Clause, row Row, column *catalog.Column) (*plan.Expr, error) {
	panic("unwritten")
}

// Stored binds an expression that the catalog keeps as text, as Expr does.
func (b *Binder) Stored(text string, row Row, column *catalog.Column) (*plan.Expr, error) {
	panic("unwritten")
}

// Target binds the generated columns and the checks of a table that rows are stored in.
func (b *Binder) Target(table *catalog.Table) (plan.Target, error) { panic("unwritten") }
