package catalog

import (
	"slices"
	"strings"

	"vorodb/internal/types"
)

// Method is an index access method.
type Method struct {
	OID  OID
	Name string
	Kind IndexKind
}

// Methods lists the access methods. PostgreSQL's own have their oids.
var Methods = []Method{
	{403, "btree", Ordered}, {405, "hash", Ordered},
	{783, "gist", Inert}, {2742, "gin", Inert}, {3580, "brin", Inert}, {4000, "spgist", Inert},
	{16310, "ivfflat", Vector}, {16311, "hnsw", Vector},
	{16312, "rpcl", Vector}, {16313, "kmeans", Vector}, {16314, "cl", Vector},
	{16315, "vptree", Vector}, {16316, "vafile", Vector},
}

// MethodNamed returns the access method of that name, or the zero Method.
func MethodNamed(name string) Method {
	if i := slices.IndexFunc(Methods, func(m Method) bool { return m.Name == name }); i >= 0 {
		return Methods[i]
	}
	return Method{}
}

// OpClass is an operator class. Only a vector index's changes anything: it names the distance.
type OpClass struct {
	OID     OID
	Method  string
	Name    string
	Input   types.Type
	Default bool
}

// OpClasses lists the operator classes of all methods.
var OpClasses = listOpClasses()

func listOpClasses() (classes []OpClass) {
	add := func(method, name string, input types.Type, isDefault bool) {
		classes = append(classes, OpClass{OID(10000 + len(classes)), method, name, input, isDefault})
	}
	for _, t := range []types.Type{
		types.AnyArray, types.Boolean, types.Bpchar, types.Bytea, types.Char, types.Date, types.Float4, types.Float8,
		types.Inet, types.Int2, types.Int4, types.Int8, types.Interval, types.JSONB, types.Name, types.Numeric,
		types.Oid, types.Text, types.Time, types.Timestamp, types.TimestampTZ, types.UUID, types.Vector, types.HalfVec,
	} {
		name := strings.TrimPrefix(t.Name(), "any")
		add("btree", name+"_ops", t, true)
		if !t.IsVector() {
			add("hash", name+"_ops", t, true)
		}
		if !t.IsVector() && t != types.AnyArray && t != types.JSONB && t != types.Boolean {
			add("brin", name+"_minmax_ops", t, true)
		}
	}
	for _, method := range []string{"btree", "hash"} {
		add(method, "varchar_ops", types.Text, false)
		add(method, "text_pattern_ops", types.Text, false)
		add(method, "varchar_pattern_ops", types.Text, false)
		add(method, "bpchar_pattern_ops", types.Bpchar, false)
	}
	add("gin", "array_ops", types.AnyArray, true)
	add("gin", "jsonb_ops", types.JSONB, true)
	add("gin", "jsonb_path_ops", types.JSONB, false)
	add("gist", "inet_ops", types.Inet, false)
	add("spgist", "text_ops", types.Text, true)
	for _, m := range Methods {
		for _, t := range []types.Type{types.Vector, types.HalfVec} {
			for _, distance := range []string{"l2", "ip", "cosine", "l1"} {
				if m.Kind == Vector && (m.Name != "ivfflat" || distance != "l1") {
					// pgvector's only default is ivfflat's vector_l2_ops.
					isDefault := distance == "l2" && m.Name != "hnsw" && (m.Name != "ivfflat" || t == types.Vector)
					add(m.Name, t.Name()+"_"+distance+"_ops", t, isDefault)
				}
			}
		}
	}
	return classes
}

// Accepts reports whether the class can index values of type t.
func (c *OpClass) Accepts(t types.Type) bool {
	return t.Is(c.Input) || c.Input == types.AnyArray && t.IsArray() ||
		c.Input == types.Text && t.Is(types.Varchar) || c.Input == types.Oid && t.IsReg()
}

// FindOpClass returns a method's class of that name, or its default for t if the name is "". It may return nil.
func FindOpClass(method, name string, t types.Type) *OpClass {
	for i := range OpClasses {
		if c := &OpClasses[i]; c.Method == method && (c.Name == name || name == "" && c.Default && c.Accepts(t)) {
			return c
		}
	}
	return nil
}
