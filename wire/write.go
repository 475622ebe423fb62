package wire

import (
	"cmp"
	"encoding/binary"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"vorodb/internal/sqlerr"
)

const (
	flushSize  = 32 << 10 // a reply is sent on once this much has gathered
	maxRowSize = 1 << 30  // what clients accept
)

// Describe sends the columns of the rows that follow.
func (c *Conn) Describe(fields []Field) {
	c.append((&pgproto3.RowDescription{Fields: fields}).Encode(c.out))
}

// Row sends a row. For each column in turn, appendValue appends its value to dst, or returns nil for NULL.
func (c *Conn) Row(columns int, appendValue func(dst []byte, column int) ([]byte, error)) error {
	start := len(c.out)
	out := binary.BigEndian.AppendUint16(append(c.out, 'D', 0, 0, 0, 0), uint16(columns))
	for i := range columns {
		out = binary.BigEndian.AppendUint32(out, math.MaxUint32)
		longer, err := appendValue(out, i)
		switch {
		case err != nil:
			return err
		case len(longer)-start > maxRowSize:
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "row is longer than %d bytes", maxRowSize)
		case longer != nil:
			binary.BigEndian.PutUint32(longer[len(out)-4:], uint32(len(longer)-len(out)))
			out = longer
		}
	}
	c.finish(out, start)
	return c.flushIfFull()
}

// NoCount is the row count of a command whose tag has none.
const NoCount = -1

// Complete ends a statement's reply with its command tag.
func (c *Conn) Complete(command string, rows int64) {
	out := append(append(c.out, 'C', 0, 0, 0, 0), command...)
	if rows != NoCount {
		out = strconv.AppendInt(append(out, ' '), rows, 10)
	}
	c.finish(append(out, 0), len(c.out))
	_ = c.flushIfFull() // a failure has ended the connection
}

// Empty is the reply to a query with no statement in it.
func (c *Conn) Empty() { c.out = append(c.out, 'I', 0, 0, 0, 4) }

// Setting tells the client a setting's value.
func (c *Conn) Setting(name, value string) {
	c.append((&pgproto3.ParameterStatus{Name: name, Value: value}).Encode(c.out))
}

// Notice sends a message of severity INFO, NOTICE or WARNING at once.
func (c *Conn) Notice(severity string, notice *sqlerr.Error) {
	c.append((*pgproto3.NoticeResponse)(response(severity, notice)).Encode(c.out))
	_ = c.flush() // a failure has ended the connection
}

func (c *Conn) sendError(severity string, err *sqlerr.Error) {
	c.append(response(severity, err).Encode(c.out))
}

func (c *Conn) sendFatal(reason error) {
	_ = c.socket.SetWriteDeadline(time.Now().Add(time.Second))
	c.sendError("FATAL", sqlerr.From(reason))
	_ = c.flush() // the client may be gone
}

func response(severity string, e *sqlerr.Error) *pgproto3.ErrorResponse {
	return &pgproto3.ErrorResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: string(cmp.Or(e.Code, sqlerr.SuccessfulCompletion)),
		Message: printable(e.Message), Detail: printable(e.Detail), Hint: printable(e.Hint), Where: printable(e.Where),
		Position: int32(e.Position), Routine: e.Routine,
		SchemaName: e.Schema, TableName: e.Table, ColumnName: e.Column, ConstraintName: e.Constraint,
	}
}

// printable makes a field of text that quotes bad input: a zero byte would end the field and begin another.
func printable(text string) string {
	const longest = 1 << 20
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), longest)], "\x00", `\0`), "?")
}

// append takes the result of a message's Encode.
func (c *Conn) append(out []byte, err error) {
	if err != nil {
		_ = c.end(err)
		return
	}
	c.out = out
}

// finish takes a buffer that ends with a whole message, and fills in that message's length.
func (c *Conn) finish(out []byte, start int) {
	binary.BigEndian.PutUint32(out[start+1:], uint32(len(out)-start-1))
	c.out = out
}

func (c *Conn) flushIfFull() error {
	if len(c.out) < flushSize {
		return nil
	}
	return c.flush()
}

func (c *Conn) flush() error {
	var err error
	for rest := c.out; len(rest) > 0 && err == nil; { // in parts, so that a long row on a slow link shows progress
		var n int
		c.waitingSince.Store(c.server.ticks.Load())
		n, err = c.stream.Write(rest[:min(len(rest), 8*flushSize)])
		rest = rest[n:]
	}
	c.waitingSince.Store(0)
	if c.out = c.out[:0]; cap(c.out) > 8*flushSize {
		c.out = nil
	}
	if err != nil {
		c.socket.Close() // half a message may have gone, so nothing can follow
		return c.end(errClientLost)
	}
	return nil
}
