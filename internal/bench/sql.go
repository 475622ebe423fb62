package bench

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// job is work that every server does in the same way, on its table of the data.
type job struct {
	title string
	count int
	do    func(table string) operation
}

func (b *bench) raceJobs(ctx context.Context, jobs []job) error {
	for _, j := range jobs {
		var contenders []*contender
		for _, s := range b.servers {
			table, err := b.table(ctx, s, s.mainMethod())
			if err != nil {
				return err
			}
			contenders = append(contenders, &contender{server: s, rival: s.peer, count: j.count, do: j.do(table)})
		}
		if err := b.race(ctx, j.title, contenders); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) basics(ctx context.Context) error {
	return b.raceJobs(ctx, []job{
		{"SELECT 1", 10_000, func(string) operation { return statement("SELECT 1", nil) }},
		{"a lookup by key", 10_000, func(table string) operation {
			return statement("SELECT tag FROM "+table+" WHERE id = $1", func(i int) []any { return []any{i * 7919 % len(b.Data.Base)} })
		}},
		{"connecting", 200, func(string) operation { return reconnect }},
	})
}

// reconnect opens and closes another connection like conn.
func reconnect(ctx context.Context, conn *pgx.Conn, _ int, _ []int) ([]int, error) {
	other, err := pgconn.ConnectConfig(ctx, &conn.Config().Config)
	if err != nil {
		return nil, err
	}
	return nil, other.Close(ctx)
}

// analyticTables makes %[1]s, a table of %[3]d orders, and %[2]s, one of their customers.
var analyticTables = []string{
	"DROP TABLE IF EXISTS %[1]s, %[2]s",
	"CREATE TABLE %[1]s (id bigint PRIMARY KEY, customer int, amount float8, note text, doc jsonb)",
	`INSERT INTO %[1]s SELECT n, n * 7919 %% 50000, n * 104729 %% 1000003 / 100.0, md5(n::text),
	   jsonb_build_object('kind', 'k' || n %% 20, 'size', n %% 1000) FROM generate_series(1, %[3]d::bigint) n`,
	"CREATE TABLE %[2]s (id int PRIMARY KEY, region int)",
	"INSERT INTO %[2]s SELECT n, n %% 25 FROM generate_series(0, 49999) n",
}

var analyticQueries = []struct{ title, sql string }{
	{"aggregates", "SELECT (count(*) + sum(customer) + avg(amount))::bigint FROM %[1]s"},
	{"GROUP BY", "SELECT count(*) FROM (SELECT customer FROM %[1]s GROUP BY customer HAVING sum(amount) > 100000) g"},
	{"a hash join", "SELECT count(*) FROM %[1]s o JOIN %[2]s c ON c.id = o.customer GROUP BY c.region"},
	{"a sort by number", "SELECT id FROM %[1]s ORDER BY amount OFFSET %[3]d - 1"},
	{"a sort by text", "SELECT id FROM %[1]s ORDER BY note OFFSET %[3]d - 1"},
	{"the first ten of a sort", "SELECT id FROM %[1]s ORDER BY amount DESC LIMIT 10"},
	{"a jsonb containment filter", `SELECT count(*) FROM %[1]s WHERE doc @> '{"kind": "k7"}'`},
	{"a jsonb field filter", "SELECT count(*) FROM %[1]s WHERE (doc ->> 'size')::int < 100"},
}

func (b *bench) analytics(ctx context.Context) error {
	orders, customers := b.stem+"orders", b.stem+"customers"
	fill := func(format string) string { return fmt.Sprintf(format, orders, customers, b.JoinRows) }
	for _, s := range b.servers {
		b.logf("%s: filling %s", s.name, orders)
		s.drop = append(s.drop, orders, customers)
		for _, format := range analyticTables {
			if err := s.exec(ctx, fill(format)); err != nil {
				return err
			}
		}
		if err := errors.Join(s.analyze(ctx, orders), s.analyze(ctx, customers)); err != nil {
			return err
		}
	}
	for _, q := range analyticQueries {
		var contenders []*contender
		for _, s := range b.servers {
			contenders = append(contenders, &contender{server: s, rival: s.peer, count: 3, do: statement(fill(q.sql), nil)})
		}
		if err := b.race(ctx, fmt.Sprintf("%s over %d rows", q.title, b.JoinRows), contenders); err != nil {
			return err
		}
	}
	return nil
}
