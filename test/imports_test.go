package test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// layers lists the packages from the bottom up. Each imports only from its own entry and earlier
// ones, and a package that is not listed belongs to the entry of its closest listed parent.
var layers = []string{
	"internal/sqlerr",
	"internal/password",
	"internal/durable",
	"internal/kernel",
	"internal/rowset",
	"internal/types",
	"internal/builtin",
	"pages",
	"indexes",
	"internal/catalog",
	"internal/engine",
	"planner",
	"wire",
	"exec",
	"internal/server",
	"internal/client",
	"internal/transfer",
	"internal/picture",
	"internal/bench",
	"cmd",
	"test",
}

// confined lists, for some imports, the only trees that may name them outside tests.
var confined = map[string][]string{
	"github.com/sqlc-dev/oliphant": {"planner"},
	"github.com/jackc/pgproto3":    nil, // its server side panics on malformed messages
	"vorodb/planner":               {"planner", "exec"},
	"vorodb/internal/engine":       {"internal/engine", "exec", "internal/server", "cmd", "test"},
}

func within(name, tree string) bool { return name == tree || strings.HasPrefix(name, tree+"/") }

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(tree string) bool { return within(pkg, tree) })
}

func TestImportsPointOneWay(t *testing.T) {
	root := os.DirFS("..")
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join("..", name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		pkg := path.Dir(name)
		if layerOf(pkg) < 0 {
			t.Errorf("%s is in no layer", pkg)
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if own, ok := strings.CutPrefix(imported, "vorodb/"); ok && layerOf(own) > layerOf(pkg) {
				t.Errorf("%s imports %s, which is above it", name, imported)
			}
			for tree, users := range confined {
				if within(imported, tree) && !slices.ContainsFunc(users, func(user string) bool { return within(pkg, user) }) {
					t.Errorf("%s imports %s, which only %v may use", name, imported, users)
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
