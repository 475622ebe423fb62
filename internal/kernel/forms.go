package kernel

import "unsafe"

// forms is one implementation of every kernel.
type forms struct {
	name      string
	squaredL2 func(a, b []float32) float32
	dot       func(a, b []float32) float32
	l1        func(a, b []float32) float32
	dotNorms  func(a, b []float32) (ab, aa, bb float32)
	mulTile   func(dst []float32, dstStride int, src []float32, srcStride int, panel []float32)
	mulRow    func(dst []float32, dstStride int, src []float32, srcStride int, panel []float32)
	mulShort  func(dst []float32, dstStride int, src []float32, srcStride int, panel []int16)
	lower     func(dst, src []float32, shift float32)
	raise     func(dst, a, b, scale []float32, shift float32)
	weigh     func(weights *[Columns]int16, query, centre, steps *[Columns]float32) (unit, bias, norm float32)
	scanL2    func(s *stage, blocks []byte, live []uint32, sums, bounds []float32) int
	scanL1    func(s *stage, blocks []byte, live []uint32, sums, bounds []float32) int
	prefetch  func(b []byte)
	markRange func(bits []uint64, data []byte, width int, low, span uint64)
}

var portable = forms{
	"portable", squaredL2Go, dotGo, l1Go, dotNormsGo, mulTileGo, mulRowGo[float32], mulRowGo[int16],
	lowerGo, raiseGo, weighGo, scanL2Go, scanL1Go, func([]byte) {}, markRangeGo,
}

// available lists the forms that this CPU runs, the fastest last.
var available = append([]forms{portable}, simdForms()...)

var active = available[len(available)-1]

// Name returns the name of the instruction set in use.
func Name() string { return active.name }

// Prefetch asks the CPU to bring s into its cache, and does not wait.
func Prefetch[T any](s []T) {
	var element T
	active.prefetch(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(element))))
}
