package builtin

import (
	"iter"
	"maps"
	"slices"
	"sync"

	"vorodb/internal/types"
)

// Registry holds functions and aggregates by name. Once filled, it may be read concurrently.
type Registry struct {
	byName   map[string][]Overload
	all      []Overload
	adapters sync.Map // adapterKey to *Function
}

// Overload is a function or an aggregate: one field is set.
type Overload struct {
	Function  *Function
	Aggregate *Aggregate
}

// Signature returns that of the function or the aggregate.
func (o Overload) Signature() *Signature {
	if o.Function != nil {
		return &o.Function.Signature
	}
	return &o.Aggregate.Signature
}

var standard = sync.OnceValue(func() *Registry {
	r := &Registry{byName: map[string][]Overload{}}
	for _, define := range []func(*Registry){
		defineComparisons, defineIntegers, defineFloats, defineNumerics, defineRandom, defineUUIDs, defineText, defineFormatting,
		defineBytes, definePatterns, defineArrays, defineSeries, defineVectors, defineFeedback, defineDateTime,
		defineDateParts, defineTemplates, defineJSON, defineJSONB, defineJSONPath, defineJSONBuilders,
		defineDigests, defineAggregates, defineStatistics,
	} {
		define(r)
	}
	for name, overloads := range r.byName {
		r.byName[name] = slices.Clip(overloads)
	}
	return r
})

// NewRegistry returns a registry of everything in this package, to which others may add.
func NewRegistry() *Registry {
	return &Registry{byName: maps.Clone(standard().byName), all: slices.Clip(standard().all)}
}

// Add registers functions.
func (r *Registry) Add(functions ...*Function) {
	for _, f := range functions {
		r.add(Overload{Function: f})
	}
}

func (r *Registry) add(o Overload) {
	name := o.Signature().Name
	r.byName[name], r.all = append(r.byName[name], o), append(r.all, o)
}

// Define registers a strict scalar function, and returns it so that more of its fields can be set.
func (r *Registry) Define(name string, args []types.Type, result types.Type, volatility Volatility, f func(Env, []types.Value) (types.Value, error)) *Function {
	function := r.contextual(name, args, result, func(c Call, args []types.Value) (types.Value, error) { return f(c.Env, args) })[0]
	function.Volatility = volatility
	return function
}

// Signatures lists every function, operator and aggregate, in the order of their registration.
func (r *Registry) Signatures() iter.Seq[Overload] { return slices.Values(r.all) }

// Has reports whether any function or aggregate has the name.
func (r *Registry) Has(name string) bool { return len(r.byName[name]) > 0 }
