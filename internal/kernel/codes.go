package kernel

import (
	"encoding/binary"
	"math"
)

// A residual, which is a point less its cluster's centre, is coded in stages. A stage quantises what earlier ones left
// of one group of Columns dimensions to four bits each: column j stands for (u - 7.5) * scale * steps[j], with u in 0..15.
// After any stage, let y be the query's residual, r the row's, and r' the sum of the stages so far. Split each into
// the groups that were visited (head) and the others (tail). By the triangle inequality in each,
//
//	|y - r|² >= max(0, |y_head - r'| - error)² + (|y_tail| - |r_tail|)²,   error = |r_head - r'|
//
// and likewise under L1 without the squares. A scan keeps |y_head - r'|² as a running sum for each row.
//
// One stage of one row is a Code of six 32-bit words, and a block interleaves the words of BlockRows rows:
//
//	words 0-3  column 8*plane + 2*word + half is nibble `plane` of 16-bit half `half`; plane 3 holds u-8, signed
//	word 4     scale, then error rounded up                                      (all bfloat16, the low half first)
//	word 5     what the stage adds to |r'|², then |r_tail|, both rounded down
const (
	Columns    = 32
	BlockRows  = 16
	BlockBytes = BlockRows * 4 * len(Code{})
)

const (
	scaleWord, normWord = 4, 5
	// tailSpread is the most by which a number exceeds its rounding down to a bfloat16.
	tailSpread = 1 + 1.0/128
	// maxWeight times 17 fits an int16.
	maxWeight = 1900
)

// Code is one stage of one row.
type Code [6]uint32

// Padding fills the places of a block that have no row. Its bound is infinite.
var Padding = Code{normWord: 0x7f80}

// Put writes c as the given row of a stage's blocks.
func (c *Code) Put(blocks []byte, row int) {
	block := blocks[row/BlockRows*BlockBytes:]
	for i, word := range c {
		binary.LittleEndian.PutUint32(block[4*(i*BlockRows+row%BlockRows):], word)
	}
}

func codeAt(block []byte, row int) (c Code) {
	for i := range c {
		c[i] = binary.LittleEndian.Uint32(block[4*(i*BlockRows+row):])
	}
	return c
}

func low(word uint32) float32  { return math.Float32frombits(word << 16) }
func high(word uint32) float32 { return math.Float32frombits(word &^ 0xffff) }

// floor16 and ceil16 return the bits of the nearest bfloat16 on either side.
func floor16(x float32) uint32 {
	if x < 0 {
		return ceil16(-x) | 0x8000
	}
	return math.Float32bits(x) >> 16
}

func ceil16(x float32) uint32 { return (math.Float32bits(x) + 0xffff) >> 16 }

// Layout says how a model's residuals are coded.
type Layout struct {
	Manhattan bool      // distances are L1, and then no group is visited twice
	Steps     []float32 // for each dimension, of which there is a multiple of Columns; from 2^-10 to 1
	Groups    []uint16  // the group that each stage visits; every group has a first visit, and these are in order
}

// rounding bounds the relative error of a float32 sum over all dimensions, or over all stages, with room to spare.
// There are at least Columns dimensions for every two stages, and each stage adds a few roundings.
func (l *Layout) rounding() float32 { return 2 * float32(Rounding(len(l.Steps))) }

// size returns the distance of a from b as sums hold it: squared unless it is L1.
func (l *Layout) size(a, b []float32) float32 {
	if l.Manhattan {
		return L1Distance(a, b)
	}
	return SquaredL2(a, b)
}

// Distance returns the distance between two points.
func (l *Layout) Distance(a, b []float32) float32 { return l.length(l.size(a, b)) }

// Limit returns the bound that stands for a distance.
func (l *Layout) Limit(distance float32) float32 {
	if l.Manhattan {
		return distance * (1 + l.rounding())
	}
	return distance * distance * (1 + l.rounding())
}

// length undoes the squaring of size.
func (l *Layout) length(size float32) float32 {
	if l.Manhattan {
		return size
	}
	return sqrt(size)
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

func group(v []float32, g uint16) *[Columns]float32 {
	return (*[Columns]float32)(v[int(g)*Columns:])
}

// Encoder codes residuals. It is not for concurrent use.
type Encoder struct {
	*Layout
	decoded       []float32
	errors, tails []float32 // for each group: the size of its error, and of the groups after it
	norms         []float32 // for each group: the size of what is decoded
}

// NewEncoder returns an encoder for l.
func (l *Layout) NewEncoder() *Encoder {
	n := len(l.Steps) / Columns
	return &Encoder{l, make([]float32, len(l.Steps)), make([]float32, n), make([]float32, n), make([]float32, n)}
}

var origin [Columns]float32

// Encode writes a code for each stage to dst.
func (e *Encoder) Encode(dst []Code, residual []float32) {
	clear(e.decoded)
	clear(e.errors)
	clear(e.norms)
	var whole float32
	for g := len(e.tails) - 1; g >= 0; g-- {
		e.tails[g] = whole
		whole += e.size(group(residual, uint16(g))[:], origin[:])
	}
	// The norm terms stay short by a margin that covers a scan's rounding as far as it depends on the row.
	// What rounding one of them down loses, the next makes up.
	rounding := e.rounding()
	owed, slop := -4*float64(rounding*whole), rounding*e.length(whole)
	var errors float64
	var last uint16
	for i, g := range e.Groups {
		decoded, exact := group(e.decoded, g), group(residual, g)
		dst[i] = quantize(decoded, exact, group(e.Steps, g))
		size := e.size(exact[:], decoded[:])
		errors += float64(size) - float64(e.errors[g])
		e.errors[g] = size
		if !e.Manhattan {
			norm := Dot(decoded[:], decoded[:])
			owed += float64(norm) - float64(e.norms[g])
			e.norms[g] = norm
		}
		paid := floor16(float32(owed))
		owed -= float64(low(paid))
		last = max(last, g)
		dst[i][scaleWord] |= ceil16(e.length(float32(max(errors, 0)))+slop) << 16
		dst[i][normWord] = paid | floor16(e.length(e.tails[last]))<<16
	}
}

// quantize codes what decoded lacks of exact, and adds to decoded what the code stands for.
func quantize(decoded, exact, steps *[Columns]float32) (c Code) {
	var left [Columns]float32
	largest := math.Float32bits(0x1p-60)
	for j := range left {
		left[j] = (exact[j] - decoded[j]) / steps[j]
		largest = max(largest, math.Float32bits(left[j])&^(1<<31))
	}
	c[scaleWord] = ceil16(math.Float32frombits(largest) / 8)
	scale := low(c[scaleWord])
	inverse := 1 / scale
	for j, x := range left {
		u := min(uint32(int32(x*inverse+8)), 15)
		decoded[j] += (float32(u) - 7.5) * scale * steps[j]
		c[j%8/2] |= u << (j%2*16 + j/8*4)
	}
	for word := range 4 {
		c[word] ^= 0x80008000
	}
	return c
}

// stage is what a scan of one stage needs to know of the query. The assembly spells out the same type.
type stage = struct {
	weights      [Columns]int16   // L2
	query, steps [Columns]float32 // L1

	scale, bias, base, tailLow, tailHigh, limit float32
}

// Scanner bounds the distances from one query to the rows of one cluster. It is not for concurrent use.
type Scanner struct {
	// Sums and Bounds hold a value for each row: its running sum, and its last bound, squared unless it is L1.
	// To pass over a row, set its sum to infinity before the first stage.
	Sums, Bounds []float32

	layout        *Layout
	query, centre []float32
	whole, tail   float32 // sizes of the query's residual, and of its groups not yet visited
	visited       uint16
	stage         stage
}

// Detached returns a scanner that has the memory of s, and keeps no model alive.
func (s *Scanner) Detached() Scanner { return Scanner{Sums: s.Sums, Bounds: s.Bounds} }

// Start readies s for a cluster of so many blocks, and returns the distance from the query to its centre.
func (s *Scanner) Start(l *Layout, query, centre []float32, blocks int) float32 {
	rows := blocks * BlockRows
	if cap(s.Sums) < rows {
		s.Sums, s.Bounds = make([]float32, 2*rows), make([]float32, 2*rows)
	}
	s.Sums, s.Bounds = s.Sums[:rows], s.Bounds[:rows]
	clear(s.Sums)
	s.layout, s.query, s.centre, s.visited = l, query, centre, 0
	s.whole = l.size(query, centre)
	s.tail = s.whole
	return l.length(s.whole)
}

// Scan applies stage i, which follows the last one scanned, to the blocks that live numbers. It returns those of
// them in which some row's bound is below limit. blocks is the whole stage; the next should follow it in memory.
func (s *Scanner) Scan(i int, blocks []byte, live []uint32, limit float32) []uint32 {
	l, st := s.layout, &s.stage
	g, rounding := l.Groups[i], l.rounding()
	query, centre, steps := group(s.query, g), group(s.centre, g), group(l.Steps, g)
	var size float32
	scan := active.scanL2
	if l.Manhattan {
		for j := range st.query {
			st.query[j] = query[j] - centre[j]
		}
		st.steps, size, scan = *steps, L1Distance(query[:], centre[:]), active.scanL1
	} else {
		var unit, bias float32
		unit, bias, size = active.weigh(&st.weights, query, centre, steps)
		st.scale, st.bias = -2*unit, -2*unit*(bias+1) // the 1 covers the rounding of bias
	}
	doubt := 2 * rounding * s.whole
	st.base, st.limit = 0, limit
	if g == s.visited {
		s.visited++
		s.tail -= size
		st.tailLow, st.tailHigh = l.length(max(s.tail-doubt, 0))*(1-rounding), l.length(s.tail+doubt)*(1+rounding)
		if !l.Manhattan {
			st.base = size
		}
	}
	if i == 0 {
		st.base -= 2 * doubt
	}
	return live[:scan(st, blocks[:len(s.Sums)/BlockRows*BlockBytes], live, s.Sums, s.Bounds)]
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

func scanL2Go(s *stage, blocks []byte, live []uint32, sums, bounds []float32) int {
	return scanGo(s, blocks, live, sums, bounds, true, func(c Code) float32 {
		var dot int32
		for j := range 8 {
			v := int32(int16(c[j/2] >> (j % 2 * 16)))
			dot += v*int32(s.weights[j]) + v>>4*int32(s.weights[j+8]) + v>>8*int32(s.weights[j+16]) + v>>12*int32(s.weights[j+24])
		}
		return (float32(dot)*s.scale + s.bias) * low(c[scaleWord])
	})
}

func scanL1Go(s *stage, blocks []byte, live []uint32, sums, bounds []float32) int {
	return scanGo(s, blocks, live, sums, bounds, false, func(c Code) (sum float32) {
		for j, y := range s.query {
			u := (c[j%8/2] ^ 0x80008000) >> (j%2*16 + j/8*4) & 15
			d := (float32(u)-7.5)*low(c[scaleWord])*s.steps[j] - y
			sum += max(d, -d)
		}
		return sum
	})
}

func scanGo(s *stage, blocks []byte, live []uint32, sums, bounds []float32, euclidean bool, gain func(Code) float32) (kept int) {
	for _, block := range live {
		hit := false
		for row := range BlockRows {
			c, at := codeAt(blocks[int(block)*BlockBytes:], row), int(block)*BlockRows+row
			sums[at] += low(c[normWord]) + gain(c) + s.base
			tail := high(c[normWord])
			gap := max(s.tailLow-tail*tailSpread, tail-s.tailHigh, 0)
			if euclidean {
				head := max(sqrt(max(sums[at], 0))-high(c[scaleWord]), 0)
				bounds[at] = head*head + gap*gap
			} else {
				bounds[at] = max(sums[at]-high(c[scaleWord]), 0) + gap
			}
			hit = hit || bounds[at] < s.limit
		}
		if hit {
			live[kept] = block
			kept++
		}
	}
	return kept
}
