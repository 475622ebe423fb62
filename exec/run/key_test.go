package run

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// eachKeySample makes lists of keys with many repeats and long common prefixes. Some texts have a key as long as an integer's.
func eachKeySample(visit func(keys [][]byte)) {
	text, integer := types.Text.KeyEncoder(), types.Int8.KeyEncoder()
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 1))
		keys, spread, prefix := make([][]byte, r.IntN(3000)), int64(1)<<r.IntN(40), r.IntN(30)
		for i := range keys {
			if seed%3 > 0 {
				keys[i] = text(nil, types.String(strings.Repeat("a", prefix/2+r.IntN(prefix+1))+"\x00bc"[r.IntN(4):]))
			}
			if v := types.Int(r.Int64N(spread) - spread/2); seed%3 < 2 && r.IntN(50) > 0 {
				keys[i] = integer(keys[i], v)
			} else {
				keys[i] = integer(keys[i], types.Null)
			}
		}
		visit(keys)
	}
}

func TestKeysSortStably(t *testing.T) {
	eachKeySample(func(keys [][]byte) {
		var list keyList
		var want []int
		for id, key := range keys {
			list.add(key)
			want = append(want, id)
		}
		slices.SortStableFunc(want, func(a, b int) int { return bytes.Compare(keys[a], keys[b]) })
		got, err := NewCompiler(new(plan.Columns), Env{}).sortKeys(&list)
		if err != nil || !slices.EqualFunc(got, want, func(e sortEntry, id int) bool { return e.id == id }) {
			t.Fatalf("%d keys such as %q are out of order (%v)", len(keys), keys[0], err)
		}
	})
}

func TestKeySetNumbersKeysAsTheyArrive(t *testing.T) {
	eachKeySample(func(keys [][]byte) {
		set, ids := NewCompiler(new(plan.Columns), Env{}).keySet(), map[string]int{}
		for _, key := range keys {
			want, known := ids[string(key)]
			if got, found := set.find(key); found != known || found && got != want {
				t.Fatalf("find(%q) = %d, %t; want %d, %t", key, got, found, want, known)
			}
			if !known {
				want = len(ids)
				ids[string(key)] = want
			}
			if got, isNew, err := set.add(key); got != want || isNew == known || err != nil {
				t.Fatalf("add(%q) = %d, %t, %v; want %d, %t", key, got, isNew, err, want, !known)
			}
		}
	})
}
