package define

import (
	"cmp"
	"slices"

	"github.com/sqlc-dev/oliphant"
	"github.com/sqlc-dev/oliphant/ast"
	"google.golang.org/protobuf/proto"

	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/planner/bind"
	"vorodb/planner/parse"
)

// columnConstraints rewrites the constraints in a column's definition as constraints of the table.
func columnConstraints(t *catalog.Table, position int, def *ast.ColumnDef) (list []*ast.Constraint) {
	name := []*ast.Node{oliphant.MakeStrNode(def.Colname)}
	_, notNull := serialType(def.TypeName)
	var nullable bool
	last := &ast.Constraint{}
	for _, n := range def.Constraints {
		k := proto.CloneOf(n.GetConstraint())
		switch k.Contype {
		case ast.ConstrType_CONSTR_ATTR_DEFERRABLE, ast.ConstrType_CONSTR_ATTR_DEFERRED:
			last.Deferrable, last.Initdeferred = true, last.Initdeferred || k.Contype == ast.ConstrType_CONSTR_ATTR_DEFERRED
			if last.Contype < ast.ConstrType_CONSTR_PRIMARY {
				refuse(sqlerr.New(sqlerr.SyntaxError, "misplaced DEFERRABLE clause").At(int(k.Location)))
			}
			continue
		case ast.ConstrType_CONSTR_ATTR_NOT_DEFERRABLE, ast.ConstrType_CONSTR_ATTR_IMMEDIATE, ast.ConstrType_CONSTR_ATTR_ENFORCED:
			continue
		case ast.ConstrType_CONSTR_ATTR_NOT_ENFORCED:
			unsupported(true, "NOT ENFORCED")
		case ast.ConstrType_CONSTR_NULL:
			nullable = true
		case ast.ConstrType_CONSTR_IDENTITY:
			notNull = true
		case ast.ConstrType_CONSTR_DEFAULT, ast.ConstrType_CONSTR_GENERATED:
		case ast.ConstrType_CONSTR_NOTNULL:
			notNull = true
			fallthrough
		default:
			k.Keys, k.FkAttrs, k.IsEnforced = name, name, true
			list = append(list, k)
		}
		last = k
	}
	if notNull && nullable {
		fail(sqlerr.SyntaxError, `conflicting NULL/NOT NULL declarations for column "%s" of table "%s"`, def.Colname, t.Name)
	}
	if t.Columns[position].NotNull = notNull; notNull {
		list = append(list, &ast.Constraint{Contype: ast.ConstrType_CONSTR_NOTNULL, Keys: name})
	}
	return list
}

// addConstraints adds constraints in PostgreSQL's order, which decides their names and lets a foreign key point at a new key.
func (r *resolver) addConstraints(table catalog.OID, list []*ast.Constraint) {
	slices.SortStableFunc(list, func(a, b *ast.Constraint) int { return cmp.Compare(a.Contype, b.Contype) })
	for i, n := range list {
		repeats := n.Contype == ast.ConstrType_CONSTR_UNIQUE && n.Conname == "" && slices.ContainsFunc(list[:i], func(k *ast.Constraint) bool {
			return k.Contype >= ast.ConstrType_CONSTR_PRIMARY && k.NullsNotDistinct == n.NullsNotDistinct &&
				slices.Equal(parse.Names(k.Keys), parse.Names(n.Keys))
		})
		if !repeats {
			r.addConstraint(table, n)
		}
	}
}

func (r *resolver) addConstraint(table catalog.OID, n *ast.Constraint) {
	unsupported(n.WithoutOverlaps || n.FkWithPeriod, "a temporal key")
	unsupported(n.Contype == ast.ConstrType_CONSTR_EXCLUSION, "EXCLUDE")
	unsupported(n.IsNoInherit, "NO INHERIT")
	k := &catalog.Constraint{Deferrable: n.Deferrable, Deferred: n.Initdeferred, NotValid: n.SkipValidation && !r.isNew(table)}
	k.Name = n.Conname
	switch n.Contype {
	case ast.ConstrType_CONSTR_NOTNULL:
		unsupported(k.NotValid, "NOT NULL NOT VALID")
		r.addNotNull(table, column(r.table(table), parse.Names(n.Keys)[0]), n.Conname)
	case ast.ConstrType_CONSTR_CHECK:
		unsupported(!n.IsEnforced, "NOT ENFORCED")
		r.addCheck(table, k, n.RawExpr)
	case ast.ConstrType_CONSTR_FOREIGN:
		unsupported(!n.IsEnforced, "NOT ENFORCED")
		r.addForeignKey(table, k, n)
	default:
		if k.Kind = catalog.Unique; n.Contype == ast.ConstrType_CONSTR_PRIMARY {
			k.Kind = catalog.PrimaryKey
		}
		r.addKey(k, r.keyIndex(r.table(table), n))
	}
}

// putConstraint names a new constraint if it has no name, puts it, and has the table's rows checked against it.
func (r *resolver) putConstraint(table catalog.OID, k *catalog.Constraint, columns []int, label string) {
	t := r.table(table)
	if k.Name == "" {
		k.Name = r.chooseName(t, t.Names(columns), label)
	}
	r.requireConstraintName(t, k.Name)
	k.Header = catalog.Header{OID: r.env.NewOID(), Parent: table, Name: k.Name, Uses: relationsIn(k.Check)}
	r.put(k)
	r.validate(k)
}

func (r *resolver) requireConstraintName(t *catalog.Table, name string) {
	if r.Named(catalog.Constraints, t.OID, name) != nil {
		fail(sqlerr.DuplicateObject, `constraint "%s" for relation "%s" already exists`, name, t.Name)
	}
}

func (r *resolver) validate(k *catalog.Constraint) {
	if !k.NotValid && !r.isNew(k.Parent) && k.Kind != catalog.PrimaryKey && k.Kind != catalog.Unique {
		r.do(Validate{k})
	}
}

// notNull returns the constraint that makes a column NOT NULL, or nil.
func (r *resolver) notNull(table catalog.OID, position int) *catalog.Constraint {
	for k := range catalog.Only[*catalog.Constraint](r.Children(catalog.Constraints, table)) {
		if k.Kind == catalog.NotNull && k.Columns[0] == position {
			return k
		}
	}
	return nil
}

func (r *resolver) addNotNull(table catalog.OID, position int, name string) {
	if r.notNull(table, position) != nil {
		return
	}
	k := &catalog.Constraint{Header: catalog.Header{Name: name}, Kind: catalog.NotNull, Columns: []int{position}}
	r.putConstraint(table, k, k.Columns, "not_null")
	if !r.table(table).Columns[position].NotNull {
		r.editColumn(table, position, func(c *catalog.Column) { c.NotNull = true })
	}
}

func (r *resolver) addCheck(table catalog.OID, k *catalog.Constraint, condition *ast.Node) {
	k.Kind = catalog.Check
	k.Check, _, k.Columns = r.expression(condition, bind.InCheck, r.table(table), nil)
	if len(k.Columns) == 1 {
		r.putConstraint(table, k, k.Columns, "check")
	} else {
		r.putConstraint(table, k, nil, "check")
	}
}

// keyIndex returns the index for a primary key or a unique constraint: a new one without an oid, or that of USING INDEX.
func (r *resolver) keyIndex(t *catalog.Table, n *ast.Constraint) *catalog.Index {
	if n.Indexname != "" {
		return r.adoptIndex(t, n.Indexname)
	}
	checkPlacement(n.Indexspace, "")
	const missing = `column "%s" named in key does not exist`
	ix := &catalog.Index{
		Table: t.OID, Method: "btree", Unique: true, NullsNotDistinct: n.NullsNotDistinct,
		Include: positions(t, parse.Names(n.Including), missing), Options: storageOptions(n.Options),
	}
	for _, p := range positions(t, parse.Names(n.Keys), missing) {
		if slices.Contains(ix.Columns(), p) {
			fail(sqlerr.DuplicateColumn, `column "%s" appears twice in unique constraint`, t.Columns[p].Name)
		}
		ix.Keys = append(ix.Keys, catalog.Key{Column: p})
	}
	return ix
}

func (r *resolver) adoptIndex(t *catalog.Table, name string) *catalog.Index {
	ix, _ := r.Named(catalog.Relations, t.Parent, name).(*catalog.Index)
	switch {
	case ix == nil:
		fail(sqlerr.UndefinedObject, `index "%s" does not exist`, name)
	case ix.Table != t.OID:
		fail(sqlerr.ObjectNotInPrerequisiteState, `index "%s" does not belong to table "%s"`, name, t.Name)
	case r.ConstraintOf(ix.OID) != nil:
		fail(sqlerr.ObjectNotInPrerequisiteState, `index "%s" is already associated with a constraint`, name)
	case !ix.IsKey():
		fail(sqlerr.WrongObjectType, `"%s" is not a unique index on plain columns of all rows`, name)
	}
	return ix
}

func positions(t *catalog.Table, names []string, missing string) (list []int) {
	for _, name := range names {
		if t.Column(name) < 0 {
			fail(sqlerr.UndefinedColumn, missing, name)
		}
		list = append(list, t.Column(name))
	}
	return list
}

// addKey adds a primary key or a unique constraint, and its index unless that has an oid already.
func (r *resolver) addKey(k *catalog.Constraint, ix *catalog.Index) {
	label := "key"
	if k.Columns = ix.Columns(); k.Kind == catalog.PrimaryKey {
		if label = "pkey"; r.PrimaryKey(ix.Table) != nil {
			fail(sqlerr.InvalidTableDefinition, `multiple primary keys for table "%s" are not allowed`, r.NameOf(ix.Table))
		}
		for _, position := range k.Columns {
			r.addNotNull(ix.Table, position, "")
		}
	}
	switch {
	case ix.OID == 0:
		r.addIndex(ix, k.Name, label)
	case k.Name != "" && k.Name != ix.Name:
		r.notice(`ALTER TABLE / ADD CONSTRAINT USING INDEX will rename index "%s" to "%s"`, ix.Name, k.Name)
		r.renameRelation(ix, k.Name)
	}
	k.Index, k.Name = ix.OID, r.NameOf(ix.OID)
	r.putConstraint(ix.Table, k, nil, label)
}

func (r *resolver) addForeignKey(table catalog.OID, k *catalog.Constraint, n *ast.Constraint) {
	unsupported(len(n.FkDelSetCols) > 0, "a column list for ON DELETE SET")
	t, target := r.table(table), r.storedTable(n.Pktable, ShareRowExclusive)
	refuse(r.Require(r.User, target, catalog.References))
	checkPersistence(t, target)

	const missing = `column "%s" referenced in foreign key constraint does not exist`
	k.Kind, k.Columns = catalog.ForeignKey, positions(t, parse.Names(n.FkAttrs), missing)
	k.References = catalog.Reference{
		Table: target.OID, Columns: positions(target, parse.Names(n.PkAttrs), missing), MatchFull: n.FkMatchtype == "f",
		OnUpdate: catalog.Action(n.FkUpdAction[0]), OnDelete: catalog.Action(n.FkDelAction[0]),
	}
	if len(n.PkAttrs) == 0 {
		key := r.PrimaryKey(target.OID)
		if key == nil {
			fail(sqlerr.UndefinedObject, `there is no primary key for referenced table "%s"`, target.Name)
		}
		k.References.Columns = key.Columns
	}
	indexes, wanted := r.Indexes(target.OID), slices.Sorted(slices.Values(k.References.Columns))
	i := slices.IndexFunc(indexes, func(ix *catalog.Index) bool {
		return ix.IsKey() && slices.Equal(slices.Sorted(slices.Values(ix.Columns())), wanted)
	})
	if i < 0 {
		fail(sqlerr.InvalidForeignKey, `there is no unique constraint matching given keys for referenced table "%s"`, target.Name)
	}
	if len(k.Columns) != len(wanted) {
		fail(sqlerr.InvalidForeignKey, "number of referencing and referenced columns for foreign key disagree")
	}
	k.Index = indexes[i].OID
	if key := r.ConstraintOf(k.Index); key != nil && key.Deferrable {
		fail(sqlerr.ObjectNotInPrerequisiteState, `cannot use a deferrable unique constraint for referenced table "%s"`, target.Name)
	}
	r.putConstraint(table, k, k.Columns, "fkey")
	r.checkKeyTypes(k)
}

// checkPersistence refuses a foreign key from t to a table whose rows may vanish before t's do.
func checkPersistence(t, target *catalog.Table) {
	if t.Persistence != target.Persistence && (t.Persistence != catalog.Unlogged || target.Persistence != catalog.Permanent) {
		kind := map[catalog.Persistence]string{catalog.Permanent: "permanent", catalog.Unlogged: "unlogged", catalog.Temporary: "temporary"}
		fail(sqlerr.InvalidTableDefinition, "constraints on %s tables may not reference %s tables", kind[t.Persistence], kind[target.Persistence])
	}
}

// checkKeyTypes requires that each column of a foreign key converts to the type of the column that it points at.
func (r *resolver) checkKeyTypes(k *catalog.Constraint) {
	for i, position := range k.Columns {
		from, to := r.table(k.Parent).Columns[position], r.table(k.References.Table).Columns[k.References.Columns[i]]
		a, b := from.Type, to.Type
		if _, converts := builtin.Cast(a, b, builtin.Implicit); converts || a.IsInteger() && b.IsInteger() {
			continue
		}
		refuse(sqlerr.New(sqlerr.DatatypeMismatch, `foreign key constraint "%s" cannot be implemented`, k.Name).
			WithDetail(`Key columns "%s" of the referencing table and "%s" of the referenced table are of incompatible types: %s and %s.`,
				from.Name, to.Name, a.Base(), b.Base()))
	}
}

// constraint finds a table's constraint. If it is missing and that is allowed, the result is nil.
func (r *resolver) constraint(t *catalog.Table, name string, missingOK bool) *catalog.Constraint {
	k, _ := r.Named(catalog.Constraints, t.OID, name).(*catalog.Constraint)
	if k == nil {
		r.skip(missingOK, sqlerr.UndefinedObject, `constraint "%s" of relation "%s" does not exist`, name, t.Name)
	}
	return k
}

func (r *resolver) dropConstraint(k *catalog.Constraint, behavior ast.DropBehavior) {
	if k.Kind == catalog.NotNull {
		position := k.Columns[0]
		r.editColumn(k.Parent, position, func(c *catalog.Column) {
			if key := r.PrimaryKey(k.Parent); key != nil && slices.Contains(key.Columns, position) {
				fail(sqlerr.InvalidTableDefinition, `column "%s" is in a primary key`, c.Name)
			}
			if c.Identity != 0 {
				fail(sqlerr.SyntaxError, `column "%s" of relation "%s" is an identity column`, c.Name, r.NameOf(k.Parent))
			}
			c.NotNull = false
		})
	}
	r.drop(behavior, whole(k))
}
