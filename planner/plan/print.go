package plan

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"vorodb/internal/builtin"
	"vorodb/internal/types"
)

// Printer writes expressions as PostgreSQL does in EXPLAIN and pg_get_expr.
type Printer struct {
	Env      types.Env
	Column   func(Col) string   // names a column, quoted as SQL needs
	Subquery func(*Expr) string // names the plan of an expression that has a Sub
	Pretty   bool               // leaves out the parentheses that precedence makes needless
}

// The precedences, from the loosest.
const (
	precOr = iota
	precAnd
	precNot
	precOperator
	precSum
	precProduct
	precAtom
)

func precedence(e *Expr) int {
	switch e.Op {
	case OpOr:
		return precOr
	case OpAnd:
		return precAnd
	case OpNot:
		if e.IsNotNull() {
			return precOperator
		}
		return precNot
	case OpIsNull, OpDistinct, OpAny, OpAll:
		return precOperator
	case OpCall:
		switch {
		case !e.Func.Operator:
		case len(e.Args) == 2 && (e.Func.Name == "+" || e.Func.Name == "-"):
			return precSum
		case len(e.Args) == 2 && slices.Contains([]string{"*", "/", "%"}, e.Func.Name):
			return precProduct
		default:
			return precOperator
		}
	}
	return precAtom
}

// Expr prints e.
func (p Printer) Expr(e *Expr) string {
	if p.Pretty || precedence(e) == precAtom {
		return p.bare(e)
	}
	return "(" + p.bare(e) + ")"
}

// Operand prints e as it stands under a cast.
func (p Printer) Operand(e *Expr) string { return p.operand(e, precProduct) }

// operand prints e where anything that binds no tighter than loosest needs parentheses.
func (p Printer) operand(e *Expr, loosest int) string {
	if p.Pretty && precedence(e) <= loosest {
		return "(" + p.bare(e) + ")"
	}
	return p.Expr(e)
}

func (p Printer) list(args []*Expr, separator string, loosest int) string {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = p.operand(arg, loosest)
	}
	return strings.Join(texts, separator)
}

func (p Printer) call(name string, args []*Expr) string {
	return name + "(" + p.list(args, ", ", -1) + ")"
}

func (p Printer) bare(e *Expr) string {
	switch e.Op {
	case OpConst:
		return p.constant(e.Type, e.Value)
	case OpParam:
		return fmt.Sprint("$", e.Index+1)
	case OpColumn:
		return p.Column(e.Col)
	case OpCall:
		return p.function(e)
	case OpRelabel:
		return p.cast(e)
	case OpAnd:
		return p.list(e.Args, " AND ", precOr)
	case OpOr:
		return p.list(e.Args, " OR ", -1)
	case OpNot:
		if e.IsNotNull() {
			return p.operand(e.Args[0].Args[0], precProduct) + " IS NOT NULL"
		}
		return "NOT " + p.operand(e.Args[0], precAnd)
	case OpIsNull:
		return p.operand(e.Args[0], precProduct) + " IS NULL"
	case OpDistinct:
		return p.list(e.Args, " IS DISTINCT FROM ", precProduct)
	case OpCase:
		return p.conditional(e.Args)
	case OpCoalesce, OpGreatest, OpLeast, OpRow:
		return p.call(map[Op]string{OpCoalesce: "COALESCE", OpGreatest: "GREATEST", OpLeast: "LEAST", OpRow: "ROW"}[e.Op], e.Args)
	case OpLet:
		return p.Expr(e.Args[1].Rewrite(func(inner *Expr) *Expr {
			if inner.Op == OpColumn && inner.Col == e.Col {
				return e.Args[0]
			}
			return inner
		}))
	case OpAny:
		return p.operand(e.Args[0], precProduct) + " " + e.Func.Name + p.call(" ANY ", e.Args[1:])
	case OpAll:
		return p.operand(e.Args[0], precProduct) + " " + e.Func.Name + p.call(" ALL ", e.Args[1:])
	case OpArray:
		if len(e.Args) == 0 {
			return "ARRAY[]::" + e.Type.String()
		}
		return "ARRAY[" + p.list(e.Args, ", ", -1) + "]"
	case OpSubscript, OpSlice:
		return p.subscripts(e)
	case OpField:
		return fmt.Sprintf("(%s).f%d", p.bare(e.Args[0]), e.Index+1)
	}
	return p.Subquery(e)
}

// constant prints a literal, with its type unless it would be read back as that anyway.
func (p Printer) constant(t types.Type, v types.Value) string {
	if v.IsNull() {
		return "NULL::" + t.String()
	}
	switch text := t.Format(p.Env, v); {
	case t.Is(types.Boolean):
		return fmt.Sprint(v.Bool())
	case t.Is(types.Int4) && v.Int() >= 0, t == types.Numeric && text[0] != '-' && strings.Contains(text, "."):
		return text
	case t.Is(types.Unknown):
		return types.QuoteLiteral(text)
	case t == types.Bpchar:
		return types.QuoteLiteral(text) + "::bpchar"
	default:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'::" + t.String()
	}
}

// keywordFunctions are written without parentheses.
var keywordFunctions = []string{"current_timestamp", "current_date", "localtime", "localtimestamp", "current_user", "session_user"}

func (p Printer) function(e *Expr) string {
	switch f := e.Func; {
	case f.Cast:
		return p.cast(e)
	case f.Operator:
		return p.operator(f, e)
	case len(e.Args) == 0 && slices.Contains(keywordFunctions, f.Name):
		return strings.ToUpper(f.Name)
	}
	return p.call(types.QuoteIdent(e.Func.Name), e.Args)
}

func (p Printer) operator(f *builtin.Function, e *Expr) string {
	if len(e.Args) == 1 {
		return f.Name + " " + p.operand(e.Args[0], precProduct)
	}
	// PostgreSQL relies on precedence only within arithmetic.
	left, right := precProduct, precProduct
	if own := precedence(e); own > precOperator {
		left, right = own-1, own
	}
	return p.operand(e.Args[0], left) + " " + f.Name + " " + p.operand(e.Args[1], right)
}

func (p Printer) cast(e *Expr) string {
	if p.Pretty {
		return p.operand(e.Args[0], precProduct) + "::" + e.Type.String()
	}
	return "(" + p.Expr(e.Args[0]) + ")::" + e.Type.String()
}

func (p Printer) conditional(args []*Expr) string {
	words := []string{"CASE"}
	for ; len(args) > 1; args = args[2:] {
		words = append(words, "WHEN", p.Expr(args[0]), "THEN", p.Expr(args[1]))
	}
	return strings.Join(append(words, "ELSE", p.Expr(args[0]), "END"), " ")
}

func (p Printer) subscripts(e *Expr) string {
	text := p.bare(e.Args[0])
	if e.Args[0].Op != OpColumn {
		text = "(" + text + ")"
	}
	if e.Op == OpSubscript {
		return text + "[" + p.list(e.Args[1:], "][", -1) + "]"
	}
	bound := func(b *Expr) string {
		if b.Op == OpConst && (b.Value.Int() == math.MinInt32 || b.Value.Int() == math.MaxInt32) {
			return ""
		}
		return p.Expr(b)
	}
	var ranges []string
	for pair := range slices.Chunk(e.Args[1:], 2) {
		ranges = append(ranges, bound(pair[0])+":"+bound(pair[1]))
	}
	return text + "[" + strings.Join(ranges, "][") + "]"
}
