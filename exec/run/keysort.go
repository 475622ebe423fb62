package run

import (
	"bytes"
	"cmp"
	endian "encoding/binary"
	"math/bits"
	"slices"
)

// sortEntry is a key of a keyList while it is being sorted.
type sortEntry struct {
	word uint64 // eight bytes of the key
	id   int
}

const sortEntrySize = 24 // with the key's place in its list

// sortKeys returns the list's keys in order, and equal ones in the order of their ids.
//
// It is a radix sort from the most significant bits, in place. It works on eight bytes of each key at a time, and
// reads the next eight only for keys that have agreed so far. No key is a prefix of another, so keys that agree up
// to the end of one are equal. Their ids then serve as a last word.
func (p *Program) sortKeys(keys *keyList) ([]sortEntry, error) {
	entries := make([]sortEntry, keys.len())
	for id := range entries {
		entries[id] = sortEntry{wordAt(keys.at(id), 0), id}
	}
	return entries, p.sortEntries(keys, entries, 0)
}

func wordAt(key []byte, offset int) uint64 {
	if offset+8 <= len(key) {
		return endian.BigEndian.Uint64(key[offset:])
	}
	var word [8]byte
	copy(word[:], key[offset:])
	return endian.BigEndian.Uint64(word[:])
}

// sortEntries sorts entries whose words are from offset on, and whose keys agree before that.
func (p *Program) sortEntries(keys *keyList, entries []sortEntry, offset int) error {
	const few = 24
	for len(entries) > few {
		if err := p.Tick(); err != nil {
			return err
		}
		var differing uint64
		for _, e := range entries {
			differing |= e.word ^ entries[0].word
		}
		if differing == 0 {
			offset += 8
			nextWords(keys, entries, offset)
			continue
		}
		// The largest part is left to this loop, which bounds the depth of the recursion.
		var largest []sortEntry
		start := 0
		for _, end := range distribute(entries, max(bits.Len64(differing)-8, 0)) {
			part := entries[start:end]
			if start = end; len(part) > len(largest) {
				part, largest = largest, part
			}
			if len(part) > 1 {
				if err := p.sortEntries(keys, part, offset); err != nil {
					return err
				}
			}
		}
		entries = largest
	}
	slices.SortFunc(entries, func(a, b sortEntry) int {
		if a.word != b.word {
			return cmp.Compare(a.word, b.word)
		}
		return cmp.Or(bytes.Compare(keys.at(a.id), keys.at(b.id)), a.id-b.id)
	})
	return nil
}

func nextWords(keys *keyList, entries []sortEntry, offset int) {
	ended := offset >= len(keys.at(entries[0].id))
	for i := range entries {
		if e := &entries[i]; ended {
			e.word = uint64(e.id)
		} else {
			e.word = wordAt(keys.at(e.id), offset)
		}
	}
}

// distribute orders entries by the byte of their words at shift, and returns where those with each byte end.
func distribute(entries []sortEntry, shift int) (ends [256]int) {
	var next [256]int
	for _, e := range entries {
		ends[byte(e.word>>shift)]++
	}
	for b := 1; b < len(ends); b++ {
		next[b] = ends[b-1]
		ends[b] += next[b]
	}
	for b, end := range ends {
		// Each swap puts one entry in its part. Going on without following it lets the cache misses overlap.
		for next[b] < end {
			for i := next[b]; i < end; i++ {
				to := &next[byte(entries[i].word>>shift)]
				entries[i], entries[*to] = entries[*to], entries[i]
				*to++
			}
		}
	}
	return ends
}
