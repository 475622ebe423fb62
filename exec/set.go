package exec

import (
	"strings"

	"vorodb/exec/settings"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/command"
	"vorodb/planner/plan"
)

// set is SET or RESET.
func (s *Session) set(c *command.Set) error {
	if !c.Local && !c.Transaction {
		return s.assign(c.Assignments, settings.Session)
	}
	what := "SET LOCAL"
	if c.Transaction {
		what = "SET TRANSACTION"
	}
	s.warnOutsideBlock(what)
	return s.assign(c.Assignments, settings.Local)
}

func (s *Session) assign(assignments []command.Assignment, scope settings.Scope) error {
	for _, a := range assignments {
		before := s.settings
		if err := s.assignOne(a, scope); err != nil {
			s.settings = before
			return err
		}
	}
	s.applySettings()
	return nil
}

func (s *Session) assignOne(a command.Assignment, scope settings.Scope) error {
	mode := s.settings.Transaction
	text, err := settings.Join(a.Name, a.Args)
	if a.Current {
		_, text, err = s.settings.Show(a.Name)
	}
	switch {
	case err != nil:
	case a.Args == nil && !a.Current:
		err = s.settings.Reset(a.Name, scope)
	case a.Verbatim:
		err = s.settings.Set(a.Name, a.Args[0], scope)
	default:
		err = s.settings.Set(a.Name, text, scope)
	}
	if err != nil {
		return err
	}
	switch strings.ToLower(a.Name) {
	case "session_authorization":
		s.settings.Record("role", noRole, scope)
		fallthrough
	case "role":
		if err := s.checkIdentity(); err != nil {
			return err
		}
		s.settings.Record("is_superuser", settings.OnOff(s.catalog().IsSuperuser(s.user())), scope)
	}
	return s.checkModeChange(mode, s.settings.Transaction)
}

func (s *Session) checkModeChange(from, to settings.Mode) error {
	var problem string
	switch nested := len(s.tx.savepoints) > 0; {
	case from.Isolation != to.Isolation && s.tx.queried:
		problem = "SET TRANSACTION ISOLATION LEVEL must be called before any query"
	case from.Isolation != to.Isolation && nested:
		problem = "SET TRANSACTION ISOLATION LEVEL must not be called in a subtransaction"
	case from.ReadOnly && !to.ReadOnly && nested:
		problem = "cannot set transaction read-write mode inside a read-only transaction"
	case from.ReadOnly && !to.ReadOnly && s.tx.queried:
		problem = "transaction read-write mode must be set before any query"
	default:
		return nil
	}
	return sqlerr.New(sqlerr.ActiveSQLTransaction, "%s", problem)
}

func (s *Session) showResults(c *command.Show) []plan.Result {
	if c.Name == "all" {
		return textResults("name", "setting", "description")
	}
	name, _, _ := s.settings.Show(c.Name) // an unknown name is refused when the statement runs
	return textResults(name)
}

// show is SHOW.
func (p *portal) show(c *command.Show) error {
	if c.Name != "all" {
		_, text, err := p.session.settings.Show(c.Name)
		if err != nil {
			return err
		}
		return p.add(types.String(text))
	}
	for _, row := range p.session.settings.All() {
		if err := p.add(types.String(row.Name), types.String(row.Shown), types.String(row.Description)); err != nil {
			return err
		}
	}
	return nil
}
