package segment

import (
	"encoding/binary"
	"math"
	"sort"

	"vorodb/internal/kernel"
	"vorodb/internal/types"
	"vorodb/pages"
)

// chunkRows is the number of scalars in each chunk of a column but the last.
const chunkRows = 4096

// chunk is scalars stored as their distances from Min, Width bytes each and padded to a multiple of 64 values.
// If it has NULLs, a bitmap of them follows.
type chunk struct {
	Offset   int64
	Min, Max int64
	Width    int
	Nulls    bool `json:",omitzero"`
}

func widthOf(least, most int64) int {
	switch span := uint64(most - least); {
	case span == 0:
		return 0
	case span <= math.MaxUint8:
		return 1
	case span <= math.MaxUint16:
		return 2
	case span <= math.MaxUint32:
		return 4
	}
	return 8
}

// at returns the i-th of the packed values in data.
func (k *chunk) at(data []byte, i int) int64 {
	switch k.Width {
	case 0:
		return k.Min
	case 1:
		return k.Min + int64(data[i])
	case 2:
		return k.Min + int64(binary.LittleEndian.Uint16(data[2*i:]))
	case 4:
		return k.Min + int64(binary.LittleEndian.Uint32(data[4*i:]))
	}
	return k.Min + int64(binary.LittleEndian.Uint64(data[8*i:]))
}

// words returns how many groups of 64 values chunk n has.
func (c *Column) words(n int) int { return (min(chunkRows, c.Len-n*chunkRows) + 63) / 64 }

func (c *Column) readChunk(counter *pages.Counter, n int) (data, nulls []byte, err error) {
	k, words := &c.Scalars[n], c.words(n)
	size := 64 * words * k.Width
	if !k.Nulls {
		data, err = c.file.ReadAt(counter, k.Offset, size)
		return data, nil, err
	}
	if data, err = c.file.ReadAt(counter, k.Offset, size+8*words); err != nil {
		return nil, nil, err
	}
	return data[:size], data[size:], nil
}

func (c *Column) scalar(counter *pages.Counter, i int) (types.Value, error) {
	n, i := i/chunkRows, i%chunkRows
	k := &c.Scalars[n]
	if k.Nulls {
		b, err := c.file.ReadAt(counter, k.Offset+int64(64*c.words(n)*k.Width+i/8), 1)
		if err != nil || b[0]>>(i%8)&1 != 0 {
			return types.Null, err
		}
	}
	if k.Width == 0 {
		return types.Int(k.Min), nil
	}
	b, err := c.file.ReadAt(counter, k.Offset+int64(i*k.Width), k.Width)
	if err != nil {
		return types.Null, err
	}
	return types.Int(k.at(b, 0)), nil
}

func (c *Column) readScalars(counter *pages.Counter, first int, out []types.Value) error {
	for len(out) > 0 {
		n, from := first/chunkRows, first%chunkRows
		data, nulls, err := c.readChunk(counter, n)
		if err != nil {
			return err
		}
		k, batch := &c.Scalars[n], out[:min(len(out), chunkRows-from)]
		for i := range batch {
			batch[i] = types.Int(k.at(data, from+i))
			if nulls != nil && nulls[(from+i)/8]>>((from+i)%8)&1 != 0 {
				batch[i] = types.Null
			}
		}
		first, out = first+len(batch), out[len(batch):]
	}
	return nil
}

// Search returns the position of the first value that is at least x, in a column of strictly rising scalars,
// and whether that value is x.
func (c *Column) Search(counter *pages.Counter, x int64) (int, bool, error) {
	n := sort.Search(len(c.Scalars), func(n int) bool { return c.Scalars[n].Max >= x })
	if n == len(c.Scalars) {
		return c.Len, false, nil
	}
	k, last := &c.Scalars[n], min(chunkRows, c.Len-n*chunkRows)-1
	if x <= k.Min {
		return n * chunkRows, x == k.Min, nil
	}
	data, _, err := c.readChunk(counter, n)
	if err != nil {
		return 0, false, err
	}
	// Values are spread about evenly, and a guess spares most of a binary search's cache misses.
	guess := int(float64(x-k.Min) / float64(k.Max-k.Min) * float64(last))
	lo, hi := max(guess-32, 0), min(guess+32, last)
	if k.at(data, lo) >= x {
		lo, hi = 0, lo
	} else if k.at(data, hi) < x {
		lo, hi = hi, last
	}
	i := lo + sort.Search(hi-lo, func(i int) bool { return k.at(data, lo+i) >= x })
	return n*chunkRows + i, k.at(data, i) == x, nil
}

// Range is the scalars from Low to High, both included.
type Range struct{ Low, High int64 }

// Ranges is a set of scalars: its ranges are in order and do not overlap.
type Ranges []Range

// from drops the ranges that lie below x.
func (rs Ranges) from(x int64) Ranges {
	return rs[sort.Search(len(rs), func(i int) bool { return rs[i].High >= x }):]
}

// Contains reports whether x is in the set.
func (rs Ranges) Contains(x int64) bool {
	rs = rs.from(x)
	return len(rs) > 0 && rs[0].Low <= x
}

// maxPasses is the most ranges for which a SIMD pass each beats a binary search for each value.
const maxPasses = 48

// Match finds the scalars that are in the set. For each chunk that may have some, it calls found with the chunk's
// first position and a bit for each value.
func (c *Column) Match(counter *pages.Counter, set Ranges, found func(first int, bits []uint64) error) error {
	buffer := make([]uint64, chunkRows/64)
	for n := range c.Scalars {
		k, bits := &c.Scalars[n], buffer[:c.words(n)]
		rs := set.from(k.Min)
		rs = rs[:sort.Search(len(rs), func(i int) bool { return rs[i].Low > k.Max })]
		if len(rs) == 0 {
			continue
		}
		whole := rs[0].Low <= k.Min && k.Max <= rs[0].High
		var data, nulls []byte
		var err error
		if k.Nulls || !whole {
			if data, nulls, err = c.readChunk(counter, n); err != nil {
				return err
			}
		}
		k.match(bits, data, rs, whole)
		for i := range len(nulls) / 8 {
			bits[i] &^= binary.LittleEndian.Uint64(nulls[8*i:])
		}
		if padding := n*chunkRows + 64*len(bits) - c.Len; padding > 0 {
			bits[len(bits)-1] &= math.MaxUint64 >> padding
		}
		if err := found(n*chunkRows, bits); err != nil {
			return err
		}
	}
	return nil
}

func (k *chunk) match(bits []uint64, data []byte, set Ranges, whole bool) {
	clear(bits)
	switch {
	case whole:
		for i := range bits {
			bits[i] = math.MaxUint64
		}
	case len(set) <= maxPasses:
		for _, r := range set {
			kernel.MarkRange(bits, data, k.Width, uint64(max(r.Low, k.Min)-k.Min), uint64(min(r.High, k.Max)-k.Min))
		}
	default:
		for i := range 64 * len(bits) {
			if set.Contains(k.at(data, i)) {
				bits[i/64] |= 1 << (i % 64)
			}
		}
	}
}
