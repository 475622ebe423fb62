// Package ddl runs the statements that package define resolves: it takes their locks and carries out their steps.
//
// A statement is resolved before it is known what to lock. So it is resolved again if the catalog changed
// while the locks were taken, until its steps were worked out under every lock that they need.
package ddl

import (
	"context"
	"fmt"

	"vorodb/exec/run"
	"vorodb/exec/settings"
	"vorodb/exec/write"
	"vorodb/internal/catalog"
	"vorodb/internal/engine"
	"vorodb/internal/types"
	"vorodb/planner"
	"vorodb/planner/define"
	"vorodb/planner/plan"
)

// Env is the session that a statement runs in.
type Env struct {
	Tx          *engine.Tx
	Writes      *write.Session
	Planner     planner.Env // with the types of the statement's parameters; its catalog is replaced by Tx's
	SessionUser catalog.OID
	// Execute runs an INSERT to its end, with the statement's parameters and a new snapshot, and counts its rows.
	Execute func(*plan.Statement) (int64, error)
	// Vacate returns 55006 if other sessions use a database. With force, it ends them instead.
	Vacate func(db *catalog.Database, force bool) error
}

// Run runs a statement and returns its command tag.
func Run(ctx context.Context, env Env, s *define.Statement) (tag string, err error) {
	change, err := resolveAndLock(ctx, env, s)
	if err != nil {
		return "", err
	}
	r := runner{Env: env, tag: s.Tag}
	for _, step := range change.Steps {
		if err := r.step(ctx, step); err != nil {
			return "", err
		}
	}
	for _, notice := range change.Notices {
		env.Planner.Session.Notice(notice)
	}
	return r.tag, nil
}

func resolveAndLock(ctx context.Context, env Env, s *define.Statement) (*define.Change, error) {
	held := map[claim]bool{}
	for {
		before := env.Tx.Catalog()
		env.Planner.Catalog = before
		change, err := s.Resolve(planner.NewBinder(env.Planner, s.Source), define.Env{
			SessionUser: env.SessionUser, NewOID: env.Tx.Engine().NewOID,
			Evaluate: env.evaluate, CheckSetting: checkSetting,
		})
		if err != nil {
			return nil, err
		}
		count := len(held)
		for _, c := range claims(before, change) {
			if !held[c] {
				if err := c.take(ctx, env.Tx); err != nil {
					return nil, err
				}
				held[c] = true
			}
		}
		if len(held) == count {
			return change, nil
		}
		if change.Vacate != nil {
			if err := env.Vacate(change.Vacate, change.Force); err != nil {
				return nil, err
			}
		}
		if env.Tx.Catalog() == before {
			return change, nil
		}
	}
}

func (env Env) evaluate(columns *plan.Columns, e *plan.Expr) (types.Value, error) {
	c := run.NewCompiler(columns, run.Env{Session: env.Planner.Session})
	value := c.Expr(e)
	if c.Err() != nil {
		return types.Null, c.Err()
	}
	return value.Eval()
}

func checkSetting(name string, args []string) (string, error) {
	text, err := settings.Join(name, args)
	if err != nil {
		return "", err
	}
	scratch := settings.New()
	return text, scratch.Set(name, text, settings.Session)
}

// claim is a lock on an object or, if its mode is zero, on a name under that object.
type claim struct {
	define.Lock
	class catalog.Class
	name  string
}

// claims lists what a change must lock. The strongest modes come first, since upgrading a lock invites deadlock.
func claims(before *catalog.Catalog, change *define.Change) (list []claim) {
	for mode := define.AccessExclusive; mode >= define.AccessShare; mode-- {
		for _, lock := range change.Locks {
			if lock.Mode == mode {
				list = append(list, claim{Lock: lock})
			}
		}
	}
	for _, step := range change.Steps {
		if put, ok := step.(define.Put); ok {
			h, class := put.Object.Head(), put.Object.Class()
			if (h.Parent == 0 || before.Object(h.Parent) != nil) && before.Named(class, h.Parent, h.Name) == nil {
				list = append(list, claim{define.Lock{OID: h.Parent}, class, h.Name})
			}
		}
	}
	return list
}

func (c claim) take(ctx context.Context, tx *engine.Tx) error {
	if c.Mode == 0 {
		return tx.LockName(ctx, c.class, c.OID, c.name)
	}
	return tx.LockTable(ctx, c.OID, engine.LockMode(c.Mode))
}

type runner struct {
	Env
	tag string
}

func (r *runner) step(ctx context.Context, step define.Step) error {
	if t := r.changed(step); t != nil {
		if err := r.Writes.RequireNoPending(r.tag, t); err != nil {
			return err
		}
	}
	switch s := step.(type) {
	case define.Put:
		if ix, ok := s.Object.(*catalog.Index); ok && r.Tx.Catalog().Index(ix.OID) == nil {
			return r.Tx.BuildIndex(ctx, ix, s.Concurrently)
		}
		r.Tx.Put(s.Object)
	case define.Delete:
		r.Tx.Delete(s.Object.Head().OID)
	case define.Rewrite:
		return r.rewrite(ctx, s)
	case define.Validate:
		return r.Writes.Validate(ctx, s.Constraint)
	case define.Fill:
		rows, err := r.Execute(s.Insert)
		r.tag = fmt.Sprint("SELECT ", rows)
		return err
	case define.Truncate:
		return r.Tx.Truncate(ctx, s.Table.OID)
	case define.Vacuum:
		return r.Tx.Engine().Settle(ctx, s.Table.OID)
	case define.Reindex:
		return r.Tx.BuildIndex(ctx, s.Index, s.Concurrently)
	case define.Restart:
		r.Tx.RestartSequence(s.Sequence, s.Next)
	}
	return nil
}

// changed returns the table whose rows or rules a step changes, or nil.
func (r *runner) changed(step define.Step) *catalog.Table {
	var o catalog.Object
	switch s := step.(type) {
	case define.Put:
		o = s.Object
	case define.Delete:
		o = s.Object
	case define.Rewrite:
		return s.Table
	case define.Truncate:
		return s.Table
	}
	switch o := o.(type) {
	case *catalog.Table:
		return o
	case *catalog.Constraint:
		return r.Tx.Catalog().Table(o.Parent)
	}
	return nil
}

func (r *runner) rewrite(ctx context.Context, s define.Rewrite) error {
	old, err := r.Tx.Latest().Table(s.Table.OID)
	if err != nil {
		return err
	}
	c := run.NewCompiler(s.Columns, run.Env{Session: r.Planner.Session})
	value := c.Expr(s.Value)
	if c.Err() != nil {
		return c.Err()
	}
	r.Tx.Put(s.Table)
	for _, ix := range s.Indexes {
		r.Tx.Put(ix)
	}
	return r.Tx.Rewrite(ctx, old, func(row []types.Value) (_ []types.Value, err error) {
		for position, col := range s.Old {
			*c.Slot(col) = row[position]
		}
		row[s.Column], err = value.Eval()
		return row, err
	})
}
