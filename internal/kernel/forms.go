package kernel

import "unsafe"

// forms is one implementation of every kernel.
type forms struct {
	name      string
	squaredL2 func(a, b []float32) float32
	dot       func(a, b []float32) float32
	l1        func(a, b []float32) float32
	dotNorms  func(a, b []float32) (ab, aa, bb float32)
	mulTile   multiplier[float32]
	mulRow    multiplier[float32]
	mulShort  multiplier[int16] // nil if it would be no faster than mulRow
	lower     func(dst, src []float32, shift float32)
	raise     func(dst, a, b, scale []float32, shift float32)
	weigh     func(weights *[Columns]int16, query, centre, steps *[Columns]float32) (unit, bias, norm float32)
	quantize  func(code *[6]uint32, decoded, exact, steps *[Columns]float32)
	scanL2    scanner
	scanL1    scanner
	prefetch  func(b []byte)
	markRange func(bits []uint64, data []byte, width int, low, span uint64)
	cellSums  func(dst []float32, packed []byte, stride int, p *cellPlace, groups []CellTerms, linear float32)
}

var portable = forms{
	"portable", squaredL2Go, dotGo, l1Go, dotNormsGo, tileOf(mulRowGo[float32]), mulRowGo[float32], mulRowGo[int16],
	lowerGo, raiseGo, weighGo, quantizeGo, scanL2Of(blockDotsGo), scanL1Go, func([]byte) {}, markRangeGo, cellSumsGo,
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
