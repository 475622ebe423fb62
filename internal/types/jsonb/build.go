package jsonb

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"unsafe"

	"vorodb/internal/types/limit"
)

// Builder writes a value straight into the flat form, so it takes little more memory than its result.
// It keeps its first error, after which it does nothing.
type Builder struct {
	Env limit.Env

	out   []byte
	kind  Kind // of the innermost open container
	start int  // where that begins in out
	depth int
	ends  []uint32 // the tables of the open arrays
	pairs []pair   // and those of the open objects
	err   error
}

// pair is an entry of an object's table.
type pair struct{ key, value, end uint32 }

// Add adds a member to the open container, or else is the whole value. Only an object looks at the key.
// Of its pairs with one key, the last stays.
func (b *Builder) Add(key string, v Value) {
	if b.check(len(key) + len(v)); b.err != nil {
		return
	}
	if v.deeperThan(maxDepth - b.depth) {
		b.Fail(errDepth())
	}
	b.member(key, func() { b.out = append(b.out, v...) })
}

// Nest is Add for an array or an object whose members fill adds.
func (b *Builder) Nest(key string, kind Kind, fill func()) {
	if b.check(len(key)); b.err == nil {
		b.member(key, func() { b.container(kind, fill) })
	}
}

// Expect comes first, if at all. It makes room for a value of some size and so many elements of arrays, which saves the garbage of growing.
func (b *Builder) Expect(size, elements int) {
	if b.Fail(limit.Hold(b.Env, size+4*elements)); b.err == nil {
		b.out, b.ends = make([]byte, 0, size), make([]uint32, 0, elements)
	}
}

// Fail records an error, unless there is one already.
func (b *Builder) Fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

// Value returns what has been built. Nothing may be added afterwards.
func (b *Builder) Value() (Value, error) {
	if b.check(0); b.err != nil {
		return "", b.err
	}
	if cap(b.out)-len(b.out) > len(b.out)/4 {
		return Value(b.out), nil // a copy, which leaves the spare room behind
	}
	return Value(unsafe.String(unsafe.SliceData(b.out), len(b.out))), nil
}

func (b *Builder) check(more int) {
	if b.err == nil {
		b.err = limit.Check(b.Env, len(b.out)+4*len(b.ends)+12*len(b.pairs)+more)
	}
}

func (b *Builder) offset() uint32 { return uint32(len(b.out) - b.start) }

// member enters the value that write appends in the open container's table.
func (b *Builder) member(key string, write func()) {
	if b.kind != Object {
		write()
		b.ends = append(b.ends, b.offset())
		return
	}
	if b.pairs == nil {
		b.pairs = make([]pair, 0, 8)
	}
	start := b.offset()
	b.out = append(b.out, key...)
	write()
	b.pairs = append(b.pairs, pair{start, start + uint32(len(key)), b.offset()})
}

func (b *Builder) container(kind Kind, fill func()) {
	if b.depth == maxDepth {
		b.Fail(errDepth())
		return
	}
	outerKind, outerStart, outerEnds, outerPairs := b.kind, b.start, len(b.ends), len(b.pairs)
	b.kind, b.start, b.depth = kind, len(b.out), b.depth+1
	b.out = append(b.out, byte(kind))
	if fill(); b.err != nil {
		return
	}
	ends, pairs := b.ends[outerEnds:], b.sorted(b.pairs[outerPairs:])
	out, le := slices.Grow(b.out, 4*len(ends)+12*len(pairs)+4), binary.LittleEndian
	for _, end := range ends {
		out = le.AppendUint32(out, end)
	}
	for _, p := range pairs {
		out = le.AppendUint32(le.AppendUint32(le.AppendUint32(out, p.key), p.value), p.end)
	}
	b.out = le.AppendUint32(out, uint32(len(ends)+len(pairs)))
	b.kind, b.start, b.depth = outerKind, outerStart, b.depth-1
	b.ends, b.pairs = b.ends[:outerEnds], b.pairs[:outerPairs]
}

// sorted orders the open object's pairs, and keeps the last of each key.
func (b *Builder) sorted(pairs []pair) []pair {
	object := b.out[b.start:]
	byKey := func(p, q pair) int {
		return cmp.Or(cmp.Compare(p.value-p.key, q.value-q.key), bytes.Compare(object[p.key:p.value], object[q.key:q.value]))
	}
	b.Fail(limit.Sort(b.Env, pairs, func(p, q pair) int { return cmp.Or(byKey(p, q), cmp.Compare(q.value, p.value)) }))
	return slices.CompactFunc(pairs, func(p, q pair) bool { return byKey(p, q) == 0 })
}

func (v Value) deeperThan(depth int) bool {
	if v.Kind() < Array || len(v) <= depth { // each level takes some bytes
		return false
	}
	for _, child := range v.Members() {
		if child.deeperThan(depth - 1) {
			return true
		}
	}
	return depth <= 0
}
