package copyio

import (
	"runtime"
	"slices"
	"time"

	"vorodb/internal/types"
)

// blockSize is how many bytes make a batch: enough to pay for a goroutine, few enough to stay in a core's cache.
const blockSize = 128 << 10

// task is the conversion of one batch, which may run on another goroutine.
type task struct {
	env      types.Env // the session, or a stand-in for it on another goroutine
	done     chan struct{}
	panicked any
}

func (t *task) start(env types.Env, here bool, work func()) {
	t.env, t.done = env, make(chan struct{})
	if !here && env != nil {
		t.env = &fixedEnv{env, env.Location(), env.TransactionTime(), env.ISOIntervals()}
	}
	run := func() {
		defer close(t.done)
		defer func() { t.panicked = recover() }()
		work()
	}
	if here {
		run()
	} else {
		go run()
	}
}

// wait passes a panic on to the session's goroutine, where it ends one connection only.
func (t *task) wait() {
	if <-t.done; t.panicked != nil {
		panic(t.panicked)
	}
}

// parallelism returns how many batches may be converted at once.
func parallelism(columns []Column) int {
	// Names of catalog objects are looked up in the session, which other goroutines must not touch. A record may hold one.
	needsSession := func(t types.Type) bool { return t.IsReg() || t.IsPseudo() }
	if slices.ContainsFunc(columns, func(c Column) bool { return needsSession(c.Type) || needsSession(c.Type.Elem()) }) {
		return 1
	}
	return min(2*runtime.GOMAXPROCS(0), 16)
}

// fixedEnv serves only small batches, so it has no limits.
type fixedEnv struct {
	types.Env
	location *time.Location
	began    time.Time
	iso      bool
}

func (e *fixedEnv) Location() *time.Location   { return e.location }
func (e *fixedEnv) TransactionTime() time.Time { return e.began }
func (e *fixedEnv) ISOIntervals() bool         { return e.iso }
func (e *fixedEnv) Interrupted() error         { return nil }
func (e *fixedEnv) Hold(int) error             { return nil }
