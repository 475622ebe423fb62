package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

const (
	noScan  = "SET enable_seqscan = off"
	noIndex = "SET enable_indexscan = off"
)

// sql returns the search's text, with $1 for the query vector.
func (s search) sql(table string) string {
	filter := ""
	if s.below < tags {
		filter = fmt.Sprintf(" WHERE tag < %d", s.below)
	}
	return fmt.Sprintf("SELECT id FROM %s%s ORDER BY feat %s $1 LIMIT %d", table, filter, s.metric.operator, s.k)
}

// searcher returns a contender that searches table with a prepared statement and a binary parameter.
func (b *bench) searcher(s *server, table, method string, shape search, settings ...string) *contender {
	args := make([][]any, len(b.Data.Queries))
	for i, q := range b.Data.Queries {
		args[i] = []any{q.AppendWire(nil)}
	}
	return &contender{
		server: s, method: method, rival: s.peer, settings: settings, count: len(args), truth: b.truth(shape),
		do: statement(shape.sql(table), func(i int) []any { return args[i%len(args)] }),
	}
}

// indexed returns a contender for the method's index. pgvector is made to use it; vorodb chooses unaided.
func (b *bench) indexed(ctx context.Context, s *server, method string, shape search) (c *contender, index string, err error) {
	table, index, err := b.index(ctx, s, method, shape.metric)
	if err != nil {
		return nil, "", err
	}
	if s.peer {
		return b.searcher(s, table, method, shape, noScan), index, nil
	}
	return b.searcher(s, table, method, shape), index, nil
}

// best returns a contender for each index of each server, with pgvector's tuned.
// Each is passed to change, if that is not nil, with its table.
func (b *bench) best(ctx context.Context, shape search, change func(c *contender, table string)) ([]*contender, error) {
	var contenders []*contender
	for _, s := range b.servers {
		for _, method := range b.indexMethods(s) {
			c, index, err := b.indexed(ctx, s, method, shape)
			if err == nil && s.peer {
				err = b.tune(ctx, c, b.knob(method), index)
			}
			if err != nil {
				return nil, err
			}
			c.whole = method != ivfflat
			if change != nil {
				change(c, b.stem+method)
			}
			contenders = append(contenders, c)
		}
	}
	return contenders, nil
}

func (b *bench) raceBest(ctx context.Context, title string, shape search, change func(*contender, string)) error {
	contenders, err := b.best(ctx, shape, change)
	if err != nil {
		return err
	}
	return b.race(ctx, title, contenders)
}

// raceWithScans adds each server's table scan to the contenders.
func (b *bench) raceWithScans(ctx context.Context, title string, shape search, contenders []*contender) error {
	for _, s := range b.servers {
		table, err := b.table(ctx, s, s.mainMethod())
		if err != nil {
			return err
		}
		contenders = append(contenders, b.searcher(s, table, "scan", shape, noIndex))
	}
	return b.race(ctx, title, contenders)
}

func (b *bench) searches(ctx context.Context) error {
	contenders, err := b.best(ctx, b.plain(), nil)
	if err != nil {
		return err
	}
	return b.raceWithScans(ctx, fmt.Sprintf("the %d nearest", b.K), b.plain(), contenders)
}

// coldStart times the first search, and then the first pass over the queries. It is for servers that have just
// started on kept tables.
func (b *bench) coldStart(ctx context.Context) error {
	contenders, err := b.best(ctx, b.plain(), nil)
	if err != nil {
		return err
	}
	first, pass := &Table{Title: "the first search"}, &Table{Title: "the first pass over the queries"}
	for _, c := range contenders {
		defer c.close(ctx)
		if err := c.round(ctx, false, 0); err != nil {
			return err
		}
		first.Rows = append(first.Rows, Row{Server: c.server.name, Method: c.method, Rival: c.rival, Mean: c.latencies[0]})
		pass.Rows = append(pass.Rows, c.row())
	}
	return errors.Join(b.report(first), b.report(pass))
}

func (b *bench) scans(ctx context.Context) error {
	return b.raceWithScans(ctx, "table scan", b.plain(), nil)
}

func (b *bench) filters(ctx context.Context) error {
	for _, below := range []int{1, 100, 1000, 9000} {
		shape := search{l2, b.K, below}
		var contenders []*contender
		for _, s := range b.servers {
			if len(b.indexMethods(s)) == 0 {
				continue
			}
			c, _, err := b.indexed(ctx, s, s.mainMethod(), shape)
			if err != nil {
				return err
			}
			if s.peer {
				c.method = "iterative hnsw"
				c.settings = append(c.settings, "SET hnsw.iterative_scan = relaxed_order")
			}
			contenders = append(contenders, c)
		}
		title := fmt.Sprintf("a filter that keeps %g%%", 100*float64(below)/tags)
		if err := b.raceWithScans(ctx, title, shape, contenders); err != nil {
			return err
		}
	}
	return nil
}

// approximate returns a contender for each of our servers at each setting of vorodb.recall.
func (b *bench) approximate(ctx context.Context, recalls ...float64) ([]*contender, error) {
	var contenders []*contender
	for _, s := range b.ours() {
		for _, recall := range recalls {
			c, _, err := b.indexed(ctx, s, rpcl, b.plain())
			if err != nil {
				return nil, err
			}
			c.method, c.whole = fmt.Sprintf("vorodb.recall = %g", recall), true
			c.settings = []string{"SET " + c.method}
			contenders = append(contenders, c)
		}
	}
	return contenders, nil
}

func (b *bench) recalls(ctx context.Context) error {
	ours, err := b.approximate(ctx, 0.9, 0.95, 0.99)
	if err != nil {
		return err
	}
	others, err := b.best(ctx, b.plain(), nil)
	if err != nil {
		return err
	}
	return b.race(ctx, "approximate search", append(ours, others...))
}

func (b *bench) metrics(ctx context.Context) error {
	if err := b.raceBest(ctx, "cosine distance", search{cosine, b.K, tags}, nil); err != nil {
		return err
	}
	return b.raceBest(ctx, "inner product", search{innerProduct, b.K, tags}, nil)
}

func (b *bench) limits(ctx context.Context) error {
	if err := b.raceBest(ctx, "the nearest", search{l2, 1, tags}, nil); err != nil {
		return err
	}
	return b.raceBest(ctx, "the 100 nearest", search{l2, 100, tags}, nil)
}

func (b *bench) connections(ctx context.Context) error {
	for _, clients := range []int{2, 16, 64} {
		contenders, err := b.best(ctx, b.plain(), func(c *contender, _ string) {
			c.clients, c.whole, c.count = clients, false, 20*c.count
		})
		if err != nil {
			return err
		}
		t := &Table{Title: fmt.Sprintf("%d connections", clients), cost: func(r Row) float64 { return 1 / r.PerSecond }}
		if err := b.raceInto(ctx, t, contenders); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) literals(ctx context.Context) error {
	return b.raceBest(ctx, "a text literal over the simple protocol", b.plain(), func(c *contender, table string) {
		texts := make([]string, len(b.Data.Queries))
		for i, q := range b.Data.Queries {
			texts[i] = strings.Replace(b.plain().sql(table), "$1", "'"+q.Literal()+"'", 1)
		}
		c.do = func(ctx context.Context, conn *pgx.Conn, i int, ids []int) ([]int, error) {
			results, err := conn.PgConn().Exec(ctx, texts[i]).ReadAll()
			if err != nil {
				return nil, err
			}
			for _, row := range results[0].Rows {
				id, err := strconv.Atoi(string(row[0]))
				if err != nil {
					return nil, err
				}
				ids = append(ids, id)
			}
			return ids, nil
		}
	})
}

func (b *bench) methods(ctx context.Context) error {
	var contenders []*contender
	for _, s := range b.ours() {
		for _, method := range []string{rpcl, "kmeans", "cl", "vptree"} {
			c, _, err := b.indexed(ctx, s, method, b.plain())
			if err != nil {
				return err
			}
			c.rival, c.whole = true, true
			contenders = append(contenders, c)
		}
	}
	return b.race(ctx, "partitioners", contenders)
}

func (b *bench) weighted(ctx context.Context) error {
	r := rand.New(rand.NewPCG(1, 1))
	args := make([][]any, len(b.Data.Queries))
	for i, q := range b.Data.Queries {
		weights := make([]float64, len(q))
		for j := range weights {
			weights[j] = 0.5 + 1.5*r.Float64()
		}
		args[i] = []any{q.AppendWire(nil), weights}
	}
	var contenders []*contender
	for _, s := range b.ours() {
		table, _, err := b.index(ctx, s, rpcl, l2)
		if err != nil {
			return err
		}
		sql := fmt.Sprintf("SELECT id FROM %s ORDER BY mahalanobis(feat, $1, $2) LIMIT %d", table, b.K)
		do := statement(sql, func(i int) []any { return args[i] })
		contenders = append(contenders,
			&contender{server: s, method: rpcl, do: do, count: len(args)},
			&contender{server: s, method: "scan", do: do, count: len(args), rival: true, settings: []string{noIndex}})
	}
	return b.race(ctx, "weights between 0.5 and 2", contenders)
}
