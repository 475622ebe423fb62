package bind

import (
	"cmp"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/parse"
	"vorodb/planner/plan"
)

// fromItem is a bound part of a FROM clause.
type fromItem struct {
	node plan.Node
	rels []*relation
	lockable
}

// Name returns a relation's name as written. It refuses one in another database.
func (b *Binder) Name(relation *ast.RangeVar) (catalog.Name, error) {
	name := catalog.Name{Schema: relation.Schemaname, Name: relation.Relname}
	if db := relation.Catalogname; db != "" && db != b.NameOf(b.DB) {
		return name, errorAt(relation.Location, sqlerr.FeatureNotSupported, `cross-database references are not implemented: "%s.%s"`, db, name)
	}
	return name, nil
}

// Table finds the table or view that a statement names.
func (b *Binder) Table(relation *ast.RangeVar) (_ *catalog.Table, err error) {
	defer catch(&err)
	return b.table(relation), nil
}

func (b *Binder) table(relation *ast.RangeVar) *catalog.Table {
	name, err := b.Name(relation)
	check(err, -1)
	table, err := b.FindTable(name)
	check(err, relation.Location)
	b.used.pin(name, table)
	return table
}

// oneRow is the input of a query without FROM.
func oneRow() plan.Node { return &plan.Values{Rows: [][]*plan.Expr{nil}} }

// from joins the items of a FROM clause to what is there already, and leaves their names in scope.
func (b *Binder) from(all fromItem, items []*ast.Node) fromItem {
	s := b.scope
	s.clause = inFrom
	if len(items) > parse.MaxDepth {
		panic(parse.TooDeep())
	}
	for _, node := range items {
		item := b.fromItem(node)
		if all.node != nil {
			item = crossJoin(all, item, &plan.Join{Left: all.node, Right: item.node})
		}
		all, s.rels = item, item.rels
	}
	if all.node == nil {
		all.node = oneRow()
	}
	return all
}

// crossJoin puts two items together under a join node.
func crossJoin(left, right fromItem, join *plan.Join) fromItem {
	for _, r := range right.rels {
		for _, l := range left.rels {
			distinctTables := l.table != nil && r.table != nil && !l.aliased && !r.aliased && l.table.OID != r.table.OID
			if l.name == r.name && l.name != "" && !distinctTables {
				panic(sqlerr.New(sqlerr.DuplicateAlias, `table name "%s" specified more than once`, l.name))
			}
		}
	}
	return fromItem{join, append(left.rels, right.rels...),
		lockable{append(left.sources, right.sources...), append(left.conds, right.conds...)}}
}

// fromItem binds one item. The scope holds the relations that LATERAL lets it see.
func (b *Binder) fromItem(node *ast.Node) fromItem {
	switch n := node.Node.(type) {
	case *ast.Node_RangeVar:
		return b.namedItem(n.RangeVar)
	case *ast.Node_JoinExpr:
		return b.join(n.JoinExpr)
	case *ast.Node_RangeFunction:
		return b.functionItem(n.RangeFunction)
	case *ast.Node_RangeSubselect:
		s, visible := b.scope, b.scope.rels
		if !n.RangeSubselect.Lateral {
			s.rels = nil
		}
		q := b.query(n.RangeSubselect.Subquery.GetSelectStmt())
		s.rels = visible
		return q.item(b.newRelation("", n.RangeSubselect.Alias, q.columns))
	case *ast.Node_RangeTableSample:
		panic(unsupported(n.RangeTableSample.Location, "TABLESAMPLE"))
	}
	panic(unsupported(at(node), "%s", parse.Kind(node)))
}

// item makes a query an item of FROM, whose rows are locked by the name of rel.
func (q query) item(rel *relation) fromItem {
	for i := range q.sources {
		q.sources[i].name = rel.name
	}
	return fromItem{q.root, []*relation{rel}, q.lockable}
}

func (b *Binder) namedItem(name *ast.RangeVar) fromItem {
	if c, owner := b.findCTE(name); c != nil {
		return b.scanCTE(c, owner, name)
	}
	table := b.table(name)
	b.require(b.User, b.current(table), catalog.Select, plan.Reads)
	if table.Kind == catalog.View {
		q := b.view(b.current(table))
		for i := range q.sources {
			q.sources[i].through = append(q.sources[i].through, access{b.current(table), b.User})
		}
		return q.item(b.tableRelation(table, name.Alias, q.plan().Columns))
	}
	return b.scan(table, name.Alias)
}

// current returns a table as it is now. Within a view, table may be a copy that bears older names.
// A sequence that is read as a table has no other form.
func (b *Binder) current(table *catalog.Table) *catalog.Table {
	return cmp.Or(b.Catalog.Table(table.OID), table)
}

func (b *Binder) scan(table *catalog.Table, alias *ast.Alias) fromItem {
	scan := &plan.Scan{Table: b.current(table), Alias: aliasOr(alias, table.Name)}
	scan.Columns = b.newCols(table, scan.Alias)
	rel := b.tableRelation(table, alias, scan.Columns)
	rel.scan = scan
	return fromItem{scan, []*relation{rel}, lockable{sources: []source{{scan: scan, name: rel.name, through: []access{{scan.Table, b.User}}}}}}
}

func aliasOr(alias *ast.Alias, name string) string {
	if alias != nil {
		return alias.Aliasname
	}
	return name
}

// newCols makes a Col for each column of a table that is not dropped.
func (b *Binder) newCols(table *catalog.Table, alias string) []plan.Col {
	cols := make([]plan.Col, len(table.Columns))
	for i, c := range table.Live() {
		cols[i] = b.Columns.New(alias, c.Name, c.Type)
	}
	return cols
}

func (b *Binder) view(view *catalog.Table) (q query) {
	if slices.Contains(b.views, view) {
		panic(sqlerr.New(sqlerr.InvalidObjectDefinition, `infinite recursion detected in rules for relation "%s"`, view.Name))
	}
	outer := b.Scope
	b.Scope, b.views = b.Inside(view), append(b.views, view)
	b.inText(view.Query, func(stmt *ast.SelectStmt) {
		q = b.query(stmt)
		q.columns = q.columns[:len(view.Columns)]
		q = b.conform(q, mapped(view.Columns, func(c catalog.Column) types.Type { return c.Type.Base() }), "view")
	})
	b.Scope, b.views = outer, b.views[:len(b.views)-1]
	return q
}

// inText binds a SELECT that the catalog keeps as text, out of sight of the statement that needs it.
func (b *Binder) inText(text string, bind func(*ast.SelectStmt)) {
	source, scope, used := b.Source, b.scope, b.used
	err := func() (err error) {
		defer catch(&err)
		if b.Source, err = parse.One(text); err == nil {
			b.scope, b.used = nil, nil
			bind(b.Source.Node.GetSelectStmt())
		}
		return err
	}()
	b.Source, b.scope, b.used = source, scope, used
	if err != nil {
		e := sqlerr.From(err)
		e.Position = 0 // it is not in the client's text
		panic(e)
	}
}
