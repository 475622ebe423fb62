// Package lock is a table of named locks with PostgreSQL's eight modes.
//
// Waiters are served in order, except that an owner never queues for a lock that it already holds in some mode.
// Only a new wait can close a cycle of waits, so that is when deadlocks are looked for: at once, with no timer.
// A cycle that the order of a queue alone closes is opened by letting its members jump their queues.
package lock

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"vorodb/internal/sqlerr"
)

// Mode is a lock mode, under its number in PostgreSQL.
type Mode uint8

// The modes.
const (
	AccessShare Mode = iota + 1
	RowShare
	RowExclusive
	ShareUpdateExclusive
	Share
	ShareRowExclusive
	Exclusive
	AccessExclusive
)

// conflicts has a row for each mode, with an X under each mode that it excludes.
var conflicts = [...]string{
	AccessShare:          "........X",
	RowShare:             ".......XX",
	RowExclusive:         ".....XXXX",
	ShareUpdateExclusive: "....XXXXX",
	Share:                "...XX.XXX",
	ShareRowExclusive:    "...XXXXXX",
	Exclusive:            "..XXXXXXX",
	AccessExclusive:      ".XXXXXXXX",
}

func (m Mode) excludes(other Mode) bool { return conflicts[m][other] == 'X' }

// Tag names a lock. Its fields mean what the caller likes.
type Tag struct {
	Kind   uint8
	Scope  uint32
	Number uint64
	Name   string
}

// Manager is a table of locks. The zero Manager is ready, and may be used concurrently.
type Manager struct {
	mu    sync.Mutex
	locks map[Tag]*entry
}

// Owner holds locks, and waits for one at a time. It may take the same lock many times.
type Owner struct {
	ID      int32
	waiting *request
}

// counts is how many times a lock is held in each mode.
type counts [AccessExclusive + 1]int32

type entry struct {
	total   counts
	holders map[*Owner]counts
	queue   []*request
}

// spare holds entries that nobody holds or waits for, since most statements take a lock that nobody else has.
var spare = sync.Pool{New: func() any { return &entry{holders: map[*Owner]counts{}} }}

type request struct {
	owner   *Owner
	lock    *entry
	mode    Mode
	jumps   bool // it waits only for holders
	granted chan struct{}
}

// Try takes the lock if that needs no wait.
func (m *Manager) Try(o *Owner, tag Tag, mode Mode) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.try(o, tag, mode)
}

func (m *Manager) try(o *Owner, tag Tag, mode Mode) bool {
	l := m.locks[tag]
	if l == nil {
		if m.locks == nil {
			m.locks = map[Tag]*entry{}
		}
		l = spare.Get().(*entry)
		m.locks[tag] = l
	}
	ahead := l.queue
	if _, holds := l.holders[o]; holds {
		ahead = nil
	}
	return l.grant(o, mode, ahead)
}

// grant takes the lock unless another holder or a request ahead excludes the mode.
func (l *entry) grant(o *Owner, mode Mode, ahead []*request) bool {
	own := l.holders[o]
	for held, n := range l.total {
		if n > own[held] && mode.excludes(Mode(held)) {
			return false
		}
	}
	if slices.ContainsFunc(ahead, func(r *request) bool { return mode.excludes(r.mode) }) {
		return false
	}
	own[mode]++
	l.total[mode]++
	l.holders[o] = own
	return true
}

// Acquire takes the lock. It gives up on a deadlock, when ctx ends, or after the timeout if that is not zero.
func (m *Manager) Acquire(ctx context.Context, o *Owner, tag Tag, mode Mode, timeout time.Duration) error {
	r, err := m.enqueue(o, tag, mode)
	if r == nil {
		return err
	}
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	select {
	case <-r.granted:
		return nil
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-expired:
		err = sqlerr.New(sqlerr.LockNotAvailable, "canceling statement due to lock timeout")
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if o.waiting == nil { // granted meanwhile
		return nil
	}
	r.withdraw()
	return err
}

// enqueue returns the request to wait on, or nil if the lock is taken or cannot be.
func (m *Manager) enqueue(o *Owner, tag Tag, mode Mode) (*request, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.try(o, tag, mode) {
		return nil, nil
	}
	l := m.locks[tag]
	_, holds := l.holders[o]
	r := &request{owner: o, lock: l, mode: mode, jumps: holds, granted: make(chan struct{})}
	l.queue, o.waiting = append(l.queue, r), r
	for o.waiting != nil {
		cycle := r.pathTo(o, map[*Owner]bool{})
		if cycle == nil {
			break
		}
		if !slices.ContainsFunc(cycle, func(r *request) bool { return !r.jumps }) {
			r.withdraw()
			return nil, deadlock(cycle)
		}
		for _, member := range cycle {
			member.jumps = true
		}
		for _, member := range cycle {
			member.lock.wake()
		}
	}
	return r, nil
}

func (r *request) withdraw() {
	r.lock.queue = slices.DeleteFunc(r.lock.queue, func(q *request) bool { return q == r })
	r.owner.waiting = nil
	r.lock.wake()
}

// pathTo returns a chain of waits from r to the target, last first, or nil.
func (r *request) pathTo(target *Owner, seen map[*Owner]bool) []*request {
	for _, blocker := range r.blockers() {
		if blocker == target {
			return []*request{r}
		}
		if blocker.waiting == nil || seen[blocker] {
			continue
		}
		seen[blocker] = true
		if path := blocker.waiting.pathTo(target, seen); path != nil {
			return append(path, r)
		}
	}
	return nil
}

func (r *request) blockers() (owners []*Owner) {
	for holder, held := range r.lock.holders {
		for mode, n := range held {
			if n > 0 && holder != r.owner && r.mode.excludes(Mode(mode)) {
				owners = append(owners, holder)
			}
		}
	}
	for _, ahead := range r.lock.queue {
		if ahead == r || r.jumps {
			break
		}
		if r.mode.excludes(ahead.mode) {
			owners = append(owners, ahead.owner)
		}
	}
	return owners
}

func deadlock(cycle []*request) error {
	slices.Reverse(cycle)
	lines := make([]string, len(cycle))
	for i, r := range cycle {
		lines[i] = fmt.Sprintf("Process %d waits for a lock; blocked by process %d.", r.owner.ID, cycle[(i+1)%len(cycle)].owner.ID)
	}
	return sqlerr.New(sqlerr.DeadlockDetected, "deadlock detected").WithDetail("%s", strings.Join(lines, "\n"))
}

// wake grants every request that need wait no longer.
func (l *entry) wake() {
	waiting := l.queue[:0]
	for _, r := range l.queue {
		ahead := waiting
		if r.jumps {
			ahead = nil
		}
		if l.grant(r.owner, r.mode, ahead) {
			r.owner.waiting = nil
			close(r.granted)
		} else {
			waiting = append(waiting, r)
		}
	}
	l.queue = waiting
}

// Release undoes one taking of a lock that o holds.
func (m *Manager) Release(o *Owner, tag Tag, mode Mode) {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := m.locks[tag]
	own := l.holders[o]
	own[mode]--
	l.total[mode]--
	if l.holders[o] = own; own == (counts{}) {
		delete(l.holders, o)
	}
	if l.wake(); len(l.holders) == 0 {
		delete(m.locks, tag)
		spare.Put(l)
	}
}

// Len returns how many tags are locked.
func (m *Manager) Len() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.locks)
}

// Waiting reports whether o is waiting for a lock.
func (m *Manager) Waiting(o *Owner) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return o.waiting != nil
}
