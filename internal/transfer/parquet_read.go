package transfer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/parquet-go/parquet-go"
	schema "github.com/parquet-go/parquet-go/format"

	"vorodb/internal/client"
)

// parquetColumn is a column of scalars, or of lists of them.
type parquetColumn struct {
	leaf    *parquet.Column
	present byte // the lowest definition level at which a list is not NULL
	convert func(parquet.Value) any
}

func readParquet(file *os.File, layout Layout) (s *source, err error) {
	defer damaged(&err)
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	opened, err := parquet.OpenFile(file, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(64<<10))
	if err != nil {
		return nil, fmt.Errorf("it is not a Parquet file: %w", err)
	}
	s = &source{count: opened.NumRows()}
	var columns []parquetColumn
	for _, top := range opened.Root().Columns() {
		name := columnName(top.Name())
		if lists(layout.Skip, name) {
			continue
		}
		c, typ := describeParquet(top)
		if typ == "" {
			return nil, fmt.Errorf("column %s has a type that cannot be imported; leave it out with --skip", name)
		}
		described := column{name: name, typ: typ, fractions: typ == single || typ == double}
		if described.fractions || typ == bigint {
			described.numbers = 1
		}
		columns, s.columns = append(columns, c), append(s.columns, described)
	}
	s.each = func(yield func([]any) error) error { return eachParquetRow(s, columns, yield) }
	return s, nil
}

// damaged turns the panic of a decoder that met impossible data into an error.
func damaged(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the file is damaged: %v", cause)
	}
}

// describeParquet returns how to read a top-level column, and its SQL type, which is empty if there is none.
func describeParquet(top *parquet.Column) (c parquetColumn, typ string) {
	for c.leaf = top; !c.leaf.Leaf(); c.leaf = c.leaf.Columns()[0] {
		if len(c.leaf.Columns()) != 1 {
			return c, ""
		}
	}
	if top.Optional() {
		c.present = 1
	}
	typ, c.convert = scalarType(c.leaf.Type())
	switch levels := c.leaf.MaxRepetitionLevel(); {
	case levels == 0 && top.Leaf():
		return c, typ
	case c.leaf.Depth()-top.Depth() > 2: // a list wraps its elements twice; deeper still is a struct
	case levels == 1 && typ == text:
		return c, "text[]"
	case levels == 1 && (typ == single || typ == double || typ == bigint):
		return c, vector
	}
	return c, ""
}

func scalarType(t parquet.Type) (string, func(parquet.Value) any) {
	var logical schema.LogicalTypeValue
	if t.LogicalType() != nil {
		logical = t.LogicalType().Value
	}
	switch logical := logical.(type) {
	case *schema.StringType, *schema.EnumType, *schema.NullType:
		return text, func(v parquet.Value) any { return string(v.ByteArray()) }
	case *schema.JsonType:
		return jsonb, func(v parquet.Value) any { return json.RawMessage(v.ByteArray()) }
	case *schema.UUIDType:
		return "uuid", func(v parquet.Value) any { return [16]byte(v.ByteArray()) }
	case *schema.Float16Type:
		return single, func(v parquet.Value) any { return elements["f2"].decode(v.ByteArray()) }
	case *schema.DateType:
		return "date", func(v parquet.Value) any { return time.Unix(int64(v.Int32())*24*60*60, 0).UTC() }
	case *schema.TimestampType:
		perSecond := int64(time.Second / logical.Unit.Value.Duration())
		return map[bool]string{true: "timestamptz", false: "timestamp"}[logical.IsAdjustedToUTC], func(v parquet.Value) any {
			return time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*(1e9/perSecond)).UTC()
		}
	case *schema.DecimalType:
		return "numeric", func(v parquet.Value) any { return pgtype.Numeric{Int: unscaled(v), Exp: -logical.Scale, Valid: true} }
	case *schema.IntType:
		if !logical.IsSigned && logical.BitWidth == 64 {
			return "numeric", func(v parquet.Value) any { return v.Uint64() }
		} else if !logical.IsSigned {
			return bigint, func(v parquet.Value) any { return int64(v.Uint32()) }
		}
	case nil:
	default:
		return "", nil
	}
	switch t.Kind() {
	case parquet.Boolean:
		return boolean, func(v parquet.Value) any { return v.Boolean() }
	case parquet.Int32:
		return bigint, func(v parquet.Value) any { return int64(v.Int32()) }
	case parquet.Int64:
		return bigint, func(v parquet.Value) any { return v.Int64() }
	case parquet.Float:
		return single, func(v parquet.Value) any { return v.Float() }
	case parquet.Double:
		return double, func(v parquet.Value) any { return v.Double() }
	case parquet.ByteArray, parquet.FixedLenByteArray:
		return "bytea", func(v parquet.Value) any { return v.ByteArray() }
	}
	return "", nil
}

// unscaled returns a decimal's digits, which are an integer or its bytes in big-endian two's complement.
func unscaled(v parquet.Value) *big.Int {
	switch v.Kind() {
	case parquet.Int32:
		return big.NewInt(int64(v.Int32()))
	case parquet.Int64:
		return big.NewInt(v.Int64())
	}
	raw := v.ByteArray()
	digits := new(big.Int).SetBytes(raw)
	if len(raw) > 0 && raw[0] >= 0x80 {
		digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), 8*uint(len(raw))))
	}
	return digits
}

func eachParquetRow(s *source, columns []parquetColumn, yield func([]any) error) (err error) {
	defer damaged(&err)
	cursors := make([]*cursor, len(columns))
	for i, c := range columns {
		cursors[i] = &cursor{parquetColumn: c, pages: c.leaf.Pages()}
		defer cursors[i].pages.Close()
	}
	row := make([]any, len(columns))
	for n := range s.count {
		for i, c := range cursors {
			if row[i], err = c.next(s.columns[i].typ); err != nil {
				return at("row", n+1, fmt.Errorf("column %s: %w", s.columns[i].name, err))
			}
		}
		if err := yield(row); err != nil {
			return at("row", n+1, err)
		}
	}
	return nil
}

// cursor reads a column a page at a time. Its slices hold what is left of the current page.
type cursor struct {
	parquetColumn
	pages                    parquet.Pages
	page                     parquet.Page
	values                   []parquet.Value // of scalars and texts, with NULLs and levels
	repetitions, definitions []byte          // of a list of numbers
	floats                   []float32       // and its elements
	dictionary               parquet.Dictionary
	entries                  []float32 // of the dictionary
	valueRoom                []parquet.Value
	floatRoom, vector        []float32
}

func (c *cursor) next(typ string) (any, error) {
	if typ == vector {
		return c.nextVector()
	}
	var list []any
	for first := true; ; first = false {
		for len(c.values) == 0 {
			if err := c.turn(typ); err != nil {
				return listOrError(list, first, err)
			}
		}
		v := c.values[0]
		if !first && v.RepetitionLevel() == 0 {
			return list, nil
		}
		c.values = c.values[1:]
		var value any
		if !v.IsNull() {
			value = c.convert(v)
		}
		switch level := v.DefinitionLevel(); {
		case c.leaf.MaxRepetitionLevel() == 0 || level < int(c.present):
			return value, nil
		case level == int(c.present):
			return []any{}, nil
		}
		list = append(list, value)
	}
}

// listOrError ends a list at the end of its column.
func listOrError(list any, empty bool, err error) (any, error) {
	switch {
	case !errors.Is(err, io.EOF):
		return nil, err
	case empty:
		return nil, io.ErrUnexpectedEOF
	}
	return list, nil
}

// nextVector works on whole runs of a page's levels and elements: a parquet.Value for each would take longer than COPY.
func (c *cursor) nextVector() (any, error) {
	c.vector = c.vector[:0]
	for {
		for len(c.repetitions) == 0 {
			if err := c.turn(vector); err != nil {
				return listOrError(client.Vector(c.vector), len(c.vector) == 0, err)
			}
		}
		if len(c.vector) > 0 && c.repetitions[0] == 0 || len(c.vector) > client.MaxDimensions {
			return client.Vector(c.vector), nil
		}
		run := 1 + bytes.IndexByte(c.repetitions[1:], 0)
		if run == 0 {
			run = len(c.repetitions)
		}
		levels := c.definitions[:run]
		c.repetitions, c.definitions = c.repetitions[run:], c.definitions[run:]
		if levels[0] < c.present {
			return nil, nil
		}
		if bytes.Count(levels, []byte{byte(c.leaf.MaxDefinitionLevel())}) < run {
			return nil, errors.New("the list is empty or holds a NULL")
		}
		c.vector, c.floats = append(c.vector, c.floats[:run]...), c.floats[run:]
	}
}

// turn moves to the next page.
func (c *cursor) turn(typ string) (err error) {
	parquet.Release(c.page)
	if c.page, err = c.pages.ReadPage(); err != nil {
		return err
	}
	if typ != vector {
		c.values, err = c.valuesOf(c.page)
		return err
	}
	c.repetitions, c.definitions = c.page.RepetitionLevels(), c.page.DefinitionLevels()
	dictionary := c.page.Dictionary()
	if dictionary == nil {
		c.floats, err = c.floatsOf(c.page, &c.floatRoom)
		return err
	}
	if dictionary != c.dictionary {
		c.dictionary = dictionary
		if c.entries, err = c.floatsOf(dictionary.Page(), new([]float32)); err != nil {
			return err
		}
	}
	data := c.page.Data()
	c.floats = slices.Grow(c.floatRoom[:0], len(data.Int32()))
	for _, i := range data.Int32() {
		c.floats = append(c.floats, c.entries[i])
	}
	c.floatRoom = c.floats
	return nil
}

func (c *cursor) valuesOf(page parquet.Page) ([]parquet.Value, error) {
	c.valueRoom = slices.Grow(c.valueRoom[:0], int(page.NumValues()))[:page.NumValues()]
	reader := page.Values()
	for filled := 0; filled < len(c.valueRoom); {
		n, err := reader.ReadValues(c.valueRoom[filled:])
		if filled += n; err != nil && filled < len(c.valueRoom) {
			return nil, fmt.Errorf("a page is cut short: %v", err) //nolint:errorlint // io.EOF would end the column
		}
	}
	return c.valueRoom, nil
}

// floatsOf returns the elements of a page that is not dictionary-encoded, in *room unless they are floats already.
func (c *cursor) floatsOf(page parquet.Page, room *[]float32) ([]float32, error) {
	data, floats := page.Data(), (*room)[:0]
	switch page.Type().Kind() {
	case parquet.Float:
		return data.Float(), nil
	case parquet.Double:
		for _, x := range data.Double() {
			floats = append(floats, float32(x))
		}
	default:
		values, err := c.valuesOf(page)
		if err != nil {
			return nil, err
		}
		for _, v := range values {
			if !v.IsNull() {
				x, _ := toFloat(c.convert(v))
				floats = append(floats, x)
			}
		}
	}
	*room = floats
	return floats, nil
}
