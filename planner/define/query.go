package define

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/planner/bind"
	"vorodb/planner/parse"
	"vorodb/planner/plan"
)

func selectInto(b *bind.Binder, n *ast.SelectStmt) *Statement {
	if n.IntoClause == nil {
		return nil
	}
	query := proto.CloneOf(n)
	query.IntoClause = nil
	return tableFromQuery(b, &ast.CreateTableAsStmt{Query: selectNode(query), Into: n.IntoClause})
}

func tableFromQuery(b *bind.Binder, n *ast.CreateTableAsStmt) *Statement {
	unsupported(n.Objtype == ast.ObjectType_OBJECT_MATVIEW, "CREATE MATERIALIZED VIEW")
	unsupported(n.Query.GetSelectStmt() == nil, "CREATE TABLE AS EXECUTE")
	must(b.Statement(n.Query)) // gives the parameters their types
	return statement("CREATE TABLE AS", (*resolver).createTableAs, n)
}

func (r *resolver) createTableAs(n *ast.CreateTableAsStmt) {
	checkPlacement(n.Into.TableSpaceName, n.Into.AccessMethod)
	// The query is bound first, as the new table may hide one that it reads.
	query := must(r.Statement(n.Query))
	t := r.newTable(n.Into.Rel, n.IfNotExists, n.Into.Options, n.Into.OnCommit)
	if t == nil {
		return
	}
	appendResults(t, query.Results, n.Into.ColNames, "too many column names were specified")
	r.put(t)
	if n.Into.SkipData {
		return
	}
	insert := &plan.Insert{Target: must(r.Target(t)), Input: query.Query.Root}
	for _, col := range query.Query.Columns {
		insert.Row = append(insert.Row, r.Columns.Ref(col))
	}
	for _, use := range query.Tables {
		r.lock(use.Table.OID, AccessShare)
	}
	query.Verb, query.Query, query.Results = plan.InsertVerb, plan.Query{Root: insert}, nil
	query.Tables = append(query.Tables, plan.TableUse{Table: t, Mode: plan.Writes})
	refuse(r.Optimize(query))
	r.do(Fill{query})
}

func appendResults(t *catalog.Table, results []plan.Result, aliases []*ast.Node, tooMany string) {
	if len(aliases) > len(results) {
		fail(sqlerr.SyntaxError, "%s", tooMany)
	}
	names := parse.Names(aliases)
	for i, result := range results {
		if i < len(names) {
			result.Name = names[i]
		}
		appendColumn(t, catalog.Column{Name: result.Name, Type: result.Type})
	}
}

func (r *resolver) createView(n *ast.ViewStmt) {
	unsupported(n.WithCheckOption > ast.ViewCheckOption_NO_CHECK_OPTION, "WITH CHECK OPTION")
	checkTuning("view", storageOptions(n.Options))
	if n.View.Relpersistence == "u" {
		fail(sqlerr.SyntaxError, "views cannot be unlogged because they do not have storage")
	}
	r.RecordUses()
	query := must(r.Statement(n.Query))
	if len(must(r.Params())) > 0 {
		fail(sqlerr.UndefinedParameter, "a view cannot have parameters")
	}
	view := &catalog.Table{Kind: catalog.View, Query: r.queryText(n.Query, query), Pins: r.Pins()}
	appendResults(view, query.Results, n.Aliases, "CREATE VIEW specifies more column names than columns")

	written := proto.CloneOf(n.View)
	if written.Relpersistence != "t" && slices.ContainsFunc(query.Tables, func(use plan.TableUse) bool { return use.Table.IsTemporary() }) {
		r.notice(`view "%s" will be a temporary view`, written.Relname)
		written.Relpersistence = "t"
	}
	schema, persistence := r.home(written)
	if old := r.Named(catalog.Relations, schema.OID, written.Relname); old != nil && n.Replace {
		requireKind(old, "view")
		r.requireOwner(old)
		r.replaceView(old.(*catalog.Table), view, query)
	} else {
		r.nameIsFree(schema.OID, written.Relname, false)
		view.Header = r.header(schema.OID, written.Relname)
		view.Grants = r.defaultGrants(schema.OID, false)
	}
	view.Persistence, view.Uses = persistence, append(r.Uses(), relationsIn(view.Query)...)
	r.put(view)
}

// queryText returns the text to store for a view's query.
func (r *resolver) queryText(node *ast.Node, query *plan.Statement) string {
	var bound []*plan.Expr
	plan.Walk(&query.Query.Root, func(n *plan.Node) {
		switch (*n).(type) {
		case *plan.Insert, *plan.Update, *plan.Delete:
			fail(sqlerr.FeatureNotSupported, "views must not contain data-modifying statements in WITH")
		}
		for _, e := range plan.PartsOf(*n).Exprs {
			bound = append(bound, *e)
		}
	})
	node = proto.CloneOf(node)
	r.freeze(node, bound)
	return statementText(node)
}

// replaceView gives view the identity of old, whose columns it must keep, since other views read them.
func (r *resolver) replaceView(old, view *catalog.Table, query *plan.Statement) {
	r.lock(old.OID, AccessExclusive)
	if slices.ContainsFunc(query.Tables, func(use plan.TableUse) bool { return use.Table.OID == old.OID }) {
		fail(sqlerr.InvalidObjectDefinition, `view "%s" would read itself`, old.Name)
	}
	if len(view.Columns) < len(old.Columns) {
		fail(sqlerr.InvalidTableDefinition, "cannot drop columns from view")
	}
	for i, was := range old.Columns {
		switch now := view.Columns[i]; {
		case now.Name != was.Name:
			fail(sqlerr.InvalidTableDefinition, `cannot change name of view column "%s" to "%s"`, was.Name, now.Name)
		case now.Type != was.Type:
			fail(sqlerr.InvalidTableDefinition, `cannot change data type of view column "%s" from %s to %s`, was.Name, was.Type, now.Type)
		}
		view.Columns[i] = was
	}
	view.Header = old.Header
}
