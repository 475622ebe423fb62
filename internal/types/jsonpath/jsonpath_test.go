package jsonpath

import (
	"strings"
	"testing"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types/jsonb"
)

var paths = map[string]string{
	`$.year >= $min && $."a b" == "x"`: "true",
	`$.tags == "b"`:                    "true",
	`$.missing == 1`:                   "false",
	`!($.year == "2020")`:              "null",
	`$.tags[last]`:                     `"b"`,
	`$.items ? (@.n > 1 || @.n < 0).n`: "2 -1",
	`$.year == $other`:                 "42704",
	`$.year ==`:                        "42601",
	`$.tags.size()`:                    "0A000",
	strings.Repeat("(", 1000):          "54001",
}

func run(text string) string {
	document, _ := jsonb.Parse(nil, `{"year": 2020, "a b": "x", "tags": ["a", "b"], "items": [{"n": 1}, {"n": 2}, {"n": -1}]}`)
	variables, _ := jsonb.Parse(nil, `{"min": 2019.5}`)
	var items []jsonb.Value
	path, err := Compile(text)
	if err == nil {
		items, err = path.Query(nil, document, variables)
	}
	if err != nil {
		return string(sqlerr.From(err).Code)
	}
	var out []byte
	for _, item := range items {
		out, _ = item.AppendText(nil, out)
		out = append(out, ' ')
	}
	return strings.TrimSpace(string(out))
}

func TestQuery(t *testing.T) {
	for text, want := range paths {
		if got := run(text); got != want {
			t.Errorf("%.40s gives %s, want %s", text, got, want)
		}
	}
}

func FuzzQuery(f *testing.F) {
	for text := range paths {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if run(text) == string(sqlerr.InternalError) {
			t.Error("an error has no SQLSTATE")
		}
	})
}
