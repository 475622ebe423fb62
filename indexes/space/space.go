// Package space maps vectors to the points that an index works on, so that one geometry serves every metric.
//
// A vector is first lifted so that its metric becomes Euclidean (L1 stays as it is):
//
//	cosine         x/|x|                                            |a-b|² = 2 distance
//	inner product  (x, sqrt(M²-|x|²)), and a query (y M/|y|, 0)     |a-b|² = |a|² + |b|² + 2 distance M/|y|
//
// where M is the greatest length met in training. It is then centred, scaled by a power of two to a length near 1,
// and rotated onto its leading principal components. If some are left out, coordinate 0 holds the length of the rest.
// None of this moves two points apart by more than Stretch. So a row within some distance of the query has its point
// within a Reach of the query's point, and any bound that holds between points can prune rows.
//
// Reach allows for the rounding of the distance kernel, and each point comes with a bound on its own rounding.
// Vectors for which that reasoning fails, by overflow or underflow, have no point: an index must keep them aside.
package space

import (
	"math"

	"github.com/tphakala/simd/f32"

	"vorodb/indexes/points"
	"vorodb/internal/kernel"
)

// Squared lengths between which float32 arithmetic is safe.
const (
	longestVector = 0x1p120
	longestPoint  = 0x1p80
	shortestAngle = 0x1p-80 // of a vector whose direction matters
	// underflow is more than any distance between points can lose to it.
	underflow = 0x1p-40
)

const rotationUnit = 0x1p-15

// Space is one such map. Call Init after setting its fields; from then on it may be used concurrently.
type Space struct {
	Metric   kernel.Metric
	Dim      int       // of a vector
	Width    int       // of a point: a multiple of kernel.Columns
	Lift     float64   // M
	Mean     []float32 // of lifted vectors
	Scale    float64
	Rotation []int16 // a row for each coordinate of a point, in rotationUnits; if there are none, points are padded with zeros
	Stretch  float64

	rotation *kernel.Matrix
}

// Init readies s for use.
func (s *Space) Init() {
	if len(s.Rotation) > 0 {
		s.rotation = kernel.NewShortMatrix(s.Rotation, len(s.Mean))
	}
}

// truncated reports whether points lack some components.
func (s *Space) truncated() bool { return s.Width < len(s.Mean) }

// Extent is what Reach needs to know of a point, or of several.
type Extent struct {
	Error  float32 // how far rounding may have moved it
	Square float32 // no less than the lifted vector's squared length; only for the inner product
}

// Include widens e to cover other.
func (e *Extent) Include(other Extent) {
	e.Error, e.Square = max(e.Error, other.Error), max(e.Square, other.Square)
}

// Valid reports whether the vector has a point.
func (e Extent) Valid() bool { return e.Error > 0 }

// Mapper maps vectors to points, and keeps the memory for it. The zero value is ready for use.
type Mapper struct {
	Points  points.Set
	Extents []Extent
	centred points.Set
}

func resize(s *points.Set, n, dim int) {
	if cap(s.Data) < n*dim {
		s.Data = make([]float32, n*dim)
	}
	s.Dim, s.Data = dim, s.Data[:n*dim]
}

// Rows maps vectors of length Dim to m.Points and m.Extents.
func (m *Mapper) Rows(s *Space, vectors points.Set) { m.apply(s, vectors, false) }

func (m *Mapper) apply(s *Space, vectors points.Set, query bool) {
	n := vectors.Len()
	resize(&m.centred, n, len(s.Mean))
	resize(&m.Points, n, s.Width)
	m.Extents = m.Extents[:0]
	for i := range n {
		m.Extents = append(m.Extents, s.centre(m.centred.At(i), vectors.At(i), query))
		if s.rotation == nil {
			point := m.Points.At(i)
			clear(point[copy(point, m.centred.At(i)):])
		}
	}
	if s.rotation != nil {
		s.rotation.Apply(m.Points.Data, m.centred.Data)
	}
	for i := range n {
		if e := &m.Extents[i]; e.Valid() {
			e.Error += float32(s.finish(m.Points.At(i), m.centred.At(i)))
		}
	}
}

// lift writes the lifted vector to dst, and returns its extent before any scaling.
func (s *Space) lift(dst, x []float32, query bool) (rounding, square float64, ok bool) {
	square = float64(kernel.Dot(x, x))
	angular := s.Metric == kernel.Cosine || s.Metric == kernel.InnerProduct && query
	if !(square < longestVector) || angular && square < shortestAngle {
		return 0, 0, false
	}
	gamma := kernel.Rounding(s.Dim)
	switch {
	case s.Metric == kernel.Cosine:
		f32.Scale(dst, x, float32(1/math.Sqrt(square)))
		return gamma, 0, true
	case angular:
		f32.Scale(dst[:s.Dim], x, float32(s.Lift/math.Sqrt(square)))
		dst[s.Dim] = 0
		return gamma * s.Lift, 0, true
	case s.Metric == kernel.InnerProduct:
		// Any last coordinate is sound, since Reach is told the length that results.
		last := float32(math.Sqrt(max(0, s.Lift*s.Lift-square)))
		dst[copy(dst, x)] = last
		return 0, (square + float64(last)*float64(last)) * (1 + 2*gamma), true
	}
	copy(dst, x)
	return 0, 0, true
}

// centre lifts, centres and scales x. If x has no point, it writes zeros.
func (s *Space) centre(dst, x []float32, query bool) Extent {
	rounding, square, ok := s.lift(dst, x, query)
	if ok {
		f32.Sub(dst, dst, s.Mean)
		f32.Scale(dst, dst, float32(s.Scale))
		if kernel.Dot(dst, dst) < longestPoint {
			return Extent{float32(rounding*s.Scale + underflow), float32(square)}
		}
	}
	clear(dst)
	return Extent{}
}

var origin [maxWidth]float32

// finish scales a rotated point and sets its tail coordinate, and returns how far centring and rotating may have moved the point.
func (s *Space) finish(point, centred []float32) float64 {
	gamma := kernel.Rounding(len(centred))
	square := float64(kernel.Dot(centred, centred))
	length := math.Sqrt(square)
	moved := length * 0x1p-22
	switch {
	case s.Metric == kernel.L1:
		return moved * math.Sqrt(float64(len(centred)))
	case s.rotation == nil:
		return moved
	}
	f32.Scale(point, point, rotationUnit)
	// Each coordinate is off by at most gamma * length, since the rows of the rotation have unit length.
	moved += gamma * length * math.Sqrt(float64(s.Width))
	if s.truncated() && square > 0 {
		// Stretch exceeds the rotation's norm, so the tail is the length of a linear image of the vector, and not near zero.
		tail := math.Sqrt(max(s.Stretch*s.Stretch*square-float64(kernel.Dot(point, point)), tailFloor*square))
		sum := float64(kernel.L1Distance(point, origin[:]))
		point[0] = float32(tail)
		moved += (2*gamma*(length*sum+square) + moved*moved) / (tail + math.Sqrt(tailFloor*square))
	}
	return moved
}

// Query is a query's point, and what it takes to turn distances from the query into distances from the point.
type Query struct {
	Point []float32

	space    *Space
	weighted bool
	error    float64
	gamma    float64
	excess   float64
	factor   float64 // turns a distance into a squared distance between lifted vectors
}

// Query maps a query, and reports whether it has a point. The point is valid until m is used again.
// If weights is not nil, distances are Mahalanobis's, and y and excess may be those of a Weights.Ball.
func (m *Mapper) Query(s *Space, y []float32, weights *kernel.Weights, excess float64) (Query, bool) {
	if len(y) != s.Dim || s.Dim == 0 {
		return Query{}, false
	}
	m.apply(s, points.Set{Dim: s.Dim, Data: y}, true)
	q := Query{Point: m.Points.Data, space: s, error: float64(m.Extents[0].Error), gamma: kernel.Rounding(s.Dim), factor: 1}
	switch {
	case weights != nil:
		q.weighted, q.factor, q.excess = true, 1/weights.Least(), excess
	case s.Metric == kernel.InnerProduct:
		q.factor = 2 * s.Lift / kernel.Norm(y)
	}
	// Below this eigenvalue, float64 sums of weighted squares could underflow.
	return q, m.Extents[0].Valid() && q.factor < 0x1p600
}

// Reach returns a distance between points. If the kernel puts a row of extent e at most so far from the query,
// their points are less than that apart. A distance of NaN is no limit.
func (q *Query) Reach(distance float64, e Extent) float32 {
	s := q.space
	lost := float64(s.Dim) * 0x1p-148 // to underflow
	var lifted float64
	switch s.Metric {
	case kernel.L1:
		lifted = max(distance, 0)
	case kernel.L2:
		d := max(distance, 0)
		lifted = math.Sqrt((d*d+q.excess)*q.factor + lost)
	case kernel.Cosine:
		lifted = math.Sqrt(max(2*distance+4*q.gamma, 0))
	case kernel.InnerProduct:
		squares := (s.Lift*s.Lift + float64(e.Square) + lost) * (1 + q.gamma)
		lifted = math.Sqrt(max(squares+(distance+lost)*q.factor, 0))
	}
	reach := (lifted*s.Scale*s.Stretch + q.error + float64(e.Error)) * (1 + 2*q.gamma)
	if !(reach < 0x1p60) {
		return float32(math.Inf(1))
	}
	return float32(reach)
}

// Ceiling is the converse of Reach, in a space that has no rotation. It returns a distance that the kernel's does not
// exceed for a row whose point is at most size from the query's, squared unless it is L1. It may be infinite.
func (q *Query) Ceiling(size float32, e Extent) float64 {
	s, apart := q.space, float64(size)
	if s.Metric != kernel.L1 {
		apart = math.Sqrt(apart)
	}
	lifted := (apart*(1+2*q.gamma) + q.error + float64(e.Error)) / s.Scale * (1 + 2*q.gamma)
	switch {
	case s.Metric == kernel.Cosine:
		return lifted*lifted/2 + 2*q.gamma
	case s.Metric == kernel.InnerProduct || q.weighted:
		return math.Inf(1)
	}
	return lifted + math.Sqrt(float64(s.Dim)*0x1p-148)
}

// Vector returns a vector whose point is close to the given one.
func (s *Space) Vector(point []float32) []float32 {
	v := make([]float32, len(s.Mean))
	if s.rotation == nil {
		copy(v, point)
	}
	for i, coefficient := range s.Rotation {
		v[i%len(v)] += point[i/len(v)] * float32(coefficient) * rotationUnit
	}
	f32.Scale(v, v, float32(1/s.Scale))
	f32.Add(v, v, s.Mean)
	return v[:s.Dim]
}
