package define

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/oliphant"
	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"vorodb/internal/catalog"
	"vorodb/internal/types"
	"vorodb/planner/bind"
	"vorodb/planner/parse"
	"vorodb/planner/plan"
)

// The catalog keeps expressions and queries as SQL text that means the same in every session and after any rename:
// an expression names its columns without a table, and freeze replaces the literals whose meaning could drift.

// scratch returns a binder for expressions that are checked but not run, and a row of table t, which may be nil.
// The statement's own binder limits its columns, and a wide table with many expressions would use them up.
func (r *resolver) scratch(t *catalog.Table) (b *bind.Binder, row bind.Row) {
	if b = bind.New(r.Env, r.Source); t != nil {
		row = b.NewRow(t)
	}
	return b, row
}

// expression binds an expression over a table, or over none. It returns the text to store and the columns read.
func (r *resolver) expression(node *ast.Node, clause bind.Clause, t *catalog.Table, into *catalog.Column) (string, *plan.Expr, []int) {
	b, row := r.scratch(t)
	e := must(b.Expr(node, clause, row, into))
	node = proto.CloneOf(node)
	r.freeze(node, []*plan.Expr{e})
	eachColumnRef(node, func(ref *ast.ColumnRef) { ref.Fields = ref.Fields[len(ref.Fields)-1:] })
	var reads []int // in order of appearance, as pg_constraint.conkey has them
	e.Contains(func(e *plan.Expr) bool {
		if i := slices.Index(row.Cols, e.Col); e.Op == plan.OpColumn && i >= 0 && !slices.Contains(reads, i) {
			reads = append(reads, i)
		}
		return false
	})
	return expressionText(node), e, reads
}

// freeze replaces each literal that was read as a relation by its oid, and each that was read as a time by that time.
func (r *resolver) freeze(tree *ast.Node, bound []*plan.Expr) {
	var drifting []*plan.Expr
	plain := map[string]bool{}
	for _, e := range bound {
		e.Contains(func(e *plan.Expr) bool {
			switch {
			case e.Op != plan.OpConst || e.Value.IsNull():
			case e.Type.Is(types.RegClass) || e.Type.Category() == types.CategoryDateTime:
				drifting = append(drifting, e)
			case e.Type.Category() == types.CategoryString:
				plain[e.Value.Text()] = true
			}
			return false
		})
	}
	parse.Walk(tree, func(n *ast.Node) {
		literal := n.GetAConst().GetSval()
		if literal == nil || plain[literal.Sval] {
			return
		}
		for _, e := range drifting {
			if v, err := e.Type.Parse(r.Session, literal.Sval); err != nil || !v.Identical(e.Value) {
				continue
			}
			if e.Type.Is(types.RegClass) {
				n.Node = parseExpression(relationLiteral(catalog.OID(e.Value.Int()))).Node
			} else {
				literal.Sval = e.Type.Format(nil, e.Value)
			}
			return
		}
	})
}

func relationLiteral(oid catalog.OID) string { return "'" + strconv.Itoa(int(oid)) + "'::regclass" }

var relationLiterals = regexp.MustCompile(`'(\d+)'::regclass`)

// relationsIn lists the relations whose oids freeze wrote into a text.
func relationsIn(text string) (uses []catalog.Use) {
	for _, match := range relationLiterals.FindAllStringSubmatch(text, -1) {
		oid, _ := strconv.ParseUint(match[1], 10, 32)
		uses = append(uses, catalog.Use{OID: catalog.OID(oid), Column: catalog.Whole})
	}
	return uses
}

// renameIn returns a stored expression, which may be "", with a column renamed.
func renameIn(text, from, to string) string {
	if text == "" {
		return ""
	}
	node := parseExpression(text)
	eachColumnRef(node, func(ref *ast.ColumnRef) {
		if name := ref.Fields[0].GetString_(); name.GetSval() == from {
			name.Sval = to
		}
	})
	return expressionText(node)
}

func eachColumnRef(tree *ast.Node, visit func(*ast.ColumnRef)) {
	parse.Walk(tree, func(n *ast.Node) {
		if ref := n.GetColumnRef(); ref != nil {
			visit(ref)
		}
	})
}

// parseStored parses stored text into a tree of its own, with every literal in place.
func parseStored(text string) *ast.Node {
	s := must(parse.One(text))
	return s.Detach(s.Node)
}

func parseExpression(text string) *ast.Node {
	return parseStored("SELECT " + text).GetSelectStmt().TargetList[0].GetResTarget().Val
}

func statementText(node *ast.Node) string {
	return must(oliphant.Deparse(&ast.ParseResult{Stmts: []*ast.RawStmt{{Stmt: node}}}))
}

func expressionText(node *ast.Node) string {
	query := &ast.SelectStmt{Op: ast.SetOperation_SETOP_NONE, TargetList: []*ast.Node{oliphant.MakeResTargetNodeWithVal(node, -1)}}
	return strings.TrimPrefix(statementText(selectNode(query)), "SELECT ")
}

func selectNode(query *ast.SelectStmt) *ast.Node {
	return &ast.Node{Node: &ast.Node_SelectStmt{SelectStmt: query}}
}
