package indexes

import (
	"context"
	"math"
	"slices"

	"vorodb/internal/kernel"
)

// searchClusters visits every cluster of a part that its bounds do not rule out.
func (s *searcher) searchClusters(p *Part) error {
	s.planeBounds(p)
	// The nearest clusters come first, so that the reach is short before the others are ranked.
	seeds := s.nearest
	if !s.model.coded() && s.Probes == 0 {
		seeds = seeds[:1]
	}
	for rank, i := range seeds {
		if err := s.visit(p, i, rank); err != nil {
			return err
		}
		s.bounds[i] = float32(math.Inf(1))
	}
	reach := s.query.Reach(s.Bound(), p.extent)
	s.order = s.order[:0]
	for i, bound := range s.bounds[:len(p.clusters)] {
		if bound >= reach || p.clusters[i].entries == 0 || s.beyondCutoff(i, reach) {
			continue
		}
		// With codes, near centres find neighbours soonest. Without, order of bound reads the fewest clusters.
		key := s.scores[i]
		if !s.model.coded() && s.Probes == 0 {
			key = max(bound, s.hullBound(p, i))
		}
		s.order = append(s.order, rank(key, i))
	}
	slices.Sort(s.order)
	for rank, next := range s.order {
		if err := s.visit(p, next.item(), len(seeds)+rank); err != nil {
			return err
		}
	}
	return nil
}

// visit searches cluster i, which so many others came before, unless it is ruled out.
func (s *searcher) visit(p *Part, i, rank int) error {
	c := &p.clusters[i]
	reach := s.query.Reach(s.Bound(), c.extent)
	switch {
	case c.entries == 0 || s.bounds[i] >= reach:
		return nil
	case s.Probes > 0 && rank >= s.Probes && s.Full() || s.beyondCutoff(i, reach):
		return nil
	case s.masked && !slices.ContainsFunc(s.maskOf(c), func(m uint16) bool { return m != 0 }):
		return nil
	case s.hullBound(p, i) >= reach:
		return nil
	case s.ctx.Err() != nil:
		return context.Cause(s.ctx)
	}
	search := s.scanVectors
	if s.model.coded() {
		search = s.scanCodes
	}
	err := search(p, i, reach)
	if s.trace != nil {
		s.traceCluster(i)
	}
	return err
}

func (s *searcher) maskOf(c *cluster) []uint16 { return s.mask[c.firstBlock:][:c.blocks()] }

// scanVectors offers every entry of a cluster that holds full vectors.
func (s *searcher) scanVectors(p *Part, i int, _ float32) error {
	c, dim := &p.clusters[i], s.model.space.Dim
	payload, members, err := p.read(s.IO, c)
	s.Stats.ClustersRead++
	s.Stats.RowsRead += int64(c.rows)
	for entry := 0; err == nil && entry < int(c.entries); entry++ {
		if s.masked && s.maskOf(c)[entry/kernel.BlockRows]>>(entry%kernel.BlockRows)&1 == 0 {
			continue
		}
		var distance float64
		if distance, err = s.Distance(view[float32](payload)[entry*dim:][:dim]); err == nil && !(distance > s.Bound()) {
			err = s.addEqual(members.of(c, entry), distance)
		}
	}
	return err
}

// scanCodes narrows a cluster down stage by stage, and offers the entries that are left in order of bound.
func (s *searcher) scanCodes(p *Part, i int, reach float32) error {
	c, layout := &p.clusters[i], &s.model.layout
	live := s.liveBlocks(p, c, s.scanner.Start(layout, s.query.Point, s.model.centres.At(i), c.blocks()), reach)
	if len(live) == 0 {
		return nil
	}
	codes, members, err := p.read(s.IO, c)
	if err != nil {
		return err
	}
	s.Stats.ClustersRead++
	s.Stats.RowsRead += int64(c.rows)
	limit := layout.Limit(reach)
	for stage := 0; stage < len(layout.Groups) && len(live) > 0; stage++ {
		Dbg[min(stage, 31)] += len(live)
		live = s.scanner.Scan(stage, codes[stage*c.blocks()*kernel.BlockBytes:], live, limit)
	}
	s.candidates = s.candidates[:0]
	for _, block := range live {
		first := int(block) * kernel.BlockRows
		for j, bound := range s.scanner.Bounds[first:][:kernel.BlockRows] {
			if bound < limit {
				s.candidates = append(s.candidates, rank(bound, first+j))
			}
		}
	}
	s.candidates.init()
	for len(s.candidates) > 0 && s.candidates[0].key() < limit {
		if err := s.offerEqual(members.of(c, s.candidates.pop().item())); err != nil {
			return err
		}
		limit = layout.Limit(s.query.Reach(s.Bound(), c.extent))
	}
	return nil
}

var Dbg [32]int

// liveBlocks returns the blocks that have wanted entries, and whose shell comes within reach of a query so far from the centre.
func (s *searcher) liveBlocks(p *Part, c *cluster, distance, reach float32) []uint32 {
	shells := p.shells[c.firstBlock:][:c.blocks()]
	margin := 2 * s.model.rounding() * (distance + reach)
	inner, outer := distance-reach-margin, distance+reach+margin
	if s.model.spec.Bound != "" {
		inner, outer = 0, float32(math.Inf(1))
	}
	s.live = s.live[:0]
	for block, shell := range shells {
		if shell >= inner && (!s.masked || s.applyMask(block, s.maskOf(c)[block])) {
			s.live = append(s.live, uint32(block))
		}
		if shell > outer {
			break
		}
	}
	return s.live
}

// applyMask has the scanner pass over the entries of a block that are not wanted, and reports whether any is.
func (s *searcher) applyMask(block int, wanted uint16) bool {
	if wanted == 0 {
		return false
	}
	sums := (*[kernel.BlockRows]float32)(s.scanner.Sums[block*kernel.BlockRows:])
	for j := range sums {
		sums[j] = math.Float32frombits(0x7f800000 * uint32(^wanted>>j&1))
	}
	return true
}
