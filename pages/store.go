// Package pages keeps immutable files of checksummed 8 kB pages, and reads them through a cache.
//
// A file is written once, front to back, and is durable when Finish returns. After that its bytes never change,
// so the slices that reads return stay valid for ever, and must not be changed. No page is handed out
// before its checksum has been verified.
//
// Everything but a Writer may be used concurrently.
package pages

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"

	"vorodb/internal/sqlerr"
)

// Size is the number of bytes in a page. All of them are payload.
const Size = 8192

// Count returns the number of pages that n bytes fill.
func Count(n int64) int { return int((n + Size - 1) / Size) }

// ID names a file in its store. It is never zero.
type ID uint64

const suffix = ".pages"

// String returns the name of the file.
func (id ID) String() string { return fmt.Sprintf("%08d%s", uint64(id), suffix) }

// Store is a folder of page files that share one cache.
type Store struct {
	fs     vfs.FS
	dir    string
	cache  *cache
	lastID atomic.Uint64

	mu   sync.Mutex
	open map[ID]*File
}

// Open opens the folder dir, and creates it if need be. The cache holds about cacheBytes.
func Open(fs vfs.FS, dir string, cacheBytes int64) (*Store, error) {
	s := &Store{fs: fs, dir: dir, open: map[ID]*File{}}
	if err := fs.MkdirAll(dir, 0o700); err != nil {
		return nil, ioError("create", dir, err)
	}
	if err := s.syncDir(fs.PathDir(dir)); err != nil {
		return nil, err
	}
	ids, err := s.List()
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		s.reserve(id)
	}
	if s.cache, err = newCache(cacheBytes); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Store) reserve(id ID) { s.lastID.Store(max(s.lastID.Load(), uint64(id))) }

// Close closes every file and frees the cache. No read may be in progress.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var errs []error
	for _, f := range s.open {
		errs = append(errs, f.handle.Close())
	}
	clear(s.open)
	s.cache.policy.Close()
	return errors.Join(errs...)
}

// List returns the files in the folder, unfinished ones included, in no order.
func (s *Store) List() ([]ID, error) {
	names, err := s.fs.List(s.dir)
	if err != nil {
		return nil, ioError("list", s.dir, err)
	}
	var ids []ID
	for _, name := range names {
		digits, ours := strings.CutSuffix(name, suffix)
		if id, err := strconv.ParseUint(digits, 10, 64); ours && err == nil {
			ids = append(ids, ID(id))
		}
	}
	return ids, nil
}

// Sweep removes every file but those to keep, whose ids no new file gets even if they are missing.
// It is for start-up, before anything is written.
func (s *Store) Sweep(keep map[ID]bool) error {
	for id := range keep {
		s.reserve(id)
	}
	ids, err := s.List()
	if err != nil {
		return err
	}
	for _, id := range ids {
		if keep[id] {
			continue
		}
		if err := s.fs.Remove(s.path(id)); err != nil {
			return ioError("remove", id.String(), err)
		}
	}
	return nil
}

// Open returns a new reference to a finished file.
func (s *Store) Open(id ID) (*File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.open[id]; f != nil {
		return f.Retain(), nil
	}
	handle, err := s.fs.Open(s.path(id))
	if err != nil {
		return nil, ioError("open", id.String(), err)
	}
	sums, err := readTrailer(handle, id)
	if err != nil {
		handle.Close()
		return nil, err
	}
	f := &File{store: s, id: id, handle: handle, sums: sums, slots: make([]atomic.Pointer[run], len(sums))}
	s.open[id] = f
	return f.Retain(), nil
}

// Stats describes a store at one moment.
type Stats struct {
	CacheBytes, CachedBytes int64 // what the cache may hold, and does
	PagesRead               int64 // from disk, since the store was opened
	OpenFiles               int
}

// Stats returns the store's present figures.
func (s *Store) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Stats{s.cache.capacity, s.cache.held.Load(), s.cache.pagesRead.Load(), len(s.open)}
}

func (s *Store) path(id ID) string { return s.fs.PathJoin(s.dir, id.String()) }

func (s *Store) syncDir(name string) error {
	dir, err := s.fs.OpenDir(name)
	if err == nil {
		err = errors.Join(dir.Sync(), dir.Close())
	}
	return ioError("sync", name, err)
}

// ioError gives a file system's error, if there is one, its SQLSTATE.
func ioError(verb, name string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return sqlerr.New(sqlerr.DiskFull, "could not %s file %q: %w", verb, name, err).WithHint("Check free disk space.")
	}
	return sqlerr.New(sqlerr.IOError, "could not %s file %q: %w", verb, name, err)
}
