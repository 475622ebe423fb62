package settings

import (
	"maps"
	"slices"
	"testing"
	"time"

	"vorodb/internal/sqlerr"
)

func shown(s State, name string) string {
	_, text, err := s.Show(name)
	if err != nil {
		return string(sqlerr.From(err).Code)
	}
	return text
}

func TestValues(t *testing.T) {
	for _, c := range []struct{ name, value, want string }{
		{"enable_seqscan", "FALSE", "off"},
		{"enable_seqscan", "o", "22023"},
		{"statement_timeout", "60000", "1min"},
		{"statement_timeout", "1.5 s", "1500ms"},
		{"statement_timeout", "1MB", "22023"},
		{"statement_timeout", "-1", "22023"},
		{"work_mem", "1024MB", "1GB"},
		{"hnsw.ef_search", "1001", "22023"},
		{"HNSW.iterative_scan", "Strict_Order", "strict_order"},
		{"hnsw.typo", "1", "42602"},
		{"vorodb.recall", "0.990", "0.99"},
		{"vorodb.recall", "NaN", "22023"},
		{"client_encoding", "'utf-8'", "UTF8"},
		{"client_encoding", "LATIN1", "0A000"},
		{"datestyle", "iso", "ISO, MDY"},
		{"datestyle", "German", "0A000"},
		{"timezone", "america/new_york", "America/New_York"},
		{"timezone", "-7", "<-07>+07"},
		{"timezone", "../../etc/passwd", "22023"},
		{"search_path", `a,,b`, "22023"},
		{"synchronous_commit", "false", "off"},
		{"default_transaction_isolation", "serializable", "0A000"},
		{"standard_conforming_strings", "off", "0A000"},
		{"extra_float_digits", "0", "0A000"},
		{"server_version", "1", "55P02"},
		{"app.tenant", "7", "7"},
		{"nonsense", "1", "42704"},
	} {
		s := New()
		err := s.Set(c.name, c.value, Session)
		got := shown(s, c.name)
		if err != nil {
			got = string(sqlerr.From(err).Code)
		}
		if got != c.want {
			t.Errorf("SET %s = %q gives %q, want %q", c.name, c.value, got, c.want)
		}
	}
}

func TestFields(t *testing.T) {
	s, err := Start(nil, [][2]string{{"search_path", `"A ""b", C`}, {"lock_timeout", "2s"}, {"TimeZone", "UTC+3"}, {"vorodb.probes", "4"}})
	if err != nil {
		t.Fatal(err)
	}
	_, offset := time.Now().In(s.TimeZone).Zone()
	if !slices.Equal(s.SearchPath, []string{`A "b`, "c"}) || s.LockTimeout != 2*time.Second || offset != -3*3600 || s.Probes != 4 || s.Recall != 1 {
		t.Errorf("got %+v, at offset %d", s.Values, offset)
	}
}

func TestLifetimes(t *testing.T) {
	s, _ := Start(nil, [][2]string{{"application_name", "first"}})
	initial := s.Values
	expect := func(name, want string) {
		t.Helper()
		if got := shown(s, name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	_ = s.Set("application_name", "kept", Session)
	_ = s.Set("application_name", "local", Local)
	_ = s.Set("app.flag", "x", Local)
	_ = s.Set("default_transaction_read_only", "on", Session)
	expect("application_name", "local")
	expect("transaction_read_only", "off")

	s.Commit()
	expect("application_name", "kept")
	expect("app.flag", "")
	expect("transaction_read_only", "on")
	if got, want := maps.Collect(s.Reported(initial)), map[string]string{"application_name": "kept", "default_transaction_read_only": "on"}; !maps.Equal(got, want) {
		t.Errorf("reported %v, want %v", got, want)
	}

	s.ResetAll()
	s.Commit()
	expect("application_name", "first")
	expect("transaction_read_only", "off")
}
