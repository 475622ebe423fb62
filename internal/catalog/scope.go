package catalog

import (
	"slices"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

// Scope is a catalog as one session sees it. It turns names into objects, and back.
type Scope struct {
	*Catalog
	DB         OID      // the session's database
	User       OID      // the current role
	SearchPath []string // unquoted schema names, "$user" and "pg_temp" among them
	TempSchema string   // the name that the session's temporary schema has or would have, such as "pg_temp_7"

	view *Table // whose text is being bound, if any
}

// Name is a relation's name as written. Schema is "" if it was not qualified.
type Name struct{ Schema, Name string }

// String returns the name as error messages give it, without quotes.
func (n Name) String() string {
	if n.Schema == "" {
		return n.Name
	}
	return n.Schema + "." + n.Name
}

// Inside returns the scope in which to bind a view's Query. There the user is the view's owner, and relations
// and their columns have the names that they had when the view was made; columns added since are Dropped.
func (s Scope) Inside(view *Table) Scope {
	s.User, s.view = view.Owner, view
	if IsSystem(view) {
		s.SearchPath, s.TempSchema, s.view = nil, "", nil
	}
	return s
}

// Schema returns the schema of that name, or nil. The name pg_temp stands for the session's own.
func (s Scope) Schema(name string) *Schema {
	if name == "pg_temp" {
		name = s.TempSchema
	}
	schema, _ := s.Named(Schemas, s.DB, name).(*Schema)
	return schema
}

// FindSchema is Schema with PostgreSQL's error for one that does not exist.
func (s Scope) FindSchema(name string) (*Schema, error) {
	if schema := s.Schema(name); schema != nil {
		return schema, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidSchemaName, `schema "%s" does not exist`, name)
}

// Local returns the object with an oid that a user gave. It is nil if there is none, or if that is another database's.
func (s Scope) Local(oid OID) Object {
	o := s.Object(oid)
	if db := s.DatabaseOf(o); db != 0 && db != s.DB {
		return nil
	}
	return o
}

// Path returns the schemas of the search path that exist and that the user may use. With implicit,
// the temporary schema and pg_catalog come first unless the path places them.
func (s Scope) Path(implicit bool) []*Schema {
	var path []*Schema
	add := func(name string) {
		if name == "$user" {
			name = s.NameOf(s.User)
		}
		if schema := s.Schema(name); schema != nil && !slices.Contains(path, schema) && s.mayUse(schema) == nil {
			path = append(path, schema)
		}
	}
	for _, name := range []string{"pg_temp", "pg_catalog"} {
		if implicit && !slices.Contains(s.SearchPath, name) {
			add(name)
		}
	}
	for _, name := range s.SearchPath {
		add(name)
	}
	return path
}

func (s Scope) mayUse(schema *Schema) error {
	switch {
	case !schema.Temporary:
		return s.Require(s.User, schema, Usage)
	case schema.Name != s.TempSchema:
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot access temporary tables of other sessions")
	}
	return nil
}

// Lookup returns the *Table, *Index or *Sequence that a name means, or nil if there is none.
// The error is for a schema that the user may not use.
func (s Scope) Lookup(name Name) (Object, error) {
	if o := s.pinned(name); o != nil {
		return o, nil
	}
	if name.Schema != "" {
		schema := s.Schema(name.Schema)
		if schema == nil {
			return nil, nil
		}
		if err := s.mayUse(schema); err != nil {
			return nil, err
		}
		return s.Named(Relations, schema.OID, name.Name), nil
	}
	for _, schema := range s.Path(true) {
		if o := s.Named(Relations, schema.OID, name.Name); o != nil {
			return o, nil
		}
	}
	return nil, nil
}

func (s Scope) pinned(name Name) Object {
	if s.view == nil {
		return nil
	}
	i := slices.IndexFunc(s.view.Pins, func(p Pin) bool { return p.Schema == name.Schema && p.Name == name.Name })
	if i < 0 {
		return nil
	}
	pin := s.view.Pins[i]
	t := s.Table(pin.Relation)
	if t == nil {
		return s.Object(pin.Relation)
	}
	t = t.Clone()
	t.Name = pin.Name
	for i := range t.Columns {
		if i < len(pin.Columns) {
			t.Columns[i].Name = pin.Columns[i]
		} else {
			t.Columns[i].Dropped = true
		}
	}
	return t
}

// Relation is Lookup with PostgreSQL's error for a relation that does not exist.
func (s Scope) Relation(name Name) (Object, error) {
	o, err := s.Lookup(name)
	if o == nil && err == nil {
		err = sqlerr.New(sqlerr.UndefinedTable, `relation "%s" does not exist`, name)
	}
	return o, err
}

// FindTable is Relation for a name that a query reads from. A sequence comes as its AsTable.
func (s Scope) FindTable(name Name) (*Table, error) {
	o, err := s.Relation(name)
	switch o := o.(type) {
	case *Table:
		return o, nil
	case *Sequence:
		return o.AsTable(), nil
	case *Index:
		err = sqlerr.New(sqlerr.WrongObjectType, `cannot open relation "%s"`, name.Name).
			WithDetail("This operation is not supported for indexes.")
	}
	return nil, err
}

// Find returns the database, role, schema or extension of that name, or PostgreSQL's error.
func (s Scope) Find(class Class, name string) (Object, error) {
	noun, code, parent := "extension", sqlerr.UndefinedObject, s.DB
	switch class {
	case Databases:
		noun, code, parent = "database", sqlerr.InvalidCatalogName, 0
	case Roles:
		noun, parent = "role", 0
	case Schemas:
		noun, code = "schema", sqlerr.InvalidSchemaName
	}
	if o := s.Named(class, parent, name); o != nil {
		return o, nil
	}
	return nil, sqlerr.New(code, `%s "%s" does not exist`, noun, name)
}

// Visible reports whether a relation's bare name finds it.
func (s Scope) Visible(relation Object) bool {
	h := relation.Head()
	o, _ := s.Lookup(Name{Name: h.Name})
	return o != nil && o.Head().OID == h.OID
}

// Qualified returns a relation's name with its schema, quoted as SQL needs.
func (s Scope) Qualified(relation Object) string {
	h := relation.Head()
	schema := s.NameOf(h.Parent)
	if schema == s.TempSchema {
		schema = "pg_temp"
	}
	return types.QuoteIdent(schema) + "." + types.QuoteIdent(h.Name)
}

// Shortest is Qualified without the schema where the search path makes it needless.
func (s Scope) Shortest(relation Object) string {
	if s.Visible(relation) {
		return types.QuoteIdent(relation.Head().Name)
	}
	return s.Qualified(relation)
}

// Objects yields the database's extensions, and its schemas, each followed by its relations.
func (s Scope) Objects(yield func(Object) bool) {
	for extension := range s.Children(Extensions, s.DB) {
		if !yield(extension) {
			return
		}
	}
	for schema := range s.Children(Schemas, s.DB) {
		if !yield(schema) {
			return
		}
		for relation := range s.Children(Relations, schema.Head().OID) {
			if !yield(relation) {
				return
			}
		}
	}
}
