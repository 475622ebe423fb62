package kernel

import "vorodb/internal/sqlerr"

// Weights is a positive definite matrix W, which defines the distance sqrt((a-b)' W (a-b)).
type Weights struct{ diagonal []float64 }

// NewWeights checks and copies w: the diagonal of a dim x dim matrix, or all of it row by row.
// A full matrix takes time cubic in dim, so keep the result while w stays the same.
func NewWeights(dim int, w []float64) (*Weights, error) {
	return nil, sqlerr.Unsupported("a weight matrix")
}

// Dim returns the length of the vectors that w weighs.
func (w *Weights) Dim() int { return len(w.diagonal) }

// Distance returns the Mahalanobis distance of two vectors of length Dim.
func (w *Weights) Distance(a, b []float32) float64 { panic("unwritten") }
