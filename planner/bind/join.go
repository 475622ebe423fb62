package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/sqlerr"
	"vorodb/planner/parse"
	"vorodb/planner/plan"
)

func (b *Binder) join(j *ast.JoinExpr) fromItem {
	b.descend()
	s, outer := b.scope, b.scope.rels
	keepsRight := j.Jointype == ast.JoinType_JOIN_RIGHT || j.Jointype == ast.JoinType_JOIN_FULL
	left := b.fromItem(j.Larg)
	s.rels = slices.Concat(outer, left.rels)
	forbid(left.rels, keepsRight)
	right := b.fromItem(j.Rarg)
	forbid(left.rels, false)

	node := &plan.Join{Left: left.node, Right: right.node}
	item := crossJoin(left, right, node)
	s.rels = item.rels
	if j.IsNatural || j.UsingClause != nil {
		b.using(j, &item, visibleColumns(left.rels), visibleColumns(right.rels))
	} else {
		node.On = b.condition(j.Quals, inJoin, "JOIN/ON")
	}
	switch j.Jointype {
	case ast.JoinType_JOIN_INNER:
		item.conds = append(item.conds, node.On)
	case ast.JoinType_JOIN_LEFT:
		node.Kind = plan.LeftJoin
		item.lockable = outerJoined(left.lockable, right.padded(&node.Right))
	case ast.JoinType_JOIN_RIGHT:
		node.Kind, node.Left, node.Right = plan.LeftJoin, node.Right, node.Left
		item.lockable = outerJoined(right.lockable, left.padded(&node.Right))
	default:
		node.Kind = plan.FullJoin
		item.lockable = outerJoined(left.padded(&node.Left), right.padded(&node.Right))
	}
	if j.Alias != nil {
		columns := mapped(visibleColumns(item.rels), func(c *column) column {
			b.read(c, s, -1)
			return *c
		})
		item.rels = []*relation{b.newRelation("", j.Alias, columns)}
	}
	s.rels, s.clause = outer, inFrom
	b.depth--
	return item
}

func forbid(rels []*relation, forbidden bool) {
	for _, rel := range rels {
		rel.forbidden = forbidden
	}
}

// padded marks the item as the side of an outer join that may be filled with NULLs.
func (item fromItem) padded(side *plan.Node) lockable {
	for _, rel := range item.rels {
		if rel.working != nil {
			panic(badRecursion(rel.working, "within an outer join"))
		}
		if rel.nullable == nil {
			rel.nullable = side
		}
	}
	return lockable{sources: mapped(item.sources, func(s source) source {
		s.refusal = "cannot be applied to the nullable side of an outer join"
		return s
	})}
}

func outerJoined(first, padded lockable) lockable {
	return lockable{slices.Concat(first.sources, padded.sources), first.conds}
}

// visibleColumns lists what * means over some relations.
func visibleColumns(rels []*relation) (columns []*column) {
	for _, rel := range rels {
		for i := 0; i < len(rel.columns) && !rel.qualifiedOnly; i++ {
			columns = append(columns, &rel.columns[i])
		}
	}
	return columns
}

// using sets the condition of a USING or NATURAL join, and puts a relation with the merged columns first
// in front of the two sides.
func (b *Binder) using(j *ast.JoinExpr, item *fromItem, left, right []*column) {
	names := parse.Names(j.UsingClause)
	for _, l := range left {
		if j.IsNatural && slices.ContainsFunc(right, func(r *column) bool { return r.name == l.name }) {
			names = append(names, l.name)
		}
	}
	var columns []column
	var conds []*plan.Expr
	var computed projection
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			panic(sqlerr.New(sqlerr.DuplicateColumn, `column name "%s" appears more than once in USING clause`, name))
		}
		l, r := takeColumn(&left, name, "left"), takeColumn(&right, name, "right")
		sides := []*plan.Expr{b.read(l, b.scope, -1), b.read(r, b.scope, -1)}
		conds = append(conds, b.operator("=", -1, sides[0], sides[1]))
		common := b.unify("JOIN/USING", sides, nil)
		merged, value := *l, sides[0]
		switch {
		case j.Jointype == ast.JoinType_JOIN_FULL:
			value = operation(plan.OpCoalesce, common, sides...)
		case j.Jointype == ast.JoinType_JOIN_RIGHT, j.Jointype == ast.JoinType_JOIN_INNER && value.Op != plan.OpColumn:
			merged, value = *r, sides[1]
		}
		if value.Op != plan.OpColumn {
			merged = column{name: name, col: b.compute(&computed, name, value), rel: new(relation)}
		}
		columns = append(columns, merged)
	}
	item.node.(*plan.Join).On = plan.And(conds...)
	item.node = computed.over(item.node)
	for _, rel := range item.rels {
		rel.qualifiedOnly = true
	}
	if j.JoinUsingAlias != nil {
		named := b.newRelation("", j.JoinUsingAlias, slices.Clone(columns))
		named.qualifiedOnly = true
		item.rels = append(item.rels, named)
	}
	for _, c := range slices.Concat(left, right) {
		columns = append(columns, *c)
	}
	item.rels = append(item.rels, &relation{columns: columns})
}

// takeColumn removes a column of USING from one side's list.
func takeColumn(columns *[]*column, name, side string) *column {
	named := func(c *column) bool { return c.name == name }
	i := slices.IndexFunc(*columns, named)
	if i < 0 {
		panic(sqlerr.New(sqlerr.UndefinedColumn, `column "%s" specified in USING clause does not exist in %s table`, name, side))
	}
	c := (*columns)[i]
	if *columns = slices.Delete(*columns, i, i+1); slices.ContainsFunc(*columns, named) {
		panic(sqlerr.New(sqlerr.AmbiguousColumn, `common column name "%s" appears more than once in %s table`, name, side))
	}
	return c
}
