// Package regex runs Go's regular expressions within the limits of a statement.
//
// A search takes up to the text's length times the pattern's, and finding all matches may take the square of that.
// So matches are found one at a time, and a long text is fed through a reader that a cancel ends.
package regex

import (
	"errors"
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"unicode/utf8"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types/limit"
)

// MaxSize bounds a pattern's bytes, and its length with each counted repeat written out, since compiling cannot be cancelled.
const MaxSize = 250_000

// manySteps is about a tenth of a second's work.
const manySteps = 1 << 23

// Go folds the case of a range one character at a time, which takes milliseconds for a wide one.
var (
	ignoresCase = regexp.MustCompile(`\(\?[msU]*i`)
	wideRange   = regexp.MustCompile(`-(?:[^\x00-\x{7ff}]|\\x\{)`)
)

// Regexp is a compiled pattern. It may be used concurrently.
type Regexp struct {
	plain *regexp.Regexp
	// resumed matches any character and then the pattern, whose ^ and \b so see what comes before the place
	// where a search resumes. It is nil if the pattern has neither.
	resumed func() (*regexp.Regexp, error)
	size    int
}

// CheckSize refuses a pattern that is too long.
func CheckSize(size int) error {
	if size > MaxSize {
		return sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: regular expression is too complex")
	}
	return nil
}

// Compile reads a pattern in Go's syntax. Of the matches that start at one place, it prefers the longest or else Perl's.
func Compile(pattern string, longest bool) (*Regexp, error) {
	if err := CheckSize(len(pattern)); err != nil {
		return nil, err
	}
	if ignoresCase.MatchString(pattern) {
		if err := CheckSize(1000 * len(wideRange.FindAllStringIndex(pattern, -1))); err != nil {
			return nil, err
		}
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, invalid(err)
	}
	size, looksBack := survey(tree)
	if err := CheckSize(size); err != nil {
		return nil, err
	}
	compile := func(pattern string) (*regexp.Regexp, error) {
		re, err := regexp.Compile(pattern)
		if err == nil && longest {
			re.Longest()
		}
		return re, invalid(err)
	}
	re := &Regexp{size: size}
	if looksBack {
		re.resumed = sync.OnceValues(func() (*regexp.Regexp, error) { return compile("(?s:.)(?:" + pattern + ")") })
	}
	re.plain, err = compile(pattern)
	return re, err
}

func invalid(err error) error {
	if cause, ok := errors.AsType[*syntax.Error](err); ok {
		return sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: %s", cause.Code)
	}
	return err
}

// survey estimates the instructions that a pattern compiles to, and reports whether any tests the character before it.
func survey(tree *syntax.Regexp) (size int, looksBack bool) {
	switch tree.Op {
	case syntax.OpLiteral:
		return len(tree.Rune), false
	case syntax.OpBeginLine, syntax.OpBeginText, syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return 1, true
	}
	for _, sub := range tree.Sub {
		n, looks := survey(sub)
		size, looksBack = size+n, looksBack || looks
	}
	return (size + 1) * max(tree.Min, tree.Max, 1), looksBack
}

// Size returns the length that MaxSize bounds.
func (re *Regexp) Size() int { return re.size }

// prepare reports whether a search of s may take long. At worst each instruction has a thread, with offsets for every group.
func (re *Regexp) prepare(env limit.Env, s string) (long bool, err error) {
	perCharacter := re.size * (1 + re.plain.NumSubexp())
	return len(s) > manySteps/perCharacter, limit.Hold(env, 32*perCharacter)
}

// Match reports whether s holds a match.
func (re *Regexp) Match(env limit.Env, s string) (bool, error) {
	if long, err := re.prepare(env, s); long || err != nil {
		match, err := re.Find(env, s, 0)
		return match != nil, err
	}
	return re.plain.MatchString(s), nil
}

// Find returns the offsets of the first match that starts at s[from] or later, and those of its groups. It is nil if there is none.
func (re *Regexp) Find(env limit.Env, s string, from int) (match []int, err error) {
	long, err := re.prepare(env, s[from:])
	program := re.plain
	if re.resumed != nil && from > 0 && err == nil {
		_, width := utf8.DecodeLastRuneInString(s[:from])
		from -= width
		program, err = re.resumed()
	}
	if err != nil {
		return nil, err
	}
	if prefix, _ := program.LiteralPrefix(); long && re.resumed == nil { // a reader cannot skip ahead
		skipped, _, _ := strings.Cut(s[from:], prefix)
		from += len(skipped)
	}
	if long {
		match = program.FindReaderSubmatchIndex(&reader{env, s[from:]})
	} else {
		match = program.FindStringSubmatchIndex(s[from:])
	}
	for i, offset := range match {
		if offset >= 0 {
			match[i] += from
		}
	}
	if match != nil && program != re.plain {
		_, width := utf8.DecodeRuneInString(s[match[0]:])
		match[0] += width
	}
	return match, limit.Err(env)
}

// reader is a text that ends when its statement is cancelled.
type reader struct {
	env  limit.Env
	rest string
}

func (r *reader) ReadRune() (rune, int, error) {
	if r.rest == "" || limit.Err(r.env) != nil {
		return 0, 0, io.EOF
	}
	c, width := utf8.DecodeRuneInString(r.rest)
	r.rest = r.rest[width:]
	return c, width, nil
}
