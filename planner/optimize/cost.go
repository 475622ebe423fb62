package optimize

import (
	"cmp"
	"math"
	"slices"

	"vorodb/planner/plan"
)

// Costs are rough microseconds on one core, with the data cached.
const (
	scanStartCost = 1.5
	rowCost       = 0.012  // to scan a row
	matchCost     = 0.0004 // to test a row's scalar a column at a time
	seekCost      = 1.0    // to find a key in a btree
	fetchCost     = 0.12   // to read a row by its id
	operatorCost  = 0.008
	componentCost = 0.0003 // for each dimension of a distance
	buildCost     = 0.12   // to put a row in a hash table
	probeCost     = 0.04
	sortRowCost   = 0.06
	compareCost   = 0.012
	disabledCost  = 1e10 // of a way that a setting has turned off, for when there is no other
)

// What is assumed where nothing is known.
const (
	guessedRows      = 100
	guessedLimit     = 10
	guessedDimension = 256
	cursorRows       = 100
)

func leaf(rows float64) plan.Estimate { return plan.Estimate{Rows: rows, TotalCost: rows * rowCost} }

func functionRows(call *plan.Expr) float64 {
	args := call.Args
	if yieldsOneRow(call) {
		return 1
	}
	if call.Func.Name == "generate_series" && len(args) == 2 && call.Type.IsInteger() && args[0].Op == plan.OpConst && args[1].Op == plan.OpConst {
		return max(float64(args[1].Value.Int())-float64(args[0].Value.Int())+1, 1)
	}
	return guessedLimit
}

// yieldsOneRow reports whether a call in FROM is the binder's wrapping of a scalar, as in FROM CAST($1 AS vector) q.
func yieldsOneRow(call *plan.Expr) bool { return call.Func.Name == "row_of" }

// streaming estimates a node that works on each row of its input as it comes, and passes on a share of them.
func streaming(input plan.Node, perRow, share float64) plan.Estimate {
	in := input.Estimated()
	return plan.Estimate{Rows: max(in.Rows*share, 1), StartupCost: in.StartupCost, TotalCost: in.TotalCost + in.Rows*perRow}
}

// sorting estimates a sort of which only the first rows are wanted, or all if that is 0.
func sorting(input plan.Node, first float64) plan.Estimate {
	in := input.Estimated()
	kept := min(in.Rows, cmp.Or(first, in.Rows))
	cost := in.TotalCost + in.Rows*probeCost + kept*(sortRowCost+compareCost*math.Log2(kept+1))
	return plan.Estimate{Rows: in.Rows, StartupCost: cost, TotalCost: cost + kept*rowCost}
}

// costOfFirst estimates the time to a plan's first rows, or to its end if that is 0.
func costOfFirst(node plan.Node, rows float64) float64 {
	e := node.Estimated()
	if rows == 0 || rows >= e.Rows {
		return e.TotalCost
	}
	return e.StartupCost + (e.TotalCost-e.StartupCost)*rows/e.Rows
}

// cheaper returns the plan that is quicker to its first rows, or a if they tie. Either may be nil.
func cheaper(a, b plan.Node, rows float64) plan.Node {
	if a == nil || b != nil && costOfFirst(b, rows) < costOfFirst(a, rows) {
		return b
	}
	return a
}

// evalCost estimates the time to evaluate expressions for one row.
func (o *optimizer) evalCost(exprs ...*plan.Expr) (cost float64) {
	for _, e := range exprs {
		e.Contains(func(e *plan.Expr) bool {
			switch {
			case e.Sub != nil && !plan.NeedsOf(e.Sub.Root).Columns.Empty():
				cost += math.Mod(e.Sub.Root.Estimated().TotalCost, disabledCost)
			case isDistance(e):
				cost += o.distanceCost(e)
			case e.Func != nil:
				cost += operatorCost
			}
			return false
		})
	}
	return cost
}

func isDistance(e *plan.Expr) bool { return e.Op == plan.OpCall && e.Func.Distance != 0 }

func (o *optimizer) distanceCost(call *plan.Expr) float64 {
	dimension := float64(max(call.Args[0].Type.Mod, call.Args[1].Type.Mod))
	if dimension <= 0 {
		dimension = guessedDimension
	}
	return operatorCost + dimension*componentCost
}

// cheapFirst moves subqueries, and then distances, behind the other conditions. So a distance is computed only for
// rows that pass the rest, which matters in a column of mixed lengths.
func cheapFirst(conds []*plan.Expr) []*plan.Expr {
	if len(conds) < 2 {
		return conds
	}
	rank := func(e *plan.Expr) int {
		switch {
		case e.Contains(isDistance):
			return 2
		case e.HasSubquery():
			return 1
		}
		return 0
	}
	return slices.SortedStableFunc(slices.Values(conds), func(a, b *plan.Expr) int { return rank(a) - rank(b) })
}
