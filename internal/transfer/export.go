package transfer

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"vorodb/internal/client"
)

// exported maps the types that keep their kind in a file. Any other is written as its text.
var exported = map[string]string{
	"int2": bigint, "int4": bigint, "int8": bigint, "float4": single, "float8": double,
	"bool": boolean, "json": jsonb, "jsonb": jsonb, "vector": vector,
}

// TableQuery returns the query that exports a table: in order of id, if it has one, since some formats hold only the order.
func TableQuery(ctx context.Context, conn *pgx.Conn, table pgx.Identifier) (string, error) {
	query := "SELECT * FROM " + table.Sanitize()
	description, err := conn.Prepare(ctx, "", query)
	if err == nil && slices.ContainsFunc(description.Fields, func(f pgconn.FieldDescription) bool { return f.Name == "id" }) {
		query += " ORDER BY id"
	}
	return query, err
}

// Export writes a query's rows to a file, and returns their number.
func Export(ctx context.Context, conn *pgx.Conn, query, path string, replace bool, log io.Writer) (rows int64, err error) {
	f, err := formatOf(path)
	if err != nil {
		return 0, err
	}
	if _, err := os.Lstat(path); !replace && !errors.Is(err, fs.ErrNotExist) {
		return 0, fmt.Errorf("%s exists; pass --replace to write over it", path)
	}
	file, err := os.OpenFile(path+"."+rand.Text()[:8]+".partial", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return 0, err
	}
	defer os.Remove(file.Name())
	rows, err = writeRows(ctx, conn, query, log, func(columns []column) (sink, error) { return f.write(file, columns) })
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return 0, err
	}
	return rows, os.Rename(file.Name(), path)
}

func writeRows(ctx context.Context, conn *pgx.Conn, query string, log io.Writer, open func([]column) (sink, error)) (int64, error) {
	var halfvec uint32
	if err := conn.QueryRow(ctx, "SELECT coalesce(min(oid), 0) FROM pg_type WHERE typname = 'halfvec'").Scan(&halfvec); err != nil {
		return 0, err
	}
	description, err := conn.Prepare(ctx, "", query)
	if err != nil {
		return 0, err
	}
	columns, forms := make([]column, len(description.Fields)), make([]int16, len(description.Fields))
	for i, field := range description.Fields {
		columns[i] = column{name: field.Name, typ: text}
		if t, ok := conn.TypeMap().TypeForOID(field.DataTypeOID); ok && exported[t.Name] != "" {
			columns[i].typ = exported[t.Name]
		}
		if columns[i].typ == vector {
			forms[i] = pgtype.BinaryFormatCode
		} else if field.DataTypeOID == halfvec {
			columns[i].typ = vector // its text holds the same numbers as float32s
		}
	}
	out, err := open(columns)
	if err != nil {
		return 0, err
	}
	bar := client.Progress(log, "rows", -1)
	defer bar.Close()
	result := conn.PgConn().ExecPrepared(ctx, "", nil, nil, forms)
	count, row := int64(0), make([]any, len(columns))
	for err == nil && result.NextRow() {
		for i, raw := range result.Values() {
			if row[i], err = decode(columns[i].typ, forms[i], raw); err != nil {
				return 0, err
			}
		}
		count++
		if err = at("row", count, out.write(row)); err == nil && count%1024 == 0 {
			err = bar.Set64(count)
		}
	}
	if _, queryErr := result.Close(); err != nil || queryErr != nil {
		return 0, errors.Join(err, queryErr)
	}
	return count, out.finish()
}

// decode reads a vector's binary form, or any other value's text.
func decode(typ string, form int16, raw []byte) (any, error) {
	switch {
	case raw == nil:
		return nil, nil
	case form == pgtype.BinaryFormatCode:
		var v client.Vector
		err := v.ScanBytes(raw)
		return v, err
	case typ == vector:
		return parseVector(string(raw))
	case typ == bigint:
		return strconv.ParseInt(string(raw), 10, 64)
	case typ == single:
		x, err := strconv.ParseFloat(string(raw), 32)
		return float32(x), err
	case typ == double:
		return strconv.ParseFloat(string(raw), 64)
	case typ == boolean:
		return string(raw) == "t", nil
	case typ == jsonb:
		return json.RawMessage(raw), nil
	}
	return string(raw), nil
}
