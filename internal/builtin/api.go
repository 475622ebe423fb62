package builtin

import (
	"iter"

	"vorodb/internal/types"
)

// Registry holds functions and aggregates by name. Once filled, it may be read concurrently.
type Registry struct{}

// NewRegistry returns a registry of everything in this package, to which others may add.
func NewRegistry() *Registry { return &Registry{} }

// Add registers functions.
func (r *Registry) Add(functions ...*Function) {}

// Define registers a strict scalar function, and returns it so that more of its fields can be set.
func (r *Registry) Define(name string, args []types.Type, result types.Type, volatility Volatility, f func(Env, []types.Value) (types.Value, error)) *Function {
	return &Function{}
}

// Signatures lists every function, operator and aggregate, in the order of their registration.
func (r *Registry) Signatures() iter.Seq[Overload] { panic("unwritten") }

// Overload is a function or an aggregate: one field is set.
type Overload struct {
	Function  *Function
	Aggregate *Aggregate
}

// Match is the overload chosen for a call.
type Match struct {
	Overload
	Args   []types.Type // one for each argument given, to coerce it to; an argument that Is that type needs nothing
	Result types.Type
}

// Function resolves a call of a function or an aggregate. Quoted literals, NULLs and parameters that have no type yet
// are passed as types.Unknown. names, if any, name the last arguments. The error is 42883 or 42725.
func (r *Registry) Function(name string, args []types.Type, names ...string) (Match, error) {
	panic("unwritten")
}

// Operator resolves a prefix operator, given one type, or an infix operator, given two. LIKE is ~~, as in the parser.
func (r *Registry) Operator(name string, args ...types.Type) (Match, error) { panic("unwritten") }

// IsAggregate reports whether name is that of an aggregate.
func (r *Registry) IsAggregate(name string) bool { panic("unwritten") }

// Context says how freely a value may be converted. Each allows what those before it do.
type Context uint8

// The contexts.
const (
	Implicit   Context = iota // in an expression
	Assignment                // into a column
	Explicit                  // by CAST or ::
)

// Cast finds the conversion between two types, fitting to the modifier of to included.
// Bind it with Call{Args: {from}, Result: to}. The function is nil if the value stays as it is, as from integer to bigint.
// types.Unknown converts to every type.
func Cast(from, to types.Type, context Context) (f *Function, ok bool) { panic("unwritten") }

// Convert casts one value, which may be NULL. The error is 42846 if there is no such cast.
func Convert(env Env, v types.Value, from, to types.Type, context Context) (types.Value, error) {
	panic("unwritten")
}

// CommonType picks the type that the branches of a construct, such as "UNION" or "CASE", are coerced to.
// It is text if all are unknown, and has a modifier only if all have the same. The error is 42804.
func CommonType(construct string, branches []types.Type) (types.Type, error) { panic("unwritten") }
