package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/planner/plan"
)

// lockable is what a locking clause needs to know of the rows of a query, or of a part of its FROM clause.
type lockable struct {
	sources []source
	conds   []*plan.Expr // that all the rows meet; some may be nil
}

// source is a scan behind some rows.
type source struct {
	scan    *plan.Scan
	name    string   // of the FROM item that holds it
	through []access // to the table, and to each view around it
	refusal string   // why it cannot be locked, if so
}

// access is a table or a view, and whose privileges on it count.
type access struct {
	table *catalog.Table
	user  catalog.OID
}

// unlockable stands for rows that are not those of any table.
func unlockable(reason string) lockable {
	return lockable{sources: []source{{refusal: "is not allowed with " + reason}}}
}

var lockStrengths = map[ast.LockClauseStrength]struct {
	name     string
	strength plan.LockStrength
}{
	ast.LockClauseStrength_LCS_FORKEYSHARE:    {"FOR KEY SHARE", plan.ForKeyShare},
	ast.LockClauseStrength_LCS_FORSHARE:       {"FOR SHARE", plan.ForShare},
	ast.LockClauseStrength_LCS_FORNOKEYUPDATE: {"FOR NO KEY UPDATE", plan.ForNoKeyUpdate},
	ast.LockClauseStrength_LCS_FORUPDATE:      {"FOR UPDATE", plan.ForUpdate},
}

// lockRows applies FOR UPDATE and its kin. Of several clauses on one table, the strictest of each part holds.
func (b *Binder) lockRows(input plan.Node, rows lockable, clauses []*ast.Node) plan.Node {
	var locks []plan.RowLock
	for _, node := range clauses {
		clause := node.GetLockingClause()
		mode := lockStrengths[clause.Strength]
		for _, s := range b.lockedSources(clause, mode.name, rows.sources) {
			if s.refusal != "" {
				panic(sqlerr.New(sqlerr.FeatureNotSupported, "%s %s", mode.name, s.refusal))
			}
			if s.scan.Table.Kind != catalog.Stored {
				panic(unsupported(-1, "%s on a system relation", mode.name))
			}
			for _, a := range slices.Backward(s.through) {
				b.require(a.user, a.table, catalog.Update, plan.LocksRows)
			}
			i := slices.IndexFunc(locks, func(l plan.RowLock) bool { return l.RowID == s.scan.RowID })
			if i < 0 {
				i, locks = len(locks), append(locks, plan.RowLock{Source: b.source(s.scan, input, rows)})
			}
			lock := &locks[i]
			lock.Strength = max(lock.Strength, mode.strength)
			lock.NoWait = lock.NoWait || clause.WaitPolicy == ast.LockWaitPolicy_LockWaitError
			lock.SkipLocked = !lock.NoWait && (lock.SkipLocked || clause.WaitPolicy == ast.LockWaitPolicy_LockWaitSkip)
		}
	}
	if locks == nil {
		return input
	}
	return &plan.LockRows{Input: input, Locks: locks}
}

// lockedSources picks the sources that a clause's OF names, or all.
func (b *Binder) lockedSources(clause *ast.LockingClause, mode string, sources []source) []source {
	if clause.LockedRels == nil || len(sources) == 1 && sources[0].name == "" {
		return sources
	}
	var picked []source
	for _, node := range clause.LockedRels {
		name, before := node.GetRangeVar(), len(picked)
		if name.Schemaname != "" {
			panic(errorAt(name.Location, sqlerr.SyntaxError, "%s must specify unqualified relation names", mode))
		}
		for _, s := range sources {
			if s.name == name.Relname {
				picked = append(picked, s)
			}
		}
		if len(picked) > before {
			continue
		}
		if slices.ContainsFunc(b.scope.all, func(rel *relation) bool { return rel.name == name.Relname }) {
			panic(errorAt(name.Location, sqlerr.FeatureNotSupported, `%s cannot be applied to "%s", which reads no table`, mode, name.Relname))
		}
		panic(errorAt(name.Location, sqlerr.UndefinedTable, `relation "%s" in %s clause not found in FROM clause`, name.Relname, mode))
	}
	return picked
}

// source describes the rows of a scan within input.
func (b *Binder) source(scan *plan.Scan, input plan.Node, rows lockable) plan.Source {
	return plan.Source{
		Table: scan.Table, RowID: b.rowID(scan), Columns: slices.Clone(scan.Columns),
		Derived: derivedFrom(new(plan.SetOf(scan.Columns...)), input), Recheck: plan.And(rows.conds...),
	}
}

// derivedFrom lists the columns that node computes row by row from cols, and adds them to cols.
func derivedFrom(cols *plan.ColSet, node plan.Node) (list []plan.Derived) {
	switch n := node.(type) {
	case *plan.Project:
		list = derivedFrom(cols, n.Input)
		for i, e := range n.Exprs {
			if e.Needs().Columns.Meets(*cols) {
				list, *cols = append(list, plan.Derived{Col: n.Columns[i], Value: e}), cols.With(n.Columns[i])
			}
		}
	case *plan.Join:
		if list = derivedFrom(cols, n.Left); n.Kind == plan.InnerJoin {
			list = append(list, derivedFrom(cols, n.Right)...)
		}
	case *plan.Filter, *plan.Sort, *plan.Limit, *plan.With, *plan.LockRows:
		list = derivedFrom(cols, *plan.PartsOf(node).Inputs[0])
	}
	return list
}
