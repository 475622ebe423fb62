// Package bind turns the parse tree of a query or a data change into a typed plan, by PostgreSQL's rules.
//
// It resolves names (scope.go, from.go), types expressions (expr.go, operator.go, call.go, coerce.go) and stacks
// a query's clauses as plan nodes (select.go). These hold for what it returns:
//
//   - Every operand has been converted to the type that its operator takes.
//   - The user holds the privileges that the statement needs.
//   - Every part of the tree was understood. Anything else is refused by name, with 0A000.
//
// The parse tree is only read. The first error ends the binding, so errors unwind as panics
// of type failure, which every exported method recovers.
package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/parse"
	"vorodb/planner/plan"
)

const (
	// maxDepth bounds the depth of a plan, and so of every walk over it. It is above the parser's limit
	// because the terms of a UNION nest, and so do views.
	maxDepth = 5 * parse.MaxDepth
	// maxColumns bounds a select list, a row or a list of keys, as in PostgreSQL.
	maxColumns = 1664
	// maxCols bounds the columns of a whole plan, which views over views can multiply.
	maxCols = 1 << 18
	// maxParams is what the protocol can count.
	maxParams = 65535
	// stepsPerCheck is how many expressions are bound between looks for a cancel.
	stepsPerCheck = 4096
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

	scope   *scope
	depth   int
	steps   int // counts the calls of descend
	clock   int // counts the references to columns
	tables  []plan.TableUse
	views   []*catalog.Table           // being expanded
	records map[plan.Col][]types.Field // the fields of columns that hold records
	lets    []*plan.Expr               // the latest OpLets

	allowParams bool
	params      []types.Type
	untyped     []untypedParam

	storing bool  // the text is to be stored, not run
	used    *used // nil unless storing, and inside views
}

// used is what stored text refers to.
type used struct {
	uses []catalog.Use
	pins []catalog.Pin
}

// New returns a binder for a statement, which may be nil if only Stored is called. The statement may not have parameters.
func New(env Env, source *parse.Statement) *Binder {
	return &Binder{Env: env, Source: source, Columns: new(plan.Columns)}
}

// Plan routes and optimizes a statement that another holds, such as that of EXPLAIN, DECLARE, COPY or CREATE TABLE AS.
// The two share their parameters.
func (b *Binder) Plan(node *ast.Node) (*plan.Statement, error) { return b.Route(b, node) }

// Statement binds a SELECT, INSERT, UPDATE or DELETE without optimizing it, as CREATE VIEW needs.
func (b *Binder) Statement(node *ast.Node) (_ *plan.Statement, err error) {
	defer catch(&err)
	return b.finish(b.statement(node)), nil
}

func (b *Binder) statement(node *ast.Node) (plan.Verb, query) {
	switch n := node.Node.(type) {
	case *ast.Node_SelectStmt:
		return plan.SelectVerb, b.query(n.SelectStmt)
	case *ast.Node_InsertStmt:
		return plan.InsertVerb, b.insert(n.InsertStmt)
	case *ast.Node_UpdateStmt:
		return plan.UpdateVerb, b.update(n.UpdateStmt)
	case *ast.Node_DeleteStmt:
		return plan.DeleteVerb, b.delete(n.DeleteStmt)
	}
	panic(unsupported(-1, "%s", parse.Kind(node)))
}

func (b *Binder) finish(verb plan.Verb, q query) *plan.Statement {
	return &plan.Statement{
		Verb: verb, Query: q.plan(), Results: b.results(q.columns),
		Params: b.paramTypes(), Columns: b.Columns, Tables: b.tables,
	}
}

func (b *Binder) results(columns []column) []plan.Result {
	results := make([]plan.Result, len(columns))
	for i, c := range columns {
		results[i] = plan.Result{Name: c.name, Type: b.typeOf(c), Table: c.table, Attnum: c.attnum}
	}
	return results
}

// Arguments plans the arguments of EXECUTE as a SELECT of one row, with a column of each wanted type.
// The caller has checked their number.
func (b *Binder) Arguments(args []*ast.Node, want []types.Type) (_ *plan.Statement, err error) {
	defer catch(&err)
	b.enter(inExecute)
	values := &plan.Values{Rows: make([][]*plan.Expr, 1)}
	q := query{root: values}
	for i, arg := range args {
		e := b.expr(arg)
		converted := b.convert(e, want[i], builtin.Assignment)
		if converted == nil {
			panic(errorAt(at(arg), sqlerr.DatatypeMismatch, "parameter $%d of type %s cannot be coerced to the expected type %s",
				i+1, e.Type.Base(), want[i].Base()).WithHint(rewriteHint))
		}
		col := b.Columns.New("", "", want[i])
		values.Columns, values.Rows[0] = append(values.Columns, col), append(values.Rows[0], converted)
		q.columns = append(q.columns, column{col: col})
	}
	b.leave()
	return b.finish(plan.SelectVerb, q), nil
}

// RecordUses starts Uses and Pins afresh. Privileges are not checked from then on: the text is to be stored, not run.
func (b *Binder) RecordUses() { b.storing, b.used = true, new(used) }

// Uses lists the relations and columns that the text bound so far names. Call RecordUses first.
func (b *Binder) Uses() []catalog.Use { return b.used.uses }

// Pins lists what the names of relations in the text bound so far mean. Call RecordUses first.
func (b *Binder) Pins() []catalog.Pin { return b.used.pins }

func (u *used) add(oid catalog.OID, position int) {
	if use := (catalog.Use{OID: oid, Column: position}); u != nil && !slices.Contains(u.uses, use) {
		u.uses = append(u.uses, use)
	}
}

func (u *used) pin(name catalog.Name, table *catalog.Table) {
	if u == nil || slices.ContainsFunc(u.pins, func(p catalog.Pin) bool { return p.Schema == name.Schema && p.Name == name.Name }) {
		return
	}
	names := mapped(table.Columns, func(c catalog.Column) string { return c.Name })
	u.pins = append(u.pins, catalog.Pin{Schema: name.Schema, Name: name.Name, Relation: table.OID, Columns: names})
	u.add(table.OID, catalog.Whole)
}

// require checks a privilege on a table and notes the table among those to lock.
func (b *Binder) require(user catalog.OID, table *catalog.Table, privilege catalog.Privilege, mode plan.UseMode) {
	if !b.storing {
		check(b.Require(user, table, privilege), -1)
	}
	for i := range b.tables {
		if use := &b.tables[i]; use.Table.OID == table.OID {
			use.Mode = max(use.Mode, mode)
			return
		}
	}
	b.tables = append(b.tables, plan.TableUse{Table: table, Mode: mode})
}

// descend counts a level of nesting, which the caller takes back when it is done.
func (b *Binder) descend() {
	if b.depth++; b.depth > maxDepth {
		panic(parse.TooDeep())
	}
	if b.steps++; b.steps%stepsPerCheck == 0 && b.Session != nil {
		check(b.Session.Interrupted(), -1)
	}
}

// failure is what a panic of the binder holds.
type failure = *sqlerr.Error

func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case failure:
		*err = r
	default:
		panic(r)
	}
}

// check fails with err, if there is one, at a location.
func check(err error, location int32) {
	if err != nil {
		panic(sqlerr.From(err).At(int(location)))
	}
}

func errorAt(location int32, code sqlerr.Code, format string, args ...any) failure {
	return sqlerr.New(code, format, args...).At(int(location))
}

func unsupported(location int32, format string, args ...any) failure {
	return sqlerr.Unsupported(format, args...).At(int(location))
}

// at finds where an expression starts. It is slow, so call it only to report an error.
func at(node *ast.Node) int32 { return int32(parse.Location(node)) }

func mapped[From, To any](from []From, f func(From) To) []To {
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = f(x)
	}
	return to
}
