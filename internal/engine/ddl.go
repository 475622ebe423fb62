package engine

import (
	"context"
	"time"

	"vorodb/internal/catalog"
	"vorodb/internal/rowset"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

func (tx *Tx) edit(e edit) {
	tx.catalog = applyEdits(tx.Catalog(), []edit{e})
	tx.edits = append(tx.edits, e)
}

// Put adds or replaces objects. A new stored table or sequence gets its storage; a new index must come through
// BuildIndex instead. The caller holds the locks that PostgreSQL would: AccessExclusive to change a table's columns.
// Columns may be added (older rows have Column.Missing) or dropped freely; another type needs Rewrite.
func (tx *Tx) Put(objects ...catalog.Object) {
	for _, object := range objects {
		oid := object.Head().OID
		isNew := tx.Catalog().Object(oid) == nil
		tx.edit(edit{oid: oid, object: object})
		switch o := object.(type) {
		case *catalog.Table:
			if isNew && o.Kind == catalog.Stored {
				tx.join(newTable(oid), true)
			}
		case *catalog.Sequence:
			if isNew {
				tx.RestartSequence(o, o.Start)
			}
		}
	}
}

// Delete removes an object, and its storage with it.
func (tx *Tx) Delete(oid OID) {
	if index := tx.Catalog().Index(oid); index != nil {
		if t := tx.tableOf(index.Table); t != nil {
			tx.join(t, false) // so that the commit looks at its indexes
		}
	}
	tx.edit(edit{oid: oid})
}

// Truncate locks a table and empties it.
func (tx *Tx) Truncate(ctx context.Context, table OID) error {
	if err := tx.LockTable(ctx, table, AccessExclusive); err != nil {
		return err
	}
	if tx.Catalog().Table(table) == nil {
		return errNoRelation(table)
	}
	tx.join(newTable(table), true)
	return nil
}

// Rewrite replaces old's table with convert of each of old's rows, and rebuilds its indexes. Lock the table, take old
// from tx.Latest(), Put the new definitions of the table and its indexes, and then call it. Convert gets a row by
// position under the old definition, and returns one under the new; it may reuse the slice.
func (tx *Tx) Rewrite(ctx context.Context, old *View, convert func(row []types.Value) ([]types.Value, error)) error {
	oid := old.Def().OID
	if err := tx.Truncate(ctx, oid); err != nil {
		return err
	}
	w, err := tx.Writer(ctx, tx.Latest().view(oid))
	if err != nil {
		return err
	}
	var columns []int
	for position := range old.Def().Live() {
		columns = append(columns, position)
	}
	var s Scanner
	s.Reset(old, nil, columns, nil)
	err = s.eachRow(ctx, 0, rowset.End, func(_ RowID, row []types.Value) error {
		row, err := convert(row)
		if err == nil {
			_, _, err = w.Insert(ctx, row)
		}
		return err
	})
	for _, x := range w.layout.indexes {
		if err == nil && (x.kind == vectorShelf || x.deferrable) {
			err = tx.BuildIndex(ctx, x.def, false)
		}
	}
	return err
}

// BuildIndex puts the index in the catalog and builds it, or builds it anew. It locks the table against writers:
// throughout, or if concurrently, at most for a moment at the end. Duplicates in a unique index give 23505.
func (tx *Tx) BuildIndex(ctx context.Context, index *catalog.Index, concurrently bool) error {
	mode := Share
	if concurrently = concurrently && tx.pending[index.Table] == nil; concurrently {
		mode = ShareUpdateExclusive
	}
	if err := tx.LockTable(ctx, index.Table, mode); err != nil {
		return err
	}
	if tx.Put(index); index.Kind() == catalog.Inert {
		return nil
	}
	v, err := tx.Latest().Table(index.Table)
	if err != nil {
		return err
	}
	p := tx.join(v.base.table, false)
	if err := p.finishSpill(ctx); err != nil {
		return err
	}
	b := builder{tx.Engine(), &tx.files, &progress{build: Build{Session: tx.session.owner.ID, Table: index.Table,
		Index: index.OID, Concurrent: concurrently, Total: int64(v.Rows())}}}
	tx.session.build.Store(b.progress)
	defer tx.session.build.Store(nil)

	x := v.layout.indexer(index.OID)
	if x.kind == vectorShelf { // it need not cover what others add meanwhile
		sh, err := b.train(ctx, v, x)
		if err == nil {
			p.adopt(v, sh, shelf{index: index.OID, kind: vectorShelf})
		}
		return err
	}
	committed, err := b.runs(ctx, v, x, 0, v.base.next)
	if err == nil && concurrently {
		v, err = tx.catchUp(ctx, b, v, x, &committed)
	}
	if err != nil {
		return err
	}
	own, err := b.runs(ctx, v, x, rowset.Private, v.own.next)
	if err != nil {
		return err
	}
	p.adopt(v, committed, own)
	return tx.Latest().view(index.Table).verifyUnique(ctx, x)
}

// adopt takes in a new index: its shelves over the view's committed rows, and over the transaction's own.
func (p *pending) adopt(v *View, committed, own shelf) {
	p.change(func() {
		built := []shelf{committed}
		for _, sh := range p.built {
			if sh.index != committed.index {
				built = append(built, sh)
			}
		}
		p.built, p.builtOn = built, v.base.churn()
		p.own.arrange(v.layout, []shelf{own})
	})
}

// catchUpWait is the longest that a concurrent build queues for its lock, and so holds up new writers.
const catchUpWait = 50 * time.Millisecond

// catchUp adds to an ordered index the rows that others commit, until it gets the lock that stops them.
// It returns the view that the index then covers.
func (tx *Tx) catchUp(ctx context.Context, b builder, v *View, x *indexer, sh *shelf) (*View, error) {
	t, s := v.base.table, tx.session
	share := heldLock{objectTag(t.oid), Share}
	for locked, patience := false, catchUpWait; ; patience += catchUpWait {
		from := v.base.next
		v = tx.Latest().view(t.oid)
		more, err := b.runs(ctx, v, x, from, v.base.next)
		if sh.parts = append(sh.parts, more.parts...); err != nil || locked {
			return v, err
		}
		b.progress.enter("waiting for writers before validation")
		for _, ticket := range t.ticketsOfOthers(tx) {
			if err := s.awaitWriter(ctx, ticket); err != nil {
				return nil, err
			}
		}
		err = tx.Engine().locks.Acquire(ctx, &s.owner, share.tag, share.mode, patience)
		if locked = err == nil; locked {
			tx.locks = append(tx.locks, share)
		} else if !sqlerr.Is(err, sqlerr.LockNotAvailable) {
			return nil, err
		}
	}
}

func (t *table) ticketsOfOthers(tx *Tx) (tickets []uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range t.writers {
		if p.tx != tx && (p.own.next > rowset.Private || p.deleted.Len() > 0) {
			tickets = append(tickets, p.tx.ticket.Load())
		}
	}
	return tickets
}

// verifyUnique looks for two rows of the view that break a unique index.
func (v *View) verifyUnique(ctx context.Context, x *indexer) error {
	if !x.def.Unique {
		return nil
	}
	var previous, harmless string
	var key indexKey
	row := make([]types.Value, len(v.Def().Columns))
	return v.eachEntry(ctx, x, func(text string, id RowID) error {
		if text != previous || text == harmless {
			previous = text
			return nil
		}
		_, err := v.evalRow(nil, x, id, row, &key)
		if harmless = text; err == nil && x.unique(&key) {
			err = x.violation("could not create unique index", "is duplicated", &key)
		}
		return err
	})
}

// eachEntry yields the entries of an ordered index for the view's rows, in order.
func (v *View) eachEntry(ctx context.Context, x *indexer, yield func(key string, id RowID) error) error {
	var k KeyCursor
	err := k.Seek(v, nil, x.def.OID, KeyRange{})
	for err == nil && ctx.Err() == nil {
		entry, ok, failure := k.next()
		if !ok {
			return failure
		}
		err = yield(entry.Key, entry.Row)
	}
	if err == nil {
		err = context.Cause(ctx)
	}
	return err
}
