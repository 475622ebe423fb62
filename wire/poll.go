package wire

import "time"

// Putting a thread to sleep and waking it takes longer than a fast query. So while processors are to spare, a
// connection whose client answers at once stays awake for the next message. A client that does not makes it
// try ever more rarely, which bounds the waste at a microsecond a message.
const (
	lingerTime = 100 * time.Microsecond
	maxBackoff = 128
)

// linger returns when the socket has data, or when waiting for it awake no longer pays.
func (c *Conn) linger() {
	if c.raw == nil {
		return
	}
	if c.skipLingers > 0 {
		c.skipLingers--
		return
	}
	c.server.awake.Add(1)
	defer c.server.awake.Add(-1)
	_ = c.raw.Control(c.spin) // a closed socket fails the read that follows
}

func (c *Conn) spinOn(fd uintptr) {
	for began := time.Now(); time.Since(began) < lingerTime; {
		if c.server.awake.Load() > c.server.spare {
			return // which says nothing of the client
		}
		if poll(fd, readable) {
			c.backoff /= 2
			return
		}
	}
	c.backoff = min(2*c.backoff+1, maxBackoff)
	c.skipLingers = c.backoff
}

// clientGone may be called from any goroutine.
func (c *Conn) clientGone() (gone bool) {
	return c.raw != nil && c.raw.Control(func(fd uintptr) { gone = poll(fd, hungUp) }) == nil && gone
}
