package run

import (
	"bytes"
	endian "encoding/binary"
	"hash/maphash"
	"math/rand/v2"

	"vorodb/internal/types"
)

// keyList holds keys end to end, so that the collector has no pointer to follow for each.
type keyList struct {
	bytes []byte
	ends  []int
}

func (l *keyList) len() int { return len(l.ends) }

func (l *keyList) add(key []byte) {
	l.bytes = append(withRoom(l.bytes, len(key)), key...)
	l.ends = append(withRoom(l.ends, 1), len(l.bytes))
}

func (l *keyList) at(i int) []byte {
	if i == 0 {
		return l.bytes[:l.ends[0]]
	}
	return l.bytes[l.ends[i-1]:l.ends[i]]
}

// withRoom doubles a slice that has no room for n more. Append alone would copy a large one five times over.
func withRoom[T any](s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	return append(make([]T, 0, 2*len(s)+8*min(n, 32)+n), s...)
}

// keySet numbers distinct keys in the order of their arrival. It is a hash table with linear probing.
// A Go map would allocate each key, and take two more cache misses to find one.
type keySet struct {
	keys    keyList
	buckets []bucket // a power of two, at most three quarters in use
	memory  *Account
}

// bucket is empty if its tag is zero.
type bucket struct {
	hash uint64
	tag  int // twice the key's number plus two, and one more if no other key of that kind has the hash
}

const keySetEntrySize = 40

var keySeed, wordSeed = maphash.MakeSeed(), rand.Uint64()

// hashKey gives each key of one scalar a hash of its own, so that finding it needs no comparison. exact is then 1.
func hashKey(key []byte) (hash uint64, exact int) {
	if len(key) != 9 || key[0] != types.KeyValue {
		return maphash.Bytes(keySeed, key), 0
	}
	const odd = 0x9e3779b97f4a7c15 // so each step can be undone
	hash = (endian.LittleEndian.Uint64(key[1:]) ^ wordSeed) * odd
	hash = (hash ^ hash>>32) * odd
	hash = (hash ^ hash>>32) * odd
	return hash ^ hash>>32, 1
}

func (c *Compiler) keySet() *keySet {
	s := &keySet{memory: c.Account()}
	c.OnClose(s.reset)
	return s
}

func (s *keySet) reset() {
	s.keys, s.buckets = keyList{}, nil
	s.memory.Free()
}

func (s *keySet) len() int { return s.keys.len() }

// probe returns the bucket that has the key, or else the empty one where it belongs.
func (s *keySet) probe(key []byte, hash uint64, exact int) *bucket {
	for i := hash; ; i++ {
		b := &s.buckets[i&uint64(len(s.buckets)-1)]
		if b.tag == 0 || b.hash == hash && b.tag&1 == exact && (exact == 1 || bytes.Equal(s.keys.at(b.id()), key)) {
			return b
		}
	}
}

func (b *bucket) id() int { return b.tag>>1 - 1 }

func (s *keySet) find(key []byte) (id int, ok bool) {
	if s.buckets == nil {
		return 0, false
	}
	hash, exact := hashKey(key)
	b := s.probe(key, hash, exact)
	return b.id(), b.tag != 0
}

func (s *keySet) add(key []byte) (id int, isNew bool, err error) {
	if 4*s.len() >= 3*len(s.buckets) {
		s.grow()
	}
	hash, exact := hashKey(key)
	b := s.probe(key, hash, exact)
	if b.tag != 0 {
		return b.id(), false, nil
	}
	s.keys.add(key)
	*b = bucket{hash, 2*s.len() + exact}
	return b.id(), true, s.memory.Add(len(key) + keySetEntrySize)
}

func (s *keySet) grow() {
	old := s.buckets
	s.buckets = make([]bucket, max(2*len(old), 8))
	mask := uint64(len(s.buckets) - 1)
	for _, b := range old {
		if b.tag != 0 {
			i := b.hash & mask
			for s.buckets[i].tag != 0 {
				i = (i + 1) & mask
			}
			s.buckets[i] = b
		}
	}
}
