package syscat

import (
	"fmt"

	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/types"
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
	g.scalar("pg_size_pretty(int8) text", func(_ *reader, args arguments) any { return prettySize(args[0].Int()) })
	g.scalar("pg_size_pretty(numeric) text", func(r *reader, args arguments) any {
		bytes, err := builtin.Convert(r.session, args[0], types.Numeric, types.Int8, builtin.Explicit)
		return choose[any](err != nil, err, prettySize(bytes.Int()))
	})
}

// prettySize prints a size in the least unit that keeps it under 10,240, rounding halves away from zero.
func prettySize(bytes int64) string {
	const limit = 10 << 10
	if -limit < bytes && bytes < limit {
		return fmt.Sprint(bytes, " bytes")
	}
	units, halves := []string{"kB", "MB", "GB", "TB", "PB"}, bytes/512
	for len(units) > 1 && max(halves, -halves) >= 2*limit-1 {
		units, halves = units[1:], halves/1024
	}
	return fmt.Sprint((halves+choose[int64](halves < 0, -1, 1))/2, " ", units[0])
}
