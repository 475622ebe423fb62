package exec_test

import (
	"fmt"
	"strings"
	"testing"

	"vorodb/internal/server"
	"vorodb/test/harness"
)

// Left alone, each of these would run for minutes or for ever.
func TestLongOperationsCanBeStopped(t *testing.T) {
	s := harness.Start(t)
	admin, blocker, worker := s.Connect(), s.Connect(), s.Connect()
	expect(t, admin, `CREATE TABLE points AS SELECT i AS id, ARRAY[i, i % 7]::vector(2) AS feat FROM generate_series(1, 50000) i;
		CREATE INDEX ON points USING rpcl (feat); CREATE TABLE keys (id int PRIMARY KEY); INSERT INTO keys VALUES (1);
		CREATE TABLE locked (id int); CREATE TABLE sink (id bigint)`, "")
	expect(t, blocker, "BEGIN; UPDATE keys SET id = 2; LOCK locked; SELECT pg_advisory_xact_lock(1)", "")
	pid := worker.PgConn().PID()
	const costly = "length(md5(repeat('x', 900000 + id)))"
	waits := []string{"DELETE FROM keys", "INSERT INTO keys VALUES (2)", "INSERT INTO locked VALUES (1)", "SELECT pg_advisory_lock(1)",
		"CREATE INDEX CONCURRENTLY ON keys (id)"}
	for _, sql := range append(waits,
		"SELECT a.id FROM points a, points b ORDER BY a.id * 7 % 11 + b.id LIMIT 1000",
		"SELECT count(*) FROM points a JOIN points b ON a.id / 90000 = b.id / 90000",
		"SELECT sum((SELECT max(id) FROM (SELECT id FROM points ORDER BY feat <-> a.feat LIMIT 40000) n)) FROM points a",
		"SELECT id FROM points WHERE "+costly+" = 0 ORDER BY feat <-> '[1,1]' LIMIT 1",
		"SELECT repeat('a', 5000000) ~ '(a{1,30}){1,30}b'",
		"SELECT regexp_count(repeat('a', 1000000), 'a*b|a')",
		"SELECT repeat('a', 5000000) LIKE '%' || repeat('a_', 2000) || 'b%'",
		"SELECT btrim(repeat('é', 200000), repeat('b', 200000 + id) || 'é') FROM points",
		"WITH RECURSIVE r AS (SELECT 1 UNION ALL TABLE r) SELECT count(*) FROM r",
		"INSERT INTO sink SELECT generate_series(1, 1e15::bigint)",
		"COPY (SELECT generate_series(1, 1e15::bigint)) TO STDOUT",
		"COPY sink FROM STDIN",
		"CREATE INDEX ON points ("+costly+")",
		"CREATE INDEX ON points USING rpcl (feat) WHERE "+costly+" > 0",
		"ALTER TABLE points ALTER id TYPE bigint USING "+costly,
	) {
		expect(t, worker, "SET statement_timeout = 0", "")
		result := make(chan string)
		go func() { result <- answer(worker, sql) }()
		await(t, admin, fmt.Sprintf("SELECT state, query FROM pg_stat_activity WHERE pid = %d", pid), "active|"+sql)
		expect(t, admin, fmt.Sprintf("SELECT pg_sleep(0.02), pg_cancel_backend(%d)", pid), "|t")
		if got := <-result; got != "57014" {
			t.Errorf("%s gives %q when it is cancelled", sql, got)
		}
		expect(t, worker, "SET statement_timeout = 30", "")
		expect(t, worker, sql, "57014")
	}
	expect(t, worker, "SET statement_timeout = 0; SET lock_timeout = 1", "")
	for _, sql := range waits {
		expect(t, worker, sql, "55P03")
	}
	expect(t, blocker, "SET idle_in_transaction_session_timeout = 1", "")
	expect(t, admin, "SELECT id FROM keys FOR UPDATE", "1")
}

func TestHugeValuesCountAsMemory(t *testing.T) {
	s := harness.Start(t, func(c *server.Config) { c.SQL.QueryMemory, c.Log = 8<<20, nil })
	conn := s.Connect()
	wide := "SELECT x" + strings.Repeat(", x", 20) + " FROM repeat('x', 900000) x"
	for _, sql := range []string{
		"SELECT length(repeat('x', 9000000))",
		"SELECT length(string_agg(repeat('x', 1000), '')) FROM generate_series(1, 9000)",
		"SELECT count(DISTINCT repeat('x', 1000) || i) FROM generate_series(1, 9000) i",
		"SELECT count(*) FROM generate_series(1, 1e6::int) a JOIN generate_series(1, 1e6::int) b ON a = b",
		"SELECT max(repeat('x', 100000) || i) < '' FROM generate_series(1, 100) i GROUP BY i",
		"SELECT cardinality(regexp_split_to_array(repeat('x', 2000000), ''))",
		"SELECT array_fill(0e-16000, '{1000}')",
		"COPY (SELECT array_fill(0e-16000, '{1000}')) TO STDOUT",
		"SELECT inverse_covariance(array_fill(1, '{2000}')::vector)",
		wide,
		"COPY (" + wide + ") TO STDOUT",
		"SELECT count(pg_advisory_xact_lock(i)) FROM generate_series(1, 100001) i",
	} {
		if got := answer(conn, sql); got != "53200" {
			t.Errorf("%s gives %.20q", sql, got)
		}
	}
	// Lack of memory is no fault of the row, so COPY must not skip it.
	expect(t, conn, "CREATE TABLE docs (doc jsonb)", "")
	document := strings.NewReader("[" + strings.Repeat("1,", 1_000_000) + "1]\n")
	if _, err := conn.PgConn().CopyFrom(t.Context(), document, "COPY docs FROM STDIN (ON_ERROR ignore)"); !strings.Contains(fmt.Sprint(err), "53200") {
		t.Errorf("COPY of a large document gives %v", err)
	}
	expect(t, conn, "SELECT count(pg_advisory_xact_lock(i % 100)) FROM generate_series(1, 100001) i", "100001")
	if held := s.SQL().Stats().QueryMemory; held != 0 {
		t.Errorf("%d bytes are still charged", held)
	}
}

func TestListsOfRowsCountAsMemory(t *testing.T) {
	conn := harness.Start(t, func(c *server.Config) { c.SQL.QueryMemory, c.Log = 1000<<10, nil }).Connect()
	expect(t, conn, `CREATE TABLE points (id int PRIMARY KEY, feat vector(1)); CREATE TABLE marks (id int REFERENCES points);
		INSERT INTO points SELECT i, ARRAY[i] FROM generate_series(1, 70000) i; CREATE INDEX points_feat ON points USING rpcl (feat)`, "")
	expect(t, conn, "SELECT count(*) FROM vorodb_row_clusters('points_feat')", "53200")

	// A bulk load keeps only the keys whose parents are still to come.
	expect(t, conn, "INSERT INTO marks SELECT generate_series(0, 70000)", "23503")
	expect(t, conn, "WITH added AS (INSERT INTO marks SELECT id FROM points) DELETE FROM points WHERE id = 1", "23503")
	expect(t, conn, "INSERT INTO marks SELECT id FROM points", "")
	expect(t, conn, "CREATE TABLE chain (id int PRIMARY KEY, next int REFERENCES chain)", "")
	expect(t, conn, "INSERT INTO chain SELECT i, i % 30000 + 1 FROM generate_series(1, 30000) i", "")
	expect(t, conn, "INSERT INTO chain SELECT -i, -i - 30000 FROM generate_series(1, 30000) i", "53200")
}
