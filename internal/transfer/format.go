// Package transfer moves rows between tables and files.
//
// Rows stream in both directions, so memory does not grow with a file. An import is one transaction,
// and an export takes its name only when it is whole: a failure leaves nothing behind.
package transfer

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"vorodb/internal/client"
)

// The SQL types that more than one format knows, each with the Go type of its values. NULL is nil.
const (
	bigint  = "bigint"           // int64
	single  = "real"             // float32
	double  = "double precision" // float64
	boolean = "boolean"          // bool
	text    = "text"             // string
	jsonb   = "jsonb"            // json.RawMessage
	vector  = "vector"           // client.Vector
)

type column struct {
	name, typ string
	dim       int     // of a vector, once a row has shown it
	numbers   float64 // the share of its values that are numbers
	fractions bool    // not all of those are whole
	dimension bool    // it becomes one of the vector's
}

func (c column) mostlyNumbers() bool { return c.numbers >= 0.5 }

func isVector(c column) bool { return c.typ == vector }

// source is a file's rows.
type source struct {
	columns []column
	count   int64
	// each reads the rows from the start, giving values the types that columns has by then. A row is valid
	// only during the call of yield. An error, yield's too, comes back with its place in the file.
	each func(yield func(row []any) error) error
}

// sink writes rows to a file.
type sink interface {
	write(row []any) error
	finish() error
}

type format struct {
	read  func(*os.File, Layout) (*source, error)
	write func(*os.File, []column) (sink, error)
}

var formats = map[string]format{
	".fvecs":   vecsFormat("f4"),
	".bvecs":   vecsFormat("u1"),
	".npy":     {readNpy, writeNpy},
	".parquet": {readParquet, writeParquet},
	".csv":     {readCSV, csvWriter(',')},
	".tsv":     {readCSV, csvWriter('\t')},
	".jsonl":   {readJSONLines, writeJSONLines},
	".ndjson":  {readJSONLines, writeJSONLines},
}

func formatOf(path string) (format, error) {
	f, ok := formats[strings.ToLower(filepath.Ext(path))]
	if !ok {
		return f, fmt.Errorf("%s: the name must end in one of %s", path, strings.Join(slices.Sorted(maps.Keys(formats)), " "))
	}
	return f, nil
}

// at adds a place in a file, such as line 7, to an error that is not nil.
func at(unit string, n int64, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %d: %w", unit, n, err)
}

var errNoRows = errors.New("there are no rows")

// ReadVectors returns the first vector of each row of a file.
func ReadVectors(path string) ([]client.Vector, error) {
	var vectors []client.Vector
	err := withRows(path, Layout{}, func(s *source) error {
		first := slices.IndexFunc(s.columns, isVector)
		return s.each(func(row []any) error {
			v, ok := row[first].(client.Vector)
			if !ok {
				return errors.New("the vector is missing")
			}
			vectors = append(vectors, slices.Clone(v))
			return nil
		})
	})
	return vectors, err
}

// withRows calls use with the file's rows as a table will hold them.
func withRows(path string, layout Layout, use func(*source) error) error {
	f, err := formatOf(path)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	s, err := f.read(file, layout)
	if err == nil {
		s, err = layout.arrange(s)
	}
	if err == nil {
		err = use(s)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
