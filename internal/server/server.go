// Package server puts a running vorodb together: a data folder, the SQL layer on it, and a listener in front.
//
// A data folder holds
//
//	db/     the engine's files
//	pgpass  the generated password, unless the operator gave one
//	secret  random bytes that keep unknown users from being told apart from known ones
//
// The folder is new for as long as it has no db. That is built as db.new, and renamed once the init script has run.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/prometheus/client_golang/prometheus"

	"vorodb/exec"
	"vorodb/internal/sqlerr"
	"vorodb/wire"
)

// DefaultAddress is where a server listens unless told otherwise.
const DefaultAddress = "127.0.0.1:5433"

// The first user and the first database.
const superuser = "postgres"

// Config holds a server's options. Only Dir is required.
type Config struct {
	Dir      string
	Address  string
	Password string    // the superuser's; if empty, a new folder gets a random one
	Init     string    // the path of a SQL script to run if the folder is new
	Output   io.Writer // for the rows that Init returns
	Metrics  string    // the address at which to serve Prometheus metrics, if any
	Log      *slog.Logger

	SQL  exec.Config // SQL.Engine.FS holds the whole folder
	Wire wire.Config
}

// Server is a running server.
type Server struct {
	config   Config
	folder   folder
	listener net.Listener
	sql      *exec.Server
	wire     *wire.Server
	metrics  *http.Server
	passFile bool // whether pgpass holds the superuser's password
}

// Start opens or creates the data folder, and accepts connections once it returns. Ending ctx stops the init script.
func Start(ctx context.Context, config Config) (_ *Server, err error) {
	config.setDefaults()
	s := &Server{config: config, folder: folder{config.SQL.Engine.FS, config.Dir}}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	// A port that is taken should be found before a long init script, and not after it.
	if s.listener, err = net.Listen("tcp", config.Address); err != nil {
		return nil, err
	}
	if err := s.create(ctx); err != nil {
		return nil, err
	}
	registry := prometheus.NewRegistry()
	if config.Metrics != "" {
		config.SQL.Observe = statementTimer(registry)
	}
	if s.sql, err = exec.Open(s.folder.path(engineDir), config.SQL); err != nil {
		return nil, err
	}
	if err := s.settlePassword(ctx); err != nil {
		return nil, err
	}
	if config.Wire.Secret, err = s.folder.secret(); err != nil {
		return nil, err
	}
	ready := []any{"address", s.Address(), "data", config.Dir}
	if config.Metrics != "" {
		if s.metrics, err = serveMetrics(config.Metrics, registry, s.sql); err != nil {
			return nil, err
		}
		ready = append(ready, "metrics", s.metrics.Addr)
	}
	s.wire = wire.Serve(s.listener, s.sql, config.Wire)
	config.Log.Info("ready", ready...)
	if !s.listener.Addr().(*net.TCPAddr).IP.IsLoopback() && config.Wire.TLS == nil && !config.Wire.AllowPlaintext {
		config.Log.Warn("clients on other machines are refused without --tls-cert and --tls-key, or --allow-plaintext")
	}
	return s, nil
}

func (c *Config) setDefaults() {
	c.Address = cmp.Or(c.Address, DefaultAddress)
	c.Output = cmp.Or(c.Output, io.Discard)
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	c.SQL.Engine.FS = cmp.Or(c.SQL.Engine.FS, vfs.Default)
	c.SQL.Engine.Logger, c.Wire.Log = c.Log, c.Log
	c.SQL.MaxConnections = cmp.Or(c.Wire.MaxConnections, wire.DefaultMaxConnections)
	c.SQL.TLS = c.Wire.TLS != nil
}

// Address returns the host and port at which a client on this machine reaches the server.
func (s *Server) Address() string {
	address := *s.listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return address.String()
}

// SQL returns the layer behind the listener.
func (s *Server) SQL() *exec.Server { return s.sql }

// Run serves until ctx ends or the storage fails, and then closes the server.
func (s *Server) Run(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return s.Close()
	case <-s.sql.Engine().Failed():
		return errors.Join(fmt.Errorf("stopped, because the log cannot be written: %w", s.sql.Engine().Err()), s.Close())
	}
}

// Close ends every connection, rolling back what has not committed, and closes the data folder.
func (s *Server) Close() error {
	if s.metrics != nil {
		s.metrics.Close()
	}
	if s.wire != nil {
		s.wire.Close(sqlerr.From(cmp.Or[error](s.sql.Engine().Err(), wire.ErrTerminated)))
		defer s.config.Log.Info("stopped")
	} else if s.listener != nil {
		s.listener.Close()
	}
	if s.sql == nil {
		return nil
	}
	return s.sql.Close()
}

// URL returns the superuser's connection string for a server.
func URL(address, password string) string {
	return (&url.URL{Scheme: "postgres", User: url.UserPassword(superuser, password), Host: address, Path: superuser}).String()
}

// Check verifies a data folder that no server has open.
func Check(ctx context.Context, config Config) error {
	config.setDefaults()
	config.SQL.Engine.NoUpkeep = true
	folder := folder{config.SQL.Engine.FS, config.Dir}
	if isNew, err := folder.isNew(); err != nil || isNew {
		return cmp.Or(err, fmt.Errorf("%s holds no database", config.Dir))
	}
	sql, err := exec.Open(folder.path(engineDir), config.SQL)
	if err != nil {
		return err
	}
	return errors.Join(sql.Engine().Check(ctx), sql.Close())
}
