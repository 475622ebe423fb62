package plan

import (
	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
)

// Node is a step of a plan that yields rows. Fields marked "optimizer" are left zero by the binder.
type Node interface {
	// Estimated returns the optimizer's figures for the node.
	Estimated() *Estimate
}

// Estimate is what the optimizer expects of a node. Costs are in microseconds, and include the node's inputs.
type Estimate struct {
	Rows, StartupCost, TotalCost float64
}

// Estimated makes every struct that embeds an Estimate a Node.
func (e *Estimate) Estimated() *Estimate { return e }

// Query is a plan and its result columns. Each of those is defined within the plan, never by an enclosing query,
// but one may be listed twice. A subquery or view in FROM needs no node: its Root and Columns are used as they are.
type Query struct {
	Root    Node
	Columns []Col
}

// Scan reads a stored or a virtual table.
type Scan struct {
	Estimate
	Table   *catalog.Table
	Alias   string
	Columns []Col // by the table's column position; zero for one that is dropped or not needed
	RowID   Col   // optional, an int8

	Access Access // optimizer
}

// Values yields the given rows. A query without FROM has one row of no columns.
type Values struct {
	Estimate
	Columns []Col
	Rows    [][]*Expr
}

// Feed yields rows that the executor's caller supplies, as COPY does.
type Feed struct {
	Estimate
	Columns []Col
}

// FunctionScan advances set-returning functions in step, and pads the shorter ones with NULLs.
// Such functions in a select list are a FunctionScan with no Alias on the right of an inner Join.
type FunctionScan struct {
	Estimate
	Alias      string
	Calls      []SetCall
	Ordinality Col // optional, an int8
}

// SetCall is an OpCall of a set-returning function, and a Col for each of its result columns.
type SetCall struct {
	Call    *Expr
	Columns []Col
}

// Filter keeps the rows for which Cond is true.
type Filter struct {
	Estimate
	Input Node
	Cond  *Expr
}

// Project adds computed columns to those of its input.
type Project struct {
	Estimate
	Input   Node
	Columns []Col
	Exprs   []*Expr
}

// JoinKind says which rows a Join yields. A right join is a left join with its sides swapped.
type JoinKind uint8

// The kinds of join. The optimizer makes the last two from EXISTS and IN.
const (
	InnerJoin JoinKind = iota
	LeftJoin
	FullJoin
	SemiJoin
	AntiJoin
)

// Join pairs the rows of two inputs. Right may read the columns of Left, which makes the join lateral.
type Join struct {
	Estimate
	Kind        JoinKind
	Left, Right Node
	On          *Expr // nil is true

	// Optimizer. A Buffered join reads Right once, and keeps its Keep columns hashed on RightKeys.
	// Any other runs Right again for each left row.
	Buffered            bool
	LeftKeys, RightKeys []*Expr
	Keep                []Col
}

// Aggregate yields a row for each group, or exactly one if GroupBy is empty. Its input's columns stay readable,
// with their values in the group's first row; the binder checks that only those which the group determines are read.
type Aggregate struct {
	Estimate
	Input   Node
	GroupBy []Col
	Calls   []AggregateCall

	Keep []Col // optimizer: the input's columns that are read above
}

// AggregateCall computes Col over the rows of a group or of a window frame.
type AggregateCall struct {
	Col      Col
	Func     *builtin.Aggregate
	Args     []*Expr
	Distinct bool
	OrderBy  []SortKey // over columns of the input
	Filter   *Expr
}

// Distinct keeps the first row of each set of rows that are equal in On, and so keeps its input's order.
type Distinct struct {
	Estimate
	Input Node
	On    []Col
}

// SortKey is one key of an ordering. The binder has resolved the default place of NULLs.
type SortKey struct {
	Col              Col
	Desc, NullsFirst bool
}

// Sort orders its input, stably.
type Sort struct {
	Estimate
	Input Node
	Keys  []SortKey

	Presorted int   // optimizer: the input is in order of this many leading keys
	Keep      []Col // optimizer: the input's columns that are read above
}

// Limit skips Offset rows and then yields at most Count. Both are int8, and either may be nil or NULL.
type Limit struct {
	Estimate
	Input         Node
	Count, Offset *Expr
	Ties          []Col // WITH TIES: the sort keys
}

// Window adds the results of window functions that share a partitioning and an order. It sorts its input itself.
type Window struct {
	Estimate
	Input       Node
	PartitionBy []Col
	OrderBy     []SortKey
	Calls       []WindowCall

	Keep []Col // optimizer: the input's columns that are read above or by Calls
}

// WindowCall is an aggregate over a frame or, if Func is nil, the window function Name: row_number, rank,
// dense_rank, percent_rank, cume_dist, ntile(int4), lag and lead(value [, int4 [, default]]), first_value,
// last_value or nth_value(value, int4).
type WindowCall struct {
	AggregateCall
	Name  string
	Frame Frame
}

// Frame is a window frame. SQL's default is Frame{End: Bound{Kind: CurrentRow}}.
type Frame struct {
	Rows       bool // ROWS, not RANGE; only ROWS takes offsets
	Start, End Bound
}

// Bound is one end of a window frame.
type Bound struct {
	Kind   BoundKind
	Offset *Expr // an int8, for Preceding and Following
}

// BoundKind says where a frame's end lies.
type BoundKind uint8

// The kinds of Bound.
const (
	Unbounded BoundKind = iota
	Preceding
	CurrentRow
	Following
)

// SetKind is a set operation.
type SetKind uint8

// The set operations.
const (
	Union SetKind = iota
	Intersect
	Except
)

// SetOp combines two queries whose columns have the types of Columns.
type SetOp struct {
	Estimate
	Kind        SetKind
	All         bool
	Left, Right Query
	Columns     []Col

	Merge []SortKey // optimizer: both sides of a UNION ALL are in this order, and so is the result
}

// With owns the common table expressions that its input, and later ones of its own, may scan.
type With struct {
	Estimate
	CTEs  []*CTE
	Input Node
}

// CTE is a common table expression. Its rows are computed as they are first needed, and kept.
type CTE struct {
	Name         string
	Query        Query
	Step         *Query // WITH RECURSIVE: the term after UNION, which scans the working table
	All          bool   // UNION ALL
	Materialized bool   // AS MATERIALIZED: never merged into the query that scans it
	Writes       bool   // it changes a table, so it runs to its end even if nobody scans it

	// Optimizer. These count the runs of the CTE and of its Step, so that what scans it is seen to depend on them.
	Version, StepVersion Col
	Row                  []Col // optimizer: where each row stands before it is kept
}

// Alone returns a plan that holds just the CTE, to analyse.
func (c *CTE) Alone() Node { return &With{CTEs: []*CTE{c}, Input: new(Values)} }

// CTEScan reads a CTE into columns of its own.
type CTEScan struct {
	Estimate
	CTE     *CTE
	Alias   string
	Columns []Col
	Working bool // within CTE.Step: the rows of the previous step
}
