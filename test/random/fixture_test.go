package random

import (
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"vorodb/internal/server"
	"vorodb/test/harness"
)

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// startServer starts a server whose power can be cut, and that seals a table's new rows once there are tailRows.
func startServer(t *testing.T, tailRows int, cacheBytes int64) *harness.Server {
	return harness.Start(t, harness.FS(vfs.NewCrashableMem()), func(c *server.Config) {
		c.SQL.Engine.TailRows, c.SQL.Engine.CacheBytes = tailRows, cacheBytes
	})
}

// restart ends every connection. After a power cut, only what was synced is left.
func restart(s *harness.Server, powerCut bool) {
	if options := &s.Config.SQL.Engine; powerCut {
		options.FS = options.FS.(*vfs.MemFS).CrashClone(vfs.CrashCloneCfg{})
	}
	s.Config.Address = "127.0.0.1:0" // a parallel test may take the old port
	s.Restart()
}
