package bind

import (
	"cmp"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

func (b *Binder) subquery(link *ast.SubLink) query {
	if clause := b.scope.clause; !clause.allowsSubqueries() {
		panic(errorAt(link.Location, sqlerr.FeatureNotSupported, "cannot use subquery in %s", strings.TrimSuffix(string(clause), "s")))
	}
	return b.query(link.Subselect.GetSelectStmt())
}

func (b *Binder) subLink(link *ast.SubLink) *plan.Expr {
	q := b.subquery(link)
	switch link.SubLinkType {
	case ast.SubLinkType_EXISTS_SUBLINK:
		return &plan.Expr{Op: plan.OpExists, Type: types.Boolean, Sub: &plan.Query{Root: q.root}}
	case ast.SubLinkType_ANY_SUBLINK, ast.SubLinkType_ALL_SUBLINK:
		return b.quantified(link, q)
	}
	if len(q.columns) != 1 {
		panic(errorAt(link.Location, sqlerr.SyntaxError, "subquery must return only one column"))
	}
	e := &plan.Expr{Op: plan.OpScalar, Type: b.typeOf(q.columns[0]), Names: []string{q.columns[0].name}, Sub: new(q.plan())}
	if link.SubLinkType == ast.SubLinkType_ARRAY_SUBLINK {
		if e.Op = plan.OpCollect; e.Type.Array().OID != 0 || !e.Type.IsArray() {
			e.Type = arrayOf(e.Type, link.Location)
		}
	}
	return e
}

// quantified binds IN, op ANY and op ALL over a subquery.
func (b *Binder) quantified(link *ast.SubLink, q query) *plan.Expr {
	name := cmp.Or(lastName(link.OperName), "=")
	all := link.SubLinkType == ast.SubLinkType_ALL_SUBLINK
	left := b.operand(link.Testexpr)
	checkWidth(q, len(left.exprs), link.Location)
	some := func(left operand) *plan.Expr {
		test := b.compareRows(name, left.exprs, mapped(q.columns, b.valueOf), link.Location)
		return negateIf(all, &plan.Expr{Op: plan.OpSome, Type: types.Boolean, Args: []*plan.Expr{negateIf(all, test)}, Sub: new(q.plan())})
	}
	// The test is evaluated for each of the subquery's rows.
	for _, e := range left.exprs {
		if !isPure(e) {
			return b.letOperand(left, some)
		}
	}
	return some(left)
}

func checkWidth(q query, want int, location int32) {
	if len(q.columns) > want {
		panic(errorAt(location, sqlerr.SyntaxError, "subquery has too many columns"))
	}
	if len(q.columns) < want {
		panic(errorAt(location, sqlerr.SyntaxError, "subquery has too few columns"))
	}
}

// rowSubquery binds a subquery that yields at most one row, as a record of the given width.
func (b *Binder) rowSubquery(link *ast.SubLink, width int) *plan.Expr {
	q := b.subquery(link)
	checkWidth(q, width, link.Location)
	var packed projection
	col := b.compute(&packed, "row", operation(plan.OpRow, types.Record, mapped(q.columns, b.valueOf)...))
	return &plan.Expr{Op: plan.OpScalar, Type: types.Record, Sub: &plan.Query{Root: packed.over(q.root), Columns: []plan.Col{col}}}
}
