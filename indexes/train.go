package indexes

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"vorodb/indexes/partition"
	"vorodb/indexes/points"
	"vorodb/indexes/space"
	"vorodb/internal/kernel"
	"vorodb/pages"
)

const (
	// A sample is bounded in rows, in memory, and by what the partitioner needs.
	sampleRows       = 1 << 16
	sampleFloats     = 12 << 20
	samplePerCluster = 64
	// By default there are at most this many clusters, since their supports take the square of it.
	defaultClusters = 2048
)

// Source calls yield for rows in ascending order of id, and returns the first error. The vector is nil for a NULL,
// may have any length, and need only be valid during the call.
type Source func(yield func(row uint64, vector []float32) error) error

// Train scans source once, and writes a model to a new file. The source may be empty.
func Train(ctx context.Context, store *pages.Store, spec Spec, source Source) (*Model, error) {
	r := reservoir{random: rand.New(rand.NewPCG(uint64(spec.Seed), 1))}
	err := source(func(_ uint64, vector []float32) error {
		if len(vector) > 0 {
			r.add(vector)
		}
		return context.Cause(ctx)
	})
	m := &Model{spec: spec, rows: r.seen}
	if err == nil && r.seen > 0 {
		err = m.fit(ctx, r.sample(samplePerCluster*max(m.clusterCount(), 64)), math.Sqrt(float64(r.longest)))
	}
	if err != nil {
		return nil, err
	}
	m.derive()
	w := store.Create()
	writeHeader(w, modelTag, m.fields)
	if m.file, err = w.Finish(); err != nil {
		return nil, err
	}
	return m, nil
}

// reservoir keeps a uniform sample, in random order, of the vectors that it is given.
type reservoir struct {
	random  *rand.Rand
	kept    [][]float32
	seen    int
	dim     int     // the greatest seen
	longest float32 // squared length, unless it overflows
}

func (r *reservoir) add(vector []float32) {
	if square := kernel.Dot(vector, vector); square > r.longest && square < 0x1p120 {
		r.longest = square
	}
	r.seen++
	r.dim = max(r.dim, len(vector))
	room := min(sampleRows, sampleFloats/r.dim)
	r.kept = r.kept[:min(len(r.kept), room)]
	at := r.random.IntN(r.seen)
	if len(r.kept) < room {
		r.kept = append(r.kept, nil)
		r.kept[len(r.kept)-1], r.kept[at] = r.kept[at], nil
	}
	if at < len(r.kept) {
		r.kept[at] = append(r.kept[at][:0], vector...)
	}
}

// sample empties the reservoir, and returns at most n of the vectors whose length is commonest.
func (r *reservoir) sample(n int) (s points.Set) {
	counts := map[int]int{}
	for _, v := range r.kept {
		if counts[len(v)]++; counts[len(v)] > counts[s.Dim] {
			s.Dim = len(v)
		}
	}
	s.Data = make([]float32, 0, min(n, counts[s.Dim])*s.Dim)
	for _, v := range r.kept {
		if len(v) == s.Dim && s.Len() < n {
			s.Data = append(s.Data, v...)
		}
	}
	r.kept = nil
	return s
}

// clusterCount returns how many clusters to make. The square root of the rows balances centres against members.
func (m *Model) clusterCount() int {
	if m.spec.Levels > 0 {
		return 1 << m.spec.Levels
	}
	// Small clusters would be mostly the padding of their blocks.
	usual := min(int(math.Sqrt(float64(m.rows))), m.rows/(4*kernel.BlockRows), defaultClusters)
	return min(cmp.Or(m.spec.Clusters, max(usual, 1)), m.rows)
}

func (m *Model) fit(ctx context.Context, sample points.Set, longest float64) error {
	coded := m.spec.Method != VAFile && !m.spec.NoCodes
	fitted, data, err := space.Fit(ctx, m.spec.Metric, sample, longest, coded)
	if err != nil {
		return err
	}
	m.space = *fitted
	if m.spec.Method == VAFile {
		return nil
	}
	if data.Len() == 0 {
		data = points.Make(1, data.Dim)
	}
	labels, err := m.partition(ctx, data)
	if err != nil || !coded {
		return err
	}
	if len(m.space.Rotation) > 0 && m.spec.Levels == 0 {
		m.trimCentres(data, labels)
	}
	m.fitCodes(data, labels)
	return nil
}

// trimCentres zeroes the centres' trailing components, where they hardly differ, so that searches can skip those.
// That may lengthen the squared residuals by a twentieth.
func (m *Model) trimCentres(data points.Set, labels []int) {
	head := data.Dim
	for ; head > kernel.Columns; head -= kernel.Columns {
		var loss float32
		for i, label := range labels {
			centre := m.centres.At(label)
			cut := kernel.Dot(centre[head-kernel.Columns:], centre[head-kernel.Columns:])
			loss += cut / (cut + kernel.SquaredL2(data.At(i), centre) + 0x1p-100)
		}
		if loss > float32(len(labels))/20 {
			break
		}
	}
	for i := range m.centres.Len() {
		clear(m.centres.At(i)[head:])
	}
}

// partition sets the centres and the trees, and returns the clusters of the first points of data.
func (m *Model) partition(ctx context.Context, data points.Set) (labels []int, err error) {
	s := m.spec
	o := partition.Options{
		Clusters: m.clusterCount(), Seed: s.Seed, Passes: s.Passes, Rate: s.Rate, RivalRate: s.RivalRate,
		Retire: !s.KeepUnits && s.Levels == 0,
	}
	if s.Method == VPTree {
		tree, err := partition.NewVPTree(ctx, data, o)
		if err != nil {
			return nil, err
		}
		m.vpTree, m.centres, labels = *tree, points.Make(o.Clusters, data.Dim), tree.Assign(data)
		partition.Recentre(m.centres, data, labels)
		m.levels = levelsOfLeaves(data, labels, s.Levels)
		return labels, nil
	}
	method := map[Method]partition.Method{RPCL: partition.RPCL, CL: partition.CL, KMeans: partition.Lloyd}[s.Method]
	if s.MacQueen {
		method = partition.MacQueen
	}
	if s.Levels > 0 {
		m.levels, err = trainLevels(ctx, data, method, o, s.Levels)
		m.centres = m.levels.Slice(o.Clusters, 2*o.Clusters)
	} else {
		m.centres, err = method(ctx, data, o)
	}
	if err != nil {
		return nil, err
	}
	return partition.Assign(ctx, data.Slice(0, 4096), m.centres)
}

// fitCodes chooses the steps and the stages from the variances of the residuals.
func (m *Model) fitCodes(data points.Set, labels []int) {
	variances := make([]float64, data.Dim)
	for i, label := range labels {
		x, centre := data.At(i), m.centres.At(label)
		whole := float64(kernel.SquaredL2(x, centre)) + 0x1p-100 // every row counts alike, however far out
		for j := range variances {
			variances[j] += float64(x[j]-centre[j]) * float64(x[j]-centre[j]) / whole
		}
	}
	var left []float64 // for each group, the variance that the stages so far leave
	for group := range slices.Chunk(variances, kernel.Columns) {
		greatest, sum := slices.Max(group)+0x1p-100, 0.0
		// Steps that grow more slowly than the deviations give the least error in all.
		for _, variance := range group {
			m.layout.Steps = append(m.layout.Steps, max(float32(math.Cbrt(variance/greatest)), 0x1p-10))
			sum += variance
		}
		left = append(left, sum)
	}
	// Each stage takes the next new group, or an old one if that has more left. A stage leaves about 1/128 of what it finds.
	// Four stages for every three groups keep the index to a byte a dimension, and nearly always suffice.
	extra, next := (4*min(m.space.Dim, data.Dim)+3*kernel.Columns-1)/(3*kernel.Columns)-len(left), 0
	if m.spec.Metric == kernel.L1 {
		extra = 0
	} else if m.crowded(data, labels) {
		extra = len(left)
	}
	for extra > 0 || next < len(left) {
		group := next
		if worst := slices.Max(left[:max(next, 1)]); next > 0 && extra > 0 && (next == len(left) || worst > left[next]) {
			group, extra = slices.Index(left, worst), extra-1
		} else {
			next++
		}
		left[group] /= 128
		m.layout.Groups = append(m.layout.Groups, uint16(group))
	}
}

// crowded reports whether distances are so alike, as among random vectors of many dimensions, that the error of
// four bits would leave over one row in fifty as near as the nearest.
func (m *Model) crowded(data points.Set, labels []int) bool {
	const probes, codeError = 8, 1.0 / 16
	others := min(len(labels)-probes, 2048)
	if others < 1000 {
		return false
	}
	distances, near := make([]float32, others), 0
	for probe := range probes {
		for i := range distances {
			distances[i] = m.layout.Distance(data.At(others+probe), data.At(i))
		}
		least := slices.Min(distances)
		for i, d := range distances {
			if d-codeError*m.layout.Distance(data.At(i), m.centres.At(labels[i])) < least {
				near++
			}
		}
	}
	return near > probes*others/50
}
