// Package jsonb holds JSON in a flat form that is read in place, and reads and writes JSON text.
//
// A value is a byte for its Kind, then:
//
//	string   its bytes
//	number   its stored form as a decimal
//	array    the elements, where each ends, and their count
//	object   the keys and values, then for each pair where its key starts, its value starts and its value ends, and their count
//
// Offsets and counts are little-endian uint32s, and offsets count from the Kind. A child is so a substring of
// its parent, and a value is written in one pass. An object's table is sorted by key, shorter keys first.
// No value is nested deeper than maxDepth, so the functions here may recurse.
package jsonb

import (
	"encoding/binary"
	"iter"
	"strings"

	"vorodb/internal/types/decimal"
	"vorodb/internal/types/limit"
)

// Value is a JSON value in the flat form. The empty Value stands for one that is absent.
type Value string

// Kind is the kind of a JSON value. Kinds are in the order that jsonb sorts them.
type Kind byte

// The kinds.
const (
	Absent Kind = iota
	Null
	String
	Number
	False
	True
	Array
	Object
)

// String returns the name that jsonb_typeof gives.
func (k Kind) String() string {
	return [...]string{"", "null", "string", "number", "boolean", "boolean", "array", "object"}[k]
}

// Kind returns v's kind.
func (v Value) Kind() Kind {
	if v == "" {
		return Absent
	}
	return Kind(v[0])
}

// Text returns a string's content.
func (v Value) Text() string { return string(v[1:]) }

// Number returns a number's value.
func (v Value) Number() decimal.Decimal { return decimal.Decode(string(v[1:])) }

func (v Value) word(offset int) int {
	w := v[offset : offset+4]
	return int(w[0]) | int(w[1])<<8 | int(w[2])<<16 | int(w[3])<<24
}

// Len returns the number of an array's elements or an object's pairs, and 0 for a scalar.
func (v Value) Len() int {
	if v.Kind() < Array {
		return 0
	}
	return v.word(len(v) - 4)
}

// Member returns child i, which must exist, and its key if v is an object.
func (v Value) Member(i int) (string, Value) {
	n := v.Len()
	if v.Kind() == Object {
		entry := len(v) - 4 - 12*(n-i)
		start := v.word(entry + 4)
		return string(v[v.word(entry):start]), v[start:v.word(entry+8)]
	}
	entry, start := len(v)-4-4*(n-i), 1
	if i > 0 {
		start = v.word(entry - 4)
	}
	return "", v[start:v.word(entry)]
}

// Members lists an object's pairs, or an array's elements with empty keys.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for i, n := 0, v.Len(); i < n && yield(v.Member(i)); i++ {
		}
	}
}

// Index returns an array's element i, counted from the end if i is negative.
func (v Value) Index(i int) Value {
	n := v.Len()
	if i < 0 {
		i += n
	}
	if v.Kind() != Array || i < 0 || i >= n {
		return ""
	}
	_, element := v.Member(i)
	return element
}

// Field returns an object's value for a key.
func (v Value) Field(key string) Value {
	if v.Kind() != Object {
		return ""
	}
	// Each lookup of a filter comes here, so the search is written out.
	n := v.Len()
	for table, low, high := len(v)-4-12*n, 0, n; low < high; {
		middle := (low + high) / 2
		entry := table + 12*middle
		start := v.word(entry + 4)
		switch order := compareKeys(key, string(v[v.word(entry):start])); {
		case order == 0:
			return v[start:v.word(entry+8)]
		case order < 0:
			high = middle
		default:
			low = middle + 1
		}
	}
	return ""
}

func compareKeys(a, b string) int {
	if len(a) != len(b) {
		return len(a) - len(b)
	}
	if a == b {
		return 0
	}
	return strings.Compare(a, b)
}

// Has is the operator ?: whether s is a key of v, a string among its elements, or v itself.
func (v Value) Has(s string) bool {
	if v.Kind() == Object {
		return v.Field(s) != ""
	}
	for _, element := range v.Members() {
		if element.Kind() == String && element.Text() == s {
			return true
		}
	}
	return v.Kind() == String && v.Text() == s
}

// Contains is the operator @>.
func (v Value) Contains(env limit.Env, part Value) (found bool, err error) {
	c := containment{env: env}
	if v.Kind() == Array && part.Kind() < Array {
		found = c.holds(v, part)
	} else {
		found = c.contains(v, part)
	}
	return found, c.err
}

// containment is one test by @>, which takes quadratic time on arrays of containers. After an error it finds nothing.
type containment struct {
	env limit.Env
	err error
}

func (c *containment) contains(v, part Value) bool {
	switch kind := v.Kind(); {
	case kind != part.Kind():
		return false
	case kind < Array:
		return v == part || kind == Number && v.Number().Cmp(part.Number()) == 0
	case kind == Array && min(v.Len(), part.Len()) > 32:
		return c.holdsAll(v, part)
	}
	for key, child := range part.Members() {
		if v.Kind() == Array && !c.holds(v, child) || v.Kind() == Object && !c.contains(v.Field(key), child) {
			return false
		}
	}
	return true
}

// goesOn reports whether the test may take another step, with so many bytes.
func (c *containment) goesOn(bytes int) bool {
	if c.err == nil {
		c.err = limit.Hold(c.env, bytes)
	}
	return c.err == nil
}

// holds reports whether some element of an array contains part.
func (c *containment) holds(array, part Value) bool {
	for i := 0; i < array.Len() && c.goesOn(0); i++ {
		if _, element := array.Member(i); c.contains(element, part) {
			return true
		}
	}
	return false
}

// holdsAll is contains for long arrays. It finds equal elements by hashing, to stay linear for scalars.
func (c *containment) holdsAll(array, parts Value) bool {
	const entrySize = 64
	keys, size := map[string]bool{}, 0
	var key []byte
	for _, element := range array.Members() {
		if key = element.appendKey(key[:0]); !keys[string(key)] {
			keys[string(key)], size = true, size+entrySize+len(key)
		}
		if !c.goesOn(size) {
			return false
		}
	}
	for _, part := range parts.Members() {
		if key = part.appendKey(key[:0]); !c.goesOn(0) || !keys[string(key)] && (part.Kind() < Array || !c.holds(array, part)) {
			return false
		}
	}
	return true
}

// AppendKey appends bytes that sort as v does, and that are a prefix of no other key.
func (v Value) AppendKey(dst []byte) []byte {
	if v.Kind() == Array && v.Len() == 0 {
		return append(dst, 0) // PostgreSQL sorts this before null, at the top level only
	}
	return v.appendKey(dst)
}

func (v Value) appendKey(dst []byte) []byte {
	dst = append(dst, v[0])
	switch v.Kind() {
	case String:
		return append(append(dst, v.Text()...), 0)
	case Number:
		return v.Number().AppendKey(dst)
	case Array, Object:
		dst = binary.BigEndian.AppendUint32(dst, uint32(v.Len()))
		for key, child := range v.Members() {
			dst = child.appendKey(append(append(dst, key...), 0))
		}
	}
	return dst
}
