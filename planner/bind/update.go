package bind

import (
	"cmp"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/planner/plan"
)

// writable finds the table that a statement changes.
func (b *Binder) writable(name *ast.RangeVar, privilege catalog.Privilege, doing string) *catalog.Table {
	table := b.table(name)
	switch {
	case catalog.IsSystem(table):
		panic(sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied: "%s" is a system catalog`, table.Name))
	case table.Kind == catalog.Virtual:
		panic(sqlerr.New(sqlerr.WrongObjectType, `cannot change sequence "%s"`, table.Name))
	case table.Kind == catalog.View:
		panic(unsupported(name.Location, "%s a view", doing))
	}
	b.require(b.User, table, privilege, plan.Writes)
	return table
}

// changedRows binds the rows that an UPDATE or a DELETE applies to. The table's relation is the first.
func (b *Binder) changedRows(table *catalog.Table, alias *ast.Alias, from []*ast.Node, where *ast.Node) fromItem {
	item := b.scan(table, alias)
	rel := item.rels[0]
	b.scope.rels, rel.unchecked, rel.forbidden = item.rels, true, true
	item = b.from(item, from)
	rel.forbidden = false
	b.where(&item, where)
	return item
}

func (b *Binder) update(stmt *ast.UpdateStmt) query {
	s := b.enter(inFrom)
	b.with(stmt.WithClause)
	table, alias := b.writable(stmt.Relation, catalog.Update, "updating"), stmt.Relation.Alias
	rows := b.changedRows(table, alias, stmt.FromClause, stmt.WhereClause)
	node := &plan.Update{Target: b.storage(table, rows.rels[0].name)}
	var subqueries projection
	node.Set = b.assignments(stmt.TargetList, rows.rels[0], &subqueries)
	node.Input = subqueries.over(rows.node)
	node.Source = b.source(rows.rels[0].scan, node.Input, rows.lockable)
	s.rels = rows.rels[1:]
	q := b.returning(node, stmt.ReturningClause, table, alias, node.Source.Columns, node.New)
	q.root = s.owning(q.root)
	b.leave()
	return q
}

func (b *Binder) delete(stmt *ast.DeleteStmt) query {
	s := b.enter(inFrom)
	b.with(stmt.WithClause)
	table, alias := b.writable(stmt.Relation, catalog.Delete, "deleting from"), stmt.Relation.Alias
	rows := b.changedRows(table, alias, stmt.UsingClause, stmt.WhereClause)
	node := &plan.Delete{Alias: rows.rels[0].name, Input: rows.node, Source: b.source(rows.rels[0].scan, rows.node, rows.lockable)}
	s.rels = rows.rels[1:]
	q := b.returning(node, stmt.ReturningClause, table, alias, node.Source.Columns, nil)
	q.root = s.owning(q.root)
	b.leave()
	return q
}

// assignments binds a SET list, by column position. A subquery that fills several columns is
// added to subqueries, or refused if that is nil.
func (b *Binder) assignments(list []*ast.Node, rel *relation, subqueries *projection) []*plan.Expr {
	b.scope.clause = inUpdate
	set := make([]*plan.Expr, len(rel.table.Columns))
	assigned := make([]bool, len(set))
	var several []*plan.Expr
	checkLength(len(list), "target lists")
	for _, node := range list {
		target := node.GetResTarget()
		position := columnPosition(rel.table, target.Name, target.Location)
		c := &rel.table.Columns[position]
		var value *plan.Expr // nil for DEFAULT
		if multi := target.Val.GetMultiAssignRef(); multi != nil {
			if multi.Colno == 1 {
				several = b.assignedRow(multi, subqueries)
			}
			value = several[multi.Colno-1]
		} else {
			value = b.assignedValue(target.Val)
		}
		switch {
		case assigned[position] && target.Indirection == nil:
			panic(sqlerr.New(sqlerr.SyntaxError, `multiple assignments to same column "%s"`, c.Name))
		case value == nil && target.Indirection != nil:
			panic(errorAt(target.Location, sqlerr.FeatureNotSupported, "cannot set an array element to DEFAULT"))
		case value == nil && c.Generated != "":
		case value == nil:
			set[position] = b.defaultOf(c)
		case c.Generated != "" || c.Identity == catalog.IdentityAlways:
			panic(generatedAlways(c, `column "%s" can only be updated to DEFAULT`))
		case target.Indirection != nil:
			old := cmp.Or(set[position], b.read(rel.find(c.Name, target.Location), b.scope, target.Location))
			set[position] = b.assignElement(old, value, target)
		default:
			set[position] = b.assign(value, c, "expression", target.Val)
		}
		assigned[position] = true
	}
	return set
}

func (b *Binder) assignedValue(node *ast.Node) *plan.Expr {
	if node.GetSetToDefault() != nil {
		return nil
	}
	return b.expr(node)
}

// assignedRow binds the right side of SET (a, b) = ....
func (b *Binder) assignedRow(multi *ast.MultiAssignRef, subqueries *projection) (values []*plan.Expr) {
	row, link := multi.Source.GetRowExpr(), multi.Source.GetSubLink()
	switch {
	case row != nil && slices.ContainsFunc(row.Args, isStar):
		values = b.expandedExprs(row.Args)
	case row != nil:
		values = mapped(row.Args, b.assignedValue)
	case link.GetSubLinkType() != ast.SubLinkType_EXPR_SUBLINK:
		panic(errorAt(at(multi.Source), sqlerr.FeatureNotSupported, "source for a multiple-column UPDATE item must be a sub-SELECT or ROW() expression"))
	case subqueries == nil:
		panic(unsupported(link.Location, "a sub-SELECT for several columns in ON CONFLICT"))
	default:
		record := b.Columns.Ref(b.compute(subqueries, "row", b.rowSubquery(link, int(multi.Ncolumns))))
		fields := b.fieldsOf(record)
		for i := range fields {
			values = append(values, field(record, fields, i))
		}
	}
	if len(values) != int(multi.Ncolumns) {
		panic(errorAt(at(multi.Source), sqlerr.SyntaxError, "number of columns does not match number of values"))
	}
	return values
}

// returning binds a RETURNING clause over a change, given the row before it and the row after it, of which
// one may be nil. The scope holds the other relations of the statement.
func (b *Binder) returning(change plan.Node, clause *ast.ReturningClause, table *catalog.Table, alias *ast.Alias, before, after []plan.Col) query {
	if clause == nil {
		return query{root: change}
	}
	s, current := b.scope, after
	if after == nil {
		current = before
	}
	s.rels = slices.Insert(slices.Clone(s.rels), 0, b.tableRelation(table, alias, current))
	s.rels[0].unchecked = true
	names := [2]string{"old", "new"}
	for _, node := range clause.Options {
		option := node.GetReturningOption()
		names[option.Option-ast.ReturningOptionKind_RETURNING_OPTION_OLD] = option.Value
	}
	for i, cols := range [2][]plan.Col{before, after} {
		if slices.ContainsFunc(s.rels, func(rel *relation) bool { return rel.name == names[i] }) {
			continue
		}
		rel := b.tableRelation(table, &ast.Alias{Aliasname: names[i]}, current)
		if cols == nil {
			rel.refusal = "RETURNING the old row of an INSERT or the new row of a DELETE"
		} else {
			rel = b.tableRelation(table, &ast.Alias{Aliasname: names[i]}, cols)
		}
		rel.qualifiedOnly, rel.unchecked, s.rels = true, true, append(s.rels, rel)
	}
	targets := b.targets(clause.Exprs, inReturning)
	for i := range targets {
		targets[i].expr = b.typed(targets[i].expr)
	}
	return b.project(change, targets)
}
