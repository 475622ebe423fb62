package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"vorodb/internal/client"
)

// batchRows is the number of rows in a large INSERT.
const batchRows = 1000

// insert adds a row for each id in one statement. Its vector is the one at that place in vectors, counting round.
func insert(ctx context.Context, conn *pgx.Conn, table string, ids []int, vectors []client.Vector) error {
	var values strings.Builder
	args := make([]any, 0, 3*len(ids))
	for i, id := range ids {
		fmt.Fprintf(&values, ",($%d,$%d,$%d)", 3*i+1, 3*i+2, 3*i+3)
		args = append(args, int64(id), int32(tagOf(id)), vectors[id%len(vectors)].AppendWire(nil))
	}
	_, err := conn.Exec(ctx, "INSERT INTO "+table+" VALUES "+values.String()[1:], args...)
	return err
}

// series returns the integers from first to just before end, a step apart.
func series(first, end, step int) (ids []int) {
	for id := first; id < end; id += step {
		ids = append(ids, id)
	}
	return ids
}

// insertEvery inserts the rows of the data whose ids are multiples of step, in batches.
func (b *bench) insertEvery(ctx context.Context, s *server, table string, step int) error {
	b.logf("%s: inserting into %s", s.name, table)
	for ids := range slices.Chunk(series(0, len(b.Data.Base), step), batchRows) {
		if err := insert(ctx, s.admin, table, ids, b.Data.Base); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) filledLater(ctx context.Context) error {
	return b.againstFresh(ctx, "empty", "an index made on an empty table", func(s *server, table string) error {
		if err := s.exec(ctx, "CREATE INDEX ON "+table+" USING rpcl (feat)"); err != nil {
			return err
		}
		return b.insertEvery(ctx, s, table, 1)
	})
}

func (b *bench) churn(ctx context.Context) error {
	return b.againstFresh(ctx, "churned", "half the rows deleted and inserted", func(s *server, table string) error {
		if _, err := b.load(ctx, s, table); err != nil {
			return err
		}
		if err := s.exec(ctx, "CREATE INDEX ON "+table+" USING rpcl (feat)", "DELETE FROM "+table+" WHERE id % 2 = 0"); err != nil {
			return err
		}
		// The same rows come back, so the true neighbours stay as they were.
		return b.insertEvery(ctx, s, table, 2)
	})
}

// againstFresh compares a table that fill has given a history, once it has settled, with a freshly loaded one.
func (b *bench) againstFresh(ctx context.Context, name, title string, fill func(s *server, table string) error) error {
	var contenders []*contender
	sizes := &Table{Title: title + ", disk use"}
	for _, s := range b.ours() {
		fresh, _, err := b.index(ctx, s, rpcl, l2)
		if err != nil {
			return err
		}
		if err := b.create(ctx, s, b.stem+name, false); err != nil {
			return err
		}
		if err := fill(s, b.stem+name); err != nil {
			return err
		}
		for _, way := range [][2]string{{name, b.stem + name}, {"fresh", fresh}} {
			c := b.searcher(s, way[1], way[0], b.plain())
			c.rival, c.whole = way[1] == fresh, true
			size, err := b.settledSize(ctx, s, way[1])
			if err != nil {
				return err
			}
			contenders = append(contenders, c)
			sizes.Rows = append(sizes.Rows, Row{Server: s.name, Method: c.method, Rival: c.rival, Bytes: size})
		}
	}
	return errors.Join(b.race(ctx, title, contenders), b.report(sizes))
}

// settledSize waits until the size of a table and its indexes stops changing, and returns it.
func (b *bench) settledSize(ctx context.Context, s *server, table string) (int64, error) {
	b.logf("%s: waiting for %s to settle", s.name, table)
	for last := int64(-1); ; {
		size, err := s.number(ctx, "SELECT pg_total_relation_size('%s')", table)
		if err != nil || size == last {
			return size, err
		}
		last = size
		select {
		case <-ctx.Done():
		case <-time.After(b.Settle):
		}
	}
}

// onScratch runs work on tables of its own, which hold only the first rows of the data: writes would
// spoil kept tables. The other rows are spare, for work to insert.
func (b *bench) onScratch(ctx context.Context, work func(scratch *bench, spare []client.Vector) error) error {
	rows := min(b.WriteRows, len(b.Data.Base)*3/4)
	if rows < 1 {
		return fmt.Errorf("%d rows are too few to write to", rows)
	}
	options := b.Options
	options.Keep = false
	options.Data = &Data{Name: b.Data.Name, Base: b.Data.Base[:rows], Queries: b.Data.Queries}
	return withBench(ctx, options, func(scratch *bench) error { return work(scratch, b.Data.Base[rows:]) })
}

// inserter returns an operation that adds rows spare vectors to table, under new ids that start at *next.
func inserter(table string, rows int, spare []client.Vector, next *int) operation {
	return func(ctx context.Context, conn *pgx.Conn, _ int, _ []int) ([]int, error) {
		*next += rows
		return nil, insert(ctx, conn, table, series(*next-rows, *next, 1), spare)
	}
}

func (b *bench) writes(ctx context.Context) error {
	return b.onScratch(ctx, func(b *bench, spare []client.Vector) error {
		for _, s := range b.servers {
			if len(b.indexMethods(s)) > 0 {
				if _, _, err := b.index(ctx, s, s.mainMethod(), l2); err != nil {
					return err
				}
			}
		}
		next := len(b.Data.Base)
		// Each bulk statement takes rows that none before it has touched.
		bulk := func(format string) func(string) operation {
			return func(table string) operation {
				share, used := len(b.Data.Base)/max(10, b.Rounds+1), 0
				return statement(fmt.Sprintf(format, table)+" WHERE id >= $1 AND id < $2", func(int) []any {
					used += share
					return []any{used - share, used}
				})
			}
		}
		return b.raceJobs(ctx, []job{
			{"INSERT of one row", 1000, func(table string) operation { return inserter(table, 1, spare, &next) }},
			{"INSERT of 1,000 rows", 5, func(table string) operation { return inserter(table, batchRows, spare, &next) }},
			{"UPDATE of a tenth of the rows", 1, bulk("UPDATE %s SET tag = tag + 1")},
			{"DELETE of a tenth of the rows", 1, bulk("DELETE FROM %s")},
		})
	})
}

func (b *bench) copies(ctx context.Context) error {
	return b.onScratch(ctx, func(b *bench, _ []client.Vector) error {
		for _, format := range []string{"text", "csv", "binary"} {
			var in, out []*contender
			for _, s := range b.servers {
				reader, writer, err := b.copiers(ctx, s, format)
				if err != nil {
					return err
				}
				in, out = append(in, reader), append(out, writer)
			}
			if err := b.race(ctx, "COPY in, "+format, in); err != nil {
				return err
			}
			if err := b.race(ctx, "COPY out, "+format, out); err != nil {
				return err
			}
		}
		return nil
	})
}

// copiers returns contenders that copy the data into a table and out of one.
func (b *bench) copiers(ctx context.Context, s *server, format string) (in, out *contender, err error) {
	source, err := b.table(ctx, s, s.mainMethod())
	if err != nil {
		return nil, nil, err
	}
	target := b.stem + "copy_" + format
	copyOut := fmt.Sprintf("COPY %s TO STDOUT (FORMAT %s)", source, format)
	copyIn := fmt.Sprintf("COPY %s FROM STDIN (FORMAT %s)", target, format)
	var data bytes.Buffer
	if _, err := s.admin.PgConn().CopyTo(ctx, &data, copyOut); err != nil {
		return nil, nil, err
	}
	in = &contender{server: s, rival: s.peer, count: 1}
	in.do = func(ctx context.Context, conn *pgx.Conn, _ int, _ []int) ([]int, error) {
		_, err := conn.PgConn().CopyFrom(ctx, bytes.NewReader(data.Bytes()), copyIn)
		return nil, err
	}
	in.around = func(ctx context.Context) (func() error, error) {
		return func() error { return s.exec(ctx, "TRUNCATE "+target) }, nil
	}
	out = &contender{server: s, rival: s.peer, count: 1}
	out.do = func(ctx context.Context, conn *pgx.Conn, _ int, _ []int) ([]int, error) {
		_, err := conn.PgConn().CopyTo(ctx, io.Discard, copyOut)
		return nil, err
	}
	return in, out, b.create(ctx, s, target, false)
}
