package bind

import (
	"math"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/parse"
	"vorodb/planner/plan"
)

// expr binds an expression. Only a quoted literal, a NULL or a parameter can be of unknown type.
func (b *Binder) expr(node *ast.Node) *plan.Expr {
	b.descend()
	e := b.dispatch(node)
	b.depth--
	return e
}

func (b *Binder) dispatch(node *ast.Node) *plan.Expr {
	switch n := node.Node.(type) {
	case *ast.Node_AConst:
		return b.constant(n.AConst)
	case *ast.Node_ParamRef:
		return b.param(n.ParamRef)
	case *ast.Node_ColumnRef:
		e, _ := b.columnRef(n.ColumnRef)
		return e
	case *ast.Node_AExpr:
		return b.operatorExpr(n.AExpr)
	case *ast.Node_FuncCall:
		return b.funcCall(n.FuncCall, false)
	case *ast.Node_TypeCast:
		return b.typeCast(n.TypeCast)
	case *ast.Node_BoolExpr:
		return b.logic(n.BoolExpr)
	case *ast.Node_NullTest:
		return b.nullTest(n.NullTest)
	case *ast.Node_BooleanTest:
		return b.booleanTest(n.BooleanTest)
	case *ast.Node_CaseExpr:
		return b.caseExpr(n.CaseExpr)
	case *ast.Node_CoalesceExpr:
		return b.coalesce(n.CoalesceExpr)
	case *ast.Node_MinMaxExpr:
		return b.extreme(n.MinMaxExpr)
	case *ast.Node_SubLink:
		return b.subLink(n.SubLink)
	case *ast.Node_AArrayExpr:
		return b.array(n.AArrayExpr, types.Type{})
	case *ast.Node_RowExpr:
		return operation(plan.OpRow, types.Record, mapped(b.expandedExprs(n.RowExpr.Args), b.typed)...)
	case *ast.Node_AIndirection:
		return b.indirection(n.AIndirection.Arg, n.AIndirection.Indirection)
	case *ast.Node_CollateClause:
		return b.collate(n.CollateClause)
	case *ast.Node_SqlvalueFunction:
		return b.valueFunction(n.SqlvalueFunction)
	case *ast.Node_JsonObjectConstructor:
		return b.jsonObject(n.JsonObjectConstructor)
	case *ast.Node_JsonArrayConstructor:
		return b.jsonArray(n.JsonArrayConstructor)
	case *ast.Node_SetToDefault:
		panic(errorAt(n.SetToDefault.Location, sqlerr.SyntaxError, "DEFAULT is not allowed in this context"))
	case *ast.Node_CurrentOfExpr:
		panic(unsupported(-1, "WHERE CURRENT OF"))
	}
	panic(unsupported(at(node), "%s", parse.Kind(node)))
}

func (b *Binder) exprIn(node *ast.Node, clause Clause) *plan.Expr {
	s, outer := b.scope, b.scope.clause
	s.clause = clause
	e := b.expr(node)
	s.clause = outer
	return e
}

// condition binds a clause that must be boolean, or returns nil if there is none.
func (b *Binder) condition(node *ast.Node, clause Clause, construct string) *plan.Expr {
	if node == nil {
		return nil
	}
	return b.argument(b.exprIn(node, clause), types.Boolean, construct, node)
}

func (b *Binder) test(node *ast.Node, construct string) *plan.Expr {
	return b.argument(b.expr(node), types.Boolean, construct, node)
}

func operation(op plan.Op, t types.Type, args ...*plan.Expr) *plan.Expr {
	return &plan.Expr{Op: op, Type: t, Args: args}
}

func null(t types.Type) *plan.Expr { return plan.Const(t, types.Null) }
func boolean(v bool) *plan.Expr    { return plan.Const(types.Boolean, types.Bool(v)) }
func integer(v int64) *plan.Expr   { return plan.Const(types.Int4, types.Int(v)) }

// connect joins conditions by OpAnd or OpOr.
func connect(op plan.Op, conds ...*plan.Expr) *plan.Expr {
	switch len(conds) {
	case 0:
		return boolean(op == plan.OpAnd)
	case 1:
		return conds[0]
	}
	return operation(op, types.Boolean, conds...)
}

func negateIf(negate bool, e *plan.Expr) *plan.Expr {
	if negate {
		return plan.Not(e)
	}
	return e
}

func (b *Binder) constant(c *ast.A_Const) *plan.Expr {
	e := &plan.Expr{Op: plan.OpConst, Type: types.Unknown}
	switch v := c.Val.(type) {
	case *ast.A_Const_Ival:
		e.Type, e.Value = types.Int4, types.Int(int64(v.Ival.Ival))
	case *ast.A_Const_Fval:
		e.Type, e.Value = number(v.Fval.Fval, c.Location)
	case *ast.A_Const_Boolval:
		e.Type, e.Value = types.Boolean, types.Bool(v.Boolval.Boolval)
	case *ast.A_Const_Sval:
		e.Value, e.Index = types.String(b.Source.Literal(c)), int(c.Location)
	case *ast.A_Const_Bsval:
		check(types.Bit.Refuse(), c.Location)
	}
	return e
}

// number reads a numeric constant as the narrowest of integer, bigint and numeric that holds it.
func number(text string, location int32) (types.Type, types.Value) {
	if !strings.Contains(text, ".") {
		if v, err := types.Int8.Parse(nil, text); err == nil && v.Int() == math.MinInt32 {
			return types.Int4, v
		} else if err == nil {
			return types.Int8, v
		}
	}
	v, err := types.Numeric.Parse(nil, text)
	check(err, location)
	return types.Numeric, v
}

func (b *Binder) typeCast(c *ast.TypeCast) *plan.Expr {
	to := b.typeName(c.TypeName)
	location := c.Location
	if location < 0 {
		location = c.TypeName.Location
	}
	if array := c.Arg.GetAArrayExpr(); array != nil && to.IsArray() {
		return b.cast(b.array(array, to.Elem()), to, location)
	}
	return b.cast(b.expr(c.Arg), to, location)
}

func (b *Binder) logic(n *ast.BoolExpr) *plan.Expr {
	op, name := plan.OpNot, "NOT"
	switch n.Boolop {
	case ast.BoolExprType_AND_EXPR:
		op, name = plan.OpAnd, "AND"
	case ast.BoolExprType_OR_EXPR:
		op, name = plan.OpOr, "OR"
	}
	return operation(op, types.Boolean, mapped(n.Args, func(arg *ast.Node) *plan.Expr { return b.test(arg, name) })...)
}

// nullTest binds IS [NOT] NULL, which for a row tests every field.
func (b *Binder) nullTest(n *ast.NullTest) *plan.Expr {
	test := func(e *plan.Expr) *plan.Expr {
		return negateIf(n.Nulltesttype == ast.NullTestType_IS_NOT_NULL, operation(plan.OpIsNull, types.Boolean, e))
	}
	e := b.expr(n.Arg)
	if e.Op == plan.OpConst {
		e = b.typed(e)
	}
	if b.fieldsOf(e) == nil {
		return test(e)
	}
	return b.withFields(e, func(fields []*plan.Expr) *plan.Expr { return connect(plan.OpAnd, mapped(fields, test)...) })
}

func (b *Binder) booleanTest(n *ast.BooleanTest) *plan.Expr {
	name := strings.ReplaceAll(n.Booltesttype.String(), "_", " ") // such as IS NOT TRUE
	e := b.test(n.Arg, name)
	if strings.HasSuffix(name, "UNKNOWN") {
		e = operation(plan.OpIsNull, types.Boolean, e)
	} else {
		e = operation(plan.OpCoalesce, types.Boolean, negateIf(strings.HasSuffix(name, "FALSE"), e), boolean(false))
	}
	return negateIf(strings.Contains(name, "NOT"), e)
}

func (b *Binder) caseExpr(n *ast.CaseExpr) (e *plan.Expr) {
	before := b.scope.latest
	if n.Arg == nil {
		e = b.branches(n, func(when *ast.CaseWhen) *plan.Expr { return b.test(when.Expr, "CASE/WHEN") })
	} else {
		e = b.let(b.typed(b.expr(n.Arg)), func(subject *plan.Expr) *plan.Expr {
			return b.branches(n, func(when *ast.CaseWhen) *plan.Expr { return b.operator("=", when.Location, subject, b.expr(when.Expr)) })
		})
	}
	b.refuseSets(before, "CASE")
	return e
}

func (b *Binder) branches(n *ast.CaseExpr, test func(*ast.CaseWhen) *plan.Expr) *plan.Expr {
	// ELSE comes first among the results, for it has the most say in their type.
	results, nodes := []*plan.Expr{null(types.Unknown)}, []*ast.Node{n.Defresult}
	conds := mapped(n.Args, func(node *ast.Node) *plan.Expr {
		when := node.GetCaseWhen()
		cond := test(when)
		results, nodes = append(results, b.expr(when.Result)), append(nodes, when.Result)
		return cond
	})
	if n.Defresult != nil {
		results[0] = b.expr(n.Defresult)
	}
	e := operation(plan.OpCase, b.unify("CASE", results, among(nodes)))
	for i, cond := range conds {
		e.Args = append(e.Args, cond, results[i+1])
	}
	e.Args = append(e.Args, results[0])
	return e
}

func (b *Binder) coalesce(n *ast.CoalesceExpr) *plan.Expr {
	before := b.scope.latest
	args := mapped(n.Args, b.expr)
	b.refuseSets(before, "COALESCE")
	return operation(plan.OpCoalesce, b.unify("COALESCE", args, among(n.Args)), args...)
}

var extremes = map[ast.MinMaxOp]struct {
	name string
	op   plan.Op
}{
	ast.MinMaxOp_IS_GREATEST: {"GREATEST", plan.OpGreatest},
	ast.MinMaxOp_IS_LEAST:    {"LEAST", plan.OpLeast},
}

func (b *Binder) extreme(n *ast.MinMaxExpr) *plan.Expr {
	kind, args := extremes[n.Op], mapped(n.Args, b.expr)
	t := b.unify(kind.name, args, among(n.Args))
	if t.Comparer() == nil {
		panic(sqlerr.New(sqlerr.UndefinedFunction, "could not identify a comparison function for type %s", t.Base()))
	}
	return operation(kind.op, t, args...)
}

// let builds an expression that may read an operand many times, although it is evaluated once.
// A small operand without side effects is simply repeated, which lets the optimizer see it.
func (b *Binder) let(operand *plan.Expr, body func(*plan.Expr) *plan.Expr) *plan.Expr {
	const maxRepeated, maxRemembered = 16, 64
	size := 0
	if !operand.Contains(func(e *plan.Expr) bool { size++; return size > maxRepeated || e.Impure() }) {
		return body(operand)
	}
	// Equal operands get the same Col, so that GROUP BY can tell that two expressions are written alike.
	e := operation(plan.OpLet, operand.Type, operand)
	if i := slices.IndexFunc(b.lets, func(l *plan.Expr) bool { return l.Args[0].Equal(operand) }); i >= 0 && isPure(operand) {
		e.Col = b.lets[i].Col
	} else {
		e.Col = b.newCol("", "", operand.Type, operand)
		b.lets = append(b.lets[max(len(b.lets)-maxRemembered, 0):], e)
	}
	result := body(b.Columns.Ref(e.Col))
	e.Type, e.Args = result.Type, append(e.Args, result)
	return e
}

// letAll is let for several operands.
func (b *Binder) letAll(operands []*plan.Expr, body func([]*plan.Expr) *plan.Expr) *plan.Expr {
	values := slices.Clone(operands)
	var from func(i int) *plan.Expr
	from = func(i int) *plan.Expr {
		if i == len(values) {
			return body(values)
		}
		b.descend()
		defer func() { b.depth-- }()
		return b.let(values[i], func(value *plan.Expr) *plan.Expr {
			values[i] = value
			return from(i + 1)
		})
	}
	return from(0)
}

// isPure reports whether e may be evaluated twice.
func isPure(e *plan.Expr) bool { return !e.Contains((*plan.Expr).Impure) }
