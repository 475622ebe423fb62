package test

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"vorodb/internal/bench"
	"vorodb/internal/client"
	"vorodb/internal/picture"
	"vorodb/internal/transfer"
	"vorodb/test/harness"
)

// toolConn connects to a new server as the tools do.
func toolConn(t *testing.T) *pgx.Conn {
	config, err := client.Local{}.Config(harness.Start(t).URL)
	if err != nil {
		t.Fatal(err)
	}
	conn, err := client.Connect(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close(t.Context()) })
	return conn
}

func toolFile(t *testing.T, path, content string) string {
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// toolRows returns the text of a query's one column, a line a row.
func toolRows(t *testing.T, conn *pgx.Conn, sql string) string {
	rows, _ := conn.Query(t.Context(), sql)
	lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(lines, "\n")
}

func TestImportAndExport(t *testing.T) {
	conn, dir, ctx := toolConn(t), t.TempDir(), t.Context()
	target := transfer.Target{Table: pgx.Identifier{"My items"}, Method: "rpcl", Distance: "cosine", Log: io.Discard}
	load := func(path string) error {
		_, err := transfer.Import(ctx, conn, path, transfer.Layout{}, target)
		return err
	}
	const contents, want = `SELECT id || name || feat::text FROM "My items" ORDER BY id`, "4b[2,3]\n9a[0.1,-1]"
	good := toolFile(t, filepath.Join(dir, "good.csv"), "ID;Name;x;y\n9;a;0,1;-1\n4;b;2;3\n")
	if err := load(good); err != nil {
		t.Fatal(err)
	}
	if got := toolRows(t, conn, `SELECT indexdef FROM pg_indexes WHERE indexdef LIKE '%feat%'`); !strings.HasSuffix(got, "USING rpcl (feat vector_cosine_ops)") {
		t.Errorf("the index is %q", got)
	}
	if err := load(good); err == nil || !strings.Contains(err.Error(), "pass --replace") {
		t.Errorf("importing over a table: %v", err)
	}

	target.Replace = true
	for content, cause := range map[string]string{
		"id,x,y\n1,1,2\n\n2,3,?\n3,4,5\n": `line 4: column y: "?" is not a number`,
		"id,x,y\n1,1,2\n\n1,3,4\n":        "Key (id)=(1) already exists",
	} {
		if err := load(toolFile(t, filepath.Join(dir, "bad.csv"), content)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
	for _, name := range []string{"out.parquet", "out.jsonl", "out.csv"} {
		path := filepath.Join(dir, name)
		if _, err := transfer.Export(ctx, conn, `TABLE "My items"`, path, false, io.Discard); err != nil {
			t.Fatal(err)
		}
		if err := load(path); err != nil {
			t.Fatal(err)
		}
		if got := toolRows(t, conn, contents); got != want {
			t.Errorf("after %s the table holds %q", name, got)
		}
	}

	halves := filepath.Join(dir, "halves.npy")
	if _, err := transfer.Export(ctx, conn, "SELECT '[0.1,-3]'::halfvec", halves, false, io.Discard); err != nil {
		t.Fatal(err)
	}
	if got, err := transfer.ReadVectors(halves); err != nil || !slices.Equal(got[0], client.Vector{0.099975586, -3}) {
		t.Errorf("a halfvec came back as %v: %v", got, err)
	}

	_, err := transfer.Export(ctx, conn, `TABLE "My items"`, filepath.Join(dir, "failed.bvecs"), false, io.Discard)
	if left, _ := filepath.Glob(filepath.Join(dir, "failed*")); err == nil || len(left) > 0 {
		t.Errorf("exporting fractions as bytes: %v, leaving %v", err, left)
	}
}

func TestImportFromAnotherServer(t *testing.T) {
	from, conn := toolConn(t), toolConn(t)
	err := client.Exec(t.Context(), from, "CREATE SCHEMA addons", "CREATE EXTENSION IF NOT EXISTS vector", "ALTER EXTENSION vector SET SCHEMA addons",
		"CREATE TABLE docs (name text PRIMARY KEY, meta jsonb, v vector(2) NOT NULL, more vector, note text)",
		`INSERT INTO docs VALUES ('a', '{"k": 1}', '[1,2]')`, "CREATE INDEX ON docs USING hnsw (v vector_ip_ops)")
	if err != nil {
		t.Fatal(err)
	}
	target := transfer.Target{Table: pgx.Identifier{"copied"}, Method: "rpcl", Log: io.Discard}
	if _, err := transfer.ImportTable(t.Context(), conn, from.Config().ConnString(), pgx.Identifier{"docs"}, []string{"Note"}, target); err != nil {
		t.Fatal(err)
	}
	if got := toolRows(t, conn, `SELECT attname::text FROM pg_attribute WHERE attrelid = 'copied'::regclass AND attnum > 3`); got != "more" {
		t.Errorf("the further columns are %q", got)
	}
	got := toolRows(t, conn, `SELECT name || meta::text || v::text FROM copied
		UNION ALL SELECT substring(indexdef FROM 'USING .*') FROM pg_indexes WHERE tablename = 'copied' ORDER BY 1`)
	if want := "USING btree (name)\nUSING rpcl (v vector_ip_ops)\n" + `a{"k": 1}[1,2]`; got != want {
		t.Errorf("got %q", got)
	}
}

func TestPicturesAreAddedOnceAndFound(t *testing.T) {
	conn, table := toolConn(t), pgx.Identifier{"photos"}
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	paint := func(name string, c color.RGBA) string {
		var content bytes.Buffer
		if err := png.Encode(&content, image.NewPaletted(image.Rect(0, 0, 8, 8), color.Palette{c})); err != nil {
			t.Fatal(err)
		}
		return toolFile(t, filepath.Join(dir, name), content.String())
	}
	add := func(added, known int) {
		result, err := picture.Import(t.Context(), conn, dir, table, "rpcl", io.Discard)
		if err != nil || result.Added != added || result.Known != known || len(result.Unread) != 1 {
			t.Fatalf("got %+v, %v", result, err)
		}
	}
	toolFile(t, filepath.Join(dir, "broken.jpg"), "not a picture")
	red, blue := paint("red.png", color.RGBA{250, 0, 0, 255}), paint("blue.PNG", color.RGBA{0, 0, 250, 255})
	add(2, 0)
	rust := paint("rust.png", color.RGBA{220, 30, 0, 255})
	add(1, 2)
	for _, c := range []struct{ examples, want []string }{
		{[]string{red}, []string{red, rust, blue}},
		{[]string{red, rust, rust}, []string{rust, red, blue}},
	} {
		matches, err := picture.Similar(t.Context(), conn, table, c.examples, 5)
		if err != nil || !slices.EqualFunc(matches, c.want, func(m picture.Match, path string) bool { return m.Path == path }) {
			t.Errorf("like %v: got %v, %v", c.examples, matches, err)
		}
	}
}

func TestBenchRunsEveryWorkloadAndLeavesNoTable(t *testing.T) {
	conn := toolConn(t)
	data, err := bench.Generate("clustered:1000x8")
	if err != nil {
		t.Fatal(err)
	}
	data.Queries = data.Queries[:5]
	judged := 0
	err = bench.Run(t.Context(), bench.Options{
		Servers: []*pgx.ConnConfig{conn.Config()}, Data: data, K: 10, Rounds: 1, RoundTime: time.Millisecond,
		Work:      []string{"all"},
		WriteRows: 100, JoinRows: 100, Out: t.TempDir(), Log: io.Discard,
		Report: func(table *bench.Table) error {
			for _, row := range table.Rows {
				if row.Recall == nil || strings.HasPrefix(row.Method, "vorodb.recall") {
					continue
				}
				if judged++; row.Recall.Worst != 1 {
					t.Errorf("%s, %s: recall %+v", table.Title, row.Method, row.Recall)
				}
			}
			return nil
		},
	})
	if err != nil || judged < 20 {
		t.Errorf("%d exact searches were judged: %v", judged, err)
	}
	if left := toolRows(t, conn, "SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'"); left != "" {
		t.Errorf("it left %s", left)
	}
}
