package transfer

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"vorodb/internal/client"
)

const (
	// maxLineBytes bounds a line of JSON, and the sample in which a CSV file's separator is sought.
	maxLineBytes = 16 << 20
	// maxColumns leaves room for the longest vector, a column a dimension, beside the widest table.
	maxColumns = 20_000
)

var errTooWide = fmt.Errorf("the file has more than %d columns", maxColumns)

// textOf reads a file from its start, in the encoding that its byte order mark names, or else as it is.
func textOf(file *os.File) io.Reader {
	decoder := unicode.BOMOverride(encoding.Nop.NewDecoder())
	text := bufio.NewReaderSize(transform.NewReader(io.NewSectionReader(file, 0, math.MaxInt64), decoder), 1<<20)
	if start, _ := text.Peek(text.Size()); !bytes.ContainsRune(start, '\n') {
		return macLines{text}
	}
	return text
}

// macLines ends lines with a line feed where a Mac's spreadsheet put a lone carriage return.
type macLines struct{ io.Reader }

func (r macLines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

// cell is a value in a text format, with the narrowest type that holds it. A NULL has no cell.
type cell struct {
	column    int
	text, typ string
}

// records reads a text file from its start, and calls yield with each row's cells.
type records func(yield func(cells []cell) error) error

// census counts the types of a column's cells.
type census map[string]int

func (c census) total() (n int) {
	for _, count := range c {
		n += count
	}
	return n
}

// code stands in a census for digits that a number would not keep, such as a postal code's.
const code = "code"

// column returns the narrowest type for all the cells. Where most are vectors, or most are numbers
// and none is a code, the others are taken for faults, and are refused when they are read.
func (c census) column(name string) column {
	all, numbers := c.total(), c[bigint]+c[double]
	result := column{name: name, typ: text, numbers: float64(numbers) / float64(max(all, 1)), fractions: c[double] > 0}
	switch {
	case all == 0:
	case 2*c[vector] >= all:
		result.typ = vector
	case c[bigint] == all, name == "id" && 2*c[bigint] > all:
		result.typ = bigint
	case numbers == all, 2*numbers > all && c[code] == 0:
		result.typ = double
	case c[boolean] == all:
		result.typ = boolean
	case c[jsonb] > 0 && c[jsonb]+c[vector] == all:
		result.typ = jsonb
	}
	return result
}

// textSource reads the records once to learn their columns' types. Reading may add to names.
// A column with neither name nor value is left out, and so are those that layout skips.
func textSource(read records, names *[]string, layout Layout) (*source, error) {
	s := &source{}
	counts := map[int]census{}
	err := read(func(cells []cell) error {
		s.count++
		for _, c := range cells {
			if counts[c.column] == nil {
				counts[c.column] = census{}
			}
			if (*names)[c.column] == "id" {
				if _, whole := c.whole(); whole {
					c.typ = bigint
				}
			}
			if c.typ == text && c.text != "" && strings.Trim(c.text, " 0123456789") == "" {
				c.typ = code
			}
			counts[c.column][c.typ]++
		}
		return nil
	})
	positions := make([]int, len(*names))
	for i, name := range *names {
		if positions[i] = -1; name == "" && counts[i] == nil {
			continue
		}
		if name == "" {
			name = fmt.Sprintf("column%d", i+1)
		}
		if !utf8.ValidString(name) {
			return nil, fmt.Errorf("the name of column %d: %w", i+1, errNotUTF8)
		}
		c := counts[i].column(name)
		if lists(layout.Text, name) {
			c = column{name: name, typ: text}
		}
		if !lists(layout.Skip, name) {
			positions[i], s.columns = len(s.columns), append(s.columns, c)
		}
	}
	s.each = func(yield func([]any) error) error {
		row := make([]any, len(s.columns))
		return read(func(cells []cell) (err error) {
			clear(row)
			for _, c := range cells {
				if i := positions[c.column]; i >= 0 {
					if row[i], err = c.value(s.columns[i].typ); err != nil {
						return s.columns[i].refuse(err)
					}
				}
			}
			return yield(row)
		})
	}
	return s, err
}

// refuse names the column of a bad cell, and the way to load one that is not meant to hold numbers.
func (c column) refuse(err error) error {
	if c.dimension || isVector(c) {
		return fmt.Errorf("column %s: %w", c.name, err)
	}
	return fmt.Errorf("column %s: %w, as most of the others are; if it holds text, pass --text %[1]q", c.name, err)
}

// whole returns the cell's integer, which may be written like 7.0.
func (c cell) whole() (int64, bool) {
	if c.typ != bigint && c.typ != double {
		return 0, false
	}
	digits := strings.TrimSpace(c.text)
	if mark := strings.IndexAny(digits, ".,"); mark >= 0 && strings.Trim(digits[mark+1:], "0") == "" {
		digits = digits[:mark]
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	return n, err == nil
}

// value converts the cell to its column's type.
func (c cell) value(typ string) (any, error) {
	trimmed := strings.TrimSpace(c.text)
	switch typ {
	case bigint:
		if n, whole := c.whole(); whole {
			return n, nil
		}
		return nil, fmt.Errorf("%.40q is not a whole number", c.text)
	case double:
		if c.typ != bigint && c.typ != double {
			return nil, fmt.Errorf("%.40q is not a number", c.text)
		}
		return strconv.ParseFloat(strings.Replace(trimmed, ",", ".", 1), 64)
	case boolean:
		return strings.EqualFold(trimmed, "true"), nil
	case jsonb:
		return json.RawMessage(c.text), nil
	case vector:
		return parseVector(trimmed)
	}
	return c.text, nil
}

var (
	listStart = regexp.MustCompile(`^\[\s*[-+.\d]`)
	// A leading zero, as in a postal code, would be lost in a number.
	paddedDigits = regexp.MustCompile(`^[-+]?0\d`)
)

// isList reports whether value looks like a list of numbers.
func isList(value string) bool { return strings.HasSuffix(value, "]") && listStart.MatchString(value) }

// typeOf returns the narrowest type for a text that is neither empty nor padded with spaces.
func typeOf(value string) string {
	switch {
	case isList(value):
		return vector
	case strings.EqualFold(value, "true") || strings.EqualFold(value, "false"):
		return boolean
	case value == "NaN" || value == "+Inf" || value == "-Inf":
		return double
	case strings.Trim(value, "0123456789+-.eE") != "" || paddedDigits.MatchString(value):
		return text
	case !strings.ContainsAny(value, ".eE"):
		if _, err := strconv.ParseInt(value, 10, 64); err != nil {
			return text // a float would drop some of its digits
		}
		return bigint
	}
	if _, err := strconv.ParseFloat(value, 64); err != nil {
		return text
	}
	return double
}

// parseVector reads a list in brackets. Its separator is a comma, a semicolon where commas
// are decimal marks, or spaces as NumPy prints.
func parseVector(list string) (client.Vector, error) {
	inner, opened := strings.CutPrefix(list, "[")
	inner, closed := strings.CutSuffix(inner, "]")
	if !opened || !closed {
		return nil, fmt.Errorf("%.40q is not a list in brackets", list)
	}
	numbers := strings.FieldsSeq(inner)
	if strings.Contains(inner, ";") {
		numbers = strings.SplitSeq(strings.ReplaceAll(inner, ",", "."), ";")
	} else if strings.Contains(inner, ",") {
		numbers = strings.SplitSeq(inner, ",")
	}
	v := make(client.Vector, 0, strings.Count(inner, ",")+1)
	for number := range numbers {
		x, err := strconv.ParseFloat(strings.TrimSpace(number), 32)
		if err != nil && !errors.Is(err, strconv.ErrRange) {
			return nil, fmt.Errorf("dimension %d is %.40q, which is not a number", len(v)+1, number)
		}
		v = append(v, float32(x))
	}
	return v, nil
}

// formatFloat prints a float32 or a float64 so that it reads back as the same number, and not as an integer.
func formatFloat(x any) string {
	printed := fmt.Sprint(x)
	if typeOf(printed) == bigint {
		return printed + ".0"
	}
	return printed
}
