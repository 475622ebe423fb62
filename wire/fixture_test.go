package wire

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgproto3/v2"
	"github.com/xdg-go/scram"

	"vorodb/internal/password"
	"vorodb/internal/sqlerr"
)

// The tests speak through pgproto3/v2, which shares no code with the server's codec.

var aliceVerifier = password.Verifier("secret")

// toy is a backend whose "SQL" is a few words. It reports each session's end on closed.
type toy struct {
	closed  chan struct{}
	startup chan Startup
}

func (b *toy) Verifier(user string) string { return map[string]string{"alice": aliceVerifier}[user] }

func (b *toy) Open(conn *Conn, startup Startup) (Session, error) {
	s := &toySession{backend: b, conn: conn}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	select {
	case b.startup <- startup:
	default:
	}
	return s, nil
}

type toySession struct {
	backend *toy
	conn    *Conn
	ctx     context.Context
	cancel  func()
	text    string
	params  [][]byte
	idle    time.Duration
}

var toyFields = []Field{{Name: []byte("word"), DataTypeOID: 25}}

func (s *toySession) row(value []byte) error {
	return s.conn.Row(1, func(dst []byte, _ int) ([]byte, error) {
		if value == nil {
			return nil, nil
		}
		return append(dst, value...), nil
	})
}

func (s *toySession) Query(sql string) (err error) {
	count := int64(len(sql))
	switch sql {
	case "":
		s.conn.Empty()
		return nil
	case "fail":
		return sqlerr.New(sqlerr.DivisionByZero, "zero\x00Cbyte")
	case "panic":
		panic("on purpose")
	case "wait":
		s.conn.Notice("NOTICE", sqlerr.New(sqlerr.SuccessfulCompletion, "waiting"))
		<-s.ctx.Done()
		return s.ctx.Err()
	case "flood":
		for err == nil {
			err = s.row(make([]byte, 1<<16))
		}
	case "impatient":
		s.idle = 20 * time.Millisecond
	case "in":
		err = s.conn.CopyIn(s.ctx, false, 1, func(r io.Reader) error {
			data, err := io.ReadAll(io.LimitReader(r, 1<<20))
			if count = int64(len(data)); bytes.Contains(data, []byte("bad")) {
				return sqlerr.New(sqlerr.BadCopyFileFormat, "bad")
			}
			return err
		})
	case "out":
		err = s.conn.CopyOut(false, 1, func(w io.Writer) error { _, err := io.WriteString(w, "x\n"); return err })
	}
	if err == nil {
		s.conn.Complete("DONE", count)
	}
	return err
}

func (s *toySession) Parse(_, sql string, _ []uint32) error {
	if s.text = sql; sql == "fail" {
		return sqlerr.New(sqlerr.SyntaxError, "no")
	}
	return nil
}

func (s *toySession) Bind(_, _ string, params [][]byte, _, _ Formats) error {
	s.params = nil
	for _, p := range params {
		s.params = append(s.params, bytes.Clone(p))
	}
	return nil
}

func (s *toySession) DescribeStatement(string) ([]uint32, []Field, error) {
	return []uint32{25}, nil, nil
}
func (s *toySession) DescribePortal(string) ([]Field, error) { return toyFields, nil }

// Execute returns each parameter as a row.
func (s *toySession) Execute(_ string, maxRows int64) (bool, error) {
	for sent := int64(0); len(s.params) > 0; s.params = s.params[1:] {
		if sent++; maxRows > 0 && sent > maxRows {
			return true, nil
		}
		if err := s.row(s.params[0]); err != nil {
			return false, err
		}
	}
	s.conn.Complete("SELECT", NoCount)
	return false, nil
}

func (s *toySession) CloseStatement(string)        {}
func (s *toySession) ClosePortal(string)           {}
func (s *toySession) Sync() error                  { return nil }
func (s *toySession) Fail(err error) *sqlerr.Error { return sqlerr.From(err) }
func (s *toySession) Ready() Status                { return Idle }
func (s *toySession) Cancel()                      { s.cancel() }
func (s *toySession) Close()                       { s.backend.closed <- struct{}{} }

func (s *toySession) IdleLimit() (time.Duration, error) {
	return s.idle, sqlerr.New(sqlerr.IdleSessionTimeout, "idle")
}

type fixture struct {
	*toy
	t       testing.TB
	address string
	server  *Server
}

func serve(t testing.TB, config Config) *fixture { return serveThrough(t, config, nil) }

func serveThrough(t testing.TB, config Config, wrap func(net.Listener) net.Listener) *fixture {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{toy: &toy{make(chan struct{}, 100), make(chan Startup, 1)}, t: t, address: listener.Addr().String()}
	if wrap != nil {
		listener = wrap(listener)
	}
	f.server = Serve(listener, f.toy, config)
	t.Cleanup(func() { f.server.Close(ErrTerminated) })
	return f
}

// awaitClose waits until the server has closed a session.
func (f *fixture) awaitClose() {
	f.t.Helper()
	select {
	case <-f.closed:
	case <-time.After(20 * time.Second):
		f.t.Fatal("the session is still open")
	}
}

type client struct {
	net.Conn
	t        testing.TB
	frontend *pgproto3.Frontend
	key      pgproto3.BackendKeyData
	data     string // of the last authentication message
}

type message = pgproto3.FrontendMessage

// raw is bytes that need not be a message.
type raw string

func (raw) Frontend()                           {}
func (raw) Decode([]byte) error                 { return nil }
func (r raw) Encode(dst []byte) ([]byte, error) { return append(dst, r...), nil }

func (f *fixture) dial() *client {
	conn, err := net.Dial("tcp", f.address)
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
	return &client{Conn: conn, t: f.t, frontend: pgproto3.NewFrontend(pgproto3.NewChunkReader(conn), conn)}
}

func (f *fixture) login() *client {
	f.t.Helper()
	c := f.dial()
	c.authenticate("alice", "secret")
	c.expect("SASLFinal AuthenticationOk BackendKeyData Ready")
	return c
}

func hello(user string) *pgproto3.StartupMessage {
	return &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersionNumber, Parameters: map[string]string{"user": user}}
}

// authenticate sends all of the client's side of SCRAM, and returns the server's challenge without its nonce.
func (c *client) authenticate(user, secret string) string {
	c.t.Helper()
	credentials, _ := scram.SHA256.NewClient("", secret, "")
	conversation := credentials.NewConversation()
	c.talk("SASL", hello(user))
	first, _ := conversation.Step("")
	c.talk("SASLContinue", &pgproto3.SASLInitialResponse{AuthMechanism: plainMechanism, Data: []byte(first)})
	final, err := conversation.Step(c.data)
	if err != nil {
		c.t.Fatal(err)
	}
	c.send(&pgproto3.SASLResponse{Data: []byte(final)})
	_, rest, _ := strings.Cut(c.data, ",")
	return rest
}

func encode(messages ...message) (data []byte) {
	for _, m := range messages {
		data, _ = m.Encode(data)
	}
	return data
}

func (c *client) send(messages ...message) {
	c.t.Helper()
	if _, err := c.Write(encode(messages...)); err != nil {
		c.t.Fatal(err)
	}
}

func (c *client) talk(want string, messages ...message) {
	c.t.Helper()
	c.send(messages...)
	c.expect(want)
}

// expect reads a message for each word of want.
func (c *client) expect(want string) {
	c.t.Helper()
	var got []string
	for word := range strings.FieldsSeq(want) {
		if got = append(got, c.receive()); got[len(got)-1] != word {
			c.t.Fatalf("got %v, want [%s]", got, want)
		}
	}
}

func (c *client) receive() string {
	msg, err := c.frontend.Receive()
	switch m := msg.(type) {
	case nil:
		if timeout, ok := err.(net.Error); ok && timeout.Timeout() { //nolint:errorlint // it is not wrapped
			return "timeout"
		}
		return "EOF"
	case *pgproto3.ErrorResponse:
		return m.Severity + ":" + m.Code
	case *pgproto3.CommandComplete:
		return strings.ReplaceAll(string(m.CommandTag), " ", ":")
	case *pgproto3.DataRow:
		if m.Values[0] == nil {
			return "NULL"
		}
		return fmt.Sprintf("%q", m.Values[0])
	case *pgproto3.ReadyForQuery:
		return "Ready"
	case *pgproto3.BackendKeyData:
		c.key = *m
	case *pgproto3.AuthenticationSASLContinue:
		c.data = string(m.Data)
	}
	return strings.Replace(strings.TrimPrefix(fmt.Sprintf("%T", msg), "*pgproto3."), "AuthenticationSASL", "SASL", 1)
}

func query(sql string) message { return &pgproto3.Query{String: sql} }
