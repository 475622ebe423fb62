package builtin

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

func defineText(r *Registry) {
	for _, k := range []kind[string]{text, bytea} {
		pure2(r, "||", k, k, k, func(a, b string) string { return a + b })
		pure1(r, "octet_length", k, integer, func(s string) int { return len(s) })
		pure1(r, "bit_length", k, integer, func(s string) int { return 8 * len(s) })
	}
	for _, args := range [][]types.Type{{types.Text, types.AnyNonArray}, {types.AnyNonArray, types.Text}} {
		r.contextual("||", args, types.Text, func(c Call, args []value) (value, error) {
			a, aErr := Convert(c.Env, args[0], c.Args[0], types.Text, Explicit)
			b, bErr := Convert(c.Env, args[1], c.Args[1], types.Text, Explicit)
			return text.makeUnless(a.Text()+b.Text(), cmp.Or(aErr, bErr))
		}).stable()
	}
	pure1(r, "length char_length character_length", text, integer, utf8.RuneCountInString)
	pure1(r, "octet_length", text.as(types.Bpchar), integer, func(s string) int { return len(s) })
	pure1(r, "lower", text, text, lower)
	pure1(r, "upper", text, text, func(s string) string { return recase(s, true, true) })
	pure1(r, "initcap", text, text, func(s string) string { return recase(s, true, false) })
	pure1(r, "quote_ident", text, text, types.QuoteIdent)
	pure1(r, "reverse", text, text, func(s string) string {
		runes := []rune(s)
		slices.Reverse(runes)
		return string(runes)
	})
	for name, trim := range map[string]func(string, func(rune) bool) string{"btrim": strings.TrimFunc, "ltrim": strings.TrimLeftFunc, "rtrim": strings.TrimRightFunc} {
		pure2(r, name, text, text, text, func(s, cutset string) string { return trim(s, memberOf(cutset)) }).defaults(types.String(" "))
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
	defineSubstrings(r, bytea, func(s string, n int) int { return min(n, len(s)) }, func(s string) int { return len(s) })
	try3(r, "lpad", text, integer, text, text, func(s string, n int, fill string) (string, error) {
		s, padding, err := pad(s, n, fill)
		return padding + s, err
	}).defaults(types.String(" "))
	try3(r, "rpad", text, integer, text, text, func(s string, n int, fill string) (string, error) {
		s, padding, err := pad(s, n, fill)
		return s + padding, err
	}).defaults(types.String(" "))
	try2(r, "repeat", text, integer, text, repeat)
	try3(r, "replace", text, text, text, text, replace)
	try3(r, "translate", text, text, text, text, translate)
	try3(r, "split_part", text, text, integer, text, splitPart)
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
		r.nary("string_to_array", args, types.Text.Array(), func(args []value) (value, error) {
			if args[0].IsNull() {
				return null, nil
			}
			return arrayUnless(splitString(args))
		}).onNull()
		r.set("string_to_table", args, types.Text, func(_ Call, args []value) (Rows, error) {
			parts, err := splitString(args)
			return rowsOf(parts), err
		}).onNull()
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

func repeat(s string, n int) (string, error) {
	if err := types.CheckSize(int64(len(s)) * int64(n)); err != nil {
		return "", err
	}
	return strings.Repeat(s, max(n, 0)), nil
}

// pad cuts s to n characters, and returns the padding that makes it that long.
func pad(s string, n int, fill string) (cut, padding string, err error) {
	s = s[:types.RuneOffset(s, max(n, 0))]
	missing := n - utf8.RuneCountInString(s)
	if missing <= 0 || fill == "" {
		return s, "", nil
	}
	padding, err = repeat(fill, missing/utf8.RuneCountInString(fill)+1)
	return s, padding[:types.RuneOffset(padding, missing)], err
}

func replace(s, old, replacement string) (string, error) {
	if old == "" {
		return s, nil
	}
	if err := types.CheckSize(int64(strings.Count(s, old)) * int64(len(replacement))); err != nil {
		return "", err
	}
	return strings.ReplaceAll(s, old, replacement), nil
}

// memberOf returns a test for the characters of a string, which takes no longer if they are many.
func memberOf(characters string) func(rune) bool {
	if len(characters) <= 64 {
		return func(r rune) bool { return strings.ContainsRune(characters, r) }
	}
	set := map[rune]bool{}
	for _, r := range characters {
		set[r] = true
	}
	return func(r rune) bool { return set[r] }
}

func translate(s, from, to string) (string, error) {
	mapping, targets := map[rune]rune{}, []rune(to)
	for i, r := range slices.Backward([]rune(from)) {
		if mapping[r] = -1; i < len(targets) {
			mapping[r] = targets[i]
		}
	}
	return strings.Map(func(r rune) rune { return cmp.Or(mapping[r], r) }, s), nil
}

func splitPart(s, delimiter string, n int) (string, error) {
	if n == 0 {
		return "", errParameter("field position must not be zero")
	}
	delimiter = cmp.Or(delimiter, "\x00") // which no text holds
	if n < 0 {
		n += strings.Count(s, delimiter) + 2
	}
	for part := range strings.SplitSeq(s, delimiter) {
		if n--; n == 0 {
			return part, nil
		}
	}
	return "", nil
}

// splitString takes a string, a delimiter and perhaps the text that stands for NULL. A NULL delimiter splits into characters.
func splitString(args []value) (parts []value, err error) {
	s, delimiter := args[0].Text(), args[1].Text()
	if s == "" {
		return nil, nil
	}
	if delimiter == "" && !args[1].IsNull() {
		delimiter = "\x00"
	}
	if _, err := types.CountElements([]types.Dim{{Len: strings.Count(s, delimiter)}}); err != nil {
		return nil, err
	}
	for part := range strings.SplitSeq(s, delimiter) {
		if parts = append(parts, types.String(part)); len(args) > 2 && args[2].Identical(types.String(part)) {
			parts[len(parts)-1] = null
		}
	}
	return parts, nil
}
