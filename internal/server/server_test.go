package server

import (
	"bytes"
	"cmp"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/jackc/pgpassfile"
	"github.com/jackc/pgx/v5/pgconn"
)

func newConfig(t *testing.T, script string) Config {
	config := Config{Dir: filepath.Join(t.TempDir(), "my data"), Address: "127.0.0.1:0", Password: "secret", Init: filepath.Join(t.TempDir(), "init.sql")}
	check(t, os.WriteFile(config.Init, []byte(script), 0o600))
	return config
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// with runs a server for as long as use takes.
func with(t *testing.T, config Config, use func(*Server)) {
	t.Helper()
	s, err := Start(t.Context(), config)
	check(t, err)
	defer func() { check(t, s.Close()) }()
	use(s)
}

func expect(t *testing.T, s *Server, password, sql, want string) {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), URL(s.Address(), password))
	check(t, err)
	defer conn.Close(t.Context())
	results, err := conn.Exec(t.Context(), sql).ReadAll()
	check(t, err)
	if got := string(results[0].Rows[0][0]); got != want {
		t.Errorf("%s: got %s, want %s", sql, got, want)
	}
}

func expectRefusal(t *testing.T, config Config, want string) {
	t.Helper()
	s, err := Start(t.Context(), config)
	if err == nil {
		s.Close()
	}
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestInitRunsOnce(t *testing.T) {
	config := newConfig(t, "\ufeff-- A tour; of sorts.\r\nCREATE TABLE t (id int, note text);\r\nCOPY t (id, note)FROM stdin;\r\n1\tit's\r\n2\t;\r\n\\.\r\nVACUUM t;\r\nSELECT sum(id) FROM t")
	var output bytes.Buffer
	config.Output = &output
	for range 2 {
		with(t, config, func(s *Server) { expect(t, s, "secret", "SELECT count(*) FROM t", "2") })
	}
	if got := strings.Join(strings.Fields(output.String()), " "); got != "SELECT sum(id) FROM t; sum 3" {
		t.Errorf("the script printed %q", got)
	}
}

func TestFailedInitLeavesFolderNew(t *testing.T) {
	config := newConfig(t, "")
	for script, want := range map[string]string{
		"CREATE TABLE t (id int);\n\nSELECT 1 / 0;":        "init.sql:3: ERROR: division by zero",
		"SELECT 1;\nSELEC 2;":                              "init.sql:2: syntax error",
		"BEGIN; CREATE TABLE t (id int);":                  "COMMIT is missing",
		"CREATE TABLE t (id int);\nCOPY t FROM STDIN;\n\n": "init.sql:2: ERROR: COPY from stdin failed: it must",
		"CREATE TABLE t (id int);\nCOPY t FROM/**/STDIN;":  "init.sql:2: ERROR: COPY from stdin failed: it must",
	} {
		check(t, os.WriteFile(config.Init, []byte(script), 0o600))
		expectRefusal(t, config, want)
		if left, _ := os.ReadDir(config.Dir); len(left) > 0 {
			t.Errorf("the folder holds %v", left)
		}
	}
}

func TestPasswords(t *testing.T) {
	config := newConfig(t, "")
	config.Password = ""
	for range 2 { // each start has another port
		with(t, config, func(s *Server) {
			file, err := pgpassfile.ReadPassfile(PassFile(config.Dir))
			check(t, err)
			host, port, _ := net.SplitHostPort(s.Address())
			password := file.FindPassword(host, port, "postgres", "postgres")
			expect(t, s, password, "SELECT current_user", "postgres")
			if line := s.PsqlLine(); strings.Contains(line, password) || !strings.Contains(line, "PGPASSFILE='"+PassFile(config.Dir)+"' psql") {
				t.Errorf("the line is %s", line)
			}
		})
	}
	for _, path := range []string{config.Dir, PassFile(config.Dir)} {
		if info, err := os.Stat(path); runtime.GOOS != "windows" && (err != nil || info.Mode()&0o077 != 0) {
			t.Errorf("%s is not private: %v, %v", path, info.Mode(), err)
		}
	}
	for _, config.Password = range []string{"given", ""} {
		with(t, config, func(s *Server) {
			expect(t, s, cmp.Or(config.Password, "given"), "SELECT 1", "1")
			if line := s.PsqlLine(); strings.Contains(line, "PGPASSFILE") {
				t.Errorf("the line names a stale file: %s", line)
			}
		})
	}
}

func TestFolderRefusals(t *testing.T) {
	config := newConfig(t, "")
	with(t, config, func(*Server) { expectRefusal(t, config, "") })
	config.Dir = filepath.Dir(config.Init)
	expectRefusal(t, config, "not a vorodb data folder")
	if err := Check(t.Context(), newConfig(t, "")); err == nil {
		t.Error("a missing folder passes the check")
	}
}

func TestBackup(t *testing.T) {
	original := newConfig(t, `CREATE TABLE t AS SELECT i AS id, ARRAY[i, -i]::vector(2) AS feat FROM generate_series(1, 3000) i;
		CREATE INDEX ON t USING rpcl (feat); DELETE FROM t WHERE id = 7`)
	restored := Config{Dir: filepath.Join(t.TempDir(), "copy"), Address: original.Address}
	with(t, original, func(s *Server) {
		source, err := pgconn.ParseConfig(URL(s.Address(), "secret"))
		check(t, err)
		_, err = Backup(t.Context(), source, restored.Dir)
		check(t, err)
		if _, err := Backup(t.Context(), source, restored.Dir); err == nil {
			t.Error("a backup replaced a database")
		}
	})
	check(t, Check(t.Context(), restored))
	with(t, restored, func(s *Server) {
		expect(t, s, "secret", "SELECT id FROM t ORDER BY feat <-> '[7.1,-7.1]' LIMIT 1", "8")
	})
}

func TestFullDiskStopsTheServerAndSaysWhy(t *testing.T) {
	config := newConfig(t, "CREATE TABLE t AS SELECT 1 AS id")
	var full atomic.Bool
	config.SQL.Engine.FS = errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if full.Load() && op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			return syscall.ENOSPC
		}
		return nil
	}))
	s, err := Start(t.Context(), config)
	check(t, err)
	writer, err := pgconn.Connect(t.Context(), URL(s.Address(), "secret"))
	check(t, err)
	bystander, err := pgconn.Connect(t.Context(), URL(s.Address(), "secret"))
	check(t, err)
	full.Store(true)
	reply := writer.Exec(t.Context(), "INSERT INTO t VALUES (2)")
	stopped := s.Run(t.Context())
	for _, err := range []error{stopped, reply.Close(), bystander.WaitForNotification(t.Context())} {
		if err == nil || !strings.Contains(err.Error(), syscall.ENOSPC.Error()) {
			t.Errorf("got %v, want a full disk", err)
		}
	}
	full.Store(false)
	with(t, config, func(s *Server) { expect(t, s, "secret", "SELECT sum(id) FROM t", "1") })
}

func TestMetrics(t *testing.T) {
	config := newConfig(t, "")
	config.Metrics = "127.0.0.1:0"
	with(t, config, func(s *Server) {
		expect(t, s, "secret", "SELECT 1; SELECT 2", "1")
		response, err := http.Get("http://" + s.metrics.Addr + "/metrics")
		check(t, err)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		if want := `vorodb_statement_duration_seconds_count{result="ok"} 2`; !strings.Contains(string(body), want) {
			t.Errorf("no %s in:\n%s", want, body)
		}
	})
}
