package plan

import "vorodb/internal/catalog"

// Target is a table that a statement stores rows in. The writing node sets New to each row that it stores, and
// yields a row then: RETURNING is a Project above it. Slices go by the table's column position.
type Target struct {
	Table     *catalog.Table
	Alias     string
	New       []Col   // zero for a dropped column
	Generated []*Expr // over New; nil for a column that is not generated
	Checks    []Check
}

// Check is a CHECK constraint over Target.New.
type Check struct {
	Name string
	Cond *Expr
}

// Insert stores a row for each row of its input.
type Insert struct {
	Estimate
	Target
	Input      Node
	Row        []*Expr // defaults included; nil for a dropped or generated column
	OnConflict *OnConflict
}

// OnConflict says what an Insert does with a row whose key is taken. The row itself, "excluded", is in Target.New
// while Set and Where are evaluated.
type OnConflict struct {
	Arbiters []*catalog.Index // the unique indexes that it applies to
	Existing []Col            // the row that holds the key
	Set      []*Expr          // nil for DO NOTHING; a nil element keeps the column's value
	Where    *Expr
}

// Source names the stored rows that a node's input yields. A READ COMMITTED writer that has waited for a row loads
// its newest version into Columns, computes Derived again, and goes on only if Recheck still holds.
type Source struct {
	Table   *catalog.Table
	RowID   Col   // of the table's Scan
	Columns []Col // a copy of the Scan's Columns; the optimizer zeroes those that nothing reads
	// These two may share expressions, subqueries too, with the input.
	Derived []Derived // what the input computes from Columns, in order
	Recheck *Expr     // the WHERE clause and join conditions
}

// Derived is a column of a Project, with its expression.
type Derived struct {
	Col   Col
	Value *Expr
}

// Update replaces each stored row that its input yields, once. The input yields only the columns that
// expressions read: the node fetches the others itself.
type Update struct {
	Estimate
	Target
	Input  Node
	Source Source
	Set    []*Expr // a nil element keeps the column's value
}

// Delete removes each stored row that its input yields, once, and yields it.
type Delete struct {
	Estimate
	Alias  string
	Input  Node
	Source Source
}

// LockRows locks the stored rows behind each row of its input. It stands above Sort and below Limit.
type LockRows struct {
	Estimate
	Input Node
	Locks []RowLock
}

// RowLock is a locking clause for one table.
type RowLock struct {
	Source
	Strength           LockStrength
	NoWait, SkipLocked bool
}

// LockStrength is the mode of a row lock.
type LockStrength uint8

// The row lock modes, weakest first.
const (
	ForKeyShare LockStrength = iota
	ForShare
	ForNoKeyUpdate
	ForUpdate
)
