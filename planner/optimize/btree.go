package optimize

import (
	"slices"

	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/planner/plan"
)

// lookup plans a scan of the narrowest range of an ordered index that conds allow.
func (p *scanPlanner) lookup(index usableIndex, conds []*plan.Expr) *plan.Scan {
	keys := &plan.KeyLookup{Index: index.Index}
	rest := slices.Clone(conds)
	seeks, share := 1.0, 1.0
	take := func(key *plan.Expr, ops ...builtin.Comparison) *plan.Test {
		for i, cond := range rest {
			if on, test, ok := p.test(cond); ok && on.Equal(key.Bare()) && slices.Contains(ops, test.Op) && (!test.List || !keys.HasList()) {
				rest = slices.Delete(rest, i, i+1)
				return &test
			}
		}
		return nil
	}
	for _, key := range index.keys {
		test := take(key, builtin.Equal)
		if test == nil {
			keys.Low, keys.High = take(key, builtin.Greater, builtin.GreaterOrEqual), take(key, builtin.Less, builtin.LessOrEqual)
			share *= p.rangeShare(keys.Low, keys.High)
			break
		}
		if keys.Equal = append(keys.Equal, *test); test.List {
			seeks = listLength(test.Value)
		}
		share /= p.distinctValues(key)
	}
	candidates := min(p.tableRows*share*seeks, p.tableRows)
	if index.Unique && len(keys.Equal) == len(index.keys) {
		candidates = min(candidates, seeks)
	}
	if len(rest) == 0 {
		rest = nil
	}
	n := p.newScan(plan.Access{Keys: keys}, seeks*seekCost, candidates, fetchCost, rest)
	if len(keys.Equal) > 0 && candidates <= p.tableRows*lookupShare {
		n.TotalCost = min(n.TotalCost, scanStartCost+p.tableRows*matchCost)
	}
	return n
}

// Below this share of the rows, a lookup by equality is always taken. A scan of one column can be quicker while
// it is cached, but reads far more.
const lookupShare = 0.02

func (p *scanPlanner) rangeShare(low, high *plan.Test) float64 {
	switch {
	case low == nil && high == nil:
		return 1
	case low == nil:
		return p.share(high.Cond)
	case high == nil:
		return p.share(low.Cond)
	case low.Value.Op != plan.OpConst || high.Value.Op != plan.OpConst || low.Column < 0:
		return guessedRangeShare
	}
	return max(p.share(low.Cond)+p.share(high.Cond)-1, guessedRangeShare/10)
}

// keyOrder plans a scan of an ordered index that gives the wanted order, and says how many of its keys.
func (p *scanPlanner) keyOrder(index usableIndex) (_ plan.Node, sorted int) {
	if index.Kind() != catalog.Ordered || len(p.order) == 0 {
		return nil, 0
	}
	n := p.lookup(index, p.conds)
	keys := n.Access.Keys
	if keys.HasList() {
		return nil, 0
	}
	keys.Ordered, keys.Descending = true, p.order[0].desc
	for i := len(keys.Equal); i < len(index.keys) && sorted < len(p.order); i++ {
		want, column := p.order[sorted], index.Keys[i].Column
		noNulls := column >= 0 && p.scan.Table.Columns[column].NotNull || sorted == 0 && (keys.Low != nil || keys.High != nil)
		if !sameKeys(want.expr) || !want.expr.Bare().Equal(index.keys[i].Bare()) || want.desc != keys.Descending || want.nullsFirst != want.desc && !noNulls {
			break
		}
		sorted++
	}
	if sorted == 0 {
		return nil, 0
	}
	return n, sorted
}
