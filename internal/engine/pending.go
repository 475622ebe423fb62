package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"vorodb/internal/rowset"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/pages"
)

// table is what all versions of a table's rows share. Truncating a table gives it a new one.
//
// There is no table of row locks or key locks. A writer looks instead at what each other writer of the table has
// locked and inserted, as PostgreSQL looks at uncommitted tuples. So a million locks cost a million bits.
type table struct {
	oid       OID
	layout    atomic.Pointer[layout]
	stats     sync.Map                           // of measurement, by column
	upkeep    [laneCount]chan struct{}           // each holds a token while a lane works on the table
	polishing atomic.Pointer[context.CancelFunc] // stops the vector lane's work for an idle table

	mu      sync.Mutex // guards writers, changes to their deltas, and waiters
	writers []*pending
	waiters []waiter // for row locks, in order of arrival

	history history
}

func newTable(oid OID) *table {
	t := &table{oid: oid}
	for i := range t.upkeep {
		t.upkeep[i] = make(chan struct{}, 1)
	}
	return t
}

// delta is one transaction's changes to one table.
type delta struct {
	of      *pending
	fresh   bool   // the table is new or truncated, so it has no committed rows
	own     *store // with ids from rowset.Private on
	deleted RowSet // committed rows
	moves   []move // in order of their new versions

	locked  [ForUpdate + 1]RowSet // committed rows
	carried uint64                // the commit up to which locked[ForKeyShare] has followed its rows

	built   []shelf // new indexes over the committed rows
	builtOn int     // the churn of those rows
}

// pending is a delta that is still changing.
type pending struct {
	delta
	tx     *Tx
	table  *table
	frozen *delta // nil if it has changed since
	spill  *spill
	arena  arena
}

// join returns the transaction's changes to a table, which other writers can see from now on.
func (tx *Tx) join(t *table, fresh bool) *pending {
	if p := tx.pending[t.oid]; p != nil && p.table == t {
		return p
	}
	if tx.pending == nil {
		tx.pending = map[OID]*pending{}
		tx.renewTicket(true)
	}
	p := &pending{tx: tx, table: t}
	p.delta = delta{of: p, fresh: fresh, own: newStore(t, rowset.Private)}
	tx.pending[t.oid], tx.joined, tx.deltas = p, append(tx.joined, p), nil
	t.mu.Lock()
	defer t.mu.Unlock()
	t.writers = append(t.writers, p)
	return p
}

// leave withdraws the transaction from all but the first n tables that it joined.
func (tx *Tx) leave(n int) {
	for _, p := range tx.joined[n:] {
		p.abandonSpill()
		t := p.table
		t.mu.Lock()
		t.writers = slices.DeleteFunc(t.writers, func(other *pending) bool { return other == p })
		t.mu.Unlock()
	}
	tx.joined = tx.joined[:n]
}

// change runs f with the right to change the delta and to look at those of others.
func (p *pending) change(f func()) {
	p.frozen, p.tx.deltas = nil, nil
	p.table.mu.Lock()
	defer p.table.mu.Unlock()
	f()
}

func (d *delta) clone() *delta {
	d.deleted.Freeze()
	for i := range d.locked {
		d.locked[i].Freeze()
	}
	c := *d
	c.own = d.own.clone()
	return &c
}

func (p *pending) freeze() *delta {
	if p.frozen == nil {
		p.change(func() { p.frozen = p.clone() })
	}
	return p.frozen
}

// restore goes back to what freeze returned.
func (p *pending) restore(d *delta) {
	if p.frozen == d {
		return
	}
	p.abandonSpill()
	p.change(func() {
		grown := p.own.next != d.own.next
		p.delta, p.frozen = *d.clone(), d
		if grown { // a cursor may still look at the rows that are undone
			p.own.fork()
		}
		p.moves = slices.Clip(p.moves)
	})
}

// spill writes a transaction's rows to files while it goes on inserting.
type spill struct {
	cancel context.CancelFunc
	done   chan struct{}

	before, after *store
	files         []*pages.File
	err           error
}

// startSpill begins to write all own rows that are in memory, once the previous spill has ended.
func (p *pending) startSpill(ctx context.Context, l *layout) error {
	if err := p.finishSpill(ctx); err != nil {
		return err
	}
	s := &spill{done: make(chan struct{})}
	p.change(func() {
		for i := range p.own.shelves {
			p.own.shelves[i].closePart()
		}
		s.before, s.after = p.own.clone(), p.own.clone()
	})
	// The spill outlives the statement that happened to start it.
	ctx, s.cancel = context.WithCancel(context.Background())
	p.spill = s
	go func() {
		defer close(s.done)
		defer sqlerr.Catch(&s.err)
		s.err = p.tx.Engine().tidyOwn(ctx, l, s.after, &s.files)
	}()
	return nil
}

// finishSpill waits for the running spill, if any, and replaces the parts that it has written.
func (p *pending) finishSpill(ctx context.Context) error {
	s := p.spill
	if s == nil {
		return nil
	}
	select {
	case <-s.done:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if p.abandonSpill(); s.err != nil {
		return s.err
	}
	p.change(func() {
		for i, before := range s.before.shelves {
			if sh := findShelf(p.own.shelves, before.index); sh != nil {
				sh.replace(before.parts, s.after.shelves[i].parts)
			}
		}
	})
	return nil
}

func (p *pending) abandonSpill() {
	if s := p.spill; s != nil {
		s.cancel()
		<-s.done
		p.spill, p.tx.files = nil, append(p.tx.files, s.files...)
	}
}

// arena copies rows into large blocks, so that they keep no page or message alive and vectors lie side by side.
type arena struct {
	values []types.Value
	bytes  []byte
}

// take returns n fresh elements from a block, or from a new one that is twice as large, up to a limit.
func take[T any](block *[]T, n, limit int) []T {
	b := *block
	if len(b)+n > cap(b) {
		b = make([]T, 0, max(n, min(2*cap(b), limit)))
	}
	*block = b[:len(b)+n]
	return b[len(b) : len(b)+n : len(b)+n]
}

func (a *arena) copy(row []types.Value) []types.Value {
	out := take(&a.values, len(row), 4<<10)
	for i, v := range row {
		if n := v.Len(); n > 0 {
			b := take(&a.bytes, (n+3)&^3, 256<<10)[:n] // floats stay aligned
			copy(b, v.Bytes())
			v = types.Bytes(b)
		}
		out[i] = v
	}
	return out
}
