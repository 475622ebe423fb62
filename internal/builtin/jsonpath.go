package builtin

import (
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/internal/types/jsonb"
	"vorodb/internal/types/jsonpath"
)

var noVariables, _ = jsonb.Parse(nil, "{}")

// pathQuery returns the function that runs a call whose arguments are a document, a path and perhaps its variables.
func pathQuery(env Env) func(args []value) ([]jsonb.Value, error) {
	compile := memo(jsonpath.Compile)
	return func(args []value) ([]jsonb.Value, error) {
		path, err := compile(args[1].Text())
		if err != nil {
			return nil, err
		}
		if len(args) > 2 {
			return path.Query(env, args[0].JSONB(), args[2].JSONB())
		}
		return path.Query(env, args[0].JSONB(), noVariables)
	}
}

func defineJSONPath(r *Registry) {
	params := takes(types.JSONB, types.JSONPath, types.JSONB, types.Boolean)
	optional := func(a aliases) aliases {
		return a.named("target path vars silent").defaults(types.FromJSONB(noVariables), types.Bool(false))
	}
	define := func(name, operator string, result types.Type, finish func(env Env, items []jsonb.Value, silent bool) (value, error)) {
		bind := func(c Call) Impl {
			query := pathQuery(c.Env)
			return Impl{Nary: func(args []value) (value, error) {
				items, err := query(args)
				if err != nil {
					return null, err
				}
				return finish(c.Env, items, len(args) == 2 || args[3].Bool())
			}}
		}
		optional(r.bound(name, params, result, bind))
		r.bound(operator, params[:2], result, bind)
	}
	define("jsonb_path_exists", "@?", types.Boolean, func(_ Env, items []jsonb.Value, _ bool) (value, error) { return types.Bool(len(items) > 0), nil })
	define("jsonb_path_match", "@@", types.Boolean, func(_ Env, items []jsonb.Value, silent bool) (value, error) {
		switch single := len(items) == 1; {
		case single && (items[0].Kind() == jsonb.True || items[0].Kind() == jsonb.False):
			return types.Bool(items[0].Kind() == jsonb.True), nil
		case silent || single && items[0].Kind() == jsonb.Null:
			return null, nil
		}
		return null, sqlerr.New(sqlerr.SingletonSQLJSONItemRequired, "single boolean result is expected")
	})
	define("jsonb_path_query_first", "", types.JSONB, func(_ Env, items []jsonb.Value, _ bool) (value, error) {
		if len(items) == 0 {
			return null, nil
		}
		return types.FromJSONB(items[0]), nil
	})
	define("jsonb_path_query_array", "", types.JSONB, func(env Env, items []jsonb.Value, _ bool) (value, error) {
		b := jsonb.Builder{Env: env}
		b.Nest("", jsonb.Array, func() {
			for _, item := range items {
				b.Add("", item)
			}
		})
		return doc.makeUnless(b.Value())
	})
	optional(r.boundSet("jsonb_path_query", params, types.JSONB, func(c Call) Set {
		query := pathQuery(c.Env)
		return func(args []value) (Rows, error) {
			items, err := query(args)
			return countedRows(len(items), func(i int) value { return types.FromJSONB(items[i]) }), err
		}
	}))
}
