package bench

import (
	"math"
	"runtime"
	"slices"
	"sync"

	"vorodb/internal/client"
	"vorodb/internal/kernel"
)

// metric is a distance as SQL names it.
type metric struct {
	kernel.Metric
	name, operator string
}

var (
	l2           = metric{kernel.L2, "l2", "<->"}
	cosine       = metric{kernel.Cosine, "cosine", "<=>"}
	innerProduct = metric{kernel.InnerProduct, "ip", "<#>"}
)

// exact computes the distance in float64, sharing no code with any server. Undefined ones sort last.
func (m metric) exact(a, b client.Vector) float64 {
	var squares, ab, aa, bb float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		squares, ab, aa, bb = squares+(x-y)*(x-y), ab+x*y, aa+x*x, bb+y*y
	}
	switch {
	case m == l2:
		return math.Sqrt(squares)
	case m == innerProduct:
		return -ab
	case aa*bb == 0:
		return math.Inf(1)
	}
	return 1 - ab/math.Sqrt(aa*bb)
}

// rounding returns how far apart two distances near d may be and still tie in float32.
// lengths bounds the product of the vectors' lengths.
func (m metric) rounding(d, lengths float64) float64 {
	const relative = 2e-6
	switch m {
	case l2:
		return relative * d
	case innerProduct:
		return relative * lengths
	}
	return relative
}

// search is a query's shape: the k nearest rows among those whose tag is under below.
type search struct {
	metric   metric
	k, below int
}

// truth judges answers to one search by brute force.
type truth struct {
	search
	data   *Data
	wanted int       // the rows in a full answer
	limits []float64 // for each query, the greatest distance that ties with the last wanted row's
}

func newTruth(data *Data, s search) *truth {
	var rows []client.Vector
	var longest float64
	for id, v := range data.Base {
		if tagOf(id) < s.below {
			rows = append(rows, v)
			longest = max(longest, kernel.Norm(v))
		}
	}
	t := &truth{search: s, data: data, wanted: min(s.k, len(rows)), limits: make([]float64, len(data.Queries))}
	if t.wanted == 0 {
		return t
	}
	var wg sync.WaitGroup
	share := len(data.Queries)/runtime.GOMAXPROCS(0) + 1
	for first := 0; first < len(data.Queries); first += share {
		wg.Go(func() { t.solve(rows, longest, first, min(first+share, len(data.Queries))) })
	}
	wg.Wait()
	return t
}

// solve finds the limits of the queries from first to end. The quick float32 distance only rules out
// rows that are far beyond rounding; float64 decides among the rest.
func (t *truth) solve(rows []client.Vector, longest float64, first, end int) {
	const blockFloats = 64 << 10 // a block of rows stays in the cache while all queries pass over it
	nearest := make([][]float64, end-first)
	for i := range nearest {
		nearest[i] = slices.Repeat([]float64{math.Inf(1)}, t.wanted)
	}
	for block := range slices.Chunk(rows, blockFloats/t.data.dim()) {
		for i, best := range nearest {
			query, last := t.data.Queries[first+i], len(best)-1
			slack := t.metric.rounding(best[last], longest*kernel.Norm(query))
			for _, row := range block {
				if t.metric.Distance(query, row) > best[last]+100*slack {
					continue
				}
				if d := t.metric.exact(query, row); d < best[last] {
					at, _ := slices.BinarySearch(best, d)
					copy(best[at+1:], best[at:])
					best[at] = d
				}
			}
		}
	}
	for i, best := range nearest {
		d := best[len(best)-1]
		t.limits[first+i] = d + t.metric.rounding(d, longest*kernel.Norm(t.data.Queries[first+i]))
	}
}

// recall returns the share of a full answer to the i-th query that ids hold. It reorders them.
func (t *truth) recall(i int, ids []int) float64 {
	if t.wanted == 0 {
		return 1
	}
	slices.Sort(ids)
	found := 0
	for _, id := range slices.Compact(ids) {
		known := id >= 0 && id < len(t.data.Base) && tagOf(id) < t.below
		if known && t.metric.exact(t.data.Queries[i], t.data.Base[id]) <= t.limits[i] {
			found++
		}
	}
	return float64(min(found, t.wanted)) / float64(t.wanted)
}
