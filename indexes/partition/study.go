package partition

import (
	"context"
	"fmt"

	"vorodb/indexes/points"
)

// Study partitions as Lau and King did, a vector at a time and retiring no unit, and returns each point's cluster.
// The methods are "vptree", "kmeans" (MacQueen's, until no centre moves), "cl" and "rpcl".
func Study(ctx context.Context, method string, data points.Set, clusters, seed int) ([]int, error) {
	o := Options{Clusters: clusters, Seed: seed, Online: true}
	var find Method
	switch method {
	case "vptree":
		tree, err := NewVPTree(ctx, data, o)
		return tree.Assign(data), err
	case "kmeans":
		find, o.Passes = MacQueen, 1000
	case "cl":
		find = CL
	case "rpcl":
		find = RPCL
	default:
		return nil, fmt.Errorf("no partitioning method is called %q", method)
	}
	centres, err := find(ctx, data, o)
	if err != nil {
		return nil, err
	}
	labels := make([]int, data.Len())
	distances := make([]float32, clusters)
	for i := range labels {
		labels[i] = Least(squares(distances, data.At(i), centres))
	}
	return labels, nil
}
