package write

import (
	"context"
	"errors"
	"slices"
	"strings"

	"vorodb/exec/run"
	"vorodb/internal/catalog"
	"vorodb/internal/engine"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// table makes every change to a table's rows, for statements and for cascades alike, so none escapes a constraint.
type table struct {
	session *Session
	def     *catalog.Table
	view    *engine.View
	writer  *engine.Writer

	stored    run.Slots // the row being stored, for expressions to read
	generated []assignment
	checks    []check
	notNull   []int
	keyed     []int // the columns that a foreign key could point at
	watches   []watch
	memory    *run.Account

	old, row []types.Value // a row as it was, as far as it has been fetched, and as it will be
	fetched  []types.Value
}

// assignment computes the column at a position.
type assignment struct {
	position int
	value    run.Expr
}

type check struct {
	name string
	cond run.Expr
}

func assignments(c *run.Compiler, exprs []*plan.Expr) (list []assignment) {
	for position, e := range exprs {
		if e != nil {
			list = append(list, assignment{position, c.Expr(e)})
		}
	}
	return list
}

func assign(row []types.Value, list []assignment) (err error) {
	for i := range list {
		if row[list[i].position], err = list[i].value.Eval(); err != nil {
			return err
		}
	}
	return nil
}

// table compiles a target. One that rows are only deleted from needs no more than its Table.
func (s *Session) table(c *run.Compiler, cat *catalog.Catalog, target *plan.Target) *table {
	def, width := target.Table, len(target.Table.Columns)
	t := &table{
		session: s, def: def, stored: c.Slots(target.New), generated: assignments(c, target.Generated),
		watches: watchesOf(cat, def), memory: c.Account(),
		old: make([]types.Value, width), row: make([]types.Value, width), fetched: make([]types.Value, width),
	}
	for _, ch := range target.Checks {
		t.checks = append(t.checks, check{ch.Name, c.Expr(ch.Cond)})
	}
	for position, column := range def.Live() {
		if column.NotNull {
			t.notNull = append(t.notNull, position)
		}
	}
	for _, index := range cat.Indexes(def.OID) {
		if index.IsKey() {
			t.keyed = append(t.keyed, index.Columns()...)
		}
	}
	c.OnClose(func() {
		t.view, t.writer = nil, nil
		clear(t.old)
		clear(t.row)
		clear(t.fetched)
	})
	return t
}

func (t *table) open(ctx context.Context, snapshot *engine.Snapshot) (err error) {
	if t.view, err = snapshot.Table(t.def.OID); err == nil {
		t.writer, err = t.session.tx.Writer(ctx, t.view)
	}
	return err
}

// columnsWhere returns the positions of the table's columns for which keep holds.
func (t *table) columnsWhere(keep func(position int) bool) (positions []int) {
	for position := range t.def.Live() {
		if keep(position) {
			positions = append(positions, position)
		}
	}
	return positions
}

func (t *table) allColumns() []int { return t.columnsWhere(func(int) bool { return true }) }

// watched reports whether a change to the column needs its old value.
func (t *table) watched(position int) bool {
	return slices.ContainsFunc(t.watches, func(w watch) bool { return slices.Contains(w.columns, position) })
}

// fetch reads some columns of a locked row into t.old, and starts t.row from that.
func (t *table) fetch(id engine.RowID, columns []int) error {
	if err := t.writer.Fetch(id, columns, t.fetched[:len(columns)]); err != nil {
		return err
	}
	for i, position := range columns {
		t.old[position] = t.fetched[i]
	}
	copy(t.row, t.old)
	return nil
}

// complete computes the generated columns of t.row, shows it to expressions, and tests the constraints on it alone.
func (t *table) complete() error {
	t.stored.Load(t.row)
	if len(t.generated) > 0 {
		if err := assign(t.row, t.generated); err != nil {
			return err
		}
		t.stored.Load(t.row)
	}
	for _, position := range t.notNull {
		if t.row[position].IsNull() {
			name := t.def.Columns[position].Name
			e := t.errRow(sqlerr.NotNullViolation, `null value in column "%s" of relation "%s" violates not-null constraint`, name, t.def.Name)
			e.Column = name
			return e
		}
	}
	for i := range t.checks {
		c := &t.checks[i]
		if passes, err := passes(&c.cond); err != nil {
			return err
		} else if !passes {
			e := t.errRow(sqlerr.CheckViolation, `new row for relation "%s" violates check constraint "%s"`, t.def.Name, c.name)
			e.Constraint = c.name
			return e
		}
	}
	return nil
}

// passes tests a CHECK constraint, which only false fails.
func passes(cond *run.Expr) (bool, error) {
	v, err := cond.Eval()
	return v.IsNull() || v.Bool(), err
}

// update replaces a row that is locked ForNoKeyUpdate with t.row. Its keyed and watched columns must be in t.old.
func (t *table) update(ctx context.Context, id engine.RowID) error {
	if err := t.complete(); err != nil {
		return err
	}
	if differ(t.old, t.row, t.keyed) {
		if _, _, err := t.writer.Lock(ctx, id, engine.ForUpdate, engine.Block); err != nil {
			return err
		}
	}
	if _, err := t.writer.Update(ctx, id, t.row); err != nil {
		return t.session.hideKey(err, t.def)
	}
	return t.collect(ctx, t.old, t.row)
}

// delete removes a row that is locked ForUpdate. Its watched columns must be in t.old.
func (t *table) delete(ctx context.Context, id engine.RowID) error {
	if err := t.writer.Delete(id); err != nil {
		return err
	}
	return t.collect(ctx, t.old, nil)
}

func differ(a, b []types.Value, positions []int) bool {
	return slices.ContainsFunc(positions, func(p int) bool { return !a[p].Identical(b[p]) })
}

// errRow returns an error that shows t.row, if the user may read the table.
func (t *table) errRow(code sqlerr.Code, format string, args ...any) *sqlerr.Error {
	e := t.session.errIn(t.def, code, format, args...)
	if columns := t.allColumns(); t.session.mayRead(t.def) {
		e.Detail = "Failing row contains (" + t.session.describe(t.def, columns, pick(nil, t.row, columns)) + ")."
	}
	return e
}

// pick appends the values at some positions of a row.
func pick(dst, row []types.Value, positions []int) []types.Value {
	for _, position := range positions {
		dst = append(dst, row[position])
	}
	return dst
}

// errIn returns an error that names a table in its fields.
func (s *Session) errIn(table *catalog.Table, code sqlerr.Code, format string, args ...any) *sqlerr.Error {
	e := sqlerr.New(code, format, args...)
	e.Schema, e.Table = s.env().NameOf(table.Parent), table.Name
	return e
}

func (s *Session) mayRead(table *catalog.Table) bool {
	env := s.env()
	return env.Allowed(env.User, table, catalog.Select)
}

// hideKey takes the key out of the engine's error for a duplicate, unless the user may read the table.
func (s *Session) hideKey(err error, table *catalog.Table) error {
	if e, ok := errors.AsType[*sqlerr.Error](err); ok && e.Code == sqlerr.UniqueViolation && !s.mayRead(table) {
		e.Detail = ""
	}
	return err
}

// describe prints the values of some columns for a message.
func (s *Session) describe(table *catalog.Table, positions []int, values []types.Value) string {
	const longest = 64
	texts := make([]string, len(values))
	for i, v := range values {
		if texts[i] = "null"; !v.IsNull() {
			texts[i] = table.Columns[positions[i]].Type.Format(s.env().Session, v)
		}
		if len(texts[i]) > longest {
			texts[i] = strings.ToValidUTF8(texts[i][:longest], "") + "..."
		}
	}
	return strings.Join(texts, ", ")
}
