package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"vorodb/internal/durable"
)

// The names in a data folder.
const (
	engineDir  = "db"
	stagingDir = "db.new"
	stageLock  = "db.lock"
	passFile   = "pgpass"
	secretFile = "secret"
)

// DefaultDataDir returns the user's own data folder.
func DefaultDataDir() (string, error) {
	if base := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "vorodb"), nil
	}
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		base, err := os.UserConfigDir()
		return filepath.Join(base, "vorodb"), err
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share", "vorodb"), err
}

// PassFile returns the path of a data folder's pgpass file.
func PassFile(dir string) string { return filepath.Join(dir, passFile) }

type folder struct {
	fs  vfs.FS
	dir string
}

func (f folder) path(name string) string { return f.fs.PathJoin(f.dir, name) }

// isNew reports whether the folder has no database yet. It refuses one that serves another purpose.
func (f folder) isNew() (bool, error) {
	names, err := f.fs.List(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	if err != nil || slices.Contains(names, engineDir) {
		return false, err
	}
	for _, name := range names {
		if name[0] != '.' && !slices.Contains([]string{stagingDir, stageLock, passFile, "lost+found"}, name) {
			return false, fmt.Errorf("%s is not empty and is not a vorodb data folder: it holds %q", f.dir, name)
		}
	}
	return true, nil
}

// stage gives a new folder the database that fill makes in a directory. If that fails, the folder stays new.
func (f folder) stage(ctx context.Context, fill func(dir string) error) error {
	if err := durable.PrivateDir(f.fs, f.dir); err != nil {
		return err
	}
	lock, err := f.fs.Lock(f.path(stageLock))
	if err != nil {
		return fmt.Errorf("another process is creating a database in %s: %w", f.dir, err)
	}
	defer f.fs.Remove(f.path(stageLock)) //nolint:errcheck // a leftover is harmless
	defer lock.Close()
	staging := f.path(stagingDir)
	if err := f.fs.RemoveAll(staging); err != nil {
		return err
	}
	if err := cmp.Or(fill(staging), context.Cause(ctx)); err != nil {
		return errors.Join(err, f.fs.RemoveAll(staging))
	}
	if err := f.fs.Rename(staging, f.path(engineDir)); err != nil {
		return err
	}
	return errors.Join(durable.SyncDir(f.fs, f.dir), durable.SyncDir(f.fs, f.fs.PathDir(f.dir)))
}

// read returns a small file's text, or "" if there is no such file.
func (f folder) read(name string) (string, error) {
	text, err := durable.Read(f.fs, f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return text, err
}

func (f folder) secret() ([]byte, error) {
	secret, err := f.read(secretFile)
	if secret == "" && err == nil {
		secret = rand.Text()
		err = durable.Replace(f.fs, f.path(secretFile), secret)
	}
	return []byte(secret), err
}
