package random

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"vorodb/internal/server"
	"vorodb/test/harness"
)

var program = flag.String("vorodb", "", "the program that the tests of the real process run (default: build it)")

// build makes the program on first use.
var build = func() error { return nil }

func TestMain(m *testing.M) {
	if flag.Parse(); *program == "" {
		dir, err := os.MkdirTemp("", "vorodb")
		if err != nil {
			panic(err)
		}
		defer os.RemoveAll(dir)
		*program = filepath.Join(dir, "vorodb.exe")
		build = sync.OnceValue(func() error {
			if out, err := exec.Command("go", "build", "-o", *program, "vorodb/cmd/vorodb").CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, out)
			}
			return nil
		})
	}
	m.Run()
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func command(t *testing.T, args ...string) *exec.Cmd {
	noError(t, build())
	cmd := exec.CommandContext(t.Context(), *program, args...)
	cmd.Env = append(os.Environ(), "VORODB_PASSWORD="+harness.Password)
	return cmd
}

func succeeds(t *testing.T, args ...string) {
	t.Helper()
	if out, err := command(t, args...).CombinedOutput(); err != nil {
		t.Fatalf("vorodb %s: %v: %s", args[0], err, out)
	}
}

// process is a running vorodb serve.
type process struct {
	cmd          *exec.Cmd
	log          *bufio.Scanner
	url, metrics string
	relay        sync.WaitGroup
}

func startProcess(t *testing.T, data string, flags ...string) *process {
	cmd := command(t, append([]string{"serve", "--data", data, "--listen", "127.0.0.1:0", "--cache", "16MB",
		"--log-format", "json", "--slow-query", "0"}, flags...)...)
	log, err := cmd.StderrPipe()
	noError(t, err)
	noError(t, cmd.Start())
	p := &process{cmd: cmd, log: bufio.NewScanner(log)}
	t.Cleanup(p.kill)
	return p
}

// serve starts a process and waits until it is ready. The rest of its log goes to the test's.
func serve(t *testing.T, data string, flags ...string) *process {
	p := startProcess(t, data, flags...)
	for p.url == "" && p.log.Scan() {
		var entry struct{ Msg, Address, Metrics string }
		if json.Unmarshal(p.log.Bytes(), &entry) == nil && entry.Msg == "ready" {
			p.url, p.metrics = server.URL(entry.Address, harness.Password), entry.Metrics
		} else {
			t.Log(p.log.Text())
		}
	}
	if p.url == "" {
		t.Fatal("the server did not start")
	}
	p.relay.Go(func() {
		for p.log.Scan() {
			t.Log(p.log.Text())
		}
	})
	return p
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	p.relay.Wait()
	_ = p.cmd.Wait() // it reports the kill
}

// connect opens a connection, and runs statements on it.
func (p *process) connect(t *testing.T, statements ...string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), p.url)
	noError(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	for _, sql := range statements {
		_, err := conn.Exec(t.Context(), sql)
		noError(t, err)
	}
	return conn
}
