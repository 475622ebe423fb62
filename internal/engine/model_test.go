package engine

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"vorodb/indexes"
	"vorodb/internal/catalog"
	"vorodb/internal/kernel"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

var histories = flag.Int("histories", 8, "how many random histories TestModel runs")

// model is what the test table should hold: its rows in order of id, all as wide as the table.
type model struct {
	rows  []row
	extra []types.Value // the Missing of each column that was added
}

func (m model) without(i int) model {
	return model{slices.Concat(m.rows[:i], m.rows[i+1:]), m.extra}
}

func (m model) with(r row) model { return model{append(slices.Clip(m.rows), r), m.extra} }

// workload makes random changes to an engine and to a model of it.
type workload struct {
	*rand.Rand
	engine  *Engine
	lastID  int64
	inspect func(client, model) // if set, is called now and then
}

// transaction runs random statements, and returns the open transaction with what it should see.
func (w *workload) transaction(m model) (client, model) {
	c := begin(w.engine, Isolation(w.IntN(2)))
	defer func() {
		if r := recover(); r != nil {
			c.close()
			panic(r)
		}
	}()
	var marks []model
	for range 1 + w.IntN(8) {
		switch n := w.IntN(10); {
		case n == 0:
			c.Savepoint()
			marks = append(marks, m)
		case n == 1 && len(marks) > 0:
			mark := w.IntN(len(marks))
			c.RollbackTo(mark)
			m, marks = marks[mark], marks[:mark+1]
		case n == 2 && w.IntN(3) == 0:
			m = w.define(c, m)
		default:
			m = w.write(c, m)
		}
		if w.inspect != nil && w.IntN(6) == 0 {
			w.inspect(c, m)
		}
	}
	return c, m
}

func (w *workload) newRow(id int64, m model) row {
	r := item(id, w.Int64())
	for range m.extra {
		r = append(r, types.Int(w.Int64()))
	}
	return r
}

func (w *workload) write(c client, m model) model {
	count, kind := 1+w.IntN(3), w.IntN(4)
	if w.IntN(8) == 0 {
		count = w.IntN(150)
	}
	for range count {
		if kind == 0 || len(m.rows) == 0 || kind == 1 && len(m.rows) < 300 {
			w.lastID++
			r := w.newRow(w.lastID*7919%100003, m)
			check(c.insert(r))
			m = m.with(r)
			continue
		}
		i := w.IntN(len(m.rows))
		id := m.rows[i][idColumn].Int()
		r := w.newRow(id, m)
		if w.IntN(8) == 0 {
			if err := c.insert(r); !sqlerr.Is(err, sqlerr.UniqueViolation) {
				panic(cmp.Or(err, fmt.Errorf("id %d was taken twice", id)))
			}
		}
		if m = m.without(i); kind == 2 {
			check(c.update(id, func(row) row { return r }))
			m = m.with(r)
		} else {
			check(c.delete(id))
		}
	}
	return m
}

func (w *workload) define(c client, m model) model {
	check(c.LockTable(ctx, items, AccessExclusive))
	index := indexDefs[w.IntN(len(indexDefs))]
	switch w.IntN(6) {
	case 0:
		check(c.Truncate(ctx, items))
		m.rows = nil
	case 1:
		missing, def := types.Int(w.Int64()), c.Catalog().Table(items).Clone()
		def.Columns = append(def.Columns, catalog.Column{Name: "extra", Type: types.Int8, Missing: catalog.Datum{Value: missing}})
		c.Put(def)
		m = model{slices.Clone(m.rows), append(slices.Clip(m.extra), missing)}
		for i, r := range m.rows {
			m.rows[i] = append(slices.Clip(r), missing)
		}
	case 2:
		check(c.Rewrite(ctx, must(c.Latest().Table(items)), func(r row) (row, error) { return r, nil }))
	case 3:
		c.Delete(index.OID)
		if index.OID != byID {
			m = w.write(c, m)
		}
		fallthrough
	default:
		check(c.BuildIndex(ctx, index, w.IntN(2) == 0))
	}
	return m
}

// verify compares every way of reading a view with the model.
func verify(t *testing.T, r *rand.Rand, v *View, m model) {
	t.Helper()
	ids, rows := scan(v, nil)
	if !slices.EqualFunc(rows, m.rows, sameRow) || v.Rows() != len(rows) {
		t.Fatalf("%d rows are counted, and a scan gives\n%s\nwant\n%s", v.Rows(), describe(rows), describe(m.rows))
	}
	where := func(keep func(row) bool) (kept []RowID) {
		for i, row := range rows {
			if keep(row) {
				kept = append(kept, ids[i])
			}
		}
		return kept
	}
	rowOf := func(id RowID) row {
		i, _ := slices.BinarySearch(ids, id)
		return rows[i]
	}
	expect := func(what string, got, want []RowID) {
		t.Helper()
		if !slices.Equal(got, want) {
			t.Fatalf("%s gives\n%v\nwant\n%v", what, got, want)
		}
	}

	for _, id := range v.Sample(5) {
		fetched := make(row, len(rows[0]))
		check(v.Fetch(nil, id, allColumns(v), fetched))
		equal(t, sameRow(fetched, rowOf(id)), true)
		expect("a lookup", lookup(v, fetched[idColumn].Int()), []RowID{id})
	}

	low, high := r.Int64N(7)-2, r.Int64N(7)-2
	inRange := func(r row) bool {
		return !r[tagColumn].IsNull() && low <= r[tagColumn].Int() && r[tagColumn].Int() <= high
	}
	tagged := must(v.Match(nil, tagColumn, []Range{{types.Int(low), types.Int(high)}}, nil))
	expect("Match", slices.Collect(tagged.All()), where(inRange))
	scored := must(v.Match(nil, scoreColumn, []Range{{types.Float(-1), types.Float(float64(high))}}, tagged))
	scanned, _ := scan(v, scored)
	expect("a scan of two matches", scanned, where(func(r row) bool {
		score := r[scoreColumn]
		return inRange(r) && !score.IsNull() && -1 <= score.Float() && score.Float() <= float64(high)
	}))

	byNote := func(a, b RowID) int {
		encode := types.Text.KeyEncoder()
		return slices.Compare(encode(nil, rowOf(a)[noteColumn]), encode(nil, rowOf(b)[noteColumn]))
	}
	want := where(inRange)
	slices.SortStableFunc(want, func(a, b RowID) int {
		return cmp.Or(cmp.Compare(rowOf(a)[tagColumn].Int(), rowOf(b)[tagColumn].Int()), byNote(a, b))
	})
	expect("a key range", seek(v, byTag, KeyRange{Low: types.Int(low - 1), LowOpen: true, High: types.Int(high)}), want)
	slices.Reverse(want)
	expect("a reversed key range", seek(v, byTag, KeyRange{Low: types.Int(low), High: types.Int(high + 1), HighOpen: true, Descending: true}), want)
	expect("a partial index", seek(v, byUpperNote, KeyRange{Equal: row{types.String("AB")}}),
		where(func(r row) bool { return r[tagColumn].Int() > 0 && strings.EqualFold(r[noteColumn].Text(), "ab") }))

	for _, s := range []Search{{Column: vecColumn}, {Index: byVec}, {Index: byTaggedVec, Metric: kernel.Cosine}} {
		s.Query, s.K = []float32{r.Float32(), 1, float32(r.IntN(3)), 0}, 1+r.IntN(40)
		indexed := func(r row) bool { return s.Index != byTaggedVec || r[tagColumn].Int() > 0 }
		var nulls []RowID
		if set := must(v.Nulls(nil, s.Index, s.Column)); set != nil {
			nulls = slices.Collect(set.All())
		}
		expect("Nulls", nulls, where(func(r row) bool { return indexed(r) && r[vecColumn].IsNull() }))

		filter := r.IntN(3)
		switch filter {
		case 1:
			s.Within = tagged
		case 2:
			s.Filter = func(id RowID) (bool, error) { return inRange(rowOf(id)), nil }
		}
		want := where(func(r row) bool { return indexed(r) && !r[vecColumn].IsNull() && (filter == 0 || inRange(r)) })
		neighbor := func(id RowID) indexes.Neighbor {
			return indexes.Neighbor{Distance: s.Metric.Distance(rowOf(id)[vecColumn].Floats(), s.Query), Row: id}
		}
		slices.SortFunc(want, func(a, b RowID) int {
			if neighbor(a).Before(neighbor(b)) {
				return -1
			}
			return 1
		})
		found := must(v.Nearest(ctx, &s, nil))
		if len(found) > 0 {
			s.After, s.K = &found[len(found)-1], math.MaxInt
			found = must(v.Nearest(ctx, &s, found))
		}
		var got []RowID
		for _, n := range found {
			got = append(got, n.ID)
		}
		expect(fmt.Sprint("Nearest on index ", s.Index), got, want)
	}
}

func TestModel(t *testing.T) {
	for seed := range uint64(*histories) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			opts := testOptions(Options{TailRows: 2 << r.IntN(5), NoUpkeep: seed%2 == 0})
			w := &workload{Rand: r, engine: must(Open("data", opts))}
			w.inspect = func(c client, m model) { verify(t, r, c.view(), m) }
			create(w.engine)
			var committed model
			for range 4 {
				committed = runEpoch(t, w, committed)
				check(w.engine.Check(ctx))
				check(w.engine.Close())
				w.engine = must(Open("data", opts))
			}
			check(w.engine.Settle(ctx))
			atomically(w.engine, func(c client) { w.inspect(c, committed) })
			wantNoStrayFiles(t, w.engine)
			check(w.engine.Close())
		})
	}
}

// runEpoch runs transactions while a reader holds on to a view from before them.
func runEpoch(t *testing.T, w *workload, committed model) model {
	reader := begin(w.engine, RepeatableRead)
	defer reader.close()
	old, oldModel := reader.view(), committed
	for range 15 {
		c, m := w.transaction(committed)
		if w.IntN(4) == 0 {
			check(w.engine.Settle(ctx))
		}
		if w.IntN(5) == 0 {
			c.close()
		} else {
			c.commit()
			committed = m
		}
		if w.IntN(3) == 0 {
			atomically(w.engine, func(c client) { w.inspect(c, committed) })
		}
	}
	verify(t, w.Rand, old, oldModel)
	return committed
}

func wantNoStrayFiles(t *testing.T, e *Engine) {
	t.Helper()
	if e.opts.NoUpkeep {
		check(e.Settle(ctx))
		equal(t, len(must(e.files.List())), len(slices.Collect(e.published.Load().store(items).files())))
	}
}
