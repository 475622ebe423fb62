package run

import (
	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/planner/plan"
)

// virtualScan reads a system relation.
type virtualScan struct {
	p       *Program
	table   *catalog.Table
	columns columnReader
	values  []Expr
	equal   []catalog.Equal
	rows    builtin.Rows // nil if an equality is with NULL
}

func (c *Compiler) virtualScan(n *plan.Scan) Operator {
	s := &virtualScan{p: c.Program, table: n.Table, columns: c.columnReader(n, plan.SetOf(n.Columns...))}
	for _, test := range n.Access.Tests {
		s.values, s.equal = append(s.values, c.Expr(test.Value)), append(s.equal, catalog.Equal{Column: test.Column})
	}
	c.OnClose(func() { s.rows = nil })
	return &filter{s, c.Expr(n.Access.Filter)}
}

func (s *virtualScan) Open() (err error) {
	s.rows = nil
	for i := range s.values {
		if ok, err := evalBound(&s.values[i], &s.equal[i].Value); !ok {
			return err
		}
	}
	s.rows, err = s.p.env.Virtual(s.p.env.Session, s.table, s.columns.positions, s.equal)
	return err
}

func (s *virtualScan) Next() (bool, error) {
	if s.rows == nil {
		return false, nil
	}
	if ok, err := s.rows(s.columns.row); !ok || err != nil {
		return false, err
	}
	s.columns.out.Load(s.columns.row)
	return true, s.p.Tick()
}
