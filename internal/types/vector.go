package types

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/x448/float16"

	"vorodb/internal/sqlerr"
)

// MaxDimensions bounds the length of a vector or a halfvec.
const MaxDimensions = 16000

// A vector is its components as little-endian float32s, and a halfvec as float16s. All are finite.
var vectorCodec = codec{parse: parseVector, format: formatVector, receive: receiveVector, send: sendVector, order: vectorOrder, fit: fitVector}

// widened maps a float16's bits to its value.
var widened = sync.OnceValue(func() *[1 << 16]float32 {
	var table [1 << 16]float32
	for bits := range table {
		table[bits] = float16.Frombits(uint16(bits)).Float32()
	}
	return &table
})

func (t Type) componentSize() int {
	if t.Is(HalfVec) {
		return 2
	}
	return 4
}

// Dimensions returns the number of components of v, whose type t is vector or halfvec.
func (t Type) Dimensions(v Value) int { return v.Len() / t.componentSize() }

// Components returns the components of v, whose type t is vector or halfvec. A vector's are returned in place.
// A halfvec's are widened into *buf, which grows as needed.
func (t Type) Components(v Value, buf *[]float32) []float32 {
	if !t.Is(HalfVec) {
		return v.Floats()
	}
	halves, table := v.Bytes(), widened()
	*buf = slices.Grow((*buf)[:0], len(halves)/2)[:len(halves)/2]
	for i := range *buf {
		(*buf)[i] = table[binary.LittleEndian.Uint16(halves[2*i:])]
	}
	return *buf
}

// NewVector checks components and makes them a value of t, which is vector or halfvec. The caller must not change them afterwards.
func (t Type) NewVector(components []float32) (Value, error) {
	if err := t.CheckDimensions(len(components)); err != nil {
		return Null, err
	}
	for _, x := range components {
		if x-x != 0 {
			return Null, t.errNotFinite(x)
		}
	}
	return t.pack(components)
}

// pack makes finite components a value.
func (t Type) pack(components []float32) (Value, error) {
	if !t.Is(HalfVec) {
		return Floats(components), nil
	}
	halves := make([]byte, 2*len(components))
	for i, x := range components {
		half := float16.Fromfloat32(x)
		if half.IsInf(0) {
			return Null, t.errComponentRange(string(appendFloat32(nil, x)))
		}
		binary.LittleEndian.PutUint16(halves[2*i:], half.Bits())
	}
	return Bytes(halves), nil
}

// CheckDimensions refuses a length that no value of t, which is vector or halfvec and may have a modifier, can have.
func (t Type) CheckDimensions(n int) error {
	switch {
	case n < 1:
		return sqlerr.New(sqlerr.DataException, "%s must have at least 1 dimension", t.Name())
	case n > MaxDimensions:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "%s cannot have more than %d dimensions", t.Name(), MaxDimensions)
	case t.Mod >= 0 && n != int(t.Mod):
		return sqlerr.New(sqlerr.DataException, "expected %d dimensions, not %d", t.Mod, n)
	}
	return nil
}

func (t Type) errNotFinite(x float32) error {
	if math.IsNaN(float64(x)) {
		return sqlerr.New(sqlerr.DataException, "NaN not allowed in %s", t.Name())
	}
	return sqlerr.New(sqlerr.DataException, "infinite value not allowed in %s", t.Name())
}

func (t Type) errComponentRange(number string) error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, `"%s" is out of range for type %s`, number, t.Name())
}

func fitVector(t Type, _ Env, v Value, _ bool) (Value, error) {
	return v, t.CheckDimensions(t.Dimensions(v))
}

func parseVector(t Type, _ Env, text string) (Value, error) {
	s, ok := strings.CutPrefix(skipSpace(text), "[")
	if !ok {
		return Null, errSyntax(t, text).WithDetail(`Vector contents must start with "[".`)
	}
	if strings.HasPrefix(skipSpace(s), "]") {
		return Null, t.CheckDimensions(0)
	}
	components := make([]float32, 0, min(strings.Count(s, ",")+1, MaxDimensions))
	for i := 0; ; i++ {
		if len(components) == MaxDimensions {
			return Null, t.CheckDimensions(MaxDimensions + 1)
		}
		if i < len(s) && s[i] == ' ' {
			i++
		}
		x, end := scanFloat32(s, i)
		if end == i || end == len(s) || s[end] != ',' && s[end] != ']' || (x > maxHalf || x < -maxHalf) && t.Is(HalfVec) {
			var err error
			if x, end, err = t.scanComponent(text, s, i); err != nil {
				return Null, err
			}
		}
		if components, i = append(components, x), end; s[i] == ']' {
			if skipSpace(s[i+1:]) != "" {
				return Null, errSyntax(t, text).WithDetail("Junk after closing right brace.")
			}
			return t.pack(components)
		}
	}
}

const maxHalf = 65504

// scanComponent reads the component at s[i:] in any spelling, and returns the place of the comma or bracket after it.
func (t Type) scanComponent(text, s string, i int) (x float32, end int, err error) {
	rest := skipSpace(s[i:])
	n := 0
	for n < len(rest) && rest[n] != ',' && rest[n] != ']' && !isSpace(rest[n]) {
		n++
	}
	number, rest := rest[:n], skipSpace(rest[n:])
	f, err := strtod(number, 32)
	switch x = float32(f); {
	case errors.Is(err, strconv.ErrSyntax):
		return 0, 0, errSyntax(t, text)
	case err == nil && x-x != 0:
		return 0, 0, t.errNotFinite(x)
	case err != nil || t.Is(HalfVec) && float16.Fromfloat32(x).IsInf(0):
		return 0, 0, t.errComponentRange(number)
	case rest == "" || rest[0] != ',' && rest[0] != ']':
		return 0, 0, errSyntax(t, text)
	}
	return x, len(s) - len(rest), nil
}

func formatVector(t Type, _ Env, dst []byte, v Value) ([]byte, error) {
	var buf []float32
	dst = append(dst, '[')
	for _, x := range t.Components(v, &buf) {
		dst = append(appendFloat32(dst, x), ',')
	}
	dst[len(dst)-1] = ']'
	return dst, nil
}

// The binary form is a 16-bit count, 16 zero bits and the components, all big-endian.
func receiveVector(t Type, _ Env, b []byte) (Value, error) {
	if len(b) < 4 {
		return Null, errLength(len(b), 4)
	}
	n, unused := int(int16(binary.BigEndian.Uint16(b))), int16(binary.BigEndian.Uint16(b[2:]))
	if err := t.CheckDimensions(n); err != nil {
		return Null, err
	}
	if unused != 0 {
		return Null, sqlerr.New(sqlerr.DataException, "expected unused to be 0, not %d", unused)
	}
	if b = b[4:]; len(b) != n*t.componentSize() {
		return Null, errLength(len(b), n*t.componentSize())
	}
	components := make([]float32, n)
	if t.Is(HalfVec) {
		table := widened()
		for i := range components {
			components[i] = table[binary.BigEndian.Uint16(b[2*i:])]
		}
		return t.NewVector(components)
	}
	for i := range components {
		const exponent = 0xff << 23
		bits := binary.BigEndian.Uint32(b[4*i : 4*i+4])
		if components[i] = math.Float32frombits(bits); bits&exponent == exponent {
			return Null, t.errNotFinite(components[i])
		}
	}
	return Floats(components), nil
}

func sendVector(t Type, _ Env, dst []byte, v Value) ([]byte, error) {
	dst = binary.BigEndian.AppendUint32(dst, uint32(t.Dimensions(v))<<16)
	dst = append(dst, v.Bytes()...)
	out := dst[len(dst)-v.Len():]
	if t.Is(HalfVec) {
		for ; len(out) >= 2; out = out[2:] {
			out[0], out[1] = out[1], out[0]
		}
	}
	for ; len(out) >= 4; out = out[4:] {
		binary.BigEndian.PutUint32(out, binary.LittleEndian.Uint32(out))
	}
	return dst, nil
}

// componentRank maps component i to an integer in the same order, which is never near zero.
func (t Type) componentRank(v Value, i int) uint32 {
	var bits uint32
	if t.Is(HalfVec) {
		bits = uint32(binary.LittleEndian.Uint16(v.Bytes()[2*i:])) << 16
	} else {
		bits = binary.LittleEndian.Uint32(v.Bytes()[4*i:])
	}
	if bits>>31 != 0 {
		return -bits
	}
	return bits | 1<<31
}

func vectorOrder(t Type) order {
	return order{
		func(a, b Value) int {
			for i := range min(t.Dimensions(a), t.Dimensions(b)) {
				if c := cmp.Compare(t.componentRank(a, i), t.componentRank(b, i)); c != 0 {
					return c
				}
			}
			return cmp.Compare(a.Len(), b.Len())
		},
		func(dst []byte, v Value) []byte {
			for i := range t.Dimensions(v) {
				dst = binary.BigEndian.AppendUint32(dst, t.componentRank(v, i))
			}
			return append(dst, 0, 0)
		},
	}
}
