package indexes

import (
	"slices"

	"github.com/tphakala/simd/f32"
)

// The rows within a weighted distance fill an ellipsoid, and a search must read a ball around it. The ball about the
// query is far too large. But neighbours mostly lie to one side of a query, so a ball that hugs the ellipsoid on that
// side, and bulges where there are no rows, holds several times fewer. Any such ball gives the exact answer.

// A pilot search finds that side from so many rows, in so many clusters.
const pilotRows, pilotProbes = 32, 3

// aim returns the centre of the ball that a weighted search reads, and the excess of its radius (see Weights.Ball).
func (s *searcher) aim(parts []*Part) (centre []float32, excess float64, err error) {
	if s.Weights == nil || !s.Weights.Diagonal() || s.model.scorer == nil || s.Probes > 0 || s.Level > 0 {
		return s.Query, 0, nil
	}
	search := s.Search
	s.pilot = Search{Collector: s.pilot.Collector, Query: s.Query, Table: s.Table, Rows: s.Rows, Probes: pilotProbes, IO: s.IO}
	s.pilot.Reset(pilotRows)
	s.Search = &s.pilot
	err = s.run(parts[:1])
	s.Search = search
	s.Stats.Add(Stats{Distances: s.pilot.Stats.Distances, Bytes: s.pilot.Stats.Bytes})
	if err != nil || !s.pilot.Full() {
		return s.Query, 0, err
	}
	s.centre = slices.Grow(s.centre[:0], len(s.Query))[:len(s.Query)]
	clear(s.centre)
	for _, n := range s.pilot.heap {
		vector, err := s.Table.Vector(n.Row, &s.fetched[0].buffer)
		if err != nil {
			return nil, 0, err
		}
		f32.AddScaled(s.centre, 1.0/pilotRows, vector)
	}
	return s.centre, s.Weights.Ball(s.Query, s.centre), nil
}
