package engine

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"github.com/tidwall/btree"

	"vorodb/indexes"
	"vorodb/internal/catalog"
	"vorodb/internal/engine/keys"
	"vorodb/internal/engine/segment"
	"vorodb/internal/rowset"
	"vorodb/internal/sqlerr"
	"vorodb/pages"
)

// recover reads the log, and opens the files that it names. It rebuilds nothing but the keys of rows in memory.
// The state is nil if the log is empty.
func (e *Engine) recover() (*state, error) {
	it, err := e.log.NewIter(nil)
	if err != nil {
		return nil, err
	}
	s := &state{seq: 1, catalog: new(catalog.Catalog), stores: new(btree.Map[OID, *store])}
	empty := !it.First()
	for ; it.Valid(); it.Next() {
		if value, err := it.ValueAndErr(); err != nil || !e.replay(s, it.Key(), value) {
			err = cmp.Or(err, error(sqlerr.New(sqlerr.DataCorrupted, "invalid record %q in the log", it.Key())))
			return nil, errors.Join(err, it.Close())
		}
	}
	if err := it.Close(); err != nil || empty {
		return nil, err
	}
	for _, st := range s.stores.Values() {
		if err := e.openStore(st, e.layoutOf(st.table, s.catalog)); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// replay adds one record of the log to s, and reports whether it was well formed. Records come in order of key.
func (e *Engine) replay(s *state, key, value []byte) bool {
	if len(key) < 5 {
		return false
	}
	switch oid := OID(binary.BigEndian.Uint32(key[1:])); {
	case key[0] == lastOIDKey && len(value) == 4:
		e.lastOID.Store(binary.LittleEndian.Uint32(value))
	case key[0] == objectKey:
		object, err := catalog.Unmarshal(value)
		if err != nil {
			return false
		}
		s.catalog = s.catalog.Put(object)
	case key[0] == sequenceKey:
		var p position
		err := json.Unmarshal(value, &p)
		e.counters[oid] = newCounter(p)
		return err == nil
	case key[0] == tableKey && len(key) == 14 && s.catalog.Table(oid) != nil:
		if s.store(oid) == nil {
			s.stores.Set(oid, newStore(newTable(oid), 0))
		}
		return s.store(oid).replay(key[5], binary.BigEndian.Uint64(key[6:]), value)
	default:
		return false
	}
	return true
}

func (s *store) replay(kind byte, first RowID, value []byte) bool {
	switch kind {
	case liveKey:
		var words [rowset.LeafWords]uint64
		_, err := binary.Decode(value, binary.LittleEndian, words[:min(len(value)/8, len(words))])
		s.live.SetLeaf(first, &words)
		return err == nil
	case manifestKey:
		var m manifest
		if json.Unmarshal(value, &m) != nil || len(m.Shelves) == 0 {
			return false
		}
		s.next, s.shelves = m.Next, nil
		for _, record := range m.Shelves {
			sh := shelf{index: record.Index, training: record.Training}
			for _, p := range record.Parts {
				sh.parts = append(sh.parts, &part{lo: p.Lo, hi: p.Hi, rows: p.Rows, id: p.File})
			}
			s.shelves = append(s.shelves, sh)
		}
		return true
	case tailKey:
		rows, ok := parseRows(value)
		sh := &s.shelves[0]
		if sh.covered() != first {
			sh.closePart()
		}
		for i, row := range rows {
			sh.addRow(first+RowID(i), row)
		}
		s.next = max(s.next, first+RowID(len(rows)))
		return ok
	}
	return false
}

// openStore opens a replayed store's files. Damage makes one table or index unusable, and not the whole folder.
func (e *Engine) openStore(s *store, l *layout) error {
	s.version = 1
	s.live.Freeze()
	s.arrange(l, nil)
	for i := range s.shelves {
		sh := &s.shelves[i]
		x := l.indexer(sh.index)
		if x != nil {
			sh.kind = x.kind
		}
		sh.order(s.next)
		err := cmp.Or(s.shelves[0].damage, e.openShelf(sh))
		if err == nil && sh.kind == keyShelf {
			err = sh.fillGaps(newView(l, s), x)
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = sqlerr.New(sqlerr.DataCorrupted, "%w", err)
		}
		if sqlerr.Is(err, sqlerr.IOError) {
			return err
		}
		if err != nil {
			sh.damage = err
			e.opts.Logger.Error("relation is damaged", "relation", l.catalog.NameOf(cmp.Or(sh.index, l.def.OID)), "error", err)
		}
	}
	return nil
}

// order sorts the parts, and leaves open only one that ends where the next row will be.
func (sh *shelf) order(next RowID) {
	slices.SortFunc(sh.parts, func(a, b *part) int { return cmp.Compare(a.lo, b.lo) })
	for _, p := range sh.parts {
		p.open = p.open && p.hi == next
	}
}

func (e *Engine) openShelf(sh *shelf) error {
	if id := sh.training.File; id != 0 {
		file, err := e.files.Open(id)
		if err != nil {
			return err
		}
		if sh.model, err = indexes.OpenModel(file); err != nil {
			return err
		}
	}
	for _, p := range sh.parts {
		if p.id != 0 {
			if err := e.openPart(sh, p); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Engine) openPart(sh *shelf, p *part) (err error) {
	if p.file, err = e.files.Open(p.id); err != nil {
		return err
	}
	if p.bytes = p.file.Bytes(); sh.kind == vectorShelf {
		p.vectors, err = sh.model.Open(p.file)
		return err
	}
	file, err := segment.Open(p.file)
	if err == nil && sh.kind == keyShelf {
		p.run, err = keys.Open(file)
	} else {
		p.segment = file
	}
	return err
}

// fillGaps computes the keys that were only in memory.
func (sh *shelf) fillGaps(v *View, x *indexer) error {
	var lo RowID
	end := &part{lo: v.base.next}
	for _, p := range append(slices.Clip(sh.parts), end) {
		gap, err := v.runInMemory(x, lo, p.lo)
		if err != nil {
			return err
		}
		lo, sh.parts = p.hi, append(sh.parts, gap.parts...)
	}
	sh.order(v.base.next)
	return nil
}

// sweep removes the files that s does not name.
func (e *Engine) sweep(s *state) error {
	named := map[pages.ID]bool{}
	for _, st := range s.stores.Values() {
		for _, sh := range st.shelves {
			named[sh.training.File] = true
			for _, p := range sh.parts {
				named[p.id] = true
			}
		}
	}
	return e.files.Sweep(named)
}
