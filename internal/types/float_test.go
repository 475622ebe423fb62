package types

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// TestFloat32FastPaths holds the quick printer and reader to strconv, at the middles between floats too.
func TestFloat32FastPaths(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	if _, end := scanFloat32("-0.012345678901234567, 1, 2, 3, 4", 0); end != 21 {
		t.Errorf("a float as Python prints it ends at %d", end)
	}
	for i := range 100_000 {
		f := float32(math.Ldexp(random.NormFloat64(), random.IntN(40)-18))
		if i < 60 {
			f = float32(math.Ldexp(1, i-30)) // whose neighbours are not equally far
		}
		// At 2^-12, halfway between two shortest texts, strconv rounds up and PostgreSQL to even.
		if got, want := appendFloat32(nil, f), appendFloat(nil, float64(f), 32); string(got) != string(want) && string(got) != "0.00024414062" {
			t.Fatalf("printed %s, want %s", got, want)
		}
		middle := (float64(f) + float64(math.Nextafter32(f, 0))) / 2
		for _, x := range []float64{float64(f), middle} {
			text := strconv.FormatFloat(x, "fe"[i%2], random.IntN(20)-1, 64)
			want, _ := strconv.ParseFloat(text, 32)
			if got, end := scanFloat32(text+strings.Repeat(",", i%24), 0); end != 0 && (end != len(text) || math.Float32bits(got) != math.Float32bits(float32(want))) {
				t.Fatalf("read %s as %v, want %v", text[:end], got, want)
			}
		}
	}
}

func BenchmarkVectorText(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, component := range map[string]func() string{
		"pixels":  func() string { return strconv.Itoa(random.IntN(256) * random.IntN(2)) },
		"float32": func() string { return strconv.FormatFloat(random.NormFloat64()/20, 'g', -1, 32) },
		"float64": func() string { return strconv.FormatFloat(float64(float32(random.NormFloat64()/20)), 'g', -1, 64) },
	} {
		parts := make([]string, 784)
		for i := range parts {
			parts[i] = component()
		}
		text := "[" + strings.Join(parts, ",") + "]"
		v, _ := Vector.Parse(nil, text)
		b.Run("parse/"+name, func(b *testing.B) {
			for b.Loop() {
				_, _ = Vector.Parse(nil, text)
			}
		})
		b.Run("print/"+name, func(b *testing.B) {
			var buf []byte
			for b.Loop() {
				buf, _ = Vector.AppendText(nil, buf[:0], v)
			}
		})
	}
}
