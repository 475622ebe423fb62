package catalog

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

func table(oid, schema OID, name string, columns ...string) *Table {
	t := &Table{Header: Header{OID: oid, Parent: schema, Name: name, Owner: PostgresRole}, Persistence: Permanent}
	for _, name := range columns {
		t.Columns = append(t.Columns, Column{Name: name, Type: types.Int4})
	}
	return t
}

// Every past catalog must still agree with the model as it was then.
func TestCatalogAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	c, model := new(Catalog), map[OID]*Index{}
	history := map[*Catalog]map[OID]*Index{}
	for step := range 3000 {
		oid := FirstOID + OID(random.IntN(200))
		if random.IntN(3) == 0 {
			c = c.Delete(oid)
			delete(model, oid)
		} else {
			model[oid] = &Index{Header: Header{OID: oid, Parent: PublicSchema, Name: fmt.Sprint("i", step)}, Table: OID(1 + random.IntN(5))}
			c = c.Put(model[oid])
		}
		if step%100 == 0 {
			history[c] = maps.Clone(model)
		}
	}
	for c, model := range history {
		byTable := map[OID][]*Index{}
		for _, oid := range slices.Sorted(maps.Keys(model)) {
			ix := model[oid]
			byTable[ix.Table] = append(byTable[ix.Table], ix)
			if c.Index(oid) != ix || c.Named(Relations, PublicSchema, ix.Name) != Object(ix) {
				t.Fatalf("%s is not found by its oid and its name", ix.Name)
			}
		}
		for oid, want := range byTable {
			if got := c.Indexes(oid); !slices.Equal(got, want) {
				t.Fatalf("table %d has %d indexes, want %d", oid, len(got), len(want))
			}
		}
		if named := len(slices.Collect(c.Children(Relations, PublicSchema))); named != len(model) || c.Len() != len(model) {
			t.Fatalf("%d names and %d objects, want %d", named, c.Len(), len(model))
		}
	}
}

func TestNamesMaySwapInAnyOrder(t *testing.T) {
	c := new(Catalog).Put(table(FirstOID, PublicSchema, "a"), table(FirstOID+1, PublicSchema, "b"))
	c = c.Put(table(FirstOID, PublicSchema, "b"), table(FirstOID+1, PublicSchema, "a"))
	for name, want := range map[string]OID{"a": FirstOID + 1, "b": FirstOID} {
		if o := c.Named(Relations, PublicSchema, name); o == nil || o.Head().OID != want {
			t.Errorf("%s is %v, want oid %d", name, o, want)
		}
	}
}

func TestObjectsSurviveStorage(t *testing.T) {
	stored := table(FirstOID, PublicSchema, "t", "null", "zero", "empty", "bytes")
	for i, v := range []types.Value{types.Null, types.Int(0), types.String(""), types.String("\xff\x00")} {
		stored.Columns[i].Missing.Value = v
	}
	objects := append(Bootstrap("verifier"), stored, &Extension{Header: Header{Name: VectorExtension}, Version: "0.8.1"},
		&Table{Kind: View, Query: "SELECT 1", Pins: []Pin{{Name: "t", Relation: FirstOID, Columns: []string{"a"}}}},
		&Index{Method: "rpcl", Keys: []Key{{Column: -1, Expr: "a", Type: types.Vector}}, Options: Options{{"seed", "1"}}},
		&Sequence{Max: 1<<63 - 1, OwnedBy: Use{FirstOID, 0}},
		&Constraint{Kind: ForeignKey, Columns: []int{0}, References: Reference{Table: FirstOID, OnDelete: Cascade}})
	for _, o := range objects {
		data, err := Marshal(o)
		if err != nil {
			t.Fatal(err)
		}
		back, err := Unmarshal(data)
		if err != nil || !reflect.DeepEqual(back, o) {
			t.Errorf("%s came back as %+v, %v", data, back, err)
		}
	}
	for _, damaged := range []string{"", "{}", `{"table":1}`, `{"trigger":{}}`} {
		if _, err := Unmarshal([]byte(damaged)); !sqlerr.Is(err, sqlerr.DataCorrupted) {
			t.Errorf("Unmarshal(%q) gives %v", damaged, err)
		}
	}
}

func TestAViewSeesTheNamesOfItsTime(t *testing.T) {
	view := &Table{Kind: View, Header: Header{Owner: PostgresRole}, Pins: []Pin{{Name: "old", Relation: FirstOID, Columns: []string{"a"}}}}
	c := new(Catalog).Put(Bootstrap("")...).Put(table(FirstOID, PublicSchema, "new", "b", "a"), table(FirstOID+1, PublicSchema, "old"))
	scope := Scope{Catalog: c, DB: PostgresDatabase, User: PostgresRole, SearchPath: []string{"$user", "public"}}
	seen, err := scope.Inside(view).FindTable(Name{Name: "old"})
	if err != nil || seen.OID != FirstOID || seen.Column("a") != 0 || seen.Column("b") != -1 {
		t.Errorf("the view sees %+v, %v", seen, err)
	}
}
