package transfer

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"vorodb/internal/client"
)

// Layout settles what a file leaves open. Its zero value lets the file speak for itself.
type Layout struct {
	Vector  []string // the columns that are one dimension each; "a..b" is a range of them
	Skip    []string // columns to leave out
	Text    []string // columns of a text format to keep as text, whatever they look like
	Header  string   // "yes" or "no": whether a CSV file names its columns
	Decimal string   // "." or ",": a CSV file's decimal mark
}

// columnName is what a column is called in SQL, where it should need no quotes for its letters' case.
func columnName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// lists reports whether names, as the user wrote them, include a column's.
func lists(names []string, name string) bool {
	return slices.ContainsFunc(names, func(written string) bool { return columnName(written) == name })
}

func find(columns []column, name string) int {
	return slices.IndexFunc(columns, func(c column) bool { return c.name == name })
}

// arrange gives a file's rows an id and a vector, if they lack one, and checks each against the first.
func (l Layout) arrange(file *source) (*source, error) {
	if file.count == 0 {
		return nil, errNoRows
	}
	dimensions, err := l.dimensions(file.columns)
	if err != nil {
		return nil, err
	}
	table := &source{count: file.count}
	numbered := find(file.columns, "id") < 0
	if numbered {
		table.columns = append(table.columns, column{name: "id", typ: bigint})
	}
	var kept []int
	for i, c := range file.columns {
		switch file.columns[i].dimension = slices.Contains(dimensions, i); {
		case !file.columns[i].dimension:
			kept, table.columns = append(kept, i), append(table.columns, c)
		case c.typ == text:
			file.columns[i].typ = double // so that its reader names the cell that is no number
		}
	}
	if dimensions != nil {
		table.columns = append(table.columns, column{name: "feat", typ: vector})
	}
	table.each = func(yield func([]any) error) error {
		var row []any
		id, feat := int64(0), make(client.Vector, len(dimensions))
		return file.each(func(cells []any) error {
			if row = row[:0]; numbered {
				row, id = append(row, id), id+1
			}
			for _, i := range kept {
				row = append(row, cells[i])
			}
			for j, i := range dimensions {
				var ok bool
				if feat[j], ok = toFloat(cells[i]); !ok {
					return fmt.Errorf("column %s has no number", file.columns[i].name)
				}
			}
			if dimensions != nil {
				row = append(row, feat)
			}
			if err := table.check(row); err != nil {
				return err
			}
			return yield(row)
		})
	}
	return table, table.measure()
}

func toFloat(value any) (float32, bool) {
	switch x := value.(type) {
	case int64:
		return float32(x), true
	case float32:
		return x, true
	case float64:
		return float32(x), true
	}
	return 0, false
}

// check refuses what the server would, while the row's place is still known.
func (s *source) check(row []any) error {
	for i, value := range row {
		c := &s.columns[i]
		switch value := value.(type) {
		case string:
			if !utf8.ValidString(value) {
				return fmt.Errorf("column %s: %w", c.name, errNotUTF8)
			}
			if strings.ContainsRune(value, 0) {
				return fmt.Errorf("column %s: a table's text cannot hold a zero byte", c.name)
			}
		case client.Vector:
			if c.dim == 0 {
				c.dim = len(value)
			}
			if err := checkVector(value, c.dim); err != nil {
				return fmt.Errorf("column %s: %w", c.name, err)
			}
		}
	}
	return nil
}

var errNotUTF8 = errors.New("the text is not UTF-8; save the file in that encoding")

func checkVector(v client.Vector, dim int) error {
	if len(v) < 1 || len(v) > client.MaxDimensions {
		return fmt.Errorf("the vector has %d dimensions, and must have from 1 to %d", len(v), client.MaxDimensions)
	}
	if len(v) != dim {
		return fmt.Errorf("the vector has %d dimensions, but the first has %d", len(v), dim)
	}
	for i, x := range v {
		if !(-math.MaxFloat32 <= x && x <= math.MaxFloat32) {
			return fmt.Errorf("dimension %d is %v as a 32-bit float", i+1, x)
		}
	}
	return nil
}

// measure reads until every vector column has shown its dimensions.
func (s *source) measure() error {
	unknown := func(c column) bool { return isVector(c) && c.dim == 0 }
	measured := errors.New("measured")
	err := s.each(func([]any) error {
		if slices.ContainsFunc(s.columns, unknown) {
			return nil
		}
		return measured
	})
	switch {
	case errors.Is(err, measured):
		return nil
	case err == nil:
		return fmt.Errorf("column %s holds no vector", s.columns[slices.IndexFunc(s.columns, unknown)].name)
	}
	return err
}

// dimensions returns the columns that make up the vector, or nil if the file has whole vectors.
// Unless the user names them, they are the largest family of numbered columns, such as d0, d1 or x, y.
// Failing that they run from the first column with fractions to the last, or are all the whole numbers.
func (l Layout) dimensions(columns []column) ([]int, error) {
	if len(l.Vector) > 0 {
		return l.named(columns)
	}
	if slices.ContainsFunc(columns, isVector) {
		return nil, nil
	}
	var numbers, fractions, largest []int
	families := map[string][]int{}
	for i, c := range columns {
		if !c.mostlyNumbers() || c.name == "id" {
			continue
		}
		if numbers = append(numbers, i); c.fractions {
			fractions = append(fractions, i)
		}
		if name, ok := family(c.name); ok {
			if families[name] = append(families[name], i); len(families[name]) > len(largest) {
				largest = families[name]
			}
		}
	}
	switch {
	case len(largest) > 1 && 2*len(largest) >= len(fractions):
		return wholeFamily(columns, largest), nil
	case len(fractions) > 1:
		return slices.DeleteFunc(numbers, func(i int) bool { return i < fractions[0] || i > fractions[len(fractions)-1] }), nil
	case len(numbers) > 1:
		return numbers, nil
	}
	return nil, errors.New("no vectors were found: a vector is a list in brackets, like [1,2,3], or several columns of numbers")
}

// family returns what a numbered name shares with its siblings. Single letters are one family.
func family(name string) (string, bool) {
	stem := strings.TrimRight(name, "0123456789")
	if len(stem) == 1 && stem == name {
		return "a letter", true
	}
	return stem, stem != name
}

// wholeFamily adds to some columns their siblings that stand among them or hold any number:
// those are dimensions too, with bad cells.
func wholeFamily(columns []column, some []int) (members []int) {
	name, _ := family(columns[some[0]].name)
	for i, c := range columns {
		among := some[0] <= i && i <= some[len(some)-1]
		if own, ok := family(c.name); ok && own == name && (among || c.numbers > 0) {
			members = append(members, i)
		}
	}
	return members
}

func (l Layout) named(columns []column) (dimensions []int, err error) {
	for _, names := range l.Vector {
		from, to, isRange := strings.Cut(names, "..")
		if !isRange {
			to = from
		}
		first, last := find(columns, columnName(from)), find(columns, columnName(to))
		if first < 0 || last < first {
			return nil, fmt.Errorf("%q is not a column of the file, or a range of them", names)
		}
		for i := first; i <= last; i++ {
			dimensions = append(dimensions, i)
		}
	}
	return dimensions, nil
}
