//go:build !linux

package wire

// Here a connection always sleeps between messages, and a client's absence is noticed at the next read or write.
const (
	canPoll          = false
	readable, hungUp = 0, 0
)

func poll(uintptr, int16) bool { return false }
