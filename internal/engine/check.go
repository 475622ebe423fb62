package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"

	"vorodb/internal/engine/keys"
	"vorodb/internal/rowset"
	"vorodb/internal/sqlerr"
)

// Check reads every file, and verifies that indexes agree with their tables. The error joins all that it finds.
func (e *Engine) Check(ctx context.Context) error {
	session := e.NewSession(0)
	defer session.Close()
	now := session.latest()
	var errs []error
	for _, s := range now.stores.Values() {
		v := newView(e.layoutOf(s.table, now.catalog), s)
		for i := range s.shelves {
			sh := &s.shelves[i]
			if err := v.check(ctx, sh); err != nil {
				object := now.catalog.Object(cmp.Or(sh.index, s.table.oid))
				errs = append(errs, fmt.Errorf("%s %q: %w", object.Noun(), object.Head().Name, err))
				if sh.kind == rowShelf {
					break
				}
			}
		}
	}
	return errors.Join(errs...)
}

func damaged(format string, args ...any) error {
	return sqlerr.New(sqlerr.DataCorrupted, format, args...)
}

func (v *View) check(ctx context.Context, sh *shelf) (err error) {
	defer sqlerr.Catch(&err)
	if sh.damage != nil {
		return sh.damage
	}
	for _, f := range sh.files() {
		if err := cmp.Or(context.Cause(ctx), f.Verify()); err != nil {
			return err
		}
	}
	var end RowID
	covered := 0
	for _, p := range sh.parts {
		if p.lo < end || p.hi <= p.lo || p.hi > v.base.next {
			return damaged("the part for rows %d to %d is out of place", p.lo, p.hi)
		}
		end, covered = p.hi, covered+v.base.live.Count(p.lo, p.hi)
	}
	if sh.kind != vectorShelf {
		end = rowset.End
	}
	if missing := v.base.live.Count(0, end) - covered; missing != 0 {
		return damaged("%d rows are in no part", missing)
	}
	switch sh.kind {
	case keyShelf:
		return v.checkKeys(ctx, v.layout.indexer(sh.index))
	case vectorShelf:
		return v.checkVectors(ctx, sh)
	}
	return v.checkRows(ctx)
}

func (v *View) checkRows(ctx context.Context) error {
	var s Scanner
	for position := range v.Def().Live() {
		s.Reset(v, nil, []int{position}, nil)
		if err := s.each(ctx, 0, rowset.End, func() error { return nil }); err != nil {
			return err
		}
	}
	return nil
}

// checkKeys compares an ordered index with its table by the sums of their entries' hashes, which takes no memory.
func (v *View) checkKeys(ctx context.Context, x *indexer) error {
	seed := maphash.MakeSeed()
	var sum uint64
	err := v.eachKey(ctx, x, 0, rowset.End, func(id RowID, key string) error {
		if key != "" {
			sum += maphash.Comparable(seed, keys.Entry{Key: key, Row: id})
		}
		return nil
	})
	if err != nil {
		return err
	}
	var previous keys.Entry
	err = v.eachEntry(ctx, x, func(key string, id RowID) error {
		entry := keys.Entry{Key: key, Row: id}
		if keys.Compare(previous, entry) >= 0 {
			return damaged("the key of row %d is out of order", id)
		}
		previous, sum = entry, sum-maphash.Comparable(seed, entry)
		return nil
	})
	if err == nil && sum != 0 {
		err = damaged("its keys are not those of the table")
	}
	if err != nil {
		return err
	}
	return v.verifyUnique(ctx, x)
}

// checkedVectors is how many rows of a table Check searches for.
const checkedVectors = 16

// checkVectors searches for some of the table's own vectors, with the index and without.
func (v *View) checkVectors(ctx context.Context, sh *shelf) error {
	var r vectorReader
	if err := r.reset(v, nil, sh.index, 0); err != nil || sh.model == nil {
		return err
	}
	unindexed := *v
	unindexed.built = []shelf{{index: sh.index, kind: vectorShelf}}
	for _, id := range v.Sample(checkedVectors) {
		err := r.each(ctx, id, id+1, nil, func(_ RowID, query []float32) error {
			s := &Search{Index: sh.index, Metric: sh.model.Spec().Metric, Query: query, K: 10}
			want, err := unindexed.Nearest(ctx, s, nil)
			if query == nil || sqlerr.Is(err, sqlerr.DataException) { // no search can succeed
				return nil
			}
			got, failure := v.Nearest(ctx, s, nil)
			if err = cmp.Or(err, failure); err == nil && !slices.EqualFunc(got, want, func(a, b Neighbor) bool { return a.ID == b.ID }) {
				err = damaged("its neighbours of row %d are not those of the table", id)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
