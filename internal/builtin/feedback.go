package builtin

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"vorodb/internal/kernel"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/internal/types/limit"
)

// maxCovarianceDimensions bounds inverse_covariance, whose state grows with their square and whose time with their cube.
const maxCovarianceDimensions = 2048

func defineFeedback(r *Registry) {
	weights := types.Float8.Array()
	for _, t := range vectorTypes {
		r.bound("mahalanobis", takes(t, t, weights), types.Float8, bindMahalanobis)[0].Distance = Mahalanobis
		for _, name := range []string{"inverse_variance", "inverse_covariance"} {
			r.aggregate(name, takes(t), weights, func(c Call) func() State {
				return func() State {
					return &spread{centroid: centroid{t: t}, call: c, full: name == "inverse_covariance"}
				}
			})
		}
	}
}

// Weights checks the third argument of mahalanobis, a float8[] that is not NULL, for vectors of length dim.
func Weights(dim int, array types.Value) (*kernel.Weights, error) {
	a := array.Array()
	w, ok := a.Float64s()
	switch {
	case !ok:
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "weights must not contain nulls")
	case a.Rank() > 2 || a.Rank() == 2 && (a.Dim(0).Len != dim || a.Dim(1).Len != dim):
		return nil, sqlerr.New(sqlerr.DataException, "weight matrix must be %d x %d, not %s", dim, dim, a.AppendBounds(nil))
	}
	return kernel.NewWeights(dim, w)
}

func bindMahalanobis(c Call) Impl {
	type key struct {
		dim   int
		array string
	}
	t, weights := c.Args[0], memo(func(k key) (*kernel.Weights, error) { return Weights(k.dim, types.String(k.array)) })
	var left, right []float32
	return Impl{Nary: func(args []value) (value, error) {
		a, b := t.Components(args[0], &left), t.Components(args[1], &right)
		if len(a) != len(b) {
			return null, errDimensions(t, len(a), len(b))
		}
		w, err := weights(key{len(a), args[2].Text()})
		if err != nil {
			return null, err
		}
		return types.Float(w.Distance(a, b)), nil
	}}
}

// spread is the state of inverse_variance and inverse_covariance, which learn a distance from examples.
//
// A few examples say little about many dimensions, so their covariance S is shrunk toward a sphere of the same size:
// (1-λ) S + λ (tr S / d) I, with λ = priorExamples / (priorExamples + n - 1). That is positive definite for any n,
// and tends to S. Its inverse is scaled to a mean diagonal of 1, which keeps distances comparable with plain ones.
type spread struct {
	centroid
	call    Call
	full    bool
	scatter []float64 // sums of products of deviations: the diagonal, or the upper triangle of a d x d matrix
	delta   []float64
}

// priorExamples is how many examples it takes for the data to count as much as the sphere.
const priorExamples = 10

// Add is Welford's update, which stays accurate far from the origin.
func (s *spread) Add(args []value) error {
	if err := s.centroid.Add(args); err != nil {
		return err
	}
	d := len(s.sums)
	if s.full && d > maxCovarianceDimensions {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "inverse_covariance cannot take more than %d dimensions", maxCovarianceDimensions).
			WithHint("Use inverse_variance.")
	}
	if s.count == 1 {
		size := s.stride()*(d-1) + 1
		if err := s.call.Charge(8 * (d + size)); err != nil {
			return err
		}
		s.delta, s.scatter = make([]float64, d), make([]float64, size)
		return nil
	}
	for i, x := range s.t.Components(args[0], &s.buf) {
		s.delta[i] = float64(x) - s.sums[i]/s.count
	}
	weight := s.count / (s.count - 1)
	for i, deviation := range s.delta {
		others := s.delta[i : i+1]
		if s.full {
			others = s.delta[i:]
		}
		row := s.scatter[i*s.stride():]
		for j, other := range others {
			row[j] += weight * deviation * other
		}
	}
	return nil
}

// stride is the step along the diagonal of scatter.
func (s *spread) stride() int {
	if s.full {
		return len(s.sums) + 1
	}
	return 1
}

func (s *spread) meanDiagonal(m []float64) (mean float64) {
	for i := range s.sums {
		mean += m[i*s.stride()] / float64(len(s.sums))
	}
	return mean
}

func (s *spread) Result() (value, error) {
	if s.count == 0 {
		return null, nil
	}
	d, m := len(s.sums), slices.Clone(s.scatter)
	ridge := 1.0 // the examples are all alike, and the result is the identity
	if size := s.meanDiagonal(m); size > 0 {
		ridge = size * priorExamples / (s.count - 1) // λ/(1-λ) of the size: a constant factor does not matter
	}
	for i := range d {
		m[i*s.stride()] += ridge
	}
	dims := []types.Dim{{Len: d, Lower: 1}}
	if s.full {
		if err := invertSymmetric(s.call.Env, d, m); err != nil {
			return null, err
		}
		dims = append(dims, dims[0])
	} else {
		for i := range m {
			m[i] = 1 / m[i]
		}
	}
	weights, scale := types.NewArrayBuilder(s.call.Env, len(m)), s.meanDiagonal(m)
	for _, w := range m {
		weights.Add(types.Float(w / scale))
	}
	return weights.Finish(dims...)
}

// invertSymmetric replaces m, of which it reads the upper triangle, with its whole inverse. Sweeping each pivot
// in turn leaves the inverse's negative. A library's inversion would take as long, and no cancel could stop it.
func invertSymmetric(env Env, d int, m []float64) error {
	at := func(i, j int) *float64 { return &m[min(i, j)*d+max(i, j)] }
	column := make([]float64, d)
	for k := range d {
		if err := limit.Hold(env, 8*len(m)); err != nil {
			return err
		}
		for i := range column {
			column[i] = *at(i, k)
		}
		pivot := column[k]
		if !(pivot > 0) {
			return sqlerr.New(sqlerr.DataException, "the covariance matrix cannot be inverted")
		}
		for i, x := range column {
			floats.AddScaled(m[i*d+i:(i+1)*d], -x/pivot, column[i:])
		}
		for i, x := range column {
			*at(i, k) = x / pivot
		}
		*at(k, k) = -1 / pivot
	}
	for i := range d {
		for j := i; j < d; j++ {
			m[i*d+j] = 0 - m[i*d+j] // which, unlike a plain minus, makes no -0
			m[j*d+i] = m[i*d+j]
		}
	}
	return nil
}
