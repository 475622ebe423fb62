package transfer

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
	"github.com/x448/float16"

	"vorodb/internal/client"
)

// element is a kind of number in a binary file.
type element struct {
	size   int
	decode func(littleEndian []byte) float32
}

var le = binary.LittleEndian

// elements are named as in NumPy, less the byte order.
var elements = map[string]element{
	"f2": {2, func(b []byte) float32 { return float16.Frombits(le.Uint16(b)).Float32() }},
	"f4": {4, func(b []byte) float32 { return math.Float32frombits(le.Uint32(b)) }},
	"f8": {8, func(b []byte) float32 { return float32(math.Float64frombits(le.Uint64(b))) }},
	"i1": {1, func(b []byte) float32 { return float32(int8(b[0])) }},
	"i2": {2, func(b []byte) float32 { return float32(int16(le.Uint16(b))) }},
	"i4": {4, func(b []byte) float32 { return float32(int32(le.Uint32(b))) }},
	"i8": {8, func(b []byte) float32 { return float32(int64(le.Uint64(b))) }},
	"u1": {1, func(b []byte) float32 { return float32(b[0]) }},
	"u2": {2, func(b []byte) float32 { return float32(le.Uint16(b)) }},
	"u4": {4, func(b []byte) float32 { return float32(le.Uint32(b)) }},
	"u8": {8, func(b []byte) float32 { return float32(le.Uint64(b)) }},
}

// matrix is a file of vectors and nothing else.
type matrix struct {
	element
	file        *os.File
	start, rows int64
	dim         int
	prefix      int // the bytes before each row, which hold its dimensions
	bigEndian   bool
	byColumn    bool
	plain       bool // rows of little-endian float32s, as nearly all files have
}

func (m *matrix) rowBytes() int { return m.prefix + m.dim*m.size }

func (m *matrix) source() (*source, error) {
	if m.dim < 1 || m.dim > client.MaxDimensions {
		return nil, fmt.Errorf("its vectors have %d dimensions, and must have from 1 to %d", m.dim, client.MaxDimensions)
	}
	info, err := m.file.Stat()
	if err != nil {
		return nil, err
	}
	held := (info.Size() - m.start) / int64(m.rowBytes())
	if m.prefix > 0 {
		m.rows = (info.Size() + int64(m.rowBytes()) - 1) / int64(m.rowBytes())
	} else if m.rows < 0 || held < m.rows {
		return nil, fmt.Errorf("it is cut short: the header promises %d rows, but there is room for %d", m.rows, held)
	}
	return &source{columns: []column{{name: "feat", typ: vector}}, count: m.rows, each: m.each}, nil
}

func (m *matrix) each(yield func([]any) error) error {
	blockRows := int64(max(1<<20/m.rowBytes(), 256))
	block, v := make([]byte, int(blockRows)*m.rowBytes()), make(client.Vector, m.dim)
	row := []any{v}
	for first := int64(0); first < m.rows; first += blockRows {
		count := int(min(blockRows, m.rows-first))
		filled, err := m.readBlock(block, first, count)
		if err != nil {
			return err
		}
		for i := range count {
			if err = m.decodeRow(v, block[:filled], i, count); err == nil {
				err = yield(row)
			}
			if err != nil {
				return at("row", first+int64(i)+1, err)
			}
		}
	}
	return nil
}

// readBlock reads count rows from first on, in the file's own axis order.
func (m *matrix) readBlock(block []byte, first int64, count int) (filled int, err error) {
	if !m.byColumn {
		filled, err = m.file.ReadAt(block[:count*m.rowBytes()], m.start+first*int64(m.rowBytes()))
		if errors.Is(err, io.EOF) {
			err = nil // the row that is cut short says so
		}
		return filled, err
	}
	run := count * m.size
	for j := range m.dim {
		if _, err := m.file.ReadAt(block[j*run:][:run], m.start+(int64(j)*m.rows+first)*int64(m.size)); err != nil {
			return 0, err
		}
	}
	return run * m.dim, nil
}

// decodeRow fills v from the i-th of a block's count rows.
func (m *matrix) decodeRow(v client.Vector, block []byte, i, count int) error {
	offset, step := i*m.rowBytes(), m.size
	if m.prefix > 0 && offset+m.prefix <= len(block) && int(le.Uint32(block[offset:])) != m.dim {
		return fmt.Errorf("the vector has %d dimensions, but the first has %d", int32(le.Uint32(block[offset:])), m.dim)
	}
	if offset+m.rowBytes() > len(block) {
		return errors.New("the file ends in the middle of the vector")
	}
	if m.plain {
		row := block[offset+m.prefix:]
		for j := range v {
			v[j] = math.Float32frombits(le.Uint32(row[4*j : 4*j+4]))
		}
		return nil
	}
	if m.byColumn {
		offset, step = i*m.size, count*m.size
	}
	for j := range v {
		bytes := block[offset+m.prefix+j*step:][:m.size]
		if m.bigEndian {
			slices.Reverse(bytes)
		}
		v[j] = m.decode(bytes)
	}
	return nil
}

// vecsFormat is that of .fvecs and .bvecs, where a row is its dimensions as an int32, then its elements.
func vecsFormat(element string) format {
	read := func(file *os.File, _ Layout) (*source, error) {
		var dim int32
		if binary.Read(file, le, &dim) != nil {
			return nil, errNoRows
		}
		m := &matrix{element: elements[element], file: file, dim: int(dim), prefix: 4, plain: element == "f4"}
		return m.source()
	}
	write := func(file *os.File, columns []column) (sink, error) {
		return newMatrixSink(file, columns, &matrixSink{prefixed: true, bytes: element == "u1"})
	}
	return format{read, write}
}

func readNpy(file *os.File, _ Layout) (*source, error) {
	header, err := npyHeader(file)
	if err != nil {
		return nil, err
	}
	name, shape := strings.Trim(header.Descr.Type, "'"), header.Descr.Shape
	m := &matrix{file: file, bigEndian: strings.HasPrefix(name, ">"), byColumn: header.Descr.Fortran}
	m.plain = name == "<f4" && !m.byColumn
	var known bool
	if m.element, known = elements[strings.TrimLeft(name, "<>|=")]; !known {
		return nil, fmt.Errorf("the array holds %s, and must hold floats or integers", name)
	}
	if len(shape) != 2 {
		return nil, fmt.Errorf("the array's shape is %v; reshape it to rows by dimensions", shape)
	}
	m.rows, m.dim = int64(shape[0]), shape[1]
	if m.start, err = file.Seek(0, io.SeekCurrent); err != nil {
		return nil, err
	}
	return m.source()
}

func npyHeader(file *os.File) (header npy.Header, err error) {
	defer func() {
		// npyio slices a malformed header out of range.
		if recover() != nil || err != nil {
			err = errors.New("it is not a NumPy array of format 1.0 or 2.0")
		}
	}()
	reader, err := npy.NewReader(file)
	if err != nil {
		return header, err
	}
	return reader.Header, nil
}

// npyHeaderBytes is the room kept for the header, which is written when the shape is known.
const npyHeaderBytes = 128

func writeNpy(file *os.File, columns []column) (sink, error) {
	if _, err := file.Seek(npyHeaderBytes, io.SeekStart); err != nil {
		return nil, err
	}
	return newMatrixSink(file, columns, &matrixSink{})
}

// matrixSink writes the one vector column of its rows.
type matrixSink struct {
	prefixed, bytes bool

	file              *os.File
	out               *bufio.Writer
	column, dim, rows int
}

func newMatrixSink(file *os.File, columns []column, s *matrixSink) (sink, error) {
	s.file, s.out, s.column = file, bufio.NewWriterSize(file, 1<<20), slices.IndexFunc(columns, isVector)
	if s.column < 0 || slices.ContainsFunc(columns[s.column+1:], isVector) {
		return nil, errors.New("this format takes exactly one column of type vector; choose it with --query")
	}
	return s, nil
}

func (s *matrixSink) write(row []any) error {
	v, ok := row[s.column].(client.Vector)
	if !ok {
		return errors.New("this format cannot hold a NULL vector")
	}
	if s.rows++; s.rows == 1 {
		s.dim = len(v)
	}
	if err := checkVector(v, s.dim); err != nil {
		return err
	}
	buf := s.out.AvailableBuffer()
	if s.prefixed {
		buf = le.AppendUint32(buf, uint32(len(v)))
	}
	for _, x := range v {
		switch {
		case !s.bytes:
			buf = le.AppendUint32(buf, math.Float32bits(x))
		case float32(byte(x)) == x:
			buf = append(buf, byte(x))
		default:
			return fmt.Errorf("this format holds whole numbers from 0 to 255, not %v", x)
		}
	}
	_, err := s.out.Write(buf)
	return err
}

func (s *matrixSink) finish() error {
	if err := s.out.Flush(); err != nil || s.prefixed {
		return err
	}
	const textBytes = npyHeaderBytes - 10 // less the magic, the version and this length
	description := fmt.Sprintf("{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d), }", s.rows, s.dim)
	header := le.AppendUint16(append(npy.Magic[:len(npy.Magic):len(npy.Magic)], 1, 0), textBytes)
	_, err := s.file.WriteAt(fmt.Appendf(header, "%-*s\n", textBytes-1, description), 0)
	return err
}
