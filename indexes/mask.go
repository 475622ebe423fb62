package indexes

import (
	"math/bits"
	"slices"

	"vorodb/internal/kernel"
	"vorodb/pages"
)

const (
	// A filter that keeps more than one row in maskShare is cheaper to test on candidates than to turn into a mask.
	maskShare = 16
	// slotRun is how many slots are read at a time.
	slotRun = 16 * pages.Size / 4
)

// searchPart searches the clusters of a part, for only the entries of s.Rows if those are few.
func (s *searcher) searchPart(p *Part) error {
	s.masked = false
	if s.Rows != nil && s.Rows.Count(p.first, p.last+1) <= p.count/maskShare {
		slots, err := s.wantedSlots(p)
		if err != nil {
			return err
		}
		s.setMask(p, slots)
	}
	return s.searchClusters(p)
}

// wantedSlots returns the slots of the part's rows that are in s.Rows, in order of id.
// Their places in the list are found first, so that the loads from it overlap.
func (s *searcher) wantedSlots(p *Part) ([]uint32, error) {
	slots, before := s.slots[:0], 0
	for first := range p.rows.Leaves(p.first, p.last+1) {
		wanted := s.Rows.Leaf(first)
		for i, word := range p.rows.Leaf(first) {
			for w := word & wanted[i]; w != 0; w &= w - 1 {
				slots = append(slots, uint32(before+bits.OnesCount64(word&(w&-w-1))))
			}
			before += bits.OnesCount64(word)
		}
	}
	s.slots = slots
	for rest := slots; len(rest) > 0; {
		first := rest[0] / slotRun * slotRun
		data, err := p.file.ReadAt(s.IO, p.body+p.slotsAt+4*int64(first), 4*min(slotRun, p.count-int(first)))
		if err != nil {
			return nil, err
		}
		n, _ := slices.BinarySearch(rest, first+slotRun)
		for i, place := range rest[:n] {
			rest[i] = view[uint32](data)[place-first]
		}
		rest = rest[n:]
	}
	return slots, nil
}

// setMask limits the search of a part to the given slots.
func (s *searcher) setMask(p *Part, slots []uint32) {
	s.masked, s.mask = true, append(s.mask[:0], make([]uint16, len(p.shells))...)
	for _, slot := range slots {
		if slot != noSlot {
			s.mask[slot/kernel.BlockRows] |= 1 << (slot % kernel.BlockRows)
		}
	}
}

// maskOf returns, for each block of a cluster, the entries that are wanted. It returns nil if all are.
func (s *searcher) maskOf(c *cluster) []uint16 {
	if !s.masked {
		return nil
	}
	return s.mask[c.firstBlock:][:c.blocks()]
}
