package define

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/parse"
)

// part is something that can be dropped: an object, a table's column, or that column's default.
type part struct {
	object    catalog.Object
	column    int
	isDefault bool
}

func whole(o catalog.Object) part { return part{object: o, column: catalog.Whole} }

// container returns the table or column that p is a piece of, and goes with without CASCADE. Its OID may be zero.
func (p part) container() catalog.Use {
	switch o := p.object.(type) {
	case *catalog.Index:
		return catalog.Use{OID: o.Table, Column: catalog.Whole}
	case *catalog.Constraint:
		return catalog.Use{OID: o.Parent, Column: catalog.Whole}
	case *catalog.Sequence:
		return o.OwnedBy
	}
	if p.column != catalog.Whole {
		return catalog.Use{OID: p.object.Head().OID, Column: p.column}
	}
	return catalog.Use{}
}

func (r *resolver) describePart(p part) string {
	text := r.describe(p.object)
	if p.column != catalog.Whole {
		text = fmt.Sprintf("column %s of %s", p.object.(*catalog.Table).Columns[p.column].Name, text)
	}
	if p.isDefault {
		text = "default value for " + text
	}
	return text
}

func usesColumn(o catalog.Object, table catalog.OID, position int) bool {
	use := catalog.Use{OID: table, Column: position}
	switch o := o.(type) {
	case *catalog.Sequence:
		return o.OwnedBy == use
	case *catalog.Constraint:
		return o.Parent == table && slices.Contains(o.Columns, position) ||
			o.References.Table == table && slices.Contains(o.References.Columns, position)
	}
	return slices.Contains(o.Head().Uses, use)
}

// dependents lists what cannot outlive p.
func (r *resolver) dependents(p part) (list []part) {
	if p.isDefault {
		return nil
	}
	oid := p.object.Head().OID
	columns := func(t *catalog.Table, isDefault bool, match func(int, *catalog.Column) bool) {
		for i, c := range t.Live() {
			if match(i, c) {
				list = append(list, part{t, i, isDefault})
			}
		}
	}
	switch o := p.object.(type) {
	case *catalog.Constraint:
		if o.Kind == catalog.PrimaryKey || o.Kind == catalog.Unique {
			list = append(list, whole(r.Index(o.Index)))
		}
	case *catalog.Schema:
		for child := range r.Children(catalog.Relations, oid) {
			if whole(child).container().OID == 0 {
				list = append(list, whole(child))
			}
		}
		slices.SortFunc(list, func(a, b part) int { return int(a.object.Head().OID) - int(b.object.Head().OID) })
	case *catalog.Extension:
		for t := range catalog.Only[*catalog.Table](r.Objects) {
			if t.Kind == catalog.Stored && o.Name == catalog.VectorExtension {
				columns(t, false, func(_ int, c *catalog.Column) bool { return c.Type.Info().Extension })
			}
		}
	case *catalog.Table:
		if p.column != catalog.Whole {
			columns(o, false, func(i int, _ *catalog.Column) bool { return slices.Contains(r.generatedFrom(o, i), p.column) })
		}
	}
	for d := range r.Dependents(oid) {
		if t, ok := d.(*catalog.Table); ok && t.Kind == catalog.Stored {
			columns(t, true, func(_ int, c *catalog.Column) bool {
				return slices.Contains(relationsIn(c.Default), catalog.Use{OID: oid, Column: p.column})
			})
		} else if p.column == catalog.Whole || usesColumn(d, oid, p.column) {
			list = append(list, whole(d))
		}
	}
	return list
}

// dropping is all that goes with some parts.
type dropping struct {
	order []part // each after its dependents
	found []part // each before its dependents
	cause map[part]part
}

func (r *resolver) gather(d *dropping, p, cause part) {
	if _, seen := d.cause[p]; !seen {
		d.cause[p], d.found = cause, append(d.found, p)
		for _, dependent := range r.dependents(p) {
			r.gather(d, dependent, p)
		}
		d.order = append(d.order, p)
	}
}

// implied reports whether p goes without CASCADE, being a piece of something else that goes.
func (r *resolver) implied(d *dropping, p part) bool {
	goes := func(o catalog.Object, position int) bool {
		_, found := d.cause[part{object: o, column: position}]
		return found
	}
	in := p.container()
	t := r.table(in.OID)
	switch o := p.object.(type) {
	case *catalog.Index:
		return true
	case *catalog.Constraint:
		if slices.ContainsFunc(o.Columns, func(position int) bool { return goes(t, position) }) {
			return true
		}
	}
	isColumn := p.column != catalog.Whole && !p.isDefault
	return t != nil && (goes(t, catalog.Whole) || !isColumn && goes(t, in.Column))
}

// drop removes parts and what depends on them. Without CASCADE, that may only be pieces of themselves.
func (r *resolver) drop(behavior ast.DropBehavior, targets ...part) {
	d := &dropping{cause: map[part]part{}}
	for _, p := range targets {
		r.gather(d, p, part{})
	}
	var cascades, reasons []string
	for _, p := range d.found {
		if !slices.Contains(targets, p) && !r.implied(d, p) {
			cascades = append(cascades, "drop cascades to "+r.describePart(p))
			reasons = append(reasons, r.describePart(p)+" depends on "+r.describePart(d.cause[p]))
		}
	}
	switch {
	case len(reasons) == 0:
	case behavior != ast.DropBehavior_DROP_CASCADE:
		err := sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop desired object(s) because other objects depend on them")
		if len(targets) == 1 {
			err.Message = fmt.Sprintf("cannot drop %s because other objects depend on it", r.describePart(targets[0]))
		}
		refuse(err.WithDetail("%s", strings.Join(reasons, "\n")).WithHint("Use DROP ... CASCADE to drop the dependent objects too."))
	case len(cascades) == 1:
		r.notice("%s", cascades[0])
	default:
		r.tell(sqlerr.New(sqlerr.SuccessfulCompletion, "drop cascades to %d other objects", len(cascades)).
			WithDetail("%s", strings.Join(cascades, "\n")))
	}
	for _, p := range slices.Backward(d.order) {
		r.lock(p.container().OID, AccessExclusive)
	}
	for _, p := range d.order {
		r.removePart(p)
	}
}

func (r *resolver) removePart(p part) {
	oid := p.object.Head().OID
	switch {
	case r.Object(oid) == nil:
	case p.isDefault:
		r.setDefault(oid, p.column, nil)
	case p.column != catalog.Whole:
		r.editColumn(oid, p.column, func(c *catalog.Column) {
			*c = catalog.Column{Name: fmt.Sprintf("........pg.dropped.%d........", p.column+1), Type: c.Type, Dropped: true}
		})
	default:
		if k, ok := p.object.(*catalog.Constraint); ok {
			r.lock(k.References.Table, AccessExclusive)
		}
		r.remove(r.Object(oid))
	}
}

func (r *resolver) dropObjects(n *ast.DropStmt) {
	var targets []part
	for _, name := range n.Objects {
		if n.MissingOk && r.neverExists(n.RemoveType, name) {
			continue
		}
		var o catalog.Object
		if isRelation(n.RemoveType) {
			o = r.droppedRelation(rangeVar(dotted(name)), strings.ToLower(keyword(n.RemoveType)), n.MissingOk)
		} else {
			o = r.named(n.RemoveType, parse.Word(name), n.MissingOk, "DROP")
		}
		if o == nil {
			continue
		}
		if schema := r.Object(o.Head().Parent); o.Class() != catalog.Relations || catalog.IsSystem(o) || !r.Owns(r.User, schema) {
			r.requireOwner(o)
		}
		r.requireIndependent(o)
		targets = append(targets, whole(o))
	}
	r.drop(n.Behavior, targets...)
	if n.Concurrent {
		// Searches keep the parts that they have open, so only other changes to the table's definition need to wait.
		for i := range r.Locks {
			r.Locks[i].Mode = min(r.Locks[i].Mode, ShareUpdateExclusive)
		}
	}
}

// neverExists gives the notice of DROP IF EXISTS for an object of a kind that cannot be created, unless it is built in.
func (r *resolver) neverExists(kind ast.ObjectType, written *ast.Node) bool {
	names := slices.Concat(dotted(written), parse.Names(written.GetTypeName().GetNames()), parse.Names(written.GetObjectWithArgs().GetObjname()))
	if len(names) == 0 {
		return false
	}
	name, builtIn := names[len(names)-1], false
	switch keyword(kind) {
	case "TYPE", "DOMAIN":
		_, builtIn = types.ByName(name)
	case "FUNCTION", "PROCEDURE", "ROUTINE", "AGGREGATE":
		builtIn = r.Functions.Has(name)
	case "MATERIALIZED VIEW", "FOREIGN TABLE":
		r.droppedRelation(rangeVar(names), strings.ToLower(keyword(kind)), true)
		return true
	case "TRIGGER", "RULE", "POLICY":
	default:
		return false
	}
	if !builtIn {
		r.notice(`%s "%s" does not exist, skipping`, strings.ToLower(keyword(kind)), name)
	}
	return !builtIn
}

func (r *resolver) droppedRelation(written *ast.RangeVar, noun string, missingOK bool) catalog.Object {
	name := must(r.Name(written))
	switch o := must(r.Lookup(name)); {
	case o != nil:
		requireKind(o, noun)
		return o
	case name.Schema != "" && name.Schema != "pg_temp" && r.Schema(name.Schema) == nil:
		r.skip(missingOK, sqlerr.InvalidSchemaName, `schema "%s" does not exist`, name.Schema)
	case noun == "index":
		r.skip(missingOK, sqlerr.UndefinedObject, `index "%s" does not exist`, name.Name)
	default:
		r.skip(missingOK, sqlerr.UndefinedTable, `%s "%s" does not exist`, noun, name.Name)
	}
	return nil
}

// requireIndependent refuses to drop the index of a constraint, or the sequence of an identity column.
func (r *resolver) requireIndependent(o catalog.Object) {
	var user part
	if k := r.ConstraintOf(o.Head().OID); k != nil {
		user = whole(k)
	} else if s, ok := o.(*catalog.Sequence); ok && r.IsIdentity(s) {
		user = part{object: r.table(s.OwnedBy.OID), column: s.OwnedBy.Column}
	} else {
		return
	}
	refuse(sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop %s because %s requires it", r.describe(o), r.describePart(user)).
		WithHint("You can drop %s instead.", r.describePart(user)))
}

// Discard returns the statement that drops objects and all that depends on them, whoever owns them.
func Discard(oids ...catalog.OID) *Statement {
	return &Statement{resolve: func(r *resolver) {
		for _, oid := range oids {
			if o := r.Object(oid); o != nil {
				r.drop(ast.DropBehavior_DROP_CASCADE, whole(o))
			}
		}
		r.Notices = nil
	}}
}
