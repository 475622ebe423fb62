// Package segment stores columns of values in a page file.
//
// A column is a sequence of values, found by position. Scalars are cut into chunks, each packed as narrowly as
// its own range allows. Bytes are laid end to end, with their starts and lengths as two columns of scalars,
// unless all are equally long: so a vector's place is a multiplication away.
//
//	bytes of a column | ... | chunks of a column | ... | directory (JSON) | zeros | its offset and length (8 + 8 bytes)
//
// Integers are little-endian. A File never changes, and may be read concurrently.
package segment

import (
	"encoding/binary"
	"encoding/json"
	"slices"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/pages"
)

const footerSize = 16

// File is a page file of columns, which need not be equally long.
type File struct {
	*pages.File
	Columns []*Column
}

// Column holds either scalars or bytes.
type Column struct {
	Len     int
	Scalars []chunk `json:",omitzero"`
	Bytes   *heap   `json:",omitzero"`

	file *pages.File
}

// heap is the bytes of a column's values, end to end.
type heap struct {
	Offset, Size int64
	Longest      int
	// Starts and Lengths are nil if every value is Longest bytes long. A NULL has a NULL length.
	Starts, Lengths *Column `json:",omitzero"`
}

// Open reads the directory of a file that a Writer made.
func Open(file *pages.File) (*File, error) {
	footer, err := file.ReadUncached(nil, int64(file.Pages())*pages.Size-footerSize, footerSize)
	if err != nil {
		return nil, err
	}
	directory, err := file.ReadUncached(nil, int64(binary.LittleEndian.Uint64(footer)), int(binary.LittleEndian.Uint64(footer[8:])))
	if err != nil {
		return nil, err
	}
	f := &File{File: file}
	if json.Unmarshal(directory, &f.Columns) != nil || slices.ContainsFunc(f.Columns, func(c *Column) bool { return !c.attach(file) }) {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "invalid directory in file %q", file.ID())
	}
	return f, nil
}

// attach gives the column its file, and reports whether it is well formed.
func (c *Column) attach(file *pages.File) bool {
	if c == nil || c.Len < 0 {
		return false
	}
	c.file = file
	h := c.Bytes
	if h == nil {
		return len(c.Scalars) == (c.Len+chunkRows-1)/chunkRows &&
			!slices.ContainsFunc(c.Scalars, func(k chunk) bool { return k.Width != widthOf(k.Min, k.Max) })
	}
	for _, sub := range []*Column{h.Starts, h.Lengths} {
		if h.Starts != nil && (!sub.attach(file) || sub.Bytes != nil || sub.Len != c.Len) {
			return false
		}
	}
	return h.Longest >= 0
}

// Value returns the value at position i. It reads only the pages under that value.
func (c *Column) Value(counter *pages.Counter, i int) (types.Value, error) {
	h := c.Bytes
	if h == nil {
		return c.scalar(counter, i)
	}
	start, length := int64(i)*int64(h.Longest), h.Longest
	if h.Starts != nil {
		n, err := h.Lengths.scalar(counter, i)
		if err != nil || n.IsNull() {
			return types.Null, err
		}
		s, err := h.Starts.scalar(counter, i)
		if err != nil {
			return types.Null, err
		}
		start, length = s.Int(), int(n.Int())
	}
	b, err := c.file.ReadAt(counter, h.Offset+start, length)
	return types.Bytes(b), err
}

// windowSize is how much of a heap a Reader takes from the cache at once.
const windowSize = 32 * pages.Size

// Reader reads columns in long runs. The zero Reader is ready.
type Reader struct {
	heap   *heap
	offset int64 // in the file
	window []byte
}

// Read fills out with the column's values from position first on.
func (r *Reader) Read(c *Column, counter *pages.Counter, first int, out []types.Value) error {
	h := c.Bytes
	if h == nil {
		return c.readScalars(counter, first, out)
	}
	if r.heap != h {
		*r = Reader{heap: h}
	}
	offset, length := h.Offset+int64(first)*int64(h.Longest), h.Longest
	if h.Starts != nil {
		start, err := h.Starts.scalar(counter, first)
		if err == nil {
			err = h.Lengths.readScalars(counter, first, out)
		}
		if err != nil {
			return err
		}
		offset = h.Offset + start.Int()
	}
	for i := range out {
		if h.Starts != nil {
			if out[i].IsNull() {
				continue
			}
			length = int(out[i].Int())
		}
		if offset < r.offset || length < 0 || int64(length) > r.offset+int64(len(r.window))-offset {
			if err := r.slide(c.file, counter, offset, length); err != nil {
				return err
			}
		}
		out[i] = types.Bytes(r.window[offset-r.offset:][:length])
		offset += int64(length)
	}
	return nil
}

// slide moves the window over a value. Windows start at fixed places and reach past the last value that starts
// in them, so that every scan asks the cache for the same runs.
func (r *Reader) slide(file *pages.File, counter *pages.Counter, offset int64, length int) (err error) {
	h, start := r.heap, offset-offset%windowSize
	if length < 0 || offset < h.Offset || int64(length) > h.Offset+h.Size-offset {
		return sqlerr.New(sqlerr.DataCorrupted, "invalid value length in file %q", file.ID())
	}
	end := min(start+windowSize+int64(min(h.Longest, windowSize/4)), h.Offset+h.Size)
	r.offset = max(start, h.Offset)
	r.window, err = file.ReadAt(counter, r.offset, int(max(end, offset+int64(length))-r.offset))
	return err
}
