package ddl

import (
	"context"

	"vorodb/internal/catalog"
	"vorodb/planner/define"
)

// BeforeCommit carries out the ON COMMIT clauses of the session's temporary tables.
// A session that has no temporary schema need not call it.
func BeforeCommit(ctx context.Context, env Env) error {
	c := env.Tx.Catalog()
	schema := c.Named(catalog.Schemas, env.Planner.DB, env.Planner.TempSchema)
	if schema == nil {
		return nil
	}
	var dropped []catalog.OID
	for t := range catalog.Only[*catalog.Table](c.Children(catalog.Relations, schema.Head().OID)) {
		switch t.OnCommit {
		case catalog.DropTable:
			dropped = append(dropped, t.OID)
		case catalog.DeleteRows:
			rows, err := env.Tx.Latest().Table(t.OID)
			if err == nil && rows.Rows() > 0 {
				err = env.Tx.Truncate(ctx, t.OID)
			}
			if err != nil {
				return err
			}
		}
	}
	return discard(ctx, env, dropped)
}

// DropTemporary drops the session's temporary schema, with all that is in it. If the session has no name for one,
// as when the server starts, it drops those of all sessions in all databases.
func DropTemporary(ctx context.Context, env Env) error {
	c := env.Tx.Catalog()
	var dropped []catalog.OID
	for db := range c.Children(catalog.Databases, 0) {
		for s := range catalog.Only[*catalog.Schema](c.Children(catalog.Schemas, db.Head().OID)) {
			if s.Temporary && (env.Planner.TempSchema == "" || s.Name == env.Planner.TempSchema) {
				dropped = append(dropped, s.OID)
			}
		}
	}
	return discard(ctx, env, dropped)
}

func discard(ctx context.Context, env Env, oids []catalog.OID) error {
	if len(oids) == 0 {
		return nil
	}
	_, err := Run(ctx, env, define.Discard(oids...))
	return err
}
