package run

import (
	"bytes"

	"vorodb/planner/plan"
)

// branch is a query whose rows are copied into other columns.
type branch struct {
	Operator
	from, to Slots
}

func (c *Compiler) branch(q plan.Query, to []plan.Col, g goal) *branch {
	return &branch{c.node(q.Root, g), c.Slots(q.Columns), c.Slots(to)}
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
	if n.Merge != nil {
		op = &merge{sides: [2]mergeSide{{branch: left, key: c.sortKey(n.Merge)}, {branch: right, key: c.sortKey(n.Merge)}}}
	} else if n.Kind != plan.Union {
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

// merge is UNION ALL of two sorted sides. Among equal rows the left side's come first, as in a stable sort.
type merge struct{ sides [2]mergeSide }

type mergeSide struct {
	*branch
	key   key
	head  []byte // the key of the row in the side's own columns, or nil if that has been yielded
	ended bool
}

func (m *merge) Open() error {
	for i := range m.sides {
		m.sides[i].head, m.sides[i].ended = nil, false
		if err := m.sides[i].Open(); err != nil {
			return err
		}
	}
	return nil
}

func (m *merge) Next() (bool, error) {
	var least *mergeSide
	for i := range m.sides {
		side := &m.sides[i]
		if side.head == nil && !side.ended {
			ok, err := side.Next()
			if err != nil {
				return false, err
			}
			side.head, side.ended = side.key.ofColumns(), !ok
		}
		if !side.ended && (least == nil || bytes.Compare(side.head, least.head) < 0) {
			least = side
		}
	}
	if least != nil {
		least.to.copyFrom(least.from)
		least.head = nil
	}
	return least != nil, nil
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
