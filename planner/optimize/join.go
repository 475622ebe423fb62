package optimize

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"vorodb/internal/catalog"
	"vorodb/planner/plan"
)

// side is an input of a join, with the conditions that concern it alone.
type side struct {
	node      plan.Node
	outputs   plan.ColSet
	after     plan.ColSet // the columns of other sides that it reads, or must follow: it runs again for each of their rows
	conds     []*plan.Expr
	joinConds []int // those of a joinGraph's conditions that may be ready once it is joined
	answer
	probes map[string]plan.Node // its plans under further conditions, by which those are
}

func newSide(node plan.Node, others plan.ColSet) *side {
	return &side{node: node, outputs: plan.OutputSet(node), after: plan.NeedsOf(node).Columns.Intersect(others)}
}

// joins plans a join of any kind. A left join is an inner one if a condition above drops the rows that it pads.
func (o *optimizer) joins(n *plan.Join, r request) answer {
	var late []*plan.Expr
	if late, r.conds = partition(r.conds, func(cond *plan.Expr) bool { return cond.Contains(o.mayMismatch) }); late != nil {
		r = r.lossy()
	}
	if n.Kind == plan.LeftJoin && r.conds != nil {
		right := plan.OutputSet(n.Right)
		padded := func(e *plan.Expr) bool { return e.Op == plan.OpColumn && right.Has(e.Col) }
		if slices.ContainsFunc(r.conds, func(cond *plan.Expr) bool { return rejectsNull(cond, padded) }) {
			n = &plan.Join{Left: n.Left, Right: n.Right, On: n.On}
		}
	}
	join := o.outerJoin
	if n.Kind == plan.InnerJoin {
		join = o.innerJoins
	}
	return join(n, r).wrap(func(input plan.Node) plan.Node { return o.filtered(input, late) })
}

// mayMismatch reports whether e is the distance of one query vector from a column that may hold mixed lengths.
// It waits until a join has dropped the rows that it is not meant for.
func (o *optimizer) mayMismatch(e *plan.Expr) bool {
	return isDistance(e) && len(e.Needs().Columns.List()) == 1 && slices.ContainsFunc(e.Args[:2], func(arg *plan.Expr) bool {
		from, ok := o.origins[plainColumn(arg)]
		return ok && plainColumn(arg) != 0 && from.table.Columns[from.position].Type.Mod <= 0
	})
}

// outerJoin plans a join whose sides cannot change places.
func (o *optimizer) outerJoin(n *plan.Join, r request) answer {
	leftOutputs := plan.OutputSet(n.Left)
	rightNode, on := n.Right, n.On.Conjuncts()
	for filter, ok := rightNode.(*plan.Filter); ok && n.Kind != plan.FullJoin && !filter.Cond.Needs().Volatile; filter, ok = rightNode.(*plan.Filter) {
		rightNode, on = filter.Input, append(filter.Cond.Conjuncts(), on...)
	}
	right := newSide(rightNode, leftOutputs)
	below, above := request{}, r.conds
	if n.Kind != plan.FullJoin {
		below = r.lossy()
		below.conds, above = partition(r.conds, func(e *plan.Expr) bool { return stableWithout(e, right.outputs) })
		on = append(on, o.carryConstants(slices.Concat(below.conds, on), leftOutputs.Union(right.outputs))...)
		right.conds, on = partition(on, func(e *plan.Expr) bool { return stableWithout(e, leftOutputs) })
		below.order = orderWithout(r.order, right.outputs)
		below.limited = r.limited && n.Kind == plan.LeftJoin && above == nil
	}
	right.answer = o.plan(rightNode, request{conds: right.conds})
	return o.plan(n.Left, below).wrap(func(left plan.Node) plan.Node {
		return o.filtered(o.join(n.Kind, left, right, on, r.rows), above)
	})
}

func stableWithout(e *plan.Expr, cols plan.ColSet) bool {
	needs := e.Needs()
	return !needs.Volatile && !needs.Columns.Meets(cols)
}

// orderWithout returns the first keys of an order, up to one that reads any of cols.
func orderWithout(order []orderKey, cols plan.ColSet) []orderKey {
	if i := slices.IndexFunc(order, func(key orderKey) bool { return !stableWithout(key.expr, cols) }); i >= 0 {
		return order[:i]
	}
	return order
}

// joinGraph is a tree of inner joins, flattened so that its sides can be joined in any order.
type joinGraph struct {
	sides   []*side
	outputs plan.ColSet
	conds   []*plan.Expr
	reads   []plan.ColSet // for each of conds, among outputs
}

func (g *joinGraph) add(node plan.Node) {
	if join, ok := node.(*plan.Join); ok && join.Kind == plan.InnerJoin {
		g.add(join.Left)
		g.add(join.Right)
		g.conds = append(g.conds, join.On.Conjuncts()...)
		return
	}
	if filter, ok := node.(*plan.Filter); ok && !filter.Cond.Needs().Volatile {
		g.add(filter.Input)
		g.conds = append(g.conds, filter.Cond.Conjuncts()...)
		return
	}
	s := newSide(node, g.outputs)
	if function, ok := node.(*plan.FunctionScan); ok && function.Alias == "" {
		s.after = g.outputs
	}
	g.sides, g.outputs = append(g.sides, s), g.outputs.Union(s.outputs)
}

func (o *optimizer) innerJoins(n *plan.Join, r request) (a answer) {
	const startsTried = 3
	g := new(joinGraph)
	g.add(n)
	g.conds = append(g.conds, r.conds...)
	g.conds = append(g.conds, o.carryConstants(g.conds, g.outputs)...)
	// The columns of a side that has one row at most are as good as constants: a search may take its query from them.
	var singles []*side
	var constant plan.ColSet
	for _, s := range g.sides {
		others := g.outputs.Minus(s.outputs)
		if s.conds, g.conds = partition(g.conds, func(e *plan.Expr) bool { return stableWithout(e, others) }); onlyScan(s.node) == nil {
			s.answer = o.plan(s.node, request{conds: s.conds, order: orderWithout(r.order, others), rows: r.rows})
		} else {
			s.answer = o.plan(s.node, request{conds: s.conds})
		}
		if s.after.Empty() && atMostOneRow(s.best) {
			singles, constant = append(singles, s), constant.Union(s.outputs)
		}
	}
	for i, cond := range g.conds {
		reads := cond.Needs().Columns
		g.reads = append(g.reads, reads.Intersect(g.outputs))
		for _, s := range g.sides {
			if reads.Meets(s.outputs) || g.reads[i].Empty() {
				s.joinConds = append(s.joinConds, i)
			}
		}
	}
	starts := slices.DeleteFunc(slices.Clone(g.sides), func(s *side) bool { return !s.after.Empty() })
	// With two sides both starts are tried, so the larger one can stream past a hash table of the smaller.
	slices.SortStableFunc(starts, func(a, b *side) int { return cmp.Compare(a.best.Estimated().Rows, b.best.Estimated().Rows) })
	for i, s := range starts {
		if i < startsTried-1 || i == len(starts)-1 {
			a.best = cheaper(a.best, o.joinFrom(g, []*side{s}, s.best, r.rows), r.rows)
		}
		if a.ordered != nil || len(r.order) == 0 || slices.Contains(singles, s) {
			continue
		}
		if order := orderWithout(r.order, g.outputs.Minus(s.outputs).Minus(constant)); len(order) > 0 && onlyScan(s.node) != nil {
			s.answer = o.plan(s.node, request{conds: s.conds, order: order, rows: r.rows})
		}
		if s.ordered != nil {
			a.ordered, a.sorted, a.tie = o.joinFrom(g, append(singles, s), after(singles, s.ordered), r.rows), s.sorted, s.tie
		}
	}
	return a
}

// after runs a plan once the one row of each of the sides is known.
func after(singles []*side, node plan.Node) plan.Node {
	for _, s := range singles {
		e, first := *node.Estimated(), s.best.Estimated().TotalCost
		e.StartupCost, e.TotalCost = e.StartupCost+first, e.TotalCost+first
		node = &plan.Join{Estimate: e, Left: s.best, Right: node}
	}
	return node
}

func atMostOneRow(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Project:
		return atMostOneRow(n.Input)
	case *plan.Filter:
		return atMostOneRow(n.Input)
	case *plan.Values:
		return len(n.Rows) == 1
	case *plan.FunctionScan:
		return len(n.Calls) == 1 && yieldsOneRow(n.Calls[0].Call)
	case *plan.Aggregate:
		return len(n.GroupBy) == 0
	case *plan.Limit:
		return knownCount(n.Count, math.Inf(1)) <= 1 && len(n.Ties) == 0
	case *plan.CTEScan:
		return n.CTE.Step == nil && atMostOneRow(n.CTE.Query.Root)
	case *plan.Scan:
		keys := n.Access.Keys
		return keys != nil && keys.Index.Unique && len(keys.Equal) == len(keys.Index.Keys) && !keys.HasList()
	}
	return false
}

// sidesTried keeps the planning of a very long join from taking cubic time.
const sidesTried = 24

// joinFrom joins the other sides to a plan of the first ones, each time taking the one that looks cheapest.
// Every join keeps the order of its left input, so the result keeps that plan's.
func (o *optimizer) joinFrom(g *joinGraph, first []*side, node plan.Node, rows float64) plan.Node {
	var joined plan.ColSet
	for _, s := range first {
		joined = joined.Union(s.outputs)
	}
	left := slices.DeleteFunc(slices.Clone(g.sides), func(s *side) bool { return slices.Contains(first, s) })
	applied := make([]bool, len(g.conds))
	var among []*plan.Expr
	for i, reads := range g.reads {
		if applied[i] = reads.Within(joined) && (len(left) == 0 || !reads.Empty()); applied[i] {
			among = append(among, g.conds[i])
		}
	}
	node = o.filtered(node, among)
	ready := func(s *side) (indexes []int) {
		available := joined.Union(s.outputs)
		for _, i := range s.joinConds {
			if !applied[i] && g.reads[i].Within(available) && (len(left) == 1 || !g.reads[i].Empty()) {
				indexes = append(indexes, i)
			}
		}
		return indexes
	}
	for len(left) > 0 {
		var best plan.Node
		bestAt, bestScore := 0, math.Inf(1)
		for at, s := range left[:min(len(left), sidesTried)] {
			if !s.after.Within(joined) {
				continue
			}
			var on []*plan.Expr
			for _, i := range ready(s) {
				on = append(on, g.conds[i])
			}
			next := o.join(plan.InnerJoin, node, s, on, rows)
			score := next.Estimated().TotalCost + next.Estimated().Rows*seekCost
			if on == nil && s.best.Estimated().Rows > 1 {
				score += disabledCost // a cross product waits until nothing else can be joined
			}
			if best == nil || score < bestScore {
				best, bestAt, bestScore = next, at, score
			}
		}
		for _, i := range ready(left[bestAt]) {
			applied[i] = true
		}
		node, joined, left = best, joined.Union(left[bestAt].outputs), slices.Delete(left, bestAt, bestAt+1)
	}
	return node
}

// join chooses how to join a side to a plan: by a hash table, or by running the side for each row.
func (o *optimizer) join(kind plan.JoinKind, left plan.Node, right *side, on []*plan.Expr, rows float64) plan.Node {
	const mostRows = 1e18 // keeps a long chain of cross products finite
	l, r := left.Estimated(), right.best.Estimated()
	matches := min(l.Rows*r.Rows*o.selectivity(on), mostRows)
	estimate := func(once, perRow, candidates float64) plan.Estimate {
		e := plan.Estimate{Rows: max(matches, 1), StartupCost: l.StartupCost + once}
		e.TotalCost = l.TotalCost + once + l.Rows*perRow + candidates*(rowCost+o.evalCost(on...))
		switch kind {
		case plan.LeftJoin, plan.FullJoin:
			e.Rows = max(matches, l.Rows)
		case plan.SemiJoin, plan.AntiJoin:
			e.Rows = max(l.Rows/2, 1)
		}
		return e
	}
	var best plan.Node
	if function, ok := right.node.(*plan.FunctionScan); !right.after.Empty() || ok && function.Alias == "" {
		best = &plan.Join{Estimate: estimate(0, r.TotalCost, l.Rows*r.Rows), Kind: kind, Left: left, Right: right.best, On: plan.And(cheapFirst(on)...)}
	} else {
		n := o.buffered(kind, left, right, on)
		if n.Estimate = estimate(r.TotalCost+r.Rows*buildCost, probeCost, matches); n.LeftKeys == nil {
			n.TotalCost += l.Rows * r.Rows * rowCost
		}
		best = n
	}
	if probe := o.probe(right, on); probe != nil && kind != plan.FullJoin {
		n := &plan.Join{Estimate: estimate(0, probe.Estimated().TotalCost, matches), Kind: kind, Left: left, Right: probe}
		if !o.Settings.EnableHashJoin {
			return n
		}
		return cheaper(best, n, rows)
	}
	return best
}

func (o *optimizer) buffered(kind plan.JoinKind, left plan.Node, right *side, on []*plan.Expr) *plan.Join {
	n := &plan.Join{Kind: kind, Left: left, Right: right.best, Buffered: true}
	var rest []*plan.Expr
	for _, cond := range on {
		if outer, inner, ok := cond.Equates(right.outputs); ok && o.Settings.EnableHashJoin {
			n.LeftKeys, n.RightKeys = append(n.LeftKeys, outer), append(n.RightKeys, inner)
		} else {
			rest = append(rest, cond)
		}
	}
	n.On = plan.And(cheapFirst(rest)...)
	return n
}

// probe plans a side that is one table with the join's conditions pushed into it, if an index then serves them.
// Without an index, a wrong guess of the left side's rows would cost a scan for each.
func (o *optimizer) probe(s *side, on []*plan.Expr) plan.Node {
	volatile := func(e *plan.Expr) bool { return e.Needs().Volatile }
	if len(on) == 0 || onlyScan(s.node) == nil || !o.Settings.EnableNestLoop || slices.ContainsFunc(on, volatile) {
		return nil
	}
	var key []byte
	for _, cond := range on {
		key = fmt.Appendf(key, "%p", cond)
	}
	node, known := s.probes[string(key)]
	if known {
		return node
	}
	if !plan.NeedsOf(s.node).Volatile {
		node = o.plan(s.node, request{conds: slices.Concat(s.conds, on)}).best
		scan := onlyScan(node)
		keyed := scan.Table.Kind == catalog.Virtual && slices.ContainsFunc(scan.Access.Tests, func(t plan.Test) bool { return scan.Table.Columns[t.Column].Keyed })
		if !keyed && scan.Access.Keys == nil && scan.Access.Nearest == nil {
			node = nil
		}
	}
	if s.probes == nil {
		s.probes = map[string]plan.Node{}
	}
	s.probes[string(key)] = node
	return node
}

// onlyScan returns the scan of a plan that does no more than filter and project one table.
func onlyScan(node plan.Node) *plan.Scan {
	switch n := node.(type) {
	case *plan.Scan:
		return n
	case *plan.Filter:
		return onlyScan(n.Input)
	case *plan.Project:
		return onlyScan(n.Input)
	}
	return nil
}
