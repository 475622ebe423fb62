package indexes

import (
	"context"
	"math"
	"slices"

	"vorodb/internal/kernel"
)

// seedClusters are searched before the others are ranked, so that the reach is short by then. They make two waves.
const seedClusters = 3

// taskClusters is how many clusters a member of a team takes at a time.
const taskClusters = 4

// searchClusters visits every cluster of a part that its bounds do not rule out.
// With codes, near centres come first and find neighbours soonest. Without, order of bound reads the fewest clusters.
func (s *searcher) searchClusters(p *Part) error {
	s.planeBounds(p)
	s.wave, s.waveSize = s.wave[:0], 1
	seeds, byBound := s.nearest[:min(len(s.nearest), seedClusters)], !s.model.coded() && s.Probes == 0
	if byBound {
		seeds = seeds[:1]
	}
	for before, i := range seeds {
		if err := s.visit(p, i, before); err != nil {
			return err
		}
		s.bounds[i] = float32(math.Inf(1))
	}
	if err := s.scanWave(); err != nil || s.Probes > 0 && s.Probes <= len(seeds) && s.Full() {
		return err
	}
	reach := s.query.Reach(s.Bound(), p.extent)
	s.part, s.seeds, s.order = p, len(seeds), s.order[:0]
	blocks := 0
	for i, bound := range s.bounds[:len(p.clusters)] {
		switch {
		case s.Probes > 0 && !slices.Contains(seeds, i): // a cluster that is ruled out still counts as a probe
			s.order = append(s.order, rank(s.scores[i], i))
		case bound >= reach || p.clusters[i].entries == 0 || s.beyondCutoff(i, reach):
			continue
		case byBound:
			s.order = append(s.order, rank(max(bound, s.hullBound(p, i)), i))
		default:
			s.order = append(s.order, rank(s.scores[i], i))
		}
		blocks += p.clusters[i].blocks()
	}
	slices.Sort(s.order)
	cost := float64(len(s.order))*visitCost + float64(blocks)*s.model.blockCost()
	if s.Probes > 0 { // which clusters count must not depend on who is first
		cost = 0
	}
	for len(s.helpers) < mostHelpers(cost) {
		s.helpers = append(s.helpers, new(searcher))
	}
	return s.Share(s, (len(s.order)+taskClusters-1)/taskClusters, cost)
}

// Work visits the clusters in s.order.
func (s *searcher) Work(member int, search *Search) error {
	if member > 0 {
		h := s.helpers[member-1]
		h.Search, h.bearing, h.wave, h.waveSize, h.pending = search, s.bearing, h.wave[:0], maxWave, 0
		s = h
	}
	for task, ok := s.NextTask(); ok; task, ok = s.NextTask() {
		for at := task * taskClusters; at < min((task+1)*taskClusters, len(s.order)); at++ {
			if at+1 < len(s.order) {
				s.prefetchCluster(s.part, s.order[at+1].item())
			}
			if err := s.visit(s.part, s.order[at].item(), s.seeds+at); err != nil {
				return err
			}
		}
	}
	return s.scanWave()
}

func (s *searcher) prefetchCluster(p *Part, i int) {
	c := &p.clusters[i]
	kernel.Prefetch(s.model.centres.At(i)[:s.model.layout.Head])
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
		return s.joinWave(p, i, reach)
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
