package test

import (
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/jackc/pgx/v5/pgconn"

	"vorodb/test/harness"
)

// TestScripts runs each script in sql/ on a server of its own.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "sql", func(t *testing.T, path string) {
		config, err := pgconn.ParseConfig(harness.Start(t).URL)
		if err != nil {
			t.Fatal(err)
		}
		runScript(t, path, config, false)
	})
}
