package syscat

import (
	"cmp"
	"slices"

	"vorodb/internal/catalog"
	"vorodb/internal/types"
	"vorodb/pages"
)

func objectOID(_ *reader, x *thing) any   { return x.object.Head().OID }
func objectName(_ *reader, x *thing) any  { return x.object.Head().Name }
func parentOID(_ *reader, x *thing) any   { return x.object.Head().Parent }
func parentName(r *reader, x *thing) any  { return r.NameOf(x.object.Head().Parent) }
func ownerOID(_ *reader, x *thing) any    { return x.object.Head().Owner }
func ownerName(r *reader, x *thing) any   { return r.NameOf(x.object.Head().Owner) }
func tableOID(_ *reader, x *thing) any    { return x.table.OID }
func tableName(_ *reader, x *thing) any   { return x.table.Name }
func columnName(_ *reader, x *thing) any  { return x.column.Name }
func attnum(_ *reader, x *thing) any      { return x.position + 1 }
func typeOID(_ *reader, x *thing) any     { return x.typ.OID }
func typeLength(_ *reader, x *thing) any  { return int(x.typ.Info().Len) }
func hasIndexes(r *reader, x *thing) any  { return len(r.Indexes(x.object.Head().OID)) > 0 }
func role(x *thing) *catalog.Role         { return x.object.(*catalog.Role) }
func validUntil(_ *reader, x *thing) any  { return role(x).ValidUntil }
func roleConfig(_ *reader, x *thing) any  { return role(x).Settings.Strings() }
func isSuperuser(_ *reader, x *thing) any { return role(x).Superuser }
func isBootstrap(_ *reader, x *thing) any { return role(x).OID == catalog.PostgresRole }
func mayCreateDB(_ *reader, x *thing) any { return role(x).CreateDB }

// catalogGetters computes the columns of the catalog proper.
var catalogGetters = map[string]getter{
	"oid": func(_ *reader, x *thing) any {
		switch {
		case x.object == nil:
			return x.typ.OID
		case x.column != nil: // a default is no object here, so it gets an oid from the top half, where there are none
			return 1<<31 | x.table.OID<<11 | catalog.OID(x.position)
		}
		return x.object.Head().OID
	},

	"relnamespace": parentOID, "relowner": ownerOID, "relfilenode": objectOID, "relacl": acl,
	"relhasindex": hasIndexes, "relhastriggers": hasForeignKeys, "relam": accessMethod,
	"relname":        func(r *reader, x *thing) any { return choose(r.relation == "pg_class", objectName, tableName)(r, x) },
	"relkind":        func(_ *reader, x *thing) any { return char(kindOf(x.object)) },
	"relpersistence": func(_ *reader, x *thing) any { return char(persistenceOf(x)) },
	"relreplident":   func(_ *reader, x *thing) any { return choose(kindOf(x.object) == 'r', "d", "n") },
	"reltype":        rowType,
	"relhasrules":    func(_ *reader, x *thing) any { return kindOf(x.object) == 'v' },
	"relnatts":       func(_ *reader, x *thing) any { return len(columnsOf(x)) },
	"relpages":       func(r *reader, x *thing) any { return r.storage().Size(x.object.Head().OID) / pages.Size },
	"reltuples":      func(r *reader, x *thing) any { return types.Float(float64(float32(r.rowCount(x)))) },
	"relchecks": func(r *reader, x *thing) any {
		return len(slices.DeleteFunc(r.Constraints(x.object.Head().OID), func(k *catalog.Constraint) bool { return k.Kind != catalog.Check }))
	},
	"reloptions": func(_ *reader, x *thing) any {
		if x.index != nil {
			return x.index.Options.Strings()
		}
		return cmp.Or(x.table, &catalog.Table{}).Options.Strings()
	},

	"attrelid": objectOID, "attname": columnName, "attnum": attnum, "attlen": typeLength,
	"attbyval": byValue, "attalign": alignment, "attstorage": storage, "attcollation": collation,
	"atttypid":      func(_ *reader, x *thing) any { return choose(x.column.Dropped, 0, x.typ.OID) },
	"atttypmod":     func(_ *reader, x *thing) any { return int(x.typ.Mod) },
	"attndims":      func(_ *reader, x *thing) any { return choose(x.typ.IsArray(), 1, 0) },
	"attnotnull":    func(_ *reader, x *thing) any { return x.column.NotNull },
	"atthasdef":     func(_ *reader, x *thing) any { return expressionOf(x.column) != "" },
	"atthasmissing": func(_ *reader, x *thing) any { return !x.column.Missing.IsNull() },
	"attidentity":   func(_ *reader, x *thing) any { return char(x.column.Identity) },
	"attgenerated":  func(_ *reader, x *thing) any { return choose(x.column.Generated != "", "s", "") },
	"attisdropped":  func(_ *reader, x *thing) any { return x.column.Dropped },

	"adrelid": objectOID, "adnum": attnum,
	"adbin": func(_ *reader, x *thing) any { return nodeTree(x.position, expressionOf(x.column)) },

	"indexrelid": objectOID, "indrelid": tableOID,
	"indnatts":            func(_ *reader, x *thing) any { return len(x.index.Keys) + len(x.index.Include) },
	"indnkeyatts":         func(_ *reader, x *thing) any { return len(x.index.Keys) },
	"indisunique":         func(_ *reader, x *thing) any { return x.index.Unique },
	"indnullsnotdistinct": func(_ *reader, x *thing) any { return x.index.NullsNotDistinct },
	"indkey":              func(_ *reader, x *thing) any { return attnums(append(x.index.Columns(), x.index.Include...)) },
	"indpred":             func(_ *reader, x *thing) any { return nodeTree(-1, x.index.Predicate) },
	"indexprs": func(_ *reader, x *thing) any {
		return nodeTree(-1, perKey(x.index, func(k catalog.Key) string { return k.Expr })...)
	},
	"indisprimary": func(r *reader, x *thing) any {
		k := r.ConstraintOf(x.index.OID)
		return k != nil && k.Kind == catalog.PrimaryKey
	},
	"indimmediate": func(r *reader, x *thing) any {
		k := r.ConstraintOf(x.index.OID)
		return k == nil || !k.Deferrable
	},
	"indcollation": func(_ *reader, x *thing) any {
		return perKey(x.index, func(k catalog.Key) catalog.OID { return k.Type.Info().Collation })
	},
	"indclass": func(_ *reader, x *thing) any {
		return perKey(x.index, func(k catalog.Key) catalog.OID { return catalog.FindOpClass(x.index.Method, k.OpClass, k.Type).OID })
	},
	"indoption": func(_ *reader, x *thing) any {
		return perKey(x.index, func(k catalog.Key) int { return choose(k.Descending, 1, 0) | choose(k.NullsFirst, 2, 0) })
	},

	"conname": objectName, "conrelid": tableOID,
	"connamespace":  func(_ *reader, x *thing) any { return x.table.Parent },
	"contype":       func(_ *reader, x *thing) any { return char(x.constraint.Kind) },
	"condeferrable": func(_ *reader, x *thing) any { return x.constraint.Deferrable },
	"condeferred":   func(_ *reader, x *thing) any { return x.constraint.Deferred },
	"convalidated":  func(_ *reader, x *thing) any { return !x.constraint.NotValid },
	"connoinherit":  func(_ *reader, x *thing) any { return x.constraint.Index != 0 },
	"conindid":      func(_ *reader, x *thing) any { return x.constraint.Index },
	"conkey":        func(_ *reader, x *thing) any { return attnums(x.constraint.Columns) },
	"conbin":        func(_ *reader, x *thing) any { return nodeTree(-1, x.constraint.Check) },
	"confrelid":     func(_ *reader, x *thing) any { return x.constraint.References.Table },
	"confkey":       func(_ *reader, x *thing) any { return attnums(x.constraint.References.Columns) },
	"confupdtype":   func(_ *reader, x *thing) any { return char(cmp.Or(x.constraint.References.OnUpdate, ' ')) },
	"confdeltype":   func(_ *reader, x *thing) any { return char(cmp.Or(x.constraint.References.OnDelete, ' ')) },
	"confmatchtype": func(_ *reader, x *thing) any {
		return choose(x.constraint.Kind != catalog.ForeignKey, " ", choose(x.constraint.References.MatchFull, "f", "s"))
	},

	"seqrelid": objectOID, "seqtypid": typeOID, "seqstart": sequenceStart, "seqincrement": sequenceIncrement,
	"seqmax": sequenceMax, "seqmin": sequenceMin, "seqcache": sequenceCache, "seqcycle": sequenceCycle,

	"nspname": objectName, "nspowner": ownerOID, "nspacl": acl,

	"typlen": typeLength, "typbyval": byValue, "typalign": alignment, "typstorage": storage, "typcollation": collation,
	"typname":        func(_ *reader, x *thing) any { return x.typ.Name() },
	"typnamespace":   func(r *reader, x *thing) any { return r.schemaOf(x.typ) },
	"typtype":        func(_ *reader, x *thing) any { return choose(x.typ.IsPseudo(), "p", "b") },
	"typcategory":    func(_ *reader, x *thing) any { return char(x.typ.Category()) },
	"typispreferred": func(_ *reader, x *thing) any { return x.typ.Info().Preferred },
	"typelem":        func(_ *reader, x *thing) any { return x.typ.Info().Elem },
	"typarray":       func(_ *reader, x *thing) any { return x.typ.Info().Array },
	"typinput":       func(_ *reader, x *thing) any { return codecOID(x.typ, 0) },
	"typoutput":      func(_ *reader, x *thing) any { return codecOID(x.typ, 1) },
	"typreceive":     func(_ *reader, x *thing) any { return codecOID(x.typ, 2) },
	"typsend":        func(_ *reader, x *thing) any { return codecOID(x.typ, 3) },

	"datname": objectName, "datdba": ownerOID,
	"datconnlimit": func(_ *reader, x *thing) any { return x.object.(*catalog.Database).ConnectionLimit },
	"datacl": func(r *reader, x *thing) any {
		return when(!slices.Equal(x.object.Head().Grants, catalog.DatabaseGrants), acl(r, x))
	},

	"extname": objectName, "extowner": ownerOID,
	"extrelocatable": func(_ *reader, x *thing) any { return x.object.(*catalog.Extension).Schema != catalog.PgCatalog },
	"extnamespace":   func(_ *reader, x *thing) any { return x.object.(*catalog.Extension).Schema },
	"extversion":     func(_ *reader, x *thing) any { return x.object.(*catalog.Extension).Version },
}

// viewGetters computes the columns of pg_roles, pg_tables and the like.
var viewGetters = map[string]getter{
	"rolname": objectName, "rolsuper": isSuperuser, "rolcreatedb": mayCreateDB, "rolvaliduntil": validUntil, "rolconfig": roleConfig,
	"rolinherit":    func(_ *reader, x *thing) any { return role(x).Inherit },
	"rolcreaterole": func(_ *reader, x *thing) any { return role(x).CreateRole },
	"rolcanlogin":   func(_ *reader, x *thing) any { return role(x).Login },
	"rolconnlimit":  func(_ *reader, x *thing) any { return role(x).ConnectionLimit },

	"rolreplication": isBootstrap, "rolbypassrls": isBootstrap, "userepl": isBootstrap, "usebypassrls": isBootstrap,

	"usename": objectName, "usesysid": objectOID, "usesuper": isSuperuser, "usecreatedb": mayCreateDB,
	"valuntil": validUntil, "useconfig": roleConfig,

	"schemaname": parentName, "tablename": tableName, "tableowner": ownerName, "hasindexes": hasIndexes, "hastriggers": hasForeignKeys,
	"viewname": objectName, "viewowner": ownerName, "definition": viewText,
	"indexname": objectName, "indexrelname": objectName, "relid": tableOID,
	"indexdef":   func(r *reader, x *thing) any { return r.indexDefinition(x.index, 0, false) },
	"n_live_tup": func(r *reader, x *thing) any { return r.rowCount(x) },

	"sequencename": objectName, "sequenceowner": ownerName, "min_value": sequenceMin, "max_value": sequenceMax,
	"increment_by": sequenceIncrement, "cycle": sequenceCycle, "cache_size": sequenceCache,
	"last_value": func(r *reader, x *thing) any {
		value, called := r.session.Transaction().LastValue(x.sequence)
		return when(called && r.Allowed(r.User, x.sequence, catalog.Select|catalog.Usage), value)
	},
}

func sequenceStart(_ *reader, x *thing) any     { return x.sequence.Start }
func sequenceIncrement(_ *reader, x *thing) any { return x.sequence.Increment }
func sequenceMin(_ *reader, x *thing) any       { return x.sequence.Min }
func sequenceMax(_ *reader, x *thing) any       { return x.sequence.Max }
func sequenceCache(_ *reader, x *thing) any     { return x.sequence.Cache }
func sequenceCycle(_ *reader, x *thing) any     { return x.sequence.Cycle }

// kindOf returns pg_class.relkind. System relations are tables or views as in PostgreSQL, whose views have the higher oids.
func kindOf(o catalog.Object) byte {
	switch o := o.(type) {
	case *catalog.Index:
		return 'i'
	case *catalog.Table:
		return choose[byte](o.Kind == catalog.View || o.Kind == catalog.Virtual && o.OID >= 12000, 'v', 'r')
	}
	return 'S'
}

func persistenceOf(x *thing) catalog.Persistence {
	if x.sequence != nil {
		return x.sequence.Persistence
	}
	return x.table.Persistence
}

// rowType stands for the oid of a table's row type, which pg_type does not list: clients tell tables from indexes by it.
func rowType(_ *reader, x *thing) any {
	return choose(x.index == nil && x.sequence == nil, x.object.Head().OID, 0)
}

func accessMethod(_ *reader, x *thing) any {
	if x.index != nil {
		return catalog.MethodNamed(x.index.Method).OID
	}
	return choose(kindOf(x.object) == 'r', heapMethod, 0)
}

// hasForeignKeys answers whether a table has triggers: psql looks for foreign keys only where it does.
func hasForeignKeys(r *reader, x *thing) any {
	return x.index == nil && r.HasForeignKeys(x.object.Head().OID)
}

// rowCount returns the rows of a stored table or of an index's table, and -1 for any other relation.
func (r *reader) rowCount(x *thing) int {
	if x.table != nil && x.table.Kind == catalog.Stored {
		if view, err := r.storage().Table(x.table.OID); err == nil {
			return view.Rows()
		}
	}
	return -1
}

func attnums(positions []int) (numbers []int) {
	for _, position := range positions {
		numbers = append(numbers, position+1)
	}
	return numbers
}

func perKey[T any](ix *catalog.Index, of func(catalog.Key) T) (list []T) {
	for _, key := range ix.Keys {
		list = append(list, of(key))
	}
	return list
}

// schemaOf returns the schema that a type is shown in.
func (r *reader) schemaOf(t types.Type) catalog.OID {
	if t.Info().Extension {
		if schema := r.Schema(r.VectorSchema()); schema != nil {
			return schema.OID
		}
	}
	return catalog.PgCatalog
}

func byValue(_ *reader, x *thing) any { return x.typ.Width() > 0 }

func alignment(_ *reader, x *thing) any {
	return cmp.Or(map[int16]string{1: "c", 2: "s", 8: "d", 16: "d", 64: "c"}[x.typ.Info().Len], "i")
}

func storage(_ *reader, x *thing) any {
	switch {
	case x.column != nil && x.column.Storage != 0:
		return char(x.column.Storage)
	case x.typ.Info().Len != -1:
		return "p"
	case x.typ.Is(types.Numeric) || x.typ.Is(types.Inet):
		return "m"
	}
	return choose(x.typ.IsVector(), "e", "x")
}

func collation(_ *reader, x *thing) any {
	if x.column != nil && x.column.Collation != "" {
		return collations[x.column.Collation]
	}
	return x.typ.Info().Collation
}

// withOwner returns an object's grants, after the one that its owner always has.
func withOwner(o catalog.Object) []catalog.Grant {
	h := o.Head()
	others := slices.DeleteFunc(slices.Clone(h.Grants), func(g catalog.Grant) bool { return g.Role == h.Owner })
	return append([]catalog.Grant{{Role: h.Owner, Privileges: catalog.AllPrivileges(o)}}, others...)
}

func acl(r *reader, x *thing) any {
	if h := x.object.Head(); h.Grants != nil {
		return r.aclItems(h.Owner, withOwner(x.object))
	}
	return nil
}

func (r *reader) aclItems(grantor catalog.OID, grants []catalog.Grant) (items []string) {
	for _, g := range grants {
		var letters []rune
		for bit, letter := range catalog.PrivilegeLetters {
			if g.Privileges&(1<<bit) != 0 {
				letters = append(letters, letter)
			}
		}
		grantee := choose(g.Role == catalog.Everyone, "", types.QuoteIdent(r.NameOf(g.Role)))
		items = append(items, grantee+"="+string(letters)+"/"+types.QuoteIdent(r.NameOf(grantor)))
	}
	return items
}
