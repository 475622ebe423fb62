package engine

import (
	"context"
	"sync"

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

	Counter       *pages.Counter
	indexes.Stats // Nearest adds to them
}

// searcher is the memory of one search.
type searcher struct {
	vectorReader
	request *Search
	search  indexes.Search
	parts   []*indexes.Part

	ctx          context.Context // of a scan
	lo, hi, step RowID           // its rows, and how many ids make a task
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
	err := r.reset(v, q.Counter, q.Index, q.Column)
	s.Concurrent = q.Filter == nil && r.column[0] >= 0
	return r, err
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

// taskCost is about the nanoseconds that one task of a scan takes.
const taskCost = 20_000

// scan offers the rows from lo up to hi.
func (r *searcher) scan(ctx context.Context, lo, hi RowID) error {
	q, rows := r.request, min(int(hi-lo), r.view.Rows())
	each := indexes.ScanCost(1, len(q.Query))
	if q.Within != nil && q.Within.Len() < rows {
		rows, each = q.Within.Len(), indexes.FetchCost(len(q.Query))
	}
	cost := float64(rows) * each
	tasks := int(cost/taskCost) + 1
	r.ctx, r.lo, r.hi, r.step = ctx, lo, hi, (hi-lo)/RowID(tasks)+1
	return r.search.Share(r, tasks, cost)
}

// Work does a member's share of a scan. The filter is asked only about a row that would count, or else be an error.
func (r *searcher) Work(member int, s *indexes.Search) error {
	reader, q := &r.vectorReader, r.request
	if member > 0 {
		helper := searchers.Get().(*searcher)
		defer searchers.Put(helper)
		reader = &helper.vectorReader
		_ = reader.reset(r.view, nil, q.Index, q.Column) // it has not failed for r
	}
	offer := func(row RowID, vector []float32) error {
		if vector == nil {
			return nil
		}
		distance, mismatch := s.Distance(vector)
		n := indexes.Neighbor{Distance: distance, Row: row}
		if q.Filter != nil && (mismatch != nil || s.Wants(n)) {
			if ok, err := q.Filter(r.view.actual(row)); !ok || err != nil {
				return err
			}
		}
		s.Add(n)
		return mismatch
	}
	for task, ok := s.NextTask(); ok; task, ok = s.NextTask() {
		from := r.lo + RowID(task)*r.step
		if err := reader.each(r.ctx, min(from, r.hi), min(from+r.step, r.hi), q.Within, offer); err != nil {
			return err
		}
	}
	return nil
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
		err = r.scan(ctx, covered, end)
	}
	if err != nil {
		return dst, err
	}
	s.Add(r.search.Stats)
	for _, n := range r.search.Sorted() {
		dst = append(dst, Neighbor{n.Distance, v.actual(n.Row)})
	}
	return dst, nil
}
