package wire

import (
	"cmp"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"log/slog"
	"maps"
	"net"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"vorodb/internal/sqlerr"
)

// The default limits.
const (
	DefaultMaxConnections = 1000
	defaultMaxMessage     = 256 << 20
	defaultAuthTimeout    = 15 * time.Second
	defaultStallTimeout   = 2 * time.Minute
)

// Config holds a server's options. A zero limit takes its default.
type Config struct {
	TLS            *tls.Config // nil turns TLS down
	AllowPlaintext bool        // accept clients off loopback without TLS
	Secret         []byte      // private and lasting: an unknown user's salt is derived from it
	Log            *slog.Logger

	MaxConnections int           // sessions at once; as many clients again may be starting up
	MaxMessage     int           // bytes in a message other than COPY data; all connections may hold four times that
	AuthTimeout    time.Duration // from connecting to being authenticated
	StallTimeout   time.Duration // without progress in the middle of a message, a COPY or a reply
}

// Server accepts connections for a Backend.
type Server struct {
	config   Config
	backend  Backend
	listener net.Listener

	ticks        atomic.Int64 // the watchdog's clock, from 1
	messageBytes atomic.Int64 // held by messages too long for a connection's own buffer
	awake        atomic.Int32 // connections that are working on a message or lingering for one
	spare        int32        // how many may be awake for one to linger: half the processors, as clients may need the rest
	running      sync.WaitGroup
	closed       chan struct{}

	mu       sync.Mutex
	conns    map[uint32]*Conn
	sessions int
	lastID   uint32
}

// Serve starts accepting connections from listener, in the background.
func Serve(listener net.Listener, backend Backend, config Config) *Server {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	config.MaxConnections = cmp.Or(config.MaxConnections, DefaultMaxConnections)
	config.MaxMessage = cmp.Or(config.MaxMessage, defaultMaxMessage)
	config.AuthTimeout = cmp.Or(config.AuthTimeout, defaultAuthTimeout)
	config.StallTimeout = cmp.Or(config.StallTimeout, defaultStallTimeout)
	s := &Server{config: config, backend: backend, listener: listener, closed: make(chan struct{}), conns: map[uint32]*Conn{}}
	s.spare = int32(runtime.GOMAXPROCS(0) / 2)
	s.ticks.Store(1)
	s.running.Go(s.accept)
	s.running.Go(s.watch)
	return s
}

// Close stops accepting, ends every connection for the reason, and waits until their sessions are closed.
func (s *Server) Close(reason *sqlerr.Error) {
	s.mu.Lock()
	close(s.closed)
	s.mu.Unlock()
	s.listener.Close()
	for _, c := range s.connections() {
		c.Terminate(reason)
	}
	s.running.Wait()
}

// ErrTerminated ends a connection at the wish of an administrator.
var ErrTerminated = sqlerr.New(sqlerr.AdminShutdown, "terminating connection due to administrator command")

var errTooMany = sqlerr.New(sqlerr.TooManyConnections, "sorry, too many clients already")

func (s *Server) accept() {
	for {
		socket, err := s.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of file descriptors, most likely, which passes
			s.config.Log.Error("cannot accept a connection", "error", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		c := newConn(s, socket)
		if err := s.add(c); err != nil {
			c.sendFatal(err) // a new socket's buffer has room, so this does not wait
			socket.Close()
			continue
		}
		s.running.Go(c.serve)
	}
}

func (s *Server) add(c *Conn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.closed:
		return sqlerr.New(sqlerr.CannotConnectNow, "the database system is shutting down")
	default:
	}
	if len(s.conns)-s.sessions >= max(s.config.MaxConnections, 16) {
		return errTooMany
	}
	for c.id == 0 || s.conns[c.id] != nil {
		s.lastID = (s.lastID + 1) & (1<<31 - 1) // SQL shows it as an int4
		c.id = s.lastID
	}
	s.conns[c.id] = c
	return nil
}

// admit takes a session's place for an authenticated client.
func (s *Server) admit(c *Conn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sessions >= s.config.MaxConnections {
		return errTooMany
	}
	s.sessions++
	c.admitted = true
	return nil
}

func (s *Server) remove(c *Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c.id)
	if c.admitted {
		s.sessions--
	}
}

func (s *Server) connections() []*Conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.conns))
}

// cancel serves a CancelRequest. The protocol gives it no answer, whether the key is right or wrong.
func (s *Server) cancel(id uint32, key []byte) {
	s.mu.Lock()
	c := s.conns[id]
	s.mu.Unlock()
	if c != nil && subtle.ConstantTimeCompare(c.cancelKey[:], key) == 1 {
		c.cancel()
	}
}

// watch ends the connections of clients that have stalled, or that have left while their statement runs.
func (s *Server) watch() {
	period := min(time.Second, s.config.StallTimeout/4)
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-s.closed:
			return
		case <-ticker.C:
		}
		now := s.ticks.Add(1)
		for _, c := range s.connections() {
			if since := c.waitingSince.Load(); since != 0 && time.Duration(now-since-1)*period >= s.config.StallTimeout {
				c.Terminate(sqlerr.New(sqlerr.ConnectionFailure, "terminating connection because the client has stalled for %v", s.config.StallTimeout))
			} else if since := c.busySince.Load(); since != 0 && now-since > 1 && c.clientGone() {
				c.Terminate(errClientLost)
			}
		}
	}
}
