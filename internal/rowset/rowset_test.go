package rowset

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// randomID favours the edges of words, leaves, branches and halves.
func randomID(r *rand.Rand) ID {
	return []ID{0, LeafIDs - 100, branchIDs - 100, 5 * branchIDs, Private}[r.IntN(5)] + r.Uint64N(200)
}

func random(r *rand.Rand) (*Set, map[ID]bool) {
	s, want := new(Set), map[ID]bool{}
	for range r.IntN(300) {
		id := randomID(r)
		s.Add(id)
		want[id] = true
	}
	return s, want
}

func TestAgainstMap(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	s, want := random(r)
	for range 500 {
		frozen, before := s.Freeze(), slices.Collect(s.All())
		other, members := random(r)
		switch id := randomID(r); r.IntN(5) {
		case 0:
			s.Remove(id)
			delete(want, id)
		case 1:
			s.AddWord(id, 1|1<<63)
			want[id], want[id+63] = true, true
		case 2:
			s.Or(other)
			maps.Copy(want, members)
		case 3:
			s.And(other)
			maps.DeleteFunc(want, func(id ID, _ bool) bool { return !members[id] })
		case 4:
			s.AndNot(other)
			maps.DeleteFunc(want, func(id ID, _ bool) bool { return members[id] })
		}
		ids := slices.Sorted(maps.Keys(want))
		if got := slices.Collect(s.All()); !slices.Equal(got, ids) || s.Len() != len(ids) {
			t.Fatalf("got %d ids %v, want %v", s.Len(), got, ids)
		}
		if !slices.Equal(slices.Collect(frozen.All()), before) {
			t.Fatal("a frozen copy has changed")
		}
		for leaf := range s.Diff(&frozen) {
			frozen.SetLeaf(leaf, s.Leaf(leaf))
		}
		if !slices.Equal(slices.Collect(frozen.All()), ids) {
			t.Fatal("Diff misses a leaf")
		}
		lo, hi := randomID(r), randomID(r)
		from, found := slices.BinarySearch(ids, lo)
		to, _ := slices.BinarySearch(ids, hi)
		if s.Contains(lo) != found || s.Next(lo) != append(ids, End)[from] || s.Count(lo, hi) != max(to-from, 0) {
			t.Fatalf("from %d to %d: Contains %v, Next %d, Count %d in %v", lo, hi, s.Contains(lo), s.Next(lo), s.Count(lo, hi), ids)
		}
	}
}
