package catalog

import "vorodb/internal/types"

// The oids that are fixed, as in PostgreSQL.
const (
	PostgresDatabase  OID = 5
	PostgresRole      OID = 10
	PgCatalog         OID = 11
	PublicSchema      OID = 2200 // of the first database; the others' have ordinary oids
	DatabaseOwner     OID = 6171 // a role that stands for whoever owns the database; it owns schema public
	InformationSchema OID = 13000
	// FirstOID is the first oid to give to a new object. Those below belong to the system and its types.
	FirstOID OID = 20000
)

// system holds the objects that every database shares and that are never stored.
var system = new(Catalog).Put(
	&Role{Header: Header{OID: DatabaseOwner, Name: "pg_database_owner"}, Inherit: true, ConnectionLimit: -1},
	&Schema{Header: Header{OID: PgCatalog, Name: "pg_catalog", Owner: PostgresRole,
		Comment: "system catalog schema", Grants: []Grant{{Everyone, Usage}}}},
	&Schema{Header: Header{OID: InformationSchema, Name: "information_schema", Owner: PostgresRole,
		Grants: []Grant{{Everyone, Usage}}}},
)

// RegisterSystem adds a relation of pg_catalog or information_schema to every Catalog.
// It may be called only while packages are initialised.
func RegisterSystem(t *Table) { system = system.Put(t) }

// Equal tells the source of a system relation's rows that only those with this value in a column are wanted.
type Equal struct {
	Column int
	Value  types.Value
}

// IsSystem reports whether o is pg_catalog, information_schema, one of their relations or pg_database_owner.
func IsSystem(o Object) bool { return system.Object(o.Head().OID) != nil }

// Bootstrap returns what a new data folder holds: the superuser postgres, with the SCRAM verifier, and its database.
func Bootstrap(verifier string) []Object {
	return append(NewDatabase(PostgresDatabase, PublicSchema, "postgres", PostgresRole), &Role{
		Header:   Header{OID: PostgresRole, Name: "postgres"},
		Verifier: verifier, ConnectionLimit: -1,
		Superuser: true, Login: true, CreateDB: true, CreateRole: true, Inherit: true,
	})
}

// DatabaseGrants are those that a new database has.
var DatabaseGrants = []Grant{{Everyone, Connect | CreateTemp}}

// NewDatabase returns a database, and then its schema public.
func NewDatabase(oid, public OID, name string, owner OID) []Object {
	return []Object{
		&Database{ConnectionLimit: -1, Header: Header{OID: oid, Name: name, Owner: owner,
			Grants: DatabaseGrants}},
		&Schema{Header: Header{OID: public, Parent: oid, Name: "public", Owner: DatabaseOwner,
			Comment: "standard public schema", Grants: []Grant{{Everyone, Usage}}}},
	}
}
