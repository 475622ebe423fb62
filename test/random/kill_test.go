package random

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

var kills = flag.Int("kills", 4, "how many times TestKillLosesNothing kills the server")

// TestKillLosesNothing kills the real process at random moments, recovery included, while clients write.
//
// Each transaction of a client adds points, may delete some of its older ones, and records in the client's row of ledger
// its own number and how many points the client now has. So a lost commit shows as a number below the one acknowledged,
// and a partial one as a count that the points do not bear out.
func TestKillLosesNothing(t *testing.T) {
	data := t.TempDir()
	random := rand.New(rand.NewPCG(1, 1))
	acknowledged := make([]int, workers)
	for round := 0; ; round++ {
		if round%3 == 2 {
			p := startProcess(t, data)
			time.Sleep(time.Duration(random.IntN(50)) * time.Millisecond)
			p.kill()
		}
		p := serve(t, data)
		verifyLedger(t, p.connect(t), round == 0, acknowledged, acknowledged)
		if round == *kills {
			p.kill()
			break
		}
		var group sync.WaitGroup
		for id := range workers {
			w := worker{p.connect(t), t.Context(), id, rand.New(rand.NewPCG(uint64(id), uint64(round)))}
			group.Go(func() { w.writeUntilKilled(t, &acknowledged[id]) })
		}
		time.Sleep(time.Duration(50+random.IntN(500)) * time.Millisecond)
		p.kill()
		group.Wait()
	}
	succeeds(t, "check", "--data", data)
	t.Log("commits by client:", acknowledged)
}

// A backup that is taken while the same clients write holds all that was acknowledged before it, and nothing in part.
func TestBackupUnderWrites(t *testing.T) {
	p, backup := serve(t, t.TempDir()), filepath.Join(t.TempDir(), "copy")
	before, after := make([]int, workers), make([]int, workers)
	verifyLedger(t, p.connect(t), true, before, after)
	var group sync.WaitGroup
	defer group.Wait()
	defer p.kill()
	for id := range workers {
		w := worker{p.connect(t), t.Context(), id, rand.New(rand.NewPCG(uint64(id), 0))}
		noError(t, w.commitBatch(&before[id]))
		after[id] = before[id]
		group.Go(func() { w.writeUntilKilled(t, &after[id]) })
	}
	succeeds(t, "backup", backup, "--url", p.url)
	p.kill()
	group.Wait()
	succeeds(t, "check", "--data", backup)
	verifyLedger(t, serve(t, backup).connect(t), false, before, after)
}

// verifyLedger expects each client's number between two acknowledged ones, and moves the first up to it.
// It may be one above the second: a commit may land without its answer.
func verifyLedger(t *testing.T, conn *pgx.Conn, create bool, earlier, later []int) {
	defer conn.Close(context.Background())
	ctx, setup := t.Context(), "SET enable_seqscan = off;"
	if create {
		setup += fmt.Sprintf(`CREATE EXTENSION IF NOT EXISTS vector;
			CREATE TABLE ledger (client int PRIMARY KEY, number int, points bigint);
			INSERT INTO ledger SELECT generate_series(0, %d), 0, 0;
			CREATE TABLE points (id bigserial PRIMARY KEY, client int, number int, feat vector(3));
			CREATE INDEX ON points (client, number);
			CREATE INDEX points_feat ON points USING rpcl (feat)`, workers-1)
	}
	if _, err := conn.Exec(ctx, setup); err != nil {
		t.Fatal(err)
	}
	for client, least := range earlier {
		most, points := later[client]+1, 0
		err := conn.QueryRow(ctx, "SELECT number, points FROM ledger WHERE client = $1", client).Scan(&earlier[client], &points)
		if number := earlier[client]; err != nil || number < least || number > most {
			t.Fatalf("client %d had %d commits acknowledged, and %d are there: %v", client, least, number, err)
		}
		for _, column := range []string{"client", "client + 0"} { // through the btree, and not
			if err := expect(ctx, conn, points, fmt.Sprintf("SELECT count(*) FROM points WHERE %s = %d", column, client)); err != nil {
				t.Fatal(err)
			}
		}
	}
	if err := expect(ctx, conn, 0, indexAgreesWithScan); err != nil {
		t.Fatal(err)
	}
}

func (w worker) writeUntilKilled(t *testing.T, acknowledged *int) {
	defer w.Close(context.Background())
	for {
		err := w.commitBatch(acknowledged)
		if err == nil && w.id == 0 && w.random.IntN(20) == 0 {
			_, err = w.Exec(w.ctx, "REINDEX INDEX CONCURRENTLY points_feat")
		}
		if _, refused := errors.AsType[*pgconn.PgError](err); refused {
			t.Errorf("client %d: %v", w.id, err)
		}
		if err != nil {
			return
		}
	}
}

func (w worker) commitBatch(acknowledged *int) error {
	err := pgx.BeginFunc(w.ctx, w.Conn, func(pgx.Tx) error { return w.writeBatch(*acknowledged + 1) })
	if err == nil {
		*acknowledged++
	}
	return err
}

func (w worker) writeBatch(number int) error {
	var data strings.Builder
	added := oneOf(w.random, 1, 1, 1, 10, 10, 300, 300, 20_000)
	for range added {
		fmt.Fprintf(&data, "%d\t%d\t[%.3f,%.3f,%.3f]\n", w.id, number, w.random.Float32(), w.random.Float32(), w.random.Float32())
	}
	if _, err := w.PgConn().CopyFrom(w.ctx, strings.NewReader(data.String()), "COPY points (client, number, feat) FROM STDIN"); err != nil {
		return err
	}
	deleted, err := w.Exec(w.ctx, "DELETE FROM points WHERE client = $1 AND number < $2", w.id, number-5-w.random.IntN(20))
	if err == nil {
		_, err = w.Exec(w.ctx, "UPDATE ledger SET number = $2, points = points + $3 WHERE client = $1", w.id, number, int64(added)-deleted.RowsAffected())
	}
	return err
}
