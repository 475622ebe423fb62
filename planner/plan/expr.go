package plan

import (
	"slices"
	"strconv"

	"vorodb/internal/builtin"
	"vorodb/internal/types"
)

// Op is the kind of an expression.
type Op uint8

// The kinds of expression, with the fields that each uses. The binder has coerced every argument already.
const (
	OpConst  Op = iota // Value
	OpParam            // the parameter $(Index+1)
	OpColumn           // Col
	OpCall             // Func(Args...): a function, an operator or a cast

	OpRelabel  // Args[0] under another type with the same representation
	OpAnd      // of any number of Args
	OpOr       // of any number of Args
	OpNot      // NOT Args[0]
	OpIsNull   // Args[0] IS NULL
	OpDistinct // Args[0] IS DISTINCT FROM Args[1], where Func is their equality
	OpCase     // Args are condition, result, condition, result, ..., and always a last one for ELSE
	OpCoalesce // the first of Args that is not NULL
	OpGreatest // of Args, ignoring NULLs
	OpLeast    // of Args, ignoring NULLs
	OpLet      // Args[1], with Col set to Args[0]: for operands that SQL mentions once and tests twice

	OpAny // Args[0] Func ANY (Args[1]), over an array. An IN list is this over an OpArray
	OpAll // Args[0] Func ALL (Args[1])

	OpArray     // ARRAY[Args...]; arguments that are arrays make one of a further dimension
	OpSubscript // Args[0][Args[1]][Args[2]]..., with int4 subscripts
	OpSlice     // Args[0][Args[1]:Args[2]]...; an omitted bound is the least or the greatest int4
	OpRow       // ROW(Args...), with the fields' Names if it has any
	OpField     // the field at Index of the record Args[0]

	OpScalar  // the one value of Sub, or NULL
	OpExists  // whether Sub has a row
	OpCollect // ARRAY(Sub)
	OpSome    // the OR of Args[0] over the rows of Sub, whose columns it reads: IN and ANY; ALL is NOT SOME NOT
)

// Expr is a typed expression.
type Expr struct {
	Op    Op
	Type  types.Type
	Args  []*Expr
	Value types.Value
	Col   Col
	Index int
	Func  *builtin.Function
	Names []string
	Sub   *Query
}

// Const returns a constant.
func Const(t types.Type, v types.Value) *Expr { return &Expr{Op: OpConst, Type: t, Value: v} }

// Not returns the negation of e.
func Not(e *Expr) *Expr { return &Expr{Op: OpNot, Type: types.Boolean, Args: []*Expr{e}} }

// And returns the conjunction of those conditions that are not nil, and nil if there are none.
func And(conditions ...*Expr) *Expr {
	var all []*Expr
	for _, c := range conditions {
		all = append(all, c.Conjuncts()...)
	}
	switch len(all) {
	case 0:
		return nil
	case 1:
		return all[0]
	}
	return &Expr{Op: OpAnd, Type: types.Boolean, Args: all}
}

// Conjuncts splits a condition at its ANDs. A nil condition has none.
func (e *Expr) Conjuncts() []*Expr {
	if e == nil {
		return nil
	}
	if e.Op != OpAnd {
		return []*Expr{e}
	}
	var all []*Expr
	for _, arg := range e.Args {
		all = append(all, arg.Conjuncts()...)
	}
	return all
}

// Bare returns e without the relabelling around it.
func (e *Expr) Bare() *Expr {
	for e.Op == OpRelabel {
		e = e.Args[0]
	}
	return e
}

// Equal reports whether two expressions are written alike. Subqueries are equal only to themselves.
func (e *Expr) Equal(o *Expr) bool {
	if e == nil || o == nil || e == o {
		return e == o
	}
	return e.Op == o.Op && e.Type.Is(o.Type) && (e.Op != OpCall || e.Type == o.Type) && slices.Equal(e.Names, o.Names) &&
		e.Value.Identical(o.Value) && e.Col == o.Col &&
		e.Index == o.Index && e.Func == o.Func && e.Sub == o.Sub && slices.EqualFunc(e.Args, o.Args, (*Expr).Equal)
}

// Contains reports whether match holds for e or for any expression below it, not counting the plans of subqueries.
func (e *Expr) Contains(match func(*Expr) bool) bool {
	return e != nil && (match(e) || slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Contains(match) }))
}

// Constant reports whether e has one value throughout a run, as far as that shows without a look into subqueries.
func (e *Expr) Constant() bool {
	return !e.Contains(func(e *Expr) bool { return e.Op == OpColumn || e.Impure() })
}

// Impure reports whether e itself is a subquery or a volatile call, which must not be evaluated twice.
func (e *Expr) Impure() bool { return e.Sub != nil || e.callsVolatile() }

// HasSubquery reports whether there is a subquery anywhere in e.
func (e *Expr) HasSubquery() bool {
	return e.Contains(func(e *Expr) bool { return e.Sub != nil })
}

// IsNotNull reports whether e is Args[0].Args[0] IS NOT NULL.
func (e *Expr) IsNotNull() bool { return e.Op == OpNot && e.Args[0].Op == OpIsNull }

// Fields describes the record that an OpRow makes.
func (e *Expr) Fields() []types.Field {
	fields := make([]types.Field, len(e.Args))
	for i, arg := range e.Args {
		if fields[i] = (types.Field{Name: "f" + strconv.Itoa(i+1), Type: arg.Type}); e.Names != nil {
			fields[i].Name = e.Names[i]
		}
	}
	return fields
}

// TypesOf returns the type of each expression.
func TypesOf(exprs []*Expr) []types.Type {
	out := make([]types.Type, len(exprs))
	for i, e := range exprs {
		out[i] = e.Type
	}
	return out
}

func (e *Expr) callsVolatile() bool { return e.Func != nil && e.Func.Volatility == builtin.Volatile }

// Equates takes apart an equality of which one side, inner, reads only the given columns and the other none of them.
func (e *Expr) Equates(cols ColSet) (outer, inner *Expr, ok bool) {
	if e.Op != OpCall || e.Func.Comparison != builtin.Equal || e.Args[0].Type.KeyEncoder() == nil {
		return nil, nil, false
	}
	outer, inner = e.Args[0], e.Args[1]
	outerNeeds, innerNeeds := outer.Needs(), inner.Needs()
	if outerNeeds.Columns.Meets(cols) {
		outer, inner, outerNeeds, innerNeeds = inner, outer, innerNeeds, outerNeeds
	}
	ok = !outerNeeds.Columns.Meets(cols) && !innerNeeds.Columns.Empty() && innerNeeds.Columns.Within(cols)
	return outer, inner, ok && !outerNeeds.Volatile && !innerNeeds.Volatile
}

// Rewrite applies change to every expression, arguments first, and copies only what changes.
// It does not enter the plans of subqueries.
func (e *Expr) Rewrite(change func(*Expr) *Expr) *Expr {
	if e == nil {
		return nil
	}
	out := e
	for i, arg := range e.Args {
		if changed := arg.Rewrite(change); changed != arg {
			if out == e {
				out = new(*e)
				out.Args = slices.Clone(e.Args)
			}
			out.Args[i] = changed
		}
	}
	return change(out)
}
