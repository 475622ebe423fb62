package engine

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"vorodb/indexes"
	"vorodb/internal/kernel"
	"vorodb/pages"
)

// Neighbor is a row at a distance. Neighbors sort by distance, with NaN last, and then by id.
type Neighbor struct {
	Distance float64
	ID       RowID
}

// Search asks for the nearest rows. Rows whose vector is NULL are never among them.
type Search struct {
	Index   OID // a vector index, whose key is searched; or 0 to scan Column
	Column  int
	Metric  kernel.Metric
	Weights *kernel.Weights // replaces the metric L2, if set
	Query   []float32
	K       int
	After   *Neighbor // only what sorts after it, if set
	Radius  *float64  // only distances up to and including it, if set

	Within *RowSet                   // only these rows, if set
	Filter func(RowID) (bool, error) // only rows that pass, if set; called on the caller's goroutine, for few rows

	Recall        float64 // 0 or 1 for the exact answer
	Probes, Level int     // 0 for the exact answer

	Counter                           *pages.Counter
	ClustersRead, RowsRead, Distances int64 // Nearest adds to them
}

// searcher is the memory of one search.
type searcher struct {
	vectorReader
	request *Search
	search  indexes.Search
	parts   []*indexes.Part
}

var searchers = sync.Pool{New: func() any { return new(searcher) }}

func newSearcher(v *View, q *Search) (*searcher, error) {
	r := searchers.Get().(*searcher)
	r.request = q
	s := &r.search
	s.Query, s.Metric, s.Weights, s.Table, s.IO, s.Stats = q.Query, q.Metric, q.Weights, r, q.Counter, indexes.Stats{}
	s.Rows, s.Recall, s.Probes, s.Level = q.Within, 0, 0, 0
	if q.Within == nil && q.Filter == nil {
		s.Recall, s.Probes, s.Level = q.Recall, q.Probes, q.Level
	}
	if s.Reset(q.K); q.After != nil {
		s.After(indexes.Neighbor{Distance: q.After.Distance, Row: v.final(q.After.ID)})
	}
	if q.Radius != nil {
		s.Within(*q.Radius)
	}
	return r, r.reset(v, q.Counter, q.Index, q.Column)
}

// Allow reports whether a row is wanted, as indexes.Table asks.
func (r *searcher) Allow(row RowID) (bool, error) {
	id, q := r.view.actual(row), r.request
	if !r.view.Visible(id) || q.Within != nil && !q.Within.Contains(id) {
		return false, nil
	}
	if q.Filter == nil {
		return true, nil
	}
	return q.Filter(id)
}

// scan offers the rows from lo up to hi. The filter is asked only about a row that would count, or else be an error.
func (r *searcher) scan(ctx context.Context, lo, hi RowID) error {
	return r.each(ctx, lo, hi, r.request.Within, func(row RowID, vector []float32) error {
		if vector == nil {
			return nil
		}
		distance, mismatch := r.search.Distance(vector)
		n := indexes.Neighbor{Distance: distance, Row: row}
		if filter := r.request.Filter; filter != nil && (mismatch != nil || r.search.Wants(n)) {
			if ok, err := filter(r.view.actual(row)); !ok || err != nil {
				return err
			}
		}
		r.search.Add(n)
		return mismatch
	})
}

// Nearest appends to dst the first s.K rows that qualify, in order. A row of another length than the query is an error.
func (v *View) Nearest(ctx context.Context, s *Search, dst []Neighbor) ([]Neighbor, error) {
	r, err := newSearcher(v, s)
	defer searchers.Put(r)
	if err != nil {
		return dst, err
	}
	var covered RowID
	if sh := v.vectorShelf(s.Index); sh != nil {
		if sh.damage != nil {
			return dst, sh.damage
		}
		if covered = sh.covered(); covered > v.base.next {
			r.search.Rows = nil // it knows the transaction's own rows by other ids than the index does
		}
		switch r.parts = sh.vectorParts(r.parts[:0]); {
		case len(r.parts) == 0:
		case s.Within != nil && indexes.ScanIsCheaper(r.parts, s.Within.Len()):
			covered = 0
		default:
			err = r.search.Run(ctx, r.parts)
		}
	}
	if end := v.final(v.own.next); err == nil && covered < end {
		err = r.scanOnAllCores(ctx, covered, end)
	}
	if err != nil {
		return dst, err
	}
	s.ClustersRead += r.search.Stats.ClustersRead
	s.RowsRead += r.search.Stats.RowsRead
	s.Distances += r.search.Stats.Distances
	for _, n := range r.search.Sorted() {
		dst = append(dst, Neighbor{n.Distance, v.actual(n.Row)})
	}
	return dst, nil
}

// taskFloats is how many components a goroutine scans at a time: enough to be worth waking one for.
const taskFloats = 1 << 19

// scanning counts the goroutines in long scans, so that a busy server starts no helpers.
var scanning atomic.Int64

func (r *searcher) scanOnAllCores(ctx context.Context, lo, hi RowID) error {
	q, perRow := r.request, len(r.request.Query)+16
	rows := min(int(hi-lo), r.view.Rows())
	if q.Within != nil {
		rows = min(rows, q.Within.Len())
	}
	tasks := rows * perRow / taskFloats
	if tasks < 2 || q.Filter != nil || q.Counter != nil { // a counter must see pages in order
		return r.scan(ctx, lo, hi)
	}
	helpers := make([]*searcher, max(min(tasks-1, runtime.GOMAXPROCS(0)-1-int(scanning.Load())), 0))
	scanning.Add(int64(1 + len(helpers)))
	defer scanning.Add(-int64(1 + len(helpers)))

	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Uint64
	step := (hi-lo)/RowID(tasks) + 1
	work := func(r *searcher) (err error) {
		defer catch(&err)
		for from := lo + next.Add(step) - step; err == nil && from < hi; from = lo + next.Add(step) - step {
			err = r.scan(ctx, from, min(from+step, hi))
		}
		return err
	}
	for i := range helpers {
		helpers[i], _ = newSearcher(r.view, q) // it has not failed for r
		defer searchers.Put(helpers[i])
		group.Go(func() error { return work(helpers[i]) })
	}
	if err := work(r); err != nil {
		group.Go(func() error { return err }) // a helper's error, which may have caused it, comes first
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, helper := range helpers {
		r.search.Stats.Distances += helper.search.Stats.Distances
		for _, n := range helper.search.Sorted() {
			r.search.Add(n)
		}
	}
	return nil
}
