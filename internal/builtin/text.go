package builtin

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/internal/types/limit"
)

func defineText(r *Registry) {
	for _, k := range []kind[string]{text, bytea} {
		long2(r, "||", k, k, k, concat)
		pure1(r, "octet_length", k, integer, byteLength)
		pure1(r, "bit_length", k, integer, func(s string) int { return 8 * len(s) })
	}
	for _, args := range [][]types.Type{{types.Text, types.AnyNonArray}, {types.AnyNonArray, types.Text}} {
		r.contextual("||", args, types.Text, func(c Call, args []value) (value, error) {
			a, aErr := Convert(c.Env, args[0], c.Args[0], types.Text, Explicit)
			b, bErr := Convert(c.Env, args[1], c.Args[1], types.Text, Explicit)
			if err := cmp.Or(aErr, bErr); err != nil {
				return null, err
			}
			return text.makeUnless(concat(c.Env, a.Text(), b.Text()))
		}).stable()
	}
	pure1(r, "length char_length character_length", text, integer, utf8.RuneCountInString)
	pure1(r, "octet_length", text.as(types.Bpchar), integer, byteLength)
	pure1(r, "lower", text, text, lower)
	pure1(r, "upper", text, text, func(s string) string { return recase(s, true, true) })
	pure1(r, "initcap", text, text, func(s string) string { return recase(s, true, false) })
	pure1(r, "quote_ident", text, text, types.QuoteIdent)
	pure1(r, "reverse", text, text, reverse)
	for name, ends := range map[string][2]bool{"btrim": {true, true}, "ltrim": {true, false}, "rtrim": {false, true}} {
		pure2(r, name, text, text, text, func(s, cutset string) string { return trim(s, cutset, ends[0], ends[1]) }).defaults(types.String(" "))
	}
	pure2(r, "starts_with ^@", text, text, boolean, strings.HasPrefix)
	pure2(r, "strpos position", text, text, integer, func(s, part string) int {
		if before, _, found := strings.Cut(s, part); found {
			return utf8.RuneCountInString(before) + 1
		}
		return 0
	})
	pure2(r, "left", text, integer, text, func(s string, n int) string { return s[:cutAt(s, n)] })
	pure2(r, "right", text, integer, text, func(s string, n int) string {
		if n == 0 {
			return ""
		}
		return s[cutAt(s, -n):]
	})
	defineSubstrings(r, text, types.RuneOffset, utf8.RuneCountInString)
	defineSubstrings(r, bytea, func(s string, n int) int { return min(n, len(s)) }, byteLength)
	long3(r, "lpad", text, integer, text, text, func(env limit.Env, s string, n int, fill string) (string, error) {
		s, padding, err := pad(env, s, n, fill)
		return padding + s, err
	}).defaults(types.String(" "))
	long3(r, "rpad", text, integer, text, text, func(env limit.Env, s string, n int, fill string) (string, error) {
		s, padding, err := pad(env, s, n, fill)
		return s + padding, err
	}).defaults(types.String(" "))
	long2(r, "repeat", text, integer, text, repeat)
	long3(r, "replace", text, text, text, text, replace)
	long3(r, "translate", text, text, text, text, translate)
	long3(r, "split_part", text, text, integer, text, splitPart)
	pure1(r, "ascii", text, integer, func(s string) int {
		first, size := utf8.DecodeRuneInString(s)
		return int(first) * min(size, 1)
	})
	try1(r, "chr", integer, text, func(n int) (string, error) {
		switch {
		case n < 0:
			return "", errParameter("character number must be positive")
		case n == 0:
			return "", sqlerr.New(sqlerr.ProgramLimitExceeded, "null character not permitted")
		case !utf8.ValidRune(rune(n)):
			return "", sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character not valid for encoding: %d", n)
		}
		return string(rune(n)), nil
	})
	for _, args := range [][]types.Type{{types.Text, types.Text}, {types.Text, types.Text, types.Text}} {
		r.contextual("string_to_array", args, types.Text.Array(), func(c Call, args []value) (value, error) {
			if args[0].IsNull() {
				return null, nil
			}
			return arrayOf(c.Env, splitString(args))
		}).onNull()
		r.set("string_to_table", args, types.Text, func(_ Call, args []value) (Rows, error) { return splitString(args), nil }).onNull()
	}
}

// defineSubstrings defines the functions that count in characters for text, and in bytes for bytea.
func defineSubstrings(r *Registry, k kind[string], offset func(s string, n int) int, length func(string) int) {
	from := func(s string, start int) string { return s[offset(s, max(start-1, 0)):] }
	substring := func(s string, start, count int) (string, error) {
		if count < 0 {
			return "", sqlerr.New(sqlerr.SubstringError, "negative substring length not allowed")
		}
		return from(s[:offset(s, max(start+count-1, 0))], start), nil
	}
	overlay := func(s, insert string, start, count int) (string, error) {
		head, err := substring(s, 1, start-1)
		_, rangeErr := integer.make(start + count)
		return head + insert + from(s, start+count), cmp.Or(err, rangeErr)
	}
	pure2(r, "substring substr", k, integer, k, from)
	try3(r, "substring substr", k, integer, integer, k, substring)
	try3(r, "overlay", k, k, integer, k, func(s, insert string, start int) (string, error) { return overlay(s, insert, start, length(insert)) })
	r.nary("overlay", takes(k.Type, k.Type, types.Int4, types.Int4), k.Type, func(args []value) (value, error) {
		return k.makeUnless(overlay(args[0].Text(), args[1].Text(), integer.read(args[2]), integer.read(args[3])))
	})
}

func byteLength(s string) int { return len(s) }

// cutAt returns the offset after n characters, or before the last -n.
func cutAt(s string, n int) int {
	if n < 0 {
		n = max(utf8.RuneCountInString(s)+n, 0)
	}
	return types.RuneOffset(s, n)
}

// recase changes the case of ASCII letters only, as the C locale does. The first of each word may go its own way.
func recase(s string, firstUpper, restUpper bool) string {
	out, upper := []byte(s), firstUpper
	for i, c := range out {
		isLetter := c|0x20-'a' < 26
		if isLetter && upper {
			out[i] &^= 0x20
		} else if isLetter {
			out[i] |= 0x20
		}
		if upper = firstUpper; isLetter || c-'0' < 10 {
			upper = restUpper
		}
	}
	return types.Bytes(out).Text()
}

func lower(s string) string { return recase(s, false, false) }

func concat(env limit.Env, a, b string) (string, error) {
	if err := limit.Check(env, len(a)+len(b)); err != nil {
		return "", err
	}
	return a + b, nil
}

func reverse(s string) string {
	out := make([]byte, len(s))
	for i, r := range s {
		utf8.EncodeRune(out[len(s)-i-utf8.RuneLen(r):], r)
	}
	return types.Bytes(out).Text()
}

func repeat(env limit.Env, s string, n int) (string, error) {
	if err := limit.Check(env, len(s)*max(n, 0)); err != nil {
		return "", err
	}
	return strings.Repeat(s, max(n, 0)), nil
}

// pad cuts s to n characters, and returns the padding that makes it that long.
func pad(env limit.Env, s string, n int, fill string) (cut, padding string, err error) {
	s = s[:types.RuneOffset(s, max(n, 0))]
	missing := n - utf8.RuneCountInString(s)
	if missing <= 0 || fill == "" {
		return s, "", nil
	}
	padding, err = repeat(env, fill, missing/utf8.RuneCountInString(fill)+1)
	return s, padding[:types.RuneOffset(padding, missing)], err
}

func replace(env limit.Env, s, old, replacement string) (string, error) {
	if old == "" || !strings.Contains(s, old) {
		return s, nil
	}
	var out strings.Builder
	out.Grow(len(s))
	before := ""
	for part := range strings.SplitSeq(s, old) {
		if err := limit.Check(env, out.Len()+len(before)+len(part)); err != nil {
			return "", err
		}
		out.WriteString(before)
		out.WriteString(part)
		before = replacement
	}
	return out.String(), nil
}

func trim(s, cutset string, left, right bool) string {
	cut := func(r rune) bool { return strings.ContainsRune(cutset, r) }
	if len(s)*len(cutset) > 1<<22 { // enough work to pay for a table of all characters
		set := make([]bool, utf8.MaxRune+1)
		for _, r := range cutset {
			set[r] = true
		}
		cut = func(r rune) bool { return set[r] }
	}
	if left {
		s = strings.TrimLeftFunc(s, cut)
	}
	if right {
		s = strings.TrimRightFunc(s, cut)
	}
	return s
}

func translate(env limit.Env, s, from, to string) (string, error) {
	mapping := map[rune]string{}
	for _, r := range from {
		width := types.RuneOffset(to, 1)
		if _, known := mapping[r]; !known {
			mapping[r] = to[:width]
		}
		to = to[width:]
		if err := limit.Hold(env, 48*len(mapping)); err != nil {
			return "", err
		}
	}
	out := make([]byte, 0, len(s))
	for _, r := range s {
		if target, known := mapping[r]; known {
			out = append(out, target...)
		} else {
			out = utf8.AppendRune(out, r)
		}
		if err := limit.Check(env, len(out)); err != nil {
			return "", err
		}
	}
	return types.Bytes(out).Text(), nil
}

// absentText is what no text holds.
const absentText = "\x00"

func splitPart(env limit.Env, s, delimiter string, n int) (string, error) {
	if n == 0 {
		return "", errParameter("field position must not be zero")
	}
	if delimiter = cmp.Or(delimiter, absentText); n < 0 {
		n += strings.Count(s, delimiter) + 2
	}
	for part := range strings.SplitSeq(s, delimiter) {
		n--
		if err := limit.Err(env); n == 0 || err != nil {
			return part, err
		}
	}
	return "", nil
}

// splitString takes a string, a delimiter and perhaps the text that stands for NULL. A NULL delimiter splits into characters.
func splitString(args []value) Rows {
	rest, delimiter, nullText := args[0].Text(), args[1], null
	if len(args) > 2 {
		nullText = args[2]
	}
	more := rest != ""
	return func(row []value) (bool, error) {
		if !more {
			return false, nil
		}
		var part string
		if delimiter.IsNull() {
			width := types.RuneOffset(rest, 1)
			part, rest, more = rest[:width], rest[width:], width < len(rest)
		} else {
			part, rest, more = strings.Cut(rest, cmp.Or(delimiter.Text(), absentText))
		}
		if row[0] = types.String(part); nullText.Identical(row[0]) {
			row[0] = null
		}
		return true, nil
	}
}
