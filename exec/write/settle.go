package write

import (
	"context"
	"strings"

	"vorodb/exec/run"
	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/engine"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/bind"
)

// Foreign keys hold under concurrency because of two locks on the parent row. Whoever stores a child takes ForKeyShare,
// and whoever removes the key takes ForUpdate, each before it looks at the other table's latest committed rows.
// The locks conflict, so the later of the two sees what the earlier has done.

// settle checks a batch, or carries out its action.
func (s *Session) settle(ctx context.Context, b *batch) error {
	if !b.standsIn(s.tx.Catalog()) {
		return nil
	}
	if b.def.Kind != catalog.ForeignKey {
		return s.checkUnique(ctx, b)
	}
	if b.action != catalog.NoAction && b.action != catalog.Restrict {
		return s.cascade(ctx, b)
	}
	if b.action == catalog.NoAction {
		var err error
		if b, err = s.withoutParents(ctx, b); err != nil || len(b.keys) == 0 {
			return err
		}
	}
	view, locker, err := s.latest(ctx, b.child)
	if err != nil {
		return err
	}
	return s.eachChild(ctx, b, view, locker, engine.ForKeyShare, func(_ engine.RowID, key int) error {
		return s.errForeignKey(b, b.keys[key])
	})
}

// withoutParents returns a batch of the keys that no parent has by now. The others are in order, whatever happened to them.
func (s *Session) withoutParents(ctx context.Context, b *batch) (*batch, error) {
	parents, err := s.parents(ctx, b.link)
	if err != nil {
		return nil, err
	}
	left := &batch{link: b.link, event: b.event, action: catalog.NoAction, numbers: map[string]int{}}
	for _, key := range b.keys {
		if lacks, err := parents.lack(ctx, key); err != nil {
			return nil, err
		} else if lacks {
			left.add(key, nil)
		}
	}
	return left, nil
}

// latest returns a table's newest rows, and a way to lock them.
func (s *Session) latest(ctx context.Context, table *catalog.Table) (*engine.View, *engine.Writer, error) {
	if err := s.tx.LockTable(ctx, table.OID, engine.RowShare); err != nil {
		return nil, nil, err
	}
	view, err := s.tx.Latest().Table(table.OID)
	if err != nil {
		return nil, nil, err
	}
	locker, err := s.tx.Locker(ctx, view)
	return view, locker, err
}

// repeatableView returns the table as a REPEATABLE READ transaction sees it, and nil for any other.
func (s *Session) repeatableView(table *catalog.Table) (*engine.View, error) {
	if s.tx.Isolation != engine.RepeatableRead {
		return nil, nil
	}
	return s.tx.Snapshot().Table(table.OID)
}

func (s *Session) checkUnique(ctx context.Context, b *batch) error {
	view, err := s.tx.Latest().Table(b.child.OID)
	if err != nil {
		return err
	}
	writer, err := s.tx.Writer(ctx, view)
	row := make([]types.Value, len(b.child.Columns))
	for i := 0; i < len(b.keys) && err == nil; i++ {
		for j, position := range b.def.Columns {
			row[position] = b.keys[i][j]
		}
		if err = context.Cause(ctx); err == nil {
			err = writer.CheckUnique(ctx, b.def.Index, row)
		}
	}
	return s.hideKey(err, b.child)
}

// cascade deletes or updates the children of the batch's keys.
func (s *Session) cascade(ctx context.Context, b *batch) error {
	if err := s.tx.LockTable(ctx, b.child.OID, engine.RowExclusive); err != nil {
		return err
	}
	snapshot := s.tx.Latest()
	if snapshot.Catalog().Object(b.def.OID) == nil { // dropped while this waited
		return nil
	}
	b.link = newLink(snapshot.Catalog(), b.def)
	t, err := s.childTable(b.child)
	if err != nil {
		return err
	}
	if err := t.open(ctx, snapshot); err != nil {
		return err
	}
	repeatable, err := s.repeatableView(b.child)
	if err != nil {
		return err
	}
	defaults := make([]Default, len(b.def.Columns))
	for i := 0; i < len(defaults) && b.action == catalog.SetDefault; i++ {
		if defaults[i], err = s.Default(&b.child.Columns[b.def.Columns[i]]); err != nil {
			return err
		}
	}
	mode, columns := engine.ForNoKeyUpdate, t.allColumns()
	deletes := b.action == catalog.Cascade && b.event == parentDeleted
	if deletes {
		mode, columns = engine.ForUpdate, t.columnsWhere(t.watched)
	}
	return s.eachChild(ctx, b, t.view, t.writer, mode, func(id engine.RowID, key int) error {
		if repeatable != nil && !repeatable.Visible(id) {
			return errConcurrentUpdate()
		}
		if err := t.fetch(id, columns); err != nil {
			return err
		}
		if deletes {
			return t.delete(ctx, id)
		}
		if err := s.repoint(b, key, t.row, defaults); err != nil {
			return err
		}
		return t.update(ctx, id)
	})
}

// childTable compiles the table that a cascade changes.
func (s *Session) childTable(def *catalog.Table) (*table, error) {
	env := s.currentEnv()
	binder := bind.New(env, nil)
	target, err := binder.Target(def)
	if err != nil {
		return nil, err
	}
	c := run.NewCompiler(binder.Columns, run.Env{Session: env.Session})
	return s.table(c, env.Catalog, &target), c.Err()
}

// repoint gives a child's row the key that the batch's action calls for.
func (s *Session) repoint(b *batch, key int, row []types.Value, defaults []Default) (err error) {
	for i, position := range b.def.Columns {
		switch row[position] = types.Null; {
		case b.action == catalog.Cascade && !b.newKeys[key][i].IsNull():
			row[position], err = builtin.Convert(s.env().Session, b.newKeys[key][i], b.parentType(i), b.childType(i), builtin.Assignment)
		case b.action == catalog.SetDefault && defaults[i] != nil:
			row[position], err = defaults[i]()
		}
		if err != nil {
			return err
		}
	}
	if b.action == catalog.SetDefault { // the default may be the very key that is gone
		s.batchFor(b.link, b.event, catalog.NoAction).add(b.keys[key], nil)
	}
	return nil
}

// errForeignKey reports a child whose key no parent has.
func (s *Session) errForeignKey(b *batch, key []types.Value) error {
	name, child, parent := b.def.Name, b.child.Name, b.parent.Name
	show := func(table *catalog.Table, columns []int) string {
		if !s.mayRead(table) {
			return "Key"
		}
		return "Key (" + strings.Join(table.Names(columns), ", ") + ")=(" + s.describe(b.parent, b.parentColumns, key) + ")"
	}
	var e *sqlerr.Error
	switch {
	case b.event == keyStored:
		e = s.errIn(b.child, sqlerr.ForeignKeyViolation, `insert or update on table "%s" violates foreign key constraint "%s"`, child, name).
			WithDetail(`%s is not present in table "%s".`, show(b.child, b.def.Columns), parent)
		if hasNull(key) {
			e.Detail = "MATCH FULL does not allow mixing of null and nonnull key values."
		}
	case b.action == catalog.Restrict:
		e = s.errIn(b.child, sqlerr.RestrictViolation, `update or delete on table "%s" violates RESTRICT setting of foreign key constraint "%s" on table "%s"`, parent, name, child).
			WithDetail(`%s is referenced from table "%s".`, show(b.parent, b.parentColumns), child)
	default:
		e = s.errIn(b.child, sqlerr.ForeignKeyViolation, `update or delete on table "%s" violates foreign key constraint "%s" on table "%s"`, parent, name, child).
			WithDetail(`%s is still referenced from table "%s".`, show(b.parent, b.parentColumns), child)
	}
	e.Constraint = name
	return e
}
