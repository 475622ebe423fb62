package segment

import (
	"encoding/binary"
	"encoding/json"
	"math"

	"vorodb/internal/types"
	"vorodb/pages"
)

// Writer writes a File. Bytes go to disk as they come, so a column of bytes must be complete before the next is begun.
// Scalars wait in memory, packed, and may come in any order.
type Writer struct {
	out      *pages.Writer
	builders []*Builder
}

// Builder takes the values of one column.
type Builder struct {
	out    *pages.Writer
	column Column

	pending []int64 // scalars that are not in a chunk yet
	nulls   [chunkRows / 64]uint64
	packed  [][]byte // the chunks

	starts, lengths *Builder // set for bytes
	ragged          bool
}

// NewWriter starts a file. The caller must Finish or Abort it.
func NewWriter(store *pages.Store) *Writer { return &Writer{out: store.Create()} }

// Abort removes the file. After Finish it does nothing.
func (w *Writer) Abort() { w.out.Abort() }

// Column begins the file's next column.
func (w *Writer) Column(scalars bool) *Builder {
	b := &Builder{out: w.out}
	if !scalars {
		w.out.Pad(64)
		b.column.Bytes = &heap{Offset: w.out.Offset()}
		b.starts, b.lengths = &Builder{out: w.out}, &Builder{out: w.out}
	}
	w.builders = append(w.builders, b)
	return b
}

// Add appends a value.
func (b *Builder) Add(v types.Value) {
	b.column.Len++
	h := b.column.Bytes
	if h == nil {
		if i := len(b.pending); v.IsNull() {
			b.nulls[i/64] |= 1 << (i % 64)
		}
		if b.pending = append(b.pending, v.Int()); len(b.pending) == chunkRows {
			b.pack()
		}
		return
	}
	b.ragged = b.ragged || v.IsNull() || b.column.Len > 1 && v.Len() != h.Longest
	b.starts.Add(types.Int(h.Size))
	if v.IsNull() {
		b.lengths.Add(v)
		return
	}
	b.lengths.Add(types.Int(int64(v.Len())))
	h.Size, h.Longest = h.Size+int64(v.Len()), max(h.Longest, v.Len())
	_, _ = b.out.Write(v.Bytes()) // Finish reports the error
}

// pack turns the pending scalars into a chunk.
func (b *Builder) pack() {
	k := chunk{Min: math.MaxInt64, Max: math.MinInt64}
	for i, x := range b.pending {
		if b.nulls[i/64]>>(i%64)&1 != 0 {
			k.Nulls = true
		} else {
			k.Min, k.Max = min(k.Min, x), max(k.Max, x)
		}
	}
	if k.Min > k.Max {
		k.Min, k.Max = 0, 0
	}
	k.Width = widthOf(k.Min, k.Max)
	words := (len(b.pending) + 63) / 64
	size := 64 * words * k.Width
	data := make([]byte, size+8) // each value is written as 8 bytes, and the next overwrites the excess
	for i, x := range b.pending {
		binary.LittleEndian.PutUint64(data[i*k.Width:], uint64(x-k.Min))
	}
	if data = data[:size]; k.Nulls {
		data, _ = binary.Append(data, binary.LittleEndian, b.nulls[:words]) // fails only for types of no fixed size
	}
	b.column.Scalars, b.packed = append(b.column.Scalars, k), append(b.packed, data)
	b.pending, b.nulls = b.pending[:0], [len(b.nulls)]uint64{}
}

// flush writes what waits in memory.
func (b *Builder) flush() *Column {
	if b.ragged {
		b.column.Bytes.Starts, b.column.Bytes.Lengths = b.starts.flush(), b.lengths.flush()
	}
	if len(b.pending) > 0 {
		b.pack()
	}
	for i, data := range b.packed {
		b.column.Scalars[i].Offset = b.out.Offset()
		_, _ = b.out.Write(data) // Finish reports the error
	}
	return new(b.column)
}

// Finish makes the file durable, and opens it.
func (w *Writer) Finish() (*File, error) {
	defer w.Abort()
	f := &File{}
	for _, b := range w.builders {
		w.out.Pad(64)
		f.Columns = append(f.Columns, b.flush())
	}
	directory, err := json.Marshal(f.Columns)
	if err != nil {
		return nil, err
	}
	offset := w.out.Offset()
	end := offset + int64(len(directory)) + footerSize
	tail := append(directory, make([]byte, int64(pages.Count(end))*pages.Size-end)...) //nolint:gocritic // its length is still needed
	tail = binary.LittleEndian.AppendUint64(tail, uint64(offset))
	_, _ = w.out.Write(binary.LittleEndian.AppendUint64(tail, uint64(len(directory)))) // Finish reports the error
	if f.File, err = w.out.Finish(); err != nil {
		return nil, err
	}
	for _, c := range f.Columns {
		c.attach(f.File)
	}
	return f, nil
}
