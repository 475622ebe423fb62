package indexes

import (
	"iter"
	"math/bits"
)

const chunkWords = 1024

type chunk [chunkWords]uint64

// RowSet is a set of row ids, a bit for each. Stretches of 65,536 ids with no member take no memory.
// The zero value is empty. It may be read concurrently.
type RowSet struct{ chunks []*chunk }

// Contains reports whether row is a member.
func (s *RowSet) Contains(row uint64) bool { return s.Word(row/64)>>(row%64)&1 != 0 }

// Word returns the membership of the rows from 64*i on, the first in its lowest bit.
func (s *RowSet) Word(i uint64) uint64 {
	if c := s.chunk(i / chunkWords); c != nil {
		return c[i%chunkWords]
	}
	return 0
}

func (s *RowSet) chunk(i uint64) *chunk {
	if i < uint64(len(s.chunks)) {
		return s.chunks[i]
	}
	return nil
}

// Add makes row a member.
func (s *RowSet) Add(row uint64) { s.or(row/64, 1<<(row%64)) }

// Remove takes row out.
func (s *RowSet) Remove(row uint64) {
	if s.Contains(row) {
		s.chunks[row/64/chunkWords][row/64%chunkWords] &^= 1 << (row % 64)
	}
}

// AddBits adds row first+i for each bit i that is set in words.
func (s *RowSet) AddBits(first uint64, words []uint64) {
	at, shift := first/64, first%64
	var carry uint64
	for _, w := range words {
		s.or(at, w<<shift|carry)
		at, carry = at+1, w>>(64-shift)
	}
	s.or(at, carry)
}

func (s *RowSet) or(i, word uint64) {
	if c := s.chunk(i / chunkWords); c != nil {
		c[i%chunkWords] |= word
	} else if word != 0 {
		s.newChunk(int(i / chunkWords))[i%chunkWords] = word
	}
}

func (s *RowSet) newChunk(i int) *chunk {
	if i >= len(s.chunks) {
		s.chunks = append(s.chunks, make([]*chunk, i+1-len(s.chunks))...)
	}
	s.chunks[i] = new(chunk)
	return s.chunks[i]
}

// And keeps the members that other has too.
func (s *RowSet) And(other *RowSet) {
	for i, word := range s.words() {
		*word &= other.Word(i)
	}
}

// Or adds the members of other.
func (s *RowSet) Or(other *RowSet) {
	for i, word := range other.words() {
		s.or(i, *word)
	}
}

// Clear empties the set, and keeps its memory.
func (s *RowSet) Clear() {
	for _, c := range s.chunks {
		if c != nil {
			*c = chunk{}
		}
	}
}

// Len counts the members.
func (s *RowSet) Len() (n int) {
	for _, word := range s.words() {
		n += bits.OnesCount64(*word)
	}
	return n
}

// All yields the members in ascending order.
func (s *RowSet) All() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for i, word := range s.words() {
			for w := *word; w != 0; w &= w - 1 {
				if !yield(i*64 + uint64(bits.TrailingZeros64(w))) {
					return
				}
			}
		}
	}
}

// words yields every word that has memory, with its number.
func (s *RowSet) words() iter.Seq2[uint64, *uint64] {
	return func(yield func(uint64, *uint64) bool) {
		for i, c := range s.chunks {
			for j := 0; c != nil && j < chunkWords; j++ {
				if !yield(uint64(i*chunkWords+j), &c[j]) {
					return
				}
			}
		}
	}
}
