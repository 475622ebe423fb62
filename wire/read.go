package wire

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"vorodb/internal/sqlerr"
)

const (
	readBufferSize    = 16 << 10
	maxStartupMessage = 10_000 // bytes in any message before authentication, as in PostgreSQL
	headerSize        = 5
)

// watchedReader reads a connection's stream under the watchdog's eye.
// A passed deadline is returned as it is; any other failure ends the connection.
type watchedReader struct{ c *Conn }

func (r watchedReader) Read(p []byte) (int, error) {
	c := r.c
	if c.idle {
		c.linger()
	} else {
		c.waitingSince.Store(c.server.ticks.Load())
		defer c.waitingSince.Store(0)
	}
	n, err := c.stream.Read(p)
	c.idle = false
	if err != nil && (c.Err() != nil || !errors.Is(err, os.ErrDeadlineExceeded)) {
		return n, c.end(errClientLeft)
	}
	return n, err
}

// awaitMessage reads the next message's header, waiting for as long as the session lets its client idle.
func (c *Conn) awaitMessage() (byte, error) {
	if err := c.skipBody(); err != nil {
		return 0, err
	}
	if c.in.Buffered() > 0 {
		return c.readHeader()
	}
	c.idle = true
	limit, reason := c.session.IdleLimit()
	if limit == 0 {
		return c.readHeader()
	}
	c.setReadDeadline(time.Now().Add(limit))
	defer c.setReadDeadline(time.Time{})
	kind, err := c.readHeader()
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return 0, reason
	}
	return kind, err
}

func (c *Conn) skipBody() error {
	n, err := c.in.Discard(c.unread)
	c.unread -= n
	return err
}

// readHeader passes over the rest of the current message, and returns the kind of the next.
func (c *Conn) readHeader() (byte, error) {
	if err := c.skipBody(); err != nil {
		return 0, err
	}
	header, err := c.in.Peek(headerSize)
	if err != nil {
		return 0, err
	}
	kind, length := header[0], int32(binary.BigEndian.Uint32(header[1:]))
	if length < 4 {
		return 0, c.end(violation("invalid message length"))
	}
	c.unread = int(length) - 4
	_, err = c.in.Discard(headerSize)
	return kind, err
}

// decode reads the current message's body and passes it to a decoder. The bytes are valid until the next read.
func (c *Conn) decode(decoder func([]byte) error) error {
	body, err := c.readBody()
	if err == nil && decoder(body) != nil {
		return violation("invalid message format")
	}
	return err
}

func (c *Conn) readBody() ([]byte, error) {
	switch limit := c.server.config.MaxMessage; {
	case c.session == nil && c.unread > maxStartupMessage:
		return nil, violation("invalid length of startup packet")
	case c.unread > limit:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "message of %d bytes exceeds the limit of %d", c.unread, limit)
	case c.unread > readBufferSize:
		return c.readLongBody()
	}
	body, err := c.in.Peek(c.unread)
	if err != nil {
		return nil, err
	}
	return body, c.skipBody()
}

// readLongBody grows its buffer as the bytes arrive, within what the server allows all connections together.
func (c *Conn) readLongBody() ([]byte, error) {
	var body []byte
	for c.unread > 0 {
		more := min(c.unread, max(3*len(body), 256<<10))
		c.borrowed += int64(more)
		if c.server.messageBytes.Add(int64(more)) > 4*int64(c.server.config.MaxMessage) {
			return nil, sqlerr.New(sqlerr.OutOfMemory, "out of memory").WithDetail("Too many long messages are being received at once.")
		}
		body = slices.Grow(body, more)
		n, err := io.ReadFull(c.in, body[len(body):len(body)+more])
		body, c.unread = body[:len(body)+n], c.unread-n
		if err != nil {
			return nil, err
		}
	}
	return body, nil
}

// release gives back what readLongBody took.
func (c *Conn) release() {
	if c.borrowed != 0 {
		c.server.messageBytes.Add(-c.borrowed)
		c.borrowed = 0
	}
}
