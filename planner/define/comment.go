package define

import (
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/planner/parse"
)

func (r *resolver) comment(n *ast.CommentStmt) {
	var o catalog.Object
	switch names := dotted(n.Object); {
	case n.Objtype == ast.ObjectType_OBJECT_COLUMN, n.Objtype == ast.ObjectType_OBJECT_TABCONSTRAINT:
		last := len(names) - 1
		if last == 0 {
			fail(sqlerr.SyntaxError, "column name must be qualified")
		}
		o = r.relation(rangeVar(names[:last]), false)
		r.requireOwner(o)
		requireKind(o, "table", "view")
		t := o.(*catalog.Table)
		if n.Objtype == ast.ObjectType_OBJECT_COLUMN {
			r.editColumn(t.OID, column(t, names[last]), func(c *catalog.Column) { c.Comment = n.Comment })
			return
		}
		o = r.constraint(t, names[last], false)
	case isRelation(n.Objtype):
		o = r.relation(rangeVar(names), false)
		requireKind(o, strings.ToLower(keyword(n.Objtype)))
		r.requireOwner(o)
	default:
		o = r.named(n.Objtype, parse.Word(n.Object), false, "COMMENT ON")
		r.requireOwner(o)
	}
	edit(r, o, func(o catalog.Object) { o.Head().Comment = n.Comment })
}
