package builtin

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/internal/types/limit"
	"vorodb/internal/types/regex"
)

// matcher tests a string against a pattern.
type matcher = func(env limit.Env, s string) (bool, error)

// compileLike returns the test for a LIKE pattern. Most patterns are literal pieces between % signs, which are
// found by plain searches. The rest become regular expressions, which never backtrack.
func compileLike(env limit.Env, pattern string) (matcher, error) {
	if err := limit.Hold(env, 2*len(pattern)+16*strings.Count(pattern, "%")); err != nil {
		return nil, err
	}
	wild := false
	pieces, piece := make([]string, 0, strings.Count(pattern, "%")+1), []byte{}
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; c {
		case '%':
			pieces, piece = append(pieces, string(piece)), piece[:0]
		case '_':
			piece, wild = append(piece, absentText...), true
		case '\\':
			if i++; i == len(pattern) {
				return nil, sqlerr.New(sqlerr.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
			}
			piece = append(piece, pattern[i])
		default:
			piece = append(piece, c)
		}
	}
	pieces = append(pieces, string(piece))
	if !wild {
		return func(_ limit.Env, s string) (bool, error) { return matchPieces(s, pieces), nil }, nil
	}
	if err := regex.CheckSize(len(pattern)); err != nil {
		return nil, err
	}
	for i, piece := range pieces {
		pieces[i] = strings.ReplaceAll(regexp.QuoteMeta(piece), absentText, ".")
	}
	return compileMatcher(regexpSource{pattern: "^" + strings.Join(pieces, ".*") + "$"})
}

func matchPieces(s string, pieces []string) bool {
	s, ok := strings.CutPrefix(s, pieces[0])
	if len(pieces) == 1 {
		return ok && s == ""
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		if ok {
			_, s, ok = strings.Cut(s, piece)
		}
	}
	return ok && strings.HasSuffix(s, pieces[len(pieces)-1])
}

func compileILike(env limit.Env, pattern string) (matcher, error) {
	matches, err := compileLike(env, lower(pattern))
	return func(env limit.Env, s string) (bool, error) { return matches(env, lower(s)) }, err
}

// defineMatchOperator defines an operator that tests a string against a pattern, and its negation.
func defineMatchOperator(r *Registry, name string, compile func(env limit.Env, pattern string) (matcher, error)) {
	for _, t := range takes(types.Text, types.Bpchar) {
		for _, prefix := range []string{"", "!"} {
			r.bound(prefix+name, takes(t, types.Text), types.Boolean, func(call Call) Impl {
				env := limit.Env(call.Env)
				compile := memo(func(pattern string) (matcher, error) { return compile(env, pattern) })
				return Impl{Binary: func(s, pattern value) (value, error) {
					matches, err := compile(pattern.Text())
					if err != nil {
						return null, err
					}
					found, err := matches(env, s.Text())
					return types.Bool(found == (prefix == "")), err
				}}
			})
		}
	}
}

// rewriteEscapes passes each character of a pattern through one of two functions, by whether the escape precedes it.
func rewriteEscapes(env limit.Env, pattern, escape string, plain, escaped func(c string) string) (string, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return "", sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid escape string").WithHint("Escape string must be empty or one character.")
	}
	var out strings.Builder
	afterEscape := false
	for c := range strings.SplitSeq(pattern, "") {
		if afterEscape {
			out.WriteString(escaped(c))
		} else if c != escape {
			out.WriteString(plain(c))
		}
		afterEscape = !afterEscape && c == escape
		if err := limit.Check(env, out.Len()); err != nil {
			return "", err
		}
	}
	if afterEscape {
		out.WriteString(escaped(""))
	}
	return out.String(), nil
}

// likeEscape rewrites a pattern so that its escape is the backslash.
func likeEscape(env limit.Env, pattern, escape string) (string, error) {
	return rewriteEscapes(env, pattern, escape,
		func(c string) string { return strings.ReplaceAll(c, `\`, `\\`) },
		func(c string) string { return `\` + c })
}

var outsideBrackets = strings.NewReplacer("%", ".*", "_", ".", "(", "(?:", `\`, `\\`, ".", `\.`, "^", `\^`, "$", `\$`)

// similarToEscape turns a pattern of SIMILAR TO into a regular expression.
func similarToEscape(env limit.Env, pattern, escape string) (string, error) {
	inBrackets := false
	body, err := rewriteEscapes(env, pattern, escape,
		func(c string) string {
			if inBrackets = c == "[" || inBrackets && c != "]"; inBrackets && c != `\` {
				return c
			}
			return outsideBrackets.Replace(c)
		},
		func(c string) string { return strings.Repeat(`\`, min(len(c), 1)) + c })
	return "^(?:" + body + ")$", err
}
