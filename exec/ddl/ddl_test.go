package ddl_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/test/harness"
)

func exec(t *testing.T, conn *pgx.Conn, sql string) {
	t.Helper()
	if _, err := conn.Exec(t.Context(), sql); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
}

func text(t *testing.T, conn *pgx.Conn, sql string) (result string) {
	t.Helper()
	if err := conn.QueryRow(t.Context(), sql).Scan(&result); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return result
}

// In these, each # becomes a random digit, so that sessions collide on a few names.
var definitions = []string{
	"CREATE SCHEMA IF NOT EXISTS s#",
	"CREATE TABLE IF NOT EXISTS s#.t# (id serial PRIMARY KEY, c0 int, feat vector(2))",
	"CREATE TABLE s#.t# (id serial PRIMARY KEY, c1 int REFERENCES s#.t#, feat vector(2))",
	"INSERT INTO s#.t# (feat) SELECT ARRAY[n, 1]::vector FROM generate_series(1, 9) n",
	"CREATE INDEX ON s#.t# USING rpcl (feat)",
	"CREATE INDEX ON s#.t# ((c# + 1)) WHERE c# > 0",
	"CREATE OR REPLACE VIEW s#.v# AS SELECT c# FROM s#.t#",
	"ALTER TABLE s#.t# ADD c# int DEFAULT 1 CHECK (id > 0)",
	"ALTER TABLE s#.t# ADD FOREIGN KEY (c#) REFERENCES s#.t# NOT VALID",
	"ALTER TABLE s#.t# ALTER c# TYPE bigint",
	"ALTER TABLE s#.t# DROP c# CASCADE",
	"ALTER TABLE s#.t# RENAME c# TO c#",
	"ALTER TABLE s#.t# RENAME TO t#",
	"ALTER TABLE s#.t# SET SCHEMA s#",
	"ALTER TABLE s#.t# OWNER TO r#",
	"CREATE ROLE r#",
	"DROP ROLE r#",
	"GRANT SELECT ON s#.t# TO r#",
	"COMMENT ON COLUMN s#.t#.c# IS 'x'",
	"REINDEX TABLE s#.t#",
	"TRUNCATE s#.t# CASCADE",
	"SELECT * FROM s#.v#",
	"DROP TABLE s#.t# CASCADE",
	"DROP SCHEMA s# CASCADE; CREATE SCHEMA IF NOT EXISTS s#",
}

// describeAll prints every definition, and so fails on an expression that no longer binds.
const describeAll = `SELECT concat(
	(SELECT string_agg(indexdef, ';' ORDER BY indexdef) FROM pg_indexes),
	(SELECT string_agg(pg_get_constraintdef(oid), ';' ORDER BY oid) FROM pg_constraint),
	(SELECT string_agg(pg_get_expr(adbin, adrelid), ';' ORDER BY adrelid, adnum) FROM pg_attrdef),
	(SELECT string_agg(definition, ';' ORDER BY definition) FROM pg_views))`

func TestConcurrentDefinitionsKeepTheCatalogWhole(t *testing.T) {
	s := harness.Start(t, harness.TinyThresholds)
	var sessions sync.WaitGroup
	for seed := range uint64(4) {
		conn, random := s.Connect(), rand.New(rand.NewPCG(seed, 0))
		sessions.Go(func() {
			for range 500 {
				digit := func(r rune) rune {
					if r == '#' {
						return '0' + random.Int32N(2)
					}
					return r
				}
				sql := strings.Map(digit, definitions[random.IntN(len(definitions))])
				if _, err := conn.Exec(t.Context(), sql); err != nil && strings.Contains(err.Error(), "SQLSTATE XX") {
					t.Errorf("%s: %v", sql, err)
					return
				}
				checkReferences(t, s.SQL().Engine().Catalog())
			}
		})
	}
	sessions.Wait()
	before := text(t, s.Connect(), describeAll)
	s.Restart()
	if after := text(t, s.Connect(), describeAll); after != before {
		t.Errorf("a restart changed\n%s\nto\n%s", before, after)
	}
}

// checkReferences requires that each object has a name of its own, and that what it refers to exists.
func checkReferences(t *testing.T, c *catalog.Catalog) {
	for o := range c.All() {
		h := o.Head()
		wanted := append(slices.Clone(h.Uses), catalog.Use{OID: h.Parent}, catalog.Use{OID: h.Owner})
		for _, g := range h.Grants {
			wanted = append(wanted, catalog.Use{OID: g.Role})
		}
		switch o := o.(type) {
		case *catalog.Constraint:
			wanted = append(wanted, catalog.Use{OID: o.Index}, catalog.Use{OID: o.References.Table})
		case *catalog.Sequence:
			wanted = append(wanted, o.OwnedBy)
		case *catalog.Index:
			if table := c.Table(o.Table); table == nil || table.Parent != o.Parent {
				t.Errorf("index %s is not beside its table", o.Name)
			}
		}
		for _, use := range wanted {
			table := c.Table(use.OID)
			if use.OID != 0 && c.Object(use.OID) == nil || table != nil && use.Column > 0 && table.Columns[use.Column].Dropped {
				t.Errorf("%s %s refers to %v, which is gone", o.Noun(), h.Name, use)
			}
		}
		if c.Named(o.Class(), h.Parent, h.Name) != o {
			t.Errorf("%s %s shares its name", o.Noun(), h.Name)
		}
	}
}

func TestDropDatabaseLeavesNothing(t *testing.T) {
	s := harness.Start(t)
	conn := s.Connect()
	objects := s.SQL().Engine().Catalog().Len()
	exec(t, conn, "CREATE DATABASE other")
	config := conn.Config()
	config.Database = "other"
	other, err := pgx.ConnectConfig(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close(t.Context())
	exec(t, other, `CREATE EXTENSION vector; CREATE TABLE t (id serial PRIMARY KEY, feat vector(1));
		CREATE VIEW v AS SELECT * FROM t; CREATE TEMP TABLE scratch (a int UNIQUE)`)
	oid := text(t, other, "SELECT 't'::regclass::oid::text")
	if seen := text(t, conn, fmt.Sprintf("SELECT concat(to_regclass('t'), (SELECT count(*) FROM pg_class WHERE oid = %s))", oid)); seen != "0" {
		t.Errorf("another database's table shows as %q", seen)
	}
	exec(t, other, "BEGIN; INSERT INTO t (feat) VALUES ('[1]')")
	exec(t, conn, "DROP DATABASE other WITH (FORCE)")
	if left := s.SQL().Engine().Catalog().Len(); left != objects {
		t.Errorf("%d objects are left, want %d", left, objects)
	}
}

// A literal in a stored expression keeps the meaning that it had when it was written.
func TestStoredLiteralsDoNotDrift(t *testing.T) {
	conn := harness.Start(t).Connect()
	exec(t, conn, `CREATE SEQUENCE s; SET TimeZone = 'Asia/Tokyo';
		CREATE TABLE t (n int DEFAULT nextval('s'), at timestamptz DEFAULT '2020-01-01 09:00');
		SET TimeZone = 'UTC'; ALTER SEQUENCE s RENAME TO first; CREATE SEQUENCE s START 50`)
	if got, want := text(t, conn, "INSERT INTO t DEFAULT VALUES RETURNING n || ' ' || at"), "1 2020-01-01 00:00:00+00"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCreateTableAsTakesParameters(t *testing.T) {
	conn := harness.Start(t).Connect()
	tag, err := conn.Exec(t.Context(), "CREATE TABLE t AS SELECT n FROM generate_series(1, 9) n WHERE n > $1", 6)
	if err != nil || tag.String() != "SELECT 3" {
		t.Errorf("got %q, %v", tag, err)
	}
	_, err = conn.Exec(t.Context(), "CREATE VIEW v AS SELECT $1::int")
	if err == nil || !strings.Contains(err.Error(), string(sqlerr.UndefinedParameter)) {
		t.Errorf("a view with a parameter gives %v", err)
	}
}
