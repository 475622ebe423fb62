package engine

import (
	"errors"
	"io"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"

	"vorodb/internal/durable"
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
	name := files.PathJoin(dir, formatFile)
	found, err := durable.Read(files, name)
	isNew := create && errors.Is(err, fs.ErrNotExist)
	switch {
	case isNew:
		err = nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, sqlerr.New(sqlerr.UndefinedFile, "%q is not a data folder", dir)
	case err == nil && found != format:
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
			"data folder %q has the format %.40q, and this release reads %q", dir, found, format)
	}
	if err == nil {
		err = durable.PrivateDir(files, dir)
	}
	if err != nil {
		return nil, sqlerr.New(sqlerr.IOError, "could not open data folder %q: %w", dir, err)
	}
	lock, err := files.Lock(files.PathJoin(dir, lockFile))
	if err != nil {
		return nil, sqlerr.New(sqlerr.ObjectInUse, "could not lock data folder %q, which another server may be using: %w", dir, err)
	}
	if isNew {
		if err := errors.Join(durable.Replace(files, name, format), durable.SyncDir(files, files.PathDir(dir))); err != nil {
			return nil, errors.Join(sqlerr.New(sqlerr.IOError, "could not create data folder %q: %w", dir, err), lock.Close())
		}
	}
	return lock, nil
}
