package parse

import (
	"strings"
	"unicode"

	"github.com/sqlc-dev/oliphant/ast"
)

// Names returns the words of a list of String nodes, such as a qualified name.
func Names(nodes []*ast.Node) []string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.GetString_().GetSval()
	}
	return names
}

// Kind names the construct that n is, for messages: "CREATE POLICY" for a CreatePolicyStmt.
func Kind(n *ast.Node) string {
	m := n.ProtoReflect()
	field := m.WhichOneof(m.Descriptor().Oneofs().Get(0))
	if field == nil {
		return "an empty node"
	}
	var words strings.Builder
	for i, r := range strings.TrimSuffix(string(field.Message().Name()), "Stmt") {
		if i > 0 && unicode.IsUpper(r) {
			words.WriteByte(' ')
		}
		words.WriteRune(unicode.ToUpper(r))
	}
	return words.String()
}

// Location returns where an expression starts in its statement, or -1. It is for error messages.
func Location(n *ast.Node) int {
	location := -1
	for n != nil {
		m := n.ProtoReflect()
		field := m.WhichOneof(m.Descriptor().Oneofs().Get(0))
		if field == nil {
			break
		}
		inner := m.Get(field).Message().Interface()
		if located, ok := inner.(interface{ GetLocation() int32 }); ok {
			if at := int(located.GetLocation()); at >= 0 && (location < 0 || at < location) {
				location = at
			}
		}
		n = firstOperand(inner)
	}
	return location
}

// firstOperand returns the part of an expression that may be written before its own token.
func firstOperand(expr any) *ast.Node {
	switch e := expr.(type) {
	case *ast.A_Expr:
		return e.Lexpr
	case *ast.BoolExpr:
		return e.Args[0]
	case *ast.SubLink:
		return e.Testexpr
	case *ast.SortBy:
		return e.Node
	case *ast.TypeCast:
		if e.Location < 0 { // written as: type 'literal'
			return &ast.Node{Node: &ast.Node_TypeName{TypeName: e.TypeName}}
		}
		return e.Arg
	case *ast.CaseExpr:
		return nil
	case interface{ GetArg() *ast.Node }:
		return e.GetArg()
	}
	return nil
}
