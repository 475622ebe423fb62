package pages

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// useHugePages asks that the memory around b be mapped in pieces of 2 MB. A search jumps about the cache, and would
// miss the TLB at nearly every jump. It is advice, so a kernel that refuses does no harm.
func useHugePages(b []byte) {
	const huge = 2 << 20
	start := uintptr(unsafe.Pointer(unsafe.SliceData(b)))
	first, end := start&^(huge-1), (start+uintptr(len(b))+huge-1)&^(huge-1)
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, first, end-first, unix.MADV_COLLAPSE)
}
