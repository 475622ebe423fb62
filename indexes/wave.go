package indexes

import (
	"math"

	"vorodb/indexes/space"
	"vorodb/internal/kernel"
)

// Clusters with codes are scanned in waves, all through one stage before any goes on to the next. So the blocks that
// one keeps come from memory while the others are scanned, and the survivors of all are offered in one order of bound.
// A wave sees no tightening of the reach, which is steepest at first, so waves start with one cluster and double.

const (
	maxWave = 8
	// Vectors are asked for at least this many at a time, so that they come from memory together.
	minBatch = 4
	// After this many batches that hardly shortened the reach, ordering the rest costs more than it saves.
	idleBatches = 8
)

// scan is one cluster of a wave.
type scan struct {
	kernel.Scanner
	*cluster
	number  int
	members members
	limit   float32
}

// joinWave adds cluster i to the wave, and scans the wave if it is complete.
func (s *searcher) joinWave(p *Part, i int, reach float32) error {
	if len(s.wave) == cap(s.wave) {
		s.wave = append(s.wave, scan{})[:len(s.wave)]
	}
	c, layout := &s.wave[:len(s.wave)+1][len(s.wave)], &s.model.layout
	c.cluster, c.number, c.limit = &p.clusters[i], i, layout.Limit(reach)
	first, end := s.blocksWithin(p, c.cluster, c.Start(&s.probe, s.model.centres.At(i), c.blocks()), reach)
	if !c.Select(first, end, s.maskOf(c.cluster)) {
		return nil
	}
	codes, members, err := s.read(p, c.cluster)
	if err != nil {
		return err
	}
	c.Load(codes)
	c.members = members
	if s.wave = s.wave[:len(s.wave)+1]; len(s.wave) < s.waveSize {
		return nil
	}
	return s.scanWave()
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

// scanWave narrows the wave's clusters down stage by stage, and offers the entries that are left.
func (s *searcher) scanWave() error {
	for stage, live := 0, true; live && stage < len(s.model.layout.Groups); stage++ {
		live = false
		for i := range s.wave {
			c := &s.wave[i]
			if s.Stats.Bytes += int64(len(c.Live) * kernel.BlockBytes); len(c.Live) > 0 && c.Scan(stage, s.stageLimit(stage, c.limit)) {
				if live = true; s.trace != nil {
					s.trace.stages[stage] = append(s.trace.stages[stage][:0], c.Bounds...)
				}
			}
		}
	}
	err := s.offerSurvivors()
	if s.wave = s.wave[:0]; s.Full() && s.trace == nil {
		s.waveSize = min(2*s.waveSize, maxWave)
	}
	return err
}

// survivors returns the entries that the wave has left, each times maxWave plus its place in the wave, and their extent.
func (s *searcher) survivors() (left rankHeap, extent space.Extent) {
	left = s.candidates[:0]
	for i := range s.wave {
		c := &s.wave[i]
		extent.Include(c.extent)
		for _, block := range c.Live {
			first := int(block) * kernel.BlockRows
			kernel.Prefetch(c.members[8*first : min(8*(first+kernel.BlockRows), len(c.members))])
			for j, bound := range c.Bounds[first:][:kernel.BlockRows] {
				if bound < c.limit {
					left = append(left, rank(bound, (first+j)*maxWave+i))
				}
			}
		}
	}
	s.candidates = left
	left.init()
	return left, extent
}

// offerSurvivors offers the wave's survivors, the least bounds first for as long as that shortens the reach.
func (s *searcher) offerSurvivors() error {
	left, extent := s.survivors()
	layout, previous, idle := &s.model.layout, float32(math.Inf(1)), 0
	for len(left) > 0 {
		limit := s.stageLimit(len(layout.Groups)-1, layout.Limit(s.query.Reach(s.Bound(), extent)))
		batch, ordered := minBatch, idle < idleBatches
		if s.Full() && limit > 0.99*previous { // while the limit holds still, a long batch wastes nothing
			batch = len(s.fetched)
			idle++
		}
		for previous = limit; s.pending < batch && len(left) > 0; {
			var next ranked
			if ordered {
				next = left.pop()
			} else {
				next, left = left[0], left[1:]
			}
			if next.key() < limit {
				if err := s.fetchSurvivor(&s.wave[next.item()%maxWave], next.item()/maxWave); err != nil {
					return err
				}
			} else if ordered {
				left = nil
			}
		}
		if err := s.offerFetched(); err != nil {
			return err
		}
	}
	return nil
}

func (s *searcher) fetchSurvivor(c *scan, entry int) error {
	rows := c.members.of(c.cluster, entry)
	if s.trace != nil {
		s.note(c.number, entry, rows)
	}
	return s.fetch(rows)
}
