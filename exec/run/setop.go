package run

import "vorodb/planner/plan"

// branch is a query whose rows are copied into other columns.
type branch struct {
	Operator
	from, to slots
}

func (c *Compiler) branch(q plan.Query, to []plan.Col, g goal) *branch {
	return &branch{c.node(q.Root, g), c.slots(q.Columns), c.slots(to)}
}

func (b *branch) Next() (bool, error) {
	ok, err := b.Operator.Next()
	b.to.copyFrom(b.from)
	return ok, err
}

func (c *Compiler) setOp(n *plan.SetOp, g goal) Operator {
	if n.Kind != plan.Union || !n.All {
		g = goal{}
	}
	left, right := c.branch(n.Left, n.Columns, g), c.branch(n.Right, n.Columns, g)
	var op Operator = &concat{left: left, right: right}
	if n.Kind != plan.Union {
		op = &matcher{left: left, right: right, key: c.columnKey(n.Columns), keys: c.keySet(), intersect: n.Kind == plan.Intersect, all: n.All}
	}
	if n.All {
		return op
	}
	return &distinct{input: op, key: c.columnKey(n.Columns), seen: c.keySet()}
}

// concat is UNION ALL.
type concat struct{ left, right, current Operator }

func (c *concat) Open() error {
	c.current = c.left
	return c.left.Open()
}

func (c *concat) Next() (bool, error) {
	ok, err := c.current.Next()
	if ok || err != nil || c.current == c.right {
		return ok, err
	}
	c.current = c.right
	return first(c.right)
}

// matcher is INTERSECT and EXCEPT: it counts the right side's rows, and streams the left side's past them.
type matcher struct {
	left, right    Operator
	key            key
	keys           *keySet
	counts         []int // by the key's number
	intersect, all bool
}

func (m *matcher) Open() error {
	m.keys.reset()
	m.counts = nil
	err := Each(m.right, func() error {
		id, isNew, err := m.keys.add(m.key.ofColumns())
		if isNew {
			m.counts = append(m.counts, 0)
		}
		m.counts[id]++
		return err
	})
	if err != nil {
		return err
	}
	return m.left.Open()
}

func (m *matcher) Next() (bool, error) {
	for {
		if ok, err := m.left.Next(); !ok || err != nil {
			return false, err
		}
		id, found := m.keys.find(m.key.ofColumns())
		if found = found && m.counts[id] > 0; found && m.all {
			m.counts[id]--
		}
		if found == m.intersect {
			return true, nil
		}
	}
}
