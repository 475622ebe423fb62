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

type regexpSource struct{ pattern, flags string }

var (
	// regexpDialect rewrites the escapes whose meanings differ in Go, where the start and the end of a word are both any boundary.
	regexpDialect = strings.NewReplacer(`\\`, `\\`, `\y`, `\b`, `\m`, `\b`, `\M`, `\b`, "[[:<:]]", `\b`, "[[:>:]]", `\b`,
		`\Y`, `\B`, `\Z`, `\z`, `\b`, `\x08`, `\B`, `\\`)
	unicodeEscape   = regexp.MustCompile(`(\\\\)|\\u([[:xdigit:]]{4})`)
	needsBacktracks = regexp.MustCompile(`^(?:[^\\]|\\.)*?(?:\\[1-9]|\(\?<?[=!])`)
	lazyQuantifier  = regexp.MustCompile(`[^\\(][*+?}]\?`)
)

func translateRegexp(pattern string) string {
	return unicodeEscape.ReplaceAllStringFunc(regexpDialect.Replace(pattern), func(escape string) string {
		if escape == `\\` {
			return escape
		}
		return `\x{` + escape[2:] + "}"
	})
}

func compileRegexp(source regexpSource) (*regex.Regexp, error) {
	if err := regex.CheckSize(len(source.pattern)); err != nil {
		return nil, err
	}
	pattern, fold, lines := translateRegexp(source.pattern), "", "(?s)"
	for _, flag := range source.flags {
		switch flag {
		case 'i':
			fold = "(?i)"
		case 'c':
			fold = ""
		case 'n', 'm':
			lines = "(?m)"
		case 's':
			lines = "(?s)"
		case 'q':
			pattern = regexp.QuoteMeta(source.pattern)
		case 'g':
		case 'b', 'e', 'p', 't', 'w', 'x':
			return nil, sqlerr.Unsupported(`regular expression option "%c"`, flag)
		default:
			return nil, errParameter(`invalid regular expression option: "%c"`, flag)
		}
	}
	re, err := regex.Compile(fold+lines+pattern, !lazyQuantifier.MatchString(pattern))
	if err != nil && needsBacktracks.MatchString(pattern) {
		return nil, sqlerr.Unsupported("a back reference or a lookaround in a regular expression")
	}
	return re, err
}

func compileMatcher(source regexpSource) (matcher, error) {
	re, err := compileRegexp(source)
	return re.Match, err
}

// search is one call of a function whose arguments begin with a string and a pattern.
type search struct {
	env    Env
	re     *regex.Regexp
	s      string
	from   int // where the next match may start; past the end once there can be none
	global bool
}

// searcher returns the function that prepares each call's search. The flags are the last argument, if there are so many.
func searcher(env Env, name string, flagsAt int) func(args []value) (*search, error) {
	compile := memo(compileRegexp)
	return func(args []value) (*search, error) {
		flags := ""
		if flagsAt < len(args) {
			flags = args[flagsAt].Text()
		}
		re, err := compile(regexpSource{args[1].Text(), flags})
		global := strings.Contains(flags, "g")
		if err == nil && global && name != "regexp_replace" && name != "regexp_matches" {
			err = errParameter(`%s() does not support the "global" option`, name)
		}
		return &search{env: env, re: re, s: args[0].Text(), global: global}, err
	}
}

// next returns the offsets of the next match and its groups, or nil. Unless the search is global, there is only one.
func (q *search) next() ([]int, error) {
	if q.from > len(q.s) {
		return nil, nil
	}
	match, err := q.re.Find(q.env, q.s, q.from)
	if q.from = len(q.s) + 1; match == nil || err != nil || !q.global {
		return match, err
	}
	if q.from = match[1]; match[0] == match[1] {
		q.from += max(types.RuneOffset(q.s[q.from:], 1), 1)
	}
	return match, nil
}

// group returns what a group matched. The whole match is group 0.
func (q *search) group(match []int, i int) value {
	if 2*i >= len(match) || match[2*i] < 0 {
		return null
	}
	return types.String(q.s[match[2*i]:match[2*i+1]])
}

// firstGroup is 1, or else 0 since there are no groups.
func firstGroup(match []int) int { return min(len(match)/2-1, 1) }

// groups returns an array of what each group matched, or of the whole match if there are none.
func (q *search) groups(match []int) (value, error) {
	b := types.NewArrayBuilder(q.env, len(match)/2)
	for i := firstGroup(match); i < len(match)/2; i++ {
		b.Add(q.group(match, i))
	}
	return b.Finish()
}

func (q *search) matches() Rows {
	return func(row []value) (bool, error) {
		match, err := q.next()
		if match != nil && err == nil {
			row[0], err = q.groups(match)
		}
		return match != nil, err
	}
}

// split ignores the empty matches at either end, and those that follow another match.
func (q *search) split() Rows {
	start := 0
	q.global = true
	return func(row []value) (bool, error) {
		for start <= len(q.s) {
			switch match, err := q.next(); {
			case match == nil || err != nil:
				row[0], start = types.String(q.s[start:]), len(q.s)+1
				return true, err
			case match[1] > start && match[0] < len(q.s):
				row[0], start = types.String(q.s[start:match[0]]), match[1]
				return true, nil
			}
		}
		return false, nil
	}
}

func (q *search) count() (value, error) {
	q.global = true
	for n := 0; ; n++ {
		if match, err := q.next(); match == nil || err != nil {
			return integer.makeUnless(n, err)
		}
	}
}

// replace reads \1 to \9 in replacement as a group, \& as the match and \\ as a backslash.
func (q *search) replace(replacement string) (value, error) {
	var out []byte
	for end := 0; ; {
		match, err := q.next()
		if match == nil || err != nil {
			return bytesUnless(append(out, q.s[end:]...), err)
		}
		out, end = append(out, q.s[end:match[0]]...), match[1]
		for rest := replacement; rest != ""; rest = rest[1:] {
			group := -1
			if len(rest) > 1 && rest[0] == '\\' {
				group = strings.IndexByte(`&123456789\`, rest[1])
			}
			if group >= 0 {
				rest = rest[1:]
			}
			if group < 0 || rest[0] == '\\' {
				out = append(out, rest[0])
			} else {
				out = append(out, q.group(match, group).Bytes()...)
			}
			if err := limit.Check(q.env, len(out)); err != nil {
				return null, err
			}
		}
	}
}

func definePatterns(r *Registry) {
	defineMatchOperator(r, "~~", compileLike)
	defineMatchOperator(r, "~~*", compileILike)
	for name, flags := range map[string]string{"~": "", "~*": "i"} {
		defineMatchOperator(r, name, func(_ limit.Env, pattern string) (matcher, error) {
			return compileMatcher(regexpSource{pattern, flags})
		})
	}
	long2(r, "like_escape", text, text, text, likeEscape)
	long2(r, "similar_to_escape", text, text, text, similarToEscape).defaults(types.String(`\`))

	// scalar defines a function of n strings. With flags, they are a further string, which may be left out.
	texts := takes(types.Text, types.Text, types.Text, types.Text)
	scalar := func(name string, n int, flags bool, result types.Type, f func(q *search, args []value) (value, error)) {
		bind := func(c Call) Impl {
			prepare := searcher(c.Env, name, n)
			return Impl{Nary: func(args []value) (value, error) {
				q, err := prepare(args)
				if err != nil {
					return null, err
				}
				return f(q, args)
			}}
		}
		if flags {
			r.bound(name, texts[:n+1], result, bind).defaults(types.String(""))
		} else {
			r.bound(name, texts[:n], result, bind)
		}
	}
	first := func(otherwise value, f func(q *search, match []int) (value, error)) func(*search, []value) (value, error) {
		return func(q *search, _ []value) (value, error) {
			match, err := q.next()
			if match == nil || err != nil {
				return otherwise, err
			}
			return f(q, match)
		}
	}
	scalar("regexp_like", 2, true, types.Boolean, func(q *search, _ []value) (value, error) { return boolean.makeUnless(q.re.Match(q.env, q.s)) })
	scalar("regexp_replace", 3, true, types.Text, func(q *search, args []value) (value, error) { return q.replace(args[2].Text()) })
	scalar("regexp_split_to_array", 2, true, types.Text.Array(), func(q *search, _ []value) (value, error) { return arrayOf(q.env, q.split()) })
	scalar("regexp_match", 2, true, types.Text.Array(), first(null, (*search).groups))
	scalar("substring", 2, false, types.Text, first(null, func(q *search, match []int) (value, error) { return q.group(match, firstGroup(match)), nil }))
	scalar("regexp_substr", 2, false, types.Text, first(null, func(q *search, match []int) (value, error) { return q.group(match, 0), nil }))
	scalar("regexp_count", 2, false, types.Int4, func(q *search, _ []value) (value, error) { return q.count() })
	scalar("regexp_instr", 2, false, types.Int4, first(types.Int(0), func(q *search, match []int) (value, error) {
		return integer.make(utf8.RuneCountInString(q.s[:match[0]]) + 1)
	}))

	set := func(name string, result types.Type, rows func(*search) Rows) {
		r.boundSet(name, texts[:3], result, func(c Call) Set {
			prepare := searcher(c.Env, name, 2)
			return func(args []value) (Rows, error) {
				q, err := prepare(args)
				return rows(q), err
			}
		}).defaults(types.String(""))
	}
	set("regexp_split_to_table", types.Text, (*search).split)
	set("regexp_matches", types.Text.Array(), (*search).matches)
}
