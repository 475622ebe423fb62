package exec

import (
	"slices"
	"time"

	"vorodb/exec/ddl"
	"vorodb/exec/settings"
	"vorodb/exec/write"
	"vorodb/internal/engine"
	"vorodb/internal/sqlerr"
	"vorodb/planner/command"
	"vorodb/wire"
)

// maxSavepoints bounds the savepoints that are open at once.
const maxSavepoints = 100_000

// block says what ends a transaction.
type block uint8

const (
	noBlock       block = iota // Sync, or the end of a query of one statement
	implicitBlock              // the end of a query of several statements
	explicitBlock              // COMMIT or ROLLBACK
)

// transaction is the state of a session's transaction. The zero value is none.
type transaction struct {
	*engine.Tx // nil before the first statement, and after a failure that no savepoint can undo

	block      block
	failed     bool           // only a rollback may follow
	used       bool           // a statement has run in it
	queried    bool           // it has taken a snapshot
	mode       *settings.Mode // what it was before a failure reset the settings
	start      savepoint
	savepoints []savepoint
	timer      *time.Timer // for transaction_timeout
}

// savepoint is what a rollback goes back to.
type savepoint struct {
	name     string
	mark     int // the engine's
	writes   write.Mark
	settings settings.State
	serial   uint64 // of the last portal made before it
}

func (t *transaction) open() bool { return t.Tx != nil || t.failed }

func (s *Session) status() wire.Status {
	switch {
	case s.tx.failed:
		return wire.Failed
	case s.tx.open():
		return wire.InTransaction
	}
	return wire.Idle
}

// begin starts a transaction, unless there is one.
func (s *Session) begin() {
	if s.tx.open() {
		return
	}
	s.tx.Tx = s.storage.Begin(engine.ReadCommitted)
	s.writes.Begin(s.tx.Tx)
	s.tx.start = savepoint{settings: s.settings, serial: s.serial}
	if s.activity.txStart.IsZero() {
		s.setTransactionStart(s.clock)
	}
	s.applySettings()
}

// applySettings passes on the settings that act outside the session.
func (s *Session) applySettings() {
	s.storage.LockTimeout = s.settings.LockTimeout
	if s.tx.Tx != nil && !s.tx.queried {
		if s.tx.Isolation = engine.ReadCommitted; s.settings.Transaction.Isolation == "repeatable read" {
			s.tx.Isolation = engine.RepeatableRead
		}
	}
	s.tx.stopTimer()
	if limit := s.settings.TransactionTimeout; limit > 0 && s.tx.Tx != nil {
		s.tx.timer = time.AfterFunc(time.Until(s.activity.txStart.Add(limit)), func() { s.conn.Terminate(errTransactionTimeout) })
	}
}

func (t *transaction) stopTimer() {
	if t.timer != nil {
		t.timer.Stop()
		t.timer = nil
	}
}

func (s *Session) setTransactionStart(at time.Time) {
	s.activity.mu.Lock()
	defer s.activity.mu.Unlock()
	s.activity.txStart = at
}

func (s *Session) takeSnapshot() *engine.Snapshot {
	s.tx.queried, s.snapshot = true, s.tx.Snapshot()
	return s.snapshot
}

// commit ends the transaction. If it fails, the transaction is rolled back.
func (s *Session) commit() error {
	err := s.prepareCommit()
	if err == nil {
		err = s.tx.Commit(s.Context())
	}
	if err != nil {
		s.rollback()
		return err
	}
	s.settings.Commit()
	s.endTransaction()
	return nil
}

func (s *Session) prepareCommit() error {
	for _, p := range s.portals {
		if !p.holdable() {
			p.close()
		} else if err := p.hold(); err != nil {
			return err
		}
	}
	if err := s.writes.Finish(s.Context()); err != nil || !s.hasTemporary() {
		return err
	}
	return ddl.BeforeCommit(s.Context(), s.ddlEnv())
}

// rollback ends the transaction, if there is one.
func (s *Session) rollback() {
	if s.tx.open() {
		s.restore(s.tx.start)
	}
	if s.tx.Tx != nil {
		s.tx.Rollback()
	}
	s.endTransaction()
}

func (s *Session) endTransaction() {
	s.tx.stopTimer()
	s.tx, s.snapshot = transaction{}, nil
	s.setTransactionStart(time.Time{})
}

// restore takes the session's own state back to a savepoint.
func (s *Session) restore(to savepoint) {
	s.closePortals(func(p *portal) bool { return p.serial > to.serial })
	s.settings = to.settings
}

// abort undoes a failed statement. In a block it frees at once the locks that a later rollback would.
func (s *Session) abort() {
	switch t := &s.tx; {
	case t.block != explicitBlock:
		s.rollback()
	case len(t.savepoints) > 0:
		s.rollbackTo(len(t.savepoints) - 1)
		t.failed = true
	case !t.failed:
		mode := s.settings.Transaction
		s.restore(t.start)
		t.Rollback()
		t.Tx, t.failed, t.mode, s.snapshot = nil, true, &mode, nil
	}
}

func (s *Session) checkNotFailed(st *statement) error {
	if s.tx.failed && (st.source == nil || !command.EndsFailure(st.source)) {
		return sqlerr.New(sqlerr.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")
	}
	return nil
}

// requireBlock refuses a statement that makes no sense in a transaction of its own.
func (s *Session) requireBlock(what string, implicitWillDo bool) error {
	if s.tx.block == explicitBlock || s.tx.block == implicitBlock && implicitWillDo {
		return nil
	}
	return sqlerr.New(sqlerr.NoActiveSQLTransaction, "%s can only be used in transaction blocks", what)
}

// requireNoBlock refuses a statement that must be a transaction of its own.
func (s *Session) requireNoBlock(what string) error {
	if s.tx.block != noBlock || s.tx.used {
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "%s cannot run inside a transaction block", what)
	}
	return nil
}

func (s *Session) refuseIfReadOnly(what string) error {
	if s.settings.Transaction.ReadOnly {
		return sqlerr.New(sqlerr.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", what)
	}
	return nil
}

// beginBlock is BEGIN. Statements that came before it in the same transaction become part of the block.
func (s *Session) beginBlock(c *command.Begin) error {
	if s.tx.block == explicitBlock {
		s.Warn(sqlerr.New(sqlerr.ActiveSQLTransaction, "there is already a transaction in progress"))
	}
	if err := s.assign(c.Modes, settings.Local); err != nil {
		return err
	}
	s.tx.block = explicitBlock
	return nil
}

// endBlock is COMMIT or ROLLBACK. It returns the tag, which says what really happened.
func (s *Session) endBlock(c *command.End) (tag string, err error) {
	if tag = "ROLLBACK"; c.Commit && !s.tx.failed {
		tag = "COMMIT"
	}
	if c.Chain {
		if err := s.requireBlock(tag+" AND CHAIN", false); err != nil {
			return "", err
		}
	} else if s.tx.block != explicitBlock {
		s.Warn(sqlerr.New(sqlerr.NoActiveSQLTransaction, "there is no transaction in progress"))
	}
	mode := s.settings.Transaction
	if s.tx.mode != nil {
		mode = *s.tx.mode
	}
	if tag == "ROLLBACK" {
		s.rollback()
	} else if err := s.commit(); err != nil {
		return "", err
	}
	if !c.Chain {
		return tag, nil
	}
	s.begin()
	return tag, s.beginBlock(&command.Begin{Modes: []command.Assignment{
		{Name: "transaction_isolation", Args: []string{mode.Isolation}},
		{Name: "transaction_read_only", Args: []string{settings.OnOff(mode.ReadOnly)}},
	}})
}

func (s *Session) addSavepoint(name string) error {
	if err := s.requireBlock("SAVEPOINT", false); err != nil {
		return err
	}
	if len(s.tx.savepoints) >= maxSavepoints {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a transaction cannot have more than %d savepoints", maxSavepoints)
	}
	s.tx.savepoints = append(s.tx.savepoints, savepoint{name, s.tx.Savepoint(), s.writes.Mark(), s.settings, s.serial})
	return nil
}

// atSavepoint acts on the newest savepoint that has a name.
func (s *Session) atSavepoint(what, name string, act func(index int)) error {
	if err := s.requireBlock(what, false); err != nil {
		return err
	}
	for i, point := range slices.Backward(s.tx.savepoints) {
		if point.name == name {
			act(i)
			return nil
		}
	}
	return sqlerr.New(sqlerr.InvalidSavepointSpecification, `savepoint "%s" does not exist`, name)
}

func (s *Session) release(index int) {
	s.tx.Release(s.tx.savepoints[index].mark)
	s.tx.savepoints = s.tx.savepoints[:index]
}

func (s *Session) rollbackTo(index int) {
	point := s.tx.savepoints[index]
	s.restore(point)
	s.tx.RollbackTo(point.mark)
	s.writes.Restore(point.writes)
	s.tx.savepoints, s.tx.failed = s.tx.savepoints[:index+1], false
	s.applySettings()
}
