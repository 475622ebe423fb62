// Package optimize turns a bound plan into the one to run.
//
// First a list of named rewrites changes its shape. Then one descent pushes conditions and wanted orders toward
// the scans, and on the way back chooses indexes, join orders and join methods by cost. Last, columns that nothing
// reads are dropped. No choice changes a query's rows, except where the user's settings ask to approximate.
package optimize

import (
	"maps"
	"slices"

	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// Env is what the optimizer knows besides the plan.
type Env struct {
	Catalog    *catalog.Catalog
	Session    builtin.Env
	Statistics Statistics
	Settings   Settings
	// Stored binds an index's key or predicate over a scan's columns.
	Stored func(text string, table *catalog.Table, columns []plan.Col) (*plan.Expr, error)
	// Params are the parameters' values, or nil if they are not known yet.
	Params []types.Value
	// Cursor says that the client may stop early, so the first rows count more than the last.
	Cursor bool
}

// Settings are the session's settings that a plan depends on.
type Settings struct {
	EnableSeqScan   bool
	EnableIndexScan bool
	EnableHashJoin  bool
	EnableNestLoop  bool
	Recall          float64 // the mean recall asked for: 1 is exact
	Probes          int     // how many clusters to read, or 0 for all that the answer needs
	Level           int     // the depth at which an indexing tree answers, or 0 for an exact search
}

// Statistics describes the data.
type Statistics interface {
	Rows(table *catalog.Table) float64
	// Column describes a column of a stored table.
	Column(table *catalog.Table, position int) ColumnStats
	// SearchCost estimates the microseconds that a vector index takes for k rows, if a share of all is allowed.
	SearchCost(index *catalog.Index, k int, share float64) float64
}

// ColumnStats describes a column's values.
type ColumnStats struct {
	NullFraction float64
	Distinct     float64
	Width        float64       // mean bytes
	Sample       []types.Value // sorted, with no NULL; may be empty
}

type optimizer struct {
	Env
	columns  *plan.Columns
	origins  map[plan.Col]origin
	planned  map[*plan.Query]bool
	assumed  map[int]bool // the parameters that known was asked about
	searched bool         // a search was considered
	err      error
}

// origin is the table's column that a Col is scanned from.
type origin struct {
	table    *catalog.Table
	position int
}

// Query optimizes a statement's query in place.
func Query(s *plan.Statement, env Env) error {
	q := &s.Query
	o := &optimizer{Env: env, columns: s.Columns, origins: map[plan.Col]origin{}, planned: map[*plan.Query]bool{}, assumed: map[int]bool{}}
	plan.Walk(&q.Root, o.noteOrigins)
	for _, rewrite := range rewrites {
		plan.Walk(&q.Root, func(node *plan.Node) { rewrite(o, node) })
	}
	o.planSubqueries(q)
	var r request
	if env.Cursor {
		r.rows = cursorRows
	}
	q.Root = o.plan(q.Root, r).best
	if o.searched {
		reuseDistances(q)
	}
	prune(&q.Root, plan.SetOf(q.Columns...))
	s.Assumed = slices.Collect(maps.Keys(o.assumed))
	return o.err
}

func (o *optimizer) noteOrigins(node *plan.Node) {
	if scan, ok := (*node).(*plan.Scan); ok {
		for position, col := range scan.Columns {
			o.origins[col] = origin{scan.Table, position}
		}
	}
}

// known returns the value of an expression of constants and parameters. The plan then holds only for those
// parameters' present values, so it is asked only where the use of an index hangs on the answer.
func (o *optimizer) known(e *plan.Expr) (types.Value, bool) {
	if !e.Constant() {
		return types.Null, false
	}
	e = e.Rewrite(func(e *plan.Expr) *plan.Expr {
		if e.Op != plan.OpParam {
			return o.fold(e)
		}
		if o.assumed[e.Index] = true; o.Params == nil {
			return e
		}
		return plan.Const(e.Type, o.Params[e.Index])
	})
	return e.Value, e.Op == plan.OpConst
}

// planSubqueries plans those in expressions, innermost first, so that their costs are known where they are used.
func (o *optimizer) planSubqueries(q *plan.Query) {
	plan.Walk(&q.Root, func(node *plan.Node) {
		for _, e := range plan.PartsOf(*node).Exprs {
			(*e).EachSubquery(func(e *plan.Expr) {
				var r request
				if e.Op == plan.OpExists {
					r.rows = 1
				}
				o.planOnce(e.Sub, r)
			})
		}
	})
}

// planOnce plans a query that several expressions may share.
func (o *optimizer) planOnce(q *plan.Query, r request) {
	if !o.planned[q] {
		o.planned[q] = true
		q.Root = o.plan(q.Root, r).best
	}
}
