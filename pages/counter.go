package pages

import "sync"

// Counter counts the IO of one plan node, whether or not the cache spared the disk.
//
// A page counts once in each execution of the node: as a sequential IO if it follows the page counted last,
// and else as a random one. It also counts as a cache hit or a miss. A nil Counter counts nothing.
type Counter struct {
	Random, Sequential int64
	Hits, Misses       int64

	mu   sync.Mutex
	seen map[pageGroup]uint64 // a bit for each page
	file ID                   // with next, where a sequential read would go on
	next int
}

// pageGroup names 64 adjacent pages.
type pageGroup struct {
	file  ID
	group int
}

// Restart begins another execution of the node. The totals stay, and every page counts afresh.
func (c *Counter) Restart() {
	if c != nil {
		clear(c.seen)
		c.file = 0
	}
}

func (c *Counter) count(f *File, first, end int, hit bool) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.seen == nil {
		c.seen = map[pageGroup]uint64{}
	}
	for page := first; page < end; page++ {
		group, bit := pageGroup{f.id, page / 64}, uint64(1)<<(page%64)
		if c.seen[group]&bit != 0 {
			continue
		}
		c.seen[group] |= bit
		if c.file == f.id && c.next == page {
			c.Sequential++
		} else {
			c.Random++
		}
		c.file, c.next = f.id, page+1
		if hit {
			c.Hits++
		} else {
			c.Misses++
		}
	}
}
