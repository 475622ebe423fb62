package optimize

import (
	"cmp"
	"slices"

	"vorodb/internal/builtin"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// implies reports whether it is evident that every row which passes have passes want, a partial index's predicate.
func (p *scanPlanner) implies(have, want *plan.Expr) bool {
	follows := func(want *plan.Expr) bool { return p.implies(have, want) }
	suffices := func(have *plan.Expr) bool { return p.implies(have, want) }
	switch {
	case want == nil || have.Equal(want):
		return true
	case have == nil:
		return false
	case want.Op == plan.OpAnd:
		return all(want.Args, follows)
	case have.Op == plan.OpOr:
		return all(have.Args, suffices)
	case want.Op == plan.OpOr && slices.ContainsFunc(want.Args, follows):
		return true
	case have.Op == plan.OpAnd:
		return slices.ContainsFunc(have.Args, suffices)
	case want.IsNotNull():
		return rejectsNull(have, want.Args[0].Args[0].Bare().Equal)
	}
	return p.impliesTest(have, want)
}

func all[T any](list []T, test func(T) bool) bool {
	return !slices.ContainsFunc(list, func(x T) bool { return !test(x) })
}

// impliesTest handles two comparisons of one expression with values, such as x IN (5, $1) and x >= 3.
func (p *scanPlanner) impliesTest(haveCond, wantCond *plan.Expr) bool {
	haveKey, have, ok := p.test(haveCond)
	wantKey, want, alsoOK := p.test(wantCond)
	if !ok || !alsoOK || !haveKey.Equal(wantKey) {
		return false
	}
	t, haves := p.testValues(have)
	u, wants := p.testValues(want)
	if len(haves) == 0 || !t.Is(u) && (!t.IsInteger() || !u.IsInteger()) {
		return false
	}
	compare := t.Comparer()
	return all(haves, func(h types.Value) bool {
		return slices.ContainsFunc(wants, func(w types.Value) bool { return impliesComparison(have.Op, want.Op, compare(h, w)) })
	})
}

// testValues returns the values that a test compares with, besides NULL, or none if they are not known.
func (p *scanPlanner) testValues(test plan.Test) (t types.Type, values []types.Value) {
	const longestList = 1000 // two lists are compared pair by pair
	exprs := []*plan.Expr{test.Value}
	if t = test.Value.Type; test.List {
		if t = t.Elem(); test.Value.Op == plan.OpArray {
			exprs = test.Value.Args
		}
	}
	for _, e := range exprs {
		switch v, ok := p.known(e); {
		case !ok:
			return t, nil
		case test.List && !v.IsNull() && e.Type.Is(test.Value.Type):
			for i := range min(v.Array().Len(), longestList+1) {
				values = append(values, v.Array().At(i))
			}
		default:
			values = append(values, v)
		}
	}
	if len(values) > longestList {
		return t, nil
	}
	return t, slices.DeleteFunc(values, types.Value.IsNull)
}

// impliesComparison reports whether x have a implies x want b, given how a compares with b.
func impliesComparison(have, want builtin.Comparison, order int) bool {
	// Try a value on each side of both, and at each. With b at 0, a is at -2, 0 or 2.
	a := 2 * cmp.Compare(order, 0)
	for x := -3; x <= 3; x++ {
		if holds(have, x-a) && !holds(want, x) {
			return false
		}
	}
	return true
}

func holds(op builtin.Comparison, order int) bool {
	return []bool{
		builtin.Equal: order == 0, builtin.NotEqual: order != 0,
		builtin.Less: order < 0, builtin.LessOrEqual: order <= 0,
		builtin.Greater: order > 0, builtin.GreaterOrEqual: order >= 0,
	}[op]
}

// rejectsNull reports whether no row passes cond in which the expressions that isNull picks are NULL.
func rejectsNull(cond *plan.Expr, isNull func(*plan.Expr) bool) bool {
	var yieldsNull func(e *plan.Expr) bool
	yieldsNull = func(e *plan.Expr) bool {
		strict := e.Op == plan.OpRelabel || e.Op == plan.OpNot || e.Op == plan.OpCall && !e.Func.CallsOnNull
		return isNull(e) || strict && slices.ContainsFunc(e.Args, yieldsNull)
	}
	switch {
	case cond.IsNotNull():
		return yieldsNull(cond.Args[0].Args[0])
	case cond.Op == plan.OpAny && !cond.Func.CallsOnNull:
		return yieldsNull(cond.Args[0])
	}
	return yieldsNull(cond)
}
