package transfer

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"

	"vorodb/internal/client"
)

// describeTable lists a table's columns, with types that name no schema. An enum becomes text, which has the same forms.
// A column's binary form is portable unless it names a type's oid that differs between servers.
const describeTable = `
SELECT a.attname::text, a.attnotnull,
       CASE t.typtype WHEN 'e' THEN 'text' ELSE regexp_replace(format_type(a.atttypid, a.atttypmod), '^.*[.]', '') END,
       CASE WHEN t.typname IN ('vector', 'halfvec') AND a.atttypmod > 0 THEN t.typname::text ELSE '' END,
       t.typelem::bigint < 16384,
       coalesce((SELECT min(c.opcname::text) FROM pg_index i JOIN pg_opclass c ON c.oid = i.indclass[0]
                 WHERE i.indrelid = a.attrelid AND i.indkey[0] = a.attnum AND c.opcname ~ '_(l2|ip|cosine|l1)_ops$'), '')
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
WHERE a.attrelid = $1::text::regclass AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`

const describeKey = `SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = $1::text::regclass AND contype = 'p'`

// ImportTable copies a table of the server at url, with its primary key and without the columns to skip.
// Its vector columns are indexed for the distances that they are indexed for there.
func ImportTable(ctx context.Context, conn *pgx.Conn, url string, table pgx.Identifier, skip []string, target Target) (result Imported, err error) {
	from, err := pgx.Connect(ctx, url)
	if err != nil {
		return result, err
	}
	defer from.Close(ctx)
	var name, typ, vectorType, class string
	var notNull, portable bool
	var names []string
	var indexes []index
	format := "binary"
	rows, _ := from.Query(ctx, describeTable, table.Sanitize())
	_, err = pgx.ForEachRow(rows, []any{&name, &notNull, &typ, &vectorType, &portable, &class}, func() error {
		if lists(skip, columnName(name)) {
			return nil
		}
		if vectorType != "" {
			indexes = append(indexes, index{name, vectorType, strings.TrimSuffix(strings.TrimPrefix(class, vectorType+"_"), "_ops")})
		}
		if notNull {
			typ += " NOT NULL"
		}
		if !portable {
			format = "text"
		}
		names, result.Columns = append(names, quote(name)), append(result.Columns, quote(name)+" "+typ)
		return nil
	})
	if err != nil {
		return result, fmt.Errorf("reading the source's columns: %w", err)
	}
	rows, _ = from.Query(ctx, describeKey, table.Sanitize())
	if result.Columns, err = pgx.AppendRows(result.Columns, rows, pgx.RowTo[string]); err != nil {
		return result, fmt.Errorf("reading the source's key: %w", err)
	}
	out := fmt.Sprintf("COPY (SELECT %s FROM %s) TO STDOUT (FORMAT %s)", strings.Join(names, ", "), table.Sanitize(), format)
	in := fmt.Sprintf("COPY %s FROM STDIN (FORMAT %s)", target.Table.Sanitize(), format)
	err = target.create(ctx, conn, result.Columns, indexes, func() (err error) {
		result.Rows, err = pipe(ctx, from, out, conn, in, target.Log)
		return err
	})
	return result, err
}

// pipe feeds one server's COPY TO into another's COPY FROM.
func pipe(ctx context.Context, from *pgx.Conn, out string, to *pgx.Conn, in string, log io.Writer) (int64, error) {
	bar := client.Progress(log, "bytes copied", -1)
	defer bar.Close()
	reader, writer := io.Pipe()
	var sender sync.WaitGroup
	sender.Go(func() {
		buffered := bufio.NewWriterSize(io.MultiWriter(writer, bar), 64<<10)
		_, err := from.PgConn().CopyTo(ctx, buffered, out)
		writer.CloseWithError(cmp.Or(err, buffered.Flush()))
	})
	tag, err := to.PgConn().CopyFrom(ctx, reader, in)
	reader.Close()
	sender.Wait()
	return tag.RowsAffected(), err
}
