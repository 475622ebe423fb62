package copyio

import (
	"strconv"
	"strings"

	"vorodb/internal/types"
)

// The control characters that the text format writes as a backslash and a letter.
const (
	controls       = "\b\f\n\r\t\v"
	controlLetters = "bfnrtv"
)

// endsEscaped reports whether s ends in a backslash that escapes what follows.
func endsEscaped(s string) bool { return (len(s)-len(strings.TrimRight(s, `\`)))%2 == 1 }

// cutText appends the first field of s to dst with its escapes undone, and returns how long it was in s.
func (o *Options) cutText(dst []byte, s string) (_ []byte, n int, err error) {
	start, hasCodes := len(dst), false
	for end := -1; ; {
		if end < n { // the delimiter last found has turned out to be escaped
			before, _, _ := cutByte(s[n:], o.delimiter)
			end = n + len(before)
		}
		plain, _, escaped := cutByte(s[n:end], '\\')
		if err := o.checkEndings(plain); err != nil {
			return nil, 0, err
		}
		dst = append(dst, plain...)
		n += len(plain)
		if !escaped {
			break
		}
		if n++; n == len(s) {
			break
		}
		if s[n] == '.' {
			return nil, 0, errFormat("end-of-copy marker is not alone on its line")
		}
		c, length := unescape(s[n:])
		dst = append(dst, c)
		n += length
		hasCodes = hasCodes || c == 0 || c >= 0x80
	}
	if hasCodes && s[:n] != o.null {
		err = types.CheckEncoding(types.Bytes(dst[start:]).Text())
	}
	return dst, n, err
}

// unescape reads what follows a backslash.
func unescape(s string) (c byte, length int) {
	if i := strings.IndexByte(controlLetters, s[0]); i >= 0 {
		return controls[i], 1
	}
	skip, base, digits := 0, 8, "01234567"
	if s[0] == 'x' {
		skip, base, digits = 1, 16, "0123456789abcdefABCDEF"
	}
	length = skip
	for length < min(3, len(s)) && strings.IndexByte(digits, s[length]) >= 0 {
		length++
	}
	if length == skip {
		return s[0], 1
	}
	code, _ := strconv.ParseUint(s[skip:length], base, 16) // at most three valid digits
	return byte(code), length
}

// appendEscaped appends a value in the text format.
func (o *Options) appendEscaped(dst, value []byte) []byte {
	for _, c := range value {
		if c < ' ' {
			if i := strings.IndexByte(controls, c); i >= 0 {
				dst = append(dst, '\\', controlLetters[i])
				continue
			}
		}
		if c == '\\' || c == o.delimiter {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return dst
}
