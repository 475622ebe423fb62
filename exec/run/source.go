package run

import (
	"vorodb/internal/builtin"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// The operators in this file make rows from nothing that is stored.

type values struct {
	p    *Program
	out  Slots
	rows [][]Expr
	next int
}

func (c *Compiler) values(n *plan.Values) Operator {
	v := &values{p: c.Program, out: c.Slots(n.Columns), rows: make([][]Expr, len(n.Rows))}
	c.inConstant = true // a cell is seldom read twice, so remembering it would only cost
	for i, row := range n.Rows {
		v.rows[i] = c.Exprs(row)
	}
	c.inConstant = false
	return v
}

func (v *values) Open() error {
	v.next = 0
	return nil
}

func (v *values) Next() (bool, error) {
	if v.next == len(v.rows) {
		return false, nil
	}
	v.next++
	if err := v.out.Compute(v.rows[v.next-1]); err != nil {
		return false, err
	}
	return true, v.p.Tick()
}

type feed struct {
	p   *Program
	out Slots
	row []types.Value
}

func (f *feed) Open() error { return nil }

func (f *feed) Next() (bool, error) {
	if ok, err := f.p.Feed(f.row); !ok || err != nil {
		return false, err
	}
	f.out.Load(f.row)
	return true, f.p.Tick()
}

type functionScan struct {
	p          *Program
	calls      []setCall
	ordinality *types.Value
	count      int64
}

type setCall struct {
	start  builtin.Set
	strict bool
	args   []Expr
	values []types.Value
	out    Slots
	row    []types.Value
	rows   builtin.Rows // nil once it has ended
}

func (c *Compiler) functionScan(n *plan.FunctionScan) Operator {
	s := &functionScan{p: c.Program, ordinality: c.Slot(n.Ordinality)}
	for _, call := range n.Calls {
		e := call.Call
		s.calls = append(s.calls, setCall{
			start: c.bind(e).Set, strict: !e.Func.CallsOnNull,
			args: c.Exprs(e.Args), values: make([]types.Value, len(e.Args)),
			out: c.Slots(call.Columns), row: make([]types.Value, len(call.Columns)),
		})
	}
	return s
}

func (s *functionScan) Open() error {
	s.count = 0
	for i := range s.calls {
		call := &s.calls[i]
		hasNull, err := evalAll(call.args, call.values)
		if call.rows = nil; err == nil && (!hasNull || !call.strict) {
			call.rows, err = call.start(call.values)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *functionScan) Next() (found bool, _ error) {
	for i := range s.calls {
		call := &s.calls[i]
		if call.rows != nil {
			ok, err := call.rows(call.row)
			if err != nil {
				return false, err
			}
			if ok {
				call.out.Load(call.row)
				found = true
				continue
			}
			call.rows = nil
		}
		call.out.setNull()
	}
	s.count++
	*s.ordinality = types.Int(s.count)
	return found, s.p.Tick()
}
