package indexes

import (
	"context"
	"math"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
)

// An exact search passes over a row when a bound proves it too far. A search that aims at a recall passes over it
// as soon as it looks unlike a neighbour, by any of its signs: how much further its cluster's centre is than the
// nearest, and its bound after each stage, all as shares of the search's limit.
//
// The index finds the cutoffs by itself, when first asked. It searches exactly for some of its own rows, and notes the
// signs of their neighbours. Cutting the same share off each sign's distribution gives a family of ever bolder searches,
// and bisection finds the boldest that reaches the recall on those queries, with a margin for their luck.

const (
	trialQueries = 500
	// For a greater k, searches are exact.
	maxCalibratedK = 1024
	// maxCalibrations bounds how many pairs of k and recall an index remembers.
	maxCalibrations = 32
)

// signs holds a value for a cluster, and then one for each stage.
type signs []float32

// calibration is kept with the first part of an index.
type calibration struct {
	busy  sync.Mutex
	known atomic.Pointer[[]cutoffs]
}

type cutoffs struct {
	k      int
	recall float64
	signs  signs // nil if only an exact search will do
}

// beyondCutoff reports whether an approximate search passes over cluster i.
func (s *searcher) beyondCutoff(i int, reach float32) bool {
	return s.cutoffs != nil && s.Full() && s.remoteness(i) > s.cutoffs[0]*reach*reach
}

func (s *searcher) remoteness(i int) float32 { return s.scores[i] - s.scores[s.nearest[0]] }

// stageLimit returns the bound at which a stage rules rows out.
func (s *searcher) stageLimit(stage int, limit float32) float32 {
	if s.cutoffs == nil || !s.Full() {
		return limit
	}
	return limit * min(s.cutoffs[1+stage], 1)
}

// cutoffsFor returns the cutoffs for a search. While another search is calibrating, it returns none.
func cutoffsFor(ctx context.Context, s *Search, parts []*Part) (signs, error) {
	if s.Recall <= 0 || s.Recall >= 1 || s.Probes > 0 || s.Level > 0 || s.Weights != nil ||
		s.k > maxCalibratedK || parts[0].model.scorer == nil {
		return nil, nil
	}
	coarse := max(bits.Len(uint(s.k))-3, 0) // k is rounded down to three binary digits
	c, k := &parts[0].calibration, s.k>>coarse<<coarse
	var known []cutoffs
	if p := c.known.Load(); p != nil {
		known = *p
	}
	for _, found := range known {
		if found.k == k && found.recall == s.Recall {
			return found.signs, nil
		}
	}
	if !c.busy.TryLock() {
		return nil, nil
	}
	defer c.busy.Unlock()
	t := trials{ctx: ctx, parts: parts, table: s.Table, k: k}
	found, err := t.calibrate(s.Recall)
	if err == nil {
		all := append([]cutoffs{{k, s.Recall, found}}, known[:min(len(known), maxCalibrations-1)]...)
		c.known.Store(&all)
	}
	return found, err
}

// trials is the searches of one calibration.
type trials struct {
	ctx   context.Context
	parts []*Part
	table Table
	k     int

	queries []trial
	spreads [][]float32 // for each sign, its values among the neighbours, ascending
	search  searcher
}

// trial is a row that serves as a query, and the distance of its k-th neighbour.
type trial struct {
	row      uint64
	vector   []float32
	distance float64
}

func (t *trials) calibrate(recall float64) (best signs, err error) {
	if err := t.searchExactly(); err != nil || len(t.queries) < trialQueries/10 {
		return nil, err
	}
	// Each sign's cutoff loses a share of the neighbours: the loss allowed, times a power of two.
	timid, bold := -6.0, 2.0
	for range 5 {
		power := (timid + bold) / 2
		tried := make(signs, len(t.spreads))
		for i, spread := range t.spreads {
			lost := min(int((1-recall)*math.Exp2(power)*float64(len(spread))), len(spread)-1)
			tried[i] = spread[len(spread)-1-lost] * (1 + 0x1p-10)
		}
		reached, err := t.measure(tried)
		switch {
		case err != nil:
			return nil, err
		case reached >= recall:
			best, timid = tried, power
		default:
			bold = power
		}
	}
	return best, nil
}

// run finds the neighbours of a row other than itself.
func (t *trials) run(q trial) error {
	s := &t.search
	s.Query, s.Table = q.vector, without{t.table, q.row}
	s.Reset(t.k)
	return s.run(t.parts)
}

// searchExactly picks the queries, and notes their neighbours' signs.
func (t *trials) searchExactly() error {
	m, s := t.parts[0].model, &t.search
	*s = searcher{Search: &Search{Metric: m.spec.Metric}, bearing: bearing{ctx: t.ctx, model: m}}
	s.trace = &trace{signs: map[uint64]signs{}, stages: make([][]float32, len(m.layout.Groups))}
	defer func() { s.trace = nil }()
	t.spreads = make([][]float32, 1+len(m.layout.Groups))
	for _, row := range spread(t.parts, trialQueries*max(1, 4/t.k)) {
		q := trial{row: row}
		ok, err := t.table.Allow(row)
		if ok && err == nil {
			q.vector, err = t.table.Vector(row, new([]float32))
		}
		if clear(s.trace.signs); err == nil && len(q.vector) == m.space.Dim {
			err = t.run(q)
		}
		if err != nil {
			return err
		}
		if q.distance = s.Bound(); len(s.trace.signs) > 0 && q.distance < math.Inf(1) {
			t.queries = append(t.queries, q)
			t.noteNeighbours()
		}
	}
	for _, spread := range t.spreads {
		slices.Sort(spread)
	}
	if len(t.spreads[0]) == 0 {
		t.queries = nil
	}
	return nil
}

func (t *trials) noteNeighbours() {
	s := &t.search
	reach := s.query.Reach(s.Bound(), t.parts[0].extent)
	for _, n := range s.heap {
		scale := reach * reach
		for i, sign := range s.trace.signs[n.Row] {
			t.spreads[i] = append(t.spreads[i], sign/scale)
			scale = s.model.layout.Limit(reach)
		}
	}
}

// measure returns the mean recall under the cutoffs, less two and a half standard errors.
func (t *trials) measure(cutoffs signs) (float64, error) {
	t.search.cutoffs = cutoffs
	var sum, squares float64
	for _, q := range t.queries {
		if err := t.run(q); err != nil {
			return 0, err
		}
		var recall float64
		for _, n := range t.search.heap {
			if n.Distance <= q.distance {
				recall += 1 / float64(t.k)
			}
		}
		sum, squares = sum+recall, squares+recall*recall
	}
	n := float64(len(t.queries))
	return sum/n - 2.5*math.Sqrt(max(squares-sum*sum/n, 0))/n, nil
}

// trace records the signs of the rows that a search offers.
type trace struct {
	signs  map[uint64]signs
	stages [][]float32 // the bounds of the cluster being scanned, after each stage
}

func (s *searcher) note(cluster, entry int, rows []uint64) {
	found := signs{s.remoteness(cluster)}
	for _, bounds := range s.trace.stages {
		found = append(found, bounds[entry])
	}
	for _, row := range rows[:min(len(rows), s.k+1)] {
		s.trace.signs[row] = found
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
			if seen++; seen*n%total < n && !p.nulls.Contains(row) {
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
