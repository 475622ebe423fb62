package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/planner/plan"
)

// groupBy returns the expressions that GROUP BY lists.
func (b *Binder) groupBy(sel *selection, list []*ast.Node) (keys []*plan.Expr) {
	for _, node := range list {
		if row := node.GetRowExpr(); row != nil && row.RowFormat == ast.CoercionForm_COERCE_IMPLICIT_CAST {
			keys = append(keys, b.groupBy(sel, row.Args)...)
			continue
		}
		if set := node.GetGroupingSet(); set != nil {
			if set.Kind != ast.GroupingSetKind_GROUPING_SET_EMPTY {
				panic(unsupported(set.Location, "GROUP BY with ROLLUP, CUBE or GROUPING SETS"))
			}
			continue
		}
		i := b.keyTarget(sel, node, inGroupBy, "equality")
		t := sel.targets[i]
		if t.calls.aggregate != 0 {
			panic(aggregatesNotAllowed(t.calls.aggregate-1, inGroupBy))
		}
		if t.calls.window != 0 {
			panic(windowsNotAllowed(t.calls.window-1, inGroupBy))
		}
		keys = append(keys, t.expr)
		checkLength(len(keys), "target lists")
	}
	return keys
}

func aggregatesNotAllowed(location int32, clause Clause) failure {
	return errorAt(location, sqlerr.GroupingError, "aggregate functions are not allowed in %s", clause)
}

// aggregateValue registers a call of an aggregate, whose arguments were bound since the clock stood at start.
// The call belongs to the innermost query whose columns it reads.
func (b *Binder) aggregateValue(f *ast.FuncCall, match builtin.Match, args []*plan.Expr, start int, before calls) *plan.Expr {
	call := plan.AggregateCall{Func: match.Aggregate, Args: args, Distinct: f.AggDistinct}
	order := b.sortExprs(f.AggOrder)
	call.Filter = b.condition(f.AggFilter, inFilter, "FILTER")
	if f.AggDistinct {
		b.checkDistinct(f, args, order)
	}
	owner := b.scope
	for s := b.scope; s != nil; s = s.parent {
		if s.lastRead > start {
			owner = s
			break
		}
	}
	b.checkNesting(f.Location, owner, before)
	owner.forget(start)
	owner.latest.aggregate = f.Location + 1

	call.OrderBy = mapped(order, func(by sortExpr) plan.SortKey { return by.key(b.groupedColumn(owner, by.expr)) })
	i := slices.IndexFunc(owner.aggregates, func(c plan.AggregateCall) bool { return sameCall(c, call) })
	if i < 0 {
		call.Col = b.Columns.New("", match.Aggregate.Name, match.Result)
		i, owner.aggregates = len(owner.aggregates), append(owner.aggregates, call)
		checkLength(len(owner.aggregates), "lists of aggregates")
	}
	return b.late(b.Columns.Ref(owner.aggregates[i].Col), owner)
}

func sameCall(x, y plan.AggregateCall) bool {
	return x.Func == y.Func && x.Distinct == y.Distinct && x.Filter.Equal(y.Filter) &&
		slices.EqualFunc(x.Args, y.Args, (*plan.Expr).Equal) && slices.Equal(x.OrderBy, y.OrderBy)
}

// groupedColumn returns a column of the input of a query's aggregates that holds e.
func (b *Binder) groupedColumn(s *scope, e *plan.Expr) plan.Col {
	if i := slices.IndexFunc(s.grouped.exprs, e.Equal); i >= 0 {
		return s.grouped.cols[i]
	}
	checkLength(len(s.grouped.cols), "target lists")
	return b.columnOf(&s.grouped, e)
}

func (b *Binder) checkDistinct(f *ast.FuncCall, args []*plan.Expr, order []sortExpr) {
	for i, arg := range args {
		args[i] = b.comparable(arg, "equality", f.Args[min(i, len(f.Args)-1)])
	}
	for i, by := range order {
		if !slices.ContainsFunc(args, func(arg *plan.Expr) bool { return arg.Bare().Equal(by.expr.Bare()) }) {
			panic(errorAt(at(f.AggOrder[i]), sqlerr.InvalidColumnReference,
				"in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list"))
		}
	}
}

// checkNesting checks where an aggregate stands and what its arguments called.
func (b *Binder) checkNesting(location int32, owner *scope, before calls) {
	switch now := b.scope.latest; {
	case now.aggregate != before.aggregate:
		panic(errorAt(now.aggregate-1, sqlerr.GroupingError, "aggregate function calls cannot be nested"))
	case now.window != before.window:
		panic(errorAt(now.window-1, sqlerr.GroupingError, "aggregate function calls cannot contain window function calls"))
	case now.set != before.set:
		panic(errorAt(now.set-1, sqlerr.FeatureNotSupported, "aggregate function calls cannot contain set-returning function calls"))
	case !owner.clause.allowsAggregates():
		panic(aggregatesNotAllowed(location, owner.clause))
	case owner.recursive:
		panic(errorAt(location, sqlerr.InvalidRecursion, "aggregate functions are not allowed in a recursive query's recursive term"))
	}
}

// grouping makes the expressions above an Aggregate read its keys.
type grouping struct {
	*Binder
	keys    []*plan.Expr
	cols    []plan.Col
	covered map[*plan.Expr]bool // the references to columns that lie within a key
}

// aggregate groups the selection, and checks that what is read afterwards has one value in each group.
func (b *Binder) aggregate(sel *selection, keys []*plan.Expr, having *plan.Expr) {
	s := b.scope
	g := grouping{Binder: b, keys: keys, covered: map[*plan.Expr]bool{}}
	g.cols = mapped(keys, func(key *plan.Expr) plan.Col { return b.groupedColumn(s, key) })
	input := s.grouped.over(s.joinSets(sel.node, keys))
	sel.node = &plan.Aggregate{Input: input, GroupBy: slices.Compact(slices.Clone(g.cols)), Calls: s.aggregates}
	if having != nil {
		sel.node = &plan.Filter{Input: sel.node, Cond: g.rewrite(having)}
	}
	for i := range sel.targets {
		g.update(&sel.targets[i].expr)
	}
	for _, w := range s.windows {
		w.eachExpr(g.update)
	}
	for i := range s.sets {
		if set := &s.sets[i]; set.placed {
			g.cover(set.Call)
		} else {
			g.update(&set.Call)
		}
	}
	for _, ref := range s.refs {
		g.check(ref)
	}
	switch {
	case len(keys) > 0:
		sel.lockable = unlockable("GROUP BY clause")
	case having != nil:
		sel.lockable = unlockable("HAVING clause")
	default:
		sel.lockable = unlockable("aggregate functions")
	}
}

func (g *grouping) update(e **plan.Expr) { *e = g.rewrite(*e) }

// rewrite replaces the largest parts of e that are keys.
func (g *grouping) rewrite(e *plan.Expr) *plan.Expr {
	if e == nil || e.Op == plan.OpConst {
		return e
	}
	if i := slices.IndexFunc(g.keys, e.Equal); i >= 0 {
		g.cover(e)
		return g.Columns.Ref(g.cols[i])
	}
	if e.Args == nil {
		return e
	}
	out := *e
	out.Args = mapped(e.Args, g.rewrite)
	return &out
}

func (g *grouping) cover(e *plan.Expr) {
	e.Contains(func(e *plan.Expr) bool {
		if e.Op == plan.OpColumn {
			g.covered[e] = true
		}
		if e.Sub != nil {
			plan.Walk(&e.Sub.Root, func(node *plan.Node) {
				for _, inner := range plan.PartsOf(*node).Exprs {
					(*inner).Contains(func(e *plan.Expr) bool { g.covered[e] = true; return false })
				}
			})
		}
		return false
	})
}

func (g *grouping) check(ref reference) {
	c := ref.column
	if g.covered[ref.expr] || slices.Contains(g.cols, c.col) || g.determines(c.rel) {
		return
	}
	name := c.name
	if c.rel.name != "" {
		name = c.rel.name + "." + name
	}
	if ref.inSubquery {
		panic(errorAt(ref.location, sqlerr.GroupingError, `subquery uses ungrouped column "%s" from outer query`, name))
	}
	panic(errorAt(ref.location, sqlerr.GroupingError,
		`column "%s" must appear in the GROUP BY clause or be used in an aggregate function`, name))
}

// determines reports whether the keys include a table's primary key.
func (g *grouping) determines(rel *relation) bool {
	if rel.scan == nil {
		return false
	}
	key := g.PrimaryKey(rel.table.OID)
	if key == nil || key.Deferrable ||
		slices.ContainsFunc(key.Columns, func(i int) bool { return !slices.Contains(g.cols, rel.scan.Columns[i]) }) {
		return false
	}
	g.used.add(key.OID, catalog.Whole)
	return true
}
