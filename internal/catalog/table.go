package catalog

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"vorodb/internal/types"
)

// TableKind says where a Table's rows come from.
type TableKind uint8

// The kinds of Table.
const (
	Stored  TableKind = iota // the engine holds its rows
	View                     // Query gives its rows
	Virtual                  // a system relation, whose rows are computed from the server's state
)

// Persistence is pg_class.relpersistence.
type Persistence byte

// The persistences.
const (
	Permanent Persistence = 'p'
	Unlogged  Persistence = 'u'
	Temporary Persistence = 't'
)

// OnCommit says what the end of each transaction does to a temporary table.
type OnCommit uint8

// The ON COMMIT actions.
const (
	PreserveRows OnCommit = iota
	DeleteRows
	DropTable
)

// Table is anything that a query can read rows from. Its Parent is its schema.
type Table struct {
	Header
	Kind        TableKind `json:",omitzero"`
	Persistence Persistence
	OnCommit    OnCommit `json:",omitzero"`
	// Columns keeps dropped columns, so that a position never changes and attnum is the position plus one.
	Columns []Column
	Options Options `json:",omitzero"` // WITH (...), as declared
	// TriggersOff is set by DISABLE TRIGGER ALL: changes to the table are not held to foreign keys, and do not cascade.
	TriggersOff bool `json:",omitzero"`

	// Query is a view's SELECT, to be bound in Scope.Inside(view). Its outputs are the Columns, by position.
	Query string `json:",omitzero"`
	Pins  []Pin  `json:",omitzero"`
}

// Pin fixes what a name in a view's text means, whatever is renamed or added later.
type Pin struct {
	Schema, Name string // as written
	Relation     OID
	Columns      []string // by position, as they were named then
}

// Identity is pg_attribute.attidentity, or zero for an ordinary column.
type Identity byte

// The kinds of identity column.
const (
	IdentityAlways    Identity = 'a'
	IdentityByDefault Identity = 'd'
)

// Column is one column of a Table. Its expressions name columns without a qualifier.
type Column struct {
	Name    string
	Type    types.Type
	NotNull bool `json:",omitzero"`
	Dropped bool `json:",omitzero"`
	// Default gives the value that an INSERT omits, or is "" for NULL.
	// A serial or identity column has nextval('OID'::regclass), which no rename disturbs.
	Default  string   `json:",omitzero"`
	Identity Identity `json:",omitzero"`
	// Generated computes a stored generated column from the other columns of its row, or is "".
	Generated string `json:",omitzero"`
	// Missing is its value in rows that were written before the column was added.
	Missing   Datum  `json:",omitzero"`
	Storage   byte   `json:",omitzero"` // attstorage as declared, or zero for the type's; it changes nothing
	Collation string `json:",omitzero"` // as declared, or "" for the default; every collation is C
	Comment   string `json:",omitzero"`
	Keyed     bool   `json:"-"` // of a system relation: an equality on it is a lookup, not a scan
}

// Column returns the position of the column with the name, or -1. Dropped columns have no name to find.
func (t *Table) Column(name string) int {
	for i := range t.Columns {
		if c := &t.Columns[i]; c.Name == name && !c.Dropped {
			return i
		}
	}
	return -1
}

// Live yields the columns that are not dropped, with their positions.
func (t *Table) Live() iter.Seq2[int, *Column] {
	return func(yield func(int, *Column) bool) {
		for i := range t.Columns {
			if c := &t.Columns[i]; !c.Dropped && !yield(i, c) {
				return
			}
		}
	}
}

// Names returns the names of the columns at the positions.
func (t *Table) Names(positions []int) []string {
	names := make([]string, len(positions))
	for i, p := range positions {
		names[i] = t.Columns[p].Name
	}
	return names
}

// IsTemporary reports whether the table or view belongs to one session.
func (t *Table) IsTemporary() bool { return t.Persistence == Temporary }

// Clone returns a copy of t whose Columns may be edited too.
func (t *Table) Clone() *Table {
	t = Copy(t)
	t.Columns = slices.Clone(t.Columns)
	return t
}

// Datum is a value that can be stored in the catalog.
type Datum struct{ types.Value }

type storedDatum struct {
	Scalar *int64 `json:",omitzero"`
	Bytes  []byte `json:",omitzero"`
}

// IsZero keeps a NULL out of the stored form.
func (d Datum) IsZero() bool { return d.IsNull() }

// MarshalJSON writes the value's representation, which does not depend on any setting.
func (d Datum) MarshalJSON() ([]byte, error) {
	if d.IsScalar() {
		return json.Marshal(storedDatum{Scalar: new(d.Int())})
	}
	return json.Marshal(storedDatum{Bytes: d.Bytes()})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (d *Datum) UnmarshalJSON(data []byte) error {
	var s storedDatum
	err := json.Unmarshal(data, &s)
	if d.Value = types.Bytes(s.Bytes); s.Scalar != nil {
		d.Value = types.Int(*s.Scalar)
	}
	return err
}

// Sequence is a counter's definition; the engine holds its value. Its Parent is its schema.
type Sequence struct {
	Header
	Persistence                       Persistence
	Type                              types.Type // smallint, integer or bigint
	Start, Increment, Min, Max, Cache int64
	Cycle                             bool `json:",omitzero"`
	OwnedBy                           Use  `json:",omitzero"` // the column that it is dropped with, if OID is set
}

// Next returns the default of a column that takes its values from the sequence.
func (s *Sequence) Next() string { return fmt.Sprintf("nextval('%d'::regclass)", s.OID) }

// AsTable returns the virtual table whose one row shows the sequence's state.
func (s *Sequence) AsTable() *Table {
	return &Table{Header: s.Header, Kind: Virtual, Persistence: s.Persistence, Columns: []Column{
		{Name: "last_value", Type: types.Int8, NotNull: true},
		{Name: "log_cnt", Type: types.Int8, NotNull: true},
		{Name: "is_called", Type: types.Boolean, NotNull: true},
	}}
}

// ConstraintKind is pg_constraint.contype.
type ConstraintKind byte

// The kinds of constraint.
const (
	PrimaryKey ConstraintKind = 'p'
	Unique     ConstraintKind = 'u'
	Check      ConstraintKind = 'c'
	ForeignKey ConstraintKind = 'f'
	NotNull    ConstraintKind = 'n' // only gives a name to Column.NotNull, which is what writers read
)

// Action is what a foreign key does when the row it points at changes, as in pg_constraint.confdeltype.
type Action byte

// The referential actions.
const (
	NoAction   Action = 'a'
	Restrict   Action = 'r'
	Cascade    Action = 'c'
	SetNull    Action = 'n'
	SetDefault Action = 'd'
)

// Constraint is a rule on a table's rows. Its Parent is the table.
type Constraint struct {
	Header
	Kind    ConstraintKind
	Columns []int  // positions in the table; for a check, the columns that it reads
	Check   string `json:",omitzero"` // a boolean expression that must not be false
	// Index enforces a primary key or a unique constraint, and has its name.
	// For a foreign key it is the other table's unique index on References.Columns, in any order.
	Index      OID       `json:",omitzero"`
	References Reference `json:",omitzero"`

	Deferrable bool `json:",omitzero"`
	Deferred   bool `json:",omitzero"` // INITIALLY DEFERRED
	NotValid   bool `json:",omitzero"` // rows older than the constraint were not checked; new ones are
}

// Reference is the far end of a foreign key.
type Reference struct {
	Table              OID
	Columns            []int // paired with Constraint.Columns
	OnUpdate, OnDelete Action
	MatchFull          bool `json:",omitzero"`
}
