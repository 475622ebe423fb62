package indexes

import (
	"math"
	"slices"
)

// Neighbor is a row and its distance from a query.
type Neighbor struct {
	Distance float64
	Row      uint64
}

// Before reports whether n sorts ahead of other: by distance, NaN last as in PostgreSQL, and then by row id.
func (n Neighbor) Before(other Neighbor) bool {
	switch a, b := n.Distance, other.Distance; {
	case a < b:
		return true
	case a > b:
		return false
	case math.IsNaN(a) != math.IsNaN(b):
		return math.IsNaN(b)
	}
	return n.Row < other.Row
}

// Collector keeps the first k of the neighbours that it is given. Reset it before each use.
type Collector struct {
	k        int
	heap     []Neighbor // the last in order on top
	after    Neighbor
	hasAfter bool
	full     bool
	limit    Neighbor // only what sorts before it can still be kept
}

// Reset empties the collector and lifts its restrictions. Memory grows with the rows kept, not with k.
func (c *Collector) Reset(k int) {
	*c = Collector{k: k, heap: c.heap[:0], limit: Neighbor{math.NaN(), math.MaxUint64}}
	if k <= 0 {
		c.limit, c.full = Neighbor{math.Inf(-1), 0}, true
	}
}

// After restricts a collector that was just reset to what sorts after n.
func (c *Collector) After(n Neighbor) { c.after, c.hasAfter = n, true }

// Within restricts a collector that was just reset to distances up to and including radius.
func (c *Collector) Within(radius float64) {
	if limit := (Neighbor{radius, math.MaxUint64}); limit.Before(c.limit) {
		c.limit = limit
	}
}

// Bound returns a distance beyond which nothing can be kept any more. It is NaN while anything can.
func (c *Collector) Bound() float64 { return c.limit.Distance }

// Full reports whether k neighbours have been found.
func (c *Collector) Full() bool { return c.full }

// Wants reports whether Add would keep n.
func (c *Collector) Wants(n Neighbor) bool {
	return n.Before(c.limit) && (!c.hasAfter || c.after.Before(n))
}

// Add keeps n if it is among the first k so far. A row must not be added twice.
func (c *Collector) Add(n Neighbor) {
	if n.Distance > c.limit.Distance || !c.Wants(n) {
		return
	}
	if len(c.heap) == c.k {
		c.sink(0, n)
	} else if c.heap = append(c.heap, n); len(c.heap) == c.k {
		for i := c.k/2 - 1; i >= 0; i-- {
			c.sink(i, c.heap[i])
		}
	} else {
		return
	}
	c.limit, c.full = c.heap[0], true
}

// handIn moves the neighbours to best, which has the same restrictions, and takes on its bound.
func (c *Collector) handIn(best *Collector) {
	for _, n := range c.heap {
		best.Add(n)
	}
	c.heap, c.limit, c.full = c.heap[:0], best.limit, best.full
}

// sink puts n in the heap at position i or below.
func (c *Collector) sink(i int, n Neighbor) {
	h := c.heap
	for child := 2*i + 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && h[child].Before(h[child+1]) {
			child++
		}
		if !n.Before(h[child]) {
			break
		}
		h[i] = h[child]
	}
	h[i] = n
}

// Sorted ends the collecting and returns the neighbours in order. The slice is valid until Reset.
func (c *Collector) Sorted() []Neighbor {
	slices.SortFunc(c.heap, func(a, b Neighbor) int {
		if a.Before(b) {
			return -1
		}
		return 1
	})
	return c.heap
}
