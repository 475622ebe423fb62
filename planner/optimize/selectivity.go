package optimize

import (
	"sort"

	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/planner/plan"
)

// The shares of rows that pass a condition about which nothing is known, and the values that a column then has.
const (
	guessedShare      = 1.0 / 3
	guessedRangeShare = 0.005 // between two bounds
	radiusShare       = 0.001 // users choose a radius that few rows are within
	guessedDistinct   = 200
)

// selectivity estimates the share of rows that pass all of conds, taking them as independent.
func (o *optimizer) selectivity(conds []*plan.Expr) float64 {
	share := 1.0
	for _, cond := range conds {
		share *= o.share(cond)
	}
	return share
}

func (o *optimizer) share(e *plan.Expr) float64 {
	switch e = e.Bare(); e.Op {
	case plan.OpAnd:
		return o.selectivity(e.Args)
	case plan.OpOr:
		none := 1.0
		for _, arg := range e.Args {
			none *= 1 - o.share(arg)
		}
		return 1 - none
	case plan.OpNot:
		return max(1-o.share(e.Args[0]), guessedRangeShare)
	case plan.OpIsNull:
		stats, _ := o.stats(e.Args[0])
		return max(stats.NullFraction, guessedRangeShare)
	case plan.OpAny:
		return min(listLength(e.Args[1])/o.distinctValues(e.Args[0]), 1)
	case plan.OpCall:
		if _, radius := o.radiusOf(e, plan.ColSet{}); radius != nil {
			return radiusShare
		}
		if e.Func.Comparison != 0 {
			return o.comparisonShare(e.Func.Comparison, e.Args[0], e.Args[1])
		}
	}
	return guessedShare
}

func (o *optimizer) comparisonShare(op builtin.Comparison, a, b *plan.Expr) float64 {
	if a.Constant() {
		op, a, b = op.Commute(), b, a
	}
	switch {
	case op == builtin.NotEqual:
		return max(1-o.comparisonShare(builtin.Equal, a, b), guessedRangeShare)
	case op == builtin.Equal && b.Constant():
		return 1 / o.distinctValues(a)
	case op == builtin.Equal:
		return 1 / max(o.distinctValues(a), o.distinctValues(b))
	case b.Op != plan.OpConst || b.Value.IsNull():
		return guessedShare
	}
	stats, _ := o.stats(a)
	sample := stats.Sample
	if len(sample) == 0 || !sameKeys(a) {
		return guessedShare
	}
	compare := a.Type.Comparer()
	below := sort.Search(len(sample), func(i int) bool {
		order := compare(sample[i], b.Value)
		return order > 0 || order == 0 && (op == builtin.Less || op == builtin.GreaterOrEqual)
	})
	if op == builtin.Greater || op == builtin.GreaterOrEqual {
		below = len(sample) - below
	}
	return (float64(below) + 0.5) / float64(len(sample)+1) * (1 - stats.NullFraction)
}

func listLength(array *plan.Expr) float64 {
	switch array = array.Bare(); {
	case array.Op == plan.OpArray:
		return float64(len(array.Args))
	case array.Op == plan.OpConst && !array.Value.IsNull():
		return float64(array.Value.Array().Len())
	case array.Op == plan.OpCollect:
		return array.Sub.Root.Estimated().Rows
	}
	return guessedLimit
}

// stats returns the statistics of an expression, if it is a column of a stored table.
func (o *optimizer) stats(e *plan.Expr) (ColumnStats, bool) {
	e = e.Bare()
	from, ok := o.origins[e.Col]
	if e.Op != plan.OpColumn || !ok || from.table.Kind != catalog.Stored {
		return ColumnStats{}, false
	}
	return o.Statistics.Column(from.table, from.position), true
}

func (o *optimizer) distinctValues(e *plan.Expr) float64 {
	if e = e.Bare(); e.Op != plan.OpColumn {
		return guessedDistinct
	}
	from, ok := o.origins[e.Col]
	switch {
	case !ok:
		return guessedDistinct
	case from.table.Kind == catalog.Virtual && from.table.Columns[from.position].Keyed:
		return max(o.Statistics.Rows(from.table), 1)
	case from.table.Kind == catalog.Virtual:
		return guessedLimit
	}
	for _, index := range o.Catalog.Indexes(from.table.OID) {
		if index.IsKey() && len(index.Keys) == 1 && index.Keys[0].Column == from.position {
			return max(o.Statistics.Rows(from.table), 1)
		}
	}
	return max(o.Statistics.Column(from.table, from.position).Distinct, 1)
}

// groups estimates how many groups the rows fall into.
func (o *optimizer) groups(by []plan.Col, rows float64) float64 {
	groups := 1.0
	for _, col := range by {
		groups = min(groups*o.distinctValues(o.columns.Ref(col)), rows)
	}
	return max(groups, 1)
}
