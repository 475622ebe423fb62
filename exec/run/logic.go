package run

import (
	"cmp"

	"vorodb/internal/builtin"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// verdict folds booleans in three-valued logic: by OR if decisive is true, and by AND if it is false.
type verdict struct {
	decisive bool
	value    types.Value
}

func newVerdict(decisive bool) verdict { return verdict{decisive, types.Bool(!decisive)} }

// add reports whether v settles the verdict.
func (r *verdict) add(v types.Value) bool {
	settled := !v.IsNull() && v.Bool() == r.decisive
	if settled || v.IsNull() {
		r.value = v
	}
	return settled
}

func junction(args []Expr, decisive bool) evalFunc {
	return func() (types.Value, error) {
		result := newVerdict(decisive)
		for i := range args {
			if v, err := args[i].Eval(); err != nil || result.add(v) {
				return v, err
			}
		}
		return result.value, nil
	}
}

func isDistinct(equal builtin.Binary) builtin.Binary {
	return func(a, b types.Value) (types.Value, error) {
		if a.IsNull() || b.IsNull() {
			return types.Bool(a.IsNull() != b.IsNull()), nil
		}
		v, err := equal(a, b)
		return types.Bool(!v.Bool()), err
	}
}

func caseWhen(args []Expr) evalFunc {
	return func() (types.Value, error) {
		for i := 0; i+1 < len(args); i += 2 {
			if ok, err := args[i].Holds(); err != nil {
				return types.Null, err
			} else if ok {
				return args[i+1].Eval()
			}
		}
		return args[len(args)-1].Eval()
	}
}

func coalesce(args []Expr) evalFunc {
	return func() (v types.Value, err error) {
		for i := 0; i < len(args) && v.IsNull() && err == nil; i++ {
			v, err = args[i].Eval()
		}
		return v, err
	}
}

func let(slot *types.Value, value, body Expr) evalFunc {
	return func() (_ types.Value, err error) {
		if *slot, err = value.Eval(); err != nil {
			return types.Null, err
		}
		return body.Eval()
	}
}

// quantified compiles x op ANY (array) and x op ALL (array).
func (c *Compiler) quantified(e *plan.Expr) builtin.Binary {
	const longList = 8 // from here on, hashing beats comparing with each element
	isAny, elem := e.Op == plan.OpAny, e.Args[1].Type.Elem()
	test := c.predicate(e.Func, e.Args[0].Type, elem)
	var set *valueSet
	var filled *memo
	isIn := isAny && e.Func.Comparison == builtin.Equal || !isAny && e.Func.Comparison == builtin.NotEqual
	if needs := e.Args[1].Needs(); isIn && needs.Columns.Empty() && !needs.Volatile {
		set, filled = c.valueSet(elem), c.memo(plan.Needs{})
	}
	return func(x, list types.Value) (types.Value, error) {
		if list.IsNull() {
			return types.Null, nil
		}
		array := list.Array()
		if set != nil && array.Len() >= longList {
			if filled.stale() {
				set.reset()
				for y := range array.All() {
					if err := cmp.Or(set.add(y), c.Tick()); err != nil {
						return types.Null, err
					}
				}
			}
			found := set.has(x)
			if !isAny && !found.IsNull() {
				found = types.Bool(!found.Bool())
			}
			return found, nil
		}
		result := newVerdict(isAny)
		for i := range array.Len() {
			if err := c.Tick(); err != nil {
				return types.Null, err
			}
			if y := array.At(i); x.IsNull() || y.IsNull() {
				result.add(types.Null)
			} else if v, err := test(x, y); err != nil || result.add(v) {
				return v, err
			}
		}
		return result.value, nil
	}
}

// valueSet answers IN.
type valueSet struct {
	keys    *keySet
	encode  func([]byte, types.Value) []byte
	buf     []byte
	hasNull bool
}

func (c *Compiler) valueSet(t types.Type) *valueSet {
	return &valueSet{keys: c.keySet(), encode: c.keyEncoder(t)}
}

func (s *valueSet) reset() {
	s.keys.reset()
	s.hasNull = false
}

func (s *valueSet) add(v types.Value) error {
	s.hasNull = s.hasNull || v.IsNull()
	s.buf = s.encode(s.buf[:0], v)
	_, _, err := s.keys.add(s.buf)
	return err
}

func (s *valueSet) has(v types.Value) types.Value {
	if s.keys.len() == 0 {
		return types.Bool(false)
	}
	s.buf = s.encode(s.buf[:0], v)
	_, found := s.keys.find(s.buf)
	if v.IsNull() || !found && s.hasNull {
		return types.Null
	}
	return types.Bool(found)
}
