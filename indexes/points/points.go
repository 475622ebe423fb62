// Package points holds many vectors of one length in one slice, and works on them with several cores.
package points

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"vorodb/internal/kernel"
	"vorodb/internal/sqlerr"
)

// Set is a list of points.
type Set struct {
	Dim  int
	Data []float32
}

// Make returns n points at the origin.
func Make(n, dim int) Set { return Set{dim, make([]float32, n*dim)} }

// Len returns the number of points.
func (s Set) Len() int { return len(s.Data) / max(s.Dim, 1) }

// At returns point i.
func (s Set) At(i int) []float32 { return s.Data[i*s.Dim:][:s.Dim:s.Dim] }

// Slice returns the points from first up to end, or up to the last if there are fewer.
func (s Set) Slice(first, end int) Set {
	return Set{s.Dim, s.Data[first*s.Dim : min(end, s.Len())*s.Dim]}
}

// Transpose returns the set whose point j holds the j-th coordinates of the points of s.
func (s Set) Transpose() Set {
	t := Make(s.Dim, s.Len())
	for first := 0; first < t.Dim; first += kernel.Lanes { // a cache line of t at a time
		for j := range s.Dim {
			for i := first; i < min(first+kernel.Lanes, t.Dim); i++ {
				t.Data[j*t.Dim+i] = s.Data[i*s.Dim+j]
			}
		}
	}
	return t
}

// Scorer returns the map from x to |c|²/2 - <c,x> for each point c of s. That score is half of |x-c|² - |x|².
func (s Set) Scorer() *kernel.Matrix {
	halves := make([]float32, s.Len())
	for i := range halves {
		halves[i] = kernel.Dot(s.At(i), s.At(i)) / 2
	}
	return kernel.NewMatrix(s.Data, s.Dim, -1, halves)
}

type backgroundKey struct{}

// Background returns a context whose work leaves half of the cores to others.
func Background(ctx context.Context) context.Context {
	return context.WithValue(ctx, backgroundKey{}, true)
}

// Cores returns how many cores the work of ctx may keep busy.
func Cores(ctx context.Context) int {
	if ctx.Value(backgroundKey{}) != nil {
		return max(runtime.GOMAXPROCS(0)/2, 1)
	}
	return runtime.GOMAXPROCS(0)
}

// Map applies m to every point, and calls each with the point's number and image, which is valid during the call.
// Calls are concurrent, but their arguments do not depend on the number of cores.
func (s Set) Map(ctx context.Context, m *kernel.Matrix, each func(i int, image []float32)) error {
	const batch = 48
	var next atomic.Int64
	var workers errgroup.Group
	for range min(Cores(ctx), s.Len()/batch+1) {
		workers.Go(func() (err error) {
			defer sqlerr.Catch(&err)
			images := Make(batch, m.Outputs())
			for first := int(next.Add(batch)) - batch; first < s.Len() && ctx.Err() == nil; first = int(next.Add(batch)) - batch {
				some := s.Slice(first, first+batch)
				m.Apply(images.Data, some.Data)
				for i := range some.Len() {
					each(first+i, images.At(i))
				}
			}
			return context.Cause(ctx)
		})
	}
	return workers.Wait()
}

// Projector takes the inner products with some points.
type Projector struct {
	matrix *kernel.Matrix
	count  int
}

// Projector returns one for the points of s.
func (s Set) Projector() Projector {
	return Projector{kernel.NewMatrix(s.Data, s.Dim, 1, nil), s.Len()}
}

// Project returns the inner products of each point of s with all those of onto.
func (s Set) Project(ctx context.Context, onto Projector) (Set, error) {
	result := Make(s.Len(), onto.count)
	return result, s.Map(ctx, onto.matrix, func(i int, image []float32) { copy(result.At(i), image) })
}
