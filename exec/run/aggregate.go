package run

import (
	"cmp"
	"slices"

	"vorodb/internal/builtin"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// aggregate groups its input in a hash table, and yields the groups in the order of their first rows.
type aggregate struct {
	p       *Program
	input   Operator
	key     key
	calls   []aggregateCall
	columns slots
	groups  *keySet
	firsts  *rowStore
	states  []builtin.State // for each group, one for each call
	memory  *Account
	next    int
}

const stateSize = 64 // a guess: states are opaque

func (c *Compiler) aggregate(n *plan.Aggregate) Operator {
	a := &aggregate{
		p: c.Program, input: c.Node(n.Input), key: c.columnKey(n.GroupBy),
		columns: c.slots(n.Keep), groups: c.keySet(), firsts: c.rowStore(len(n.Keep)), memory: c.Account(),
	}
	for _, call := range n.Calls {
		a.calls = append(a.calls, c.aggregateCall(call, a.memory))
	}
	c.OnClose(func() { a.states = nil })
	return a
}

func (a *aggregate) Open() error {
	a.groups.reset()
	a.firsts.reset()
	a.memory.Free()
	a.states, a.next = nil, 0
	if len(a.key.parts) == 0 {
		if err := a.addGroup(); err != nil {
			return err
		}
	}
	return Each(a.input, a.addRow)
}

func (a *aggregate) addGroup() error {
	for i := range a.calls {
		a.states = append(a.states, a.calls[i].newState())
	}
	return cmp.Or(a.firsts.add(a.columns), a.memory.Add(stateSize*len(a.calls)))
}

func (a *aggregate) addRow() error {
	states := a.states
	if len(a.key.parts) > 0 {
		group, isNew, err := a.groups.add(a.key.ofColumns())
		if isNew && err == nil {
			err = a.addGroup()
		}
		if err != nil {
			return err
		}
		states = a.states[group*len(a.calls):]
	}
	for i := range a.calls {
		if err := a.calls[i].feed(states[i]); err != nil {
			return err
		}
	}
	return nil
}

func (a *aggregate) Next() (_ bool, err error) {
	if a.next == a.firsts.len {
		return false, nil
	}
	a.columns.load(a.firsts.at(a.next))
	for i := range a.calls {
		if *a.calls[i].out, err = a.states[a.next*len(a.calls)+i].Result(); err != nil {
			return false, err
		}
	}
	a.next++
	return true, a.p.Tick()
}

// aggregateCall feeds the row in the frame to one aggregate's states.
type aggregateCall struct {
	out      *types.Value
	newState func() builtin.State
	filter   Expr
	args     []Expr
	values   []types.Value
	strict   bool
	memory   *Account // set if a state keeps what it is fed
}

func (c *Compiler) aggregateCall(n plan.AggregateCall, memory *Account) aggregateCall {
	call := aggregateCall{
		out: c.Slot(n.Col), filter: c.Expr(n.Filter), args: c.Exprs(n.Args), values: make([]types.Value, len(n.Args)),
		strict:   !n.Func.CallsOnNull,
		newState: n.Func.Bind(builtin.Call{Env: c.env.Session, Args: typesOf(n.Args), Result: c.columns.Get(n.Col).Type}),
	}
	if n.Func.Collects {
		call.memory = memory
	}
	if !n.Distinct && len(n.OrderBy) == 0 {
		return call
	}
	plain := call.newState
	spec := &sortedSpec{order: c.sortKey(n.OrderBy), sorts: n.Func.Collects || len(n.OrderBy) > 0, memory: memory}
	if n.Distinct {
		for i, arg := range n.Args {
			spec.args.parts = append(spec.args.parts, keyPart{value: Expr{slot: &call.values[i]}, encode: c.keyEncoder(arg.Type)})
		}
	}
	call.newState = func() builtin.State { return &sortedState{sortedSpec: spec, inner: plain()} }
	return call
}

func (c *aggregateCall) feed(state builtin.State) error {
	if ok, err := c.filter.Holds(); !ok {
		return err
	}
	if hasNull, err := evalAll(c.args, c.values); err != nil || hasNull && c.strict {
		return err
	}
	if c.memory != nil {
		if err := c.memory.Add(sizeOf(c.values)); err != nil {
			return err
		}
	}
	return state.Add(c.values)
}

// sortedSpec is the DISTINCT and the ORDER BY of an aggregate. As in PostgreSQL, DISTINCT sorts too.
type sortedSpec struct {
	order  key
	args   key  // empty without DISTINCT
	sorts  bool // the order of the rows can show in the result
	memory *Account
}

// sortedState passes rows to another state once each, in order.
type sortedState struct {
	*sortedSpec
	inner builtin.State
	seen  map[string]bool
	held  []heldRow
}

type heldRow struct {
	key  string
	args []types.Value
}

func (s *sortedState) Add(args []types.Value) error {
	distinct := s.args.ofColumns()
	if len(distinct) > 0 {
		if s.seen[string(distinct)] {
			return nil
		}
		if s.seen == nil {
			s.seen = map[string]bool{}
		}
		s.seen[string(distinct)] = true
	}
	if !s.sorts {
		return cmp.Or(s.memory.Add(len(distinct)+mapEntrySize), s.inner.Add(args))
	}
	row := heldRow{string(s.order.ofColumns()) + string(distinct), slices.Clone(args)}
	s.held = append(s.held, row)
	return s.memory.Add(len(row.key) + mapEntrySize + sizeOf(args))
}

func (s *sortedState) Result() (types.Value, error) {
	slices.SortStableFunc(s.held, func(a, b heldRow) int { return cmp.Compare(a.key, b.key) })
	for _, row := range s.held {
		if err := s.inner.Add(row.args); err != nil {
			return types.Null, err
		}
	}
	s.held = nil
	return s.inner.Result()
}
