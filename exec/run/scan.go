package run

import (
	"vorodb/internal/catalog"
	"vorodb/internal/engine"
	"vorodb/internal/types"
	"vorodb/pages"
	"vorodb/planner/plan"
)

func (c *Compiler) scan(n *plan.Scan, g goal) Operator {
	switch {
	case n.Table.Kind == catalog.Virtual:
		return c.virtualScan(n)
	case n.Access.Nearest != nil:
		return c.nearestScan(n, g)
	}
	t := c.table(n)
	filtered := n.Access.Filter.Needs().Columns
	early, late := plan.SetOf(n.Columns...), plan.ColSet{}
	if n.Access.Sparse {
		early, late = filtered, early.Minus(filtered)
	}
	return &tableScan{table: t, finder: c.finder(n, t, early), late: c.columnReader(n, late)}
}

// table is what the parts of one scan share.
type table struct {
	p       *Program
	oid     catalog.OID
	view    *engine.View
	measure *measure       // nil unless the Program is analysed
	io      *pages.Counter // likewise
	rowID   *types.Value
}

func (c *Compiler) table(n *plan.Scan) *table {
	t := &table{p: c.Program, oid: n.Table.OID, measure: c.measures[n], rowID: c.Slot(n.RowID)}
	if t.measure != nil {
		t.io = &t.measure.io
	}
	c.OnClose(func() { t.view = nil })
	return t
}

func (t *table) open() (err error) {
	t.io.Restart()
	if t.view == nil {
		t.view, err = t.p.Snapshot.Table(t.oid)
	}
	return err
}

// columnReader reads some of a table's columns into their slots.
type columnReader struct {
	positions []int
	out       Slots
	row       []types.Value
}

func (c *Compiler) columnReader(n *plan.Scan, wanted plan.ColSet) (r columnReader) {
	for position, col := range n.Columns {
		if wanted.Has(col) {
			r.positions, r.out = append(r.positions, position), append(r.out, c.Slot(col))
		}
	}
	r.row = make([]types.Value, len(r.out))
	return r
}

func (r *columnReader) fetch(t *table, id engine.RowID) error {
	*t.rowID = types.Int(int64(id))
	if len(r.positions) == 0 {
		return nil
	}
	err := t.view.Fetch(t.io, id, r.positions, r.row)
	r.out.Load(r.row)
	return err
}

// tableScan yields the rows that a finder finds.
type tableScan struct {
	*table
	finder *finder
	late   columnReader
}

func (s *tableScan) Open() error {
	if err := s.open(); err != nil {
		return err
	}
	return s.finder.start()
}

func (s *tableScan) Next() (bool, error) {
	id, ok, err := s.finder.next()
	if ok && err == nil && s.late.positions != nil {
		err = s.late.fetch(s.table, id)
	}
	return ok && err == nil, err
}

// finder finds the rows that pass a scan's conditions, and reads the columns that its filter needs.
type finder struct {
	*table
	keys    *keyLookup // nil for none
	tests   []columnTest
	filter  Expr
	columns columnReader

	scanner engine.Scanner
	batch   int // the rows in the scanner's batch
	row     int
}

func (c *Compiler) finder(n *plan.Scan, t *table, columns plan.ColSet) *finder {
	f := &finder{table: t, filter: c.Expr(n.Access.Filter), columns: c.columnReader(n, columns)}
	if n.Access.Keys != nil {
		f.keys = c.keyLookup(n.Access.Keys)
	}
	for _, test := range n.Access.Tests {
		f.tests = append(f.tests, c.columnTest(test))
	}
	c.OnClose(func() { f.scanner = engine.Scanner{} })
	return f
}

func (f *finder) start() error {
	if f.keys != nil {
		return f.keys.start(f.table)
	}
	set, err := f.candidates()
	f.scanWithin(set)
	return err
}

// candidates returns the rows that pass the keys and the tests, or nil if there are neither.
func (f *finder) candidates() (set *engine.RowSet, err error) {
	if f.keys != nil {
		set = new(engine.RowSet)
		return set, f.keys.each(f.table, set.Add)
	}
	for i := 0; i < len(f.tests) && err == nil; i++ {
		set, err = f.tests[i].match(f.table, set)
	}
	return set, err
}

func (f *finder) scanWithin(set *engine.RowSet) {
	f.scanner.Reset(f.view, f.io, f.columns.positions, set)
	f.batch, f.row = 0, 0
}

func (f *finder) next() (id engine.RowID, ok bool, err error) {
	if f.keys == nil {
		return f.nextScanned()
	}
	for {
		if id, ok, err = f.keys.next(f.table); !ok || err != nil {
			return 0, false, err
		}
		if ok, err = f.passes(id); ok || err != nil {
			return id, ok, err
		}
	}
}

func (f *finder) nextScanned() (engine.RowID, bool, error) {
	for {
		if f.row == f.batch {
			if ok, err := f.scanner.Next(); !ok || err != nil {
				return 0, false, err
			}
			f.batch, f.row = len(f.scanner.IDs), 0
		}
		row := f.row
		f.row++
		for i, slot := range f.columns.out {
			*slot = f.scanner.Columns[i][row]
		}
		id := f.scanner.IDs[row]
		*f.rowID = types.Int(int64(id))
		if f.filter.Missing() {
			return id, true, f.p.Tick()
		}
		if ok, err := f.check(); ok || err != nil {
			return id, ok, err
		}
	}
}

// passes applies the filter to one row.
func (f *finder) passes(id engine.RowID) (bool, error) {
	if err := f.columns.fetch(f.table, id); err != nil {
		return false, err
	}
	return f.check()
}

func (f *finder) check() (bool, error) {
	if err := f.p.Tick(); err != nil {
		return false, err
	}
	ok, err := f.filter.Holds()
	if !ok && f.measure != nil {
		f.measure.removed++
	}
	return ok, err
}

// passing returns the rows of set, or of the table if that is nil, that pass the filter.
func (f *finder) passing(set *engine.RowSet) (*engine.RowSet, error) {
	passed := new(engine.RowSet)
	for f.scanWithin(set); ; {
		id, ok, err := f.nextScanned()
		if !ok || err != nil {
			return passed, err
		}
		passed.Add(id)
	}
}
