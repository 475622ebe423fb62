package test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"vorodb/internal/client"
	"vorodb/internal/server"
	"vorodb/internal/sqlerr"
	"vorodb/test/harness"
)

func endsWith(t *testing.T, conn *pgx.Conn, sql string, want sqlerr.Code) {
	t.Helper()
	if _, err := conn.Exec(t.Context(), sql); client.Code(err) != want || (err == nil) != (want == "") {
		t.Errorf("%.60s: got %v, want %q", sql, err, want)
	}
}

func TestLimitsOfASession(t *testing.T) {
	s := harness.Start(t)
	var cursors strings.Builder
	for i := range 10_001 {
		fmt.Fprintf(&cursors, "DECLARE c%d CURSOR FOR SELECT 1;", i)
	}
	for _, sql := range []string{
		"BEGIN;" + cursors.String(),
		"BEGIN;" + strings.Repeat("SAVEPOINT s;", 100_001),
		"SELECT count(set_config('my.n' || i, '1', true)) FROM generate_series(1, 1001) i",
		"SELECT 1 IN (0" + strings.Repeat(",0", 1<<21) + ")",
		"SELECT /*" + strings.Repeat("x", 32<<20) + "*/ 1",
		"SELECT repeat('x', 257 << 20)",
	} {
		conn := s.Connect()
		endsWith(t, conn, sql, sqlerr.ProgramLimitExceeded)
		endsWith(t, conn, "ROLLBACK; SELECT 1", "")
	}
}

func TestTimeoutsEndUpkeepCursorsAndSessions(t *testing.T) {
	s := harness.Start(t, func(c *server.Config) { c.SQL.Engine.NoUpkeep = true })
	conn := s.Connect()
	endsWith(t, conn, `CREATE TABLE t AS SELECT i AS id, ARRAY[i, i % 7]::vector(2) AS feat FROM generate_series(1, 200000) i;
		CREATE INDEX t_feat ON t USING rpcl (feat); DELETE FROM t WHERE id % 2 = 0`, "")
	const endless = "FOR SELECT generate_series(1, 1e15::bigint)"
	for _, sql := range []string{"REINDEX INDEX t_feat", "REINDEX TABLE CONCURRENTLY t", "VACUUM t",
		"DECLARE c CURSOR WITH HOLD " + endless, "BEGIN; DECLARE c CURSOR " + endless + "; MOVE ALL c"} {
		conn := s.Connect()
		_, _ = conn.Exec(t.Context(), "SET statement_timeout = 1")
		endsWith(t, conn, sql, sqlerr.QueryCanceled)
	}

	// Each session holds a lock that only its end frees.
	for _, sql := range []string{"BEGIN; SET transaction_timeout = 200", "SET idle_session_timeout = 1"} {
		_, _ = s.Connect().Exec(t.Context(), "SELECT pg_advisory_lock(1);"+sql)
		endsWith(t, conn, "SELECT pg_advisory_xact_lock(1)", "")
	}
	endsWith(t, conn, "SET transaction_timeout = 10; SELECT pg_sleep(60)", sqlerr.TransactionTimeout)
}
