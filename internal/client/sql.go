package client

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"vorodb/internal/sqlerr"
)

// Exec runs statements in turn, up to the first that fails.
func Exec(ctx context.Context, conn *pgx.Conn, statements ...string) error {
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%.200s: %w", statement, err)
		}
	}
	return nil
}

// Code returns the SQLSTATE of a server's error, and nothing for any other.
func Code(err error) sqlerr.Code {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return sqlerr.Code(refusal.Code)
	}
	return ""
}

var namePart = regexp.MustCompile(`"(?:[^"]|"")+"|[^.]+`)

// Table reads a table's name as SQL does: a schema may stand before a dot, and letters keep their case only in double quotes.
func Table(name string) (table pgx.Identifier, err error) {
	for _, part := range namePart.FindAllString(name, -1) {
		if len(part) > 2 && part[0] == '"' && part[len(part)-1] == '"' {
			table = append(table, strings.ReplaceAll(part[1:len(part)-1], `""`, `"`))
		} else {
			table = append(table, strings.ToLower(part))
		}
	}
	if len(table) < 1 || len(table) > 2 {
		return nil, fmt.Errorf("%q is not the name of a table", name)
	}
	return table, nil
}
