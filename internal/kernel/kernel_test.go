package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"vorodb/internal/sqlerr"
)

// eachForm runs a test with every form that the CPU has.
func eachForm(t *testing.T, test func(t *testing.T, r *rand.Rand)) {
	defer func(saved forms) { active = saved }(active)
	for _, active = range available {
		t.Run(Name(), func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
	}
}

// whole returns small integers, whose sums are exact in any order. Wild values follow them in memory.
func whole(r *rand.Rand, n int) []float32 {
	v := slices.Repeat([]float32{1e30}, n+2*Lanes)[1:][:n]
	for i := range v {
		v[i] = float32(r.IntN(31) - 15)
	}
	return v
}

func normal(r *rand.Rand, n int, scale float64) []float32 {
	v := make([]float32, n)
	for i := range v {
		v[i] = float32(r.NormFloat64() * scale)
	}
	return v
}

func TestDistancesMatchPgvector(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	eachForm(t, func(t *testing.T, _ *rand.Rand) {
		for _, c := range []struct {
			a, b []float32
			want [4]float64
		}{
			{[]float32{3, 4}, []float32{0, 0}, [4]float64{5, 0, nan, 7}},
			{[]float32{1, 0}, []float32{0, 1}, [4]float64{math.Sqrt2, 0, 1, 2}},
			{[]float32{1, 2}, []float32{-2, -4}, [4]float64{math.Sqrt(45), 10, 2, 9}},
			{[]float32{3e38}, []float32{-3e38}, [4]float64{inf, inf, nan, inf}},
		} {
			for metric, want := range c.want {
				if got := Metric(metric).Distance(c.a, c.b); got != want && !(math.IsNaN(got) && math.IsNaN(want)) {
					t.Errorf("metric %d of %v and %v is %v, want %v", metric, c.a, c.b, got, want)
				}
			}
		}
	})
}

func TestSumsOfEveryLength(t *testing.T) {
	eachForm(t, func(t *testing.T, r *rand.Rand) {
		for n := range 200 {
			a, b := whole(r, n), whole(r, n)
			ab, aa, bb := active.dotNorms(a, b)
			got := []float32{SquaredL2(a, b), Dot(a, b), L1Distance(a, b), ab, aa, bb}
			want := []float32{squaredL2Go(a, b), dotGo(a, b), l1Go(a, b), dotGo(a, b), dotGo(a, a), dotGo(b, b)}
			if !slices.Equal(got, want) {
				t.Fatalf("length %d: got %v, want %v", n, got, want)
			}
		}
	})
}

func TestMatrix(t *testing.T) {
	eachForm(t, func(t *testing.T, r *rand.Rand) {
		for i := range 200 {
			in, out, count := 1+r.IntN(20), 1+r.IntN(40), 1+r.IntN(2)*r.IntN(15)
			rows, offsets, src := whole(r, in*out), whole(r, out), whole(r, in*count)
			m := NewMatrix(rows, in, 1, offsets)
			if i%2 == 0 {
				m, offsets = NewShortMatrix(convert[int16](rows), in), make([]float32, out)
			}
			got, want := whole(r, count*m.Outputs()), make([]float32, count*m.Outputs())
			for j := range count * out {
				want[j/out*m.Outputs()+j%out] = offsets[j%out] + dotGo(rows[j%out*in:][:in], src[j/out*in:])
			}
			if m.Apply(got, src); !slices.Equal(got, want) {
				t.Fatalf("%d inputs of %d to %d: got %v, want %v", count, in, out, got, want)
			}
		}
	})
}

func TestLowerAndRaise(t *testing.T) {
	eachForm(t, func(t *testing.T, r *rand.Rand) {
		const n = 3 * Lanes
		a, b, scale, got := whole(r, n), whole(r, n), whole(r, n), whole(r, n)
		want := slices.Clone(got)
		Raise(got, a, b, scale, 2)
		Lower(got, a, 9)
		for i := range want {
			want[i] = min(max(want[i], (a[i]+2+b[i])*scale[i]), a[i]+9)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

// TestCodes checks that no stage's bound exceeds the distance, that the last is close to it,
// and that exactly the blocks with a wanted row under the limit stay live.
func TestCodes(t *testing.T) {
	const dim, rows, blocks = 3 * Columns, 150, 10
	eachForm(t, func(t *testing.T, r *rand.Rand) {
		for trial := range 20 {
			l, tightness := &Layout{Groups: []uint16{0, 1, 0, 2, 1, 2}}, 0.97
			if trial%2 == 1 {
				l, tightness = &Layout{Manhattan: true, Groups: []uint16{0, 1, 2}}, 0.8
			}
			for range dim {
				l.Steps = append(l.Steps, 0.7+0.3*r.Float32())
			}
			scale := math.Pow(10, float64(r.IntN(13)-6))
			codes, exact := make([]byte, len(l.Groups)*blocks*BlockBytes), slices.Repeat(unwanted[:1], blocks*BlockRows)
			query, mask := normal(r, dim, scale), make([]uint16, blocks)
			encoder, stages := l.NewEncoder(), make([]Code, len(l.Groups))
			for row := range exact {
				if row >= rows {
					Padding.Put(codes, row)
					mask[row/BlockRows] |= 1 << (row % BlockRows)
					continue
				}
				residual := normal(r, dim, scale)
				encoder.Encode(stages, residual)
				for i, code := range stages {
					code.Put(codes[i*blocks*BlockBytes:], row)
				}
				if r.IntN(4) > 0 {
					exact[row] = l.size(query, residual)
					mask[row/BlockRows] |= 1 << (row % BlockRows)
				}
			}
			var s Scanner
			var probe Probe
			l.Head = Columns * (1 + trial%3)
			probe.Reset(l, query)
			s.Start(&probe, make([]float32, dim), blocks)
			s.Select(0, blocks, mask)
			s.Load(codes)
			limit := slices.Sorted(slices.Values(exact))[3]
			for i := range stages {
				before := slices.Clone(s.Live)
				s.Scan(i, limit)
				for _, block := range before {
					bounds := s.Bounds[block*BlockRows:][:BlockRows]
					if live := slices.Min(bounds) < limit; live != slices.Contains(s.Live, block) {
						t.Fatalf("trial %d, stage %d: block %d has bounds %v, limit %v, live %v", trial, i, block, bounds, limit, s.Live)
					}
					for j, bound := range bounds {
						want := exact[int(block)*BlockRows+j]
						if !(bound <= want) || i == len(stages)-1 && bound < want*float32(tightness) {
							t.Fatalf("trial %d, stage %d: bound %v for a size of %v", trial, i, bound, want)
						}
					}
				}
			}
		}
	})
}

func TestCells(t *testing.T) {
	eachForm(t, func(t *testing.T, r *rand.Rand) {
		for trial := range 16 {
			const dim, rows = 13, 3
			c := Cells{Bits: 1 + trial%8, Manhattan: trial < 8, Groups: make([]CellTerms, 2)}
			stride := (dim*c.Bits + 7) / 8
			packed, got, want := make([]byte, rows*stride+8), make([]float32, rows), make([]float32, rows)
			for j, offset := range whole(r, dim) {
				terms := &c.Groups[j/CellGroup]
				terms.Step[j%CellGroup], terms.Offset[j%CellGroup], terms.Slack[j%CellGroup] = 2, offset, 3
				for row := range rows {
					cell, at := r.IntN(1<<c.Bits), 8*row*stride+j*c.Bits
					packed[at/8] |= byte(cell << (at % 8))
					packed[at/8+1] |= byte(cell << (at % 8) >> 8)
					d := max(float32(math.Abs(float64(2*cell)-float64(offset)))-3, 0)
					if !c.Manhattan {
						d *= d
					}
					want[row] += d
				}
			}
			if c.Sums(got, packed, stride); !slices.Equal(got, want) {
				t.Fatalf("%d bits: got %v, want %v", c.Bits, got, want)
			}
		}
	})
}

func TestBall(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	w, _ := NewWeights(4, []float64{0.5, 1, 2, 7})
	query, side := normal(r, 4, 1), normal(r, 4, 1)
	centre := slices.Clone(side)
	excess := w.Ball(query, centre)
	room := func(x []float32) float64 {
		return math.Pow(w.Distance(x, query), 2) + excess - w.Least()*float64(SquaredL2(x, centre))
	}
	if got := room(side); math.Abs(got) > 1e-3 {
		t.Errorf("the ball is %v from touching", got)
	}
	for range 1000 {
		if x := normal(r, 4, 1); room(x) < -1e-3 {
			t.Fatalf("%v is outside the ball", x)
		}
	}
}

func TestWeights(t *testing.T) {
	a, b := []float32{1, 5}, []float32{0, 3}
	for _, c := range []struct {
		w             []float64
		square, least float64
		problem       string
	}{
		{w: []float64{4, 3}, square: 16, least: 3},
		{w: []float64{2, 1, 1, 2}, square: 14, least: 1},
		{w: []float64{1, 2, 3}, problem: "weight matrix has the wrong shape"},
		{w: []float64{1, 0}, problem: "weight matrix is not positive definite"},
		{w: []float64{1, 2, 2, 1}, problem: "weight matrix is not positive definite"},
		{w: []float64{2, 1, 0, 2}, problem: "weight matrix is not positive definite"},
		{w: []float64{1, math.NaN()}, problem: "weights must be finite and at most 1e150"},
	} {
		w, err := NewWeights(2, c.w)
		if err != nil || c.problem != "" {
			if !sqlerr.Is(err, sqlerr.DataException) || err.Error() != c.problem {
				t.Errorf("%v: got error %v, want %q", c.w, err, c.problem)
			}
		} else if d := w.Distance(a, b); math.Abs(d*d-c.square) > 1e-12 || w.Least() > c.least || w.Least() < 0.9*c.least {
			t.Errorf("%v: distance %v, least eigenvalue %v", c.w, d, w.Least())
		}
	}
}
