package syscat

import (
	"vorodb/internal/catalog"
)

func (r *reader) indexesSize(table catalog.OID) (bytes int64) {
	for _, ix := range r.Indexes(table) {
		bytes += r.storage().Size(ix.OID)
	}
	return bytes
}

func (g registrar) sizes() {
	size := of(func(r *reader, o catalog.Object, _ arguments) any { return r.storage().Size(o.Head().OID) })
	g.scalar("pg_table_size(regclass) int8", size)
	g.scalar("pg_relation_size(regclass, text?) int8", func(r *reader, args arguments) any {
		return choose(args[1].IsNull() || args[1].Text() == "main", size(r, args), 0) // there are no other forks
	})
	g.scalar("pg_indexes_size(regclass) int8", of(func(r *reader, o catalog.Object, _ arguments) any { return r.indexesSize(o.Head().OID) }))
	g.scalar("pg_total_relation_size(regclass) int8", of(func(r *reader, o catalog.Object, _ arguments) any {
		return r.storage().Size(o.Head().OID) + r.indexesSize(o.Head().OID)
	}))
	databaseSize := of(func(r *reader, db *catalog.Database, _ arguments) any {
		if err := r.Require(r.User, db, catalog.Connect); err != nil {
			return err
		}
		var bytes int64
		for o := range (catalog.Scope{Catalog: r.Catalog, DB: db.OID}).Objects {
			bytes += r.storage().Size(o.Head().OID)
		}
		return bytes
	})
	g.scalar("pg_database_size(oid) int8", databaseSize)
	g.scalar("pg_database_size(name) int8", byName(0, catalog.Databases, databaseSize))
}
