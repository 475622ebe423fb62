package pages

import (
	"bufio"
	"errors"
	"hash/crc32"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	writeBuffer = 32 * Size
	// writeBack is how often the kernel is told to start writing, so that Finish has little left to wait for.
	writeBack = 4 << 20
)

var zeros [Size]byte

// Writer writes a new file. Its first error sticks, and Finish reports it, so a caller may ignore those of Write.
type Writer struct {
	store  *Store
	id     ID
	handle vfs.File // nil once closed
	buffer *bufio.Writer
	offset int64
	sums   []uint32 // the last is still growing unless offset is on a page boundary
	err    error
}

// Create starts a file. The caller must Finish or Abort it.
func (s *Store) Create() *Writer {
	w := &Writer{store: s, id: ID(s.lastID.Add(1))}
	handle, err := s.fs.Create(s.path(w.id), vfs.WriteCategoryUnspecified)
	if err == nil {
		w.handle = vfs.NewSyncingFile(handle, vfs.SyncingFileOptions{BytesPerSync: writeBack})
		w.buffer = bufio.NewWriterSize(w.handle, writeBuffer)
		if handle.Fd() != vfs.InvalidFd { // vfs.FS has no modes, and only a real file needs one
			err = os.Chmod(s.path(w.id), 0o600)
		}
	}
	w.err = ioError("create", w.id.String(), err)
	return w
}

// ID returns the id that the file will have.
func (w *Writer) ID() ID { return w.id }

// Offset returns the number of bytes written, padding included.
func (w *Writer) Offset() int64 { return w.offset }

// Write appends b.
func (w *Writer) Write(b []byte) (int, error) {
	for rest := b; len(rest) > 0; {
		used := int(w.offset % Size)
		if used == 0 {
			w.sums = append(w.sums, 0)
		}
		n, sum := min(len(rest), Size-used), &w.sums[len(w.sums)-1]
		*sum = crc32.Update(*sum, castagnoli, rest[:n])
		w.offset += int64(n)
		rest = rest[n:]
	}
	if w.err != nil {
		return 0, w.err
	}
	n, err := w.buffer.Write(b)
	if err != nil {
		w.err = ioError("write to", w.id.String(), err)
	}
	return n, w.err
}

// Align pads with zeros to a page boundary, and returns the number of the page that starts there.
func (w *Writer) Align() int {
	w.Pad(Size)
	return len(w.sums)
}

// Pad writes zeros until the offset is a multiple of n, which is at most Size.
func (w *Writer) Pad(n int) {
	if over := int(w.offset % int64(n)); over > 0 {
		_, _ = w.Write(zeros[:n-over]) // the error sticks
	}
}

// Finish pads the last page, makes the file and its name durable, and returns the first reference to it.
// If it fails, the file is removed.
func (w *Writer) Finish() (*File, error) {
	err := w.close()
	if err == nil {
		var f *File
		if f, err = w.store.Open(w.id); err == nil {
			return f, nil
		}
	}
	w.remove()
	return nil, err
}

func (w *Writer) close() error {
	if w.Align(); w.err != nil {
		return w.err
	}
	_, err := w.buffer.Write(encodeTrailer(w.id, w.sums))
	if err == nil {
		err = w.buffer.Flush()
	}
	if err == nil {
		err = errors.Join(w.handle.Sync(), w.handle.Close())
		w.handle = nil
	}
	if err != nil {
		return ioError("write to", w.id.String(), err)
	}
	return w.store.syncDir(w.store.dir)
}

// Abort removes the file. After Finish it does nothing, so it may be deferred.
func (w *Writer) Abort() {
	if w.handle != nil {
		w.remove()
	}
}

func (w *Writer) remove() {
	if w.handle != nil {
		w.handle.Close()
		w.handle = nil
	}
	_ = w.store.fs.Remove(w.store.path(w.id)) // what is left goes in the next Sweep
}
