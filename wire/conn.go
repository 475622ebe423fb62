package wire

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

// Conn is a client's connection. Only ID, the addresses and Terminate may be called outside its goroutine.
type Conn struct {
	server    *Server
	socket    net.Conn
	stream    net.Conn        // the socket, or TLS over it
	raw       syscall.RawConn // nil if the socket cannot be polled
	id        uint32
	cancelKey [4]byte
	admitted  bool // guarded by the server's mutex

	in       *bufio.Reader
	unread   int   // bytes of the current message's body that are still in the stream
	borrowed int64 // this connection's share of the server's messageBytes
	idle     bool  // whether the client may take as long as it likes over the next read
	out      []byte

	spin                 func(fd uintptr) // spinOn, bound once
	backoff, skipLingers int

	session  Session
	skipping bool // after an error in the extended protocol, until Sync

	cancellable  atomic.Pointer[Session]
	ended        atomic.Pointer[sqlerr.Error] // the first reason to end the connection
	waitingSince atomic.Int64                 // the tick at which a read or write began that should not take long
	busySince    atomic.Int64                 // the tick at which the session began work on a message
}

var (
	errClientLost = sqlerr.New(sqlerr.ConnectionFailure, "connection to client lost")
	errClientLeft = sqlerr.New(sqlerr.ConnectionDoesNotExist, "client has closed the connection")
)

func newConn(server *Server, socket net.Conn) *Conn {
	c := &Conn{server: server, socket: socket, stream: socket}
	c.in = bufio.NewReaderSize(watchedReader{c}, readBufferSize)
	if conn, ok := socket.(syscall.Conn); ok && canPoll {
		c.raw, _ = conn.SyscallConn()
		c.spin = c.spinOn
	}
	rand.Read(c.cancelKey[:])
	return c
}

// ID is what PostgreSQL calls the backend's process id.
func (c *Conn) ID() uint32 { return c.id }

// RemoteAddr returns the client's address.
func (c *Conn) RemoteAddr() net.Addr { return c.socket.RemoteAddr() }

// LocalAddr returns the address that the client reached.
func (c *Conn) LocalAddr() net.Addr { return c.socket.LocalAddr() }

// Encrypted reports whether the connection uses TLS.
func (c *Conn) Encrypted() bool { return c.stream != c.socket }

// Terminate stops the running statement and ends the connection, telling the client why. It does not wait.
func (c *Conn) Terminate(reason *sqlerr.Error) {
	if c.ended.CompareAndSwap(nil, reason) {
		c.cancel()
		_ = c.socket.SetReadDeadline(time.Now())
		_ = c.socket.SetWriteDeadline(time.Now().Add(time.Second))
	}
}

// Err returns the reason for which the connection is ending, or nil.
func (c *Conn) Err() error {
	if reason := c.ended.Load(); reason != nil {
		return reason
	}
	return nil
}

// end records a reason to end the connection, and returns the first one.
func (c *Conn) end(reason error) error {
	c.ended.CompareAndSwap(nil, sqlerr.From(reason))
	return c.Err()
}

func (c *Conn) cancel() {
	if session := c.cancellable.Load(); session != nil {
		(*session).Cancel()
	}
}

// setReadDeadline never undoes the deadline by which Terminate wakes a reader.
func (c *Conn) setReadDeadline(deadline time.Time) {
	_ = c.socket.SetReadDeadline(deadline)
	if c.Err() != nil {
		_ = c.socket.SetReadDeadline(time.Now())
	}
}

func (c *Conn) serve() {
	defer func() {
		c.server.remove(c)
		c.stream.Close()
	}()
	reason := c.end(c.guard(c.converse))
	if c.session != nil { // before the last message, which a stalled client may not take
		_ = c.guard(func() error { c.session.Close(); return nil })
	}
	if errors.Is(reason, errClientLeft) {
		return
	}
	c.server.config.Log.Warn("connection ended", "pid", c.id, "client", c.RemoteAddr().String(),
		"code", sqlerr.From(reason).Code, "error", reason.Error())
	c.sendFatal(reason)
}

// guard turns a panic into an error, so that it ends only this connection.
func (c *Conn) guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			c.server.config.Log.Error("panic", "pid", c.id, "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
			err = sqlerr.New(sqlerr.InternalError, "terminating connection after an internal error: %v", cause)
		}
	}()
	return work()
}

// converse runs the connection, and returns why it ends.
func (c *Conn) converse() error {
	if err := c.start(); err != nil {
		return err
	}
	return c.loop()
}

func (c *Conn) loop() error {
	for c.Err() == nil {
		kind, err := c.awaitMessage()
		if err != nil {
			return err
		}
		c.handle(kind)
	}
	return c.Err()
}

// handle acts on a message whose header has been read.
func (c *Conn) handle(kind byte) {
	if c.skipping && kind != 'S' && kind != 'X' {
		return
	}
	err := c.work(kind)
	if err != nil && c.Err() == nil {
		c.sendError("ERROR", c.session.Fail(err))
		c.skipping = true
		_ = c.flush() // a client that waits after Flush needs the error, and Flush is now skipped
	}
	if (kind == 'Q' || kind == 'S' || kind == 'F') && c.Err() == nil {
		c.skipping = false
		c.ready()
	}
}

func (c *Conn) work(kind byte) error {
	c.server.awake.Add(1)
	c.busySince.Store(c.server.ticks.Load())
	defer func() {
		c.server.awake.Add(-1)
		c.busySince.Store(0)
		c.release()
	}()
	return c.dispatch(kind)
}

func (c *Conn) ready() {
	status := c.session.Ready()
	c.out = append(c.out, 'Z', 0, 0, 0, 5, byte(status))
	_ = c.flush() // a failure has ended the connection
}

func (c *Conn) dispatch(kind byte) error {
	switch kind {
	case 'Q':
		return c.query()
	case 'P':
		return c.parse()
	case 'B':
		return c.bind()
	case 'D':
		return c.describe()
	case 'E':
		return c.execute()
	case 'C':
		return c.close()
	case 'S':
		return c.session.Sync()
	case 'H':
		return c.flush()
	case 'd', 'c', 'f': // what is left of a COPY that failed
		return nil
	case 'F':
		return sqlerr.Unsupported("the function call protocol")
	case 'X':
		return c.end(errClientLeft)
	}
	return c.end(violation("invalid frontend message type %d", kind))
}

func (c *Conn) query() error {
	var msg pgproto3.Query
	if err := c.decode(msg.Decode); err != nil {
		return err
	}
	if err := types.CheckEncoding(msg.String); err != nil {
		return err
	}
	return c.session.Query(msg.String)
}

func (c *Conn) parse() error {
	var msg pgproto3.Parse
	if err := c.decode(msg.Decode); err != nil {
		return err
	}
	if err := errors.Join(types.CheckEncoding(msg.Name), types.CheckEncoding(msg.Query)); err != nil {
		return err
	}
	return c.acknowledge('1', c.session.Parse(msg.Name, msg.Query, msg.ParameterOIDs))
}

func (c *Conn) bind() error {
	var msg pgproto3.Bind
	if err := c.decode(msg.Decode); err != nil {
		return err
	}
	if n := len(msg.ParameterFormatCodes); n > 1 && n != len(msg.Parameters) {
		return violation("bind message has %d parameter formats but %d parameters", n, len(msg.Parameters))
	}
	for _, codes := range [][]int16{msg.ParameterFormatCodes, msg.ResultFormatCodes} {
		for _, code := range codes {
			if code != pgproto3.TextFormat && code != pgproto3.BinaryFormat {
				return sqlerr.New(sqlerr.InvalidParameterValue, "unsupported format code: %d", code)
			}
		}
	}
	return c.acknowledge('2', c.session.Bind(msg.DestinationPortal, msg.PreparedStatement, msg.Parameters, msg.ParameterFormatCodes, msg.ResultFormatCodes))
}

func (c *Conn) describe() error {
	var msg pgproto3.Describe
	if err := c.decode(msg.Decode); err != nil {
		return err
	}
	var fields []Field
	var err error
	switch msg.ObjectType {
	case 'S':
		var params pgproto3.ParameterDescription
		if params.ParameterOIDs, fields, err = c.session.DescribeStatement(msg.Name); err == nil {
			c.append(params.Encode(c.out))
		}
	case 'P':
		fields, err = c.session.DescribePortal(msg.Name)
	default:
		err = violation("invalid DESCRIBE message subtype %d", msg.ObjectType)
	}
	if err != nil || fields == nil {
		return c.acknowledge('n', err)
	}
	c.Describe(fields)
	return c.flushIfFull()
}

func (c *Conn) execute() error {
	var msg pgproto3.Execute
	if err := c.decode(msg.Decode); err != nil {
		return err
	}
	suspended, err := c.session.Execute(msg.Portal, int64(int32(msg.MaxRows)))
	if err != nil || suspended {
		return c.acknowledge('s', err)
	}
	return c.flushIfFull()
}

func (c *Conn) close() error {
	var msg pgproto3.Close
	if err := c.decode(msg.Decode); err != nil {
		return err
	}
	switch msg.ObjectType {
	case 'S':
		c.session.CloseStatement(msg.Name)
	case 'P':
		c.session.ClosePortal(msg.Name)
	default:
		return violation("invalid CLOSE message subtype %d", msg.ObjectType)
	}
	return c.acknowledge('3', nil)
}

// acknowledge sends a message that has no body, unless there is an error to send in its place.
func (c *Conn) acknowledge(kind byte, err error) error {
	if err != nil {
		return err
	}
	c.out = append(c.out, kind, 0, 0, 0, 4)
	return c.flushIfFull()
}

func violation(format string, args ...any) error {
	return sqlerr.New(sqlerr.ProtocolViolation, format, args...)
}
