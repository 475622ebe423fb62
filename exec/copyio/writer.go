package copyio

import (
	"bytes"
	"io"
	"slices"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

// Writer formats rows as COPY data. It calls its destination's Write once for each row,
// because clients take each message of the protocol to be one.
type Writer struct {
	destination io.Writer
	columns     []Column
	options     *Options
	env         types.Env
	forceQuote  []bool
	special     []byte    // the bytes that make a value need quotes or escapes
	isSpecial   [256]bool // the same, for short values

	pending []byte // the binary header goes out with the first row
	scratch []byte
}

// NewWriter starts the data, and writes the header line if the options ask for one.
func NewWriter(destination io.Writer, columns []Column, options *Options, env types.Env) (*Writer, error) {
	forceQuote, err := options.marked("force_quote", columns)
	if err != nil {
		return nil, err
	}
	w := &Writer{destination: destination, columns: columns, options: options, env: env, forceQuote: forceQuote}
	switch options.Format {
	case Text:
		w.special = append([]byte{options.delimiter, '\\'}, controls...)
	case CSV:
		w.special = []byte{options.delimiter, options.quote, '\n', '\r'}
	case Binary:
		w.pending = append([]byte(signature), make([]byte, headerSize-len(signature))...)
	}
	for _, c := range w.special {
		w.isSpecial[c] = true
	}
	if !options.header {
		return w, nil
	}
	for i, column := range columns {
		if i > 0 {
			w.pending = append(w.pending, options.delimiter)
		}
		w.pending = w.protect(append(w.pending, column.Name...), len(w.pending), false)
	}
	return w, w.flush(append(w.pending, '\n'))
}

// Write writes a row.
func (w *Writer) Write(row []types.Value) error {
	if w.options.Format == Binary {
		return w.flush(w.appendBinary(w.pending, row))
	}
	line := w.pending
	for i, v := range row {
		if i > 0 {
			line = append(line, w.options.delimiter)
		}
		if v.IsNull() {
			line = append(line, w.options.null...)
		} else {
			line = w.protect(w.columns[i].Type.AppendText(w.env, line, v), len(line), w.forceQuote[i])
		}
	}
	return w.flush(append(line, '\n'))
}

// protect quotes or escapes the value that line holds from start on, if it needs that.
func (w *Writer) protect(line []byte, start int, forceQuote bool) []byte {
	o, value := w.options, line[start:]
	if o.Format == CSV { // psql and older servers take the end marker for one in CSV too
		forceQuote = forceQuote || string(value) == o.null || len(w.columns) == 1 && string(value) == endMarker
	}
	if !forceQuote && !w.hasSpecial(value) {
		return line
	}
	w.scratch = append(w.scratch[:0], value...)
	if o.Format == CSV {
		return o.appendQuoted(line[:start], w.scratch)
	}
	return o.appendEscaped(line[:start], w.scratch)
}

func (w *Writer) hasSpecial(value []byte) bool {
	if len(value) > 64 {
		return containsAny(value, w.special...)
	}
	return slices.ContainsFunc(value, func(c byte) bool { return w.isSpecial[c] })
}

// containsAny is bytes.ContainsAny for a few ASCII characters. On long values a SIMD pass for each beats a single bytewise one.
func containsAny(b []byte, set ...byte) bool {
	return slices.ContainsFunc(set, func(c byte) bool { return bytes.IndexByte(b, c) >= 0 })
}

func (w *Writer) flush(message []byte) (err error) {
	w.pending = message[:0]
	if charset := w.options.charset; charset != nil {
		if message, err = charset.NewEncoder().Bytes(message); err != nil {
			return sqlerr.New(sqlerr.UntranslatableCharacter, `a character has no equivalent in encoding "%s"`, w.options.given["encoding"].Value)
		}
	}
	_, err = w.destination.Write(message)
	return err
}

// Close ends the data.
func (w *Writer) Close() error {
	if w.options.Format != Binary {
		return nil
	}
	return w.flush(append(w.pending, binaryTrailer...))
}
