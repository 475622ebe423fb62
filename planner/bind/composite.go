package bind

import (
	"math"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/builtin"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// array binds ARRAY[...]. If a cast follows it, elem is the type that the cast wants of each element.
func (b *Binder) array(n *ast.A_ArrayExpr, elem types.Type) *plan.Expr {
	elems := mapped(n.Elements, func(node *ast.Node) *plan.Expr {
		if inner := node.GetAArrayExpr(); inner != nil {
			return b.array(inner, elem)
		}
		return b.expr(node)
	})
	nested := slices.ContainsFunc(elems, func(e *plan.Expr) bool { return e.Type.IsArray() && e.Type.Array().OID == 0 })
	t := elem
	switch {
	case elem.OID != 0:
		if nested {
			t = elem.Array()
		}
		for i, e := range elems {
			if elems[i] = b.convert(e, t, builtin.Explicit); elems[i] == nil {
				b.cast(e, t, at(n.Elements[i]))
			}
		}
	case len(elems) == 0:
		panic(errorAt(n.Location, sqlerr.IndeterminateDatatype, "cannot determine type of empty array").
			WithHint("Explicitly cast to the desired type, for example ARRAY[]::integer[]."))
	default:
		t = b.unify("ARRAY", elems, among(n.Elements))
	}
	if !nested {
		t = arrayOf(t, n.Location)
	}
	return operation(plan.OpArray, t, elems...)
}

// indirection applies subscripts and field selections to a value.
func (b *Binder) indirection(arg *ast.Node, path []*ast.Node) *plan.Expr {
	e := b.expr(arg)
	checkLength(len(path), "lists of subscripts")
	for len(path) > 0 {
		if path[0].GetAStar() != nil {
			panic(errorAt(at(arg), sqlerr.FeatureNotSupported, `row expansion via "*" is not supported here`))
		}
		if name := path[0].GetString_(); name != nil {
			e, path = b.selectField(e, name.Sval, arg), path[1:]
			continue
		}
		var subscripts []*ast.A_Indices
		for ; len(path) > 0 && path[0].GetAIndices() != nil; path = path[1:] {
			subscripts = append(subscripts, path[0].GetAIndices())
		}
		e = b.subscript(e, subscripts, arg)
	}
	return e
}

func isSlice(i *ast.A_Indices) bool { return i.IsSlice }

func (b *Binder) subscript(e *plan.Expr, subscripts []*ast.A_Indices, node *ast.Node) *plan.Expr {
	const maxDimensions = 6
	slice := slices.ContainsFunc(subscripts, isSlice)
	switch {
	case e.Type.Is(types.JSONB) && slice:
		panic(errorAt(at(node), sqlerr.DatatypeMismatch, "jsonb subscript does not support slices"))
	case e.Type.Is(types.JSONB):
		path := mapped(subscripts, func(i *ast.A_Indices) *plan.Expr { return b.jsonKey(i.Uidx) })
		return b.operator("#>", -1, e, operation(plan.OpArray, types.Text.Array(), path...))
	case !e.Type.IsArray():
		panic(errorAt(at(node), sqlerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", e.Type.Base()))
	case len(subscripts) > maxDimensions:
		panic(sqlerr.New(sqlerr.ProgramLimitExceeded, "number of array dimensions (%d) exceeds the maximum allowed (%d)", len(subscripts), maxDimensions))
	}
	out := operation(plan.OpSubscript, e.Type.Elem(), e)
	if slice {
		out.Op, out.Type = plan.OpSlice, e.Type.Elem().Array()
	}
	for _, i := range subscripts {
		if i.IsSlice {
			out.Args = append(out.Args, b.index(i.Lidx, math.MinInt32))
		} else if slice {
			out.Args = append(out.Args, integer(1))
		}
		out.Args = append(out.Args, b.index(i.Uidx, math.MaxInt32))
	}
	return out
}

func (b *Binder) index(node *ast.Node, omitted int64) *plan.Expr {
	if node == nil {
		return integer(omitted)
	}
	e := b.convert(b.expr(node), types.Int4, builtin.Assignment)
	if e == nil {
		panic(errorAt(at(node), sqlerr.DatatypeMismatch, "array subscript must have type integer"))
	}
	return e
}

// jsonKey binds a subscript of jsonb as a step of a path.
func (b *Binder) jsonKey(node *ast.Node) *plan.Expr {
	e := b.typed(b.expr(node))
	if e.Type.Category() != types.CategoryString && !e.Type.Is(types.Int4) && !e.Type.Is(types.Int2) {
		panic(errorAt(at(node), sqlerr.DatatypeMismatch, "subscript type %s is not supported", e.Type.Base()))
	}
	return b.cast(e, types.Text, -1)
}

// fieldsOf returns the fields of a record, or nil if e is none or they are not known before it is evaluated.
func (b *Binder) fieldsOf(e *plan.Expr) []types.Field {
	if !e.Type.Is(types.Record) {
		return nil
	}
	switch e.Op {
	case plan.OpRow:
		return e.Fields()
	case plan.OpColumn:
		return b.records[e.Col]
	case plan.OpScalar:
		return b.records[e.Sub.Columns[0]]
	case plan.OpCase:
		if len(e.Args) == 3 && e.Args[2].Op == plan.OpConst && e.Args[2].Value.IsNull() {
			return b.fieldsOf(e.Args[1])
		}
	case plan.OpCall:
		if e.Func.Columns != nil {
			return setFields(e, "")
		}
	}
	return nil
}

func field(record *plan.Expr, fields []types.Field, i int) *plan.Expr {
	if record.Op == plan.OpRow {
		return record.Args[i]
	}
	return &plan.Expr{Op: plan.OpField, Type: fields[i].Type, Args: []*plan.Expr{record}, Index: i}
}

// withFields builds an expression from the fields of a record, which is evaluated once.
func (b *Binder) withFields(record *plan.Expr, body func([]*plan.Expr) *plan.Expr) *plan.Expr {
	if record.Op == plan.OpRow {
		return body(record.Args)
	}
	fields := b.fieldsOf(record)
	return b.let(record, func(record *plan.Expr) *plan.Expr {
		values := make([]*plan.Expr, len(fields))
		for i := range values {
			values[i] = field(record, fields, i)
		}
		return body(values)
	})
}

func (b *Binder) selectField(record *plan.Expr, name string, node *ast.Node) *plan.Expr {
	if !record.Type.Is(types.Record) {
		panic(errorAt(at(node), sqlerr.WrongObjectType, "column notation .%s applied to type %s, which is not a composite type", name, record.Type.Base()))
	}
	fields := b.fieldsOf(record)
	i := slices.IndexFunc(fields, func(f types.Field) bool { return f.Name == name })
	if i < 0 {
		panic(errorAt(at(node), sqlerr.UndefinedColumn, `could not identify column "%s" in record data type`, name))
	}
	return field(record, fields, i)
}

// assignElement returns an array with one element replaced, for SET column[i] = value.
func (b *Binder) assignElement(old, value *plan.Expr, target *ast.ResTarget) *plan.Expr {
	subscripts := mapped(target.Indirection, (*ast.Node).GetAIndices)
	if !old.Type.IsArray() || slices.Contains(subscripts, nil) || slices.ContainsFunc(subscripts, isSlice) {
		panic(unsupported(target.Location, "assigning to a part of a value, other than one element of an array,"))
	}
	elem := b.convert(value, old.Type.Elem(), builtin.Assignment)
	if elem == nil {
		panic(errorAt(at(target.Val), sqlerr.DatatypeMismatch, `subscripted assignment to "%s" requires type %s but expression is of type %s`,
			target.Name, old.Type.Elem().Base(), value.Type.Base()).WithHint(rewriteHint))
	}
	args := b.subscript(old, subscripts, nil).Args
	return &plan.Expr{Op: plan.OpCall, Type: old.Type, Func: setElement, Args: append(args, elem)}
}

// setElement takes an array, some subscripts and the value to put there.
var setElement = &builtin.Function{
	Signature: builtin.Signature{Name: "array_set_element", Result: types.AnyArray, Variadic: true, CallsOnNull: true},
	Bind: func(call builtin.Call) builtin.Impl {
		return builtin.Impl{Nary: func(args []types.Value) (types.Value, error) {
			array, subscripts, value := args[0], args[1:len(args)-1], args[len(args)-1]
			if slices.ContainsFunc(subscripts, types.Value.IsNull) {
				return types.Null, sqlerr.New(sqlerr.NullValueNotAllowed, "array subscript in assignment must not be null")
			}
			if array.IsNull() {
				array = types.NewArray(nil)
			}
			return array.Array().With(call.Env, value, mapped(subscripts, func(v types.Value) int { return int(v.Int()) })...)
		}}
	},
}
