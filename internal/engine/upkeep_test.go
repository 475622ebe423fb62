package engine

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func diskUse(e *Engine) (bytes int64) {
	for _, id := range must(e.files.List()) {
		bytes += must(e.opts.FS.Stat("data/pages/" + id.String())).Size()
	}
	return bytes
}

// With no call from anyone, an index made on an empty table ends up as one part under a model that knows its rows,
// and stays so when half of them are replaced.
func TestUpkeepSettlesUnasked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rows = 20_000
		e := open(t, Options{TailRows: 1024})
		settled := func() {
			t.Helper()
			time.Sleep(5 * e.limits.idle)
			s := e.published.Load().store(items)
			sh := findShelf(s.shelves, byVec)
			unseen, uncovered := s.live.Count(sh.training.Through, s.next), s.live.Count(sh.covered(), s.next)
			if len(sh.parts) > 2 || unseen > rows/8 || uncovered >= e.limits.fewest {
				t.Fatalf("%d parts, %d rows that the model has not seen, %d in no part", len(sh.parts), unseen, uncovered)
			}
		}
		for first := int64(0); first < rows; first += 100 {
			atomically(e, func(c client) { c.load(first, first+100) })
			time.Sleep(e.limits.idle / 20)
		}
		settled()
		atomically(e, func(c client) {
			for id := int64(0); id < rows; id += 2 {
				check(c.delete(id))
			}
			c.load(rows, rows+rows/2)
		})
		settled()

		fresh := open(t, Options{TailRows: 1024})
		atomically(fresh, func(c client) { c.load(0, rows) })
		if check(fresh.Settle(ctx)); diskUse(e) > diskUse(fresh)*3/2 {
			t.Fatalf("%d bytes on disk, and %d after a fresh load", diskUse(e), diskUse(fresh))
		}
	})
}

func TestFilesOutliveTheirReaders(t *testing.T) {
	e := open(t, Options{TailRows: 8, NoUpkeep: true})
	atomically(e, func(c client) { c.load(0, 500) })
	reader := begin(e, ReadCommitted)
	v := reader.view()
	atomically(e, func(c client) { check(c.Truncate(ctx, items)) })
	check(e.Settle(ctx))
	_, rows := scan(v, nil)
	equal(t, sameRow(rows[499], item(499, 0)), true)
	reader.close()
	check(e.Settle(ctx))
	equal(t, diskUse(e), 0)
}

// If the commit waited for the lane, every goroutine would be blocked, which synctest reports.
func TestBulkCommitStopsIdleWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := open(t, Options{TailRows: 64, NoUpkeep: true})
		table := e.published.Load().store(items).table
		work, stop := context.WithCancel(ctx)
		table.polishing.Store(&stop)
		table.upkeep[vectorLane] <- struct{}{}
		context.AfterFunc(work, func() { <-table.upkeep[vectorLane] })
		atomically(e, func(c client) { c.load(0, 200) })
		s := e.published.Load().store(items)
		equal(t, findShelf(s.shelves, byVec).covered(), s.next)
	})
}
