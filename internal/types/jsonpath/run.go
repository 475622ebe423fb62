package jsonpath

import (
	"cmp"
	"slices"
	"strings"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types/jsonb"
	"vorodb/internal/types/limit"
	"vorodb/internal/types/regex"
)

// context is the state of one run. Nested filters multiply its work, which only a cancel bounds.
type context struct {
	env             limit.Env
	root, variables jsonb.Value
	held            int // items in the lists that may still be in use
	err             error
}

// Query returns the items that p yields from a document. A predicate yields one: true, false or null.
func (p Path) Query(env limit.Env, document, variables jsonb.Value) ([]jsonb.Value, error) {
	if variables.Kind() != jsonb.Object {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `"vars" argument is not an object`)
	}
	c := context{env: env, root: document, variables: variables}
	items := p.root.items(&c, document)
	return items, c.err
}

// goesOn reports whether the run may take another step.
func (c *context) goesOn() bool {
	const itemSize = 16
	if c.err == nil {
		c.err = limit.Hold(c.env, itemSize*c.held)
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

func predicate(decide func(c *context, current jsonb.Value) truth) node {
	test := func(c *context, current jsonb.Value) truth {
		held := c.held
		result := decide(c, current)
		c.held = held // no list outlives a test
		return result
	}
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
			if items = step(c, items); !c.goesOn() {
				return nil
			}
		}
		return items
	}}
}

// open replaces each item of a kind with its children.
func (c *context) open(items []jsonb.Value, kind jsonb.Kind) []jsonb.Value {
	count, found := len(items), false
	for _, item := range items {
		if item.Kind() == kind {
			count, found = count-1+item.Len(), true
		}
	}
	if !found {
		return items
	}
	if c.held += count; !c.goesOn() {
		return nil
	}
	opened := make([]jsonb.Value, 0, count)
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

func allElements(c *context, items []jsonb.Value) []jsonb.Value { return c.open(items, jsonb.Array) }

func allFields(c *context, items []jsonb.Value) []jsonb.Value {
	return c.open(slices.DeleteFunc(c.open(items, jsonb.Array), func(v jsonb.Value) bool { return v.Kind() != jsonb.Object }), jsonb.Object)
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
	return func(c *context, items []jsonb.Value) []jsonb.Value {
		return pick(c.open(items, jsonb.Array), func(v jsonb.Value) jsonb.Value { return v.Field(key) })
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
		return slices.DeleteFunc(c.open(items, jsonb.Array), func(v jsonb.Value) bool { return !c.goesOn() || condition.test(c, v) != isTrue })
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
func anyPair(left, right node, test func(c *context, a, b jsonb.Value) truth) node {
	return predicate(func(c *context, current jsonb.Value) truth {
		as, bs := c.open(left.items(c, current), jsonb.Array), c.open(right.items(c, current), jsonb.Array)
		result := isFalse
		for _, a := range as {
			for _, b := range bs {
				if !c.goesOn() {
					return isUnknown
				}
				switch test(c, a, b) {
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

func textTest(left, right node, test func(c *context, a, b string) bool) node {
	return anyPair(left, right, func(c *context, a, b jsonb.Value) truth {
		if a.Kind() != jsonb.String || b.Kind() != jsonb.String {
			return isUnknown
		}
		return truthOf(test(c, a.Text(), b.Text()))
	})
}

func likeRegex(operand node, re *regex.Regexp) node {
	return textTest(operand, constant(jsonb.Value(rune(jsonb.String))), func(c *context, s, _ string) (found bool) {
		found, c.err = re.Match(c.env, s)
		return found
	})
}

// signs says for each comparison whether it holds when the left side is less, equal or greater.
var signs = map[string]string{"==": "fTf", "!=": "TfT", "<>": "TfT", "<": "Tff", "<=": "TTf", ">": "ffT", ">=": "fTT"}

func comparison(left, right node, operator string) node {
	holds := signs[operator]
	return anyPair(left, right, func(_ *context, a, b jsonb.Value) truth {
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
