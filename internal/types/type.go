// Package types holds SQL's values and types: their names and oids, their text and binary forms, and their order.
//
// A Value is NULL, a 64-bit scalar or immutable bytes, and a Type says how to read it. The bytes are flat
// and hold no pointers, so they go to disk as they are. These hold for every type:
//
//   - A parsed value never shares memory with its input.
//   - The text and binary forms are PostgreSQL's, and so are the SQLSTATEs of bad input.
//   - Keys sort as their values compare, and are equal exactly when the values are. Text sorts by its bytes.
//
// Everything here may be used concurrently.
package types

import (
	"iter"
	"slices"
	"strings"
	"time"

	"vorodb/internal/types/limit"
)

// OID identifies a type or an object of the catalog.
type OID uint32

// Type is a SQL type with its modifier, such as the 3 of vector(3). The zero Type is no type.
type Type struct {
	OID OID
	Mod int32 // encoded as in pg_attribute.atttypmod, or NoMod
}

// NoMod is the modifier of a type that has none.
const NoMod = -1

// Category groups the types that overload resolution treats alike, as pg_type.typcategory does.
type Category byte

// The categories that are asked for by name. The table of types has others.
const (
	categoryArray    Category = 'A'
	CategoryDateTime Category = 'D'
	categoryPseudo   Category = 'P'
	CategoryString   Category = 'S'
)

// Env is what text forms need from a session. A nil Env stands for UTC, the present moment, no names and no budget.
type Env interface {
	limit.Env
	// Location is the session's time zone.
	Location() *time.Location
	// TransactionTime is when the transaction began.
	TransactionTime() time.Time
	// ISOIntervals reports whether IntervalStyle is iso_8601.
	ISOIntervals() bool
	// ObjectOID finds the object that a value of t, a reg* type, names. The name is as the user wrote it.
	ObjectOID(t Type, name string) (OID, error)
	// ObjectName prints an object as the reg* type t does. It returns "" if there is no such object.
	ObjectName(t Type, oid OID) string
}

// Info holds the facts about a type that pg_type shows.
type Info struct {
	Name      string // typname, such as int4
	SQLName   string // as format_type prints it, such as integer
	Len       int16  // typlen, which is PostgreSQL's length and not Width
	Category  Category
	Preferred bool
	Elem      OID    // of an array, an int2vector or an oidvector
	Array     OID    // of arrays of this type, or 0
	Input     string // typinput, such as array_in
	Collation OID
	Extension bool // it belongs to the extension vector, and so to its schema

	codec
}

// Info returns the facts about t, which must not be changed.
func (t Type) Info() *Info {
	if int(t.OID) < len(infoByOID) && infoByOID[t.OID] != nil {
		return infoByOID[t.OID]
	}
	return &invalidInfo
}

var (
	infoByOID   [1 << 14]*Info // not a map, since it is read for each value that is parsed or printed
	typeByName  = map[string]Type{}
	allTypes    []Type
	invalidInfo = Info{Name: "???", SQLName: "???"}
)

// ByOID returns the type with this oid, with no modifier.
func ByOID(oid OID) (Type, bool) {
	t := Type{oid, NoMod}
	return t, t.Info() != &invalidInfo
}

// ByName returns the type with this pg_type name, such as int4 or _text.
// The parser has already turned SQL's own spellings, such as integer, into these.
func ByName(name string) (Type, bool) {
	t, ok := typeByName[name]
	return t, ok
}

// All lists every type, arrays included.
func All() iter.Seq[Type] { return slices.Values(allTypes) }

// Base returns t without its modifier.
func (t Type) Base() Type { return Type{t.OID, NoMod} }

// Is reports whether t and u are one type, whatever their modifiers.
func (t Type) Is(u Type) bool { return t.OID == u.OID }

// Name returns t's name in pg_type, which also names a result column that is a cast to t.
func (t Type) Name() string { return t.Info().Name }

// Category returns t's category.
func (t Type) Category() Category { return t.Info().Category }

// IsArray reports whether t's values are arrays. Those of int2vector and oidvector are.
func (t Type) IsArray() bool { return t.Info().Elem != 0 }

// IsInteger reports whether t is smallint, integer or bigint.
func (t Type) IsInteger() bool { return t.Is(Int2) || t.Is(Int4) || t.Is(Int8) }

// IsFloat reports whether t is real or double precision, whose values are read with Value.Float.
func (t Type) IsFloat() bool { return t.Is(Float4) || t.Is(Float8) }

// IsVector reports whether t is vector or halfvec. Its modifier is then its dimension.
func (t Type) IsVector() bool { return t.Is(Vector) || t.Is(HalfVec) }

// IsReg reports whether t is an oid that prints as a name, such as regclass.
func (t Type) IsReg() bool { return strings.HasPrefix(t.Name(), "reg") }

// IsPseudo reports whether t is a type that no column may have.
func (t Type) IsPseudo() bool { return t.Category() == categoryPseudo || t.Is(Unknown) }

// Elem returns the type of an array's elements, with t's modifier, or the zero Type if t is no array.
func (t Type) Elem() Type { return t.related(t.Info().Elem) }

// Array returns the type of arrays of t, with t's modifier, or the zero Type if there is none.
func (t Type) Array() Type { return t.related(t.Info().Array) }

func (t Type) related(oid OID) Type {
	if oid == 0 {
		return Type{}
	}
	return Type{oid, t.Mod}
}

// Width returns how many bytes hold a scalar of type t, or -1 if t's values are bytes.
// The scalar is a signed integer of that width, except that a float is always its 64 bits.
// Oids are unsigned, so they take 8 bytes.
func (t Type) Width() int {
	if width := t.Info().width; width > 0 {
		return width
	}
	return -1
}
