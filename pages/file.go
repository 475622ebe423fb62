package pages

import (
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"vorodb/internal/sqlerr"
)

// File is a finished file. It may be read for as long as the reader holds a reference.
type File struct {
	store  *Store
	slots  []atomic.Pointer[run] // for each page, the cached run that holds it and reaches furthest
	id     ID
	handle vfs.File
	sums   []uint32

	mu       sync.Mutex        // held to change slots and runs
	runs     map[*run]struct{} // all that the cache holds of this file
	refs     atomic.Int64
	obsolete atomic.Bool
}

// ID returns the file's id.
func (f *File) ID() ID { return f.id }

// Pages returns the number of pages in the file.
func (f *File) Pages() int { return len(f.sums) }

// Bytes returns the size of the file on disk.
func (f *File) Bytes() int64 { return int64(len(f.sums))*(Size+sumSize) + footerSize }

// Retain adds a reference, and returns f. The caller must hold one already.
func (f *File) Retain() *File {
	f.refs.Add(1)
	return f
}

// MarkObsolete has the file removed from disk when its last reference is released.
func (f *File) MarkObsolete() { f.obsolete.Store(true) }

// Release gives up a reference. The last one closes the file and frees its share of the cache.
func (f *File) Release() {
	if f.refs.Add(-1) > 0 {
		return
	}
	s := f.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.refs.Load() > 0 || s.open[f.id] != f { // opened again meanwhile, or the store is closed
		return
	}
	delete(s.open, f.id)
	s.cache.dropFile(f)
	f.handle.Close()
	if f.obsolete.Load() {
		_ = s.fs.Remove(s.path(f.id)) // what is left goes in the next Sweep
	}
}

// Read returns count pages from page first on, through the cache. The slice starts on a 64-byte boundary.
func (f *File) Read(c *Counter, first, count int) ([]byte, error) {
	return f.ReadAt(c, int64(first)*Size, count*Size)
}

// ReadAt returns length bytes from offset on, through the cache. It reads, and counts, the whole pages under them.
func (f *File) ReadAt(c *Counter, offset int64, length int) ([]byte, error) {
	if page := uint64(offset) / Size; c == nil && page < uint64(len(f.slots)) {
		if r := f.slots[page].Load(); r != nil && uint64(length) <= uint64(r.endOffset()-offset) {
			f.store.cache.touch(r)
			return r.slice(offset, length), nil
		}
	}
	return f.readSlow(c, offset, length)
}

func (f *File) readSlow(c *Counter, offset int64, length int) ([]byte, error) {
	first, end, err := f.span(offset, length)
	if err != nil || length == 0 {
		return nil, err
	}
	r, hit, err := f.store.cache.get(f, first, end)
	if err != nil {
		return nil, err
	}
	c.count(f, first, end, hit)
	return r.slice(offset, length), nil
}

// Warm puts the file in the cache, if that has room to spare, so that its first readers do not wait.
// A page that cannot be read is left for them to report.
func (f *File) Warm() {
	if c, size := f.store.cache, int64(f.Pages())*Size; size > 0 && size <= c.capacity/16 && c.hasRoom(size) {
		_, _ = c.load(f, 0, f.Pages())
	}
}

// span returns the pages under a range of bytes. Ranges come from stored data, so one that is out of bounds is damage.
func (f *File) span(offset int64, length int) (first, end int, err error) {
	if offset < 0 || length < 0 || int64(length) > int64(len(f.sums))*Size-offset {
		return 0, 0, sqlerr.New(sqlerr.DataCorrupted, "read of %d bytes at offset %d is outside file %q", length, offset, f.id)
	}
	return int(offset / Size), Count(offset + int64(length)), nil
}

// ReadUncached is ReadAt for one pass over much data, as in a merge: it reads the disk and leaves the cache alone.
// If buffer is not nil its memory is reused, and the result is valid until the next use of it.
func (f *File) ReadUncached(buffer *[]byte, offset int64, length int) ([]byte, error) {
	first, end, err := f.span(offset, length)
	if err != nil {
		return nil, err
	}
	if buffer == nil {
		buffer = new([]byte)
	}
	n := (end - first) * Size
	*buffer = slices.Grow((*buffer)[:0], n)[:n]
	if err := f.load(*buffer, first); err != nil {
		return nil, err
	}
	return (*buffer)[offset%Size:][:length:length], nil
}

// load fills b with pages from first on, and verifies them.
func (f *File) load(b []byte, first int) error {
	if n, err := f.handle.ReadAt(b, int64(first)*Size); n < len(b) {
		return ioError("read", f.id.String(), err)
	}
	f.store.cache.pagesRead.Add(int64(len(b) / Size))
	for i := range len(b) / Size {
		if checksum(b[i*Size:][:Size]) != f.sums[first+i] {
			return sqlerr.New(sqlerr.DataCorrupted, "invalid page %d in file %q", first+i, f.id).
				WithDetail("The page does not match its checksum.")
		}
	}
	return nil
}

// WriteTo copies the file as it is on disk, verifying each page.
func (f *File) WriteTo(w io.Writer) (int64, error) {
	const step = 128
	var buffer []byte
	for first := 0; first < f.Pages(); first += step {
		offset := int64(first) * Size
		b, err := f.ReadUncached(&buffer, offset, min(step, f.Pages()-first)*Size)
		if err != nil {
			return offset, err
		}
		if n, err := w.Write(b); err != nil {
			return offset + int64(n), err
		}
	}
	n, err := w.Write(encodeTrailer(f.id, f.sums))
	return int64(f.Pages())*Size + int64(n), err
}

// Verify reads every page from disk, and reports the first that is damaged.
func (f *File) Verify() error {
	_, err := f.WriteTo(io.Discard)
	return err
}
