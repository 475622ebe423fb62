package exec

import (
	"cmp"

	"vorodb/exec/settings"
	"vorodb/internal/engine"
	"vorodb/internal/sqlerr"
	"vorodb/planner/command"
	"vorodb/planner/define"
)

// runUtility carries out a statement that is not a query or a data change, and sets the portal's tag.
func (p *portal) runUtility() (err error) {
	s := p.session
	switch c := p.plan.Utility.(type) {
	case *command.Begin:
		p.tag, err = c.Tag, s.beginBlock(c)
	case *command.End:
		p.tag, err = s.endBlock(c)
	case *command.Savepoint:
		p.tag, err = "SAVEPOINT", s.addSavepoint(c.Name)
	case *command.Release:
		p.tag, err = "RELEASE", s.atSavepoint("RELEASE SAVEPOINT", c.Name, s.release)
	case *command.RollbackTo:
		p.tag, err = "ROLLBACK", s.atSavepoint("ROLLBACK TO SAVEPOINT", c.Name, s.rollbackTo)
	case *command.Set:
		p.tag, err = c.Tag, s.set(c)
	case *command.ResetAll:
		p.tag = "RESET"
		s.resetAll()
	case *command.Show:
		p.tag, err = "SHOW", p.show(c)
	case *command.Prepare:
		p.tag, err = "PREPARE", s.prepareSQL(c)
	case *command.Deallocate:
		p.tag, err = orAll("DEALLOCATE", c.Name), s.deallocate(c.Name)
	case *command.Declare:
		p.tag, err = "DECLARE CURSOR", p.declare(c)
	case *command.Fetch:
		err = p.fetch(c)
	case *command.Close:
		p.tag, err = orAll("CLOSE CURSOR", c.Name), p.closeCursor(c.Name)
	case *command.Explain:
		p.tag, err = "EXPLAIN", p.explain(c)
	case *command.Copy:
		p.tag, err = "COPY", p.copy(c)
	case *command.Discard:
		p.tag, err = "DISCARD "+c.What, p.discard(c.What)
	case *command.Lock:
		p.tag, err = "LOCK TABLE", s.lock(c)
	case *command.SetConstraints:
		p.tag, err = "SET CONSTRAINTS", s.setConstraints(c)
	case *command.Unlisten:
		p.tag = "UNLISTEN"
	case *command.Checkpoint:
		p.tag = "CHECKPOINT"
	case *define.Statement:
		err = p.define(c)
	default:
		err = sqlerr.New(sqlerr.InternalError, "no way to run a %T", c)
	}
	return err
}

func orAll(tag, name string) string {
	if name == "" {
		return tag + " ALL"
	}
	return tag
}

func (s *Session) resetAll() {
	s.settings.ResetAll()
	s.applySettings()
}

// discard is DISCARD.
func (p *portal) discard(what string) error {
	s := p.session
	switch what {
	case "PLANS":
		for _, st := range s.statements {
			st.basis = basis{}
		}
		return nil
	case "SEQUENCES":
		s.sequences = sequenceMemory{}
		return nil
	case "TEMP":
		return s.dropTemporary()
	}
	if err := s.requireNoBlock("DISCARD ALL"); err != nil {
		return err
	}
	s.resetAll()
	s.storage.UnlockAllAdvisory()
	s.sequences = sequenceMemory{}
	identity := []command.Assignment{{Name: "session_authorization"}, {Name: "role"}}
	return cmp.Or(p.closeCursor(""), s.deallocate(""), s.assign(identity, settings.Session), s.dropTemporary())
}

// lock is LOCK TABLE.
func (s *Session) lock(c *command.Lock) error {
	if err := s.requireBlock("LOCK TABLE", true); err != nil {
		return err
	}
	for _, table := range c.Tables {
		mode := engine.LockMode(c.Mode)
		if c.NoWait && !s.tx.TryLockTable(table.OID, mode) {
			return sqlerr.New(sqlerr.LockNotAvailable, `could not obtain lock on relation "%s"`, table.Name)
		}
		if err := s.tx.LockTable(s.Context(), table.OID, mode); err != nil {
			return err
		}
		if s.catalog().Table(table.OID) == nil {
			return sqlerr.New(sqlerr.UndefinedTable, `relation "%s" does not exist`, table.Name)
		}
	}
	return nil
}

func (s *Session) setConstraints(c *command.SetConstraints) error {
	s.warnOutsideBlock("SET CONSTRAINTS")
	return s.writes.SetConstraints(s.Context(), c.Names, c.Deferred)
}

// warnOutsideBlock is for a statement whose effect would end with itself.
func (s *Session) warnOutsideBlock(what string) {
	if err := s.requireBlock(what, true); err != nil && !s.tx.used {
		s.Warn(sqlerr.From(err))
	}
}
