package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/builtin"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// query is a bound query, or a bound data change with its RETURNING list.
type query struct {
	root    plan.Node
	columns []column
	lockable
}

func (q query) plan() plan.Query {
	return plan.Query{Root: q.root, Columns: mapped(q.columns, func(c column) plan.Col { return c.col })}
}

// selection is a SELECT while it is being bound.
type selection struct {
	fromItem
	targets []target // the select list, and then what only other clauses need
	listed  int      // the length of the select list
}

// query binds a query whose literals of unknown type are text.
func (b *Binder) query(stmt *ast.SelectStmt) query { return b.bindQuery(stmt, false) }

// openQuery binds a query and leaves its literals and untyped parameters for conform to type.
func (b *Binder) openQuery(stmt *ast.SelectStmt) query { return b.bindQuery(stmt, true) }

func (b *Binder) bindQuery(stmt *ast.SelectStmt, open bool) query {
	if stmt.IntoClause != nil {
		panic(errorAt(stmt.IntoClause.Rel.Location, sqlerr.SyntaxError, "SELECT ... INTO is not allowed here"))
	}
	s := b.enter(inFrom)
	b.with(stmt.WithClause)
	var sel selection
	switch {
	case stmt.Larg.GetIntoClause() != nil:
		panic(unsupported(stmt.Larg.IntoClause.Rel.Location, "SELECT INTO with a set operation"))
	case stmt.Larg != nil:
		sel = b.selectAll("", b.setOperation(stmt, b.openQuery(stmt.Larg), b.openQuery(stmt.Rarg)))
	case stmt.ValuesLists != nil:
		sel = b.selectAll("*VALUES*", b.values(stmt.ValuesLists))
		if stmt.LockingClause != nil {
			sel.lockable = unlockable("VALUES")
		}
	default:
		sel.fromItem = b.from(fromItem{}, stmt.FromClause)
		s.namedWindows = b.windowDefinitions(stmt.WindowClause)
		sel.targets = b.targets(stmt.TargetList, inSelect)
		b.where(&sel.fromItem, stmt.WhereClause)
	}
	sel.listed = len(sel.targets)
	q := b.selectClauses(stmt, &sel, open)
	q.root = s.owning(q.root)
	b.leave()
	return q
}

// hasTail reports whether a query has any of the clauses that may follow VALUES or a set operation.
func hasTail(stmt *ast.SelectStmt) bool {
	return stmt.SortClause != nil || stmt.LimitCount != nil || stmt.LimitOffset != nil || stmt.LockingClause != nil
}

// selectAll starts a selection of every column of q.
func (b *Binder) selectAll(name string, q query) selection {
	rel := b.newRelation(name, nil, q.columns)
	b.scope.rels = []*relation{rel}
	return selection{fromItem: q.item(rel), targets: b.star(nil, rel, b.scope, -1)}
}

func (b *Binder) where(item *fromItem, node *ast.Node) {
	if node != nil {
		cond := b.condition(node, inWhere, "WHERE")
		item.node, item.conds = &plan.Filter{Input: item.node, Cond: cond}, append(item.conds, cond)
	}
}

// selectClauses binds what follows WHERE, and stacks it on the selection in the order of evaluation.
func (b *Binder) selectClauses(stmt *ast.SelectStmt, sel *selection, open bool) query {
	s := b.scope
	having := b.condition(stmt.HavingClause, inHaving, "HAVING")
	order := b.orderBy(sel, stmt.SortClause)
	if stmt.Larg != nil && len(sel.targets) > sel.listed {
		panic(errorAt(sel.targets[sel.listed].location(), sqlerr.FeatureNotSupported, "invalid UNION/INTERSECT/EXCEPT ORDER BY clause").
			WithDetail("Only result column names can be used, not expressions or functions."))
	}
	groups := b.groupBy(sel, stmt.GroupClause)
	distinct, sorted := b.distinct(sel, stmt.DistinctClause, order)
	limit := b.limit(stmt)
	for i := 0; i < sel.listed && !open; i++ {
		sel.targets[i].expr = b.typed(sel.targets[i].expr)
	}

	if stmt.GroupClause != nil || having != nil || s.aggregates != nil {
		b.aggregate(sel, groups, having)
	}
	if s.windows != nil {
		sel.node, sel.lockable = b.stackWindows(sel.node), unlockable("window functions")
	}
	if s.sets != nil {
		sel.node = s.joinSets(sel.node, mapped(sel.targets, func(t target) *plan.Expr { return t.expr }))
		sel.lockable = unlockable("set-returning functions in the target list")
	}
	keys := b.arrange(sel, sorted, distinct, stmt)
	sel.node = b.lockRows(sel.node, sel.lockable, stmt.LockingClause)
	if limit != nil {
		if stmt.LimitOption == ast.LimitOption_LIMIT_OPTION_WITH_TIES {
			limit.Ties = mapped(keys[:len(order)], func(k plan.SortKey) plan.Col { return k.Col })
		}
		limit.Input, sel.node = sel.node, limit
	}
	q := b.project(sel.node, sel.targets[:sel.listed])
	q.lockable = sel.lockable
	return q
}

// arrange computes the targets that sorting and DISTINCT need, and does both. The others wait until LIMIT has cut the rows.
func (b *Binder) arrange(sel *selection, order []sortItem, distinct []int, stmt *ast.SelectStmt) []plan.SortKey {
	var computed projection
	col := func(i int) plan.Col {
		t := &sel.targets[i]
		if !b.owns(t.expr) {
			t.expr = b.Columns.Ref(b.compute(&computed, t.name, t.expr))
		}
		return t.expr.Col
	}
	keys := mapped(order, func(item sortItem) plan.SortKey { return item.key(col(item.target)) })
	on := mapped(distinct, col)
	sel.node = computed.over(sel.node)
	sort := func() {
		if len(keys) > 0 {
			sel.node = &plan.Sort{Input: sel.node, Keys: keys}
		}
	}
	if stmt.DistinctClause == nil {
		sort()
		return keys
	}
	// DISTINCT ON picks rows by their order. A plain DISTINCT leaves fewer to sort.
	if isDistinctOn(stmt.DistinctClause) {
		sort()
	} else {
		defer sort()
	}
	sel.node, sel.lockable = &plan.Distinct{Input: sel.node, On: on}, unlockable("DISTINCT clause")
	return keys
}

func (b *Binder) limit(stmt *ast.SelectStmt) *plan.Limit {
	if stmt.LimitCount == nil && stmt.LimitOffset == nil {
		return nil
	}
	if stmt.LimitOption == ast.LimitOption_LIMIT_OPTION_WITH_TIES && stmt.LimitCount.GetAConst().GetIsnull() {
		panic(sqlerr.New(sqlerr.InvalidRowCountInLimitClause, "row count cannot be null in FETCH FIRST ... WITH TIES clause"))
	}
	return &plan.Limit{Offset: b.rowCount(stmt.LimitOffset, inOffset, "OFFSET"), Count: b.rowCount(stmt.LimitCount, inLimit, "LIMIT")}
}

// rowCount binds a number of rows, which must not depend on the rows themselves.
func (b *Binder) rowCount(node *ast.Node, clause Clause, construct string) *plan.Expr {
	if node == nil {
		return nil
	}
	start := b.clock
	e := b.argument(b.exprIn(node, clause), types.Int8, construct, node)
	if b.scope.lastRead > start {
		panic(errorAt(at(node), sqlerr.InvalidColumnReference, "argument of %s must not contain variables", construct))
	}
	return e
}

// values binds the rows of a VALUES list that is a query of its own.
func (b *Binder) values(lists []*ast.Node) query {
	node := &plan.Values{Rows: b.valuesRows(lists, b.expandedExprs)}
	b.refuseSets(calls{}, "VALUES")
	q := query{root: node}
	exprs := make([]*plan.Expr, len(lists))
	for i := range node.Rows[0] {
		for r, row := range node.Rows {
			exprs[r] = row[i]
		}
		t := b.unify("VALUES", exprs, func(r int) *ast.Node {
			items := lists[r].GetList().Items
			return items[min(i, len(items)-1)]
		})
		for r, row := range node.Rows {
			row[i] = exprs[r]
		}
		name := numbered("column", i)
		node.Columns = append(node.Columns, b.newCol("*VALUES*", name, t, exprs[0]))
		q.columns = append(q.columns, column{name: name, col: node.Columns[i]})
	}
	return q
}

// valuesRows binds each row of a VALUES list, and checks that all are as long.
func (b *Binder) valuesRows(lists []*ast.Node, bind func([]*ast.Node) []*plan.Expr) [][]*plan.Expr {
	b.scope.clause = inValues
	rows := make([][]*plan.Expr, len(lists))
	for r, list := range lists {
		items := list.GetList().Items
		if rows[r] = bind(items); len(rows[r]) != len(rows[0]) {
			panic(errorAt(at(items[0]), sqlerr.SyntaxError, "VALUES lists must all be the same length"))
		}
	}
	return rows
}

var setOperations = map[ast.SetOperation]struct {
	name string
	kind plan.SetKind
}{
	ast.SetOperation_SETOP_UNION:     {"UNION", plan.Union},
	ast.SetOperation_SETOP_INTERSECT: {"INTERSECT", plan.Intersect},
	ast.SetOperation_SETOP_EXCEPT:    {"EXCEPT", plan.Except},
}

// setOperation combines the two open queries of a UNION, INTERSECT or EXCEPT.
func (b *Binder) setOperation(stmt *ast.SelectStmt, left, right query) query {
	op := setOperations[stmt.Op]
	common := b.commonColumns(stmt, left, right)
	left, right = b.conform(left, common, op.name), b.conform(right, common, op.name)
	node := &plan.SetOp{Kind: op.kind, All: stmt.All, Left: left.plan(), Right: right.plan()}
	q := query{root: node, lockable: unlockable("UNION/INTERSECT/EXCEPT")}
	for i, c := range left.columns {
		node.Columns = append(node.Columns, b.newCol("", c.name, common[i], b.Columns.Ref(c.col)))
		q.columns = append(q.columns, column{name: c.name, col: node.Columns[i]})
	}
	return q
}

// commonColumns picks the types of a set operation's columns.
func (b *Binder) commonColumns(stmt *ast.SelectStmt, left, right query) []types.Type {
	op := setOperations[stmt.Op]
	if stmt.Larg.LockingClause != nil || stmt.Rarg.LockingClause != nil {
		panic(sqlerr.New(sqlerr.FeatureNotSupported, "FOR UPDATE is not allowed with UNION/INTERSECT/EXCEPT"))
	}
	if len(left.columns) != len(right.columns) {
		panic(errorAt(targetLocation(stmt.Rarg, 0), sqlerr.SyntaxError, "each %s query must have the same number of columns", op.name))
	}
	common := make([]types.Type, len(left.columns))
	for i := range common {
		t, err := builtin.CommonType(op.name, []types.Type{b.typeOf(left.columns[i]), b.typeOf(right.columns[i])})
		if err != nil {
			check(err, targetLocation(stmt.Rarg, i))
		}
		if (op.kind != plan.Union || !stmt.All) && t.Comparer() == nil {
			panic(noOperator("equality", t, targetLocation(stmt.Larg, i)))
		}
		common[i] = t
	}
	return common
}

// targetLocation finds a query's i-th result in its text, as well as that can be done before stars are expanded.
func targetLocation(stmt *ast.SelectStmt, i int) int32 {
	for stmt.Larg != nil {
		stmt = stmt.Larg
	}
	if len(stmt.TargetList) == 0 {
		return -1
	}
	return at(stmt.TargetList[min(i, len(stmt.TargetList)-1)])
}

// conform converts the results of an open query to the given types.
func (b *Binder) conform(q query, want []types.Type, construct string) query {
	var converted projection
	q.columns = slices.Clone(q.columns)
	for i := range q.columns {
		c := &q.columns[i]
		if e := b.unified(b.valueOf(*c), want[i], construct, nil); e.Op != plan.OpColumn {
			*c = column{name: c.name, col: b.compute(&converted, c.name, e)}
		}
	}
	q.root = converted.over(q.root)
	return q
}

func (b *Binder) valueOf(c column) *plan.Expr {
	if c.literal != nil {
		return c.literal
	}
	return b.Columns.Ref(c.col)
}
