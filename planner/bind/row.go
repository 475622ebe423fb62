package bind

import (
	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// Row is a row of a table, for expressions to read.
type Row struct {
	Table *catalog.Table
	Cols  []plan.Col // by position; zero for a dropped column
}

// NewRow makes Cols for a table's columns.
func (b *Binder) NewRow(table *catalog.Table) Row { return Row{table, b.newCols(table, table.Name)} }

// Reads returns the positions of the columns that e reads, in order.
func (r Row) Reads(e *plan.Expr) (positions []int) {
	read := e.Needs().Columns
	for i, col := range r.Cols {
		if read.Has(col) {
			positions = append(positions, i)
		}
	}
	return positions
}

// Expr binds an expression over a row, which is the zero Row for a default. A check or a predicate must be boolean.
// A generation expression, an index expression or a predicate must be immutable. If column is not nil, the value is
// converted as for storing in it; else a literal of unknown type is text.
func (b *Binder) Expr(node *ast.Node, clause Clause, row Row, column *catalog.Column) (_ *plan.Expr, err error) {
	defer catch(&err)
	e := b.rowExpr(node, clause, row, column)
	if message := mustBeImmutable[clause]; message != "" && e.Contains(isMutable) {
		return nil, sqlerr.New(sqlerr.InvalidObjectDefinition, "%s", message)
	}
	return e, nil
}

var mustBeImmutable = map[Clause]string{
	InGenerated:       "generation expression is not immutable",
	InIndexExpression: "functions in index expression must be marked IMMUTABLE",
	InIndexPredicate:  "functions in index predicate must be marked IMMUTABLE",
}

func isMutable(e *plan.Expr) bool { return e.Func != nil && e.Func.Volatility != builtin.Immutable }

func (b *Binder) rowExpr(node *ast.Node, clause Clause, row Row, column *catalog.Column) (e *plan.Expr) {
	outer := b.scope
	b.scope = &scope{clause: clause}
	if row.Table != nil {
		b.scope.rels = []*relation{b.tableRelation(row.Table, nil, row.Cols)}
	}
	switch {
	case clause == InCheck:
		e = b.test(node, "CHECK")
	case clause == InIndexPredicate || clause == inCopyWhere:
		e = b.test(node, "WHERE")
	case column == nil:
		e = b.typed(b.expr(node))
	case clause == InTransform:
		e = b.assign(b.expr(node), column, "expression", nil)
	default:
		e = b.assign(b.expr(node), column, "default expression", nil)
	}
	b.scope = outer
	return e
}

// Stored binds an expression that the catalog keeps as text, as Expr does.
func (b *Binder) Stored(text string, row Row, column *catalog.Column) (_ *plan.Expr, err error) {
	defer catch(&err)
	return b.stored(text, row, column), nil
}

func (b *Binder) stored(text string, row Row, column *catalog.Column) (e *plan.Expr) {
	b.inText("SELECT "+text, func(stmt *ast.SelectStmt) { e = b.rowExpr(soleExpr(stmt), InTransform, row, column) })
	return e
}

// soleExpr returns the expression of a SELECT that has nothing else.
func soleExpr(stmt *ast.SelectStmt) *ast.Node {
	if len(stmt.TargetList) != 1 || stmt.TargetList[0].GetResTarget().Name != "" ||
		stmt.FromClause != nil || stmt.WhereClause != nil || hasTail(stmt) {
		panic(sqlerr.New(sqlerr.SyntaxError, "expected a single expression"))
	}
	return stmt.TargetList[0].GetResTarget().Val
}

// Target binds the generated columns and the checks of a table that rows are stored in.
func (b *Binder) Target(table *catalog.Table) (_ plan.Target, err error) {
	defer catch(&err)
	return b.storage(table, table.Name), nil
}

func (b *Binder) storage(table *catalog.Table, alias string) plan.Target {
	t := plan.Target{Table: table, Alias: alias, New: b.newCols(table, alias), Generated: make([]*plan.Expr, len(table.Columns))}
	row := Row{table, t.New}
	for i, c := range table.Live() {
		if c.Generated != "" {
			t.Generated[i] = b.stored(c.Generated, row, c)
		}
	}
	for _, k := range b.Constraints(table.OID) {
		if k.Kind == catalog.Check {
			cond := b.stored(k.Check, row, &catalog.Column{Type: types.Boolean})
			t.Checks = append(t.Checks, plan.Check{Name: k.Name, Cond: cond})
		}
	}
	return t
}

// defaultOf returns what DEFAULT means for a column.
func (b *Binder) defaultOf(c *catalog.Column) *plan.Expr {
	if c.Default == "" {
		return null(c.Type)
	}
	return b.stored(c.Default, Row{}, c)
}
