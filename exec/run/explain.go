package run

import (
	"fmt"
	"strings"
	"time"

	"vorodb/internal/catalog"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// ExplainOptions chooses what Explain shows.
type ExplainOptions struct {
	Verbose, Costs, Timing, Summary, JSON bool
	PlanningTime, ExecutionTime           time.Duration // for the summary
}

// Explain describes the Program in PostgreSQL's shapes, a string for each row of EXPLAIN's result.
// If it was compiled with Analyze, run it first.
func (p *Program) Explain(options ExplainOptions) []string {
	x := &explainer{Program: p, ExplainOptions: options, computed: map[plan.Col]*plan.Expr{}, named: map[*plan.Query]string{}}
	x.printer = plan.Printer{Env: p.env.Session, Column: x.column, Subquery: x.subquery}
	x.survey()
	root := x.describe(p.query.Root)
	if x.Verbose {
		root.details = append([]field{{"Output", x.columnList(p.query.Columns)}}, root.details...)
	}
	var summary []field
	if x.Summary {
		summary = append(summary, field{"Planning Time", milliseconds(x.PlanningTime)})
	}
	if x.Summary && p.env.Analyze {
		summary = append(summary, field{"Execution Time", milliseconds(x.ExecutionTime)})
	}
	if x.JSON {
		return []string{formatJSON(root, summary)}
	}
	return formatText(root, summary)
}

type explainer struct {
	*Program
	ExplainOptions
	printer  plan.Printer
	computed map[plan.Col]*plan.Expr // shown as their expressions, since a Project is no node of its own here
	qualify  bool
	named    map[*plan.Query]string
	subplans []*step // met in the expressions of the node that is being described
}

func (x *explainer) survey() {
	relations := 0
	plan.Walk(&x.query.Root, func(node *plan.Node) {
		switch n := (*node).(type) {
		case *plan.Project:
			for i, col := range n.Columns {
				x.computed[col] = n.Exprs[i]
			}
		case *plan.Scan:
			if relations++; n.Access.Nearest != nil {
				x.computed[n.Access.Nearest.Distance] = n.Access.Nearest.Call
			}
		case *plan.FunctionScan, *plan.CTEScan:
			relations++
		}
	})
	x.qualify = x.Verbose || relations > 1
}

func (x *explainer) column(col plan.Col) string {
	if e := x.computed[col]; e != nil {
		return x.printer.Expr(e)
	}
	c := x.columns.Get(col)
	if x.qualify && c.Relation != "" {
		return types.QuoteIdent(c.Relation) + "." + types.QuoteIdent(c.Name)
	}
	return types.QuoteIdent(c.Name)
}

func (x *explainer) columnList(cols []plan.Col) []string { return x.keyList(ascending(cols)) }

func (x *explainer) keyList(keys []plan.SortKey) []string {
	list := make([]string, len(keys))
	for i, key := range keys {
		if list[i] = x.column(key.Col); key.Desc {
			list[i] += " DESC"
		}
		if key.NullsFirst != key.Desc {
			list[i] += choose(key.NullsFirst, " NULLS FIRST", " NULLS LAST")
		}
	}
	return list
}

func choose(cond bool, yes, no string) string {
	if cond {
		return yes
	}
	return no
}

func (x *explainer) subquery(e *plan.Expr) string {
	if x.named[e.Sub] == "" {
		kind := choose(plan.NeedsOf(e.Sub.Root).Columns.Empty(), "InitPlan", "SubPlan")
		x.named[e.Sub] = fmt.Sprintf("%s %d", kind, len(x.named)+1)
		sub := x.describe(e.Sub.Root)
		sub.relationship, sub.name = kind, x.named[e.Sub]
		x.subplans = append(x.subplans, sub)
	}
	if e.Op == plan.OpSome {
		return "(ANY " + x.printer.Expr(e.Args[0]) + " FROM (" + x.named[e.Sub] + "))"
	}
	return "(" + x.named[e.Sub] + ")"
}

func (x *explainer) addExpr(s *step, label string, e *plan.Expr) {
	if e != nil {
		s.details = append(s.details, field{label, x.printer.Expr(e)})
	}
}

func (x *explainer) describe(node plan.Node) *step {
	outer := x.subplans
	x.subplans = nil
	s := x.describeKind(node)
	for _, e := range plan.PartsOf(node).Exprs {
		(*e).EachSubquery(func(e *plan.Expr) { x.subquery(e) })
	}
	s.children, x.subplans = append(s.children, x.subplans...), outer
	if x.Costs {
		s.estimate = node.Estimated()
		s.width = x.width(node)
	}
	s.timed, s.measure = x.Timing, x.measures[node]
	return s
}

func (x *explainer) width(node plan.Node) (bytes int) {
	const guess = 32
	for _, col := range plan.Outputs(node) {
		switch t := x.columns.Get(col).Type; {
		case t.Width() > 0:
			bytes += t.Width()
		case t.IsVector() && t.Mod > 0:
			bytes += 4 * int(t.Mod)
		default:
			bytes += guess
		}
	}
	return bytes
}

// step starts the description of a node of the given kind, with those of its inputs.
func (x *explainer) step(kind string, inputs ...plan.Node) *step {
	s := &step{kind: kind, title: kind}
	for i, input := range inputs {
		child := x.describe(input)
		child.relationship = choose(i == 0, "Outer", "Inner")
		s.children = append(s.children, child)
	}
	return s
}

func (x *explainer) describeKind(node plan.Node) (s *step) {
	switch n := node.(type) {
	case *plan.Scan:
		return x.describeScan(n)
	case *plan.Values:
		return x.step(choose(len(n.Rows) == 1, "Result", "Values Scan"))
	case *plan.FunctionScan:
		return x.step("Function Scan").on("Function Name", n.Calls[0].Call.Func.Name, n.Alias)
	case *plan.CTEScan:
		return x.step(choose(n.Working, "WorkTable Scan", "CTE Scan")).on("CTE Name", n.CTE.Name, n.Alias)
	case *plan.Project:
		return x.describe(n.Input)
	case *plan.Filter:
		s = x.describe(n.Input)
		s.addCondition("Filter", x.printer.Expr(n.Cond))
	case *plan.Join:
		return x.describeJoin(n)
	case *plan.Aggregate:
		return x.describeGrouping(n.Input, n.GroupBy)
	case *plan.Distinct:
		return x.describeGrouping(n.Input, n.On)
	case *plan.Sort:
		s = x.step(choose(n.Presorted > 0, "Incremental Sort", "Sort"), n.Input)
		if s.details = []field{{"Sort Key", x.keyList(n.Keys)}}; n.Presorted > 0 {
			s.details = append(s.details, field{"Presorted Key", x.columnList(keyColumns(n.Keys[:n.Presorted]))})
		}
	case *plan.Limit:
		return x.step("Limit", n.Input)
	case *plan.Window:
		return x.step("WindowAgg", n.Input)
	case *plan.SetOp:
		s = x.step(choose(n.Kind == plan.Union, choose(n.Merge != nil, "Merge Append", "Append"), "SetOp"), n.Left.Root, n.Right.Root)
		if command := []string{"Union", "Intersect", "Except"}[n.Kind] + choose(n.All, " All", ""); command != "Union All" {
			s.title, s.identity = "HashSetOp "+command, []field{{"Command", command}}
		}
	case *plan.With:
		return x.describeWith(n)
	case *plan.Insert:
		return x.describeWrite("Insert", n.Table, n.Alias, n.Input)
	case *plan.Update:
		return x.describeWrite("Update", n.Table, n.Alias, n.Input)
	case *plan.Delete:
		return x.describeWrite("Delete", n.Source.Table, n.Alias, n.Input)
	case *plan.LockRows:
		return x.step("LockRows", n.Input)
	default:
		return x.step("Result")
	}
	return s
}

func keyColumns(keys []plan.SortKey) (cols []plan.Col) {
	for _, key := range keys {
		cols = append(cols, key.Col)
	}
	return cols
}

func (x *explainer) describeGrouping(input plan.Node, by []plan.Col) *step {
	s := x.step("Aggregate", input)
	if s.identity = []field{{"Strategy", choose(len(by) > 0, "Hashed", "Plain")}}; len(by) > 0 {
		s.title, s.details = "HashAggregate", []field{{"Group Key", x.columnList(by)}}
	}
	return s
}

func (x *explainer) describeWrite(operation string, table *catalog.Table, alias string, input plan.Node) *step {
	s := x.step("ModifyTable", input)
	s.title, s.identity = operation, []field{{"Operation", operation}}
	return s.on("Relation Name", table.Name, alias)
}

func (x *explainer) describeWith(n *plan.With) *step {
	s := x.describe(n.Input)
	for _, cte := range n.CTEs {
		var sub *step
		if cte.Step == nil {
			sub = x.describe(cte.Query.Root)
		} else {
			sub = x.step("Recursive Union", cte.Query.Root, cte.Step.Root)
		}
		sub.relationship, sub.name = "InitPlan", "CTE "+cte.Name
		s.children = append(s.children, sub)
	}
	return s
}

func (x *explainer) describeJoin(n *plan.Join) *step {
	hashed := len(n.LeftKeys) > 0
	s := x.step(choose(hashed, "Hash Join", "Nested Loop"), n.Left, n.Right)
	kind := []string{"Inner", "Left", "Full", "Semi", "Anti"}[n.Kind]
	if s.identity = []field{{"Join Type", kind}}; n.Kind != plan.InnerJoin {
		s.title = strings.TrimSuffix(s.kind, " Join") + " " + kind + " Join"
	}
	for i, left := range n.LeftKeys {
		s.addCondition("Hash Cond", "("+x.printer.Expr(left)+" = "+x.printer.Expr(n.RightKeys[i])+")")
	}
	x.addExpr(s, "Join Filter", n.On)
	return s
}

func (x *explainer) describeScan(n *plan.Scan) *step {
	s, access, near := x.step("Seq Scan"), n.Access, n.Access.Nearest
	var index *catalog.Index
	if near != nil && near.Index != nil {
		index = near.Index
	} else if access.Keys != nil {
		index = access.Keys.Index
	}
	if index != nil {
		backward := access.Keys != nil && access.Keys.Descending
		s.kind, s.title = "Index Scan", "Index Scan"+choose(backward, " Backward", "")+" using "+types.QuoteIdent(index.Name)
		s.identity = []field{{"Scan Direction", choose(backward, "Backward", "Forward")}, {"Index Name", index.Name}}
	}
	s.on("Relation Name", n.Table.Name, n.Alias)
	if access.Keys != nil {
		if access.Keys.Index != index {
			s.details = append(s.details, field{"Filter Index", access.Keys.Index.Name})
		}
		for _, test := range access.Keys.Tests() {
			s.addCondition("Index Cond", x.printer.Expr(test.Cond))
		}
	}
	if near != nil {
		x.addSearch(s, near)
	}
	if n.Table.Kind == catalog.Stored {
		for _, test := range access.Tests {
			s.addCondition("Filter", x.printer.Expr(test.Cond))
		}
	}
	if access.Filter != nil {
		s.addCondition("Filter", x.printer.Expr(access.Filter))
	}
	if m := x.measures[n]; m != nil && m.loops > 0 {
		s.addCounts(m, index != nil)
	}
	return s
}

func (x *explainer) addSearch(s *step, n *plan.Nearest) {
	x.addExpr(s, choose(n.Ordered, "Order By", "Distance"), n.Call)
	if n.Recall > 0 {
		s.details = append(s.details, field{"Target Recall", n.Recall})
	}
	if n.Probes > 0 {
		s.details = append(s.details, field{"Probes", n.Probes})
	}
	if n.Level > 0 {
		s.details = append(s.details, field{"Level", n.Level})
	}
}
