package copyio

import (
	"bytes"
	"cmp"
	"io"
	"slices"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/internal/types/limit"
)

// Writer formats rows as COPY data. It gathers them in batches, which other goroutines format while more are computed.
// It calls its destination's Write once for each row, because clients take each message of the protocol to be one.
type Writer struct {
	destination io.Writer
	columns     []Column
	options     *Options
	env         types.Env
	forceQuote  []bool
	special     []byte    // the bytes that make a value need quotes or escapes
	isSpecial   [256]bool // the same, for short values

	header  []byte // the binary one, which goes out with the first row
	ahead   int    // how many batches may wait in the queue
	filling *output
	queue   []*output
}

// output is a batch of rows, and their formatted bytes.
type output struct {
	task
	values     []types.Value
	rows, size int
	data       []byte
	ends       []int // of each row in data
	scratch    []byte
	err        error // of the row after the last in ends
}

// NewWriter starts the data, and writes the header line if the options ask for one.
func NewWriter(destination io.Writer, columns []Column, options *Options, env types.Env) (*Writer, error) {
	forceQuote, err := options.marked("force_quote", columns)
	if err != nil {
		return nil, err
	}
	w := &Writer{destination: destination, columns: columns, options: options, forceQuote: forceQuote, filling: new(output)}
	w.ahead, w.env = parallelism(columns), env
	switch options.Format {
	case Text:
		w.special = append([]byte{options.delimiter, '\\'}, controls...)
	case CSV:
		w.special = []byte{options.delimiter, options.quote, '\n', '\r'}
	case Binary:
		w.header = append([]byte(signature), make([]byte, headerSize-len(signature))...)
	}
	for _, c := range w.special {
		w.isSpecial[c] = true
	}
	if !options.header {
		return w, nil
	}
	var b output
	for i, column := range columns {
		if i > 0 {
			b.data = append(b.data, options.delimiter)
		}
		b.data = w.protect(&b, append(b.data, column.Name...), len(b.data), false)
	}
	return w, w.send(append(b.data, '\n'))
}

// Write takes a row. It may reach the destination as late as Close.
func (w *Writer) Write(row []types.Value) error {
	const valueSize = 16
	b := w.filling
	b.values = append(b.values, row...)
	b.rows++
	for _, v := range row {
		b.size += valueSize + v.Len()
	}
	if b.size++; b.size < blockSize {
		return nil
	}
	// Rows that are huge go one at a time, so that memory does not grow with the number of cores.
	if b.size > 2*blockSize {
		return w.submit(0)
	}
	return w.submit(w.ahead - 1)
}

// submit starts to format the rows gathered, and sends batches until at most so many are left.
func (w *Writer) submit(left int) error {
	b := w.filling
	b.start(w.env, left == 0, func() { b.err = w.format(b) })
	w.queue, w.filling = append(w.queue, b), new(output)
	for len(w.queue) > left {
		b := w.queue[0]
		b.wait()
		start := 0
		for _, end := range b.ends {
			if err := w.send(b.data[start:end]); err != nil {
				return err
			}
			start = end
		}
		if b.err != nil {
			return b.err
		}
		w.queue = slices.Delete(w.queue, 0, 1)
		clear(b.values)
		*w.filling = output{values: b.values[:0], data: b.data[:0], ends: b.ends[:0], scratch: b.scratch}
	}
	return nil
}

func (w *Writer) format(b *output) error {
	appendRow := w.appendLine
	if w.options.Format == Binary {
		appendRow = w.appendBinary
	}
	for i := range b.rows {
		data, err := appendRow(b, b.data, b.values[i*len(w.columns):][:len(w.columns)])
		if err != nil {
			return err
		}
		b.data, b.ends = data, append(b.ends, len(data))
	}
	return nil
}

func (w *Writer) appendLine(b *output, line []byte, row []types.Value) ([]byte, error) {
	for i, v := range row {
		if i > 0 {
			line = append(line, w.options.delimiter)
		}
		if v.IsNull() {
			line = append(line, w.options.null...)
			continue
		}
		longer, err := w.columns[i].Type.AppendText(b.env, line, v)
		if err := cmp.Or(err, limit.Hold(b.env, len(longer))); err != nil {
			return nil, err
		}
		line = w.protect(b, longer, len(line), w.forceQuote[i])
	}
	return append(line, '\n'), nil
}

// protect quotes or escapes the value that line holds from start on, if it needs that.
func (w *Writer) protect(b *output, line []byte, start int, forceQuote bool) []byte {
	o, value := w.options, line[start:]
	if o.Format == CSV { // psql and older servers take the end marker for one in CSV too
		forceQuote = forceQuote || string(value) == o.null || len(w.columns) == 1 && string(value) == endMarker
	}
	if !forceQuote && !w.hasSpecial(value) {
		return line
	}
	b.scratch = append(b.scratch[:0], value...)
	if o.Format == CSV {
		return o.appendQuoted(line[:start], b.scratch)
	}
	return o.appendEscaped(line[:start], b.scratch)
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

func (w *Writer) send(message []byte) (err error) {
	if w.header != nil {
		message, w.header = append(w.header, message...), nil
	}
	if charset := w.options.charset; charset != nil {
		if message, err = charset.NewEncoder().Bytes(message); err != nil {
			return sqlerr.New(sqlerr.UntranslatableCharacter, `a character has no equivalent in encoding "%s"`, w.options.given["encoding"].Value)
		}
	}
	_, err = w.destination.Write(message)
	return err
}

// Close sends the rows that are left, and ends the data. A Writer that is given up needs no Close.
func (w *Writer) Close() error {
	if err := w.submit(0); err != nil || w.options.Format != Binary {
		return err
	}
	return w.send([]byte(binaryTrailer))
}
