package engine

import (
	"cmp"

	"vorodb/internal/catalog"
	"vorodb/internal/rowset"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/pages"
)

// Snapshot is an unchanging view of the database.
type Snapshot struct {
	engine     *Engine
	catalog    *catalog.Catalog
	rows       *state // whose rows it sees
	latest     *state // when it was taken
	deltas     map[OID]*delta
	repeatable bool
}

// Catalog returns the definitions as of the snapshot's taking.
func (s *Snapshot) Catalog() *catalog.Catalog { return s.catalog }

// Table returns the rows of a stored table.
func (s *Snapshot) Table(oid OID) (*View, error) {
	v := s.view(oid)
	if v == nil {
		return nil, errNoRelation(oid)
	}
	if err := v.base.shelves[0].damage; err != nil {
		return nil, err
	}
	return v, nil
}

func errNoRelation(oid OID) error {
	return sqlerr.New(sqlerr.UndefinedTable, "relation with OID %d does not exist", oid)
}

func errMissingRow(id RowID) error {
	return sqlerr.New(sqlerr.DataCorrupted, "row %d is missing from its table", id)
}

func (s *Snapshot) view(oid OID) *View {
	base, d := s.latest.store(oid), s.deltas[oid]
	switch {
	case s.catalog != s.latest.catalog && s.catalog.Table(oid) == nil:
		return nil
	case d != nil && d.fresh:
		base = newStore(d.own.table, 0)
	case base == nil:
		return nil
	case s.rows != s.latest:
		// As in PostgreSQL, a table that was made or rewritten after the snapshot looks empty.
		t := base.table
		if base = s.rows.store(oid); base == nil || base.table != t {
			base = newStore(t, 0)
		}
	}
	v := newView(s.engine.layoutOf(base.table, s.catalog), base)
	v.repeatable = s.repeatable
	if d != nil {
		v.own, v.deleted = d.own, &d.deleted
		if base.churn() >= d.builtOn { // else the view may have rows that had died before the build
			v.built = d.built
		}
		if s.rows != s.latest && d.deleted.Len() > 0 { // a cascade may have deleted rows that the snapshot never saw
			v.deleted = new(d.deleted)
			v.deleted.And(&base.live)
		}
	}
	return v
}

// Size returns the bytes that a table or an index takes, in whole pages, and 0 for anything else.
func (s *Snapshot) Size(oid OID) int64 {
	table, index := oid, OID(0)
	if def := s.catalog.Index(oid); def != nil {
		table, index = def.Table, oid
	}
	var bytes int64
	if v := s.view(table); v != nil {
		for _, sh := range []*shelf{v.shelf(index), findShelf(v.own.shelves, index)} {
			if sh != nil {
				bytes += sh.size()
			}
		}
	}
	return int64(pages.Count(bytes)) * pages.Size
}

// View is one table in one snapshot. Columns are named by position. A nil *pages.Counter counts nothing.
type View struct {
	layout     *layout
	base       *store  // the committed rows
	deleted    *RowSet // of those, by the transaction
	built      []shelf // indexes over those that are not committed
	own        *store
	repeatable bool
}

// noRows is the own store of a transaction that has written nothing.
var noRows = newStore(nil, rowset.Private)

func newView(l *layout, base *store) *View {
	return &View{layout: l, base: base, deleted: &noRows.live, own: noRows}
}

// Def returns the table's definition.
func (v *View) Def() *catalog.Table { return v.layout.def }

// Rows returns the number of rows, in constant time.
func (v *View) Rows() int { return v.base.live.Len() - v.deleted.Len() + v.own.live.Len() }

func (v *View) storeOf(id RowID) *store {
	if id >= rowset.Private {
		return v.own
	}
	return v.base
}

// leaves returns the leaves around id that say which of the view's rows are in within: live & among &^ deleted.
func (v *View) leaves(id RowID, within *RowSet) (live, deleted, among *[rowset.LeafWords]uint64) {
	set := &v.storeOf(id).live
	return set.Leaf(id), v.deleted.Leaf(id), cmp.Or(within, set).Leaf(id)
}

// Visible reports whether the row is in the view.
func (v *View) Visible(id RowID) bool {
	return v.storeOf(id).live.Contains(id) && !v.deleted.Contains(id)
}

// shelf returns an index over the committed rows, or nil if the view is older than that index.
func (v *View) shelf(index OID) *shelf {
	if sh := findShelf(v.built, index); sh != nil {
		return sh
	}
	return findShelf(v.base.shelves, index)
}

func (v *View) indexer(index OID, kind shelfKind) (*indexer, error) {
	x := v.layout.indexer(index)
	if x == nil || x.kind != kind {
		return nil, errNoRelation(index)
	}
	return x, nil
}

func (s *store) locate(c *pages.Counter, id RowID) (*part, int, error) {
	p := s.shelves[0].find(id)
	if p == nil || id < p.lo {
		return nil, 0, errMissingRow(id)
	}
	position, err := p.position(c, id)
	return p, position, err
}

func (s *store) fetch(c *pages.Counter, def *catalog.Table, id RowID, columns []int, out []types.Value) error {
	p, position, err := s.locate(c, id)
	for i := 0; err == nil && i < len(columns); i++ {
		out[i], err = p.value(c, def, position, columns[i])
	}
	return err
}

// Value returns one column of a row.
func (v *View) Value(c *pages.Counter, id RowID, column int) (types.Value, error) {
	p, position, err := v.storeOf(id).locate(c, id)
	if err != nil {
		return types.Null, err
	}
	return p.value(c, v.layout.def, position, column)
}

// Fetch sets out[i] to columns[i] of a row.
func (v *View) Fetch(c *pages.Counter, id RowID, columns []int, out []types.Value) error {
	return v.storeOf(id).fetch(c, v.layout.def, id, columns, out)
}

// evalRow computes a row's key in an index. Row is scratch space, as long as the table is wide.
func (v *View) evalRow(c *pages.Counter, x *indexer, id RowID, row []types.Value, key *indexKey) (bool, error) {
	columns, err := x.reads()
	for i := 0; err == nil && i < len(columns); i++ {
		row[columns[i]], err = v.Value(c, id, columns[i])
	}
	if err != nil {
		return false, err
	}
	return x.eval(row, key)
}
