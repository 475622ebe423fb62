package optimize

import (
	"slices"

	"vorodb/internal/builtin"
	"vorodb/planner/plan"
)

// carryConstants returns what follows from conditions such as a = 5 and a = b, here b = 5, so that both tables of
// a join can be looked up by key. A constant is whatever reads none of the joined columns.
func (o *optimizer) carryConstants(conds []*plan.Expr, joined plan.ColSet) (derived []*plan.Expr) {
	type link struct {
		cond *plan.Expr
		from int // the argument to replace
	}
	values, links := map[plan.Col]*plan.Expr{}, map[plan.Col][]link{}
	var queue []plan.Col
	for _, cond := range conds {
		if cond.Op != plan.OpCall || cond.Func.Comparison != builtin.Equal {
			continue
		}
		for i, arg := range cond.Args {
			col, other := plainColumn(arg), cond.Args[1-i]
			switch {
			case !joined.Has(col):
			case joined.Has(plainColumn(other)):
				links[col] = append(links[col], link{cond, i})
			case values[col] == nil && stableWithout(other, joined) && !other.HasSubquery():
				values[col], queue = other, append(queue, col)
			}
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		value := values[queue[0]]
		for _, l := range links[queue[0]] {
			if col := plainColumn(l.cond.Args[1-l.from]); values[col] == nil {
				cond := new(*l.cond)
				cond.Args = slices.Clone(cond.Args)
				cond.Args[l.from] = o.fold(&plan.Expr{Op: plan.OpRelabel, Type: cond.Args[l.from].Type, Args: []*plan.Expr{value}})
				values[col], queue, derived = value, append(queue, col), append(derived, cond)
			}
		}
	}
	return derived
}

// plainColumn returns the column that e is, if it compares as that column does, and else zero.
func plainColumn(e *plan.Expr) plan.Col {
	if e.Bare().Op != plan.OpColumn || !sameKeys(e) {
		return 0
	}
	return e.Bare().Col
}
