package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/builtin"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// window is a partitioning and an order, with the calls that share them.
type window struct {
	partition []*plan.Expr
	order     []sortExpr
	calls     []plan.WindowCall
}

func (w *window) eachExpr(visit func(**plan.Expr)) {
	for i := range w.partition {
		visit(&w.partition[i])
	}
	for i := range w.order {
		visit(&w.order[i].expr)
	}
	for i := range w.calls {
		call := &w.calls[i]
		visit(&call.Filter)
		for j := range call.Args {
			visit(&call.Args[j])
		}
	}
}

// windowFunctions gives the signatures of the functions that need OVER. Past the required arguments they are optional.
var windowFunctions = map[string]struct {
	args     []types.Type
	required int
	result   types.Type
}{
	"row_number":   {nil, 0, types.Int8},
	"rank":         {nil, 0, types.Int8},
	"dense_rank":   {nil, 0, types.Int8},
	"percent_rank": {nil, 0, types.Float8},
	"cume_dist":    {nil, 0, types.Float8},
	"ntile":        {[]types.Type{types.Int4}, 1, types.Int4},
	"lag":          {[]types.Type{types.AnyElement, types.Int4, types.AnyElement}, 1, types.AnyElement},
	"lead":         {[]types.Type{types.AnyElement, types.Int4, types.AnyElement}, 1, types.AnyElement},
	"first_value":  {[]types.Type{types.AnyElement}, 1, types.AnyElement},
	"last_value":   {[]types.Type{types.AnyElement}, 1, types.AnyElement},
	"nth_value":    {[]types.Type{types.AnyElement, types.Int4}, 2, types.AnyElement},
}

// windowArguments converts the arguments of one of windowFunctions, and returns the type of its result.
func (b *Binder) windowArguments(name string, args []*plan.Expr, location int32) types.Type {
	signature := windowFunctions[name]
	undefined := undefinedFunction(name, plan.TypesOf(args), location)
	if len(args) < signature.required || len(args) > len(signature.args) {
		panic(undefined)
	}
	result := signature.result
	if result.Is(types.AnyElement) {
		var err error
		if result, err = builtin.CommonType(name, plan.TypesOf(slices.Concat(args[:1], args[min(2, len(args)):]))); err != nil {
			panic(undefined)
		}
	}
	for i, want := range signature.args[:len(args)] {
		if want.Is(types.AnyElement) {
			want = result
		}
		if args[i] = b.convert(args[i], want, builtin.Implicit); args[i] == nil {
			panic(undefined)
		}
	}
	return result.Base()
}

func windowsNotAllowed(location int32, clause Clause) failure {
	return errorAt(location, sqlerr.WindowingError, "window functions are not allowed in %s", clause)
}

// windowValue registers a call with OVER, whose arguments were bound since the clock stood at start.
func (b *Binder) windowValue(f *ast.FuncCall, call plan.WindowCall, result types.Type, start int, before calls) *plan.Expr {
	s := b.scope
	call.Filter = b.condition(f.AggFilter, inFilter, "FILTER")
	switch {
	case f.AggDistinct:
		panic(errorAt(f.Location, sqlerr.FeatureNotSupported, "DISTINCT is not implemented for window functions"))
	case f.AggOrder != nil:
		panic(errorAt(f.Location, sqlerr.FeatureNotSupported, "aggregate ORDER BY is not implemented for window functions"))
	case call.Func == nil && call.Filter != nil:
		panic(errorAt(f.Location, sqlerr.FeatureNotSupported, "FILTER is not implemented for non-aggregate window functions"))
	case s.latest.set != before.set:
		panic(errorAt(s.latest.set-1, sqlerr.FeatureNotSupported, "window function calls cannot contain set-returning function calls"))
	case s.latest.window != before.window:
		panic(errorAt(s.latest.window-1, sqlerr.WindowingError, "window function calls cannot be nested"))
	case !s.clause.allowsWindows():
		panic(windowsNotAllowed(f.Location, s.clause))
	}
	def := f.Over
	if def.Name != "" {
		def = namedWindow(s.namedWindows, def.Name, def.Location)
	} else {
		def = inherit(def, s.namedWindows)
	}
	w := b.window(def)
	call.Frame = b.frame(def)
	s.latest.window = f.Location + 1
	for _, c := range w.calls {
		if c.Name == call.Name && c.Frame == call.Frame && sameCall(c.AggregateCall, call.AggregateCall) {
			s.forget(start)
			return b.Columns.Ref(c.Col)
		}
	}
	call.Col = b.Columns.New("", call.Name, result)
	w.calls = append(w.calls, call)
	checkLength(len(w.calls), "lists of window functions")
	return b.Columns.Ref(call.Col)
}

// windowDefinitions reads a WINDOW clause. It binds each definition, so that even an unused one is checked.
func (b *Binder) windowDefinitions(clause []*ast.Node) (defs []*ast.WindowDef) {
	checkLength(len(clause), "lists of windows")
	for _, node := range clause {
		def := node.GetWindowDef()
		if slices.ContainsFunc(defs, func(d *ast.WindowDef) bool { return d.Name == def.Name }) {
			panic(errorAt(def.Location, sqlerr.WindowingError, `window "%s" is already defined`, def.Name))
		}
		def = inherit(def, defs)
		b.window(def)
		defs = append(defs, def)
	}
	return defs
}

func namedWindow(defs []*ast.WindowDef, name string, location int32) *ast.WindowDef {
	i := slices.IndexFunc(defs, func(d *ast.WindowDef) bool { return d.Name == name })
	if i < 0 {
		panic(errorAt(location, sqlerr.UndefinedObject, `window "%s" does not exist`, name))
	}
	return defs[i]
}

// inherit completes a definition from the one that it refers to.
func inherit(def *ast.WindowDef, defs []*ast.WindowDef) *ast.WindowDef {
	if def.Refname == "" {
		return def
	}
	base := namedWindow(defs, def.Refname, def.Location)
	switch {
	case def.PartitionClause != nil:
		panic(errorAt(def.Location, sqlerr.WindowingError, `cannot override PARTITION BY clause of window "%s"`, base.Name))
	case def.OrderClause != nil && base.OrderClause != nil:
		panic(errorAt(def.Location, sqlerr.WindowingError, `cannot override ORDER BY clause of window "%s"`, base.Name))
	case base.FrameOptions&frameGiven != 0:
		panic(errorAt(def.Location, sqlerr.WindowingError, `cannot copy window "%s" because it has a frame clause`, base.Name))
	}
	return &ast.WindowDef{
		Name: def.Name, PartitionClause: base.PartitionClause, OrderClause: slices.Concat(base.OrderClause, def.OrderClause),
		FrameOptions: def.FrameOptions, StartOffset: def.StartOffset, EndOffset: def.EndOffset, Location: def.Location,
	}
}

// window binds a partitioning and an order, or finds the same ones among the query's windows.
func (b *Binder) window(def *ast.WindowDef) *window {
	s, start, clause := b.scope, b.clock, b.scope.clause
	s.clause = inWindow
	w := &window{order: b.sortExprs(def.OrderClause)}
	w.partition = mapped(def.PartitionClause, func(node *ast.Node) *plan.Expr { return b.comparable(b.expr(node), "equality", node) })
	s.clause = clause
	for _, other := range s.windows {
		if slices.EqualFunc(w.partition, other.partition, (*plan.Expr).Equal) &&
			slices.EqualFunc(w.order, other.order, func(x, y sortExpr) bool { return x.direction == y.direction && x.expr.Equal(y.expr) }) {
			s.forget(start)
			return other
		}
	}
	s.windows = append(s.windows, w)
	checkLength(len(s.windows), "lists of windows")
	return w
}

// The bits of WindowDef.FrameOptions. The bit for a frame's end is the one after that for its start.
const (
	frameGiven     = 0x00001
	frameRows      = 0x00004
	frameGroups    = 0x00008
	frameCurrent   = 0x00200
	framePreceding = 0x00800
	frameFollowing = 0x02000
	frameExclude   = 0x38000
)

func (b *Binder) frame(def *ast.WindowDef) plan.Frame {
	options := def.FrameOptions
	switch {
	case options&frameGroups != 0:
		panic(unsupported(def.Location, "a GROUPS frame"))
	case options&frameExclude != 0:
		panic(unsupported(def.Location, "EXCLUDE in a window frame"))
	case options&frameRows == 0 && (def.StartOffset != nil || def.EndOffset != nil):
		panic(unsupported(def.Location, "a RANGE frame with an offset"))
	}
	bound := func(options int32, offset *ast.Node) plan.Bound {
		kind := plan.Unbounded
		switch {
		case options&frameCurrent != 0:
			kind = plan.CurrentRow
		case options&framePreceding != 0:
			kind = plan.Preceding
		case options&frameFollowing != 0:
			kind = plan.Following
		}
		return plan.Bound{Kind: kind, Offset: b.rowCount(offset, inFrame, "ROWS")}
	}
	return plan.Frame{Rows: options&frameRows != 0, Start: bound(options, def.StartOffset), End: bound(options>>1, def.EndOffset)}
}

// stackWindows puts a Window node on input for each of the query's windows.
func (b *Binder) stackWindows(input plan.Node) plan.Node {
	for _, w := range b.scope.windows {
		if w.calls == nil {
			continue
		}
		var keys projection
		node := &plan.Window{Calls: w.calls}
		node.PartitionBy = mapped(w.partition, func(e *plan.Expr) plan.Col { return b.columnOf(&keys, e) })
		node.OrderBy = mapped(w.order, func(by sortExpr) plan.SortKey { return by.key(b.columnOf(&keys, by.expr)) })
		w.eachExpr(func(e **plan.Expr) { input = b.scope.joinSets(input, []*plan.Expr{*e}) })
		node.Input, input = keys.over(input), node
	}
	return input
}
