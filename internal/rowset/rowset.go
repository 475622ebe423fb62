// Package rowset holds sets of row ids as bitmaps in a shallow tree.
//
// Membership costs three loads, and a change copies only the path to one leaf, so every commit can
// leave a frozen set behind for its readers. Compressed bitmaps would be smaller, but slower at both.
package rowset

import (
	"iter"
	"math/bits"
	"slices"
)

// ID identifies one version of a row in its table.
type ID = uint64

// Private is the first id of the rows that a transaction has not committed yet. It fits a bigint, as ctid needs.
const Private ID = 1 << 62

// LeafWords is the number of 64-bit words in a leaf, and LeafIDs the number of ids that it spans.
const (
	LeafWords = 128
	LeafIDs   = 64 * LeafWords

	fanOut    = 128
	branchIDs = fanOut * LeafIDs
)

// Set is a set of ids. The zero Set is empty. A frozen Set may be copied, and read concurrently;
// changing a copy leaves the others as they were.
type Set struct {
	roots [2][]*branch // the ids below Private, and those from it on
	count int
	owner *owner // nil when frozen
}

// owner marks the nodes that only one Set can reach, which it may change in place.
type owner struct{ _ byte }

type branch struct {
	owner  *owner
	leaves [fanOut]*leaf
}

type leaf struct {
	owner *owner
	words [LeafWords]uint64
}

var emptyLeaf leaf

// Freeze returns a copy of s that later changes to s do not affect.
func (s *Set) Freeze() Set {
	if s.owner != nil {
		s.owner = nil
	}
	return *s
}

// Len returns the number of ids in s.
func (s *Set) Len() int { return s.count }

func half(id ID) ID { return id / Private % 2 }

func (s *Set) leaf(id ID) *leaf {
	if root, i := s.roots[half(id)], id&^Private/branchIDs; i < uint64(len(root)) && root[i] != nil {
		if l := root[i].leaves[id/LeafIDs%fanOut]; l != nil {
			return l
		}
	}
	return &emptyLeaf
}

// ownLeaf returns the leaf that spans id, ready to be changed.
func (s *Set) ownLeaf(id ID) *leaf {
	if s.owner == nil {
		s.owner = new(owner)
		s.roots = [2][]*branch{slices.Clone(s.roots[0]), slices.Clone(s.roots[1])}
	}
	root, i := &s.roots[half(id)], int(id&^Private/branchIDs)
	if i >= len(*root) {
		*root = append(*root, make([]*branch, i+1-len(*root))...)
	}
	b := (*root)[i]
	if b == nil {
		b = &branch{owner: s.owner}
	} else if b.owner != s.owner {
		b = &branch{s.owner, b.leaves}
	}
	(*root)[i] = b
	l := &b.leaves[id/LeafIDs%fanOut]
	if *l == nil {
		*l = &leaf{owner: s.owner}
	} else if (*l).owner != s.owner {
		*l = &leaf{s.owner, (*l).words}
	}
	return *l
}

// Word returns the 64 bits of the word that holds id. Bit 0 stands for id rounded down to a multiple of 64.
func (s *Set) Word(id ID) uint64 { return s.leaf(id).words[id/64%LeafWords] }

// SetWord replaces what Word returns.
func (s *Set) SetWord(id ID, word uint64) {
	if old := s.Word(id); old != word {
		s.ownLeaf(id).words[id/64%LeafWords] = word
		s.count += bits.OnesCount64(word) - bits.OnesCount64(old)
	}
}

// Contains reports whether id is in s.
func (s *Set) Contains(id ID) bool { return s.Word(id)>>(id%64)&1 != 0 }

// Add puts id in s.
func (s *Set) Add(id ID) { s.SetWord(id, s.Word(id)|1<<(id%64)) }

// Remove takes id out of s.
func (s *Set) Remove(id ID) { s.SetWord(id, s.Word(id)&^(1<<(id%64))) }

// AddWord adds first+i for each bit i of word.
func (s *Set) AddWord(first ID, word uint64) {
	s.SetWord(first, s.Word(first)|word<<(first%64))
	if rest := word >> (64 - first%64); rest != 0 {
		s.SetWord(first+64, s.Word(first+64)|rest)
	}
}

// Leaf returns the words of the leaf that spans id, which must not be changed.
func (s *Set) Leaf(id ID) *[LeafWords]uint64 { return &s.leaf(id).words }

// SetLeaf replaces what Leaf returns with a copy of words.
func (s *Set) SetLeaf(id ID, words *[LeafWords]uint64) {
	n := count(words[:])
	if old := s.leaf(id); old != &emptyLeaf {
		s.count -= count(old.words[:])
	} else if n == 0 {
		return
	}
	s.count += n
	s.ownLeaf(id).words = *words
	if n == 0 {
		s.roots[half(id)][id&^Private/branchIDs].leaves[id/LeafIDs%fanOut] = nil
	}
}

func count(words []uint64) (n int) {
	for _, w := range words {
		n += bits.OnesCount64(w)
	}
	return n
}

// Leaves yields, in order, the first id of each leaf that may hold ids from lo up to hi.
func (s *Set) Leaves(lo, hi ID) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for id, ok := s.nextLeaf(lo); ok && id < hi && yield(id); id, ok = s.nextLeaf(id + LeafIDs) {
		}
	}
}

func (s *Set) nextLeaf(id ID) (ID, bool) {
	for id -= id % LeafIDs; ; {
		root, i := s.roots[half(id)], id&^Private/branchIDs
		switch {
		case i >= uint64(len(root)) && id >= Private:
			return 0, false
		case i >= uint64(len(root)):
			id = Private
		case root[i] == nil:
			id += branchIDs - id%branchIDs
		case root[i].leaves[id/LeafIDs%fanOut] == nil:
			id += LeafIDs
		default:
			return id, true
		}
	}
}

// End is above every id.
const End = ^ID(0)

// Next returns the least id in s that is at least from, or End.
func (s *Set) Next(from ID) ID {
	for first := range s.Leaves(from, End) {
		words := s.Leaf(first)
		for id := max(from, first); id < first+LeafIDs; id += 64 - id%64 {
			if w := words[id/64%LeafWords] >> (id % 64); w != 0 {
				return id + ID(bits.TrailingZeros64(w))
			}
		}
	}
	return End
}

// Words yields the words that are not zero, in order, each with the id of its bit 0.
func (s *Set) Words() iter.Seq2[ID, uint64] {
	return func(yield func(ID, uint64) bool) {
		for first := range s.Leaves(0, End) {
			for i, w := range s.Leaf(first) {
				if w != 0 && !yield(first+64*ID(i), w) {
					return
				}
			}
		}
	}
}

// All yields the ids in order.
func (s *Set) All() iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for first, w := range s.Words() {
			for ; w != 0; w &= w - 1 {
				if !yield(first + ID(bits.TrailingZeros64(w))) {
					return
				}
			}
		}
	}
}

// Count returns the number of ids from lo up to hi.
func (s *Set) Count(lo, hi ID) (n int) {
	for first := range s.Leaves(lo, hi) {
		words := s.Leaf(first)
		from, to := max(lo, first)-first, min(hi, first+LeafIDs)-first
		if from >= to {
			continue
		}
		n += count(words[from/64:(to+63)/64]) - bits.OnesCount64(words[from/64]&(1<<(from%64)-1))
		if to%64 != 0 {
			n -= bits.OnesCount64(words[to/64] >> (to % 64))
		}
	}
	return n
}

// Or adds the ids of other to s.
func (s *Set) Or(other *Set) { s.combine(other, other, func(a, b uint64) uint64 { return a | b }) }

// And removes from s the ids that other lacks.
func (s *Set) And(other *Set) { s.combine(other, s, func(a, b uint64) uint64 { return a & b }) }

// AndNot removes the ids of other from s.
func (s *Set) AndNot(other *Set) { s.combine(other, other, func(a, b uint64) uint64 { return a &^ b }) }

// combine applies op to the leaves of s and other at each place where domain has one.
func (s *Set) combine(other, domain *Set, op func(a, b uint64) uint64) {
	for first := range domain.Leaves(0, End) {
		words := *s.Leaf(first)
		for i, w := range other.Leaf(first) {
			words[i] = op(words[i], w)
		}
		s.SetLeaf(first, &words)
	}
}

// Diff yields the first id of each leaf that differs between s and an earlier frozen copy of it.
func (s *Set) Diff(earlier *Set) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		var none branch
		at := func(root []*branch, i int) *branch {
			if i < len(root) && root[i] != nil {
				return root[i]
			}
			return &none
		}
		for h := range s.roots {
			for i := range max(len(s.roots[h]), len(earlier.roots[h])) {
				a, b := at(s.roots[h], i), at(earlier.roots[h], i)
				for j := 0; a != b && j < fanOut; j++ {
					if a.leaves[j] != b.leaves[j] && !yield(ID(h)*Private+ID(i*fanOut+j)*LeafIDs) {
						return
					}
				}
			}
		}
	}
}
