package catalog

import (
	"slices"
	"strings"

	"vorodb/internal/kernel"
	"vorodb/internal/types"
)

// Index is an index as it was declared. Its Parent is its table's schema.
type Index struct {
	Header
	Table   OID
	Method  string // as declared: "btree", "rpcl", "hnsw", "gin"; Kind says what serves it
	Keys    []Key
	Include []int   `json:",omitzero"` // INCLUDE columns, kept only to be shown
	Options Options `json:",omitzero"` // WITH (...), as declared and already checked
	// Predicate is a partial index's condition, or "". Like a key, it names columns without a qualifier.
	Predicate        string `json:",omitzero"`
	Unique           bool   `json:",omitzero"`
	NullsNotDistinct bool   `json:",omitzero"`
}

// Key is one column or expression of an Index.
type Key struct {
	Column     int        // a position in the table, or -1 for Expr
	Expr       string     `json:",omitzero"`
	Type       types.Type // of the column or the expression
	OpClass    string     `json:",omitzero"` // as declared, or "" for the type's default
	Descending bool       `json:",omitzero"`
	NullsFirst bool       `json:",omitzero"`
}

// IndexKind is the structure that serves an index.
type IndexKind uint8

// The kinds of index.
const (
	Ordered IndexKind = iota // sorted keys: btree, and hash
	Vector                   // one key, searched by distance
	Inert                    // gin, gist, brin: recorded, but nothing is stored and scans answer its queries
)

// Kind returns the structure that serves the index.
func (ix *Index) Kind() IndexKind { return MethodNamed(ix.Method).Kind }

// Borrowed reports whether the index was declared with one of pgvector's methods.
// The default cluster index serves it, and its Options have no effect.
func (ix *Index) Borrowed() bool { return ix.Method == "hnsw" || ix.Method == "ivfflat" }

// Metric returns the distance that a vector index serves.
func (ix *Index) Metric() kernel.Metric {
	switch _, suffix, _ := strings.Cut(ix.Keys[0].OpClass, "_"); suffix {
	case "ip_ops":
		return kernel.InnerProduct
	case "cosine_ops":
		return kernel.Cosine
	case "l1_ops":
		return kernel.L1
	}
	return kernel.L2
}

// IsKey reports whether the index makes some plain columns a key of the whole table, as a foreign key needs.
func (ix *Index) IsKey() bool {
	return ix.Unique && ix.Predicate == "" && !slices.ContainsFunc(ix.Keys, func(k Key) bool { return k.Column < 0 })
}

// Columns returns each key's column position, which is -1 for an expression.
func (ix *Index) Columns() []int {
	positions := make([]int, len(ix.Keys))
	for i, k := range ix.Keys {
		positions[i] = k.Column
	}
	return positions
}

// Option is one name = value of a WITH list.
type Option struct{ Name, Value string }

// Options is a WITH list, in the order declared.
type Options []Option

// Get returns an option's value, or "".
func (os Options) Get(name string) string {
	if i := slices.IndexFunc(os, func(o Option) bool { return o.Name == name }); i >= 0 {
		return os[i].Value
	}
	return ""
}

// Without returns a copy that lacks the option.
func (os Options) Without(name string) Options {
	return slices.DeleteFunc(slices.Clone(os), func(o Option) bool { return o.Name == name })
}

// Strings returns each option as name=value.
func (os Options) Strings() (list []string) {
	for _, o := range os {
		list = append(list, o.Name+"="+o.Value)
	}
	return list
}
