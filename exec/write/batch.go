package write

import (
	"context"
	"slices"

	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/types"
)

// link is a foreign key with its two tables. A deferrable unique key is a link from a table to itself.
// Key values have the parent's types.
type link struct {
	def           *catalog.Constraint
	child, parent *catalog.Table
	parentColumns []int
	encoders      []func([]byte, types.Value) []byte
}

func newLink(cat *catalog.Catalog, def *catalog.Constraint) *link {
	l := &link{def: def, child: cat.Table(def.Parent)}
	if l.parent, l.parentColumns = l.child, def.Columns; def.Kind == catalog.ForeignKey {
		l.parent, l.parentColumns = cat.Table(def.References.Table), def.References.Columns
	}
	for i := range l.parentColumns {
		l.encoders = append(l.encoders, l.parentType(i).KeyEncoder())
	}
	return l
}

// standsIn reports whether the constraint is still there, on columns of the same types.
// A change of type checks all rows anew, so it leaves no older key to check.
func (l *link) standsIn(cat *catalog.Catalog) bool {
	if cat.Object(l.def.OID) == nil {
		return false
	}
	child, parent := cat.Table(l.child.OID), cat.Table(l.parent.OID)
	for i, position := range l.def.Columns {
		if !child.Columns[position].Type.Is(l.childType(i)) || !parent.Columns[l.parentColumns[i]].Type.Is(l.parentType(i)) {
			return false
		}
	}
	return true
}

func (l *link) childType(i int) types.Type  { return l.child.Columns[l.def.Columns[i]].Type }
func (l *link) parentType(i int) types.Type { return l.parent.Columns[l.parentColumns[i]].Type }

// alike reports whether the i-th columns of child and parent compare without a conversion.
func (l *link) alike(i int) bool {
	t, u := l.childType(i), l.parentType(i)
	isText := func(t types.Type) bool { return t.Is(types.Text) || t.Is(types.Varchar) }
	return t.Is(u) || t.IsInteger() && u.IsInteger() || t.IsFloat() && u.IsFloat() || isText(t) && isText(u)
}

// toParent converts a child's key in place.
func (l *link) toParent(s *Session, key []types.Value) (err error) {
	for i, v := range key {
		if v.IsNull() || l.alike(i) {
			continue
		}
		if key[i], err = builtin.Convert(s.env().Session, v, l.childType(i), l.parentType(i).Base(), builtin.Implicit); err != nil {
			return err
		}
	}
	return nil
}

// encode appends bytes that are equal exactly for equal keys.
func (l *link) encode(dst []byte, key []types.Value) []byte {
	for i, v := range key {
		dst = l.encoders[i](dst, v)
	}
	return dst
}

// exempt reports whether a child's key needs no parent.
func (l *link) exempt(key []types.Value) bool {
	if l.def.References.MatchFull {
		return !slices.ContainsFunc(key, func(v types.Value) bool { return !v.IsNull() })
	}
	return hasNull(key)
}

func hasNull(key []types.Value) bool { return slices.ContainsFunc(key, types.Value.IsNull) }

// event is what has happened to a key value.
type event uint8

const (
	keyStored     event = iota // in the constraint's own table
	parentDeleted              // the row that had it is gone
	parentUpdated              // the row that had it has another
)

// watch is a constraint's interest in the changes to a table.
type watch struct {
	*link
	columns  []int
	ofParent bool
}

func watchesOf(cat *catalog.Catalog, table *catalog.Table) (watches []watch) {
	for _, def := range cat.Referencing(table.OID) {
		watches = append(watches, watch{newLink(cat, def), def.References.Columns, true})
	}
	for _, def := range cat.Constraints(table.OID) {
		if def.Kind == catalog.ForeignKey || def.Deferrable {
			watches = append(watches, watch{newLink(cat, def), def.Columns, false})
		}
	}
	return slices.DeleteFunc(watches, func(w watch) bool { return table.TriggersOff && w.def.Kind == catalog.ForeignKey })
}

// batch is the distinct key values to which one event has happened under one constraint.
type batch struct {
	*link
	event   event
	action  catalog.Action // NoAction if the keys only need a check
	keys    [][]types.Value
	newKeys [][]types.Value // for each key, if it is to be cascaded
	numbers map[string]int  // of the keys, by their encoding
	scratch []byte
	bytes   int // about what the keys take
	lacked  int // how many keys the last early check left
}

// written returns the table whose change made the batch.
func (b *batch) written() *catalog.Table {
	if b.event == keyStored {
		return b.child
	}
	return b.parent
}

// find returns the number of a key, or -1.
func (b *batch) find(key []types.Value) int {
	b.scratch = b.encode(b.scratch[:0], key)
	if i, ok := b.numbers[string(b.scratch)]; ok {
		return i
	}
	return -1
}

// add keeps a copy of a key that it lacks, and returns about how many bytes that takes.
func (b *batch) add(key, newKey []types.Value) int {
	if b.find(key) >= 0 {
		return 0
	}
	b.numbers[string(b.scratch)] = len(b.keys)
	b.keys = append(b.keys, cloneValues(key))
	if b.action == catalog.Cascade && b.event == parentUpdated {
		b.newKeys = append(b.newKeys, cloneValues(newKey))
	}
	bytes := 96 + 2*len(b.scratch)
	b.bytes += bytes
	return bytes
}

// cloneValues copies a key, so that it keeps no page alive.
func cloneValues(values []types.Value) []types.Value {
	clones := make([]types.Value, len(values))
	for i, v := range values {
		clones[i] = v.Clone()
	}
	return clones
}

// batchFor returns the running statement's batch for an event.
func (s *Session) batchFor(l *link, e event, action catalog.Action) *batch {
	for _, b := range s.pending {
		if b.def.OID == l.def.OID && b.event == e && b.action == action {
			return b
		}
	}
	b := &batch{link: l, event: e, action: action, numbers: map[string]int{}}
	s.pending = append(s.pending, b)
	return b
}

// collect notes the keys that a change touches. There is no old row for an insert, and no new one for a delete.
func (t *table) collect(ctx context.Context, old, row []types.Value) error {
	for i := range t.watches {
		w := &t.watches[i]
		if old != nil && row != nil && !differ(old, row, w.columns) {
			continue
		}
		var err error
		if w.ofParent && old != nil {
			err = t.collectRemoved(w, old, row)
		} else if !w.ofParent && row != nil {
			err = t.collectStored(ctx, w, row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// manyKeys is how many a statement gathers before it looks for their parents early. Those that it finds stay locked,
// so their keys can be forgotten, and a bulk load needs little memory.
const manyKeys = 4096

func (t *table) collectStored(ctx context.Context, w *watch, row []types.Value) error {
	key := pick(t.fetched[:0], row, w.columns)
	if w.def.Kind == catalog.ForeignKey && w.exempt(key) {
		return nil
	}
	if err := w.toParent(t.session, key); err != nil {
		return err
	}
	b := t.session.batchFor(w.link, keyStored, catalog.NoAction)
	if err := t.memory.Add(b.add(key, nil)); err != nil || w.def.Kind != catalog.ForeignKey || len(b.keys) < 2*b.lacked+manyKeys {
		return err
	}
	orphans, err := t.session.withoutParents(ctx, b)
	if err != nil {
		return err
	}
	freed := b.bytes - orphans.bytes
	*b, b.lacked = *orphans, len(orphans.keys)
	return t.memory.Add(-freed)
}

func (t *table) collectRemoved(w *watch, old, row []types.Value) error {
	key := pick(t.fetched[:0], old, w.columns)
	if hasNull(key) {
		return nil
	}
	if row == nil {
		return t.memory.Add(t.session.batchFor(w.link, parentDeleted, w.def.References.OnDelete).add(key, nil))
	}
	return t.memory.Add(t.session.batchFor(w.link, parentUpdated, w.def.References.OnUpdate).add(key, pick(nil, row, w.columns)))
}
