package bench

import (
	"cmp"
	"slices"
	"testing"

	"vorodb/internal/client"
)

func TestRecallAgreesWithASort(t *testing.T) {
	for _, description := range []string{"uniform:500x7", "far:500x40"} {
		data, err := Generate(description)
		if err != nil {
			t.Fatal(err)
		}
		data.Queries = data.Queries[:5]
		for _, shape := range []search{{l2, 10, tags}, {l2, 10, tags / 5}, {cosine, 10, tags}, {innerProduct, 10, tags}} {
			truth := newTruth(data, shape)
			for i, q := range data.Queries {
				ids := slices.DeleteFunc(series(0, len(data.Base), 1), func(id int) bool { return tagOf(id) >= shape.below })
				slices.SortFunc(ids, func(a, b int) int {
					return cmp.Compare(shape.metric.exact(q, data.Base[a]), shape.metric.exact(q, data.Base[b]))
				})
				if got := truth.recall(i, slices.Clone(ids[:10])); got != 1 {
					t.Errorf("%s %v: the true neighbours have recall %v", description, shape, got)
				}
				// Far from the origin all directions are one, to float32's precision.
				if got := truth.recall(i, slices.Concat(ids[:7], ids[:1], ids[len(ids)-2:])); got != 0.7 && (shape.metric == l2 || data.Name != "far") {
					t.Errorf("%s %v: seven true neighbours have recall %v", description, shape, got)
				}
			}
		}
	}
}

func TestTiesCountAsFound(t *testing.T) {
	data := &Data{Base: []client.Vector{{1}, {-1}, {1.0000001}, {1.001}}, Queries: []client.Vector{{0}}}
	truth := newTruth(data, search{l2, 1, tags})
	for id, want := range []float64{1, 1, 1, 0, 0} {
		if got := truth.recall(0, []int{id}); got != want {
			t.Errorf("row %d has recall %v, want %v", id, got, want)
		}
	}
}
