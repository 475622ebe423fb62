package bind

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/parse"
	"vorodb/planner/plan"
)

// What statements return is tested in test/sql. These tests cover what a client's rows do not show.

const (
	itemsOID = catalog.FirstOID + iota
	viewOID
)

var testEnv = func() Env {
	header := func(oid catalog.OID, name string) catalog.Header {
		return catalog.Header{OID: oid, Parent: catalog.PublicSchema, Name: name, Owner: catalog.PostgresRole}
	}
	c := new(catalog.Catalog).Put(catalog.Bootstrap("")...).Put(
		&catalog.Table{Header: header(itemsOID, "items"), Columns: []catalog.Column{
			{Name: "id", Type: types.Int8},
			{Name: "gone", Type: types.Text, Dropped: true},
			{Name: "feat", Type: types.Type{OID: types.Vector.OID, Mod: 3}},
			{Name: "tag", Type: types.Text, Default: "'none'"},
		}},
		&catalog.Table{Header: header(viewOID, "ids"), Kind: catalog.View, Query: "SELECT id FROM items",
			Columns: []catalog.Column{{Name: "id", Type: types.Int8}}})
	return Env{Functions: builtin.NewRegistry(),
		Scope: catalog.Scope{Catalog: c, DB: catalog.PostgresDatabase, User: catalog.PostgresRole, SearchPath: []string{"public"}}}
}()

func binderFor(t testing.TB, sql string) *Binder {
	t.Helper()
	s, err := parse.One(sql)
	if err != nil {
		t.Fatal(err)
	}
	b := New(testEnv, s)
	b.AllowParams(nil)
	return b
}

func bindSQL(t testing.TB, sql string) (*plan.Statement, error) {
	t.Helper()
	b := binderFor(t, sql)
	s, err := b.Statement(b.Source.Node)
	return s, b.Source.Locate(err)
}

func TestOrigins(t *testing.T) {
	s, err := bindSQL(t, `WITH w AS (TABLE items) SELECT i.feat AS f, i.id + 0, q.tag, w.id, ids.id
		FROM items i, (SELECT tag FROM items ORDER BY 1) q, w, ids`)
	if err != nil {
		t.Fatal(err)
	}
	want := []plan.Result{
		{Name: "f", Type: types.Type{OID: types.Vector.OID, Mod: 3}, Table: itemsOID, Attnum: 3},
		{Name: "?column?", Type: types.Int8},
		{Name: "tag", Type: types.Text, Table: itemsOID, Attnum: 4},
		{Name: "id", Type: types.Int8, Table: itemsOID, Attnum: 1},
		{Name: "id", Type: types.Int8, Table: viewOID, Attnum: 1},
	}
	if !slices.Equal(s.Results, want) {
		t.Errorf("got %v, want %v", s.Results, want)
	}
}

func TestPositions(t *testing.T) {
	long := "'[1,2," + strings.Repeat(" ", 60) + "3]'"
	// The error is at the ^.
	for _, sql := range []string{
		"  SELECT feat <-> " + long + ", ^nope FROM items",
		"INSERT INTO items VALUES (1, " + long + "), (2, ^" + strings.Replace(long, "3", "x", 1) + ")",
		"SELECT * FROM ^nope",
		"SELECT id ^+ tag FROM items",
		"SELECT 1 FROM items WHERE ^id + 1",
		"SELECT count(*), 1 + ^id FROM items",
		"SELECT coalesce(id, NULL, ^tag) FROM items",
		"SELECT 1::^nope",
		"UPDATE items SET id = ^tag || 'x'",
	} {
		_, err := bindSQL(t, strings.Replace(sql, "^", "", 1))
		if err == nil || sqlerr.From(err).Position != strings.Index(sql, "^")+1 {
			t.Errorf("%s: got %#v", sql, err)
		}
	}
}

func TestUses(t *testing.T) {
	b := binderFor(t, "SELECT tag FROM items JOIN ids USING (id)")
	b.RecordUses()
	if _, err := b.Statement(b.Source.Node); err != nil {
		t.Fatal(err)
	}
	want := []catalog.Use{{OID: itemsOID, Column: catalog.Whole}, {OID: viewOID, Column: catalog.Whole},
		{OID: itemsOID}, {OID: viewOID}, {OID: itemsOID, Column: 3}}
	if !slices.Equal(b.Uses(), want) || len(b.Pins()) != 2 {
		t.Errorf("got %v and %v, want %v", b.Uses(), b.Pins(), want)
	}
}

func TestTables(t *testing.T) {
	s, err := bindSQL(t, "DELETE FROM items WHERE id IN (TABLE ids)")
	if err != nil {
		t.Fatal(err)
	}
	got := mapped(s.Tables, func(use plan.TableUse) string { return fmt.Sprint(use.Table.Name, use.Mode) })
	if want := []string{fmt.Sprint("items", plan.Writes), fmt.Sprint("ids", plan.Reads)}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// An operand that a construct tests twice must not double the plan at each level.
func TestPlansStaySmall(t *testing.T) {
	const depth = 100
	for _, wrap := range []string{
		"(%s BETWEEN SYMMETRIC true AND false)", "nullif(%s, true)", "CASE %s WHEN true THEN true WHEN false THEN true END",
		"(%s IN (id = 1, id = 2))", "((%s, 1) < (true, 2))", "((%s, 1) IS NULL)", "((%s, 1) IN ((true, 1), (false, 2)))",
	} {
		sql := "true"
		for range depth {
			sql = fmt.Sprintf(wrap, sql)
		}
		s, err := bindSQL(t, "SELECT "+sql+" FROM items")
		if err != nil {
			t.Fatal(err)
		}
		size := 0
		if s.Query.Root.(*plan.Project).Exprs[0].Contains(func(*plan.Expr) bool { size++; return size > 50*depth }) {
			t.Errorf("%s: the plan is too large", wrap)
		}
	}
}

func TestLimits(t *testing.T) {
	for sql, want := range map[string]sqlerr.Code{
		"SELECT 1" + strings.Repeat(", 1", maxColumns):                        sqlerr.TooManyColumns,
		"SELECT FROM (SELECT)" + strings.Repeat(", (SELECT)", parse.MaxDepth): sqlerr.StatementTooComplex,
		"SELECT concat(1" + strings.Repeat(", 1", maxArguments) + ")":         sqlerr.TooManyArguments,
		"SELECT $65536": sqlerr.UndefinedParameter,
	} {
		if _, err := bindSQL(t, sql); !sqlerr.Is(err, want) {
			t.Errorf("%.40s: got %v, want %s", sql, err, want)
		}
	}
}

// FuzzBind checks that every statement gets a plan or an error with a SQLSTATE of its own.
func FuzzBind(f *testing.F) {
	f.Add("WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r) SELECT n, count(*) OVER (ORDER BY i.id) FROM r JOIN items i ON n IN (1, $1)")
	f.Add("INSERT INTO items (id, tag) VALUES (1, DEFAULT), (2, 'a') ON CONFLICT DO NOTHING RETURNING items.*")
	f.Add("UPDATE items SET (id, tag) = (SELECT max(id), 'x' FROM ids GROUP BY id) FROM unnest(ARRAY[1]) u WHERE (id, u) < (1, 2)")
	f.Fuzz(func(t *testing.T, sql string) {
		if _, err := parse.One(sql); err != nil {
			return
		}
		if _, err := bindSQL(t, sql); sqlerr.Is(err, sqlerr.InternalError) {
			t.Error(err)
		}
	})
}

func BenchmarkBind(b *testing.B) {
	for name, sql := range map[string]string{
		"search":       "SELECT id FROM items ORDER BY feat <-> '[1,2,3]' LIMIT 10",
		"insert/1000":  "INSERT INTO items VALUES (1, '[1,2,3]', 'a')" + strings.Repeat(", (1, '[1,2,3]', 'a')", 999),
		"insert/10000": "INSERT INTO items VALUES (1, '[1,2,3]', 'a')" + strings.Repeat(", (1, '[1,2,3]', 'a')", 9999),
	} {
		b.Run(name, func(b *testing.B) {
			s := binderFor(b, sql).Source
			for b.Loop() {
				if _, err := New(testEnv, s).Statement(s.Node); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
