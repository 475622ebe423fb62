package define

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant"
	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/types"
	"vorodb/planner/bind"
	"vorodb/planner/parse"
	"vorodb/planner/plan"
)

// PrintExpression prints a stored expression over table t, which may be nil, as pg_get_expr does.
// into is the column whose default or generation expression it is, or nil.
func PrintExpression(env bind.Env, text string, t *catalog.Table, into *catalog.Column, pretty bool) (_ string, err error) {
	defer rescue(&err)
	b := bind.New(env, nil)
	var row bind.Row
	if t != nil && (into == nil || into.Generated != "") {
		row = b.NewRow(t)
	}
	// The cast that fits a value to its column is not shown, but a bare literal has no type except the column's.
	var typed *catalog.Column
	if into != nil && strings.HasSuffix(text, "'") && parseExpression(text).GetAConst() != nil {
		typed = &catalog.Column{Name: into.Name, Type: into.Type.Base()}
	}
	name := func(col plan.Col) string { return types.QuoteIdent(b.Columns.Get(col).Name) }
	printer, e := plan.Printer{Env: env.Session, Column: name, Pretty: pretty}, must(b.Stored(text, row, typed))
	if into != nil && into.Type != e.Type && into.Type != e.Type.Base() {
		return printer.Operand(e), nil
	}
	return printer.Expr(e), nil
}

// PrintView prints a view's query. A relation or a column that was renamed since gets its old name as an alias.
func PrintView(scope catalog.Scope, view *catalog.Table) (text string, err error) {
	defer rescue(&err)
	tree := parseStored(view.Query)
	parse.Walk(tree, func(n *ast.Node) {
		written := n.GetRangeVar()
		i := slices.IndexFunc(view.Pins, func(p catalog.Pin) bool {
			return p.Schema == written.GetSchemaname() && p.Name == written.GetRelname()
		})
		if i >= 0 {
			respell(scope, written, view.Pins[i])
		}
	})
	text = relationLiterals.ReplaceAllStringFunc(statementText(tree), func(literal string) string {
		if o := scope.Local(relationsIn(literal)[0].OID); o != nil {
			return types.QuoteLiteral(scope.Shortest(o)) + "::regclass"
		}
		return literal
	})
	return " " + text + ";", nil
}

func respell(scope catalog.Scope, written *ast.RangeVar, pin catalog.Pin) {
	t := scope.Table(pin.Relation)
	if t == nil {
		return
	}
	written.Relname = t.Name
	if written.Schemaname != "" || !scope.Visible(t) {
		written.Schemaname = scope.NameOf(t.Parent)
	}
	var names []*ast.Node
	renamed := 0
	for i, c := range t.Live() {
		if i < len(pin.Columns) {
			if names = append(names, oliphant.MakeStrNode(pin.Columns[i])); c.Name != pin.Columns[i] {
				renamed = len(names)
			}
		}
	}
	if written.Alias == nil && (renamed > 0 || t.Name != pin.Name) {
		written.Alias = &ast.Alias{Aliasname: pin.Name}
	}
	if given := len(written.Alias.GetColnames()); given < renamed {
		written.Alias.Colnames = append(written.Alias.Colnames, names[given:renamed]...)
	}
}
