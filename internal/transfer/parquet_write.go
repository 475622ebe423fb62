package transfer

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/parquet-go/parquet-go"

	"vorodb/internal/client"
)

// rowGroupValues bounds a row group, which is held in memory until it is written.
const rowGroupValues = 4 << 20

var parquetTypes = map[string]parquet.Node{
	bigint:  parquet.Int(64),
	single:  parquet.Leaf(parquet.FloatType),
	double:  parquet.Leaf(parquet.DoubleType),
	boolean: parquet.Leaf(parquet.BooleanType),
	text:    parquet.String(),
	jsonb:   parquet.JSON(),
	vector:  parquet.List(parquet.Leaf(parquet.FloatType)),
}

// orderedGroup keeps its fields in the table's order, where a parquet.Group would sort them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

type parquetSink struct {
	out      *parquet.GenericWriter[any]
	row      parquet.Row
	buffered int
}

func writeParquet(file *os.File, columns []column) (sink, error) {
	root := orderedGroup{Group: parquet.Group{}}
	for _, c := range columns {
		if root.Group[c.name] != nil {
			return nil, fmt.Errorf("two columns are called %s", c.name)
		}
		root.Group[c.name] = parquet.Optional(parquetTypes[c.typ])
	}
	root.fields = root.Group.Fields()
	slices.SortFunc(root.fields, func(a, b parquet.Field) int { return find(columns, a.Name()) - find(columns, b.Name()) })
	return &parquetSink{out: parquet.NewGenericWriter[any](file, parquet.NewSchema("row", root), parquet.Compression(&parquet.Snappy))}, nil
}

func (s *parquetSink) write(row []any) error {
	s.row = s.row[:0]
	for i, value := range row {
		switch value := value.(type) {
		case nil:
			s.row = append(s.row, parquet.NullValue().Level(0, 0, i))
		case client.Vector:
			for j, x := range value {
				s.row = append(s.row, parquet.FloatValue(x).Level(min(j, 1), 2, i))
			}
		case json.RawMessage:
			s.row = append(s.row, parquet.ByteArrayValue(value).Level(0, 1, i))
		default:
			s.row = append(s.row, parquet.ValueOf(value).Level(0, 1, i))
		}
	}
	if _, err := s.out.WriteRows([]parquet.Row{s.row}); err != nil {
		return err
	}
	if s.buffered += len(s.row); s.buffered < rowGroupValues {
		return nil
	}
	s.buffered = 0
	return s.out.Flush()
}

func (s *parquetSink) finish() error { return s.out.Close() }
