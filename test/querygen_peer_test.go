//go:build peer

package test

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

func TestPeerQueries(t *testing.T) {
	peer, err := pgconn.ConnectConfig(t.Context(), peerDatabase(t))
	if err != nil {
		t.Fatal(err)
	}
	defer peer.Close(context.Background())
	if err := peer.Exec(t.Context(), relationalData).Close(); err != nil {
		t.Fatal(err)
	}
	compareQueries(t, 3000, append([]*pgconn.PgConn{peer}, plannerVariants(t)...)...)
}
