package keys

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"vorodb/pages"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestCursorMergesRuns(t *testing.T) {
	const rows = 5 * fenceGap
	store := must(pages.Open(vfs.NewMem(), "pages", 1<<20))
	defer store.Close()
	r := rand.New(rand.NewPCG(1, 1))
	key := func() string { return fmt.Sprintf("%03d", r.IntN(400)) }

	var all []Entry
	runs := make([]*Run, 4)
	for i := range runs {
		runs[i] = NewRun()
		entries := make([]Entry, rows-i)
		for row := range entries {
			entries[row] = Entry{key(), uint64(row)}
			runs[i].Add(entries[row])
			all = append(all, Entry{entries[row].Key, uint64(i*rows + row)})
		}
		if i%2 == 0 {
			w := NewWriter(store, len(entries))
			for _, e := range slices.SortedFunc(slices.Values(entries), Compare) {
				w.Add(e)
			}
			runs[i] = must(Open(must(w.Finish())))
		}
	}
	slices.SortFunc(all, Compare)

	var c Cursor
	for i := range 1000 {
		b := Bounds{Low: key()[:3*r.IntN(2)], High: key()[:3*r.IntN(2)], Descending: i%3 == 1}
		if i%3 == 2 {
			b = Bounds{Low: key(), Exact: true}
		}
		want := slices.DeleteFunc(slices.Clone(all), func(e Entry) bool {
			return e.Key < b.Low || b.Exact && e.Key != b.Low || b.High != "" && e.Key >= b.High
		})
		if b.Descending {
			slices.Reverse(want)
		}
		c.Reset(nil, b)
		for i, run := range runs {
			if err := c.Add(run, uint64(i*rows)); err != nil {
				t.Fatal(err)
			}
		}
		var got []Entry
		err := c.Each(func(e Entry) error {
			got = append(got, e)
			return nil
		})
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("%+v: got %v, %v; want %v", b, got, err, want)
		}
	}
}
