// Package durable reads and writes a data folder's small files, so that they outlast a power cut and stay private.
package durable

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Read returns a file's contents.
func Read(files vfs.FS, name string) (string, error) {
	file, err := files.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(file)
	return string(text), err
}

// Write creates a private file and syncs its contents, but not its name.
func Write(files vfs.FS, name string, contents io.Reader) error {
	file, err := files.Create(name, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if err = chmod(files, name, 0o600); err == nil {
		_, err = io.Copy(file, contents)
	}
	return errors.Join(err, file.Sync(), file.Close())
}

// Replace changes a private file in one step.
func Replace(files vfs.FS, name, contents string) error {
	dir := files.PathDir(name)
	temporary := files.PathJoin(dir, "."+files.PathBase(name))
	if err := Write(files, temporary, strings.NewReader(contents)); err != nil {
		return err
	}
	if err := files.Rename(temporary, name); err != nil {
		return err
	}
	return SyncDir(files, dir)
}

// PrivateDir makes a directory if it is missing, and closes it to all but its owner.
func PrivateDir(files vfs.FS, name string) error {
	if err := files.MkdirAll(name, 0o700); err != nil {
		return err
	}
	return chmod(files, name, 0o700)
}

// SyncDir makes the names in a directory durable.
func SyncDir(files vfs.FS, name string) error {
	dir, err := files.OpenDir(name)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// chmod acts only on the real file system, which is the only one to have modes.
func chmod(files vfs.FS, name string, mode fs.FileMode) error {
	if files != vfs.Default {
		return nil
	}
	return os.Chmod(name, mode)
}
