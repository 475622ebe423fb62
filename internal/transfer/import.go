package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"vorodb/internal/client"
	"vorodb/internal/sqlerr"
)

// Target is the table that an import makes.
type Target struct {
	Table    pgx.Identifier
	Replace  bool      // drop a table of that name, if the import succeeds
	Method   string    // of the index on each vector column, or "none"
	Distance string    // that the indexes serve, as their operator classes name it
	Log      io.Writer // progress
}

// Imported says what an import made.
type Imported struct {
	Rows    int64
	Columns []string // their definitions
}

// Import makes a table of a file's rows.
func Import(ctx context.Context, conn *pgx.Conn, path string, layout Layout, target Target) (result Imported, err error) {
	err = withRows(path, layout, func(s *source) error {
		var names []string
		var indexes []index
		for _, c := range s.columns {
			definition := quote(c.name) + " " + c.typ
			if isVector(c) {
				definition += fmt.Sprintf("(%d)", c.dim)
				indexes = append(indexes, index{column: c.name, typ: vector})
			} else if c.name == "id" {
				definition += " PRIMARY KEY"
			}
			names, result.Columns = append(names, c.name), append(result.Columns, definition)
		}
		return target.create(ctx, conn, result.Columns, indexes, func() (err error) {
			result.Rows, err = s.copyTo(ctx, conn, target, names)
			return err
		})
	})
	return result, err
}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

// index is one on a column of vectors. Its distance is the one to use unless the user names another.
type index struct{ column, typ, distance string }

// create makes the table, calls fill, and builds the indexes, all in one transaction.
func (t Target) create(ctx context.Context, conn *pgx.Conn, definitions []string, indexes []index, fill func() error) error {
	if err := client.CreateExtension(ctx, conn); err != nil {
		return err
	}
	table := t.Table.Sanitize()
	before := []string{fmt.Sprintf("CREATE TABLE %s (%s)", table, strings.Join(definitions, ", "))}
	if t.Replace {
		before = append([]string{"DROP TABLE IF EXISTS " + table}, before...)
	}
	var after []string
	for _, i := range indexes {
		if t.Method != "none" {
			class := fmt.Sprintf("%s_%s_ops", i.typ, cmp.Or(t.Distance, i.distance, "l2"))
			after = append(after, fmt.Sprintf("CREATE INDEX ON %s USING %s (%s %s)", table, quote(t.Method), quote(i.column), quote(class)))
		}
	}
	return pgx.BeginFunc(ctx, conn, func(pgx.Tx) error {
		if err := client.Exec(ctx, conn, before...); client.Code(err) == sqlerr.DuplicateTable {
			return fmt.Errorf("the table %s exists; pass --replace to drop it", table)
		} else if err != nil {
			return err
		}
		if err := fill(); err != nil {
			return err
		}
		defer client.Progress(t.Log, "indexing", -1).Close()
		return client.Exec(ctx, conn, append(after, "ANALYZE "+table)...)
	})
}

// copyTo sends the rows by binary COPY.
func (s *source) copyTo(ctx context.Context, conn *pgx.Conn, target Target, names []string) (int64, error) {
	bar := client.Progress(target.Log, "loading", s.count)
	defer bar.Close()
	var readErr error
	next, stop := iter.Pull(func(yield func([]any) bool) {
		sent, wires := 0, make([][]byte, len(names))
		readErr = s.each(func(row []any) error {
			for i, value := range row {
				if v, ok := value.(client.Vector); ok {
					wires[i] = v.AppendWire(wires[i][:0]) // spares an allocation a row
					row[i] = wires[i]
				}
			}
			if !yield(row) {
				return io.ErrClosedPipe
			}
			if sent++; sent%1024 == 0 {
				return bar.Set(sent)
			}
			return nil
		})
	})
	defer stop()
	rows, err := conn.CopyFrom(ctx, target.Table, names, pgx.CopyFromFunc(func() ([]any, error) {
		row, _ := next()
		return row, readErr
	}))
	if err != nil && readErr != nil {
		return 0, readErr
	}
	return rows, s.locate(err)
}

var copyLine = regexp.MustCompile(`^COPY .*?, line (\d+)`)

// locate gives the server's refusal of a row that row's place in the file.
func (s *source) locate(err error) error {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	err = errors.New(strings.TrimSuffix(refusal.Message+": "+refusal.Detail, ": "))
	match := copyLine.FindStringSubmatch(refusal.Where)
	if match == nil {
		return err
	}
	left, _ := strconv.Atoi(match[1])
	return cmp.Or(s.each(func([]any) error {
		if left--; left > 0 {
			return nil
		}
		return err
	}), err)
}
