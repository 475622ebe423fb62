// Package planner turns SQL text into plans.
//
// Package parse splits and parses a query. Plan hands a statement to the package for its kind: bind for queries and data
// changes, which optimize then rewrites and gives access paths; define for DDL; command for the rest.
// Parse trees stay within these packages.
package planner

import (
	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/bind"
	"vorodb/planner/command"
	"vorodb/planner/define"
	"vorodb/planner/optimize"
	"vorodb/planner/parse"
	"vorodb/planner/plan"
)

// Env is what a statement is planned in.
type Env struct {
	bind.Env
	Statistics optimize.Statistics
	Settings   optimize.Settings
	// Params allows parameters. Declared gives the first ones' types, with the zero Type for one to be inferred.
	Params   bool
	Declared []types.Type
	Values   []types.Value // of the parameters, if they are known
}

// Plan plans a statement. An error's position is an offset in the query that the statement came from.
func Plan(s *parse.Statement, env Env) (*plan.Statement, error) {
	planned, err := NewBinder(env, s).Plan(s.Node)
	return planned, s.Locate(err)
}

// NewBinder returns a binder that can plan the statements within s too. DDL needs one when it runs.
func NewBinder(env Env, s *parse.Statement) *bind.Binder {
	b := bind.New(env.Env, s)
	b.Route = route
	b.Optimize = func(p *plan.Statement) error {
		return optimize.Query(p, optimize.Env{
			Catalog: b.Catalog, Session: b.Session, Statistics: env.Statistics, Settings: env.Settings, Params: env.Values,
			Cursor: s != nil && s.Node.GetDeclareCursorStmt() != nil,
			Stored: func(text string, table *catalog.Table, cols []plan.Col) (*plan.Expr, error) {
				return b.Stored(text, bind.Row{Table: table, Cols: cols}, nil)
			},
		})
	}
	if env.Params {
		b.AllowParams(env.Declared)
	}
	return b
}

func route(b *bind.Binder, node *ast.Node) (*plan.Statement, error) {
	if isQuery(node) {
		planned, err := b.Statement(node)
		if err != nil {
			return nil, err
		}
		return planned, b.Optimize(planned)
	}
	utility, err := bindUtility(b, node)
	if err != nil {
		return nil, err
	}
	params, err := b.Params()
	return &plan.Statement{Utility: utility, Params: params, Columns: b.Columns}, err
}

func bindUtility(b *bind.Binder, node *ast.Node) (any, error) {
	if utility, err := command.Bind(b, node); utility != nil || err != nil {
		return utility, err
	}
	if definition, err := define.Parse(b, node); definition != nil || err != nil {
		return definition, err
	}
	return nil, sqlerr.Unsupported("%s", parse.Kind(node))
}

// isQuery reports whether a statement is a query or a data change. SELECT INTO is a definition.
func isQuery(node *ast.Node) bool {
	switch n := node.Node.(type) {
	case *ast.Node_InsertStmt, *ast.Node_UpdateStmt, *ast.Node_DeleteStmt:
		return true
	case *ast.Node_SelectStmt:
		return n.SelectStmt.IntoClause == nil
	}
	return false
}
