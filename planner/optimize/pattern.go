package optimize

import (
	"regexp"
	"slices"

	"vorodb/internal/builtin"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// oneWord matches the regular expressions that match only one word.
var oneWord = regexp.MustCompile(`^\^(?:(\w+)|\((\w+)\))\$$`)

// patternTest returns the equality that column ~ '^word$' amounts to. That is how psql looks up a name.
func (p *scanPlanner) patternTest(cond *plan.Expr) (test plan.Test, ok bool) {
	if cond.Op != plan.OpCall || cond.Func.Name != "~" || len(cond.Args) != 2 {
		return test, false
	}
	col, pattern := plainColumn(cond.Args[0]), cond.Args[1].Bare()
	column := slices.Index(p.scan.Columns, col)
	if col == 0 || column < 0 || pattern.Op != plan.OpConst || pattern.Value.IsNull() {
		return test, false
	}
	match := oneWord.FindStringSubmatch(pattern.Value.Text())
	if match == nil {
		return test, false
	}
	return plan.Test{Column: column, Op: builtin.Equal, Value: plan.Const(types.Text, types.String(match[1]+match[2])), Cond: cond}, true
}
