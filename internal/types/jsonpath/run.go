package jsonpath

import (
	"cmp"
	"slices"
	"strings"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types/jsonb"
)

// maxWork bounds the items that one run may visit, since nested filters can multiply them.
const maxWork = 1 << 24

// context is the state of one run.
type context struct {
	root, variables jsonb.Value
	work            int
	err             error
}

// Query returns the items that p yields from a document. A predicate yields one: true, false or null.
func (p Path) Query(document, variables jsonb.Value) ([]jsonb.Value, error) {
	if variables.Kind() != jsonb.Object {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `"vars" argument is not an object`)
	}
	c := context{root: document, variables: variables}
	items := p.root.items(&c, document)
	return items, c.err
}

// spend counts items, and reports whether the run may go on.
func (c *context) spend(items int) bool {
	if c.work += items; c.work > maxWork && c.err == nil {
		c.err = sqlerr.New(sqlerr.ProgramLimitExceeded, "jsonpath visits more than %d items", maxWork)
	}
	return c.err == nil
}

// truth is a value of three-valued logic, held as the JSON value that it yields.
type truth jsonb.Kind

const isTrue, isFalse, isUnknown = truth(jsonb.True), truth(jsonb.False), truth(jsonb.Null)

func truthOf(b bool) truth {
	if b {
		return isTrue
	}
	return isFalse
}

func predicate(test func(c *context, current jsonb.Value) truth) node {
	return node{func(c *context, current jsonb.Value) []jsonb.Value {
		return []jsonb.Value{jsonb.Value(rune(test(c, current)))}
	}, test}
}

func constant(v jsonb.Value) node {
	return node{items: func(*context, jsonb.Value) []jsonb.Value { return []jsonb.Value{v} }}
}

func variable(name string) node {
	return node{items: func(c *context, _ jsonb.Value) []jsonb.Value {
		if v := c.variables.Field(name); v != "" {
			return []jsonb.Value{v}
		}
		c.err = sqlerr.New(sqlerr.UndefinedObject, `could not find jsonpath variable "%s"`, name)
		return nil
	}}
}

// step maps items to those that an accessor reaches from them. It may reuse the slice.
type step func(c *context, items []jsonb.Value) []jsonb.Value

func walk(start node, steps []step) node {
	return node{items: func(c *context, current jsonb.Value) []jsonb.Value {
		items := start.items(c, current)
		for _, step := range steps {
			if items = step(c, items); !c.spend(len(items)) {
				return nil
			}
		}
		return items
	}}
}

// open replaces each item of a kind with its children.
func open(items []jsonb.Value, kind jsonb.Kind) (opened []jsonb.Value) {
	if len(items) == 1 && items[0].Kind() != kind {
		return items
	}
	for _, item := range items {
		if item.Kind() != kind {
			opened = append(opened, item)
			continue
		}
		for _, child := range item.Members() {
			opened = append(opened, child)
		}
	}
	return opened
}

func allElements(_ *context, items []jsonb.Value) []jsonb.Value { return open(items, jsonb.Array) }

func allFields(_ *context, items []jsonb.Value) []jsonb.Value {
	return open(slices.DeleteFunc(open(items, jsonb.Array), func(v jsonb.Value) bool { return v.Kind() != jsonb.Object }), jsonb.Object)
}

// pick replaces each item with f of it, and drops those that are then absent.
func pick(items []jsonb.Value, f func(jsonb.Value) jsonb.Value) []jsonb.Value {
	picked := items[:0]
	for _, item := range items {
		if item = f(item); item != "" {
			picked = append(picked, item)
		}
	}
	return picked
}

func field(key string) step {
	return func(_ *context, items []jsonb.Value) []jsonb.Value {
		return pick(open(items, jsonb.Array), func(v jsonb.Value) jsonb.Value { return v.Field(key) })
	}
}

func element(i int) step {
	return func(_ *context, items []jsonb.Value) []jsonb.Value {
		return pick(items, func(v jsonb.Value) jsonb.Value {
			if v.Kind() != jsonb.Array && i <= 0 {
				return v
			}
			return v.Index(i)
		})
	}
}

func filter(condition node) step {
	return func(c *context, items []jsonb.Value) []jsonb.Value {
		return slices.DeleteFunc(open(items, jsonb.Array), func(v jsonb.Value) bool { return !c.spend(1) || condition.test(c, v) != isTrue })
	}
}

// connective is && or ||: one operand with the decisive value settles it.
func connective(operands []node, decisive truth) node {
	return predicate(func(c *context, current jsonb.Value) truth {
		result := truthOf(decisive == isFalse)
		for _, operand := range operands {
			switch operand.test(c, current) {
			case decisive:
				return decisive
			case isUnknown:
				result = isUnknown
			}
		}
		return result
	})
}

func negation(operand node) node {
	return predicate(func(c *context, current jsonb.Value) truth {
		if t := operand.test(c, current); t != isUnknown {
			return truthOf(t == isFalse)
		}
		return isUnknown
	})
}

func existence(operand node) node {
	return predicate(func(c *context, current jsonb.Value) truth { return truthOf(len(operand.items(c, current)) > 0) })
}

// anyPair is true if test is for some item of each side, and otherwise unknown if test ever is.
func anyPair(left, right node, test func(a, b jsonb.Value) truth) node {
	return predicate(func(c *context, current jsonb.Value) truth {
		as, bs := open(left.items(c, current), jsonb.Array), open(right.items(c, current), jsonb.Array)
		result := isFalse
		for i := 0; i < len(as) && c.spend(len(bs)); i++ {
			for _, b := range bs {
				switch test(as[i], b) {
				case isTrue:
					return isTrue
				case isUnknown:
					result = isUnknown
				}
			}
		}
		return result
	})
}

func textTest(left, right node, test func(a, b string) bool) node {
	return anyPair(left, right, func(a, b jsonb.Value) truth {
		if a.Kind() != jsonb.String || b.Kind() != jsonb.String {
			return isUnknown
		}
		return truthOf(test(a.Text(), b.Text()))
	})
}

// signs says for each comparison whether it holds when the left side is less, equal or greater.
var signs = map[string]string{"==": "fTf", "!=": "TfT", "<>": "TfT", "<": "Tff", "<=": "TTf", ">": "ffT", ">=": "fTT"}

func comparison(left, right node, operator string) node {
	holds := signs[operator]
	return anyPair(left, right, func(a, b jsonb.Value) truth {
		var order int
		switch aKind, bKind := a.Kind(), b.Kind(); {
		case (aKind == jsonb.Null) != (bKind == jsonb.Null):
			return truthOf(holds == signs["!="])
		case aKind.String() != bKind.String() || aKind >= jsonb.Array:
			return isUnknown
		case aKind == jsonb.Number:
			order = a.Number().Cmp(b.Number())
		default:
			order = cmp.Or(cmp.Compare(aKind, bKind), strings.Compare(a.Text(), b.Text()))
		}
		return truthOf(holds[order+1] == 'T')
	})
}
