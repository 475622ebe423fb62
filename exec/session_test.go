package exec_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"vorodb/internal/server"
	"vorodb/test/harness"
)

// answer runs SQL, and returns the first row of its last statement or its error's SQLSTATE.
func answer(conn *pgx.Conn, sql string) string {
	results, err := conn.PgConn().Exec(context.Background(), sql).ReadAll()
	if err != nil {
		return state(err)
	}
	if rows := results[len(results)-1].Rows; len(rows) > 0 {
		return string(bytes.Join(rows[0], []byte("|")))
	}
	return ""
}

func state(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return fmt.Sprint(err)
}

func expect(t testing.TB, conn *pgx.Conn, sql, want string) {
	t.Helper()
	if got := answer(conn, sql); got != want {
		t.Fatalf("%s\ngot %q, want %q", sql, got, want)
	}
}

// await repeats a query until it gives an answer.
func await(t *testing.T, conn *pgx.Conn, sql, want string) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); answer(conn, sql) != want && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	expect(t, conn, sql, want)
}

func login(t *testing.T, s *harness.Server, user, rest string) (*pgx.Conn, error) {
	conn, err := pgx.Connect(t.Context(), "postgres://"+user+"@"+s.Address()+"/"+rest)
	if err == nil {
		t.Cleanup(func() { conn.Close(context.Background()) })
	}
	return conn, err
}

func TestConcurrentSignals(t *testing.T) {
	s := harness.Start(t)
	admin, worker := s.Connect(), s.Connect()
	pid := worker.PgConn().PID()
	activity := fmt.Sprint("SELECT state, wait_event_type, query FROM pg_stat_activity WHERE pid = ", pid)
	interrupt := func(sql, wait string, stop func(), want string) {
		t.Helper()
		result := make(chan string)
		go func() { result <- answer(worker, sql) }()
		await(t, admin, activity, "active|"+wait+"|"+sql)
		if stop(); <-result != want {
			t.Fatalf("%s did not end with %s", sql, want)
		}
	}
	call := func(function string) func() {
		return func() { expect(t, admin, fmt.Sprintf("SELECT %s(%d)", function, pid), "t") }
	}

	call("pg_cancel_backend")() // an idle session ignores it
	expect(t, worker, "CREATE TEMP TABLE scratch (id int); SELECT pg_advisory_lock(1)", "")
	expect(t, admin, "SELECT pg_advisory_lock(2)", "")
	interrupt("SELECT pg_sleep(60)", "", func() { _ = worker.PgConn().CancelRequest(t.Context()) }, "57014")
	interrupt("SELECT pg_advisory_lock(2)", "Lock", call("pg_cancel_backend"), "57014")
	expect(t, worker, "BEGIN", "")
	expect(t, admin, activity, "idle in transaction|Client|BEGIN")
	interrupt("SELECT pg_sleep(60)", "", call("pg_terminate_backend"), "57P01")
	await(t, admin, activity, "")
	expect(t, admin, "SELECT pg_try_advisory_lock(1), count(*) FROM pg_class WHERE relname = 'scratch'", "t|0")
}

func TestPanicLeavesNoLock(t *testing.T) {
	var armed atomic.Bool
	s := harness.Start(t, func(c *server.Config) {
		c.Log = slog.New(slog.DiscardHandler)
		c.SQL.Observe = func(time.Duration, bool) {
			if armed.Swap(false) {
				panic("on purpose")
			}
		}
	})
	victim, other := s.Connect(), s.Connect()
	expect(t, victim, "CREATE TABLE t (id int PRIMARY KEY); COMMIT; BEGIN; SELECT pg_advisory_lock(1); INSERT INTO t VALUES (1); LOCK t", "")
	armed.Store(true)
	expect(t, victim, "SELECT 1", "XX000")
	expect(t, other, "INSERT INTO t VALUES (1) RETURNING pg_try_advisory_lock(1)", "t")
}

func TestLogin(t *testing.T) {
	s := harness.Start(t)
	expect(t, s.Connect(), `CREATE ROLE app LOGIN PASSWORD 'p' CONNECTION LIMIT 1; ALTER ROLE app SET lock_timeout = '3s';
		CREATE ROLE barred PASSWORD 'p'; CREATE ROLE expired LOGIN PASSWORD 'p' VALID UNTIL '2001-01-01';
		CREATE ROLE readers; GRANT readers TO app; CREATE TABLE private (id int)`, "")
	for _, c := range []struct{ user, rest, want string }{
		{"app:wrong", "postgres", "28P01"},
		{"nobody:p", "postgres", "28P01"},
		{"expired:p", "postgres", "28P01"},
		{"barred:p", "postgres", "28000"},
		{"app:p", "missing", "3D000"},
		{"app:p", "postgres?nonsense=1", "42704"},
		{"app:p", "postgres?is_superuser=on", "55P02"},
		{"app:p", "postgres?role=postgres", "42501"},
		{"app:p", "postgres?session_authorization=postgres", "42501"},
		{"app:p", "postgres?replication=true", "42501"},
	} {
		if _, err := login(t, s, c.user, c.rest); state(err) != c.want {
			t.Errorf("%s at %s: got %v, want %s", c.user, c.rest, err, c.want)
		}
	}
	app, err := login(t, s, "app:p", "postgres")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := login(t, s, "app:p", "postgres"); state(err) != "53300" {
		t.Errorf("a second connection got %v", err)
	}
	for _, step := range [][2]string{
		{"SHOW lock_timeout", "3s"},
		{"TABLE private", "42501"},
		{"SET ROLE postgres", "42501"},
		{"SELECT set_config('Session_Authorization', 'postgres', false)", "42501"},
		{"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'postgres'", "42501"},
		{"SELECT query FROM pg_stat_activity WHERE usename = 'postgres'", "<insufficient privilege>"},
		{"SET ROLE readers; SELECT current_user, session_user", "readers|app"},
		{"RESET ALL; SELECT current_user", "readers"},
		{"DISCARD ALL", ""},
		{"SELECT current_user", "app"},
	} {
		expect(t, app, step[0], step[1])
	}
}

func TestPreparedStatementLosesItsPrivilege(t *testing.T) {
	conn := harness.Start(t).Connect()
	expect(t, conn, "CREATE ROLE app; CREATE TABLE t AS SELECT 7 AS id; PREPARE p AS TABLE t; EXECUTE p", "7")
	expect(t, conn, "SET ROLE app; EXECUTE p", "42501")
	expect(t, conn, "GRANT SELECT ON t TO app; SET LOCAL ROLE app; EXECUTE p", "7")
	expect(t, conn, "REVOKE SELECT ON t FROM app; SET LOCAL ROLE app; EXECUTE p", "42501")
}

func TestPlanFollowsTableSize(t *testing.T) {
	conn := harness.Start(t).Connect()
	expect(t, conn, "CREATE TABLE t (id int); PREPARE p AS TABLE t", "")
	for _, rows := range []int{10, 1000} {
		plan := answer(conn, fmt.Sprintf("DELETE FROM t; INSERT INTO t SELECT generate_series(1, %d); EXPLAIN EXECUTE p", rows))
		if !strings.Contains(plan, fmt.Sprintf(" rows=%d ", rows)) {
			t.Errorf("with %d rows the plan is %s", rows, plan)
		}
	}
}

func TestMemoryLimits(t *testing.T) {
	s := harness.Start(t, func(c *server.Config) { c.SQL.QueryMemory, c.SQL.TotalQueryMemory = 4<<20, 5<<20 })
	first, second := s.Connect(), s.Connect()
	const rows = "SELECT repeat(i::text, 1000) FROM generate_series(1, %d) i"
	expect(t, first, fmt.Sprintf(rows+" ORDER BY 1", 5000), "53200")
	expect(t, first, fmt.Sprintf("DECLARE c CURSOR WITH HOLD FOR "+rows, 999), "")
	expect(t, second, fmt.Sprintf("DECLARE c CURSOR WITH HOLD FOR "+rows, 999), "53200")
	expect(t, first, "CLOSE c", "")
	expect(t, first, "SELECT 1 IN (0"+strings.Repeat(",0", 50_000)+")", "53200")
	if held := s.SQL().Stats().QueryMemory; held != 0 {
		t.Errorf("%d bytes are still charged", held)
	}
}

func TestSlowLogHoldsNoPassword(t *testing.T) {
	var log bytes.Buffer
	s := harness.Start(t, func(c *server.Config) {
		c.SQL.SlowQuery, c.Log = time.Nanosecond, slog.New(slog.NewTextHandler(&log, nil))
	})
	conn := s.Connect()
	expect(t, conn, "CREATE ROLE app PassWord 'hunter2'", "")
	expect(t, conn, "ALTER ROLE app PASSWORD 'hunter2' 'hunter2'", "42601")
	if err := s.Stop(); err != nil {
		t.Fatal(err)
	}
	if text := log.String(); strings.Contains(text, "hunter2") || !strings.Contains(text, "CREATE ROLE app PassWord ...") {
		t.Errorf("the log is:\n%s", text)
	}
}

// BenchmarkRoundTrip includes the client, which runs in the same process.
func BenchmarkRoundTrip(b *testing.B) {
	s := harness.Start(b)
	conn := s.Connect()
	expect(b, conn, "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT i, i FROM generate_series(1, 100000) i", "")
	for name, sql := range map[string]string{"constant": "SELECT 1", "key": "SELECT n FROM t WHERE id = 4321"} {
		b.Run(name+"/simple", func(b *testing.B) {
			for b.Loop() {
				if err := conn.PgConn().Exec(context.Background(), sql).Close(); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(name+"/prepared", func(b *testing.B) {
			_, err := conn.Prepare(b.Context(), name, sql)
			for b.Loop() {
				if err == nil {
					_, err = conn.PgConn().ExecPrepared(context.Background(), name, nil, nil, nil).Close()
				}
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
