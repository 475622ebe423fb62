// Package harness runs a vorodb server inside a test, on a loopback port of its own.
package harness

import (
	"context"
	"log/slog"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/jackc/pgx/v5"

	"vorodb/internal/server"
)

// Password is the superuser's.
const Password = "harness"

// Server is a server that stops with its test. Its data is then checked, as vorodb check would.
type Server struct {
	*server.Server // nil while it is stopped
	// URL is the superuser's connection string. A restart keeps it.
	URL string
	// Config may be changed before a restart.
	Config server.Config
	// SkipCheck is for a test that damages the data on purpose.
	SkipCheck bool

	t testing.TB
}

// An Option changes a server's configuration.
type Option func(*server.Config)

// TinyThresholds makes a few rows enough to exercise sealing, merging and index upkeep.
func TinyThresholds(c *server.Config) { c.SQL.Engine.TailRows = 8 }

// FS keeps the data folder in a file system, such as one that crashes or fails.
func FS(fs vfs.FS) Option { return func(c *server.Config) { c.SQL.Engine.FS = fs } }

// OnDisk keeps the data folder in a real directory. By default it is in memory, where a sync takes no time.
func OnDisk(dir string) Option {
	return func(c *server.Config) { c.SQL.Engine.FS, c.Dir = vfs.Default, dir }
}

// Start starts a server on a new data folder. Errors that it logs, such as panics, show in the test's output.
func Start(t testing.TB, options ...Option) *Server {
	t.Helper()
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	s := &Server{t: t, Config: server.Config{Dir: "/data", Address: "127.0.0.1:0", Password: Password, Log: log}}
	s.Config.SQL.Engine.FS, s.Config.SQL.Engine.CacheBytes = vfs.NewMem(), 64<<20
	for _, option := range options {
		option(&s.Config)
	}
	s.Restart()
	t.Cleanup(func() {
		if s.Server != nil && !s.SkipCheck && !t.Failed() {
			if err := s.SQL().Engine().Check(context.Background()); err != nil {
				t.Errorf("checking the data: %v", err)
			}
		}
		if err := s.Stop(); err != nil && !s.SkipCheck {
			t.Errorf("stopping the server: %v", err)
		}
	})
	return s
}

// Stop closes the server, if it is running.
func (s *Server) Stop() error {
	running := s.Server
	if running == nil {
		return nil
	}
	s.Server = nil
	return running.Close()
}

// Restart stops the server if it is running, and starts it again on the same data and port.
func (s *Server) Restart() {
	s.t.Helper()
	err := s.Stop()
	if err == nil {
		s.Server, err = server.Start(context.Background(), s.Config)
	}
	if err != nil {
		s.t.Fatalf("starting the server: %v", err)
	}
	s.Config.Address = s.Address()
	s.URL = server.URL(s.Address(), s.Config.Password)
}

// Connect opens a superuser's connection that closes with the test.
func (s *Server) Connect() *pgx.Conn {
	s.t.Helper()
	conn, err := pgx.Connect(s.t.Context(), s.URL)
	if err != nil {
		s.t.Fatalf("connecting: %v", err)
	}
	s.t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}
