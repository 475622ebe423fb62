package indexes

import (
	"math"

	"vorodb/indexes/points"
	"vorodb/internal/kernel"
)

// The hyperplane bound is Ramaswamy and Rose's. For centres m and n, let gap(x) be x's score against n less its score
// against m. It is linear in x, with slope |c_m - c_n|. So if gap(x) >= G for every point x of cluster m,
//
//	|y - x| >= (G - gap(y)) / |c_m - c_n|
//
// G is taken from the real points, so this holds however they were assigned. The reduced bound keeps one support
// for each cluster, the least of G / |c_m - c_n| over n. Both take off what rounding may have added to the scores.

// planes is how many of the centres nearest a query have their planes tried. Others seldom separate more.
const planes = 8

// settleSupports turns the gaps into the part's supports.
func (b *builder) settleSupports() {
	p, count := b.part, b.gaps.Len()
	// Full supports are kept if they cost no more than the first stages of the rows do.
	if full := b.spec.Bound == Hyperplane || b.spec.Bound == "" && count*count <= 8*p.count; full {
		p.supports = points.Make(count, b.gaps.Dim)
	}
	for m := range count {
		c := &p.clusters[m]
		if c.rows == 0 {
			continue
		}
		c.support = math.MaxFloat32
		for n, gap := range b.gaps.At(m)[:count] {
			// The centres' doubts count once for the cluster's points, and once for the query.
			gap -= 2 * (b.doubts[m] + b.doubts[n])
			if near := b.nearness.At(m)[n]; near > 0 {
				c.support = min(c.support, gap*near-max(-gap*near, 0)*3*b.rounding())
			}
			if p.supports.Dim > 0 {
				p.supports.At(n)[m] = gap
			}
		}
	}
}

// planeBounds sets s.bounds, for each cluster, to what the planes and a VP-tree's shells make of its distance.
func (s *searcher) planeBounds(p *Part) {
	m := s.model
	s.bounds = append(s.bounds[:0], s.scores...)
	clear(s.bounds)
	doubt := m.doubt(s.query.Point)
	switch {
	case p.supports.Dim > 0:
		for _, n := range s.nearest {
			kernel.Raise(s.bounds, s.scores, p.supports.At(n), m.nearness.At(n), -s.scores[n]-doubt)
		}
	case m.uses(Reduced) || m.uses(Hyperplane):
		s.zeros = append(s.zeros[:0], s.bounds...)
		for _, n := range s.nearest {
			kernel.Raise(s.bounds, s.scores, s.zeros, m.nearness.At(n), -s.scores[n]-doubt)
		}
		for i := range p.clusters {
			if s.bounds[i] > 0 { // some plane separates the query from the cluster
				s.bounds[i] += p.clusters[i].support
			}
		}
	}
	if m.spec.Method == VPTree && m.spec.Bound == "" {
		m.vpTree.Raise(s.bounds, s.query.Point)
	}
}

// hullBound returns the distance from the query to the sphere or the box around a cluster, or zero if neither is used.
func (s *searcher) hullBound(p *Part, i int) (bound float32) {
	m, y := s.model, s.query.Point
	if m.uses(Sphere) && (!m.coded() || m.spec.Bound == Sphere) { // among codes, the shells of blocks do as much
		bound = m.layout.Distance(y, m.centres.At(i))*(1-m.rounding()) - p.radius(i)*(1+m.rounding())
	}
	if m.uses(Box) {
		box := p.boxes.At(i)
		s.scratch = append(s.scratch[:0], box[len(y):]...)
		kernel.Lower(s.scratch, y, 0)
		for j, least := range box[:len(y)] {
			s.scratch[j] = max(s.scratch[j], least)
		}
		bound = max(bound, m.layout.Distance(y, s.scratch)*(1-m.rounding()))
	}
	return bound
}

// radius returns the greatest distance of a cluster's points from its centre.
func (p *Part) radius(i int) float32 {
	c := &p.clusters[i]
	if c.entries == 0 {
		return 0
	}
	return p.shells[int(c.firstBlock)+c.blocks()-1]
}
