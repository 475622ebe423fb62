package exec

import (
	"math/bits"
	"slices"
	"time"

	"vorodb/exec/run"
	"vorodb/exec/settings"
	"vorodb/internal/catalog"
	"vorodb/internal/engine"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner"
	"vorodb/planner/command"
	"vorodb/planner/parse"
	"vorodb/planner/plan"
)

// statement is a parsed statement, with the plan and the compiled operators of its last use.
type statement struct {
	query     string           // the text that it came in, to which errors' positions refer
	source    *parse.Statement // nil for an empty query
	params    []types.Type
	prepared  time.Time // zero for a statement of a simple query, which runs once and has no parameters
	settled   bool      // the client may know its columns, so they must not change
	footprint int64     // its estimated memory
	fromSQL   bool
	uses      int64

	plan     *plan.Statement
	basis    basis
	planning time.Duration // how long the plan took to make
	program  *run.Program  // compiled from plan; nil while a portal has it
}

// basis is what a plan was made from.
type basis struct {
	catalog  *catalog.Catalog
	user     catalog.OID
	settings *settings.Values
	sizes    []int         // the size class of each of the plan's tables
	assumed  []types.Value // of each of the plan's Assumed parameters; nil if they were not known
}

// statementOverhead is the memory of the shortest prepared statement.
const statementOverhead = 4096

// prepare plans a statement, which settles the types of its parameters and columns, and keeps it under a name.
func (s *Session) prepare(name string, st *statement) error {
	if s.statements[name] != nil {
		return sqlerr.New(sqlerr.DuplicatePreparedStatement, `prepared statement "%s" already exists`, name)
	}
	st.footprint += statementOverhead
	if limit := s.server.config.QueryMemory; s.statementBytes+st.footprint > limit {
		return outOfMemory("A session's prepared statements may hold %d MB.", limit)
	}
	st.prepared = s.activity.queryStart
	if st.source != nil {
		if _, err := s.refresh(st, nil); err != nil {
			return err
		}
		st.params, st.settled = st.plan.Params, true
	}
	for i, t := range st.params {
		if t.OID == 0 {
			st.params[i] = types.Text
		}
	}
	s.statements[name] = st
	s.statementBytes += st.footprint
	return nil
}

func (s *Session) statement(name string) (*statement, error) {
	if st := s.statements[name]; st != nil {
		return st, nil
	}
	if name == "" {
		return nil, sqlerr.New(sqlerr.InvalidSQLStatementName, "unnamed prepared statement does not exist")
	}
	return nil, sqlerr.New(sqlerr.InvalidSQLStatementName, `prepared statement "%s" does not exist`, name)
}

// CloseStatement forgets a prepared statement. Its portals go on.
func (s *Session) CloseStatement(name string) {
	if st := s.statements[name]; st != nil {
		delete(s.statements, name)
		s.statementBytes -= st.footprint
	}
}

// refresh gives a statement a plan that holds, locks its tables, and returns the snapshot to run it on.
// A lock may be granted after a change to the table, so the plan is checked again once all are held.
// The parameters are nil if the statement is not about to run.
func (s *Session) refresh(st *statement, params []types.Value) (*engine.Snapshot, error) {
	if err := s.checkNotFailed(st); err != nil {
		return nil, err
	}
	s.begin()
	if !command.NeedsSnapshot(st.source) {
		if st.plan != nil && s.sameBasis(st, s.catalog()) {
			return nil, nil
		}
		return nil, s.replan(st, nil, params)
	}
	// The plan of a utility may hold others, which nothing checks, so it is never reused.
	stale := st.plan == nil || st.plan.Utility != nil || !s.sameBasis(st, s.catalog()) || !st.suits(params)
	if stale {
		s.takeSnapshot()
	}
	for {
		if stale {
			if err := s.replan(st, s.snapshot, params); err != nil {
				return nil, err
			}
		}
		if err := s.lockTables(st.plan); err != nil {
			return nil, err
		}
		snapshot := s.takeSnapshot()
		if stale = snapshot.Catalog() != st.basis.catalog || !stale && resized(st, snapshot); !stale {
			return snapshot, nil
		}
		if err := s.Interrupted(); err != nil {
			return nil, err
		}
	}
}

func (s *Session) sameBasis(st *statement, c *catalog.Catalog) bool {
	then, now := st.basis.settings, s.settings.Values
	return st.basis.catalog == c && st.basis.user == s.user() &&
		(then == now || then.Planner == now.Planner && slices.Equal(then.SearchPath, now.SearchPath))
}

// suits reports whether the parameters have the values that the plan assumes.
func (st *statement) suits(params []types.Value) bool {
	same := func(index int, then types.Value) bool { return params[index].Identical(then) }
	return params == nil || slices.EqualFunc(st.plan.Assumed, st.basis.assumed, same)
}

func resized(st *statement, snapshot *engine.Snapshot) bool {
	for i, size := range st.basis.sizes {
		if size != sizeClass(st.plan.Tables[i].Table, snapshot) {
			return true
		}
	}
	return false
}

// sizeClass changes when a table doubles or halves, which is when another plan may have become the best.
func sizeClass(table *catalog.Table, snapshot *engine.Snapshot) int {
	if table.Kind != catalog.Stored {
		return 0
	}
	view, err := snapshot.Table(table.OID)
	if err != nil {
		return -1
	}
	return bits.Len(uint(view.Rows()))
}

func (s *Session) replan(st *statement, snapshot *engine.Snapshot, params []types.Value) error {
	began, env := time.Now(), s.planEnv(snapshot)
	env.Params, env.Declared, env.Values = !st.prepared.IsZero(), st.params, params
	planned, err := planner.Plan(st.source, env)
	if err != nil {
		return err
	}
	if st.settled && !sameResults(st.plan.Results, planned.Results) {
		return errResultChanged()
	}
	st.plan, st.program, st.planning = planned, nil, time.Since(began)
	st.basis = basis{catalog: env.Catalog, user: env.User, settings: s.settings.Values}
	if params != nil {
		for _, index := range planned.Assumed {
			st.basis.assumed = append(st.basis.assumed, params[index])
		}
	}
	if env.Params {
		for _, use := range planned.Tables {
			st.basis.sizes = append(st.basis.sizes, sizeClass(use.Table, snapshot))
		}
	}
	return nil
}

var lockModes = [...]engine.LockMode{plan.Reads: engine.AccessShare, plan.LocksRows: engine.RowShare, plan.Writes: engine.RowExclusive}

func (s *Session) lockTables(p *plan.Statement) error {
	for _, use := range innermost(p).Tables {
		if catalog.IsSystem(use.Table) {
			continue
		}
		if err := s.tx.LockTable(s.Context(), use.Table.OID, lockModes[use.Mode]); err != nil {
			return err
		}
	}
	return nil
}

// innermost returns the query that a command holds, or else the statement itself.
func innermost(p *plan.Statement) *plan.Statement {
	switch c := p.Utility.(type) {
	case *command.Explain:
		return innermost(c.Statement)
	case *command.Declare:
		return c.Query
	case *command.Copy:
		return c.Statement
	}
	return p
}
