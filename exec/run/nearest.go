package run

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"vorodb/internal/builtin"
	"vorodb/internal/engine"
	"vorodb/internal/kernel"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// nearestScan yields rows in order of distance. It asks the engine for the first few, and for ever more after the
// last one if its caller goes on. The rows whose distance is NaN or NULL come where a sort would put them.
//
// The filter is first tried only on the rows that the search turns up, which is cheapest if many pass. Once that
// has taken a part of what testing every row would, every row is tested and the search starts again within those
// that pass. So no estimate can make a filtered search much slower than the better of the two ways.
type nearestScan struct {
	*table
	node                   *plan.Nearest
	finder                 *finder
	columns                columnReader
	distance               *types.Value
	query, weights, radius Expr
	goal                   goal
	memory                 *Account

	allowed  *engine.RowSet // nil for all
	filtered bool           // the filter has been applied to allowed
	current  *memo          // whether the two above still hold
	trials   int            // how many more rows the filter may be tried on singly
	tryRow   func(engine.RowID) (bool, error)

	search      engine.Search
	widened     []float32
	lastWeights types.Value
	maxDistance float64
	last        engine.Neighbor

	stages []stage // those to come, the present one first
	order  [3]stage
	batch  []engine.Neighbor
	next   int
	isNull bool // the batch is of rows with a NULL distance
}

// stage is a kind of row that the scan yields.
type stage uint8

const (
	nearRows stage = iota
	nanRows
	nullRows
	allRows // with a NULL query, every distance is NULL
)

const (
	firstBatch  = 32 // without a LIMIT
	batchGrowth = 4
	restShare   = 16 // a batch of this share of the table costs more than one scan for all the rest
	trialShare  = 32 // a row tried singly costs as much as some ten tested in bulk
)

var errTrialsSpent = errors.New("the filter passes too few rows to be tried on each")

func (c *Compiler) nearestScan(n *plan.Scan, g goal) Operator {
	t, near := c.table(n), n.Access.Nearest
	s := &nearestScan{
		table: t, node: near, finder: c.finder(n, t, n.Access.Filter.Needs().Columns),
		columns: c.columnReader(n, plan.SetOf(n.Access.Yields...)), distance: c.Slot(near.Distance),
		query: c.Expr(near.Query), weights: c.Expr(near.Weights), goal: g, memory: c.Account(),
		search: engine.Search{Column: near.Column, Metric: near.Metric, Counter: t.io},
	}
	conditions := *n
	conditions.Access.Nearest = nil
	s.current, s.tryRow = c.memo(plan.NeedsOf(&conditions)), s.try
	if near.Radius != nil {
		s.radius = c.Expr(near.Radius.Bound)
	}
	if t.measure != nil {
		t.measure.search = &s.search
	}
	c.OnClose(func() {
		s.allowed, s.search.Within, s.search.Query = nil, nil, nil
		if cap(s.batch) > chunkRows {
			s.batch = nil
		}
	})
	return s
}

func (s *nearestScan) Open() error {
	s.stages, s.batch, s.next = nil, s.batch[:0], 0
	if err := s.open(); err != nil {
		return err
	}
	if err := s.restrict(); err != nil {
		return err
	}
	hasQuery, err := s.bindQuery()
	if err != nil {
		return err
	}
	if ok, err := s.bindRadius(); !ok {
		return err
	}
	s.planStages(hasQuery)
	if index := s.node.Index; index != nil {
		s.search.Index, s.search.Column = index.OID, index.Keys[0].Column
	}
	s.search.After, s.search.K = nil, firstBatch
	s.search.Recall, s.search.Probes, s.search.Level = 0, 0, 0
	if !s.node.Ordered {
		s.search.K = math.MaxInt
	} else if wanted := s.goal.count(); wanted > 0 {
		s.search.K = int(wanted)
		s.search.Recall, s.search.Probes, s.search.Level = s.node.Recall, s.node.Probes, s.node.Level
	}
	return nil
}

// restrict works out the allowed rows, unless those of the last search still hold, as they may in a lateral join.
func (s *nearestScan) restrict() (err error) {
	if !s.current.stale() {
		return nil
	}
	if s.allowed, err = s.finder.candidates(); err != nil {
		return err
	}
	if s.filtered = s.finder.filter.Missing(); s.filtered {
		return nil
	}
	if s.trials = s.view.Rows() / trialShare; s.allowed != nil {
		s.trials = s.allowed.Len() / trialShare
	}
	if s.node.Index == nil {
		return s.filterAll()
	}
	return nil
}

func (s *nearestScan) try(id engine.RowID) (bool, error) {
	if s.trials--; s.trials < 0 {
		return false, errTrialsSpent
	}
	return s.finder.passes(id)
}

func (s *nearestScan) filterAll() (err error) {
	s.allowed, err = s.finder.passing(s.allowed)
	s.filtered = true
	return err
}

// bindQuery evaluates the query vector and its weights, and reports false if either is NULL.
func (s *nearestScan) bindQuery() (bool, error) {
	var query, weights types.Value
	if ok, err := evalBound(&s.query, &query); !ok {
		return false, err
	}
	if ok, err := evalBound(&s.weights, &weights); !ok {
		return false, err
	}
	dim := len(s.search.Query)
	s.search.Query = s.node.Query.Type.Components(query, &s.widened)
	if weights.IsNull() || dim == len(s.search.Query) && weights.Identical(s.lastWeights) {
		return true, nil
	}
	var err error
	s.lastWeights = types.Null
	if s.search.Weights, err = builtin.Weights(len(s.search.Query), weights); err == nil {
		s.lastWeights = weights
	}
	return true, err
}

// bindRadius turns the bound on a score into one on the distance, a little too wide. It reports false for NULL.
func (s *nearestScan) bindRadius() (bool, error) {
	const margin = 1e-12
	s.search.Radius = nil
	var bound types.Value
	if ok, err := evalBound(&s.radius, &bound); !ok || bound.IsNull() {
		return ok, err
	}
	r := s.node.Radius
	limit := (bound.Float() - r.Shift) / r.Scale
	if s.maxDistance = limit + margin*(math.Abs(limit)+r.Slack); !math.IsNaN(s.maxDistance) {
		s.search.Radius = &s.maxDistance
	}
	return true, nil
}

func (s *nearestScan) planStages(hasQuery bool) {
	n := s.node
	s.stages = s.order[:0]
	add := func(kind stage, wanted bool) {
		if wanted {
			s.stages = append(s.stages, kind)
		}
	}
	if !hasQuery {
		add(allRows, n.Radius == nil)
		return
	}
	// NaN is above every number, so it passes a bound from below, and any bound that is NaN itself.
	mayBeNaN := n.Metric == kernel.Cosine || n.Metric == kernel.InnerProduct || n.Weights != nil
	wantsNaN := mayBeNaN && (s.search.Radius == nil || n.Radius.Scale < 0)
	add(nullRows, n.Radius == nil && n.NullsFirst)
	add(nanRows, wantsNaN && n.NaNFirst)
	add(nearRows, true)
	add(nanRows, wantsNaN && !n.NaNFirst)
	add(nullRows, n.Radius == nil && !n.NullsFirst)
}

func (s *nearestScan) Next() (bool, error) {
	for s.next == len(s.batch) {
		if len(s.stages) == 0 {
			return false, nil
		}
		s.memory.Free()
		s.batch, s.next = s.batch[:0], 0
		if err := s.fill(); err != nil {
			return false, err
		}
		if err := s.memory.Add(valueSize * len(s.batch)); err != nil {
			return false, err
		}
	}
	row := s.batch[s.next]
	s.next++
	switch {
	case s.isNull:
		*s.distance = types.Null
	case s.node.Negated:
		*s.distance = types.Float(-row.Distance)
	default:
		*s.distance = types.Float(row.Distance)
	}
	return true, cmp.Or(s.columns.fetch(s.table, row.ID), s.p.Tick())
}

func (s *nearestScan) fill() error {
	if s.node.Ordered {
		return s.step()
	}
	for len(s.stages) > 0 {
		if err := s.step(); err != nil {
			return err
		}
	}
	slices.SortFunc(s.batch, func(a, b engine.Neighbor) int { return cmp.Compare(a.ID, b.ID) })
	return nil
}

// step appends the next rows of the present stage to the batch.
func (s *nearestScan) step() error {
	kind := s.stages[0]
	if s.isNull = kind == nullRows || kind == allRows; s.isNull {
		s.stages = s.stages[1:]
		return s.appendUnmeasured(kind)
	}
	search, start := &s.search, len(s.batch)
	if kind == nanRows {
		defer func(k int, radius *float64) { search.K, search.After, search.Radius = k, nil, radius }(search.K, search.Radius)
		s.last = engine.Neighbor{Distance: math.Inf(1), ID: math.MaxUint64}
		search.K, search.After, search.Radius = math.MaxInt, &s.last, nil
		s.stages = s.stages[1:]
		return s.find()
	}
	if err := s.find(); err != nil {
		return err
	}
	for len(s.batch) > start && math.IsNaN(s.batch[len(s.batch)-1].Distance) {
		s.batch = s.batch[:len(s.batch)-1]
	}
	if len(s.batch)-start < search.K {
		s.stages = s.stages[1:]
		return nil
	}
	s.last = s.batch[len(s.batch)-1]
	if search.After, search.K = &s.last, search.K*batchGrowth; search.K > s.view.Rows()/restShare && s.scannable() {
		search.Index, search.K = 0, math.MaxInt
		if !s.filtered {
			return s.filterAll()
		}
	}
	return nil
}

// scannable reports whether a scan of the column finds the rows that the index does.
func (s *nearestScan) scannable() bool {
	index := s.node.Index
	return index == nil || index.Keys[0].Column >= 0 && index.Predicate == "" && s.search.Recall+float64(s.search.Probes+s.search.Level) == 0
}

func (s *nearestScan) find() error {
	for {
		if s.search.Within, s.search.Filter = s.allowed, nil; !s.filtered {
			s.search.Filter = s.tryRow
		}
		batch, err := s.view.Nearest(s.p.Context, &s.search, s.batch)
		if err == nil {
			s.batch = batch
		}
		if !errors.Is(err, errTrialsSpent) {
			return err
		}
		if err := s.filterAll(); err != nil {
			return err
		}
	}
}

func (s *nearestScan) appendUnmeasured(kind stage) error {
	rows := s.allowed
	if kind == nullRows {
		nulls, err := s.view.Nulls(s.io, s.search.Index, s.search.Column)
		if nulls == nil || err != nil {
			return err
		}
		if rows = nulls; s.allowed != nil {
			rows = new(engine.RowSet)
			rows.Or(nulls)
			rows.And(s.allowed)
		}
	}
	rows, err := s.finder.passing(rows)
	for id := range rows.All() {
		s.batch = append(s.batch, engine.Neighbor{ID: id})
	}
	return err
}
