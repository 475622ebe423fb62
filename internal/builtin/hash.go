package builtin

import (
	"encoding/binary"
	"math/bits"
)

// lookup3 is PostgreSQL's variant of Bob Jenkins's hash. Applications derive the keys of advisory locks from it,
// and some store it, so it gives the same numbers.
func lookup3(s string) uint32 {
	seed := 0x9e3779b9 + uint32(len(s)) + 3923095
	state := [3]uint32{seed, seed, seed}
	absorb := func(block string, lastShift int) {
		var padded [12]byte
		copy(padded[:], block)
		state[0] += binary.LittleEndian.Uint32(padded[:])
		state[1] += binary.LittleEndian.Uint32(padded[4:])
		state[2] += binary.LittleEndian.Uint32(padded[8:]) << lastShift
	}
	for ; len(s) >= 12; s = s[12:] {
		absorb(s, 0)
		for i, rotation := range [...]int{4, 6, 8, 16, 19, 4} {
			x, y, z := &state[i%3], &state[(i+1)%3], &state[(i+2)%3]
			*x = (*x - *z) ^ bits.RotateLeft32(*z, rotation)
			*z += *y
		}
	}
	absorb(s, 8)
	for i, rotation := range [...]int{14, 11, 25, 16, 4, 14, 24} {
		x, previous := &state[(i+2)%3], state[(i+1)%3]
		*x = (*x ^ previous) - bits.RotateLeft32(previous, rotation)
	}
	return state[2]
}
