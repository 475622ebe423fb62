package run

import (
	"cmp"

	"vorodb/internal/builtin"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// Expr is a compiled expression. The zero Expr is a missing one.
type Expr struct {
	slot *types.Value // a column, a constant or a parameter: reading it takes no call
	call evalFunc
}

type evalFunc = func() (types.Value, error)

// Eval computes the expression from the frame.
func (e *Expr) Eval() (v types.Value, err error) {
	if e.call == nil {
		return *e.slot, nil
	}
	return e.call()
}

// Missing reports whether e was compiled from nil.
func (e *Expr) Missing() bool { return e.slot == nil && e.call == nil }

// Holds reports whether a condition is true. A missing one is.
func (e *Expr) Holds() (bool, error) {
	if e.Missing() {
		return true, nil
	}
	v, err := e.Eval()
	return err == nil && v.Bool(), err
}

// evalAll computes exprs into values, and reports whether any is NULL.
func evalAll(exprs []Expr, values []types.Value) (hasNull bool, err error) {
	for i := range exprs {
		if values[i], err = exprs[i].Eval(); err != nil {
			return false, err
		}
		hasNull = hasNull || values[i].IsNull()
	}
	return hasNull, nil
}

// Exprs compiles several expressions.
func (c *Compiler) Exprs(exprs []*plan.Expr) []Expr {
	out := make([]Expr, len(exprs))
	for i, e := range exprs {
		out[i] = c.Expr(e)
	}
	return out
}

// Expr compiles an expression, which may be nil. Its parts that read no column are computed once a run.
func (c *Compiler) Expr(e *plan.Expr) Expr {
	if e == nil {
		return Expr{}
	}
	switch e = e.Bare(); e.Op {
	case plan.OpConst:
		return Expr{slot: &e.Value}
	case plan.OpColumn:
		return Expr{slot: c.Slot(e.Col)}
	case plan.OpParam:
		return Expr{slot: c.param(e.Index)}
	}
	if c.inConstant || !e.Constant() {
		return Expr{call: c.metered(e)}
	}
	c.inConstant = true
	call := c.metered(e)
	c.inConstant = false
	return Expr{call: c.remember(plan.Needs{}, call)}
}

func (c *Compiler) param(index int) *types.Value {
	for len(c.params) <= index {
		c.params = append(c.params, new(types.Value))
	}
	return c.params[index]
}

// metered compiles an expression whose latest value counts toward the run's memory, if that value is huge.
func (c *Compiler) metered(e *plan.Expr) evalFunc {
	compute := c.compound(e)
	if e.Type.Width() > 0 {
		return compute
	}
	var memory *Account
	return func() (types.Value, error) {
		v, err := compute()
		if err != nil || v.Len() < huge {
			return v, err
		}
		if memory == nil {
			memory = c.Account()
		}
		memory.Free()
		return v, cmp.Or(c.Tick(), memory.Add(v.Len()))
	}
}

func (c *Compiler) compound(e *plan.Expr) evalFunc {
	if e.Sub != nil {
		return c.subquery(e)
	}
	args := c.Exprs(e.Args)
	switch e.Op {
	case plan.OpCall:
		return call(c.bind(e), args, !e.Func.CallsOnNull)
	case plan.OpAnd:
		return junction(args, false)
	case plan.OpOr:
		return junction(args, true)
	case plan.OpNot:
		return unary(func(v types.Value) (types.Value, error) { return types.Bool(!v.Bool()), nil }, args[0], true)
	case plan.OpIsNull:
		return unary(func(v types.Value) (types.Value, error) { return types.Bool(v.IsNull()), nil }, args[0], false)
	case plan.OpDistinct:
		return binary(isDistinct(c.predicate(e.Func, e.Args[0].Type, e.Args[1].Type)), args[0], args[1], false)
	case plan.OpCase:
		return caseWhen(args)
	case plan.OpCoalesce:
		return coalesce(args)
	case plan.OpLet:
		return let(c.Slot(e.Col), args[0], args[1])
	case plan.OpAny, plan.OpAll:
		return binary(c.quantified(e), args[0], args[1], false)
	}
	return nary(c.constructor(e), args, e.Op == plan.OpSubscript || e.Op == plan.OpSlice || e.Op == plan.OpField)
}

func (c *Compiler) bind(e *plan.Expr) builtin.Impl {
	return e.Func.Bind(builtin.Call{Env: c.env.Session, Args: plan.TypesOf(e.Args), Result: e.Type})
}

// predicate binds an operator that gives a boolean.
func (c *Compiler) predicate(f *builtin.Function, left, right types.Type) builtin.Binary {
	impl := f.Bind(builtin.Call{Env: c.env.Session, Args: []types.Type{left, right}, Result: types.Boolean})
	if impl.Binary != nil {
		return impl.Binary
	}
	return func(a, b types.Value) (types.Value, error) { return impl.Call(a, b) }
}

func call(f builtin.Impl, args []Expr, strict bool) evalFunc {
	switch {
	case f.Unary != nil:
		return unary(f.Unary, args[0], strict)
	case f.Binary != nil:
		return binary(f.Binary, args[0], args[1], strict)
	}
	return nary(f.Nary, args, strict)
}

// unary and binary are not inlined, because the compiler would then inline nothing into the copies of their closures.
//
//go:noinline
func unary(f builtin.Unary, arg Expr, strict bool) evalFunc {
	return func() (types.Value, error) {
		a, err := arg.Eval()
		if err != nil || strict && a.IsNull() {
			return types.Null, err
		}
		return f(a)
	}
}

//go:noinline
func binary(f builtin.Binary, left, right Expr, strict bool) evalFunc {
	return func() (types.Value, error) {
		a, err := left.Eval()
		if err != nil {
			return types.Null, err
		}
		b, err := right.Eval()
		if err != nil || strict && (a.IsNull() || b.IsNull()) {
			return types.Null, err
		}
		return f(a, b)
	}
}

func nary(f builtin.Nary, args []Expr, strict bool) evalFunc {
	values := make([]types.Value, len(args))
	return func() (types.Value, error) {
		if hasNull, err := evalAll(args, values); err != nil || strict && hasNull {
			return types.Null, err
		}
		return f(values)
	}
}
