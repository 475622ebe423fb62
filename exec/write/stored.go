package write

import (
	"context"
	"slices"

	"vorodb/exec/run"
	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/engine"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/bind"
	"vorodb/planner/plan"
)

// This file applies the expressions and constraints of the catalog outside any plan.

// rowExprs are expressions over one row of a table.
type rowExprs struct {
	exprs   []run.Expr
	columns []int     // the positions that they read
	slots   run.Slots // for each of columns
}

// compileStored compiles expressions that the catalog keeps as text. An empty text gives a missing one.
func compileStored(env bind.Env, table *catalog.Table, texts ...string) (*rowExprs, error) {
	binder := bind.New(env, nil)
	row, exprs, r := binder.NewRow(table), make([]*plan.Expr, len(texts)), new(rowExprs)
	for i, text := range texts {
		if text == "" {
			continue
		}
		var err error
		if exprs[i], err = binder.Stored(text, row, nil); err != nil {
			return nil, err
		}
		r.columns = append(r.columns, row.Reads(exprs[i])...)
	}
	slices.Sort(r.columns)
	r.columns = slices.Compact(r.columns)
	c := run.NewCompiler(binder.Columns, run.Env{Session: env.Session})
	for _, position := range r.columns {
		r.slots = append(r.slots, c.Slot(row.Cols[position]))
	}
	r.exprs = c.Exprs(exprs)
	return r, c.Err()
}

// IndexCompiler returns the function that gives the engine the keys of partial and expression indexes.
func IndexCompiler(functions *builtin.Registry) func(*catalog.Catalog, *catalog.Index) (engine.Evaluator, error) {
	return func(cat *catalog.Catalog, index *catalog.Index) (engine.Evaluator, error) {
		table := cat.Table(index.Table)
		scope := catalog.Scope{Catalog: cat, DB: cat.Object(table.Parent).Head().Parent, User: table.Owner, SearchPath: []string{"public"}}
		texts := []string{index.Predicate}
		for _, key := range index.Keys {
			if key.Column >= 0 {
				key.Expr = types.QuoteIdent(table.Columns[key.Column].Name)
			}
			texts = append(texts, key.Expr)
		}
		r, err := compileStored(bind.Env{Scope: scope, Functions: functions}, table, texts...)
		if err != nil {
			return engine.Evaluator{}, err
		}
		return engine.Evaluator{Columns: r.columns, Eval: r.indexKeys}, nil
	}
}

// indexKeys takes the first expression for a predicate, and the others for keys.
func (r *rowExprs) indexKeys(row, keys []types.Value) (included bool, err error) {
	for i, position := range r.columns {
		*r.slots[i] = row[position]
	}
	included, err = r.exprs[0].Holds()
	for i := 0; i < len(keys) && included && err == nil; i++ {
		keys[i], err = r.exprs[i+1].Eval()
	}
	return included, err
}

// Default computes a column's default.
type Default = func() (types.Value, error)

// Default compiles a column's default, and returns nil if it has none.
func (s *Session) Default(column *catalog.Column) (Default, error) {
	if column.Default == "" {
		return nil, nil
	}
	binder := bind.New(s.currentEnv(), nil)
	e, err := binder.Stored(column.Default, bind.Row{}, column)
	if err != nil {
		return nil, err
	}
	c := run.NewCompiler(binder.Columns, run.Env{Session: binder.Session})
	return new(c.Expr(e)).Eval, c.Err()
}

// Validate tests a table's rows against a constraint, but not the uniqueness of a key: building its index does that.
func (s *Session) Validate(ctx context.Context, def *catalog.Constraint) error {
	snapshot := s.tx.Latest()
	view, err := snapshot.Table(def.Parent)
	if err != nil {
		return err
	}
	switch def.Kind {
	case catalog.NotNull, catalog.PrimaryKey:
		return s.validateNotNull(ctx, view, def.Columns)
	case catalog.Check:
		return s.validateCheck(ctx, view, def)
	case catalog.ForeignKey:
		return s.validateForeignKey(ctx, snapshot, view, def)
	}
	return nil
}

func (s *Session) validateNotNull(ctx context.Context, view *engine.View, columns []int) error {
	return scan(ctx, view, columns, func(_ engine.RowID, values []types.Value) error {
		i := slices.IndexFunc(values, types.Value.IsNull)
		if i < 0 {
			return nil
		}
		table := view.Def()
		name := table.Columns[columns[i]].Name
		e := s.errIn(table, sqlerr.NotNullViolation, `column "%s" of relation "%s" contains null values`, name, table.Name)
		e.Column = name
		return e
	})
}

func (s *Session) validateCheck(ctx context.Context, view *engine.View, def *catalog.Constraint) error {
	table := view.Def()
	r, err := compileStored(s.currentEnv(), table, def.Check)
	if err != nil {
		return err
	}
	return scan(ctx, view, r.columns, func(_ engine.RowID, values []types.Value) error {
		r.slots.Load(values)
		if ok, err := passes(&r.exprs[0]); ok || err != nil {
			return err
		}
		e := s.errIn(table, sqlerr.CheckViolation, `check constraint "%s" of relation "%s" is violated by some row`, def.Name, table.Name)
		e.Constraint = def.Name
		return e
	})
}

// validateForeignKey locks no row. Writers are either locked out, or already obey the constraint.
func (s *Session) validateForeignKey(ctx context.Context, snapshot *engine.Snapshot, children *engine.View, def *catalog.Constraint) error {
	l := newLink(snapshot.Catalog(), def)
	parents, err := snapshot.Table(l.parent.OID)
	if err != nil {
		return err
	}
	seeker := newSeeker(snapshot.Catalog().Index(def.Index), l.parentColumns)
	return scan(ctx, children, def.Columns, func(_ engine.RowID, key []types.Value) error {
		if err := l.toParent(s, key); err != nil || l.exempt(key) {
			return err
		}
		if _, found, err := seeker.first(parents, key); found || err != nil {
			return err
		}
		return s.errForeignKey(&batch{link: l, event: keyStored}, key)
	})
}
