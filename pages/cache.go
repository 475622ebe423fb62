package pages

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/dgraph-io/ristretto/v2"
)

// run is adjacent pages of a file in one piece of memory, which is never reused. It is one entry of the cache.
type run struct {
	offset int64
	data   []byte
	file   *File
	key    uint64
}

func (r *run) first() int       { return int(r.offset / Size) }
func (r *run) end() int         { return int(r.endOffset() / Size) }
func (r *run) endOffset() int64 { return r.offset + int64(len(r.data)) }

func (r *run) slice(offset int64, length int) []byte {
	return r.data[offset-r.offset:][:length:length]
}

// cache decides which runs stay in memory.
//
// Ristretto owns the runs, and chooses what to admit and evict. Readers find them through their file's slots, though,
// which mirror it: a run enters the slots when it is Set and leaves them when ristretto lets go of it. So a hit
// takes no lock and no hash, a Set is visible at once, and a short read is served from any longer run around it.
type cache struct {
	policy   *ristretto.Cache[uint64, *run]
	capacity int64
	crowded  atomic.Bool // nearly full, so that ristretto will have to choose

	_         [64]byte // keeps the counters that misses write off the line that hits read
	held      atomic.Int64
	pagesRead atomic.Int64
}

const (
	// While there is room, a miss of at most shortRead pages loads what is missing of its extent. That warms the cache
	// sooner, and values that straddle pages do not make it hold every page twice.
	shortRead = 4
	extent    = 32
)

func newCache(capacity int64) (*cache, error) {
	c := &cache{capacity: max(capacity, Size)}
	var err error
	c.policy, err = ristretto.NewCache(&ristretto.Config[uint64, *run]{
		NumCounters:        max(10*c.capacity/Size, 1024),
		MaxCost:            c.capacity,
		BufferItems:        64,
		IgnoreInternalCost: true,
		KeyToHash:          func(key uint64) (uint64, uint64) { return key, 0 },
		OnExit:             c.exit,
	})
	return c, err
}

// runKey hashes a run's place. A collision costs a miss and no more, since get checks what it finds.
func runKey(id ID, first, end int) uint64 {
	h := (uint64(id)*0x9e3779b97f4a7c15 + uint64(first)<<32 + uint64(end)) * 0xbf58476d1ce4e5b9
	return h ^ h>>32
}

// touch tells ristretto of a hit, if it has any use for that.
func (c *cache) touch(r *run) {
	if c.crowded.Load() {
		c.policy.Get(r.key)
	}
}

// get returns a run that holds the pages from first to end, and whether it was cached.
func (c *cache) get(f *File, first, end int) (r *run, hit bool, err error) {
	if r := f.slots[first].Load(); r != nil && r.end() >= end {
		c.touch(r)
		return r, true, nil
	}
	// The Get counts toward admission. It may also find a run whose slots went to a longer one that has since left.
	if r, ok := c.policy.Get(runKey(f.id, first, end)); ok && r.file == f && r.first() == first && r.end() == end {
		f.mu.Lock()
		defer f.mu.Unlock()
		if _, held := f.runs[r]; held {
			r.fillSlots()
		}
		return r, true, nil
	}
	if end-first <= shortRead && c.hasRoom(extent*Size) {
		start, stop := first, end
		for start%extent != 0 && f.slots[start-1].Load() == nil {
			start--
		}
		for stop%extent != 0 && stop < f.Pages() && f.slots[stop].Load() == nil {
			stop++
		}
		if r, err := c.load(f, start, stop); err == nil {
			return r, false, nil
		} // A damaged neighbour must not fail this read.
	}
	r, err = c.load(f, first, end)
	return r, false, err
}

func (c *cache) hasRoom(n int64) bool { return c.held.Load()+n <= c.capacity-c.capacity/8 }

func (c *cache) load(f *File, first, end int) (*run, error) {
	r := &run{offset: int64(first) * Size, data: make([]byte, (end-first)*Size), file: f, key: runKey(f.id, first, end)}
	if err := f.load(r.data, first); err != nil {
		return nil, err
	}
	if c.hasRoom(int64(len(r.data))) { // it will stay for long
		useHugePages(r.data)
	}
	c.add(r)
	return r, nil
}

func (c *cache) add(r *run) {
	f, size := r.file, int64(len(r.data))
	f.mu.Lock()
	if other := f.slots[r.first()].Load(); size > c.capacity || other != nil && other.end() >= r.end() {
		f.mu.Unlock()
		return
	}
	if f.runs == nil {
		f.runs = map[*run]struct{}{}
	}
	f.runs[r] = struct{}{}
	repeated := r.fillSlots()
	f.mu.Unlock()

	if c.held.Load()+size <= c.capacity { // r is sure to be admitted, so the runs it repeats can go
		for _, old := range repeated {
			c.exit(old)
			c.policy.Del(old.key)
		}
	}
	c.account(size)
	if !c.policy.Set(r.key, r, size) {
		c.exit(r)
	}
	// Ristretto queues 32k Sets of any size. Waiting for it to catch up keeps a burst of misses from piling up there.
	if c.held.Load() > c.capacity+c.capacity/16 {
		c.policy.Wait()
	}
}

// fillSlots points r's pages at r, unless another run reaches further.
// It returns the shorter runs that lie within r, or share more than an edge with it.
func (r *run) fillSlots() (repeated []*run) {
	for page := r.first(); page < r.end(); page++ {
		slot := &r.file.slots[page]
		old := slot.Load()
		if old == nil || old.end() <= r.end() {
			slot.Store(r)
		}
		if old == nil || len(old.data) >= len(r.data) || len(repeated) > 0 && repeated[len(repeated)-1] == old {
			continue
		}
		if shared := min(old.end(), r.end()) - max(old.first(), r.first()); shared > shortRead || shared*Size == len(old.data) {
			repeated = append(repeated, old)
		}
	}
	return repeated
}

// exit is called for every run that ristretto refuses, evicts, replaces or deletes, and with nil for a key it lacks.
func (c *cache) exit(r *run) {
	if r == nil {
		return
	}
	f := r.file
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, held := f.runs[r]; !held {
		return
	}
	delete(f.runs, r)
	for page := r.first(); page < r.end(); page++ {
		f.slots[page].CompareAndSwap(r, nil)
	}
	c.account(-int64(len(r.data)))
}

func (c *cache) account(bytes int64) {
	c.held.Add(bytes)
	if crowded := !c.hasRoom(0); crowded != c.crowded.Load() {
		c.crowded.Store(crowded)
	}
}

func (c *cache) dropFile(f *File) {
	f.mu.Lock()
	runs := slices.Collect(maps.Keys(f.runs))
	f.mu.Unlock()
	for _, r := range runs {
		c.exit(r)
		c.policy.Del(r.key)
	}
}
