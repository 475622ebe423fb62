package engine

import (
	"context"
	"testing"

	"vorodb/internal/sqlerr"
)

// locking starts to lock item 0, which must have to wait.
func locking(t *testing.T, c client, mode RowLock) func() error {
	t.Helper()
	return blocked(t, c, func() error {
		_, _, _, err := c.lock(0, mode, Block)
		return err
	})
}

func TestRowWaitersAreServedInOrder(t *testing.T) {
	const n = 8
	e := accounts(t, 1)
	holder := begin(e, ReadCommitted)
	check(holder.add(0, 1))
	var waiters []client
	var results []func() error
	join := func() {
		c := begin(e, ReadCommitted)
		waiters, results = append(waiters, c), append(results, locking(t, c, ForNoKeyUpdate+RowLock(len(waiters)%2)))
	}
	for i := range 2 * n {
		for len(waiters) < min(i+n, 2*n) { // the later half finds newer versions of the row
			join()
		}
		holder.commit()
		holder.close()
		equal(t, results[i](), nil)
		holder = waiters[i]
		equal(t, holder.score(0), float64(i+1))
		check(holder.add(0, 1))
	}
	holder.close()
}

func TestRowQueueMakesNoDeadlock(t *testing.T) {
	e := accounts(t, 1)
	holder, waiter := pair(t, e, ReadCommitted)
	sharer, _ := pair(t, e, ReadCommitted)
	take := func(c client, mode RowLock) {
		t.Helper()
		_, _, _, err := c.lock(0, mode, NoWait)
		equal(t, err, nil)
	}
	take(holder, ForKeyShare)
	atomically(e, func(c client) { check(c.add(0, 1)) })
	result := locking(t, waiter, ForUpdate)
	take(sharer, ForShare) // the holder may yet wait for the sharer
	sharer.close()
	take(holder, ForUpdate)
	holder.close()
	equal(t, result(), nil)
}

func TestWaiterThatGetsNoLockHoldsNobodyUp(t *testing.T) {
	e := accounts(t, 1)
	holder, impatient := pair(t, e, ReadCommitted)
	second, third := pair(t, e, ReadCommitted)
	check(holder.delete(0))
	cancellable, cancel := context.WithCancelCause(ctx)
	id := lookup(impatient.view(), 0)[0]
	cancelled := blocked(t, impatient, func() error {
		_, _, err := must(impatient.Locker(ctx, impatient.view())).Lock(cancellable, id, ForUpdate, Block)
		return err
	})
	results := []func() error{locking(t, second, ForUpdate), locking(t, third, ForUpdate)}
	cancel(sqlerr.New(sqlerr.QueryCanceled, "stop"))
	wantCode(t, cancelled(), sqlerr.QueryCanceled)
	holder.commit()
	for _, result := range results {
		equal(t, result(), nil)
	}
}
