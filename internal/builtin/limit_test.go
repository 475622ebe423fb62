package builtin

import (
	"fmt"
	"strings"
	"testing"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/internal/types/regex"
)

// statement is cancelled once it has been asked so many times, and has so much memory.
type statement struct {
	Env
	polls, memory int
}

func (s *statement) Interrupted() error {
	if s.polls--; s.polls < 0 {
		return sqlerr.New(sqlerr.QueryCanceled, "cancelled")
	}
	return nil
}

func (s *statement) Hold(bytes int) error {
	if bytes > s.memory {
		return sqlerr.New(sqlerr.OutOfMemory, "out of memory")
	}
	return nil
}

// call names a function and its arguments' types, and then gives their texts. The function "cast" also names its result.
type call []string

func (c call) String() string { return fmt.Sprintf("%.30q", []string(c)) }

// run returns the call's SQLSTATE, or "" if it succeeds. Only the call itself, and not its arguments, answers to env.
func (c call) run(t *testing.T, env Env) sqlerr.Code {
	name, list, _ := strings.Cut(c[0], " ")
	m, err := resolve(name, list)
	if name == "cast" {
		fromName, toName, _ := strings.Cut(list, " ")
		from, _ := types.ByName(fromName)
		m.Result, _ = types.ByName(toName)
		m.Function, _ = Cast(from, m.Result, Explicit)
		m.Args, err = takes(from), nil
	}
	args := make([]value, len(m.Args))
	for i := 0; i < len(args) && err == nil; i++ {
		args[i], err = m.Args[i].Parse(nil, c[i+1])
	}
	if err != nil {
		t.Fatalf("%s: %v", c, err)
	}
	if _, err = m.Function.Bind(Call{Env: env, Args: m.Args, Result: m.Result}).Call(args...); err != nil {
		return sqlerr.From(err).Code
	}
	return ""
}

// listOf puts n items between brackets.
func listOf(brackets, item string, n int) string {
	return brackets[:1] + strings.Repeat(item+",", n-1) + item + brackets[1:]
}

func TestLongCallsLookForACancel(t *testing.T) {
	const n = 1000
	as, ones, documents := strings.Repeat("a", n), listOf("{}", "1", n), listOf("[]", "[1]", n)
	const slow = "((a{1,30}){1,30})(b)"
	for _, c := range []call{
		{"~ text text", as + as, slow}, {"regexp_like text text", as + as, slow}, {"regexp_match text text", as + as, slow},
		{"regexp_count text text", as, "a*b|a"}, {"regexp_replace text text text text", as, `\ya|a`, "", "g"},
		{"regexp_split_to_array text text", as, "b*"}, {"like_escape text text", as, "!"},
		{"replace text text text", as, "a", "b"}, {"translate text text text", as, "a", "b"}, {"split_part text text int4", as, "a", "-1"},
		{"format text text", strings.Repeat("%1$s", n), ""}, {"encode bytea text", strings.Repeat(as, 57), "escape"},
		{"string_to_array text text", as, "a"}, {"array_to_string _int4 text", ones, ""}, {"array_sort _int4", ones},
		{"&& _int4 _int4", ones, "{2}"}, {"cast text _numeric", ones}, {"cast _int4 _numeric", ones}, {"cast _int4 text", ones},
		{"cast text jsonb", documents}, {"cast jsonb text", documents}, {"to_json _int4", ones}, {"jsonb_strip_nulls jsonb", documents},
		{"@> jsonb jsonb", documents, "[[2]]"}, {"?| jsonb _text", "[]", ones},
		{"#> json _text", strings.Repeat("[", n) + strings.Repeat("]", n), listOf("{}", "0", n)},
		{"@? jsonb jsonpath", documents, "$[*] ? (@ == 2)"}, {"@? jsonb jsonpath", `"` + as + as + `"`, `$ ? (@ like_regex "` + slow + `")`},
	} {
		if got := c.run(t, &statement{polls: n / 2, memory: 1 << 30}); got != sqlerr.QueryCanceled {
			t.Errorf("%s gives %q", c, got)
		}
	}
}

func TestInversionLooksForACancel(t *testing.T) {
	if err := invertSymmetric(&statement{polls: 1}, 2, []float64{1, 0, 0, 1}); !sqlerr.Is(err, sqlerr.QueryCanceled) {
		t.Errorf("got %v", err)
	}
}

func TestScratchMemoryIsCharged(t *testing.T) {
	const n = 300_000
	as, ones, zeros := strings.Repeat("a", n), listOf("[]", "1", n), listOf("{}", "0e-16000", 100)
	for _, c := range []call{
		{"repeat text int4", as, "4"}, {"lpad text int4", "", "2000000"}, {"replace text text text", as, "a", "aaaa"},
		{"format text text", "%2000000s", ""}, {"~~ text text", "", strings.Repeat("%", n)}, {"~ text text", "", strings.Repeat("(a)", 200)},
		{"string_to_array text text", as, "a"}, {"array_fill int4 _int4", "1", "{200000}"}, {"cast _numeric text", zeros}, {"to_json _numeric", zeros},
		{"cast text jsonb", ones}, {"@? jsonb jsonpath", ones, "$[*]"}, {"to_json text", strings.Repeat("\x01", n)},
		{"jsonb_pretty jsonb", strings.Repeat("[", 1000) + strings.Repeat("]", 1000)},
	} {
		if got := c.run(t, &statement{polls: 1 << 30}); got != sqlerr.OutOfMemory {
			t.Errorf("%s gives %q", c, got)
		}
	}
}

func TestLimitsOfCalls(t *testing.T) {
	for want, calls := range map[sqlerr.Code][]call{
		sqlerr.ProgramLimitExceeded: {
			{"array_fill text _int4", strings.Repeat("a", 1000), "{1000000}"}, {"repeat text int4", "ab", "200000000"},
			{"to_char int4 text", "1", strings.Repeat("9", 1<<16+1)}, {"to_char interval text", "1", strings.Repeat(" ", 1<<16+1)},
			{"cast text jsonpath", strings.Repeat(" ", 1<<20) + "$"},
		},
		sqlerr.InvalidRegularExpression: {
			{"~ text text", "", strings.Repeat("a", regex.MaxSize)}, {"~ text text", "", strings.Repeat("a{1000}", 200)},
			{"~* text text", "", strings.Repeat("[a-\U0001e942]", 251)},
			{"cast text jsonpath", "$" + strings.Repeat(` ? (@ like_regex "a{1000}")`, 200)},
		},
		sqlerr.InvalidDatetimeFormat: {{"cast text interval", strings.Repeat(" ", 1000) + "1"}},
	} {
		for _, c := range calls {
			if got := c.run(t, nil); got != want {
				t.Errorf("%s gives %q, want %s", c, got, want)
			}
		}
	}
}

// Each level of nesting doubles the quotes of those within it.
func TestRecordTextIsBounded(t *testing.T) {
	v, shape := types.String(`"`), types.NewShape([]types.Field{{Type: types.Text}})
	for range 40 {
		v, _ = shape.Record(nil, []value{v})
		shape = types.NewShape([]types.Field{{Type: types.Record}})
	}
	if _, err := types.Record.AppendText(&statement{polls: 1000, memory: 1 << 20}, nil, v); !sqlerr.Is(err, sqlerr.OutOfMemory) {
		t.Errorf("got %v", err)
	}
}
