package engine

import (
	"context"
	"math/bits"
	"slices"

	"vorodb/internal/engine/segment"
	"vorodb/internal/rowset"
	"vorodb/internal/types"
	"vorodb/pages"
)

const (
	firstBatchRows = 64
	maxBatchRows   = 1024
	maxBatchBytes  = 1 << 20
	// sparse is how many rows may be passed over for each that is wanted, before it pays to fetch those one by one.
	sparse = 4
)

// Scanner reads rows in order of id, a batch at a time. The zero Scanner is ready for Reset, which reuses its memory.
type Scanner struct {
	IDs     []RowID
	Columns [][]types.Value // Columns[i][j] is the i-th chosen column of row IDs[j]; the next batch overwrites the slices

	view      *View
	counter   *pages.Counter
	columns   []int
	within    *RowSet
	next, end RowID
	batchRows int
	positions []int // of the batch's rows in their part
	readers   []segment.Reader
	scratch   []types.Value
}

// Reset starts a scan of the chosen columns, over the view's rows that are in within, or all if that is nil.
func (s *Scanner) Reset(v *View, c *pages.Counter, columns []int, within *RowSet) {
	s.view, s.counter, s.columns, s.within = v, c, columns, within
	s.next, s.end, s.batchRows = 0, rowset.End, firstBatchRows
	s.Columns, s.readers = resize(s.Columns, len(columns)), resize(s.readers, len(columns))
	clear(s.readers)
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// Next reads the next batch, which is never empty. Batches start small and grow.
func (s *Scanner) Next() (bool, error) {
	p := s.gather()
	if p == nil {
		return false, nil
	}
	s.batchRows = min(2*s.batchRows, maxBatchRows)
	if len(s.columns) == 0 {
		return true, nil
	}
	err := s.place(p)
	for i := 0; err == nil && i < len(s.columns); i++ {
		err = s.read(p, i)
	}
	return err == nil, err
}

// gather sets IDs to the next wanted rows of one part, and returns that part, or nil at the end.
func (s *Scanner) gather() *part {
	for s.IDs = s.IDs[:0]; ; {
		id := s.skip(s.next)
		if id >= s.end {
			return nil
		}
		p := s.view.storeOf(id).shelves[0].find(id)
		if p == nil { // within has rows that are newer than the view
			s.next = id + 1
			continue
		}
		limit := min(s.batchRows, max(1, int(maxBatchBytes*int64(p.rows)/max(p.bytes, 1))))
		for end := min(p.hi, s.end); id < end && len(s.IDs) < limit; id = s.skip(s.next) {
			s.next = s.gatherLeaf(id, min(end, id-id%rowset.LeafIDs+rowset.LeafIDs), limit)
		}
		if len(s.IDs) > 0 {
			return p
		}
	}
}

// gatherLeaf appends the wanted rows from id up to end, which share a leaf, until there are limit. It returns where it stopped.
func (s *Scanner) gatherLeaf(id, end RowID, limit int) RowID {
	live, deleted, within := s.view.leaves(id, s.within)
	ids := s.IDs
	defer func() { s.IDs = ids }()
	for ; id < end; id += 64 - id%64 {
		i := id / 64 % rowset.LeafWords
		for word := live[i] & within[i] &^ deleted[i] >> (id % 64); word != 0; word &= word - 1 {
			row := id + RowID(bits.TrailingZeros64(word))
			if row >= end || len(ids) == limit {
				return min(row, end)
			}
			ids = append(ids, row)
		}
	}
	return end
}

// skip returns an id, from id on, before which no row is wanted.
func (s *Scanner) skip(id RowID) RowID {
	if s.within != nil {
		return s.within.Next(id)
	}
	if next := s.view.base.live.Next(id); next != rowset.End {
		return next
	}
	return s.view.own.live.Next(id)
}

// place finds the batch's rows in their part.
func (s *Scanner) place(p *part) error {
	n := len(s.IDs)
	s.positions = resize(s.positions, n)
	first, err := p.position(s.counter, s.IDs[0])
	if err != nil {
		return err
	}
	last, err := p.position(s.counter, s.IDs[n-1])
	switch {
	case err != nil:
	case p.ids() == nil:
		for i, id := range s.IDs {
			s.positions[i] = int(id - p.lo)
		}
	case last-first < sparse*n:
		s.scratch = resize(s.scratch, last-first+1)
		err = new(segment.Reader).Read(p.ids(), s.counter, first, s.scratch)
		for i, at := 0, 0; err == nil && i < n; i++ {
			for p.lo+RowID(s.scratch[at].Int()) < s.IDs[i] {
				at++
			}
			s.positions[i] = first + at
		}
	default:
		for i := 0; err == nil && i < n; i++ {
			s.positions[i], err = p.position(s.counter, s.IDs[i])
		}
	}
	return err
}

// read fills the batch's i-th column.
func (s *Scanner) read(p *part, i int) (err error) {
	n, first := len(s.positions), s.positions[0]
	span := s.positions[n-1] - first + 1
	stored := p.column(s.columns[i])
	if stored == nil || span > sparse*n || s.within != nil && n < firstBatchRows/sparse {
		s.Columns[i] = resize(s.Columns[i], n)
		for j := 0; err == nil && j < n; j++ {
			s.Columns[i][j], err = p.value(s.counter, s.view.layout.def, s.positions[j], s.columns[i])
		}
		return err
	}
	out := resize(s.Columns[i], span)
	err = s.readers[i].Read(stored, s.counter, first, out)
	for j := 0; span > n && j < n; j++ {
		out[j] = out[s.positions[j]-first]
	}
	s.Columns[i] = out[:n]
	return err
}

// each calls batch after every Next, over the rows from lo up to hi, until ctx ends.
func (s *Scanner) each(ctx context.Context, lo, hi RowID, batch func() error) error {
	for s.next, s.end, s.batchRows = lo, hi, maxBatchRows; ; {
		ok, err := s.Next()
		if !ok {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := batch(); err != nil {
			return err
		}
	}
}

// eachRow is each for a row at a time, indexed by position. Only the chosen columns are set.
func (s *Scanner) eachRow(ctx context.Context, lo, hi RowID, yield func(RowID, []types.Value) error) error {
	row := make([]types.Value, len(s.view.layout.def.Columns))
	return s.each(ctx, lo, hi, func() error {
		for j, id := range s.IDs {
			for i, column := range s.columns {
				row[column] = s.Columns[i][j]
			}
			if err := yield(id, row); err != nil {
				return err
			}
			if ctx.Err() != nil { // yield may compute a slow expression
				return context.Cause(ctx)
			}
		}
		return nil
	})
}

// eachKey yields the keys of the view's rows from lo up to hi, and "" for those that the ordered index leaves out.
func (v *View) eachKey(ctx context.Context, x *indexer, lo, hi RowID, yield func(RowID, string) error) error {
	columns, err := x.reads()
	if err != nil {
		return err
	}
	var s Scanner
	var key indexKey
	s.Reset(v, nil, columns, nil)
	return s.eachRow(ctx, lo, hi, func(id RowID, row []types.Value) error {
		ok, err := x.eval(row, &key)
		if err != nil {
			return err
		}
		if !ok {
			return yield(id, "")
		}
		return yield(id, x.encode(&key))
	})
}
