package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/planner/plan"
)

// insertion is an INSERT while its rows are being bound.
type insertion struct {
	*Binder
	stmt      *ast.InsertStmt
	table     *catalog.Table
	positions []int        // of the columns that are given values
	defaults  []*plan.Expr // by position, as they are first needed
}

func (b *Binder) insert(stmt *ast.InsertStmt) query {
	s := b.enter(inFrom)
	b.with(stmt.WithClause)
	table := b.writable(stmt.Relation, catalog.Insert, "inserting into")
	in := insertion{b, stmt, table, b.insertedColumns(table, stmt.Cols), make([]*plan.Expr, len(table.Columns))}
	node := &plan.Insert{Target: b.storage(table, aliasOr(stmt.Relation.Alias, table.Name))}
	var values []*plan.Expr
	node.Input, values = in.input()
	node.Row = in.complete(values)
	if stmt.OnConflictClause != nil {
		node.OnConflict = b.onConflict(stmt, node.Target)
	}
	q := b.returning(node, stmt.ReturningClause, table, stmt.Relation.Alias, nil, node.New)
	q.root = s.owning(q.root)
	b.leave()
	return q
}

// insertedColumns returns the positions of the listed columns, or of all.
func (b *Binder) insertedColumns(table *catalog.Table, list []*ast.Node) (positions []int) {
	for _, node := range list {
		target := node.GetResTarget()
		if target.Indirection != nil {
			panic(unsupported(target.Location, "inserting into a part of a column"))
		}
		positions = addColumn(positions, table, target.Name, target.Location)
	}
	if list == nil {
		for i := range table.Live() {
			positions = append(positions, i)
		}
	}
	return positions
}

func addColumn(positions []int, table *catalog.Table, name string, location int32) []int {
	position := columnPosition(table, name, location)
	if slices.Contains(positions, position) {
		panic(errorAt(location, sqlerr.DuplicateColumn, `column "%s" specified more than once`, name))
	}
	return append(positions, position)
}

func columnPosition(table *catalog.Table, name string, location int32) int {
	position := table.Column(name)
	if position < 0 {
		panic(errorAt(location, sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, table.Name))
	}
	return position
}

// input binds the rows to insert, and returns the values of their first columns.
func (in *insertion) input() (plan.Node, []*plan.Expr) {
	source := in.stmt.SelectStmt.GetSelectStmt()
	if source == nil {
		return oneRow(), nil
	}
	if source.ValuesLists == nil || source.WithClause != nil || hasTail(source) {
		q := in.openQuery(source)
		return q.root, in.assignRow(mapped(q.columns, in.valueOf), mapped(source.TargetList, func(n *ast.Node) *ast.Node { return n.GetResTarget().Val }))
	}
	rows := in.valuesRows(source.ValuesLists, in.valuesRow)
	if len(rows) == 1 {
		return in.scope.joinSets(oneRow(), rows[0]), rows[0]
	}
	in.refuseSets(calls{}, "VALUES")
	node := &plan.Values{Rows: rows}
	for _, position := range in.positions[:len(rows[0])] {
		c := &in.table.Columns[position]
		node.Columns = append(node.Columns, in.Columns.New("*VALUES*", c.Name, c.Type))
	}
	return node, mapped(node.Columns, in.Columns.Ref)
}

func (in *insertion) valuesRow(items []*ast.Node) []*plan.Expr {
	values := make([]*plan.Expr, 0, len(items))
	for i, item := range items {
		switch {
		case item.GetSetToDefault() != nil:
			values = append(values, nil)
		case isStar(item):
			values = append(values, in.expandedExprs(items[i:i+1])...)
		default:
			values = append(values, in.expr(item))
		}
		checkLength(len(values), "VALUES lists")
	}
	return in.assignRow(values, items)
}

// assignRow converts a row's values, in place, for their columns. A nil value is DEFAULT. nodes serve messages.
func (in *insertion) assignRow(values []*plan.Expr, nodes []*ast.Node) []*plan.Expr {
	nodeOf := func(i int) *ast.Node {
		if len(nodes) != len(values) {
			return nil
		}
		return nodes[i]
	}
	if len(values) > len(in.positions) {
		panic(errorAt(at(nodeOf(len(in.positions))), sqlerr.SyntaxError, "INSERT has more expressions than target columns"))
	}
	if len(values) < len(in.stmt.Cols) {
		panic(errorAt(at(in.stmt.Cols[len(values)]), sqlerr.SyntaxError, "INSERT has more target columns than expressions"))
	}
	for i, value := range values {
		c := &in.table.Columns[in.positions[i]]
		if value != nil {
			values[i] = in.assign(value, c, "expression", nodeOf(i))
		}
		switch {
		case value == nil, c.Identity != 0 && in.stmt.Override == ast.OverridingKind_OVERRIDING_USER_VALUE:
			values[i] = in.defaultAt(in.positions[i])
		case c.Generated != "", c.Identity == catalog.IdentityAlways && in.stmt.Override != ast.OverridingKind_OVERRIDING_SYSTEM_VALUE:
			panic(generatedAlways(c, `cannot insert a non-DEFAULT value into column "%s"`))
		}
	}
	return values
}

func generatedAlways(c *catalog.Column, message string) failure {
	err := sqlerr.New(sqlerr.GeneratedAlways, message, c.Name)
	if c.Generated != "" {
		return err.WithDetail(`Column "%s" is a generated column.`, c.Name)
	}
	return err.WithDetail(`Column "%s" is an identity column defined as GENERATED ALWAYS.`, c.Name)
}

func (in *insertion) defaultAt(position int) *plan.Expr {
	if in.defaults[position] == nil {
		in.defaults[position] = in.defaultOf(&in.table.Columns[position])
	}
	return in.defaults[position]
}

// complete puts the given values at their positions, and defaults at the others.
func (in *insertion) complete(values []*plan.Expr) []*plan.Expr {
	row := make([]*plan.Expr, len(in.table.Columns))
	for i, value := range values {
		row[in.positions[i]] = value
	}
	for i, c := range in.table.Live() {
		if c.Generated != "" {
			row[i] = nil
		} else if row[i] == nil {
			row[i] = in.defaultAt(i)
		}
	}
	return row
}

func (b *Binder) onConflict(stmt *ast.InsertStmt, target plan.Target) *plan.OnConflict {
	clause, table := stmt.OnConflictClause, target.Table
	conflict := &plan.OnConflict{Existing: b.newCols(table, target.Alias)}
	existing := b.tableRelation(table, stmt.Relation.Alias, conflict.Existing)
	existing.unchecked = true
	b.scope.rels = []*relation{existing}
	updates := clause.Action == ast.OnConflictAction_ONCONFLICT_UPDATE
	if updates && clause.Infer == nil {
		panic(errorAt(clause.Location, sqlerr.SyntaxError, "ON CONFLICT DO UPDATE requires inference specification or constraint name").
			WithHint("For example, ON CONFLICT (column_name)."))
	}
	conflict.Arbiters = b.arbiters(clause.Infer, Row{table, conflict.Existing})
	for _, index := range conflict.Arbiters {
		if k := b.ConstraintOf(index.OID); k != nil && k.Deferrable {
			panic(sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
				"ON CONFLICT does not support deferrable unique constraints/exclusion constraints as arbiters"))
		}
	}
	if updates {
		b.require(b.User, table, catalog.Update, plan.Writes)
		b.scope.rels = append(b.scope.rels, b.tableRelation(table, &ast.Alias{Aliasname: "excluded"}, target.New))
		conflict.Set = b.assignments(clause.TargetList, existing, nil)
		conflict.Where = b.condition(clause.WhereClause, inWhere, "WHERE")
	}
	b.scope.rels = nil
	return conflict
}

// arbiters finds the unique indexes that a conflict target means. Without one it is all of them.
func (b *Binder) arbiters(infer *ast.InferClause, row Row) []*catalog.Index {
	unique := slices.DeleteFunc(b.Indexes(row.Table.OID), func(index *catalog.Index) bool { return !index.Unique })
	if infer == nil {
		return unique
	}
	if infer.Conname != "" {
		k, _ := b.Named(catalog.Constraints, row.Table.OID, infer.Conname).(*catalog.Constraint)
		if k == nil {
			panic(sqlerr.New(sqlerr.UndefinedObject, `constraint "%s" for table "%s" does not exist`, infer.Conname, row.Table.Name))
		}
		if k.Kind != catalog.PrimaryKey && k.Kind != catalog.Unique {
			panic(sqlerr.New(sqlerr.WrongObjectType, "constraint in ON CONFLICT clause has no associated index"))
		}
		return []*catalog.Index{b.Index(k.Index)}
	}
	keys := mapped(infer.IndexElems, func(node *ast.Node) *plan.Expr { return b.conflictKey(node.GetIndexElem(), infer.Location) })
	given := b.condition(infer.WhereClause, InIndexPredicate, "WHERE").Conjuncts()
	unique = slices.DeleteFunc(unique, func(index *catalog.Index) bool {
		own := mapped(index.Keys, func(k catalog.Key) *plan.Expr {
			if k.Column < 0 {
				return b.stored(k.Expr, row, nil)
			}
			return b.Columns.Ref(row.Cols[k.Column])
		})
		return !subset(own, keys) || !subset(keys, own) ||
			index.Predicate != "" && !subset(b.stored(index.Predicate, row, nil).Conjuncts(), given)
	})
	if len(unique) == 0 {
		panic(sqlerr.New(sqlerr.InvalidColumnReference, "there is no unique or exclusion constraint matching the ON CONFLICT specification"))
	}
	return unique
}

func subset(some, all []*plan.Expr) bool {
	return !slices.ContainsFunc(some, func(e *plan.Expr) bool { return !slices.ContainsFunc(all, e.Equal) })
}

func (b *Binder) conflictKey(elem *ast.IndexElem, location int32) *plan.Expr {
	switch {
	case elem.Ordering != ast.SortByDir_SORTBY_DEFAULT:
		panic(errorAt(location, sqlerr.InvalidColumnReference, "ASC/DESC is not allowed in ON CONFLICT clause"))
	case elem.NullsOrdering != ast.SortByNulls_SORTBY_NULLS_DEFAULT:
		panic(errorAt(location, sqlerr.InvalidColumnReference, "NULLS FIRST/LAST is not allowed in ON CONFLICT clause"))
	case elem.Collation != nil || elem.Opclass != nil:
		panic(unsupported(location, "a collation or an operator class in ON CONFLICT"))
	case elem.Expr != nil:
		return b.typed(b.exprIn(elem.Expr, InIndexExpression))
	}
	c := b.scope.find(elem.Name, location)
	if c == nil {
		panic(errorAt(location, sqlerr.UndefinedColumn, `column "%s" does not exist`, elem.Name))
	}
	return b.read(c, b.scope, location)
}
