package partition

import (
	"cmp"
	"context"
	"slices"

	"vorodb/indexes/points"
)

const kMeansPasses = 10

// Lloyd is k-means that assigns all points, and then moves all centres.
func Lloyd(ctx context.Context, data points.Set, o Options) (points.Set, error) {
	centres := start(data, o.Clusters, o.random())
	var previous []int
	for range cmp.Or(o.Passes, kMeansPasses) {
		labels, err := Assign(ctx, data, centres)
		if err != nil || slices.Equal(labels, previous) {
			return centres, err
		}
		Recentre(centres, data, labels)
		previous = labels
	}
	return centres, nil
}

// MacQueen is k-means that recomputes a centre whenever it gains or loses a point. It runs on one core.
func MacQueen(ctx context.Context, data points.Set, o Options) (points.Set, error) {
	random := o.random()
	centres := start(data, o.Clusters, random)
	order, counts, labels := random.Perm(data.Len()), make([]int, o.Clusters), slices.Repeat([]int{-1}, data.Len())
	distances := make([]float32, o.Clusters)
	for pass, moved := 0, true; moved && pass < cmp.Or(o.Passes, kMeansPasses); pass++ {
		moved = false
		for _, i := range order {
			if ctx.Err() != nil {
				return centres, context.Cause(ctx)
			}
			x, from := data.At(i), labels[i]
			to := Least(squares(distances, x, centres))
			if to == from || from >= 0 && counts[from] == 1 {
				continue
			}
			if from >= 0 {
				counts[from]--
				move(centres.At(from), x, -1/float64(counts[from]))
			}
			counts[to]++
			move(centres.At(to), x, 1/float64(counts[to]))
			labels[i], moved = to, true
		}
	}
	return centres, nil
}
