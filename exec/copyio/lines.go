package copyio

import (
	"io"
	"slices"
	"strings"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

// endMarker, alone on a line, ends data in the text format.
const endMarker = `\.`

// lineSplitter finds the records of text and CSV data. The first line's ending holds for all the others.
type lineSplitter struct {
	decoder *lineDecoder
	ending  string // "\n", "\r\n" or "\r"; empty until the first has been seen
	line    int64
	started bool
}

func (s *lineSplitter) split(b *batch, data string, atEOF bool) (used int, end error) {
	o := s.decoder.options
	defer func() {
		if s.ending == "\n" {
			b.lines = data[:used]
		}
	}()
	for {
		rest := data[used:]
		r, n := s.next(rest, atEOF)
		if n == 0 && !atEOF {
			return used, nil
		}
		used += n
		if o.header && !s.started {
			s.started = true
			if r.err == nil && o.matchHeader {
				r.err = s.decoder.matchHeader(b, r.text)
			}
			if r.err == nil {
				continue
			}
		} else if n == 0 || o.Format == Text && r.text == endMarker && n > len(endMarker) {
			return used, io.EOF
		}
		if b.records = append(b.records, r); r.err != nil {
			return used, r.err
		}
	}
}

// next returns the first record of data and its length with the line ending, which is zero if there is no whole one.
func (s *lineSplitter) next(data string, atEOF bool) (record, int) {
	o := s.decoder.options
	quoted, lines := false, int64(1)
	for from := 0; ; {
		end := from + s.findEnding(data[from:])
		undecided := end == len(data)-1 && s.ending == "" // a line feed may yet follow a carriage return
		if end < from || undecided && !atEOF {
			if !atEOF {
				return record{}, 0
			}
			return record{text: data, line: s.line + lines}, len(data)
		}
		var inValue bool
		if o.Format == CSV {
			quoted = o.endsQuoted(data[from:end], quoted)
			inValue = quoted
		} else {
			inValue = endsEscaped(data[from:end])
		}
		if !inValue {
			s.line += lines
			return s.take(data, end)
		}
		from = end + 1
		lines++
	}
}

func (s *lineSplitter) findEnding(data string) int {
	if s.ending == "" {
		return strings.IndexAny(data, "\r\n")
	}
	return strings.IndexByte(data, s.ending[len(s.ending)-1])
}

// take returns the record that the line ending at data[end] closes.
func (s *lineSplitter) take(data string, end int) (record, int) {
	if s.ending == "" {
		if strings.HasPrefix(data[end:], "\r\n") {
			s.ending = "\r\n"
			end++
		} else {
			s.ending = strings.Clone(data[end : end+1])
		}
	}
	text, ok := strings.CutSuffix(data[:end+1], s.ending)
	if !ok {
		return record{line: s.line, err: s.decoder.options.errStray('\n')}, end + 1
	}
	return record{text: text, line: s.line}, end + 1
}

// errStray is the error of a line ending other than the first line's.
func (o *Options) errStray(c byte) error {
	name, escape := "newline", `\n`
	if c == '\r' {
		name, escape = "carriage return", `\r`
	}
	if o.Format == CSV {
		return errFormat("unquoted %s found in data", name).WithHint("Use quoted CSV field to represent %s.", name)
	}
	return errFormat("literal %s found in data", name).WithHint(`Use "%s" to represent %s.`, escape, name)
}

// checkEndings refuses line endings in a part of a record that is neither quoted nor escaped.
func (o *Options) checkEndings(s string) error {
	for _, c := range [...]byte{'\r', '\n'} {
		if strings.IndexByte(s, c) >= 0 {
			return o.errStray(c)
		}
	}
	return nil
}

// field is a field of a line, with quotes and escapes undone.
type field struct {
	text string
	raw  string // as it was written, which is what the NULL and DEFAULT markers are compared with
}

// lineDecoder turns a line of text or CSV into values. It keeps no state but in the batch.
type lineDecoder struct {
	*Reader
	forceNull, forceNotNull []bool
}

func newLineDecoder(r *Reader) (d *lineDecoder, err error) {
	d = &lineDecoder{Reader: r}
	if d.forceNull, err = r.options.marked("force_null", r.columns); err == nil {
		d.forceNotNull, err = r.options.marked("force_not_null", r.columns)
	}
	return d, err
}

// splitFields fills b.fields with at most limit fields.
func (d *lineDecoder) splitFields(b *batch, line string, limit int) error {
	if !b.clean {
		if err := types.CheckEncoding(line); err != nil {
			return err
		}
	}
	o := d.options
	b.fields = b.fields[:0]
	special, cut := byte('\\'), (*Options).cutText
	if o.Format == CSV {
		special, cut = o.quote, (*Options).cutCSV
	}
	if strings.IndexByte(line, special) < 0 {
		for rest, more := line, true; more && len(b.fields) < limit; {
			var raw string
			raw, rest, more = cutByte(rest, o.delimiter)
			b.fields = append(b.fields, field{raw, raw})
		}
		if b.clean {
			return nil
		}
		return o.checkEndings(line)
	}
	b.scratch = slices.Grow(b.scratch[:0], len(line)) // so that it does not move under the fields
	for rest := line; len(b.fields) < limit; {
		start := len(b.scratch)
		var n int
		var err error
		if b.scratch, n, err = cut(o, b.scratch, rest); err != nil {
			return err
		}
		b.fields = append(b.fields, field{types.Bytes(b.scratch[start:]).Text(), rest[:n]})
		if n == len(rest) {
			break
		}
		rest = rest[n+1:]
	}
	return nil
}

func cutByte(s string, c byte) (before, after string, found bool) {
	if i := strings.IndexByte(s, c); i >= 0 {
		return s[:i], s[i+1:], true
	}
	return s, "", false
}

func (d *lineDecoder) decode(b *batch, line string, row []types.Value) error {
	if len(row) == 0 && line == "" {
		return nil
	}
	if err := d.splitFields(b, line, len(row)+1); err != nil {
		return err
	}
	if len(b.fields) > len(row) {
		return errInLine(line, errFormat("extra data after last expected column"))
	}
	o := d.options
	for i := range row {
		column := &d.columns[i]
		if i == len(b.fields) {
			return errInLine(line, errFormat(`missing data for column "%s"`, column.Name))
		}
		switch f := b.fields[i]; {
		case f.raw == o.null && !d.forceNotNull[i], d.forceNull[i] && f.raw != o.null && f.text == o.null:
			row[i] = types.Null
		case o.hasDefault && f.raw == o.defaultMarker:
			if column.Default == nil {
				return errInLine(line, errFormat("unexpected default marker in COPY data").
					WithDetail(`Column "%s" has no default value.`, column.Name))
			}
			b.defaults = append(b.defaults, len(b.values)-len(row)+i)
		default:
			var err error
			if row[i], err = column.Type.Parse(b.env, f.text); err != nil {
				return rowError{err, column.Name, strings.Clone(f.text), true}
			}
		}
	}
	return nil
}

func (d *lineDecoder) matchHeader(b *batch, line string) error {
	const mostFields = 1 << 16 // enough for a true count in the message
	if err := d.splitFields(b, line, mostFields); err != nil {
		return err
	}
	if len(b.fields) != len(d.columns) {
		return errInLine(line, errFormat("wrong number of fields in header line: got %d, expected %d", len(b.fields), len(d.columns)))
	}
	for i, f := range b.fields {
		got := `"` + f.text + `"`
		if f.raw == d.options.null {
			got = `null value ("` + f.raw + `")`
		} else if f.text == d.columns[i].Name {
			continue
		}
		return errInLine(line, errFormat(`column name mismatch in header line field %d: got %s, expected "%s"`, i+1, got, d.columns[i].Name))
	}
	return nil
}

func errInLine(line string, err *sqlerr.Error) error {
	return rowError{error: err, text: line, hasText: true}
}
