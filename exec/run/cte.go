package run

import (
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// cte computes the rows of a common table expression as its scans ask for them, and keeps them.
type cte struct {
	columns              Slots
	initial, step        Operator
	key                  key
	seen                 *keySet // for UNION without ALL
	rows                 *rowStore
	writes               bool
	computed             *memo
	version, stepVersion *types.Value
	versions             int64

	current Operator // nil before the first row
	working span     // the rows that the running step reads
	ended   bool
}

type with struct {
	Operator
	ctes []*cte
}

func (c *Compiler) with(n *plan.With, g goal) Operator {
	if c.ctes == nil {
		c.ctes = map[*plan.CTE]*cte{}
	}
	w := new(with)
	for _, def := range n.CTEs {
		w.ctes = append(w.ctes, new(cte))
		c.ctes[def] = w.ctes[len(w.ctes)-1]
	}
	for _, def := range n.CTEs {
		t := c.ctes[def]
		*t = cte{
			columns: c.Slots(def.Row), initial: c.branch(def.Query, def.Row, goal{}), rows: c.rowStore(len(def.Row)),
			writes: def.Writes, computed: c.memo(plan.NeedsOf(def.Alone())),
			version: c.Slot(def.Version), stepVersion: c.Slot(def.StepVersion),
		}
		if def.Step != nil {
			t.step = c.branch(*def.Step, def.Row, goal{})
			if !def.All {
				t.key, t.seen = c.columnKey(def.Row), c.keySet()
			}
		}
	}
	w.Operator = c.node(n.Input, g)
	return w
}

func (w *with) Open() error {
	for _, t := range w.ctes {
		if t.computed.stale() {
			t.reset()
		}
	}
	for _, t := range w.ctes {
		for t.writes && !t.ended {
			if err := t.advance(); err != nil {
				return err
			}
		}
	}
	return w.Operator.Open()
}

func (t *cte) reset() {
	t.rows.reset()
	if t.seen != nil {
		t.seen.reset()
	}
	t.current, t.working, t.ended = nil, span{}, false
	t.bump(t.version)
}

func (t *cte) bump(version *types.Value) {
	t.versions++
	*version = types.Int(t.versions)
}

// advance does a little more of the work: it may add a row, start a step, or end.
func (t *cte) advance() error {
	if t.current == nil {
		t.current = t.initial
		return t.current.Open()
	}
	ok, err := t.current.Next()
	if err != nil {
		return err
	}
	if !ok {
		t.working = span{t.working.end, t.rows.len}
		if t.ended = t.step == nil || t.working.start == t.working.end; t.ended {
			return nil
		}
		t.bump(t.stepVersion)
		t.current = t.step
		return t.current.Open()
	}
	if t.seen != nil {
		if _, isNew, err := t.seen.add(t.key.ofColumns()); !isNew || err != nil {
			return err
		}
	}
	return t.rows.add(t.columns)
}

type cteScan struct {
	p       *Program
	source  *cte
	working bool
	out     Slots
	next    int
}

func (s *cteScan) Open() error {
	if s.next = 0; s.working {
		s.next = s.source.working.start
	}
	return nil
}

func (s *cteScan) Next() (bool, error) {
	t := s.source
	if s.working && s.next == t.working.end {
		return false, nil
	}
	for s.next == t.rows.len {
		if t.ended {
			return false, nil
		}
		if err := t.advance(); err != nil {
			return false, err
		}
	}
	s.out.Load(t.rows.at(s.next))
	s.next++
	return true, s.p.Tick()
}
