package run

import (
	"slices"

	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// memo says whether the last result of a subplan still stands: it does while the outer columns that the subplan
// reads keep their values. So an uncorrelated subquery runs once, however deep it lies.
type memo struct {
	p        *Program
	outer    Slots
	last     []types.Value
	run      uint64
	volatile bool
}

func (c *Compiler) memo(needs plan.Needs) *memo {
	outer := c.Slots(needs.Columns.List())
	// As in PostgreSQL, a volatile subquery is run again only if it is correlated.
	return &memo{p: c.Program, outer: outer, volatile: needs.Volatile && len(outer) > 0}
}

// stale reports whether the subplan must be run again, and takes it that the caller then does so.
func (m *memo) stale() bool {
	same := func(slot *types.Value, last types.Value) bool { return slot.Identical(last) }
	if m.run == m.p.run && !m.volatile && slices.EqualFunc(m.outer, m.last, same) {
		return false
	}
	m.run, m.last = m.p.run, m.outer.appendTo(m.last[:0])
	return true
}

// remember wraps compute, so that it runs only when what it needs has changed.
func (c *Compiler) remember(needs plan.Needs, compute evalFunc) evalFunc {
	m := c.memo(needs)
	var value types.Value
	var err error
	c.OnClose(func() { value = types.Null })
	return func() (types.Value, error) {
		if m.stale() {
			value, err = compute()
		}
		return value, err
	}
}
