//go:build peer

package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"vorodb/test/harness"
)

// TestPeerClients runs each program in clients/ on a new server. The programs assert on what they read.
func TestPeerClients(t *testing.T) {
	home, peerPrograms := scriptOutput(t, "clients/install"), scriptOutput(t, "../scripts/pgvector", "bin")
	python, goClients := filepath.Join(home, "python/bin/python"), filepath.Join(home, "go-clients")
	for name, command := range map[string][]string{
		"psql":          {"clients/shell/psql"},
		"pgbench":       {"clients/shell/pgbench"},
		"pgx":           {goClients, "pgx"},
		"pq":            {goClients, "pq"},
		"gorm":          {goClients, "gorm"},
		"psycopg":       {python, "clients/python/psycopg3.py"},
		"asyncpg":       {python, "clients/python/asyncpg_pool.py"},
		"sqlalchemy":    {python, "clients/python/sqlalchemy_orm.py"},
		"node-postgres": {"node", "clients/node/pg.cjs"},
		"langchain":     {"node", "clients/node/langchain.cjs"},
		"jdbc":          {"java", "-cp", "/usr/share/java/postgresql.jar", "clients/java/Jdbc.java"},
	} {
		t.Run(name, func(t *testing.T) {
			ours, err := pgconn.ParseConfig(harness.Start(t).URL)
			if err != nil {
				t.Fatal(err)
			}
			peer := peerDatabase(t)
			client := exec.CommandContext(t.Context(), command[0], command[1:]...)
			client.Env = append(os.Environ(),
				"PGHOST="+ours.Host, fmt.Sprint("PGPORT=", ours.Port), "PGDATABASE="+ours.Database,
				"PGUSER="+ours.User, "PGPASSWORD="+ours.Password,
				fmt.Sprintf("PEER_DATABASE=postgres://%s:%s@%s:%d/%s", peer.User, peer.Password, peer.Host, peer.Port, peer.Database),
				"PATH="+peerPrograms+":"+os.Getenv("PATH"), "NODE_PATH="+filepath.Join(home, "node/node_modules"))
			if output, err := client.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}

func scriptOutput(t *testing.T, script string, args ...string) string {
	command := exec.CommandContext(t.Context(), script, args...)
	command.Stderr = t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return strings.TrimSpace(string(output))
}
