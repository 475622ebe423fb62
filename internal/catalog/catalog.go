// Package catalog holds the definitions of everything that SQL names: databases, roles, schemas, tables and the rest.
//
// A Catalog and the objects in it never change, so any goroutine may read them, and two equal *Catalog pointers
// mean equal contents. To change an object, copy it, edit the copy and Put it. Oids are unique across databases,
// and objects refer to each other only by oid and by column position, so a rename touches one object.
// Expressions are SQL text: the catalog knows nothing of the parser.
package catalog

import (
	"iter"
	"slices"

	"vorodb/internal/types"
)

// OID identifies an object in the whole server. Zero is no object.
type OID = types.OID

// Catalog is one immutable state of all definitions. The zero Catalog holds only the system objects.
type Catalog struct {
	root  *node
	count int
}

// A Class is a name space: under one parent, names are unique within a class.
type Class uint8

// The classes, each with its objects and their parent.
const (
	Databases   Class = iota + 1 // *Database, no parent
	Roles                        // *Role, no parent
	Schemas                      // *Schema in a database
	Extensions                   // *Extension in a database
	Relations                    // *Table, *Index and *Sequence in a schema
	Constraints                  // *Constraint of a table

	byOID  // every object, under its own oid
	byUsed // every object, under each object that it depends on
)

// keys lists the places where the tree files o.
func keys(o Object) []key {
	h := o.Head()
	ks := []key{{class: byOID, oid: h.OID}, {class: o.Class(), parent: h.Parent, name: h.Name}}
	for _, used := range o.needs() {
		if used != 0 {
			ks = append(ks, key{class: byUsed, parent: used, oid: h.OID})
		}
	}
	for _, use := range h.Uses {
		ks = append(ks, key{class: byUsed, parent: use.OID, oid: h.OID})
	}
	return ks
}

// Put returns the catalog with the objects added, each replacing the one that has its oid.
// It takes logarithmic time for each. The caller sees to it that names do not clash.
func (c *Catalog) Put(objects ...Object) *Catalog {
	for _, o := range objects {
		c = c.Delete(o.Head().OID)
		root := c.root
		for _, k := range keys(o) {
			root = root.put(k, o)
		}
		c = &Catalog{root, c.count + 1}
	}
	return c
}

// Delete returns the catalog without the object. What depends on it stays.
func (c *Catalog) Delete(oid OID) *Catalog {
	old := c.root.get(key{class: byOID, oid: oid})
	if old == nil {
		return c
	}
	root := c.root
	for _, k := range keys(old) {
		// Changes may be replayed in any order, so another object may have taken the name already.
		if root.get(k) == old {
			root = root.delete(k)
		}
	}
	return &Catalog{root, c.count - 1}
}

// Len returns the number of stored objects.
func (c *Catalog) Len() int { return c.count }

func (c *Catalog) find(k key) Object {
	if o := c.root.get(k); o != nil {
		return o
	}
	return system.root.get(k)
}

// Object returns the object with the oid, or nil.
func (c *Catalog) Object(oid OID) Object { return c.find(key{class: byOID, oid: oid}) }

// Named returns the object of a class that has the name under the parent, or nil.
func (c *Catalog) Named(class Class, parent OID, name string) Object {
	if o := c.find(key{class: class, parent: parent, name: name}); o != nil || class != Schemas {
		return o
	}
	return system.root.get(key{class: Schemas, name: name})
}

// Children yields a parent's objects of one class in order of name, the system's first.
func (c *Catalog) Children(class Class, parent OID) iter.Seq[Object] {
	return func(yield func(Object) bool) {
		shared := parent
		if class == Schemas {
			shared = 0
		}
		_ = system.root.each(class, shared, yield) && c.root.each(class, parent, yield)
	}
}

// All yields every stored object, in order of oid. System objects are not stored.
func (c *Catalog) All() iter.Seq[Object] {
	return func(yield func(Object) bool) { c.root.each(byOID, 0, yield) }
}

// Dependents yields, in order of oid, the objects that cannot outlive the given one: for a table,
// its indexes, constraints and sequences, the foreign keys that point at it and the views that read it.
// Containment in a schema or a database is not included; Children gives that.
func (c *Catalog) Dependents(oid OID) iter.Seq[Object] {
	return func(yield func(Object) bool) { c.root.each(byUsed, oid, yield) }
}

// Get returns the object with the oid if it is a T, else nil.
func Get[T Object](c *Catalog, oid OID) T {
	o, _ := c.Object(oid).(T)
	return o
}

// Only yields the objects that are a T.
func Only[T Object](objects iter.Seq[Object]) iter.Seq[T] {
	return func(yield func(T) bool) {
		for o := range objects {
			if t, ok := o.(T); ok && !yield(t) {
				return
			}
		}
	}
}

// Table returns the table, view or system relation with the oid, or nil.
func (c *Catalog) Table(oid OID) *Table { return Get[*Table](c, oid) }

// Index returns the index with the oid, or nil.
func (c *Catalog) Index(oid OID) *Index { return Get[*Index](c, oid) }

// Sequence returns the sequence with the oid, or nil.
func (c *Catalog) Sequence(oid OID) *Sequence { return Get[*Sequence](c, oid) }

// Database returns the database of that name, or nil.
func (c *Catalog) Database(name string) *Database {
	d, _ := c.Named(Databases, 0, name).(*Database)
	return d
}

// Role returns the role of that name, or nil.
func (c *Catalog) Role(name string) *Role {
	r, _ := c.Named(Roles, 0, name).(*Role)
	return r
}

// Indexes returns a table's indexes, oldest first.
func (c *Catalog) Indexes(table OID) []*Index {
	indexes := slices.Collect(Only[*Index](c.Dependents(table)))
	return slices.DeleteFunc(indexes, func(ix *Index) bool { return ix.Table != table })
}

// Constraints returns a table's constraints in order of name, which is the order of checking them.
func (c *Catalog) Constraints(table OID) []*Constraint {
	return slices.Collect(Only[*Constraint](c.Children(Constraints, table)))
}

// Referencing returns the foreign keys that point at a table, oldest first.
func (c *Catalog) Referencing(table OID) []*Constraint {
	constraints := slices.Collect(Only[*Constraint](c.Dependents(table)))
	return slices.DeleteFunc(constraints, func(k *Constraint) bool { return k.References.Table != table })
}

// HasForeignKeys reports whether a foreign key points from or at a table.
func (c *Catalog) HasForeignKeys(table OID) bool {
	for k := range Only[*Constraint](c.Dependents(table)) {
		if k.Kind == ForeignKey {
			return true
		}
	}
	return false
}

// ConstraintOf returns the primary key or unique constraint that the index enforces, or nil.
func (c *Catalog) ConstraintOf(index OID) *Constraint {
	for k := range Only[*Constraint](c.Dependents(index)) {
		if k.Kind != ForeignKey && k.Index == index {
			return k
		}
	}
	return nil
}

// PrimaryKey returns a table's primary key, or nil.
func (c *Catalog) PrimaryKey(table OID) *Constraint {
	for k := range Only[*Constraint](c.Children(Constraints, table)) {
		if k.Kind == PrimaryKey {
			return k
		}
	}
	return nil
}

// NameOf returns the name of the object with the oid, or "".
func (c *Catalog) NameOf(oid OID) string {
	if o := c.Object(oid); o != nil {
		return o.Head().Name
	}
	return ""
}

// IsIdentity reports whether a sequence serves an identity column.
func (c *Catalog) IsIdentity(s *Sequence) bool {
	t := c.Table(s.OwnedBy.OID)
	return t != nil && t.Columns[s.OwnedBy.Column].Identity != 0 && t.Columns[s.OwnedBy.Column].Default == s.Next()
}

// DatabaseOf returns the database that holds o, or zero if all share it.
func (c *Catalog) DatabaseOf(o Object) OID {
	for o != nil && o.Class() != Schemas && o.Class() != Extensions {
		o = c.Object(o.Head().Parent)
	}
	if o == nil {
		return 0
	}
	return o.Head().Parent
}
