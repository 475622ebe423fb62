package copyio

import "strings"

// endsQuoted reports whether a quote is open after s, given whether one was before it.
func (o *Options) endsQuoted(s string, quoted bool) bool {
	if o.escape == o.quote { // an escaped quote closes and opens again
		return quoted != (strings.Count(s, string(o.quote))%2 == 1)
	}
	for i := 0; i < len(s); i++ {
		if quoted && o.escapesNext(s[i:]) {
			i++
		} else if s[i] == o.quote {
			quoted = !quoted
		}
	}
	return quoted
}

// escapesNext reports whether s, within quotes, starts with an escape and a character that it protects.
func (o *Options) escapesNext(s string) bool {
	return len(s) > 1 && s[0] == o.escape && (s[1] == o.quote || s[1] == o.escape)
}

// cutCSV appends the first field of s to dst without its quotes, and returns how long it was in s.
// As in PostgreSQL, quotes may open and close anywhere in a field.
func (o *Options) cutCSV(dst []byte, s string) (_ []byte, n int, err error) {
	for end := -1; ; {
		if end < n { // the delimiter last found has turned out to be quoted
			before, _, _ := cutByte(s[n:], o.delimiter)
			end = n + len(before)
		}
		plain, _, opens := cutByte(s[n:end], o.quote)
		if err := o.checkEndings(plain); err != nil {
			return nil, 0, err
		}
		dst = append(dst, plain...)
		if n += len(plain); !opens {
			return dst, n, nil
		}
		var length int
		if dst, length = o.unquote(dst, s[n+1:]); length < 0 {
			return nil, 0, errFormat("unterminated CSV quoted field")
		}
		n += 1 + length
	}
}

// unquote appends s up to its closing quote, and returns how far that is, quote included, or -1 if there is none.
func (o *Options) unquote(dst []byte, s string) ([]byte, int) {
	for n := 0; n < len(s); n++ {
		if o.escape == o.quote {
			plain, _, _ := cutByte(s[n:], o.quote)
			dst = append(dst, plain...)
			if n += len(plain); n == len(s) {
				break
			}
		}
		if o.escapesNext(s[n:]) {
			n++
		} else if s[n] == o.quote {
			return dst, n + 1
		}
		dst = append(dst, s[n])
	}
	return dst, -1
}

// appendQuoted appends a value in quotes.
func (o *Options) appendQuoted(dst, value []byte) []byte {
	dst = append(dst, o.quote)
	if !containsAny(value, o.quote, o.escape) {
		return append(append(dst, value...), o.quote)
	}
	for _, c := range value {
		if c == o.quote || c == o.escape {
			dst = append(dst, o.escape)
		}
		dst = append(dst, c)
	}
	return append(dst, o.quote)
}
