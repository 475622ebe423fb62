//go:build peer

package test

import (
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"vorodb/internal/bench"
	"vorodb/internal/client"
)

func TestPeerIsTunedToItsRecall(t *testing.T) {
	database := peerDatabase(t)
	peer, err := client.Local{}.Config(os.Getenv("VORODB_PEER"))
	if err != nil {
		t.Fatal(err)
	}
	peer.Database = database.Database
	data, err := bench.Generate("uniform:2000x24")
	if err != nil {
		t.Fatal(err)
	}
	data.Queries = data.Queries[:40]
	var methods []string
	err = bench.Run(t.Context(), bench.Options{
		Servers: []*pgx.ConnConfig{toolConn(t).Config(), peer}, Data: data, K: 10, Rounds: 1, RoundTime: time.Minute,
		Work: []string{"search"}, Log: io.Discard,
		Report: func(table *bench.Table) error {
			for _, row := range table.Rows {
				if row.Recall == nil {
					continue
				}
				method, _, tuned := strings.Cut(row.Method, " = ")
				methods = append(methods, row.Server+" "+method)
				// The lowest setting that reaches 0.99 still misses something.
				if row.Recall.Mean < 0.9899 || tuned != (row.Recall.Worst < 1) {
					t.Errorf("%s %s has recall %+v", row.Server, row.Method, row.Recall)
				}
			}
			return nil
		},
	})
	want := "vorodb rpcl, pgvector hnsw.ef_search, pgvector ivfflat.probes, vorodb scan, pgvector scan"
	if got := strings.Join(methods, ", "); err != nil || got != want {
		t.Errorf("measured %s: %v", got, err)
	}
}
