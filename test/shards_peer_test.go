//go:build peer

package test

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"vorodb/internal/server"
	"vorodb/test/harness"
)

const (
	shardTable = `CREATE EXTENSION vector; CREATE TABLE images (id bigint NOT NULL, tag int, feat vector(4))`
	shardRows  = `INSERT INTO images SELECT i, i % 7, ARRAY[i * (i + 3) % 997, i * (i + 59) % 991, i * (i + 211) % 983, sqrt(i)]
		FROM generate_series(1, 30000) i`
)

// statementLog keeps the statements that a server logs.
type statementLog struct {
	sync.Mutex
	text strings.Builder
}

func (l *statementLog) Write(line []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(line)
}

func (l *statementLog) take() string {
	l.Lock()
	defer l.Unlock()
	defer l.text.Reset()
	return l.text.String()
}

// TestPeerShards follows the recipe of docs/sharding.md, with PostgreSQL as the coordinator of three servers.
func TestPeerShards(t *testing.T) {
	coordinator, err := pgconn.ConnectConfig(t.Context(), peerDatabase(t))
	if err != nil {
		t.Fatal(err)
	}
	defer coordinator.Close(context.Background())
	execute := func(conn *pgconn.PgConn, sql string, args ...any) {
		t.Helper()
		if len(args) > 0 {
			sql = fmt.Sprintf(sql, args...)
		}
		if err := conn.Exec(t.Context(), sql).Close(); err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
	}
	execute(coordinator, shardTable+" PARTITION BY HASH (id); CREATE EXTENSION postgres_fdw")
	var shards [3]*harness.Server
	var logs [3]statementLog
	for i := range shards {
		shards[i] = harness.Start(t, func(c *server.Config) {
			c.Log, c.SQL.SlowQuery = slog.New(slog.NewTextHandler(&logs[i], nil)), time.Nanosecond
		})
		execute(shards[i].Connect().PgConn(), shardTable+"; ALTER TABLE images ADD PRIMARY KEY (id); CREATE INDEX ON images USING rpcl (feat)")
		host, port, _ := strings.Cut(shards[i].Address(), ":")
		execute(coordinator, `
			CREATE SERVER shard%[1]d FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '%[2]s', port '%[3]s', dbname 'postgres',
				extensions 'vector', use_remote_estimate 'true', batch_size '1000');
			CREATE USER MAPPING FOR CURRENT_USER SERVER shard%[1]d OPTIONS (user 'postgres', password '%[4]s');
			CREATE SCHEMA shard%[1]d;
			IMPORT FOREIGN SCHEMA public LIMIT TO (images) FROM SERVER shard%[1]d INTO shard%[1]d;
			ALTER TABLE images ATTACH PARTITION shard%[1]d.images FOR VALUES WITH (MODULUS 3, REMAINDER %[1]d)`,
			i, host, port, harness.Password)
	}
	single := harness.Start(t).Connect().PgConn()
	execute(single, shardTable)
	for _, conn := range []*pgconn.PgConn{coordinator, single} {
		execute(conn, shardRows)
		execute(conn, "DELETE FROM images WHERE id % 11 = 0; UPDATE images SET tag = 9 WHERE id < 500")
		// The coordinator cannot send random(), so it finds these rows itself, and then names each by its ctid.
		execute(conn, "UPDATE images SET tag = 8 WHERE id < 50 AND random() < 2; DELETE FROM images WHERE id < 9 AND random() < 2; ANALYZE images")
	}

	for _, query := range []string{
		"SELECT id, tag, feat FROM images ORDER BY feat <-> '[500,400,300,90]' LIMIT 10",
		"SELECT id, tag FROM images WHERE tag >= 8 ORDER BY feat <-> '[1,2,3,4]' LIMIT 150",
		"SELECT id FROM images WHERE feat <-> '[500,400,300,90]' < 70",
		"SELECT tag, count(*), sum(id) FROM images GROUP BY tag",
	} {
		if got, want := sortedRows(t.Context(), coordinator, query), sortedRows(t.Context(), single, query); !slices.Equal(got, want) || len(want) < 5 {
			t.Errorf("%s:\n got %v\nwant %v", query, got, want)
		}
	}

	for i := range shards {
		execute(shards[i].Connect().PgConn(), "VACUUM images")
		logs[i].take()
	}
	execute(coordinator, "SELECT id FROM images ORDER BY feat <-> '[9,9,9,9]' LIMIT 10")
	for i := range shards {
		log := logs[i].take()
		cursor := regexp.MustCompile(`DECLARE c\d+ CURSOR FOR[^"]*OPERATOR\(public.<->\)[^"]*`).FindString(log)
		if fetches := strings.Count(log, "FETCH 100 FROM"); cursor == "" || fetches != 1 {
			t.Fatalf("shard %d should get an ordered cursor and one fetch:\n%s", i, log)
		}
		plan := sortedRows(t.Context(), shards[i].Connect().PgConn(), "EXPLAIN "+strings.ReplaceAll(cursor, `\n`, " "))
		if !strings.Contains(fmt.Sprint(plan), "images_feat_idx") {
			t.Errorf("shard %d does not use its index: %v", i, plan)
		}
	}

	if err := shards[1].Stop(); err != nil {
		t.Fatal(err)
	}
	if got := sortedRows(t.Context(), coordinator, "SELECT id FROM images ORDER BY feat <-> '[9,9,9,9]' LIMIT 1"); !strings.Contains(got[0], "SQLSTATE 08001") {
		t.Errorf("with a shard down, got %v", got)
	}
}
