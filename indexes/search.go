// Package indexes finds the exact nearest neighbours of a vector.
//
// An index is one Model, trained on a sample, and any number of immutable Parts that cover disjoint rows.
// It knows nothing of visibility: a search asks its Table about each row before the row is offered.
//
// A search offers rows to a Collector, with the distance that a table scan computes, and skips a row only when a
// bound proves that the collector would refuse it. Bounds are distances between points (see package space), and
// tighten in three steps: to a cluster (bounds.go), to a row's code (kernel.Scanner), and to its full vector.
// A row at exactly the k-th distance is never skipped, so ties fall as in a scan.
//
// Models and parts may be used concurrently.
package indexes

import (
	"context"
	"math"
	"sync"

	"vorodb/indexes/space"
	"vorodb/internal/kernel"
	"vorodb/internal/rowset"
	"vorodb/internal/sqlerr"
	"vorodb/pages"
)

// Table is a search's view of the indexed rows.
type Table interface {
	// Allow reports whether the row is visible and passes the filter. It is asked only of the few rows that no bound rules out.
	Allow(row uint64) (bool, error)
	// Vector returns the vector of an allowed row, in memory that never changes or else in *buffer, which it may grow.
	Vector(row uint64, buffer *[]float32) ([]float32, error)
}

// Stats counts the work of searches, for EXPLAIN.
type Stats struct {
	ClustersRead int64
	RowsRead     int64 // whose codes or vectors were in what was read of the index
	Distances    int64 // between full vectors
	Bytes        int64 // of the model, the codes and the vectors that were looked at
}

// Add adds other's counts to s.
func (s *Stats) Add(other Stats) {
	*s = Stats{s.ClustersRead + other.ClustersRead, s.RowsRead + other.RowsRead, s.Distances + other.Distances, s.Bytes + other.Bytes}
}

// Search is one query. Set its fields and Reset its Collector; then, in any order, Run it on an index and Add
// the rows that no part covers (best last); then take Sorted. It may be reused, and then allocates only for a team.
type Search struct {
	Collector
	Query   []float32
	Metric  kernel.Metric
	Weights *kernel.Weights // if not nil, the distance is Mahalanobis's, and Metric is L2

	Table      Table
	Concurrent bool        // several goroutines may use Table at once
	Rows       *rowset.Set // if not nil, only these rows are wanted; the fewer, the less is read

	// Any of these makes Run approximate; it still fills the collector. The caller leaves them zero under a filter.
	Recall float64 // the mean recall to aim at; 0 and 1 are exact
	Probes int     // how many of the nearest clusters to read
	Level  int     // the depth in the indexing tree whose cluster answers

	IO    *pages.Counter
	Stats Stats // only ever added to

	tasks     tasks // of a Share that has no team
	team      *team
	helpers   []*Search
	spareHeap []Neighbor
}

// Distance returns the distance from the query to vector.
func (s *Search) Distance(vector []float32) (float64, error) {
	if len(vector) != len(s.Query) {
		return 0, sqlerr.New(sqlerr.DataException, "different vector dimensions %d and %d", len(vector), len(s.Query))
	}
	s.Stats.Distances++
	s.Stats.Bytes += 4 * int64(len(vector))
	if s.Weights != nil {
		return s.Weights.Distance(vector, s.Query), nil
	}
	return s.Metric.Distance(vector, s.Query), nil
}

// Run collects from the parts, which one model of the search's metric built, what offering all their allowed rows would.
// The largest part should come first.
func (s *Search) Run(ctx context.Context, parts []*Part) error {
	if len(parts) == 0 || s.k <= 0 {
		return nil
	}
	cutoffs, err := cutoffsFor(ctx, s, parts)
	if err != nil {
		return err
	}
	r := searchers.Get().(*searcher)
	r.Search, r.ctx, r.model = s, ctx, parts[0].model
	r.cutoffs, r.pending = cutoffs, 0
	err = r.run(parts)
	r.Search, r.pilot.Table = nil, nil
	r.forget()
	searchers.Put(r)
	return err
}

// forget lets go of what the searcher and its helpers were given.
func (s *searcher) forget() {
	s.ctx, s.model, s.part = nil, nil, nil
	for _, h := range s.helpers {
		h.bearing = bearing{}
	}
}

var searchers = sync.Pool{New: func() any { return new(searcher) }}

// searcher is the working memory of one Run, or of a helper in it.
type searcher struct {
	*Search
	bearing
	mapper  space.Mapper
	helpers []*searcher

	fetched [16]fetched
	pending int // how many of fetched are yet to be offered
	single  [1]uint64

	zeros, scratch []float32
	slots          []uint32

	pilot  Search // if the search has weights
	centre []float32
	trace  *trace // if it serves a calibration

	wave       []scan
	waveSize   int
	candidates rankHeap
	gridRows   []uint64 // the rows of a VA-File's candidates
}

// bearing is what a search works out before it visits a part's clusters. Its helpers only read it.
type bearing struct {
	ctx     context.Context
	model   *Model
	part    *Part
	query   space.Query
	probe   kernel.Probe
	cutoffs signs // if the search aims at a recall

	scores, bounds []float32 // for each cluster
	nearest        []int     // the clusters with the least scores
	seeds          int       // how many of those were visited first
	order          []ranked  // the clusters to visit after them

	masked bool
	mask   []uint16 // if masked, for each block the entries that are wanted
}

func (s *searcher) run(parts []*Part) error {
	centre, excess, err := s.aim(parts)
	if err != nil {
		return err
	}
	var ok bool
	if s.query, ok = s.mapper.Query(&s.model.space, centre, s.Weights, excess); !ok {
		for _, p := range parts {
			if err := s.offerAll(p); err != nil {
				return err
			}
		}
		return nil
	}
	// A row that has a point is at a finite distance from a query that has one.
	if !s.hasAfter || s.after.Distance < math.Inf(1) {
		if err := s.searchPoints(parts); err != nil {
			return err
		}
	}
	for _, p := range parts {
		for _, row := range p.aside {
			if err := s.offerRow(row); err != nil {
				return err
			}
		}
		if err := s.addEqual(p.zeros, math.NaN()); err != nil {
			return err
		}
	}
	return nil
}

func (s *searcher) searchPoints(parts []*Part) error {
	m := s.model
	search := s.searchGrid
	s.Stats.Bytes += int64(m.queryBytes())
	if m.scorer != nil {
		s.probe.Reset(&m.layout, s.query.Point)
		s.scores = append(s.scores[:0], m.doubts...)
		m.scorer.Apply(s.scores, s.query.Point)
		s.nearest = nearestCentres(s.nearest[:0], s.scores[:m.centres.Len()], planes)
		if s.Level > 0 && m.spec.Levels > 0 {
			return s.searchLevel(parts)
		}
		search = s.searchPart
	}
	for _, p := range parts {
		if err := search(p); err != nil {
			return err
		}
	}
	return nil
}

// offerAll serves a query that has no point, for which no bound holds.
func (s *searcher) offerAll(p *Part) error {
	for row := range p.rows.All() {
		if !p.nulls.Contains(row) {
			if err := s.offerRow(row); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *searcher) allow(row uint64) (bool, error) {
	if s.Rows != nil && !s.Rows.Contains(row) {
		return false, nil
	}
	if s.ctx.Err() != nil {
		return false, context.Cause(s.ctx)
	}
	return s.Table.Allow(row)
}

// offerRow offers a row if it is allowed.
func (s *searcher) offerRow(row uint64) error {
	s.single[0] = row
	if err := s.fetch(s.single[:]); err != nil {
		return err
	}
	return s.offerFetched()
}

// fetched is rows that share a vector, in ascending order. The first is allowed.
type fetched struct {
	rows           []uint64
	vector, buffer []float32
}

// fetch gets the vector that the rows share, if any of them is allowed, for offerFetched.
func (s *searcher) fetch(rows []uint64) error {
	for i, row := range rows {
		ok, err := s.allow(row)
		if ok && err == nil {
			f := &s.fetched[s.pending]
			s.pending++
			f.rows = rows[i:]
			f.vector, err = s.Table.Vector(row, &f.buffer)
			kernel.Prefetch(f.vector[:min(len(f.vector), prefetchFloats)])
		}
		if ok || err != nil {
			return err
		}
	}
	return nil
}

// prefetchFloats is enough of a vector for the CPU to go on by itself.
const prefetchFloats = 1024

// offerFetched offers the rows that were fetched, at the price of one distance for each vector.
func (s *searcher) offerFetched() error {
	all := s.fetched[:s.pending]
	s.pending = 0
	for _, f := range all {
		distance, err := s.Distance(f.vector)
		if err == nil {
			s.Add(Neighbor{distance, f.rows[0]})
			err = s.addEqual(f.rows[1:], distance)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addEqual collects those of the rows, which are in ascending order and all at one distance, that are allowed.
func (s *searcher) addEqual(rows []uint64, distance float64) error {
	for _, row := range rows {
		n := Neighbor{distance, row}
		if !n.Before(s.limit) {
			break
		}
		if !s.Wants(n) {
			continue
		}
		if ok, err := s.allow(row); err != nil {
			return err
		} else if ok {
			s.Add(n)
		}
	}
	return nil
}
