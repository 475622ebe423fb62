package define

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/bind"
	"vorodb/planner/plan"
)

// maxColumns is PostgreSQL's limit, which counts dropped columns too.
const maxColumns = 1600

func (r *resolver) createTable(n *ast.CreateStmt) {
	unsupported(n.Partspec != nil || n.Partbound != nil, "table partitioning")
	unsupported(len(n.InhRelations) > 0, "INHERITS")
	unsupported(n.OfTypename != nil, "CREATE TABLE OF")
	checkPlacement(n.Tablespacename, n.AccessMethod)
	t := r.newTable(n.Relation, n.IfNotExists, n.Options, n.Oncommit)
	if t == nil {
		return
	}
	// Expressions and constraints may name any column, and the table itself, so those come first.
	var constraints []*ast.Constraint
	var later []func()
	for _, element := range n.TableElts {
		switch e := element.Node.(type) {
		case *ast.Node_ColumnDef:
			position := r.declareColumn(t, e.ColumnDef)
			later = append(later, func() { r.defineValue(t.OID, position, e.ColumnDef) })
			constraints = append(constraints, columnConstraints(t, position, e.ColumnDef)...)
		case *ast.Node_Constraint:
			constraints = append(constraints, e.Constraint)
		case *ast.Node_TableLikeClause:
			later = append(later, r.like(t, e.TableLikeClause))
		}
	}
	r.putTable(t)
	for _, define := range later {
		define()
	}
	r.addConstraints(t.OID, constraints)
}

// newTable starts a table with no columns. It returns nil if IF NOT EXISTS applies.
func (r *resolver) newTable(written *ast.RangeVar, ifNotExists bool, options []*ast.Node, onCommit ast.OnCommitAction) *catalog.Table {
	schema, persistence := r.home(written)
	if !r.nameIsFree(schema.OID, written.Relname, ifNotExists) {
		return nil
	}
	t := &catalog.Table{Header: r.header(schema.OID, written.Relname), Persistence: persistence, Options: storageOptions(options)}
	t.Grants = r.defaultGrants(schema.OID, false)
	if t.Options.Get("oids") == "false" {
		t.Options = t.Options.Without("oids")
	}
	checkTuning("table", t.Options)
	if onCommit > ast.OnCommitAction_ONCOMMIT_NOOP {
		if persistence != catalog.Temporary {
			fail(sqlerr.InvalidTableDefinition, "ON COMMIT can only be used on temporary tables")
		}
		t.OnCommit = catalog.OnCommit(onCommit - ast.OnCommitAction_ONCOMMIT_PRESERVE_ROWS)
	}
	return t
}

// putTable puts a table, with the sequences that its defaults name as its uses.
func (r *resolver) putTable(t *catalog.Table) {
	if t.Kind == catalog.Stored {
		t.Uses = nil
		for _, c := range t.Live() {
			t.Uses = append(t.Uses, relationsIn(c.Default)...)
		}
	}
	r.put(t)
}

// editColumn puts a table with one column changed.
func (r *resolver) editColumn(table catalog.OID, position int, change func(*catalog.Column)) {
	t := r.table(table).Clone()
	change(&t.Columns[position])
	r.putTable(t)
}

// appendColumn adds a column to a table that is not in the draft yet, and returns its position.
func appendColumn(t *catalog.Table, c catalog.Column) int {
	switch {
	case t.Column(c.Name) >= 0:
		fail(sqlerr.DuplicateColumn, `column "%s" specified more than once`, c.Name)
	case len(t.Columns) == maxColumns:
		fail(sqlerr.TooManyColumns, "tables can have at most %d columns", maxColumns)
	}
	if t.Kind == catalog.Stored {
		checkColumnName(c.Name)
	}
	checkColumnType(c.Name, c.Type)
	t.Columns = append(t.Columns, c)
	return len(t.Columns) - 1
}

func checkColumnName(name string) {
	if slices.Contains([]string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}, name) {
		fail(sqlerr.DuplicateColumn, `column name "%s" conflicts with a system column name`, name)
	}
}

func checkColumnType(name string, t types.Type) {
	if t.IsPseudo() {
		fail(sqlerr.InvalidTableDefinition, `column "%s" has pseudo-type %s`, name, t)
	}
	refuse(t.Refuse())
}

var serials = map[string]types.Type{
	"smallserial": types.Int2, "serial2": types.Int2,
	"serial": types.Int4, "serial4": types.Int4,
	"bigserial": types.Int8, "serial8": types.Int8,
}

func serialType(name *ast.TypeName) (types.Type, bool) {
	t, ok := serials[name.Names[0].GetString_().GetSval()]
	return t, ok && len(name.Names) == 1
}

// declareColumn appends a column with its name and type.
func (r *resolver) declareColumn(t *catalog.Table, def *ast.ColumnDef) int {
	unsupported(len(def.Fdwoptions) > 0, "column OPTIONS")
	unsupported(def.Compression != "" && def.Compression != "default", "COMPRESSION")
	declared, serial := serialType(def.TypeName)
	unsupported(serial && len(def.TypeName.ArrayBounds) > 0, "array of serial")
	if !serial {
		declared = must(r.Type(def.TypeName))
	}
	return appendColumn(t, catalog.Column{
		Name: def.Colname, Type: declared, Storage: storage(def.StorageName),
		Collation: collation(def.CollClause.GetCollname(), declared),
	})
}

func storage(name string) byte {
	code, ok := map[string]byte{"": 0, "default": 0, "plain": 'p', "external": 'e', "extended": 'x', "main": 'm'}[name]
	if !ok {
		fail(sqlerr.InvalidParameterValue, `invalid storage type "%s"`, name)
	}
	return code
}

// defineValue gives a declared column its default, its sequence or its generation expression.
func (r *resolver) defineValue(table catalog.OID, position int, def *ast.ColumnDef) {
	_, defined := serialType(def.TypeName)
	if defined {
		r.addSequence(table, position, 0, nil)
	}
	for _, n := range def.Constraints {
		k := n.GetConstraint()
		switch k.Contype {
		case ast.ConstrType_CONSTR_DEFAULT, ast.ConstrType_CONSTR_IDENTITY, ast.ConstrType_CONSTR_GENERATED:
			if defined {
				refuse(sqlerr.New(sqlerr.SyntaxError, `multiple default values specified for column "%s" of table "%s"`,
					def.Colname, r.NameOf(table)).At(int(k.Location)))
			}
			defined = true
		}
		switch k.Contype {
		case ast.ConstrType_CONSTR_DEFAULT:
			r.setDefault(table, position, k.RawExpr)
		case ast.ConstrType_CONSTR_IDENTITY:
			r.addSequence(table, position, catalog.Identity(k.GeneratedWhen[0]), k.Options)
		case ast.ConstrType_CONSTR_GENERATED:
			unsupported(k.GeneratedKind == "v", "a generated column that is not STORED")
			r.setGenerated(table, position, k.RawExpr)
		}
	}
}

// setDefault sets a column's default, or drops it if node is nil.
func (r *resolver) setDefault(table catalog.OID, position int, node *ast.Node) {
	r.editColumn(table, position, func(c *catalog.Column) {
		c.Default = ""
		if node != nil {
			if text, e, _ := r.expression(node, bind.InDefault, nil, c); e.Op != plan.OpConst || !e.Value.IsNull() {
				c.Default = text
			}
		}
	})
}

func (r *resolver) setGenerated(table catalog.OID, position int, node *ast.Node) {
	r.editColumn(table, position, func(c *catalog.Column) {
		c.Generated, _, _ = r.expression(node, bind.InGenerated, r.table(table), c)
	})
	t := r.table(table)
	for i := range t.Live() {
		for _, read := range r.generatedFrom(t, i) {
			if t.Columns[read].Generated != "" {
				fail(sqlerr.InvalidObjectDefinition, `cannot use generated column "%s" in column generation expression`, t.Columns[read].Name)
			}
		}
	}
}

// generatedFrom returns the columns that a generated column reads, and none for any other column.
func (r *resolver) generatedFrom(t *catalog.Table, position int) []int {
	text := t.Columns[position].Generated
	if text == "" {
		return nil
	}
	b, row := r.scratch(t)
	return row.Reads(must(b.Stored(text, row, nil)))
}

// The bits of TableLikeClause.Options.
const (
	likeComments = 1 << iota
	_
	likeConstraints
	likeDefaults
	likeGenerated
	likeIdentity
	likeIndexes
	_
	likeStorage
)

// like appends the columns of another table. It returns the function that copies the rest, once t is in the draft.
func (r *resolver) like(t *catalog.Table, n *ast.TableLikeClause) func() {
	source := must(r.Table(n.Relation))
	refuse(r.Require(r.User, source, catalog.Select))
	r.lock(source.OID, AccessShare)
	with := func(bit uint32) bool { return n.Options&bit != 0 }
	moved := map[int]int{-1: -1}
	for i, c := range source.Live() {
		copied := catalog.Column{Name: c.Name, Type: c.Type, Collation: c.Collation}
		if with(likeDefaults) && c.Identity == 0 {
			copied.Default = c.Default
		}
		if with(likeGenerated) {
			copied.Generated = c.Generated
		}
		if with(likeComments) {
			copied.Comment = c.Comment
		}
		if with(likeStorage) {
			copied.Storage = c.Storage
		}
		moved[i] = appendColumn(t, copied)
	}
	move := func(positions []int) (out []int) {
		for _, p := range positions {
			out = append(out, moved[p])
		}
		return out
	}
	return func() {
		for i, c := range source.Live() {
			if with(likeIdentity) && c.Identity != 0 {
				model := r.ownedSequence(source.OID, i)
				edit(r, r.addSequence(t.OID, moved[i], c.Identity, nil), func(s *catalog.Sequence) {
					s.Start, s.Increment, s.Min, s.Max, s.Cycle = model.Start, model.Increment, model.Min, model.Max, model.Cycle
					r.do(Restart{s, s.Start})
				})
			}
		}
		for _, k := range r.Constraints(source.OID) {
			if k.Kind == catalog.NotNull {
				r.addNotNull(t.OID, moved[k.Columns[0]], k.Name)
			} else if k.Kind == catalog.Check && with(likeConstraints) {
				r.addCheck(t.OID, &catalog.Constraint{Header: catalog.Header{Name: k.Name}}, parseExpression(k.Check))
			}
		}
		for _, model := range r.Indexes(source.OID) {
			if !with(likeIndexes) {
				break
			}
			ix := catalog.Copy(model)
			ix.Header, ix.Table, ix.Include, ix.Keys = catalog.Header{}, t.OID, move(ix.Include), slices.Clone(ix.Keys)
			for i := range ix.Keys {
				ix.Keys[i].Column = moved[ix.Keys[i].Column]
			}
			if k := r.ConstraintOf(model.OID); k != nil {
				r.addKey(&catalog.Constraint{Kind: k.Kind, Deferrable: k.Deferrable, Deferred: k.Deferred}, ix)
			} else {
				r.addIndex(ix, "", "idx")
			}
		}
	}
}
