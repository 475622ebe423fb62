package types

import (
	"cmp"
	"slices"
)

// The types. Arrays of them are reached through Type.Array.
var (
	Boolean      = Type{16, NoMod}
	Bytea        = Type{17, NoMod}
	Char         = Type{18, NoMod} // "char": a scalar that holds one byte, from 0 to 255
	Name         = Type{19, NoMod}
	Int8         = Type{20, NoMod}
	Int2         = Type{21, NoMod}
	Int2Vector   = Type{22, NoMod} // an array whose subscripts start at 0
	Int4         = Type{23, NoMod}
	RegProc      = Type{24, NoMod}
	Text         = Type{25, NoMod}
	Oid          = Type{26, NoMod}
	TID          = Type{27, NoMod} // a row id
	XID          = Type{28, NoMod}
	OidVector    = Type{30, NoMod} // an array whose subscripts start at 0
	JSON         = Type{114, NoMod}
	NodeTree     = Type{194, NoMod} // pg_node_tree: text
	Float4       = Type{700, NoMod}
	Float8       = Type{701, NoMod}
	Unknown      = Type{705, NoMod} // of a quoted literal, a NULL or a parameter, until its context gives it a type
	Inet         = Type{869, NoMod}
	ACLItem      = Type{1033, NoMod} // text
	Bpchar       = Type{1042, NoMod} // char(n)
	Varchar      = Type{1043, NoMod}
	Date         = Type{1082, NoMod} // days from 2000-01-01
	Time         = Type{1083, NoMod} // microseconds from midnight
	Timestamp    = Type{1114, NoMod} // microseconds from 2000-01-01
	TimestampTZ  = Type{1184, NoMod} // microseconds from 2000-01-01 UTC
	Interval     = Type{1186, NoMod}
	Bit          = Type{1560, NoMod}
	VarBit       = Type{1562, NoMod}
	Numeric      = Type{1700, NoMod}
	RegProcedure = Type{2202, NoMod}
	RegClass     = Type{2205, NoMod}
	RegType      = Type{2206, NoMod}
	Record       = Type{2249, NoMod}
	Void         = Type{2278, NoMod} // its one value is String("")
	UUID         = Type{2950, NoMod}
	JSONB        = Type{3802, NoMod}
	JSONPath     = Type{4072, NoMod} // its text, as written
	RegNamespace = Type{4089, NoMod}
	RegRole      = Type{4096, NoMod}

	// PostgreSQL gives pgvector's types the next free oids. These are fixed, just below those of users' objects.
	Vector    = Type{16300, NoMod}
	HalfVec   = Type{16302, NoMod}
	SparseVec = Type{16304, NoMod}

	// These stand only in the signatures of functions.
	Any                = Type{2276, NoMod}
	AnyArray           = Type{2277, NoMod}
	AnyElement         = Type{2283, NoMod}
	AnyNonArray        = Type{2776, NoMod}
	AnyCompatible      = Type{5077, NoMod}
	AnyCompatibleArray = Type{5078, NoMod}
)

// The oids of the collations that types carry. Both order text by its bytes.
const (
	DefaultCollation OID = 100
	CCollation       OID = 950
)

func init() {
	for t, info := range map[Type]Info{
		Boolean:      {Name: "bool", SQLName: "boolean", Len: 1, Category: 'B', Preferred: true, Array: 1000, Input: "boolin", codec: boolCodec},
		Bytea:        {Name: "bytea", Len: -1, Category: 'U', Array: 1001, Input: "byteain", codec: byteaCodec},
		Char:         {Name: "char", SQLName: `"char"`, Len: 1, Category: 'Z', Array: 1002, Input: "charin", codec: charCodec},
		Name:         {Name: "name", Len: 64, Category: 'S', Array: 1003, Input: "namein", Collation: CCollation, codec: nameCodec},
		Int8:         {Name: "int8", SQLName: "bigint", Len: 8, Category: 'N', Array: 1016, Input: "int8in", codec: intCodec(8)},
		Int2:         {Name: "int2", SQLName: "smallint", Len: 2, Category: 'N', Array: 1005, Input: "int2in", codec: intCodec(2)},
		Int2Vector:   {Name: "int2vector", Len: -1, Category: 'A', Elem: Int2.OID, Array: 1006, Input: "int2vectorin", codec: spacedArrayCodec},
		Int4:         {Name: "int4", SQLName: "integer", Len: 4, Category: 'N', Array: 1007, Input: "int4in", codec: intCodec(4)},
		RegProc:      {Name: "regproc", Len: 4, Category: 'N', Array: 1008, Input: "regprocin", codec: regCodec},
		Text:         {Name: "text", Len: -1, Category: 'S', Preferred: true, Array: 1009, Input: "textin", Collation: DefaultCollation, codec: textCodec},
		Oid:          {Name: "oid", Len: 4, Category: 'N', Preferred: true, Array: 1028, Input: "oidin", codec: oidCodec},
		TID:          {Name: "tid", Len: 6, Category: 'U', Array: 1010, Input: "tidin", codec: tidCodec},
		XID:          {Name: "xid", Len: 4, Category: 'U', Array: 1011, Input: "xidin", codec: oidCodec},
		OidVector:    {Name: "oidvector", Len: -1, Category: 'A', Elem: Oid.OID, Array: 1013, Input: "oidvectorin", codec: spacedArrayCodec},
		JSON:         {Name: "json", Len: -1, Category: 'U', Array: 199, codec: jsonCodec},
		NodeTree:     {Name: "pg_node_tree", Len: -1, Category: 'Z', Collation: DefaultCollation, codec: textCodec},
		Float4:       {Name: "float4", SQLName: "real", Len: 4, Category: 'N', Array: 1021, Input: "float4in", codec: floatCodec(32)},
		Float8:       {Name: "float8", SQLName: "double precision", Len: 8, Category: 'N', Preferred: true, Array: 1022, Input: "float8in", codec: floatCodec(64)},
		Unknown:      {Name: "unknown", Len: -2, Category: 'X', Input: "unknownin", codec: textCodec},
		Inet:         {Name: "inet", Len: -1, Category: 'I', Preferred: true, Array: 1041, codec: inetCodec},
		ACLItem:      {Name: "aclitem", Len: 16, Category: 'U', Array: 1034, Input: "aclitemin", codec: textCodec},
		Bpchar:       {Name: "bpchar", SQLName: "character", Len: -1, Category: 'S', Array: 1014, Input: "bpcharin", Collation: DefaultCollation, codec: bpcharCodec},
		Varchar:      {Name: "varchar", SQLName: "character varying", Len: -1, Category: 'S', Array: 1015, Input: "varcharin", Collation: DefaultCollation, codec: varcharCodec},
		Date:         {Name: "date", Len: 4, Category: 'D', Array: 1182, codec: dateCodec},
		Time:         {Name: "time", SQLName: "time without time zone", Len: 8, Category: 'D', Array: 1183, codec: timeCodec},
		Timestamp:    {Name: "timestamp", SQLName: "timestamp without time zone", Len: 8, Category: 'D', Array: 1115, codec: timestampCodec},
		TimestampTZ:  {Name: "timestamptz", SQLName: "timestamp with time zone", Len: 8, Category: 'D', Preferred: true, Array: 1185, codec: timestampCodec},
		Interval:     {Name: "interval", Len: 16, Category: 'T', Preferred: true, Array: 1187, codec: intervalCodec},
		Bit:          {Name: "bit", Len: -1, Category: 'V', Array: 1561, codec: refusedCodec},
		VarBit:       {Name: "varbit", SQLName: "bit varying", Len: -1, Category: 'V', Preferred: true, Array: 1563, codec: refusedCodec},
		Numeric:      {Name: "numeric", Len: -1, Category: 'N', Array: 1231, codec: numericCodec},
		RegProcedure: {Name: "regprocedure", Len: 4, Category: 'N', Array: 2207, Input: "regprocedurein", codec: regCodec},
		RegClass:     {Name: "regclass", Len: 4, Category: 'N', Array: 2210, Input: "regclassin", codec: regCodec},
		RegType:      {Name: "regtype", Len: 4, Category: 'N', Array: 2211, Input: "regtypein", codec: regCodec},
		Record:       {Name: "record", Len: -1, Category: 'P', Array: 2287, codec: recordCodec},
		Void:         {Name: "void", Len: 4, Category: 'P', codec: textCodec},
		UUID:         {Name: "uuid", Len: 16, Category: 'U', Array: 2951, codec: uuidCodec},
		JSONB:        {Name: "jsonb", Len: -1, Category: 'U', Array: 3807, codec: jsonbCodec},
		JSONPath:     {Name: "jsonpath", Len: -1, Category: 'U', Array: 4073, codec: jsonPathCodec},
		RegNamespace: {Name: "regnamespace", Len: 4, Category: 'N', Array: 4090, Input: "regnamespacein", codec: regCodec},
		RegRole:      {Name: "regrole", Len: 4, Category: 'N', Array: 4097, Input: "regrolein", codec: regCodec},

		Vector:    {Name: "vector", Len: -1, Category: 'U', Array: 16301, Extension: true, codec: vectorCodec},
		HalfVec:   {Name: "halfvec", Len: -1, Category: 'U', Array: 16303, Extension: true, codec: vectorCodec},
		SparseVec: {Name: "sparsevec", Len: -1, Category: 'U', Array: 16305, Extension: true, codec: refusedCodec},

		Any:                {Name: "any", SQLName: `"any"`, Len: 4, Category: 'P', codec: refusedCodec},
		AnyArray:           {Name: "anyarray", Len: -1, Category: 'P', codec: refusedCodec},
		AnyElement:         {Name: "anyelement", Len: 4, Category: 'P', codec: refusedCodec},
		AnyNonArray:        {Name: "anynonarray", Len: 4, Category: 'P', codec: refusedCodec},
		AnyCompatible:      {Name: "anycompatible", Len: 4, Category: 'P', codec: refusedCodec},
		AnyCompatibleArray: {Name: "anycompatiblearray", Len: -1, Category: 'P', codec: refusedCodec},
	} {
		define(t, info)
	}
	slices.SortFunc(allTypes, func(a, b Type) int { return cmp.Compare(a.OID, b.OID) })
}

// define enters a type and the type of its arrays.
func define(t Type, info Info) {
	info.SQLName = cmp.Or(info.SQLName, info.Name)
	info.Input = cmp.Or(info.Input, info.Name+"_in")
	infoByOID[t.OID], typeByName[info.Name] = &info, t
	allTypes = append(allTypes, t)
	if info.Array == 0 {
		return
	}
	array := Info{
		Name: "_" + info.Name, SQLName: info.SQLName + "[]", Len: -1, Category: categoryArray, Elem: t.OID,
		Input: "array_in", Collation: info.Collation, Extension: info.Extension, codec: arrayCodec,
	}
	if info.Category == categoryPseudo {
		array.Category = categoryPseudo
	}
	define(Type{info.Array, NoMod}, array)
}
