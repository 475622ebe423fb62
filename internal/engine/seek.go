package engine

import (
	"slices"
	"unsafe"

	"vorodb/internal/engine/keys"
	"vorodb/internal/rowset"
	"vorodb/internal/types"
	"vorodb/pages"
)

// KeyRange chooses entries of a btree. Every key column is stored ascending with NULLs last, whatever was declared.
type KeyRange struct {
	Equal []types.Value // the leading key columns; here NULL equals NULL
	// Low and High bound the next key column, unless they are NULL. With either, or NotNull, its NULLs are left out.
	Low, High         types.Value
	LowOpen, HighOpen bool
	NotNull           bool
	Descending        bool
}

// afterPrefix, put after a key's leading columns, sorts above every key that starts with them and below all greater.
const afterPrefix = 0xff

// KeyCursor yields rows in order of key, and then of id. The zero KeyCursor is ready for Seek, which reuses its memory.
type KeyCursor struct {
	view      *View
	cursor    keys.Cursor
	low, high []byte
}

// Seek starts on a range of an ordered index. Values are encoded as the index's Key.Type.
func (k *KeyCursor) Seek(v *View, c *pages.Counter, index OID, r KeyRange) error {
	x, err := v.indexer(index, keyShelf)
	if err != nil {
		return err
	}
	committed := v.shelf(index)
	if committed == nil { // the snapshot is older than the index
		sh, err := v.runInMemory(x, 0, rowset.Private)
		if err != nil {
			return err
		}
		v.built, committed = append(slices.Clip(v.built), sh), &sh
	}
	k.view = v
	k.cursor.Reset(c, k.bounds(x, &r))
	if err := committed.seek(&k.cursor); err != nil {
		return err
	}
	return findShelf(v.own.shelves, index).seek(&k.cursor)
}

func (k *KeyCursor) bounds(x *indexer, r *KeyRange) keys.Bounds {
	low := k.low[:0]
	for i, value := range r.Equal {
		low = x.encoders[i](low, value)
	}
	k.high = append(k.high[:0], low...)
	high, next := k.high, len(r.Equal)
	if !r.Low.IsNull() {
		if low = x.encoders[next](low, r.Low); r.LowOpen {
			low = append(low, afterPrefix)
		}
	}
	switch {
	case !r.High.IsNull():
		if high = x.encoders[next](high, r.High); !r.HighOpen {
			high = append(high, afterPrefix)
		}
	case next < len(x.encoders) && (r.NotNull || !r.Low.IsNull()):
		high = append(high, types.KeyNull)
	default:
		high = append(high, afterPrefix)
	}
	k.low, k.high = low, high
	return keys.Bounds{ // the cursor is reset before the bytes change again
		Low: unsafe.String(unsafe.SliceData(low), len(low)), High: unsafe.String(unsafe.SliceData(high), len(high)),
		Exact: next == len(x.encoders) && !r.Descending, Descending: r.Descending,
	}
}

// Next returns the next row of the view.
func (k *KeyCursor) Next() (RowID, bool, error) {
	entry, ok, err := k.next()
	return entry.Row, ok, err
}

func (k *KeyCursor) next() (keys.Entry, bool, error) {
	for {
		if entry, ok, err := k.cursor.Next(); !ok || k.view.Visible(entry.Row) {
			return entry, ok, err
		}
	}
}
