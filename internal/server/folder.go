package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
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
	if err := f.fs.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	if err := f.chmod(f.dir, 0o700); err != nil {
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
	return errors.Join(f.syncDir(f.dir), f.syncDir(f.fs.PathDir(f.dir)))
}

// chmod acts only on the real file system, which is the only one to have modes.
func (f folder) chmod(path string, mode fs.FileMode) error {
	if f.fs != vfs.Default {
		return nil
	}
	return os.Chmod(path, mode)
}

func (f folder) syncDir(path string) error {
	dir, err := f.fs.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// read returns a small file's text, or "" if there is no such file.
func (f folder) read(name string) (string, error) {
	file, err := f.fs.Open(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	return string(data), err
}

// write creates a private file, and makes its contents durable.
func (f folder) write(path string, contents io.Reader) error {
	file, err := f.fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if err = f.chmod(path, 0o600); err == nil {
		_, err = io.Copy(file, contents)
	}
	return errors.Join(err, file.Sync(), file.Close())
}

// replace changes a file in one step.
func (f folder) replace(name string, contents io.Reader) error {
	temporary := f.path("." + name)
	if err := f.write(temporary, contents); err != nil {
		return err
	}
	if err := f.fs.Rename(temporary, f.path(name)); err != nil {
		return err
	}
	return f.syncDir(f.dir)
}

func (f folder) secret() ([]byte, error) {
	secret, err := f.read(secretFile)
	if secret == "" && err == nil {
		secret = rand.Text()
		err = f.replace(secretFile, strings.NewReader(secret))
	}
	return []byte(secret), err
}
