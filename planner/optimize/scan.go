package optimize

import (
	"cmp"
	"slices"

	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// scanPlanner finds the ways to read one table.
type scanPlanner struct {
	*optimizer
	request
	scan      *plan.Scan
	outputs   plan.ColSet
	tableRows float64
}

func (o *optimizer) scan(n *plan.Scan, r request) (a answer) {
	p := &scanPlanner{optimizer: o, request: r, scan: n, outputs: plan.SetOf(n.Columns...).With(n.RowID)}
	p.tableRows = o.Statistics.Rows(n.Table)
	if n.Table.Kind == catalog.Virtual {
		return answer{best: p.virtualScan()}
	}
	var indexes []usableIndex
	if o.Settings.EnableIndexScan {
		indexes = p.usableIndexes()
	}
	a.best = p.findRows(r.conds, indexes)
	for _, index := range indexes {
		if ordered, sorted := p.keyOrder(index); ordered != nil && cheaper(a.ordered, ordered, r.rows) == ordered {
			a.ordered, a.sorted = ordered, sorted
		}
	}
	a.best = cheaper(p.withinRadius(indexes), a.best, 0)
	if near := p.byDistance(indexes); near.ordered != nil {
		a.ordered, a.sorted, a.tie = near.ordered, near.sorted, near.tie
	}
	return a
}

// findRows returns the cheapest scan for conds, in any order.
func (p *scanPlanner) findRows(conds []*plan.Expr, indexes []usableIndex) *plan.Scan {
	best := p.sequential(conds)
	for _, index := range indexes {
		if len(conds) == 0 || index.Kind() != catalog.Ordered {
			continue
		}
		if lookup := p.lookup(index, conds); len(lookup.Access.Keys.Tests()) > 0 && lookup.TotalCost <= best.TotalCost {
			best = lookup
		}
	}
	return best
}

// newScan estimates a scan that takes setup to find candidates, reads each at perRow, and filters them by rest.
func (p *scanPlanner) newScan(access plan.Access, setup, candidates, perRow float64, rest []*plan.Expr) *plan.Scan {
	const sparseShare = 0.05
	n := *p.scan
	n.Access, n.Access.Filter = access, plan.And(cheapFirst(rest)...)
	share := p.selectivity(rest)
	n.Access.Sparse = rest != nil && (access.Keys != nil || share < sparseShare)
	n.Estimate = plan.Estimate{Rows: max(candidates*share, 1), StartupCost: setup, TotalCost: setup + candidates*(perRow+p.evalCost(rest...))}
	return &n
}

func (p *scanPlanner) sequential(conds []*plan.Expr) *plan.Scan {
	const longestList = 16
	var access plan.Access
	var rest []*plan.Expr
	setup, candidates := scanStartCost, p.tableRows
	for _, cond := range conds {
		if key, test, ok := p.test(cond); ok && test.Op == builtin.Equal && p.scan.RowID != 0 && plainColumn(key) == p.scan.RowID {
			test.Column = plan.RowIDColumn
			access.Tests, candidates = append(access.Tests, test), 1
			continue
		}
		test, ok := p.columnTest(cond)
		if !ok || p.scan.Table.Columns[test.Column].Type.Width() < 0 ||
			test.List && (test.Value.Bare().Op != plan.OpArray && test.Value.Op != plan.OpConst || listLength(test.Value) > longestList) {
			rest = append(rest, cond)
			continue
		}
		access.Tests = append(access.Tests, test)
		setup, candidates = setup+p.tableRows*matchCost, candidates*p.share(cond)
	}
	if !p.Settings.EnableSeqScan {
		setup += disabledCost
	}
	return p.newScan(access, setup, candidates, rowCost, rest)
}

func (p *scanPlanner) virtualScan() plan.Node {
	var access plan.Access
	candidates := p.tableRows
	for _, cond := range p.conds {
		test, ok := p.columnTest(cond)
		if !ok {
			test, ok = p.patternTest(cond)
		}
		if ok && test.Op == builtin.Equal && !test.List {
			if access.Tests = append(access.Tests, test); p.scan.Table.Columns[test.Column].Keyed {
				candidates = 1
			}
		}
	}
	n := p.newScan(access, seekCost, candidates, seekCost, p.conds)
	n.Rows = max(p.tableRows*p.selectivity(p.conds), 1)
	return n
}

// test takes a condition apart into an expression over the table and a value that is known when the scan starts.
func (p *scanPlanner) test(cond *plan.Expr) (key *plan.Expr, test plan.Test, ok bool) {
	test = plan.Test{Column: plan.IndexExpression, Op: builtin.Equal, Cond: cond}
	switch {
	case cond.Op == plan.OpColumn:
		key, test.Value = cond, plan.Const(types.Boolean, types.Bool(true))
	case cond.Op == plan.OpNot && cond.Args[0].Op == plan.OpColumn:
		key, test.Value = cond.Args[0], plan.Const(types.Boolean, types.Bool(false))
	case cond.Op == plan.OpAny && cond.Func.Comparison == builtin.Equal:
		key, test.Value, test.List = cond.Args[0], cond.Args[1], true
	case asList(cond) != nil:
		key, test.Value, test.List = cond.Args[0].Args[0], asList(cond), true
	case cond.Op == plan.OpCall && cond.Func.Comparison != 0:
		if key, test.Value, test.Op = cond.Args[0], cond.Args[1], cond.Func.Comparison; !stableWithout(test.Value, p.outputs) {
			key, test.Value, test.Op = test.Value, key, test.Op.Commute()
		}
	default:
		return nil, test, false
	}
	if !stableWithout(test.Value, p.outputs) || !sameKeys(key) {
		return nil, test, false
	}
	if key = key.Bare(); key.Op == plan.OpColumn {
		test.Column = slices.Index(p.scan.Columns, key.Col)
	}
	return key, test, true
}

func (p *scanPlanner) columnTest(cond *plan.Expr) (plan.Test, bool) {
	_, test, ok := p.test(cond)
	return test, ok && test.Column >= 0
}

// asList returns ARRAY(subquery) for x IN (subquery), if the subquery is uncorrelated and has one plain column.
func asList(e *plan.Expr) *plan.Expr {
	if e.Op != plan.OpSome || len(e.Sub.Columns) != 1 || !plan.NeedsOf(e.Sub.Root).Columns.Empty() {
		return nil
	}
	outer, inner, ok := e.Args[0].Equates(plan.SetOf(e.Sub.Columns...))
	if !ok || outer != e.Args[0].Args[0] || inner.Bare().Op != plan.OpColumn || !sameKeys(inner) || inner.Type.Array() == (types.Type{}) {
		return nil
	}
	return &plan.Expr{Op: plan.OpCollect, Type: inner.Type.Array(), Sub: e.Sub}
}

// sameKeys reports whether e compares as it does without its relabelling. Only char(n) differs: it ignores padding.
func sameKeys(e *plan.Expr) bool { return e.Type.Is(types.Bpchar) == e.Bare().Type.Is(types.Bpchar) }

// usableIndex is an index that covers every row which the scan may yield.
type usableIndex struct {
	*catalog.Index
	keys []*plan.Expr
}

func (p *scanPlanner) usableIndexes() (usable []usableIndex) {
	if p.conds == nil && p.order == nil {
		return nil
	}
	where := plan.And(p.conds...)
	for _, index := range p.Catalog.Indexes(p.scan.Table.OID) {
		if index.Kind() == catalog.Inert || !p.implies(where, plainCondition(p.stored(index.Predicate))) {
			continue
		}
		u := usableIndex{Index: index}
		for _, key := range index.Keys {
			if key.Column >= 0 {
				u.keys = append(u.keys, p.columns.Ref(p.scan.Columns[key.Column]))
			} else {
				u.keys = append(u.keys, p.stored(key.Expr))
			}
		}
		if p.err == nil {
			usable = append(usable, u)
		}
	}
	return usable
}

func (p *scanPlanner) stored(text string) *plan.Expr {
	if text == "" {
		return nil
	}
	e, err := p.Stored(text, p.scan.Table, p.scan.Columns)
	p.err = cmp.Or(p.err, err)
	return e.Rewrite(p.fold)
}
