package random

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"vorodb/test/harness"
)

var (
	rounds = flag.Int("rounds", 150, "how many transactions each client of a concurrent test runs")
	seed   = flag.Uint64("seed", 0, "picks the transactions of the concurrent tests")
)

const workers = 6

// worker is one of the clients of a concurrent test.
type worker struct {
	*pgx.Conn
	ctx    context.Context
	id     int
	random *rand.Rand
}

// runWorkers has each worker repeat a step, on a server that seals and merges all the time.
// A step may fail with one of the allowed SQLSTATEs, as long as most do not.
func runWorkers(t *testing.T, setup string, allowed []string, step func(worker) error) *pgx.Conn {
	server := startServer(t, 16, 1<<20)
	conn := server.Connect()
	if _, err := conn.Exec(t.Context(), "CREATE EXTENSION IF NOT EXISTS vector;"+setup); err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup
	var succeeded atomic.Int64
	for id := range workers {
		w := worker{server.Connect(), t.Context(), id, rand.New(rand.NewPCG(uint64(id), *seed))}
		group.Go(func() {
			defer w.Close(w.ctx)
			for i := 0; i < *rounds && !t.Failed(); i++ {
				if err := step(w); err == nil {
					succeeded.Add(1)
				} else if e, ok := errors.AsType[*pgconn.PgError](err); !ok || !slices.Contains(allowed, e.Code) {
					t.Errorf("client %d: %v", id, err)
				}
			}
		})
	}
	group.Wait()
	if n := int(succeeded.Load()); n < workers**rounds/4 {
		t.Errorf("only %d steps succeeded", n)
	}
	restart(server, true)
	return server.Connect()
}

// transaction runs statements at a random isolation level.
func (w worker) transaction(statements ...string) error {
	level := oneOf(w.random, pgx.ReadCommitted, pgx.RepeatableRead)
	return pgx.BeginTxFunc(w.ctx, w.Conn, pgx.TxOptions{IsoLevel: level}, func(tx pgx.Tx) error {
		for _, sql := range statements {
			if _, err := tx.Exec(w.ctx, sql); err != nil {
				return err
			}
		}
		return nil
	})
}

// expect runs a query that gives one integer.
func expect(ctx context.Context, conn *pgx.Conn, want int, sql string) error {
	var got int
	err := conn.QueryRow(ctx, sql).Scan(&got)
	if err == nil && got != want {
		return fmt.Errorf("%s gives %d, not %d", sql, got, want)
	}
	return err
}

var retryable = []string{"40001", "40P01"}

func TestConcurrentTransfersKeepTheirSum(t *testing.T) {
	const accounts, total = 30, "SELECT sum(balance) FROM accounts"
	conn := runWorkers(t, fmt.Sprintf(`
		CREATE TABLE accounts (id int PRIMARY KEY, balance int);
		INSERT INTO accounts SELECT i, 100 FROM generate_series(0, %d) i`, accounts-1), retryable,
		func(w worker) error {
			from, to, amount := w.random.IntN(accounts), w.random.IntN(accounts), w.random.IntN(50)
			withdraw := fmt.Sprintf("UPDATE accounts SET balance = balance - %d WHERE id = %d", amount, from)
			deposit := oneOf(w.random,
				fmt.Sprintf("UPDATE accounts SET balance = balance + %d WHERE id = %d", amount, to),
				fmt.Sprintf("INSERT INTO accounts VALUES (%d, %d) ON CONFLICT (id) DO UPDATE SET balance = accounts.balance + excluded.balance", to, amount))
			if err := w.transaction(withdraw, "SAVEPOINT s", deposit, "ROLLBACK TO s", deposit); err != nil {
				return err
			}
			return expect(w.ctx, w.Conn, 100*accounts, total)
		})
	if err := expect(t.Context(), conn, 100*accounts, total); err != nil {
		t.Error(err)
	}
}

// operation is a statement on one key of a table, whose value is zero when it has no row.
type operation struct{ kind, key, argument int }

var operations = []struct {
	sql   string
	apply func(value, argument int) (result, next int)
}{
	{"SELECT value + 0 * $2 FROM registers WHERE key = $1", func(v, _ int) (int, int) { return v, v }},
	{"INSERT INTO registers VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET value = registers.value + $2 RETURNING value",
		func(v, a int) (int, int) { return v + a, v + a }},
	{"INSERT INTO registers VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING value", func(v, a int) (int, int) {
		if v != 0 {
			return 0, v
		}
		return a, a
	}},
	{"UPDATE registers SET value = value + $2 WHERE key = $1 RETURNING value", func(v, a int) (int, int) {
		if v == 0 {
			return 0, 0
		}
		return v + a, v + a
	}},
	{"DELETE FROM registers WHERE key = $1 RETURNING value + 0 * $2", func(v, _ int) (int, int) { return v, 0 }},
}

func TestConcurrentKeysAreLinearizable(t *testing.T) {
	const keys = 3
	var mu sync.Mutex
	var clock atomic.Int64
	byKey := make([][]porcupine.Operation, keys)
	runWorkers(t, "CREATE TABLE registers (key int PRIMARY KEY, value int)", nil, func(w worker) error {
		op, result := operation{w.random.IntN(len(operations)), w.random.IntN(keys), 1 + w.random.IntN(1000)}, 0
		call := clock.Add(1)
		if err := w.QueryRow(w.ctx, operations[op.kind].sql, op.key, op.argument).Scan(&result); err != nil && !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		done := clock.Add(1)
		mu.Lock()
		defer mu.Unlock()
		byKey[op.key] = append(byKey[op.key], porcupine.Operation{ClientId: w.id, Input: op, Call: call, Output: result, Return: done})
		return nil
	})
	register := porcupine.Model{
		Init: func() any { return 0 },
		Step: func(state, input, output any) (bool, any) {
			op := input.(operation)
			result, next := operations[op.kind].apply(state.(int), op.argument)
			return result == output.(int), next
		},
	}
	for key, history := range byKey {
		if !porcupine.CheckOperations(register, history) {
			t.Errorf("the %d operations on key %d have no serial order", len(history), key)
		}
	}
}

func TestConcurrentForeignKeysLeaveNoOrphans(t *testing.T) {
	const orphans = `SELECT count(*) FROM (SELECT parent FROM held UNION ALL SELECT parent FROM following) c
		WHERE NOT EXISTS (SELECT FROM parents WHERE id = c.parent)`
	conn := runWorkers(t, `
		CREATE TABLE parents (id int PRIMARY KEY, visits int);
		CREATE TABLE held (parent int REFERENCES parents DEFERRABLE INITIALLY DEFERRED);
		CREATE TABLE following (parent int REFERENCES parents ON DELETE CASCADE ON UPDATE CASCADE);
		CREATE INDEX ON following (parent)`, append([]string{"23503", "23505"}, retryable...),
		func(w worker) error {
			statement := func() string {
				return fmt.Sprintf(oneOf(w.random,
					"INSERT INTO parents VALUES (%d, 0) ON CONFLICT DO NOTHING",
					"INSERT INTO parents VALUES (%d, 0) ON CONFLICT (id) DO UPDATE SET visits = 0",
					"DELETE FROM parents WHERE id = %d",
					"UPDATE parents SET id = (id + 1) %% 6 WHERE id = %d",
					"INSERT INTO held SELECT id FROM parents WHERE id = %d",
					"INSERT INTO following SELECT id FROM parents WHERE id = %d",
					"UPDATE following SET parent = (parent + 1) %% 6 WHERE parent = %d",
					"DELETE FROM held WHERE parent <= %d",
				), w.random.IntN(6))
			}
			if err := w.transaction(statement(), statement()); err != nil {
				return err
			}
			return expect(w.ctx, w.Conn, 0, orphans)
		})
	if err := expect(t.Context(), conn, 0, orphans); err != nil {
		t.Error(err)
	}
}

func TestConcurrentQueueHandsOutEachJobOnce(t *testing.T) {
	jobs := workers * *rounds
	conn := runWorkers(t, fmt.Sprintf(`
		CREATE TABLE jobs (id int PRIMARY KEY, runs int);
		INSERT INTO jobs SELECT i, 0 FROM generate_series(1, %d) i`, jobs), nil,
		func(w worker) error {
			return expect(w.ctx, w.Conn, 1, `
				WITH next AS (SELECT id FROM jobs WHERE runs = 0 ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)
				UPDATE jobs SET runs = runs + 1 FROM next WHERE jobs.id = next.id RETURNING runs`)
		})
	if err := expect(t.Context(), conn, jobs, "SELECT count(*) FROM jobs WHERE runs = 1"); err != nil {
		t.Error(err)
	}
}

// indexAgreesWithScan counts the rows that a search of the table points has and a scan lacks, in one snapshot.
// Under sqrt, the distance is nothing that an index could serve.
const indexAgreesWithScan = `SELECT count(*) FROM (
	(SELECT id FROM points ORDER BY sqrt(abs(feat <-> '[0.5,0.5,0.5]')), id LIMIT 20) EXCEPT
	(SELECT id FROM points ORDER BY feat <-> '[0.5,0.5,0.5]', id LIMIT 20)) missing`

func TestConcurrentSearchesAgreeWithScans(t *testing.T) {
	const point = "ARRAY[random(), random(), random()]"
	conn := runWorkers(t, `
		CREATE TABLE points (id serial PRIMARY KEY, feat vector(3));
		CREATE INDEX points_feat ON points USING rpcl (feat)`, retryable,
		func(w worker) error {
			n := w.random.IntN(40)
			write := oneOf(w.random,
				fmt.Sprintf("INSERT INTO points (feat) SELECT %s FROM generate_series(0, %d)", point, n),
				fmt.Sprintf("INSERT INTO points (feat) VALUES (%s)", point),
				fmt.Sprintf("UPDATE points SET feat = %s WHERE id %% 40 = %d", point, n),
				"DELETE FROM points WHERE id IN (SELECT id FROM points ORDER BY feat <-> '[0.5,0.5,0.5]' LIMIT 3)")
			if w.id == 0 && n < 3 {
				write = []string{"REINDEX INDEX points_feat", "REINDEX INDEX CONCURRENTLY points_feat", "ANALYZE points"}[n]
			}
			for _, sql := range []string{"SET enable_seqscan = off", write} {
				if _, err := w.Exec(w.ctx, sql); err != nil {
					return err
				}
			}
			return expect(w.ctx, w.Conn, 0, indexAgreesWithScan)
		})
	if err := expect(t.Context(), conn, 0, indexAgreesWithScan); err != nil {
		t.Error(err)
	}
}

// Whichever of two deadlocked transactions is ended, the other goes on.
func TestConcurrentDeadlockEndsOneTransaction(t *testing.T) {
	server := harness.Start(t)
	conns := []*pgx.Conn{server.Connect(), server.Connect()}
	for i, sql := range []string{"CREATE TABLE t AS SELECT generate_series(0, 1) AS id", "", "BEGIN; DELETE FROM t WHERE id = 0", "BEGIN; DELETE FROM t WHERE id = 1"} {
		if _, err := conns[i%2].Exec(t.Context(), sql); err != nil {
			t.Fatal(err)
		}
	}
	outcomes := make([]string, 2)
	var group sync.WaitGroup
	for i, conn := range conns {
		group.Go(func() {
			tag, err := conn.Exec(t.Context(), "DELETE FROM t WHERE id = $1", 1-i)
			if e, ok := errors.AsType[*pgconn.PgError](err); ok {
				outcomes[i] = e.Code
			} else {
				outcomes[i] = tag.String()
			}
		})
	}
	group.Wait()
	if slices.Sort(outcomes); !slices.Equal(outcomes, []string{"40P01", "DELETE 1"}) {
		t.Errorf("the outcomes are %q", outcomes)
	}
}
