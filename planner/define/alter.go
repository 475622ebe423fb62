package define

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant"
	"github.com/sqlc-dev/oliphant/ast"

	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/bind"
	"vorodb/planner/parse"
	"vorodb/planner/plan"
)

// altered finds and locks the relation of an ALTER statement, or returns nil. ALTER TABLE may name any kind.
func (r *resolver) altered(written *ast.RangeVar, kind ast.ObjectType, missingOK bool) catalog.Object {
	o := r.relation(written, missingOK)
	if o != nil {
		if r.requireOwner(o); kind != ast.ObjectType_OBJECT_TABLE {
			requireKind(o, strings.ToLower(keyword(kind)))
		}
		r.lock(o.Head().OID, AccessExclusive)
	}
	return o
}

func (r *resolver) alterRelation(n *ast.AlterTableStmt) {
	o := r.altered(n.Relation, n.Objtype, n.MissingOk)
	if o == nil {
		return
	}
	// As in PostgreSQL, drops come first and new constraints last, in whatever order they are written.
	pass := func(n *ast.Node) int {
		switch n.GetAlterTableCmd().Subtype {
		case ast.AlterTableType_AT_DropConstraint, ast.AlterTableType_AT_DropColumn:
			return 0
		case ast.AlterTableType_AT_AddConstraint, ast.AlterTableType_AT_ValidateConstraint:
			return 2
		}
		return 1
	}
	for _, node := range slices.SortedStableFunc(slices.Values(n.Cmds), func(a, b *ast.Node) int { return pass(a) - pass(b) }) {
		switch cmd, o := node.GetAlterTableCmd(), r.Object(o.Head().OID); cmd.Subtype {
		case ast.AlterTableType_AT_ChangeOwner:
			r.giveTo(o, r.role(cmd.Newowner))
		case ast.AlterTableType_AT_SetRelOptions, ast.AlterTableType_AT_ResetRelOptions:
			r.setOptions(o, storageOptions(cmd.Def.GetList().Items), cmd.Subtype == ast.AlterTableType_AT_SetRelOptions)
		case ast.AlterTableType_AT_SetTableSpace:
			checkPlacement(cmd.Name, "")
		default:
			requireKind(o, "table")
			r.alterTable(o.(*catalog.Table), cmd)
		}
	}
}

func (r *resolver) setOptions(o catalog.Object, given catalog.Options, set bool) {
	apply := func(options catalog.Options) catalog.Options {
		for _, option := range given {
			if options = options.Without(option.Name); set {
				options = append(options, option)
			}
		}
		return options
	}
	switch o := o.(type) {
	case *catalog.Table:
		edit(r, o, func(t *catalog.Table) {
			t.Options = apply(t.Options)
			checkTuning(t.Noun(), t.Options)
		})
	case *catalog.Index:
		edit(r, o, func(ix *catalog.Index) {
			ix.Options = apply(ix.Options)
			r.checkIndex(ix)
		})
		if ix := r.Index(o.OID); ix.Kind() == catalog.Vector && !ix.Borrowed() {
			// An index's parts must agree with its options, so they cannot wait for a REINDEX.
			r.lock(ix.Table, Share)
			r.Steps[len(r.Steps)-1] = Reindex{Index: ix}
		}
	default:
		requireKind(o, "table")
	}
}

func (r *resolver) alterTable(t *catalog.Table, cmd *ast.AlterTableCmd) {
	switch cmd.Subtype {
	case ast.AlterTableType_AT_AddColumn:
		r.addColumn(t, cmd.Def.GetColumnDef(), cmd.MissingOk)
	case ast.AlterTableType_AT_DropColumn:
		if position := t.Column(cmd.Name); position >= 0 {
			r.drop(cmd.Behavior, part{object: t, column: position})
		} else {
			r.skip(cmd.MissingOk, sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, cmd.Name, t.Name)
		}
	case ast.AlterTableType_AT_AddConstraint:
		r.addConstraint(t.OID, cmd.Def.GetConstraint())
	case ast.AlterTableType_AT_DropConstraint:
		if k := r.constraint(t, cmd.Name, cmd.MissingOk); k != nil {
			r.dropConstraint(k, cmd.Behavior)
		}
	case ast.AlterTableType_AT_ValidateConstraint:
		if k := r.constraint(t, cmd.Name, false); k.NotValid {
			edit(r, k, func(k *catalog.Constraint) { k.NotValid = false })
			r.do(Validate{k})
		}
	case ast.AlterTableType_AT_AlterConstraint:
		r.alterConstraint(t, cmd.Def.GetAtalterConstraint())
	case ast.AlterTableType_AT_SetLogged:
		r.setPersistence(t, catalog.Permanent)
	case ast.AlterTableType_AT_SetUnLogged:
		r.setPersistence(t, catalog.Unlogged)
	case ast.AlterTableType_AT_SetAccessMethod:
		checkPlacement("", cmd.Name)
	case ast.AlterTableType_AT_DisableTrigAll, ast.AlterTableType_AT_EnableTrigAll:
		r.setTriggers(t, cmd.Subtype == ast.AlterTableType_AT_DisableTrigAll)
	case ast.AlterTableType_AT_DropOids, ast.AlterTableType_AT_DropCluster,
		ast.AlterTableType_AT_DisableTrigUser, ast.AlterTableType_AT_EnableTrigUser,
		ast.AlterTableType_AT_DisableRowSecurity, ast.AlterTableType_AT_NoForceRowSecurity:
		// Every table is in that state already.
	case ast.AlterTableType_AT_ColumnDefault, ast.AlterTableType_AT_SetNotNull, ast.AlterTableType_AT_DropNotNull,
		ast.AlterTableType_AT_AlterColumnType, ast.AlterTableType_AT_SetStorage,
		ast.AlterTableType_AT_SetExpression, ast.AlterTableType_AT_DropExpression:
		r.alterColumn(t, column(t, cmd.Name), cmd)
	case ast.AlterTableType_AT_AddIdentity, ast.AlterTableType_AT_SetIdentity, ast.AlterTableType_AT_DropIdentity:
		r.alterIdentity(t, column(t, cmd.Name), cmd)
	default:
		unsupported(true, "ALTER TABLE action %s", strings.TrimPrefix(cmd.Subtype.String(), "AT_"))
	}
}

// setTriggers turns a table's foreign keys off or on. They guard other owners' tables too, so only a superuser may.
func (r *resolver) setTriggers(t *catalog.Table, off bool) {
	if !r.HasForeignKeys(t.OID) {
		off = false // a key that is added later is enforced
	} else if !r.me.Superuser {
		fail(sqlerr.InsufficientPrivilege, `permission denied: the foreign keys of table "%s" are system triggers`, t.Name)
	}
	edit(r, t, func(t *catalog.Table) { t.TriggersOff = off })
}

func (r *resolver) addColumn(t *catalog.Table, def *ast.ColumnDef, ifNotExists bool) {
	if t.Column(def.Colname) >= 0 {
		r.skip(ifNotExists, sqlerr.DuplicateColumn, `column "%s" of relation "%s" already exists`, def.Colname, t.Name)
		return
	}
	t = t.Clone()
	position := r.declareColumn(t, def)
	constraints := columnConstraints(t, position, def)
	r.putTable(t)
	r.defineValue(t.OID, position, def)
	c := r.table(t.OID).Columns[position]
	if text := c.Default + c.Generated; text != "" {
		row := r.NewRow(t)
		value := must(r.Stored(text, row, &c))
		if needs := value.Needs(); needs.Volatile || !needs.Columns.Empty() {
			r.rewrite(r.table(t.OID), position, row, value)
		} else {
			missing := must(r.env.Evaluate(r.Columns, value))
			r.editColumn(t.OID, position, func(c *catalog.Column) { c.Missing.Value = missing })
		}
	}
	r.addConstraints(t.OID, constraints)
}

// rewrite replaces a table's definition and recomputes a column, and then checks the constraints on that column.
func (r *resolver) rewrite(t *catalog.Table, position int, old bind.Row, value *plan.Expr) {
	step := Rewrite{Table: t, Column: position, Columns: r.Columns, Old: old.Cols, Value: value}
	r.Catalog = r.Put(t)
	for _, ix := range r.Indexes(t.OID) {
		ix = catalog.Copy(ix)
		r.checkIndex(ix)
		r.Catalog, step.Indexes = r.Put(ix), append(step.Indexes, ix)
	}
	r.do(step)
	for d := range r.Dependents(t.OID) {
		k, ok := d.(*catalog.Constraint)
		if !ok || !usesColumn(k, t.OID, position) {
			continue
		}
		switch k.Kind {
		case catalog.Check:
			r.expression(parseExpression(k.Check), bind.InCheck, t, nil)
		case catalog.ForeignKey:
			r.lock(k.Parent, AccessExclusive)
			r.lock(k.References.Table, AccessExclusive)
			r.checkKeyTypes(k)
		}
		r.validate(k)
	}
}

func (r *resolver) alterColumn(t *catalog.Table, position int, cmd *ast.AlterTableCmd) {
	c := t.Columns[position]
	is := func(wrong bool, code sqlerr.Code, what string) {
		if wrong {
			fail(code, `column "%s" of relation "%s" is %s`, c.Name, t.Name, what)
		}
	}
	switch cmd.Subtype {
	case ast.AlterTableType_AT_ColumnDefault:
		is(c.Identity != 0, sqlerr.SyntaxError, "an identity column")
		is(c.Generated != "", sqlerr.SyntaxError, "a generated column")
		r.setDefault(t.OID, position, cmd.Def)
	case ast.AlterTableType_AT_SetNotNull:
		r.addNotNull(t.OID, position, "")
	case ast.AlterTableType_AT_DropNotNull:
		if k := r.notNull(t.OID, position); k != nil {
			r.dropConstraint(k, cmd.Behavior)
		}
	case ast.AlterTableType_AT_AlterColumnType:
		r.setType(t, position, cmd.Def.GetColumnDef())
	case ast.AlterTableType_AT_SetStorage:
		r.editColumn(t.OID, position, func(c *catalog.Column) { c.Storage = storage(parse.Word(cmd.Def)) })
	case ast.AlterTableType_AT_SetExpression:
		is(c.Generated == "", sqlerr.ObjectNotInPrerequisiteState, "not a generated column")
		r.setGenerated(t.OID, position, cmd.Def)
		row := r.NewRow(t)
		r.rewrite(r.table(t.OID), position, row, must(r.Expr(cmd.Def, bind.InGenerated, row, &c)))
	case ast.AlterTableType_AT_DropExpression:
		is(c.Generated == "" && !cmd.MissingOk, sqlerr.ObjectNotInPrerequisiteState, "not a generated column")
		r.editColumn(t.OID, position, func(c *catalog.Column) { c.Generated = "" })
	}
}

func (r *resolver) setType(old *catalog.Table, position int, def *ast.ColumnDef) {
	t := old.Clone()
	c := &t.Columns[position]
	c.Type, c.Missing, c.Storage = must(r.Type(def.TypeName)), catalog.Datum{}, 0
	c.Collation = collation(def.CollClause.GetCollname(), c.Type)
	checkColumnType(c.Name, c.Type)
	for _, d := range r.dependents(part{object: old, column: position}) {
		if d.object.Noun() == "view" {
			fail(sqlerr.FeatureNotSupported, "cannot alter type of a column used by a view or rule")
		} else if d.object.Noun() == "table" {
			fail(sqlerr.FeatureNotSupported, "cannot alter type of a column used by a generated column")
		}
	}

	using, was := def.RawDefault, old.Columns[position].Type
	if using == nil {
		if _, ok := builtin.Cast(was, c.Type, builtin.Assignment); !ok {
			refuse(sqlerr.New(sqlerr.DatatypeMismatch, `column "%s" cannot be cast automatically to type %s`, c.Name, c.Type.Base()).
				WithHint(`You might need to specify "USING %s::%s".`, types.QuoteIdent(c.Name), c.Type))
		}
		using = oliphant.MakeColumnRefNode([]*ast.Node{oliphant.MakeStrNode(c.Name)}, -1)
	}
	row := r.NewRow(old)
	value := must(r.Expr(using, bind.InTransform, row, c))
	if text := c.Default + c.Generated; text != "" {
		if _, err := r.Stored(text, r.NewRow(t), c); err != nil {
			fail(sqlerr.DatatypeMismatch, `default for column "%s" cannot be cast automatically to type %s`, c.Name, c.Type.Base())
		}
	}
	if c.Identity != 0 {
		edit(r, r.ownedSequence(t.OID, position), func(s *catalog.Sequence) { retype(s, c.Type) })
	}
	r.rewrite(t, position, row, value)
}

func (r *resolver) alterIdentity(t *catalog.Table, position int, cmd *ast.AlterTableCmd) {
	c := t.Columns[position]
	is := func(wrong bool, what string) {
		if wrong {
			fail(sqlerr.ObjectNotInPrerequisiteState, `column "%s" of relation "%s" %s`, c.Name, t.Name, what)
		}
	}
	if k := cmd.Def.GetConstraint(); k != nil {
		is(!c.NotNull, "must be declared NOT NULL before identity can be added")
		is(c.Identity != 0, "is already an identity column")
		is(c.Default+c.Generated != "", "already has a default value")
		r.addSequence(t.OID, position, catalog.Identity(k.GeneratedWhen[0]), k.Options)
		return
	}
	if is(c.Identity == 0 && !cmd.MissingOk, "is not an identity column"); c.Identity == 0 {
		return
	}
	sequence := r.ownedSequence(t.OID, position)
	if cmd.Subtype == ast.AlterTableType_AT_DropIdentity {
		r.editColumn(t.OID, position, func(c *catalog.Column) { c.Identity, c.Default = 0, "" })
		r.drop(cmd.Behavior, whole(sequence))
		return
	}
	options := byName(cmd.Def.GetList().Items)
	if d := options["generated"]; d != nil {
		r.editColumn(t.OID, position, func(c *catalog.Column) { c.Identity = catalog.Identity(integer(d)) })
		delete(options, d.Defname)
	}
	r.putSequence(catalog.Copy(sequence), options)
}

func (r *resolver) alterConstraint(t *catalog.Table, n *ast.ATAlterConstraint) {
	unsupported(n.AlterEnforceability && !n.IsEnforced, "NOT ENFORCED")
	unsupported(n.AlterInheritability, "NO INHERIT")
	k := r.constraint(t, n.Conname, false)
	if k.Kind != catalog.ForeignKey {
		fail(sqlerr.WrongObjectType, `constraint "%s" of relation "%s" is not a foreign key constraint`, k.Name, t.Name)
	}
	if n.AlterDeferrability {
		edit(r, k, func(k *catalog.Constraint) { k.Deferrable, k.Deferred = n.Deferrable, n.Initdeferred })
	}
}

func (r *resolver) setPersistence(t *catalog.Table, persistence catalog.Persistence) {
	if t.IsTemporary() {
		fail(sqlerr.InvalidTableDefinition, `cannot change logged status of table "%s" because it is temporary`, t.Name)
	}
	edit(r, t, func(t *catalog.Table) { t.Persistence = persistence })
	for d := range r.Dependents(t.OID) {
		if k, ok := d.(*catalog.Constraint); ok && k.Kind == catalog.ForeignKey {
			checkPersistence(r.table(k.Parent), r.table(k.References.Table))
		} else if s, ok := d.(*catalog.Sequence); ok {
			edit(r, s, func(s *catalog.Sequence) { s.Persistence = persistence })
		}
	}
}
