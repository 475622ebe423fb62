package engine

import "time"

// limit is a size that a part reaches by its rows or by its bytes.
type limit struct {
	rows  int
	bytes int64
}

func (l limit) reachedBy(p *part) bool { return p.rows >= l.rows || p.bytes >= l.bytes }

// limits are upkeep's thresholds. The comments give the defaults.
type limits struct {
	tail      limit // a table's rows in memory are sealed: 8,192 rows or 4 MB
	idleTail  limit // the same once nobody writes: 1,024 rows or 512 kB
	direct    limit // a commit writes a segment, and not the log: 4,096 rows or 2 MB
	spill     limit // a transaction's rows leave memory: 262,144 rows or 32 MB
	segment   limit // a segment is merged no further: 131,072 rows or 16 MB
	run       limit // nor is a run of keys: 8,388,608 rows or 256 MB
	uncovered limit // rows join a vector index: 2,048 rows or 1 MB
	fewest    int   // fewer rows than this are not worth a model or a part: 64
	idle      time.Duration
}

const defaultTailRows = 8192

func newLimits(tailRows int) limits {
	times := func(n, d int) limit { return limit{max(tailRows*n/d, 1), int64(tailRows) * 512 * int64(n) / int64(d)} }
	return limits{
		tail: times(1, 1), idleTail: times(1, 8), direct: times(1, 2), uncovered: times(1, 4),
		spill:   limit{32 * tailRows, times(8, 1).bytes},
		segment: limit{16 * tailRows, times(4, 1).bytes},
		run:     limit{1024 * tailRows, times(64, 1).bytes},
		fewest:  max(tailRows/128, 1),
		idle:    max(time.Second*time.Duration(tailRows)/defaultTailRows, 20*time.Millisecond),
	}
}

// job replaces some adjacent parts of a shelf with new ones over the rows from lo up to hi.
type job struct {
	parts   []*part
	lo, hi  RowID
	retrain bool
}

func jobOver(parts []*part) *job {
	return &job{parts: parts, lo: parts[0].lo, hi: parts[len(parts)-1].hi}
}

// stale reports whether so many of a part's rows have died that it is to be written anew.
// While a table is busy, more of them are likely to follow.
func stale(p *part, live *RowSet, idle bool) bool {
	dead := p.rows - live.Count(p.lo, p.hi)
	return dead > p.rows/2 || idle && dead > p.rows/6
}

// plan returns the next job on a shelf of s, or nil. While a table is busy, upkeep does only what keeps
// its cost in bounds; when it is idle, it brings the table close to a fresh one.
func (l *limits) plan(s *store, sh *shelf, idle bool) *job {
	switch {
	case sh.damage != nil || s.shelves[0].damage != nil:
		return nil
	case sh.kind == vectorShelf:
		return l.planVectors(s, sh, idle)
	}
	for i, p := range sh.parts {
		if p.inMemory && (!p.open || idle && l.idleTail.reachedBy(p)) || !p.inMemory && stale(p, &s.live, idle) {
			return jobOver(sh.parts[i : i+1])
		}
	}
	return l.planMerge(sh, idle)
}

// planMerge finds adjacent files of which none is more than half of their sum, so that a row is merged only
// a logarithmic number of times.
func (l *limits) planMerge(sh *shelf, idle bool) *job {
	full, fewest := l.segment, 8
	if sh.kind == keyShelf {
		full = l.run
	}
	if idle {
		fewest = 2
	}
	for from := range sh.parts {
		var sum part
		var largest, to int
		for i := from; i < len(sh.parts); i++ {
			p := sh.parts[i]
			if p.inMemory || full.reachedBy(p) || sum.bytes >= 2*full.bytes {
				break
			}
			sum.rows, sum.bytes, largest = sum.rows+p.rows, sum.bytes+p.bytes, max(largest, p.rows)
			if i+1-from >= fewest && 2*largest <= sum.rows {
				to = i + 1
			}
		}
		if to > 0 {
			return jobOver(sh.parts[from:to])
		}
	}
	return nil
}

// planVectors keeps a vector index's model true to its rows, and its parts few: each costs every search something.
func (l *limits) planVectors(s *store, sh *shelf, idle bool) *job {
	rows, unseen := s.live.Len(), s.live.Count(sh.training.Through, s.next)
	uncovered := &part{rows: s.live.Count(sh.covered(), s.next)}
	if p := s.shelves[0].find(s.next - 1); p != nil {
		uncovered.bytes = int64(uncovered.rows) * p.bytes / int64(p.rows)
	}
	due := uncovered.rows >= l.fewest && (idle || l.uncovered.reachedBy(uncovered))
	if due && unseen > rows/2 || idle && (unseen > rows/8 && unseen >= l.fewest || rows < sh.training.Rows/2) {
		return &job{parts: sh.parts, retrain: true}
	}
	if sh.model == nil {
		return nil
	}
	for i, p := range sh.parts {
		if stale(p, &s.live, idle) {
			return jobOver(sh.parts[i : i+1])
		}
	}
	// New rows are built together with the parts before them, back to one that is much larger.
	ratio, small, from, sum := 3, 0, len(sh.parts), uncovered.rows
	if idle {
		ratio, small = 24, l.tail.rows
	}
	if !due && idle && from > 0 {
		from, sum = from-1, sum+sh.parts[from-1].rows
	}
	start := from
	for ; from > 0 && sh.parts[from-1].rows <= max(ratio*sum, small) && sh.parts[from-1].rows+sum <= sh.model.PartRows(); from-- {
		sum += sh.parts[from-1].rows
	}
	if !due && (!idle || from == start) {
		return nil
	}
	j := &job{parts: sh.parts[from:], lo: sh.covered(), hi: s.next}
	if len(j.parts) > 0 {
		j.lo = j.parts[0].lo
	}
	return j
}
