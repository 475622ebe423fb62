package kernel

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// stage is what a scan of one stage needs to know of the query. The assembly spells out the same type.
type stage = struct {
	weights      [Columns]int16   // L2
	query, steps [Columns]float32 // L1

	scale, bias, base, tailLow, tailHigh, limit float32

	lead int // while more blocks than this are left, the one lookahead places on is prefetched
}

// weighing is the query's residual in one group, as a Euclidean scan takes it.
type weighing struct {
	weights          [Columns]int16
	unit, bias, size float32
}

// Probe is a query's point, with what all clusters have in common: past the layout's head, the residual is the point itself.
type Probe struct {
	layout *Layout
	point  []float32
	rest   float32    // its size past the head
	groups []weighing // those past the head
}

// Reset readies p for a point, and reuses its memory.
func (p *Probe) Reset(l *Layout, point []float32) {
	p.layout, p.point, p.rest = l, point, 0
	p.groups = slices.Grow(p.groups[:0], len(l.Steps)/Columns)[:len(l.Steps)/Columns]
	for g := uint16(l.Head / Columns); int(g) < len(p.groups); g++ {
		w := &p.groups[g]
		w.unit, w.bias, w.size = active.weigh(&w.weights, group(point, g), &origin, group(l.Steps, g))
		p.rest += l.size(group(point, g)[:], origin[:])
	}
}

// Scanner bounds the distances from one query to the rows of one cluster. It is not for concurrent use.
type Scanner struct {
	Live   []uint32  // the blocks in which some row's bound is below the limit
	Bounds []float32 // for each row of a live block its last bound, squared unless it is L1

	sums        []float32
	codes       []byte
	probe       *Probe
	centre      []float32
	whole, tail float32 // sizes of the query's residual, and of its groups not yet visited
	visited     uint16
	stage       stage
}

// Start readies s for a cluster of so many blocks, and returns the distance from the query to its centre.
func (s *Scanner) Start(p *Probe, centre []float32, blocks int) float32 {
	l, rows := p.layout, blocks*BlockRows
	if cap(s.sums) < rows {
		s.sums, s.Bounds, s.Live = make([]float32, 2*rows), make([]float32, 2*rows), make([]uint32, 2*blocks)
	}
	s.sums, s.Bounds = s.sums[:rows], s.Bounds[:rows]
	s.probe, s.centre, s.visited = p, centre, 0
	s.whole = l.size(p.point[:l.Head], centre) + p.rest
	s.tail = s.whole
	return l.length(s.whole)
}

var unwanted = [BlockRows]float32(slices.Repeat([]float32{float32(math.Inf(1))}, BlockRows))

// Select makes the blocks from first up to end live, and reports whether there is any. If mask is not nil,
// it has a bit for each row of each block, and the rows whose bits are clear are passed over.
func (s *Scanner) Select(first, end int, mask []uint16) bool {
	live, n := s.Live[:end-first], 0
	if mask == nil {
		clear(s.sums[first*BlockRows : end*BlockRows])
		for i := range live {
			live[i] = uint32(first + i)
		}
		s.Live = live
		return len(live) > 0
	}
	for i, wanted := range mask[first:end] {
		live[n] = uint32(first + i)
		n += (int(wanted) + 0xffff) >> 16 // a branch here would be unpredictable
	}
	s.Live = live[:n]
	for _, block := range s.Live {
		sums := (*[BlockRows]float32)(s.sums[block*BlockRows:])
		*sums = unwanted
		for wanted := mask[block]; wanted != 0; wanted &= wanted - 1 {
			sums[bits.TrailingZeros16(wanted)] = 0
		}
	}
	return n > 0
}

// Load gives s the cluster's codes, and prefetches the first live blocks. From there on the kernel looks ahead
// within the first stage, and prefetches the next stage of each block that it keeps.
func (s *Scanner) Load(codes []byte) {
	s.codes = codes
	for _, block := range s.Live[:min(len(s.Live), lookahead)] {
		active.prefetch(codes[int(block)*BlockBytes:][:BlockBytes])
	}
}

// blocks returns stage i of the codes.
func (s *Scanner) blocks(i int) []byte {
	size := len(s.sums) / BlockRows * BlockBytes
	return s.codes[i*size:][:size]
}

// Scan applies stage i of the cluster's codes, which follows the last one scanned, to the live blocks.
// It reports whether any is still live.
func (s *Scanner) Scan(i int, limit float32) bool {
	l, st := s.probe.layout, &s.stage
	g, rounding := l.Groups[i], l.rounding()
	query, centre, steps := group(s.probe.point, g), group(s.centre, g), group(l.Steps, g)
	var unit, bias, size float32
	scan := active.scanL2
	switch {
	case l.Manhattan:
		for j := range st.query {
			st.query[j] = query[j] - centre[j]
		}
		st.steps, size, scan = *steps, L1Distance(query[:], centre[:]), active.scanL1
	case int(g)*Columns < l.Head:
		unit, bias, size = active.weigh(&st.weights, query, centre, steps)
	default:
		w := &s.probe.groups[g]
		st.weights, unit, bias, size = w.weights, w.unit, w.bias, w.size
	}
	st.scale, st.bias = -2*unit, -2*unit*(bias+1) // the 1 covers the rounding of bias
	doubt := 2 * rounding * s.whole
	st.base, st.limit, st.lead = 0, limit, len(s.Live)
	if g == s.visited {
		s.visited++
		s.tail -= size
		st.tailLow, st.tailHigh = l.length(max(s.tail-doubt, 0))*(1-rounding), l.length(s.tail+doubt)*(1+rounding)
		if !l.Manhattan {
			st.base = size
		}
	}
	if i == 0 {
		st.base, st.lead = st.base-2*doubt, lookahead
	}
	s.Live = s.Live[:scan(st, s.blocks(i), s.Live, s.sums, s.Bounds)]
	return len(s.Live) > 0
}

// weighGo quantises the query's residual times the steps to multiples W of unit, so that a code's inner product with
// the residual is at most scale * unit * (bias + the sum of W times its nibbles). It also returns the residual's size.
//
// A nibble is its word shifted down, less 16 times the word shifted one nibble further. So weights of W less
// 16 times the previous plane's give that sum from shifted words, with no masking.
func weighGo(weights *[Columns]int16, query, centre, steps *[Columns]float32) (unit, bias, norm float32) {
	var exact [Columns]float32
	unit = 0x1p-100
	for j := range exact {
		d := query[j] - centre[j]
		norm += d * d
		exact[j] = d * steps[j]
		unit = max(unit, exact[j], -exact[j])
	}
	unit *= 1.0 / maxWeight
	var previous [8]float32
	for j, x := range exact {
		x /= unit
		w := float32(math.RoundToEven(float64(x)))
		bias += 7.5*max(x-w, w-x) + w*[4]float32{-7.5, -7.5, -7.5, 0.5}[j/8]
		weights[j], previous[j%8] = int16(w-16*previous[j%8]), w
	}
	return unit, bias, norm
}

// scanner applies a stage to the live blocks, moves those that stay live to the front, and returns their number.
type scanner = func(s *stage, blocks []byte, live []uint32, sums, bounds []float32) int

// word returns word i of a row's code.
func word(block *[BlockBytes]byte, i, row int) uint32 {
	return binary.LittleEndian.Uint32(block[4*(i*BlockRows+row):])
}

func blockDotsGo(weights *[Columns]int16, block *[BlockBytes]byte) (dots [BlockRows]int32) {
	for j := range 8 {
		w0, w1, w2, w3 := int32(weights[j]), int32(weights[j+8]), int32(weights[j+16]), int32(weights[j+24])
		for row := range dots {
			v := int32(int16(word(block, j/2, row) >> (j % 2 * 16)))
			dots[row] += v*w0 + v>>4*w1 + v>>8*w2 + v>>12*w3
		}
	}
	return dots
}

// scanL2Of returns the Euclidean scanner that takes a block's integer inner products from blockDots.
func scanL2Of(blockDots func(*[Columns]int16, *[BlockBytes]byte) [BlockRows]int32) scanner {
	return scanOf(true, func(s *stage, block *[BlockBytes]byte) (gains [BlockRows]float32) {
		for row, dot := range blockDots(&s.weights, block) {
			gains[row] = (float32(dot)*s.scale + s.bias) * low(word(block, scaleWord, row))
		}
		return gains
	})
}

var scanL1Go = scanOf(false, func(s *stage, block *[BlockBytes]byte) (gains [BlockRows]float32) {
	for j, y := range s.query {
		for row := range gains {
			u := (word(block, j%8/2, row) ^ 0x80008000) >> (j%2*16 + j/8*4) & 15
			d := (float32(u)-7.5)*low(word(block, scaleWord, row))*s.steps[j] - y
			gains[row] += max(d, -d)
		}
	}
	return gains
})

// scanOf returns a scanner, given what a block's codes add to the sums of its rows.
func scanOf(euclidean bool, gains func(*stage, *[BlockBytes]byte) [BlockRows]float32) scanner {
	return func(s *stage, blocks []byte, live []uint32, sums, bounds []float32) (kept int) {
		for _, number := range live {
			block, hit := (*[BlockBytes]byte)(blocks[int(number)*BlockBytes:]), false
			for row, gain := range gains(s, block) {
				at, terms, slack := int(number)*BlockRows+row, word(block, normWord, row), high(word(block, scaleWord, row))
				sums[at] += low(terms) + gain + s.base
				gap := max(s.tailLow-high(terms)*tailSpread, high(terms)-s.tailHigh, 0)
				if euclidean {
					head := max(sqrt(max(sums[at], 0))-slack, 0)
					bounds[at] = head*head + gap*gap
				} else {
					bounds[at] = max(sums[at]-slack, 0) + gap
				}
				hit = hit || bounds[at] < s.limit
			}
			if hit {
				live[kept] = number
				kept++
			}
		}
		return kept
	}
}
