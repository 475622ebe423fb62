package copyio

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/internal/types/limit"
)

// MaxRowSize bounds the bytes of one row of input.
const MaxRowSize = limit.MaxValueSize

// splitter finds the records in the input. It alone has to see the input in order.
type splitter interface {
	// split appends the whole records at the start of data to b.records, and returns the number of bytes that it used.
	// It returns io.EOF once the data has ended, whether by a marker or with the input.
	split(b *batch, data string, atEOF bool) (int, error)
}

// Reader parses COPY data. The goroutine that calls Next reads the source and cuts it into batches of records,
// which other goroutines parse meanwhile. Rows and errors still come in the order of the input.
type Reader struct {
	source   io.Reader
	table    string
	columns  []Column
	options  *Options
	env      types.Env
	splitter splitter
	decode   func(b *batch, record string, row []types.Value) error

	carry   []byte   // read, but not yet a whole record
	ended   bool     // the last batch has been cut
	ahead   int      // how many batches may wait in the queue
	queue   []*batch // the first is being consumed
	spare   []*batch
	line    int64
	skipped int64
}

// batch is a block of input, and the rows parsed from it.
type batch struct {
	task
	input   []byte
	records []record
	lines   string // all the records, if they are lines that end in a line feed
	clean   bool   // the lines have been checked at one go for bad encoding and stray line endings
	end     error  // follows the records; io.EOF after the last

	values   []types.Value // a row for each record, up to one that ends the COPY
	defaults []int         // the values that are still to be computed
	fields   []field
	scratch  []byte

	next, nextDefault int
}

type record struct {
	text string
	line int64
	err  error
}

// rowError is a fault in a record, with as much of its place as is known where it is found.
type rowError struct {
	error
	column  string
	text    string // the field's if there is a column, else the record's
	hasText bool
}

// NewReader reads the rows of a table from source, whose failures it passes on.
func NewReader(source io.Reader, table string, columns []Column, options *Options, env types.Env) (*Reader, error) {
	r := &Reader{source: source, table: table, columns: columns, options: options, env: env, ahead: parallelism(columns)}
	if options.Format == Binary {
		r.splitter, r.decode = &binarySplitter{reader: r}, r.decodeBinary
		return r, nil
	}
	if options.charset != nil {
		r.source = options.charset.NewDecoder().Reader(source)
	}
	d, err := newLineDecoder(r)
	r.splitter, r.decode = &lineSplitter{decoder: d}, d.decode
	return r, err
}

// Next stores the next row's values in row. It returns false once it has read the source to its end.
func (r *Reader) Next(row []types.Value) (bool, error) {
	for {
		if len(r.queue) == 0 || r.queue[0].next == len(r.queue[0].records) {
			if more, err := r.advance(); !more {
				return false, err
			}
			continue
		}
		b := r.queue[0]
		record, start := &b.records[b.next], b.next*len(r.columns)
		b.next++
		r.line = record.line
		if record.err != nil {
			if err := r.reject(record.err); err != nil {
				return false, err
			}
			continue
		}
		copy(row, b.values[start:start+len(r.columns)])
		for ; b.nextDefault < len(b.defaults) && b.defaults[b.nextDefault] < start+len(r.columns); b.nextDefault++ {
			var err error
			if i := b.defaults[b.nextDefault] - start; i >= 0 {
				if row[i], err = r.columns[i].Default(); err != nil {
					return false, r.locate(err)
				}
			}
		}
		return true, nil
	}
}

// advance makes the next batch the current one.
func (r *Reader) advance() (bool, error) {
	if len(r.queue) > 0 {
		b := r.queue[0]
		if errors.Is(b.end, io.EOF) {
			return false, r.finish()
		} else if b.end != nil {
			return false, b.end
		}
		r.queue = slices.Delete(r.queue, 0, 1)
		if cap(b.input) == blockSize {
			r.spare = append(r.spare, b)
		}
	}
	for !r.ended && r.queuedBytes() < r.ahead*blockSize {
		r.queue = append(r.queue, r.cut())
	}
	r.queue[0].wait()
	return true, nil
}

func (r *Reader) queuedBytes() (n int) {
	for _, b := range r.queue {
		n += cap(b.input)
	}
	return n
}

// cut reads a batch, and starts to parse it.
func (r *Reader) cut() *batch {
	b := &batch{}
	if n := len(r.spare); n > 0 {
		b, r.spare = r.spare[n-1], r.spare[:n-1]
	}
	*b = batch{input: b.input, records: b.records[:0], values: b.values[:0], fields: b.fields, scratch: b.scratch}
	b.end = r.fill(b)
	r.ended = b.end != nil
	b.start(r.env, r.ahead == 1 || r.ended || len(b.input) > 2*blockSize, func() { r.parse(b) })
	return b
}

func (r *Reader) fill(b *batch) error {
	// Doubling keeps the work on a long row linear, though each attempt starts from its beginning.
	if size := max(blockSize, min(2*len(r.carry), MaxRowSize+blockSize)); cap(b.input) < size {
		b.input = make([]byte, size)
	}
	n := copy(b.input, r.carry)
	var err error
	for n < len(b.input) && err == nil { // io.ReadFull would take a broken connection's ErrUnexpectedEOF for the end
		var more int
		more, err = r.source.Read(b.input[n:])
		n += more
	}
	used, end := r.splitter.split(b, types.Bytes(b.input[:n]).Text(), err == io.EOF)
	r.carry = append(r.carry[:0], b.input[used:n]...)
	switch {
	case err != nil && err != io.EOF:
		return err
	case end == nil && len(r.carry) > MaxRowSize:
		return errRowSize()
	}
	return end
}

func (r *Reader) parse(b *batch) {
	b.clean = b.lines != "" && strings.IndexByte(b.lines, '\r') < 0 && types.CheckEncoding(b.lines) == nil
	for i := range b.records {
		record, start := &b.records[i], len(b.values)
		b.values = slices.Grow(b.values, len(r.columns))[:start+len(r.columns)]
		if record.err == nil {
			record.err = r.decode(b, record.text, b.values[start:])
		}
		if record.err != nil && !r.skippable(record.err) {
			return
		}
	}
}

// skippable reports whether ON_ERROR covers err: it must be a field's value that is wrong, and not the data's shape
// or the statement's limits.
func (r *Reader) skippable(err error) bool {
	e, ok := errors.AsType[rowError](err)
	return ok && r.options.skipBadRows && e.column != "" && !sqlerr.Is(e.error, sqlerr.QueryCanceled) && !sqlerr.Is(e.error, sqlerr.OutOfMemory)
}

// reject skips a bad row, or returns the error that ends the COPY.
func (r *Reader) reject(err error) error {
	if !r.skippable(err) {
		return r.locate(err)
	}
	e, _ := errors.AsType[rowError](err)
	if r.options.verbosity == "verbose" {
		r.notice(`skipping row due to data type incompatibility at line %d for column "%s": "%s"`, r.line, e.column, clip(e.text))
	}
	if r.skipped++; r.options.rejectLimit > 0 && r.skipped > r.options.rejectLimit {
		e.error = sqlerr.New(sqlerr.InvalidTextRepresentation,
			"skipped more than REJECT_LIMIT (%d) rows due to data type incompatibility", r.options.rejectLimit)
		return r.locate(e)
	}
	return nil
}

func (r *Reader) finish() error {
	switch {
	case r.options.verbosity == "silent":
	case r.skipped == 1:
		r.notice("1 row was skipped due to data type incompatibility")
	case r.skipped > 1:
		r.notice("%d rows were skipped due to data type incompatibility", r.skipped)
	}
	_, err := io.Copy(io.Discard, r.source) // whatever follows an end marker
	return err
}

func (r *Reader) notice(format string, args ...any) {
	if r.options.Notice != nil {
		r.options.Notice(sqlerr.New(sqlerr.SuccessfulCompletion, format, args...))
	}
}

// Where names the line of the row that Next returned last.
func (r *Reader) Where() string { return fmt.Sprintf("COPY %s, line %d", r.table, r.line) }

// Close waits for the goroutines that are still parsing.
func (r *Reader) Close() {
	for _, b := range r.queue {
		<-b.done
	}
}

// locate returns err with its place in the input.
func (r *Reader) locate(err error) error {
	e, ok := errors.AsType[rowError](err)
	if ok {
		err = e.error
	}
	located := *sqlerr.From(err)
	located.Where = r.Where()
	if e.column != "" {
		located.Where += ", column " + e.column
	}
	if e.hasText {
		located.Where += `: "` + clip(e.text) + `"`
	}
	if r.line == 1 && strings.HasPrefix(e.text, "\ufeff") {
		located.Hint = "The data starts with a byte order mark."
	}
	return &located
}

// clip shortens input for a message.
func clip(s string) string {
	const limit = 100
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "..."
}

func errFormat(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.BadCopyFileFormat, format, args...)
}
