package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/stat"
)

// operation does the i-th piece of some work on conn. If it is a search, it appends the ids that it finds.
type operation func(ctx context.Context, conn *pgx.Conn, i int, ids []int) ([]int, error)

// contender is one way of doing some work on one server.
type contender struct {
	server   *server
	method   string
	rival    bool     // others are compared with the fastest rival
	settings []string // run on each of its connections
	clients  int      // connections that work at once, if more than one
	do       operation
	count    int    // operations in a round
	whole    bool   // do them all, even if they outlast Options.RoundTime
	truth    *truth // judges its answers, if not nil
	// around, if not nil, is called before each round, and what it returns after.
	around func(ctx context.Context) (func() error, error)

	conns     []*pgx.Conn
	recalls   []float64
	latencies []float64 // of all timed operations
	means     []float64 // of each round's latencies
	rates     []float64 // each round's operations a second
}

// statement returns an operation that runs sql, which pgx prepares on first use, with the arguments for i.
func statement(sql string, args func(i int) []any) operation {
	return func(ctx context.Context, conn *pgx.Conn, i int, ids []int) ([]int, error) {
		if args == nil {
			return query(ctx, conn, ids, sql)
		}
		return query(ctx, conn, ids, sql, args(i)...)
	}
}

// query runs sql and appends its first column, which must be its only one, to ids.
func query(ctx context.Context, conn *pgx.Conn, ids []int, sql string, args ...any) ([]int, error) {
	rows, _ := conn.Query(ctx, sql, args...)
	var id int64
	_, err := pgx.ForEachRow(rows, []any{&id}, func() error {
		ids = append(ids, int(id))
		return nil
	})
	return ids, err
}

// race times the contenders in turns, and reports them as one table.
func (b *bench) race(ctx context.Context, title string, contenders []*contender) error {
	return b.raceInto(ctx, &Table{Title: title}, contenders)
}

func (b *bench) raceInto(ctx context.Context, t *Table, contenders []*contender) (err error) {
	if t.Rows, err = b.measure(ctx, t.Title, contenders); err != nil {
		return err
	}
	return b.report(t)
}

// measure times the contenders in turns, and returns a row for each.
func (b *bench) measure(ctx context.Context, title string, contenders []*contender) (rows []Row, err error) {
	defer func() {
		for _, c := range contenders {
			c.close(ctx)
		}
	}()
	for round := range b.Rounds + 1 {
		b.logf("%s: round %d of %d", title, round+1, b.Rounds+1)
		for _, c := range contenders {
			if err := c.round(ctx, round == 0, b.RoundTime); err != nil {
				return nil, fmt.Errorf("%s %s: %w", c.server.name, c.method, err)
			}
		}
	}
	for _, c := range contenders {
		rows = append(rows, c.row())
	}
	return rows, nil
}

func (c *contender) open(ctx context.Context) error {
	for len(c.conns) < max(c.clients, 1) {
		conn, err := c.server.connect(ctx, c.settings...)
		if err != nil {
			return err
		}
		c.conns = append(c.conns, conn)
	}
	return nil
}

func (c *contender) close(ctx context.Context) {
	for _, conn := range c.conns {
		conn.Close(ctx)
	}
	c.conns = nil
}

// round does the work once. The warm-up is not timed: it judges recall, and cuts count to what fits in budget.
func (c *contender) round(ctx context.Context, warmUp bool, budget time.Duration) (err error) {
	if err := c.open(ctx); err != nil {
		return err
	}
	if c.clients > 1 {
		// All contenders' connections at once would be more than a server admits.
		defer c.close(ctx)
		if _, err := c.share(ctx, c.clients*2, 0, false); err != nil {
			return err
		}
	}
	if c.around != nil {
		var after func() error
		if after, err = c.around(ctx); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, after()) }()
	}
	if !warmUp || c.whole {
		budget = 0
	}
	start := time.Now()
	latencies, err := c.share(ctx, c.count, budget, warmUp)
	if warmUp {
		c.count = len(latencies)
		return err
	}
	c.rates = append(c.rates, float64(len(latencies))/time.Since(start).Seconds())
	c.means = append(c.means, stat.Mean(latencies, nil))
	c.latencies = append(c.latencies, latencies...)
	return err
}

// share spreads count operations over the connections, and returns their latencies in seconds.
// It starts none after budget, unless that is zero.
func (c *contender) share(ctx context.Context, count int, budget time.Duration, judge bool) ([]float64, error) {
	latencies, recalls := make([]float64, count), make([]float64, count)
	judge = judge && c.truth != nil
	// pgx starts a watcher for each query whose context can end, which would be timed too.
	timed := context.WithoutCancel(ctx)
	var next atomic.Int64
	var group errgroup.Group
	began := time.Now()
	for _, conn := range c.conns {
		group.Go(func() (err error) {
			var ids []int
			for ctx.Err() == nil && err == nil && (budget == 0 || next.Load() == 0 || time.Since(began) < budget) {
				i := int(next.Add(1) - 1)
				if i >= count {
					break
				}
				start := time.Now()
				ids, err = c.do(timed, conn, i, ids[:0])
				latencies[i] = time.Since(start).Seconds()
				if judge {
					recalls[i] = c.truth.recall(i%len(c.truth.limits), ids)
				}
			}
			return cmp.Or(err, ctx.Err())
		})
	}
	err := group.Wait()
	done := min(int(next.Load()), count)
	if judge {
		c.recalls = recalls[:done]
	}
	return latencies[:done], err
}

func (c *contender) row() Row {
	row := Row{
		Server: c.server.name, Method: c.method, Rival: c.rival, Count: c.count,
		Mean: quantile(c.means, 0.5), Median: quantile(c.latencies, 0.5), P99: quantile(c.latencies, 0.99),
		PerSecond: quantile(c.rates, 0.5),
	}
	if len(c.recalls) > 0 {
		row.Recall = &Recall{Mean: stat.Mean(c.recalls, nil), Worst: slices.Min(c.recalls)}
	}
	return row
}

// quantile sorts values, and returns the one at share p.
func quantile(values []float64, p float64) float64 {
	slices.Sort(values)
	return stat.Quantile(p, stat.Empirical, values, nil)
}
