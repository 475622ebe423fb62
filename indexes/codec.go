package indexes

import (
	"encoding/binary"
	"unsafe"

	"vorodb/indexes/points"
	"vorodb/internal/rowset"
	"vorodb/internal/sqlerr"
	"vorodb/pages"
)

// A model's file and a part's both start with a header: its length, a tag that names the format, and the fields
// that a codec visits. Numbers are little-endian, like every machine that vorodb runs on, and a list follows its length.

// codec writes the fields that it is shown, or reads them, so that each format is spelt out once.
type codec struct {
	data    []byte
	reading bool
	short   bool
}

// view reinterprets a slice of numbers, or of structs that hold only numbers.
func view[To, From any](s []From) []To {
	var from From
	var to To
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), uintptr(len(s))*unsafe.Sizeof(from)/unsafe.Sizeof(to))
}

func (c *codec) bytes(b []byte) {
	if !c.reading {
		c.data = append(c.data, b...)
		return
	}
	n := copy(b, c.data)
	c.data, c.short = c.data[n:], c.short || n < len(b)
}

func field[T any](c *codec, x *T) { c.bytes(view[byte](unsafe.Slice(x, 1))) }

func list[T any](c *codec, s *[]T) {
	n := uint64(len(*s))
	if field(c, &n); c.reading {
		var element T
		if n > uint64(len(c.data))/uint64(unsafe.Sizeof(element)) {
			n, c.short = 0, true
		}
		*s = make([]T, n)
	}
	c.bytes(view[byte](*s))
}

func text[T ~string](c *codec, s *T) {
	b := []byte(*s)
	list(c, &b)
	*s = T(b)
}

func (c *codec) points(s *points.Set) {
	field(c, &s.Dim)
	list(c, &s.Data)
}

// rowSet visits a set as the list of its words that are not zero, each after its first id.
func (c *codec) rowSet(s *rowset.Set) {
	var words [][2]uint64
	for i, word := range s.Words() {
		words = append(words, [2]uint64{i, word})
	}
	list(c, &words)
	for _, w := range words {
		s.SetWord(w[0], w[1])
	}
	s.Freeze()
}

// writeHeader starts a file, and ends on a page boundary. As with every write, Finish reports a failure.
func writeHeader(w *pages.Writer, tag string, fields func(*codec)) {
	c := codec{data: make([]byte, 8)}
	text(&c, &tag)
	fields(&c)
	binary.LittleEndian.PutUint64(c.data, uint64(len(c.data)))
	_, _ = w.Write(c.data)
	w.Align()
}

// readHeader returns the offset of the page after the header.
func readHeader(file *pages.File, tag string, fields func(*codec)) (int64, error) {
	data, err := file.ReadUncached(nil, 0, 8)
	if err == nil {
		data, err = file.ReadUncached(nil, 0, max(int(binary.LittleEndian.Uint64(data)), 8))
	}
	if err != nil {
		return 0, err
	}
	c := codec{data: data[8:], reading: true}
	var found string
	if text(&c, &found); found == tag {
		fields(&c)
	}
	if found != tag || c.short || len(c.data) > 0 {
		return 0, sqlerr.New(sqlerr.DataCorrupted, "file %q is not a %s", file.ID(), tag)
	}
	return int64(pages.Count(int64(len(data)))) * pages.Size, nil
}
