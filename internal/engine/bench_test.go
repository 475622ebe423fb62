package engine

import (
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"vorodb/internal/types"
)

const benchRows, benchDims = 1 << 20, 128

// benchEngine returns an engine on disk, whose table has a primary key and no other index.
func benchEngine(b *testing.B) *Engine {
	e := must(Open(b.TempDir(), testOptions(Options{FS: vfs.Default, CacheBytes: 2 << 30})))
	b.Cleanup(func() { e.Close() })
	atomically(e, func(c client) {
		c.Put(itemsDef)
		check(c.BuildIndex(ctx, indexDefs[0], false))
	})
	return e
}

func benchLoad(e *Engine, key func(int64) int64) {
	vec := make([]float32, benchDims)
	atomically(e, func(c client) {
		check(c.Truncate(ctx, items))
		w, r := must(c.Writer(ctx, c.view())), make(row, 5)
		for i := range int64(benchRows) {
			vec[i%benchDims] = rand.Float32()
			r[idColumn], r[tagColumn], r[vecColumn] = types.Int(key(i)), types.Int(rand.Int64N(100)), types.Floats(vec)
			_, _, err := w.Insert(ctx, r)
			check(err)
		}
	})
}

func rising(i int64) int64 { return i }

func BenchmarkLoad(b *testing.B) {
	e := benchEngine(b)
	for name, key := range map[string]func(int64) int64{"rising": rising, "random": func(int64) int64 { return rand.Int64() }} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				benchLoad(e, key)
			}
		})
	}
}

func BenchmarkRead(b *testing.B) {
	e := benchEngine(b)
	benchLoad(e, rising)
	check(e.Settle(ctx))
	c := begin(e, ReadCommitted)
	defer c.close()
	v, session := c.view(), e.NewSession(2)
	search := Search{Column: vecColumn, Query: make([]float32, benchDims), K: 10}
	must(v.Nearest(ctx, &search, nil))
	var cursor KeyCursor
	var scanner Scanner
	key := make(row, 1)
	for _, bench := range []struct {
		name string
		run  func()
	}{
		{"transaction", func() {
			tx := session.Begin(ReadCommitted)
			check(tx.LockTable(ctx, items, AccessShare))
			must(tx.Snapshot().Table(items))
			check(tx.Commit(ctx))
		}},
		{"scalar", func() { must(v.Value(nil, rand.Uint64N(benchRows), idColumn)) }},
		{"vector", func() { must(v.Value(nil, rand.Uint64N(benchRows), vecColumn)) }},
		{"key", func() {
			key[0] = types.Int(rand.Int64N(benchRows))
			check(cursor.Seek(v, nil, byID, KeyRange{Equal: key}))
			_, _, _ = cursor.Next()
		}},
		{"match", func() { must(v.Match(nil, tagColumn, []Range{{types.Int(7), types.Int(7)}}, nil)) }},
		{"scan", func() {
			for scanner.Reset(v, nil, []int{tagColumn}, nil); must(scanner.Next()); {
			}
		}},
		{"nearest", func() { must(v.Nearest(ctx, &search, nil)) }},
	} {
		b.Run(bench.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				bench.run()
			}
		})
	}
}

func BenchmarkWrite(b *testing.B) {
	e := benchEngine(b)
	benchLoad(e, rising)
	b.Run("one", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			atomically(e, func(c client) { check(c.add(rand.Int64N(benchRows), 1)) })
		}
	})
	b.Run("all", func(b *testing.B) {
		for b.Loop() {
			atomically(e, func(c client) {
				var s Scanner
				v := c.view()
				w := must(c.Writer(ctx, v))
				s.Reset(v, nil, allColumns(v), nil)
				check(s.eachRow(ctx, 0, v.base.next, func(id RowID, r row) error {
					_, _, err := w.Lock(ctx, id, ForNoKeyUpdate, Block)
					check(err)
					_, err = w.Update(ctx, id, r)
					return err
				}))
			})
		}
	})
}
