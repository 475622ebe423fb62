package test

import (
	"context"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"vorodb/test/harness"
)

// relationalData has NULLs and repeats in every column but the keys, and btrees of several kinds.
const relationalData = `
CREATE TABLE r0 (k int PRIMARY KEY, a int, b bigint, c float8);
CREATE TABLE r1 (k int PRIMARY KEY, a int, b bigint, c float8);
CREATE TABLE r2 (k int, a smallint, b int, c float8);
INSERT INTO r0 SELECT i, nullif(i * 7 % 9, 3), nullif(i * i % 7, 4), nullif(i % 5, 2) / 2.0 FROM generate_series(1, 24) i;
INSERT INTO r1 SELECT i * 2, nullif(i % 4, 1), nullif(i * 5 % 11, 6), nullif(i % 3, 0) FROM generate_series(0, 11) i;
INSERT INTO r2 SELECT nullif(i % 6, 5), nullif(i % 3, 2), i, i - 4 FROM generate_series(1, 9) i;
CREATE INDEX ON r0 (a, b); CREATE INDEX ON r0 (c DESC); CREATE INDEX ON r1 ((a + b)); CREATE INDEX ON r1 (b) WHERE a > 1;`

// queryMaker writes random queries. Every relation in them has the columns k, a, b and c, and every LIMIT and
// ranking follows a total order, so each query has one right set of rows.
type queryMaker struct {
	*rand.Rand
	aliases int
}

func (m *queryMaker) pick(choices ...string) string { return choices[m.IntN(len(choices))] }

func (m *queryMaker) alias() string {
	m.aliases++
	return fmt.Sprint("t", m.aliases)
}

func (m *queryMaker) column(scope []string) string {
	return scope[max(m.IntN(len(scope)), m.IntN(len(scope)))] + "." + m.pick("k", "a", "b", "c")
}

func (m *queryMaker) value(scope []string, depth int) string {
	switch m.IntN(12) {
	case 0, 1:
		return fmt.Sprint(m.IntN(8))
	case 2:
		return fmt.Sprintf("(%s + %s)", m.column(scope), m.column(scope))
	case 3:
		return fmt.Sprintf("coalesce(%s, %d)", m.column(scope), m.IntN(4))
	case 4:
		return fmt.Sprintf("CASE WHEN %s THEN %s ELSE 1 END", m.condition(scope, depth-1), m.column(scope))
	case 5:
		if depth > 0 {
			return fmt.Sprintf("(SELECT %s FROM (%s) s)", m.pick("max(a)", "count(*)", "min(k)"), m.query(scope, depth-1))
		}
	}
	return m.column(scope)
}

func (m *queryMaker) condition(scope []string, depth int) string {
	switch kind := m.IntN(14); {
	case kind == 0:
		return m.column(scope) + m.pick(" IS NULL", " IS NOT NULL", " IN (1, 2, 6)", " NOT IN (0, 1, 2, 3, 5, 8, 13, 21)", " BETWEEN 2 AND 5")
	case kind <= 3:
		return m.condition(scope, depth-1) + " AND " + m.condition(scope, depth-1)
	case kind == 4:
		return fmt.Sprintf("%s(%s OR %s)", m.pick("", "NOT "), m.condition(scope, depth-1), m.condition(scope, depth-1))
	case kind == 5 && depth > 0:
		return fmt.Sprintf("%sEXISTS (%s)", m.pick("", "NOT "), m.query(scope, depth-1))
	case kind == 6 && depth > 0:
		outer := [][]string{scope, nil}[m.IntN(2)]
		return fmt.Sprintf("%s %s (SELECT a FROM (%s) s)", m.column(scope), m.pick("IN", "IN", "NOT IN", "< ALL", ">= ANY"), m.query(outer, depth-1))
	case kind <= 8:
		return fmt.Sprintf("%s %s %d", m.column(scope), m.pick("=", "<", ">=", ">", "<=", "<>"), m.IntN(7))
	}
	return fmt.Sprintf("%s %s %s", m.column(scope), m.pick("=", "=", "=", "<", ">=", "<>", "IS DISTINCT FROM"), m.value(scope, depth))
}

// from returns a FROM clause, and the scope with its relations added.
func (m *queryMaker) from(outer []string, depth int) (clause string, scope []string) {
	const mostInScope = 5 // each relation in scope may be a level of nested loops, and so multiplies the work
	scope = slices.Clone(outer)
	for i := range max(1, min(1+m.IntN(2)+m.IntN(2)*m.IntN(2), mostInScope-len(outer))) {
		join, alias, relation := m.pick("JOIN", "JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"), m.alias(), m.pick("r0", "r1", "r2")
		if lateral := i > 0 && (join == "JOIN" || join == "LEFT JOIN"); depth > 0 && m.IntN(3) == 0 && lateral {
			relation = "LATERAL (" + m.query(scope, depth-1) + ")"
		} else if depth > 0 && m.IntN(4) == 0 {
			relation = "(" + m.query(outer, depth-1) + ")"
		}
		before := scope
		if scope = append(slices.Clip(scope), alias); i == 0 {
			clause = relation + " " + alias
			continue
		}
		// PostgreSQL runs a full join only on an equality.
		on := m.column(before[len(outer):]) + " = " + m.column([]string{alias})
		if join != "FULL JOIN" && m.IntN(2) == 0 {
			on += m.pick(" AND ", " AND ", " OR ") + m.condition(scope, depth-1)
		}
		clause += fmt.Sprintf(" %s %s %s ON %s", join, relation, alias, on)
	}
	return clause, scope
}

func (m *queryMaker) query(outer []string, depth int) string {
	switch kind := m.IntN(10); {
	case kind == 0 && depth > 0:
		operator := m.pick("UNION", "INTERSECT", "EXCEPT") + m.pick("", " ALL")
		return fmt.Sprintf("(%s) %s (%s)", m.query(outer, depth-1), operator, m.query(outer, depth-1))
	case kind == 2 && depth > 0:
		return fmt.Sprintf("SELECT * FROM ((%s) UNION ALL (%s)) u ORDER BY a + b DESC, 1, 2, 3, 4 LIMIT 7", m.query(outer, depth-1), m.query(outer, depth-1))
	case kind == 1 && depth > 0:
		name, x, y := m.alias(), m.alias(), m.alias()
		// The second scan is cut to the size of r2: nested, a plain self-join yields the fourth power of its rows.
		second := m.pick("r2", "(SELECT * FROM "+name+" ORDER BY 1, 2, 3, 4 LIMIT 9)")
		return fmt.Sprintf("WITH %s AS %s(%s) SELECT %s.* FROM %s %s JOIN %s %s ON %s", name, m.pick("", "MATERIALIZED "),
			m.query(outer, depth-1), x, name, x, second, y, m.condition([]string{x, y}, 0))
	}
	from, scope := m.from(outer, depth)
	if m.IntN(4) > 0 {
		from += " WHERE " + m.condition(scope, depth)
	}
	own := scope[len(outer):]
	x, y, z := m.column(own), m.column(own), m.column(own)
	list := fmt.Sprintf("%s AS k, %s AS a, %s AS b, %s AS c", x, y, m.value(scope, depth), z)
	switch m.IntN(8) {
	case 0:
		return fmt.Sprintf("SELECT %s AS k, count(%s%s) AS a, max(%s) FILTER (WHERE %s) AS b, count(*) AS c FROM %s GROUP BY 1",
			x, m.pick("", "DISTINCT "), y, z, m.condition(own, 0), from)
	case 1:
		return fmt.Sprintf("SELECT DISTINCT %s FROM %s", list, from)
	case 2:
		return fmt.Sprintf("SELECT DISTINCT ON (1) %s FROM %s ORDER BY 1, 2 DESC, 3, 4", list, from)
	case 3:
		return fmt.Sprintf("SELECT %s AS k, %s AS a, %s OVER (PARTITION BY %s ORDER BY %s) AS b, %s AS c FROM %s",
			x, y, m.pick("rank()", "dense_rank()", "count(*)", "max("+z+")"), x, y, z, from)
	case 4, 5:
		return fmt.Sprintf("SELECT %s FROM %s ORDER BY 1%s, 2%s, 3, 4 LIMIT %d OFFSET %d", list, from,
			m.pick("", " DESC", " NULLS FIRST"), m.pick("", " DESC NULLS LAST"), m.IntN(9), m.IntN(2))
	}
	return fmt.Sprintf("SELECT %s FROM %s", list, from)
}

// compareQueries runs generated queries on each connection, and expects the rows that the first gives.
func compareQueries(t *testing.T, count int, conns ...*pgconn.PgConn) {
	for seed := range uint64(count) {
		compareQuery(t, seed, conns)
	}
}

func compareQuery(t *testing.T, seed uint64, conns []*pgconn.PgConn) {
	maker := queryMaker{Rand: rand.New(rand.NewPCG(seed, 1))}
	query := maker.query(nil, 1+int(seed%3)/2)
	want := sortedRows(t.Context(), conns[0], query)
	for i, conn := range conns[1:] {
		if got := sortedRows(t.Context(), conn, query); !slices.Equal(got, want) {
			t.Errorf("seed %d, connection %d: %s\n got %.400s\nwant %.400s", seed, i+1, query, fmt.Sprint(got), fmt.Sprint(want))
		}
	}
	if conns[0].IsClosed() {
		t.Fatalf("seed %d ended the connection: %s", seed, query)
	}
}

func sortedRows(ctx context.Context, conn *pgconn.PgConn, query string) (rows []string) {
	result := conn.ExecParams(ctx, query, nil, nil, nil, nil).Read()
	if result.Err != nil {
		return []string{result.Err.Error()}
	}
	for _, row := range result.Rows {
		rows = append(rows, strings.ReplaceAll(fmt.Sprintf("%s", row), " ", "|"))
	}
	slices.Sort(rows)
	return rows
}

// plannerVariants connects to a server that holds relationalData, once for each way of steering the planner.
func plannerVariants(t testing.TB) (conns []*pgconn.PgConn) {
	server := harness.Start(t, harness.TinyThresholds)
	for _, setup := range []string{relationalData + "SET enable_indexscan = off; SET enable_hashjoin = off", "", "SET enable_seqscan = off; SET enable_hashjoin = off"} {
		conn := server.Connect().PgConn()
		if err := conn.Exec(t.Context(), setup).Close(); err != nil {
			t.Fatal(err)
		}
		conns = append(conns, conn)
	}
	return conns
}

func TestPlansAgree(t *testing.T) { compareQueries(t, 600, plannerVariants(t)...) }

func FuzzPlansAgree(f *testing.F) {
	conns := plannerVariants(f)
	f.Add("seed")
	f.Fuzz(func(t *testing.T, seed string) { compareQuery(t, uint64(crc32.ChecksumIEEE([]byte(seed))), conns) })
}
