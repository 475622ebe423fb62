// Package plan defines typed plans: what the binder makes, the optimizer rewrites and the executor runs.
//
// Every column anywhere in a statement has a Col of its own, defined by exactly one node. An execution keeps one
// value for each Col, so an expression can read the columns of its node's input, and those of any enclosing
// query, without a notion of position or scope. A LATERAL join or a correlated subquery is simply a subtree that
// reads columns which it does not define.
//
// A plan is a tree: no Node appears twice. An Expr never changes once bound, and may be shared unless it holds a
// subquery.
package plan

import (
	"math/big"
	"slices"

	"vorodb/internal/types"
)

// Col names a column within one statement. The zero Col is no column.
type Col int

// Column describes a Col. Its names serve EXPLAIN only.
type Column struct {
	Relation, Name string
	Type           types.Type
}

// Columns hands out the Cols of one statement.
type Columns struct{ all []Column }

// New returns a fresh Col. The relation's name may be empty.
func (c *Columns) New(relation, name string, t types.Type) Col {
	c.all = append(c.all, Column{relation, name, t})
	return Col(len(c.all))
}

// Get describes col.
func (c *Columns) Get(col Col) Column { return c.all[col-1] }

// Ref returns an expression that reads col.
func (c *Columns) Ref(col Col) *Expr { return &Expr{Op: OpColumn, Type: c.Get(col).Type, Col: col} }

// Len is the length of a slice that every Col can index.
func (c *Columns) Len() int { return len(c.all) + 1 }

// ColSet is a set of Cols. Its methods return new sets.
type ColSet struct{ bits big.Int }

// SetOf returns the set of cols, without the zero Col.
func SetOf(cols ...Col) ColSet { return ColSet{}.With(cols...) }

// With returns s and cols, without the zero Col.
func (s ColSet) With(cols ...Col) (out ColSet) {
	out.bits.Set(&s.bits)
	for _, col := range cols {
		if col != 0 {
			out.bits.SetBit(&out.bits, int(col), 1)
		}
	}
	return out
}

// Union returns the Cols in s or t.
func (s ColSet) Union(t ColSet) (out ColSet) {
	out.bits.Or(&s.bits, &t.bits)
	return out
}

// Minus returns the Cols in s but not in t.
func (s ColSet) Minus(t ColSet) (out ColSet) {
	out.bits.AndNot(&s.bits, &t.bits)
	return out
}

// Intersect returns the Cols in both s and t.
func (s ColSet) Intersect(t ColSet) (out ColSet) {
	out.bits.And(&s.bits, &t.bits)
	return out
}

// Within reports whether every Col of s is in t.
func (s ColSet) Within(t ColSet) bool { return s.Minus(t).Empty() }

// Has reports whether col is in s.
func (s ColSet) Has(col Col) bool { return s.bits.Bit(int(col)) == 1 }

// Empty reports whether s has no Col.
func (s ColSet) Empty() bool { return s.bits.Sign() == 0 }

// Meets reports whether s and t have a Col in common.
func (s ColSet) Meets(t ColSet) bool { return !s.Intersect(t).Empty() }

// List returns the Cols in s, in order.
func (s ColSet) List() (cols []Col) {
	for col := range Col(s.bits.BitLen()) {
		if s.Has(col) {
			cols = append(cols, col)
		}
	}
	return cols
}

// Among returns those of cols that are in s, in their order.
func (s ColSet) Among(cols []Col) []Col {
	return slices.DeleteFunc(slices.Clone(cols), func(col Col) bool { return !s.Has(col) })
}
