package random

import (
	"bufio"
	"context"
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

var (
	soak    = flag.Duration("soak", 2*time.Second, "how long TestSoak runs")
	vectors = flag.String("vectors", "", "the .fvecs file that TestLargerThanCache loads with a cache of 128MB (default: a small one, with 1MB)")
)

// figures reads the lines of a text that hold a name and a number.
func figures(lines *bufio.Scanner) map[string]float64 {
	found := map[string]float64{}
	for lines.Scan() {
		if words := strings.Fields(lines.Text()); len(words) > 1 {
			found[words[0]], _ = strconv.ParseFloat(words[1], 64)
		}
	}
	return found
}

func (p *process) scrape(t *testing.T) map[string]float64 {
	response, err := http.Get("http://" + p.metrics + "/metrics")
	noError(t, err)
	defer response.Body.Close()
	return figures(bufio.NewScanner(response.Body))
}

const (
	soakClients, rowsPerClient = 500, 40
	randomVector               = "(SELECT array_agg(random()) FROM generate_series(1, 32 + 0 * id))::vector(32)"
)

// soakSteps each give the number 1. $1 is a row that only this client writes, so the table keeps its size.
var soakSteps = []string{
	"SELECT count(*) / 10 FROM (SELECT id FROM items ORDER BY feat <-> (SELECT feat FROM items WHERE id = $1) LIMIT 10) n",
	"SELECT (id = $1)::int FROM items WHERE id % 10 = $1 % 10 ORDER BY feat <-> (SELECT feat FROM items WHERE id = $1) LIMIT 1",
	"SELECT count(*) FROM items WHERE id = $1",
	"UPDATE items SET feat = " + randomVector + " WHERE id = $1 RETURNING 1",
	"WITH gone AS (DELETE FROM items WHERE id = $1 RETURNING id) INSERT INTO items SELECT id, " + randomVector + " FROM gone RETURNING 1",
}

// soakClient runs a statement about twice a second until ctx ends, and now and then connects anew.
func soakClient(ctx context.Context, url string, id int, statements *atomic.Int64) error {
	random, endless := rand.New(rand.NewPCG(uint64(id), 2)), context.Background()
	session := func() error {
		conn, err := pgx.Connect(endless, url)
		if err != nil {
			return err
		}
		defer conn.Close(endless)
		for n := random.IntN(400); n >= 0 && ctx.Err() == nil; n-- {
			time.Sleep(time.Duration(random.IntN(1000)) * time.Millisecond)
			sql, got := oneOf(random, soakSteps...), 0
			if err := conn.QueryRow(endless, sql, id*rowsPerClient+random.IntN(rowsPerClient)).Scan(&got); err != nil || got != 1 {
				return fmt.Errorf("%s gives %d: %w", sql, got, err)
			}
			statements.Add(1)
		}
		return nil
	}
	for ctx.Err() == nil {
		if err := session(); err != nil {
			return err
		}
	}
	return nil
}

// Under a steady mix of searches and writes nothing fails, and the last third of the run holds no more than the second.
func TestSoak(t *testing.T) {
	p := serve(t, t.TempDir(), "--metrics", "127.0.0.1:0")
	conn := p.connect(t, "CREATE TABLE items (id int PRIMARY KEY, feat vector(32))",
		fmt.Sprintf("INSERT INTO items SELECT id, %s FROM generate_series(0, %d) id", randomVector, soakClients*rowsPerClient-1),
		"CREATE INDEX ON items USING rpcl (feat)")
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	var statements atomic.Int64
	finish := func() { stop(); clients.Wait() }
	defer finish()
	for id := range soakClients {
		clients.Go(func() {
			if err := soakClient(ctx, p.url, id, &statements); err != nil {
				t.Errorf("client %d: %v", id, err)
			}
		})
	}
	var peaks [3]map[string]float64
	for third := range peaks {
		peaks[third] = map[string]float64{}
		for range 20 {
			time.Sleep(*soak / 60)
			for name, value := range p.scrape(t) {
				peaks[third][name] = max(peaks[third][name], value)
			}
		}
	}
	finish()
	t.Log(statements.Load(), "statements")
	for _, name := range []string{"vorodb_sessions", "process_resident_memory_bytes", "go_goroutines", "process_open_fds"} {
		t.Logf("%s peaks at %.0f, %.0f and %.0f", name, peaks[0][name], peaks[1][name], peaks[2][name])
		if warm := *soak >= 3*time.Minute; warm && peaks[2][name] > 1.1*peaks[1][name] {
			t.Errorf("%s grows", name)
		}
	}
	noError(t, expect(t.Context(), conn, soakClients*rowsPerClient, "SELECT count(DISTINCT id) FROM items"))
}

func writeRandomVectors(t *testing.T) string {
	var row struct {
		Dims   int32
		Vector [32]float32
	}
	var file []byte
	random := rand.New(rand.NewPCG(3, 3))
	for range 30_000 {
		for i := range row.Vector {
			row.Dims, row.Vector[i] = int32(i+1), random.Float32()
		}
		file, _ = binary.Append(file, binary.LittleEndian, &row)
	}
	path := filepath.Join(t.TempDir(), "random.fvecs")
	noError(t, os.WriteFile(path, file, 0o600))
	return path
}

// A table of four times the cache is loaded, indexed and searched in bounded memory, and a crash costs it no rebuilding.
func TestLargerThanCache(t *testing.T) {
	data, path, cache := t.TempDir(), *vectors, "128MB"
	if path == "" {
		path, cache = writeRandomVectors(t), "1MB"
	}
	search := func(p *process, queries int) {
		const nearest = "(SELECT id FROM points ORDER BY %s(feat <-> (SELECT feat FROM points WHERE id = %d)), id LIMIT 10)"
		conn := p.connect(t)
		for i := range queries {
			found := fmt.Sprintf(nearest, "", 97*i)
			if i%100 == 0 { // no index serves the distance under abs
				found += " INTERSECT " + fmt.Sprintf(nearest, "abs", 97*i)
			}
			noError(t, expect(t.Context(), conn, 10, "SELECT count(*) FROM ("+found+") found"))
		}
	}
	p := serve(t, data, "--cache", cache)
	succeeds(t, "import", path, "--table", "points", "--url", p.url)
	search(p, 300)
	p.connect(t, "VACUUM")
	if status, err := os.Open(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid)); err == nil { // only Linux has it
		defer status.Close()
		peak := figures(bufio.NewScanner(status))["VmHWM:"] / 1024
		if t.Logf("peak resident memory: %.0f MB", peak); peak >= 600 {
			t.Error("that is too much")
		}
	}

	p.kill()
	before, start := pageFiles(t, data), time.Now()
	p = serve(t, data, "--cache", cache)
	t.Log("ready after a crash in", time.Since(start))
	search(p, 1)
	p.connect(t, "VACUUM")
	if made := slices.DeleteFunc(pageFiles(t, data), func(path string) bool { return slices.Contains(before, path) }); len(made) > 0 {
		t.Errorf("the restart wrote %v", made)
	}
}
