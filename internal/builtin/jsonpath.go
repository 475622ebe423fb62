package builtin

import (
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/internal/types/jsonb"
	"vorodb/internal/types/jsonpath"
)

var noVariables = jsonb.Build(jsonb.Object, nil)

// pathQuery returns the function that runs a call whose arguments are a document, a path and perhaps its variables.
func pathQuery() func(args []value) ([]jsonb.Value, error) {
	compile := memo(jsonpath.Compile)
	return func(args []value) ([]jsonb.Value, error) {
		path, err := compile(args[1].Text())
		if err != nil {
			return nil, err
		}
		if len(args) > 2 {
			return path.Query(args[0].JSONB(), args[2].JSONB())
		}
		return path.Query(args[0].JSONB(), noVariables)
	}
}

func defineJSONPath(r *Registry) {
	params := takes(types.JSONB, types.JSONPath, types.JSONB, types.Boolean)
	optional := func(a aliases) aliases {
		return a.named("target path vars silent").defaults(types.FromJSONB(noVariables), types.Bool(false))
	}
	define := func(name, operator string, result types.Type, finish func(items []jsonb.Value, silent bool) (value, error)) {
		bind := func(Call) Impl {
			query := pathQuery()
			return Impl{Nary: func(args []value) (value, error) {
				items, err := query(args)
				if err != nil {
					return null, err
				}
				return finish(items, len(args) == 2 || args[3].Bool())
			}}
		}
		optional(r.bound(name, params, result, bind))
		r.bound(operator, params[:2], result, bind)
	}
	define("jsonb_path_exists", "@?", types.Boolean, func(items []jsonb.Value, _ bool) (value, error) { return types.Bool(len(items) > 0), nil })
	define("jsonb_path_match", "@@", types.Boolean, func(items []jsonb.Value, silent bool) (value, error) {
		switch single := len(items) == 1; {
		case single && (items[0].Kind() == jsonb.True || items[0].Kind() == jsonb.False):
			return types.Bool(items[0].Kind() == jsonb.True), nil
		case silent || single && items[0].Kind() == jsonb.Null:
			return null, nil
		}
		return null, sqlerr.New(sqlerr.SingletonSQLJSONItemRequired, "single boolean result is expected")
	})
	define("jsonb_path_query_first", "", types.JSONB, func(items []jsonb.Value, _ bool) (value, error) {
		return types.FromJSONB(append(items, "")[0]), nil
	})
	define("jsonb_path_query_array", "", types.JSONB, func(items []jsonb.Value, _ bool) (value, error) {
		members := make([]jsonb.Member, len(items))
		for i, item := range items {
			members[i].Value = item
		}
		array := jsonb.Build(jsonb.Array, members)
		return doc.makeUnless(array, array.CheckDepth())
	})
	optional(r.bound("jsonb_path_query", params, types.JSONB, func(Call) Impl {
		query := pathQuery()
		return Impl{Set: func(args []value) (Rows, error) {
			items, err := query(args)
			return countedRows(len(items), func(i int, row []value) error {
				row[0] = types.FromJSONB(items[i])
				return nil
			}), err
		}}
	}))[0].ReturnsSet = true
}
