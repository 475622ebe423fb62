package wire

import (
	"testing"
	"time"
)

func TestVanishedClientIsCancelled(t *testing.T) {
	f := serve(t, Config{StallTimeout: 400 * time.Millisecond})
	c := f.login()
	c.talk("NoticeResponse", query("wait"))
	c.Close()
	f.awaitClose()
}
