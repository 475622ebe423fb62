package syscat

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"vorodb/internal/catalog"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/bind"
)

// ObjectOID finds the object that a value of a reg* type names.
func ObjectOID(env bind.Env, t types.Type, text string) (catalog.OID, error) {
	switch t.OID {
	case types.RegType.OID:
		found, err := bind.ParseType(env, text)
		return found.OID, err
	case types.RegClass.OID:
		return find(env.Scope, catalog.Relations, text)
	case types.RegProcedure.OID:
		text, _, _ = strings.Cut(text, "(")
	}
	parts, err := splitName(text)
	if err != nil {
		return 0, err
	}
	name := parts[len(parts)-1]
	switch t.OID {
	case types.RegNamespace.OID:
		return find(env.Scope, catalog.Schemas, name)
	case types.RegRole.OID:
		return find(env.Scope, catalog.Roles, name)
	}
	for oid, f := range procedures(env.Functions) {
		if f.Name == name {
			return oid, nil
		}
	}
	return 0, sqlerr.New(sqlerr.UndefinedFunction, `function "%s" does not exist`, text)
}

// find finds a relation by its name as SQL writes it, or another object by its bare name.
func find(scope catalog.Scope, class catalog.Class, name string) (catalog.OID, error) {
	var o catalog.Object
	var err error
	if class == catalog.Relations {
		o, err = findRelation(scope, name)
	} else {
		o, err = scope.Find(class, name)
	}
	if err != nil {
		return 0, err
	}
	return o.Head().OID, nil
}

func findRelation(scope catalog.Scope, text string) (catalog.Object, error) {
	parts, err := splitName(text)
	if len(parts) == 3 && parts[0] == scope.NameOf(scope.DB) {
		parts = parts[1:]
	}
	switch {
	case err != nil:
		return nil, err
	case len(parts) == 1:
		return scope.Relation(catalog.Name{Name: parts[0]})
	case len(parts) > 2:
		return nil, sqlerr.Unsupported("a reference to another database")
	}
	return scope.Relation(catalog.Name{Schema: parts[0], Name: parts[1]})
}

var namePart = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")+)"|([^\s."][^\s.]*))\s*(\.|$)`)

// splitName reads a dotted name whose parts may be quoted.
func splitName(text string) (parts []string, err error) {
	for {
		match := namePart.FindStringSubmatch(text)
		if match == nil {
			return nil, sqlerr.New(sqlerr.InvalidName, "invalid name syntax")
		}
		folded := strings.Map(func(r rune) rune { return choose('A' <= r && r <= 'Z', r-'A'+'a', r) }, match[2])
		parts, text = append(parts, cmp.Or(strings.ReplaceAll(match[1], `""`, `"`), folded)), text[len(match[0]):]
		if match[3] == "" {
			return parts, nil
		}
	}
}

// ObjectName prints an object as a reg* type does. It returns "" if there is no such object.
func ObjectName(env bind.Env, t types.Type, oid catalog.OID) string {
	o := env.Local(oid)
	switch t.OID {
	case types.RegType.OID:
		if found, ok := types.ByOID(oid); ok {
			return typeName(env.Scope, found, found.Info().SQLName)
		}
	case types.RegClass.OID:
		if o != nil && o.Class() == catalog.Relations {
			return env.Shortest(o)
		}
	case types.RegNamespace.OID, types.RegRole.OID:
		if o != nil && o.Class() == choose(t.Is(types.RegRole), catalog.Roles, catalog.Schemas) {
			return types.QuoteIdent(o.Head().Name)
		}
	default:
		if f := procedureOf(env.Functions, oid); f != nil {
			return f.Name
		}
	}
	return ""
}

// typeIsVisible reports whether a type's schema is on the search path.
func typeIsVisible(scope catalog.Scope, t types.Type) bool {
	return !t.Info().Extension || slices.Contains(scope.Path(false), scope.Schema(scope.VectorSchema()))
}

func typeName(scope catalog.Scope, t types.Type, bare string) string {
	if typeIsVisible(scope, t) {
		return bare
	}
	return types.QuoteIdent(scope.VectorSchema()) + "." + bare
}
