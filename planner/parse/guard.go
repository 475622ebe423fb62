package parse

import (
	"strings"

	"vorodb/internal/sqlerr"
)

const (
	// MaxDepth bounds how deep a statement nests: open brackets, CASEs, joins, and operators in a chain.
	MaxDepth = 2000
	// maxSetOperations bounds a statement's UNIONs and the like, which nest although they do not look it.
	maxSetOperations = 4 * MaxDepth
	// maxTokens bounds a query's trees, which take about 150 bytes a token.
	maxTokens = 4 << 20
	// maxGrammarBytes bounds the text that the grammar sees, for it reserves 13 bytes for each.
	maxGrammarBytes = 32 << 20

	// Work is counted in tokens read by the grammar, which may read each a few times, and a short statement more often.
	workPerToken = 8
	spareWork    = 1 << 20
	// A failed trial counts the characters before it. That many take as long as one token.
	bytesPerWork = 128

	// Shorter literals cost less to leave in place.
	minLifted = 48
)

// guard reads a query ahead of the grammar, dividing it into tokens as PostgreSQL's scanner does.
// It reports no syntax errors: whatever it cannot make sense of, the grammar refuses.
type guard struct {
	query        string
	pos          int
	tokens, work int
}

// level is the state inside one pair of brackets, or between a CASE and its END.
type level struct {
	base     int // the depth where it opened
	joins    int // since the last comma
	chain    int // operators since the last token that ends them all
	inner    int // the height of the tallest level within it
	height   int // bounds that of its tree so far, but for a few nodes
	readings int // at most how often the grammar reads a token here
	between  bool
	isCase   bool
}

// scan is the guard's state within one statement.
type scan struct {
	*guard
	level
	outer         []level
	statement     *Statement
	previous      token
	opened        int  // parentheses in a row just before this token
	escapes       bool // the last string, which the next may continue, takes backslashes
	lifts         bool
	liftedLen     int
	setOperations int
	operatorEnd   int  // of the last character of an operator
	atomic        bool // a function's body follows, semicolons and all
}

// token is what the guard needs to know of the token before.
type token uint8

const (
	other     token = iota
	label           // a dot or AS: the next word is no keyword
	retried         // a function whose arguments the grammar may read twice
	begin           // which ATOMIC may follow
	quoted          // a string
	liftedOut       // a string that was lifted
)

// next reads up to the end of a statement and returns it unparsed, or nil if it is empty.
func (g *guard) next() (*Statement, error) {
	if g.skipSpace(); g.pos == len(g.query) {
		return nil, nil
	}
	if g.query[g.pos] == ';' {
		g.pos++
		return nil, nil
	}
	s := scan{guard: g, level: level{readings: 1}, statement: &Statement{offset: g.pos}}
	end := g.pos
	for ; g.pos < len(g.query); g.skipSpace() {
		if g.query[g.pos] == ';' && !s.atomic {
			if s.closeCases(); len(s.outer) == 0 {
				g.pos++
				break
			}
		}
		s.read()
		end = g.pos
		if err := s.check(); err != nil {
			return nil, err
		}
	}
	s.statement.Text = g.query[s.statement.offset:end]
	return s.statement, nil
}

func (s *scan) check() error {
	s.tokens++
	s.work += s.readings
	s.height = max(s.height, s.joins+s.chain+s.inner)
	switch {
	case s.tokens > maxTokens:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "query is too long").WithDetail("A query may have %d tokens.", maxTokens)
	case s.base+s.height > MaxDepth || s.setOperations > maxSetOperations:
		return TooDeep().At(s.pos - 1)
	case s.work > workPerToken*s.tokens+spareWork:
		return sqlerr.New(sqlerr.StatementTooComplex, "statement is too complex to parse").At(s.pos - 1)
	}
	return nil
}

// TooDeep is the error for a statement that nests too deep.
func TooDeep() *sqlerr.Error {
	return sqlerr.New(sqlerr.StatementTooComplex, "stack depth limit exceeded").
		WithDetail("A statement may nest %d levels deep.", MaxDepth)
}

// read consumes one token.
func (s *scan) read() {
	start, previous, opened := s.pos, s.previous, s.opened
	s.previous, s.opened = other, 0
	s.pos++
	switch c := s.query[start]; {
	case class[c]&letter != 0:
		s.skip(letter | digit | dollar)
		s.word(start, previous, opened)
	case class[c]&digit != 0:
		s.skip(digit | dot)
	case c == ',':
		s.closeCases()
		s.joins, s.chain = 0, 0
	case c == '(':
		s.push(false)
		s.opened = opened + 1
		s.work += s.readings * opened / 16 // each looks past the rest for a SELECT
		if previous == retried {
			s.retry(2)
		}
	case c == '[':
		s.push(false)
	case c == ')' || c == ']':
		s.closeCases()
		s.pop()
	case c == '\'':
		s.string(start, previous)
	case c == '"':
		s.skipPast(`"`)
	case c == '$':
		s.dollar(start)
	case c == '.':
		s.previous = label
	case strings.HasPrefix(s.query[start:], "/*"):
		s.pos = len(s.query)
	default:
		s.operator(start)
	}
}

// operator reads one character of an operator. Signs in a row are operators of their own, and the
// scanner reads to the end of the row for each.
func (s *scan) operator(start int) {
	c := s.query[start]
	if start != s.operatorEnd || c == '+' || c == '-' {
		s.chain++
	}
	if start > 0 && class[s.query[start-1]] == 0 {
		s.work += s.chain / 16
	}
	s.operatorEnd = s.pos
}

func (s *scan) word(start int, previous token, opened int) {
	var buf [len("json_object")]byte
	word := buf[:0]
	if s.pos-start <= len(buf) && previous != label {
		for _, c := range []byte(s.query[start:s.pos]) {
			word = append(word, c|0x20) // lower case; an underscore becomes 0x7f
		}
	}
	if s.pos-start == 1 && s.query[start]|0x20 == 'e' && strings.HasPrefix(s.query[s.pos:], "'") {
		s.pos++
		s.escapes = true
		s.string(start, quoted)
		return
	}
	first := start == s.statement.offset
	switch string(word) {
	case "select", "with", "table":
		s.lifts = s.lifts || first
		s.subquery(opened)
	case "values":
		s.subquery(opened)
		if opened > 0 {
			s.retry(2) // as a function's name
		}
	case "insert", "update", "delete", "execute":
		s.lifts = s.lifts || first
	case "substring", "overlay", "json\x7fobject":
		s.previous = retried
	case "as":
		s.previous = label
	case "not", "operator", "collate", "at", "is", "isnull", "notnull", "in", "like", "ilike", "similar":
		s.chain++
	case "between":
		s.chain++
		s.between = true
	case "and":
		if !s.between {
			s.chain = 0
		}
		s.between = false
	case "or", "when", "then", "else":
		s.chain = 0
	case "create":
		s.work += s.trialCost() // of a table's column list, which is first read as that of CREATE TABLE AS
	case "union", "intersect", "except":
		s.setOperations++
		s.joins, s.chain = 0, 0
	case "join":
		s.joins++
	case "case":
		s.push(true)
	case "end":
		if s.isCase {
			s.pop()
		}
	case "atomic":
		s.atomic = s.atomic || previous == begin
	case "begin":
		s.previous = begin
	}
}

// subquery accounts for the parentheses just before a query's first word. The grammar tries each as the
// start of a subquery, and then as the start of an expression, so it may read the n-th level n times.
func (s *scan) subquery(opened int) {
	for n := 2; n < opened; n++ {
		s.outer[len(s.outer)-opened+n].readings *= n
	}
	if opened > 1 {
		s.retry(opened)
	}
}

// retry notes that the grammar may read this level up to n times, failing in all but the last.
func (s *scan) retry(n int) {
	s.work += s.readings * (n - 1) * s.trialCost()
	s.readings *= n
}

func (s *scan) trialCost() int { return (s.pos - s.statement.offset - s.liftedLen) / bytesPerWork }

func (s *scan) push(isCase bool) {
	s.outer = append(s.outer, s.level)
	s.level = level{base: s.base + s.joins + s.chain + 1, readings: s.readings, isCase: isCase}
}

func (s *scan) pop() {
	if n := len(s.outer) - 1; n >= 0 {
		s.outer[n].inner = max(s.outer[n].inner, s.height+1)
		s.level, s.outer = s.outer[n], s.outer[:n]
	}
}

// closeCases leaves the CASEs that have no END: they were column labels.
func (s *scan) closeCases() {
	for s.isCase {
		s.pop()
	}
}

// string reads a string after its opening quote. One that follows another continues it: that covers a
// doubled quote too. Only a string with no prefix and no continuation is lifted.
func (s *scan) string(start int, previous token) {
	lifted := &s.statement.lifted
	switch previous {
	case liftedOut:
		s.liftedLen -= len((*lifted)[len(*lifted)-1].value)
		*lifted = (*lifted)[:len(*lifted)-1]
	case quoted:
	default:
		s.escapes = false
	}
	s.previous = quoted
	if s.escapes {
		for ; s.pos < len(s.query) && s.query[s.pos] != '\''; s.pos++ {
			if s.query[s.pos] == '\\' {
				s.pos++
			}
		}
		s.pos = min(s.pos+1, len(s.query))
		return
	}
	if !s.skipPast("'") || !s.lifts || previous >= quoted || s.pos-start < minLifted {
		return
	}
	if prefix := s.query[start-1]; class[prefix]&letter == 0 && prefix != '&' {
		value := s.query[start+1 : s.pos-1]
		*lifted = append(*lifted, literal{start - s.statement.offset - s.liftedLen, value})
		s.liftedLen += len(value)
		s.previous = liftedOut
	}
}

// dollar reads a parameter or a dollar-quoted string after its first character.
func (s *scan) dollar(start int) {
	if s.skip(digit); s.pos > start+1 {
		return
	}
	if s.skip(letter | digit); strings.HasPrefix(s.query[s.pos:], "$") {
		s.pos++
		s.skipPast(s.query[start:s.pos])
	}
}

// skipSpace skips white space and comments, but leaves a comment with no end for the grammar to refuse.
func (g *guard) skipSpace() {
	for {
		g.skip(space)
		switch rest := g.query[g.pos:]; {
		case strings.HasPrefix(rest, "--"):
			if n := strings.IndexAny(rest, "\r\n"); n >= 0 {
				g.pos += n
			} else {
				g.pos += len(rest)
			}
		case strings.HasPrefix(rest, "/*"):
			n := commentLength(rest)
			if n < 0 {
				return
			}
			g.pos += n
		default:
			return
		}
	}
}

// commentLength measures the block comment that text starts with, or returns -1 if it has no end.
func commentLength(text string) int {
	depth := 0
	for i := 0; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			if depth--; depth == 0 {
				return i + 2
			}
			i++
		}
	}
	return -1
}

func (g *guard) skip(classes uint8) {
	for g.pos < len(g.query) && class[g.query[g.pos]]&classes != 0 {
		g.pos++
	}
}

// skipPast moves past the next occurrence of end, or to the end of the query if there is none.
func (g *guard) skipPast(end string) bool {
	_, rest, found := strings.Cut(g.query[g.pos:], end)
	g.pos = len(g.query) - len(rest)
	return found
}

// The classes of bytes. An operator's characters have none.
const (
	letter uint8 = 1 << iota
	digit
	dollar
	dot
	space
	punctuation
)

var class = func() (classes [256]uint8) {
	for c := range classes {
		if c >= 0x80 || c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' {
			classes[c] = letter
		}
	}
	for k, members := range map[uint8]string{digit: "0123456789", dollar: "$", dot: ".", space: " \t\n\r\f\v", punctuation: `()[],;'"`} {
		for _, c := range members {
			classes[c] = k
		}
	}
	return classes
}()
