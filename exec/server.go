// Package exec runs SQL: it keeps each session's transaction, settings, prepared statements and portals, and takes a
// statement from its text through the planner to the package that carries it out.
//
// These hold throughout:
//
//   - A statement runs on a plan made for the catalog of its snapshot, and holds the locks of all its tables.
//   - No method cleans up after an error. The protocol layer calls Session.Fail, which undoes the statement by
//     rolling back to the last savepoint or altogether, and Session.Close, which undoes everything.
//   - A session belongs to its connection's goroutine. Others reach only its activity, which has a mutex.
package exec

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"vorodb/planner/parse"

	"vorodb/exec/write"
	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/engine"
)

// The default limits on memory for sorts, hashes and held rows.
const (
	DefaultQueryMemory      = 1 << 30
	DefaultTotalQueryMemory = 2 << 30
)

// Config holds a Server's options. Zero values give the defaults.
type Config struct {
	Engine           engine.Options // Compile is filled in
	QueryMemory      int64          // bytes that one statement may hold
	TotalQueryMemory int64          // bytes that all may hold together
	SlowQuery        time.Duration  // a statement that takes this long is logged; 0 logs none
	// Observe, if set, is told of each statement that ends. It is called concurrently.
	Observe func(took time.Duration, failed bool)

	// These are only shown as settings.
	MaxConnections int
	TLS            bool
}

// Server is an open database with its sessions. It is a wire.Backend.
type Server struct {
	config      Config
	log         *slog.Logger
	engine      *engine.Engine
	functions   *builtin.Registry
	started     time.Time
	queryMemory atomic.Int64

	mu       sync.Mutex
	sessions map[int32]*Session
}

// Open opens the engine's folder.
func Open(dir string, config Config) (*Server, error) {
	config.QueryMemory = cmp.Or(config.QueryMemory, DefaultQueryMemory)
	config.TotalQueryMemory = cmp.Or(config.TotalQueryMemory, DefaultTotalQueryMemory)
	s := &Server{
		config: config, log: cmp.Or(config.Engine.Logger, slog.New(slog.DiscardHandler)),
		functions: functions(), started: time.Now(), sessions: map[int32]*Session{},
	}
	config.Engine.Compile = write.IndexCompiler(s.functions)
	var err error
	if s.engine, err = engine.Open(dir, config.Engine); err != nil {
		return nil, err
	}
	if err := s.dropLeftovers(); err != nil {
		s.log.Error("cannot drop the temporary tables of an earlier run", "error", err)
	}
	return s, nil
}

// Close closes the engine. All sessions must have been closed.
func (s *Server) Close() error { return s.engine.Close() }

// Engine returns the server's engine.
func (s *Server) Engine() *engine.Engine { return s.engine }

// Stats is a server's present load.
type Stats struct {
	Sessions    int
	QueryMemory int64 // bytes
}

// Stats returns the server's present load.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Stats{len(s.sessions), s.queryMemory.Load()}
}

// Verifier returns a role's SCRAM verifier, or "" if it has no valid password.
func (s *Server) Verifier(user string) string {
	role := s.engine.Catalog().Role(user)
	if role == nil || !role.ValidUntil.IsZero() && time.Now().After(role.ValidUntil) {
		return ""
	}
	return role.Verifier
}

// SetSuperuserVerifier changes the first superuser's password, and lets that role log in.
func (s *Server) SetSuperuserVerifier(ctx context.Context, verifier string) error {
	session := s.engine.NewSession(0)
	defer session.Close()
	tx := session.Begin(engine.ReadCommitted)
	role := catalog.Copy(catalog.Get[*catalog.Role](tx.Catalog(), catalog.PostgresRole))
	role.Verifier, role.ValidUntil, role.Login = verifier, time.Time{}, true
	tx.Put(role)
	return tx.Commit(ctx)
}

func (s *Server) session(id int32) *Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sessions[id]
}

func (s *Server) allSessions() []*Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.sessions), func(a, b *Session) int { return cmp.Compare(a.id, b.id) })
}

// Split returns the text of each statement in a script. Each is a part of the script, without its semicolon.
func Split(script string) ([]string, error) {
	statements, err := parse.Parse(script)
	texts := make([]string, len(statements))
	for i, statement := range statements {
		texts[i] = statement.Text
	}
	return texts, err
}
