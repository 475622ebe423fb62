package parse

import (
	"strconv"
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
	return strings.ReplaceAll(words.String(), "TABLE SPACE", "TABLESPACE")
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
func (s *Statement) Shape(n *ast.Node) string {
	shape, _ := proto.MarshalOptions{Deterministic: true}.Marshal(s.Detach(n)) // fails only on text that is not UTF-8
	return string(shape)
}

// Walk visits every node of a tree, each after those below it. The guard has bounded the depth.
func Walk(tree *ast.Node, visit func(*ast.Node)) {
	eachMessage(tree.ProtoReflect(), func(m protoreflect.Message) {
		if n, ok := m.Interface().(*ast.Node); ok {
			visit(n)
		}
	})
}

func eachMessage(m protoreflect.Message, visit func(protoreflect.Message)) {
	for field, v := range m.Range {
		switch {
		case field.Message() == nil:
		case field.IsList():
			for i := range v.List().Len() {
				eachMessage(v.List().Get(i).Message(), visit)
			}
		default:
			eachMessage(v.Message(), visit)
		}
	}
	visit(m)
}

// Detach returns a copy of a part of s that stands alone: it has every literal in place, and no locations.
func (s *Statement) Detach(n *ast.Node) *ast.Node {
	n = proto.CloneOf(n)
	eachMessage(n.ProtoReflect(), func(m protoreflect.Message) {
		if c, ok := m.Interface().(*ast.A_Const); ok && c.GetSval() != nil {
			c.GetSval().Sval = s.Literal(c)
		}
		for field := range m.Range {
			if name := string(field.Name()); name == "location" || strings.HasSuffix(name, "list_start") || strings.HasSuffix(name, "list_end") {
				m.Clear(field)
			}
		}
	})
	return n
}

// Word returns an option's value as text. An option with no value is true.
func Word(arg *ast.Node) string {
	switch v := arg.GetNode().(type) {
	case *ast.Node_Integer:
		return strconv.Itoa(int(v.Integer.Ival))
	case *ast.Node_Float:
		return v.Float.Fval
	case *ast.Node_Boolean:
		return strconv.FormatBool(v.Boolean.Boolval)
	case *ast.Node_String_:
		return v.String_.Sval
	case *ast.Node_TypeName:
		return strings.Join(Names(v.TypeName.Names), ".")
	case *ast.Node_List:
		return strings.Join(Names(v.List.Items), ".")
	case *ast.Node_AConst:
		if i := v.AConst.GetIval(); i != nil {
			return strconv.Itoa(int(i.Ival))
		}
		return v.AConst.GetFval().GetFval() + v.AConst.GetSval().GetSval()
	}
	return "true"
}
