//go:build peer

package test

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/jackc/pgx/v5/pgconn"
)

// TestPeerScripts holds the scripts' expected output to what PostgreSQL with pgvector gives.
func TestPeerScripts(t *testing.T) {
	datadriven.Walk(t, "sql", func(t *testing.T, path string) {
		runScript(t, path, peerDatabase(t), true)
	})
}

// peerDatabase makes an empty database on the peer, which lasts as long as the test.
func peerDatabase(t *testing.T) *pgconn.Config {
	url := os.Getenv("VORODB_PEER")
	if url == "" {
		t.Fatal("set VORODB_PEER to the URL of the server that scripts/pgvector starts")
	}
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		t.Fatal(err)
	}
	admin, err := pgconn.ConnectConfig(t.Context(), config.Copy())
	if err != nil {
		t.Fatal(err)
	}
	config.Database = "vorodb_test_" + strings.ToLower(rand.Text())
	if err := admin.Exec(t.Context(), "CREATE DATABASE "+config.Database).Close(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		ctx := context.Background()
		defer admin.Close(ctx)
		if err := admin.Exec(ctx, "DROP DATABASE "+config.Database+" WITH (FORCE)").Close(); err != nil {
			t.Error(err)
		}
	})
	return config
}
