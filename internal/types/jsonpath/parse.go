// Package jsonpath runs the part of SQL/JSON paths that libraries write their metadata filters in.
//
//	$  @  $name  "text"  1.5  true  false  null
//	.key  ."key"  .*  [2]  [last]  [*]  ? (predicate)
//	==  !=  <>  <  <=  >  >=  starts with  like_regex  exists (path)  &&  ||  !
//
// Paths are lax: an array stands for its elements where something else is due, and what is missing matches nothing.
// Arithmetic, methods and strict mode are refused as not supported. A compiled Path may be used concurrently.
package jsonpath

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types/jsonb"
	"vorodb/internal/types/regex"
)

// Compiling cannot be cancelled, so a path's nesting and its bytes are bounded.
const (
	maxDepth  = 200
	maxLength = 1 << 20
)

// A string's closing quote is optional here, or each quote after an open one would be searched to the end again.
var tokenPattern = regexp.MustCompile(`"(?:[^"\\]|\\.)*"?|-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|\$?[\pL_][\pL\d_]*|[=!<>]=|<>|&&|\|\||\*\*|\S`)

// Path is a compiled path.
type Path struct{ root node }

// node is an expression, or a predicate if it has a test.
type node struct {
	items func(c *context, current jsonb.Value) []jsonb.Value
	test  func(c *context, current jsonb.Value) truth
}

// parser keeps its first error, after which it sees no more tokens.
type parser struct {
	tokens         []string
	depth, filters int
	patterns       int // the size of those of all like_regex tests
	err            error
}

// Compile reads a path.
func Compile(text string) (Path, error) {
	if len(text) > maxLength {
		return Path{}, sqlerr.New(sqlerr.ProgramLimitExceeded, "jsonpath is longer than %d bytes", maxLength)
	}
	p := parser{tokens: tokenPattern.FindAllString(text, -1)}
	p.take("lax")
	root := p.disjunction()
	if len(p.tokens) > 0 {
		p.unexpected()
	}
	return Path{root}, p.err
}

func (p *parser) fail(err error) {
	if p.tokens = nil; p.err == nil {
		p.err = err
	}
}

func (p *parser) unexpected() {
	switch {
	case len(p.tokens) == 0:
		p.fail(sqlerr.New(sqlerr.SyntaxError, "syntax error at end of jsonpath input"))
	case slices.Contains(strings.Fields("+ - * / % ** ( , to is strict"), p.tokens[0]) || p.tokens[0][0] == '-':
		p.fail(sqlerr.Unsupported(`"%s" in a jsonpath`, p.tokens[0]))
	default:
		p.fail(sqlerr.New(sqlerr.SyntaxError, `syntax error at or near "%s" of jsonpath input`, p.tokens[0]))
	}
}

func (p *parser) peek() string {
	if len(p.tokens) == 0 {
		return " "
	}
	return p.tokens[0]
}

func (p *parser) take(token string) bool {
	if p.peek() != token {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

func (p *parser) expect(token string) {
	if !p.take(token) {
		p.unexpected()
	}
}

// predicate checks that n is one.
func (p *parser) predicate(n node) node {
	if n.test == nil {
		p.unexpected()
	}
	return n
}

func (p *parser) disjunction() node { return p.chain("||", isTrue, p.conjunction) }
func (p *parser) conjunction() node { return p.chain("&&", isFalse, p.comparison) }

func (p *parser) chain(operator string, decisive truth, operand func() node) node {
	operands := []node{operand()}
	for p.peek() == operator {
		p.predicate(operands[0])
		p.take(operator)
		operands = append(operands, p.predicate(operand()))
	}
	if len(operands) == 1 {
		return operands[0]
	}
	return connective(operands, decisive)
}

func (p *parser) parenthesized() node {
	if p.depth++; p.depth > maxDepth {
		p.fail(sqlerr.New(sqlerr.StatementTooComplex, "jsonpath is nested more than %d levels deep", maxDepth))
		return node{}
	}
	p.expect("(")
	n := p.disjunction()
	p.expect(")")
	p.depth--
	return n
}

func (p *parser) comparison() node {
	switch {
	case p.take("!"):
		if p.peek() == "exists" {
			return negation(p.comparison())
		}
		return negation(p.predicate(p.parenthesized()))
	case p.take("exists"):
		return existence(p.parenthesized())
	}
	left := p.path()
	switch operator := p.peek(); {
	case signs[operator] != "":
		p.take(operator)
		return comparison(left, p.path(), operator)
	case p.take("starts"):
		p.expect("with")
		return textTest(left, p.path(), func(_ *context, s, prefix string) bool { return strings.HasPrefix(s, prefix) })
	case p.take("like_regex"):
		pattern, flags := p.quoted(), ""
		if p.take("flag") {
			flags = "(?" + p.quoted() + ")"
		}
		re, err := regex.Compile(flags+pattern, false)
		if err == nil {
			p.patterns += re.Size()
			err = regex.CheckSize(p.patterns)
		}
		if err != nil {
			p.fail(err)
		}
		return likeRegex(left, re)
	}
	return left
}

// literal reads a JSON scalar.
func (p *parser) literal() jsonb.Value {
	v, err := jsonb.Parse(nil, p.peek())
	if err != nil {
		p.unexpected()
		return ""
	}
	p.take(p.peek())
	return v
}

func (p *parser) quoted() string {
	if v := p.literal(); v.Kind() == jsonb.String {
		return v.Text()
	}
	p.unexpected()
	return ""
}

func (p *parser) primary() node {
	switch token := p.peek(); {
	case p.take("$"):
		return node{items: func(c *context, _ jsonb.Value) []jsonb.Value { return []jsonb.Value{c.root} }}
	case p.filters > 0 && p.take("@"):
		return node{items: func(_ *context, current jsonb.Value) []jsonb.Value { return []jsonb.Value{current} }}
	case token[0] == '$':
		p.take(token)
		return variable(token[1:])
	case token == "(":
		return p.parenthesized()
	}
	return constant(p.literal())
}

func (p *parser) path() node {
	start := p.primary()
	var steps []step
	for {
		switch {
		case p.take("."):
			steps = append(steps, p.member())
		case p.take("["):
			steps = append(steps, p.subscript())
			p.expect("]")
		case p.take("?"):
			p.filters++
			steps = append(steps, filter(p.predicate(p.parenthesized())))
			p.filters--
		case steps == nil:
			return start
		default:
			return walk(start, steps)
		}
	}
}

var namePattern = regexp.MustCompile(`^[\pL_]`)

func (p *parser) member() step {
	switch token := p.peek(); {
	case p.take("*"):
		return allFields
	case namePattern.MatchString(token):
		p.take(token)
		return field(token)
	}
	return field(p.quoted())
}

func (p *parser) subscript() step {
	switch i, err := strconv.Atoi(p.peek()); {
	case p.take("*"):
		return allElements
	case p.take("last"):
		return element(-1)
	case err == nil && i >= 0:
		p.take(p.peek())
		return element(i)
	}
	p.fail(sqlerr.Unsupported("a jsonpath subscript other than a whole number, last or *"))
	return nil
}
