package optimize

import (
	"math"
	"slices"

	"vorodb/planner/plan"
)

// request is what a node's parent asks of it.
type request struct {
	conds []*plan.Expr // that the node must apply; none is volatile
	order []orderKey   // that would spare the parent a sort
	rows  float64      // how many rows will be taken, or 0 for all
	// limited says that a LIMIT takes those rows as they come, with nothing between that drops any.
	limited bool
	sorting bool // a sort above may read all the rows, so a further sort below cannot stop early
}

type orderKey struct {
	expr             *plan.Expr
	desc, nullsFirst bool
}

// lossy is the request that a node which drops rows makes of its input.
func (r request) lossy() request {
	r.limited = false
	return r
}

// answer is the plans found for a node. They are new nodes: the bound plan is left as it is, to be planned again.
type answer struct {
	best    plan.Node
	ordered plan.Node // nil, or a plan that is sorted by the first keys of the order
	sorted  int       // how many
	tie     plan.Col  // if set, rows that are equal in all keys are not yet in order of this row id
}

// wrap puts a node above each plan.
func (a answer) wrap(above func(plan.Node) plan.Node) answer {
	if a.best = above(a.best); a.ordered != nil {
		a.ordered = above(a.ordered)
	}
	return a
}

func (o *optimizer) plan(node plan.Node, r request) answer {
	switch n := node.(type) {
	case *plan.Scan:
		return o.scan(n, r)
	case *plan.Filter:
		return o.filter(n, r)
	case *plan.Project:
		return o.project(n, r)
	case *plan.Sort:
		return o.sort(n, r)
	case *plan.Join:
		return o.joins(n, r)
	case *plan.With:
		return o.with(n, r)
	case *plan.Aggregate:
		return o.grouped(n.GroupBy, r, func(conds []*plan.Expr) plan.Node { return o.aggregate(n, conds) })
	case *plan.Distinct:
		return o.distinct(n, r)
	case *plan.Window:
		return o.grouped(n.PartitionBy, r, func(conds []*plan.Expr) plan.Node { return o.window(n, conds) })
	case *plan.SetOp:
		return o.setOp(n, r)
	}
	return answer{best: o.filtered(o.opaque(node, r), r.conds)}
}

func (o *optimizer) filter(n *plan.Filter, r request) answer {
	volatile, stable := partition(n.Cond.Conjuncts(), func(e *plan.Expr) bool { return e.Needs().Volatile })
	if r.conds = slices.Concat(stable, r.conds); volatile != nil {
		r = r.lossy()
	}
	return o.plan(n.Input, r).wrap(func(input plan.Node) plan.Node { return o.filtered(input, volatile) })
}

func partition(conds []*plan.Expr, test func(*plan.Expr) bool) (yes, no []*plan.Expr) {
	for _, cond := range conds {
		if test(cond) {
			yes = append(yes, cond)
		} else {
			no = append(no, cond)
		}
	}
	return yes, no
}

func withFilter(input plan.Node, conds []*plan.Expr) plan.Node {
	if len(conds) == 0 {
		return input
	}
	return &plan.Filter{Input: input, Cond: plan.And(conds...)}
}

// filtered is withFilter with an estimate.
func (o *optimizer) filtered(input plan.Node, conds []*plan.Expr) plan.Node {
	if len(conds) == 0 {
		return input
	}
	node := withFilter(input, cheapFirst(conds))
	*node.Estimated() = streaming(input, o.evalCost(conds...), o.selectivity(conds))
	return node
}

func (o *optimizer) project(n *plan.Project, r request) answer {
	below := request{rows: r.rows, limited: r.limited, sorting: r.sorting}
	var above []*plan.Expr
	for _, cond := range r.conds {
		if pushed, ok := substitute(cond, n); ok {
			below.conds = append(below.conds, pushed.Conjuncts()...)
		} else {
			above, below.limited = append(above, cond), false
		}
	}
	for _, key := range r.order {
		var ok bool
		if key.expr, ok = substitute(key.expr, n); !ok {
			break
		}
		below.order = append(below.order, key)
	}
	return o.plan(n.Input, below).wrap(func(input plan.Node) plan.Node {
		estimate := streaming(input, o.evalCost(n.Exprs...), 1)
		return o.filtered(&plan.Project{Estimate: estimate, Input: input, Columns: n.Columns, Exprs: n.Exprs}, above)
	})
}

func (o *optimizer) sort(n *plan.Sort, r request) answer {
	if r.sorting {
		r = request{conds: r.conds}
	}
	r.order, r.sorting = nil, true
	for _, key := range n.Keys {
		r.order = append(r.order, orderKey{o.columns.Ref(key.Col), key.Desc, key.NullsFirst})
	}
	a := o.plan(n.Input, r)
	var best plan.Node = &plan.Sort{Estimate: sorting(a.best, r.rows), Input: a.best, Keys: n.Keys}
	if a.ordered == nil {
		return answer{best: best}
	}
	// With no LIMIT a client may still stop early, and an index read to its end costs little more than a sort.
	if scan := onlyScan(a.ordered); r.rows == 0 && scan != nil && scan.Access.Nearest != nil && scan.Access.Nearest.Index != nil {
		r.rows = cursorRows
	}
	if a.sorted < len(n.Keys) || a.tie != 0 {
		keys := n.Keys
		if a.tie != 0 {
			keys = append(slices.Clip(keys), plan.SortKey{Col: a.tie})
		}
		a.ordered = &plan.Sort{Estimate: streaming(a.ordered, sortRowCost, 1), Input: a.ordered, Keys: keys, Presorted: a.sorted}
	}
	return answer{best: cheaper(a.ordered, best, r.rows)}
}

func (o *optimizer) with(n *plan.With, r request) answer {
	for _, cte := range n.CTEs {
		if o.planOnce(&cte.Query, request{}); cte.Step != nil {
			o.planOnce(cte.Step, request{})
		}
	}
	return o.plan(n.Input, r).wrap(func(input plan.Node) plan.Node {
		return &plan.With{Estimate: *input.Estimated(), CTEs: n.CTEs, Input: input}
	})
}

// grouped plans a node that treats each group of rows by itself.
func (o *optimizer) grouped(by []plan.Col, r request, build func(conds []*plan.Expr) plan.Node) answer {
	below, above := onGroups(r.conds, by)
	return answer{best: o.filtered(build(below), above)}
}

// onGroups picks out the conditions on the columns that make the groups. Those drop whole groups, so they may be
// applied before the grouping.
func onGroups(conds []*plan.Expr, by []plan.Col) (below, above []*plan.Expr) {
	return partition(conds, func(cond *plan.Expr) bool {
		reads := cond.Needs().Columns
		return !reads.Empty() && reads.Within(plan.SetOf(by...)) && !cond.HasSubquery()
	})
}

func (o *optimizer) aggregate(n *plan.Aggregate, conds []*plan.Expr) plan.Node {
	out := *n
	out.Input = o.plan(n.Input, request{conds: conds}).best
	in := out.Input.Estimated()
	cost := in.TotalCost + in.Rows*(probeCost+operatorCost*float64(len(n.Calls)))
	out.Estimate = plan.Estimate{Rows: o.groups(n.GroupBy, in.Rows), StartupCost: cost, TotalCost: cost}
	return &out
}

func (o *optimizer) distinct(n *plan.Distinct, r request) answer {
	below := r.lossy()
	below.conds, r.conds = onGroups(r.conds, n.On)
	return o.plan(n.Input, below).wrap(func(input plan.Node) plan.Node {
		out := &plan.Distinct{Estimate: streaming(input, buildCost, 1), Input: input, On: n.On}
		out.Rows = o.groups(n.On, out.Rows)
		return o.filtered(out, r.conds)
	})
}

func (o *optimizer) window(n *plan.Window, conds []*plan.Expr) plan.Node {
	out := *n
	out.Input = o.plan(n.Input, request{conds: conds}).best
	out.Estimate = sorting(out.Input, 0)
	return &out
}

// setOp plans a set operation. The first rows of a UNION ALL in some order come from a merge of its sorted sides,
// which lets each of those use an index.
func (o *optimizer) setOp(n *plan.SetOp, r request) answer {
	out := *n
	below, above := onGroups(r.conds, n.Columns)
	if n.Kind == plan.Except { // a condition on 1.0 may drop the 1.00 that would have removed it
		below, above = nil, r.conds
	}
	if n.Kind != plan.Union || !n.All {
		r.limited, r.order = false, nil
	}
	if r.rows == 0 || slices.ContainsFunc(r.order, func(key orderKey) bool { return key.expr.HasSubquery() }) {
		r.order = nil
	}
	for _, key := range r.order {
		col := o.columns.New("", "key", key.expr.Type)
		out.Columns, out.Merge = append(slices.Clip(out.Columns), col), append(out.Merge, plan.SortKey{Col: col, Desc: key.desc, NullsFirst: key.nullsFirst})
	}
	for _, side := range []*plan.Query{&out.Left, &out.Right} {
		renamed := &plan.Project{Columns: n.Columns, Exprs: o.refs(side.Columns)}
		asked := request{rows: r.rows, limited: r.limited && above == nil, sorting: r.sorting && out.Merge == nil}
		for _, cond := range below {
			pushed, _ := substitute(cond, renamed)
			asked.conds = append(asked.conds, pushed)
		}
		if out.Merge != nil {
			keys := &plan.Project{Input: side.Root}
			sorted := &plan.Sort{Input: keys, Keys: slices.Clone(out.Merge)}
			for i, key := range r.order {
				e, _ := substitute(key.expr, renamed)
				sorted.Keys[i].Col = o.columns.New("", "key", e.Type)
				keys.Columns, keys.Exprs = append(keys.Columns, sorted.Keys[i].Col), append(keys.Exprs, e)
			}
			*side = plan.Query{Root: sorted, Columns: slices.Concat(side.Columns, keys.Columns)}
		}
		side.Root = o.plan(side.Root, asked).best
		e := side.Root.Estimated()
		out.Estimate = plan.Estimate{Rows: out.Rows + e.Rows, StartupCost: out.StartupCost + e.StartupCost, TotalCost: out.TotalCost + e.TotalCost}
	}
	a := answer{best: o.filtered(&out, above), sorted: len(out.Merge)}
	if out.Merge != nil {
		a.ordered = a.best
	}
	return a
}

// opaque plans a node that no condition or order can pass.
func (o *optimizer) opaque(node plan.Node, r request) plan.Node {
	switch n := node.(type) {
	case *plan.Limit:
		return o.limit(n)
	case *plan.Values:
		n.Estimate = leaf(float64(len(n.Rows)))
	case *plan.FunctionScan:
		n.Estimate = leaf(functionRows(n.Calls[0].Call))
	case *plan.CTEScan:
		n.Estimate = leaf(math.Max(n.CTE.Query.Root.Estimated().Rows, 1))
	case *plan.Feed:
		n.Estimate = leaf(guessedRows)
	default: // it writes or locks rows, so it is planned just once
		input := plan.PartsOf(node).Inputs[0]
		*input = o.plan(*input, request{rows: r.rows}).best
		*node.Estimated() = streaming(*input, seekCost, 1)
	}
	return node
}

func (o *optimizer) limit(n *plan.Limit) plan.Node {
	out := *n
	count, offset := knownCount(n.Count, math.Inf(1)), knownCount(n.Offset, 0)
	var r request
	if !math.IsInf(count, 1) {
		r = request{rows: max(count+offset, 1), limited: true}
	}
	out.Input = o.plan(n.Input, r).best
	in := out.Input.Estimated()
	out.Estimate = plan.Estimate{Rows: min(count, max(in.Rows-offset, 1)), StartupCost: in.StartupCost, TotalCost: costOfFirst(out.Input, r.rows)}
	return &out
}

// knownCount estimates a LIMIT or an OFFSET.
func knownCount(e *plan.Expr, absent float64) float64 {
	switch {
	case e == nil || e.Op == plan.OpConst && e.Value.IsNull():
		return absent
	case e.Op == plan.OpConst:
		return max(float64(e.Value.Int()), 0)
	}
	return guessedLimit
}
