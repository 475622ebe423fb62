package test

import (
	"context"
	"strings"
	"testing"

	"vorodb/internal/server"
	"vorodb/test/harness"
)

// BenchmarkStatements runs the executor's main operators in process, to be profiled.
func BenchmarkStatements(b *testing.B) {
	conn := harness.Start(b, func(c *server.Config) { c.SQL.Engine.CacheBytes = 1 << 30 }).Connect()
	execute := func(b *testing.B, sql string) {
		if _, err := conn.Exec(b.Context(), sql); err != nil {
			b.Fatal(err)
		}
	}
	execute(b, `CREATE TABLE orders AS SELECT n AS id, n * 7 % 10000 AS customer, sin(n) AS amount,
		jsonb_build_object('kind', 'k' || n % 20, 'size', n % 1000) AS doc FROM generate_series(1, 300000) n;
		CREATE TABLE customers AS SELECT n AS id, n % 10 AS region FROM generate_series(0, 9999) n`)
	for _, statement := range [][2]string{
		{"aggregate", "SELECT count(*), sum(amount), max(customer) FROM orders"},
		{"join", "SELECT region, sum(amount) FROM orders JOIN customers c ON c.id = customer GROUP BY region"},
		{"sort", "SELECT id FROM orders ORDER BY amount OFFSET 299999"},
		{"jsonb", "SELECT count(*) FROM orders WHERE (doc ->> 'size')::int < 100"},
	} {
		b.Run(statement[0], func(b *testing.B) {
			for b.Loop() {
				execute(b, statement[1])
			}
		})
	}
}

// BenchmarkSmallSearch searches so few rows that what remains is the fixed cost of a statement.
func BenchmarkSmallSearch(b *testing.B) {
	conn := harness.Start(b).Connect().PgConn()
	err := conn.Exec(b.Context(), `CREATE TABLE t (id bigint PRIMARY KEY, tag int, feat vector(60));
		INSERT INTO t SELECT n, n, ARRAY(SELECT sin(n * i) FROM generate_series(1, 60) i) FROM generate_series(1, 200) n;
		CREATE INDEX ON t USING rpcl (feat)`).Close()
	if err == nil {
		_, err = conn.Prepare(b.Context(), "search", "SELECT id FROM t ORDER BY feat <-> $1 LIMIT 10", nil)
	}
	vector := "[" + strings.Repeat("0.4828125,", 59) + "1]"
	b.Run("prepared", func(b *testing.B) {
		for params := [][]byte{[]byte(vector)}; err == nil && b.Loop(); {
			_, err = conn.ExecPrepared(context.Background(), "search", params, nil, nil).Close()
		}
	})
	b.Run("literal", func(b *testing.B) {
		for sql := "SELECT id FROM t ORDER BY feat <-> '" + vector + "' LIMIT 10"; err == nil && b.Loop(); {
			err = conn.Exec(context.Background(), sql).Close()
		}
	})
	if err != nil {
		b.Fatal(err)
	}
}
