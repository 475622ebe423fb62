// Package client holds what vorodb's tools share as ordinary PostgreSQL clients: finding the server,
// sending and reading vectors, and showing progress.
package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/jackc/pgpassfile"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// Local describes the server that `vorodb serve` starts when given no flags.
type Local struct {
	Host, Port string
	Passfile   string
}

// Config returns the settings for url. If url is empty they come from the PG* variables,
// and where those are silent, from the local server.
func (l Local) Config(url string) (*pgx.ConnConfig, error) {
	if url == "" && os.Getenv("PGSERVICE") == "" {
		url = l.defaults()
	}
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	if config.Password == "" {
		config.Password = l.password(config)
	}
	return config, nil
}

func (l Local) defaults() string {
	var settings []string
	unless := func(variable, setting string) {
		if os.Getenv(variable) == "" {
			settings = append(settings, setting)
		}
	}
	unless("PGHOST", "host="+l.Host)
	unless("PGPORT", "port="+l.Port)
	unless("PGUSER", "user=postgres")
	unless("PGDATABASE", "dbname=postgres")
	return strings.Join(settings, " ")
}

// password returns the local server's password, if config names that server.
func (l Local) password(config *pgx.ConnConfig) string {
	if config.Host != l.Host && config.Host != "localhost" {
		return ""
	}
	port := strconv.Itoa(int(config.Port))
	if password := os.Getenv("VORODB_PASSWORD"); password != "" && port == l.Port {
		return password
	}
	passfile, err := pgpassfile.ReadPassfile(l.Passfile)
	if err != nil {
		return ""
	}
	return passfile.FindPassword(l.Host, port, config.Database, config.User)
}

// Connect opens a connection on which a Vector can be sent and scanned, if the database has the extension.
func Connect(ctx context.Context, config *pgx.ConnConfig) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return nil, fmt.Errorf(`%w; start a server with "vorodb serve", or name one with --url`, failure)
	} else if err != nil {
		return nil, err
	}
	if err := registerVector(ctx, conn); err != nil {
		conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}

// CreateExtension makes sure that conn's database has the type vector.
func CreateExtension(ctx context.Context, conn *pgx.Conn) error {
	if _, known := conn.TypeMap().TypeForName("vector"); known {
		return nil
	}
	if _, err := conn.Exec(ctx, "CREATE EXTENSION IF NOT EXISTS vector"); err != nil {
		return err
	}
	return registerVector(ctx, conn)
}

func registerVector(ctx context.Context, conn *pgx.Conn) error {
	var oid *uint32
	if err := conn.QueryRow(ctx, "SELECT to_regtype('vector')::oid", pgx.QueryExecModeExec).Scan(&oid); err != nil {
		return fmt.Errorf("looking up the type vector: %w", err)
	}
	if oid != nil {
		// This codec passes binary forms through, and leaves them to Vector's methods.
		conn.TypeMap().RegisterType(&pgtype.Type{Name: "vector", OID: *oid, Codec: pgtype.ByteaCodec{}})
	}
	return nil
}
