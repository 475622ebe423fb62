package engine

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

// Evaluator computes an index's keys. It serves one goroutine at a time.
type Evaluator struct {
	Columns []int // the positions that Eval reads
	// Eval fills keys, one for each of the index's Keys, from a row indexed by position.
	// It returns false if the index's predicate leaves the row out.
	Eval func(row, keys []types.Value) (bool, error)
}

// layout is what one catalog says about one table, in the form that reads and writes need.
type layout struct {
	catalog *catalog.Catalog
	def     *catalog.Table
	indexes []*indexer // those that store anything
}

// layoutOf returns the layout of a table that is in the catalog.
func (e *Engine) layoutOf(t *table, c *catalog.Catalog) *layout {
	old := t.layout.Load()
	if old != nil && old.catalog == c {
		return old
	}
	l := &layout{catalog: c, def: c.Table(t.oid)}
	for _, def := range c.Indexes(t.oid) {
		if def.Kind() == catalog.Inert {
			continue
		}
		x, constraint := old.indexer(def.OID), c.ConstraintOf(def.OID)
		deferrable := constraint != nil && constraint.Deferrable
		if x == nil || x.def != def || x.table != l.def || x.deferrable != deferrable {
			x = e.newIndexer(c, def, deferrable)
		}
		l.indexes = append(l.indexes, x)
	}
	t.layout.Store(l)
	return l
}

func (l *layout) indexer(index OID) *indexer {
	for i := 0; l != nil && i < len(l.indexes); i++ {
		if l.indexes[i].def.OID == index {
			return l.indexes[i]
		}
	}
	return nil
}

// indexer turns rows into the keys of one index. It may be used concurrently.
type indexer struct {
	def        *catalog.Index
	table      *catalog.Table
	schema     string
	kind       shelfKind
	deferrable bool
	encoders   []func([]byte, types.Value) []byte

	compile    func() (Evaluator, error) // nil if the keys are plain columns of every row
	evaluators sync.Pool
	columns    atomic.Pointer[[]int]
}

func (e *Engine) newIndexer(c *catalog.Catalog, def *catalog.Index, deferrable bool) *indexer {
	x := &indexer{def: def, table: c.Table(def.Table), schema: c.NameOf(def.Parent), kind: keyShelf, deferrable: deferrable}
	if def.Kind() == catalog.Vector {
		x.kind = vectorShelf
	}
	for _, key := range def.Keys {
		x.encoders = append(x.encoders, key.Type.KeyEncoder())
	}
	if columns := def.Columns(); def.Predicate == "" && !slices.Contains(columns, -1) {
		x.columns.Store(&columns)
	} else {
		x.compile = func() (Evaluator, error) { return e.opts.Compile(c, def) }
	}
	return x
}

// evaluator returns one to be put back in the pool after use.
func (x *indexer) evaluator() (*Evaluator, error) {
	if ev, ok := x.evaluators.Get().(*Evaluator); ok {
		return ev, nil
	}
	ev, err := x.compile()
	return &ev, err
}

// reads returns the columns that eval needs.
func (x *indexer) reads() ([]int, error) {
	if x.columns.Load() == nil {
		ev, err := x.evaluator()
		if err != nil {
			return nil, err
		}
		x.columns.Store(new(ev.Columns))
		x.evaluators.Put(ev)
	}
	return *x.columns.Load(), nil
}

// indexKey is one row's key in one index, with the memory to compute the next.
type indexKey struct {
	values  []types.Value
	encoded []byte
}

// eval sets key.values, and reports whether the row is in the index.
func (x *indexer) eval(row []types.Value, key *indexKey) (bool, error) {
	key.values = slices.Grow(key.values[:0], len(x.def.Keys))[:len(x.def.Keys)]
	if x.compile == nil {
		for i := range key.values {
			key.values[i] = row[x.def.Keys[i].Column]
		}
		return true, nil
	}
	ev, err := x.evaluator()
	if err != nil {
		return false, err
	}
	ok, err := ev.Eval(row, key.values)
	x.evaluators.Put(ev)
	return ok, err
}

// encode returns the key that eval has computed, as an ordered index holds it.
func (x *indexer) encode(key *indexKey) string {
	key.encoded = key.encoded[:0]
	for i, v := range key.values {
		key.encoded = x.encoders[i](key.encoded, v)
	}
	return string(key.encoded)
}

// unique reports whether no two rows may have the key.
func (x *indexer) unique(key *indexKey) bool {
	return x.def.Unique && (x.def.NullsNotDistinct || !slices.ContainsFunc(key.values, types.Value.IsNull))
}

// violation returns a 23505. The message takes the index's name, and the detail ends with the verdict.
func (x *indexer) violation(message, verdict string, key *indexKey) error {
	names, values := make([]string, len(key.values)), make([]string, len(key.values))
	for i, k := range x.def.Keys {
		names[i], values[i] = k.Expr, "null"
		if k.Column >= 0 {
			names[i] = types.QuoteIdent(x.table.Columns[k.Column].Name)
		}
		if !key.values[i].IsNull() {
			values[i] = k.Type.Format(nil, key.values[i])
		}
	}
	err := sqlerr.New(sqlerr.UniqueViolation, `%s "%s"`, message, x.def.Name).
		WithDetail("Key (%s)=(%s) %s.", strings.Join(names, ", "), strings.Join(values, ", "), verdict)
	err.Schema, err.Table, err.Constraint = x.schema, x.table.Name, x.def.Name
	return err
}
