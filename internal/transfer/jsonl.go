package transfer

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"unicode/utf8"
)

// jsonLines is a file with an object, or a bare list of numbers, on each line.
type jsonLines struct {
	file    *os.File
	names   []string
	columns map[string]int
}

func readJSONLines(file *os.File, layout Layout) (*source, error) {
	f := &jsonLines{file: file, columns: map[string]int{}}
	return textSource(f.read, &f.names, layout)
}

func (f *jsonLines) read(yield func([]cell) error) error {
	lines := bufio.NewScanner(textOf(f.file))
	lines.Buffer(nil, maxLineBytes)
	n := int64(1)
	for ; lines.Scan(); n++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		cells, err := f.cells(line)
		if err == nil {
			err = yield(cells)
		}
		if err != nil {
			return at("line", n, err)
		}
	}
	return at("line", n, lines.Err())
}

func (f *jsonLines) cells(line []byte) (cells []cell, err error) {
	if !utf8.Valid(line) {
		return nil, errNotUTF8
	}
	var object map[string]json.RawMessage
	if line[0] == '[' && isList(string(line)) {
		object = map[string]json.RawMessage{"feat": line}
	} else if err := json.Unmarshal(line, &object); err != nil {
		return nil, fmt.Errorf("each line must be a JSON object or a list of numbers: %w", err)
	}
	if err := f.addColumns(object, line); err != nil {
		return nil, err
	}
	for key, raw := range object {
		c := cell{f.columns[columnName(key)], string(raw), jsonb}
		switch typ := typeOf(c.text); {
		case c.text == "null":
			continue
		case raw[0] == '"':
			if err := json.Unmarshal(raw, &c.text); err != nil {
				return nil, err
			}
			if c.typ = text; isList(c.text) {
				c.typ = vector // PostgreSQL writes one as a string
			}
		case typ != text || raw[0] != '[' && raw[0] != '{':
			c.typ = typ
		}
		cells = append(cells, c)
	}
	return cells, nil
}

// addColumns makes a column of each new key, in the order in which they stand on the line.
func (f *jsonLines) addColumns(object map[string]json.RawMessage, line []byte) error {
	places, seen := map[string]int{}, map[string]bool{}
	for key := range object {
		name := columnName(key)
		if seen[name] {
			return fmt.Errorf("two keys are called %q", name)
		}
		seen[name] = true
		if _, known := f.columns[name]; !known {
			places[name] = bytes.Index(line, []byte(`"`+key+`"`))
		}
		if len(f.names)+len(places) > maxColumns {
			return errTooWide
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(places), func(a, b string) int { return places[a] - places[b] }) {
		f.columns[name], f.names = len(f.names), append(f.names, name)
	}
	return nil
}

type jsonSink struct {
	out  *bufio.Writer
	keys [][]byte
}

func writeJSONLines(file *os.File, columns []column) (sink, error) {
	s := &jsonSink{out: bufio.NewWriterSize(file, 1<<20)}
	for _, c := range columns {
		key, err := json.Marshal(c.name)
		if err != nil {
			return nil, err
		}
		s.keys = append(s.keys, append(key, ':'))
	}
	return s, nil
}

func (s *jsonSink) write(row []any) error {
	line := append(s.out.AvailableBuffer(), '{')
	for i, value := range row {
		switch value.(type) {
		case float32, float64:
			// NaN and the infinities, which JSON lacks, stay strings.
			number := formatFloat(value)
			if value = number; json.Valid([]byte(number)) {
				value = json.Number(number)
			}
		}
		encoded, err := json.Marshal(value)
		if err != nil {
			return err
		}
		if i > 0 {
			line = append(line, ',')
		}
		line = append(append(line, s.keys[i]...), encoded...)
	}
	_, err := s.out.Write(append(line, "}\n"...))
	return err
}

func (s *jsonSink) finish() error { return s.out.Flush() }
