package indexes

import (
	"math"
	"slices"

	"vorodb/indexes/partition"
	"vorodb/indexes/points"
	"vorodb/indexes/space"
	"vorodb/internal/kernel"
	"vorodb/pages"
)

const modelTag = "vector index model, format 1"

// Model is what an index has learnt from a sample. Any model gives exact answers for any rows; a stale one is only slow.
type Model struct {
	spec    Spec
	rows    int
	space   space.Space
	centres points.Set
	layout  kernel.Layout
	vpTree  partition.VPTree
	levels  points.Set // the centres of the indexing tree; node n has children 2n and 2n+1, and the root is node 1

	file     *pages.File
	scorer   *kernel.Matrix // a point's scores against the centres
	doubts   []float32      // each centre's share in the rounding error of a score
	nearness points.Set     // for each pair of centres at most 1/|a-b|, or zero if they nearly coincide
}

func (m *Model) fields(c *codec) {
	s := &m.spec
	text(c, &s.Method)
	text(c, &s.Bound)
	field(c, &s.Metric)
	for _, n := range []*int{&s.Clusters, &s.Levels, &s.Seed, &s.Passes, &s.Bits, &m.rows, &m.space.Dim, &m.space.Width} {
		field(c, n)
	}
	for _, x := range []*float64{&s.Rate, &s.RivalRate, &m.space.Lift, &m.space.Scale, &m.space.Stretch} {
		field(c, x)
	}
	for _, b := range []*bool{&s.MacQueen, &s.KeepUnits, &s.NoCodes} {
		field(c, b)
	}
	for _, v := range []*[]float32{&m.space.Mean, &m.layout.Steps, &m.vpTree.Radii} {
		list(c, v)
	}
	list(c, &m.space.Rotation)
	list(c, &m.layout.Groups)
	c.points(&m.centres)
	c.points(&m.vpTree.Vantages)
	c.points(&m.levels)
}

// OpenModel reads a model. It keeps file, but takes no reference of its own.
func OpenModel(file *pages.File) (*Model, error) {
	m := &Model{file: file}
	if _, err := readHeader(file, modelTag, m.fields); err != nil {
		return nil, err
	}
	m.derive()
	return m, nil
}

// derive computes the fields that are not stored.
func (m *Model) derive() {
	m.space.Metric = m.spec.Metric
	m.space.Init()
	m.layout.Manhattan = m.spec.Metric == kernel.L1
	count := m.centres.Len()
	if count == 0 {
		return
	}
	m.scorer = m.centres.Scorer()
	m.layout.Head = kernel.RoundUp(m.scorer.Inputs(), kernel.Columns)
	m.doubts = make([]float32, m.scorer.Outputs())
	m.nearness = points.Make(count, m.scorer.Outputs())
	for i := range count {
		m.doubts[i] = m.doubt(m.centres.At(i))
		for j := range i {
			if square := kernel.SquaredL2(m.centres.At(i)[:m.layout.Head], m.centres.At(j)); square > 0x1p-60 {
				near := (1 - m.rounding()) / float32(math.Sqrt(float64(square)))
				m.nearness.At(i)[j], m.nearness.At(j)[i] = near, near
			}
		}
	}
}

// queryBytes returns how much of the model it takes to map a query and score it.
func (m *Model) queryBytes() int { return 2*len(m.space.Rotation) + 4*m.centres.Len()*m.layout.Head }

// rounding bounds the relative error of a sum over the coordinates of a point.
func (m *Model) rounding() float32 { return float32(kernel.Rounding(m.space.Width)) }

// doubt returns a point's share in the error of a difference of scores. The score of x against c is off by at most
// rounding * (|c|² + |c||x|), which is no more than doubt(c) + doubt(x)/2.
func (m *Model) doubt(x []float32) float32 { return 1.5*m.rounding()*kernel.Dot(x, x) + 0x1p-100 }

// nearestCentres appends to dst the numbers of the n least scores, least first. n is small.
func nearestCentres(dst []int, scores []float32, n int) []int {
	worst := float32(math.Inf(1))
	for i, score := range scores {
		if score >= worst {
			continue
		}
		at := len(dst)
		for at > 0 && scores[dst[at-1]] > score {
			at--
		}
		if dst = slices.Insert(dst, at, i); len(dst) >= n {
			dst, worst = dst[:n], scores[dst[n-1]]
		}
	}
	return dst
}

// File returns the model's file. The caller owns the one reference to it.
func (m *Model) File() *pages.File { return m.file }

// Spec returns what the model was trained with.
func (m *Model) Spec() Spec { return m.spec }

// Rows returns the number of vectors that the source held when the model was trained.
func (m *Model) Rows() int { return m.rows }

// coded reports whether clusters hold codes, rather than full vectors.
func (m *Model) coded() bool { return len(m.layout.Groups) > 0 }

// uses reports whether searches apply a cluster bound. By default, the planes serve Euclidean points and boxes serve L1.
func (m *Model) uses(b Bound) bool {
	if m.spec.Bound != "" {
		return b == m.spec.Bound
	}
	return b == Sphere || b == Box && m.layout.Manhattan || b == Hyperplane && !m.layout.Manhattan
}
