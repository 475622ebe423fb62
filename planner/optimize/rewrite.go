package optimize

import (
	"slices"

	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// rewrites are applied in this order, each to every node, from the leaves up.
var rewrites = []func(*optimizer, *plan.Node){
	(*optimizer).foldConstants,
	(*optimizer).plainConditions,
	(*optimizer).inlineCTEs,
	(*optimizer).inlineLaterals,
	(*optimizer).joinSubqueries,
	(*optimizer).distancesAboveJoins,
	(*optimizer).limitBelowRanking,
	(*optimizer).extremeByIndex,
}

// foldConstants computes the immutable calls whose arguments are constants, such as the cast of a literal.
// A call that fails is left to fail when, and if, it is run.
func (o *optimizer) foldConstants(node *plan.Node) {
	for _, e := range plan.PartsOf(*node).Exprs {
		*e = (*e).Rewrite(o.fold)
	}
}

func (o *optimizer) fold(e *plan.Expr) *plan.Expr {
	if e.Op != plan.OpRelabel && (e.Op != plan.OpCall || e.Func.Volatility != builtin.Immutable) ||
		slices.ContainsFunc(e.Args, func(arg *plan.Expr) bool { return arg.Op != plan.OpConst }) {
		return e
	}
	if e.Op == plan.OpRelabel {
		return plan.Const(e.Type, e.Args[0].Value)
	}
	// Only small results are made here, since the plan keeps them outside any query's memory.
	if e.Type.Width() < 0 && !e.Func.Cast || o.Session.Interrupted() != nil {
		return e
	}
	call, args := builtin.Call{Env: o.Session, Args: plan.TypesOf(e.Args), Result: e.Type}, make([]types.Value, len(e.Args))
	for i, arg := range e.Args {
		if arg.Value.IsNull() && !e.Func.CallsOnNull {
			return plan.Const(e.Type, types.Null)
		}
		args[i] = arg.Value
	}
	value, err := e.Func.Bind(call).Call(args...)
	if err != nil {
		return e
	}
	return plan.Const(e.Type, value)
}

// plainConditions writes each WHERE and ON in the terms that an index can serve.
func (o *optimizer) plainConditions(node *plan.Node) {
	switch n := (*node).(type) {
	case *plan.Filter:
		*node = withFilter(n.Input, plainCondition(n.Cond).Conjuncts())
	case *plan.Join:
		n.On = plainCondition(n.On)
	}
}

// plainCondition drops TRUE and IS TRUE, which change no row's fate, and spells out BETWEEN as two comparisons.
func plainCondition(cond *plan.Expr) *plan.Expr {
	conds := cond.Conjuncts()
	for i, e := range conds {
		switch {
		case e.Op == plan.OpConst && e.Value.Bool():
			conds[i] = nil
		case e.Op == plan.OpCoalesce && len(e.Args) == 2 && e.Args[1].Equal(plan.Const(types.Boolean, types.Bool(false))):
			conds[i] = plainCondition(e.Args[0])
		case e.Op == plan.OpLet && e.Args[1].Op == plan.OpAnd:
			if spelled, ok := substitute(e.Args[1], &plan.Project{Columns: []plan.Col{e.Col}, Exprs: e.Args[:1]}); ok {
				conds[i] = spelled
			}
		}
	}
	return plan.And(conds...)
}

// inlineCTEs puts a common table expression in the place of its only scan, where conditions and orders can reach it.
func (o *optimizer) inlineCTEs(node *plan.Node) {
	with, ok := (*node).(*plan.With)
	if !ok {
		return
	}
	for _, cte := range with.CTEs {
		if cte.Version == 0 {
			cte.Version, cte.StepVersion = o.columns.New("", "", types.Int8), o.columns.New("", "", types.Int8)
			for _, col := range cte.Query.Columns {
				cte.Row = append(cte.Row, o.columns.New("", "", o.columns.Get(col).Type))
			}
		}
	}
	for _, cte := range slices.Backward(slices.Clone(with.CTEs)) {
		if cte.Writes || cte.Materialized || cte.Step != nil || plan.NeedsOf(cte.Query.Root).Volatile {
			continue
		}
		if scans := scansOf(cte, node); len(scans) <= 1 {
			for _, scan := range scans {
				*scan = &plan.Project{Input: cte.Query.Root, Columns: (*scan).(*plan.CTEScan).Columns, Exprs: o.refs(cte.Query.Columns)}
			}
			with.CTEs = slices.DeleteFunc(slices.Clone(with.CTEs), func(other *plan.CTE) bool { return other == cte })
		}
	}
	if len(with.CTEs) == 0 {
		*node = with.Input
	}
}

func scansOf(cte *plan.CTE, root *plan.Node) (scans []*plan.Node) {
	plan.Walk(root, func(node *plan.Node) {
		if scan, ok := (*node).(*plan.CTEScan); ok && scan.CTE == cte {
			scans = append(scans, node)
		}
	})
	return scans
}

// inlineLaterals turns a join with LATERAL (SELECT expressions), which only names them, into a projection.
func (o *optimizer) inlineLaterals(node *plan.Node) {
	join, ok := (*node).(*plan.Join)
	if !ok || join.Kind != plan.InnerJoin && (join.Kind != plan.LeftJoin || join.On != nil) {
		return
	}
	project, ok := join.Right.(*plan.Project)
	if !ok {
		return
	}
	values, ok := project.Input.(*plan.Values)
	if ok && len(values.Rows) == 1 && len(values.Columns) == 0 && plan.NeedsOf(project).Columns.Meets(plan.OutputSet(join.Left)) {
		*node = withFilter(&plan.Project{Input: join.Left, Columns: project.Columns, Exprs: project.Exprs}, join.On.Conjuncts())
	}
}

func (o *optimizer) refs(cols []plan.Col) []*plan.Expr {
	refs := make([]*plan.Expr, len(cols))
	for i, col := range cols {
		refs[i] = o.columns.Ref(col)
	}
	return refs
}

// joinSubqueries turns a correlated [NOT] EXISTS or IN of a WHERE clause into a join, which can be hashed.
// An uncorrelated IN on one column is hashed as it stands, and stays a condition that a scan can use.
func (o *optimizer) joinSubqueries(node *plan.Node) {
	filter, ok := (*node).(*plan.Filter)
	if !ok || !filter.Cond.HasSubquery() {
		return
	}
	input, outputs := filter.Input, plan.OutputSet(filter.Input)
	var rest []*plan.Expr
	for _, cond := range filter.Cond.Conjuncts() {
		e, kind := cond, plan.SemiJoin
		if e.Op == plan.OpNot && e.Args[0].Op == plan.OpExists {
			e, kind = e.Args[0], plan.AntiJoin
		}
		switch {
		case e.Op != plan.OpExists && e.Op != plan.OpSome, cond.Needs().Volatile, !cond.Needs().Columns.Meets(outputs), asList(e) != nil:
			rest = append(rest, cond)
		case e.Op == plan.OpExists:
			input = &plan.Join{Kind: kind, Left: input, Right: belowSelectList(e.Sub.Root)}
		default:
			right, on := e.Sub.Root, e.Args[0]
			if project, ok := right.(*plan.Project); ok {
				if tested, ok := substitute(on, project); ok {
					right, on = project.Input, tested
				}
			}
			input = &plan.Join{Kind: kind, Left: input, Right: right, On: on}
		}
	}
	*node = withFilter(input, rest)
}

// belowSelectList strips what cannot change whether a query has a row.
func belowSelectList(node plan.Node) plan.Node {
	switch n := node.(type) {
	case *plan.Project:
		return belowSelectList(n.Input)
	case *plan.Sort:
		return belowSelectList(n.Input)
	case *plan.Distinct:
		return belowSelectList(n.Input)
	case *plan.Limit:
		if n.Offset == nil && n.Count != nil && n.Count.Op == plan.OpConst && n.Count.Value.Int() > 0 {
			return belowSelectList(n.Input)
		}
	}
	return node
}

// distancesAboveJoins lifts a distance from a subquery's select list to above a join that does not read it,
// if a row that the join drops may have a vector of another length.
func (o *optimizer) distancesAboveJoins(node *plan.Node) {
	join, ok := (*node).(*plan.Join)
	if !ok || join.Kind == plan.FullJoin {
		return
	}
	sides := []*plan.Node{&join.Left}
	if join.Kind == plan.InnerJoin {
		sides = append(sides, &join.Right)
	}
	for _, side := range sides {
		project, ok := (*side).(*plan.Project)
		if !ok {
			continue
		}
		lifted, stays := &plan.Project{Input: *node}, &plan.Project{Input: project.Input}
		for i, e := range project.Exprs {
			to, col := stays, project.Columns[i]
			if e.Contains(o.mayMismatch) && !e.Needs().Volatile && !join.On.Needs().Columns.Has(col) && !plan.NeedsOf(join.Right).Columns.Has(col) {
				to = lifted
			}
			to.Columns, to.Exprs = append(to.Columns, col), append(to.Exprs, e)
		}
		if lifted.Columns != nil {
			*side, *node = stays, lifted
		}
	}
}

// limitBelowRanking limits the rows before they are ranked, if the LIMIT takes them in the order of the ranking.
// A row's rank depends only on the rows before it. Rank fusion is written so, and its search can then use an index.
func (o *optimizer) limitBelowRanking(node *plan.Node) {
	limit, ok := (*node).(*plan.Limit)
	if !ok || limit.Offset != nil || len(limit.Ties) > 0 || limit.Count == nil || !limit.Count.Constant() {
		return
	}
	var order []plan.SortKey
	below := skipProjects(limit.Input)
	if sort, ok := below.(*plan.Sort); ok {
		order, below = sort.Keys, skipProjects(sort.Input)
	}
	window, ok := below.(*plan.Window)
	notRank := func(call plan.WindowCall) bool {
		return call.Func != nil || call.Name != "row_number" && call.Name != "rank" && call.Name != "dense_rank"
	}
	if !ok || len(window.PartitionBy) > 0 || len(window.OrderBy) == 0 || slices.ContainsFunc(window.Calls, notRank) {
		return
	}
	written := func(key plan.SortKey) *plan.Expr { return definition(o.columns.Ref(key.Col), limit.Input) }
	same := func(a, b plan.SortKey) bool {
		return a.Desc == b.Desc && a.NullsFirst == b.NullsFirst && written(a).Equal(written(b))
	}
	byRank := len(order) == 1 && !order[0].Desc && slices.ContainsFunc(window.Calls, func(call plan.WindowCall) bool {
		return written(order[0]).Equal(o.columns.Ref(call.Col))
	})
	if order == nil || byRank || slices.EqualFunc(order, window.OrderBy, same) {
		window.Input = &plan.Limit{Input: &plan.Sort{Input: window.Input, Keys: window.OrderBy}, Count: limit.Count}
	}
}

func skipProjects(node plan.Node) plan.Node {
	if project, ok := node.(*plan.Project); ok {
		return skipProjects(project.Input)
	}
	return node
}

// definition writes out an expression through the projections along a plan's main inputs.
func definition(e *plan.Expr, node plan.Node) *plan.Expr {
	for {
		if project, ok := node.(*plan.Project); ok {
			if written, ok := substitute(e, project); ok {
				e = written
			}
		}
		inputs := plan.PartsOf(node).Inputs
		if len(inputs) != 1 {
			return e
		}
		node = *inputs[0]
	}
}

// extremeByIndex gives a lone min or max only the first row in that order, if it is of a distance, or of a column
// that leads a btree.
func (o *optimizer) extremeByIndex(node *plan.Node) {
	agg, ok := (*node).(*plan.Aggregate)
	if !ok || len(agg.GroupBy) > 0 || len(agg.Calls) != 1 {
		return
	}
	call := &agg.Calls[0]
	if call.Func.Name != "min" && call.Func.Name != "max" || call.Filter != nil {
		return
	}
	if arg := definition(call.Args[0], agg.Input); !arg.Contains(isDistance) && !o.leadsIndex(arg, skipProjects(agg.Input)) {
		return
	}
	key := o.columns.New("", "key", call.Args[0].Type)
	keyed := &plan.Project{Input: agg.Input, Columns: []plan.Col{key}, Exprs: call.Args}
	sorted := &plan.Sort{Input: keyed, Keys: []plan.SortKey{{Col: key, Desc: call.Func.Name == "max"}}}
	agg.Input, call.Args = &plan.Limit{Input: sorted, Count: plan.Const(types.Int8, types.Int(1))}, o.refs(keyed.Columns)
}

// leadsIndex reports whether node is a whole table, and e a column of it that has no NULL and leads an index.
func (o *optimizer) leadsIndex(e *plan.Expr, node plan.Node) bool {
	scan, ok := node.(*plan.Scan)
	return ok && e.Op == plan.OpColumn && slices.ContainsFunc(o.Catalog.Indexes(scan.Table.OID), func(index *catalog.Index) bool {
		key := index.Keys[0].Column
		return key >= 0 && scan.Columns[key] == e.Col && scan.Table.Columns[key].NotNull
	})
}

// substitute writes e in terms of a projection's input. It fails if that would repeat a volatile call,
// if a subquery reads the projection's columns, or if nested projections would make e grow out of bounds.
func substitute(e *plan.Expr, project *plan.Project) (*plan.Expr, bool) {
	const maxSize = 10_000
	if !e.Needs().Columns.Meets(plan.SetOf(project.Columns...)) {
		return e, true
	}
	e = e.Rewrite(func(e *plan.Expr) *plan.Expr {
		if i := slices.Index(project.Columns, e.Col); e.Op == plan.OpColumn && i >= 0 {
			return project.Exprs[i]
		}
		return e
	})
	size := 0
	if e.Contains(func(*plan.Expr) bool { size++; return size > maxSize }) {
		return nil, false
	}
	needs := e.Needs()
	return e, !needs.Volatile && !needs.Columns.Meets(plan.SetOf(project.Columns...))
}
