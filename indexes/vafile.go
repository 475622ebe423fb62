package indexes

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"

	"vorodb/internal/kernel"
	"vorodb/internal/rowset"
	"vorodb/pages"
)

const (
	defaultBits = 8
	// A search reads the approximations in runs of about this many bytes.
	gridRun = 64 * pages.Size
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

// edge returns where a cell of dimension j starts.
func (g *grid) edge(j, cell int) float64 {
	return float64(g.least[j]) + float64(g.step[j])*float64(cell)
}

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
			w.Write(packed[:len(packed)-1])
		}
		w.Write(make([]byte, 8)) // so that cells can be read a word at a time
		return context.Cause(ctx)
	}
}

// cellTable holds what each cell of each dimension adds to a bound. Dimensions are padded to a multiple of eight.
type cellTable struct {
	bits  int
	terms []float32
}

// sum adds up the terms of an approximation, which eight more bytes follow, or stops once it has reached limit.
func (t cellTable) sum(packed []byte, limit float32) (sum float32) {
	bits, mask := uint(t.bits)&15, uint64(1)<<t.bits-1
	for terms := t.terms; len(terms) > 0 && sum < limit; terms, packed = terms[8<<bits:], packed[bits:] {
		word := binary.LittleEndian.Uint64(packed)
		term := func(j uint) float32 { return terms[uint64(j)<<bits|word>>(j*bits&63)&mask] }
		sum += (term(0) + term(1)) + (term(2) + term(3)) + ((term(4) + term(5)) + (term(6) + term(7)))
	}
	return sum
}

// cellTables returns the tables of the least and of the greatest distance from the query to a cell.
func (s *searcher) cellTables(g *grid) (lower, upper cellTable) {
	bits := s.model.bits()
	size := kernel.RoundUp(len(g.step), 8) << bits
	s.corner = append(s.corner[:0], make([]float32, 2*size)...)
	lower, upper = cellTable{bits, s.corner[:size]}, cellTable{bits, s.corner[size:]}
	for j, y := range s.query.Point[:len(g.step)] {
		for cell := range 1 << bits {
			below, above := g.edge(j, cell)-float64(y), float64(y)-g.edge(j, cell+1)
			near, far := max(max(below, above)-float64(g.step[j])*0x1p-40, 0), -min(below, above)
			if !s.model.layout.Manhattan {
				near, far = near*near, far*far
			}
			lower.terms[j<<bits|cell], upper.terms[j<<bits|cell] = float32(near), float32(far)
		}
	}
	return lower, upper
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
	lower, upper := s.cellTables(g)
	var ceilings Collector
	ceilings.Reset(s.k)
	limit := s.gridLimit(p, s.Bound())
	s.candidates = s.candidates[:0]
	s.Stats.RowsRead += int64(g.count)
	var run []byte
	done := 0
	for row := range g.rows.All() {
		if len(run) <= 8 {
			count := min(gridRun/size, g.count-done)
			if run, err = p.file.ReadAt(s.IO, p.body+int64(done*size), count*size+8); err != nil || s.ctx.Err() != nil {
				return nil, cmp.Or(err, context.Cause(s.ctx))
			}
			done += count
		}
		packed := run
		if run = run[size:]; s.Rows != nil && !s.Rows.Contains(row) {
			continue
		}
		floor := lower.sum(packed, limit)
		if floor >= limit {
			continue
		}
		s.candidates, rows = append(s.candidates, rank(floor, len(rows))), append(rows, row)
		ceiling := Neighbor{s.query.Ceiling(upper.sum(packed, float32(math.Inf(1))), p.extent), row}
		if s.hasAfter || !(ceiling.Distance < math.Inf(1)) || !ceilings.Wants(ceiling) {
			continue
		}
		if ok, err := s.allow(row); err != nil {
			return nil, err
		} else if ok {
			ceilings.Add(ceiling)
			limit = min(limit, s.gridLimit(p, ceilings.Bound()))
		}
	}
	return rows, nil
}
