package engine

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"vorodb/internal/catalog"
	"vorodb/internal/engine/lock"
	"vorodb/internal/sqlerr"
)

// Session owns locks, and runs one transaction at a time.
type Session struct {
	LockTimeout time.Duration // bounds each wait for a lock, unless it is zero

	engine   *Engine
	owner    lock.Owner
	advisory map[heldLock]int
	tx       *Tx
	pinned   atomic.Uint64 // no state before this one is in use, or zero if none at all is
	build    atomic.Pointer[progress]
}

// NewSession starts a session. The id names it in messages and in Builds.
func (e *Engine) NewSession(id int32) *Session {
	s := &Session{engine: e, owner: lock.Owner{ID: id}}
	e.sessions.Store(s, nil)
	return s
}

// Close rolls back any open transaction and releases the session's locks.
func (s *Session) Close() {
	if s.tx != nil {
		s.tx.Rollback()
	}
	s.UnlockAllAdvisory()
	s.engine.sessions.Delete(s)
}

// Waiting reports whether the session is waiting for a lock. Any goroutine may call it.
func (s *Session) Waiting() bool { return s.engine.locks.Waiting(&s.owner) }

// latest returns the published state, whose files stay until the session is unpinned.
func (s *Session) latest() *state {
	if s.pinned.Load() == 0 {
		// If collect misses this pin, it read the published state earlier than the load below does.
		s.pinned.Store(s.engine.published.Load().seq)
	}
	return s.engine.published.Load()
}

// LockMode is one of PostgreSQL's table lock modes, under its number there.
type LockMode = lock.Mode

// The lock modes.
const (
	AccessShare          = lock.AccessShare
	RowShare             = lock.RowShare
	RowExclusive         = lock.RowExclusive
	ShareUpdateExclusive = lock.ShareUpdateExclusive
	Share                = lock.Share
	ShareRowExclusive    = lock.ShareRowExclusive
	Exclusive            = lock.Exclusive
	AccessExclusive      = lock.AccessExclusive
)

// The kinds of lock tag.
const (
	objectLock = iota
	nameLock
	advisoryLock
	advisoryPairLock
	writerLock // held by a writer until it ends or rolls back to a savepoint, so that others can wait for that
)

type heldLock struct {
	tag  lock.Tag
	mode LockMode
}

func objectTag(oid OID) lock.Tag { return lock.Tag{Kind: objectLock, Number: uint64(oid)} }

// maxLocks bounds the memory of advisory locks, of which any role can take as many as a query has rows.
// Other locks are never refused, so other work goes on.
const maxLocks = 100_000

// acquire takes a lock. Without wait, it reports whether the lock was free.
func (s *Session) acquire(ctx context.Context, l heldLock, wait bool) (bool, error) {
	if (l.tag.Kind == advisoryLock || l.tag.Kind == advisoryPairLock) && s.engine.locks.Len() >= maxLocks {
		return false, sqlerr.New(sqlerr.OutOfMemory, "out of shared memory").WithDetail("All sessions together may hold %d locks.", maxLocks)
	}
	if !wait {
		return s.engine.locks.Try(&s.owner, l.tag, l.mode), nil
	}
	err := s.engine.locks.Acquire(ctx, &s.owner, l.tag, l.mode, s.LockTimeout)
	return err == nil, err
}

func (s *Session) release(l heldLock) { s.engine.locks.Release(&s.owner, l.tag, l.mode) }

// awaitWriter waits until the transaction with the ticket has ended or rolled back to a savepoint.
func (s *Session) awaitWriter(ctx context.Context, ticket uint64) error {
	l := heldLock{lock.Tag{Kind: writerLock, Number: ticket}, Share}
	ok, err := s.acquire(ctx, l, true)
	if ok {
		s.release(l)
	}
	return err
}

// Advisory names an advisory lock. Pair tells a key of two integers from a bigint with the same bits.
type Advisory struct {
	Database OID
	Key      int64
	Pair     bool
	Shared   bool
}

func (a Advisory) lock() heldLock {
	l := heldLock{lock.Tag{Kind: advisoryLock, Scope: uint32(a.Database), Number: uint64(a.Key)}, Exclusive}
	if a.Pair {
		l.tag.Kind = advisoryPairLock
	}
	if a.Shared {
		l.mode = Share
	}
	return l
}

// LockAdvisory takes the lock until it is unlocked. Without wait, it reports whether the lock was free.
func (s *Session) LockAdvisory(ctx context.Context, a Advisory, wait bool) (bool, error) {
	ok, err := s.acquire(ctx, a.lock(), wait)
	if ok {
		if s.advisory == nil {
			s.advisory = map[heldLock]int{}
		}
		s.advisory[a.lock()]++
	}
	return ok, err
}

// UnlockAdvisory undoes one LockAdvisory, and reports whether there was one.
func (s *Session) UnlockAdvisory(a Advisory) bool {
	l := a.lock()
	if s.advisory[l] == 0 {
		return false
	}
	if s.advisory[l]--; s.advisory[l] == 0 {
		delete(s.advisory, l)
	}
	s.release(l)
	return true
}

// UnlockAllAdvisory undoes every LockAdvisory.
func (s *Session) UnlockAllAdvisory() {
	for l, n := range s.advisory {
		for range n {
			s.release(l)
		}
	}
	clear(s.advisory)
}

// fewLocks is how many locks a transaction keeps track of without a map.
const fewLocks = 32

// acquire takes a lock until the transaction ends, or rolls back to an earlier savepoint.
func (tx *Tx) acquire(ctx context.Context, l heldLock, wait bool) (bool, error) {
	if slices.Contains(tx.locks[:min(len(tx.locks), fewLocks)], l) || tx.later[l] {
		return true, nil
	}
	ok, err := tx.session.acquire(ctx, l, wait)
	if !ok {
		return false, err
	}
	if tx.locks = append(tx.locks, l); len(tx.locks) > fewLocks {
		if tx.later == nil {
			tx.later = map[heldLock]bool{}
		}
		tx.later[l] = true
	}
	return true, nil
}

// releaseLocks releases all but the first n.
func (tx *Tx) releaseLocks(n int) {
	for _, l := range tx.locks[n:] {
		tx.session.release(l)
		delete(tx.later, l)
	}
	tx.locks = tx.locks[:n]
}

// LockTable locks a table, or any other object, until the transaction ends.
func (tx *Tx) LockTable(ctx context.Context, oid OID, mode LockMode) error {
	_, err := tx.acquire(ctx, heldLock{objectTag(oid), mode}, true)
	return err
}

// TryLockTable is LockTable that does not wait. It reports whether it got the lock.
func (tx *Tx) TryLockTable(oid OID, mode LockMode) bool {
	ok, _ := tx.acquire(context.Background(), heldLock{objectTag(oid), mode}, false)
	return ok
}

// LockName keeps other transactions from locking the name until this one ends. Look it up in tx.Catalog() afterwards.
func (tx *Tx) LockName(ctx context.Context, class catalog.Class, parent OID, name string) error {
	tag := lock.Tag{Kind: nameLock, Scope: uint32(parent), Number: uint64(class), Name: name}
	_, err := tx.acquire(ctx, heldLock{tag, Exclusive}, true)
	return err
}

// LockAdvisory takes the lock until the transaction ends. Without wait, it reports whether the lock was free.
func (tx *Tx) LockAdvisory(ctx context.Context, a Advisory, wait bool) (bool, error) {
	return tx.acquire(ctx, a.lock(), wait)
}
