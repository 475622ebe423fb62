package bind

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/parse"
	"vorodb/planner/plan"
)

// scope is one level of a query: the names that it offers, and the calls that its expressions have made.
type scope struct {
	parent   *scope
	clause   Clause      // being bound
	firstCol plan.Col    // earlier Cols belong to other levels
	rels     []*relation // visible from the clause
	all      []*relation // visible or not, for error messages
	ctes     []*cte
	binding  *cte        // the one of them whose text is being bound
	with     []*plan.CTE // those that are bound, each after those that it scans

	lastRead int         // the clock at the latest reference to one of its columns
	refs     []reference // those that grouping must allow

	aggregates   []plan.AggregateCall
	grouped      projection // computed below the aggregates
	windows      []*window
	namedWindows []*ast.WindowDef
	sets         []setCall
	latest       calls
	recursive    bool // it scans the working table of a recursive query
}

// calls holds the position, counted from 1, of the latest call of each kind.
// Comparing two tells what the expressions in between contain.
type calls struct{ aggregate, window, set int32 }

// relation is a name for a list of columns: a table, a subquery, a function or a join.
type relation struct {
	name    string // "" if its columns cannot be qualified
	columns []column
	table   *catalog.Table // if it is a table or a view
	scan    *plan.Scan     // if it is read by one
	working *ast.RangeVar  // if it is the working table of a recursive query
	aliased bool
	scalar  bool // a function with one column, which the relation's name stands for

	qualifiedOnly bool       // a join offers its columns instead
	forbidden     bool       // in sight of a LATERAL item, which may not read it
	unchecked     bool       // the target of a change: reading it needs a privilege of its own
	refusal       string     // names the feature that reading it would need
	nullable      *plan.Node // the side of an outer join that holds it
	present       plan.Col   // NULL where that join made the row up
}

// column is a named column of a relation or of a query's result.
type column struct {
	name   string
	col    plan.Col
	rel    *relation
	table  catalog.OID // with attnum, the stored column that it shows, if any
	attnum int16
	// literal stands in for col in a result whose type is left to the statement around it.
	literal *plan.Expr
}

// reference is a use of a column in a clause that follows grouping.
type reference struct {
	expr       *plan.Expr
	column     *column
	location   int32
	clock      int
	inSubquery bool
}

func (b *Binder) enter(clause Clause) *scope {
	b.descend()
	b.scope = &scope{parent: b.scope, clause: clause, firstCol: plan.Col(b.Columns.Len())}
	return b.scope
}

func (b *Binder) leave() {
	b.depth--
	b.scope = b.scope.parent
}

// forget drops the references made since the clock stood at start.
func (s *scope) forget(start int) {
	for len(s.refs) > 0 && s.refs[len(s.refs)-1].clock > start {
		s.refs = s.refs[:len(s.refs)-1]
	}
}

func (b *Binder) typeOf(c column) types.Type {
	if c.literal != nil {
		return c.literal.Type
	}
	return b.Columns.Get(c.col).Type
}

// newRelation names some columns, which it takes over, and gives the first ones their aliases.
func (b *Binder) newRelation(name string, alias *ast.Alias, columns []column) *relation {
	if b.Columns.Len() > maxCols {
		panic(sqlerr.New(sqlerr.StatementTooComplex, "statement reads more than %d columns", maxCols))
	}
	rel := &relation{name: name, columns: columns, aliased: alias != nil}
	if alias != nil {
		rel.name = alias.Aliasname
		if len(alias.Colnames) > len(columns) {
			panic(sqlerr.New(sqlerr.InvalidColumnReference, `table "%s" has %d columns available but %d columns specified`,
				rel.name, len(columns), len(alias.Colnames)))
		}
		for i, name := range alias.Colnames {
			columns[i].name = name.GetString_().Sval
		}
	}
	for i := range columns {
		columns[i].rel = rel
	}
	if b.scope != nil {
		b.scope.all = append(b.scope.all, rel)
	}
	return rel
}

// tableRelation names a table's columns, given their Cols by position.
func (b *Binder) tableRelation(table *catalog.Table, alias *ast.Alias, cols []plan.Col) *relation {
	columns := make([]column, 0, len(table.Columns))
	for i, c := range table.Live() {
		columns = append(columns, column{name: c.Name, col: cols[i], table: table.OID, attnum: int16(i + 1)})
	}
	rel := b.newRelation(table.Name, alias, columns)
	rel.table = table
	return rel
}

// find returns the column of a name, or nil.
func (r *relation) find(name string, location int32) *column {
	var found *column
	for i := range r.columns {
		if r.columns[i].name == name {
			if found != nil {
				panic(ambiguousColumn(name, location))
			}
			found = &r.columns[i]
		}
	}
	return found
}

func ambiguousColumn(name string, location int32) failure {
	return errorAt(location, sqlerr.AmbiguousColumn, `column reference "%s" is ambiguous`, name)
}

// find returns the column that a bare name means at this level, or nil.
func (s *scope) find(name string, location int32) *column {
	var found *column
	for _, rel := range s.rels {
		if rel.qualifiedOnly {
			continue
		}
		if c := rel.find(name, location); c != nil {
			if found != nil {
				panic(ambiguousColumn(name, location))
			}
			found = c
		}
	}
	return found
}

// findRelation returns the innermost relation of a name and its level, or nils.
func (b *Binder) findRelation(name catalog.Name, location int32) (*relation, *scope) {
	for s := b.scope; s != nil; s = s.parent {
		var found *relation
		for _, rel := range s.rels {
			if rel.name != name.Name || name.Schema != "" && !b.inSchema(rel, name.Schema) {
				continue
			}
			if found != nil {
				panic(errorAt(location, sqlerr.AmbiguousAlias, `table reference "%s" is ambiguous`, name.Name))
			}
			found = rel
		}
		if found != nil {
			return found, s
		}
	}
	return nil, nil
}

func (b *Binder) inSchema(rel *relation, name string) bool {
	if rel.table == nil || rel.aliased {
		return false
	}
	schema := b.Schema(name)
	return schema != nil && schema.OID == rel.table.Parent
}

// qualifier resolves the words before the last one of a column reference.
func (b *Binder) qualifier(ref *ast.ColumnRef) (*relation, *scope) {
	name := b.qualifiedName(ref.Fields[:len(ref.Fields)-1], ref.Location)
	if rel, s := b.findRelation(name, ref.Location); rel != nil {
		return rel, s
	}
	for s := b.scope; s != nil; s = s.parent {
		for _, rel := range s.all {
			if rel.name == name.Name {
				panic(invalidReference(name.Name, ref.Location, sqlerr.UndefinedTable))
			}
			if rel.table != nil && rel.table.Name == name.Name {
				err := invalidReference(name.Name, ref.Location, sqlerr.UndefinedTable)
				err.Detail = ""
				panic(err.WithHint(`Perhaps you meant to reference the table alias "%s".`, rel.name))
			}
		}
	}
	panic(errorAt(ref.Location, sqlerr.UndefinedTable, `missing FROM-clause entry for table "%s"`, name.Name))
}

func invalidReference(name string, location int32, code sqlerr.Code) failure {
	return errorAt(location, code, `invalid reference to FROM-clause entry for table "%s"`, name).
		WithDetail(`There is an entry for table "%s", but it cannot be referenced from this part of the query.`, name)
}

// qualifiedName reads [[database.]schema.]name.
func (b *Binder) qualifiedName(words []*ast.Node, location int32) catalog.Name {
	name := catalog.Name{Name: words[len(words)-1].GetString_().GetSval()}
	if len(words) == 1 {
		return name
	}
	names := parse.Names(words)
	if len(names) > 3 {
		panic(errorAt(location, sqlerr.SyntaxError, "improper qualified name (too many dotted names): %s", strings.Join(names, ".")))
	}
	if len(names) == 3 && names[0] != b.NameOf(b.DB) {
		panic(errorAt(location, sqlerr.FeatureNotSupported, "cross-database references are not implemented: %s", strings.Join(names, ".")))
	}
	name.Schema = names[len(names)-2]
	return name
}

// columnRef binds a reference to a column or a whole row. For a column it also returns that.
func (b *Binder) columnRef(ref *ast.ColumnRef) (*plan.Expr, *column) {
	if b.scope.clause == InDefault {
		panic(errorAt(ref.Location, sqlerr.FeatureNotSupported, "cannot use column reference in DEFAULT expression"))
	}
	last := ref.Fields[len(ref.Fields)-1]
	name := last.GetString_().GetSval()
	if len(ref.Fields) > 1 {
		rel, s := b.qualifier(ref)
		if last.GetAStar() != nil {
			return b.wholeRow(rel, s, ref.Location), nil
		}
		if c := rel.find(name, ref.Location); c != nil {
			return b.read(c, s, ref.Location), c
		}
		if e := b.systemColumn(rel, s, name, ref.Location); e != nil {
			return e, nil
		}
		panic(b.suggest(errorAt(ref.Location, sqlerr.UndefinedColumn, "column %s.%s does not exist", rel.name, name), rel.name, name))
	}
	for s := b.scope; s != nil; s = s.parent {
		if c := s.find(name, ref.Location); c != nil {
			return b.read(c, s, ref.Location), c
		}
		var found *plan.Expr
		for _, rel := range s.unqualified() {
			if e := b.systemColumn(rel, s, name, ref.Location); e != nil && found != nil {
				panic(ambiguousColumn(name, ref.Location))
			} else if e != nil {
				found = e
			}
		}
		if found != nil {
			return found, nil
		}
	}
	if rel, s := b.findRelation(catalog.Name{Name: name}, ref.Location); rel != nil {
		return b.wholeRow(rel, s, ref.Location), nil
	}
	panic(b.suggest(errorAt(ref.Location, sqlerr.UndefinedColumn, `column "%s" does not exist`, name), "", name))
}

// unqualified returns the relations whose columns need no qualifier.
func (s *scope) unqualified() []*relation {
	hidden := func(rel *relation) bool { return rel.qualifiedOnly }
	if !slices.ContainsFunc(s.rels, hidden) {
		return s.rels
	}
	return slices.DeleteFunc(slices.Clone(s.rels), hidden)
}

// read returns the value of a column of level s.
func (b *Binder) read(c *column, s *scope, location int32) *plan.Expr {
	rel := c.rel
	switch {
	case rel.forbidden:
		panic(invalidReference(rel.name, location, sqlerr.InvalidColumnReference))
	case rel.refusal != "":
		panic(unsupported(location, "%s", rel.refusal))
	case rel.unchecked:
		b.require(b.User, rel.table, catalog.Select, plan.Reads)
		rel.unchecked = false
	}
	if rel.table != nil && c.attnum > 0 {
		b.used.add(rel.table.OID, int(c.attnum)-1)
	}
	e := b.Columns.Ref(c.col)
	b.clock++
	s.lastRead = b.clock
	if s.clause.allowsAggregates() {
		s.refs = append(s.refs, reference{e, c, location, b.clock, s != b.scope})
	}
	return e
}

// systemColumn binds one of the columns that every table has, or returns nil. ctid is the row's id.
func (b *Binder) systemColumn(rel *relation, s *scope, name string, location int32) *plan.Expr {
	if rel.table == nil || rel.table.Kind == catalog.View {
		return nil
	}
	switch name {
	case "tableoid":
		return plan.Const(types.Oid, types.Int(int64(rel.table.OID)))
	case "ctid":
		if rel.scan != nil && rel.table.Kind == catalog.Stored {
			return b.late(b.read(&column{name: name, col: b.rowID(rel.scan), rel: rel}, s, location), s)
		}
		fallthrough
	case "xmin", "xmax", "cmin", "cmax":
		panic(unsupported(location, `system column "%s"`, name))
	}
	return nil
}

// late returns the value of a column that level s has only just got. If s is an outer level,
// the column must not pass for one of the current query's own.
func (b *Binder) late(value *plan.Expr, s *scope) *plan.Expr {
	if s == b.scope {
		return value
	}
	return operation(plan.OpRelabel, value.Type, value)
}

func (b *Binder) rowID(scan *plan.Scan) plan.Col {
	if scan.RowID == 0 {
		scan.RowID = b.Columns.New(scan.Alias, "ctid", types.TID)
	}
	return scan.RowID
}

// wholeRow returns a relation's row as a record, which is NULL where an outer join found no row.
func (b *Binder) wholeRow(rel *relation, s *scope, location int32) *plan.Expr {
	if rel.scalar {
		return b.read(&rel.columns[0], s, location)
	}
	row := &plan.Expr{Op: plan.OpRow, Type: types.Record}
	for i := range rel.columns {
		row.Args = append(row.Args, b.read(&rel.columns[i], s, location))
		row.Names = append(row.Names, rel.columns[i].name)
	}
	if rel.nullable == nil {
		return row
	}
	if rel.present == 0 {
		var marker projection
		rel.present = b.compute(&marker, "present", boolean(true))
		*rel.nullable = marker.over(*rel.nullable)
	}
	return operation(plan.OpCase, types.Record, b.Columns.Ref(rel.present), row, null(types.Record))
}
