package run

import (
	"cmp"
	"sync/atomic"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// Compiler builds a Program. Its methods return no errors: it keeps the first, for Err.
type Compiler struct {
	*Program
	ctes       map[*plan.CTE]*cte
	subqueries map[*plan.Query]evalFunc
	inConstant bool // within an expression that is evaluated once a run
	err        error
}

// NewCompiler starts a Program. It also serves alone, to evaluate expressions over slots that the caller sets.
func NewCompiler(columns *plan.Columns, env Env) *Compiler {
	env.Stopped = cmp.Or(env.Stopped, new(atomic.Bool))
	p := &Program{env: env, columns: columns, frame: make([]types.Value, columns.Len()), run: 1}
	if env.Analyze {
		p.measures = map[plan.Node]*measure{}
	}
	return &Compiler{Program: p}
}

// Err returns the first error met in compiling.
func (c *Compiler) Err() error { return c.err }

func (c *Compiler) fail(err error) { c.err = cmp.Or(c.err, err) }

// Slot returns a column's place in the frame. That of the zero Col may be written, and is never read.
func (c *Compiler) Slot(col plan.Col) *types.Value { return &c.frame[col] }

// OnClose has cleanup called at the end of each run.
func (c *Compiler) OnClose(cleanup func()) { c.cleanups = append(c.cleanups, cleanup) }

// Node compiles a plan node.
func (c *Compiler) Node(node plan.Node) Operator { return c.node(node, goal{}) }

// goal tells an operator how many of its rows a Limit above will take.
type goal struct {
	rows *int64 // set before the operator is opened; negative for all
	firm bool   // nothing between drops rows, so no more can be asked for
}

func (g goal) count() int64 {
	if g.rows == nil {
		return -1
	}
	return *g.rows
}

func (g goal) loose() goal { return goal{rows: g.rows} }

func (c *Compiler) node(node plan.Node, g goal) Operator {
	if !c.env.Analyze {
		return c.operator(node, g)
	}
	m := new(measure)
	c.measures[node] = m
	m.Operator = c.operator(node, g)
	return m
}

func (c *Compiler) operator(node plan.Node, g goal) Operator {
	switch n := node.(type) {
	case *plan.Scan:
		return c.scan(n, g)
	case *plan.Values:
		return c.values(n)
	case *plan.Feed:
		return &feed{p: c.Program, out: c.Slots(n.Columns), row: make([]types.Value, len(n.Columns))}
	case *plan.FunctionScan:
		return c.functionScan(n)
	case *plan.Filter:
		return &filter{c.node(n.Input, g.loose()), c.Expr(n.Cond)}
	case *plan.Project:
		return &project{c.node(n.Input, g), c.Slots(n.Columns), c.Exprs(n.Exprs)}
	case *plan.Limit:
		return c.limit(n)
	case *plan.Distinct:
		return &distinct{input: c.node(n.Input, g.loose()), key: c.columnKey(n.On), seen: c.keySet()}
	case *plan.Sort:
		return c.sort(n, g)
	case *plan.Join:
		return c.join(n, g)
	case *plan.Aggregate:
		return c.aggregate(n)
	case *plan.Window:
		return c.window(n)
	case *plan.SetOp:
		return c.setOp(n, g)
	case *plan.With:
		return c.with(n, g)
	case *plan.CTEScan:
		return &cteScan{p: c.Program, source: c.ctes[n.CTE], working: n.Working, out: c.Slots(n.Columns)}
	}
	if c.env.Extend == nil {
		c.fail(sqlerr.Unsupported("writing or locking rows here"))
		return nil
	}
	op, err := c.env.Extend(c, node)
	c.fail(err)
	return op
}
