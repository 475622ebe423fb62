// Package partition divides points into clusters, by the four methods that Lau and King compare:
// k-means, competitive learning, rival penalised competitive learning and the vantage-point tree.
//
// Results depend on the seed, and not on the number of cores. Every method needs at least one point.
package partition

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tphakala/simd/f32"

	"vorodb/indexes/points"
	"vorodb/internal/kernel"
)

// Options says how to partition. Only Clusters has no default.
type Options struct {
	Clusters  int
	Seed      int
	Passes    int     // over the points; k-means stops sooner if no point moves
	Rate      float64 // at which a winning unit learns
	RivalRate float64 // at which its rival unlearns
	Retire    bool    // RPCL drops the units that it has driven out of the data
	Online    bool    // CL and RPCL take a vector at a time on one core, and end with their units as they stand
}

// Method finds the centres of clusters. A point belongs to its nearest centre.
type Method func(ctx context.Context, data points.Set, o Options) (centres points.Set, err error)

func (o Options) random() *rand.Rand { return rand.New(rand.NewPCG(uint64(o.Seed), 0)) }

// start picks k points at random, distinct if there are so many.
func start(data points.Set, k int, random *rand.Rand) points.Set {
	centres := points.Set{Dim: data.Dim, Data: make([]float32, 0, k*data.Dim)}
	seen := map[float32][]int{} // by squared length
	for _, i := range random.Perm(data.Len()) {
		x := data.At(i)
		key := kernel.Dot(x, x)
		if !slices.ContainsFunc(seen[key], func(j int) bool { return slices.Equal(x, data.At(j)) }) {
			seen[key] = append(seen[key], i)
			if centres.Data = append(centres.Data, x...); centres.Len() == k {
				break
			}
		}
	}
	for centres.Len() < k {
		centres.Data = append(centres.Data, data.At(0)...)
	}
	return centres
}

// Assign returns the number of each point's nearest centre.
func Assign(ctx context.Context, data, centres points.Set) ([]int, error) {
	labels := make([]int, data.Len())
	return labels, data.Map(ctx, centres.Scorer(), func(i int, scores []float32) {
		labels[i] = Least(scores[:centres.Len()])
	})
}

// squares returns, in dst, the squared distances from x to the centres.
func squares(dst, x []float32, centres points.Set) []float32 {
	for j := range dst {
		dst[j] = kernel.SquaredL2(x, centres.At(j))
	}
	return dst
}

// Least returns the position of the first smallest score.
func Least(scores []float32) int {
	const stretch = 128
	best, at := float32(math.Inf(1)), 0
	for first := 0; first < len(scores); first += stretch {
		if least := f32.Min(scores[first:min(first+stretch, len(scores))]); least < best {
			best, at = least, first
		}
	}
	return at + max(slices.Index(scores[at:], best), 0)
}

// Recentre moves each centre that has points to their mean, and returns how many each has.
func Recentre(centres, data points.Set, labels []int) []int {
	counts := make([]int, centres.Len())
	for i, label := range labels {
		counts[label]++
		move(centres.At(label), data.At(i), 1/float64(counts[label]))
	}
	return counts
}

// move takes unit the given share of the way to x.
func move(unit, x []float32, share float64) {
	f32.Scale(unit, unit, float32(1-share))
	f32.AddScaled(unit, float32(share), x)
}
