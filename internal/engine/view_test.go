package engine

import (
	"math"
	"slices"
	"testing"

	"vorodb/internal/types"
)

func TestMatchOrdersFloatsAsSQL(t *testing.T) {
	ordered := []float64{math.Inf(-1), -2, math.Copysign(0, -1), 0, 1e-300, math.Inf(1), math.NaN(), math.Copysign(math.NaN(), -1)}
	compare := types.Float8.Comparer()
	for _, tailRows := range []int{2, 1000} {
		a, _ := pair(t, open(t, Options{TailRows: tailRows}), ReadCommitted)
		for i, f := range ordered {
			r := item(int64(i), 0)
			r[scoreColumn] = types.Float(f)
			check(a.insert(r))
		}
		check(a.Commit(ctx))
		v := client{a.session.Begin(ReadCommitted)}.view()
		for _, low := range ordered {
			for _, high := range ordered {
				r := Range{types.Float(low), types.Float(high)}
				var want []RowID
				for i, f := range ordered {
					if compare(r.Low, types.Float(f)) <= 0 && compare(types.Float(f), r.High) <= 0 {
						want = append(want, RowID(i))
					}
				}
				if got := slices.Collect(must(v.Match(nil, scoreColumn, []Range{r}, nil)).All()); !slices.Equal(got, want) {
					t.Errorf("from %v to %v: got %v, want %v", low, high, got, want)
				}
			}
		}
	}
}

func TestLargeTable(t *testing.T) {
	const rows = 70_000 // enough for a scan on several cores
	e := open(t, Options{CacheBytes: 64 << 20})
	atomically(e, func(c client) { c.load(0, rows) })
	check(e.Settle(ctx))
	c, _ := pair(t, e, ReadCommitted)
	v := c.view()

	search := &Search{Column: vecColumn, Query: []float32{0.3, 1, 2, 0}, K: 300}
	scanned := must(v.Nearest(ctx, search, nil))
	search.Index = byVec
	equal(t, slices.Equal(must(v.Nearest(ctx, search, nil)), scanned), true)

	tags := v.Stats(tagColumn)
	equal(t, tags.Distinct, 7)
	equal(t, math.Round(16*tags.NullFraction), 1)
	equal(t, math.Round(v.Stats(idColumn).Distinct), rows)

	var cursor KeyCursor
	key := KeyRange{Equal: row{types.Int(4321)}}
	equal(t, testing.AllocsPerRun(10, func() {
		check(cursor.Seek(v, nil, byID, key))
		id, _, _ := cursor.Next()
		must(v.Value(nil, id, vecColumn))
	}), 0)
}

func TestMixedLengthsFailOnlyIfWanted(t *testing.T) {
	c, _ := pair(t, open(t, Options{}), ReadCommitted)
	for id, vec := range [][]float32{{1, 2}, {1, 2, 3}} {
		check(c.insert(row{types.Int(int64(id)), {}, {}, {}, types.Floats(vec)}))
	}
	v := c.view()
	short := lookup(v, 0)[0]
	search := &Search{Column: vecColumn, Query: []float32{1, 0}, K: 5}
	_, err := v.Nearest(ctx, search, nil)
	equal(t, err.Error(), "different vector dimensions 3 and 2")
	search.Filter = func(id RowID) (bool, error) { return id == short, nil }
	equal(t, slices.Equal(must(v.Nearest(ctx, search, nil)), []Neighbor{{2, short}}), true)
}
