// Package command turns the statements that act on a session, and not on stored data or its definitions,
// into typed commands. A command that holds another statement holds its plan.
package command

import (
	"vorodb/internal/catalog"
	"vorodb/internal/types"
	"vorodb/planner/parse"
	"vorodb/planner/plan"
)

// Set is SET in all its forms, and RESET.
type Set struct {
	Tag         string
	Assignments []Assignment
	Local       bool
	Transaction bool // SET TRANSACTION
}

// Assignment gives a setting a value.
type Assignment struct {
	Name     string
	Args     []string // none for its default
	Current  bool     // FROM CURRENT
	Verbatim bool     // the one argument is the whole value, as set_config gives it
}

// ResetAll is RESET ALL.
type ResetAll struct{}

// Show is SHOW, of every setting if Name is "all".
type Show struct{ Name string }

// Begin is BEGIN or START TRANSACTION.
type Begin struct {
	Tag   string
	Modes []Assignment
}

// End is COMMIT or ROLLBACK.
type End struct{ Commit, Chain bool }

// Savepoint, Release and RollbackTo are the statements on savepoints.
type (
	Savepoint  struct{ Name string }
	Release    struct{ Name string }
	RollbackTo struct{ Name string }
)

// Prepare is PREPARE.
type Prepare struct {
	Name      string
	Types     []types.Type
	Statement *parse.Statement
}

// Execute is EXECUTE.
type Execute struct {
	Name string
	// Arguments plans the arguments as one row of the types that the statement wants.
	Arguments func(want []types.Type) (*plan.Statement, error)
	Count     int
}

// Deallocate is DEALLOCATE, of all statements if Name is empty.
type Deallocate struct{ Name string }

// Declare is DECLARE CURSOR.
type Declare struct {
	Name                 string
	Binary, Scroll, Hold bool
	Query                *plan.Statement
}

// Fetch is FETCH or MOVE.
type Fetch struct {
	Name      string
	Direction Direction
	Count     int64 // math.MaxInt64 for ALL
	Move      bool
}

// Direction says what a Fetch's Count means.
type Direction uint8

// The directions. BACKWARD is Forward with a negative count.
const (
	Forward Direction = iota
	Absolute
	Relative
)

// Close is CLOSE, of all cursors if Name is empty.
type Close struct{ Name string }

// Explain is EXPLAIN, of a query, a data change, an Execute or a Declare.
type Explain struct {
	Statement *plan.Statement

	Analyze, Verbose, Costs, Timing, Summary, JSON bool
}

// Copy is COPY FROM STDIN or COPY TO STDOUT.
type Copy struct {
	From      bool
	Table     *catalog.Table  // that is copied into
	Statement *plan.Statement // an Insert that is fed the rows, or the query that yields them
	Options   []Option
}

// Option is an option of COPY, as written.
type Option struct {
	Name, Value   string
	Columns       []string // a list in parentheses
	Star, NoValue bool
}

// Discard is DISCARD.
type Discard struct{ What string } // "ALL", "PLANS", "SEQUENCES" or "TEMP"

// Lock is LOCK TABLE.
type Lock struct {
	Tables []*catalog.Table
	Mode   int // from 1 for ACCESS SHARE to 8 for ACCESS EXCLUSIVE
	NoWait bool
}

// SetConstraints is SET CONSTRAINTS, of all if there are no Names.
type SetConstraints struct {
	Names    []catalog.Name
	Deferred bool
}

// Unlisten is UNLISTEN. No session can be listening.
type Unlisten struct{}

// Checkpoint is CHECKPOINT. Every commit is durable already.
type Checkpoint struct{}
