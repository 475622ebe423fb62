package indexes

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"
	"sync/atomic"
)

// A search that aims at a recall skips the clusters whose remoteness exceeds a cutoff. The index finds the cutoff by
// itself: it searches exactly for some of its own rows, and notes the remoteness of the clusters that held their
// neighbours. The share of those under a cutoff is the recall, or a little less than it, since the reach of a search
// in progress is longer than its final one.

const (
	calibrationQueries = 400
	// calibrationClasses counts the powers of two that k is rounded up to. Above the last, searches are exact.
	calibrationClasses = 11
)

// calibration holds, for each class of k that has been asked for, the trials made with the index's first part.
type calibration [calibrationClasses]atomic.Pointer[trials]

type trials struct {
	k          int
	remoteness []float32 // of every neighbour's cluster, ascending
	queries    int
}

// remoteness compares how much further a cluster's centre is than the nearest, with the reach.
func (s *searcher) remoteness(i int, reach float32) float32 {
	return (s.scores[i] - s.scores[s.nearest[0]]) / (reach * reach)
}

func (s *searcher) beyondCutoff(i int, reach float32) bool {
	return s.cutoff < math.MaxFloat32 && s.Full() && s.remoteness(i, reach) > s.cutoff
}

// cutoffFor returns the cutoff for the search's recall, and calibrates the index if need be.
func (s *searcher) cutoffFor(parts []*Part) (float32, error) {
	class := bits.Len(uint(s.k - 1))
	if s.Recall <= 0 || s.Recall >= 1 || s.Probes > 0 || s.Weights != nil || class >= calibrationClasses {
		return math.MaxFloat32, nil
	}
	known := &parts[0].calibration[class]
	t := known.Load()
	if t == nil || t.k > s.k {
		var err error
		if t, err = calibrate(s.ctx, parts, s.Table, s.k); err != nil {
			return 0, err
		}
		known.Store(t)
	}
	// Two standard errors allow for the luck of the trials. A query's neighbours count as a few independent ones.
	share := s.Recall + 2*math.Sqrt(s.Recall*(1-s.Recall)/float64(t.queries*min(t.k, 4)+1))
	if at := int(math.Ceil(share * float64(len(t.remoteness)))); at < len(t.remoteness) {
		return t.remoteness[at], nil
	}
	return math.MaxFloat32, nil
}

// calibrate searches for the k neighbours, other than itself, of rows spread evenly over the parts.
func calibrate(ctx context.Context, parts []*Part, table Table, k int) (*trials, error) {
	m, t := parts[0].model, &trials{k: k}
	s := searcher{Search: &Search{Metric: m.spec.Metric}, ctx: ctx, model: m, trace: map[uint64]float32{}}
	var buffer []float32
	for _, row := range spread(parts, calibrationQueries*max(1, 4/k)) {
		ok, err := table.Allow(row)
		if ok {
			s.Query, err = table.Vector(row, &buffer)
		}
		if err != nil {
			return nil, err
		}
		if !ok || len(s.Query) != m.space.Dim {
			continue
		}
		s.Table = without{table, row}
		s.Reset(k)
		clear(s.trace)
		if err := s.run(parts); err != nil {
			return nil, err
		}
		for _, n := range s.heap {
			reach := s.query.Reach(s.Bound(), parts[0].extent)
			t.remoteness = append(t.remoteness, s.trace[n.Row]/(reach*reach))
		}
		t.queries++
	}
	slices.SortFunc(t.remoteness, cmp.Compare)
	return t, nil
}

// traceCluster notes, for the neighbours that cluster i has just added, its remoteness at unit reach.
func (s *searcher) traceCluster(i int) {
	for _, n := range s.heap {
		if _, ok := s.trace[n.Row]; !ok {
			s.trace[n.Row] = s.remoteness(i, 1)
		}
	}
}

// spread returns about n rows that have vectors, at even intervals.
func spread(parts []*Part, n int) (rows []uint64) {
	total, seen := 0, 0
	for _, p := range parts {
		total += p.count
	}
	for _, p := range parts {
		for row := range p.rows.All() {
			if seen++; seen%max(total/n, 1) == 0 && !p.nulls.Contains(row) {
				rows = append(rows, row)
			}
		}
	}
	return rows
}

// without is a table that hides one row.
type without struct {
	Table
	row uint64
}

func (w without) Allow(row uint64) (bool, error) {
	if row == w.row {
		return false, nil
	}
	return w.Table.Allow(row)
}
