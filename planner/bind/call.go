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

// maxArguments bounds a call, as in PostgreSQL.
const maxArguments = 100

// absentFunctions are those of PostgreSQL and its extensions that applications call, and that have no counterpart here.
var absentFunctions = strings.Fields(`
	to_tsvector to_tsquery plainto_tsquery phraseto_tsquery websearch_to_tsquery ts_rank ts_rank_cd ts_headline setweight
	txid_current pg_current_xact_id pg_blocking_pids pg_notify pg_column_size json_strip_nulls hashtextextended
	uuid_generate_v1 uuid_generate_v1mc crypt gen_salt pgp_sym_encrypt pgp_sym_decrypt`)

// funcCall binds a call of any kind of function. In FROM, a call of a set-returning function is returned as it is.
func (b *Binder) funcCall(f *ast.FuncCall, inFrom bool) *plan.Expr {
	name := b.objectName(f.Funcname, f.Location).Name
	if f.AggWithinGroup {
		panic(unsupported(f.Location, "WITHIN GROUP"))
	}
	start, before := b.clock, b.scope.latest
	args, argNames := b.callArguments(f)
	if _, ok := windowFunctions[name]; ok {
		result := b.windowArguments(name, args, f.Location)
		if f.Over == nil {
			panic(errorAt(f.Location, sqlerr.WrongObjectType, "window function %s requires an OVER clause", name))
		}
		return b.windowValue(f, plan.WindowCall{AggregateCall: plan.AggregateCall{Args: args}, Name: name}, result, start, before)
	}
	match, err := b.Functions.Function(name, plan.TypesOf(args), argNames...)
	if t, ok := types.ByName(name); err != nil && ok && len(args) == 1 && aggregateSyntax(f) == "" && f.Over == nil {
		if e := b.convert(args[0], t, builtin.Explicit); e != nil {
			return e // a cast, written as a call
		}
	}
	if err != nil && slices.Contains(absentFunctions, name) {
		panic(unsupported(f.Location, "function %s", name))
	}
	check(err, f.Location)
	e := b.apply(match, args, f.Location)
	switch {
	case match.Aggregate != nil && len(args) == 0 && !f.AggStar:
		panic(errorAt(f.Location, sqlerr.WrongObjectType, "%s(*) must be used to call a parameterless aggregate function", name))
	case match.Aggregate != nil && f.Over != nil:
		return b.windowValue(f, plan.WindowCall{AggregateCall: plan.AggregateCall{Func: match.Aggregate, Args: e.Args}, Name: name}, e.Type, start, before)
	case match.Aggregate != nil:
		return b.aggregateValue(f, match, e.Args, start, before)
	case aggregateSyntax(f) != "":
		panic(errorAt(f.Location, sqlerr.WrongObjectType, "%s specified, but %s is not an aggregate function", aggregateSyntax(f), name))
	case f.Over != nil:
		panic(errorAt(f.Location, sqlerr.WrongObjectType, "OVER specified, but %s is not a window function nor an aggregate function", name))
	case match.Function.ReturnsSet && !inFrom:
		return b.setValue(e, f.Location, start)
	}
	return e
}

// aggregateSyntax names a part of a call that only an aggregate may have, or returns "".
func aggregateSyntax(f *ast.FuncCall) string {
	switch {
	case f.AggStar:
		return lastName(f.Funcname) + "(*)"
	case f.AggDistinct:
		return "DISTINCT"
	case f.AggOrder != nil:
		return "ORDER BY"
	case f.AggFilter != nil:
		return "FILTER"
	}
	return ""
}

// callArguments binds a call's arguments, and returns the names of the last ones if they have any.
func (b *Binder) callArguments(f *ast.FuncCall) (args []*plan.Expr, names []string) {
	if len(f.Args) > maxArguments {
		panic(errorAt(f.Location, sqlerr.TooManyArguments, "cannot pass more than %d arguments to a function", maxArguments))
	}
	args = mapped(f.Args, func(node *ast.Node) *plan.Expr {
		if named := node.GetNamedArgExpr(); named != nil {
			names, node = append(names, named.Name), named.Arg
		} else if names != nil {
			panic(errorAt(at(node), sqlerr.SyntaxError, "positional argument cannot follow named argument"))
		}
		return b.expr(node)
	})
	if f.FuncVariadic {
		last := len(args) - 1
		if args[last].Op != plan.OpArray {
			panic(unsupported(at(f.Args[last]), "VARIADIC with anything but an ARRAY constructor"))
		}
		args = append(args[:last], args[last].Args...)
	}
	return args, names
}

// call applies a function by its name.
func (b *Binder) call(name string, location int32, args ...*plan.Expr) *plan.Expr {
	match, err := b.Functions.Function(name, plan.TypesOf(args))
	check(err, location)
	return b.apply(match, args, location)
}

// apply converts arguments, in place, for the overload that was chosen.
func (b *Binder) apply(match builtin.Match, args []*plan.Expr, location int32) *plan.Expr {
	for i, arg := range args {
		if args[i] = b.convert(arg, match.Args[i].Base(), builtin.Implicit); args[i] == nil {
			args[i] = b.cast(arg, match.Args[i], location)
		}
	}
	return &plan.Expr{Op: plan.OpCall, Type: match.Result, Func: match.Function, Args: args}
}

func undefinedFunction(name string, args []types.Type, location int32) failure {
	list := strings.Join(mapped(args, func(t types.Type) string { return t.Base().String() }), ", ")
	return errorAt(location, sqlerr.UndefinedFunction, "function %s(%s) does not exist", name, list).
		WithHint("No function matches the given name and argument types. You might need to add explicit type casts.")
}

// jsonObject binds JSON_OBJECT(key VALUE value, ...).
func (b *Binder) jsonObject(n *ast.JsonObjectConstructor) *plan.Expr {
	if n.AbsentOnNull || n.Unique {
		panic(unsupported(n.Location, "JSON_OBJECT with ABSENT ON NULL or UNIQUE KEYS"))
	}
	var args []*plan.Expr
	for _, node := range n.Exprs {
		pair := node.GetJsonKeyValue()
		args = append(args, b.expr(pair.Key), b.jsonValue(pair.Value))
	}
	return b.jsonBuild("object", args, n.Output, n.Location)
}

// jsonArray binds JSON_ARRAY(value, ... NULL ON NULL).
func (b *Binder) jsonArray(n *ast.JsonArrayConstructor) *plan.Expr {
	if n.AbsentOnNull && n.Exprs != nil {
		panic(unsupported(n.Location, "JSON_ARRAY without NULL ON NULL"))
	}
	args := mapped(n.Exprs, func(node *ast.Node) *plan.Expr { return b.jsonValue(node.GetJsonValueExpr()) })
	return b.jsonBuild("array", args, n.Output, n.Location)
}

func (b *Binder) jsonValue(n *ast.JsonValueExpr) *plan.Expr {
	e := b.expr(n.RawExpr)
	if n.Format.GetFormatType() > ast.JsonFormatType_JS_FORMAT_DEFAULT {
		return b.cast(e, types.JSON, n.Format.Location)
	}
	return e
}

// jsonBuild calls the builder of a kind of container. The result is jsonb if an argument is, unless RETURNING names a type.
func (b *Binder) jsonBuild(kind string, args []*plan.Expr, output *ast.JsonOutput, location int32) *plan.Expr {
	built := types.JSON
	if slices.ContainsFunc(plan.TypesOf(args), types.JSONB.Is) {
		built = types.JSONB
	}
	e := b.call(built.Name()+"_build_"+kind, location, args...)
	if output == nil {
		return e
	}
	return b.cast(e, b.typeName(output.TypeName), location)
}

// valueFunctions gives the function behind each keyword that SQL calls without parentheses.
var valueFunctions = map[ast.SQLValueFunctionOp]struct{ keyword, function string }{
	ast.SQLValueFunctionOp_SVFOP_CURRENT_DATE:        {"current_date", "current_date"},
	ast.SQLValueFunctionOp_SVFOP_CURRENT_TIMESTAMP:   {"current_timestamp", "current_timestamp"},
	ast.SQLValueFunctionOp_SVFOP_CURRENT_TIMESTAMP_N: {"current_timestamp", "current_timestamp"},
	ast.SQLValueFunctionOp_SVFOP_LOCALTIME:           {"localtime", "localtime"},
	ast.SQLValueFunctionOp_SVFOP_LOCALTIME_N:         {"localtime", "localtime"},
	ast.SQLValueFunctionOp_SVFOP_LOCALTIMESTAMP:      {"localtimestamp", "localtimestamp"},
	ast.SQLValueFunctionOp_SVFOP_LOCALTIMESTAMP_N:    {"localtimestamp", "localtimestamp"},
	ast.SQLValueFunctionOp_SVFOP_CURRENT_ROLE:        {"current_role", "current_user"},
	ast.SQLValueFunctionOp_SVFOP_CURRENT_USER:        {"current_user", "current_user"},
	ast.SQLValueFunctionOp_SVFOP_USER:                {"user", "current_user"},
	ast.SQLValueFunctionOp_SVFOP_SESSION_USER:        {"session_user", "session_user"},
	ast.SQLValueFunctionOp_SVFOP_CURRENT_CATALOG:     {"current_catalog", "current_database"},
	ast.SQLValueFunctionOp_SVFOP_CURRENT_SCHEMA:      {"current_schema", "current_schema"},
}

func (b *Binder) valueFunction(f *ast.SQLValueFunction) *plan.Expr {
	entry, ok := valueFunctions[f.Op]
	if !ok {
		panic(unsupported(f.Location, "CURRENT_TIME"))
	}
	e := b.call(entry.function, f.Location)
	if f.Typmod < 0 {
		return e
	}
	rounded, err := e.Type.WithModifiers([]int32{f.Typmod})
	check(err, f.Location)
	return b.cast(e, rounded, f.Location)
}
