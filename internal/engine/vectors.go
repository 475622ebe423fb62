package engine

import (
	"context"

	"vorodb/indexes"
	"vorodb/internal/kernel"
	"vorodb/internal/rowset"
	"vorodb/internal/types"
	"vorodb/pages"
)

// final returns the id that a row would have if the view's transaction committed on top of the view.
// Vector indexes know rows by these ids, which are in the same order.
func (v *View) final(id RowID) RowID {
	if id >= rowset.Private && id != rowset.End {
		return v.base.next + id - rowset.Private
	}
	return id
}

// actual undoes final.
func (v *View) actual(id RowID) RowID {
	if id >= v.base.next && id != rowset.End {
		return rowset.Private + id - v.base.next
	}
	return id
}

// vectorReader reads one column of vectors, or the key of a vector index.
type vectorReader struct {
	view    *View
	counter *pages.Counter
	indexer *indexer // nil if the vectors are a plain column of every row
	column  [1]int
	typ     types.Type

	scanner Scanner
	row     []types.Value
	key     indexKey
	widened []float32
}

func (r *vectorReader) reset(v *View, c *pages.Counter, index OID, column int) error {
	r.view, r.counter, r.indexer, r.column[0] = v, c, nil, column
	if index == 0 {
		r.typ = v.layout.def.Columns[column].Type
		return nil
	}
	x, err := v.indexer(index, vectorShelf)
	if err != nil {
		return err
	}
	if r.typ, r.column[0] = x.def.Keys[0].Type, x.def.Keys[0].Column; x.compile != nil {
		r.indexer, r.row = x, resize(r.row, len(v.layout.def.Columns))
	}
	return nil
}

func (r *vectorReader) components(value types.Value, buffer *[]float32) []float32 {
	if value.IsNull() {
		return nil
	}
	return r.typ.Components(value, buffer)
}

// Vector returns a row's vector, as indexes.Table asks.
func (r *vectorReader) Vector(row RowID, buffer *[]float32) ([]float32, error) {
	if id := r.view.actual(row); r.column[0] >= 0 {
		value, err := r.view.Value(r.counter, id, r.column[0])
		return r.components(value, buffer), err
	} else if _, err := r.view.evalRow(r.counter, r.indexer, id, r.row, &r.key); err != nil {
		return nil, err
	}
	return r.components(r.key.values[0], buffer), nil
}

// prefetchBytes is about how much of the vectors to come is asked for from memory.
const prefetchBytes = 2048

// each yields the vectors of the rows from lo up to hi, and nil for NULL. All ids but those in within are final.
func (r *vectorReader) each(ctx context.Context, lo, hi RowID, within *RowSet, yield func(RowID, []float32) error) error {
	v, s := r.view, &r.scanner
	if r.indexer == nil {
		s.Reset(v, r.counter, r.column[:], within)
		return s.each(ctx, v.actual(lo), v.actual(hi), func() error {
			values := s.Columns[0]
			ahead := min(1+prefetchBytes/max(values[0].Len(), 256), len(values))
			for i, value := range values {
				if i+ahead < len(values) && s.IDs[i+ahead] != s.IDs[i+ahead-1]+1 { // the CPU foresees only adjacent rows
					next := values[i+ahead].Bytes()
					kernel.Prefetch(next[:min(len(next), prefetchBytes)])
				}
				if err := yield(v.final(s.IDs[i]), r.components(value, &r.widened)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	columns, err := r.indexer.reads()
	if err != nil {
		return err
	}
	s.Reset(v, r.counter, columns, within)
	return s.eachRow(ctx, v.actual(lo), v.actual(hi), func(id RowID, row []types.Value) error {
		if ok, err := r.indexer.eval(row, &r.key); !ok || err != nil {
			return err
		}
		return yield(v.final(id), r.components(r.key.values[0], &r.widened))
	})
}

func (v *View) vectorShelf(index OID) *shelf {
	if index == 0 {
		return nil
	}
	return v.shelf(index)
}

func (sh *shelf) vectorParts(dst []*indexes.Part) []*indexes.Part {
	for _, p := range sh.parts {
		if p.vectors != nil {
			dst = append(dst, p.vectors)
		}
	}
	return dst
}

// vectorIndex returns the model and the parts of an index. The model is nil while there has been nothing to learn from.
func (v *View) vectorIndex(index OID) (*indexes.Model, []*indexes.Part, error) {
	switch sh := v.vectorShelf(index); {
	case sh == nil:
		return nil, nil, nil
	case sh.damage != nil:
		return nil, nil, sh.damage
	default:
		return sh.model, sh.vectorParts(nil), nil
	}
}

// Clusters describes the clusters of a vector index.
func (v *View) Clusters(index OID) ([]indexes.Cluster, error) {
	model, parts, err := v.vectorIndex(index)
	if model == nil {
		return nil, err
	}
	return model.Clusters(parts), nil
}

// IndexSizes breaks down the size of a vector index.
func (v *View) IndexSizes(index OID) ([]indexes.Size, error) {
	model, parts, err := v.vectorIndex(index)
	if model == nil {
		return nil, err
	}
	return model.Sizes(parts), nil
}

// Members yields, in no order, each row of the view that is in a cluster of the index, with that cluster's number.
func (v *View) Members(index OID, yield func(RowID, int) error) error {
	_, parts, err := v.vectorIndex(index)
	for i := 0; err == nil && i < len(parts); i++ {
		err = parts[i].Members(func(row RowID, cluster int) error {
			if id := v.actual(row); v.Visible(id) {
				return yield(id, cluster)
			}
			return nil
		})
	}
	return err
}

// SearchCost estimates the nanoseconds that Nearest takes to find k rows through an index, if a share of all is allowed.
func (v *View) SearchCost(index OID, k int, share float64) (cost float64) {
	rows := v.Rows()
	if _, parts, _ := v.vectorIndex(index); len(parts) > 0 {
		from := v.actual(v.shelf(index).covered())
		cost, rows = indexes.Cost(parts, k, share), v.base.live.Count(from, rowset.End)+v.own.live.Count(from, rowset.End)
	}
	return cost + indexes.ScanCost(float64(rows)*share, int(v.layout.catalog.Index(index).Keys[0].Type.Mod))
}

// Nulls returns the rows that Nearest leaves out because their vector is NULL, or nil if there are none.
// It takes Search's Index and Column.
func (v *View) Nulls(c *pages.Counter, index OID, column int) (nulls *RowSet, err error) {
	r := searchers.Get().(*searcher)
	defer searchers.Put(r)
	if err := r.reset(v, c, index, column); err != nil {
		return nil, err
	}
	add := func(row RowID, vector []float32) error {
		if id := v.actual(row); vector == nil && v.Visible(id) {
			if nulls == nil {
				nulls = new(RowSet)
			}
			nulls.Add(id)
		}
		return nil
	}
	var covered RowID
	if sh := v.vectorShelf(index); sh != nil && sh.damage == nil {
		covered, r.parts = sh.covered(), sh.vectorParts(r.parts[:0])
		for _, p := range r.parts {
			for row := range p.Nulls().All() {
				_ = add(row, nil)
			}
		}
	}
	for _, s := range []*store{v.base, v.own} {
		for _, p := range s.shelves[0].parts {
			if err != nil || v.final(p.hi) <= covered {
				continue
			}
			if column := r.column[0]; column < 0 || p.column(column) == nil || p.column(column).Bytes.Lengths != nil {
				err = r.each(context.Background(), max(v.final(p.lo), covered), v.final(p.hi), nil, add)
			}
		}
	}
	return nulls, err
}
