package engine

import (
	"context"
	"slices"

	"vorodb/internal/engine/keys"
	"vorodb/internal/rowset"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

// Writer changes one table for one statement. Rows are indexed by position, dropped columns included.
type Writer struct {
	// Arbiters are ON CONFLICT's unique indexes. They are checked first, and only they give a conflict.
	Arbiters []OID

	view    *View
	pending *pending
	layout  *layout // as of the table's locking, which may be later than the view

	state  *state
	latest *store // in state

	keys   []rowKey // of the row being inserted, one for each index of the layout
	cursor keys.Cursor
}

type rowKey struct {
	indexKey
	text    string // "" if the row is not in an ordered index
	checked bool   // no other row may have it
}

// Writer starts writing to the table of a statement's view. It takes the lock RowExclusive.
func (tx *Tx) Writer(ctx context.Context, v *View) (*Writer, error) {
	w, err := tx.newWriter(ctx, v, RowExclusive)
	if err == nil {
		w.keys = make([]rowKey, len(w.layout.indexes))
	}
	return w, err
}

// Locker is Writer for SELECT FOR UPDATE and foreign keys: it takes only RowShare, and serves only Lock and Fetch.
func (tx *Tx) Locker(ctx context.Context, v *View) (*Writer, error) {
	return tx.newWriter(ctx, v, RowShare)
}

func (tx *Tx) newWriter(ctx context.Context, v *View, mode LockMode) (*Writer, error) {
	t := v.base.table
	if err := tx.LockTable(ctx, t.oid, mode); err != nil {
		return nil, err
	}
	c := tx.Catalog()
	if def := c.Table(t.oid); def == nil || tx.tableOf(t.oid) != t || len(def.Columns) != len(v.Def().Columns) {
		return nil, sqlerr.New(sqlerr.SerializationFailure, `could not serialize access due to concurrent change of table "%s"`, v.Def().Name)
	}
	return &Writer{view: v, pending: tx.join(t, false), layout: tx.Engine().layoutOf(t, c)}, nil
}

// tableOf returns the table that has the oid now, or nil.
func (tx *Tx) tableOf(oid OID) *table {
	if p := tx.pending[oid]; p != nil && p.fresh {
		return p.table
	}
	if s := tx.session.latest().store(oid); s != nil {
		return s.table
	}
	return nil
}

// refresh updates w.latest. Under the table's mutex, it then holds the rows of every writer that has left.
func (w *Writer) refresh() {
	p := w.pending
	if p.fresh {
		w.latest = w.view.base
	} else if s := p.tx.session.latest(); s != w.state {
		w.state, w.latest = s, s.store(p.table.oid)
	}
}

// Fetch is View.Fetch for the row that Lock or Insert last returned, even if it is newer than the view.
func (w *Writer) Fetch(id RowID, columns []int, out []types.Value) error {
	s := w.latest
	if w.view.Visible(id) {
		s = w.view.storeOf(id)
	} else if id >= rowset.Private {
		s = w.pending.own
	}
	return s.fetch(nil, w.layout.def, id, columns, out)
}

// Wrote reports whether this transaction made the row after the view was taken.
func (w *Writer) Wrote(id RowID) bool { return id >= w.view.own.next }

// Insert adds a copy of the row and returns its id. It waits for transactions that hold one of its unique keys.
// If an arbiter has the key, it adds nothing and returns the row that is in the way, with conflict set.
// Any other duplicate is PostgreSQL's 23505. Indexes of deferrable constraints are not checked: see CheckUnique.
// Many rows go straight to segments, so memory stays bounded.
func (w *Writer) Insert(ctx context.Context, row []types.Value) (id RowID, conflict bool, err error) {
	return w.insert(ctx, row, w.Arbiters)
}

func (w *Writer) insert(ctx context.Context, row []types.Value, arbiters []OID) (RowID, bool, error) {
	if err := w.makeRoom(ctx); err != nil {
		return 0, false, err
	}
	for i := range w.keys {
		if err := w.computeKey(i, row); err != nil {
			return 0, false, err
		}
	}
	for {
		var c clash
		var err error
		w.pending.change(func() {
			if c, err = w.firstClash(arbiters); err == nil && c.rows == 0 && c.ticket == 0 {
				c.row = w.add(row)
			}
		})
		switch {
		case err == nil && c.ticket != 0:
			if err = w.pending.tx.session.awaitWriter(ctx, c.ticket); err == nil {
				continue
			}
		case err != nil || c.rows == 0:
		case !slices.Contains(arbiters, w.layout.indexes[c.index].def.OID):
			err = w.duplicate(c.index)
		case w.view.repeatable && c.row < rowset.Private && !w.view.Visible(c.row):
			err = errConcurrent("update")
		}
		return c.row, err == nil && c.rows > 0, err
	}
}

// makeRoom starts a spill if the rows in memory have reached their limit.
func (w *Writer) makeRoom(ctx context.Context) error {
	p := w.pending
	if tail := p.own.shelves[0].openPart(); tail != nil && p.tx.Engine().limits.spill.reachedBy(tail) {
		return p.startSpill(ctx, w.layout)
	}
	return nil
}

func (w *Writer) computeKey(i int, row []types.Value) error {
	x, key := w.layout.indexes[i], &w.keys[i]
	key.text, key.checked = "", false
	// A vector index's expression is computed only so that a row on which it fails is refused.
	ok, err := x.eval(row, &key.indexKey)
	if ok && err == nil && x.kind == keyShelf {
		key.text, key.checked = x.encode(&key.indexKey), x.unique(&key.indexKey) && !x.deferrable
	}
	return err
}

func (w *Writer) add(row []types.Value) RowID {
	own := w.pending.own
	if !slices.EqualFunc(own.shelves[1:], w.layout.indexes, func(sh shelf, x *indexer) bool { return sh.index == x.def.OID }) {
		own.arrange(w.layout, nil)
	}
	id := own.next
	own.next++
	own.live.Add(id)
	own.shelves[0].addRow(id, w.pending.arena.copy(row))
	for i := range w.keys {
		if sh := &own.shelves[i+1]; sh.kind == keyShelf {
			sh.addKey(id, w.keys[i].text)
		}
	}
	return id
}

// clash is what stands in the way of a key.
type clash struct {
	index  int    // in the layout
	rows   int    // that have the key for certain
	row    RowID  // one of them
	ticket uint64 // of a transaction whose end will decide about another, or zero
}

func (w *Writer) firstClash(arbiters []OID) (clash, error) {
	for _, arbiter := range [...]bool{true, false} {
		for i, x := range w.layout.indexes {
			if w.keys[i].checked && slices.Contains(arbiters, x.def.OID) == arbiter {
				if c, err := w.findClash(i); err != nil || c.rows > 0 || c.ticket != 0 {
					return c, err
				}
			}
		}
	}
	return clash{}, nil
}

// findClash looks for the key in w.keys[i] among committed, own and others' rows.
func (w *Writer) findClash(i int) (c clash, err error) {
	w.refresh()
	p, index, key := w.pending, w.layout.indexes[i].def.OID, w.keys[i].text
	c.index = i
	each := func(sh *shelf, found func(RowID)) {
		if sh == nil || err != nil {
			return
		}
		w.cursor.Reset(nil, keys.Bounds{Low: key, Exact: true})
		if err = sh.seek(&w.cursor); err == nil {
			err = w.cursor.Each(func(entry keys.Entry) error {
				found(entry.Row)
				return nil
			})
		}
	}
	committed := findShelf(p.built, index)
	if committed == nil {
		committed = findShelf(w.latest.shelves, index)
	}
	each(committed, func(id RowID) {
		if !w.latest.live.Contains(id) || p.deleted.Contains(id) {
			return
		}
		c.rows, c.row = c.rows+1, id
		for _, other := range p.table.writers {
			if other.deleted.Contains(id) {
				c.ticket = other.tx.ticket.Load()
			}
		}
	})
	each(findShelf(p.own.shelves, index), func(id RowID) {
		if p.own.live.Contains(id) {
			c.rows, c.row = c.rows+1, id
		}
	})
	for _, other := range p.table.writers {
		if other != p { // even its dead rows count, since a rollback to a savepoint may revive them
			each(findShelf(other.own.shelves, index), func(RowID) { c.ticket = other.tx.ticket.Load() })
		}
	}
	return c, err
}

func (w *Writer) duplicate(i int) error {
	return w.layout.indexes[i].violation("duplicate key value violates unique constraint", "already exists", &w.keys[i].indexKey)
}

// CheckUnique returns 23505 if more than one row has the key that row has in the index.
func (w *Writer) CheckUnique(ctx context.Context, index OID, row []types.Value) error {
	i := slices.IndexFunc(w.layout.indexes, func(x *indexer) bool { return x.def.OID == index })
	if i < 0 {
		return nil // dropped since
	}
	err := w.computeKey(i, row)
	for err == nil && w.keys[i].text != "" && w.layout.indexes[i].unique(&w.keys[i].indexKey) {
		var c clash
		switch w.pending.change(func() { c, err = w.findClash(i) }); {
		case err != nil:
		case c.ticket != 0:
			err = w.pending.tx.session.awaitWriter(ctx, c.ticket)
		case c.rows > 1:
			err = w.duplicate(i)
		default:
			return nil
		}
	}
	return err
}

// Delete removes a row that is locked ForUpdate.
func (w *Writer) Delete(id RowID) (err error) {
	p := w.pending
	p.change(func() {
		switch {
		case id >= rowset.Private:
			if p.own.live.Remove(id); len(p.tx.marks) == 0 {
				p.own.forgetKeys(id)
			}
		case p.locked[ForUpdate].Contains(id) || p.locked[ForNoKeyUpdate].Contains(id):
			p.deleted.Add(id)
		default:
			err = sqlerr.New(sqlerr.InternalError, "row %d is changed without a lock", id)
		}
	})
	return err
}

// Update replaces a row that is locked ForNoKeyUpdate, or ForUpdate if a key changes. It returns the new version.
func (w *Writer) Update(ctx context.Context, id RowID, row []types.Value) (RowID, error) {
	if err := w.Delete(id); err != nil {
		return 0, err
	}
	version, _, err := w.insert(ctx, row, nil)
	if origin, committed := w.pending.origin(id); err == nil && committed {
		w.pending.change(func() { w.pending.moves = append(w.pending.moves, move{origin, version}) })
	}
	return version, err
}
