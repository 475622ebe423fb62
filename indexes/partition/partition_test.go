package partition

import (
	"math/rand/v2"
	"slices"
	"testing"

	"vorodb/indexes/points"
)

// line returns 256 points about each of the first count multiples of 10 on one axis.
func line(count int) points.Set {
	r, data := rand.New(rand.NewPCG(1, 1)), points.Make(256*count, 2)
	for i := range data.Len() {
		copy(data.At(i), []float32{float32(10*(i/256)) + float32(r.NormFloat64())/10, float32(r.NormFloat64()) / 10})
	}
	return data
}

func TestMethodsSeparateTwoGaussians(t *testing.T) {
	data := line(2)
	check := func(name string, labels []int, err error) {
		if runs := slices.Compact(labels); err != nil || len(runs) != 2 {
			t.Errorf("%s: %d runs of labels, error %v", name, len(runs), err)
		}
	}
	for _, name := range []string{"vptree", "kmeans", "cl", "rpcl"} {
		labels, err := Study(t.Context(), name, data, 2, 1)
		check(name, labels, err)
	}
	for name, method := range map[string]Method{"Lloyd": Lloyd, "CL": CL, "RPCL": RPCL} {
		centres, _ := method(t.Context(), data, Options{Clusters: 2})
		labels, err := Assign(t.Context(), data, centres)
		check(name, labels, err)
	}
}

func TestRPCLRetiresSurplusUnits(t *testing.T) {
	for retire, want := range map[bool]int{true: 2, false: 3} {
		centres, err := RPCL(t.Context(), line(2), Options{Clusters: 3, Passes: 30, Retire: retire})
		if err != nil || centres.Len() != want {
			t.Errorf("retire %v: centres %v, error %v", retire, centres.Data, err)
		}
	}
}

func TestVPTreeIsBalanced(t *testing.T) {
	data := line(3)
	tree, err := NewVPTree(t.Context(), data, Options{Clusters: 6})
	if counts := Recentre(points.Make(6, 2), data, tree.Assign(data)); err != nil || slices.Min(counts) < 126 {
		t.Errorf("leaves of %v points, error %v", counts, err)
	}
}
