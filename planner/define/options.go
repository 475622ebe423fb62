package define

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/parse"
)

// byName indexes a statement's options, none of which may be given twice.
func byName(list []*ast.Node) map[string]*ast.DefElem {
	options := make(map[string]*ast.DefElem, len(list))
	for _, n := range list {
		d := n.GetDefElem()
		if options[d.Defname] != nil {
			refuse(sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options").At(int(d.Location)))
		}
		options[d.Defname] = d
	}
	return options
}

func integer(d *ast.DefElem) int64 { return must(types.Int8.Parse(nil, parse.Word(d.Arg))).Int() }

// isOn reads a boolean option, which may be absent.
func isOn(d *ast.DefElem) bool {
	return d != nil && must(types.Boolean.Parse(nil, parse.Word(d.Arg))).Bool()
}

// storageOptions reads a WITH list.
func storageOptions(list []*ast.Node) (options catalog.Options) {
	for _, n := range list {
		d := n.GetDefElem()
		name := strings.TrimPrefix(d.Defnamespace+"."+d.Defname, ".")
		if options.Get(name) != "" {
			fail(sqlerr.InvalidParameterValue, `parameter "%s" specified more than once`, name)
		}
		options = append(options, catalog.Option{Name: name, Value: parse.Word(d.Arg)})
	}
	return options
}

// bounds is the range of an integer option. The zero bounds leave the value unchecked.
type bounds struct{ min, max int }

var fillfactor = bounds{10, 100}

// tuning lists the options that tune PostgreSQL's storage, by access method or kind of relation.
// They are checked, kept and shown, and have nothing to tune here.
var tuning = map[string]map[string]bounds{
	"table": {
		"fillfactor": fillfactor, "parallel_workers": {0, 1024}, "toast_tuple_target": {128, 8160},
		"vacuum_index_cleanup": {}, "vacuum_truncate": {}, "log_autovacuum_min_duration": {-1, math.MaxInt32},
	},
	"btree":  {"fillfactor": fillfactor, "deduplicate_items": {}},
	"hash":   {"fillfactor": fillfactor},
	"gist":   {"fillfactor": fillfactor, "buffering": {}},
	"spgist": {"fillfactor": fillfactor},
	"gin":    {"fastupdate": {}, "gin_pending_list_limit": {64, math.MaxInt32}},
	"brin":   {"pages_per_range": {1, 131072}, "autosummarize": {}},
}

// checkTuning checks options against those that tuning lists for a kind.
func checkTuning(kind string, options catalog.Options) {
	for _, o := range options {
		name := strings.TrimPrefix(o.Name, "toast.")
		b, known := tuning[kind][name]
		unsupported(kind == "view", "view option %s", name)
		if !known && (kind != "table" || !strings.HasPrefix(name, "autovacuum_")) {
			fail(sqlerr.InvalidParameterValue, `unrecognized parameter "%s"`, name)
		}
		if b == (bounds{}) {
			continue
		}
		value, err := strconv.ParseFloat(o.Value, 64)
		if err != nil || math.IsNaN(value) {
			fail(sqlerr.InvalidParameterValue, `invalid value for integer option "%s": %s`, name, o.Value)
		}
		if value = math.RoundToEven(value); value < float64(b.min) || value > float64(b.max) {
			refuse(sqlerr.New(sqlerr.InvalidParameterValue, `value %s out of bounds for option "%s"`, o.Value, name).
				WithDetail(`Valid values are between "%d" and "%d".`, b.min, b.max))
		}
	}
}

// checkPlacement refuses a tablespace or a table access method other than the only ones.
func checkPlacement(tablespace, method string) {
	if tablespace != "" && tablespace != "pg_default" {
		fail(sqlerr.UndefinedObject, `tablespace "%s" does not exist`, tablespace)
	}
	if method != "" && method != "heap" {
		fail(sqlerr.UndefinedObject, `access method "%s" does not exist`, method)
	}
}

// collation returns a declared collation's name, or "" for the default. All that are accepted sort by bytes.
func collation(names []*ast.Node, t types.Type) string {
	if len(names) == 0 {
		return ""
	}
	name := parse.Names(names)[len(names)-1]
	unsupported(!slices.Contains([]string{"default", "C", "POSIX", "ucs_basic"}, name), `collation "%s"`, name)
	if t.Info().Collation == 0 {
		fail(sqlerr.DatatypeMismatch, "collations are not supported by type %s", t.Base())
	}
	return strings.TrimSuffix(name, "default")
}
