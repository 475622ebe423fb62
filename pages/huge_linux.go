package pages

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// useHugePages asks that the memory around b be mapped in pieces of 2 MB. A search jumps about the cache, and would
// miss the TLB at nearly every jump. It is only advice, so it is dropped if the kernel is behind or refuses.
func useHugePages(b []byte) {
	start := uintptr(unsafe.Pointer(unsafe.SliceData(b)))
	for at := start &^ (hugePage - 1); at < start+uintptr(len(b)); at += hugePage {
		select {
		case advice <- at:
		default:
		}
	}
}

// advice takes addresses to a goroutine of its own, since the kernel may need a millisecond to copy each piece.
var advice = make(chan uintptr, 4096)

func init() {
	go func() {
		for at := range advice {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, at, hugePage, unix.MADV_COLLAPSE)
		}
	}()
}
