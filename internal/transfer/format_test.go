package transfer

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/text/encoding/unicode"

	"vorodb/internal/client"
)

// show prints the table that a file makes, or the error that it gives.
func show(t testing.TB, name, content string, layout Layout) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	err := withRows(path, layout, func(s *source) error {
		for _, c := range s.columns {
			fmt.Fprintf(&out, "%s:%s ", c.name, strings.Fields(c.typ)[0])
		}
		return s.each(func(row []any) error {
			encoded, err := json.Marshal(row)
			out.Write(encoded)
			return err
		})
	})
	if err != nil {
		return strings.TrimPrefix(err.Error(), path+": ")
	}
	return out.String()
}

func TestSpreadsheetFormsLoadAlike(t *testing.T) {
	const clean = "id,name,x,y\n1,Zoë,0.5,-1.25\n2,b,1500.75,2\n"
	const want = `id:bigint name:text feat:vector [1,"Zoë",[0.5,-1.25]][2,"b",[1500.75,2]]`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	for form, content := range map[string]string{
		"clean":          clean,
		"BOM and CRLF":   "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":             strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":         utf16,
		"decimal commas": strings.NewReplacer(",", ";", ".", ",").Replace(clean),
		"quoted commas":  "id,name,x,y\n1,Zoë,\"0,5\",\"-1,25\"\n2,b,\"1500,75\",2\n",
		"sep line":       "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
		"titles":         "Survey, spring,,\nExported 2026,,,\n,,,\n" + clean,
		"empty rows":     strings.ReplaceAll(clean, "\n", "\n,,,\n\n"),
		"trailing comma": strings.ReplaceAll(clean, "\n", ",\n"),
		"capitals":       strings.Replace(clean, "id,name,x,y", "ID, Name, X, Y", 1),
		"ids as floats":  "id,name,x,y\n1.0,Zoë,0.5,-1.25\n2.0,b,1500.75,2\n",
	} {
		if got := show(t, "a.csv", content, Layout{}); got != want {
			t.Errorf("%s: got %s", form, got)
		}
	}
}

func npyFile(descr string, fortran bool, shape string, order binary.ByteOrder, data any) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", descr, map[bool]string{true: "True", false: "False"}[fortran], shape)
	body, _ := binary.Append(nil, order, data)
	return "\x93NUMPY\x01\x00" + string(le.AppendUint16(nil, uint16(len(header)))) + header + string(body)
}

func TestLayouts(t *testing.T) {
	const matrix = "id:bigint feat:vector [0,[1,2,3]][1,[4,5,6]]"
	for _, c := range []struct {
		name, content string
		layout        Layout
		want          string
	}{
		{"a.npy", npyFile("<f4", false, "(2, 3)", le, []float32{1, 2, 3, 4, 5, 6}), Layout{}, matrix},
		{"a.npy", npyFile(">f8", true, "(2, 3)", binary.BigEndian, []float64{1, 4, 2, 5, 3, 6}), Layout{}, matrix},
		{"a.npy", npyFile(">i2", false, "(2, 3)", binary.BigEndian, []int16{1, 2, 3, 4, 5, 6}), Layout{}, matrix},
		{"a.npy", npyFile("<f8", false, "(1, 2)", le, []float64{1, 1e39}), Layout{}, "row 1: column feat: dimension 2 is +Inf as a 32-bit float"},
		{"a.npy", npyFile("<f4", false, "(9, 2)", le, []float32{1, 2, 3}), Layout{}, "it is cut short: the header promises 9 rows, but there is room for 1"},
		{"a.npy", npyFile("<f4", false, "(2,)", le, []float32{1, 2}), Layout{}, "the array's shape is [2]; reshape it to rows by dimensions"},
		{"a.npy", "\x93NUMPY\x01\x00\x02\x00{}", Layout{}, "it is not a NumPy array of format 1.0 or 2.0"},
		{"a.bvecs", "\x03\x00\x00\x00\x01\x02\x03\x03\x00\x00\x00\x04\x05\x06", Layout{}, matrix},
		{"a.bvecs", "\x02\x00\x00\x00\x01\x02\x01\x00\x00\x00\x04", Layout{}, "row 2: the vector has 1 dimensions, but the first has 2"},
		{"a.bvecs", "\x02\x00\x00\x00\x01\x02\x02\x00\x00\x00\x04", Layout{}, "row 2: the file ends in the middle of the vector"},
		{"a.fvecs", "\xff\xff\xff\x7f", Layout{}, "its vectors have 2147483647 dimensions, and must have from 1 to 16000"},

		{"a.csv", "1,2,3\n4,5,6\n", Layout{}, matrix},
		{"a.csv", "My vectors\n1;2;3\n4;5;6\n", Layout{}, matrix},
		{"a.csv", ",0,1,2\n0,1,2,3\n1,4,5,6\n", Layout{}, matrix},
		{"a.csv", "feat\n\"[1,2,3]\"\n[4. 5. 6.]\n", Layout{}, matrix},
		{"a.csv", "id,feat\n0,[1,2,3]\n1,[4, 5, 6]\n", Layout{}, matrix},
		{"a.csv", "feat\n[1,2,3]\n[4,5,6]\n", Layout{}, matrix},
		{"a.csv", "id;feat\n0;[1,0;2;3]\n1;[4;5;6]\n", Layout{}, matrix},
		{"a.csv", "0,1,2\n1,2,3\n4,5,6\n", Layout{Header: "yes"}, matrix},
		{"a.csv", "0,1,2\n1,2,3\n", Layout{}, "line 1: 0, 1, ... may be a row or the names of the columns; say which with --header"},
		{"a.csv", "id;v\n7;\"[0,5;2]\"\n8;\n", Layout{}, "id:bigint v:vector [7,[0.5,2]][8,null]"},
		{"a.csv", "zip,tag,price,d0,d1\n01234,3,9.5,1,2\n", Layout{}, `id:bigint zip:text tag:bigint price:double feat:vector [0,"01234",3,9.5,[1,2]]`},
		{"a.csv", "class,length,width\n3,0.5,1.5\n", Layout{}, "id:bigint class:bigint feat:vector [0,3,[0.5,1.5]]"},
		{"a.csv", "age,weight,height,note\n3,0.5,1.5,x\n", Layout{Vector: []string{"Age..weight"}, Skip: []string{"note"}}, "id:bigint height:double feat:vector [0,1.5,[3,0.5]]"},
		{"a.csv", "x;y\n1,250;2\n", Layout{}, "line 2: the comma in 1,250 may be a decimal mark or may separate thousands; pass --decimal , or save the numbers without it"},
		{"a.csv", "x;y\n1,250;2\n", Layout{Decimal: ","}, "id:bigint feat:vector [0,[1.25,2]]"},
		{"a.csv", "x;y\n0,5;2\n1.250;3\n", Layout{}, "line 3 has 1.250, but line 2 has 0,5: use one decimal mark, and no separator of thousands"},
		{"a.csv", "x,y\n1,2\n\n3,n/a\n4,5\n", Layout{}, `line 4: column y: "n/a" is not a number`},
		{"a.csv", "x,y,z\n1,2,n/a\n3,4,n/a\n4,5,6\n", Layout{}, `line 2: column z: "n/a" is not a number`},
		{"a.csv", "price,v\n9.5,[1]\n1O.5,[2]\n7,[3]\n", Layout{}, `line 3: column price: "1O.5" is not a number, as most of the others are; if it holds text, pass --text "price"`},
		{"a.csv", "door,v\n9,[1]\n9a,[2]\n7,[3]\n", Layout{Text: []string{"Door"}}, `id:bigint door:text v:vector [0,"9",[1]][1,"9a",[2]][2,"7",[3]]`},
		{"a.csv", "zip,v\n12,[1]\n01,[2]\n70,[3]\n", Layout{}, `id:bigint zip:text v:vector [0,"12",[1]][1,"01",[2]][2,"70",[3]]`},
		{"a.csv", "x,y\n1,2\n3,\n", Layout{}, "line 3: column y has no number"},
		{"a.csv", "x,y\n1,2\n3,4,5\n", Layout{}, "line 3: the number of cells is 3, but on line 1 it is 2"},
		{"a.csv", "name,x,y\ncaf\xe9,1,2\n", Layout{}, "line 2: column name: the text is not UTF-8; save the file in that encoding"},
		{"a.csv", "note,x,y\n[1] cited,1,2\n", Layout{}, `id:bigint note:text feat:vector [0,"[1] cited",[1,2]]`},
		{"a.csv", strings.Repeat("1,", maxColumns) + "1", Layout{}, "the file has more than 20000 columns"},
		{"a.csv", "x,y\n", Layout{}, "there are no rows"},

		{"a.jsonl", "[1,2,3]\n\n[4,5,6]", Layout{}, matrix},
		{"a.jsonl", `{"Name":"a","v":[1,2],"more":{"k":1}}` + "\n" + `{"v":"[3,4]","ok":true}`, Layout{}, `id:bigint name:text v:vector more:jsonb ok:boolean [0,"a",[1,2],{"k":1},null][1,null,[3,4],null,true]`},
		{"a.jsonl", "[1,2]\n[1,2,3]\n", Layout{}, "line 2: column feat: the vector has 3 dimensions, but the first has 2"},
	} {
		if got := show(t, c.name, c.content, c.layout); got != c.want {
			t.Errorf("%s %q\n got: %s\nwant: %s", c.name, c.content, got, c.want)
		}
	}
}

// writeFile returns the path of a file with the rows, in the format of an extension.
func writeFile(t testing.TB, extension string, columns []column, rows [][]any) string {
	path := filepath.Join(t.TempDir(), "a"+extension)
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	out, err := formats[extension].write(file, columns)
	for i := 0; err == nil && i < len(rows); i++ {
		err = out.write(rows[i])
	}
	if err == nil {
		err = out.finish()
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestVectorsKeepTheirBits(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var rows [][]any
	for range 1500 { // more than a block of a matrix, or a page of Parquet
		v := client.Vector{float32(math.Copysign(0, -1)), math.SmallestNonzeroFloat32, math.MaxFloat32}
		for len(v) < 200 {
			v = append(v, math.Float32frombits(r.Uint32()&^(1<<23))) // any finite float
		}
		rows = append(rows, []any{v})
	}
	for _, extension := range []string{".fvecs", ".npy", ".parquet", ".csv", ".jsonl"} {
		got, err := ReadVectors(writeFile(t, extension, []column{{name: "feat", typ: vector}}, rows))
		same := func(v client.Vector, row []any) bool {
			return slices.Equal(v.AppendWire(nil), row[0].(client.Vector).AppendWire(nil))
		}
		if err != nil || !slices.EqualFunc(got, rows, same) {
			t.Errorf("%s: %d rows came back changed: %v", extension, len(got), err)
		}
	}
}

var (
	sampleColumns = []column{{name: "id", typ: bigint}, {name: "note", typ: text}, {name: "feat", typ: vector}, {name: "amount", typ: double}, {name: "ok", typ: boolean}}
	sampleRows    = [][]any{
		{int64(math.MinInt64), "=SUM(A1)", client.Vector{1, 2}, 5.0, true},
		{int64(2), "'+ \"a\",\nb", nil, nil, nil},
		{int64(3), nil, client.Vector{0.1, -3}, 7.0, false},
	}
)

func TestColumnsSurviveTheirFile(t *testing.T) {
	for _, extension := range []string{".parquet", ".csv", ".tsv", ".jsonl"} {
		i := 0
		err := withRows(writeFile(t, extension, sampleColumns, sampleRows), Layout{}, func(s *source) error {
			return s.each(func(row []any) error {
				if !reflect.DeepEqual(row, sampleRows[i]) {
					t.Errorf("%s: got %#v, want %#v", extension, row, sampleRows[i])
				}
				i++
				return nil
			})
		})
		if err != nil || i != len(sampleRows) {
			t.Errorf("%s: %d rows: %v", extension, i, err)
		}
	}
}

func TestParquetStructsAreRefused(t *testing.T) {
	type pair struct{ Key int64 }
	type row struct {
		Feat []float32 `parquet:"feat,list"`
		One  pair      `parquet:"one"`
		Many []pair    `parquet:"many,list"`
	}
	var file strings.Builder
	if err := parquet.Write(&file, []row{{[]float32{1, 2}, pair{3}, []pair{{4}}}}); err != nil {
		t.Fatal(err)
	}
	for skipped, want := range map[string]string{
		"many":     "column one has a type that cannot be imported; leave it out with --skip",
		"one":      "column many has a type that cannot be imported; leave it out with --skip",
		"one many": "id:bigint feat:vector [0,[1,2]]",
	} {
		if got := show(t, "a.parquet", file.String(), Layout{Skip: strings.Fields(skipped)}); got != want {
			t.Errorf("without %s: got %s", skipped, got)
		}
	}
}

func TestCSVHoldsNoFormula(t *testing.T) {
	content, _ := os.ReadFile(writeFile(t, ".csv", sampleColumns, sampleRows))
	if !strings.Contains(string(content), ",'=SUM(A1),") {
		t.Errorf("got %s", content)
	}
}

// FuzzRead checks that any content gives rows or an error.
func FuzzRead(f *testing.F) {
	extensions := []string{".parquet", ".csv", ".jsonl", ".npy", ".fvecs"}
	for i, extension := range extensions {
		content, _ := os.ReadFile(writeFile(f, extension, sampleColumns, sampleRows[:1]))
		f.Add(uint8(i), string(content))
	}
	f.Fuzz(func(t *testing.T, format uint8, content string) {
		if show(t, "a"+extensions[int(format)%len(extensions)], content, Layout{}) == "" {
			t.Error("neither rows nor an error")
		}
	})
}
