package plan

import "slices"

// Parts is what a node is made of, so that a pass over a plan needs no case for most kinds of node.
type Parts struct {
	Inputs  []*Node  // subplans, the main input first
	Exprs   []**Expr // none of them nil or a mere constant
	Reads   []Col    // read directly, not through Exprs
	Defines []Col
}

func (p *Parts) addExpr(exprs ...**Expr) {
	for _, e := range exprs {
		if *e != nil && (*e).Op != OpConst {
			p.Exprs = append(p.Exprs, e)
		}
	}
}

func (p *Parts) addExprs(exprs []*Expr) {
	for i := range exprs {
		p.addExpr(&exprs[i])
	}
}

func (p *Parts) addKeys(keys []SortKey) {
	for _, key := range keys {
		p.Reads = append(p.Reads, key.Col)
	}
}

func (p *Parts) addQuery(q *Query) {
	p.Inputs = append(p.Inputs, &q.Root)
	p.Reads = append(p.Reads, q.Columns...)
}

func (p *Parts) addCall(call *AggregateCall) {
	p.Defines = append(p.Defines, call.Col)
	p.addExprs(call.Args)
	p.addExpr(&call.Filter)
	p.addKeys(call.OrderBy)
}

func (p *Parts) addTarget(t *Target) {
	p.Defines = append(p.Defines, t.New...)
	p.addExprs(t.Generated)
	for i := range t.Checks {
		p.addExpr(&t.Checks[i].Cond)
	}
}

func (p *Parts) addSource(s *Source) {
	p.Reads = append(p.Reads, s.RowID)
	p.addExpr(&s.Recheck)
	for i := range s.Derived {
		p.addExpr(&s.Derived[i].Value)
	}
}

// PartsOf takes a node apart.
func PartsOf(node Node) (p Parts) {
	switch n := node.(type) {
	case *Scan:
		p.Defines = append(slices.Clone(n.Columns), n.RowID)
		n.Access.addTo(&p)
	case *Values:
		p.Defines = n.Columns
		for _, row := range n.Rows {
			p.addExprs(row)
		}
	case *Feed:
		p.Defines = n.Columns
	case *FunctionScan:
		for _, call := range n.Calls {
			p.addExprs(call.Call.Args)
			p.Defines = append(p.Defines, call.Columns...)
		}
		p.Defines = append(p.Defines, n.Ordinality)
	case *Filter:
		p.Inputs = []*Node{&n.Input}
		p.addExpr(&n.Cond)
	case *Project:
		p.Inputs, p.Defines = []*Node{&n.Input}, n.Columns
		p.addExprs(n.Exprs)
	case *Join:
		p.Inputs = []*Node{&n.Left, &n.Right}
		p.addExpr(&n.On)
		p.addExprs(n.LeftKeys)
		p.addExprs(n.RightKeys)
	case *Aggregate:
		p.Inputs, p.Reads = []*Node{&n.Input}, slices.Clone(n.GroupBy)
		for i := range n.Calls {
			p.addCall(&n.Calls[i])
		}
	case *Distinct:
		p.Inputs, p.Reads = []*Node{&n.Input}, n.On
	case *Sort:
		p.Inputs = []*Node{&n.Input}
		p.addKeys(n.Keys)
	case *Limit:
		p.Inputs, p.Reads = []*Node{&n.Input}, n.Ties
		p.addExpr(&n.Count, &n.Offset)
	case *Window:
		p.Inputs, p.Reads = []*Node{&n.Input}, slices.Clone(n.PartitionBy)
		p.addKeys(n.OrderBy)
		for i := range n.Calls {
			call := &n.Calls[i]
			p.addCall(&call.AggregateCall)
			p.addExpr(&call.Frame.Start.Offset, &call.Frame.End.Offset)
		}
	case *SetOp:
		p.Defines = n.Columns
		p.addQuery(&n.Left)
		p.addQuery(&n.Right)
	case *With:
		p.Inputs = []*Node{&n.Input}
		for _, cte := range n.CTEs {
			p.Defines = append(p.Defines, cte.Version, cte.StepVersion)
			p.addQuery(&cte.Query)
			if cte.Step != nil {
				p.addQuery(cte.Step)
			}
		}
	case *CTEScan:
		p.Defines, p.Reads = n.Columns, []Col{n.CTE.Version}
		if n.Working {
			p.Reads[0] = n.CTE.StepVersion
		}
	case *Insert:
		p.Inputs = []*Node{&n.Input}
		p.addTarget(&n.Target)
		p.addExprs(n.Row)
		if c := n.OnConflict; c != nil {
			p.Defines = append(p.Defines, c.Existing...)
			p.addExprs(c.Set)
			p.addExpr(&c.Where)
		}
	case *Update:
		p.Inputs = []*Node{&n.Input}
		p.addTarget(&n.Target)
		p.addSource(&n.Source)
		p.addExprs(n.Set)
	case *Delete:
		p.Inputs = []*Node{&n.Input}
		p.addSource(&n.Source)
	case *LockRows:
		p.Inputs = []*Node{&n.Input}
		for i := range n.Locks {
			p.addSource(&n.Locks[i].Source)
		}
	}
	return p
}

// Outputs lists the columns that a node's parent may read.
func Outputs(node Node) []Col {
	p := PartsOf(node)
	inputs := p.Inputs
	switch n := node.(type) {
	case *With:
		return Outputs(n.Input)
	case *SetOp:
		inputs = nil
	case *Join:
		if n.Kind == SemiJoin || n.Kind == AntiJoin {
			inputs = inputs[:1]
		}
	}
	var out []Col
	for _, input := range inputs {
		out = append(out, Outputs(*input)...)
	}
	return slices.DeleteFunc(append(out, p.Defines...), func(col Col) bool { return col == 0 })
}

// OutputSet is Outputs as a set.
func OutputSet(node Node) ColSet { return SetOf(Outputs(node)...) }

// Walk visits every node of a plan, subqueries included, each after those below it. visit may replace the node.
func Walk(node *Node, visit func(*Node)) {
	p := PartsOf(*node)
	for _, input := range p.Inputs {
		Walk(input, visit)
	}
	for _, e := range p.Exprs {
		(*e).EachSubquery(func(sub *Expr) { Walk(&sub.Sub.Root, visit) })
	}
	visit(node)
}

// EachSubquery visits the expressions in e that hold a subquery, but not those within their plans.
func (e *Expr) EachSubquery(visit func(*Expr)) {
	e.Contains(func(e *Expr) bool {
		if e.Sub != nil {
			visit(e)
		}
		return false
	})
}

// Needs is what the result of an expression or a plan depends on, besides the parameters and the snapshot.
type Needs struct {
	Columns  ColSet // those that it reads and does not define
	Volatile bool
}

// NeedsOf analyses a plan.
func NeedsOf(node Node) Needs {
	var u usage
	u.addNode(node)
	return u.needs()
}

// Needs analyses an expression, which may be nil.
func (e *Expr) Needs() Needs {
	var u usage
	u.addExpr(e)
	return u.needs()
}

type usage struct {
	reads, defines []Col
	volatile       bool
}

func (u *usage) needs() Needs { return Needs{SetOf(u.reads...).Minus(SetOf(u.defines...)), u.volatile} }

func (u *usage) addNode(node Node) {
	p := PartsOf(node)
	u.reads, u.defines = append(u.reads, p.Reads...), append(u.defines, p.Defines...)
	switch n := node.(type) {
	case *Insert, *Update, *Delete, *LockRows:
		u.volatile = true
	case *FunctionScan:
		for _, call := range n.Calls {
			u.volatile = u.volatile || call.Call.callsVolatile()
		}
	}
	for _, input := range p.Inputs {
		u.addNode(*input)
	}
	for _, e := range p.Exprs {
		u.addExpr(*e)
	}
}

func (u *usage) addExpr(e *Expr) {
	e.Contains(func(e *Expr) bool {
		switch {
		case e.Op == OpColumn:
			u.reads = append(u.reads, e.Col)
		case e.Op == OpLet:
			u.defines = append(u.defines, e.Col)
		case e.Sub != nil:
			sub := NeedsOf(e.Sub.Root)
			u.reads, u.defines = append(u.reads, sub.Columns.List()...), append(u.defines, e.Sub.Columns...)
			u.volatile = u.volatile || sub.Volatile && !sub.Columns.Empty() // one that is uncorrelated runs once
		case e.callsVolatile():
			u.volatile = true
		}
		return false
	})
}
