package write

import (
	"slices"

	"vorodb/exec/run"
	"vorodb/internal/catalog"
	"vorodb/internal/engine"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// source locks the stored row behind the current row of an input.
type source struct {
	p       *run.Program
	table   catalog.OID
	mode    engine.RowLock
	wait    engine.Wait
	rowID   *types.Value
	columns []int     // those that expressions read
	slots   run.Slots // for each of columns, and then for each of derived
	derived []run.Expr
	recheck run.Expr

	moved bool
	other []types.Value // the version that is not in the slots
}

// newSource must come before the input is compiled: they share subqueries, and EXPLAIN measures those compiled last.
func newSource(c *run.Compiler, n *plan.Source, mode engine.RowLock) *source {
	s := &source{p: c.Program, table: n.Table.OID, mode: mode, rowID: c.Slot(n.RowID), recheck: c.Expr(n.Recheck)}
	for position, col := range n.Columns {
		if col != 0 {
			s.columns, s.slots = append(s.columns, position), append(s.slots, c.Slot(col))
		}
	}
	for _, d := range n.Derived {
		s.derived, s.slots = append(s.derived, c.Expr(d.Value)), append(s.slots, c.Slot(d.Col))
	}
	s.other = make([]types.Value, len(s.slots))
	c.OnClose(func() {
		s.moved = false
		clear(s.other)
	})
	return s
}

// lock returns false for a row that is to be passed over. If the row has moved, the frame then has its newest version.
func (s *source) lock(w *engine.Writer) (engine.RowID, bool, error) {
	id, outcome, err := w.Lock(s.p.Context, engine.RowID(s.rowID.Int()), s.mode, s.wait)
	if err != nil || outcome != engine.Moved {
		return id, err == nil && outcome == engine.Locked, err
	}
	if err := w.Fetch(id, s.columns, s.other[:len(s.columns)]); err != nil {
		return id, false, err
	}
	s.swap()
	err = s.slots[len(s.columns):].Compute(s.derived)
	return id, err == nil, err
}

// qualifies reports whether the statement still wants the row that lock has locked.
func (s *source) qualifies() (bool, error) {
	if !s.moved {
		return true, nil
	}
	return s.recheck.Holds()
}

// restore gives the input its own values back, for a join may have more rows to pair them with.
func (s *source) restore() {
	if s.moved {
		s.swap()
	}
}

func (s *source) swap() {
	s.moved = !s.moved
	for i, slot := range s.slots {
		*slot, s.other[i] = s.other[i], *slot
	}
}

// change is an UPDATE or a DELETE.
type change struct {
	*table
	input   run.Operator
	source  *source
	columns []int        // to fetch
	set     []assignment // nil for a DELETE
}

func (s *Session) update(c *run.Compiler, n *plan.Update) run.Operator {
	op := &change{table: s.table(c, s.env().Catalog, &n.Target), source: newSource(c, &n.Source, engine.ForNoKeyUpdate), set: assignments(c, n.Set)}
	op.columns = op.columnsWhere(func(position int) bool {
		return n.Set[position] == nil || slices.Contains(op.keyed, position) || op.watched(position)
	})
	op.input = c.Node(n.Input)
	return op
}

func (s *Session) delete(c *run.Compiler, n *plan.Delete) run.Operator {
	op := &change{table: s.table(c, s.env().Catalog, &plan.Target{Table: n.Source.Table}), source: newSource(c, &n.Source, engine.ForUpdate)}
	op.columns = op.columnsWhere(op.watched)
	op.input = c.Node(n.Input)
	return op
}

func (op *change) Open() error {
	if err := op.open(op.source.p.Context, op.source.p.Snapshot); err != nil {
		return err
	}
	return op.input.Open()
}

func (op *change) Next() (bool, error) {
	for {
		op.source.restore()
		if ok, err := op.input.Next(); !ok || err != nil {
			return false, err
		}
		id, ok, err := op.source.lock(op.writer)
		if ok {
			ok, err = op.source.qualifies()
		}
		if ok {
			err = op.apply(id)
		}
		if ok || err != nil {
			return err == nil, err
		}
	}
}

func (op *change) apply(id engine.RowID) error {
	if err := op.fetch(id, op.columns); err != nil {
		return err
	}
	if op.set == nil {
		return op.delete(op.source.p.Context, id)
	}
	if err := assign(op.row, op.set); err != nil {
		return err
	}
	return op.update(op.source.p.Context, id)
}

// lockRows is SELECT FOR UPDATE and its weaker forms.
type lockRows struct {
	session *Session
	input   run.Operator
	sources []*source
	lockers []*engine.Writer // for each source
}

var rowLocks = [...]engine.RowLock{
	plan.ForKeyShare: engine.ForKeyShare, plan.ForShare: engine.ForShare,
	plan.ForNoKeyUpdate: engine.ForNoKeyUpdate, plan.ForUpdate: engine.ForUpdate,
}

func (s *Session) lockRows(c *run.Compiler, n *plan.LockRows) run.Operator {
	op := &lockRows{session: s, lockers: make([]*engine.Writer, len(n.Locks))}
	for _, lock := range n.Locks {
		source := newSource(c, &lock.Source, rowLocks[lock.Strength])
		if lock.NoWait {
			source.wait = engine.NoWait
		} else if lock.SkipLocked {
			source.wait = engine.SkipLocked
		}
		op.sources = append(op.sources, source)
	}
	op.input = c.Node(n.Input)
	c.OnClose(func() { clear(op.lockers) })
	return op
}

func (op *lockRows) Open() error {
	for i, s := range op.sources {
		s.restore()
		view, err := s.p.Snapshot.Table(s.table)
		if err != nil {
			return err
		}
		if op.lockers[i], err = op.session.tx.Locker(s.p.Context, view); err != nil {
			return err
		}
	}
	return op.input.Open()
}

func (op *lockRows) Next() (bool, error) {
	for {
		for _, s := range slices.Backward(op.sources) { // two may have derived the same column
			s.restore()
		}
		if ok, err := op.input.Next(); !ok || err != nil {
			return false, err
		}
		if ok, err := op.lockAll(); ok || err != nil {
			return ok, err
		}
	}
}

// lockAll tests no condition until it has the newest version of every row, since a join's reads several.
func (op *lockRows) lockAll() (bool, error) {
	for i, s := range op.sources {
		if _, ok, err := s.lock(op.lockers[i]); !ok {
			return false, err
		}
	}
	for _, s := range op.sources {
		if ok, err := s.qualifies(); !ok {
			return false, err
		}
	}
	return true, nil
}
