package segment

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"vorodb/internal/types"
	"vorodb/pages"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newStore(t testing.TB) *pages.Store {
	store := must(pages.Open(vfs.NewMem(), "pages", 1<<20))
	t.Cleanup(func() { store.Close() })
	return store
}

// write returns the values as a column that has been opened anew.
func write(t testing.TB, scalars bool, values []types.Value) *Column {
	w := NewWriter(newStore(t))
	b := w.Column(scalars)
	for _, v := range values {
		b.Add(v)
	}
	return must(Open(must(w.Finish()).File)).Columns[0]
}

func TestColumns(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	ints := func(bits int) func() types.Value {
		return func() types.Value { return types.Int(int64(r.Uint64()) >> (64 - bits)) }
	}
	for name, next := range map[string]func() types.Value{
		"constant": func() types.Value { return types.Int(math.MinInt64) },
		"8 bits":   ints(8), "16 bits": ints(16), "32 bits": ints(32), "64 bits": ints(64),
		"empty":   func() types.Value { return types.String("") },
		"vectors": func() types.Value { return types.Floats(slices.Repeat([]float32{r.Float32()}, 30)) },
		"ragged":  func() types.Value { return types.String(strings.Repeat("x", r.IntN(40)+600_000*(r.IntN(3000)/2999))) },
	} {
		for _, nulls := range []float64{0, 0.1, 1} {
			t.Run(name, func(t *testing.T) {
				values := make([]types.Value, 2*chunkRows+r.IntN(100))
				for i := range values {
					if r.Float64() >= nulls {
						values[i] = next()
					}
				}
				c := write(t, next().IsScalar(), values)
				var reader Reader
				for first := 0; first < len(values); first += r.IntN(900) {
					got := make([]types.Value, min(1+r.IntN(900), len(values)-first))
					err := reader.Read(c, nil, first, got)
					if err != nil || !slices.EqualFunc(got, values[first:][:len(got)], types.Value.Identical) ||
						!must(c.Value(nil, first)).Identical(values[first]) {
						t.Fatalf("wrong values from %d on, error %v", first, err)
					}
				}
				if c.Bytes == nil {
					testMatch(t, c, values, next, 2)
					testMatch(t, c, values, next, 4*maxPasses)
				}
			})
		}
	}
}

func testMatch(t *testing.T, c *Column, values []types.Value, next func() types.Value, bounds int) {
	var edges []int64
	for range bounds {
		edges = append(edges, next().Int())
	}
	slices.Sort(edges)
	var set Ranges
	for pair := range slices.Chunk(slices.Compact(edges), 2) {
		set = append(set, Range{pair[0], pair[len(pair)-1]})
	}
	got := make([]uint64, (len(values)+63)/64)
	want := slices.Clone(got)
	for i, v := range values {
		if !v.IsNull() && slices.ContainsFunc(set, func(r Range) bool { return r.Low <= v.Int() && v.Int() <= r.High }) {
			want[i/64] |= 1 << (i % 64)
		}
	}
	err := c.Match(nil, set, func(first int, bits []uint64) error {
		copy(got[first/64:], bits)
		return nil
	})
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("wrong matches of %d ranges, error %v", len(set), err)
	}
}

func TestSearch(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var ids []int64
	var values []types.Value
	for id := int64(3); len(ids) < 2*chunkRows+1; id += 1 + r.Int64N(3) + 5000*(r.Int64N(1000)/999) {
		ids, values = append(ids, id), append(values, types.Int(id))
	}
	c := write(t, true, values)
	for x := range ids[len(ids)-1] + 2 {
		want, present := slices.BinarySearch(ids, x)
		if got, found, err := c.Search(nil, x); got != want || found != present || err != nil {
			t.Fatalf("Search(%d) = %d, %v, %v; want %d, %v", x, got, found, err, want, present)
		}
	}
}

// A directory that passes its checksum, and is wrong all the same, gives errors and no panic.
func FuzzDirectory(f *testing.F) {
	for _, scalars := range []bool{true, false} {
		f.Add(must(json.Marshal([]*Column{write(f, scalars, []types.Value{types.String("ab"), types.Null, types.String("")})})))
	}
	f.Fuzz(func(t *testing.T, directory []byte) {
		page := make([]byte, pages.Size)
		n := copy(page[1024:pages.Size-footerSize], directory)
		binary.LittleEndian.PutUint64(page[pages.Size-footerSize:], 1024)
		binary.LittleEndian.PutUint64(page[pages.Size-8:], uint64(n))
		w := newStore(t).Create()
		must(w.Write(page))
		file, err := Open(must(w.Finish()))
		for i := 0; err == nil && i < len(file.Columns); i++ {
			c := file.Columns[i]
			out := make([]types.Value, min(c.Len, 100))
			if len(out) > 0 && new(Reader).Read(c, nil, 0, out) == nil {
				if v, err := c.Value(nil, 0); err == nil && !v.Identical(out[0]) {
					t.Fatal("Value and Read disagree")
				}
			}
		}
	})
}
