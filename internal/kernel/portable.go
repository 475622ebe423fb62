package kernel

// forms is one implementation of every kernel.
type forms struct {
	name      string
	squaredL2 func(a, b []float32) float32
	dot       func(a, b []float32) float32
	l1        func(a, b []float32) float32
	dotNorms  func(a, b []float32) (ab, aa, bb float32)
}

var portable = forms{"portable", squaredL2Go, dotGo, l1Go, dotNormsGo}

var active = portable

func squaredL2Go(a, b []float32) (sum float32) {
	for i, x := range a {
		d := x - b[i]
		sum += d * d
	}
	return sum
}

func dotGo(a, b []float32) (sum float32) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

func l1Go(a, b []float32) (sum float32) {
	for i, x := range a {
		sum += max(x-b[i], b[i]-x)
	}
	return sum
}

func dotNormsGo(a, b []float32) (ab, aa, bb float32) {
	for i, x := range a {
		ab += x * b[i]
		aa += x * x
		bb += b[i] * b[i]
	}
	return ab, aa, bb
}
