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
// No value is nested deeper than MaxDepth, so the functions here may recurse.
package jsonb

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"strings"

	"vorodb/internal/types/decimal"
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

// member returns child i of n, and its key if v is an object.
func (v Value) member(i, n int) (string, Value) {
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
		for i, n := 0, v.Len(); i < n && yield(v.member(i, n)); i++ {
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
	_, element := v.member(i, n)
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
func (v Value) Contains(part Value) bool {
	if v.Kind() == Array && part.Kind() < Array {
		return v.holds(part)
	}
	return v.contains(part)
}

func (v Value) contains(part Value) bool {
	switch kind := v.Kind(); {
	case kind != part.Kind():
		return false
	case kind < Array:
		return v == part || kind == Number && v.Number().Cmp(part.Number()) == 0
	case kind == Array && min(v.Len(), part.Len()) > 32:
		return v.holdsAll(part)
	}
	for key, child := range part.Members() {
		if v.Kind() == Array && !v.holds(child) || v.Kind() == Object && !v.Field(key).contains(child) {
			return false
		}
	}
	return true
}

// holds reports whether some element of an array contains part.
func (v Value) holds(part Value) bool {
	for _, element := range v.Members() {
		if element.contains(part) {
			return true
		}
	}
	return false
}

// holdsAll is contains for long arrays. It finds equal elements by hashing, to stay linear for scalars.
func (v Value) holdsAll(parts Value) bool {
	keys := make(map[string]bool, v.Len())
	for _, element := range v.Members() {
		keys[string(element.appendKey(nil))] = true
	}
	for _, part := range parts.Members() {
		if !keys[string(part.appendKey(nil))] && (part.Kind() < Array || !v.holds(part)) {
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

// Member is a pair of an object, or an element of an array with no key.
type Member struct {
	Key   string
	Value Value
}

// Build makes an array or an object. Of pairs with one key, the last stays. The caller bounds the depth.
func Build(kind Kind, members []Member) Value {
	out := []byte{byte(kind)}
	spans := make([]span, len(members))
	for i, m := range members {
		spans[i] = span{len(out), len(out) + len(m.Key), len(out) + len(m.Key) + len(m.Value)}
		out = append(append(out, m.Key...), m.Value...)
	}
	return Value(appendTable(out, 0, spans))
}

// span locates a member in the buffer that is being written.
type span struct{ key, value, end int }

// appendTable finishes the container that starts at out[start].
func appendTable(out []byte, start int, spans []span) []byte {
	isObject := Kind(out[start]) == Object
	if isObject {
		byKey := func(a, b span) int {
			return cmp.Or(cmp.Compare(a.value-a.key, b.value-b.key), slices.Compare(out[a.key:a.value], out[b.key:b.value]))
		}
		slices.SortFunc(spans, func(a, b span) int { return cmp.Or(byKey(a, b), b.key-a.key) })
		spans = slices.CompactFunc(spans, func(a, b span) bool { return byKey(a, b) == 0 })
	}
	for _, s := range spans {
		if isObject {
			out = binary.LittleEndian.AppendUint32(out, uint32(s.key-start))
			out = binary.LittleEndian.AppendUint32(out, uint32(s.value-start))
		}
		out = binary.LittleEndian.AppendUint32(out, uint32(s.end-start))
	}
	return binary.LittleEndian.AppendUint32(out, uint32(len(spans)))
}

// CheckDepth refuses a value that Build has nested too deeply.
func (v Value) CheckDepth() error {
	if v.deeperThan(MaxDepth) {
		return errDepth()
	}
	return nil
}

func (v Value) deeperThan(depth int) bool {
	for _, child := range v.Members() {
		if child.deeperThan(depth - 1) {
			return true
		}
	}
	return depth <= 0 && v.Kind() >= Array
}
