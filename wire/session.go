// Package wire is the server's side of PostgreSQL's protocol, version 3.0: start-up, TLS, SCRAM-SHA-256,
// simple and extended queries, COPY and cancel. It sees SQL only through [Backend] and [Session].
//
// One goroutine serves a connection and calls its session directly. Replies gather in a buffer until the client
// must have them, so a round trip is one read and one write, and it sets no timer: one watchdog looks at all
// connections for clients that have stalled or gone.
//
// Memory follows the bytes that a client has really sent, never the length that it announces.
package wire

import (
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"vorodb/internal/sqlerr"
)

// Backend is the database behind a server. Its methods are called concurrently.
type Backend interface {
	// Verifier returns a user's SCRAM verifier in PostgreSQL's notation, or "" if no password lets that user in.
	Verifier(user string) string
	// Open starts the session of an authenticated client.
	Open(conn *Conn, startup Startup) (Session, error)
}

// Startup is what a client asks for when it connects.
type Startup struct {
	User, Database string
	Replication    bool
	Settings       [][2]string // names and values, later ones overriding earlier ones
}

// Field describes a column of a result.
type Field = pgproto3.FieldDescription

// Formats says which parameters or columns are binary: it has no code, one for all, or one for each.
type Formats []int16

// Binary reports whether the value at index i is in binary form.
func (f Formats) Binary(i int) bool {
	return len(f) > 0 && f[min(i, len(f)-1)] == pgproto3.BinaryFormat
}

// Status is a session's transaction status.
type Status byte

const (
	Idle          Status = 'I'
	InTransaction Status = 'T'
	Failed        Status = 'E'
)

// Session runs one client's SQL, and sends results to the [Conn] that it was opened with.
// Only Cancel may be called concurrently. An empty name means the unnamed statement or portal.
type Session interface {
	// Query runs the statements in sql, and commits them unless they are in a transaction block.
	Query(sql string) error
	// Parse prepares a statement. A parameter whose type is 0 or missing has it inferred.
	Parse(name, sql string, paramTypes []uint32) error
	// Bind makes a portal. A nil parameter is NULL; the bytes are valid only during the call.
	Bind(portal, statement string, params [][]byte, paramFormats, resultFormats Formats) error
	// DescribeStatement and DescribePortal return nil fields for a statement that returns no rows.
	DescribeStatement(name string) (paramTypes []uint32, fields []Field, err error)
	DescribePortal(name string) ([]Field, error)
	// Execute runs a portal to its end, or suspends it after maxRows rows if that is positive.
	Execute(portal string, maxRows int64) (suspended bool, err error)
	CloseStatement(name string)
	ClosePortal(name string)
	// Sync commits what has run, unless it is in a transaction block.
	Sync() error
	// Fail aborts the transaction after any error, and returns the error as the client should see it.
	Fail(err error) *sqlerr.Error
	// Ready reports changed settings, just before the client is told the status that it returns.
	Ready() Status
	// IdleLimit returns how long the session waits for the next message, or 0, and the error that then ends it.
	IdleLimit() (time.Duration, error)
	// Cancel stops the running statement, if there is one.
	Cancel()
	// Close rolls back and releases all that the session holds. It is also called after a panic.
	Close()
}
