package kernel

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"vorodb/internal/sqlerr"
)

// maxMatrixDim bounds a full weight matrix, whose factoring takes cubic time and cannot be cancelled.
const maxMatrixDim = 2000

// Weights is a positive definite matrix W, which defines the distance sqrt((a-b)' W (a-b)). It is immutable.
type Weights struct {
	diagonal []float64
	factor   *mat.TriDense // upper, with W = factor' factor; nil if W is diagonal
	least    float64
}

// NewWeights checks and copies w: the diagonal of a dim x dim matrix, or all of it row by row.
// A full matrix takes time cubic in dim, so keep the result while w stays the same.
func NewWeights(dim int, w []float64) (*Weights, error) {
	switch {
	case dim == 0 || len(w) != dim && len(w) != dim*dim:
		return nil, sqlerr.New(sqlerr.DataException, "weight matrix has the wrong shape").
			WithDetail("Vectors of %d dimensions need %[1]d weights or a %[1]d x %[1]d matrix, not %d numbers.", dim, len(w))
	case slices.ContainsFunc(w, func(x float64) bool { return !(math.Abs(x) <= 1e150) }):
		return nil, sqlerr.New(sqlerr.DataException, "weights must be finite and at most 1e150")
	case len(w) > dim:
		return factorWeights(dim, w)
	case slices.Min(w) <= 0:
		return nil, notDefinite().WithDetail("Every weight must be positive.")
	}
	return &Weights{diagonal: slices.Clone(w), least: slices.Min(w)}, nil
}

func notDefinite() *sqlerr.Error {
	return sqlerr.New(sqlerr.DataException, "weight matrix is not positive definite")
}

func factorWeights(dim int, w []float64) (*Weights, error) {
	if dim > maxMatrixDim {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a full weight matrix cannot have more than %d dimensions", maxMatrixDim)
	}
	result := &Weights{diagonal: make([]float64, dim), factor: new(mat.TriDense)}
	symmetric := mat.NewSymDense(dim, nil)
	for i := range dim {
		result.diagonal[i] = w[i*dim+i]
		for j := range i + 1 {
			// A computed inverse is symmetric only to rounding.
			a, b := w[i*dim+j], w[j*dim+i]
			if math.Abs(a-b) > 1e-6*math.Sqrt(math.Abs(w[i*dim+i]*w[j*dim+j])) {
				return nil, notDefinite().WithDetail("It is not symmetric.")
			}
			symmetric.SetSym(i, j, (a+b)/2)
		}
	}
	var cholesky mat.Cholesky
	if !cholesky.Factorize(symmetric) {
		return nil, notDefinite()
	}
	cholesky.UTo(result.factor)
	result.least = belowEigenvalues(symmetric, &cholesky)
	return result, nil
}

// belowEigenvalues returns a number that no eigenvalue of w is below, and overwrites w and its factors.
// Inverse iteration guesses the least, and a guess is proved if w less that much still has factors.
func belowEigenvalues(w *mat.SymDense, factors *mat.Cholesky) float64 {
	dim, random := w.SymmetricDim(), rand.New(rand.NewPCG(0, 0))
	x, diagonal := mat.NewVecDense(dim, nil), make([]float64, dim)
	for i := range dim {
		x.SetVec(i, random.NormFloat64())
		diagonal[i] = w.At(i, i)
	}
	for range 20 {
		x.ScaleVec(1/x.Norm(2), x)
		_ = factors.SolveVecTo(x, x) // it warns of a poor condition, which only makes for a poor guess
	}
	rounding := floats.Sum(diagonal) * float64(dim+2) * 0x1p-49
	for _, share := range []float64{0.95, 0.75, 0.25} {
		guess := share / x.Norm(2)
		for i, weight := range diagonal {
			w.SetSym(i, i, weight-guess)
		}
		if guess > rounding && factors.Factorize(w) {
			return guess - rounding
		}
	}
	return 0
}

// Dim returns the length of the vectors that w weighs.
func (w *Weights) Dim() int { return len(w.diagonal) }

// Least returns a number, possibly zero, that no eigenvalue of W is below.
func (w *Weights) Least() float64 { return w.least }

// Diagonal reports whether W was given by its diagonal.
func (w *Weights) Diagonal() bool { return w.factor == nil }

// Ball, for a diagonal W, replaces toward with a centre c and returns an excess, such that for every x
//
//	Least() * |x - c|² <= Distance(x, query)² + excess
//
// with equality, but for rounding, at the old value of toward. The excess is the greatest difference of the two
// quadratics, taken dimension by dimension.
func (w *Weights) Ball(query, toward []float32) (excess float64) {
	for i, weight := range w.diagonal {
		y, spare := float64(query[i]), weight-w.least
		toward[i] = float32(y - (float64(toward[i])-y)*spare/w.least)
		if shift := float64(toward[i]) - y; shift != 0 {
			excess += shift * shift * w.least * (weight / spare)
		}
	}
	return excess
}

// Distance returns the Mahalanobis distance of two vectors of length Dim, summed in float64.
func (w *Weights) Distance(a, b []float32) float64 {
	a, b = a[:w.Dim()], b[:w.Dim()]
	var sum float64
	if w.factor == nil {
		for i, weight := range w.diagonal {
			d := float64(a[i]) - float64(b[i])
			sum += weight * d * d
		}
		return math.Sqrt(sum)
	}
	d := make([]float64, 0, 256)
	for i := range a {
		d = append(d, float64(a[i])-float64(b[i]))
	}
	factor := w.factor.RawTriangular()
	for i := range d {
		y := floats.Dot(factor.Data[i*factor.Stride:][i:len(d)], d[i:])
		sum += y * y
	}
	return math.Sqrt(sum)
}
