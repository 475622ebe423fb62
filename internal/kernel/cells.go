package kernel

import "encoding/binary"

// CellGroup is the number of a VA-File's cells that always fill whole bytes.
const CellGroup = 8

// Cells sums, over the dimensions of a VA-File's approximation, max(0, |cell*Step - Offset| - Slack), or its square.
// With Offset at the query, less half a step, and Slack half a step, that bounds the distance to the cell from below.
// With the opposite Slack it does so from above.
type Cells struct {
	Bits      int
	Manhattan bool
	Groups    []CellTerms
}

// CellTerms holds the terms of CellGroup dimensions. Zeros add nothing.
type CellTerms = struct{ Step, Offset, Slack [CellGroup]float32 }

// Sums writes to dst the sums of the approximations that lie stride bytes apart in packed. Each holds its cells'
// numbers from the lowest bit up. Eight more bytes must follow the last.
func (c *Cells) Sums(dst []float32, packed []byte, stride int) {
	var linear float32
	if c.Manhattan {
		linear = 1
	}
	active.cellSums(dst, packed[:len(dst)*stride+8], stride, &cellPlaces[c.Bits], c.Groups, linear)
}

// cellPlace says how to unpack a group into 32-bit lanes: which bytes each takes, how far it shifts them, and what it keeps.
type cellPlace = struct {
	bytes, shifts, masks [CellGroup]uint32
	bits                 int
}

var cellPlaces = func() (all [9]cellPlace) {
	for bits := range all {
		p := &all[bits]
		p.bits = bits
		for j := range CellGroup {
			at := uint32(j * bits)
			p.bytes[j], p.shifts[j], p.masks[j] = at/8|(at/8+1)<<8, at%8, 1<<bits-1
		}
	}
	return all
}()

func cellSumsGo(dst []float32, packed []byte, stride int, p *cellPlace, groups []CellTerms, linear float32) {
	for i := range dst {
		var sum float32
		for g := range groups {
			terms, cells := &groups[g], binary.LittleEndian.Uint64(packed[i*stride+g*p.bits:])
			for j := range CellGroup {
				d := float32(uint32(cells>>(j*p.bits))&p.masks[j])*terms.Step[j] - terms.Offset[j]
				d = max(max(d, -d)-terms.Slack[j], 0)
				sum += d * (d*(1-linear) + linear)
			}
		}
		dst[i] = sum
	}
}
