package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

const rewriteHint = "You will need to rewrite or cast the expression."

// convert returns e as a value of a type, or nil if the context allows no such cast.
// A type without a modifier accepts any, except in an explicit cast, which drops it.
func (b *Binder) convert(e *plan.Expr, to types.Type, context builtin.Context) *plan.Expr {
	if isUnknown(e.Type) {
		if e.Op == plan.OpConst {
			return b.literal(e, to, context)
		}
		if !isUnknown(to) {
			check(to.Refuse(), -1)
			b.infer(e, to)
		}
	}
	if e.Type == to || e.Type.Is(to) && to.Mod < 0 && context != builtin.Explicit {
		return e
	}
	cast, ok := builtin.Cast(e.Type, to, context)
	switch {
	case !ok:
		return nil
	case cast != nil:
		return &plan.Expr{Op: plan.OpCall, Type: to, Func: cast, Args: []*plan.Expr{e}}
	case e.Op == plan.OpConst:
		return plan.Const(to, e.Value)
	}
	return operation(plan.OpRelabel, to, e)
}

// literal reads a quoted literal or a NULL, whose Index holds its location until then.
func (b *Binder) literal(e *plan.Expr, to types.Type, context builtin.Context) *plan.Expr {
	if e.Value.IsNull() {
		return null(to)
	}
	form := to.Base()
	if to.Is(types.Interval) {
		form = to // its fields say what a bare number means
	}
	v, err := form.Parse(b.Session, e.Value.Text())
	check(err, int32(e.Index))
	v, err = to.Fit(b.Session, v, context == builtin.Explicit)
	check(err, -1)
	if to.Is(types.RegClass) {
		b.used.add(catalog.OID(v.Int()), catalog.Whole)
	}
	return plan.Const(to, v)
}

// typed makes a value of unknown type text.
func (b *Binder) typed(e *plan.Expr) *plan.Expr {
	if isUnknown(e.Type) {
		return b.convert(e, types.Text, builtin.Implicit)
	}
	return e
}

// argument converts the operand of a construct that takes one type, such as WHERE or LIMIT.
func (b *Binder) argument(e *plan.Expr, want types.Type, construct string, node *ast.Node) *plan.Expr {
	converted := b.convert(e, want, builtin.Assignment)
	if converted == nil {
		panic(errorAt(at(node), sqlerr.DatatypeMismatch, "argument of %s must be type %s, not type %s", construct, want, e.Type.Base()))
	}
	return converted
}

// assign converts a value that is to be stored in a column. source names the value in messages.
func (b *Binder) assign(e *plan.Expr, column *catalog.Column, source string, node *ast.Node) *plan.Expr {
	converted := b.convert(e, column.Type, builtin.Assignment)
	if converted == nil {
		panic(errorAt(at(node), sqlerr.DatatypeMismatch, `column "%s" is of type %s but %s is of type %s`,
			column.Name, column.Type.Base(), source, e.Type.Base()).WithHint(rewriteHint))
	}
	return converted
}

// cast converts explicitly.
func (b *Binder) cast(e *plan.Expr, to types.Type, location int32) *plan.Expr {
	converted := b.convert(e, to, builtin.Explicit)
	if converted == nil {
		check(to.Refuse(), location)
		panic(errorAt(location, sqlerr.CannotCoerce, "cannot cast type %s to %s", e.Type.Base(), to.Base()))
	}
	return converted
}

// unify converts the branches of a construct, in place, to their common type, which it returns.
// nodeOf, which may be nil, finds a branch's text for messages.
func (b *Binder) unify(construct string, branches []*plan.Expr, nodeOf func(int) *ast.Node) types.Type {
	if nodeOf == nil {
		nodeOf = func(int) *ast.Node { return nil }
	}
	all := plan.TypesOf(branches)
	common, err := builtin.CommonType(construct, all)
	if err != nil {
		first := all[slices.IndexFunc(all, func(t types.Type) bool { return !isUnknown(t) })]
		odd := slices.IndexFunc(all, func(t types.Type) bool { return !isUnknown(t) && t.Category() != first.Category() })
		check(err, at(nodeOf(max(odd, 0))))
	}
	for i, e := range branches {
		branches[i] = b.unified(e, common, construct, nodeOf(i))
	}
	return common
}

func (b *Binder) unified(e *plan.Expr, common types.Type, construct string, node *ast.Node) *plan.Expr {
	converted := b.convert(e, common, builtin.Implicit)
	if converted == nil {
		panic(errorAt(at(node), sqlerr.CannotCoerce, "%s could not convert type %s to %s", construct, e.Type.Base(), common.Base()))
	}
	return converted
}

func among(nodes []*ast.Node) func(int) *ast.Node { return func(i int) *ast.Node { return nodes[i] } }

// Type resolves a type's name, with its modifiers and array bounds.
func (b *Binder) Type(name *ast.TypeName) (_ types.Type, err error) {
	defer catch(&err)
	return b.typeName(name), nil
}

// ParseType resolves a type's name that is given as text, as regtype does.
func ParseType(env Env, text string) (t types.Type, err error) {
	defer catch(&err)
	b := New(env, nil)
	b.inText("SELECT NULL::"+text, func(stmt *ast.SelectStmt) {
		cast := soleExpr(stmt).GetTypeCast()
		if cast.GetArg().GetAConst() == nil {
			panic(sqlerr.New(sqlerr.SyntaxError, `invalid type name "%s"`, text))
		}
		t = b.typeName(cast.TypeName)
	})
	return t, nil
}

func (b *Binder) typeName(n *ast.TypeName) types.Type {
	if n.Setof || n.PctType {
		panic(unsupported(n.Location, "SETOF or %%TYPE in a type's name"))
	}
	name := b.objectName(n.Names, n.Location)
	t, ok := types.ByName(name.Name)
	if ok && name.Schema != "" && t.Info().Extension == (name.Schema == "pg_catalog") {
		ok = false
	}
	if !ok {
		if relation, _ := b.Lookup(name); relation != nil {
			panic(unsupported(n.Location, `the row type of "%s"`, name))
		}
		if slices.Contains(absentTypes, name.Name) {
			panic(unsupported(n.Location, "type %s", name.Name))
		}
		panic(errorAt(n.Location, sqlerr.UndefinedObject, `type "%s" does not exist`, name))
	}
	if n.Typmods != nil {
		var err error
		t, err = t.WithModifiers(mapped(n.Typmods, b.modifier))
		check(err, n.Location)
	}
	if n.ArrayBounds != nil {
		if t = t.Array(); t.OID == 0 {
			panic(errorAt(n.Location, sqlerr.UndefinedObject, `type "%s[]" does not exist`, name))
		}
	}
	return t
}

// absentTypes are PostgreSQL's own types that have no counterpart here.
var absentTypes = []string{
	"box", "cidr", "circle", "daterange", "int4range", "int8range", "line", "lseg", "macaddr", "money", "numrange",
	"path", "pg_lsn", "point", "polygon", "timetz", "tsquery", "tsrange", "tstzrange", "tsvector", "xml",
}

func (b *Binder) modifier(node *ast.Node) int32 {
	c := node.GetAConst()
	if c.GetIval() != nil {
		return c.GetIval().Ival
	}
	text := c.GetFval().GetFval() + lastName(node.GetColumnRef().GetFields())
	if c.GetSval() != nil {
		text = b.Source.Literal(c)
	} else if text == "" {
		panic(errorAt(at(node), sqlerr.SyntaxError, "type modifiers must be simple constants or identifiers"))
	}
	v, err := types.Int4.Parse(nil, text)
	check(err, at(node))
	return int32(v.Int())
}

// objectName reads the name of a type, a function or an operator. All of those are built in, so a schema need only exist.
func (b *Binder) objectName(words []*ast.Node, location int32) catalog.Name {
	name := b.qualifiedName(words, location)
	if name.Schema != "" {
		_, err := b.FindSchema(name.Schema)
		check(err, location)
	}
	return name
}

// collations are those that order text by its bytes, as every comparison here does.
var collations = []string{"default", "C", "POSIX", "C.utf8", "ucs_basic", "pg_c_utf8", "pg_unicode_fast"}

func (b *Binder) collate(c *ast.CollateClause) *plan.Expr {
	e := b.expr(c.Arg)
	if !isUnknown(e.Type) && e.Type.Info().Collation == 0 {
		panic(errorAt(c.Location, sqlerr.DatatypeMismatch, "collations are not supported by type %s", e.Type.Base()))
	}
	if name := b.objectName(c.Collname, c.Location); !slices.Contains(collations, name.Name) {
		panic(errorAt(c.Location, sqlerr.UndefinedObject, `collation "%s" for encoding "UTF8" does not exist`, name))
	}
	return e
}
