package types

import "time"

type order struct{}

var boolCodec, byteaCodec, charCodec, nameCodec, spacedArrayCodec, regCodec, textCodec, oidCodec, jsonCodec, inetCodec, bpcharCodec, varcharCodec, dateCodec, timeCodec, timestampCodec, intervalCodec, numericCodec, recordCodec, uuidCodec, jsonbCodec, vectorCodec, arrayCodec codec

func intCodec(width int) codec { return codec{width: width} }
func floatCodec(int) codec     { return codec{width: 8} }

// String prints t as format_type does, such as "character varying(10)[]". Messages want t.Base().
func (t Type) String() string { return t.Info().SQLName }

// WithModifiers returns t with the modifiers that follow its name in SQL, such as the 10 and 2 of numeric(10,2).
func (t Type) WithModifiers(mods []int32) (Type, error) { panic("unwritten") }

// Comparer returns the function that orders values of t, neither of them NULL. It is nil if t has no order, as json has none.
func (t Type) Comparer() func(a, b Value) int { panic("unwritten") }

// KeyEncoder returns the function that appends a value's key, or nil if t has no order.
// Keys compare bytewise as their values do, and none is a prefix of another. A key's first byte is KeyValue,
// or KeyNull for a NULL, which so sorts last. Invert the bytes for descending order.
// Integers of all widths share their keys, as do both floats, and text, varchar and name.
func (t Type) KeyEncoder() func(dst []byte, v Value) []byte { panic("unwritten") }

// The first bytes of keys. Zero is left free for those who want NULLs first.
const (
	KeyValue = 1
	KeyNull  = 2
)

// Dim is one dimension of an array.
type Dim struct{ Len, Lower int }

// Array reads an array value in place.
type Array struct{}

// NewArray builds an array of one dimension whose subscripts start at 1.
func NewArray(elems []Value) Value { panic("unwritten") }

// NewArrayDims builds an array from its elements in row-major order. An int2vector has one Dim{len(elems), 0}.
func NewArrayDims(dims []Dim, elems []Value) Value { panic("unwritten") }

// StackArrays builds an array of one more dimension, as ARRAY[a, b] does when a and b are arrays.
func StackArrays(arrays []Value) (Value, error) { panic("unwritten") }

// Array reads v, which must not be NULL, as an array.
func (v Value) Array() Array { panic("unwritten") }

// Len returns the number of elements in all dimensions.
func (a Array) Len() int { panic("unwritten") }

// At returns element i, counted from 0 in row-major order.
func (a Array) At(i int) Value { panic("unwritten") }

// Values returns all elements in row-major order.
func (a Array) Values() []Value { panic("unwritten") }

// Dims returns the dimensions. An empty array has none.
func (a Array) Dims() []Dim { panic("unwritten") }

// Float64s returns the elements of an array of floats without copying them, or false if one is NULL.
func (a Array) Float64s() ([]float64, bool) { panic("unwritten") }

// Subscript returns a[i][j]..., which is NULL outside the array.
func (a Array) Subscript(subscripts ...int) Value { panic("unwritten") }

// Slice returns a[lower[0]:upper[0]]..., clipped to the array: math.MinInt and math.MaxInt stand for omitted bounds.
func (a Array) Slice(lower, upper []int) Value { panic("unwritten") }

// With returns the array with one element replaced, as SET a[i] = v does.
func (a Array) With(v Value, subscripts ...int) (Value, error) { panic("unwritten") }

// Field is a field of a record, or a column of a function's result.
type Field struct {
	Name string
	Type Type
}

// Shape is a record's list of fields, encoded. Each record carries its own, so all have the one type Record.
type Shape string

// NewShape encodes the fields of the records to be built.
func NewShape(fields []Field) Shape { panic("unwritten") }

// Record builds a record with a value for each field.
func (s Shape) Record(values []Value) Value { panic("unwritten") }

// Record reads v, which must not be NULL, as a record.
func (v Value) Record() ([]Field, []Value) { panic("unwritten") }

// MaxDimensions bounds the length of a vector or a halfvec.
const MaxDimensions = 16000

// Components returns the components of v, whose type t is vector or halfvec. A vector's are returned in place.
// A halfvec's are widened into *buf, which grows as needed.
func (t Type) Components(v Value, buf *[]float32) []float32 { panic("unwritten") }

// FromTime holds a moment as a timestamptz.
func FromTime(t time.Time) Value { panic("unwritten") }

// Time returns a finite timestamptz, or a timestamp read as UTC.
func (v Value) Time() time.Time { panic("unwritten") }

// FromDuration holds d as an interval.
func FromDuration(d time.Duration) Value { panic("unwritten") }

// LoadLocation finds a time zone by its name, in any letter case, by an abbreviation, or by a POSIX offset such as UTC+3.
func LoadLocation(name string) (*time.Location, error) { panic("unwritten") }

// QuoteIdent quotes an identifier if SQL needs that to read it back.
func QuoteIdent(name string) string { panic("unwritten") }

// QuoteLiteral writes s as a SQL string.
func QuoteLiteral(s string) string { panic("unwritten") }
