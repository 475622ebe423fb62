package pages

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/cockroachdb/pebble/v2/vfs"

	"vorodb/internal/sqlerr"
)

// A file of n pages, with integers in little-endian order:
//
//	page 0 | ... | page n-1 | CRC32C of each page (4 bytes each) | file id (8) | CRC32C of the checksums and id (4)
//
// The checksums stand apart so that a run of pages is one piece of payload, on disk and in memory.
// A page in the wrong place fails against its position's checksum, and a whole file under the wrong name against its id.
const (
	sumSize    = 4
	footerSize = 8 + sumSize
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }

func encodeTrailer(id ID, sums []uint32) []byte {
	b := make([]byte, 0, len(sums)*sumSize+footerSize)
	for _, sum := range sums {
		b = binary.LittleEndian.AppendUint32(b, sum)
	}
	b = binary.LittleEndian.AppendUint64(b, uint64(id))
	return binary.LittleEndian.AppendUint32(b, checksum(b))
}

// readTrailer returns the checksum of each page.
func readTrailer(handle vfs.File, id ID) ([]uint32, error) {
	info, err := handle.Stat()
	if err != nil {
		return nil, ioError("stat", id.String(), err)
	}
	body := info.Size() - footerSize
	if body < 0 || body%(Size+sumSize) != 0 {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "invalid size %d of file %q", info.Size(), id)
	}
	sums := make([]uint32, body/(Size+sumSize))
	b := make([]byte, len(sums)*sumSize+footerSize)
	if n, err := handle.ReadAt(b, int64(len(sums))*Size); n < len(b) {
		return nil, ioError("read", id.String(), err)
	}
	footer := b[len(b)-footerSize:]
	if ID(binary.LittleEndian.Uint64(footer)) != id || binary.LittleEndian.Uint32(footer[8:]) != checksum(b[:len(b)-sumSize]) {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "invalid checksum table in file %q", id)
	}
	for i := range sums {
		sums[i] = binary.LittleEndian.Uint32(b[i*sumSize:])
	}
	return sums, nil
}
