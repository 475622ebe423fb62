package builtin

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/internal/types/decimal"
	"vorodb/internal/types/limit"
)

func defineFormatting(r *Registry) {
	r.contextual("concat", takes(types.Any), types.Text, func(c Call, args []value) (value, error) {
		return join(c.Env, slices.Values(args), func(i int) types.Type { return c.Args[i] }, "", null)
	}).variadic().onNull().stable()
	r.contextual("concat_ws", takes(types.Text, types.Any), types.Text, func(c Call, args []value) (value, error) {
		if args[0].IsNull() {
			return null, nil
		}
		return join(c.Env, slices.Values(args[1:]), func(i int) types.Type { return c.Args[i+1] }, args[0].Text(), null)
	}).variadic().onNull().stable()
	r.contextual("format", takes(types.Text), types.Text, format).stable()
	r.contextual("format", takes(types.Text, types.Any), types.Text, format).variadic().onNull().stable()
	for _, t := range takes(types.Text, types.AnyElement) {
		quote := func(c Call, args []value) (value, error) {
			s, err := Convert(c.Env, args[0], c.Args[0], types.Text, Explicit)
			if err != nil {
				return null, err
			}
			return text.makeUnless(quoteNullable(c.Env, s))
		}
		r.contextual("quote_literal", takes(t), types.Text, quote).stable()
		r.contextual("quote_nullable", takes(t), types.Text, quote).stable().onNull()
	}
	pure1(r, "pg_size_pretty", numeric, text, sizePretty)
	pure1(r, "pg_size_pretty", bigint, text, func(n int64) string { return sizePretty(decimal.New(n, 0)) })
	pure1(r, "host", raw(types.Inet), text, func(v value) string { return v.Inet().Addr().String() })
}

// join prints values between separators. A NULL prints as nullText, or is left out if that is NULL too.
func join(env Env, values iter.Seq[value], typeOf func(i int) types.Type, separator string, nullText value) (_ value, err error) {
	var out []byte
	before, i := "", 0
	for v := range values {
		t := typeOf(i)
		if i++; v.IsNull() {
			v, t = nullText, types.Text
		}
		if v.IsNull() {
			continue
		}
		out, err = t.AppendText(env, append(out, before...), v)
		if err := cmp.Or(err, limit.Check(env, len(out))); err != nil {
			return null, err
		}
		before = separator
	}
	return types.Bytes(out), nil
}

func quoteNullable(env limit.Env, s value) (string, error) {
	if s.IsNull() {
		return "NULL", nil
	}
	if err := limit.Check(env, s.Len()+strings.Count(s.Text(), "'")+strings.Count(s.Text(), `\`)); err != nil {
		return "", err
	}
	return types.QuoteLiteral(s.Text()), nil
}

// specifier matches what follows a % of format: the argument's position, the flags, the width and the type.
var specifier = regexp.MustCompile(`^(?:(\d+)\$)?(-*)(\d*)((?s).?)`)

const maxSpecifier = 100

func format(c Call, args []value) (value, error) {
	if args[0].IsNull() {
		return null, nil
	}
	var out strings.Builder
	for rest, next := args[0].Text(), 1; ; next++ {
		literal, after, found := strings.Cut(rest, "%")
		if out.WriteString(literal); !found {
			return makeText(out.String())
		}
		if rest, found = strings.CutPrefix(after, "%"); found {
			out.WriteByte('%')
			next--
			continue
		}
		spec := specifier.FindStringSubmatch(after[:min(len(after), maxSpecifier)])
		rest = after[len(spec[0]):]
		if spec[1] != "" {
			next, _ = strconv.Atoi(spec[1])
		}
		s, err := formatArgument(c, args, next, spec[4])
		if err != nil {
			return null, err
		}
		width, _ := strconv.ParseInt(spec[3], 10, 32)
		if err := limit.Check(c.Env, out.Len()+max(len(s), int(width))); err != nil {
			return null, err
		}
		if padding := strings.Repeat(" ", max(int(width)-utf8.RuneCountInString(s), 0)); spec[2] == "" {
			out.WriteString(padding + s)
		} else {
			out.WriteString(s + padding)
		}
	}
}

func formatArgument(c Call, args []value, i int, verb string) (_ string, err error) {
	switch {
	case verb == "":
		return "", errParameter("unterminated format() type specifier")
	case verb != "s" && verb != "I" && verb != "L":
		return "", errParameter(`unrecognized format() type specifier "%s"`, verb)
	case i == 0:
		return "", errParameter("format specifies argument 0, but arguments are numbered from 1")
	case i >= len(args):
		return "", errParameter("too few arguments for format()")
	}
	s := args[i]
	if !s.IsNull() {
		if s, err = bytesUnless(c.Args[i].AppendText(c.Env, nil, s)); err != nil {
			return "", err
		}
	}
	switch {
	case verb == "s":
		return s.Text(), nil
	case verb == "L":
		return quoteNullable(c.Env, s)
	case s.IsNull():
		return "", sqlerr.New(sqlerr.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
	}
	return types.QuoteIdent(s.Text()), nil
}

// sizePretty picks the first unit in which the size, rounded, is below 10240.
func sizePretty(size decimal.Decimal) string {
	shown, unit := size, "bytes"
	for i, larger := range []string{"kB", "MB", "GB", "TB", "PB"} {
		if shown.Abs().Cmp(decimal.New(10240, 0)) < 0 {
			break
		}
		halves, _ := size.DivTrunc(decimal.New(512<<(10*i), 0))
		shown, unit = halves.Mul(decimal.New(5, 1)).Round(0, decimal.HalfUp), larger
	}
	return fmt.Sprint(shown, " ", unit)
}
