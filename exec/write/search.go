package write

import (
	"context"
	"slices"

	"vorodb/internal/catalog"
	"vorodb/internal/engine"
	"vorodb/internal/types"
)

// seeker finds rows by a key, through an index that starts with the key's columns in some order.
type seeker struct {
	engine.KeyCursor
	index catalog.OID
	order []int // for each column of the index, its place in the key
	equal []types.Value
}

// newSeeker returns nil if the index will not do.
func newSeeker(index *catalog.Index, columns []int) *seeker {
	if index.Kind() != catalog.Ordered || index.Predicate != "" || len(index.Keys) < len(columns) {
		return nil
	}
	s := &seeker{index: index.OID}
	for _, key := range index.Keys[:len(columns)] {
		place := slices.Index(columns, key.Column)
		if place < 0 || slices.Contains(s.order, place) {
			return nil
		}
		s.order = append(s.order, place)
	}
	return s
}

func (s *seeker) seek(view *engine.View, key []types.Value) error {
	s.equal = pick(s.equal[:0], key, s.order)
	return s.Seek(view, nil, s.index, engine.KeyRange{Equal: s.equal})
}

func (s *seeker) first(view *engine.View, key []types.Value) (engine.RowID, bool, error) {
	if hasNull(key) {
		return 0, false, nil
	}
	if err := s.seek(view, key); err != nil {
		return 0, false, err
	}
	return s.Next()
}

// parents looks keys up in a foreign key's parent table.
type parents struct {
	*link
	seeker           *seeker
	view, repeatable *engine.View
	locker           *engine.Writer
}

func (s *Session) parents(ctx context.Context, l *link) (p *parents, err error) {
	p = &parents{link: l}
	if p.view, p.locker, err = s.latest(ctx, l.parent); err == nil {
		p.seeker = newSeeker(s.tx.Catalog().Index(l.def.Index), l.parentColumns)
		p.repeatable, err = s.repeatableView(l.parent)
	}
	return p, err
}

// lack reports whether no row has the key. Otherwise one does until the transaction ends.
func (p *parents) lack(ctx context.Context, key []types.Value) (bool, error) {
	if err := context.Cause(ctx); err != nil {
		return false, err
	}
	if p.repeatable != nil {
		if _, found, err := p.seeker.first(p.repeatable, key); !found {
			return true, err
		}
	}
	id, found, err := p.seeker.first(p.view, key)
	if !found {
		if err == nil && p.repeatable != nil {
			err = errConcurrentUpdate()
		}
		return true, err
	}
	id, outcome, err := p.locker.Lock(ctx, id, engine.ForKeyShare, engine.Block)
	if err != nil || outcome != engine.Moved {
		return outcome != engine.Locked, err
	}
	now := make([]types.Value, len(key))
	if err := p.locker.Fetch(id, p.parentColumns, now); err != nil {
		return false, err
	}
	return !slices.Equal(p.encode(nil, now), p.encode(nil, key)), nil
}

// eachChild locks each child row that has one of the batch's keys, and visits it with the number of its key.
func (s *Session) eachChild(ctx context.Context, b *batch, view *engine.View, locker *engine.Writer, mode engine.RowLock, visit func(engine.RowID, int) error) error {
	return s.findChildren(ctx, b, view, func(id engine.RowID, key int) error {
		id, outcome, err := locker.Lock(ctx, id, mode, engine.Block)
		if err != nil || outcome == engine.Gone || outcome == engine.SelfModified {
			return err
		}
		if outcome == engine.Moved {
			now := make([]types.Value, len(b.def.Columns))
			if err := locker.Fetch(id, b.def.Columns, now); err != nil {
				return err
			}
			if err := b.toParent(s, now); err != nil {
				return err
			}
			if key = b.find(now); key < 0 {
				return nil
			}
		}
		return visit(id, key)
	})
}

// findChildren looks each key up in an index of the child table. Without one, a single scan serves all the keys.
func (s *Session) findChildren(ctx context.Context, b *batch, view *engine.View, visit func(engine.RowID, int) error) error {
	seeker := b.childSeeker(s.tx.Catalog())
	if seeker == nil {
		return scan(ctx, view, b.def.Columns, func(id engine.RowID, key []types.Value) error {
			if err := b.toParent(s, key); err != nil {
				return err
			}
			if i := b.find(key); i >= 0 {
				return visit(id, i)
			}
			return nil
		})
	}
	for i, key := range b.keys {
		if err := seeker.seek(view, key); err != nil {
			return err
		}
		for {
			id, found, err := seeker.Next()
			if err == nil {
				err = context.Cause(ctx)
			}
			if found && err == nil {
				err = visit(id, i)
			}
			if err != nil {
				return err
			}
			if !found {
				break
			}
		}
	}
	return nil
}

func (l *link) childSeeker(cat *catalog.Catalog) *seeker {
	for i := range l.def.Columns {
		if !l.alike(i) {
			return nil
		}
	}
	for _, index := range cat.Indexes(l.child.OID) {
		if s := newSeeker(index, l.def.Columns); s != nil {
			return s
		}
	}
	return nil
}

// scan visits some columns of every row. The visitor may change the values that it is given.
func scan(ctx context.Context, view *engine.View, columns []int, visit func(engine.RowID, []types.Value) error) error {
	var scanner engine.Scanner
	scanner.Reset(view, nil, columns, nil)
	values := make([]types.Value, len(columns))
	for {
		if ok, err := scanner.Next(); !ok || err != nil {
			return err
		}
		for row, id := range scanner.IDs {
			for i := range values {
				values[i] = scanner.Columns[i][row]
			}
			if err := visit(id, values); err != nil {
				return err
			}
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
	}
}
