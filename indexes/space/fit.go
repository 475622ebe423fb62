package space

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/tphakala/simd/f32"
	"gonum.org/v1/gonum/floats"

	"vorodb/indexes/points"
	"vorodb/internal/kernel"
)

const (
	// maxWidth bounds the components that are computed, and so the cost of rotating a query.
	maxWidth = 512
	// With fewer vectors than this for each component, rotating a query would cost more than it saves.
	vectorsPerAxis = 4
	// Components are dropped while they make up at most this share of the squared distance between neighbours.
	lossWanted = 0.08
	// If even all the components that are computed lose more than this, every dimension is kept, unrotated.
	lossAllowed = 0.25
	// tailFloor is the share of a vector's squared length that is added to its tail's.
	tailFloor = 0x1p-8
)

// Fit returns a space that suits the sample, which is in random order, and the points of those vectors that have one.
// longest is the greatest length among all vectors. The sample is overwritten.
func Fit(ctx context.Context, metric kernel.Metric, sample points.Set, longest float64, rotate bool) (*Space, points.Set, error) {
	s := &Space{Metric: metric, Dim: sample.Dim, Lift: min(max(longest, 0x1p-40), 0x1p60), Scale: 1, Stretch: 1}
	centred := s.fitCentre(sample)
	s.Width = kernel.RoundUp(centred.Dim, kernel.Columns)
	widest := min(s.Width, maxWidth, centred.Len()/vectorsPerAxis/kernel.Columns*kernel.Columns)
	if rotate && metric != kernel.L1 && widest > 0 {
		if err := s.fitRotation(ctx, centred, widest); err != nil {
			return nil, points.Set{}, err
		}
	}
	s.Init()
	result := points.Make(centred.Len(), s.Width)
	if s.rotation == nil {
		for i := range result.Len() {
			copy(result.At(i), centred.At(i))
		}
		return s, result, nil
	}
	return s, result, centred.Map(ctx, s.rotation, func(i int, point []float32) {
		s.finish(point, centred.At(i))
		copy(result.At(i), point)
	})
}

// fitCentre sets Mean and Scale, and returns the sample as centre leaves it.
// Both are medians, so that a few wild vectors cost the others no precision.
func (s *Space) fitCentre(sample points.Set) points.Set {
	centred := sample
	if s.Metric == kernel.InnerProduct {
		centred = points.Make(sample.Len(), s.Dim+1)
	}
	s.Mean = make([]float32, centred.Dim)
	few, x := points.Set{Dim: centred.Dim}, make([]float32, centred.Dim)
	for i := 0; i < sample.Len() && few.Len() < 256; i++ {
		if _, _, ok := s.lift(x, sample.At(i), false); ok {
			few.Data = append(few.Data, x...)
		}
	}
	if few.Len() > 0 {
		columns, lengths := few.Transpose(), make([]float64, few.Len())
		for j := range s.Mean {
			s.Mean[j] = median(columns.At(j))
		}
		for i := range lengths {
			f32.Sub(x, few.At(i), s.Mean)
			lengths[i] = kernel.Norm(x)
		}
		lengths = slices.DeleteFunc(lengths, func(length float64) bool { return length == 0 })
		_, exponent := math.Frexp(median(lengths))
		s.Scale = math.Ldexp(1, min(-exponent, 100))
	}
	n := 0
	for i := range sample.Len() {
		if s.centre(x, sample.At(i), false).Valid() {
			copy(centred.At(n), x)
			n++
		}
	}
	return centred.Slice(0, n)
}

// median sorts values, and returns the middle one, or zero if there is none.
func median[T cmp.Ordered](values []T) (middle T) {
	if slices.Sort(values); len(values) > 0 {
		middle = values[len(values)/2]
	}
	return middle
}

// fitRotation sets Rotation, Width and Stretch, unless no rotation of a bearable size keeps enough.
func (s *Space) fitRotation(ctx context.Context, centred points.Set, widest int) error {
	dim := centred.Dim
	axes, losses, err := principalAxes(ctx, centred, min(dim, widest))
	if err != nil || losses[len(losses)-1] > lossAllowed {
		return err
	}
	s.Width = kernel.RoundUp(axes.Len(), kernel.Columns)
	for s.Width > kernel.Columns && losses[s.Width-kernel.Columns-2] <= lossWanted {
		s.Width -= kernel.Columns
	}
	s.Rotation = make([]int16, s.Width*dim)
	rows, floor := s.Rotation, 0.0
	if s.truncated() {
		rows, floor = rows[dim:], tailFloor
	}
	rows = rows[:min(len(rows), len(axes.Data))]
	for i := range rows {
		rows[i] = int16(min(math.Round(float64(axes.Data[i])/rotationUnit), math.MaxInt16))
	}
	s.Stretch = math.Sqrt(squaredNorm(rows, dim) + floor)
	return nil
}

// squaredNorm bounds the greatest eigenvalue of the axes' Gram matrix from above, by Gershgorin's circles.
func squaredNorm(axes []int16, dim int) float64 {
	wide, sums := make([]float64, len(axes)), make([]float64, len(axes)/dim)
	for i, x := range axes {
		wide[i] = float64(x) * rotationUnit
	}
	for i := range sums {
		for j := range i + 1 {
			product := math.Abs(floats.Dot(wide[i*dim:][:dim], wide[j*dim:][:dim]))
			if sums[i] += product; j < i {
				sums[j] += product
			}
		}
	}
	return slices.Max(sums)
}
