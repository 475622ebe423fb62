package exec

import (
	"slices"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/command"
	"vorodb/planner/parse"
)

// This file holds the SQL commands on prepared statements: PREPARE, EXECUTE and DEALLOCATE.

// prepareSQL is PREPARE.
func (s *Session) prepareSQL(c *command.Prepare) error {
	return s.prepare(c.Name, &statement{query: s.activity.query, source: c.Statement, params: c.Types, fromSQL: true, footprint: parse.Footprint(c.Statement.Text)})
}

// deallocate is DEALLOCATE, of all named statements if name is empty.
func (s *Session) deallocate(name string) error {
	if name != "" {
		_, err := s.statement(name)
		s.CloseStatement(name)
		return err
	}
	for name := range s.statements {
		if name != "" {
			s.CloseStatement(name)
		}
	}
	return nil
}

// resolve turns a portal of EXECUTE into one of the statement that it names, with the arguments as its parameters.
func (p *portal) resolve(c *command.Execute) error {
	s := p.session
	st, err := s.statement(c.Name)
	switch {
	case err != nil:
		return err
	case st.plan == nil || st.plan.Utility != nil:
		return sqlerr.Unsupported("EXECUTE of a statement that is not a query or a data change")
	case len(st.params) != c.Count && len(st.params) > 0:
		return sqlerr.New(sqlerr.SyntaxError, `wrong number of parameters for prepared statement "%s"`, c.Name).
			WithDetail("Expected %d parameters but got %d.", len(st.params), c.Count)
	case len(st.params) > 0:
		if p.params, err = p.evaluateArguments(c, st.params); err != nil {
			return err
		}
	}
	if p.snapshot, err = s.refresh(st, p.params); err != nil {
		e := *sqlerr.From(err)
		e.Position = 0 // it is in another text
		return &e
	}
	p.owner, p.plan = st, st.plan
	return nil
}

func (p *portal) evaluateArguments(c *command.Execute, want []types.Type) ([]types.Value, error) {
	arguments, err := c.Arguments(want)
	if err != nil {
		return nil, err
	}
	defer p.stop()
	if err := p.startQuery(arguments, nil); err != nil {
		return nil, err
	}
	row, _, err := p.program.Next()
	return slices.Clone(row), err
}
