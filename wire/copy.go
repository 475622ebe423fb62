package wire

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"vorodb/internal/sqlerr"
)

// CopyIn asks the client for a COPY's data, and hands consume a reader of it that is interrupted when ctx ends.
// It reads on to the end of the data if consume succeeds, since the client may yet fail the COPY.
func (c *Conn) CopyIn(ctx context.Context, binary bool, columns int, consume func(io.Reader) error) error {
	format, formats := copyFormats(binary, columns)
	c.append((&pgproto3.CopyInResponse{OverallFormat: format, ColumnFormatCodes: formats}).Encode(c.out))
	if err := c.flush(); err != nil {
		return err
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = c.socket.SetReadDeadline(time.Now())
		close(interrupted)
	})
	defer func() {
		if !stop() {
			<-interrupted
			c.setReadDeadline(time.Time{})
		}
	}()

	// A client may send all its data and close its side, so a hang-up is no reason to stop reading.
	busy := c.busySince.Swap(0)
	defer c.busySince.Store(busy)
	data := &copyReader{c: c}
	err := consume(data)
	if err == nil {
		_, err = io.Copy(io.Discard, data)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return context.Cause(ctx)
	}
	return err
}

// copyReader joins the bodies of CopyData messages. It streams them, so their length is not limited.
type copyReader struct {
	c   *Conn
	err error
}

func (r *copyReader) Read(p []byte) (int, error) {
	c := r.c
	for r.err == nil && c.unread == 0 {
		r.err = r.nextMessage()
	}
	if r.err != nil {
		return 0, r.err
	}
	var n int
	n, r.err = c.in.Read(p[:min(len(p), c.unread)])
	c.unread -= n
	return n, r.err
}

func (r *copyReader) nextMessage() error {
	kind, err := r.c.readHeader()
	switch {
	case err != nil || kind == 'd':
		return err
	case kind == 'c':
		return io.EOF
	case kind == 'H' || kind == 'S': // sent by a client that did not know that its statement was a COPY
		return r.c.skipBody()
	case kind == 'f':
		var msg pgproto3.CopyFail
		if err := r.c.decode(msg.Decode); err != nil {
			return err
		}
		return sqlerr.New(sqlerr.QueryCanceled, "COPY from stdin failed: %s", msg.Message)
	}
	return r.c.end(violation("unexpected message type 0x%02X during COPY from stdin", kind))
}

// CopyOut sends the client a COPY's data: one message for each Write that produce makes. Clients expect a row in each.
func (c *Conn) CopyOut(binary bool, columns int, produce func(io.Writer) error) error {
	format, formats := copyFormats(binary, columns)
	c.append((&pgproto3.CopyOutResponse{OverallFormat: format, ColumnFormatCodes: formats}).Encode(c.out))
	return c.acknowledge('c', produce(copyWriter{c}))
}

type copyWriter struct{ c *Conn }

func (w copyWriter) Write(p []byte) (int, error) {
	out, err := (&pgproto3.CopyData{Data: p}).Encode(w.c.out)
	if err != nil {
		return 0, sqlerr.New(sqlerr.ProgramLimitExceeded, "row is longer than %d bytes", maxRowSize)
	}
	w.c.out = out
	return len(p), w.c.flushIfFull()
}

func copyFormats(binary bool, columns int) (overall byte, each []uint16) {
	if binary {
		overall = pgproto3.BinaryFormat
	}
	return overall, slices.Repeat([]uint16{uint16(overall)}, columns)
}
