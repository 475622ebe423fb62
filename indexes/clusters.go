package indexes

import (
	"context"
	"math"
	"slices"

	"vorodb/internal/kernel"
)

// searchClusters visits every cluster of a part that its bounds do not rule out.
// With codes, near centres come first and find neighbours soonest. Without, order of bound reads the fewest clusters.
func (s *searcher) searchClusters(p *Part) error {
	s.planeBounds(p)
	// A few clusters are searched before the others are ranked, so that the reach is short by then.
	seeds, byBound := s.nearest, !s.model.coded() && s.Probes == 0
	if byBound {
		seeds = seeds[:1]
	}
	for before, i := range seeds {
		if err := s.visit(p, i, before); err != nil {
			return err
		}
		s.bounds[i] = float32(math.Inf(1))
	}
	if s.Probes > 0 && s.Probes <= len(seeds) && s.Full() {
		return nil
	}
	reach := s.query.Reach(s.Bound(), p.extent)
	s.order = s.order[:0]
	for i, bound := range s.bounds[:len(p.clusters)] {
		switch {
		case s.Probes > 0 && !slices.Contains(seeds, i): // a cluster that is ruled out still counts as a probe
			s.order = append(s.order, rank(s.scores[i], i))
		case bound >= reach || p.clusters[i].entries == 0 || s.beyondCutoff(i, reach):
		case byBound:
			s.order = append(s.order, rank(max(bound, s.hullBound(p, i)), i))
		default:
			s.order = append(s.order, rank(s.scores[i], i))
		}
	}
	slices.Sort(s.order)
	for before, next := range s.order {
		if before+1 < len(s.order) {
			s.prefetchCluster(p, s.order[before+1].item())
		}
		if err := s.visit(p, next.item(), len(seeds)+before); err != nil {
			return err
		}
	}
	return nil
}

func (s *searcher) prefetchCluster(p *Part, i int) {
	c := &p.clusters[i]
	kernel.Prefetch(s.model.centres.At(i))
	kernel.Prefetch(p.shells[c.firstBlock:][:c.blocks()])
}

// visit searches cluster i, which so many others came before, unless it is ruled out.
func (s *searcher) visit(p *Part, i, before int) error {
	c := &p.clusters[i]
	reach := s.query.Reach(s.Bound(), c.extent)
	switch {
	case c.entries == 0 || s.bounds[i] >= reach:
		return nil
	case s.Probes > 0 && before >= s.Probes && s.Full() || s.beyondCutoff(i, reach):
		return nil
	case s.masked && !slices.ContainsFunc(s.maskOf(c), func(m uint16) bool { return m != 0 }):
		return nil
	case s.hullBound(p, i) >= reach:
		return nil
	case s.ctx.Err() != nil:
		return context.Cause(s.ctx)
	case s.model.coded():
		return s.scanCodes(p, i, reach)
	}
	return s.scanVectors(p, i)
}

func (s *searcher) read(p *Part, c *cluster) ([]byte, members, error) {
	s.Stats.ClustersRead++
	s.Stats.RowsRead += int64(c.rows)
	payload, rest := c.sizes(p.model)
	data, err := p.file.ReadAt(s.IO, p.body+c.offset, payload+rest)
	if err != nil {
		return nil, nil, err
	}
	return data[:payload], data[payload:], nil
}

// scanVectors offers every entry of a cluster that holds full vectors.
func (s *searcher) scanVectors(p *Part, i int) error {
	c, dim := &p.clusters[i], s.model.space.Dim
	mask := s.maskOf(c)
	payload, members, err := s.read(p, c)
	for entry := 0; err == nil && entry < int(c.entries); entry++ {
		if mask != nil && mask[entry/kernel.BlockRows]>>(entry%kernel.BlockRows)&1 == 0 {
			continue
		}
		var distance float64
		if distance, err = s.Distance(view[float32](payload)[entry*dim:][:dim]); err != nil || distance > s.Bound() {
			continue
		}
		if err = s.addEqual(members.of(c, entry), distance); s.trace != nil {
			s.note(i, entry, members.of(c, entry))
		}
	}
	return err
}

// scanCodes narrows a cluster down stage by stage, and offers the entries that are left.
func (s *searcher) scanCodes(p *Part, i int, reach float32) error {
	c, layout := &p.clusters[i], &s.model.layout
	first, end := s.blocksWithin(p, c, s.scanner.Start(layout, s.query.Point, s.model.centres.At(i), c.blocks()), reach)
	if !s.scanner.Select(first, end, s.maskOf(c)) {
		return nil
	}
	codes, members, err := s.read(p, c)
	if err != nil {
		return err
	}
	limit := layout.Limit(reach)
	for stage := range layout.Groups {
		if !s.scanner.Scan(stage, codes, s.stageLimit(stage, limit)) {
			return nil
		}
		if s.trace != nil {
			s.trace.stages[stage] = append(s.trace.stages[stage][:0], s.scanner.Bounds...)
		}
	}
	return s.offerSurvivors(c, i, members)
}

// blocksWithin returns the run of blocks whose shells come within reach of a query so far from the centre.
func (s *searcher) blocksWithin(p *Part, c *cluster, distance, reach float32) (first, end int) {
	shells := p.shells[c.firstBlock:][:c.blocks()]
	if s.model.spec.Bound != "" {
		return 0, len(shells)
	}
	reach += 2 * s.model.rounding() * (distance + reach)
	for first < len(shells) && shells[first] < distance-reach {
		first++
	}
	for end = len(shells); end > first+1 && shells[end-2] > distance+reach; {
		end--
	}
	return first, end
}

const minBatch = 4

// offerSurvivors offers the entries of cluster i that the scanner has left, in order of bound.
func (s *searcher) offerSurvivors(c *cluster, i int, members members) error {
	layout := &s.model.layout
	current := func() float32 {
		return s.stageLimit(len(layout.Groups)-1, layout.Limit(s.query.Reach(s.Bound(), c.extent)))
	}
	limit, left := current(), s.candidates[:0]
	for _, block := range s.scanner.Live {
		first := int(block) * kernel.BlockRows
		kernel.Prefetch(members[8*first : min(8*(first+kernel.BlockRows), len(members))])
		for j, bound := range s.scanner.Bounds[first:][:kernel.BlockRows] {
			if bound < limit {
				left = append(left, rank(bound, first+j))
			}
		}
	}
	s.candidates = left
	previous := float32(math.Inf(1))
	for left.init(); left.below(limit); limit = current() {
		// Several vectors are asked for at a time, so that they come from memory together; more while the limit holds still.
		batch := minBatch
		if s.Full() && limit > 0.99*previous {
			batch = len(s.fetched)
		}
		for previous = limit; s.pending < batch && left.below(limit); {
			entry := left.pop().item()
			if err := s.fetch(members.of(c, entry)); err != nil {
				return err
			}
			if s.trace != nil {
				s.note(i, entry, members.of(c, entry))
			}
		}
		if err := s.offerFetched(); err != nil {
			return err
		}
	}
	return nil
}
