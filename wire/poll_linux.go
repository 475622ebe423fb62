package wire

import "golang.org/x/sys/unix"

const (
	canPoll  = true
	readable = unix.POLLIN
	hungUp   = unix.POLLRDHUP // the client has closed its side, whatever it sent before
)

// poll reports whether an event has happened on a socket. It does not wait.
func poll(fd uintptr, event int16) bool {
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: event}}, 0)
	return ready > 0
}
