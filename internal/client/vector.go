package client

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// MaxDimensions is the length of the longest vector that a server stores.
const MaxDimensions = 16000

// Vector is a value of pgvector's type. A nil one is NULL.
type Vector []float32

// AppendWire appends the binary form: the length, two zero bytes and the elements, all big-endian.
func (v Vector) AppendWire(buf []byte) []byte {
	buf = binary.BigEndian.AppendUint32(slices.Grow(buf, 4+4*len(v)), uint32(len(v))<<16)
	for _, x := range v {
		buf = binary.BigEndian.AppendUint32(buf, math.Float32bits(x))
	}
	return buf
}

// BytesValue implements pgtype.BytesValuer.
func (v Vector) BytesValue() ([]byte, error) {
	if v == nil {
		return nil, nil
	}
	return v.AppendWire(nil), nil
}

// ScanBytes implements pgtype.BytesScanner.
func (v *Vector) ScanBytes(wire []byte) error {
	if wire == nil {
		*v = nil
		return nil
	}
	if len(wire) < 4 || len(wire) != 4+4*int(binary.BigEndian.Uint16(wire)) {
		return fmt.Errorf("%d bytes are not a vector", len(wire))
	}
	*v = make(Vector, len(wire)/4-1)
	for i := range *v {
		(*v)[i] = math.Float32frombits(binary.BigEndian.Uint32(wire[4+4*i:]))
	}
	return nil
}

// Literal returns the text form, with the fewest digits that give the same bits back.
func (v Vector) Literal() string {
	text := []byte{'['}
	for i, x := range v {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendFloat(text, float64(x), 'g', -1, 32)
	}
	return string(append(text, ']'))
}
