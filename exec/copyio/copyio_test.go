package copyio

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

var testColumns = []Column{
	{Name: "a", Type: types.Int4},
	{Name: "b", Type: types.Text, Default: func() (types.Value, error) { return types.String("default"), nil }},
}

// parseOptions reads options written as name=value, with spaces between them.
func parseOptions(text string, from bool) (*Options, error) {
	var list []Option
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return r == ' ' }) {
		name, value, hasValue := strings.Cut(word, "=")
		list = append(list, Option{Name: name, Value: value, Star: value == "*", NoValue: !hasValue})
	}
	return ParseOptions(list, from)
}

func readAll(source io.Reader, options string, columns []Column) (rows [][]types.Value, err error) {
	o, err := parseOptions(options, true)
	if err != nil {
		return nil, err
	}
	r, err := NewReader(source, "t", columns, o, nil)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for {
		row := make([]types.Value, len(columns))
		if ok, err := r.Next(row); !ok {
			return rows, err
		}
		rows = append(rows, row)
	}
}

func writeAll(t testing.TB, rows [][]types.Value, options string, columns []Column) []byte {
	var data bytes.Buffer
	o, err := parseOptions(options, false)
	if err != nil {
		t.Fatal(err)
	}
	w, err := NewWriter(&data, columns, o, nil)
	for i := 0; i < len(rows) && err == nil; i++ {
		err = w.Write(rows[i])
	}
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func sameRows(a, b [][]types.Value) bool {
	return slices.EqualFunc(a, b, func(x, y []types.Value) bool { return slices.EqualFunc(x, y, types.Value.Identical) })
}

const binaryHeader = signature + "\x00\x00\x00\x00\x00\x00\x00\x00"

var readTests = []struct{ options, data, want string }{
	{"", "1\tx\n2\t\\N\n3\t\n4\t\\\\N", `1 "x"; 2 NULL; 3 ""; 4 "\\N"`},
	{"", "1\t\\t\\n\\101\\x42\\xg\\q\\\t\\\nend\\", `1 "\t\nABxgq\t\nend"`},
	{"", "1\tx\r\n2\ty\r\n\\.\r\nignored", `1 "x"; 2 "y"`},
	{"", "1\tx\r2\ty\r", `1 "x"; 2 "y"`},
	{"", "1\tx\r\n2\ty\n", `22P04 literal newline found in data (COPY t, line 2)`},
	{"", "1\tx\n2\ty\r\n", `22P04 literal carriage return found in data (COPY t, line 2)`},
	{"", "1\tx\\.\n", `22P04 end-of-copy marker is not alone on its line (COPY t, line 1)`},
	{"", "1\n", `22P04 missing data for column "b" (COPY t, line 1: "1")`},
	{"", "1\tx\ty\n", "22P04 extra data after last expected column (COPY t, line 1: \"1\tx\ty\")"},
	{"", "1\tx\nz\ty\n", `22P02 invalid input syntax for type integer: "z" (COPY t, line 2, column a: "z")`},
	{"", "1\t\\xff\n", `22021 invalid byte sequence for encoding "UTF8": 0xff (COPY t, line 1)`},
	{"", "1\t\x00\n", `22021 invalid byte sequence for encoding "UTF8": 0x00 (COPY t, line 1)`},
	{"encoding=win1252", "1\t\x80\xe9\n", `1 "€é"`},
	{"default=D on_error=ignore", "z\tD\n1\tD\n", `1 "default"`},
	{"default=D", "D\tx\n", "22P04 unexpected default marker in COPY data (COPY t, line 1: \"D\tx\")"},
	{"on_error=ignore reject_limit=1", "y\t\n1\t\nz\t\n", `22P02 skipped more than REJECT_LIMIT (1) rows due to data type incompatibility (COPY t, line 3, column a: "z")`},

	{"format=csv", "1,\n2,\"\"\n3,a\"b,\"\"\"c\n4,\"x\r\ny\"\n5,\\.", `1 NULL; 2 ""; 3 "ab,\"c"; 4 "x\r\ny"; 5 "\\."`},
	{"format=csv escape=\\", "1,\"a\\\"\nb\\\\\"\n2,\"\\x\"\n", `1 "a\"\nb\\"; 2 "\\x"`},
	{"format=csv force_null=*", "1,\"\"\n", `1 NULL`},
	{"format=csv force_not_null=*", "1,\n", `1 ""`},
	{"format=csv", "1,a\n2,\"b\nc\"\nz,d\n", `22P02 invalid input syntax for type integer: "z" (COPY t, line 4, column a: "z")`},
	{"format=csv", "1,a\n2,\"b", `22P04 unterminated CSV quoted field (COPY t, line 2)`},
	{"format=csv", "1,a\n\"2\",b\r\n", `22P04 unquoted carriage return found in data (COPY t, line 2)`},
	{"format=csv header", "any,thing,at,all\n1,x\n", `1 "x"`},
	{"format=csv header", "", ``},
	{"format=csv header=match", "a,c\n", `22P04 column name mismatch in header line field 2: got "c", expected "b" (COPY t, line 1: "a,c")`},

	{"format=binary", binaryHeader + "\x00\x02\x00\x00\x00\x04\x00\x00\x00\x07\xff\xff\xff\xff", `7 NULL`},
	{"format=binary", binaryHeader + binaryTrailer, ``},
	{"format=binary", "PGCOPY", `22P04 COPY file signature not recognized ()`},
	{"format=binary", binaryHeader + "\x00\x01", `22P04 row field count is 1, expected 2 (COPY t, line 1)`},
	{"format=binary", binaryHeader + "\x00\x02\x00\x00\x00\x04\x00", `22P04 unexpected EOF in COPY data (COPY t, line 1, column a)`},
	{"format=binary", binaryHeader + "\x00\x02\xff\xff\xff\xfe", `22P04 invalid field size (COPY t, line 1, column a)`},
	{"format=binary", binaryHeader + "\x00\x02\x7f\xff\xff\xff", `54000 COPY row is longer than 268435456 bytes (COPY t, line 1, column a)`},
	{"format=binary", binaryHeader + binaryTrailer + "x", `22P04 received copy data after EOF marker (COPY t, line 1)`},

	{"format=binary delimiter=,", "", `42601 cannot specify DELIMITER in BINARY mode ()`},
	{"delimiter=n", "", `22023 COPY delimiter cannot be "n" ()`},
	{"format=csv null=a,b", "", `22023 COPY delimiter character must not appear in the NULL specification ()`},
	{"format=csv force_quote=*", "", `0A000 COPY FORCE_QUOTE cannot be used with COPY FROM ()`},
	{"header=2", "", `42601 header requires a Boolean value or "match" ()`},
	{"null", "", `42601 null requires a parameter ()`},
}

func TestRead(t *testing.T) {
	for _, test := range readTests {
		rows, err := readAll(iotest.OneByteReader(strings.NewReader(test.data)), test.options, testColumns)
		var shown []string
		for _, row := range rows {
			b := fmt.Sprintf("%q", row[1].Text())
			if row[1].IsNull() {
				b = "NULL"
			}
			shown = append(shown, fmt.Sprint(row[0].Int(), " ", b))
		}
		got := strings.Join(shown, "; ")
		if err != nil {
			e := sqlerr.From(err)
			got = fmt.Sprintf("%s %s (%s)", e.Code, e.Message, e.Where)
		}
		if got != test.want {
			t.Errorf("%s %q\n got %s\nwant %s", test.options, test.data, got, test.want)
		}
	}
}

var roundTripOptions = []string{
	"", "delimiter=| null= header", "format=binary", "format=csv", "format=csv header null=nil delimiter=;", "format=csv quote=' escape=\\",
}

// Rows of awkward text, some longer than a block, must survive whichever way the blocks cut them.
func TestConcurrentParsingKeepsRowsAndOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"\t", "\n", "\r", "\r\n", `\`, `\.`, `\N`, `"`, "'", ",", ";", "|", "nil", "é", "plain text"}
	rows := make([][]types.Value, 40_000)
	for i := range rows {
		var text strings.Builder
		length := 1 + random.IntN(6)
		if i%15_000 == 0 {
			length = blockSize
		}
		for range length {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		if rows[i] = []types.Value{types.Int(int64(i)), types.String(text.String())}; i%7 == 1 {
			rows[i][1] = types.Null
		}
	}
	for _, options := range roundTripOptions {
		got, err := readAll(bytes.NewReader(writeAll(t, rows, options, testColumns)), options, testColumns)
		if err != nil || !sameRows(got, rows) {
			t.Errorf("%q: %d rows, %v", options, len(got), err)
		}
	}
}

func TestBrokenSourceIsNotTheEndOfData(t *testing.T) {
	source := io.MultiReader(strings.NewReader("1\tx\n2\tcut sho"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if rows, err := readAll(source, "", testColumns); len(rows) != 1 || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("%d rows, %v", len(rows), err)
	}
}

// FuzzRead holds that any input gives a client's error, or rows that survive a round trip.
func FuzzRead(f *testing.F) {
	for _, test := range readTests {
		f.Add(uint8(max(slices.Index(roundTripOptions, test.options), 0)), []byte(test.data))
	}
	f.Fuzz(func(t *testing.T, choice uint8, data []byte) {
		options := roundTripOptions[int(choice)%len(roundTripOptions)]
		rows, err := readAll(bytes.NewReader(data), options, testColumns)
		if sqlerr.Is(err, sqlerr.InternalError) {
			t.Fatal(err)
		}
		again, err := readAll(bytes.NewReader(writeAll(t, rows, options, testColumns)), options, testColumns)
		if err != nil || !sameRows(again, rows) {
			t.Errorf("%d rows came back as %d, %v", len(rows), len(again), err)
		}
	})
}

func BenchmarkCopy(b *testing.B) {
	columns := []Column{{Name: "id", Type: types.Int8}, {Name: "name", Type: types.Text}, {Name: "feat", Type: types.Vector}}
	random := rand.New(rand.NewPCG(1, 2))
	rows := make([][]types.Value, 10_000)
	for i := range rows {
		feat := make([]float32, 128)
		for j := range feat {
			feat[j] = float32(random.NormFloat64())
		}
		rows[i] = []types.Value{types.Int(int64(i)), types.String(fmt.Sprint("row ", i)), types.Floats(feat)}
	}
	for _, options := range []string{"format=text", "format=csv", "format=binary"} {
		data := writeAll(b, rows, options, columns)
		b.Run("in/"+options, func(b *testing.B) {
			for b.SetBytes(int64(len(data))); b.Loop(); {
				if _, err := readAll(bytes.NewReader(data), options, columns); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run("out/"+options, func(b *testing.B) {
			for b.SetBytes(int64(len(data))); b.Loop(); {
				writeAll(b, rows, options, columns)
			}
		})
	}
}
