package regex

import (
	"slices"
	"strings"
	"testing"
)

// A search that resumes sees the character before it, whether or not the text is long enough to go through a reader.
func TestFind(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		from          int
		want          []int
	}{
		{`^a`, "aa", 1, nil}, {`(?m)^a`, "a\na", 1, []int{2, 3}}, {`\b(a)|(x)`, "aa a", 1, []int{3, 4, 3, 4, -1, -1}},
		{`\Ba`, "aa", 1, []int{1, 2}}, {`\b|b`, "éb", 2, []int{2, 3}}, {`ab+`, "ab abb", 1, []int{3, 6}}, {`ab+`, "ab a", 1, nil},
	} {
		re, err := Compile(c.pattern, true)
		if err != nil {
			t.Fatal(err)
		}
		re.size = MaxSize // so that a short text counts as long
		for _, padding := range []string{"", strings.Repeat("-", 100)} {
			if got, err := re.Find(nil, c.text+padding, c.from); err != nil || !slices.Equal(got, c.want) {
				t.Errorf("%s in %q from %d = %v, %v; want %v", c.pattern, c.text+padding, c.from, got, err, c.want)
			}
		}
	}
}
