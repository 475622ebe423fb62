package parse

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sqlc-dev/oliphant/parser"

	"vorodb/internal/sqlerr"
)

var long = "[" + strings.Repeat("0.125,", 20) + "1]"

func TestSplit(t *testing.T) {
	for query, want := range map[string][]string{
		"":                                      nil,
		" ; -- ping\n;/* a /* b */ ; */":        nil,
		"select 1; select ';' ;; begin -- x":    {"select 1", "select ';'", "begin"},
		`select E'\';'; select "a;", $t$;$$$t$`: {`select E'\';'`, `select "a;", $t$;$$$t$`},
		"select E'a'\n'\\';'; select '\\'; end": {"select E'a'\n'\\';'", `select '\'`, "end"},
		"select 1 case; select a$b$, $1; end":   {"select 1 case", "select a$b$, $1", "end"},
	} {
		statements, err := Parse(query)
		var got []string
		for _, s := range statements {
			got = append(got, s.Text)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("Parse(%q) = %q, %v; want %q", query, got, err, want)
		}
	}
}

func TestLiterals(t *testing.T) {
	s, err := One(fmt.Sprintf("select '%[1]s', '', '%[1]s''s', 'a'\n'%[1]s', E'%[1]s\\n', '%[1]s!'", long))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, target := range s.Node.GetSelectStmt().TargetList {
		got = append(got, s.Literal(target.GetResTarget().Val.GetAConst()))
	}
	if want := []string{long, "", long + "'s", "a" + long, long + "\n", long + "!"}; !slices.Equal(got, want) || len(s.lifted) != 2 {
		t.Errorf("got %q with %d lifted, want %q with 2", got, len(s.lifted), want)
	}
}

func TestSyntaxErrors(t *testing.T) {
	// The error is at the ^.
	for _, c := range []struct{ query, message string }{
		{"select 'é'; select 'é' from^;", `syntax error at or near ";"`},
		{"select 1 +^", "syntax error at end of input"},
		{"select '" + long + "', 1 ^1", `syntax error at or near "1"`},
		{"select '" + long + "', 1 ^'" + long + "'", `syntax error at or near "'` + long + `'"`},
		{"select 1 from (select (select 1 +^)) t", `syntax error at or near ")"`},
		{"select ^'open", `unterminated quoted string at or near "'open"`},
		{"select 1; ^/* open", `unterminated /* comment at or near "/* open"`},
	} {
		_, err := Parse(strings.Replace(c.query, "^", "", 1))
		e := sqlerr.From(err)
		if e.Code != sqlerr.SyntaxError || e.Message != c.message || e.Position != strings.Index(c.query, "^")+1 {
			t.Errorf("%s: got %s %q at %d", c.query, e.Code, e.Message, e.Position)
		}
	}
}

func nest(before, inner, after string, n int) string {
	return "select " + strings.Repeat(before, n) + inner + strings.Repeat(after, n)
}

func TestGuard(t *testing.T) {
	for _, c := range []struct {
		before, inner, after string
		accepted, refused    int
	}{
		{"(", "1", ")", 1000, 3000},
		{"not ", "true", "", 1000, 3000},
		{"+-", "1", "", 500, 3000},
		{"@/**/", "1", "", 500, 3000},
		{"operator(+) ", "1", "", 500, 3000},
		{"(", "1", strings.Repeat("+1", 100) + ")", 15, 25},
		{"1 union select ", "1", "", 5000, 10_000},
		{"1+", "1", "", 1000, 3000},
		{"case when t.end or not ", "true", " then 1 end", 500, 3000},
		{"not 1. between 0 and ", "2", "", 500, 3000},
		{"((select ", "1", ")+1)", 8, 25},
		{"(values (", "1", "))", 8, 25},
		{"substring(", "'a'", ",1)", 8, 25},
		{"json_object(", "'a'", ")", 8, 25},
		{"substring(a,1),", "1", "", 1000, 100_000},
	} {
		if _, err := Parse(nest(c.before, c.inner, c.after, c.accepted)); err != nil {
			t.Errorf("%q %d times: %v", c.before, c.accepted, err)
		}
		if _, err := Parse(nest(c.before, c.inner, c.after, c.refused)); !sqlerr.Is(err, sqlerr.StatementTooComplex) {
			t.Errorf("%q %d times: got %v, want 54001", c.before, c.refused, err)
		}
	}
	for _, flat := range []string{"a = -1 or not ", "a between 1 and 2 and ", "1+1 union all select ", "case when a then 1 end, "} {
		if _, err := Parse(nest(flat, "1", "", 5000)); err != nil {
			t.Errorf("%q 5000 times: %v", flat, err)
		}
	}
}

// FuzzParse checks that the guard divides text as the grammar does.
func FuzzParse(f *testing.F) {
	f.Add("select '" + long + "', E'\\'', $a$;$a$ /* ; */; select U&'a', x'1f', \"a;\" -- ;")
	f.Fuzz(func(t *testing.T, query string) {
		statements, err := Parse(query)
		if err != nil || strings.Contains(query, "\x00") {
			return
		}
		if tree, err := parser.ParseToTree(query); err != nil || len(tree.Stmts) != len(statements) {
			t.Errorf("%d statements, but the grammar finds %d, %v", len(statements), len(tree.GetStmts()), err)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	vector := "'[" + strings.Repeat("0.12345678,", 383) + "1]'"
	for name, query := range map[string]string{
		"search": "select id from images order by feat <-> " + vector + " limit 10",
		"insert": "insert into images values " + strings.Repeat("(1,"+vector+"),", 999) + "(1," + vector + ")",
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(query)))
			for b.Loop() {
				if _, err := Parse(query); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
