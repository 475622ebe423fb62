package builtin

import (
	"strings"
	"unicode"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/internal/types/decimal"
	"vorodb/internal/types/jsonb"
	"vorodb/internal/types/limit"
)

// This file is the shorthand that the definitions are written in. Each helper takes the names of one function,
// between spaces, such as "abs @". What it defines is strict and immutable until a method of the result says otherwise.

type value = types.Value

var null = types.Null

func takes(args ...types.Type) []types.Type { return args }

// aliases is one function under each of its names.
type aliases []*Function

func (a aliases) with(set func(*Function)) aliases {
	for _, f := range a {
		set(f)
	}
	return a
}

func (a aliases) stable() aliases   { return a.with(func(f *Function) { f.Volatility = Stable }) }
func (a aliases) volatile() aliases { return a.with(func(f *Function) { f.Volatility = Volatile }) }
func (a aliases) variadic() aliases { return a.with(func(f *Function) { f.Variadic = true }) }
func (a aliases) onNull() aliases   { return a.with(func(f *Function) { f.CallsOnNull = true }) }

func (a aliases) stableIf(stable bool) aliases {
	if stable {
		a.stable()
	}
	return a
}

func (a aliases) defaults(values ...value) aliases {
	return a.with(func(f *Function) { f.Defaults = values })
}

func (a aliases) named(args string) aliases {
	return a.with(func(f *Function) { f.ArgNames = strings.Fields(args) })
}

// columns names the columns of a set.
func (a aliases) columns(fields ...types.Field) aliases {
	return a.with(func(f *Function) { f.Columns = fields })
}

// bound defines a function that prepares something for each place that calls it.
func (r *Registry) bound(names string, args []types.Type, result types.Type, bind func(Call) Impl) (a aliases) {
	for name := range strings.FieldsSeq(names) {
		operator := !unicode.IsLetter(rune(name[0])) && name[0] != '_'
		a = append(a, &Function{Signature: Signature{Name: name, Args: args, Result: result}, Operator: operator, Bind: bind})
	}
	r.Add(a...)
	return a
}

func (r *Registry) unary(names string, a, result types.Type, f Unary) aliases {
	return r.bound(names, takes(a), result, func(Call) Impl { return Impl{Unary: f} })
}

func (r *Registry) binary(names string, a, b, result types.Type, f Binary) aliases {
	return r.bound(names, takes(a, b), result, func(Call) Impl { return Impl{Binary: f} })
}

func (r *Registry) nary(names string, args []types.Type, result types.Type, f Nary) aliases {
	return r.bound(names, args, result, func(Call) Impl { return Impl{Nary: f} })
}

// contextual defines a function that needs the session or its arguments' types.
func (r *Registry) contextual(names string, args []types.Type, result types.Type, f func(Call, []value) (value, error)) aliases {
	return r.bound(names, args, result, func(c Call) Impl {
		return Impl{Nary: func(args []value) (value, error) { return f(c, args) }}
	})
}

// set defines a set-returning function.
func (r *Registry) set(names string, args []types.Type, result types.Type, f func(Call, []value) (Rows, error)) aliases {
	return r.boundSet(names, args, result, func(c Call) Set {
		return func(args []value) (Rows, error) { return f(c, args) }
	})
}

func (r *Registry) boundSet(names string, args []types.Type, result types.Type, bind func(Call) Set) aliases {
	return r.bound(names, args, result, func(c Call) Impl { return Impl{Set: bind(c)} }).with(func(f *Function) { f.ReturnsSet = true })
}

// countedRows makes a set of n rows of one column.
func countedRows(n int, at func(i int) value) Rows {
	next := 0
	return func(row []value) (bool, error) {
		if next == n {
			return false, nil
		}
		row[0], next = at(next), next+1
		return true, nil
	}
}

// arrayOf gathers a set of one column.
func arrayOf(env Env, rows Rows) (value, error) {
	b, row := types.NewArrayBuilder(env, 4), make([]value, 1)
	for {
		if ok, err := rows(row); err != nil {
			return null, err
		} else if !ok || !b.Add(row[0]) {
			return b.Finish()
		}
	}
}

// kind ties a SQL type to the Go type that plain functions see it as. Making a value checks its range.
type kind[T any] struct {
	types.Type
	read func(value) T
	make func(T) (value, error)
}

var (
	boolean = kind[bool]{types.Boolean, value.Bool, func(b bool) (value, error) { return types.Bool(b), nil }}
	integer = kind[int]{types.Int4, func(v value) int { return int(v.Int()) }, func(i int) (value, error) { return fitInt(types.Int4, int64(i)) }}
	bigint  = kind[int64]{types.Int8, value.Int, func(i int64) (value, error) { return types.Int(i), nil }}
	double  = kind[float64]{types.Float8, value.Float, func(f float64) (value, error) { return types.Float(f), nil }}
	numeric = kind[decimal.Decimal]{types.Numeric, value.Decimal, types.FromDecimal}
	text    = kind[string]{types.Text, value.Text, makeText}
	bytea   = text.as(types.Bytea)
	span    = kind[types.Span]{types.Interval, value.Span, types.Span.Value}
	doc     = kind[jsonb.Value]{types.JSONB, value.JSONB, func(d jsonb.Value) (value, error) { return types.FromJSONB(d), nil }}
)

func makeText(s string) (value, error) { return types.String(s), limit.Check(nil, len(s)) }

func bytesUnless(b []byte, err error) (value, error) {
	return bytea.makeUnless(types.Bytes(b).Text(), err)
}

// raw passes values of t as they are.
func raw(t types.Type) kind[value] {
	return kind[value]{t, func(v value) value { return v }, func(v value) (value, error) { return v, nil }}
}

// as returns the kind of another type that is held alike.
func (k kind[T]) as(t types.Type) kind[T] {
	k.Type = t
	return k
}

func (k kind[T]) makeUnless(x T, err error) (value, error) {
	if err != nil {
		return null, err
	}
	return k.make(x)
}

// pure1 and its like define a function from a Go function that cannot fail; try1 and its like from one that can;
// long1 and its like from one that may take long or build much, and so needs the session for package limit.

func pure1[A, R any](r *Registry, names string, a kind[A], result kind[R], f func(A) R) aliases {
	return r.unary(names, a.Type, result.Type, func(x value) (value, error) { return result.make(f(a.read(x))) })
}

func pure2[A, B, R any](r *Registry, names string, a kind[A], b kind[B], result kind[R], f func(A, B) R) aliases {
	return r.binary(names, a.Type, b.Type, result.Type, func(x, y value) (value, error) { return result.make(f(a.read(x), b.read(y))) })
}

func try1[A, R any](r *Registry, names string, a kind[A], result kind[R], f func(A) (R, error)) aliases {
	return r.unary(names, a.Type, result.Type, func(x value) (value, error) { return result.makeUnless(f(a.read(x))) })
}

func try2[A, B, R any](r *Registry, names string, a kind[A], b kind[B], result kind[R], f func(A, B) (R, error)) aliases {
	return r.binary(names, a.Type, b.Type, result.Type, func(x, y value) (value, error) { return result.makeUnless(f(a.read(x), b.read(y))) })
}

func try3[A, B, C, R any](r *Registry, names string, a kind[A], b kind[B], c kind[C], result kind[R], f func(A, B, C) (R, error)) aliases {
	return r.nary(names, takes(a.Type, b.Type, c.Type), result.Type, func(args []value) (value, error) {
		return result.makeUnless(f(a.read(args[0]), b.read(args[1]), c.read(args[2])))
	})
}

func long1[A, R any](r *Registry, names string, a kind[A], result kind[R], f func(limit.Env, A) (R, error)) aliases {
	return r.contextual(names, takes(a.Type), result.Type, func(c Call, args []value) (value, error) {
		return result.makeUnless(f(c.Env, a.read(args[0])))
	})
}

func long2[A, B, R any](r *Registry, names string, a kind[A], b kind[B], result kind[R], f func(limit.Env, A, B) (R, error)) aliases {
	return r.bound(names, takes(a.Type, b.Type), result.Type, func(c Call) Impl {
		env := limit.Env(c.Env)
		return Impl{Binary: func(x, y value) (value, error) { return result.makeUnless(f(env, a.read(x), b.read(y))) }}
	})
}

func long3[A, B, C, R any](r *Registry, names string, a kind[A], b kind[B], c kind[C], result kind[R], f func(limit.Env, A, B, C) (R, error)) aliases {
	return r.contextual(names, takes(a.Type, b.Type, c.Type), result.Type, func(call Call, args []value) (value, error) {
		return result.makeUnless(f(call.Env, a.read(args[0]), b.read(args[1]), c.read(args[2])))
	})
}

// memo remembers f's result for the last argument, which is most often a constant.
func memo[K comparable, T any](f func(K) (T, error)) func(K) (T, error) {
	var last K
	var result T
	var known bool
	return func(key K) (_ T, err error) {
		if !known || key != last {
			result, err = f(key)
			last, known = key, err == nil
		}
		return result, err
	}
}

func identity(v value) (value, error) { return v, nil }

func failing(err error) Impl { return Impl{Nary: func([]value) (value, error) { return null, err }} }

func errParameter(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

func errRange(format string, args ...any) error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, format, args...)
}

func errDivision() error { return sqlerr.New(sqlerr.DivisionByZero, "division by zero") }
