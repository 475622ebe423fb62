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
	// lookahead blocks take about as long to scan as one takes to come from memory.
	lookahead = 6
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
	Head      int       // centres are zero from this dimension on, which is a multiple of Columns
}

// rounding bounds the relative error of a float32 sum over all dimensions, or over all stages, with room to spare.
// A stage adds far fewer roundings to a sum than it has columns, and there are at most two stages for each group.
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
		active.quantize((*[6]uint32)(&dst[i]), decoded, exact, group(e.Steps, g))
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

// quantizeGo codes what decoded lacks of exact, and adds to decoded what the code stands for.
func quantizeGo(c *[6]uint32, decoded, exact, steps *[Columns]float32) {
	*c = Code{}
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
}
