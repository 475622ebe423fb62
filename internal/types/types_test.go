package types

import (
	"bytes"
	"cmp"
	"strings"
	"testing"
	"time"

	"vorodb/internal/sqlerr"
)

// newYork is a session whose clock stands still.
type newYork struct{ Env }

func (newYork) Location() *time.Location {
	zone, _ := LoadLocation("america/new_york")
	return zone
}

func (newYork) Interrupted() error         { return nil }
func (newYork) Hold(int) error             { return nil }
func (newYork) ISOIntervals() bool         { return false }
func (newYork) TransactionTime() time.Time { return time.Date(2020, 6, 1, 2, 0, 0, 0, time.UTC) }

func (newYork) ObjectOID(Type, string) (OID, error) { return 0, sqlerr.Unsupported("a name") }
func (newYork) ObjectName(Type, OID) string         { return "" }

func with(t Type, mods ...int32) Type {
	t, err := t.WithModifiers(mods)
	if err != nil {
		panic(err)
	}
	return t
}

// input pairs a text with how it prints, or with its SQLSTATE.
type input struct {
	t          Type
	text, want string
}

func inputs() []input {
	return []input{
		{Boolean, " YES ", "t"}, {Boolean, "o", "22P02"},
		{Int2, "0x7f_ff", "32767"}, {Int2, "32768", "22003"}, {Int4, " -007 ", "-7"}, {Int8, "1.0", "22P02"},
		{TID, "(4294967295,32768)", "(4294967295,32768)"}, {TID, "(1,0)", "(1,0)"}, {TID, "(1,65536)", "22P02"},
		{Oid, "-1", "4294967295"}, {RegType, "1043", "character varying"}, {Char, `\351`, `\351`},
		{Float4, "1234567", "1.234567e+06"}, {Float4, "1e-50", "22003"}, {Float8, "1e23", "9.999999999999999e+22"},
		{Float8, "123456789012345", "123456789012345"}, {Float8, ".00001", "1e-05"}, {Float8, "-inf", "-Infinity"},
		{Numeric, "1.50e-3", "0.00150"}, {Numeric, "-1e20", "-100000000000000000000"}, {Numeric, "1e131072", "22003"},
		{with(Numeric, 4, 2), "-9.995", "-10.00"}, {with(Numeric, 4, 2), "99.995", "22003"},
		{with(Varchar, 2), "éa  ", "éa"}, {with(Varchar, 2), "abc", "22001"}, {with(Bpchar, 3), "é", "é  "},
		{Bytea, `a\\\000`, `\x615c00`}, {Bytea, `\x1`, "22023"},
		{UUID, "{A0EEBC999C0B4EF8-BB6D6BB9BD380A11}", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}, {Inet, "10.0.0.1/32", "10.0.0.1"},
		{Inet, "fe80::1%eth0", "22P02"},
		{Date, "Feb 29, 2024", "2024-02-29"}, {Date, "2023-02-29", "22008"}, {Date, "today", "2020-05-31"}, {Date, "soon", "22007"},
		{Time, "4:05 pm", "16:05:00"}, {with(Timestamp, 1), "0044-03-15 12:00:00.26 BC", "0044-03-15 12:00:00.3 BC"},
		{TimestampTZ, "2021-03-14 02:30", "2021-03-14 03:30:00-04"}, {TimestampTZ, "2021-11-07 01:30", "2021-11-07 01:30:00-05"},
		{TimestampTZ, "2020-01-01T00:00:00.5+05:30", "2019-12-31 13:30:00.5-05"}, {TimestampTZ, "2020-01-01 00:00+16", "22009"},
		{Interval, "1.5 mons -90 min ago", "-1 mons -15 days +01:30:00"}, {Interval, "P1Y2M3DT4H", "1 year 2 mons 3 days 04:00:00"},
		{JSON, `{"a" : 1e2}`, `{"a" : 1e2}`}, {JSON, `{a:1}`, "22P02"}, {JSONPath, "$.a == ", "42601"}, {JSONPath, "$.a + 1", "0A000"},
		{JSONB, `{"bb":1e2,"c":[null,"\u00e9\n"],"bb":0.10}`, `{"c": [null, "é\n"], "bb": 0.10}`}, {JSONB, `"\u0000"`, "22P05"},
		{JSONB, strings.Repeat("[", 1001) + strings.Repeat("]", 1001), "54001"},
		{Vector, " [ +1., .5 ,-2.5E-1,-0] ", "[1,0.5,-0.25,-0]"}, {Vector, "[]", "22000"}, {Vector, "[1,]", "22P02"}, {Vector, "[nan]", "22000"},
		{Vector, "[4e38]", "22003"}, {Vector, "[0" + strings.Repeat(",0", MaxDimensions) + "]", "54000"}, {with(Vector, 2), "[1]", "22000"},
		{HalfVec, "[0.1,65519]", "[0.099975586,65504]"}, {HalfVec, "[65520]", "22003"}, {SparseVec, "{1:1}/2", "0A000"},
		{Int4.Array(), "[0:1][2:2]={{1},{null}}", "[0:1][2:2]={{1},{NULL}}"}, {Int4.Array(), "{{1},2}", "22P02"}, {Int4.Array(), "{{{{{{{1}}}}}}}", "54000"},
		{Text.Array(), `{ a b ,"",\"," ","null"}`, `{"a b","","\""," ","null"}`}, {with(Vector, 2).Array(), `{"[1,2]"}`, `{"[1,2]"}`},
		{Int2Vector, " 1  2", "1 2"},
	}
}

func TestInput(t *testing.T) {
	for _, c := range inputs() {
		v, err := c.t.Parse(newYork{}, c.text)
		var got string
		if err != nil {
			got = string(sqlerr.From(err).Code)
		} else {
			got = c.t.Format(newYork{}, v)
			checkRoundTrips(t, c.t, v)
		}
		if got != c.want {
			t.Errorf("%.40q as %s = %s, want %s", c.text, c.t, got, c.want)
		}
	}
}

func binaryForm(t Type, v Value) []byte {
	b, _ := t.AppendBinary(newYork{}, nil, v)
	return b
}

// checkRoundTrips expects v's binary form to read back as v, and its text to read back as the same text.
func checkRoundTrips(t *testing.T, typ Type, v Value) {
	text := typ.Format(newYork{}, v)
	if back, err := typ.ParseBinary(newYork{}, binaryForm(typ, v)); err != nil || typ.Format(newYork{}, back) != text {
		t.Errorf("%s %s does not come back from its binary form: %v", typ, text, err)
	}
	if back, err := typ.Parse(newYork{}, text); !typ.IsReg() && !typ.Elem().IsReg() && (err != nil || typ.Format(newYork{}, back) != text) {
		t.Errorf("%s %s does not come back from its text: %v", typ, text, err)
	}
}

func FuzzText(f *testing.F) {
	for _, c := range inputs() {
		f.Add(uint32(c.t.OID), c.text[:min(len(c.text), 100)])
	}
	f.Fuzz(func(t *testing.T, oid uint32, text string) {
		typ, ok := ByOID(OID(oid))
		if !ok || CheckEncoding(text) != nil {
			return
		}
		if v, err := typ.Parse(newYork{}, text); err == nil {
			checkRoundTrips(t, typ, v)
		} else if sqlerr.Is(err, sqlerr.InternalError) {
			t.Errorf("no SQLSTATE: %v", err)
		}
	})
}

func FuzzBinary(f *testing.F) {
	f.Add(uint32(Interval.OID), []byte("\x80\x00\x00\x00000000000000")) // in the last hour of the range
	for _, c := range inputs() {
		if v, err := c.t.Parse(newYork{}, c.text); err == nil {
			f.Add(uint32(c.t.OID), binaryForm(c.t, v))
		}
	}
	f.Fuzz(func(t *testing.T, oid uint32, b []byte) {
		typ, ok := ByOID(OID(oid))
		if !ok {
			return
		}
		if v, err := typ.ParseBinary(newYork{}, b); err == nil {
			checkRoundTrips(t, typ, v)
		} else if sqlerr.Is(err, sqlerr.InternalError) {
			t.Errorf("no SQLSTATE: %v", err)
		}
	})
}

func TestOrder(t *testing.T) {
	// Each list ascends at a < and stays level at a =.
	for typ, list := range map[Type]string{
		Int8:         "-9223372036854775808 < -1 < 0 < 255 < 256",
		Float8:       "-inf < -1 < -5e-324 < -0 = 0 < 1e308 < inf < nan",
		Numeric:      "-inf < -1e30 < -10 < -9.99 < -0.001 < -1e-30 < 0 = 0.00 = 0e-30 < 1e-30 < 0.1 = 0.10 = 0.1000000000000000000000 < 0.1000000000000000000001 < 0.11 < 9223372036854775807 < 9223372036854775808 < inf < nan",
		Text:         " < A < a < ab < é",
		Bpchar:       "a = a   < a!",
		Bytea:        `\x < \x00 < \x0000 < \x0001 < \x01`,
		Interval:     "-1 day = -24 hours < -1 s < 0 < 30 days = 1 mon",
		Vector:       "[-3e38] < [-1] < [-0] = [0] < [0,-3e38] < [1e-40]",
		HalfVec:      "[-2] < [-0] = [0] < [0,0] < [1]",
		Int4.Array(): "{} < [0:0]={1} < {1} < {1,2} < {{1,2}} < {1,NULL} < {2}",
		JSONB:        `[] < null < "a" < 1 = 1.0 < false < true < [9] < [1,1] < {} < {"a":1} < {"a":2} < {"b":0}`,
	} {
		var values []Value
		var ranks []int
		for rank, level := range strings.Split(list, " < ") {
			for text := range strings.SplitSeq(level, " = ") {
				v, err := typ.Parse(nil, text)
				if err != nil {
					t.Fatal(err)
				}
				values, ranks = append(values, v), append(ranks, rank)
			}
		}
		compare, key := typ.Comparer(), typ.KeyEncoder()
		for i, a := range values {
			for j, b := range values {
				want := cmp.Compare(ranks[i], ranks[j])
				if compare(a, b) != want || bytes.Compare(key(nil, a), key(nil, b)) != want || want != 0 && bytes.HasPrefix(key(nil, a), key(nil, b)) {
					t.Errorf("%s: %s and %s, or their keys, do not compare as %d", typ, typ.Format(nil, a), typ.Format(nil, b), want)
				}
			}
		}
	}
}

func TestTypeNames(t *testing.T) {
	for want, typ := range map[string]Type{
		"character varying(10)[]": with(Varchar.Array(), 10), "numeric(5,-2)": with(Numeric, 5, -2), "vector(3)": with(Vector, 3),
		"timestamp(3) with time zone": with(TimestampTZ, 3), "interval day to second(2)": with(Interval, 7176, 2),
	} {
		if typ.String() != want {
			t.Errorf("got %s, want %s", typ, want)
		}
	}
}

func TestArrayEdits(t *testing.T) {
	ints := Int4.Array()
	square, _ := ints.Parse(nil, "{{1,2},{3,4}}")
	grown, _ := NewArray([]Value{Int(1)}).Array().With(nil, Int(5), -1)
	stacked, _ := StackArrays(nil, []Value{square, square})
	for want, v := range map[string]Value{
		"{{2},{4}}":                     square.Array().Slice([]int{0, 2}, []int{9, 9}),
		"[-1:1]={5,NULL,1}":             grown,
		"{{{1,2},{3,4}},{{1,2},{3,4}}}": stacked,
		"{3,NULL}":                      NewArray([]Value{square.Array().Subscript(2, 1), square.Array().Subscript(2)}),
	} {
		if got := ints.Format(nil, v); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRecordText(t *testing.T) {
	v, _ := NewShape([]Field{{"n", Int4}, {"s", Text}, {"none", Text}}).Record(nil, []Value{Int(-1), String(`a "b"`), Null})
	if got, want := Record.Format(nil, v), `(-1,"a ""b""",)`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
