package random

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/x448/float16"

	"vorodb/internal/kernel"
)

// This file makes the random tables and queries of TestIndexNeverChangesAnAnswer, and answers them by brute force.

// item is a row of the table items. A nil feat is NULL.
type item struct {
	id, tag int
	feat    []float32
}

func vectorText(v []float32) string {
	parts := make([]string, len(v))
	for i, x := range v {
		parts[i] = strconv.FormatFloat(float64(x), 'g', -1, 32)
	}
	return "[" + strings.Join(parts, ",") + "]"
}

func vectorSQL(v []float32) string {
	if v == nil {
		return "NULL"
	}
	return "'" + vectorText(v) + "'"
}

// world is what stays the same throughout one history: the shape of the data, and the index on it.
type world struct {
	random        *rand.Rand
	typeName      string
	dim, keyDim   int // the index is on the first keyDim components
	offset, scale float64
	grid          bool // few distinct components, so that distances tie
	centres       [][]float64
	made          [][]float32

	metric   kernel.Metric
	method   string
	options  []string
	tagBelow int // the partial index's condition, or zero
}

var (
	operators = [...]string{kernel.L2: "<->", kernel.InnerProduct: "<#>", kernel.Cosine: "<=>", kernel.L1: "<+>"}
	opClasses = [...]string{kernel.L2: "l2", kernel.InnerProduct: "ip", kernel.Cosine: "cosine", kernel.L1: "l1"}
	methods   = [...]string{"rpcl", "kmeans", "cl", "vptree", "vafile"}
	bounds    = [...]string{"", "hyperplane", "reduced", "sphere", "box"}
)

// newWorld goes through every pair of distance and method in twenty seeds, and of method and bound in twenty-five.
func newWorld(seed int) *world {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	w := &world{
		random: random, typeName: oneOf(random, "vector", "vector", "vector", "halfvec"),
		dim: oneOf(random, 1, 2, 3, 8, 17, 40, 130), grid: random.IntN(4) == 0,
		metric: kernel.Metric(seed % len(operators)), method: methods[seed%len(methods)], tagBelow: oneOf(random, 0, 0, 0, 7),
	}
	w.keyDim = oneOf(random, w.dim, w.dim, w.dim, (w.dim+1)/2)
	if w.scale, w.offset = 1, oneOf(random, 0, 0, 100.0); w.typeName == "vector" {
		w.scale = oneOf(random, 1, 1, 1, 1e-3, 1e4, 1e-22, 1e18)
		w.offset = w.scale * oneOf(random, 0, 0, 1e3, -1e6)
	}
	for range 1 + random.IntN(12) {
		centre := make([]float64, w.dim)
		for i := range centre {
			centre[i] = 4 * random.NormFloat64()
		}
		w.centres = append(w.centres, centre)
	}
	maybe := func(choices ...string) {
		if random.IntN(2) == 0 {
			w.options = append(w.options, oneOf(random, choices...))
		}
	}
	if w.method == "vafile" {
		maybe("bits = 1", "bits = 3", "bits = 4", "bits = 8")
		return w
	}
	maybe("clusters = 1", "clusters = 5", "clusters = 40", "levels = 1", "levels = 4")
	if bound := bounds[(seed+seed/len(methods))%len(bounds)]; bound != "" {
		w.options = append(w.options, "bound = "+bound)
	}
	maybe("codes = off", "seed = 7")
	if w.method == "kmeans" {
		maybe("variant = macqueen")
	}
	return w
}

func (w *world) key() string {
	if w.keyDim == w.dim {
		return "feat"
	}
	return fmt.Sprintf("(subvector(feat, 1, %d)::%s(%d))", w.keyDim, w.typeName, w.keyDim)
}

func (w *world) createIndex() string {
	sql := fmt.Sprintf("CREATE INDEX items_feat ON items USING %s (%s %s_%s_ops)", w.method, w.key(), w.typeName, opClasses[w.metric])
	if w.options != nil {
		sql += " WITH (" + strings.Join(w.options, ", ") + ")"
	}
	if w.tagBelow > 0 {
		sql += fmt.Sprint(" WHERE tag < ", w.tagBelow)
	}
	return sql
}

// vector is now and then zero, an outlier, or a copy of an earlier one.
func (w *world) vector() []float32 {
	v, spread := make([]float32, w.dim), 1.0
	switch n := w.random.IntN(50); {
	case n == 0:
		return v
	case n == 1:
		spread = 100
	case n < 10 && len(w.made) > 0:
		return w.made[w.random.IntN(1+w.random.IntN(len(w.made)))]
	}
	for i, c := range oneOf(w.random, w.centres...) {
		x := c + spread*w.random.NormFloat64()
		if w.grid {
			x = math.Round(x / 2)
		}
		if v[i] = float32(w.offset + w.scale*x); w.typeName == "halfvec" {
			v[i] = float16.Fromfloat32(v[i]).Float32()
		}
	}
	w.made = append(w.made, v)
	return v
}

func (w *world) vectorOrNull() []float32 {
	if w.random.IntN(25) == 0 {
		return nil
	}
	return w.vector()
}

// condition is a WHERE clause with its meaning.
type condition struct {
	sql   string
	holds func(item) bool
	keyed bool // a btree may serve it, in place of the vector index
}

func (w *world) condition(ids int) condition {
	n, id := w.random.IntN(10), w.random.IntN(ids+1)
	return oneOf(w.random,
		condition{fmt.Sprint("tag = ", n), func(r item) bool { return r.tag == n }, true},
		condition{fmt.Sprint("tag <> ", n), func(r item) bool { return r.tag != n }, false},
		condition{fmt.Sprintf("tag IN (%d, 3)", n), func(r item) bool { return r.tag == n || r.tag == 3 }, true},
		condition{fmt.Sprint("id = ", id), func(r item) bool { return r.id == id }, true},
		condition{fmt.Sprintf("id BETWEEN %d AND %d", id, id+n*n), func(r item) bool { return r.id >= id && r.id <= id+n*n }, true},
		condition{fmt.Sprintf("id %% %d = 0", n*n+2), func(r item) bool { return r.id%(n*n+2) == 0 }, false},
		condition{fmt.Sprintf("(tag > %d OR id < %d)", n, id), func(r item) bool { return r.tag > n || r.id < id }, true},
	)
}

// score is a float8 that may be NULL.
type score struct {
	value float64
	null  bool
}

// compare is SQL's order: numbers, then NaN, then NULL.
func (s score) compare(t score) int {
	rank := func(s score) int { return slices.Index([]bool{s.null, math.IsNaN(s.value), true}, true) }
	if s.null && t.null {
		return 0
	}
	return cmp.Or(rank(t)-rank(s), cmp.Compare(s.value, t.value))
}

// hit is a row of a search's result.
type hit struct {
	id    int
	score score
}

// search is a query, with every row that it would return if it had no OFFSET or LIMIT.
type search struct {
	sql           string
	args          []any
	ranked        []hit
	offset, limit int
	total         bool // its ORDER BY leaves no ties
	keyed         bool
	filtered      bool
}

// scorer returns a way to rank rows by their distance to a random vector, whose SQL is left as %s.
func (w *world) scorer() (query []float32, sql string, descending bool, of func(item) score) {
	query = w.vector()[:w.keyDim]
	distance := func(v []float32) float64 { return w.metric.Distance(v, query) }
	sql = oneOf(w.random, w.key()+" "+operators[w.metric]+" %s", "%s "+operators[w.metric]+" "+w.key())
	switch variant := w.random.IntN(3) == 0; {
	case variant && w.metric == kernel.Cosine:
		sql, descending = "1 - ("+sql+")", true
		distance = func(v []float32) float64 { return 1 - w.metric.Distance(v, query) }
	case variant && w.metric == kernel.InnerProduct:
		sql, descending = "("+sql+") * -1", true
		distance = func(v []float32) float64 { return -w.metric.Distance(v, query) }
	case variant && w.metric == kernel.L1:
		sql, descending = "1 / (1 + ("+sql+"))", true
		distance = func(v []float32) float64 { return 1 / (1 + w.metric.Distance(v, query)) }
	case variant && w.metric == kernel.L2 && w.typeName == "vector":
		matrix := w.weights()
		weights, _ := kernel.NewWeights(w.keyDim, matrix)
		sql = "mahalanobis(" + w.key() + ", %s, '{" + strings.ReplaceAll(strings.Trim(fmt.Sprint(matrix), "[]"), " ", ",") + "}')"
		distance = func(v []float32) float64 { return weights.Distance(v, query) }
	}
	return query, sql, descending, func(r item) score {
		if r.feat == nil {
			return score{null: true}
		}
		return score{value: distance(r.feat[:w.keyDim])}
	}
}

// weights returns a positive diagonal or, in few dimensions, a symmetric matrix that its diagonal dominates.
func (w *world) weights() []float64 {
	n := w.keyDim
	diagonal, matrix := make([]float64, n), make([]float64, n*n)
	for i := range n {
		diagonal[i] = 0.5 + 3*w.random.Float64()
		matrix[i*n+i] = diagonal[i]
		for j := range i {
			matrix[i*n+j] = (w.random.Float64() - 0.5) / float64(n)
			matrix[j*n+i] = matrix[i*n+j]
		}
	}
	if n <= 20 && w.random.IntN(2) == 0 {
		return matrix
	}
	return diagonal
}

// search makes a query for the columns id and score.
func (w *world) search(items []item, ids int) search {
	query, scoreSQL, descending, scoreOf := w.scorer()
	s := search{limit: oneOf(w.random, 0, 1, 3, 10, 10, 10, 50, 400, -1), offset: oneOf(w.random, 0, 0, 0, 2, 45), total: w.random.IntN(3) == 0}
	literal, shape := vectorSQL(query)+"::"+w.typeName, w.random.IntN(10)
	switch shape {
	case 0:
		scoreSQL, s.args = fmt.Sprintf(scoreSQL, "$1"), []any{vectorText(query)}
	case 1:
		scoreSQL = fmt.Sprintf(scoreSQL, "(SELECT "+literal+")")
	case 2:
		scoreSQL = fmt.Sprintf(scoreSQL, "q.v")
	default:
		scoreSQL = fmt.Sprintf(scoreSQL, literal)
	}

	var conditions []condition
	if w.tagBelow > 0 {
		below := oneOf(w.random, w.tagBelow, 3)
		bound := fmt.Sprint(below)
		if s.args != nil {
			bound, s.args = "$2", append(s.args, bound)
		}
		conditions = append(conditions, condition{"tag < " + bound, func(r item) bool { return r.tag < below }, true})
	}
	for range oneOf(w.random, 0, 0, 1, 1, 2) {
		conditions = append(conditions, w.condition(ids))
	}
	if len(items) > 0 && w.random.IntN(4) == 0 {
		conditions = append(conditions, w.radius(scoreSQL, scoreOf(oneOf(w.random, items...)), descending, scoreOf))
	}
	from, keyword := "items", " WHERE "
	if shape == 5 {
		from, s.total = "items JOIN generate_series(0, 6) wanted ON tag = wanted", true // a join may reorder ties
		conditions = append(conditions, condition{"true", func(r item) bool { return r.tag <= 6 }, true})
	}
	for _, c := range conditions {
		from, keyword, s.keyed, s.filtered = from+keyword+c.sql, " AND ", s.keyed || c.keyed, true
	}

	for _, r := range items {
		if !slices.ContainsFunc(conditions, func(c condition) bool { return !c.holds(r) }) {
			s.ranked = append(s.ranked, hit{r.id, scoreOf(r)})
		}
	}
	order, sign := oneOf(w.random, "score", "2"), 1
	if descending {
		order, sign = order+" DESC", -1
	}
	slices.SortFunc(s.ranked, func(a, b hit) int { return cmp.Or(sign*a.score.compare(b.score), b.id-a.id) })
	if s.total {
		order += ", id DESC"
	}
	if s.limit >= 0 {
		order += fmt.Sprint(" LIMIT ", s.limit)
	}

	rows, order := fmt.Sprintf("SELECT id, %s AS score FROM %s", scoreSQL, from), fmt.Sprint(" ORDER BY ", order, " OFFSET ", s.offset)
	switch shape {
	case 2:
		s.sql = "SELECT near.* FROM (VALUES (" + literal + ")) q (v), LATERAL (" + rows + order + ") near"
	case 3:
		s.sql = "SELECT * FROM (" + rows + ") scored" + order
	case 4:
		s.sql = "WITH scored AS (" + rows + ") SELECT * FROM scored" + order
	default:
		s.sql = rows + order
	}
	return s
}

// radius puts the boundary exactly on a row, where a bound that is a little too tight shows.
func (w *world) radius(scoreSQL string, edge score, descending bool, scoreOf func(item) score) condition {
	edge.null = false
	operator, sign, most := "<", 1, -1
	if descending {
		operator, sign = ">", -1
	}
	if w.random.IntN(2) == 0 {
		operator, most = operator+"=", 0
	}
	value := strings.NewReplacer("+Inf", "Infinity", "-Inf", "-Infinity").Replace(fmt.Sprint(edge.value))
	if w.random.IntN(4) == 0 {
		scoreSQL = "(SELECT " + scoreSQL + ")" // not a radius to the planner, but a filter that computes the same distance
	}
	return condition{sql: fmt.Sprintf("%s %s '%s'::float8", scoreSQL, operator, value), holds: func(r item) bool {
		s := scoreOf(r)
		return !s.null && sign*s.compare(edge) <= most
	}}
}

// fault says how a result differs from the model's, if it does. Rows that tie may come in any order.
func (s search) fault(got []hit) string {
	want := s.ranked[min(s.offset, len(s.ranked)):]
	if s.limit >= 0 {
		want = want[:min(s.limit, len(want))]
	}
	unused := map[int]score{}
	for _, h := range s.ranked {
		unused[h.id] = h.score
	}
	for i, h := range got[:min(len(got), len(want))] {
		own, qualifies := unused[h.id]
		if !qualifies || own.compare(h.score) != 0 || h.score.compare(want[i].score) != 0 || s.total && h.id != want[i].id {
			return fmt.Sprintf("row %d is %v, not %v", i, h, want[i])
		}
		delete(unused, h.id)
	}
	if len(got) != len(want) {
		return fmt.Sprintf("%d rows, not %d", len(got), len(want))
	}
	return ""
}
