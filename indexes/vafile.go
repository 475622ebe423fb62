package indexes

import (
	"cmp"
	"context"
	"math"
	"slices"

	"vorodb/internal/kernel"
	"vorodb/internal/rowset"
	"vorodb/pages"
)

const (
	defaultBits = 8
	// A search reads the approximations in runs of about this many bytes.
	gridRun = 16 * pages.Size
)

// grid is the header of a part that is a VA-File (Weber, Schek and Blott). Each dimension's range is cut into 2^bits
// equal cells. The body holds, for each row that has a point and in order of id, its cell numbers packed into whole bytes.
type grid struct {
	rows        rowset.Set
	count       int
	least, step []float32
}

func (g *grid) fields(c *codec) {
	c.rowSet(&g.rows)
	field(c, &g.count)
	list(c, &g.least)
	list(c, &g.step)
}

func (m *Model) bits() int { return cmp.Or(m.spec.Bits, defaultBits) }

func (m *Model) approximationBytes() int { return (len(m.space.Mean)*m.bits() + 7) / 8 }

// planGrid completes the header of a VA-File.
func (b *builder) planGrid(groups [][]uint32) bodyWriter {
	g, dim, cells := &b.part.grid, len(b.space.Mean), 1<<b.bits()
	g.count, g.least, g.step = len(groups[0]), slices.Repeat([]float32{math.MaxFloat32}, dim), make([]float32, dim)
	greatest := slices.Repeat([]float32{-math.MaxFloat32}, dim)
	for _, number := range groups[0] {
		g.rows.Add(b.row(number).id)
		for j, x := range view[float32](b.record(number)) {
			g.least[j], greatest[j] = min(g.least[j], x), max(greatest[j], x)
		}
	}
	for j := range g.step {
		g.step[j] = max((greatest[j]-g.least[j])/float32(cells)*(1+0x1p-20), 0x1p-100)
	}
	return func(ctx context.Context, w *pages.Writer) error {
		packed := make([]byte, b.approximationBytes()+1)
		for _, number := range groups[0] {
			clear(packed)
			for j, x := range view[float32](b.record(number)) {
				cell, at := uint16((float64(x)-float64(g.least[j]))/float64(g.step[j])), j*b.bits()
				packed[at/8] |= byte(cell << (at % 8))
				packed[at/8+1] |= byte(cell << (at % 8) >> 8)
			}
			_, _ = w.Write(packed[:len(packed)-1])
		}
		_, _ = w.Write(make([]byte, 8)) // so that cells can be read a word at a time
		return context.Cause(ctx)
	}
}

// cells returns the sum that bounds the distance to a cell from below, if side is 1, or from above, if it is -1.
func (s *searcher) cells(g *grid, side float32) kernel.Cells {
	c := kernel.Cells{Bits: s.model.bits(), Manhattan: s.model.layout.Manhattan}
	c.Groups = make([]kernel.CellTerms, kernel.RoundUp(len(g.step), kernel.CellGroup)/kernel.CellGroup)
	for j, step := range g.step {
		terms, i, offset := &c.Groups[j/kernel.CellGroup], j%kernel.CellGroup, s.query.Point[j]-g.least[j]-step/2
		rounding := (max(offset, -offset) + step*float32(int(1)<<c.Bits)) * 0x1p-21
		terms.Step[i], terms.Offset[i], terms.Slack[i] = step, offset, side*(step/2+rounding)
	}
	return c
}

// searchGrid reads all approximations and keeps the rows that may qualify; then it offers those in order of lower bound.
func (s *searcher) searchGrid(p *Part) error {
	if p.grid.count == 0 {
		return nil
	}
	rows, err := s.filterGrid(p)
	s.candidates.init()
	for err == nil && s.candidates.below(s.gridLimit(p, s.Bound())) {
		err = s.offerRow(rows[s.candidates.pop().item()])
	}
	return err
}

func (s *searcher) gridLimit(p *Part, distance float64) float32 {
	return s.model.layout.Limit(s.query.Reach(distance, p.extent) * (1 + s.model.rounding()))
}

// filterGrid is the first phase. It leaves in s.candidates the lower bounds of the rows that it returns.
// k allowed rows whose upper bounds are small rule out the rows whose lower bounds are greater.
func (s *searcher) filterGrid(p *Part) (rows []uint64, err error) {
	g, size := &p.grid, s.model.approximationBytes()
	lower, upper := s.cells(g, 1), s.cells(g, -1)
	var ceilings Collector
	ceilings.Reset(s.k)
	limit := s.gridLimit(p, s.Bound())
	s.candidates, s.bounds, rows = s.candidates[:0], s.bounds[:0], s.gridRows[:0]
	s.Stats.Add(Stats{RowsRead: int64(g.count), Bytes: int64(g.count * size)})
	var run []byte
	done, next, far := 0, 0, make([]float32, 1) // s.bounds holds the lower bounds of the rows in run
	for row := range g.rows.All() {
		if next == len(s.bounds) {
			count := min(gridRun/size, g.count-done)
			if run, err = p.file.ReadAt(s.IO, p.body+int64(done*size), count*size+8); err != nil || s.ctx.Err() != nil {
				return nil, cmp.Or(err, context.Cause(s.ctx))
			}
			s.bounds, done, next = slices.Grow(s.bounds[:0], count)[:count], done+count, 0
			lower.Sums(s.bounds, run, size)
		}
		i := next
		if next++; s.bounds[i] >= limit || s.Rows != nil && !s.Rows.Contains(row) {
			continue
		}
		s.candidates, rows = append(s.candidates, rank(s.bounds[i], len(rows))), append(rows, row)
		if upper.Sums(far, run[i*size:], size); s.hasAfter || far[0] >= limit {
			continue
		}
		ceiling := Neighbor{s.query.Ceiling(far[0], p.extent), row}
		if !(ceiling.Distance < math.Inf(1)) || !ceilings.Wants(ceiling) {
			continue
		}
		if ok, err := s.allow(row); err != nil {
			return nil, err
		} else if ok {
			ceilings.Add(ceiling)
			limit = min(limit, s.gridLimit(p, ceilings.Bound()))
		}
	}
	s.gridRows = rows
	return rows, nil
}
