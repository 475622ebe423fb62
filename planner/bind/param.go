package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// untypedParam is a use of a parameter that had no type when it was met.
type untypedParam struct {
	expr     *plan.Expr
	location int32
}

// AllowParams lets the statement have parameters. Those past the declared ones, or declared as
// the zero Type or types.Unknown, get their types from where they are used.
func (b *Binder) AllowParams(declared []types.Type) {
	b.allowParams, b.params, b.untyped = true, slices.Clone(declared), nil
}

// Params returns the types of the parameters, or 42P18 if one has none.
func (b *Binder) Params() (_ []types.Type, err error) {
	defer catch(&err)
	return b.paramTypes(), nil
}

func (b *Binder) paramTypes() []types.Type {
	const message = "could not determine data type of parameter $%d"
	for _, p := range b.untyped {
		if isUnknown(p.expr.Type) && !isUnknown(b.params[p.expr.Index]) {
			panic(errorAt(p.location, sqlerr.AmbiguousParameter, message, p.expr.Index+1))
		}
	}
	if i := slices.IndexFunc(b.params, isUnknown); i >= 0 {
		panic(sqlerr.New(sqlerr.IndeterminateDatatype, message, i+1))
	}
	return b.params
}

func isUnknown(t types.Type) bool { return t.OID == 0 || t.Is(types.Unknown) }

func (b *Binder) param(p *ast.ParamRef) *plan.Expr {
	n := int(p.Number)
	if !b.allowParams || b.storing || n < 1 || n > maxParams {
		panic(errorAt(p.Location, sqlerr.UndefinedParameter, "there is no parameter $%d", n))
	}
	for len(b.params) < n {
		b.params = append(b.params, types.Unknown)
	}
	e := &plan.Expr{Op: plan.OpParam, Type: b.params[n-1], Index: n - 1}
	if isUnknown(e.Type) {
		e.Type = types.Unknown
		b.untyped = append(b.untyped, untypedParam{e, p.Location})
	}
	return e
}

// infer gives an untyped parameter the type that one of its uses wants.
func (b *Binder) infer(e *plan.Expr, t types.Type) {
	if known := b.params[e.Index]; !isUnknown(known) && !known.Is(t) {
		use := b.untyped[slices.IndexFunc(b.untyped, func(p untypedParam) bool { return p.expr == e })]
		panic(errorAt(use.location, sqlerr.AmbiguousParameter, "inconsistent types deduced for parameter $%d", e.Index+1).
			WithDetail("%s versus %s", known, t.Base()))
	}
	e.Type, b.params[e.Index] = t.Base(), t.Base()
}
