package optimize

import (
	"cmp"
	"math"
	"slices"

	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// byDistance plans a search, if the wanted order starts with the nearest rows.
func (p *scanPlanner) byDistance(indexes []usableIndex) (a answer) {
	if len(p.order) == 0 {
		return a
	}
	want := p.order[0]
	s, ok := p.scoreOf(want.expr, p.outputs)
	if !ok || want.desc != (s.scale < 0) {
		return a
	}
	if s.rounds && p.scan.RowID == 0 {
		p.scan = new(*p.scan)
		p.scan.RowID = p.columns.New(p.scan.Alias, "ctid", types.Int8)
	}
	if a.sorted = 1; s.rounds {
		a.tie = p.scan.RowID
	}
	a.ordered = p.search(s, plan.Nearest{Ordered: true, NaNFirst: want.desc, NullsFirst: want.nullsFirst}, indexes)
	return a
}

// withinRadius plans a search, if a condition keeps only the rows near a vector.
func (p *scanPlanner) withinRadius(indexes []usableIndex) (best plan.Node) {
	for _, cond := range p.conds {
		if s, radius := p.radiusOf(cond, p.outputs); radius != nil {
			best = cheaper(best, p.search(s, plan.Nearest{}, indexes), 0)
		}
	}
	return best
}

// search returns the cheapest search for a score, through an index or without, or nil if there is none.
// An index that can approximate as the settings ask comes before any other way.
func (p *scanPlanner) search(s score, near plan.Nearest, indexes []usableIndex) plan.Node {
	near.Call, near.Query, near.Metric = s.call, s.query, metrics[s.call.Func.Distance]
	near.Negated, near.Distance = s.call.Func.Distance == builtin.InnerProduct, p.columns.New("", "distance", types.Float8)
	if s.call.Func.Distance == builtin.Mahalanobis {
		near.Weights = s.call.Args[2]
	}
	// Conditions on this distance wait until the search has computed it.
	after, before := partition(p.conds, func(cond *plan.Expr) bool { return cond.Contains(s.call.Equal) })
	for _, cond := range after {
		if bounded, radius := p.radiusOf(cond, p.outputs); radius != nil && bounded.call.Equal(s.call) {
			near.Radius = radius
		}
	}
	var exact, rough plan.Node
	for _, index := range indexes {
		if index.Kind() != catalog.Vector || index.Metric() != near.Metric || !index.keys[0].Bare().Equal(s.key) {
			continue
		}
		near, best := near, &exact
		if near.Index = index.Index; p.approximate(&near) {
			best = &rough
		}
		*best = cheaper(*best, p.searchScan(near, before, after, indexes), p.rows)
	}
	near.Column = slices.Index(p.scan.Columns, s.key.Col)
	// Without an index each further batch costs a scan, so that way needs to know how many rows are wanted.
	if s.key.Op == plan.OpColumn && near.Column >= 0 && (p.limited && after == nil || near.Radius != nil) {
		exact = cheaper(exact, p.searchScan(near, before, after, indexes), p.rows)
	}
	return cmp.Or(rough, exact)
}

// approximate gives a search those of the settings that its index can act on, and reports whether there are any.
// Only a search whose rows all go to a LIMIT may approximate.
func (p *scanPlanner) approximate(near *plan.Nearest) bool {
	if !p.limited || p.conds != nil || near.Index.Method == "vafile" {
		return false
	}
	s := p.Settings
	if near.Probes = s.Probes; s.Recall < 1 && near.Weights == nil {
		near.Recall = s.Recall
	}
	if near.Index.Options.Get("levels") != "" {
		near.Level = s.Level
	}
	return near.Recall > 0 || near.Probes > 0 || near.Level > 0
}

func (p *scanPlanner) searchScan(near plan.Nearest, before, after []*plan.Expr, indexes []usableIndex) plan.Node {
	n := p.findRows(before, indexes)
	n.Access.Nearest = &near
	p.searched = true
	allowed, restricting := n.Rows, n.TotalCost
	if n.Access.Filter == nil {
		restricting = n.StartupCost
	}
	if near.Radius != nil {
		n.Rows = max(allowed*radiusShare, 1)
	}
	k := min(cmp.Or(p.rows, guessedLimit), n.Rows)
	if !near.Ordered {
		k = n.Rows
	}
	perRow := p.distanceCost(near.Call)
	if near.Index == nil {
		n.StartupCost = restricting + scanStartCost + allowed*perRow
	} else {
		if restricting >= disabledCost {
			restricting -= disabledCost
		}
		share := min(allowed/max(p.tableRows, 1), 1)
		// The executor tries the filter on single rows while that is cheaper than on all.
		restricting = min(restricting, k/share*fetchCost+p.tableRows*matchCost)
		n.StartupCost = restricting + min(p.Statistics.SearchCost(near.Index, int(k), share), allowed*perRow)
	}
	n.TotalCost = n.StartupCost + k*fetchCost + (n.Rows-k)*(perRow+fetchCost+sortRowCost+compareCost*math.Log2(n.Rows))
	if n.Rows > k { // so that the first k rows cost what the first search does
		n.StartupCost -= min((n.TotalCost-n.StartupCost-k*fetchCost)*k/n.Rows, n.StartupCost-restricting)
	}
	node := p.filtered(n, after)
	if near.Radius != nil {
		node.Estimated().Rows = n.Rows
	}
	return node
}

// reuseDistances makes the expressions above a search read the distance that it has found, so that a query
// which shows the distance fetches no vector for it.
func reuseDistances(q *plan.Query) {
	var searches []*plan.Nearest
	rechecks := false // a row that is locked may turn out to have another vector
	plan.Walk(&q.Root, func(node *plan.Node) {
		switch n := (*node).(type) {
		case *plan.Scan:
			if n.Access.Nearest != nil {
				searches = append(searches, n.Access.Nearest)
			}
		case *plan.Update, *plan.Delete, *plan.LockRows:
			rechecks = true
		}
	})
	if rechecks {
		return
	}
	plan.Walk(&q.Root, func(node *plan.Node) {
		parts := plan.PartsOf(*node)
		reuse := func(e *plan.Expr) *plan.Expr {
			for _, near := range searches {
				// Only a node above the search has it. A subquery in the search's own filter runs too early.
				yields := func(input *plan.Node) bool { return slices.Contains(plan.Outputs(*input), near.Distance) }
				if isDistance(e) && e.Equal(near.Call) && slices.ContainsFunc(parts.Inputs, yields) {
					return &plan.Expr{Op: plan.OpColumn, Type: e.Type, Col: near.Distance}
				}
			}
			return e
		}
		for _, e := range parts.Exprs {
			*e = (*e).Rewrite(reuse)
		}
	})
}
