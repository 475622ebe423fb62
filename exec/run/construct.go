package run

import (
	"vorodb/internal/builtin"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// constructor compiles the expressions that work like a function of their arguments, but are syntax in SQL.
func (c *Compiler) constructor(e *plan.Expr) builtin.Nary {
	switch e.Op {
	case plan.OpGreatest:
		return c.extreme(e.Type, 1)
	case plan.OpLeast:
		return c.extreme(e.Type, -1)
	case plan.OpArray:
		nested := len(e.Args) > 0 && e.Args[0].Type.IsArray()
		return func(args []types.Value) (types.Value, error) { return c.newArray(args, nested) }
	case plan.OpSubscript:
		return func(args []types.Value) (types.Value, error) {
			return args[0].Array().Subscript(everyNth(args[1:], 1)...), nil
		}
	case plan.OpSlice:
		return func(args []types.Value) (types.Value, error) {
			return args[0].Array().Slice(everyNth(args[1:], 2), everyNth(args[2:], 2)), nil
		}
	case plan.OpRow:
		shape := types.NewShape(e.Fields())
		return func(args []types.Value) (types.Value, error) { return shape.Record(c.env.Session, args) }
	case plan.OpField:
		return func(args []types.Value) (types.Value, error) {
			_, values := args[0].Record()
			return values[e.Index], nil
		}
	}
	c.fail(sqlerr.New(sqlerr.InternalError, "unknown kind of expression %d", e.Op))
	return nil
}

func (c *Compiler) extreme(t types.Type, sign int) builtin.Nary {
	compare := t.Comparer()
	if compare == nil {
		c.fail(sqlerr.New(sqlerr.UndefinedFunction, "could not identify a comparison function for type %s", t.Base()))
	}
	return func(args []types.Value) (best types.Value, _ error) {
		for _, v := range args {
			if !v.IsNull() && (best.IsNull() || sign*compare(v, best) > 0) {
				best = v
			}
		}
		return best, nil
	}
}

func (p *Program) newArray(elems []types.Value, nested bool) (types.Value, error) {
	if nested {
		return types.StackArrays(p.env.Session, elems)
	}
	return types.BuildArray(p.env.Session, elems)
}

func everyNth(values []types.Value, n int) (ints []int) {
	for i := 0; i < len(values); i += n {
		ints = append(ints, int(values[i].Int()))
	}
	return ints
}
