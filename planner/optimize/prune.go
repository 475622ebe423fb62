package optimize

import (
	"slices"

	"vorodb/planner/plan"
)

// prune drops the columns that nothing reads, and tells the nodes that store rows which columns to keep.
// read is what the nodes above read. It returns what this node's subtree reads besides, of any query's columns.
func prune(node *plan.Node, read plan.ColSet) plan.ColSet {
	switch n := (*node).(type) {
	case *plan.Project:
		if pruneProject(n, read); len(n.Columns) == 0 {
			*node = n.Input
			return prune(node, read)
		}
	case *plan.LockRows:
		for i := range n.Locks {
			pruneDerived(&n.Locks[i].Source, read)
		}
	}
	parts := plan.PartsOf(*node)
	own := plan.SetOf(parts.Reads...)
	for _, e := range parts.Exprs {
		own = own.Union(pruneExpr(*e))
	}
	needed := read.Union(own)
	// A later input may read the columns of an earlier one, as the right side of a lateral join does.
	for _, input := range slices.Backward(parts.Inputs) {
		own = own.Union(prune(input, read.Union(own)))
	}
	switch n := (*node).(type) {
	case *plan.Scan:
		n.Columns, n.Access.Yields = only(n.Columns, needed), read.Among(n.Columns)
	case *plan.Sort:
		n.Keep = read.Among(plan.Outputs(n.Input))
		if n.Presorted > 0 {
			n.Keep = needed.Among(plan.Outputs(n.Input))
		}
	case *plan.Aggregate:
		n.Keep = read.Among(plan.Outputs(n.Input))
	case *plan.Window:
		n.Keep = needed.Among(plan.Outputs(n.Input))
	case *plan.Join:
		if n.Buffered {
			n.Keep = read.Union(n.On.Needs().Columns).Among(plan.Outputs(n.Right))
		}
	case *plan.Update:
		n.Source.Columns = only(n.Source.Columns, needed)
	case *plan.Delete:
		n.Source.Columns = only(n.Source.Columns, needed)
	case *plan.LockRows:
		for i := range n.Locks {
			n.Locks[i].Columns = only(n.Locks[i].Columns, needed)
		}
	}
	return own
}

func pruneProject(n *plan.Project, read plan.ColSet) {
	columns, exprs := n.Columns, n.Exprs
	n.Columns, n.Exprs = nil, nil
	for i, col := range columns {
		if read.Has(col) || exprs[i].Needs().Volatile {
			n.Columns, n.Exprs = append(n.Columns, col), append(n.Exprs, exprs[i])
		}
	}
}

func pruneDerived(s *plan.Source, read plan.ColSet) {
	read = read.Union(s.Recheck.Needs().Columns)
	for i, d := range slices.Backward(s.Derived) {
		if read.Has(d.Col) {
			read = read.Union(d.Value.Needs().Columns)
		} else {
			s.Derived = slices.Delete(s.Derived, i, i+1)
		}
	}
}

// pruneExpr prunes an expression's subqueries, and returns the columns that it reads.
func pruneExpr(e *plan.Expr) plan.ColSet {
	e.EachSubquery(func(e *plan.Expr) {
		var results plan.ColSet
		if e.Op != plan.OpExists {
			results = plan.SetOf(e.Sub.Columns...)
		}
		prune(&e.Sub.Root, results)
	})
	return e.Needs().Columns
}

// only returns cols with a zero in the place of each that is not wanted.
func only(cols []plan.Col, wanted plan.ColSet) []plan.Col {
	kept := make([]plan.Col, len(cols))
	for i, col := range cols {
		if wanted.Has(col) {
			kept[i] = col
		}
	}
	return kept
}
