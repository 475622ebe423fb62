// Package kernel holds the arithmetic that searches spend their time in.
//
// Each kernel has a portable form, which defines it, and may have SIMD forms, of which the widest that the CPU runs
// is picked at start. Sums of floats may be taken in any order, so the forms agree only to rounding; but one process
// uses one form, so SQL's operators, table scans and indexes agree bit for bit.
//
// The two vectors of a distance must be equally long. All functions may be called concurrently.
package kernel

import "math"

// Metric is one of pgvector's four distances. Its values are stored.
type Metric uint8

// The metrics, with their operators.
const (
	L2           Metric = iota // <->
	InnerProduct               // <#>, the negated inner product
	Cosine                     // <=>
	L1                         // <+>
)

// Distance returns what the metric's operator does. As in pgvector, sums are float32 and may overflow,
// and the cosine distance of a zero vector is NaN.
func (m Metric) Distance(a, b []float32) float64 {
	switch m {
	case L2:
		return math.Sqrt(float64(SquaredL2(a, b)))
	case InnerProduct:
		return -float64(Dot(a, b))
	case Cosine:
		ab, aa, bb := active.dotNorms(a, b[:len(a)])
		return 1 - min(max(float64(ab)/math.Sqrt(float64(aa)*float64(bb)), -1), 1)
	default:
		return float64(active.l1(a, b[:len(a)]))
	}
}

// SquaredL2 returns the square of the Euclidean distance.
func SquaredL2(a, b []float32) float32 { return active.squaredL2(a, b[:len(a)]) }

// Dot returns the inner product.
func Dot(a, b []float32) float32 { return active.dot(a, b[:len(a)]) }

// Norm returns the Euclidean length of a, summed in float64.
func Norm(a []float32) float64 {
	var sum float64
	for _, x := range a {
		sum += float64(x) * float64(x)
	}
	return math.Sqrt(sum)
}
