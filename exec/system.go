package exec

import (
	"cmp"
	"maps"
	"slices"

	"vorodb/exec/syscat"
	"vorodb/internal/catalog"
	"vorodb/internal/types"
	"vorodb/wire"
)

// StateRows returns the rows of the system views that show sessions.
func (s *Session) StateRows(relation string) (rows []syscat.Fields) {
	switch relation {
	case "pg_settings":
		for _, row := range s.settings.All() {
			rows = append(rows, syscat.Fields{
				"name": row.Name, "setting": row.Setting, "unit": orNull(row.Unit), "short_desc": row.Description,
				"context": row.Context, "vartype": row.Type, "source": row.Source, "min_val": orNull(row.Min), "max_val": orNull(row.Max),
				"enumvals": row.Choices, "boot_val": row.Boot, "reset_val": row.Reset, "pending_restart": false,
			})
		}
	case "pg_stat_activity":
		for _, other := range s.server.allSessions() {
			rows = append(rows, other.activityRow(s.catalog(), s.user()))
		}
	case "pg_prepared_statements":
		for _, name := range slices.Sorted(maps.Keys(s.statements)) {
			if name != "" {
				rows = append(rows, s.statementRow(name))
			}
		}
	case "pg_cursors":
		for _, p := range slices.SortedFunc(maps.Values(s.portals), func(a, b *portal) int { return cmp.Compare(a.serial, b.serial) }) {
			if p.name != "" {
				rows = append(rows, syscat.Fields{
					"name": p.name, "statement": p.statement.query, "creation_time": p.created,
					"is_holdable": p.holdable(), "is_binary": p.cursor != nil && p.cursor.Binary, "is_scrollable": p.scroll,
				})
			}
		}
	}
	return rows
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func (s *Session) statementRow(name string) syscat.Fields {
	st := s.statements[name]
	params := make([]types.OID, len(st.params))
	for i, t := range st.params {
		params[i] = t.OID
	}
	var columns []types.OID
	results, _ := s.resultsOf(st.plan)
	for _, result := range results {
		columns = append(columns, result.Type.OID)
	}
	return syscat.Fields{
		"name": name, "statement": st.query, "prepare_time": st.prepared, "parameter_types": params, "result_types": columns,
		"from_sql": st.fromSQL, "generic_plans": st.uses, "custom_plans": 0,
	}
}

var idleStates = map[wire.Status]string{wire.Idle: "idle", wire.InTransaction: "idle in transaction", wire.Failed: "idle in transaction (aborted)"}

// activityRow describes a session to a viewer, who sees what it does only with the privileges of its role.
// It may be called from any goroutine.
func (s *Session) activityRow(c *catalog.Catalog, viewer catalog.OID) syscat.Fields {
	a := &s.activity
	a.mu.Lock()
	defer a.mu.Unlock()
	row := syscat.Fields{
		"datid": s.database, "datname": c.NameOf(s.database), "pid": int(s.id), "usesysid": s.login, "usename": c.NameOf(s.login),
		"application_name": a.application, "query": "<insufficient privilege>",
	}
	if !c.ActsAs(viewer, s.login) {
		return row
	}
	host, port := hostAndPort(s.conn.RemoteAddr())
	maps.Copy(row, syscat.Fields{
		"client_addr": host, "client_port": port, "backend_start": s.connected, "backend_type": "client backend",
		"xact_start": a.txStart, "query_start": a.queryStart, "state_change": a.stateChange, "state": "active", "query": shorten(a.query),
	})
	if !a.running {
		row["state"], row["wait_event_type"], row["wait_event"] = idleStates[a.status], "Client", "ClientRead"
	} else if s.storage.Waiting() {
		row["wait_event_type"] = "Lock"
	}
	return row
}
