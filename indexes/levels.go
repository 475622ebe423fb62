package indexes

import (
	"cmp"
	"context"
	"slices"

	"vorodb/indexes/partition"
	"vorodb/indexes/points"
	"vorodb/internal/kernel"
)

// Lau and King's indexing tree has 2^i clusters at depth i. Its nodes are numbered as in a heap, from 1.
// Its deepest level is the index's clusters; a part lists the members of every node.

// levelsOfLeaves returns the means of the nodes of a VP-tree.
func levelsOfLeaves(data points.Set, leaves []int, depth int) points.Set {
	if depth == 0 {
		return points.Set{}
	}
	levels, labels := points.Make(2<<depth, data.Dim), slices.Clone(leaves)
	for ; depth > 0; depth-- {
		partition.Recentre(levels.Slice(1<<depth, 2<<depth), data, labels)
		for i := range labels {
			labels[i] /= 2
		}
	}
	return levels
}

// trainLevels partitions the data afresh for each depth.
func trainLevels(ctx context.Context, data points.Set, method partition.Method, o partition.Options, depth int) (points.Set, error) {
	levels := points.Make(2<<depth, data.Dim)
	for o.Clusters = 2; o.Clusters <= 1<<depth; o.Clusters *= 2 {
		centres, err := method(ctx, data, o)
		if err != nil {
			return levels, err
		}
		adopt(levels, centres)
	}
	return levels, nil
}

// adopt places one level's centres under the level above. The closest pair of a child without a parent
// and a parent with fewer than two children is joined first.
func adopt(levels, children points.Set) {
	type pair struct {
		distance      float32
		parent, child int16
	}
	count := children.Len()
	pairs := make([]pair, 0, count*count/2)
	for parent := count / 2; parent < count; parent++ {
		for child := range count {
			pairs = append(pairs, pair{kernel.SquaredL2(levels.At(parent), children.At(child)), int16(parent), int16(child)})
		}
	}
	slices.SortFunc(pairs, func(a, b pair) int { return cmp.Compare(a.distance, b.distance) })
	placed, adopted := make([]bool, count), make([]int, count)
	for _, p := range pairs {
		if !placed[p.child] && adopted[p.parent] < 2 {
			copy(levels.At(2*int(p.parent)+adopted[p.parent]), children.At(int(p.child)))
			placed[p.child] = true
			adopted[p.parent]++
		}
	}
}

// nodesOf appends the nodes that a point in the given cluster belongs to, from depth 1 down.
func (m *Model) nodesOf(dst []uint16, point []float32, cluster int) []uint16 {
	for depth := 1; depth <= m.spec.Levels; depth++ {
		node := (1<<m.spec.Levels + cluster) >> (m.spec.Levels - depth)
		if m.spec.Method != VPTree && depth < m.spec.Levels {
			node = 1 << depth
			least := kernel.SquaredL2(point, m.levels.At(node))
			for other := node + 1; other < 2<<depth; other++ {
				if d := kernel.SquaredL2(point, m.levels.At(other)); d < least {
					node, least = other, d
				}
			}
		}
		dst = append(dst, uint16(node))
	}
	return dst
}

// searchLevel descends toward the nearer child, and answers from the node reached at the search's level.
// If that leaves the collector short, the level's other nodes follow, nearest first.
func (s *searcher) searchLevel(parts []*Part) error {
	depth := min(s.Level, s.model.spec.Levels)
	distance := func(node int) float32 { return kernel.SquaredL2(s.query.Point, s.model.levels.At(node)) }
	reached := 1
	for range depth {
		if reached *= 2; distance(reached+1) < distance(reached) {
			reached++
		}
	}
	if err := s.searchNode(parts, reached); err != nil || s.Full() {
		return err
	}
	var others []ranked
	for node := 1 << depth; node < 2<<depth; node++ {
		if node != reached {
			others = append(others, rank(distance(node), node))
		}
	}
	slices.Sort(others)
	for _, node := range others {
		if err := s.searchNode(parts, node.item()); err != nil || s.Full() {
			return err
		}
	}
	return nil
}

func (s *searcher) searchNode(parts []*Part, node int) error {
	for _, p := range parts {
		first, end := int(p.nodeEnds[node-1]), int(p.nodeEnds[node])
		slots, err := p.file.ReadAt(s.IO, p.body+p.nodesAt+4*int64(first), 4*(end-first))
		if err != nil {
			return err
		}
		s.setMask(p, view[uint32](slots))
		if err := s.searchClusters(p); err != nil {
			return err
		}
	}
	return nil
}
