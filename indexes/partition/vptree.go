package partition

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"vorodb/indexes/points"
	"vorodb/internal/kernel"
)

// VPTree is a vantage-point tree. The node above the leaves from first up to end is number mid-1, where mid is
// (first+end)/2. It sends points nearer its vantage point than its radius to the leaves before mid.
type VPTree struct {
	Vantages points.Set
	Radii    []float32
}

// NewVPTree splits the points at the median distance from a vantage point, and each half again, into o.Clusters leaves.
func NewVPTree(ctx context.Context, data points.Set, o Options) (*VPTree, error) {
	t := &VPTree{points.Make(o.Clusters-1, data.Dim), make([]float32, o.Clusters-1)}
	random := o.random()
	var split func(members []int, first, end int)
	split = func(members []int, first, end int) {
		mid := (first + end) / 2
		if mid == first || len(members) == 0 || ctx.Err() != nil {
			return
		}
		vantage := t.Vantages.At(mid - 1)
		copy(vantage, pickVantage(data, members, random))
		distances := make([]float32, len(members))
		for i, member := range members {
			distances[i] = distance(vantage, data.At(member))
		}
		t.Radii[mid-1] = slices.Sorted(slices.Values(distances))[len(members)*(mid-first)/(end-first)]
		var inner, outer []int
		for i, member := range members {
			if distances[i] < t.Radii[mid-1] {
				inner = append(inner, member)
			} else {
				outer = append(outer, member)
			}
		}
		split(inner, first, mid)
		split(outer, mid, end)
	}
	split(random.Perm(data.Len()), 0, o.Clusters)
	return t, context.Cause(ctx)
}

// pickVantage returns, of a few members, the one whose distances from others vary most, as Yianilos does.
func pickVantage(data points.Set, members []int, random *rand.Rand) (best []float32) {
	const candidates = 16
	others, widest := members[:min(len(members), 64)], math.Inf(-1)
	for range candidates {
		x := data.At(members[random.IntN(len(members))])
		var sum, squares float64
		for _, other := range others {
			d := float64(distance(x, data.At(other)))
			sum, squares = sum+d, squares+d*d
		}
		if spread := squares - sum*sum/float64(len(others)); spread > widest {
			best, widest = x, spread
		}
	}
	return best
}

func distance(a, b []float32) float32 { return float32(math.Sqrt(float64(kernel.SquaredL2(a, b)))) }

// Leaves returns the number of leaves.
func (t *VPTree) Leaves() int { return len(t.Radii) + 1 }

// Leaf returns the number of the leaf that x belongs to.
func (t *VPTree) Leaf(x []float32) int {
	first, end := 0, t.Leaves()
	for end-first > 1 {
		if mid := (first + end) / 2; distance(t.Vantages.At(mid-1), x) < t.Radii[mid-1] {
			end = mid
		} else {
			first = mid
		}
	}
	return first
}

// Assign returns the number of each point's leaf.
func (t *VPTree) Assign(data points.Set) []int {
	labels := make([]int, data.Len())
	for i := range labels {
		labels[i] = t.Leaf(data.At(i))
	}
	return labels
}

// Raise lifts each leaf's bound to the distance from y to the shells that hold the leaf's points.
func (t *VPTree) Raise(bounds, y []float32) { t.raise(bounds, y, 0, t.Leaves(), 0) }

func (t *VPTree) raise(bounds, y []float32, first, end int, bound float32) {
	mid := (first + end) / 2
	if mid == first {
		bounds[first] = max(bounds[first], bound)
		return
	}
	d, radius := distance(t.Vantages.At(mid-1), y), t.Radii[mid-1]
	margin := (d + radius) * float32(kernel.Rounding(len(y)))
	t.raise(bounds, y, first, mid, max(bound, d-radius-margin))
	t.raise(bounds, y, mid, end, max(bound, radius-d-margin))
}
