package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"vorodb/internal/sqlerr"
	"vorodb/pages"
)

// Upkeep runs in two lanes, so that retraining a large index does not leave new rows unsealed.
type lane int

const (
	storageLane lane = iota
	vectorLane
	laneCount
)

func (k shelfKind) lane() lane {
	if k == vectorShelf {
		return vectorLane
	}
	return storageLane
}

// replace puts new parts in the place of adjacent old ones, or at the end if there are none.
// It reports whether the shelf still had them.
func (sh *shelf) replace(old, parts []*part) bool {
	i := len(sh.parts)
	if len(old) > 0 {
		i = slices.Index(sh.parts, old[0])
	}
	if i < 0 || i+len(old) > len(sh.parts) || !slices.Equal(sh.parts[i:i+len(old)], old) {
		return false
	}
	sh.parts = slices.Concat(sh.parts[:i], parts, sh.parts[i+len(old):])
	return true
}

// do runs a job on a shelf of the view. The result has only the new parts.
func (b builder) do(ctx context.Context, v *View, sh shelf, j *job) (_ shelf, err error) {
	if j.retrain {
		return b.train(ctx, v, v.layout.indexer(sh.index))
	}
	p := v.span(j.lo, j.hi)
	sh.parts = []*part{p}
	switch {
	case sh.kind == keyShelf && (p.rows > 0 || v.own != noRows):
		err = b.mergeRuns(ctx, v, p, j.parts)
	case p.rows == 0:
		sh.parts = nil
	case sh.kind == vectorShelf:
		sh.parts, err = b.vectors(ctx, v, v.layout.indexer(sh.index), sh.model, j.lo, j.hi)
	default:
		err = b.segment(ctx, v, p)
	}
	return sh, err
}

// tidyOwn writes a transaction's closed parts to files, and merges those that have piled up.
func (e *Engine) tidyOwn(ctx context.Context, l *layout, own *store, files *[]*pages.File) error {
	b, v := builder{e, files, new(progress)}, newView(l, newStore(own.table, 0))
	v.own = own
	for i := range own.shelves {
		sh := &own.shelves[i]
		for sh.kind != vectorShelf {
			j := e.limits.plan(own, sh, false)
			if j == nil {
				break
			}
			result, err := b.do(ctx, v, *sh, j)
			if err != nil {
				return err
			}
			sh.replace(j.parts, result.parts)
		}
	}
	return nil
}

// tidy does a lane's next job on each shelf of a table, and reports whether there was any.
func (e *Engine) tidy(ctx context.Context, t *table, in lane, idle bool) (worked bool, err error) {
	select {
	case t.upkeep[in] <- struct{}{}:
		defer func() { <-t.upkeep[in] }()
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
	defer sqlerr.Catch(&err)
	session := e.NewSession(0)
	defer session.Close()
	for i := 0; ; i++ {
		now := session.latest()
		s := now.store(t.oid)
		if s == nil || s.table != t || i >= len(s.shelves) {
			return worked, err
		}
		if sh := s.shelves[i]; sh.kind.lane() == in {
			if j := e.limits.plan(s, &sh, idle); j != nil {
				worked = true
				if failure := e.runJob(ctx, newView(e.layoutOf(t, now.catalog), s), sh, j); failure != nil {
					err = failure // the other shelves still get their turn
				}
			}
		}
	}
}

// runJob does a job, and commits the result unless the shelf has been replaced meanwhile.
func (e *Engine) runJob(ctx context.Context, v *View, before shelf, j *job) error {
	var files []*pages.File
	defer func() { discard(files) }()
	after, err := builder{e, &files, new(progress)}.do(ctx, v, before, j)
	if err != nil {
		return err
	}
	for _, f := range files {
		f.Warm()
	}
	return e.commit(func(next *state) {
		t := v.base.table
		s := next.store(t.oid)
		if s == nil || s.table != t {
			return
		}
		s = new(*s)
		s.shelves = slices.Clone(s.shelves)
		sh := findShelf(s.shelves, before.index)
		if sh != nil && sh.model == before.model && sh.replace(j.parts, after.parts) {
			sh.model, sh.training, files = after.model, after.training, nil
			e.setStore(next, t.oid, s)
		}
	})
}

// restlessRounds is how often Settle lets others' commits give it more to do.
const restlessRounds = 4

// Settle waits until upkeep has nothing left to do for the tables, or for all if none is named.
// It does that work itself. While others keep writing, it stops after a few rounds.
func (e *Engine) Settle(ctx context.Context, tables ...OID) error {
	if len(tables) == 0 {
		tables = e.published.Load().stores.Keys()
	}
	for _, oid := range tables {
		for in := range laneCount {
			if err := e.settle(ctx, oid, in, true); err != nil {
				return err
			}
		}
	}
	e.collect()
	return nil
}

func (e *Engine) settle(ctx context.Context, oid OID, in lane, idle bool) error {
	var version uint64
	for rounds := 0; rounds <= restlessRounds; {
		s := e.published.Load().store(oid)
		if s == nil {
			break
		}
		if s.version != version {
			version, rounds = s.version, rounds+1
		}
		if worked, err := e.tidy(ctx, s.table, in, idle); !worked || err != nil {
			return err
		}
	}
	return nil
}

// retryAfter is how long upkeep leaves a table alone after an error.
const retryAfter = 10 * time.Second

// watch is what a lane remembers of a table.
type watch struct {
	version uint64
	due     time.Time // when it will count as idle, or zero if nothing is left to do
	failed  time.Time
}

// keepUp runs one lane until ctx ends.
func (e *Engine) keepUp(ctx context.Context, in lane) {
	watches := map[*table]*watch{}
	ticker := time.NewTicker(e.limits.idle / 20)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		now := e.published.Load()
		for _, s := range now.stores.Values() {
			if watches[s.table] == nil {
				watches[s.table] = &watch{due: time.Now().Add(e.limits.idle)}
			}
			e.visit(ctx, s, in, watches[s.table])
		}
		if len(watches) > now.stores.Len() {
			maps.DeleteFunc(watches, func(t *table, _ *watch) bool { return now.store(t.oid) == nil || now.store(t.oid).table != t })
		}
		if in == storageLane {
			e.collect()
		}
	}
}

func (e *Engine) visit(ctx context.Context, s *store, in lane, w *watch) {
	if s.version != w.version {
		w.version, w.due = s.version, time.Now().Add(e.limits.idle)
	}
	if w.due.IsZero() || time.Since(w.failed) < retryAfter {
		return
	}
	idle := time.Now().After(w.due)
	if idle && in == vectorLane {
		var stop context.CancelFunc
		ctx, stop = context.WithCancel(ctx)
		defer stop()
		s.table.polishing.Store(&stop)
	}
	switch err := e.settle(ctx, s.table.oid, in, idle); {
	case err != nil && ctx.Err() == nil:
		w.failed = time.Now()
		e.opts.Logger.Error("upkeep failed", "table", e.Catalog().NameOf(s.table.oid), "error", err)
	case idle:
		w.due = time.Time{}
	}
}

// garbage is files that no state from seq on uses.
type garbage struct {
	seq   uint64
	files []*pages.File
}

// collect removes the files and the history that no transaction can reach any more.
func (e *Engine) collect() {
	now := e.published.Load()
	oldest := now.seq
	for s := range e.sessions.Range {
		if pinned := s.(*Session).pinned.Load(); pinned != 0 {
			oldest = min(oldest, pinned)
		}
	}
	now.stores.Scan(func(_ OID, s *store) bool {
		s.table.history.forget(oldest)
		return true
	})
	var files []*pages.File
	e.mu.Lock()
	for len(e.garbage) > 0 && e.garbage[0].seq <= oldest {
		files, e.garbage = append(files, e.garbage[0].files...), slices.Delete(e.garbage, 0, 1)
	}
	e.mu.Unlock()
	discard(files)
}
