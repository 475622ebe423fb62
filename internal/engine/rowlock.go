package engine

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"sync"

	"vorodb/internal/rowset"
	"vorodb/internal/sqlerr"
)

// RowLock is the strength of a row lock.
type RowLock uint8

// The row locks, weakest first. Two exclude each other if their sum is at least ForUpdate.
const (
	ForKeyShare RowLock = iota
	ForShare
	ForNoKeyUpdate
	ForUpdate
)

// Wait says what to do about a row that another transaction has locked.
type Wait uint8

// The ways to wait.
const (
	Block Wait = iota
	SkipLocked
	NoWait
)

// Outcome is the result of locking a row.
type Outcome uint8

// The outcomes.
const (
	Locked       Outcome = iota
	Moved                // others updated the row, and its newest version is locked: Fetch that and check it again
	Gone                 // another transaction deleted it, or it was skipped
	SelfModified         // this transaction has updated or deleted it
)

func errConcurrent(change string) error {
	return sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to concurrent %s", change)
}

// Lock locks a row, and returns its newest version. Under REPEATABLE READ, a change by others gives 40001.
func (w *Writer) Lock(ctx context.Context, id RowID, mode RowLock, wait Wait) (newest RowID, outcome Outcome, err error) {
	p, queued := w.pending, false
	defer func() {
		if queued {
			p.dequeue(err == nil && outcome <= Moved)
		}
	}()
	for {
		var ticket uint64
		p.change(func() {
			w.refresh()
			var target RowID
			if newest, target, outcome, err = w.follow(id, mode); err == nil && outcome <= Moved && target < rowset.Private {
				ticket = p.lockRow(target, mode, w.latest.version)
			}
			if ticket != 0 && wait == Block && !queued {
				p.table.waiters, queued = append(p.table.waiters, waiter{p, target, w.latest.version, mode}), true
			}
		})
		switch {
		case ticket == 0:
			return newest, outcome, err
		case wait == SkipLocked:
			return id, Gone, nil
		case wait == NoWait:
			return id, Gone, sqlerr.New(sqlerr.LockNotAvailable, `could not obtain lock on row in relation "%s"`, w.layout.def.Name)
		}
		if err := p.tx.session.awaitWriter(ctx, ticket); err != nil {
			return id, Gone, err
		}
	}
}

// follow finds a row's newest version, and the row that bears its locks: for an own version, the one that others see.
func (w *Writer) follow(id RowID, mode RowLock) (newest, target RowID, outcome Outcome, err error) {
	p := w.pending
	if id >= rowset.Private {
		if !p.own.live.Contains(id) {
			return id, id, SelfModified, nil
		}
		target, _ = p.origin(id)
		return id, target, Locked, nil
	}
	newest, target = id, id
	if !w.latest.live.Contains(id) {
		var rekeyed bool
		target, rekeyed = p.table.history.follow(id, w.view.base.version, w.latest.version)
		switch gone := !w.latest.live.Contains(target); {
		case gone && w.view.repeatable:
			return id, id, Gone, errConcurrent("delete")
		case gone:
			return id, id, Gone, nil
		case mode == ForKeyShare && !rekeyed && w.view.Visible(id): // the version in the view has the same key
		case w.view.repeatable:
			return id, id, Gone, errConcurrent("update")
		default:
			newest, outcome = target, Moved
		}
	}
	if p.deleted.Contains(target) {
		outcome = SelfModified
	}
	return newest, target, outcome, nil
}

// lockRow locks a row that is live at the version, or else returns the ticket of a transaction that is in the way.
//
// An earlier waiter is in the way as if it had its lock, so waiters are woken one by one, in order. But the queue is
// passed if a lock that does not stop p, such as its own, holds a waiter up: to queue then could make a deadlock.
func (p *pending) lockRow(id RowID, mode RowLock, version uint64) (ticket uint64) {
	var holder *pending
	ahead, strongest := p.waitersAhead(id, mode, version)
	for _, other := range p.table.writers {
		if other == p && ahead == nil {
			continue
		}
		if strongest == ForUpdate {
			other.carryKeyShares(version)
		}
		for held := ForUpdate - strongest; held <= ForUpdate; held++ {
			switch {
			case !other.locked[held].Contains(id):
			case other != p && held+mode >= ForUpdate:
				holder = other
			default:
				ahead = nil
			}
		}
	}
	if blocker := cmp.Or(ahead, holder); blocker != nil {
		return blocker.tx.ticket.Load()
	}
	if mode == ForKeyShare {
		p.carryKeyShares(version)
	}
	p.locked[mode].Add(id)
	return 0
}

// waiter is a place in a table's queue for row locks. It is kept while the row moves from version to version.
type waiter struct {
	pending *pending
	row     RowID
	version uint64 // the commit up to which row has been followed
	mode    RowLock
}

// waitersAhead returns the last waiter for the row that came before p and excludes the mode, if there is one,
// and the strongest mode that p or such a waiter wants.
func (p *pending) waitersAhead(id RowID, mode RowLock, version uint64) (last *pending, strongest RowLock) {
	t, strongest := p.table, mode
	for i := 0; i < len(t.waiters) && t.waiters[i].pending != p; i++ {
		w := &t.waiters[i]
		if w.version < version {
			w.row, _ = t.history.follow(w.row, w.version, version)
			w.version = version
		}
		if w.row == id && w.mode+mode >= ForUpdate {
			last, strongest = w.pending, max(strongest, w.mode)
		}
	}
	return last, strongest
}

// dequeue gives up p's place. If p did not get its lock, those behind it are woken to look again.
func (p *pending) dequeue(locked bool) {
	p.change(func() {
		p.table.waiters = slices.DeleteFunc(p.table.waiters, func(w waiter) bool { return w.pending == p })
	})
	if !locked {
		p.tx.renewTicket(true)
	}
}

// carryKeyShares extends the one lock that lets others update its rows to the versions that they have made.
func (p *pending) carryKeyShares(version uint64) {
	if shared := &p.locked[ForKeyShare]; shared.Len() > 0 {
		for _, u := range p.table.history.between(p.carried, version) {
			for _, m := range u.moves {
				if shared.Contains(m.from) {
					shared.Add(u.final(m.to))
				}
			}
		}
	}
	p.carried = version
}

// move records that an own row is a new version of a committed one.
type move struct{ from, to RowID }

// origin returns the committed row that id is or descends from, or else id and false.
func (d *delta) origin(id RowID) (RowID, bool) {
	if id < rowset.Private {
		return id, true
	}
	i, ok := slices.BinarySearchFunc(d.moves, id, func(m move, id RowID) int { return cmp.Compare(m.to, id) })
	if !ok {
		return id, false
	}
	return d.moves[i].from, true
}

// update is the moves of one commit.
type update struct {
	seq     uint64
	first   RowID // the id that its first row got
	moves   []move
	rekeyed RowSet // the rows whose key may have changed

	successors map[RowID]RowID // made on first use
}

func (u *update) final(own RowID) RowID { return u.first + own - rowset.Private }

// history is a table's updates, in order, back to the oldest transaction. It lets a writer find a row's newest version.
type history struct {
	mu      sync.Mutex
	updates []*update
}

func (h *history) add(u *update) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.updates = append(h.updates, u)
}

// after returns the position of the first update after a commit.
func (h *history) after(seq uint64) int {
	return sort.Search(len(h.updates), func(i int) bool { return h.updates[i].seq > seq })
}

// forget drops the updates up to a commit.
func (h *history) forget(seq uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if n := h.after(seq); n > 0 {
		h.updates = slices.Clone(h.updates[n:])
	}
}

// between returns the updates after one commit, up to and including another.
func (h *history) between(from, to uint64) []*update {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.updates[h.after(from):h.after(max(from, to))]
}

// follow returns the last version that those updates made of a row, and whether any may have changed its key.
// The caller holds the table's mutex.
func (h *history) follow(id RowID, from, to uint64) (last RowID, rekeyed bool) {
	for _, u := range h.between(from, to) {
		if next, ok := u.successor(id); ok {
			id, rekeyed = u.final(next), rekeyed || u.rekeyed.Contains(id)
		}
	}
	return id, rekeyed
}

func (u *update) successor(id RowID) (own RowID, ok bool) {
	if len(u.moves) == 1 {
		return u.moves[0].to, u.moves[0].from == id
	}
	if u.successors == nil {
		u.successors = make(map[RowID]RowID, len(u.moves))
		for _, m := range u.moves {
			u.successors[m.from] = m.to
		}
	}
	own, ok = u.successors[id]
	return own, ok
}
