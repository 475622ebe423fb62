package exec_test

import (
	"errors"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"vorodb/test/harness"
)

func TestOnlyReadersSeeADuplicateKey(t *testing.T) {
	conn := harness.Start(t).Connect()
	expect(t, conn, `CREATE ROLE writer; CREATE TABLE t (a int, b int, secret text, UNIQUE (a, secret), UNIQUE (b, secret) DEFERRABLE);
		INSERT INTO t VALUES (1, 1, 's'), (2, 2, 's')`, "")
	for grant, shown := range map[string]bool{"INSERT, UPDATE": false, "INSERT, UPDATE, SELECT": true} {
		expect(t, conn, "RESET ROLE; REVOKE ALL ON t FROM writer; GRANT "+grant+" ON t TO writer; SET ROLE writer", "")
		for _, sql := range []string{"UPDATE t SET a = 1", "UPDATE t SET b = 1", "INSERT INTO t VALUES (1, 3, 's')"} {
			_, err := conn.Exec(t.Context(), sql)
			if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Code != "23505" || e.Detail != "" != shown {
				t.Errorf("with %s, %s gives %#v", grant, sql, err)
			}
		}
	}
}

func TestOIDsOfOtherDatabasesMeanNothing(t *testing.T) {
	s := harness.Start(t)
	home := s.Connect()
	expect(t, home, "CREATE DATABASE other", "")
	oid := answer(home, "CREATE TABLE plans (a int); SELECT 'plans'::regclass::oid")
	other, err := login(t, s, "postgres:"+harness.Password, "other")
	if err != nil {
		t.Fatal(err)
	}
	expect(t, other, "CREATE VIEW v AS SELECT '"+oid+"'::regclass AS r; TABLE v", oid)
	expect(t, other, "SELECT pg_get_viewdef('v') LIKE '%plans%'", "f")
	expect(t, home, "DROP TABLE plans", "")
}
