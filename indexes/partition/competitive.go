package partition

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/tphakala/simd/f32"

	"vorodb/indexes/points"
	"vorodb/internal/kernel"
)

// Defaults of competitive learning. The rates are those of Xu, Krzyzak and Oja.
const (
	learningPasses = 3
	learningRate   = 0.05
	rivalRate      = 0.002
)

// CL is competitive learning: each point pulls the nearest unit toward it.
func CL(ctx context.Context, data points.Set, o Options) (points.Set, error) {
	o.Retire = false
	return learn(ctx, data, o, false)
}

// RPCL is rival penalised competitive learning. Squared distances are weighted by each unit's share of wins;
// each point pulls the nearest unit toward it, and pushes the second nearest away.
func RPCL(ctx context.Context, data points.Set, o Options) (points.Set, error) {
	return learn(ctx, data, o, true)
}

// network is a set of units that compete for points.
type network struct {
	units    points.Set
	wins     []float32
	penalise bool
}

// outcome is the nearest unit to a point and the second nearest, which is the same if there is only one.
type outcome struct{ winner, rival int }

func learn(ctx context.Context, data points.Set, o Options, penalise bool) (points.Set, error) {
	random := o.random()
	n := network{start(data, o.Clusters, random), slices.Repeat([]float32{1}, o.Clusters), penalise}
	// Units stand still while a batch is judged, so a batch brings each of them only a few points.
	size, judge := min(4*o.Clusters, 2048), n.judgeBatch
	if o.Online {
		size, judge = 1, n.judgeOne(make([]float32, o.Clusters))
	}
	batch, outcomes := points.Make(size, data.Dim), make([]outcome, size)
	// No unit is pushed beyond twice the reach of the data: it has lost by then, and its distances must stay finite.
	far := 2 * f32.MaxAbs(data.Data)
	for range cmp.Or(o.Passes, learningPasses) {
		for members := range slices.Chunk(random.Perm(data.Len()), size) {
			for i, member := range members {
				copy(batch.At(i), data.At(member))
			}
			if err := judge(ctx, batch.Slice(0, len(members)), outcomes); err != nil {
				return n.units, err
			}
			for i, result := range outcomes[:len(members)] {
				move(n.units.At(result.winner), batch.At(i), cmp.Or(o.Rate, learningRate))
				n.wins[result.winner]++
				if rival := n.units.At(result.rival); result.rival != result.winner && f32.MaxAbs(rival) < far {
					move(rival, batch.At(i), -cmp.Or(o.RivalRate, rivalRate))
				}
			}
		}
	}
	if o.Online {
		return n.units, nil
	}
	return n.settle(ctx, data, o.Retire)
}

func (n *network) judgeOne(distances []float32) func(context.Context, points.Set, []outcome) error {
	return func(ctx context.Context, x points.Set, outcomes []outcome) error {
		outcomes[0] = n.compete(squares(distances, x.Data, n.units))
		return context.Cause(ctx)
	}
}

func (n *network) judgeBatch(ctx context.Context, batch points.Set, outcomes []outcome) error {
	return batch.Map(ctx, n.units.Scorer(), func(i int, scores []float32) {
		scores = scores[:n.units.Len()]
		f32.AddScalar(scores, scores, kernel.Dot(batch.At(i), batch.At(i))/2)
		outcomes[i] = n.compete(scores)
	})
}

// compete takes, and overwrites, a multiple of a point's squared distances from the units.
func (n *network) compete(distances []float32) outcome {
	if !n.penalise {
		winner := Least(distances)
		return outcome{winner, winner}
	}
	f32.Mul(distances, distances, n.wins)
	winner := Least(distances)
	distances[winner] = math.MaxFloat32
	return outcome{winner, Least(distances)}
}

// settle moves each unit to the mean of its points, which removes the jitter of a constant learning rate.
func (n *network) settle(ctx context.Context, data points.Set, retire bool) (points.Set, error) {
	labels, err := Assign(ctx, data, n.units)
	if err != nil {
		return n.units, err
	}
	kept := points.Set{Dim: data.Dim}
	for j, count := range Recentre(n.units, data, labels) {
		if count > 0 || !retire {
			kept.Data = append(kept.Data, n.units.At(j)...)
		}
	}
	return kept, nil
}
