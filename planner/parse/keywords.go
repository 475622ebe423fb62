package parse

import (
	"slices"
	"strings"
	"sync"

	"github.com/sqlc-dev/oliphant"
	"github.com/sqlc-dev/oliphant/ast"
)

// Keyword is a word of the grammar, with PostgreSQL's code and description of how reserved it is.
type Keyword struct{ Word, Code, Description string }

var keywordKinds = map[ast.KeywordKind]Keyword{
	ast.KeywordKind_UNRESERVED_KEYWORD:     {"", "U", "unreserved"},
	ast.KeywordKind_COL_NAME_KEYWORD:       {"", "C", "unreserved (cannot be function or type name)"},
	ast.KeywordKind_TYPE_FUNC_NAME_KEYWORD: {"", "T", "reserved (can be function or type name)"},
	ast.KeywordKind_RESERVED_KEYWORD:       {"", "R", "reserved"},
}

// Keywords lists the grammar's keywords in order. They are those of its tokens' names that scan as one.
var Keywords = sync.OnceValues(func() (keywords []Keyword, err error) {
	for name := range ast.Token_value {
		word := strings.TrimSuffix(strings.ToLower(name), "_p")
		scanned, err := oliphant.Scan(word)
		if err != nil {
			return nil, err
		}
		if keyword, ok := keywordKinds[scanned.Tokens[0].KeywordKind]; ok {
			keyword.Word = word
			keywords = append(keywords, keyword)
		}
	}
	slices.SortFunc(keywords, func(a, b Keyword) int { return strings.Compare(a.Word, b.Word) })
	return slices.Compact(keywords), nil
})
