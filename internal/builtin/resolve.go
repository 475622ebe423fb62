package builtin

import (
	"fmt"
	"slices"
	"strings"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

// Match is the overload chosen for a call.
type Match struct {
	Overload
	Args   []types.Type // one for each argument given, to coerce it to; an argument that Is that type needs nothing
	Result types.Type
}

// candidate is an overload as one call would use it.
type candidate struct {
	Overload
	params    []types.Type // the declared type of each argument given
	positions []int        // each argument's place among those declared; nil if all are given, in order
}

// Function resolves a call of a function or an aggregate. Quoted literals, NULLs and parameters that have no type yet
// are passed as types.Unknown. names, if any, name the last arguments. The error is 42883 or 42725.
func (r *Registry) Function(name string, args []types.Type, names ...string) (Match, error) {
	found := choose(r.candidates(name, len(args), names), args)
	if len(found) == 1 {
		return r.match(found[0], args)
	}
	list := typeNames(args)
	for i, name := range names {
		at := len(args) - len(names) + i
		list[at] = name + " => " + list[at]
	}
	return Match{}, errResolution("function", len(found), "function %s %s", name+"("+strings.Join(list, ", ")+")")
}

// Operator resolves a prefix operator, given one type, or an infix operator, given two. LIKE is ~~, as in the parser.
func (r *Registry) Operator(name string, args ...types.Type) (Match, error) {
	if len(args) == 2 {
		// An unknown is first taken to be of the other side's type.
		left, right := args[0], args[1]
		if left.Is(types.Unknown) {
			left = right
		} else if right.Is(types.Unknown) {
			right = left
		}
		for _, o := range r.byName[name] {
			if f := o.Function; len(f.Args) == 2 && f.Args[0].Is(left) && f.Args[1].Is(right) {
				return Match{o, slices.Clone(f.Args), f.Result}, nil
			}
		}
	}
	found := choose(r.candidates(name, len(args), nil), args)
	if len(found) == 1 {
		return r.match(found[0], args)
	}
	call := strings.Join(slices.Insert(typeNames(args), len(args)-1, name), " ")
	return Match{}, errResolution("operator", len(found), "operator %[2]s: %[1]s", call)
}

func typeNames(list []types.Type) []string {
	names := make([]string, len(list))
	for i, t := range list {
		names[i] = t.Base().String()
	}
	return names
}

// errResolution formats the call and then the problem.
func errResolution(what string, found int, format, call string) error {
	code, problem, hint := sqlerr.UndefinedFunction, "does not exist", "No %s matches the given name and argument types."
	if found > 1 {
		code, problem, hint = sqlerr.AmbiguousFunction, "is not unique", "Could not choose a best candidate %s."
	}
	return sqlerr.New(code, format, call, problem).WithHint(hint+" You might need to add explicit type casts.", what)
}

// candidates lists the overloads that n arguments, the last of which have these names, can call.
func (r *Registry) candidates(name string, n int, names []string) []candidate {
	found := make([]candidate, 0, len(r.byName[name]))
	for _, o := range r.byName[name] {
		s := o.Signature()
		switch extra := n - len(s.Args); {
		case len(names) == 0 && extra == 0:
			found = append(found, candidate{o, s.Args, nil})
		case len(names) == 0 && extra > 0 && s.Variadic:
			found = append(found, candidate{o, slices.Concat(s.Args, slices.Repeat(s.Args[len(s.Args)-1:], extra)), nil})
		case o.Function != nil && extra <= 0 && -extra <= len(o.Function.Defaults):
			if c, ok := arrange(o.Function, n, names); ok {
				found = append(found, c)
			}
		}
	}
	return found
}

// arrange finds the places of a call's arguments, where some are named or left to their defaults.
func arrange(f *Function, n int, names []string) (candidate, bool) {
	c := candidate{Overload: Overload{Function: f}, positions: []int{}}
	required := len(f.Args) - len(f.Defaults)
	missing := required
	for i := range n {
		at := i
		if named := i - (n - len(names)); named >= 0 {
			at = slices.Index(f.ArgNames, names[named])
		}
		if at < 0 || slices.Contains(c.positions, at) {
			return c, false
		}
		if at < required {
			missing--
		}
		c.params, c.positions = append(c.params, f.Args[at]), append(c.positions, at)
	}
	return c, missing == 0
}

// choose narrows candidates by the steps in the "Type Conversion" chapter of PostgreSQL's manual.
func choose(candidates []candidate, args []types.Type) []candidate {
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return !accepts(c.params, args) })
	candidates = keepBest(candidates, args, func(param, arg types.Type) bool { return param.Is(arg) })
	candidates = keepBest(candidates, args, func(param, arg types.Type) bool {
		return param.Is(arg) || param.Info().Preferred && param.Category() == arg.Category()
	})
	if len(candidates) <= 1 {
		return candidates
	}
	if narrowed := guessUnknowns(candidates, args); len(narrowed) > 0 {
		candidates = narrowed
	}
	known := slices.CompactFunc(slices.DeleteFunc(slices.Clone(args), types.Unknown.Is), types.Type.Is)
	if len(candidates) > 1 && len(known) == 1 {
		assumed := slices.Repeat(known, len(args))
		if fit := slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return !accepts(c.params, assumed) }); len(fit) == 1 {
			return fit
		}
	}
	return candidates
}

// keepBest keeps the candidates with the most arguments that score.
func keepBest(candidates []candidate, args []types.Type, scores func(param, arg types.Type) bool) []candidate {
	kept, best := candidates[:0], 0
	for _, c := range candidates {
		score := 0
		for i, arg := range args {
			if scores(c.params[i], arg) {
				score++
			}
		}
		if score > best {
			kept, best = kept[:0], score
		}
		if score == best {
			kept = append(kept, c)
		}
	}
	return kept
}

// guessUnknowns gives each unknown argument the string category if any candidate takes that, or else the category
// that all take. It keeps the candidates that take those categories, and their preferred types where any does.
func guessUnknowns(candidates []candidate, args []types.Type) []candidate {
	kept := slices.Clone(candidates)
	for i, arg := range args {
		if !arg.Is(types.Unknown) {
			continue
		}
		category := types.CategoryString
		inCategory := func(c candidate) bool { return c.params[i].Category() == category }
		if !slices.ContainsFunc(candidates, inCategory) {
			category = candidates[0].params[i].Category()
			if slices.ContainsFunc(candidates, func(c candidate) bool { return !inCategory(c) }) {
				return nil
			}
		}
		preferred := slices.ContainsFunc(candidates, func(c candidate) bool { return inCategory(c) && c.params[i].Info().Preferred })
		kept = slices.DeleteFunc(kept, func(c candidate) bool { return !inCategory(c) || preferred && !c.params[i].Info().Preferred })
	}
	return kept
}

// accepts reports whether args convert implicitly to params.
func accepts(params, args []types.Type) bool {
	polymorphic := false
	for i, param := range params {
		if isPolymorphic(param) {
			polymorphic = true
		} else if !param.Is(types.Any) && !coercible(args[i], param) {
			return false
		}
	}
	if !polymorphic {
		return true
	}
	_, ok := elementType(params, args)
	return ok
}

func isPolymorphic(t types.Type) bool {
	return isPolymorphicArray(t) || t.Is(types.AnyElement) || t.Is(types.AnyNonArray) || t.Is(types.AnyCompatible)
}

func isPolymorphicArray(t types.Type) bool {
	return t.Is(types.AnyArray) || t.Is(types.AnyCompatibleArray)
}

// elementType finds the type that a signature's polymorphic arguments stand for, or their elements. It may be unknown.
// No signature mixes the "compatible" kinds with the others.
func elementType(params, args []types.Type) (types.Type, bool) {
	var elems []types.Type
	compatible := false
	for i, param := range params {
		compatible = compatible || param.Is(types.AnyCompatible) || param.Is(types.AnyCompatibleArray)
		switch arg := args[i].Base(); {
		case !isPolymorphic(param) || arg.Is(types.Unknown):
		case isPolymorphicArray(param) && arg.IsArray():
			elems = append(elems, arg.Elem())
		case isPolymorphicArray(param) || param.Is(types.AnyNonArray) && arg.IsArray():
			return types.Type{}, false
		default:
			elems = append(elems, arg)
		}
	}
	if compatible {
		common, _, ok := commonType(elems)
		return common, ok && !slices.ContainsFunc(elems, func(t types.Type) bool { return !coercible(t, common) })
	}
	if len(elems) == 0 {
		return types.Unknown, true
	}
	return elems[0], len(slices.Compact(elems)) == 1
}

// match works out the actual types of a call.
func (r *Registry) match(c candidate, args []types.Type) (m Match, err error) {
	s := c.Signature()
	elem, _ := elementType(c.params, args)
	actual := func(declared, given types.Type) types.Type {
		switch {
		case declared.Is(types.Any) && given.Is(types.Unknown) && s.Variadic:
			return types.Text
		case declared.Is(types.Any) || declared.Is(types.AnyArray) && given.IsArray():
			return given.Base()
		case !isPolymorphic(declared):
			return declared
		case elem.Is(types.Unknown):
			err = sqlerr.New(sqlerr.DatatypeMismatch, "could not determine polymorphic type because input has type unknown")
		case isPolymorphicArray(declared) && elem.Array().OID == 0:
			err = sqlerr.New(sqlerr.UndefinedObject, "could not find array type for data type %s", elem)
		case isPolymorphicArray(declared):
			return elem.Array()
		}
		return elem
	}
	m = Match{c.Overload, make([]types.Type, len(args)), actual(s.Result, types.Type{})}
	for i, param := range c.params {
		m.Args[i] = actual(param, args[i])
	}
	if c.positions != nil {
		m.Function = r.adapter(c)
	}
	return m, err
}

type adapterKey struct {
	function  *Function
	positions string
}

// adapter returns a function that takes a call's arguments as they are given, and passes them on in order with the defaults.
func (r *Registry) adapter(c candidate) *Function {
	f, adapter := c.Function, *c.Function
	adapter.Args, adapter.ArgNames, adapter.Defaults = c.params, nil, nil
	adapter.Bind = func(call Call) Impl {
		call.Args = scatter(slices.Clone(f.Args), call.Args, c.positions)
		all := append(make([]value, len(f.Args)-len(f.Defaults)), f.Defaults...)
		impl := f.Bind(call)
		if impl.Set != nil {
			return Impl{Set: func(args []value) (Rows, error) { return impl.Set(scatter(all, args, c.positions)) }}
		}
		return Impl{Nary: func(args []value) (value, error) { return impl.Call(scatter(all, args, c.positions)...) }}
	}
	shared, _ := r.adapters.LoadOrStore(adapterKey{f, fmt.Sprint(c.positions)}, &adapter)
	return shared.(*Function)
}

func scatter[T any](dst, src []T, positions []int) []T {
	for i, at := range positions {
		dst[at] = src[i]
	}
	return dst
}

// CommonType picks the type that the branches of a construct, such as "UNION" or "CASE", are coerced to.
// It is text if all are unknown, and has a modifier only if all have the same. The error is 42804 or 42846.
func CommonType(construct string, branches []types.Type) (types.Type, error) {
	common, misfit, ok := commonType(branches)
	if !ok {
		return common, sqlerr.New(sqlerr.DatatypeMismatch, "%s types %s and %s cannot be matched", construct, common, misfit)
	}
	for _, t := range branches {
		if !coercible(t, common) {
			return common, sqlerr.New(sqlerr.CannotCoerce, "%s could not convert type %s to %s", construct, t.Base(), common)
		}
	}
	if len(branches) > 0 && branches[0].Is(common) && !slices.ContainsFunc(branches, func(t types.Type) bool { return t != branches[0] }) {
		return branches[0], nil
	}
	return common, nil
}

// commonType fails at the first type that is of another category than those before it.
func commonType(list []types.Type) (common, misfit types.Type, ok bool) {
	common = types.Unknown
	for _, t := range list {
		switch t = t.Base(); {
		case t.Is(types.Unknown) || t.Is(common):
		case common.Is(types.Unknown):
			common = t
		case t.Category() != common.Category():
			return common, t, false
		case !common.Info().Preferred && coercible(common, t) && !coercible(t, common):
			common = t
		}
	}
	if common.Is(types.Unknown) {
		common = types.Text
	}
	return common, misfit, true
}
