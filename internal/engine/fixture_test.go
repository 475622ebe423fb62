package engine

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

// The test table is items (id bigint, tag int, note text, score float8, vec vector(4)), with these oids.
const (
	items OID = 100000 + iota
	byID
	byTag       // (tag, note)
	byUpperNote // (upper(note)) WHERE tag > 0
	byVec
	byTaggedVec // cosine, WHERE tag > 0
	serial
)

const (
	idColumn = iota
	tagColumn
	noteColumn
	scoreColumn
	vecColumn

	dims = 4
)

var (
	ctx        = context.Background()
	vectorType = types.Type{OID: types.Vector.OID, Mod: dims}

	itemsDef = &catalog.Table{Header: header(items, "items"), Columns: []catalog.Column{
		{Name: "id", Type: types.Int8}, {Name: "tag", Type: types.Int4}, {Name: "note", Type: types.Text},
		{Name: "score", Type: types.Float8}, {Name: "vec", Type: vectorType},
	}}
	indexDefs = []*catalog.Index{
		{Header: header(byID, "by_id"), Table: items, Method: "btree", Unique: true, Keys: columnKeys(idColumn)},
		{Header: header(byTag, "by_tag"), Table: items, Method: "btree", Keys: columnKeys(tagColumn, noteColumn)},
		{Header: header(byUpperNote, "by_upper_note"), Table: items, Method: "btree", Predicate: "tag > 0",
			Keys: []catalog.Key{{Column: -1, Expr: "upper(note)", Type: types.Text}}},
		{Header: header(byVec, "by_vec"), Table: items, Method: "rpcl", Keys: columnKeys(vecColumn)},
		{Header: header(byTaggedVec, "by_tagged_vec"), Table: items, Method: "kmeans", Predicate: "tag > 0",
			Keys: []catalog.Key{{Column: vecColumn, Type: vectorType, OpClass: "vector_cosine_ops"}}},
	}
	serialDef = &catalog.Sequence{Header: header(serial, "serial"), Start: 1, Increment: 1, Min: 1, Max: 1 << 40}
)

func header(oid OID, name string) catalog.Header {
	return catalog.Header{OID: oid, Parent: catalog.PublicSchema, Name: name}
}

func columnKeys(columns ...int) (keys []catalog.Key) {
	for _, c := range columns {
		keys = append(keys, catalog.Key{Column: c, Type: itemsDef.Columns[c].Type})
	}
	return keys
}

// compile knows the one expression and the one predicate of the indexes above.
func compile(_ *catalog.Catalog, index *catalog.Index) (Evaluator, error) {
	return Evaluator{Columns: []int{tagColumn, noteColumn, vecColumn}, Eval: func(row, keys []types.Value) (bool, error) {
		if keys[0] = row[vecColumn]; index.Kind() == catalog.Ordered {
			if keys[0] = row[noteColumn]; !keys[0].IsNull() {
				keys[0] = types.String(strings.ToUpper(keys[0].Text()))
			}
		}
		return row[tagColumn].Int() > 0, nil
	}}, nil
}

type row = []types.Value

// item returns a row that depends only on its arguments. NULLs and ties are common.
func item(id, version int64) row {
	r := rand.New(rand.NewPCG(uint64(id), uint64(version)))
	vec := make([]float32, dims)
	for i := range vec {
		vec[i] = float32(r.IntN(5) - 1)
	}
	out := row{types.Int(id), types.Int(r.Int64N(7) - 2), types.String(strings.Repeat("ab", r.IntN(4))),
		types.Float(float64(r.IntN(9)-4) / 2), types.Floats(vec)}
	if column := 1 + r.IntN(16); column < len(out) {
		out[column] = types.Null
	}
	return out
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func wantCode(t *testing.T, err error, code sqlerr.Code) {
	t.Helper()
	if !sqlerr.Is(err, code) {
		t.Fatalf("got error %v, want SQLSTATE %s", err, code)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func testOptions(opts Options) Options {
	opts.FS, opts.CacheBytes = cmp.Or[vfs.FS](opts.FS, vfs.NewMem()), cmp.Or(opts.CacheBytes, 1<<20)
	opts.Compile, opts.Logger = compile, slog.New(slog.DiscardHandler)
	opts.Bootstrap = func() []catalog.Object { return catalog.Bootstrap("") }
	return opts
}

// open returns an engine that has the test table, and that is checked when the test ends.
func open(t testing.TB, opts Options) *Engine {
	e := must(Open("data", testOptions(opts)))
	t.Cleanup(func() {
		if err := cmp.Or(e.Check(ctx), e.Close()); err != nil {
			t.Error(err)
		}
	})
	create(e)
	return e
}

func create(e *Engine) {
	if e.Catalog().Table(items) != nil {
		return
	}
	atomically(e, func(c client) {
		c.Put(itemsDef, serialDef)
		for _, index := range indexDefs {
			check(c.BuildIndex(ctx, index, false))
		}
	})
}

// client runs statements on the test table.
type client struct{ *Tx }

func begin(e *Engine, isolation Isolation) client { return client{e.NewSession(1).Begin(isolation)} }

func (c client) close() { c.session.Close() }

func (c client) commit() {
	defer c.close()
	check(c.Commit(ctx))
}

func atomically(e *Engine, f func(client)) {
	c := begin(e, ReadCommitted)
	defer c.close()
	f(c)
	c.commit()
}

func (c client) view() *View { return must(c.Snapshot().Table(items)) }

func (c client) insert(rows ...row) error {
	w, err := c.Writer(ctx, c.view())
	for i := 0; err == nil && i < len(rows); i++ {
		_, _, err = w.Insert(ctx, rows[i])
	}
	return err
}

// load inserts the items with ids from lo up to hi.
func (c client) load(lo, hi int64) {
	w := must(c.Writer(ctx, c.view()))
	for id := lo; id < hi; id++ {
		_, _, err := w.Insert(ctx, item(id, 0))
		check(err)
	}
}

func seek(v *View, index OID, r KeyRange) (ids []RowID) {
	var k KeyCursor
	check(k.Seek(v, nil, index, r))
	for {
		id, ok, err := k.Next()
		if check(err); !ok {
			return ids
		}
		ids = append(ids, id)
	}
}

func lookup(v *View, id int64) []RowID { return seek(v, byID, KeyRange{Equal: row{types.Int(id)}}) }

func allColumns(v *View) (columns []int) {
	for position := range v.Def().Columns {
		columns = append(columns, position)
	}
	return columns
}

// lock locks the item with the id, and returns its newest version, or nil.
func (c client) lock(id int64, mode RowLock, wait Wait) (*Writer, RowID, row, error) {
	v := c.view()
	w, err := c.Writer(ctx, v)
	ids := lookup(v, id)
	if err != nil || len(ids) == 0 {
		return nil, 0, nil, err
	}
	newest, outcome, err := w.Lock(ctx, ids[0], mode, wait)
	if err != nil || outcome > Moved {
		return nil, 0, nil, err
	}
	old := make(row, len(v.Def().Columns))
	return w, newest, old, w.Fetch(newest, allColumns(v), old)
}

func (c client) update(id int64, change func(row) row) error {
	w, newest, old, err := c.lock(id, ForNoKeyUpdate, Block)
	if err == nil && old != nil {
		_, err = w.Update(ctx, newest, change(old))
	}
	return err
}

// add adds to an item's score.
func (c client) add(id int64, amount float64) error {
	return c.update(id, func(r row) row {
		r[scoreColumn] = types.Float(r[scoreColumn].Float() + amount)
		return r
	})
}

func (c client) score(id int64) float64 {
	v := c.view()
	return must(v.Value(nil, lookup(v, id)[0], scoreColumn)).Float()
}

func (c client) delete(id int64) error {
	w, newest, old, err := c.lock(id, ForUpdate, Block)
	if err == nil && old != nil {
		err = w.Delete(newest)
	}
	return err
}

func scan(v *View, within *RowSet) (ids []RowID, rows []row) {
	var s Scanner
	s.Reset(v, nil, allColumns(v), within)
	for must(s.Next()) {
		for j, id := range s.IDs {
			r := make(row, len(s.Columns))
			for i := range r {
				r[i] = s.Columns[i][j]
			}
			ids, rows = append(ids, id), append(rows, r)
		}
	}
	return ids, rows
}

func sameRow(a, b row) bool {
	for i := range a {
		if i >= len(b) || !a[i].Identical(b[i]) {
			return false
		}
	}
	return len(a) == len(b)
}

func describe(rows []row) string {
	var b strings.Builder
	for _, r := range rows {
		fmt.Fprint(&b, r[idColumn].Int(), " ")
	}
	return b.String()
}
