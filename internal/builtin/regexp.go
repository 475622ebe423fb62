package builtin

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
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

func compileRegexp(source regexpSource) (*regexp.Regexp, error) {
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
	re, err := regexp.Compile(fold + lines + pattern)
	if cause, ok := errors.AsType[*syntax.Error](err); ok {
		if needsBacktracks.MatchString(pattern) {
			return nil, sqlerr.Unsupported("a back reference or a lookaround in a regular expression")
		}
		return nil, sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: %s", cause.Code)
	}
	if !lazyQuantifier.MatchString(pattern) {
		re.Longest()
	}
	return re, err
}

// compileMatcher returns a test that a cancel can stop, if its steps, the string's length times the pattern's, may be many.
func compileMatcher(source regexpSource) (matcher, error) {
	const manySteps, maxRepeats = 1 << 24, 1000
	re, err := compileRegexp(source)
	size := len(source.pattern)
	if strings.Contains(source.pattern, "{") {
		size *= maxRepeats
	}
	return func(env Env, s string) (bool, error) {
		if env == nil || len(s)*size < manySteps {
			return re.MatchString(s), nil
		}
		return re.MatchReader(interruptible{strings.NewReader(s), env}), env.Interrupted()
	}, err
}

// interruptible is a text that ends when its statement is cancelled.
type interruptible struct {
	text *strings.Reader
	env  Env
}

func (r interruptible) ReadRune() (rune, int, error) {
	if err := r.env.Interrupted(); err != nil {
		return 0, 0, err
	}
	return r.text.ReadRune()
}

// search is one call of a function whose arguments begin with a string and a pattern, and end with flags.
type search struct {
	*regexp.Regexp
	s      string
	global bool
}

// searcher returns the function that prepares each call's search.
func searcher(name string, allowsGlobal bool) func(args []value) (search, error) {
	compile := memo(compileRegexp)
	return func(args []value) (search, error) {
		flags := args[len(args)-1].Text()
		re, err := compile(regexpSource{args[1].Text(), flags})
		global := strings.Contains(flags, "g")
		if err == nil && global && !allowsGlobal {
			err = errParameter(`%s() does not support the "global" option`, name)
		}
		return search{re, args[0].Text(), global}, err
	}
}

// matches returns the offsets of the first match and its groups, or of all if the search is global.
func (q search) matches() [][]int {
	if q.global {
		return q.FindAllStringSubmatchIndex(q.s, types.MaxArrayLen)
	}
	return q.FindAllStringSubmatchIndex(q.s, 1)
}

// groups returns what each group matched, or the whole match if there are no groups.
func (q search) groups(match []int) (groups []value) {
	for match = match[min(2, len(match)-2):]; len(match) > 0; match = match[2:] {
		if groups = append(groups, null); match[0] >= 0 {
			groups[len(groups)-1] = types.String(q.s[match[0]:match[1]])
		}
	}
	return groups
}

// split ignores the empty matches at either end.
func (q search) split() (parts []value) {
	start := 0
	for _, match := range q.FindAllStringIndex(q.s, types.MaxArrayLen) {
		if match[1] > start && match[0] < len(q.s) {
			parts, start = append(parts, types.String(q.s[start:match[0]])), match[1]
		}
	}
	return append(parts, types.String(q.s[start:]))
}

// replace reads \1 to \9 in replacement as a group, \& as the match and \\ as a backslash.
func (q search) replace(replacement string) (value, error) {
	var out []byte
	end := 0
	for _, match := range q.matches() {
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
			} else if 2*group < len(match) && match[2*group] >= 0 {
				out = append(out, q.s[match[2*group]:match[2*group+1]]...)
			}
			if err := types.CheckSize(int64(len(out))); err != nil {
				return null, err
			}
		}
	}
	return types.Bytes(append(out, q.s[end:]...)), nil
}

func definePatterns(r *Registry) {
	defineMatchOperator(r, "~~", compileLike)
	defineMatchOperator(r, "~~*", compileILike)
	for name, flags := range map[string]string{"~": "", "~*": "i"} {
		defineMatchOperator(r, name, func(pattern string) (matcher, error) { return compileMatcher(regexpSource{pattern, flags}) })
	}
	try2(r, "like_escape", text, text, text, likeEscape)
	try2(r, "similar_to_escape", text, text, text, similarToEscape).defaults(types.String(`\`))

	// scalar defines a function of n strings. With flags, they are a further string, which may be left out.
	scalar := func(name string, n int, flags bool, result types.Type, f func(q search, args []value) (value, error)) {
		args := takes(types.Text, types.Text, types.Text, types.Text)[:n+int(types.Bool(flags).Int())]
		defined := r.bound(name, args, result, func(Call) Impl {
			prepare := searcher(name, name == "regexp_replace")
			return Impl{Nary: func(args []value) (value, error) {
				if !flags {
					args = append(args[:n:n], types.String(""))
				}
				q, err := prepare(args)
				if err != nil {
					return null, err
				}
				return f(q, args)
			}}
		})
		if flags {
			defined.defaults(types.String(""))
		}
	}
	first := func(f func(q search, match []int) value) func(search, []value) (value, error) {
		return func(q search, _ []value) (value, error) {
			if match := q.FindStringSubmatchIndex(q.s); match != nil {
				return f(q, match), nil
			}
			return null, nil
		}
	}
	scalar("regexp_like", 2, true, types.Boolean, func(q search, _ []value) (value, error) { return types.Bool(q.MatchString(q.s)), nil })
	scalar("regexp_replace", 3, true, types.Text, func(q search, args []value) (value, error) { return q.replace(args[2].Text()) })
	scalar("regexp_split_to_array", 2, true, types.Text.Array(), func(q search, _ []value) (value, error) { return types.BuildArray(nil, q.split()) })
	scalar("regexp_match", 2, true, types.Text.Array(), first(func(q search, match []int) value { return types.NewArray(q.groups(match)) }))
	scalar("substring", 2, false, types.Text, first(func(q search, match []int) value { return q.groups(match)[0] }))
	scalar("regexp_substr", 2, false, types.Text, first(func(q search, match []int) value { return q.groups(match[:2])[0] }))
	scalar("regexp_count", 2, false, types.Int4, func(q search, _ []value) (value, error) {
		return integer.make(len(q.FindAllStringIndex(q.s, types.MaxArrayLen)))
	})
	scalar("regexp_instr", 2, false, types.Int4, func(q search, _ []value) (value, error) {
		if match := q.FindStringIndex(q.s); match != nil {
			return integer.make(utf8.RuneCountInString(q.s[:match[0]]) + 1)
		}
		return types.Int(0), nil
	})

	set := func(name string, result types.Type, f func(search) []value) {
		r.bound(name, takes(types.Text, types.Text, types.Text), result, func(Call) Impl {
			prepare := searcher(name, name == "regexp_matches")
			return Impl{Set: func(args []value) (Rows, error) {
				q, err := prepare(args)
				if err != nil {
					return nil, err
				}
				return rowsOf(f(q)), nil
			}}
		}).defaults(types.String(""))[0].ReturnsSet = true
	}
	set("regexp_split_to_table", types.Text, search.split)
	set("regexp_matches", types.Text.Array(), func(q search) (rows []value) {
		for _, match := range q.matches() {
			rows = append(rows, types.NewArray(q.groups(match)))
		}
		return rows
	})
}
