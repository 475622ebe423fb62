//go:build !linux

package wire

import "net"

// hungUp cannot tell here. A client's absence is then noticed at the next read or write.
func hungUp(net.Conn) bool { return false }
