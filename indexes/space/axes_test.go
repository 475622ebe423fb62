package space

import (
	"math"
	"math/rand/v2"
	"testing"

	"vorodb/indexes/points"
)

// The first two axes fill a plane but are a little askew, so each pass leaves a little of the third, and always in that plane.
func TestOrthonormaliseLeavesAFullPlane(t *testing.T) {
	axes := points.Set{Dim: 3, Data: []float32{1, 0, 0, 1e-3, 1, 0, 0.6, 0.8, 0}}
	orthonormalise(axes, 2, rand.New(rand.NewPCG(0, 0)))
	if third := axes.At(2); math.Abs(float64(third[2])) < 0.99 {
		t.Errorf("the third axis is %v", third)
	}
}
