package bind

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/builtin"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// maxSetCalls bounds the calls of one query, each of which is compared with the others.
const maxSetCalls = 256

// setCall is a call of a set-returning function outside FROM. It is joined in just below what reads it.
type setCall struct {
	plan.SetCall
	level  int // one more than that of the calls in its arguments
	placed bool
}

// setValue registers a call of a set-returning function, and returns its value in the current row.
func (b *Binder) setValue(call *plan.Expr, location int32, start int) *plan.Expr {
	s := b.scope
	if s.clause == inFunction {
		panic(errorAt(location, sqlerr.FeatureNotSupported, "set-returning functions must appear at top level of FROM"))
	}
	if !s.clause.allowsSets() {
		panic(setsNotAllowed(location, string(s.clause)))
	}
	s.latest.set = location + 1
	fields := setFields(call, call.Func.Name)
	i := slices.IndexFunc(s.sets, func(c setCall) bool { return c.Call.Equal(call) })
	if i >= 0 {
		s.forget(start)
	} else {
		set := setCall{SetCall: plan.SetCall{Call: call}}
		set.Columns = mapped(fields, func(f types.Field) plan.Col { return b.Columns.New("", f.Name, f.Type) })
		s.eachSet(call, func(inner *setCall) { set.level = max(set.level, inner.level+1) })
		i, s.sets = len(s.sets), append(s.sets, set)
		if len(s.sets) > maxSetCalls {
			panic(errorAt(location, sqlerr.StatementTooComplex, "a query may call at most %d set-returning functions", maxSetCalls))
		}
	}
	values := mapped(s.sets[i].Columns, b.Columns.Ref)
	if len(values) == 1 {
		return values[0]
	}
	row := operation(plan.OpRow, types.Record, values...)
	row.Names = mapped(fields, func(f types.Field) string { return f.Name })
	return row
}

func setsNotAllowed(location int32, place string) failure {
	return errorAt(location, sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", place)
}

// refuseSets fails if a set-returning function was called since before was noted.
func (b *Binder) refuseSets(before calls, place string) {
	if set := b.scope.latest.set; set != before.set {
		panic(setsNotAllowed(set-1, place))
	}
}

// setFields describes the columns of a function's result. One without a name of its own gets the given one.
func setFields(call *plan.Expr, name string) []types.Field {
	if call.Func.Columns == nil {
		return []types.Field{{Name: name, Type: call.Type}}
	}
	return mapped(call.Func.Columns, func(f types.Field) types.Field {
		if f.Type.Is(types.AnyElement) {
			f.Type = call.Args[0].Type.Elem()
		}
		return f
	})
}

// eachSet visits the calls whose results e reads, and those that they read.
func (s *scope) eachSet(e *plan.Expr, visit func(*setCall)) {
	if len(s.sets) == 0 {
		return
	}
	read := e.Needs().Columns
	for i := range slices.Backward(s.sets) {
		if set := &s.sets[i]; slices.ContainsFunc(set.Columns, read.Has) {
			visit(set)
			read = read.Union(set.Call.Needs().Columns)
		}
	}
}

// joinSets joins to input the calls that the expressions read. Calls of one level advance in step.
func (s *scope) joinSets(input plan.Node, exprs []*plan.Expr) plan.Node {
	var levels [][]plan.SetCall
	for _, e := range exprs {
		s.eachSet(e, func(set *setCall) {
			for len(levels) <= set.level {
				levels = append(levels, nil)
			}
			if !set.placed {
				levels[set.level], set.placed = append(levels[set.level], set.SetCall), true
			}
		})
	}
	for _, calls := range levels {
		if calls != nil {
			input = &plan.Join{Left: input, Right: &plan.FunctionScan{Calls: calls}}
		}
	}
	return input
}

// functionItem binds functions in FROM, which always see the items to their left.
func (b *Binder) functionItem(f *ast.RangeFunction) fromItem {
	b.scope.clause = inFunction
	if f.Coldeflist != nil {
		return b.jsonRecords(f)
	}
	var calls []*plan.Expr
	var names []string
	for _, entry := range f.Functions {
		node, definitions := entry.GetList().Items[0], entry.GetList().Items[1].GetList()
		if definitions != nil {
			panic(unsupported(at(node), "a column definition list in ROWS FROM"))
		}
		for _, call := range b.tableFunction(node) {
			calls, names = append(calls, call), append(names, ColumnName(node))
		}
	}
	b.scope.clause = inFrom

	scan := &plan.FunctionScan{Alias: aliasOr(f.Alias, names[0])}
	var columns []column
	for i, call := range calls {
		if len(calls) == 1 {
			names[i] = scan.Alias
		}
		set := plan.SetCall{Call: b.asSet(call)}
		for _, field := range setFields(set.Call, names[i]) {
			set.Columns = append(set.Columns, b.Columns.New(scan.Alias, field.Name, field.Type))
			columns = append(columns, column{name: field.Name, col: set.Columns[len(set.Columns)-1]})
		}
		scan.Calls = append(scan.Calls, set)
	}
	if f.Ordinality {
		scan.Ordinality = b.Columns.New(scan.Alias, "ordinality", types.Int8)
		columns = append(columns, column{name: "ordinality", col: scan.Ordinality})
	}
	rel := b.newRelation(scan.Alias, f.Alias, columns)
	rel.scalar = len(columns) == 1
	return fromItem{node: scan, rels: []*relation{rel}}
}

// jsonRecords binds jsonb_to_record and its kin, which are the functions that take a column definition list.
// Each column is a field of an object, cast from its text.
func (b *Binder) jsonRecords(f *ast.RangeFunction) fromItem {
	node := f.Functions[0].GetList().Items[0]
	call, name := node.GetFuncCall(), ColumnName(node)
	prefix, suffix, _ := strings.Cut(name, "_to_")
	if prefix != "json" && prefix != "jsonb" || suffix != "record" && suffix != "recordset" ||
		len(call.GetArgs()) != 1 || len(f.Functions) > 1 || f.Ordinality {
		panic(unsupported(at(node), "a column definition list, except after json[b]_to_record[set],"))
	}
	json, _ := types.ByName(prefix)
	objects := b.argument(b.expr(call.Args[0]), json, name, call.Args[0])
	if suffix == "recordset" {
		objects = b.call(prefix+"_array_elements", call.Location, objects)
	}
	object := b.Columns.New(name, "value", json)
	scan := &plan.FunctionScan{Alias: aliasOr(f.Alias, name), Calls: []plan.SetCall{{Call: b.asSet(objects), Columns: []plan.Col{object}}}}
	var fields projection
	checkLength(len(f.Coldeflist), "column definition lists")
	columns := mapped(f.Coldeflist, func(node *ast.Node) column {
		def := node.GetColumnDef()
		t := b.typeName(def.TypeName)
		if t.IsArray() || def.CollClause != nil {
			panic(unsupported(def.Location, "an array or a collation in a column definition list"))
		}
		get := func(op string) *plan.Expr {
			return b.operator(op, def.Location, b.Columns.Ref(object), plan.Const(types.Text, types.String(def.Colname)))
		}
		value := get("->>")
		if t.Is(types.JSON) || t.Is(types.JSONB) { // JSON's null is NULL here too
			value = operation(plan.OpCase, json, operation(plan.OpIsNull, types.Boolean, value), null(json), get("->"))
		}
		return column{name: def.Colname, col: b.compute(&fields, def.Colname, b.cast(value, t, def.Location))}
	})
	b.scope.clause = inFrom
	return fromItem{node: fields.over(scan), rels: []*relation{b.newRelation(name, f.Alias, columns)}}
}

// tableFunction binds one function in FROM. An unnest of several arrays is one call for each.
func (b *Binder) tableFunction(node *ast.Node) []*plan.Expr {
	f := node.GetFuncCall()
	switch {
	case f == nil:
		return []*plan.Expr{b.typed(b.expr(node))}
	case ColumnName(node) == "unnest" && len(f.Args) > 1 && aggregateSyntax(f) == "" && f.Over == nil:
		return mapped(f.Args, func(arg *ast.Node) *plan.Expr { return b.call("unnest", f.Location, b.expr(arg)) })
	}
	return []*plan.Expr{b.funcCall(f, true)}
}

// asSet turns a scalar expression into a call of a function that yields it as its one row.
func (b *Binder) asSet(e *plan.Expr) *plan.Expr {
	if e.Op == plan.OpCall && e.Func.ReturnsSet {
		return e
	}
	fields := b.fieldsOf(e)
	return &plan.Expr{Op: plan.OpCall, Type: e.Type, Args: []*plan.Expr{e}, Func: &builtin.Function{
		Signature:  builtin.Signature{Name: "row_of", Args: []types.Type{e.Type}, Result: e.Type, CallsOnNull: true},
		ReturnsSet: true, Columns: fields,
		Bind: func(builtin.Call) builtin.Impl { return builtin.Impl{Set: singleRow(fields != nil)} },
	}}
}

func singleRow(isRecord bool) builtin.Set {
	return func(args []types.Value) (builtin.Rows, error) {
		values, done := []types.Value{args[0]}, false
		if isRecord && !args[0].IsNull() {
			_, values = args[0].Record()
		}
		return func(row []types.Value) (bool, error) {
			clear(row)
			copy(row, values)
			more := !done
			done = true
			return more, nil
		}, nil
	}
}
