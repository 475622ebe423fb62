package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/jackc/pgx/v5"

	"vorodb/internal/client"
)

// writer inserts a row into a table every millisecond, or as often as the server lets it.
type writer struct {
	server *server
	table  string
	data   *Data
	random *rand.Rand
	rest   time.Duration // after each round, so that its upkeep does not slow the next contender
	rows   int
	took   time.Duration
}

// underWriter searches the main tables while rows are added to them, so a later run loads kept ones again.
func (b *bench) underWriter(ctx context.Context) error {
	var writers []*writer
	contenders, err := b.best(ctx, b.plain(), func(c *contender, table string) {
		w := &writer{server: c.server, table: table, data: b.Data, random: rand.New(rand.NewPCG(1, 1)), rest: b.Settle / 5}
		c.truth, c.whole, c.count, c.around = nil, false, 100*c.count, w.start
		writers = append(writers, w)
	})
	if err != nil {
		return err
	}
	t := &Table{Title: "under 1,000 inserted rows a second, by 99th percentile", cost: func(r Row) float64 { return r.P99 }}
	long := *b
	long.RoundTime *= 4 // so that a round sees several cycles of upkeep
	if t.Rows, err = long.measure(ctx, t.Title, contenders); err != nil {
		return err
	}
	for i, w := range writers {
		t.Rows[i].Method += fmt.Sprintf(", took %.0f rows a second", float64(w.rows)/w.took.Seconds())
	}
	return b.report(t)
}

// start writes on a connection of its own until stop is called.
func (w *writer) start(ctx context.Context) (stop func() error, err error) {
	conn, err := w.server.connect(ctx)
	if err != nil {
		return nil, err
	}
	running, cancel := context.WithCancel(ctx)
	result := make(chan error, 1)
	go func() {
		defer conn.Close(ctx)
		var err error
		began := time.Now()
		for due := began; err == nil && running.Err() == nil; due = due.Add(time.Millisecond) {
			time.Sleep(time.Until(due))
			err = w.insert(context.WithoutCancel(ctx), conn)
		}
		w.took += time.Since(began)
		result <- err
	}()
	return func() error {
		cancel()
		time.Sleep(w.rest)
		return <-result
	}, nil
}

// insert adds a vector that resembles the data: it lies a tenth of the way from one row to another.
func (w *writer) insert(ctx context.Context, conn *pgx.Conn) error {
	base := w.data.Base
	from, to := base[w.random.IntN(len(base))], base[w.random.IntN(len(base))]
	vector := make(client.Vector, len(from))
	for i := range vector {
		vector[i] = from[i] + (to[i]-from[i])/10
	}
	w.rows++
	return insert(ctx, conn, w.table, []int{len(base) + w.rows}, []client.Vector{vector})
}
