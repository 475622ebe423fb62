package bind

import (
	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/planner/plan"
)

// CopyFrom plans COPY table (columns) FROM: an Insert, with defaults, over a plan.Feed that has a Col for each column.
// No names mean all columns that are not generated. The Results describe the fed columns, and Query has no Columns.
func (b *Binder) CopyFrom(relation *ast.RangeVar, columns []string, where *ast.Node) (_ *plan.Statement, err error) {
	defer catch(&err)
	if b.table(relation).Kind == catalog.View {
		return nil, sqlerr.New(sqlerr.WrongObjectType, `cannot copy to view "%s"`, relation.Relname)
	}
	table := b.writable(relation, catalog.Insert, "copying to")
	in := insertion{Binder: b, table: table, positions: copiedColumns(table, columns), defaults: make([]*plan.Expr, len(table.Columns))}
	row := b.NewRow(table)
	feed := &plan.Feed{Columns: mapped(in.positions, func(position int) plan.Col { return row.Cols[position] })}
	node := &plan.Insert{Target: b.storage(table, table.Name), Input: feed, Row: in.complete(mapped(feed.Columns, b.Columns.Ref))}
	if where != nil {
		cond, fed := b.rowExpr(where, inCopyWhere, row, nil), plan.SetOf(feed.Columns...)
		if !cond.Needs().Columns.Within(fed) {
			return nil, unsupported(at(where), "a COPY FROM WHERE condition on a column that is not copied")
		}
		node.Input = &plan.Filter{Input: feed, Cond: cond}
	}
	s := b.finish(plan.InsertVerb, query{root: node})
	s.Results = b.results(copiedResults(row, in.positions))
	return s, nil
}

// CopyTo plans COPY table (columns) TO as a SELECT.
func (b *Binder) CopyTo(relation *ast.RangeVar, columns []string) (_ *plan.Statement, err error) {
	defer catch(&err)
	table := b.table(relation)
	if table.Kind == catalog.View {
		return nil, sqlerr.New(sqlerr.WrongObjectType, `cannot copy from view "%s"`, table.Name).WithHint("Try the COPY (SELECT ...) TO variant.")
	}
	b.require(b.User, table, catalog.Select, plan.Reads)
	scan := b.scan(table, nil).rels[0].scan
	return b.finish(plan.SelectVerb, query{root: scan, columns: copiedResults(Row{table, scan.Columns}, copiedColumns(table, columns))}), nil
}

func copiedColumns(table *catalog.Table, names []string) (positions []int) {
	for _, name := range names {
		if positions = addColumn(positions, table, name, -1); table.Columns[table.Column(name)].Generated != "" {
			panic(sqlerr.New(sqlerr.InvalidColumnReference, `column "%s" is a generated column`, name).
				WithDetail("Generated columns cannot be used in COPY."))
		}
	}
	for i, c := range table.Live() {
		if len(names) == 0 && c.Generated == "" {
			positions = append(positions, i)
		}
	}
	return positions
}

func copiedResults(row Row, positions []int) []column {
	return mapped(positions, func(i int) column {
		return column{name: row.Table.Columns[i].Name, col: row.Cols[i], table: row.Table.OID, attnum: int16(i + 1)}
	})
}
