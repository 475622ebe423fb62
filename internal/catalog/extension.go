package catalog

import "slices"

// Extension records a CREATE EXTENSION. It adds nothing: its types and functions always exist.
type Extension struct {
	Header
	Schema  OID
	Version string
}

// AvailableExtension is an extension that can be created. Its version is that of the original whose SQL is served.
type AvailableExtension struct {
	Name, Version, Comment string
	Limit                  string // what of the original is served, if not all
}

// VectorExtension is the name of pgvector.
const VectorExtension = "vector"

// AvailableExtensions lists pgvector, and those that frameworks create by themselves.
var AvailableExtensions = []AvailableExtension{
	{"pgcrypto", "1.4", "cryptographic functions", "only digest, hmac, gen_random_bytes and gen_random_uuid exist"},
	{"plpgsql", "1.0", "PL/pgSQL procedural language", "no function can be written in it"},
	{"uuid-ossp", "1.1", "generate universally unique identifiers (UUIDs)", "UUIDs of version 1 are not generated"},
	{VectorExtension, "0.8.1", "vector data type and ivfflat and hnsw access methods", ""},
}

// FindExtension returns the available extension of that name, or nil.
func FindExtension(name string) *AvailableExtension {
	if i := slices.IndexFunc(AvailableExtensions, func(e AvailableExtension) bool { return e.Name == name }); i >= 0 {
		return &AvailableExtensions[i]
	}
	return nil
}

// Extension returns the database's extension of that name, or nil.
func (s Scope) Extension(name string) *Extension {
	e, _ := s.Named(Extensions, s.DB, name).(*Extension)
	return e
}

// VectorSchema returns the name of the schema that shows the vector types and functions: their extension's, or else public.
func (s Scope) VectorSchema() string {
	if e := s.Extension(VectorExtension); e != nil {
		return s.NameOf(e.Schema)
	}
	return "public"
}
