package engine

import (
	"iter"
	"slices"

	"github.com/tidwall/btree"

	"vorodb/indexes"
	"vorodb/internal/catalog"
	"vorodb/internal/engine/keys"
	"vorodb/internal/engine/segment"
	"vorodb/internal/rowset"
	"vorodb/internal/types"
	"vorodb/pages"
)

// state is the whole database after one commit.
type state struct {
	seq     uint64
	catalog *catalog.Catalog
	stores  *btree.Map[OID, *store]
}

// successor returns a copy of s for the next commit to change.
func (s *state) successor() *state { return &state{s.seq + 1, s.catalog, s.stores.Copy()} }

func (s *state) store(table OID) *store {
	st, _ := s.stores.Get(table)
	return st
}

// store is rows with their indexes: those of a table after one commit, or those that one transaction has inserted.
type store struct {
	table   *table
	version uint64 // the last commit that changed it; upkeep does not count
	next    RowID  // the id of the next row
	live    RowSet
	shelves []shelf // the rows, and then the indexes
}

type shelfKind uint8

const (
	rowShelf shelfKind = iota
	keyShelf
	vectorShelf
)

// shelf is a store's rows or one of its indexes, as parts in order of row id. No live row lies between two parts.
// Only the last part can change, and only while it is open.
type shelf struct {
	index  OID
	kind   shelfKind
	parts  []*part
	damage error // why it could not be opened

	model    *indexes.Model
	training training
}

// training records which rows a vector index's model has seen.
type training struct {
	File    pages.ID
	Rows    int   // live in the table then
	Through RowID // the table's next id then
}

// part covers the rows with ids from lo up to hi. It is in memory, or in a file, or else it is empty.
type part struct {
	lo, hi RowID
	rows   int   // how many of those it took in, of which some may have died since
	bytes  int64 // in memory or on disk

	inMemory, open bool
	id             pages.ID
	file           *pages.File

	// One of these is set. Rows in the first three count from lo.
	tail    [][]types.Value
	segment *segment.File // the ids, unless none is missing, and then the table's columns
	run     *keys.Run
	vectors *indexes.Part
}

func newStore(t *table, first RowID) *store {
	return &store{table: t, next: first, shelves: []shelf{{kind: rowShelf}}}
}

// churn counts the rows that were ever inserted, and again those that were deleted.
func (s *store) churn() int { return 2*int(s.next&^rowset.Private) - s.live.Len() }

// clone returns a copy that later changes to s do not affect, nor the other way round.
// Only one of the two may be appended to, unless the other is forked.
func (s *store) clone() *store {
	c := &store{s.table, s.version, s.next, s.live.Freeze(), slices.Clone(s.shelves)}
	for i := range c.shelves {
		sh := &c.shelves[i]
		sh.parts = slices.Clip(sh.parts)
		if p := sh.openPart(); p != nil {
			p = new(*p)
			if p.run != nil {
				p.run = p.run.Clone()
			}
			sh.parts = slices.Concat(sh.parts[:len(sh.parts)-1], []*part{p})
		}
	}
	return c
}

// fork lets a clone be appended to without disturbing its relatives.
func (s *store) fork() {
	for i := range s.shelves {
		if p := s.shelves[i].openPart(); p != nil {
			if p.tail = slices.Clip(p.tail); p.run != nil {
				p.run.Fork()
			}
		}
	}
}

func findShelf(shelves []shelf, index OID) *shelf {
	for i := range shelves {
		if shelves[i].index == index {
			return &shelves[i]
		}
	}
	return nil
}

// arrange gives s a shelf for each of the indexes and for no other: the one in built, or its own, or an empty one.
func (s *store) arrange(l *layout, built []shelf) {
	shelves := s.shelves[:1:1]
	for _, x := range l.indexes {
		sh := findShelf(built, x.def.OID)
		if sh == nil {
			sh = findShelf(s.shelves, x.def.OID)
		}
		if sh == nil {
			sh = &shelf{index: x.def.OID, kind: x.kind}
		}
		shelves = append(shelves, *sh)
	}
	s.shelves = shelves
}

// files yields the open files that s uses.
func (s *store) files() iter.Seq[*pages.File] {
	return func(yield func(*pages.File) bool) {
		for i := 0; s != nil && i < len(s.shelves); i++ {
			for _, f := range s.shelves[i].files() {
				if !yield(f) {
					return
				}
			}
		}
	}
}

func (sh *shelf) files() (files []*pages.File) {
	if sh.model != nil {
		files = append(files, sh.model.File())
	}
	for _, p := range sh.parts {
		if p.file != nil {
			files = append(files, p.file)
		}
	}
	return files
}

func (sh *shelf) size() (bytes int64) {
	if sh.model != nil {
		bytes = sh.model.File().Bytes()
	}
	for _, p := range sh.parts {
		bytes += p.bytes
	}
	return bytes
}

// covered returns the id at which the parts end.
func (sh *shelf) covered() RowID {
	if len(sh.parts) == 0 {
		return 0
	}
	return sh.parts[len(sh.parts)-1].hi
}

// find returns the first part that ends after id, or nil.
func (sh *shelf) find(id RowID) *part {
	lo, hi := 0, len(sh.parts)
	for lo < hi { // by hand, since every fetch comes through here
		if mid := int(uint(lo+hi) / 2); sh.parts[mid].hi > id {
			hi = mid
		} else {
			lo = mid + 1
		}
	}
	if lo == len(sh.parts) {
		return nil
	}
	return sh.parts[lo]
}

func (sh *shelf) openPart() *part {
	if n := len(sh.parts); n > 0 && sh.parts[n-1].open {
		return sh.parts[n-1]
	}
	return nil
}

// closePart stops the last part from growing.
func (sh *shelf) closePart() {
	if p := sh.openPart(); p != nil {
		p.open = false
	}
}

// grow returns the open part, stretched over id, which is above all that it covers.
func (sh *shelf) grow(id RowID) *part {
	p := sh.openPart()
	if p == nil {
		p = &part{lo: id, inMemory: true, open: true}
		if sh.kind == keyShelf {
			p.run = keys.NewRun()
		}
		sh.parts = append(sh.parts, p)
	}
	p.hi = id + 1
	p.rows = int(p.hi - p.lo)
	return p
}

// Each row and key in memory is charged this many bytes, beyond its own.
const (
	rowOverhead   = 24
	valueOverhead = 16
	keyOverhead   = 48
)

func (sh *shelf) addRow(id RowID, row []types.Value) {
	p := sh.grow(id)
	p.tail = append(p.tail, row)
	p.bytes += rowOverhead
	for _, v := range row {
		p.bytes += int64(valueOverhead + v.Len())
	}
}

// addKey enters a row, under no key if that is "".
func (sh *shelf) addKey(id RowID, key string) {
	if p := sh.grow(id); key != "" {
		p.run.Add(keys.Entry{Key: key, Row: id - p.lo})
		p.bytes += int64(keyOverhead + len(key))
	}
}

// forgetKeys takes a dead row out of the runs that can still change, so that a key which is updated again and again
// stays quick to look up.
func (s *store) forgetKeys(id RowID) {
	for i := range s.shelves {
		if p := s.shelves[i].openPart(); p != nil && p.run != nil && id >= p.lo {
			p.run.Remove(id - p.lo)
		}
	}
}

// seek adds an ordered index's runs to a cursor.
func (sh *shelf) seek(c *keys.Cursor) error {
	if sh == nil {
		return nil
	}
	if sh.damage != nil {
		return sh.damage
	}
	for _, p := range sh.parts {
		if p.run != nil {
			if err := c.Add(p.run, p.lo); err != nil {
				return err
			}
		}
	}
	return nil
}

// ids returns the column that lists a segment's rows, or nil if a row's position is its distance from lo.
func (p *part) ids() *segment.Column {
	if p.segment == nil || p.segment.Columns[0].Len == 0 {
		return nil
	}
	return p.segment.Columns[0]
}

// position returns where in the part a row is that it holds.
func (p *part) position(c *pages.Counter, id RowID) (int, error) {
	ids := p.ids()
	if ids == nil {
		return int(id - p.lo), nil
	}
	position, found, err := ids.Search(c, int64(id-p.lo))
	if err == nil && !found {
		err = errMissingRow(id)
	}
	return position, err
}

// column returns a table's column in a segment, or nil if the table had no such column when that was written.
func (p *part) column(position int) *segment.Column {
	if p.segment == nil || position+1 >= len(p.segment.Columns) || p.segment.Columns[position+1].Len == 0 {
		return nil
	}
	return p.segment.Columns[position+1]
}

func (p *part) value(c *pages.Counter, def *catalog.Table, position, column int) (types.Value, error) {
	if stored := p.column(column); stored != nil {
		return stored.Value(c, position)
	}
	if p.inMemory && column < len(p.tail[position]) {
		return p.tail[position][column], nil
	}
	return def.Columns[column].Missing.Value, nil
}
