package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// direction is how one key sorts.
type direction struct{ desc, nullsFirst bool }

func (d direction) key(col plan.Col) plan.SortKey {
	return plan.SortKey{Col: col, Desc: d.desc, NullsFirst: d.nullsFirst}
}

// sortItem sorts by an entry of the select list.
type sortItem struct {
	target int
	direction
}

// sortExpr sorts by an expression, in an aggregate or a window.
type sortExpr struct {
	expr *plan.Expr
	direction
}

func directionOf(by *ast.SortBy) direction {
	desc := by.SortbyDir == ast.SortByDir_SORTBY_DESC
	if by.SortbyDir == ast.SortByDir_SORTBY_USING {
		op := lastName(by.UseOp)
		if desc = op == ">"; !desc && op != "<" {
			panic(errorAt(by.Location, sqlerr.WrongObjectType, "operator %s is not a valid ordering operator", op))
		}
	}
	first := by.SortbyNulls == ast.SortByNulls_SORTBY_NULLS_FIRST
	return direction{desc, first || desc && by.SortbyNulls != ast.SortByNulls_SORTBY_NULLS_LAST}
}

// comparable gives e a type, and checks that its values have an "ordering" or an "equality".
func (b *Binder) comparable(e *plan.Expr, need string, node *ast.Node) *plan.Expr {
	if e = b.typed(e); e.Type.Comparer() == nil {
		panic(noOperator(need, e.Type, at(node)))
	}
	return e
}

func noOperator(need string, t types.Type, location int32) failure {
	return errorAt(location, sqlerr.UndefinedFunction, "could not identify an %s operator for type %s", need, t.Base())
}

func (b *Binder) sortExprs(list []*ast.Node) []sortExpr {
	checkLength(len(list), "target lists")
	return mapped(list, func(node *ast.Node) sortExpr {
		by := node.GetSortBy()
		return sortExpr{b.comparable(b.expr(by.Node), "ordering", by.Node), directionOf(by)}
	})
}

func (b *Binder) orderBy(sel *selection, list []*ast.Node) (order []sortItem) {
	for _, node := range list {
		by := node.GetSortBy()
		item := sortItem{b.keyTarget(sel, by.Node, inOrderBy, "ordering"), directionOf(by)}
		if !sortsBy(order, item.target) {
			order = append(order, item)
		}
	}
	return order
}

func sortsBy(order []sortItem, target int) bool {
	return slices.ContainsFunc(order, func(item sortItem) bool { return item.target == target })
}

// keyTarget returns the target that an item of ORDER BY, GROUP BY or DISTINCT ON means, and adds it if need be.
func (b *Binder) keyTarget(sel *selection, node *ast.Node, clause Clause, need string) int {
	b.scope.clause = clause
	i := b.listedTarget(sel.targets[:sel.listed], node, clause)
	if i < 0 {
		start := b.clock
		t := b.target(node)
		if t.expr.HasSubquery() {
			b.shape(&t)
			for i := range sel.targets {
				b.shape(&sel.targets[i])
			}
		}
		if i = slices.IndexFunc(sel.targets, func(u target) bool { return u.expr.Equal(t.expr) || t.shape != "" && u.shape == t.shape }); i >= 0 {
			b.scope.forget(start)
		} else {
			i, sel.targets = len(sel.targets), append(sel.targets, t)
			checkLength(len(sel.targets), "target lists")
		}
	}
	sel.targets[i].expr = b.comparable(sel.targets[i].expr, need, node)
	return i
}

// shape notes how a target with a subquery is written, for no two subqueries are equal once they are bound.
func (b *Binder) shape(t *target) {
	if t.shape == "" && t.node != nil && t.expr.HasSubquery() {
		t.shape = b.Source.Shape(t.node)
	}
}

// listedTarget finds the target that node gives by name or by position, or returns -1.
func (b *Binder) listedTarget(targets []target, node *ast.Node, clause Clause) int {
	if c := node.GetAConst(); c != nil {
		if c.GetIval() == nil {
			panic(errorAt(c.Location, sqlerr.SyntaxError, "non-integer constant in %s", clause))
		}
		position := int(c.GetIval().Ival)
		if position < 1 || position > len(targets) {
			panic(errorAt(c.Location, sqlerr.InvalidColumnReference, "%s position %d is not in select list", clause, position))
		}
		return position - 1
	}
	ref := node.GetColumnRef()
	if len(ref.GetFields()) != 1 {
		return -1
	}
	name, found := lastName(ref.Fields), -1
	if clause == inGroupBy && b.scope.find(name, ref.Location) != nil {
		return -1
	}
	for i, t := range targets {
		switch {
		case t.name != name:
		case found < 0:
			found = i
		case !t.expr.Equal(targets[found].expr):
			panic(errorAt(ref.Location, sqlerr.AmbiguousColumn, `%s "%s" is ambiguous`, clause, name))
		}
	}
	return found
}

func isDistinctOn(clause []*ast.Node) bool { return clause != nil && clause[0].GetNode() != nil }

// distinct returns the targets that DISTINCT compares, and the order with what DISTINCT ON adds to it.
func (b *Binder) distinct(sel *selection, clause []*ast.Node, order []sortItem) (on []int, _ []sortItem) {
	if clause == nil {
		return nil, order
	}
	if !isDistinctOn(clause) {
		if sel.listed == 0 {
			panic(sqlerr.New(sqlerr.SyntaxError, "SELECT DISTINCT must have at least one column"))
		}
		for _, item := range order {
			if item.target >= sel.listed {
				panic(errorAt(sel.targets[item.target].location(), sqlerr.InvalidColumnReference,
					"for SELECT DISTINCT, ORDER BY expressions must appear in select list"))
			}
		}
		for i := range sel.listed {
			t := &sel.targets[i]
			t.expr, on = b.comparable(t.expr, "equality", t.node), append(on, i)
		}
		return on, order
	}
	checkLength(len(clause), "target lists")
	on = mapped(clause, func(node *ast.Node) int { return b.keyTarget(sel, node, inDistinctOn, "equality") })
	other := slices.IndexFunc(order, func(item sortItem) bool { return !slices.Contains(on, item.target) })
	for i, target := range on {
		if other >= 0 && !sortsBy(order[:other], target) {
			panic(errorAt(at(clause[i]), sqlerr.InvalidColumnReference, "SELECT DISTINCT ON expressions must match initial ORDER BY expressions"))
		}
		if !sortsBy(order, target) {
			order = append(order, sortItem{target: target})
		}
	}
	return on, order
}
