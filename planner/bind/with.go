package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// cte is a common table expression in scope. Under WITH RECURSIVE it is in scope before it is bound.
type cte struct {
	def         *ast.CommonTableExpr
	plan        *plan.CTE
	columns     []column
	state       cteState
	scansItself bool
}

type cteState uint8

const (
	unbound     cteState = iota
	inBody               // it is not a plain UNION, and so may not refer to itself
	inFirstTerm          // before UNION
	inStep               // after UNION
	bound
)

// with binds a WITH clause into the current scope.
func (b *Binder) with(clause *ast.WithClause) {
	if clause == nil {
		return
	}
	s := b.scope
	checkLength(len(clause.Ctes), "WITH clauses")
	for _, node := range clause.Ctes {
		c := &cte{def: node.GetCommonTableExpr()}
		if slices.ContainsFunc(s.ctes, func(d *cte) bool { return d.def.Ctename == c.def.Ctename }) {
			panic(errorAt(c.def.Location, sqlerr.DuplicateAlias, `WITH query name "%s" specified more than once`, c.def.Ctename))
		}
		if !clause.Recursive {
			b.bindCTE(c, s, false)
		}
		s.ctes = append(s.ctes, c)
	}
	for _, c := range s.ctes {
		if c.state == unbound {
			b.bindCTE(c, s, true)
		}
	}
}

// owning puts a plan under the node that holds the scope's common table expressions, if it has any.
func (s *scope) owning(root plan.Node) plan.Node {
	if s.with == nil {
		return root
	}
	return &plan.With{CTEs: s.with, Input: root}
}

func (b *Binder) bindCTE(c *cte, owner *scope, recursive bool) {
	def, stmt := c.def, c.def.Ctequery.GetSelectStmt()
	c.plan = &plan.CTE{Name: def.Ctename, Materialized: def.Ctematerialized == ast.CTEMaterialize_CTEMaterializeAlways, Writes: stmt == nil}
	switch {
	case def.SearchClause != nil || def.CycleClause != nil:
		panic(unsupported(def.Location, "SEARCH or CYCLE in a WITH query"))
	case c.plan.Writes && (owner.parent != nil || b.storing):
		panic(errorAt(def.Location, sqlerr.FeatureNotSupported, "WITH clause containing a data-modifying statement must be at the top level"))
	}
	scope, outer := b.scope, owner.binding
	b.scope, owner.binding = owner, c
	if c.state = inBody; recursive && stmt.GetOp() == ast.SetOperation_SETOP_UNION && !hasTail(stmt) {
		s := b.enter(inFrom)
		c.state = inFirstTerm
		b.with(stmt.WithClause) // which both terms may scan
		b.recursiveUnion(c, stmt)
		owner.with = append(owner.with, s.with...)
		b.leave()
	} else {
		_, q := b.statement(def.Ctequery)
		c.define(q)
	}
	b.scope, owner.binding = scope, outer
	c.state, owner.with = bound, append(owner.with, c.plan)
}

func (c *cte) define(q query) {
	c.plan.Query, c.columns = q.plan(), slices.Clone(q.columns)
	if names := c.def.Aliascolnames; len(names) > len(c.columns) {
		panic(errorAt(c.def.Location, sqlerr.InvalidColumnReference, `WITH query "%s" has %d columns available but %d columns specified`,
			c.def.Ctename, len(c.columns), len(names)))
	}
	for i, name := range c.def.Aliascolnames {
		c.columns[i].name = name.GetString_().Sval
	}
}

// recursiveUnion binds a UNION whose second term may scan its own results. If it does, the first term fixes the types.
func (b *Binder) recursiveUnion(c *cte, stmt *ast.SelectStmt) {
	first := b.query(stmt.Larg)
	c.define(first)
	c.state = inStep
	step := b.openQuery(stmt.Rarg)
	if !c.scansItself {
		c.define(b.setOperation(stmt, first, step))
		return
	}
	want := mapped(first.columns, b.typeOf)
	for i, t := range b.commonColumns(stmt, first, step) {
		if t != want[i] {
			panic(errorAt(targetLocation(stmt.Larg, i), sqlerr.DatatypeMismatch,
				`recursive query "%s" column %d has type %s in non-recursive term but type %s overall`, c.def.Ctename, i+1, want[i], t).
				WithHint("Cast the output of the non-recursive term to the correct type."))
		}
		c.columns[i].table, c.columns[i].attnum = 0, 0
	}
	c.plan.Step, c.plan.All = new(b.conform(step, mapped(want, types.Type.Base), "UNION").plan()), stmt.All
}

func (b *Binder) findCTE(name *ast.RangeVar) (*cte, *scope) {
	for s := b.scope; s != nil && name.Schemaname == ""; s = s.parent {
		for _, c := range s.ctes {
			if c.def.Ctename == name.Relname {
				return c, s
			}
		}
	}
	return nil, nil
}

func (b *Binder) scanCTE(c *cte, owner *scope, name *ast.RangeVar) fromItem {
	if c.state == unbound {
		b.bindCTE(c, owner, true)
	}
	if c.state != bound {
		b.selfReference(c, owner, name)
	}
	if c.plan.Writes && len(c.columns) == 0 {
		panic(errorAt(name.Location, sqlerr.FeatureNotSupported, `WITH query "%s" does not have a RETURNING clause`, name.Relname))
	}
	scan := &plan.CTEScan{CTE: c.plan, Alias: aliasOr(name.Alias, name.Relname), Working: c.state != bound}
	columns := slices.Clone(c.columns)
	for i, col := range columns {
		columns[i].col = b.newCol(scan.Alias, col.name, b.typeOf(col), b.Columns.Ref(col.col))
		scan.Columns = append(scan.Columns, columns[i].col)
	}
	rel := b.newRelation(name.Relname, name.Alias, columns)
	if scan.Working {
		rel.working = name
	}
	return fromItem{node: scan, rels: []*relation{rel}}
}

// selfReference checks that a query scans its own results once, and where each step needs only the last one's rows.
func (b *Binder) selfReference(c *cte, owner *scope, name *ast.RangeVar) {
	switch {
	case owner.binding != c:
		panic(errorAt(c.def.Location, sqlerr.FeatureNotSupported, "mutual recursion between WITH items is not implemented"))
	case c.state == inBody && c.def.Ctequery.GetSelectStmt().GetOp() == ast.SetOperation_SETOP_UNION:
		panic(unsupported(c.def.Location, "ORDER BY, LIMIT, OFFSET or FOR UPDATE on the UNION of a recursive query"))
	case c.state == inBody:
		panic(errorAt(c.def.Location, sqlerr.InvalidRecursion,
			`recursive query "%s" does not have the form non-recursive-term UNION [ALL] recursive-term`, name.Relname))
	case c.state == inFirstTerm:
		panic(badRecursion(name, "within its non-recursive term"))
	case c.scansItself:
		panic(badRecursion(name, "more than once"))
	}
	for s := b.scope.parent; s != owner; s = s.parent {
		if s.clause != inFrom {
			panic(badRecursion(name, "within a subquery"))
		}
	}
	c.scansItself, b.scope.recursive = true, true
}

func badRecursion(name *ast.RangeVar, where string) failure {
	return errorAt(name.Location, sqlerr.InvalidRecursion, `recursive reference to query "%s" must not appear %s`, name.Relname, where)
}
