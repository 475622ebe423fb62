package engine

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"vorodb/internal/engine/keys"
	"vorodb/internal/sqlerr"
)

func TestSortOfKeysCanBeCancelled(t *testing.T) {
	var entries []keys.Entry
	for _, row := range rand.New(rand.NewPCG(1, 1)).Perm(5000) {
		entries = append(entries, keys.Entry{Row: uint64(row)})
	}
	cancelled, cancel := context.WithCancelCause(ctx)
	cancel(sqlerr.New(sqlerr.QueryCanceled, "stop"))
	wantCode(t, sortEntries(cancelled, entries), sqlerr.QueryCanceled)
	equal(t, slices.IsSortedFunc(entries, keys.Compare), false)
}
