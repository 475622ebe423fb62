package run

import (
	"bytes"
	"math"

	"vorodb/internal/sqlerr"
	"vorodb/planner/plan"
)

// The operators in this file pass their input's rows on as they come.

type filter struct {
	Operator
	cond Expr
}

func (f *filter) Next() (bool, error) {
	for {
		if ok, err := f.Operator.Next(); !ok || err != nil {
			return false, err
		}
		if ok, err := f.cond.Holds(); ok || err != nil {
			return ok, err
		}
	}
}

type project struct {
	Operator
	out   Slots
	exprs []Expr
}

func (p *project) Next() (bool, error) {
	if ok, err := p.Operator.Next(); !ok || err != nil {
		return false, err
	}
	return true, p.out.Compute(p.exprs)
}

type distinct struct {
	input Operator
	key   key
	seen  *keySet
}

func (d *distinct) Open() error {
	d.seen.reset()
	return d.input.Open()
}

func (d *distinct) Next() (bool, error) {
	for {
		if ok, err := d.input.Next(); !ok || err != nil {
			return false, err
		}
		if _, isNew, err := d.seen.add(d.key.ofColumns()); isNew || err != nil {
			return isNew, err
		}
	}
}

type limitOp struct {
	input         Operator
	count, offset Expr
	ties          key

	skip, end, read int64 // in rows of the input; end is negative for none
	lastKey         []byte
}

func (c *Compiler) limit(n *plan.Limit) Operator {
	l := &limitOp{count: c.Expr(n.Count), offset: c.Expr(n.Offset), ties: c.columnKey(n.Ties)}
	l.input = c.node(n.Input, goal{rows: &l.end, firm: len(n.Ties) == 0})
	return l
}

// rowCount evaluates a LIMIT or an OFFSET. It is -1 if there is none.
func rowCount(e *Expr, clause string, negative sqlerr.Code) (int64, error) {
	if e.Missing() {
		return -1, nil
	}
	v, err := e.Eval()
	if err != nil || v.IsNull() {
		return -1, err
	}
	if v.Int() < 0 {
		return 0, sqlerr.New(negative, "%s must not be negative", clause)
	}
	return v.Int(), nil
}

func (l *limitOp) Open() error {
	offset, err := rowCount(&l.offset, "OFFSET", sqlerr.InvalidRowCountInResultOffsetClause)
	if err != nil {
		return err
	}
	count, err := rowCount(&l.count, "LIMIT", sqlerr.InvalidRowCountInLimitClause)
	if err != nil {
		return err
	}
	l.skip, l.end, l.read = max(offset, 0), -1, 0
	switch {
	case count == 0:
		l.end = 0
		return nil
	case count > 0 && count <= math.MaxInt64-l.skip:
		l.end = l.skip + count
	}
	return l.input.Open()
}

func (l *limitOp) Next() (bool, error) {
	withTies := len(l.ties.parts) > 0
	for {
		full := l.read == l.end
		if full && (!withTies || l.end == 0) {
			return false, nil
		}
		if ok, err := l.input.Next(); !ok || err != nil {
			return false, err
		}
		if full {
			return bytes.Equal(l.ties.ofColumns(), l.lastKey), nil
		}
		if l.read++; withTies && l.read == l.end {
			l.lastKey = bytes.Clone(l.ties.ofColumns())
		}
		if l.read > l.skip {
			return true, nil
		}
	}
}
