package syscat

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"vorodb/internal/builtin"
	"vorodb/internal/catalog"
	"vorodb/internal/types"
)

// Functions are not objects of the catalog, so their oids are computed, in a range that objects do not reach.
// The types' functions for input and output exist only as names: drivers tell arrays from other types by those.
const (
	firstCodecOID    catalog.OID = 2_000_000_000
	firstFunctionOID catalog.OID = 2_001_000_000
)

var codecSuffixes = []string{"in", "out", "recv", "send"}

// procedure is a row of pg_proc.
type procedure struct {
	*builtin.Function
	aggregate bool
}

// codecOID numbers one of a type's functions for input and output. All arrays share those of text[].
func codecOID(t types.Type, which int) catalog.OID {
	if t.Info().Input == "array_in" {
		t = types.Text.Array()
	}
	return firstCodecOID + 4*t.OID + catalog.OID(which)
}

// codec returns the function for input or output that has the oid, or nil.
func codec(oid catalog.OID) *procedure {
	which := int(oid-firstCodecOID) % 4
	t, known := types.ByOID((oid - firstCodecOID) / 4)
	if !known || codecOID(t, which) != oid {
		return nil
	}
	name := strings.TrimSuffix(t.Info().Input, "in") + codecSuffixes[which]
	return &procedure{Function: &builtin.Function{Signature: builtin.Signature{Name: name, Result: t}}}
}

// procedures yields every function and aggregate with its oid. Operators and casts are left out.
func procedures(registry *builtin.Registry) iter.Seq2[catalog.OID, *procedure] {
	return func(yield func(catalog.OID, *procedure) bool) {
		for t := range types.All() {
			for which := range codecSuffixes {
				oid := firstCodecOID + 4*t.OID + catalog.OID(which)
				if p := codec(oid); p != nil && !yield(oid, p) {
					return
				}
			}
		}
		oid := firstFunctionOID
		for o := range registry.Signatures() {
			p := &procedure{o.Function, o.Function == nil}
			if oid++; p.aggregate {
				p.Function = &builtin.Function{Signature: o.Aggregate.Signature}
			}
			if !p.Operator && !p.Cast && !yield(oid, p) {
				return
			}
		}
	}
}

func procedureOf(registry *builtin.Registry, oid catalog.OID) *procedure {
	if oid < firstFunctionOID {
		return codec(oid)
	}
	for number, p := range procedures(registry) {
		if number == oid {
			return p
		}
	}
	return nil
}

// home returns the type whose schema the function is shown in.
func (p *procedure) home() types.Type {
	if i := slices.IndexFunc(p.Args, func(t types.Type) bool { return t.Info().Extension }); i >= 0 {
		return p.Args[i]
	}
	return p.Result
}

// keyedProcedures yields the function with the key's oid, or all if there is no key.
func (r *reader) keyedProcedures(yield func(catalog.OID, *procedure) bool) {
	if oid := catalog.OID(r.key.Int()); r.key.IsNull() {
		procedures(r.Functions)(yield)
	} else if p := procedureOf(r.Functions, oid); p != nil {
		yield(oid, p)
	}
}

func allFunctions(r *reader) (list []thing) {
	for oid, p := range r.keyedProcedures {
		args := []catalog.OID{}
		for _, arg := range p.Args {
			args = append(args, arg.OID)
		}
		list = append(list, rows(Fields{
			"oid": oid, "proname": p.Name, "pronamespace": r.schemaOf(p.home()), "prokind": choose(p.aggregate, "a", "f"),
			"proisstrict": !p.CallsOnNull, "proretset": p.ReturnsSet, "provolatile": char("isv"[p.Volatility]), "prosrc": p.Name,
			"pronargs": len(args), "pronargdefaults": len(p.Defaults), "prorettype": p.Result.OID, "proargtypes": args,
		})...)
	}
	return list
}

func (g registrar) procedures() {
	ofProcedure := func(text func(*procedure) string) function {
		return func(r *reader, args arguments) any {
			if p := procedureOf(r.Functions, catalog.OID(args[0].Int())); p != nil {
				return text(p)
			}
			return nil
		}
	}
	argumentList := func(p *procedure) string {
		var names []string
		for _, arg := range p.Args {
			names = append(names, arg.Info().SQLName)
		}
		return strings.Join(names, ", ")
	}
	result := func(p *procedure) string { return choose(p.ReturnsSet, "SETOF ", "") + p.Result.Info().SQLName }
	g.scalar("pg_get_function_arguments(oid) text", ofProcedure(argumentList))
	g.scalar("pg_get_function_identity_arguments(oid) text", ofProcedure(argumentList))
	g.scalar("pg_get_function_result(oid) text", ofProcedure(result))
	g.scalar("pg_get_functiondef(oid) text", ofProcedure(func(p *procedure) string {
		return fmt.Sprintf("CREATE OR REPLACE FUNCTION %s(%s)\n RETURNS %s\n LANGUAGE internal\nAS $function$%[1]s$function$\n",
			p.Name, argumentList(p), result(p))
	}))
}
