package syscat

import (
	"vorodb/internal/catalog"
	"vorodb/internal/engine"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/internal/types/limit"
)

// ofVectorIndex makes a set function of a vector index. Centres tell of the rows, so the user must be allowed to read those.
func ofVectorIndex(body func(*reader, *engine.View, catalog.OID) (int, func(int) []any, error)) setFunction {
	return func(r *reader, args arguments) (int, func(int) []any, error) {
		ix, ok := r.local(args[0]).(*catalog.Index)
		if !ok || ix.Kind() != catalog.Vector {
			return 0, nil, sqlerr.New(sqlerr.WrongObjectType, `"%s" is not a vector index`, types.RegClass.Format(r.session, args[0]))
		}
		if err := r.Require(r.User, r.Table(ix.Table), catalog.Select); err != nil {
			return 0, nil, err
		}
		view, err := r.session.Transaction().Snapshot().Table(ix.Table)
		if err != nil {
			return 0, nil, err
		}
		return body(r, view, ix.OID)
	}
}

func (g registrar) clusters() {
	g.set("vorodb_clusters(regclass) cluster:int4 size:int8 radius:float8 centre:vector",
		ofVectorIndex(func(r *reader, view *engine.View, index catalog.OID) (int, func(int) []any, error) {
			clusters, err := view.Clusters(index)
			if err != nil {
				return 0, nil, err
			}
			sizes := make([]int, len(clusters)) // the index's own counts include deleted rows
			err = view.Members(index, func(_ engine.RowID, cluster int) error {
				sizes[cluster]++
				return r.session.Interrupted()
			})
			return len(clusters), func(i int) []any {
				return []any{i, sizes[i], types.Float(clusters[i].Radius), types.Floats(clusters[i].Centre)}
			}, err
		}))
	g.set("vorodb_row_clusters(regclass) row_id:tid cluster:int4",
		ofVectorIndex(func(r *reader, view *engine.View, index catalog.OID) (int, func(int) []any, error) {
			type member struct {
				row     engine.RowID
				cluster int
			}
			var list []member
			err := view.Members(index, func(row engine.RowID, cluster int) error {
				list = append(list, member{row, cluster})
				return limit.Hold(r.session, 16*cap(list))
			})
			return len(list), func(i int) []any { return []any{int64(list[i].row), list[i].cluster} }, err
		}))
	g.set("vorodb_index_size(regclass) component:text bytes:int8",
		ofVectorIndex(func(_ *reader, view *engine.View, index catalog.OID) (int, func(int) []any, error) {
			sizes, err := view.IndexSizes(index)
			return len(sizes), func(i int) []any { return []any{sizes[i].Component, sizes[i].Bytes} }, err
		}))
}
