package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMarkRangeForms(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	r := rand.New(source)
	for i := range 400 {
		width, words := 1<<(i%4), r.IntN(4)
		data := make([]byte, 64*width*words)
		_, _ = source.Read(data)
		a, b := r.Uint64()>>(64-8*width), r.Uint64()>>(64-8*width)
		low, span := min(a, b), max(a, b)-min(a, b)
		want := slices.Repeat([]uint64{0x11}, words)
		markRangeGo(want, data, width, low, span)
		for _, f := range available {
			got := slices.Repeat([]uint64{0x11}, words)
			if f.markRange(got, data, width, low, span); !slices.Equal(got, want) {
				t.Fatalf("%s, width %d: got %x, want %x", f.name, width, got, want)
			}
		}
	}
}
