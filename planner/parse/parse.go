// Package parse turns SQL text into PostgreSQL's parse trees.
//
// The grammar is oliphant's. It recurses without a limit, backtracks, and allocates for every byte that it
// reads, so a guard (guard.go) reads the text first. The guard splits it into statements, refuses what
// would cost the grammar more than linear time, and lifts long literals out, so that a vector is not read twice.
//
// A tree's locations are offsets in the text that the grammar saw. Statement.Locate turns them back.
package parse

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sqlc-dev/oliphant/ast"
	"github.com/sqlc-dev/oliphant/parser"

	"vorodb/internal/sqlerr"
)

// Statement is one parsed statement. It never changes, so it may be bound many times.
type Statement struct {
	Node *ast.Node
	Text string // from its first token, without the semicolon

	offset int       // of Text in the query
	lifted []literal // in order; only queries and data changes have any
}

// literal is a string constant that the grammar saw as an empty one.
type literal struct {
	location int // of its opening quote in the shortened text
	value    string
}

// Parse parses every statement of a query. Empty statements are left out.
// The statements keep parts of query.
func Parse(query string) ([]*Statement, error) {
	if !utf8.ValidString(query) {
		return nil, sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8"`)
	}
	var statements []*Statement
	for g := (guard{query: query}); g.pos < len(query); {
		s, err := g.next()
		if err != nil {
			return nil, err
		}
		if s == nil {
			continue
		}
		if err := s.parse(query[s.offset:g.pos]); err != nil {
			return nil, s.Locate(err)
		}
		statements = append(statements, s)
	}
	return statements, nil
}

// One parses text that must hold exactly one statement.
func One(text string) (*Statement, error) {
	statements, err := Parse(text)
	if err != nil {
		return nil, err
	}
	if len(statements) != 1 {
		return nil, sqlerr.New(sqlerr.SyntaxError, "expected one statement, found %d", len(statements))
	}
	return statements[0], nil
}

// Inner returns a statement that s holds, such as the query of a PREPARE. Its Text is all of s.
func (s *Statement) Inner(node *ast.Node) *Statement {
	inner := *s
	inner.Node = node
	return &inner
}

// Literal returns the value of a string constant in s.
func (s *Statement) Literal(c *ast.A_Const) string {
	if i, ok := s.find(int(c.Location)); ok {
		return s.lifted[i].value
	}
	return c.GetSval().GetSval()
}

func (s *Statement) find(location int) (int, bool) {
	return slices.BinarySearchFunc(s.lifted, location, func(l literal, at int) int { return l.location - at })
}

// Locate moves err's position from a location in s's tree to the offset in the query, and returns err.
func (s *Statement) Locate(err error) error {
	if e, ok := errors.AsType[*sqlerr.Error](err); ok && e.Position > 0 {
		before, _ := s.find(e.Position - 1)
		e.Position += s.offset
		for _, l := range s.lifted[:before] {
			e.Position += len(l.value)
		}
	}
	return err
}

func (s *Statement) parse(text string) error {
	text = s.shorten(text)
	if len(text) > maxGrammarBytes {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "statement is too long").
			WithDetail("A statement may have %d bytes outside its plain string constants.", maxGrammarBytes)
	}
	tree, err := parser.ParseToTree(text)
	if err != nil {
		return s.syntaxError(text, err)
	}
	if len(tree.Stmts) != 1 {
		return sqlerr.Unsupported("a function body")
	}
	s.Node = tree.Stmts[0].Stmt
	return nil
}

// shorten returns text without the values of the lifted literals.
func (s *Statement) shorten(text string) string {
	if len(s.lifted) == 0 {
		return text
	}
	var short strings.Builder
	for _, l := range s.lifted {
		kept := l.location + 1 - short.Len()
		short.WriteString(text[:kept])
		text = text[kept+len(l.value):]
	}
	short.WriteString(text)
	return short.String()
}

// grammarCodes gives the SQLSTATE of the grammar's errors that are not 42601, by a part of their message.
var grammarCodes = []struct {
	phrase string
	code   sqlerr.Code
}{
	{" at or near ", sqlerr.SyntaxError},
	{"implemented", sqlerr.FeatureNotSupported},
	{"supported", sqlerr.FeatureNotSupported},
	{"frame ", sqlerr.WindowingError},
	{"invalid byte sequence", sqlerr.CharacterNotInRepertoire},
	{"invalid Unicode escape", sqlerr.InvalidEscapeSequence},
	{"precision for type", sqlerr.InvalidParameterValue},
	{"is reserved", sqlerr.ReservedName},
	{"cannot be used as a role name", sqlerr.ReservedName},
}

func (s *Statement) syntaxError(text string, err error) error {
	cause, ok := errors.AsType[*parser.Error](err)
	if !ok {
		return err
	}
	message, location := innermost(text, cause)
	if i, ok := s.find(location); ok {
		message = strings.Replace(message, "''", "'"+s.lifted[i].value+"'", 1)
	}
	code := sqlerr.SyntaxError
	for _, c := range grammarCodes {
		if strings.Contains(message, c.phrase) {
			code = c.code
			break
		}
	}
	return sqlerr.New(code, "%s", message).At(location)
}

// innermost returns the message and location of a syntax error. The grammar blames any error in a
// subquery on the subquery's first word, so the text from its parenthesis on is parsed again by itself.
func innermost(text string, err *parser.Error) (message string, location int) {
	const maxRetries = 8
	location = byteOffset(text, err.Cursorpos)
	for range maxRetries {
		before := strings.TrimRight(text[:max(location, 0)], " \t\r\n")
		word := strings.ToLower(strings.TrimPrefix(err.Message, "syntax error at or near "))
		if !strings.HasSuffix(before, "(") || word != `"select"` && word != `"with"` {
			break
		}
		start := len(before) - 1
		_, again := parser.ParseToTree(text[start:])
		inner, ok := errors.AsType[*parser.Error](again)
		if !ok || inner.Cursorpos == 0 {
			break
		}
		err, location = inner, start+byteOffset(text[start:], inner.Cursorpos)
	}
	return err.Message, location
}

// byteOffset turns a position in characters, counted from 1, into an offset. No position, 0, gives -1.
func byteOffset(text string, position int) int {
	if position == 0 {
		return -1
	}
	for offset := range text {
		if position--; position == 0 {
			return offset
		}
	}
	return len(text)
}
