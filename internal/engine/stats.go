package engine

import (
	"math/bits"
	"math/rand/v2"
	"slices"

	"vorodb/internal/types"
)

const (
	sampleRows = 1024
	// A column whose first few values are wider than sampleWidth is not sampled further.
	probeRows, sampleWidth = 16, 200
)

// Stats describes a column, as estimated from a sample.
type Stats struct {
	NullFraction float64
	Distinct     float64
	Width        float64       // mean bytes
	Sample       []types.Value // up to 1,024 values, sorted, with repeats and no NULL; nil for wide or unordered types
}

// measurement is statistics with what they were taken of.
type measurement struct {
	stats *Stats
	typ   types.Type
	churn int
}

// Sample returns up to n rows spread evenly over the table, in order.
func (v *View) Sample(n int) []RowID {
	rows := v.Rows()
	n = min(n, rows)
	sample := make([]RowID, 0, n)
	// One row is drawn from each of n equal stretches. A fixed stride could fall into step with the data.
	random := rand.New(rand.NewPCG(1, uint64(n)))
	draw := func() int {
		from, to := len(sample)*rows/n, (len(sample)+1)*rows/n
		return from + random.IntN(to-from)
	}
	if n <= 0 {
		return nil
	}
	seen, wanted := 0, draw()
	for _, s := range []*store{v.base, v.own} {
		for first, word := range s.live.Words() {
			word &^= v.deleted.Word(first)
			end := seen + bits.OnesCount64(word)
			for ; wanted < end; wanted = draw() {
				for ; seen < wanted; seen++ {
					word &= word - 1
				}
				if sample = append(sample, first+RowID(bits.TrailingZeros64(word))); len(sample) == n {
					return sample
				}
			}
			seen = end
		}
	}
	return sample
}

// Stats returns a column's statistics. They are kept until a tenth of the table has changed.
func (v *View) Stats(column int) *Stats {
	typ, cache := v.layout.def.Columns[column].Type, &v.base.table.stats
	churn := v.base.churn() + v.own.churn() + v.deleted.Len()
	if cached, ok := cache.Load(column); ok {
		if s := cached.(measurement); s.typ == typ && 10*max(churn-s.churn, s.churn-churn) <= v.Rows() {
			return s.stats
		}
	}
	s := v.measure(column, probeRows)
	if s.Width <= sampleWidth {
		s = v.measure(column, sampleRows)
	}
	cache.Store(column, measurement{s, typ, churn})
	return s
}

func (v *View) measure(column, n int) *Stats {
	typ, ids := v.layout.def.Columns[column].Type, v.Sample(n)
	var values []types.Value
	bytes := 0
	for _, id := range ids {
		// A damaged page is left for the query to report, if that reads it.
		if value, err := v.Value(nil, id, column); err == nil && !value.IsNull() {
			values, bytes = append(values, value), bytes+max(value.Len(), typ.Width())
		}
	}
	if len(values) == 0 {
		return &Stats{NullFraction: float64(min(len(ids), 1))}
	}
	sampled := float64(len(values))
	total := float64(v.Rows()) * sampled / float64(len(ids))
	s := &Stats{NullFraction: 1 - sampled/float64(len(ids)), Distinct: total, Width: float64(bytes) / sampled}
	compare := typ.Comparer()
	if compare == nil || s.Width > sampleWidth {
		return s
	}
	slices.SortFunc(values, compare)
	var distinct, singles float64
	for i, value := range values {
		if i == 0 || compare(values[i-1], value) != 0 {
			if distinct++; i+1 == len(values) || compare(value, values[i+1]) != 0 {
				singles++
			}
		}
		s.Sample = append(s.Sample, value.Clone())
	}
	s.Distinct = sampled * distinct / (sampled - singles + singles*sampled/total) // Haas and Stokes's Duj1
	return s
}
