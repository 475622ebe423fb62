package run

import (
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// subquery compiles each subquery once, so that all the expressions which share it see one result.
func (c *Compiler) subquery(e *plan.Expr) evalFunc {
	defer func(was bool) { c.inConstant = was }(c.inConstant)
	if c.inConstant = false; e.Op == plan.OpSome {
		return c.newSubquery(e) // its result depends on its test too
	}
	if c.subqueries == nil {
		c.subqueries = map[*plan.Query]evalFunc{}
	}
	if c.subqueries[e.Sub] == nil {
		c.subqueries[e.Sub] = c.newSubquery(e)
	}
	return c.subqueries[e.Sub]
}

func (c *Compiler) newSubquery(e *plan.Expr) evalFunc {
	needs := plan.NeedsOf(e.Sub.Root)
	switch e.Op {
	case plan.OpExists:
		op := c.node(e.Sub.Root, goal{rows: new(int64(1)), firm: true})
		return c.remember(needs, func() (types.Value, error) {
			ok, err := first(op)
			return types.Bool(ok), err
		})
	case plan.OpScalar:
		return c.remember(needs, scalar(c.Node(e.Sub.Root), c.Slot(e.Sub.Columns[0])))
	case plan.OpCollect:
		return c.remember(needs, c.collect(e.Sub))
	}
	if outer, inner, ok := e.Args[0].Equates(plan.SetOf(e.Sub.Columns...)); ok {
		return c.hashedIn(e.Sub, needs, outer, inner)
	}
	return c.some(e, needs)
}

func first(op Operator) (bool, error) {
	if err := op.Open(); err != nil {
		return false, err
	}
	return op.Next()
}

func scalar(op Operator, result *types.Value) evalFunc {
	return func() (types.Value, error) {
		if ok, err := first(op); !ok || err != nil {
			return types.Null, err
		}
		value := *result
		more, err := op.Next()
		if more && err == nil {
			err = sqlerr.New(sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")
		}
		return value, err
	}
}

func (c *Compiler) collect(q *plan.Query) evalFunc {
	op, result, memory := c.Node(q.Root), c.Slot(q.Columns[0]), c.Account()
	nested := c.columns.Get(q.Columns[0]).Type.IsArray()
	return func() (types.Value, error) {
		defer memory.Free()
		var elems []types.Value
		err := Each(op, func() error {
			if nested && result.IsNull() {
				return sqlerr.New(sqlerr.NullValueNotAllowed, "cannot accumulate null arrays")
			}
			elems = append(elems, *result)
			return memory.Add(valueSize + result.Len())
		})
		if err != nil {
			return types.Null, err
		}
		return c.newArray(elems, nested)
	}
}

// hashedIn compiles outer IN (SELECT inner ...).
func (c *Compiler) hashedIn(q *plan.Query, needs plan.Needs, outer, inner *plan.Expr) evalFunc {
	op, member, set, filled := c.Node(q.Root), c.Expr(inner), c.valueSet(inner.Type), c.memo(needs)
	add := func() error {
		v, err := member.Eval()
		if err != nil {
			return err
		}
		return set.add(v)
	}
	return unary(func(x types.Value) (types.Value, error) {
		if filled.stale() {
			set.reset()
			if err := Each(op, add); err != nil {
				return types.Null, err
			}
		}
		return set.has(x), nil
	}, c.Expr(outer), false)
}

// some compiles any other test against the rows of a subquery.
func (c *Compiler) some(e *plan.Expr, needs plan.Needs) evalFunc {
	p, op, test, filled := c.Program, c.Node(e.Sub.Root), c.Expr(e.Args[0]), c.memo(needs)
	columns, rows := c.Slots(e.Sub.Columns), c.rowStore(len(e.Sub.Columns))
	return func() (types.Value, error) {
		if filled.stale() {
			rows.reset()
			if err := Each(op, func() error { return rows.add(columns) }); err != nil {
				return types.Null, err
			}
		}
		result := newVerdict(true)
		for i := range rows.len {
			if err := p.Tick(); err != nil {
				return types.Null, err
			}
			columns.Load(rows.at(i))
			if v, err := test.Eval(); err != nil || result.add(v) {
				return v, err
			}
		}
		return result.value, nil
	}
}
