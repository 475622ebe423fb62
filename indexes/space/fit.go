package space

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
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
	probes := centred.Slice(0, min(128, centred.Len()/2))
	axes, err := principalAxes(ctx, centred.Slice(probes.Len(), probes.Len()+4096), min(dim, widest))
	if err != nil {
		return err
	}
	losses, err := neighbourLosses(ctx, probes, centred.Slice(probes.Len(), centred.Len()), axes)
	if err != nil || losses[len(losses)-1] > lossAllowed {
		return err
	}
	s.Width = widest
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

// principalAxes returns count orthonormal axes, roughly in order of the data's variance along them, by subspace
// iteration. Rough is enough: bounds hold for any axes, and only the share of variance in the first ones matters.
func principalAxes(ctx context.Context, data points.Set, count int) (points.Set, error) {
	const iterations = 2
	random := rand.New(rand.NewPCG(0, 0))
	// Each point counts by its direction, or else a few long ones would choose the axes.
	data.Data = slices.Clone(data.Data)
	for i := range data.Len() {
		normalise(data.At(i))
	}
	// Starting from points of the data is worth one iteration.
	columns, axes := data.Transpose(), points.Make(count, data.Dim)
	copy(axes.Data, data.Data)
	for range iterations {
		along, err := axes.Project(ctx, data)
		if err == nil {
			axes, err = along.Project(ctx, columns)
		}
		if err != nil {
			return axes, err
		}
		orthonormalise(axes, random)
	}
	orthonormalise(axes, random)
	return axes, nil
}

// normalise scales x to unit length, unless it is next to nothing, and returns the length that it had.
func normalise(x []float32) float64 {
	length := math.Sqrt(float64(kernel.Dot(x, x)))
	if length < 0x1p-40 {
		return 0
	}
	f32.Scale(x, x, float32(1/length))
	return length
}

// orthonormalise is Gram and Schmidt's process. An axis of which little is left is drawn again at random.
func orthonormalise(axes points.Set, random *rand.Rand) {
	for i := range axes.Len() {
		axis := axes.At(i)
		for normalise(axis); ; normalise(axis) {
			for j := range i {
				f32.AddScaled(axis, -kernel.Dot(axis, axes.At(j)), axes.At(j))
			}
			left := normalise(axis)
			if left > 0x1p-6 {
				break
			}
			for j := 0; left < 0x1p-20 && j < len(axis); j++ {
				axis[j] = random.Float32() - 0.5
			}
		}
	}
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

// neighbourLosses returns, for each axis, the mean share of the squared distance from a probe to its nearest
// distinct point of data that the axes up to that one miss.
func neighbourLosses(ctx context.Context, probes, data, axes points.Set) ([]float64, error) {
	distances, err := data.Project(ctx, probes)
	if err != nil {
		return nil, err
	}
	differences := points.Make(probes.Len(), probes.Dim)
	least := slices.Repeat([]float32{math.MaxFloat32}, probes.Len())
	for i := range data.Len() {
		x := data.At(i)
		half := kernel.Dot(x, x) / 2
		for p, dot := range distances.At(i) {
			if half-dot < least[p] && !slices.Equal(x, probes.At(p)) {
				least[p] = half - dot
				f32.Sub(differences.At(p), x, probes.At(p))
			}
		}
	}
	along, err := differences.Project(ctx, axes)
	losses := make([]float64, axes.Len())
	for p := range probes.Len() {
		whole := float64(kernel.Dot(differences.At(p), differences.At(p)))
		left := whole
		for j, x := range along.At(p) {
			left -= float64(x) * float64(x)
			losses[j] += left / (whole + underflow) / float64(probes.Len())
		}
	}
	return losses, err
}
