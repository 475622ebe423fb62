package parse

import (
	"strings"
	"unicode"

	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Names returns the words of a list of String nodes, such as a qualified name.
func Names(nodes []*ast.Node) []string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.GetString_().GetSval()
	}
	return names
}

// content returns what a Node wraps, or nil.
func content(n *ast.Node) proto.Message {
	m := n.ProtoReflect()
	if field := m.WhichOneof(m.Descriptor().Oneofs().Get(0)); field != nil {
		return m.Get(field).Message().Interface()
	}
	return nil
}

// Kind names the construct that n is, for messages: "CREATE POLICY" for a CreatePolicyStmt.
func Kind(n *ast.Node) string {
	var words strings.Builder
	for i, r := range strings.TrimSuffix(string(proto.MessageName(content(n)).Name()), "Stmt") {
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
		inner := content(n)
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

// Shape returns bytes that are equal for parts of s that are written alike, wherever they stand.
// The caller sees to it that the tree is not too deep.
func (s *Statement) Shape(n *ast.Node) string {
	n = proto.CloneOf(n)
	s.unlocate(n.ProtoReflect())
	shape, _ := proto.MarshalOptions{Deterministic: true}.Marshal(n) // fails only on text that is not UTF-8
	return string(shape)
}

func (s *Statement) unlocate(m protoreflect.Message) {
	if c, ok := m.Interface().(*ast.A_Const); ok && c.GetSval() != nil {
		c.GetSval().Sval = s.Literal(c)
	}
	m.Range(func(field protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		switch name := string(field.Name()); {
		case name == "location" || strings.HasSuffix(name, "list_start") || strings.HasSuffix(name, "list_end"):
			m.Clear(field)
		case field.Message() == nil:
		case field.IsList():
			for i := range v.List().Len() {
				s.unlocate(v.List().Get(i).Message())
			}
		default:
			s.unlocate(v.Message())
		}
		return true
	})
}
