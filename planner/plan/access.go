package plan

import (
	"slices"

	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/kernel"
)

// Access is how a Scan finds its rows: those that pass Keys, Tests and Filter, in the order of their ids
// unless Nearest or Keys is Ordered. So what a sort makes of ties does not depend on the indexes.
type Access struct {
	Keys *KeyLookup
	// Tests are applied a column at a time. On a virtual table they are equalities, and only hints.
	Tests   []Test
	Filter  *Expr
	Nearest *Nearest
	Sparse  bool  // few rows pass Filter, so the columns that it does not read are best fetched row by row
	Yields  []Col // the columns that are read above the scan
}

// Test compares a column, or an index's key, with a value that is known when the scan starts.
type Test struct {
	Column int // a position in the table, or one of the constants below
	Op     builtin.Comparison
	Value  *Expr
	List   bool  // Value is an array, and the test is = ANY
	Cond   *Expr // as the query has it, to be shown
}

// What a Test may compare besides a column.
const (
	IndexExpression = -1
	RowIDColumn     = -2 // only for equality
)

// KeyLookup reads a range of an ordered index.
type KeyLookup struct {
	Index               *catalog.Index
	Equal               []Test // for the leading keys; at most one is a List
	Low, High           *Test  // for the next key
	Ordered, Descending bool
}

// HasList reports whether the lookup reads a range for each element of a list.
func (k *KeyLookup) HasList() bool {
	return slices.ContainsFunc(k.Equal, func(t Test) bool { return t.List })
}

// Tests lists the lookup's tests.
func (k *KeyLookup) Tests() (tests []*Test) {
	for i := range k.Equal {
		tests = append(tests, &k.Equal[i])
	}
	for _, bound := range []*Test{k.Low, k.High} {
		if bound != nil {
			tests = append(tests, bound)
		}
	}
	return tests
}

// Nearest yields rows by their distance from a query vector, with ties in order of row id.
type Nearest struct {
	Index   *catalog.Index // nil to compute the distance of every row
	Column  int            // the position of the column searched, if there is no Index
	Metric  kernel.Metric
	Query   *Expr
	Weights *Expr // of a Mahalanobis distance

	Call     *Expr // the distance as the query has it
	Negated  bool  // Call gives the negation of Metric, as inner_product does
	Distance Col   // takes the value of Call

	// Ordered is false if only Radius matters. The rows then come in order of id.
	Ordered    bool
	NaNFirst   bool // the order descends on a value that falls as the distance grows
	NullsFirst bool
	Radius     *Radius

	// The user's leave to approximate; all zero for the exact answer.
	Recall        float64
	Probes, Level int
}

// Radius lets a search skip the rows that a Filter above it would drop for being too far. That Filter compares
// Scale*distance + Shift with Bound. No row with a NULL distance passes it.
type Radius struct {
	Bound        *Expr
	Scale, Shift float64
	Slack        float64 // covers the rounding of the shifts, in units of distance
}

func (a *Access) addTo(p *Parts) {
	p.addExpr(&a.Filter)
	for i := range a.Tests {
		p.addExpr(&a.Tests[i].Value)
	}
	if a.Keys != nil {
		for _, test := range a.Keys.Tests() {
			p.addExpr(&test.Value)
		}
	}
	if n := a.Nearest; n != nil {
		p.Defines = append(p.Defines, n.Distance)
		p.addExpr(&n.Query, &n.Weights)
		if n.Radius != nil {
			p.addExpr(&n.Radius.Bound)
		}
	}
}
