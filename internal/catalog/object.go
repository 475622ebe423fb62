package catalog

import (
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"vorodb/internal/sqlerr"
)

// Object is a *Database, *Role, *Schema, *Extension, *Table, *Index, *Sequence or *Constraint.
type Object interface {
	Head() *Header
	Class() Class
	// Noun says what the object is, in the words of SQL and of error messages: "table", "view", "role".
	Noun() string
	// needs lists the objects that its own fields refer to.
	needs() []OID
}

// Header is what all objects have.
type Header struct {
	OID     OID
	Parent  OID `json:",omitzero"` // as its Class says: a relation's schema, a schema's database, a constraint's table
	Name    string
	Owner   OID     `json:",omitzero"`
	Comment string  `json:",omitzero"`
	Grants  []Grant `json:",omitzero"`
	Uses    []Use   `json:",omitzero"` // what its SQL text refers to
}

// Use records that an object's SQL text refers to another object, or to one column of it.
type Use struct {
	OID    OID
	Column int // a position, or Whole
}

// Whole stands where a column's position could, for the object as a whole.
const Whole = -1

// Head returns the header, which must not be changed once the object is in a catalog.
func (h *Header) Head() *Header { return h }

func (*Header) needs() []OID { return nil }

// Database is a set of schemas that a session connects to.
type Database struct {
	Header
	ConnectionLimit int             // -1 for none
	Settings        Options         `json:",omitzero"` // from ALTER DATABASE SET: the defaults of its sessions
	Defaults        []DefaultGrants `json:",omitzero"`
}

// Role is a user or a group.
type Role struct {
	Header
	Verifier        string `json:",omitzero"` // SCRAM-SHA-256$iterations:salt$storedkey:serverkey, or "" for no password
	Superuser       bool
	Login           bool
	CreateDB        bool
	CreateRole      bool
	Inherit         bool      // it has the privileges of the roles in MemberOf
	ConnectionLimit int       // -1 for none
	ValidUntil      time.Time `json:",omitzero"` // when the password expires, or zero for never
	MemberOf        []OID     `json:",omitzero"`
	Settings        Options   `json:",omitzero"` // from ALTER ROLE SET: the defaults of its sessions
}

// Schema is a name space for relations.
type Schema struct {
	Header
	Temporary bool `json:",omitzero"` // one session's pg_temp, dropped when the session ends
}

func (*Database) Class() Class   { return Databases }
func (*Role) Class() Class       { return Roles }
func (*Schema) Class() Class     { return Schemas }
func (*Extension) Class() Class  { return Extensions }
func (*Table) Class() Class      { return Relations }
func (*Index) Class() Class      { return Relations }
func (*Sequence) Class() Class   { return Relations }
func (*Constraint) Class() Class { return Constraints }

func (*Database) Noun() string   { return "database" }
func (*Role) Noun() string       { return "role" }
func (*Schema) Noun() string     { return "schema" }
func (*Extension) Noun() string  { return "extension" }
func (*Index) Noun() string      { return "index" }
func (*Sequence) Noun() string   { return "sequence" }
func (*Constraint) Noun() string { return "constraint" }
func (t *Table) Noun() string {
	if t.Kind == View {
		return "view"
	}
	return "table"
}

func (r *Role) needs() []OID       { return r.MemberOf }
func (e *Extension) needs() []OID  { return []OID{e.Schema} }
func (ix *Index) needs() []OID     { return []OID{ix.Table} }
func (s *Sequence) needs() []OID   { return []OID{s.OwnedBy.OID} }
func (k *Constraint) needs() []OID { return []OID{k.Parent, k.Index, k.References.Table} }

// Copy returns a shallow copy of o to edit. Its slices are shared with o: replace them, never write to them.
func Copy[T Object](o T) T {
	original := reflect.ValueOf(o).Elem()
	copied := reflect.New(original.Type())
	copied.Elem().Set(original)
	return copied.Interface().(T)
}

// Marshal returns an object's stored form: its noun and its fields, as JSON.
func Marshal(o Object) ([]byte, error) { return json.Marshal(map[string]Object{o.Noun(): o}) }

// Unmarshal reads what Marshal wrote.
func Unmarshal(data []byte) (Object, error) {
	var stored struct {
		Database    *Database
		Role        *Role
		Schema      *Schema
		Extension   *Extension
		Table, View *Table
		Index       *Index
		Sequence    *Sequence
		Constraint  *Constraint
	}
	err := json.Unmarshal(data, &stored)
	if err == nil {
		for _, field := range reflect.ValueOf(stored).Fields() {
			if !field.IsNil() {
				return field.Interface().(Object), nil
			}
		}
		err = fmt.Errorf("unknown kind in %.40q", data)
	}
	return nil, sqlerr.New(sqlerr.DataCorrupted, "invalid catalog entry: %w", err)
}
