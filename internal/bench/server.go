package bench

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"vorodb/internal/client"
)

// The index methods that workloads compare. Each has a table of its own, so no planner has a choice among them.
const (
	rpcl    = "rpcl"
	hnsw    = "hnsw"
	ivfflat = "ivfflat"
)

// peerDimensions is the longest vector that pgvector indexes, or stores inside a page.
const peerDimensions = 2000

// server is one of the servers being measured.
type server struct {
	name   string
	peer   bool // it is PostgreSQL with pgvector
	config *pgx.ConnConfig
	admin  *pgx.Conn
	ready  map[string]bool // the tables and indexes that this run may use
	drop   []string        // the tables to drop at the end
}

func newServer(ctx context.Context, config *pgx.ConnConfig) (*server, error) {
	admin, err := client.Connect(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := client.CreateExtension(ctx, admin); err != nil {
		admin.Close(ctx)
		return nil, err
	}
	s := &server{name: "vorodb", config: config, admin: admin, ready: map[string]bool{}}
	if s.exec(ctx, "SHOW vorodb.recall") != nil {
		s.name, s.peer = "pgvector", true
	}
	return s, nil
}

// release drops the run's tables, on a new connection because an interrupt closes the old one.
func (b *bench) release(ctx context.Context, s *server) {
	s.admin.Close(ctx)
	if len(s.drop) == 0 {
		return
	}
	conn, err := s.connect(ctx, "DROP TABLE IF EXISTS "+strings.Join(s.drop, ", "))
	if err != nil {
		b.logf("%s: tables named %s* are left: %v", s.name, b.stem, err)
		return
	}
	conn.Close(ctx)
}

// connect opens a connection and runs the statements on it.
func (s *server) connect(ctx context.Context, statements ...string) (*pgx.Conn, error) {
	conn, err := client.Connect(ctx, s.config)
	if err != nil {
		return nil, err
	}
	if err := client.Exec(ctx, conn, statements...); err != nil {
		conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}

func (s *server) exec(ctx context.Context, statements ...string) error {
	return client.Exec(ctx, s.admin, statements...)
}

// number runs a query that returns one integer.
func (s *server) number(ctx context.Context, format string, args ...any) (n int64, err error) {
	err = s.admin.QueryRow(ctx, fmt.Sprintf(format, args...), pgx.QueryExecModeExec).Scan(&n)
	return n, err
}

// analyze leaves a table as its server's own upkeep soon would.
func (s *server) analyze(ctx context.Context, table string) error {
	if s.peer {
		return s.exec(ctx, "VACUUM ANALYZE "+table)
	}
	return s.exec(ctx, "ANALYZE "+table)
}

// mainMethod names the table that serves work which needs no index.
func (s *server) mainMethod() string {
	if s.peer {
		return hnsw
	}
	return rpcl
}

// indexMethods returns the methods with which s competes.
func (b *bench) indexMethods(s *server) []string {
	switch {
	case !s.peer:
		return []string{rpcl}
	case b.Data.dim() > peerDimensions:
		return nil
	}
	return []string{hnsw, ivfflat}
}

// create makes an empty table of vectors, which is dropped at the end unless keep is set.
func (b *bench) create(ctx context.Context, s *server, table string, keep bool) error {
	storage := ""
	if s.peer && b.Data.dim() <= peerDimensions {
		storage = " STORAGE PLAIN"
	}
	if !keep {
		s.drop = append(s.drop, table)
	}
	return s.exec(ctx, "DROP TABLE IF EXISTS "+table,
		fmt.Sprintf("CREATE TABLE %s (id bigint PRIMARY KEY, tag int, feat vector(%d)%s)", table, b.Data.dim(), storage))
}

// load copies the data into table.
func (b *bench) load(ctx context.Context, s *server, table string) (time.Duration, error) {
	b.logf("%s: loading %s", s.name, table)
	bar := client.Progress(b.Log, "rows", int64(len(b.Data.Base)))
	defer bar.Close()
	row, wire, start := make([]any, 3), []byte(nil), time.Now()
	_, err := s.admin.CopyFrom(ctx, pgx.Identifier{table}, []string{"id", "tag", "feat"},
		pgx.CopyFromSlice(len(b.Data.Base), func(id int) ([]any, error) {
			wire = b.Data.Base[id].AppendWire(wire[:0])
			row[0], row[1], row[2] = int64(id), int32(tagOf(id)), wire
			if id%1000 == 0 {
				return row, bar.Set(id)
			}
			return row, nil
		}))
	took := time.Since(start)
	if err != nil {
		return 0, err
	}
	return took, s.analyze(ctx, table)
}

// table returns the name of the method's table on s, which it loads on first use.
func (b *bench) table(ctx context.Context, s *server, method string) (string, error) {
	table := b.stem + method
	if s.ready[table] {
		return table, nil
	}
	row := Row{Server: s.name, Method: method, Rival: s.peer}
	if rows, _ := s.number(ctx, "SELECT count(*) FROM %s", table); !b.Keep || rows != int64(len(b.Data.Base)) {
		if err := b.create(ctx, s, table, b.Keep); err != nil {
			return "", err
		}
		took, err := b.load(ctx, s, table)
		if err != nil {
			return "", err
		}
		row.Mean = took.Seconds()
	}
	b.loads.Rows = append(b.loads.Rows, row)
	s.ready[table] = true
	return table, nil
}

// lists is the number of lists that IVFFlat is given.
func (b *bench) lists() int { return int(math.Sqrt(float64(len(b.Data.Base)))) }

// index returns the names of the method's table and of its index for m, which it builds on first use.
func (b *bench) index(ctx context.Context, s *server, method string, m metric) (table, index string, err error) {
	table, err = b.table(ctx, s, method)
	index = table + "_" + m.name
	if err != nil || s.ready[index] {
		return table, index, err
	}
	build := Row{Server: s.name, Method: method + " " + m.name, Rival: method == hnsw && m == l2}
	size := build
	if _, missing := s.number(ctx, "SELECT pg_relation_size('%s')", index); missing != nil {
		statement := fmt.Sprintf("CREATE INDEX %s ON %s USING %s (feat vector_%s_ops)", index, table, method, m.name)
		if method == ivfflat {
			statement += fmt.Sprintf(" WITH (lists = %d)", b.lists())
		}
		b.logf("%s: building %s", s.name, index)
		start := time.Now()
		if err := s.exec(ctx, statement); err != nil {
			return "", "", err
		}
		build.Mean = time.Since(start).Seconds()
	}
	size.Bytes, err = s.number(ctx, "SELECT pg_relation_size('%s')", index)
	b.builds.Rows, b.sizes.Rows = append(b.builds.Rows, build), append(b.sizes.Rows, size)
	s.ready[index] = true
	return table, index, err
}
