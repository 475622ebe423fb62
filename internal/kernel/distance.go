// Package kernel holds the arithmetic that searches spend their time in.
//
// Each kernel has a portable form, which defines it, and may have SIMD forms, of which the widest that the CPU runs
// is picked at start. Sums of floats may be taken in any order, so the forms agree only to rounding; but one process
// uses one form, so SQL's operators, table scans and indexes agree bit for bit.
//
// The two vectors of a distance must be equally long. All functions may be called concurrently.
package kernel

import "math"

//go:generate go run -C asm . -out ../kernel_amd64.s -stubs ../kernel_amd64.go -pkg kernel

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
		return float64(L1Distance(a, b))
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

// L1Distance returns the sum of the absolute differences.
func L1Distance(a, b []float32) float32 { return active.l1(a, b[:len(a)]) }

func squaredL2Go(a, b []float32) (sum float32) {
	for i, x := range a {
		d := x - b[i]
		sum += d * d
	}
	return sum
}

func dotGo(a, b []float32) (sum float32) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

func l1Go(a, b []float32) (sum float32) {
	for i, x := range a {
		sum += max(x-b[i], b[i]-x)
	}
	return sum
}

func dotNormsGo(a, b []float32) (ab, aa, bb float32) {
	for i, x := range a {
		ab += x * b[i]
		aa += x * x
		bb += b[i] * b[i]
	}
	return ab, aa, bb
}

// Rounding bounds the error of a float32 sum of n products, in any order and with a few operations before and after,
// relative to the sum of the products' magnitudes. It leaves out underflow, which loses at most 2^-149 a product.
func Rounding(n int) float64 { return float64(n+32) * 0x1p-24 }
