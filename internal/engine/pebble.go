package engine

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"vorodb/internal/durable"
	"vorodb/internal/sqlerr"
)

// openLog opens the Pebble store, and creates it only for an engine that may be new.
func (e *Engine) openLog(dir string) error {
	if err := checkReceipts(e.opts.FS, dir); err != nil {
		return err
	}
	options := e.logOptions(e.opts.FS)
	options.ErrorIfNotExists = e.opts.Bootstrap == nil
	return e.guard(func() (err error) {
		e.log, err = pebble.Open(dir, options)
		return err
	})
}

func (e *Engine) logOptions(files vfs.FS) *pebble.Options {
	return &pebble.Options{
		FS:                 logFS{files, e},
		FormatMajorVersion: pebble.FormatWALSyncChunks, // the first that tells a damaged record from a torn last one
		MemTableSize:       8 << 20,
		CacheSize:          1 << 20,
		DisableTableStats:  true,
		Logger:             pebbleLogger{e},
		// If Pebble fails to open, it does not stop the compactions that it has begun, and they panic.
		CompactionConcurrencyRange: func() (lower, upper int) {
			if e.published.Load() == nil {
				return 0, 1
			}
			return 1, 1
		},
		EventListener: &pebble.EventListener{
			BackgroundError: e.halt,                             // Pebble would try again for ever
			DataCorruption:  func(pebble.DataCorruptionInfo) {}, // the read reports it
		},
	}
}

// logFS is the file system as Pebble gets it.
type logFS struct {
	vfs.FS
	engine *Engine
}

// Lock does nothing: the folder is locked already, and Pebble could not give a lock back once it is stuck.
func (logFS) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

// syncBeforeMarker orders the steps by which Pebble turns to a new manifest: it makes the manifest, makes a marker that names
// it, removes the old marker, and only then syncs the folder. A power cut could keep a later step and lose an earlier one.
func (l logFS) syncBeforeMarker(name string) error {
	if !strings.HasPrefix(l.PathBase(name), "marker.") {
		return nil
	}
	return durable.SyncDir(l.FS, l.PathDir(name))
}

func (l logFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if err := l.syncBeforeMarker(name); err != nil {
		return nil, err
	}
	return l.withReceipt(name, func() (vfs.File, error) { return l.FS.Create(name, category) })
}

func (l logFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if err := l.removeReceipt(old); err != nil {
		return nil, err
	}
	return l.withReceipt(name, func() (vfs.File, error) { return l.FS.ReuseForWrite(old, name, category) })
}

func (l logFS) Remove(name string) error {
	if err := errors.Join(l.syncBeforeMarker(name), l.removeReceipt(name)); err != nil {
		return err
	}
	return l.FS.Remove(name)
}

func (l logFS) OpenDir(name string) (vfs.File, error) {
	dir, err := l.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return logDir{dir, l.engine}, nil
}

type logDir struct {
	vfs.File
	engine *Engine
}

// Sync halts on an error, at which Pebble would panic on a goroutine of its own.
func (d logDir) Sync() error {
	if err := d.File.Sync(); err != nil {
		d.engine.halt(err)
	}
	return nil
}

type pebbleLogger struct{ engine *Engine }

func (pebbleLogger) Infof(string, ...any) {}

func (l pebbleLogger) Errorf(format string, args ...any) {
	l.engine.opts.Logger.Warn(fmt.Sprintf(format, args...))
}

func (l pebbleLogger) Fatalf(format string, args ...any) { l.engine.halt(fmt.Errorf(format, args...)) }

// halt fails the engine and never returns. Pebble expects the process to end here, but clients are owed an error first.
func (e *Engine) halt(err error) {
	_ = e.fail(err)
	e.stick()
	select {}
}

// guard runs a call into Pebble, which answers some IO errors with a panic or with Fatalf.
func (e *Engine) guard(call func() error) error {
	done := make(chan error, 1)
	go func() {
		defer func() {
			if r := recover(); r != nil {
				err, ok := r.(error)
				if !ok {
					err = fmt.Errorf("%v", r)
				}
				e.halt(err)
			}
		}()
		done <- call()
	}()
	select {
	case err := <-done:
		return err
	case <-e.stuck:
		return e.Err()
	}
}

func logError(err error) *sqlerr.Error {
	if known, ok := errors.AsType[*sqlerr.Error](err); ok {
		return known
	}
	switch {
	case errors.Is(err, pebble.ErrDBDoesNotExist):
		return sqlerr.New(sqlerr.DataCorrupted, "the data folder's log is missing, or names no manifest")
	case pebble.IsCorruptionError(err):
		return sqlerr.New(sqlerr.DataCorrupted, "the log is damaged: %w", err)
	case errors.Is(err, syscall.ENOSPC):
		return sqlerr.New(sqlerr.DiskFull, "could not write to the log: %w", err).WithHint("Check free disk space.")
	}
	return sqlerr.New(sqlerr.IOError, "could not use the log: %w", err)
}
