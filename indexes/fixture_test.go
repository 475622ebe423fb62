package indexes

import (
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"vorodb/internal/kernel"
	"vorodb/pages"
)

// table holds vectors in memory. Row i has the id base + i*stride.
type table struct {
	vectors      [][]float32
	base, stride uint64
	hidden       func(row uint64) bool
}

func newTable(vectors [][]float32) *table { return &table{vectors: vectors, stride: 1} }

func (t *table) id(i int) uint64 { return t.base + uint64(i)*t.stride }

func (t *table) Allow(row uint64) (bool, error) { return t.hidden == nil || !t.hidden(row), nil }

func (t *table) Vector(row uint64, _ *[]float32) ([]float32, error) {
	return t.vectors[(row-t.base)/t.stride], nil
}

func (t *table) source(first, end int) Source {
	return func(yield func(uint64, []float32) error) error {
		for i := first; i < end; i++ {
			if err := yield(t.id(i), t.vectors[i]); err != nil {
				return err
			}
		}
		return nil
	}
}

// scan answers a search, which has just been reset, without an index.
func (t *table) scan(s *Search) ([]Neighbor, error) {
	for i, vector := range t.vectors {
		row := t.id(i)
		if ok, _ := t.Allow(row); ok && vector != nil && (s.Rows == nil || s.Rows.Contains(row)) {
			distance, err := s.Distance(vector)
			if err != nil {
				return nil, err
			}
			s.Add(Neighbor{distance, row})
		}
	}
	return slices.Clone(s.Sorted()), nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newStore(t testing.TB) *pages.Store {
	store := must(pages.Open(vfs.NewMem(), "pages", 2<<30))
	t.Cleanup(func() { store.Close() })
	return store
}

// build indexes all of a table, with a model trained on its first rows, and reads the index back from its files.
func build(t testing.TB, store *pages.Store, method string, metric kernel.Metric, options []string, rows *table, trained int) (*Model, []*Part) {
	spec := must(ParseSpec(method, metric, options))
	model := must(OpenModel(must(Train(t.Context(), store, spec, rows.source(0, trained))).File()))
	parts := must(model.Build(t.Context(), store, rows.source(0, len(rows.vectors))))
	for i, p := range parts {
		parts[i] = must(model.Open(p.File()))
	}
	return model, parts
}
