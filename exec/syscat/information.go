package syscat

import (
	"slices"

	"vorodb/internal/catalog"
	"vorodb/internal/types"
)

func yesNo(yes bool) string { return choose(yes, "YES", "NO") }

func databaseName(r *reader, _ *thing) any { return r.NameOf(r.DB) }

// informationGetters computes the columns of the information schema.
var informationGetters = map[string]getter{
	"catalog_name": databaseName, "schema_name": objectName, "schema_owner": ownerName,

	"table_catalog": databaseName, "table_name": tableName, "view_definition": viewText,
	"table_schema":       func(r *reader, x *thing) any { return r.NameOf(x.table.Parent) },
	"is_insertable_into": isWritable, "is_updatable": isWritable,
	"table_type": func(_ *reader, x *thing) any {
		return choose(x.table.IsTemporary(), "LOCAL TEMPORARY", choose(kindOf(x.table) == 'v', "VIEW", "BASE TABLE"))
	},

	"column_name": columnName, "dtd_identifier": attnum, "udt_catalog": databaseName, "data_type": dataType,
	"ordinal_position": func(_ *reader, x *thing) any {
		if x.constraint != nil {
			return slices.Index(x.constraint.Columns, x.position) + 1
		}
		return x.position + 1
	},
	"is_nullable":           func(_ *reader, x *thing) any { return yesNo(!x.column.NotNull) },
	"udt_schema":            func(r *reader, x *thing) any { return r.NameOf(r.schemaOf(x.typ)) },
	"udt_name":              func(_ *reader, x *thing) any { return x.typ.Name() },
	"collation_name":        func(_ *reader, x *thing) any { return nonEmpty(x.column.Collation) },
	"is_generated":          func(_ *reader, x *thing) any { return choose(x.column.Generated != "", "ALWAYS", "NEVER") },
	"column_default":        func(r *reader, x *thing) any { return when(x.column.Generated == "", r.columnExpression(x)) },
	"generation_expression": func(r *reader, x *thing) any { return when(x.column.Generated != "", r.columnExpression(x)) },
	"character_maximum_length": func(_ *reader, x *thing) any {
		return when(isCharacter(x.typ) && x.typ.Mod >= 0, int(x.typ.Mod-modOffset))
	},
	"character_octet_length": func(_ *reader, x *thing) any {
		return when(isCharacter(x.typ), choose(x.typ.Mod < 0, 1<<30, 4*int(x.typ.Mod-modOffset)))
	},
	"numeric_precision": func(_ *reader, x *thing) any {
		switch t := x.typ; {
		case t.IsInteger():
			return 8 * int(t.Info().Len)
		case t.IsFloat():
			return choose(t.Is(types.Float4), 24, 53)
		}
		return when(x.typ.Is(types.Numeric) && x.typ.Mod >= 0, int(x.typ.Mod-modOffset)>>16)
	},
	"numeric_precision_radix": func(_ *reader, x *thing) any {
		return choose(x.typ.Is(types.Numeric), 10, when(x.typ.IsInteger() || x.typ.IsFloat(), 2))
	},
	"numeric_scale": func(_ *reader, x *thing) any {
		return choose(x.typ.IsInteger(), 0, when(x.typ.Is(types.Numeric) && x.typ.Mod >= 0, int(x.typ.Mod-modOffset)&0xffff))
	},
	"datetime_precision": func(_ *reader, x *thing) any {
		isTime := x.typ.Category() == types.CategoryDateTime || x.typ.Is(types.Interval)
		return when(isTime, choose(x.typ.Is(types.Date), 0, min(6, int(uint16(x.typ.Mod)))))
	},

	"is_identity": func(_ *reader, x *thing) any { return yesNo(x.column.Identity != 0) },
	"identity_generation": func(_ *reader, x *thing) any {
		return when(x.column.Identity != 0, choose(x.column.Identity == catalog.IdentityAlways, "ALWAYS", "BY DEFAULT"))
	},
	"identity_start": ofIdentity(sequenceStart), "identity_increment": ofIdentity(sequenceIncrement),
	"identity_minimum": ofIdentity(sequenceMin), "identity_maximum": ofIdentity(sequenceMax),
	"identity_cycle": func(r *reader, x *thing) any { return yesNo(ofIdentity(sequenceCycle)(r, x) == true) },

	"sequence_catalog": databaseName, "sequence_schema": parentName, "sequence_name": objectName,
	"start_value": sequenceStart, "minimum_value": sequenceMin, "maximum_value": sequenceMax, "increment": sequenceIncrement,
	"cycle_option": func(_ *reader, x *thing) any { return yesNo(x.sequence.Cycle) },

	"constraint_catalog": databaseName, "constraint_name": objectName,
	"constraint_schema":  func(r *reader, x *thing) any { return r.NameOf(r.Table(x.constraint.Parent).Parent) },
	"constraint_type":    func(_ *reader, x *thing) any { return constraintKinds[x.constraint.Kind] },
	"is_deferrable":      func(_ *reader, x *thing) any { return yesNo(x.constraint.Deferrable) },
	"initially_deferred": func(_ *reader, x *thing) any { return yesNo(x.constraint.Deferred) },
	"nulls_distinct": func(r *reader, x *thing) any {
		if x.constraint.Kind != catalog.Unique {
			return nil
		}
		return yesNo(!r.Index(x.constraint.Index).NullsNotDistinct)
	},
	"check_clause": func(r *reader, x *thing) any {
		if x.constraint.Kind == catalog.NotNull {
			return x.table.Columns[x.constraint.Columns[0]].Name + " IS NOT NULL"
		}
		return r.expression(x.constraint.Check, x.table, nil, false)
	},

	"unique_constraint_catalog": databaseName,
	"unique_constraint_schema":  func(r *reader, x *thing) any { return r.NameOf(r.Index(x.constraint.Index).Parent) },
	"unique_constraint_name":    func(r *reader, x *thing) any { return r.NameOf(x.constraint.Index) },
	"match_option":              func(_ *reader, x *thing) any { return choose(x.constraint.References.MatchFull, "FULL", "NONE") },
	"update_rule":               func(_ *reader, x *thing) any { return actions[x.constraint.References.OnUpdate] },
	"delete_rule":               func(_ *reader, x *thing) any { return actions[x.constraint.References.OnDelete] },
	"position_in_unique_constraint": func(r *reader, x *thing) any {
		k := x.constraint
		if k.Kind != catalog.ForeignKey {
			return nil
		}
		return slices.Index(r.Index(k.Index).Columns(), k.References.Columns[slices.Index(k.Columns, x.position)]) + 1
	},
}

// modOffset is what PostgreSQL adds to the length or the precision in a type's modifier.
const modOffset = 4

func isCharacter(t types.Type) bool {
	return t.Is(types.Text) || t.Is(types.Varchar) || t.Is(types.Bpchar)
}

func isWritable(_ *reader, x *thing) any { return yesNo(x.table.Kind == catalog.Stored) }

func dataType(r *reader, x *thing) any {
	switch {
	case r.relation == "pg_sequences":
		return x.typ.OID
	case x.typ.IsArray():
		return "ARRAY"
	case x.typ.Info().Extension:
		return "USER-DEFINED"
	}
	return x.typ.Info().SQLName
}

// serialSequence returns the sequence that a column owns, or nil.
func (r *reader) serialSequence(table catalog.OID, position int) *catalog.Sequence {
	for s := range catalog.Only[*catalog.Sequence](r.Dependents(table)) {
		if s.OwnedBy.Column == position {
			return s
		}
	}
	return nil
}

// ofIdentity applies a getter to the sequence of an identity column.
func ofIdentity(get getter) getter {
	return func(r *reader, x *thing) any {
		if x.column.Identity == 0 {
			return nil
		}
		return get(r, &thing{sequence: r.serialSequence(x.table.OID, x.position)})
	}
}
