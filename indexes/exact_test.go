package indexes

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"vorodb/internal/kernel"
	"vorodb/internal/rowset"
)

var seeds = flag.Int("seeds", 500, "how many random indexes TestExact tries")

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// shape is a random distribution of vectors.
type shape struct {
	*rand.Rand
	dim, rank      int
	scale, shift   float64
	decay, spacing float64
	whole, wild    bool // coordinates are small integers; a few vectors are zero, huge or tiny
	basis, centres [][]float64
}

func newShape(r *rand.Rand) *shape {
	s := &shape{
		Rand:    r,
		dim:     pick(r, 1, 2, 3, 3, 8, 17, 31, 32, 33, 60, 100, 150),
		scale:   pick(r, 1, 1, 1, 1, 1e-3, 1e4, 1e-12, 1e-21, 1e-23, 1e-42, 1e15, 1e18, 1e30),
		shift:   pick(r, 0, 0, 0, 3, 1e3, 1e6),
		decay:   pick(r, 1, 0.95, 0.7),
		spacing: pick(r, 0, 3, 3, 1e4),
		whole:   r.IntN(4) == 0,
		wild:    r.IntN(3) == 0,
	}
	s.rank = pick(r, s.dim, 1+r.IntN(s.dim))
	for range s.rank {
		s.basis = append(s.basis, s.normal())
	}
	for range 1 + r.IntN(8) {
		s.centres = append(s.centres, s.normal())
	}
	return s
}

func (s *shape) normal() []float64 {
	v := make([]float64, s.dim)
	for j := range v {
		v[j] = s.NormFloat64()
	}
	return v
}

func (s *shape) vector() []float32 {
	sum, weight := make([]float64, s.dim), 1.0
	for _, axis := range s.basis {
		along := s.NormFloat64() * weight
		for j := range sum {
			sum[j] += along * axis[j]
		}
		weight *= s.decay
	}
	v, centre, scale := make([]float32, s.dim), pick(s.Rand, s.centres...), s.scale
	if s.wild && s.IntN(20) == 0 {
		scale *= pick(s.Rand, 0, 1e-30, 1e-6, 1e3, 1e12, 1e30)
	}
	for j, x := range sum {
		if x += centre[j] * s.spacing; s.whole {
			x = math.Round(x)
		}
		v[j] = float32(min(max((x+s.shift)*scale, -3e38), 3e38))
	}
	return v
}

func (s *shape) table(n int) *table {
	t := &table{base: pick[uint64](s.Rand, 0, 1000, 1<<33), stride: pick[uint64](s.Rand, 1, 1, 7)}
	repeats := pick(s.Rand, 0, 0, 0.1, 0.9)
	for i := range n {
		switch {
		case i > 0 && s.Float64() < repeats:
			t.vectors = append(t.vectors, t.vectors[s.IntN(i)])
		case s.IntN(50) == 0:
			t.vectors = append(t.vectors, nil)
		default:
			t.vectors = append(t.vectors, s.vector())
		}
	}
	return t
}

func (s *shape) weights() *kernel.Weights {
	w := make([]float64, s.dim)
	for j := range w {
		w[j] = math.Exp(s.NormFloat64())
	}
	if s.dim <= 33 && s.IntN(2) == 0 {
		diagonal, v := w, s.normal()
		w = make([]float64, s.dim*s.dim)
		for i := range w {
			if w[i] = v[i/s.dim] * v[i%s.dim]; i/s.dim == i%s.dim {
				w[i] += diagonal[i%s.dim]
			}
		}
	}
	return must(kernel.NewWeights(s.dim, w))
}

func randomOptions(r *rand.Rand) (method string, options []string) {
	if method = pick(r, "rpcl", "rpcl", "kmeans", "cl", "vptree", "vafile"); method == "vafile" {
		return method, []string{fmt.Sprint("bits=", 1+r.IntN(8))}
	}
	all := pick(r, "", "", "clusters=1", "clusters=5", "clusters=40", "levels=3") + " " +
		pick(r, "", "", "", "bound=hyperplane", "bound=reduced", "bound=sphere", "bound=box") + " " +
		pick(r, "", "", "codes=off")
	if method == "kmeans" {
		all += pick(r, "", " variant=macqueen")
	}
	return method, strings.Fields(all)
}

func equal(a, b []Neighbor) bool {
	return slices.EqualFunc(a, b, func(x, y Neighbor) bool { return !x.Before(y) && !y.Before(x) })
}

// TestExact compares every kind of index with a scan, on data made to break bounds.
func TestExact(t *testing.T) {
	defer func(saved int) { partMemory = saved }(partMemory)
	defer func(saved float64) { wakeCost = saved }(wakeCost)
	wakeCost = 1
	store := newStore(t)
	for seed := range *seeds {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		shape := newShape(r)
		rows := shape.table(pick(r, 0, 1, 2, 5, 40, 300, 700, 700, 1500))
		metric := pick(r, kernel.L2, kernel.L2, kernel.InnerProduct, kernel.Cosine, kernel.L1)
		method, options := randomOptions(r)
		partMemory = pick(r, 1<<30, 1<<30, 40_000)
		n := len(rows.vectors)
		model, parts := build(t, store, method, metric, options, rows, pick(r, n, n, n, n/10))
		for query := range 12 {
			s, restrict := randomSearch(shape, rows, metric)
			restrict()
			want := must(rows.scan(s))
			restrict()
			if err := s.Run(t.Context(), parts); err != nil || !equal(s.Sorted(), want) {
				t.Fatalf("seed %d, query %d: %s %v, metric %d, %d x %d, scale %g, shift %g: error %v\ngot  %v\nwant %v",
					seed, query, method, options, metric, n, shape.dim, shape.scale, shape.shift, err, s.Sorted(), want)
			}
		}
		model.File().MarkObsolete()
		for _, p := range parts {
			p.File().MarkObsolete()
			p.File().Release()
		}
	}
}

// randomSearch returns a search, and a function that resets its collector.
func randomSearch(shape *shape, rows *table, metric kernel.Metric) (*Search, func()) {
	r := shape.Rand
	s := &Search{Query: shape.vector(), Metric: metric, Table: rows, Concurrent: r.IntN(2) == 0}
	if len(rows.vectors) > 0 && r.IntN(3) == 0 {
		if row := pick(r, rows.vectors...); row != nil {
			s.Query = row
		}
	}
	if metric == kernel.L2 && r.IntN(4) == 0 {
		s.Weights = shape.weights()
	}
	rows.hidden = pick(r, nil, nil, func(row uint64) bool { return row%3 == 0 })
	if share := pick(r, 0, 0, 0, 0.01, 0.05, 0.5); share > 0 {
		s.Rows = new(rowset.Set)
		for i := range rows.vectors {
			if r.Float64() < share {
				s.Rows.Add(rows.id(i))
			}
		}
	}
	s.Reset(pick(r, 20, 1<<40))
	first := append(must(rows.scan(s)), Neighbor{math.Inf(1), 0})
	k, mark, restriction := pick(r, 1, 1, 3, 10, 100, 1<<40), pick(r, first...), r.IntN(5)
	return s, func() {
		switch s.Reset(k); restriction {
		case 0:
			s.After(mark)
		case 1:
			s.Within(mark.Distance)
		}
	}
}
