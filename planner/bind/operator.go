package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/builtin"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

func (b *Binder) operatorExpr(n *ast.A_Expr) *plan.Expr {
	name := b.objectName(n.Name, n.Location).Name
	switch n.Kind {
	case ast.A_Expr_Kind_AEXPR_OP_ANY, ast.A_Expr_Kind_AEXPR_OP_ALL:
		return b.overArray(name, n.Kind == ast.A_Expr_Kind_AEXPR_OP_ALL, b.expr(n.Lexpr), b.expr(n.Rexpr), n.Location)
	case ast.A_Expr_Kind_AEXPR_IN:
		return b.in(name, n)
	case ast.A_Expr_Kind_AEXPR_DISTINCT, ast.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return negateIf(n.Kind == ast.A_Expr_Kind_AEXPR_NOT_DISTINCT, b.isDistinct(n))
	case ast.A_Expr_Kind_AEXPR_NULLIF:
		return b.nullIf(n)
	case ast.A_Expr_Kind_AEXPR_BETWEEN, ast.A_Expr_Kind_AEXPR_NOT_BETWEEN,
		ast.A_Expr_Kind_AEXPR_BETWEEN_SYM, ast.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		return b.between(n)
	}
	if n.Lexpr == nil {
		return b.operator(name, n.Location, b.expr(n.Rexpr))
	}
	left := b.operand(n.Lexpr)
	if link := n.Rexpr.GetSubLink(); left.row && link.GetSubLinkType() == ast.SubLinkType_EXPR_SUBLINK {
		record := b.rowSubquery(link, len(left.exprs))
		return b.withFields(record, func(fields []*plan.Expr) *plan.Expr { return b.compareRows(name, left.exprs, fields, n.Location) })
	}
	return b.compare(name, left, b.operand(n.Rexpr), n.Location)
}

// operator applies a prefix or an infix operator.
func (b *Binder) operator(name string, location int32, args ...*plan.Expr) *plan.Expr {
	match, err := b.Functions.Operator(name, plan.TypesOf(args)...)
	check(err, location)
	return b.apply(match, args, location)
}

// operand is one value, or the fields of a row constructor, which are compared one by one.
type operand struct {
	exprs []*plan.Expr
	row   bool
}

func (b *Binder) operand(node *ast.Node) operand {
	if row := node.GetRowExpr(); row != nil {
		return operand{b.expandedExprs(row.Args), true}
	}
	return operand{exprs: []*plan.Expr{b.expr(node)}}
}

func (b *Binder) value(o operand) *plan.Expr {
	if o.row {
		return operation(plan.OpRow, types.Record, mapped(o.exprs, b.typed)...)
	}
	return o.exprs[0]
}

func (b *Binder) letOperand(o operand, body func(operand) *plan.Expr) *plan.Expr {
	return b.letAll(o.exprs, func(values []*plan.Expr) *plan.Expr { return body(operand{values, o.row}) })
}

func (b *Binder) compare(name string, left, right operand, location int32) *plan.Expr {
	if left.row && right.row {
		return b.compareRows(name, left.exprs, right.exprs, location)
	}
	return b.operator(name, location, b.value(left), b.value(right))
}

func checkRowLengths(left, right []*plan.Expr, location int32) {
	if len(left) != len(right) {
		panic(errorAt(location, sqlerr.SyntaxError, "unequal number of entries in row expressions"))
	}
}

func (b *Binder) compareRows(name string, left, right []*plan.Expr, location int32) *plan.Expr {
	checkRowLengths(left, right, location)
	if len(left) == 0 {
		panic(errorAt(location, sqlerr.FeatureNotSupported, "cannot compare rows of zero length"))
	}
	if len(left) == 1 || name == "=" || name == "<>" {
		conds := make([]*plan.Expr, len(left))
		for i := range conds {
			if conds[i] = b.operator(name, location, left[i], right[i]); !conds[i].Type.Is(types.Boolean) {
				panic(errorAt(location, sqlerr.DatatypeMismatch, "row comparison operator must yield type boolean, not type %s", conds[i].Type))
			}
		}
		if name == "=" {
			return connect(plan.OpAnd, conds...)
		}
		return connect(plan.OpOr, conds...)
	}
	if !slices.Contains([]string{"<", "<=", ">", ">="}, name) {
		panic(errorAt(location, sqlerr.FeatureNotSupported, "could not determine interpretation of row comparison operator %s", name))
	}
	// (a, b) < (x, y) is a <= x AND (a < x OR b < y), whose first part a btree can serve.
	return b.letAll([]*plan.Expr{left[0], right[0]}, func(first []*plan.Expr) *plan.Expr {
		return connect(plan.OpAnd, b.operator(name[:1]+"=", location, first[0], first[1]),
			connect(plan.OpOr, b.operator(name[:1], location, first[0], first[1]), b.compareRows(name, left[1:], right[1:], location)))
	})
}

// overArray binds op ANY (array) and op ALL (array).
func (b *Binder) overArray(name string, all bool, left, array *plan.Expr, location int32) *plan.Expr {
	elem := types.Unknown
	if !isUnknown(array.Type) {
		if elem = array.Type.Elem(); elem.OID == 0 {
			panic(errorAt(location, sqlerr.WrongObjectType, "op ANY/ALL (array) requires array on right side"))
		}
	}
	match, err := b.Functions.Operator(name, left.Type, elem)
	check(err, location)
	if !match.Result.Is(types.Boolean) {
		panic(errorAt(location, sqlerr.WrongObjectType, "op ANY/ALL (array) requires operator to yield boolean"))
	}
	want := array.Type
	if !elem.Is(match.Args[1]) {
		want = arrayOf(match.Args[1], location)
	}
	match.Args = []types.Type{match.Args[0], want}
	e := b.apply(match, []*plan.Expr{left, array}, location)
	if e.Op = plan.OpAny; all {
		e.Op = plan.OpAll
	}
	return e
}

func arrayOf(elem types.Type, location int32) types.Type {
	if elem.Array().OID == 0 {
		panic(errorAt(location, sqlerr.UndefinedObject, "could not find array type for data type %s", elem.Base()))
	}
	return elem.Array()
}

// in binds IN (list), whose operator is =, and NOT IN (list), whose operator is <>.
func (b *Binder) in(name string, n *ast.A_Expr) *plan.Expr {
	left, start := b.operand(n.Lexpr), b.clock
	items := mapped(n.Rexpr.GetList().Items, b.operand)
	if len(items) == 1 {
		return b.compare(name, left, items[0], n.Location)
	}
	if !left.row && b.scope.lastRead <= start {
		if array := b.listAsArray(left.exprs[0], mapped(items, b.value)); array != nil {
			return b.overArray(name, name == "<>", left.exprs[0], array, n.Location)
		}
	}
	op := plan.OpOr
	if name == "<>" {
		op = plan.OpAnd
	}
	return b.letOperand(left, func(left operand) *plan.Expr {
		return connect(op, mapped(items, func(item operand) *plan.Expr { return b.compare(name, left, item, n.Location) })...)
	})
}

// listAsArray returns the items of an IN list as an array of the type that they share with left, or nil if there is none.
func (b *Binder) listAsArray(left *plan.Expr, items []*plan.Expr) *plan.Expr {
	all := append([]types.Type{left.Type}, plan.TypesOf(items)...)
	common, err := builtin.CommonType("IN", all)
	if common = common.Base(); err != nil || common.Is(types.Record) || common.Array().OID == 0 {
		return nil
	}
	for _, t := range slices.Compact(all) {
		if _, ok := builtin.Cast(t, common, builtin.Implicit); !ok {
			return nil
		}
	}
	for i, item := range items {
		items[i] = b.convert(item, common, builtin.Implicit)
	}
	return operation(plan.OpArray, common.Array(), items...)
}

func (b *Binder) isDistinct(n *ast.A_Expr) *plan.Expr {
	distinct := func(left, right *plan.Expr) *plan.Expr {
		e := b.operator("=", n.Location, left, right)
		e.Op = plan.OpDistinct
		return e
	}
	for _, sides := range [][2]*ast.Node{{n.Lexpr, n.Rexpr}, {n.Rexpr, n.Lexpr}} {
		if sides[1].GetAConst().GetIsnull() { // which needs no equality
			return plan.Not(operation(plan.OpIsNull, types.Boolean, b.typed(b.expr(sides[0]))))
		}
	}
	left, right := b.operand(n.Lexpr), b.operand(n.Rexpr)
	if !left.row || !right.row {
		return distinct(b.value(left), b.value(right))
	}
	checkRowLengths(left.exprs, right.exprs, n.Location)
	for i, e := range left.exprs {
		left.exprs[i] = distinct(e, right.exprs[i])
	}
	return connect(plan.OpOr, left.exprs...)
}

func (b *Binder) nullIf(n *ast.A_Expr) *plan.Expr {
	equal := b.operator("=", n.Location, b.expr(n.Lexpr), b.expr(n.Rexpr))
	return b.let(equal.Args[0], func(value *plan.Expr) *plan.Expr {
		equal.Args[0] = value
		return operation(plan.OpCase, value.Type, equal, null(value.Type), value)
	})
}

func (b *Binder) between(n *ast.A_Expr) *plan.Expr {
	negated := n.Kind == ast.A_Expr_Kind_AEXPR_NOT_BETWEEN || n.Kind == ast.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM
	return b.letOperand(b.operand(n.Lexpr), func(subject operand) *plan.Expr {
		within := func(low, high operand) *plan.Expr {
			return connect(plan.OpAnd, b.compare(">=", subject, low, n.Location), b.compare("<=", subject, high, n.Location))
		}
		bounds := mapped(n.Rexpr.GetList().Items, b.operand)
		if n.Kind == ast.A_Expr_Kind_AEXPR_BETWEEN || n.Kind == ast.A_Expr_Kind_AEXPR_NOT_BETWEEN {
			return negateIf(negated, within(bounds[0], bounds[1]))
		}
		return b.letOperand(bounds[0], func(x operand) *plan.Expr {
			return b.letOperand(bounds[1], func(y operand) *plan.Expr {
				return negateIf(negated, connect(plan.OpOr, within(x, y), within(y, x)))
			})
		})
	})
}
