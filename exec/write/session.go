// Package write runs the plan nodes that change or lock rows, and enforces the constraints on them.
//
// NOT NULL and CHECK are tested as a row is stored, and the engine tests unique keys then. Foreign keys and
// deferrable keys depend on other rows, so a statement only collects the key values that it touched. They are
// settled together at its end, or at commit if the constraint is deferred, against the rows as they are by then.
//
// A row is changed only while it is locked. If a READ COMMITTED statement had to wait for the lock, and the row changed
// meanwhile, the statement's condition is tested again on the newest version.
package write

import (
	"context"
	"maps"
	"slices"

	"vorodb/exec/run"
	"vorodb/internal/catalog"
	"vorodb/internal/engine"
	"vorodb/internal/sqlerr"
	"vorodb/planner/bind"
	"vorodb/planner/plan"
)

// Session is what one session's writes have in common. It serves one goroutine.
type Session struct {
	env     func() bind.Env
	tx      *engine.Tx
	pending []*batch // of the running statement
	state   Mark
}

// Mark is the part of a transaction's state that this package keeps. What it refers to never changes.
type Mark struct {
	deferred []*batch
	modes    map[catalog.OID]bool // whether SET CONSTRAINTS deferred a constraint; allConstraints stands for ALL
}

const allConstraints catalog.OID = 0

// NewSession returns a Session that calls env for the present catalog, user and settings.
func NewSession(env func() bind.Env) *Session { return &Session{env: env} }

// currentEnv has the catalog as it is now, which a statement may have changed since it began.
func (s *Session) currentEnv() bind.Env {
	env := s.env()
	env.Catalog = s.tx.Catalog()
	return env
}

// Begin directs all writes to tx.
func (s *Session) Begin(tx *engine.Tx) { s.tx, s.pending, s.state = tx, nil, Mark{} }

// Mark returns what a savepoint must remember.
func (s *Session) Mark() Mark { return s.state }

// Restore goes back to a savepoint.
func (s *Session) Restore(m Mark) { s.pending, s.state = nil, m }

// Extend compiles the nodes that write or lock rows. It is for run.Env.
func (s *Session) Extend(c *run.Compiler, node plan.Node) (run.Operator, error) {
	switch n := node.(type) {
	case *plan.Insert:
		return s.insert(c, n), nil
	case *plan.Update:
		return s.update(c, n), nil
	case *plan.Delete:
		return s.delete(c, n), nil
	case *plan.LockRows:
		return s.lockRows(c, n), nil
	}
	return nil, sqlerr.New(sqlerr.InternalError, "no operator for %T", node)
}

// EndStatement runs the referential actions and the checks that a statement has left, but for those deferred.
func (s *Session) EndStatement(ctx context.Context) error {
	for len(s.pending) > 0 {
		// Actions go first, since they may mend what a check would object to. They add batches of their own.
		i := max(slices.IndexFunc(s.pending, func(b *batch) bool { return b.action != catalog.NoAction }), 0)
		b := s.pending[i]
		s.pending = slices.Delete(s.pending, i, i+1)
		if s.isDeferred(b) {
			s.state.deferred = append(s.state.deferred, b)
		} else if err := s.settle(ctx, b); err != nil {
			return err
		}
	}
	return nil
}

// Finish runs the deferred checks. The transaction must not commit if it fails.
func (s *Session) Finish(ctx context.Context) error {
	s.state.modes = checkAll
	if err := s.EndStatement(ctx); err != nil {
		return err
	}
	return s.settleDeferred(ctx)
}

var checkAll = map[catalog.OID]bool{allConstraints: false}

func (s *Session) isDeferred(b *batch) bool {
	if !b.def.Deferrable || b.action != catalog.NoAction {
		return false
	}
	for _, oid := range [...]catalog.OID{b.def.OID, allConstraints} {
		if deferred, set := s.state.modes[oid]; set {
			return deferred
		}
	}
	return b.def.Deferred
}

// settleDeferred runs the checks that are deferred no longer.
func (s *Session) settleDeferred(ctx context.Context) error {
	var left []*batch
	for _, b := range s.state.deferred {
		if s.isDeferred(b) {
			left = append(left, b)
		} else if err := s.settle(ctx, b); err != nil {
			return err
		}
	}
	s.state.deferred = left
	return nil
}

// SetConstraints is SET CONSTRAINTS. No names stand for ALL.
func (s *Session) SetConstraints(ctx context.Context, names []catalog.Name, deferred bool) error {
	modes := map[catalog.OID]bool{}
	if len(names) == 0 {
		modes[allConstraints] = deferred
	} else {
		maps.Copy(modes, s.state.modes)
	}
	for _, name := range names {
		found, err := findConstraints(s.env().Scope, name)
		if err != nil {
			return err
		}
		for _, c := range found {
			if deferred && !c.Deferrable {
				return sqlerr.New(sqlerr.WrongObjectType, `constraint "%s" is not deferrable`, c.Name)
			}
			modes[c.OID] = deferred
		}
	}
	s.state.modes = modes
	return s.settleDeferred(ctx)
}

// findConstraints returns the constraints of a name in the first schema that has any. Each table has its own names.
func findConstraints(scope catalog.Scope, name catalog.Name) (found []*catalog.Constraint, _ error) {
	schemas := scope.Path(true)
	if name.Schema != "" {
		schema, err := scope.FindSchema(name.Schema)
		if err != nil {
			return nil, err
		}
		schemas = []*catalog.Schema{schema}
	}
	for _, schema := range schemas {
		for relation := range scope.Children(catalog.Relations, schema.OID) {
			if c, ok := scope.Named(catalog.Constraints, relation.Head().OID, name.Name).(*catalog.Constraint); ok {
				found = append(found, c)
			}
		}
		if found != nil {
			return found, nil
		}
	}
	return nil, sqlerr.New(sqlerr.UndefinedObject, `constraint "%s" does not exist`, name.Name)
}

// RequireNoPending refuses a command, such as "ALTER TABLE", on a table whose changes still await a deferred check.
func (s *Session) RequireNoPending(command string, table *catalog.Table) error {
	if slices.ContainsFunc(s.state.deferred, func(b *batch) bool { return b.written().OID == table.OID }) {
		return sqlerr.New(sqlerr.ObjectInUse, `cannot %s "%s" because it has pending trigger events`, command, table.Name)
	}
	return nil
}
