package engine

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"vorodb/internal/engine/segment"
	"vorodb/internal/rowset"
	"vorodb/internal/types"
	"vorodb/pages"
)

// Range is the scalars from Low to High, both included. Floats are in SQL's order, where NaN is greatest.
type Range struct{ Low, High types.Value }

// Match returns the view's rows, among within unless that is nil, whose column lies in one of the ranges.
// The column's type must be a scalar one (Width > 0). NULL matches nothing.
func (v *View) Match(c *pages.Counter, column int, ranges []Range, within *RowSet) (*RowSet, error) {
	m := matcher{view: v, counter: c, column: column, within: within, found: new(RowSet),
		set: scalarSet(ranges, v.layout.def.Columns[column].Type.IsFloat())}
	for _, s := range []*store{v.base, v.own} {
		for _, p := range s.shelves[0].parts {
			if within != nil && within.Next(p.lo) >= p.hi {
				continue
			}
			if err := m.part(p); err != nil {
				return nil, err
			}
		}
	}
	m.flush()
	return m.found, nil
}

// scalarSet turns ranges of values into ranges of their bits.
func scalarSet(ranges []Range, floats bool) segment.Ranges {
	var all, set segment.Ranges
	for _, r := range ranges {
		if floats {
			all = append(all, floatBits(r.Low.Float(), r.High.Float())...)
		} else {
			all = append(all, segment.Range{Low: r.Low.Int(), High: r.High.Int()})
		}
	}
	slices.SortFunc(all, func(a, b segment.Range) int { return cmp.Compare(a.Low, b.Low) })
	for _, r := range all {
		if n := len(set); n > 0 && r.Low <= set[n-1].High {
			set[n-1].High = max(set[n-1].High, r.High)
		} else if r.Low <= r.High {
			set = append(set, r)
		}
	}
	return set
}

// floatBits returns the bit patterns of the floats from low to high. Within one sign, they rise with the magnitude.
func floatBits(low, high float64) (set segment.Ranges) {
	const sign, infinity = math.MinInt64, 0x7ff << 52
	magnitude := func(f float64) int64 { return int64(math.Float64bits(math.Abs(f))) }
	if math.IsNaN(high) {
		set = segment.Ranges{{Low: infinity + 1, High: math.MaxInt64}, {Low: sign + infinity + 1, High: -1}}
		high = math.Inf(1)
	}
	if low <= high && high >= 0 {
		set = append(set, segment.Range{Low: magnitude(max(low, 0)), High: magnitude(high)})
	}
	if low <= high && low <= 0 {
		set = append(set, segment.Range{Low: sign + magnitude(min(high, 0)), High: sign + magnitude(low)})
	}
	return set
}

// matcher collects rows in order of id, a leaf of the result at a time.
type matcher struct {
	view    *View
	counter *pages.Counter
	column  int
	set     segment.Ranges
	within  *RowSet
	found   *RowSet

	leaf  RowID // the first id of words
	words [rowset.LeafWords]uint64
}

func (m *matcher) part(p *part) error {
	if stored := p.column(m.column); stored != nil {
		return stored.Match(m.counter, m.set, func(first int, words []uint64) error {
			if p.ids() != nil {
				return m.addSparse(p, first, words)
			}
			m.addDense(p.lo+RowID(first), words)
			return nil
		})
	}
	live := &m.view.storeOf(p.lo).live
	for id := live.Next(p.lo); id < p.hi; id = live.Next(id + 1) {
		value, err := p.value(nil, m.view.layout.def, int(id-p.lo), m.column)
		if err != nil {
			return err
		}
		if !value.IsNull() && m.set.Contains(value.Int()) {
			m.add(id, 1<<(id%64))
		}
	}
	return nil
}

func (m *matcher) addDense(first RowID, words []uint64) {
	shift, carry := first%64, uint64(0)
	for len(words) > 0 {
		m.enter(first)
		into := m.words[first/64%rowset.LeafWords:]
		n := min(len(words), len(into))
		for i, word := range words[:n] {
			into[i] |= word<<shift | carry
			carry = word >> 1 >> (63 - shift)
		}
		first, words = first+64*RowID(n), words[n:]
	}
	m.add(first, carry)
}

func (m *matcher) addSparse(p *part, first int, words []uint64) error {
	for i, word := range words {
		for ; word != 0; word &= word - 1 {
			offset, err := p.ids().Value(m.counter, first+64*i+bits.TrailingZeros64(word))
			if err != nil {
				return err
			}
			id := p.lo + RowID(offset.Int())
			m.add(id, 1<<(id%64))
		}
	}
	return nil
}

// add ors word into the word that holds id.
func (m *matcher) add(id RowID, word uint64) {
	if word != 0 {
		m.enter(id)
		m.words[id/64%rowset.LeafWords] |= word
	}
}

// enter moves on to the leaf that spans id.
func (m *matcher) enter(id RowID) {
	if id-m.leaf >= rowset.LeafIDs {
		m.flush()
		m.leaf = id - id%rowset.LeafIDs
	}
}

func (m *matcher) flush() {
	live, deleted, within := m.view.leaves(m.leaf, m.within)
	for i := range m.words {
		m.words[i] &= live[i] & within[i] &^ deleted[i]
	}
	m.found.SetLeaf(m.leaf, &m.words)
	clear(m.words[:])
}
