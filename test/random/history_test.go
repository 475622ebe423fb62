package random

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"vorodb/test/harness"
)

var histories = flag.Int("histories", 25, "how many seeds TestIndexNeverChangesAnAnswer runs")

// TestIndexNeverChangesAnAnswer runs random histories of writes, rollbacks, upkeep, restarts and power cuts.
// Searches in between must give the model's answer, and the same rows in the same order as a table scan.
func TestIndexNeverChangesAnAnswer(t *testing.T) {
	var counts searchCounts
	t.Cleanup(func() {
		// An index scans the rows that its parts do not cover yet, which would prove nothing about its bounds.
		all, clustered := counts.all.Load(), counts.clustered.Load()
		if t.Logf("%d of %d searches read clusters", clustered, all); all > 1000 && clustered < all/10 {
			t.Fail()
		}
	})
	for seed := range *histories {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			newHistory(t, seed, &counts).run()
		})
	}
}

type searchCounts struct{ all, clustered atomic.Int64 }

var readsClusters = regexp.MustCompile(`Clusters Read: [1-9]`)

// history is a server and the model of what it holds. The model's slices of items never change.
type history struct {
	*world
	t      *testing.T
	server *harness.Server
	conn   *pgx.Conn
	script []string
	counts *searchCounts

	items   []item
	lastID  int
	most    int      // rows that one statement adds
	marks   [][]item // at BEGIN and at each savepoint
	indexed bool

	reader      *pgx.Conn // within a REPEATABLE READ transaction, if it is set
	readerItems []item
}

func newHistory(t *testing.T, seed int, counts *searchCounts) *history {
	h := &history{world: newWorld(seed), t: t, counts: counts}
	h.most = oneOf(h.random, 3, 40, 400, 1500)
	h.server = startServer(t, oneOf(h.random, 8, 64, 512), oneOf[int64](h.random, 64<<10, 64<<20))
	h.conn = h.connect()
	t.Cleanup(h.saveScript)
	return h
}

func (h *history) connect() *pgx.Conn {
	conn := h.server.Connect()
	h.execOn(conn, "SET enable_seqscan = off; SET statement_timeout = '1min'")
	return conn
}

// saveScript keeps a failed history as a file that psql can run.
func (h *history) saveScript() {
	if path := filepath.Join(os.TempDir(), strings.ReplaceAll(h.t.Name(), "/", "-")+".sql"); h.t.Failed() {
		h.t.Log(h.createIndex(), "; the history is in", path, os.WriteFile(path, []byte(strings.Join(h.script, ";\n")+";\n"), 0o600))
	}
}

func (h *history) record(conn *pgx.Conn, sql string) {
	if conn != h.conn && h.conn != nil {
		sql = "-- on another connection: " + sql
	}
	h.script = append(h.script, sql)
}

func (h *history) execOn(conn *pgx.Conn, sql string) int {
	h.record(conn, sql)
	tag, err := conn.Exec(h.t.Context(), sql)
	if err != nil {
		h.t.Fatalf("%.300s: %v", sql, err)
	}
	return int(tag.RowsAffected())
}

func (h *history) exec(format string, args ...any) int {
	return h.execOn(h.conn, fmt.Sprintf(format, args...))
}

func (h *history) run() {
	h.exec("CREATE EXTENSION IF NOT EXISTS vector")
	h.exec("CREATE TABLE items (id int PRIMARY KEY, tag int, feat %s(%d))", h.typeName, h.dim)
	if h.random.IntN(2) == 0 {
		h.exec("CREATE INDEX ON items (tag)")
	}
	const steps = 40
	indexAt := oneOf(h.random, 0, 0, 3, 12)
	for step := range steps {
		if step >= indexAt && !h.indexed && h.marks == nil {
			h.endReader()
			h.exec("%s", h.createIndex())
			h.indexed = true
		}
		oneOf(h.random, h.insert, h.insert, h.copy, h.upsert, h.update, h.delete, h.transact, h.transact, h.maintain)()
		for range 2 {
			h.check(h.conn, h.items)
		}
		if h.reader != nil {
			h.check(h.reader, h.readerItems)
		}
	}
}

func (h *history) newItems() []item {
	items := make([]item, 1+h.random.IntN(1+h.random.IntN(h.most)))
	for i := range items {
		h.lastID++
		items[i] = item{h.lastID, h.random.IntN(10), h.vectorOrNull()}
	}
	return items
}

func valuesSQL(items []item) string {
	rows := make([]string, len(items))
	for i, r := range items {
		rows[i] = fmt.Sprintf("(%d, %d, %s)", r.id, r.tag, vectorSQL(r.feat))
	}
	return strings.Join(rows, ", ")
}

func (h *history) insert() {
	items := h.newItems()
	h.exec("INSERT INTO items VALUES %s", valuesSQL(items))
	h.items = slices.Concat(h.items, items)
}

func (h *history) copy() {
	items := h.newItems()
	var data strings.Builder
	for _, r := range items {
		fmt.Fprintf(&data, "%d\t%d\t%s\n", r.id, r.tag, strings.Trim(vectorSQL(r.feat), "'"))
	}
	const sql = "COPY items FROM STDIN (NULL 'NULL')"
	h.record(h.conn, sql+";\n"+data.String()+"\\.\n")
	if _, err := h.conn.PgConn().CopyFrom(h.t.Context(), strings.NewReader(data.String()), sql); err != nil {
		h.t.Fatal(err)
	}
	h.items = slices.Concat(h.items, items)
}

// upsert offers ids that are in use, ids that were, and new ones.
func (h *history) upsert() {
	offered, items := h.newItems(), slices.Clone(h.items)
	for i, id := range h.random.Perm(h.lastID)[:len(offered)] {
		offered[i].id = id + 1
		if at := slices.IndexFunc(items, func(r item) bool { return r.id == id+1 }); at >= 0 {
			items[at].feat = offered[i].feat
		} else {
			items = append(items, offered[i])
		}
	}
	h.exec("INSERT INTO items VALUES %s ON CONFLICT (id) DO UPDATE SET feat = excluded.feat", valuesSQL(offered))
	h.items = items
}

func (h *history) update() {
	where, feat, items, changed := h.condition(h.lastID), h.vectorOrNull(), slices.Clone(h.items), 0
	set, change := "tag = (tag + 3) % 10", func(r *item) { r.tag = (r.tag + 3) % 10 }
	if h.random.IntN(3) == 0 {
		set, change = "feat = "+vectorSQL(feat), func(r *item) { r.feat = feat }
	}
	for i := range items {
		if where.holds(items[i]) {
			change(&items[i])
			changed++
		}
	}
	h.expectCount(h.exec("UPDATE items SET %s WHERE %s", set, where.sql), changed)
	h.items = items
}

func (h *history) delete() {
	where := h.condition(h.lastID)
	items := slices.DeleteFunc(slices.Clone(h.items), where.holds)
	h.expectCount(h.exec("DELETE FROM items WHERE %s", where.sql), len(h.items)-len(items))
	h.items = items
}

func (h *history) expectCount(got, want int) {
	if got != want {
		h.t.Fatalf("%.300s: %d rows, not %d", h.script[len(h.script)-1], got, want)
	}
}

func (h *history) transact() {
	depth := len(h.marks)
	switch n := h.random.IntN(6); {
	case depth == 0:
		h.exec("BEGIN ISOLATION LEVEL %s", oneOf(h.random, "READ COMMITTED", "REPEATABLE READ"))
		h.marks = append(h.marks, h.items)
	case n < 2:
		h.exec("SAVEPOINT s%d", depth)
		h.marks = append(h.marks, h.items)
	case n < 4 && depth > 1:
		mark := 1 + h.random.IntN(depth-1)
		h.exec("ROLLBACK TO s%d", mark)
		h.items, h.marks = h.marks[mark], h.marks[:mark+1]
	case n == 4:
		h.exec("ROLLBACK")
		h.items, h.marks = h.marks[0], nil
	default:
		h.exec("COMMIT")
		h.marks = nil
	}
}

// maintain does something that must change no answer, or else empties the table.
func (h *history) maintain() {
	switch n := h.random.IntN(12); {
	case n < 3:
		h.restart(n == 0)
	case n == 3:
		h.endReader()
		h.exec("TRUNCATE items")
		h.items = nil
	case n == 4 && h.indexed:
		h.endReader()
		h.exec("REINDEX INDEX items_feat")
	case n < 9 && h.marks == nil:
		h.exec("VACUUM items")
	case h.reader == nil && h.marks == nil: // an open transaction may have locked readers out
		h.reader, h.readerItems = h.connect(), h.items
		h.execOn(h.reader, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
		h.check(h.reader, h.readerItems)
	}
}

func (h *history) endReader() {
	if h.reader != nil {
		h.execOn(h.reader, "COMMIT")
		h.reader = nil
	}
}

func (h *history) restart(powerCut bool) {
	h.script = append(h.script, fmt.Sprint("ROLLBACK -- restart; power cut: ", powerCut))
	if restart(h.server, powerCut); h.marks != nil {
		h.items = h.marks[0]
	}
	h.marks, h.reader, h.conn = nil, nil, nil
	h.conn = h.connect()
}

// check runs a random search through the index, and as a table scan.
func (h *history) check(conn *pgx.Conn, items []item) {
	s := h.search(items, h.lastID)
	fail := func(format string, args ...any) {
		h.t.Fatalf("%s\n%s %v", fmt.Sprintf(format, args...), s.sql, s.args)
	}
	rows, _ := conn.Query(h.t.Context(), "EXPLAIN ANALYZE "+s.sql, s.args...)
	lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
	plan := strings.Join(lines, "\n")
	if err != nil || h.indexed && !s.keyed && !strings.Contains(plan, " using items_feat ") {
		fail("the plan does not use the index: %v\n%s", err, plan)
	}
	if h.counts.all.Add(1); readsClusters.MatchString(plan) {
		h.counts.clustered.Add(1)
	}
	if s.filtered && h.random.IntN(3) == 0 { // it must stay exact
		h.execOn(conn, "SET "+oneOf(h.random, "vorodb.recall = 0.5", "vorodb.probes = 1", "vorodb.level = 1"))
		defer h.execOn(conn, "RESET vorodb.recall; RESET vorodb.probes; RESET vorodb.level")
	}
	got := h.query(conn, s.sql, s.args)
	if inTransaction := conn.PgConn().TxStatus() == 'T'; inTransaction && s.args == nil && h.random.IntN(2) == 0 {
		got = h.fetchAll(conn, s.sql)
	}
	if fault := s.fault(got); fault != "" {
		fail("through the index, %s", fault)
	}
	h.execOn(conn, "SET enable_seqscan = on; SET enable_indexscan = off")
	scanned := h.query(conn, s.sql, s.args)
	h.execOn(conn, "SET enable_seqscan = off; SET enable_indexscan = on")
	if fault := s.fault(scanned); fault != "" {
		fail("in a scan, %s", fault)
	}
	for i := range got {
		if got[i].id != scanned[i].id {
			fail("row %d is %v through the index, and %v in a scan", i, got[i], scanned[i])
		}
	}
}

func (h *history) fetchAll(conn *pgx.Conn, sql string) (all []hit) {
	h.execOn(conn, "DECLARE near CURSOR FOR "+sql)
	for count := 1; ; count *= 3 {
		more := h.query(conn, fmt.Sprintf("FETCH %d FROM near", count), nil)
		if all = append(all, more...); len(more) < count {
			h.execOn(conn, "CLOSE near")
			return all
		}
	}
}

func (h *history) query(conn *pgx.Conn, sql string, args []any) []hit {
	spelled := sql
	for i, arg := range args {
		spelled = strings.ReplaceAll(spelled, fmt.Sprint("$", i+1), fmt.Sprintf("'%s'", arg))
	}
	h.record(conn, spelled)
	rows, _ := conn.Query(h.t.Context(), sql, args...)
	hits, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (h hit, _ error) {
		var value *float64
		err := row.Scan(&h.id, &value)
		if h.score.null = value == nil; value != nil {
			h.score.value = *value
		}
		return h, err
	})
	if err != nil {
		h.t.Fatalf("%s: %v", sql, err)
	}
	return hits
}
