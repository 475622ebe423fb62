package engine

import (
	"encoding/binary"
	"encoding/json"
	"iter"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"vorodb/internal/catalog"
	"vorodb/internal/rowset"
	"vorodb/internal/types"
	"vorodb/pages"
)

// The log is a Pebble store that is read only at start-up. A key is a letter, an oid, and for a table
// a second letter and a row id. Integers in keys are big-endian, and those in values little-endian.
const (
	lastOIDKey  = 'a' // with oid 0: the last oid given out
	objectKey   = 'c' // an object of the catalog
	sequenceKey = 's' // a position, as JSON
	tableKey    = 't'

	liveKey     = 'l' // a leaf of the set of live rows
	manifestKey = 'm' // with row id 0: a manifest, as JSON
	tailKey     = 'r' // rows that are in no segment, from the row id on
)

func logKey(kind byte, oid OID) []byte {
	return binary.BigEndian.AppendUint32(append(make([]byte, 0, 14), kind), uint32(oid))
}

func rowsKey(table OID, kind byte, id RowID) []byte {
	return binary.BigEndian.AppendUint64(append(logKey(tableKey, table), kind), id)
}

// manifest lists a table's files.
type manifest struct {
	Next    RowID
	Shelves []shelfRecord
}

type shelfRecord struct {
	Index    OID          `json:",omitzero"`
	Training training     `json:",omitzero"`
	Parts    []partRecord `json:",omitzero"`
}

type partRecord struct {
	Lo, Hi RowID
	Rows   int
	File   pages.ID `json:",omitzero"`
}

// set adds to a batch, which can fail only if it has an index.
func set(b *pebble.Batch, key, value []byte) { _ = b.Set(key, value, nil) }

func setJSON(b *pebble.Batch, key []byte, record any) {
	value, _ := json.Marshal(record) // records hold only integers and booleans
	set(b, key, value)
}

// encodeEdits gives each edit that puts an object its record.
func encodeEdits(edits []edit) (err error) {
	for i := 0; i < len(edits) && err == nil; i++ {
		if e := &edits[i]; e.object != nil {
			e.record, err = catalog.Marshal(e.object)
		}
	}
	return err
}

func logCatalog(b *pebble.Batch, encoded []edit, lastOID uint32) {
	set(b, logKey(lastOIDKey, 0), binary.LittleEndian.AppendUint32(nil, lastOID))
	for _, e := range encoded {
		if e.object == nil {
			_ = b.Delete(logKey(objectKey, e.oid), nil)
		} else {
			set(b, logKey(objectKey, e.oid), e.record)
		}
	}
}

func logCounters(b *pebble.Batch, counters iter.Seq2[OID, *counter]) {
	for oid, c := range counters {
		if c == nil {
			_ = b.Delete(logKey(sequenceKey, oid), nil)
		} else {
			setJSON(b, logKey(sequenceKey, oid), c.logged)
		}
	}
}

// logStore logs the difference between two stores of a table, either of which may be nil.
// It reports whether their files may differ.
func logStore(b *pebble.Batch, oid OID, old, s *store) bool {
	if old != nil && (s == nil || s.table != old.table) {
		_ = b.DeleteRange(rowsKey(oid, 0, 0), rowsKey(oid, 0xff, 0), nil)
		old = nil
	}
	if s == nil {
		return true
	}
	relaid := old == nil || !slices.EqualFunc(old.shelves, s.shelves, sameFiles)
	if old == nil {
		old = newStore(nil, 0)
	}
	for first := range s.live.Diff(&old.live) {
		logLeaf(b, rowsKey(oid, liveKey, first), s.live.Leaf(first))
	}
	for _, p := range old.shelves[0].parts {
		if !p.inMemory {
			continue
		}
		if now := s.shelves[0].find(p.lo); now == nil || now.lo != p.lo || !now.inMemory {
			_ = b.DeleteRange(rowsKey(oid, tailKey, p.lo), rowsKey(oid, tailKey, p.hi), nil)
			relaid = true
		}
	}
	for _, p := range s.shelves[0].parts {
		if first := max(p.lo, old.next); p.inMemory && first < p.hi {
			set(b, rowsKey(oid, tailKey, first), appendRows(nil, p.tail[first-p.lo:]))
		}
	}
	// Ids that only the manifest can account for must not be given out again.
	if relaid = relaid || s.next > max(old.next, s.shelves[0].covered()); relaid {
		setJSON(b, rowsKey(oid, manifestKey, 0), s.manifest())
	}
	return relaid
}

// sameFiles reports whether two shelves differ at most in parts that are in memory.
func sameFiles(a, b shelf) bool {
	for i := range max(len(a.parts), len(b.parts)) {
		stored := func(parts []*part) *part {
			if i < len(parts) && !parts[i].inMemory {
				return parts[i]
			}
			return nil
		}
		if stored(a.parts) != stored(b.parts) {
			return false
		}
	}
	return a.index == b.index && a.training == b.training
}

func (s *store) manifest() manifest {
	m := manifest{Next: s.next}
	for _, sh := range s.shelves {
		record := shelfRecord{Index: sh.index, Training: sh.training}
		for _, p := range sh.parts {
			if !p.inMemory {
				record.Parts = append(record.Parts, partRecord{p.lo, p.hi, p.rows, p.id})
			}
		}
		m.Shelves = append(m.Shelves, record)
	}
	return m
}

// logLeaf logs a leaf's words, less the zeros at its end.
func logLeaf(b *pebble.Batch, key []byte, leaf *[rowset.LeafWords]uint64) {
	words := leaf[:]
	for len(words) > 0 && words[len(words)-1] == 0 {
		words = words[:len(words)-1]
	}
	if len(words) == 0 {
		_ = b.Delete(key, nil)
		return
	}
	value := make([]byte, 0, 8*rowset.LeafWords)
	for _, word := range words {
		value = binary.LittleEndian.AppendUint64(value, word)
	}
	set(b, key, value)
}

// In the log, a row is its number of values and then each value's tag, as uvarints. A scalar's tag is followed by
// a varint, and any other by tag-bytesTag bytes.
const (
	nullTag = iota
	scalarTag
	bytesTag
)

func appendRows(b []byte, rows [][]types.Value) []byte {
	for _, row := range rows {
		b = binary.AppendUvarint(b, uint64(len(row)))
		for _, v := range row {
			switch {
			case v.IsNull():
				b = append(b, nullTag)
			case v.IsScalar():
				b = binary.AppendVarint(append(b, scalarTag), v.Int())
			default:
				b = append(binary.AppendUvarint(b, uint64(bytesTag+v.Len())), v.Bytes()...)
			}
		}
	}
	return b
}

// parseRows reads what appendRows wrote. It reports whether that was well formed. The rows do not alias b.
func parseRows(b []byte) (rows [][]types.Value, ok bool) {
	var a arena
	var row []types.Value
	for len(b) > 0 {
		count, n := binary.Uvarint(b)
		if n <= 0 || count > uint64(len(b)-n) {
			return nil, false
		}
		b, row = b[n:], resize(row, int(count))
		for i := range row {
			if row[i], n = parseValue(b); n <= 0 {
				return nil, false
			}
			b = b[n:]
		}
		rows = append(rows, a.copy(row))
	}
	return rows, true
}

// parseValue returns a value and its length in b, which is 0 if it is malformed.
func parseValue(b []byte) (types.Value, int) {
	switch tag, n := binary.Uvarint(b); {
	case n <= 0:
	case tag == nullTag:
		return types.Null, n
	case tag == scalarTag:
		if x, m := binary.Varint(b[n:]); m > 0 {
			return types.Int(x), n + m
		}
	case tag-bytesTag <= uint64(len(b)-n):
		end := n + int(tag-bytesTag)
		return types.Bytes(b[n:end]), end
	}
	return types.Null, 0
}
