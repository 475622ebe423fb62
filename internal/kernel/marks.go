package kernel

import "encoding/binary"

// MarkRange sets bit i of bits if the i-th integer in data lies from low to high, both included.
// Data holds 64 unsigned little-endian integers for each word of bits, each of 1, 2, 4 or 8 bytes.
func MarkRange(bits []uint64, data []byte, width int, low, high uint64) {
	active.markRange(bits, data[:64*width*len(bits)], width, low, high-low)
}

func markRangeGo(bits []uint64, data []byte, width int, low, span uint64) {
	for i := range 64 * len(bits) {
		var x uint64
		switch width {
		case 1:
			x = uint64(data[i])
		case 2:
			x = uint64(binary.LittleEndian.Uint16(data[2*i:]))
		case 4:
			x = uint64(binary.LittleEndian.Uint32(data[4*i:]))
		default:
			x = binary.LittleEndian.Uint64(data[8*i:])
		}
		if x-low <= span {
			bits[i/64] |= 1 << (i % 64)
		}
	}
}
