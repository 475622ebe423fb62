package engine

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"vorodb/internal/sqlerr"
)

// What a data folder holds.
const (
	formatFile  = "FORMAT"
	lockFile    = "LOCK"
	logFolder   = "log"
	pagesFolder = "pages"

	format = "vorodb 1\n"
)

// claimFolder checks a folder's format and locks it. If it is new and create is set, it gets this format.
func claimFolder(files vfs.FS, dir string, create bool) (io.Closer, error) {
	found, err := readFile(files, files.PathJoin(dir, formatFile))
	isNew := create && errors.Is(err, fs.ErrNotExist)
	switch {
	case isNew:
		err = files.MkdirAll(dir, 0o700)
	case errors.Is(err, fs.ErrNotExist):
		return nil, sqlerr.New(sqlerr.UndefinedFile, "%q is not a data folder", dir)
	case err == nil && found != format:
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
			"data folder %q has the format %.40q, and this release reads %q", dir, found, format)
	}
	if err == nil && files == vfs.Default {
		err = os.Chmod(dir, 0o700)
	}
	if err != nil {
		return nil, sqlerr.New(sqlerr.IOError, "could not open data folder %q: %w", dir, err)
	}
	lock, err := files.Lock(files.PathJoin(dir, lockFile))
	if err != nil {
		return nil, sqlerr.New(sqlerr.ObjectInUse, "could not lock data folder %q, which another server may be using: %w", dir, err)
	}
	if isNew {
		if err := writeFormat(files, dir); err != nil {
			return nil, errors.Join(sqlerr.New(sqlerr.IOError, "could not create data folder %q: %w", dir, err), lock.Close())
		}
	}
	return lock, nil
}

func readFile(files vfs.FS, name string) (string, error) {
	f, err := files.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(f)
	return string(text), err
}

func writeFormat(files vfs.FS, dir string) error {
	name := files.PathJoin(dir, formatFile)
	f, err := files.Create(name+".new", vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = f.Write([]byte(format))
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := files.Rename(name+".new", name); err != nil {
		return err
	}
	for _, folder := range []string{dir, files.PathDir(dir)} {
		if f, err = files.OpenDir(folder); err != nil {
			return err
		}
		if err := errors.Join(f.Sync(), f.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) logOptions(files vfs.FS) *pebble.Options {
	return &pebble.Options{
		FS:                 unlocked{files},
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

// unlocked keeps Pebble from taking a lock of its own, which it could not give back once it is stuck.
type unlocked struct{ vfs.FS }

func (unlocked) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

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
	case pebble.IsCorruptionError(err):
		return sqlerr.New(sqlerr.DataCorrupted, "the log is damaged: %w", err)
	case errors.Is(err, syscall.ENOSPC):
		return sqlerr.New(sqlerr.DiskFull, "could not write to the log: %w", err).WithHint("Check free disk space.")
	}
	return sqlerr.New(sqlerr.IOError, "could not use the log: %w", err)
}
