package indexes

import (
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"vorodb/internal/kernel"
	"vorodb/internal/rowset"
	"vorodb/internal/sqlerr"
	"vorodb/pages"
)

// blobs returns n rows and some queries from a mixture that has rank dimensions of its own, or uniform if rank is 0.
func blobs(n, dim, rank int, shift float64) (*table, [][]float32) {
	s := &shape{Rand: rand.New(rand.NewPCG(7, 7)), dim: dim, scale: 1, shift: shift, decay: 0.97, spacing: 2}
	for range rank {
		s.basis = append(s.basis, s.normal())
	}
	for range 20 {
		s.centres = append(s.centres, s.normal())
	}
	all := make([][]float32, n+400)
	for i := range all {
		all[i] = s.vector()
		for j := 0; rank == 0 && j < dim; j++ {
			all[i][j] = s.Float32()
		}
	}
	return newTable(all[:n]), all[n:]
}

func (s *Search) find(t testing.TB, parts []*Part, query []float32, k int) []Neighbor {
	s.Query = query
	s.Reset(k)
	if err := s.Run(t.Context(), parts); err != nil {
		t.Fatal(err)
	}
	return s.Sorted()
}

// Exactness alone would allow bounds that never prune.
func TestBoundsPrune(t *testing.T) {
	for _, c := range []struct {
		index           string
		metric          kernel.Metric
		dim             int
		shift           float64
		rows, distances int64 // at most, for a query of 4,000 rows
	}{
		{"rpcl", kernel.L2, 40, 0, 1200, 25},
		{"rpcl", kernel.L2, 40, 1e5, 1200, 25},
		{"rpcl", kernel.L2, 700, 0, 600, 60},
		{"rpcl", kernel.Cosine, 40, 0, 1200, 25},
		{"rpcl", kernel.InnerProduct, 40, 0, 4000, 40},
		{"rpcl", kernel.L1, 40, 0, 4000, 40},
		{"vptree", kernel.L2, 40, 0, 3000, 60},
		{"kmeans codes=off bound=hyperplane", kernel.L2, 40, 0, 1200, 1200},
		{"cl codes=off bound=reduced", kernel.L2, 40, 0, 3000, 3000},
		{"vafile bits=6", kernel.L2, 40, 0, 4000, 40},
	} {
		rows, queries := blobs(4000, c.dim, 6, c.shift)
		words := strings.Fields(c.index)
		_, parts := build(t, newStore(t), words[0], c.metric, words[1:], rows, 4000)
		s := Search{Metric: c.metric, Table: rows}
		for _, query := range queries[:20] {
			got := slices.Clone(s.find(t, parts, query, 10))
			plain := Search{Metric: c.metric, Query: query}
			if plain.Reset(10); !equal(got, must(rows.scan(&plain))) {
				t.Errorf("%+v: wrong answer", c)
			}
		}
		if read, distances := s.Stats.RowsRead/20, s.Stats.Distances/20; read > c.rows || distances > c.distances {
			t.Errorf("%+v: read %d rows and computed %d distances", c, read, distances)
		}
	}
}

func TestEqualVectorsCostOneDistance(t *testing.T) {
	rows, _ := blobs(500, 8, 8, 0)
	rows.vectors = append(rows.vectors, slices.Repeat(rows.vectors[3:4], 5000)...)
	rows.hidden = func(row uint64) bool { return row == 3 || row == 501 }
	_, parts := build(t, newStore(t), "rpcl", kernel.L2, nil, rows, len(rows.vectors))
	s := Search{Table: rows}
	if got := s.find(t, parts, rows.vectors[3], 3); !equal(got, []Neighbor{{0, 500}, {0, 502}, {0, 503}}) || s.Stats.Distances > minBatch {
		t.Errorf("got %v with %d distances", got, s.Stats.Distances)
	}
}

// The last rows of a batch are rotated by another kernel, so their points differ from their copies' by rounding.
func TestEqualVectorsTieByRow(t *testing.T) {
	distinct, _ := blobs(320, 8, 8, 3)
	for i := range 20 {
		rows := newTable(slices.Concat(distinct.vectors[20:], slices.Repeat(distinct.vectors[i:i+1], 105)))
		_, parts := build(t, newStore(t), "rpcl", kernel.L2, nil, rows, len(rows.vectors))
		s := Search{Table: rows}
		if got, want := s.find(t, parts, distinct.vectors[i], 2), []Neighbor{{0, 300}, {0, 301}}; !equal(got, want) {
			t.Errorf("vector %d: got %v", i, got)
		}
	}
}

func TestMixedLengths(t *testing.T) {
	rows := newTable([][]float32{{1, 1}, {1, 2, 3}, nil, {2, 2}, {0, 0, 1}, {4, 4}})
	_, parts := build(t, newStore(t), "rpcl", kernel.L2, nil, rows, 6)
	s := Search{Table: rows, Query: []float32{2, 2}}
	s.Reset(1)
	if err := s.Run(t.Context(), parts); !sqlerr.Is(err, sqlerr.DataException) || err.Error() != "different vector dimensions 3 and 2" {
		t.Errorf("got error %v", err)
	}
	rows.hidden = func(row uint64) bool { return len(rows.vectors[row]) == 2 }
	if got := s.find(t, parts, []float32{0, 0, 0}, 5); !equal(got, []Neighbor{{1, 4}, {math.Sqrt(14), 1}}) {
		t.Errorf("got %v", got)
	}
	if nulls := slices.Collect(parts[0].Nulls().All()); !slices.Equal(nulls, []uint64{2}) {
		t.Errorf("the NULLs are %v", nulls)
	}
}

func TestRecall(t *testing.T) {
	rows, queries := blobs(6000, 48, 48, 0)
	_, parts := build(t, newStore(t), "rpcl", kernel.L2, nil, rows, 6000)
	for _, recall := range []float64{0.9, 0.99} {
		exact, rough, found := Search{Table: rows}, Search{Table: rows, Recall: recall}, 0
		for _, query := range queries {
			want := exact.find(t, parts, query, 10)
			for _, n := range rough.find(t, parts, query, 10) {
				if slices.Contains(want, n) {
					found++
				}
			}
		}
		if got := float64(found) / float64(10*len(queries)); got < recall-0.005 || rough.Stats.RowsRead >= exact.Stats.RowsRead {
			t.Errorf("aiming at %v gave %v, from %+v against %+v", recall, got, rough.Stats, exact.Stats)
		}
	}
}

func TestConcurrentSearches(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(16))
	defer func(saved float64) { wakeCost = saved }(wakeCost)
	wakeCost = 1
	rows, queries := blobs(1000, 8, 8, 0)
	_, parts := build(t, newStore(t), "rpcl", kernel.L2, []string{"clusters=60"}, rows, 1000)
	var searches sync.WaitGroup
	for i, query := range queries[:8] {
		searches.Go(func() {
			s := Search{Table: rows, Concurrent: true, Query: query}
			s.Reset(200)
			want := must(rows.scan(&s))
			s.Recall = 0.9 * float64(i%2)
			s.Reset(200)
			if err := s.Run(t.Context(), parts); err != nil || !s.Full() || s.Recall == 0 && !equal(s.Sorted(), want) {
				t.Errorf("got %v and error %v, want %v", s.Sorted(), err, want)
			}
		})
	}
	searches.Wait()
}

// Among random vectors of many dimensions, four bits cannot tell the nearest from the rest.
func TestCrowdedDataIsRefined(t *testing.T) {
	rows, queries := blobs(1200, 1000, 0, 0)
	_, parts := build(t, newStore(t), "rpcl", kernel.L2, nil, rows, 1200)
	s := Search{Table: rows}
	if s.find(t, parts, queries[0], 10); s.Stats.Distances > 100 {
		t.Errorf("%d distances", s.Stats.Distances)
	}
}

func TestProbesAndLevels(t *testing.T) {
	rows, queries := blobs(2000, 8, 8, 0)
	for _, method := range []string{"rpcl", "vptree"} {
		model, parts := build(t, newStore(t), method, kernel.L2, []string{"levels=4"}, rows, 2000)
		clusters, clusterOf := model.Clusters(parts), map[uint64]int{}
		_ = parts[0].Members(func(row uint64, cluster int) error {
			clusterOf[row] = cluster
			if d := kernel.L2.Distance(rows.vectors[row], clusters[cluster].Centre); d > clusters[cluster].Radius*1.001+0.01 {
				t.Fatalf("%s: row %d is %v from its centre, beyond the radius %v", method, row, d, clusters[cluster].Radius)
			}
			return nil
		})
		if len(clusters) != 16 || len(clusterOf) != 2000 {
			t.Fatalf("%s: %d clusters hold %d rows", method, len(clusters), len(clusterOf))
		}
		for _, s := range []*Search{{Probes: 1}, {Level: 4}} {
			s.Table = rows
			got := s.find(t, parts, queries[0], 5)
			if slices.ContainsFunc(got, func(n Neighbor) bool { return clusterOf[n.Row] != clusterOf[got[0].Row] }) || s.Stats.ClustersRead != 1 {
				t.Errorf("%s: %v are not from one cluster", method, got)
			}
		}
		for _, s := range []*Search{{Probes: 1}, {Probes: 12}, {Level: 1}, {Level: 3}, {Level: 9}} {
			s.Table = rows
			if got := s.find(t, parts, queries[0], 1999); len(slices.Compact(got)) != 1999 {
				t.Errorf("%s, probes %d, level %d: the limit is not filled", method, s.Probes, s.Level)
			}
		}
	}
}

func TestSearchAllocatesNothing(t *testing.T) {
	rows, queries := blobs(3000, 40, 10, 0)
	_, parts := build(t, newStore(t), "rpcl", kernel.L2, nil, rows, 3000)
	few := new(rowset.Set)
	for row := range uint64(150) {
		few.Add(20 * row)
	}
	for _, s := range []*Search{{Table: rows}, {Table: rows, Rows: few}} {
		if n := testing.AllocsPerRun(100, func() { s.find(t, parts, queries[0], 10) }); n > 0 {
			t.Errorf("%v allocations", n)
		}
	}
}

func TestClusterIsOneRandomIO(t *testing.T) {
	rows, queries := blobs(4000, 64, 4, 0)
	_, parts := build(t, newStore(t), "kmeans", kernel.L2, []string{"codes=off", "clusters=8"}, rows, 4000)
	s := Search{Table: rows, IO: new(pages.Counter), Probes: 1}
	s.find(t, parts, queries[0], 10)
	if want := s.Stats.RowsRead * (4*64 + 8) / pages.Size; s.IO.Random != 1 || s.IO.Sequential < want-1 || s.IO.Sequential > want+1 {
		t.Errorf("%d rows took %+v", s.Stats.RowsRead, s.IO)
	}
}

func TestBuildsRepeat(t *testing.T) {
	rows, _ := blobs(3000, 20, 20, 0)
	contents := func(seed string) []byte {
		_, parts := build(t, newStore(t), "rpcl", kernel.L2, []string{seed}, rows, 3000)
		return must(parts[0].file.Read(nil, 0, parts[0].file.Pages()))
	}
	if first := contents("seed=1"); !slices.Equal(first, contents("seed=1")) || slices.Equal(first, contents("seed=2")) {
		t.Error("an index should depend on its seed, and on nothing else")
	}
}

func TestFailuresLeaveNoFile(t *testing.T) {
	defer func(saved int) { partMemory = saved }(partMemory)
	partMemory = 20_000
	rows, queries := blobs(2000, 8, 8, 0)
	store := newStore(t)
	model, parts := build(t, store, "rpcl", kernel.L2, nil, rows, 2000)
	cancelled, cancel := context.WithCancelCause(t.Context())
	cancel(io.EOF)
	s := Search{Table: rows, Query: queries[0]}
	s.Reset(1)
	_, training := Train(cancelled, store, model.Spec(), rows.source(0, 2000))
	_, building := model.Build(t.Context(), store, func(yield func(uint64, []float32) error) error {
		return errors.Join(rows.source(0, 1234)(yield), io.EOF)
	})
	for _, err := range []error{training, building, s.Run(cancelled, parts)} {
		if !errors.Is(err, io.EOF) {
			t.Errorf("got error %v", err)
		}
	}
	if files := must(store.List()); len(files) != 1+len(parts) {
		t.Errorf("%d files for %d parts", len(files), len(parts))
	}
	if _, err := model.Open(model.File()); !sqlerr.Is(err, sqlerr.DataCorrupted) {
		t.Errorf("opening a model as a part gave %v", err)
	}
}

func TestPanicInABuildIsAnError(t *testing.T) {
	rows, _ := blobs(2000, 8, 8, 0)
	store := newStore(t)
	model, _ := build(t, store, "rpcl", kernel.L2, nil, rows, 2000)
	model.layout.Groups[0] = 99
	if _, err := model.Build(t.Context(), store, rows.source(0, 2000)); !sqlerr.Is(err, sqlerr.InternalError) {
		t.Errorf("got error %v", err)
	}
}

// relay is a job whose leader waits until a helper has taken a task.
type relay struct {
	joined chan struct{}
	helper func(s *Search) error
}

func (r relay) Work(member int, s *Search) error {
	if member == 0 {
		<-r.joined
		s.Add(Neighbor{2, 20})
		return nil
	}
	s.NextTask()
	close(r.joined)
	return r.helper(s)
}

func TestConcurrentTeam(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	s := Search{Concurrent: true}
	s.Reset(3)
	s.Add(Neighbor{3, 30})
	s.Add(Neighbor{4, 40})
	share := func(helper func(*Search) error) error { return s.Share(relay{make(chan struct{}), helper}, 2, 1e9) }
	err := share(func(h *Search) error {
		h.Add(Neighbor{1, 10})
		h.Stats.Distances++
		return nil
	})
	if want := []Neighbor{{1, 10}, {2, 20}, {3, 30}}; err != nil || s.Stats.Distances != 1 || !equal(s.Sorted(), want) {
		t.Errorf("got %v after %d distances, and error %v", s.Sorted(), s.Stats.Distances, err)
	}
	if err := share(func(*Search) error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("a helper's error became %v", err)
	}
	if err := share(func(*Search) error { panic("in a helper") }); !sqlerr.Is(err, sqlerr.InternalError) {
		t.Errorf("a helper's panic became %v", err)
	}
}

func TestCentresAreTrimmed(t *testing.T) {
	rows, _ := blobs(4000, 200, 6, 0)
	r := rand.New(rand.NewPCG(1, 1))
	for _, v := range rows.vectors {
		for j := range v {
			v[j] += float32(r.NormFloat64()) / 4
		}
	}
	if model, _ := build(t, newStore(t), "rpcl", kernel.L2, nil, rows, 4000); model.layout.Head >= model.space.Width {
		t.Errorf("centres have %d of %d components", model.layout.Head, model.space.Width)
	}
}

func TestParseSpec(t *testing.T) {
	for text, want := range map[string]any{
		"hnsw m=16":                            Spec{Method: RPCL},
		"kmeans variant=MacQueen clusters=9":   Spec{Method: KMeans, MacQueen: true, Clusters: 9},
		"rpcl retire=off codes=off bound=box":  Spec{Method: RPCL, KeepUnits: true, NoCodes: true, Bound: Box},
		"cl learning_rate=0.1 passes=2 seed=5": Spec{Method: CL, Rate: 0.1, Passes: 2, Seed: 5},
		"vafile bits=9":                        `value 9 out of bounds for option "bits"`,
		"vafile clusters=9":                    `unrecognized parameter "clusters"`,
		"rpcl seed=1 seed=1":                   `parameter "seed" specified more than once`,
		"rpcl clusters=many":                   `invalid value for integer option "clusters": many`,
		"rpcl bound=cone":                      `invalid value for enum option "bound": cone`,
		"vptree levels=2 clusters=5":           "an index of 2 levels has 4 clusters, not 5",
		"gist":                                 `access method "gist" does not exist`,
	} {
		words := strings.Fields(text)
		spec, err := ParseSpec(words[0], kernel.L2, words[1:])
		if err == nil && spec != want || err != nil && err.Error() != want {
			t.Errorf("%s: got %+v and error %v, want %+v", text, spec, err, want)
		}
	}
}

func TestCollector(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	ordered := []Neighbor{{-inf, 9}, {0, 1}, {0, 2}, {1, 0}, {inf, 3}, {nan, 4}, {nan, 5}}
	for _, c := range []struct {
		k          int
		restrict   func(*Collector)
		first, end int
	}{
		{0, func(*Collector) {}, 0, 0},
		{2, func(*Collector) {}, 0, 2},
		{6, func(*Collector) {}, 0, 6},
		{9, func(c *Collector) { c.Within(1) }, 0, 4},
		{3, func(c *Collector) { c.After(ordered[1]) }, 2, 5},
		{3, func(c *Collector) { c.After(ordered[5]) }, 6, 7},
	} {
		var collector Collector
		collector.Reset(c.k)
		c.restrict(&collector)
		for _, i := range []int{6, 2, 4, 5, 1, 3, 0} {
			collector.Add(ordered[i])
		}
		if got := collector.Sorted(); !slices.EqualFunc(got, ordered[c.first:c.end], func(a, b Neighbor) bool { return a.Row == b.Row }) {
			t.Errorf("got %v, want %v", got, ordered[c.first:c.end])
		}
	}
}

// BenchmarkSearch times the search alone, beside a scan, from data that clusters well to data that does not at all.
func BenchmarkSearch(b *testing.B) {
	for name, c := range map[string]struct{ n, dim, rank int }{
		"3": {200_000, 3, 3}, "64": {200_000, 64, 12}, "1536": {20_000, 1536, 100}, "uniform": {100_000, 128, 0},
	} {
		b.Run(name, func(b *testing.B) {
			rows, queries := blobs(c.n, c.dim, c.rank, 0)
			_, parts := build(b, newStore(b), "rpcl", kernel.L2, nil, rows, c.n)
			s := Search{Table: rows}
			b.Run("index", func(b *testing.B) {
				for i := 0; b.Loop(); i++ {
					s.find(b, parts, queries[i%len(queries)], 10)
				}
			})
			b.Run("scan", func(b *testing.B) {
				for s.Query = queries[0]; b.Loop(); {
					s.Reset(10)
					must(rows.scan(&s))
				}
			})
		})
	}
}
