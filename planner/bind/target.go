package bind

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// target is an entry of a select list.
type target struct {
	column // its name and its origin
	expr   *plan.Expr
	node   *ast.Node // nil if a star made it
	shape  string    // of node, if that has been needed
	calls  calls     // within it; zero for a kind that it lacks
}

func (t *target) location() int32 { return at(t.node) }

// targets binds a select list or a RETURNING list.
func (b *Binder) targets(list []*ast.Node, clause Clause) []target {
	b.scope.clause = clause
	targets := make([]target, 0, len(list))
	for _, node := range list {
		res := node.GetResTarget()
		if isStar(res.Val) {
			targets = b.expand(targets, res.Val)
		} else {
			t := b.target(res.Val)
			switch {
			case res.Name != "":
				t.name = res.Name
			case t.expr.Op == plan.OpScalar && res.Val.GetSubLink() != nil:
				t.name = t.expr.Names[0] // which a star may have given
			default:
				t.name = ColumnName(res.Val)
			}
			targets = append(targets, t)
		}
		checkLength(len(targets), "target lists")
	}
	return targets
}

func checkLength(n int, lists string) {
	if n > maxColumns {
		panic(sqlerr.New(sqlerr.TooManyColumns, "%s can have at most %d entries", lists, maxColumns))
	}
}

func (b *Binder) target(node *ast.Node) target {
	t := target{node: node}
	if ref := node.GetColumnRef(); ref != nil {
		var c *column
		if t.expr, c = b.columnRef(ref); c != nil {
			t.column = *c
		}
		return t
	}
	s := b.scope
	s.latest = calls{}
	t.expr = b.expr(node)
	t.calls = s.latest
	return t
}

// isStar reports whether an expression ends in *, and so stands for a list.
func isStar(node *ast.Node) bool {
	parts := node.GetColumnRef().GetFields()
	if parts == nil {
		parts = node.GetAIndirection().GetIndirection()
	}
	return parts != nil && parts[len(parts)-1].GetAStar() != nil
}

// expand appends what *, table.* or (record).* stands for.
func (b *Binder) expand(targets []target, node *ast.Node) []target {
	ref := node.GetColumnRef()
	switch {
	case ref == nil:
		return b.expandRecord(targets, node.GetAIndirection())
	case len(ref.Fields) > 1:
		rel, s := b.qualifier(ref)
		return b.star(targets, rel, s, ref.Location)
	case b.scope.rels == nil:
		panic(errorAt(ref.Location, sqlerr.SyntaxError, "SELECT * with no tables specified is not valid"))
	}
	for _, rel := range b.scope.unqualified() {
		targets = b.star(targets, rel, b.scope, ref.Location)
	}
	return targets
}

func (b *Binder) star(targets []target, rel *relation, s *scope, location int32) []target {
	for i, c := range rel.columns {
		targets = append(targets, target{column: c, expr: b.read(&rel.columns[i], s, location)})
	}
	return targets
}

// expandRecord binds the record once for each field, as PostgreSQL evaluates it.
func (b *Binder) expandRecord(targets []target, n *ast.A_Indirection) []target {
	path := n.Indirection[:len(n.Indirection)-1]
	record := b.indirection(n.Arg, path)
	fields := b.fieldsOf(record)
	if fields == nil {
		panic(errorAt(at(n.Arg), sqlerr.WrongObjectType, "type %s is not composite", record.Type.Base()))
	}
	for i, f := range fields {
		if i > 0 && record.Op != plan.OpRow && record.HasSubquery() {
			record = b.indirection(n.Arg, path)
		}
		targets = append(targets, target{column: column{name: f.Name}, expr: field(record, fields, i)})
	}
	return targets
}

// expandedExprs binds a list of expressions in which a star stands for a row's fields.
func (b *Binder) expandedExprs(nodes []*ast.Node) []*plan.Expr {
	exprs := make([]*plan.Expr, 0, len(nodes))
	for _, node := range nodes {
		if !isStar(node) {
			exprs = append(exprs, b.expr(node))
			continue
		}
		for _, t := range b.expand(nil, node) {
			exprs = append(exprs, t.expr)
		}
		checkLength(len(exprs), "ROW expressions")
	}
	checkLength(len(exprs), "ROW expressions")
	return exprs
}

// project makes a query of the targets over input. It leaves literals of unknown type open.
func (b *Binder) project(input plan.Node, targets []target) query {
	var computed projection
	columns := make([]column, len(targets))
	for i, t := range targets {
		c := column{name: t.name, table: t.table, attnum: t.attnum}
		switch {
		case isUnknown(t.expr.Type):
			c.literal = t.expr
		case b.owns(t.expr):
			c.col = t.expr.Col
		default:
			c.col = b.compute(&computed, t.name, t.expr)
		}
		columns[i] = c
	}
	return query{root: computed.over(input), columns: columns}
}

// owns reports whether e is a column that the current query defines.
func (b *Binder) owns(e *plan.Expr) bool { return e.Op == plan.OpColumn && e.Col >= b.scope.firstCol }

// projection gathers the columns of a Project.
type projection struct {
	cols  []plan.Col
	exprs []*plan.Expr
}

// compute adds a column to p.
func (b *Binder) compute(p *projection, name string, e *plan.Expr) plan.Col {
	col := b.newCol("", name, e.Type, e)
	p.cols, p.exprs = append(p.cols, col), append(p.exprs, e)
	return col
}

// columnOf returns a column with e's value, adding one to p unless e is a column already.
func (b *Binder) columnOf(p *projection, e *plan.Expr) plan.Col {
	if e.Op == plan.OpColumn {
		return e.Col
	}
	return b.compute(p, "", e)
}

func (p *projection) over(input plan.Node) plan.Node {
	if p.cols == nil {
		return input
	}
	return &plan.Project{Input: input, Columns: p.cols, Exprs: p.exprs}
}

// newCol makes a Col for values such as sample. If they are records, it remembers their fields.
func (b *Binder) newCol(relation, name string, t types.Type, sample *plan.Expr) plan.Col {
	col := b.Columns.New(relation, name, t)
	if fields := b.fieldsOf(sample); fields != nil {
		if b.records == nil {
			b.records = map[plan.Col][]types.Field{}
		}
		b.records[col] = fields
	}
	return col
}

func numbered(prefix string, i int) string { return prefix + strconv.Itoa(i+1) }

// ColumnName returns the name that a result column gets from its expression, or "?column?".
func ColumnName(node *ast.Node) string {
	// A cast or a CASE names a column only if nothing within it does.
	fallback := ""
	for node != nil {
		name, weak, inner := nameOf(node)
		if name != "" && !weak {
			return name
		}
		if node = inner; fallback == "" {
			fallback = name
		}
	}
	if fallback == "" {
		return "?column?"
	}
	return fallback
}

// nameOf returns the name that a node suggests, and where to look for a better one.
func nameOf(node *ast.Node) (name string, weak bool, inner *ast.Node) {
	switch n := node.Node.(type) {
	case *ast.Node_ColumnRef:
		name = lastName(n.ColumnRef.Fields)
	case *ast.Node_AIndirection:
		return lastName(n.AIndirection.Indirection), false, n.AIndirection.Arg
	case *ast.Node_FuncCall:
		name = lastName(n.FuncCall.Funcname)
	case *ast.Node_TypeCast:
		return lastName(n.TypeCast.TypeName.Names), true, n.TypeCast.Arg
	case *ast.Node_CollateClause:
		inner = n.CollateClause.Arg
	case *ast.Node_CaseExpr:
		return "case", true, n.CaseExpr.Defresult
	case *ast.Node_AExpr:
		if n.AExpr.Kind == ast.A_Expr_Kind_AEXPR_NULLIF {
			name = "nullif"
		}
	case *ast.Node_SubLink:
		name = subqueryName(n.SubLink)
	case *ast.Node_AArrayExpr:
		name = "array"
	case *ast.Node_JsonObjectConstructor:
		name = "json_object"
	case *ast.Node_JsonArrayConstructor:
		name = "json_array"
	case *ast.Node_RowExpr:
		name = "row"
	case *ast.Node_CoalesceExpr:
		name = "coalesce"
	case *ast.Node_MinMaxExpr:
		name = strings.ToLower(extremes[n.MinMaxExpr.Op].name)
	case *ast.Node_SqlvalueFunction:
		name = valueFunctions[n.SqlvalueFunction.Op].keyword
	}
	return name, false, inner
}

func subqueryName(link *ast.SubLink) string {
	switch link.SubLinkType {
	case ast.SubLinkType_EXISTS_SUBLINK:
		return "exists"
	case ast.SubLinkType_ARRAY_SUBLINK:
		return "array"
	case ast.SubLinkType_EXPR_SUBLINK:
		stmt := link.Subselect.GetSelectStmt()
		for stmt.Larg != nil {
			stmt = stmt.Larg
		}
		if stmt.TargetList == nil {
			return "column1"
		}
		first := stmt.TargetList[0].GetResTarget()
		if first.Name != "" {
			return first.Name
		}
		return ColumnName(first.Val)
	}
	return ""
}

func lastName(parts []*ast.Node) string {
	for _, part := range slices.Backward(parts) {
		if word := part.GetString_(); word != nil {
			return word.Sval
		}
	}
	return ""
}
