package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"vorodb/internal/catalog"
	"vorodb/internal/rowset"
	"vorodb/internal/sqlerr"
	"vorodb/pages"
)

// Commit makes the transaction durable and visible, or else rolls it back.
func (tx *Tx) Commit(ctx context.Context) error {
	if len(tx.pending) == 0 && len(tx.edits) == 0 && len(tx.counters) == 0 && tx.reservation == nil {
		tx.Rollback()
		return nil
	}
	written := tx.pending
	if err := tx.commit(ctx); err != nil {
		return err
	}
	for oid, p := range written {
		tx.Engine().keepPace(ctx, oid, p.own.live.Len())
	}
	return nil
}

// maxUnsealed is how many tails of a table may wait in memory before its writers wait too.
const maxUnsealed = 8

// keepPace does the upkeep that a writer owes after adding rows: a bulk load returns with its rows indexed,
// and nobody outruns sealing. The rows are committed whatever happens here, so errors are left to the lanes.
func (e *Engine) keepPace(ctx context.Context, table OID, added int) {
	s := e.published.Load().store(table)
	if s == nil || added == 0 {
		return
	}
	unsealed := 0
	for _, p := range s.shelves[0].parts {
		if p.inMemory {
			unsealed++
		}
	}
	if unsealed > maxUnsealed {
		_ = e.settle(ctx, table, storageLane, false)
	}
	if added >= e.limits.tail.rows {
		if stop := s.table.polishing.Load(); stop != nil { // a retraining takes as long as the table is large, and can wait
			(*stop)()
		}
		_ = e.settle(ctx, table, vectorLane, false)
	}
}

func (tx *Tx) commit(ctx context.Context) (err error) {
	defer tx.Rollback()
	e, c := tx.Engine(), tx.Catalog()
	changed := len(tx.edits) > 0 || len(tx.counters) > 0
	var logged int64
	for oid, p := range tx.pending {
		if c.Table(oid) == nil {
			continue
		}
		changed = changed || p.changesRows()
		if tail := p.own.shelves[0].openPart(); tail != nil {
			if logged += tail.bytes; p.spill != nil || e.limits.direct.reachedBy(tail) || logged > e.limits.spill.bytes {
				err = p.startSpill(ctx, e.layoutOf(p.table, c))
			}
		}
		if err == nil {
			err = p.finishSpill(ctx)
		}
		if err != nil {
			return err
		}
	}
	if !changed {
		return e.await(tx.reservation)
	}
	if err := encodeEdits(tx.edits); err != nil {
		return err
	}
	return e.commit(tx.apply)
}

func (d *delta) changesRows() bool {
	return d.fresh || d.own.next > rowset.Private || d.deleted.Len() > 0 || len(d.built) > 0
}

// apply makes the transaction's changes to the next state, and logs them.
func (tx *Tx) apply(next *state) {
	e := tx.Engine()
	if len(tx.edits) > 0 {
		next.catalog = tx.catalogOver(next.catalog)
		logCatalog(e.group.batch, tx.edits, e.lastOID.Load())
	}
	for oid, c := range tx.counters {
		e.counters[oid], e.group.counters[oid] = c, c
	}
	for _, edit := range tx.edits {
		if edit.object == nil && next.catalog.Object(edit.oid) == nil {
			e.drop(next, edit.oid)
		}
	}
	for oid, p := range tx.pending {
		if next.catalog.Table(oid) == nil || !p.changesRows() && len(tx.edits) == 0 {
			continue
		}
		s := newStore(p.table, 0)
		if !p.fresh {
			s = next.store(oid).clone()
		}
		s.version = next.seq
		s.arrange(e.layoutOf(p.table, next.catalog), p.built)
		s.absorb(&p.delta, e.limits.tail)
		e.setStore(next, oid, s)
		if len(tx.files) > 0 { // from here on the log may name them, even if the commit fails
			tx.files = unused(tx.files, s)
		}
	}
}

func (e *Engine) drop(next *state, oid OID) {
	if next.store(oid) != nil {
		e.setStore(next, oid, nil)
	}
	if e.counters[oid] != nil {
		delete(e.counters, oid)
		e.group.counters[oid] = nil
	}
}

// unused returns the files that s does not use.
func unused(files []*pages.File, s *store) []*pages.File {
	used := map[*pages.File]bool{}
	for f := range s.files() {
		used[f] = true
	}
	return slices.DeleteFunc(files, func(f *pages.File) bool { return used[f] })
}

// absorb commits a delta to s: its rows get the next ids.
func (s *store) absorb(d *delta, tail limit) {
	s.live.AndNot(&d.deleted)
	if d.deleted.Len() < tail.rows { // more than that are cheaper to leave to upkeep
		for id := range d.deleted.All() {
			s.forgetKeys(id)
		}
	}
	if len(d.moves) > 0 {
		s.table.history.add(&update{seq: s.version, first: s.next, moves: d.moves, rekeyed: d.locked[ForUpdate]})
	}
	shift := s.next - rowset.Private
	for first, word := range d.own.live.Words() {
		s.live.AddWord(first+shift, word)
	}
	s.live.Freeze()
	s.next = d.own.next + shift
	for i := range s.shelves {
		sh := &s.shelves[i]
		if own := findShelf(d.own.shelves, sh.index); own != nil {
			sh.absorb(own, shift, &s.live)
		}
		if p := sh.openPart(); p != nil && tail.reachedBy(p) {
			p.open = false
		}
	}
}

func (sh *shelf) absorb(own *shelf, shift RowID, live *RowSet) {
	for _, p := range own.parts {
		if !p.inMemory {
			p = new(*p)
			p.lo, p.hi = p.lo+shift, p.hi+shift
			sh.closePart()
			sh.parts = append(sh.parts, p)
			continue
		}
		// The open part must not stretch over ids that were spilled and then left out as dead.
		if last := sh.openPart(); last != nil && last.hi != p.lo+shift {
			last.open = false
		}
		for i := range p.hi - p.lo {
			switch id := p.lo + i + shift; {
			case sh.kind == rowShelf && live.Contains(id):
				sh.addRow(id, p.tail[i])
			case sh.kind == rowShelf:
				sh.addRow(id, nil)
			case live.Contains(id):
				sh.addKey(id, p.run.Key(i))
			default:
				sh.addKey(id, "")
			}
		}
	}
}

// setStore replaces a table's store in the next state, or removes it, and logs the difference.
func (e *Engine) setStore(next *state, oid OID, s *store) {
	old := next.store(oid)
	if s == nil {
		next.stores.Delete(oid)
	} else {
		next.stores.Set(oid, s)
	}
	if logStore(e.group.batch, oid, old, s) {
		if files := unused(slices.Collect(old.files()), s); len(files) > 0 {
			e.garbage = append(e.garbage, garbage{next.seq, files})
		}
	}
}

// group is commits that share one write and sync of the log.
type group struct {
	number   uint64
	batch    *pebble.Batch
	counters map[OID]*counter // nil for a sequence that is gone
	durable  chan struct{}
}

func (e *Engine) newGroup(number uint64) *group {
	return &group{number, e.log.NewBatch(), map[OID]*counter{}, make(chan struct{})}
}

// commit has change make the next state, and waits until that is durable and published.
// Commits are made one at a time, each on top of the last, without waiting for the disk in between.
func (e *Engine) commit(change func(next *state)) error {
	g, err := e.enqueue(change)
	if err != nil {
		return err
	}
	return e.await(g)
}

func (e *Engine) enqueue(change func(next *state)) (g *group, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.Err(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil { // after a panic, the batch may hold half of a commit
			err = e.fail(err)
		}
	}()
	defer sqlerr.Catch(&err)
	next := e.head.successor()
	change(next)
	e.head = next
	return e.group, nil
}

// await waits until a group, if not nil, is durable.
func (e *Engine) await(g *group) error {
	if g == nil {
		return nil
	}
	if !g.isDurable() {
		select {
		case e.wake <- struct{}{}:
		default: // the writer has been woken already, and has yet to take the group
		}
		select {
		case <-g.durable:
		case <-e.failed:
		}
	}
	if !g.isDurable() {
		return e.Err()
	}
	return nil
}

func (g *group) isDurable() bool {
	select {
	case <-g.durable:
		return true
	default:
		return false
	}
}

// writeLog writes one group after another, until wake is closed or a write fails.
func (e *Engine) writeLog() error {
	for range e.wake {
		e.mu.Lock()
		g, head := e.group, e.head
		e.group = e.newGroup(g.number + 1)
		logCounters(g.batch, maps.All(g.counters))
		e.mu.Unlock()
		err := e.Err()
		if err == nil && !g.batch.Empty() {
			if err = e.log.ApplyNoSyncWait(g.batch, pebble.Sync); err == nil {
				err = g.batch.SyncWait()
			}
		}
		if err != nil {
			return err
		}
		g.batch.Close()
		g.batch, g.counters = nil, nil
		e.published.Store(head)
		close(g.durable)
	}
	return nil
}

// Catalog returns the latest committed catalog.
func (e *Engine) Catalog() *catalog.Catalog { return e.published.Load().catalog }
