package engine

import (
	"errors"
	"io"
	"io/fs"
	"os"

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
	return errors.Join(syncDir(files, dir), syncDir(files, files.PathDir(dir)))
}

func syncDir(files vfs.FS, name string) error {
	dir, err := files.OpenDir(name)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
