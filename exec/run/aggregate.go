package run

import (
	"cmp"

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
	columns Slots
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
		columns: c.Slots(n.Keep), groups: c.keySet(), firsts: c.rowStore(len(n.Keep)), memory: c.Account(),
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
	a.columns.Load(a.firsts.at(a.next))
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
}

func (c *Compiler) aggregateCall(n plan.AggregateCall, memory *Account) aggregateCall {
	result := c.columns.Get(n.Col).Type
	call := aggregateCall{
		out: c.Slot(n.Col), filter: c.Expr(n.Filter), args: c.Exprs(n.Args), values: make([]types.Value, len(n.Args)),
		strict:   !n.Func.CallsOnNull,
		newState: n.Func.Bind(builtin.Call{Env: c.env.Session, Args: plan.TypesOf(n.Args), Result: result, Charge: memory.Add}),
	}
	if n.Func.Collects || len(n.Args) > 0 && n.Args[0].Type.Width() < 0 && result.Width() < 0 {
		plain := call.newState
		call.newState = func() builtin.State { return &chargedState{State: plain(), collects: n.Func.Collects, memory: memory} }
	}
	if !n.Distinct && len(n.OrderBy) == 0 {
		return call
	}
	unsorted := call.newState
	spec := &sortedSpec{p: c.Program, order: c.sortKey(n.OrderBy), sorts: n.Func.Collects || len(n.OrderBy) > 0}
	if n.Distinct {
		for i, arg := range n.Args {
			spec.args.parts = append(spec.args.parts, keyPart{value: Expr{slot: &call.values[i]}, encode: c.keyEncoder(arg.Type)})
		}
	}
	call.newState = func() builtin.State {
		return &sortedState{sortedSpec: spec, inner: unsorted(), seen: keySet{memory: memory}, memory: memory}
	}
	return call
}

func (c *aggregateCall) feed(state builtin.State) error {
	if !c.filter.Missing() {
		if ok, err := c.filter.Holds(); !ok {
			return err
		}
	}
	if hasNull, err := evalAll(c.args, c.values); err != nil || hasNull && c.strict {
		return err
	}
	return state.Add(c.values)
}

// chargedState counts what a state keeps of its rows: all if it collects them, and else one, as max does.
type chargedState struct {
	builtin.State
	collects bool
	largest  int
	memory   *Account
}

func (s *chargedState) Add(args []types.Value) error {
	size := sizeOf(args)
	if !s.collects {
		size = max(size-s.largest, 0)
		s.largest += size
	}
	return cmp.Or(s.memory.Add(size), s.State.Add(args))
}

// sortedSpec is the DISTINCT and the ORDER BY of an aggregate. As in PostgreSQL, DISTINCT sorts too.
type sortedSpec struct {
	p     *Program
	order key
	args  key  // empty without DISTINCT
	sorts bool // the order of the rows can show in the result
}

// sortedState passes rows to another state once each, in order.
type sortedState struct {
	*sortedSpec
	inner  builtin.State
	seen   keySet
	keys   keyList
	held   []types.Value // the arguments of each of keys
	memory *Account
}

func (s *sortedState) Add(args []types.Value) error {
	distinct := s.args.ofColumns()
	if len(distinct) > 0 {
		if _, isNew, err := s.seen.add(distinct); !isNew || err != nil {
			return err
		}
	}
	if !s.sorts {
		return s.inner.Add(args)
	}
	key := append(s.order.ofColumns(), distinct...)
	s.keys.add(key)
	s.held = append(s.held, args...)
	return s.memory.Add(sortEntrySize + len(key) + sizeOf(args))
}

func (s *sortedState) Result() (types.Value, error) {
	entries, err := s.p.sortKeys(&s.keys)
	for i := 0; i < len(entries) && err == nil; i++ {
		width := len(s.held) / len(entries)
		err = s.inner.Add(s.held[entries[i].id*width:][:width])
	}
	if s.keys, s.held = (keyList{}), nil; err != nil {
		return types.Null, err
	}
	return s.inner.Result()
}
