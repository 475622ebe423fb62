package kernel

import "slices"

// Lanes is the number of floats that the widest registers hold. Some slices must be a multiple of it long.
const Lanes = 16

const tileRows = 6

// Matrix is an affine map, laid out for multiplication: in panels of Lanes outputs, each their offsets and
// then their coefficients input by input.
type Matrix struct {
	in, out int
	stride  int // the length of a vector, of which only the first `in` elements matter
	panels  []float32
	short   []int16 // the same, if NewShortMatrix made them
}

// NewMatrix returns the map whose output i is offsets[i] + scale * <row i, x>. rows holds one row of the given length
// for each output, and offsets may be nil. Outputs of zero are added, up to a multiple of Lanes.
func NewMatrix(rows []float32, length int, scale float32, offsets []float32) *Matrix {
	count := len(rows) / length
	m := &Matrix{in: 1, out: RoundUp(count, Lanes), stride: length}
	for row := range slices.Chunk(rows, length) {
		for j := length; j > m.in; j-- {
			if row[j-1] != 0 {
				m.in = j
			}
		}
	}
	m.panels = make([]float32, m.out*(m.in+1))
	for i := range count {
		column := m.panel(i - i%Lanes)[i%Lanes:]
		if offsets != nil {
			column[0] = offsets[i]
		}
		for j, x := range rows[i*length:][:m.in] {
			column[(j+1)*Lanes] = scale * x
		}
	}
	return m
}

// NewShortMatrix is NewMatrix for a linear map with small whole coefficients. Mapping a single vector is bound by
// memory, so it takes half the time.
func NewShortMatrix(rows []int16, in int) *Matrix {
	m := NewMatrix(convert[float32](rows), in, 1, nil)
	m.short = convert[int16](m.panels)
	return m
}

func convert[To, From int16 | float32](from []From) []To {
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = To(x)
	}
	return to
}

// RoundUp returns the least multiple of unit that is at least n.
func RoundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

func (m *Matrix) panel(output int) []float32 { return m.panels[output*(m.in+1):][:Lanes*(m.in+1)] }

// Inputs returns how many of a vector's first elements matter. The coefficients of the others are all zero.
func (m *Matrix) Inputs() int { return m.in }

// Outputs returns the length of a result.
func (m *Matrix) Outputs() int { return m.out }

// Apply maps the vectors that stand one after another in src, and writes the results likewise to dst.
func (m *Matrix) Apply(dst, src []float32) {
	// A band of inputs stays in the second-level cache while every panel passes over it.
	band := tileRows * max(1, 8192/m.in)
	rows := len(src) / m.stride
	dst = dst[:rows*m.out]
	for first := 0; first < rows; first += band {
		end := min(first+band, rows)
		for output := 0; output < m.out; output += Lanes {
			panel, row := m.panel(output), first
			if rows == 1 && m.short != nil && active.mulShort != nil {
				active.mulShort(dst[output:], 0, src, 0, m.short[output*(m.in+1):][:len(panel)])
				continue
			}
			for ; row+tileRows <= end; row += tileRows {
				active.mulTile(dst[row*m.out+output:], m.out, src[row*m.stride:], m.stride, panel)
			}
			for ; row < end; row++ {
				active.mulRow(dst[row*m.out+output:], m.out, src[row*m.stride:], m.stride, panel)
			}
		}
	}
}

// Lower sets each dst[i] to min(dst[i], src[i]+shift). The length of dst is a multiple of Lanes, and nothing is NaN.
func Lower(dst, src []float32, shift float32) { active.lower(dst, src[:len(dst)], shift) }

// Raise sets each dst[i] to max(dst[i], (a[i]+shift+b[i]) * scale[i]), on the same terms as Lower.
func Raise(dst, a, b, scale []float32, shift float32) {
	active.raise(dst, a[:len(dst)], b[:len(dst)], scale[:len(dst)], shift)
}

// multiplier writes the products of inputs with a panel. Strides are the floats from one row to the next.
type multiplier[T any] = func(dst []float32, dstStride int, src []float32, srcStride int, panel []T)

// tileOf returns a multiplier of tileRows inputs, given one of a single input.
func tileOf(mulRow multiplier[float32]) multiplier[float32] {
	return func(dst []float32, dstStride int, src []float32, srcStride int, panel []float32) {
		for row := range tileRows {
			mulRow(dst[row*dstStride:], 0, src[row*srcStride:], 0, panel)
		}
	}
}

func mulRowGo[T int16 | float32](dst []float32, _ int, src []float32, _ int, panel []T) {
	var sums [Lanes]float32
	for i := range sums {
		sums[i] = float32(panel[i])
	}
	for j, x := range src[:len(panel)/Lanes-1] {
		for i, coefficient := range (*[Lanes]T)(panel[(j+1)*Lanes:]) {
			sums[i] += x * float32(coefficient)
		}
	}
	copy(dst[:Lanes], sums[:])
}

func lowerGo(dst, src []float32, shift float32) {
	for i := range dst {
		dst[i] = min(dst[i], src[i]+shift)
	}
}

func raiseGo(dst, a, b, scale []float32, shift float32) {
	for i := range dst {
		dst[i] = max(dst[i], (a[i]+shift+b[i])*scale[i])
	}
}
