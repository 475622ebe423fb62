package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strings"
	"text/tabwriter"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"vorodb/exec"
	"vorodb/internal/catalog"
	"vorodb/internal/password"
	"vorodb/internal/sqlerr"
	"vorodb/wire"
)

// create gives a new folder its database, and runs the init script in it. It leaves any other folder alone.
func (s *Server) create(ctx context.Context) error {
	if isNew, err := s.folder.isNew(); err != nil || !isNew {
		if err == nil && s.config.Init != "" {
			s.config.Log.Info("the data folder is not new, so the init script is skipped", "script", s.config.Init)
		}
		return err
	}
	secret := cmp.Or(s.config.Password, rand.Text())
	return s.folder.stage(ctx, func(dir string) error {
		config := s.config.SQL
		config.Engine.Bootstrap = func() []catalog.Object { return catalog.Bootstrap(password.Verifier(secret)) }
		sql, err := exec.Open(dir, config)
		if err != nil {
			return err
		}
		if s.config.Init != "" {
			err = s.runInit(ctx, sql, secret)
		}
		if err = errors.Join(err, sql.Close()); err != nil || s.config.Password != "" {
			return err
		}
		return s.keepPassword(secret)
	})
}

// runInit runs the script as a client would, through a listener of its own, so that nobody sees half of its work.
func (s *Server) runInit(ctx context.Context, sql *exec.Server, secret string) error {
	text, err := os.ReadFile(s.config.Init)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer wire.Serve(listener, sql, wire.Config{}).Close(wire.ErrTerminated)
	client, err := pgconn.ParseConfig(URL(listener.Addr().String(), secret) + "?sslmode=disable&channel_binding=disable")
	if err != nil {
		return err
	}
	clear(client.RuntimeParams) // PGOPTIONS and its kin are meant for the operator's clients
	conn, err := pgconn.ConnectConfig(ctx, client)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	script := &script{text: strings.TrimPrefix(string(text), "\ufeff"), conn: conn, output: s.config.Output}
	if err := script.run(ctx); err != nil {
		return fmt.Errorf("%s:%d: %w", s.config.Init, 1+strings.Count(script.text[:script.offset], "\n"), err)
	}
	return nil
}

// script runs a file's statements one at a time, as psql does, up to the first error.
type script struct {
	text   string
	offset int // of the statement that is running
	conn   *pgconn.PgConn
	output io.Writer
}

// inlineCopy matches a COPY that is followed by its data, as pg_dump writes it.
var inlineCopy = regexp.MustCompile(`(?im)^[ \t]*(COPY\s[^;]*\bFROM\s+STDIN\b.*;)[ \t]*\r?\n((?s:.*?))^\\\.\r?$`)

func (s *script) run(ctx context.Context) error {
	for _, m := range inlineCopy.FindAllStringSubmatchIndex(s.text, -1) {
		if err := s.runUntil(ctx, m[0]); err != nil {
			return err
		}
		s.offset = m[2]
		if _, err := s.conn.CopyFrom(ctx, strings.NewReader(s.text[m[4]:m[5]]), s.text[m[2]:m[3]]); err != nil {
			return err
		}
		s.offset = m[1]
	}
	if err := s.runUntil(ctx, len(s.text)); err != nil {
		return err
	}
	if s.conn.TxStatus() != byte(wire.Idle) {
		return errors.New("the script ends inside a transaction: COMMIT is missing")
	}
	return nil
}

func (s *script) runUntil(ctx context.Context, end int) error {
	statements, err := exec.Split(s.text[s.offset:end])
	if err != nil {
		s.offset += max(sqlerr.From(err).Position-1, 0)
		return err
	}
	for _, statement := range statements {
		s.offset += strings.Index(s.text[s.offset:], statement)
		reply := s.conn.Exec(ctx, statement)
		s.conn.Frontend().Send(noData)
		if err := s.conn.Frontend().Flush(); err != nil {
			return err
		}
		results, err := reply.ReadAll()
		if err != nil {
			return err
		}
		if result := results[0]; len(result.Rows) > 0 {
			s.print(statement, result)
		}
		s.offset += len(statement)
	}
	return nil
}

// noData ends a COPY that would wait for data that inlineCopy did not find. After any other statement the server ignores it.
var noData = &pgproto3.CopyFail{Message: `it must stand on lines of its own, and its data must end with a line "\."`}

func (s *script) print(statement string, result *pgconn.Result) {
	fmt.Fprintf(s.output, "%s;\n", strings.TrimSpace(statement))
	table := tabwriter.NewWriter(s.output, 0, 0, 2, ' ', 0)
	for _, field := range result.FieldDescriptions {
		fmt.Fprintf(table, "\t%s", field.Name)
	}
	for _, row := range result.Rows {
		fmt.Fprintln(table)
		for _, value := range row {
			fmt.Fprintf(table, "\t%s", value)
		}
	}
	fmt.Fprint(table, "\n\n")
	table.Flush()
}
