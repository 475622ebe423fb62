// Package builtin holds SQL's functions, operators, casts and aggregates, and picks among overloads as PostgreSQL does.
//
// An operator is a function whose name is a symbol, and a cast is a function of one argument. A function is
// bound once for each place that calls it, which yields a closure. The closure may keep state, such as a compiled
// pattern, so only one goroutine may use it at a time. It never keeps the slice of arguments, and the values that
// it returns never change. One that may take long or build much answers to package limit.
package builtin

import (
	"math/rand/v2"
	"time"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

// Env is the session that a function runs in. Functions registered by other packages assert it to their own types.
// Immutable functions also run with a nil Env.
type Env interface {
	types.Env
	// StatementTime is when the client's current command arrived.
	StatementTime() time.Time
	// Notice sends the client a notice.
	Notice(notice *sqlerr.Error)
	// Random is the session's source of random numbers, which setseed seeds.
	Random() *rand.PCG
}

// Signature is what a function or an aggregate takes and returns.
type Signature struct {
	Name        string
	Args        []types.Type // may be polymorphic, such as types.AnyArray
	Result      types.Type
	Variadic    bool // the last argument may be repeated; the function gets them one by one, not as an array
	CallsOnNull bool // if false, the caller gives NULL (no rows, for a set; skips the row, for an aggregate) when an argument is NULL
}

// Volatility says when a function may give another result for the same arguments.
type Volatility uint8

// The volatilities.
const (
	Immutable Volatility = iota // never
	Stable                      // in another statement
	Volatile                    // at any call
)

// Comparison names one of the six comparison operators. Both arguments of such an operator share a
// comparer and a key encoding, even where their types differ, so it can drive a btree or a hash join.
type Comparison uint8

// The comparisons. Zero is none.
const (
	Equal Comparison = iota + 1
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
)

// Commute returns the comparison that gives the same answer with its arguments swapped.
func (c Comparison) Commute() Comparison {
	return [...]Comparison{0, Equal, NotEqual, Greater, GreaterOrEqual, Less, LessOrEqual}[c]
}

// Distance names a function whose first two arguments are vectors, and by which an index can order rows.
type Distance uint8

// The distances. Zero is none.
const (
	L2                   Distance = iota + 1 // <-> and l2_distance
	Cosine                                   // <=> and cosine_distance
	NegativeInnerProduct                     // <#>
	L1                                       // <+> and l1_distance
	InnerProduct                             // inner_product, the negation of <#>
	Mahalanobis                              // mahalanobis, whose third argument holds the weights
)

// Function is a scalar or set-returning function, an operator or a cast.
// The same overload is always the same pointer.
type Function struct {
	Signature
	ArgNames   []string      // for calls that name their arguments; may be nil
	Defaults   []types.Value // of the last arguments; the registry fills them in, so callers never see them
	Volatility Volatility
	ReturnsSet bool
	Columns    []types.Field // the named columns of the result, if any; with two or more, Result is types.Record
	Operator   bool          // prints between or before its arguments
	Cast       bool          // prints as a cast to the call's result type
	Comparison Comparison
	Distance   Distance
	Bind       func(Call) Impl
}

// Call is one place that calls a function.
type Call struct {
	Env    Env
	Args   []types.Type // after coercion, so none is polymorphic
	Result types.Type
	// Charge is for an aggregate whose state is much larger than its arguments. The bytes count until the state is dropped.
	Charge func(bytes int) error
}

// The forms of a bound function.
type (
	Unary  = func(a types.Value) (types.Value, error)
	Binary = func(a, b types.Value) (types.Value, error)
	Nary   = func(args []types.Value) (types.Value, error)
	Set    = func(args []types.Value) (Rows, error)
)

// Rows writes a set's next row, which has a value for each of Function.Columns, or one value if there are none.
// It returns false after the last row. It needs no closing.
type Rows func(row []types.Value) (bool, error)

// Impl is a bound function. Exactly one field is set.
type Impl struct {
	Unary  Unary
	Binary Binary
	Nary   Nary
	Set    Set
}

// Call runs a scalar function of any form. It does not check for NULLs.
func (f Impl) Call(args ...types.Value) (types.Value, error) {
	switch {
	case f.Unary != nil:
		return f.Unary(args[0])
	case f.Binary != nil:
		return f.Binary(args[0], args[1])
	}
	return f.Nary(args)
}

// Aggregate is an aggregate function. count(*) is the overload of count with no arguments.
type Aggregate struct {
	Signature
	Collects bool                    // its state grows with its input, which should count toward the query's memory
	Bind     func(Call) func() State // the closure makes the state of one group
}

// State is an aggregate's progress through one group.
type State interface {
	// Add takes one row's arguments. It may keep the values, but not the slice.
	Add(args []types.Value) error
	// Result returns the aggregate of the rows so far. More may be added afterwards.
	Result() (types.Value, error)
}
