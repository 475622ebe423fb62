package server

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// PaceCollector keeps the process's memory near what is live, which is mostly the page cache. Go's default would let
// it grow to twice that. The cache holds few pointers, so the extra collections are cheap.
// It does nothing if the operator has set GOGC.
func PaceCollector() {
	if os.Getenv("GOGC") == "" {
		pace(struct{}{})
	}
}

// pace runs after every collection, and sets the garbage allowed before the next to an eighth of the live heap, or 64 MB.
func pace(struct{}) {
	const minGarbage, minHeap = 64 << 20, 4 << 20
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(sample[0].Value.Uint64(), minHeap)
	debug.SetGCPercent(int(100 * max(live/8, minGarbage) / live))
	runtime.AddCleanup(new(*byte), pace, struct{}{})
}
