// Package run executes plans. It compiles one into a Program: a tree of operators that pull rows, and closures for
// the expressions. A Program is compiled once and run many times, by one goroutine at a time.
//
// All of a Program's operators share one frame, which has a slot for each column of the plan. An operator yields a
// row by writing its columns' slots, and they hold until its next call. One that overwrites the slots of an input
// which has not ended, as an incremental sort does, puts them back before it calls that input again.
package run

import (
	"context"
	"sync/atomic"

	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/engine"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// Operator yields the rows of one plan node.
type Operator interface {
	// Open starts from the first row. It is called again for each outer row of a lateral join or a subquery.
	Open() error
	// Next writes a row into the frame, or returns false. It is not called again after false or an error.
	Next() (bool, error)
}

// Env is what a Program needs for as long as it lives.
type Env struct {
	Session builtin.Env // nil will do if all functions are immutable
	// Stopped, if not nil, is set once Session.Interrupted has an error. Reading it is cheap enough for every row.
	Stopped *atomic.Bool
	// Virtual returns the chosen columns of a system relation. It may leave out the rows that fail an equality.
	Virtual func(session builtin.Env, table *catalog.Table, columns []int, equal []catalog.Equal) (builtin.Rows, error)
	// Extend compiles the nodes that this package does not know: those that write or lock rows.
	Extend func(*Compiler, plan.Node) (Operator, error)
	// Analyze makes the Program measure itself, for Explain.
	Analyze bool
}

// Execution is what differs from one run of a Program to the next.
type Execution struct {
	Context  context.Context
	Snapshot *engine.Snapshot // nil will do if the plan reads no stored table
	Params   []types.Value
	Memory   Budget // nil for no limit
	// Feed writes the next row of a plan.Feed, or returns false.
	Feed func(row []types.Value) (bool, error)
}

// Program is a compiled query.
type Program struct {
	// Execution is that of the present run. A cursor's owner may replace its Context between rows.
	Execution

	env     Env
	query   *plan.Query
	columns *plan.Columns
	root    Operator
	frame   []types.Value
	params  Slots
	result  Slots
	row     []types.Value
	output  *Account
	ended   bool

	run      uint64 // counts the runs, so that what one has computed is not taken for the next one's
	memory   meter
	cleanups []func()
	measures map[plan.Node]*measure
}

// Compile makes a Program of an optimized query.
func Compile(q *plan.Query, columns *plan.Columns, env Env) (*Program, error) {
	c := NewCompiler(columns, env)
	c.query, c.root = q, c.Node(q.Root)
	c.result, c.row, c.output = c.Slots(q.Columns), make([]types.Value, len(q.Columns)), c.Account()
	return c.Program, c.err
}

// Start begins a run, which Close must end whether or not it fails.
func (p *Program) Start(x Execution) error {
	p.Execution, p.ended = x, false
	p.run++
	p.memory.budget = x.Memory
	p.params.Load(x.Params)
	return p.root.Open()
}

// Next returns the next row, or false after the last. The next call reuses the slice, but not the values' bytes.
func (p *Program) Next() (row []types.Value, ok bool, err error) {
	if p.ended {
		return nil, false, nil
	}
	if ok, err = p.root.Next(); !ok || err != nil {
		p.ended = true
		return nil, false, err
	}
	row = p.result.appendTo(p.row[:0])
	if size := sizeOf(row); size >= huge {
		p.output.Free()
		err = p.output.Add(size)
	}
	return row, err == nil, err
}

// Close lets go of all that the run holds. It may be called twice.
func (p *Program) Close() {
	for _, cleanup := range p.cleanups {
		cleanup()
	}
	p.params.setNull()
	clear(p.frame)
	clear(p.row)
	p.memory.release()
	p.Execution, p.ended = Execution{}, true
}

// Tick is called for each row of a loop that may be long. It returns an error once the statement is cancelled.
func (p *Program) Tick() error {
	if !p.env.Stopped.Load() {
		return nil
	}
	return p.env.Session.Interrupted()
}

// Each opens an operator and calls visit for each of its rows.
func Each(op Operator, visit func() error) error {
	if err := op.Open(); err != nil {
		return err
	}
	for {
		if ok, err := op.Next(); !ok || err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
}
