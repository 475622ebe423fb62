package transfer

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"vorodb/internal/client"
)

var (
	// formula matches text that a spreadsheet would run. An apostrophe is put before it on export,
	// and taken off again on import.
	formula = regexp.MustCompile(`^'*[-+=@\t\r]`)
	// grouped matches a number whose mark may be a decimal one or may separate thousands.
	grouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[.,]\d{3}$`)
)

// record is a row of a CSV file, less its trailing empty cells.
type record struct {
	line   int64
	fields []string
	width  int // with the empty cells
}

// csvFile is a CSV file whose form has been worked out from its first rows.
type csvFile struct {
	file      *os.File
	separator rune
	decimal   string
	first     record // the header, or else the first row of data
	headed    bool
	names     []string
}

func readCSV(file *os.File, layout Layout) (*source, error) {
	f := &csvFile{file: file, decimal: layout.Decimal}
	sample := f.chooseSeparator()
	if err := f.findHeader(sample, layout.Header); err != nil {
		return nil, err
	}
	if len(f.names) > maxColumns {
		return nil, errTooWide
	}
	marks := decimalMarks{}
	s, err := textSource(func(yield func([]cell) error) error { return f.read(marks, yield) }, &f.names, layout)
	if err != nil || f.decimal != "" {
		return s, err
	}
	return s, marks.check(func(column int) bool {
		i := find(s.columns, f.names[column])
		return f.names[column] == "" || i >= 0 && s.columns[i].mostlyNumbers()
	})
}

// scan calls yield with each row that is not empty.
func (f *csvFile) scan(text io.Reader, yield func(record) error) error {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = f.separator, -1, f.separator != '\t'
	for {
		fields, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line, _ := reader.FieldPos(0)
		fields = f.joinLists(fields)
		r := record{int64(line), fields, len(fields)}
		for len(r.fields) > 0 && strings.TrimSpace(r.fields[len(r.fields)-1]) == "" {
			r.fields = r.fields[:len(r.fields)-1]
		}
		if len(r.fields) > 0 {
			if err := yield(r); err != nil {
				return at("line", r.line, err)
			}
		}
	}
}

// joinLists puts together each list of numbers that the separator has split, for lack of quotes.
func (f *csvFile) joinLists(fields []string) []string {
	joined, start := fields[:0], -1
	for _, field := range fields {
		if strings.HasPrefix(field, "[") {
			start = len(joined)
		}
		if joined = append(joined, field); start < 0 || !strings.HasSuffix(strings.TrimSpace(field), "]") {
			continue
		}
		if start < len(joined)-1 {
			list := strings.TrimSpace(strings.Join(joined[start:], string(f.separator)))
			if _, err := parseVector(list); err == nil {
				joined = append(joined[:start], list)
			}
		}
		start = -1
	}
	return joined
}

// chooseSeparator takes the one that splits most of the first rows into equally many cells, and returns those rows.
// A comma loses ties, since it may be a decimal mark or stand inside a list.
func (f *csvFile) chooseSeparator() (sample []record) {
	const sampleRows = 200
	best, chosen := 0, ','
	for _, f.separator = range "\t;|," {
		var rows []record
		widths := map[int]int{}
		// A row that cannot be read ends the sample. It is reported if this separator is chosen.
		_ = f.scan(io.LimitReader(textOf(f.file), maxLineBytes), func(r record) error {
			if rows, widths[r.width] = append(rows, r), widths[r.width]+1; len(rows) == sampleRows {
				return io.EOF
			}
			return nil
		})
		for _, r := range rows {
			if r.width > 1 && widths[r.width] > best {
				best, chosen, sample = widths[r.width], f.separator, rows
			}
		}
		if best == 0 {
			sample = rows
		}
	}
	f.separator = chosen
	return sample
}

// isData reports whether a row holds a vector, in one cell or as several numbers.
func (f *csvFile) isData(r record) bool {
	numbers := 0
	for _, field := range r.fields {
		switch f.typeOf(strings.TrimSpace(field)) {
		case vector:
			return true
		case bigint, double:
			numbers++
		}
	}
	return numbers > 1
}

// findHeader skips titles, and takes the fullest row above the data for the names of the columns.
func (f *csvFile) findHeader(sample []record, header string) error {
	first := slices.IndexFunc(sample, f.isData)
	if first < 0 {
		first = len(sample)
	}
	var names *record
	for i, r := range sample[:first] {
		title := first < len(sample) && 2*len(r.fields) <= len(sample[first].fields)
		if !title && (names == nil || len(r.fields) > len(names.fields) || len(r.fields) == 1) {
			names = &sample[i]
		}
	}
	if first < len(sample) && names == nil {
		f.first = sample[first]
		switch counting := countsFromZero(sample[first].fields); {
		case header == "yes", counting > 0:
			names = &sample[first]
		case header == "" && counting == 0:
			return at("line", f.first.line, errors.New("0, 1, ... may be a row or the names of the columns; say which with --header"))
		}
	}
	if names != nil {
		f.first, f.headed = *names, header != "no"
	}
	if f.names = make([]string, f.first.width); !f.headed {
		return nil
	}
	for i, name := range names.fields {
		f.names[i] = columnName(name)
	}
	if f.names[0] == "" && !slices.Contains(f.names, "id") {
		f.names[0] = "id" // as pandas writes its index
	}
	return nil
}

// countsFromZero returns the place from which fields are 0, 1, 2 and so on, as pandas names columns,
// if they stand alone or after a column of ids. Otherwise it returns -1.
func countsFromZero(fields []string) int {
	start := 0
	if name := columnName(fields[0]); name == "" || name == "id" {
		start = 1
	}
	for i, field := range fields[start:] {
		if field != strconv.Itoa(i) {
			return -1
		}
	}
	return start
}

// typeOf is the package's typeOf, with the decimal marks that the file may use.
func (f *csvFile) typeOf(value string) string {
	if value == "" {
		return ""
	}
	typ := typeOf(value)
	switch {
	case typ == double && f.decimal == "," && strings.Contains(value, "."):
		return text
	case typ == text && f.decimal != "." && typeOf(strings.Replace(value, ",", ".", 1)) == double:
		return double
	}
	return typ
}

func (f *csvFile) read(marks decimalMarks, yield func([]cell) error) error {
	var cells []cell
	return f.scan(textOf(f.file), func(r record) error {
		if r.line < f.first.line || r.line == f.first.line && f.headed {
			return nil
		}
		// Separators at the end of a line come and go.
		if len(r.fields) > f.first.width || r.width < len(f.first.fields) {
			return fmt.Errorf("the number of cells is %d, but on line %d it is %d", r.width, f.first.line, f.first.width)
		}
		cells = cells[:0]
		for i, field := range r.fields {
			value := strings.TrimSpace(field)
			c := cell{i, field, f.typeOf(value)}
			if c.typ == double {
				marks.note(i, r.line, value)
			} else if c.typ == text && field[0] == '\'' && formula.MatchString(field) {
				c.text = field[1:]
			}
			if c.typ != "" {
				cells = append(cells, c)
			}
		}
		return yield(cells)
	})
}

// decimalMarks keeps the first number of each kind in each column.
type decimalMarks map[markKind]example

type markKind struct {
	column         int
	comma, grouped bool
}

type example struct {
	line   int64
	number string
}

func (m decimalMarks) note(column int, line int64, number string) {
	comma := strings.Contains(number, ",")
	if comma || strings.Contains(number, ".") {
		kind := markKind{column, comma, comma && grouped.MatchString(number)}
		if _, seen := m[kind]; !seen {
			m[kind] = example{line, number}
		}
	}
}

// check refuses a file whose columns of numbers leave its decimal mark in doubt.
func (m decimalMarks) check(holdsNumbers func(column int) bool) error {
	first := map[markKind]example{}
	for kind, e := range m {
		if holdsNumbers(kind.column) {
			kind.column = 0
			if old, seen := first[kind]; !seen || e.line < old.line || e.line == old.line && e.number < old.number {
				first[kind] = e
			}
		}
	}
	point, hasPoint := first[markKind{}]
	comma, hasComma := first[markKind{comma: true}]
	doubt, hasDoubt := first[markKind{comma: true, grouped: true}]
	switch {
	case hasPoint && hasComma:
		return fmt.Errorf("line %d has %s, but line %d has %s: use one decimal mark, and no separator of thousands", point.line, point.number, comma.line, comma.number)
	case hasDoubt && !hasComma:
		return at("line", doubt.line, fmt.Errorf("the comma in %s may be a decimal mark or may separate thousands; pass --decimal , or save the numbers without it", doubt.number))
	}
	return nil
}

type csvSink struct {
	out    *csv.Writer
	fields []string
}

func csvWriter(separator rune) func(*os.File, []column) (sink, error) {
	return func(file *os.File, columns []column) (sink, error) {
		s := &csvSink{csv.NewWriter(bufio.NewWriterSize(file, 1<<20)), make([]string, len(columns))}
		s.out.Comma = separator
		names := make([]any, len(columns))
		for i, c := range columns {
			names[i] = c.name
		}
		return s, s.write(names)
	}
}

func (s *csvSink) write(row []any) error {
	for i, value := range row {
		switch value := value.(type) {
		case nil:
			s.fields[i] = ""
		case client.Vector:
			s.fields[i] = value.Literal()
		case json.RawMessage:
			s.fields[i] = string(value)
		case string:
			if s.fields[i] = value; formula.MatchString(value) && typeOf(value) == text {
				s.fields[i] = "'" + value
			}
		case float32, float64:
			s.fields[i] = formatFloat(value)
		default:
			s.fields[i] = fmt.Sprint(value)
		}
	}
	return s.out.Write(s.fields)
}

func (s *csvSink) finish() error {
	s.out.Flush()
	return s.out.Error()
}
