package space

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tphakala/simd/f32"

	"vorodb/indexes/points"
	"vorodb/internal/kernel"
)

// principalAxes returns orthonormal axes, roughly in order of the sample's variance along them, by subspace iteration.
// Rough is enough: bounds hold for any axes, and only the share of variance in the first ones matters.
// With each axis comes the mean share of the squared distance between neighbours that the axes so far miss.
// It finds a block at a time, until that is under lossWanted or there are most.
func principalAxes(ctx context.Context, sample points.Set, most int) (axes points.Set, losses []float64, err error) {
	const blockAxes, iterations = 96, 2
	probes := sample.Slice(0, min(128, sample.Len()/2))
	others := sample.Slice(probes.Len(), sample.Len())
	steps, err := stepsToNeighbours(ctx, probes, others)
	if err != nil {
		return axes, nil, err
	}
	loss := 0.0
	for i := range steps.Len() {
		if normalise(steps.At(i)) > 0 {
			loss += 1 / float64(steps.Len())
		}
	}
	// Each point counts by its direction, or else a few long ones would choose the axes.
	data := points.Set{Dim: sample.Dim, Data: slices.Clone(others.Slice(0, 4096).Data)}
	for i := range data.Len() {
		normalise(data.At(i))
	}
	onto, back, random := data.Projector(), data.Transpose().Projector(), rand.New(rand.NewPCG(0, 0))
	// Starting from points of the data is worth one iteration.
	all := points.Make(most, data.Dim)
	copy(all.Data, data.Data)
	for first := 0; first < most && (first == 0 || losses[first-2] > lossWanted); first += blockAxes {
		axes = all.Slice(0, first+blockAxes)
		block := axes.Slice(first, axes.Len())
		for range iterations {
			along, err := block.Project(ctx, onto)
			if err == nil {
				along, err = along.Project(ctx, back)
			}
			if err != nil {
				return axes, nil, err
			}
			copy(block.Data, along.Data)
			orthonormalise(axes, first, random)
		}
		orthonormalise(axes, first, random)
		along, err := block.Project(ctx, steps.Projector())
		if err != nil {
			return axes, nil, err
		}
		for i := range along.Len() {
			loss -= float64(kernel.Dot(along.At(i), along.At(i))) / float64(steps.Len())
			losses = append(losses, loss)
		}
	}
	return axes, losses, nil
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

// orthonormalise is Gram and Schmidt's process, for the axes from first on. An axis of which
// next to nothing is left, or little twice running, is drawn again at random.
func orthonormalise(axes points.Set, first int, random *rand.Rand) {
	for i := first; i < axes.Len(); i++ {
		axis := axes.At(i)
		for again := false; ; again = !again {
			normalise(axis)
			for j := range i {
				f32.AddScaled(axis, -kernel.Dot(axis, axes.At(j)), axes.At(j))
			}
			left := normalise(axis)
			if left > 0x1p-6 {
				break
			}
			for j := 0; (again || left < 0x1p-20) && j < len(axis); j++ {
				axis[j] = random.Float32() - 0.5
			}
		}
	}
}

// stepsToNeighbours returns, for each probe, its difference from the nearest distinct point of data.
func stepsToNeighbours(ctx context.Context, probes, data points.Set) (points.Set, error) {
	dots, err := data.Project(ctx, probes.Projector())
	steps := points.Make(probes.Len(), probes.Dim)
	least := slices.Repeat([]float32{math.MaxFloat32}, probes.Len())
	for i := range data.Len() {
		x := data.At(i)
		half := kernel.Dot(x, x) / 2
		for p, dot := range dots.At(i) {
			if half-dot < least[p] && !slices.Equal(x, probes.At(p)) {
				least[p] = half - dot
				f32.Sub(steps.At(p), x, probes.At(p))
			}
		}
	}
	return steps, err
}
