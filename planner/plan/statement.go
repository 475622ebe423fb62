package plan

import (
	"vorodb/internal/catalog"
	"vorodb/internal/types"
)

// Statement is a whole planned statement. It holds while the catalog, the user and the search path stay the same.
type Statement struct {
	// Utility is a definition or a command, of a type from package define or command.
	// If it is nil the statement is a query or a data change, and all other fields are set.
	Utility any
	Params  []types.Type
	Columns *Columns

	Verb    Verb
	Query   Query    // yields a row for each row returned or changed
	Results []Result // one for each of Query.Columns
	Tables  []TableUse
	// Assumed lists the parameters whose values chose the plan, as where they match a partial index.
	Assumed []int
}

// Verb starts a statement's command tag.
type Verb string

// The verbs of the statements that have a Query.
const (
	SelectVerb Verb = "SELECT"
	InsertVerb Verb = "INSERT"
	UpdateVerb Verb = "UPDATE"
	DeleteVerb Verb = "DELETE"
)

// ReturnsRows reports whether the rows of Query go to the client. A SELECT may have no columns.
func (s *Statement) ReturnsRows() bool { return s.Verb == SelectVerb || len(s.Results) > 0 }

// Result describes a column of a statement's result.
type Result struct {
	Name string
	Type types.Type
	// The table and the column's number in it, counted from 1, if the result is a plain column. Else zero.
	Table  catalog.OID
	Attnum int16
}

// TableUse is a table or a view that a statement mentions. The user's privileges on it have been checked.
type TableUse struct {
	Table *catalog.Table
	Mode  UseMode // the strongest of its uses
}

// UseMode says what a statement does with a table.
type UseMode uint8

// The uses of a table, weakest first.
const (
	Reads UseMode = iota
	LocksRows
	Writes
)
