package copyio

import (
	"encoding/binary"
	"io"
	"strings"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

// The binary format, with integers in big-endian order:
//
//	signature | flags (4) | length of the extension (4) | extension | row ... | -1 (2)
//	row:   number of fields (2) | field ...
//	field: length (4), or -1 for NULL | bytes
const (
	signature     = "PGCOPY\n\377\r\n\000"
	headerSize    = len(signature) + 8
	criticalFlags = 0xffff0000
	binaryTrailer = "\xff\xff"
)

func int32At(s string) int { return int(int32(binary.BigEndian.Uint32([]byte(s[:4])))) }

// binarySplitter finds the rows of binary data.
type binarySplitter struct {
	reader  *Reader
	started bool
	line    int64
}

func (s *binarySplitter) split(b *batch, data string, atEOF bool) (used int, err error) {
	if !s.started {
		if used, err = readHeader(data, atEOF); used == 0 {
			return 0, err
		}
		s.started = true
	}
	for {
		rest := data[used:]
		if len(rest) <= len(binaryTrailer) && !atEOF {
			return used, nil
		}
		if rest == "" || rest == binaryTrailer { // pgx leaves the trailer out
			return len(data), io.EOF
		}
		n, err := s.measure(rest, atEOF)
		if n == 0 && err == nil {
			return used, nil
		}
		s.line++
		b.records = append(b.records, record{rest[:n], s.line, err})
		if used += n; err != nil {
			return used, err
		}
	}
}

// readHeader returns the header's length, or zero if it is not all there.
func readHeader(data string, atEOF bool) (int, error) {
	if len(data) < headerSize && !atEOF {
		return 0, nil
	}
	switch {
	case !strings.HasPrefix(data, signature):
		return 0, errFormat("COPY file signature not recognized")
	case len(data) < headerSize-4:
		return 0, errFormat("invalid COPY file header (missing flags)")
	case uint32(int32At(data[len(signature):]))&criticalFlags != 0:
		return 0, errFormat("unrecognized critical flags in COPY file header")
	case len(data) < headerSize || int32At(data[headerSize-4:]) < 0:
		return 0, errFormat("invalid COPY file header (missing length)")
	}
	if n := headerSize + int32At(data[headerSize-4:]); n <= len(data) {
		return n, nil
	}
	if atEOF {
		return 0, errFormat("invalid COPY file header (wrong length)")
	}
	return 0, nil
}

// measure returns the length of the first row of data, or zero if it is not all there.
func (s *binarySplitter) measure(data string, atEOF bool) (int, error) {
	columns := s.reader.columns
	if len(data) < 2 {
		return 0, errFormat("unexpected EOF in COPY data")
	}
	if count := int(int16(data[0])<<8 | int16(data[1])); count == -1 {
		return 0, errFormat("received copy data after EOF marker")
	} else if count != len(columns) {
		return 0, errFormat("row field count is %d, expected %d", count, len(columns))
	}
	n := 2
	for i := range columns {
		length := 0
		if n+4 <= len(data) {
			length = int32At(data[n:])
		}
		var err error
		switch n += 4 + max(length, 0); {
		case length < -1:
			err = errFormat("invalid field size")
		case n > MaxRowSize:
			err = errRowSize()
		case n <= len(data):
			continue
		case !atEOF:
			return 0, nil
		default:
			err = errFormat("unexpected EOF in COPY data")
		}
		return 0, rowError{error: err, column: columns[i].Name}
	}
	return n, nil
}

func errRowSize() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "COPY row is longer than %d bytes", MaxRowSize)
}

// decodeBinary parses a row whose lengths measure has checked.
func (r *Reader) decodeBinary(b *batch, record string, row []types.Value) (err error) {
	record = record[2:]
	for i := range row {
		length := int32At(record)
		if record = record[4:]; length < 0 {
			row[i] = types.Null
			continue
		}
		if row[i], err = r.columns[i].Type.ParseBinary(b.env, types.String(record[:length]).Bytes()); err != nil {
			return rowError{error: err, column: r.columns[i].Name}
		}
		record = record[length:]
	}
	return nil
}

func (w *Writer) appendBinary(b *output, dst []byte, row []types.Value) (_ []byte, err error) {
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(row)))
	for i, v := range row {
		dst = append(dst, 0xff, 0xff, 0xff, 0xff)
		if start := len(dst); !v.IsNull() {
			if dst, err = w.columns[i].Type.AppendBinary(b.env, dst, v); err != nil {
				return nil, err
			}
			binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
		}
	}
	return dst, nil
}
