package lock

import (
	"runtime"
	"testing"

	"vorodb/internal/sqlerr"
)

var first, second = Tag{Number: 1}, Tag{Number: 2}

// queue starts to acquire a lock, and returns once that waits or has ended.
func queue(t *testing.T, m *Manager, o *Owner, tag Tag, mode Mode) <-chan error {
	done := make(chan error, 1)
	go func() { done <- m.Acquire(t.Context(), o, tag, mode, 0) }()
	for !m.Waiting(o) && len(done) == 0 {
		runtime.Gosched()
	}
	return done
}

func TestConflictsAreSymmetric(t *testing.T) {
	for a := AccessShare; a <= AccessExclusive; a++ {
		for b := AccessShare; b <= AccessExclusive; b++ {
			if a.excludes(b) != b.excludes(a) {
				t.Errorf("modes %d and %d disagree", a, b)
			}
		}
	}
}

func TestWaitersAreServedInOrder(t *testing.T) {
	var m Manager
	var reader, writer, latecomer Owner
	m.Try(&reader, first, AccessShare)
	granted := queue(t, &m, &writer, first, AccessExclusive)
	if m.Try(&latecomer, first, AccessShare) || !m.Try(&reader, first, RowExclusive) {
		t.Fatal("only a holder may pass a waiter")
	}
	m.Release(&reader, first, AccessShare)
	m.Release(&reader, first, RowExclusive)
	if err := <-granted; err != nil {
		t.Fatal(err)
	}
	if m.Release(&writer, first, AccessExclusive); len(m.locks) != 0 {
		t.Fatalf("%d locks are left", len(m.locks))
	}
}

func TestUpgradesDeadlock(t *testing.T) {
	var m Manager
	a, b := Owner{ID: 1}, Owner{ID: 2}
	m.Try(&a, first, Share)
	m.Try(&b, first, Share)
	granted := queue(t, &m, &a, first, Exclusive)
	err := sqlerr.From(<-queue(t, &m, &b, first, Exclusive))
	want := "Process 2 waits for a lock; blocked by process 1.\nProcess 1 waits for a lock; blocked by process 2."
	if err.Code != sqlerr.DeadlockDetected || err.Detail != want {
		t.Fatalf("got %s %q", err.Code, err.Detail)
	}
	if m.Release(&b, first, Share); <-granted != nil {
		t.Fatal("the survivor failed too")
	}
}

func TestQueueOrderAloneIsNoDeadlock(t *testing.T) {
	var m Manager
	var a, b, c Owner
	m.Try(&a, first, AccessShare)
	m.Try(&c, second, Exclusive)
	queue(t, &m, &b, first, AccessExclusive)
	behind := queue(t, &m, &c, first, AccessShare)
	closing := queue(t, &m, &a, second, Exclusive)
	if err := <-behind; err != nil {
		t.Fatal(err)
	}
	if m.Release(&c, second, Exclusive); <-closing != nil {
		t.Fatal("a wait that could end was refused")
	}
}
