package define

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/planner/parse"
)

func (r *resolver) truncate(n *ast.TruncateStmt) {
	var tables []*catalog.Table
	for _, name := range n.Relations {
		if t := r.storedTable(name.GetRangeVar(), AccessExclusive); !slices.Contains(tables, t) {
			tables = append(tables, t)
		}
	}
	for i := 0; i < len(tables); i++ {
		t := tables[i]
		refuse(r.Require(r.User, t, catalog.Truncate))
		r.lock(t.OID, AccessExclusive)
		for _, k := range r.Referencing(t.OID) {
			other := r.table(k.Parent)
			if slices.Contains(tables, other) {
				continue
			}
			if n.Behavior != ast.DropBehavior_DROP_CASCADE {
				refuse(sqlerr.New(sqlerr.FeatureNotSupported, "cannot truncate a table referenced in a foreign key constraint").
					WithDetail(`Table "%s" references "%s".`, other.Name, t.Name).
					WithHint(`Truncate table "%s" at the same time, or use TRUNCATE ... CASCADE.`, other.Name))
			}
			r.notice(`truncate cascades to table "%s"`, other.Name)
			tables = append(tables, other)
		}
		r.do(Truncate{t})
		for s := range catalog.Only[*catalog.Sequence](r.Dependents(t.OID)) {
			if n.RestartSeqs {
				r.requireOwner(s)
				r.do(Restart{s, s.Start})
			}
		}
	}
}

// mayMaintain reports whether the user may vacuum, analyze or reindex a table.
func (r *resolver) mayMaintain(t *catalog.Table) bool {
	return r.Allowed(r.User, t, catalog.Maintain) || r.Owns(r.User, r.Object(r.DB))
}

// maintained lists the tables that the user may maintain, in a schema or, if that is zero, in the database.
func (r *resolver) maintained(schema catalog.OID) (tables []*catalog.Table) {
	for t := range catalog.Only[*catalog.Table](r.Objects) {
		othersTemporary := t.IsTemporary() && r.NameOf(t.Parent) != r.TempSchema
		if t.Kind == catalog.Stored && (schema == 0 || t.Parent == schema) && !othersTemporary && r.mayMaintain(t) {
			tables = append(tables, t)
		}
	}
	return tables
}

// vacuum serves VACUUM and ANALYZE. Statistics follow the rows by themselves, so ANALYZE only has names to check.
func (r *resolver) vacuum(n *ast.VacuumStmt) {
	for name := range byName(n.Options) {
		if !slices.Contains([]string{
			"analyze", "verbose", "full", "freeze", "skip_locked", "index_cleanup", "truncate", "parallel",
			"disable_page_skipping", "process_main", "process_toast", "skip_database_stats", "buffer_usage_limit",
		}, name) {
			fail(sqlerr.SyntaxError, `unrecognized VACUUM option "%s"`, name)
		}
	}
	var tables []*catalog.Table
	if len(n.Rels) == 0 {
		tables = r.maintained(0)
	}
	for _, node := range n.Rels {
		named := node.GetVacuumRelation()
		t, ok := r.relation(named.Relation, false).(*catalog.Table)
		if !ok || t.Kind != catalog.Stored || !r.mayMaintain(t) {
			r.tell(sqlerr.New(sqlerr.Warning, `skipping "%s" --- not a table that you may vacuum or analyze`, named.Relation.Relname))
			continue
		}
		for _, name := range parse.Names(named.VaCols) {
			column(t, name)
		}
		tables = append(tables, t)
	}
	for _, t := range tables {
		if n.IsVacuumcmd {
			r.do(Vacuum{t})
		}
	}
}

func concurrently(n *ast.ReindexStmt) bool { return isOn(byName(n.Params)["concurrently"]) }

func (r *resolver) reindex(n *ast.ReindexStmt) {
	for name := range byName(n.Params) {
		unsupported(name != "concurrently" && name != "verbose", "REINDEX option %s", name)
	}
	var tables []*catalog.Table
	var only catalog.Object
	switch n.Kind {
	case ast.ReindexObjectType_REINDEX_OBJECT_INDEX:
		only = r.relation(n.Relation, false)
		requireKind(only, "index")
		tables = append(tables, r.table(only.(*catalog.Index).Table))
	case ast.ReindexObjectType_REINDEX_OBJECT_TABLE:
		tables = append(tables, r.storedTable(n.Relation, buildLock(concurrently(n))))
	case ast.ReindexObjectType_REINDEX_OBJECT_SCHEMA:
		tables = r.maintained(r.schema(n.Name).OID)
	case ast.ReindexObjectType_REINDEX_OBJECT_DATABASE:
		if n.Name != "" && n.Name != r.NameOf(r.DB) {
			fail(sqlerr.FeatureNotSupported, "can only reindex the currently open database")
		}
		tables = r.maintained(0)
	}
	for _, t := range tables {
		if !r.mayMaintain(t) {
			fail(sqlerr.InsufficientPrivilege, "permission denied for table %s", t.Name)
		}
		r.lock(t.OID, buildLock(concurrently(n)))
		for _, ix := range r.Indexes(t.OID) {
			if only == nil || only == catalog.Object(ix) {
				r.lock(ix.OID, ShareUpdateExclusive)
				r.do(Reindex{ix, concurrently(n)})
			}
		}
	}
}
