package engine

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

// accounts returns an engine whose items 0 to n-1 have a score of zero.
func accounts(t *testing.T, n int64) *Engine {
	e := open(t, Options{TailRows: 8})
	atomically(e, func(c client) {
		for id := range n {
			r := item(id, 0)
			r[scoreColumn] = types.Float(0)
			check(c.insert(r))
		}
	})
	return e
}

// blocked starts a statement, and returns once that waits for a lock. The function waits for its result.
func blocked(t *testing.T, c client, statement func() error) func() error {
	t.Helper()
	done := make(chan error, 1)
	go func() { done <- statement() }()
	for !c.session.Waiting() {
		select {
		case err := <-done:
			t.Fatalf("the statement did not wait, and returned %v", err)
		default:
			runtime.Gosched()
		}
	}
	return func() error { return <-done }
}

func pair(t *testing.T, e *Engine, second Isolation) (a, b client) {
	a, b = begin(e, ReadCommitted), begin(e, second)
	t.Cleanup(a.close)
	t.Cleanup(b.close)
	return a, b
}

func TestSameKeyWaitsForTheFirstWriter(t *testing.T) {
	for _, test := range []struct {
		name     string
		first    func(client)
		key      int64
		onCommit bool // the second gets a duplicate if the first commits, and else if it rolls back
	}{
		{name: "insert", first: func(c client) { c.load(5, 6) }, key: 5, onCommit: true},
		{name: "spilled insert", first: func(c client) { c.load(5, 2000) }, key: 5, onCommit: true},
		{name: "delete", first: func(c client) { check(c.delete(1)) }, key: 1},
	} {
		for _, commits := range []bool{true, false} {
			t.Run(test.name, func(t *testing.T) {
				a, b := pair(t, accounts(t, 2), ReadCommitted)
				test.first(a)
				result := blocked(t, b, func() error { return b.insert(item(test.key, 1)) })
				if commits {
					a.commit()
				}
				if a.close(); commits == test.onCommit {
					wantCode(t, result(), sqlerr.UniqueViolation)
				} else {
					equal(t, result(), nil)
					b.commit()
				}
			})
		}
	}
}

func TestKeyThatASavepointCanReviveIsHeld(t *testing.T) {
	a, b := pair(t, accounts(t, 1), ReadCommitted)
	a.load(5, 6)
	mark := a.Savepoint()
	check(a.delete(5))
	a.load(10, 2000)
	result := blocked(t, b, func() error { return b.insert(item(5, 1)) })
	a.RollbackTo(mark)
	a.commit()
	err := sqlerr.From(result())
	equal(t, err.Message, `duplicate key value violates unique constraint "by_id"`)
	equal(t, err.Detail, "Key (id)=(5) already exists.")
}

func TestRollbackToSavepointFreesLocks(t *testing.T) {
	a, b := pair(t, accounts(t, 2), ReadCommitted)
	check(a.add(0, 1))
	mark := a.Savepoint()
	check(a.add(1, 1))
	result := blocked(t, b, func() error { return b.add(1, 10) })
	a.RollbackTo(mark)
	equal(t, result(), nil)
	_, _, _, err := b.lock(0, ForShare, NoWait)
	wantCode(t, err, sqlerr.LockNotAvailable)
}

func TestArbiterReportsTheRowInTheWay(t *testing.T) {
	e := accounts(t, 1)
	a, b := pair(t, e, RepeatableRead)
	writers := []*Writer{must(a.Writer(ctx, a.view())), must(b.Writer(ctx, b.view()))}
	atomically(e, func(c client) { c.load(7, 8) })
	for _, w := range writers {
		w.Arbiters = []OID{byID}
	}
	id, conflict, err := writers[0].Insert(ctx, item(7, 1))
	equal(t, err, nil)
	equal(t, conflict, true)
	found := make(row, 5)
	check(writers[0].Fetch(id, allColumns(a.view()), found))
	equal(t, sameRow(found, item(7, 0)), true)
	_, _, err = writers[1].Insert(ctx, item(7, 1))
	wantCode(t, err, sqlerr.SerializationFailure)
}

func TestWaiterFollowsUpdates(t *testing.T) {
	e := accounts(t, 1)
	a, b := pair(t, e, ReadCommitted)
	check(a.add(0, 1))
	check(a.add(0, 2))
	result := blocked(t, b, func() error { return b.add(0, 10) })
	a.commit()
	equal(t, result(), nil)
	equal(t, b.score(0), 13)
}

func TestRepeatableReadRefusesAChangedRow(t *testing.T) {
	e := accounts(t, 3)
	_, b := pair(t, e, RepeatableRead)
	b.view()
	atomically(e, func(c client) {
		check(errors.Join(c.add(0, 1), c.delete(1)))
		c.Delete(byTag)
	})
	atomically(e, func(c client) { check(c.BuildIndex(ctx, indexDefs[1], false)) })
	check(e.Settle(ctx))
	equal(t, b.score(0), 0)
	equal(t, len(seek(b.view(), byTag, KeyRange{})), 3)
	equal(t, b.add(0, 1).Error(), "could not serialize access due to concurrent update")
	equal(t, b.add(1, 1).Error(), "could not serialize access due to concurrent delete")
	equal(t, b.add(2, 1), nil)
	_, _, _, err := b.lock(0, ForKeyShare, NoWait)
	equal(t, err, nil)
}

func TestRowLockConflicts(t *testing.T) {
	conflicts := []string{ForKeyShare: "...X", ForShare: "..XX", ForNoKeyUpdate: ".XXX", ForUpdate: "XXXX"}
	e := accounts(t, 1)
	for held, wanted := range conflicts {
		for mode := range wanted {
			a, b := pair(t, e, ReadCommitted)
			_, _, _, err := a.lock(0, RowLock(held), Block)
			check(err)
			_, _, found, err := b.lock(0, RowLock(mode), SkipLocked)
			equal(t, err, nil)
			equal(t, found == nil, wanted[mode] == 'X')
			a.close()
			b.close()
		}
	}
}

func TestKeyShareOutlivesUpdates(t *testing.T) {
	e := accounts(t, 1)
	a, b := pair(t, e, ReadCommitted)
	_, _, _, err := a.lock(0, ForKeyShare, Block)
	check(err)
	atomically(e, func(c client) { check(c.add(0, 1)) })
	check(b.add(0, 1))
	result := blocked(t, b, func() error { return b.delete(0) })
	a.commit()
	equal(t, result(), nil)
}

func TestWaitsEnd(t *testing.T) {
	a, b := pair(t, accounts(t, 2), ReadCommitted)
	check(errors.Join(a.add(0, 1), b.add(1, 1)))

	b.session.LockTimeout = time.Millisecond
	wantCode(t, b.add(0, 1), sqlerr.LockNotAvailable)
	b.session.LockTimeout = 0

	cancellable, cancel := context.WithCancelCause(ctx)
	result := blocked(t, b, func() error { return b.LockTable(cancellable, items, Share) })
	cancel(sqlerr.New(sqlerr.AdminShutdown, "stop"))
	wantCode(t, result(), sqlerr.AdminShutdown)

	result = blocked(t, b, func() error { return b.add(0, 1) })
	wantCode(t, a.add(1, 1), sqlerr.DeadlockDetected)
	a.close()
	equal(t, result(), nil)
}

func TestAdvisoryLocks(t *testing.T) {
	a, b := pair(t, accounts(t, 0), ReadCommitted)
	key := Advisory{Key: 1}
	for range 2 {
		equal(t, must(a.session.LockAdvisory(ctx, key, true)), true)
	}
	a.Rollback()
	equal(t, must(b.LockAdvisory(ctx, Advisory{Key: 1, Pair: true}, false)), true)
	for range 2 {
		equal(t, must(b.LockAdvisory(ctx, key, false)), false)
		equal(t, a.session.UnlockAdvisory(key), true)
	}
	equal(t, a.session.UnlockAdvisory(key), false)
	equal(t, must(b.LockAdvisory(ctx, key, false)), true)
}

func TestChangesToDifferentObjectsBothCommit(t *testing.T) {
	e := accounts(t, 0)
	a, b := pair(t, e, RepeatableRead)
	for i, c := range []client{a, b} {
		c.Snapshot()
		c.Put(&catalog.Table{Header: header(serial+1+OID(i), string(rune('a'+i)))})
	}
	a.commit()
	b.commit()
	equal(t, e.Catalog().NameOf(serial+1)+e.Catalog().NameOf(serial+2), "ab")
}

func TestUniqueIndexRefusesDuplicates(t *testing.T) {
	a, _ := pair(t, accounts(t, 50), ReadCommitted)
	err := sqlerr.From(a.BuildIndex(ctx, &catalog.Index{Header: header(serial+1, "by_score"), Table: items,
		Method: "btree", Unique: true, Keys: columnKeys(scoreColumn)}, false))
	equal(t, err.Message, `could not create unique index "by_score"`)
	equal(t, err.Detail, "Key (score)=(0) is duplicated.")
}

func TestConcurrentBuildLetsWritersPass(t *testing.T) {
	e := accounts(t, 20)
	a, b := pair(t, e, ReadCommitted)
	a.load(100, 110)
	result := blocked(t, b, func() error { return b.BuildIndex(ctx, indexDefs[1], true) })
	equal(t, e.Builds()[0].Index, byTag)
	atomically(e, func(c client) { c.load(200, 210) })
	a.commit()
	equal(t, result(), nil)
	b.commit()
	atomically(e, func(c client) { equal(t, len(seek(c.view(), byTag, KeyRange{})), 40) })
}

func TestSequences(t *testing.T) {
	a, _ := pair(t, accounts(t, 0), ReadCommitted)
	down := &catalog.Sequence{Header: header(serial+1, "down"), Start: 3, Increment: -2, Min: 0, Max: 4, Cycle: true}
	a.Put(down)
	for _, want := range []int64{3, 1, 4, 2, 0} {
		equal(t, must(a.NextValue(down)), want)
	}
	down = catalog.Copy(down)
	down.Cycle = false
	_, err := a.NextValue(down)
	equal(t, err.Error(), `nextval: reached minimum value of sequence "down" (0)`)
	wantCode(t, a.SetValue(down, 5, true), sqlerr.NumericValueOutOfRange)

	mark := a.Savepoint()
	equal(t, must(a.NextValue(serialDef)), 1)
	a.RestartSequence(serialDef, 50)
	equal(t, must(a.NextValue(serialDef)), 50)
	a.RollbackTo(mark)
	equal(t, must(a.NextValue(serialDef)), 2)
}

// Transfers keep their sum in every snapshot, while upkeep and index builds go on.
func TestConcurrentTransfers(t *testing.T) {
	const n = 12
	e := accounts(t, n)
	var wg sync.WaitGroup
	for seed := range uint64(6) {
		wg.Go(func() {
			r := rand.New(rand.NewPCG(seed, 0))
			for range 150 {
				c := begin(e, Isolation(seed%2))
				_, rows := scan(c.view(), nil)
				sum := 0.0
				for _, account := range rows {
					sum += account[scoreColumn].Float()
				}
				if sum != 0 || len(rows) != n {
					t.Errorf("%d accounts hold %v", len(rows), sum)
				}
				var err error
				if r.IntN(40) == 0 {
					err = c.BuildIndex(ctx, indexDefs[r.IntN(len(indexDefs))], true)
				} else if err = c.add(r.Int64N(n), -5); err == nil {
					err = c.add(r.Int64N(n), 5)
				}
				if err == nil {
					c.commit()
				} else if !sqlerr.Is(err, sqlerr.DeadlockDetected) && !sqlerr.Is(err, sqlerr.SerializationFailure) {
					t.Error(err)
				}
				c.close()
			}
		})
	}
	wg.Wait()
}

func TestConcurrentInsertsOfEachKey(t *testing.T) {
	const keys = 300
	e := accounts(t, 0)
	var wins atomic.Int64
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for id := range int64(keys) {
				c := begin(e, ReadCommitted)
				if err := c.insert(item(id, 0)); err == nil {
					c.commit()
					wins.Add(1)
				} else if !sqlerr.Is(err, sqlerr.UniqueViolation) {
					t.Error(err)
				}
				c.close()
			}
		})
	}
	wg.Wait()
	equal(t, wins.Load(), keys)
}
