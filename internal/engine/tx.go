package engine

import (
	"maps"
	"slices"
	"sync/atomic"

	"vorodb/internal/catalog"
	"vorodb/internal/engine/lock"
	"vorodb/pages"
)

// Isolation is a transaction's isolation level.
type Isolation uint8

// The isolation levels.
const (
	ReadCommitted Isolation = iota
	RepeatableRead
)

// Tx is a transaction: changes that are private until it commits.
type Tx struct {
	Isolation Isolation // may be changed before the first Snapshot

	session *Session
	first   *state // what a REPEATABLE READ transaction sees
	locks   []heldLock
	later   map[heldLock]bool // the locks after the first few
	marks   []mark

	firstLocks [2]heldLock // spares a short statement an allocation

	edits         []edit
	catalog, base *catalog.Catalog // base with the edits
	counters      map[OID]*counter // of the sequences that it made or restarted
	reservation   *group           // logs sequence values that it has used

	pending map[OID]*pending
	joined  []*pending     // also those that a truncation has replaced
	ticket  atomic.Uint64  // names its writerLock, or is zero
	files   []*pages.File  // all that it has written
	deltas  map[OID]*delta // frozen, or nil if they have changed since
}

// edit puts an object in the catalog, or deletes the one with the oid.
type edit struct {
	oid    OID
	object catalog.Object
	record []byte // the object in the log, from the commit on
}

func applyEdits(c *catalog.Catalog, edits []edit) *catalog.Catalog {
	for _, e := range edits {
		if e.object == nil {
			c = c.Delete(e.oid)
		} else {
			c = c.Put(e.object)
		}
	}
	return c
}

// mark is a savepoint.
type mark struct {
	locks, edits, joined int
	catalog, base        *catalog.Catalog
	counters             map[OID]*counter
	deltas               map[OID]*delta
}

// Begin starts a transaction.
func (s *Session) Begin(isolation Isolation) *Tx {
	s.tx = &Tx{Isolation: isolation, session: s}
	s.tx.locks = s.tx.firstLocks[:0]
	return s.tx
}

// Engine returns the transaction's engine.
func (tx *Tx) Engine() *Engine { return tx.session.engine }

// Catalog returns the latest committed catalog with the transaction's own changes, at any isolation level.
func (tx *Tx) Catalog() *catalog.Catalog { return tx.catalogOver(tx.Engine().Catalog()) }

func (tx *Tx) catalogOver(base *catalog.Catalog) *catalog.Catalog {
	if tx.base != base {
		tx.catalog, tx.base = applyEdits(base, tx.edits), base
	}
	return tx.catalog
}

// Snapshot returns what a statement sees: committed rows as the isolation level says, and own writes so far.
func (tx *Tx) Snapshot() *Snapshot {
	s := tx.Latest()
	if tx.Isolation == RepeatableRead {
		if tx.first == nil {
			tx.first = s.latest
		}
		s.rows, s.repeatable = tx.first, true
	}
	return s
}

// Latest is Snapshot as under READ COMMITTED, for checking constraints and rewriting tables.
func (tx *Tx) Latest() *Snapshot {
	latest := tx.session.latest()
	return &Snapshot{engine: tx.Engine(), catalog: tx.catalogOver(latest.catalog), rows: latest, latest: latest, deltas: tx.freeze()}
}

// freeze returns the transaction's changes to each table, as they are now.
func (tx *Tx) freeze() map[OID]*delta {
	if tx.deltas == nil && len(tx.pending) > 0 {
		deltas := make(map[OID]*delta, len(tx.pending))
		for oid, p := range tx.pending {
			deltas[oid] = p.freeze()
		}
		tx.deltas = deltas
	}
	return tx.deltas
}

// Savepoint marks the present state, and returns the mark's depth.
func (tx *Tx) Savepoint() int {
	tx.marks = append(tx.marks, mark{len(tx.locks), len(tx.edits), len(tx.joined),
		tx.catalog, tx.base, maps.Clone(tx.counters), tx.freeze()})
	return len(tx.marks) - 1
}

// Release forgets the mark and those after it.
func (tx *Tx) Release(mark int) { tx.marks = slices.Delete(tx.marks, mark, len(tx.marks)) }

// RollbackTo undoes all since the mark, and frees the locks taken since. The mark stays.
func (tx *Tx) RollbackTo(mark int) {
	tx.Release(mark + 1)
	m := tx.marks[mark]
	tx.edits, tx.catalog, tx.base, tx.counters = tx.edits[:m.edits], m.catalog, m.base, maps.Clone(m.counters)
	tx.leave(m.joined)
	clear(tx.pending)
	for oid, d := range m.deltas {
		d.of.restore(d)
		tx.pending[oid] = d.of
	}
	tx.deltas = m.deltas
	if tx.ticket.Load() != 0 {
		tx.renewTicket(true)
	}
	tx.releaseLocks(m.locks)
}

// renewTicket wakes those who wait for the transaction, and if it goes on, gives them something new to wait for.
func (tx *Tx) renewTicket(goesOn bool) {
	e, s := tx.Engine(), tx.session
	var next uint64
	if goesOn {
		next = e.tickets.Add(1)
		e.locks.Try(&s.owner, lock.Tag{Kind: writerLock, Number: next}, Exclusive) // nobody knows of it yet
	}
	if old := tx.ticket.Swap(next); old != 0 {
		s.release(heldLock{lock.Tag{Kind: writerLock, Number: old}, Exclusive})
	}
}

// Rollback ends the transaction. It does nothing if that has ended already.
func (tx *Tx) Rollback() {
	if tx.session.tx != tx {
		return
	}
	tx.leave(0)
	discard(tx.files)
	if tx.ticket.Load() != 0 {
		tx.renewTicket(false)
	}
	tx.releaseLocks(0)
	tx.session.pinned.Store(0)
	tx.session.tx, tx.pending, tx.deltas, tx.marks, tx.first, tx.files = nil, nil, nil, nil, nil, nil
}

// discard removes files that nothing names.
func discard(files []*pages.File) {
	for _, f := range files {
		f.MarkObsolete()
		f.Release()
	}
}
